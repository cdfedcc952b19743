//! Reading forms, and the deltas written in them.

use super::update::Update;
use super::{Intake, Receiver, Replica};
use crate::shape::Shape;
use crate::wire::{self, Op, WIDTH_BITS};
use repnet_netcore::{BitReader, DecodeError, Tick};

const INVALID: DecodeError = DecodeError::Invalid("form");
/// What [`BitReader::peek`] is sure to give.
const PEEK_BITS: u32 = 57;

#[derive(Clone, Copy, Debug)]
pub(super) struct Form {
    age: u32,
    has_entries: bool,
    /// Its run of [`Forms::columns`].
    start: usize,
    end: usize,
    payload_bits: usize,
    /// A shape with fewer words than this cannot have the form.
    words: usize,
}

/// A word that a form changes.
#[derive(Clone, Copy, Debug)]
struct Column {
    word: u32,
    width: u32,
    mask: u32,
    bias: u32,
}

impl Column {
    /// Takes the step at the start of `bits`. The word must be one of the shape's.
    #[inline(always)]
    fn apply(self, bits: u64, words: &mut [u32], shape: &Shape) {
        let (word, step) = (self.word as usize, (bits as u32 & self.mask).wrapping_sub(self.bias));
        words[word] = words[word].wrapping_add(step) & shape.words[word].mask;
    }
}

/// The forms of the chunk being read.
#[derive(Debug, Default)]
pub(super) struct Forms {
    kept: Vec<Form>,
    current: Option<Form>,
    columns: Vec<Column>,
}

impl Forms {
    pub(super) fn clear(&mut self) {
        self.kept.clear();
        self.columns.clear();
        self.current = None;
    }

    #[inline]
    pub(super) fn read(&mut self, op: Op, input: &mut BitReader<'_>) -> Result<Form, DecodeError> {
        match op {
            Op::SameForm => {}
            Op::EarlierForm => self.current = self.kept.get(input.read_gamma()? as usize).copied(),
            Op::OwnForm => return self.read_spelled(input),
            _ => {
                self.current = Some(self.read_spelled(input)?);
                self.kept.extend(self.current);
            }
        }
        self.current.ok_or(INVALID)
    }

    fn read_spelled(&mut self, input: &mut BitReader<'_>) -> Result<Form, DecodeError> {
        let (age, has_entries) = (input.read_gamma()?, input.read_bool()?);
        let (start, mut next, mut payload_bits) = (self.columns.len(), 0u32, 0);
        for _ in 0..input.read_gamma()? {
            let word = next.saturating_add(input.read_gamma()?);
            let width = input.read_bits(WIDTH_BITS)? as u32 + 1;
            next = word.checked_add(1).ok_or(INVALID)?;
            payload_bits += width as usize;
            self.columns.push(Column {
                word,
                width,
                mask: wire::mask(width),
                bias: wire::bias(width),
            });
        }
        let (end, words) = (self.columns.len(), next as usize);
        Ok(Form { age, has_entries, start, end, payload_bits, words })
    }
}

impl Receiver {
    /// The hot loop. Applies items for as long as they are short, in the current form and in no
    /// way unusual. Returns the channel that a gap of zero then stands for.
    #[inline(never)]
    pub(super) fn read_run(
        &mut self,
        mut next: u32,
        tick: Tick,
        input: &mut BitReader<'_>,
        replica: &mut impl Replica,
    ) -> Result<u32, DecodeError> {
        let is_plain = |form: &Form| !form.has_entries && form.payload_bits < PEEK_BITS as usize;
        let Some(form) = self.forms.current.filter(is_plain) else { return Ok(next) };
        let (columns, baseline) =
            (&self.forms.columns[form.start..form.end], tick - form.age.into());
        self.edits.clear();
        loop {
            let ahead = input.peek();
            let gap_width = ahead.trailing_zeros();
            let head_bits = 2 * gap_width + 2;
            let bits = head_bits as usize + form.payload_bits;
            if bits > input.remaining_bits().min(PEEK_BITS as usize)
                || ahead >> (head_bits - 1) & Op::SameForm.code() == 0
            {
                return Ok(next);
            }
            let low = (ahead >> (gap_width + 1)) as u32 & wire::mask(gap_width);
            let channel = next.saturating_add(wire::mask(gap_width) + low);
            let slot =
                self.slots.get_mut(channel).filter(|slot| slot.is_open && !slot.is_past(tick));
            let Some(slot) = slot else { return Ok(next) };
            let shape = &self.shapes[slot.shape];
            if form.words > shape.words.len()
                || !slot.states.seek(baseline)
                || slot.states.is_full()
            {
                return Ok(next);
            }
            let (old, new) = slot.states.push_from_oldest(tick);
            let (words, mut payload) = (slot.states.words_mut(new), ahead >> head_bits);
            for column in columns {
                column.apply(payload, words, shape);
                payload >>= column.width;
            }
            slot.advance(baseline, tick);
            input.skip(bits)?;
            next = channel + 1;

            let (old, new) = (slot.states.words(old), slot.states.words(new));
            let (registry, edits) = (&self.registry, &self.edits);
            replica.update(
                slot.index,
                &Update { slot, shape, registry, old, new, edits, whole: None },
            )?;
        }
    }

    pub(super) fn read_delta(
        &mut self,
        channel: u32,
        tick: Tick,
        form: Form,
        input: &mut BitReader<'_>,
        replica: &mut impl Replica,
    ) -> Result<Intake, DecodeError> {
        let mut payload = input.clone();
        input.skip(form.payload_bits)?;
        self.edits.clear();
        if form.has_entries {
            self.check_memory()?;
            self.edits.read(input, self.config.max_bytes)?;
        }
        let slot = match self.slots.get_mut(channel) {
            Some(slot) if slot.is_past(tick) => return Ok(Intake::Taken),
            Some(slot) if slot.is_open => slot,
            _ => return Err(DecodeError::Invalid("delta for a channel with no actor")),
        };
        let shape = &self.shapes[slot.shape];
        if form.words > shape.words.len() {
            return Err(INVALID);
        }
        self.edits.check(shape.tables.len())?;

        let (baseline, bytes_before) = (tick - form.age.into(), slot.states.heap_bytes());
        if !slot.states.seek(baseline) || !slot.states.make_room() {
            return Ok(Intake::Refused);
        }
        let (old, new) = slot.states.push_from_oldest(tick);
        let words = slot.states.words_mut(new);
        for column in &self.forms.columns[form.start..form.end] {
            column.apply(payload.peek(), words, shape);
            payload.skip(column.width as usize)?;
        }
        self.held_bytes += slot.states.heap_bytes() - bytes_before;
        if form.has_entries {
            self.held_bytes -= slot.heap_bytes();
            let tables = slot.rare.as_mut().map_or(&mut [][..], |rare| &mut rare.tables);
            self.edits.merge(tables, &shape.tables, slot.facts);
            self.held_bytes += slot.heap_bytes();
        }
        slot.advance(baseline, tick);

        let (old, new) = (slot.states.words(old), slot.states.words(new));
        let (registry, edits) = (&self.registry, &self.edits);
        let update = Update { slot, shape, registry, old, new, edits, whole: None };
        replica.update(slot.index, &update).map(|()| Intake::Taken)
    }
}
