//! A *form* gives a delta's baseline and the width of each word. Most deltas of one class fit one
//! form, which a chunk then spells only once.

use crate::Facts;
use crate::gaps::Gaps;
use crate::shape::{Shape, ShapeId, Shapes};
use crate::wire::{self, Span, WIDTH_BITS};
use repnet_netcore::BitWriter;
use std::collections::HashMap;

/// Roughly what spelling a form costs before its words, and for each word besides its value.
const SPELLING_BITS: u32 = 9;
const SPELLING_BITS_PER_WORD: u32 = WIDTH_BITS + 2;
/// Spelling a form saves next to nothing on a payload this short.
const ALWAYS_THRIFTY_BITS: u32 = 28;
/// A class that has settled looks at one delta in this many.
const SAMPLE_EVERY: u32 = 13;
const SAMPLES_PER_FIT: u32 = 32;
/// Counts are halved here, so that old samples fade.
const MAX_SAMPLES: u32 = 224;
/// Past either bound, deltas spell their own forms until the classes are forgotten.
const MAX_CLASSES: usize = 2048;
const MAX_COLUMNS: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FormId(pub(super) u16);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ClassKey {
    /// Its serial, since a class can outlive a shape and its id.
    pub(super) shape: u64,
    /// Tells the shape from itself at an older revision.
    pub(super) revision: u32,
    pub(super) facts: Facts,
    pub(super) span: Span,
}

/// One word of a form.
#[derive(Clone, Copy, Debug)]
pub(super) struct Column {
    /// The bits of the word, or none if it is withheld.
    mask: u32,
    pub(super) width: u32,
    bias: u32,
    /// The bits that a step which fits does not have.
    excess: u32,
    /// A one at the column's place in the payload, if that is within 64 bits.
    unit: u64,
}

impl Column {
    /// The step from `old` to `new`, as it is written.
    #[inline]
    pub(super) fn step(&self, old: u32, new: u32) -> u32 {
        new.wrapping_sub(old).wrapping_add(self.bias) & self.mask
    }

    /// The narrowest width that holds a step. Steps wrap around in the bits of their word.
    fn width_for(&self, old: u32, new: u32) -> u32 {
        let step = new.wrapping_sub(old) & self.mask;
        let magnitude = step.min(self.mask - step);
        if step == 0 { 0 } else { 33 - magnitude.leading_zeros() }
    }

    fn set_width(&mut self, width: u32) {
        (self.width, self.bias, self.excess) = (width, wire::bias(width), !wire::mask(width));
    }

    /// A column for each word of a shape, just as wide as its step.
    pub(super) fn exact(
        shape: &Shape,
        facts: Facts,
        old: &[u32],
        new: &[u32],
        out: &mut Vec<Self>,
    ) {
        out.clear();
        out.extend(shape.words.iter().zip(old.iter().zip(new)).map(|(spec, (&old, &new))| {
            let mask = if spec.is_sent(facts) { spec.mask } else { 0 };
            let mut column = Self { mask, width: 0, bias: 0, excess: 0, unit: 0 };
            column.set_width(column.width_for(old, new));
            column
        }));
    }
}

/// Each column with its old and its new word.
#[inline]
pub(super) fn steps<'a>(
    columns: &'a [Column],
    old: &'a [u32],
    new: &'a [u32],
) -> impl Iterator<Item = (&'a Column, u32, u32)> {
    columns.iter().zip(old).zip(new).map(|((column, &old), &new)| (column, old, new))
}

pub(super) fn spell(
    span: Span,
    has_entries: bool,
    columns: &[Column],
    gaps: &Gaps,
    out: &mut BitWriter,
) {
    let changed = || columns.iter().enumerate().filter(|(_, column)| column.width > 0);
    span.write(out);
    out.write_bool(has_entries);
    out.write_gamma(changed().count() as u32);
    let mut next = 0;
    for (place, column) in changed() {
        let word = gaps.number(place) as u32;
        out.write_gamma(word - next);
        out.write_bits(u64::from(column.width) - 1, WIDTH_BITS);
        next = word + 1;
    }
}

/// The deltas of one shape, seen under the same facts with changes over the same span.
#[derive(Debug)]
pub(super) struct Class {
    key: ClassKey,
    shape_id: ShapeId,
    pub(super) columns: Vec<Column>,
    gaps: Gaps,
    pub(super) payload_bits: u32,
    pub(super) spelled: BitWriter,
    /// For each column, how many recent deltas needed each width.
    counts: Vec<[u8; 33]>,
    samples: u32,
    unfitted: u32,
    until_sample: u32,
}

impl Class {
    /// If the form holds a delta without much waste, the first 64 bits of its payload.
    #[inline(always)]
    pub(super) fn pack(&self, old: &[u32], new: &[u32]) -> Option<u64> {
        let (mut payload, mut excess) = (0u64, 0);
        for (column, old, new) in steps(&self.columns, old, new) {
            let step = column.step(old, new);
            payload |= u64::from(step).wrapping_mul(column.unit);
            excess |= step & column.excess;
        }
        let is_thrifty = || self.payload_bits <= ALWAYS_THRIFTY_BITS || self.is_thrifty(old, new);
        (excess == 0 && is_thrifty()).then_some(payload)
    }

    /// Whether a delta would be no shorter in a form of its own.
    fn is_thrifty(&self, old: &[u32], new: &[u32]) -> bool {
        let mut own_bits = SPELLING_BITS;
        steps(&self.columns, old, new).filter(|(c, old, new)| (old ^ new) & c.mask != 0).any(
            |(column, old, new)| {
                own_bits += SPELLING_BITS_PER_WORD + column.width_for(old, new);
                own_bits >= self.payload_bits
            },
        )
    }

