//! A *form* gives a delta's baseline and the width of each word. Most deltas of one class fit one
//! form, which a chunk then spells only once.

use crate::Facts;
use crate::shape::{Shape, ShapeId};
use crate::wire::{self, WIDTH_BITS};
use repnet_netcore::BitWriter;
use std::collections::HashMap;

/// Roughly what spelling a form costs before its words, and for each word besides its value.
const SPELLING_BITS: u32 = 9;
const SPELLING_BITS_PER_WORD: u32 = WIDTH_BITS + 2;
/// A class that has settled looks at one delta in this many.
const SAMPLE_EVERY: u32 = 7;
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
    pub(super) shape: ShapeId,
    pub(super) facts: Facts,
    pub(super) age: u32,
}

/// One word that the class may see.
#[derive(Clone, Copy, Debug)]
pub(super) struct Column {
    pub(super) word: u32,
    pub(super) unused: u8,
    pub(super) width: u8,
}

impl Column {
    #[inline]
    pub(super) fn fold(self, old: &[u32], new: &[u32]) -> u32 {
        wire::fold(old[self.word as usize], new[self.word as usize], self.unused.into())
    }

    /// The admitted words of a shape, each just as wide as its delta.
    pub(super) fn exact(
        shape: &Shape,
        facts: Facts,
        old: &[u32],
        new: &[u32],
        out: &mut Vec<Self>,
    ) {
        out.clear();
        for (word, spec) in (0..).zip(&shape.words) {
            if facts.admits(spec.condition) {
                let column = Self { word, unused: (32 - spec.word.bits()) as u8, width: 0 };
                out.push(Self { width: width_of(column.fold(old, new)), ..column });
            }
        }
    }
}

fn width_of(folded: u32) -> u8 {
    (32 - folded.leading_zeros()) as u8
}

pub(super) fn spell(age: u32, has_entries: bool, columns: &[Column], out: &mut BitWriter) {
    let changed = || columns.iter().filter(|column| column.width > 0);
    out.write_gamma(age);
    out.write_bool(has_entries);
    out.write_gamma(changed().count() as u32);
    let mut next = 0;
    for column in changed() {
        out.write_gamma(column.word - next);
        out.write_bits(u64::from(column.width) - 1, WIDTH_BITS);
        next = column.word + 1;
    }
}

/// The deltas of one shape, seen under the same facts from equally old baselines.
#[derive(Debug)]
pub(super) struct Class {
    key: ClassKey,
    pub(super) columns: Vec<Column>,
    pub(super) payload_bits: u32,
    pub(super) spelled: BitWriter,
    /// For each column, how many recent deltas needed each width.
    counts: Vec<[u8; 33]>,
    samples: u32,
    unfitted: u32,
    until_sample: u32,
}

impl Class {
    /// Whether the form holds a delta, and at no more cost than one of its own. Also gives the
    /// first 64 bits of the payload.
    #[inline]
    pub(super) fn pack(&self, old: &[u32], new: &[u32]) -> Option<u64> {
        let (mut payload, mut at, mut spilt, mut changed) = (0u64, 0, 0, 0);
        for column in &self.columns {
            let folded = u64::from(column.fold(old, new));
            payload |= folded.wrapping_shl(at);
            at += u32::from(column.width);
            spilt |= folded >> column.width;
            changed += u32::from(folded != 0);
        }
        let spelling = SPELLING_BITS + changed * SPELLING_BITS_PER_WORD;
        let own_payload =
            || self.columns.iter().map(|c| u32::from(width_of(c.fold(old, new)))).sum::<u32>();
        let is_thrifty = at <= spelling + changed || at <= spelling + own_payload();
        (spilt == 0 && is_thrifty).then_some(payload)
    }

    #[inline]
    pub(super) fn observe(&mut self, old: &[u32], new: &[u32]) {
        match self.until_sample.checked_sub(1) {
            Some(left) => self.until_sample = left,
            None => self.sample(old, new),
        }
    }

    fn sample(&mut self, old: &[u32], new: &[u32]) {
        if self.samples == MAX_SAMPLES {
            self.counts.iter_mut().flatten().for_each(|count| *count /= 2);
            self.samples /= 2;
        }
        for (column, counts) in self.columns.iter().zip(&mut self.counts) {
            counts[usize::from(width_of(column.fold(old, new)))] += 1;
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
                let cost = u32::from(width) * all + wider * outlier_bits;
                if cost < least {
                    (column.width, least) = (width, cost);
                }
            }
        }
        self.unfitted = 0;
        self.respell();
    }

    fn respell(&mut self) {
        self.payload_bits = self.columns.iter().map(|column| u32::from(column.width)).sum();
        self.spelled.clear();
        spell(self.key.age, false, &self.columns, &mut self.spelled);
    }
}

/// The popular form of each class. None changes within a tick.
#[derive(Debug)]
pub(super) struct Forms {
    classes: Vec<Class>,
    by_key: HashMap<ClassKey, FormId, foldhash::fast::FixedState>,
    /// Guesses that save most lookups.
    recent: [FormId; 256],
    columns: usize,
}

impl Forms {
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

    #[inline]
    pub(super) fn get(&self, id: FormId) -> &Class {
        &self.classes[usize::from(id.0)]
    }

    /// The class with this key. A new one starts with a form that holds this delta.
    #[inline]
    pub(super) fn class(
        &mut self,
        key: ClassKey,
        shape: &Shape,
        (old, new): (&[u32], &[u32]),
    ) -> Option<(FormId, &mut Class)> {
        let mixed = key.shape.0.wrapping_add(key.facts.0 << 8).wrapping_mul(0x9e37_79b9) >> 24;
        let guess = usize::from((mixed + key.age) as u8);
        let mut id = self.recent[guess];
        if self.classes.get(usize::from(id.0)).is_none_or(|class| class.key != key) {
            id = self.find_or_add(key, shape, old, new)?;
            self.recent[guess] = id;
        }
        Some((id, &mut self.classes[usize::from(id.0)]))
    }

    #[cold]
    fn find_or_add(
        &mut self,
        key: ClassKey,
        of: &Shape,
        old: &[u32],
        new: &[u32],
    ) -> Option<FormId> {
        if let Some(&id) = self.by_key.get(&key) {
            return Some(id);
        } else if self.is_full() {
            return None;
        }
        let mut columns = vec![];
        Column::exact(of, key.facts, old, new, &mut columns);
        for column in columns.iter_mut().filter(|column| column.width > 0) {
            column.width = (column.width + 1).min(32 - column.unused);
        }
        self.columns += columns.len();
        let mut class = Class {
            key,
            counts: vec![[0; 33]; columns.len()],
            columns,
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
