//! A *form* gives a delta's baseline, and the width of each word that it changes.

use crate::shape::{Part, Shape};
use crate::wire::{self, Op, Span, WIDTH_BITS};
use repnet_netcore::{BitReader, DecodeError, Tick};

pub(crate) const INVALID_FORM: DecodeError = DecodeError::Invalid("form");
/// What [`BitReader::peek`] is sure to give.
pub(crate) const PEEK_BITS: u32 = 57;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Form {
    span: Span,
    pub(crate) has_entries: bool,
    /// Its run of [`Forms::columns`].
    start: usize,
    end: usize,
    pub(crate) payload_bits: usize,
}

impl Form {
    /// Whether one peek holds an item's payload.
    #[inline]
    pub(crate) fn is_short(&self) -> bool {
        !self.has_entries && self.payload_bits < PEEK_BITS as usize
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
    pub(crate) width: u32,
    mask: u32,
    bias: u32,
    /// The word's place and its bits in the shape that the form was last [fitted](Forms::fit) to.
    place: u32,
    word_mask: u32,
}

impl Column {
    /// Takes the step at the start of `bits`. The words must be those of the fitted shape.
    #[inline(always)]
    pub(crate) fn apply(self, bits: u64, words: &mut [u32]) {
        let (word, step) = (self.place as usize, (bits as u32 & self.mask).wrapping_sub(self.bias));
        words[word] = words[word].wrapping_add(step) & self.word_mask;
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

    /// Readies a form's columns for actors of this shape. Returns false if it has too few words.
    #[inline]
    pub(crate) fn fit(&mut self, form: Form, shape: &Shape) -> bool {
        for column in &mut self.columns[form.start..form.end] {
            let place = shape.word_gaps.place(column.word as usize);
            let Some(spec) = shape.words.get(place) else { return false };
            (column.place, column.word_mask) = (place as u32, spec.mask);
        }
        true
    }

    /// The component that has all the words that a form changes, if one does.
    #[inline]
    pub(crate) fn only_part<'a>(&self, form: Form, shape: &'a Shape) -> Option<&'a Part> {
        let columns = self.columns_of(form);
        let [first, last] = [columns.first()?, columns.last()?]
            .map(|column| shape.word_gaps.place(column.word as usize));
        shape.parts.iter().find(|part| part.words.contains(&first) && last < part.words.end)
    }

    /// Adds the steps at the start of `payload` to words of the fitted shape.
    #[inline]
    pub(crate) fn apply(
        &self,
        form: Form,
        mut payload: BitReader<'_>,
        words: &mut [u32],
    ) -> Result<(), DecodeError> {
        for column in self.columns_of(form) {
            column.apply(payload.peek(), words);
            payload.skip(column.width as usize)?;
        }
        Ok(())
    }

    /// Reads the form of a delta, which `op` began.
    #[inline]
    pub(crate) fn read(&mut self, op: Op, input: &mut BitReader<'_>) -> Result<Form, DecodeError> {
        match op {
            Op::SameForm => {}
            Op::EarlierForm => self.current = self.kept.get(input.read_gamma()? as usize).copied(),
            Op::OwnForm => return self.read_spelled(input),
            _ => {
                self.current = Some(self.read_spelled(input)?);
                self.kept.extend(self.current);
            }
        }
        self.current.ok_or(INVALID_FORM)
    }

    fn read_spelled(&mut self, input: &mut BitReader<'_>) -> Result<Form, DecodeError> {
        let (span, has_entries) = (Span::read(input)?, input.read_bool()?);
        let (start, mut next, mut payload_bits) = (self.columns.len(), 0u32, 0);
        for _ in 0..input.read_gamma()? {
            let word = next.saturating_add(input.read_gamma()?);
            let width = input.read_bits(WIDTH_BITS)? as u32 + 1;
            next = word.checked_add(1).ok_or(INVALID_FORM)?;
            payload_bits += width as usize;
            self.columns.push(Column {
                word,
                width,
                mask: wire::mask(width),
                bias: wire::bias(width),
                place: 0,
                word_mask: 0,
            });
        }
        Ok(Form { span, has_entries, start, end: self.columns.len(), payload_bits })
    }
}