    #[inline]
    pub(super) fn observe(&mut self, old: &[u32], new: &[u32]) {
        match self.until_sample.checked_sub(1) {
            Some(left) => self.until_sample = left,
            None => self.sample(old, new),
        }
    }

    #[inline(never)]
    fn sample(&mut self, old: &[u32], new: &[u32]) {
        if self.samples == MAX_SAMPLES {
            self.counts.iter_mut().flatten().for_each(|count| *count /= 2);
            self.samples /= 2;
        }
        for ((column, old, new), counts) in steps(&self.columns, old, new).zip(&mut self.counts) {
            counts[column.width_for(old, new) as usize] += 1;
        }
        self.samples += 1;
        self.unfitted += 1;
        self.until_sample = if self.samples < 2 * SAMPLES_PER_FIT { 0 } else { SAMPLE_EVERY - 1 };
    }

    /// Gives each column the width that would have cost its samples least.
    fn fit(&mut self) {
        let in_use = self.columns.iter().filter(|column| column.width > 0).count() as u32;
        let outlier_bits = SPELLING_BITS + in_use.max(1) * SPELLING_BITS_PER_WORD;
        for (column, counts) in self.columns.iter_mut().zip(&self.counts) {
            let all: u32 = counts.iter().map(|&count| u32::from(count)).sum();
            let (mut wider, mut least) = (all, u32::MAX);
            for (width, &count) in (0..).zip(counts) {
                wider -= u32::from(count);
                let cost = width * all + wider * outlier_bits;
                if cost < least {
                    column.set_width(width);
                    least = cost;
                }
            }
        }
        self.unfitted = 0;
        self.respell();
    }

    fn respell(&mut self) {
        self.payload_bits = 0;
        for column in &mut self.columns {
            column.unit = 1u64.unbounded_shl(self.payload_bits);
            self.payload_bits += column.width;
        }
        self.spelled.clear();
        spell(self.key.span, false, &self.columns, &self.gaps, &mut self.spelled);
    }
}

/// The popular form of each class. None changes within a tick.
#[derive(Debug)]
pub(super) struct Classes {
    classes: Vec<Class>,
    by_key: HashMap<ClassKey, FormId, foldhash::fast::FixedState>,
    /// Guesses that save most lookups.
    recent: [FormId; 256],
    columns: usize,
}

impl Classes {
    pub(super) fn new() -> Self {
        Self { classes: vec![], by_key: HashMap::default(), recent: [FormId(0); 256], columns: 0 }
    }

    fn is_full(&self) -> bool {
        self.classes.len() >= MAX_CLASSES || self.columns >= MAX_COLUMNS
    }

    pub(super) fn begin_tick(&mut self) {
        if self.is_full() {
            *self = Self::new();
        }
        for class in &mut self.classes {
            if class.unfitted >= SAMPLES_PER_FIT.min(class.samples.div_ceil(2)) {
                class.fit();
            }
        }
    }

    /// Forgets the classes of shapes that are gone. It numbers the rest anew, so no case or chunk
    /// may be in use.
    pub(super) fn forget_orphans(&mut self, shapes: &Shapes) {
        let count = self.classes.len();
        self.classes.retain(|class| shapes.has(class.shape_id, class.key.shape));
        if self.classes.len() < count {
            self.classes.shrink_to(2 * self.classes.len());
            self.by_key =
                self.classes.iter().zip(0..).map(|(class, id)| (class.key, FormId(id))).collect();
            self.columns = self.classes.iter().map(|class| class.columns.len()).sum();
        }
    }

    #[inline]
    pub(super) fn get(&self, id: FormId) -> &Class {
        &self.classes[usize::from(id.0)]
    }

    /// The class with this key. A new one starts with a form that holds this delta.
    #[inline(always)]
    pub(super) fn class(
        &mut self,
        key: ClassKey,
        (shape_id, shape): (ShapeId, &Shape),
        (old, new): (&[u32], &[u32]),
    ) -> Option<(FormId, &mut Class)> {
        let mixed =
            (key.shape as u32).wrapping_add(key.facts.0 << 8).wrapping_mul(0x9e37_79b9) >> 24;
        let guess = usize::from(
            (mixed + key.span.age + 37 * key.span.rest) as u8
                ^ (key.revision as u8).wrapping_mul(101),
        );
        let mut id = self.recent[guess];
        if self.classes.get(usize::from(id.0)).is_none_or(|class| class.key != key) {
            id = self.find_or_add(key, (shape_id, shape), old, new)?;
            self.recent[guess] = id;
        }
        Some((id, &mut self.classes[usize::from(id.0)]))
    }

    #[cold]
    fn find_or_add(
        &mut self,
        key: ClassKey,
        (shape_id, shape): (ShapeId, &Shape),
        old: &[u32],
        new: &[u32],
    ) -> Option<FormId> {
        if let Some(&id) = self.by_key.get(&key) {
            return Some(id);
        } else if self.is_full() {
            return None;
        }
        let mut columns = vec![];
        Column::exact(shape, key.facts, old, new, &mut columns);
        for column in columns.iter_mut().filter(|column| column.width > 0) {
            column.set_width((column.width + 1).min(column.mask.count_ones()));
        }
        self.columns += columns.len();
        let mut class = Class {
            key,
            shape_id,
            counts: vec![[0; 33]; columns.len()],
            columns,
            gaps: shape.word_gaps.clone(),
            payload_bits: 0,
            spelled: BitWriter::new(),
            samples: 0,
            unfitted: 0,
            until_sample: 0,
        };
        class.respell();
        let id = FormId(self.classes.len() as u16);
        self.classes.push(class);
        self.by_key.insert(key, id);
        Some(id)
    }
}
