//! Reading forms, and the deltas written in them.

use super::update::Update;
use super::{Intake, Receiver, Replica};
use crate::wire::{self, Op, WIDTH_BITS};
use repnet_netcore::{BitReader, DecodeError, Tick};

const INVALID: DecodeError = DecodeError::Invalid("form");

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

/// The forms of the chunk being read.
#[derive(Debug, Default)]
pub(super) struct Forms {
    kept: Vec<Form>,
    current: Option<Form>,
    /// The position and the width of each word that a form changes.
    columns: Vec<(u32, u32)>,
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
            self.columns.push((word, width));
        }
        let (end, words) = (self.columns.len(), next as usize);
        Ok(Form { age, has_entries, start, end, payload_bits, words })
    }
}

impl Receiver {
    #[inline]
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
        let Some(words) = slot.states.push_from(baseline, tick) else { return Ok(Intake::Refused) };
        let (mut ahead, mut used) = (payload.peek(), 0);
        for &(word, width) in &self.forms.columns[form.start..form.end] {
            if used + width > 57 {
                payload.skip(used as usize)?;
                (ahead, used) = (payload.peek(), 0);
            }
            let (word, folded) = (word as usize, (ahead >> used) as u32 & u32::MAX >> (32 - width));
            words[word] = wire::unfold(words[word], folded, 32 - shape.words[word].word.bits());
            used += width;
        }
        self.held_bytes += slot.states.heap_bytes() - bytes_before;
        if form.has_entries {
            self.held_bytes -= slot.heap_bytes();
            let tables = slot.rare.as_mut().map_or(&mut [][..], |rare| &mut rare.tables);
            self.edits.merge(tables, &shape.tables, slot.facts);
            self.held_bytes += slot.heap_bytes();
        }
        slot.pass(tick);
        (slot.rested_until, slot.tick) = (slot.tick.max(baseline), tick);

        let update = Update {
            slot,
            shape,
            registry: &self.registry,
            old: slot.states.words(1),
            new: slot.states.words(0),
            edits: &self.edits,
            whole: None,
        };
        replica.update(slot.index, &update).map(|()| Intake::Taken)
    }
}
