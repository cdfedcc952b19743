//! A *form* gives a delta's baseline, and the [`Code`] of each word that it changes.

use crate::code::{self, Code};
use crate::shape::{Part, Shape};
use crate::wire::{self, Op, Span};
use repnet_netcore::{BitReader, DecodeError, Tick};

pub(crate) const INVALID_FORM: DecodeError = DecodeError::Invalid("form");
/// What [`BitReader::peek`] is sure to give.
pub(crate) const PEEK_BITS: u32 = 57;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Form {
    pub(crate) span: Span,
    pub(crate) has_entries: bool,
    /// Whether its columns may start from a forecast.
    pub(crate) forecasts: bool,
    /// Its run of [`Forms::columns`].
    start: usize,
    end: usize,
    /// Bounds on the length of a payload.
    pub(crate) shortest_bits: usize,
    pub(crate) longest_bits: usize,
}

impl Form {
    /// Whether one peek can hold an item's payload.
    #[inline]
    pub(crate) fn is_short(&self) -> bool {
        !self.has_entries && self.shortest_bits < PEEK_BITS as usize
    }

    /// Whether each column has one width, and starts from the baseline.
    #[inline]
    pub(crate) fn is_plain(&self) -> bool {
        self.shortest_bits == self.longest_bits && !self.forecasts
    }

    #[inline]
    pub(crate) fn baseline(self, tick: Tick) -> Tick {
        tick - self.span.age.into()
    }

    /// A delta of `tick` gives the same state as every update from this tick up to its own. `None`
    /// if it gives that of an update which the client has acknowledged.
    pub(crate) fn last_change(self, tick: Tick) -> Option<Tick> {
        (self.span.age > 0).then(|| tick - self.span.rest.into())
    }
}

/// A word that a form changes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Column {
    /// Its number on the wire.
    pub(crate) word: u32,
    pub(crate) code: Code,
    /// A form of one delta's own gives each error's length, and so its highest bit.
    known_bit: u32,
    low_mask: u32,
    uses_forecast: bool,
    /// The word's place and its bits in the shape that the form was last [fitted](Forms::fit) to.
    place: u32,
    word_mask: u32,
}

impl Column {
    /// Takes the error at the start of `bits`, and returns its length. The words must be those of the
    /// fitted shape.
    #[inline(always)]
    pub(crate) fn apply(&self, bits: u64, words: &mut [u32], forecast: &[u32]) -> u32 {
        let (place, (folded, len_bits)) = (self.place as usize, self.code.decode(bits));
        let base = if self.uses_forecast { forecast[place] } else { words[place] };
        words[place] = code::unfold(base, folded | self.known_bit, self.word_mask);
        len_bits
    }

    /// The same, in a kept form that [is plain](Form::is_plain).
    #[inline(always)]
    pub(crate) fn apply_plain(&self, bits: u64, words: &mut [u32]) -> u32 {
        let word = &mut words[self.place as usize];
        *word = code::unfold(*word, bits as u32 & self.low_mask, self.word_mask);
        self.code.low_bits
    }
}

/// The forms of the chunk being read.
#[derive(Debug, Default)]
pub(crate) struct Forms {
    kept: Vec<Form>,
    pub(crate) current: Option<Form>,
    columns: Vec<Column>,
}

impl Forms {
    pub(crate) fn clear(&mut self) {
        self.kept.clear();
        self.columns.clear();
        self.current = None;
    }

    /// Becomes a copy of `other`, in the memory that it has.
    pub(crate) fn copy_from(&mut self, other: &Self) {
        self.kept.clone_from(&other.kept);
        self.columns.clone_from(&other.columns);
        self.current = other.current;
    }

    #[inline]
    pub(crate) fn columns_of(&self, form: Form) -> &[Column] {
        &self.columns[form.start..form.end]
    }

    /// Readies a form's columns for actors of this shape. Returns false if it has too few words, or
    /// no forecast.
    #[inline]
    pub(crate) fn fit(&mut self, form: Form, shape: &Shape) -> bool {
        for column in &mut self.columns[form.start..form.end] {
            let place = shape.word_gaps.place(column.word as usize);
            let Some(spec) = shape.words.get(place) else { return false };
            (column.place, column.word_mask) = (place as u32, spec.mask);
        }
        !form.forecasts || shape.forecast.is_some()
    }

    /// The component that has all the words that a form changes, if one does.
    #[inline]
    pub(crate) fn only_part<'a>(&self, form: Form, shape: &'a Shape) -> Option<&'a Part> {
        let columns = self.columns_of(form);
        let [first, last] = [columns.first()?, columns.last()?]
            .map(|column| shape.word_gaps.place(column.word as usize));
        shape.parts.iter().find(|part| part.words.contains(&first) && last < part.words.end)
    }

    /// Passes over a delta's errors.
    #[inline]
    pub(crate) fn skip(&self, form: Form, payload: &mut BitReader<'_>) -> Result<(), DecodeError> {
        if form.shortest_bits == form.longest_bits {
            return payload.skip(form.shortest_bits);
        }
        let mut columns = self.columns_of(form).iter();
        columns.try_for_each(|column| payload.skip(column.code.decode(payload.peek()).1 as usize))
    }

    /// Makes the new words of the fitted shape from the errors at the start of `payload`.
    #[inline]
    pub(crate) fn apply(
        &self,
        form: Form,
        mut payload: BitReader<'_>,
        words: &mut [u32],
        forecast: &[u32],
    ) -> Result<(), DecodeError> {
        let mut columns = self.columns_of(form).iter();
        columns.try_for_each(|it| payload.skip(it.apply(payload.peek(), words, forecast) as usize))
    }

    /// Reads the form of a delta, which `op` began.
    #[inline]
    pub(crate) fn read(&mut self, op: Op, input: &mut BitReader<'_>) -> Result<Form, DecodeError> {
        match op {
            Op::SameForm => {}
            Op::EarlierForm => self.current = self.kept.get(input.read_gamma()? as usize).copied(),
            Op::OwnForm => return self.read_spelled(true, input),
            _ => {
                self.current = Some(self.read_spelled(false, input)?);
                self.kept.extend(self.current);
            }
        }
        self.current.ok_or(INVALID_FORM)
    }

    fn read_spelled(
        &mut self,
        is_own: bool,
        input: &mut BitReader<'_>,
    ) -> Result<Form, DecodeError> {
        let (span, has_entries) = (Span::read(input)?, input.read_bool()?);
        let (forecasts, start) = (input.read_bool()?, self.columns.len());
        let (mut next, mut shortest_bits, mut longest_bits) = (0u32, 0, 0);
        for _ in 0..input.read_gamma()? {
            let word = next.saturating_add(input.read_gamma()?);
            let uses_forecast = forecasts && input.read_bool()?;
            let (code, known_bit) = if is_own {
                let length = code::read_length(input)?;
                (Code::fixed(length.saturating_sub(1)), (1u64 << length >> 1) as u32)
            } else {
                (Code::read_spelled(input)?, 0)
            };
            next = word.checked_add(1).ok_or(INVALID_FORM)?;
            // A unary part makes the two differ, even where it always takes one bit.
            shortest_bits += code.low_bits as usize;
            longest_bits += code.len_bits(code.limit) as usize;
            let (low_mask, place, word_mask) = (wire::mask(code.low_bits), 0, 0);
            self.columns.push(Column {
                word,
                code,
                known_bit,
                low_mask,
                uses_forecast,
                place,
                word_mask,
            });
        }
        let end = self.columns.len();
        Ok(Form { span, has_entries, forecasts, start, end, shortest_bits, longest_bits })
    }
}
