//! A *form* gives a delta's baseline and the code of each word. Most deltas of one class fit one
//! form, which a chunk then spells only once.

use super::errors::{self, Errors};
use super::histogram::Histogram;
use crate::code::{Code, fold, length_of, mirror};
use crate::gaps::Gaps;
use crate::shape::{ShapeId, Shapes};
use crate::wire::Span;
use crate::{Encoding, Facts};
use repnet_netcore::BitWriter;
use std::collections::HashMap;

/// Spelling a form saves next to nothing on a payload this short.
const ALWAYS_THRIFTY_BITS: u32 = 28;
/// A class that has settled looks at one delta in this many.
const SAMPLE_EVERY: u32 = 13;
const SAMPLES_PER_FIT: u32 = 32;
/// Counts are halved here, so that old samples fade.
const MAX_SAMPLES: u32 = 224;
/// A class starts with room for this many columns, so that fitting it seldom allocates.
const SPARE_COLUMNS: usize = 16;
/// Past either bound, deltas spell their own forms until the classes are forgotten.
const MAX_CLASSES: usize = 2048;
const MAX_WORDS: usize = 1 << 14;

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
    pub(super) has_forecast: bool,
}

/// A word that a form changes.
#[derive(Clone, Copy, Debug)]
struct Column {
    place: usize,
    mask: u32,
    uses_forecast: bool,
    code: Code,
}

/// What a class has seen of one word.
#[derive(Clone, Debug)]
struct Samples {
    /// The bits of the word, or none if it is withheld.
    mask: u32,
    /// Its errors from the baseline and from the forecast, once it has had any. Most words never do.
    errors: Option<Box<[Histogram; 2]>>,
}

/// The deltas of one shape, seen under the same facts with changes over the same span.
#[derive(Debug)]
pub(super) struct Class {
    key: ClassKey,
    shape_id: ShapeId,
    columns: Vec<Column>,
    /// For each word, the bits that must not change: all, unless it has a column or is withheld.
    still: Vec<u32>,
    gaps: Gaps,
    pub(super) spelled: BitWriter,
    words: Vec<Samples>,
    samples: u32,
    unfitted: u32,
    until_sample: u32,
    /// Its deltas in this tick, and whether the last tick with any had only one.
    deltas: u32,
    is_lone: bool,
}

impl Class {
    /// Starts with a form that holds this delta, and one twice as large.
    fn new(key: ClassKey, shape_id: ShapeId, errors: &Errors<'_>) -> Self {
        let words = Vec::from_iter(errors.shape.words.iter().map(|spec| Samples {
            mask: if spec.is_sent(key.facts) { spec.mask } else { 0 },
            errors: None,
        }));
        let mut columns = Vec::with_capacity(words.len().min(SPARE_COLUMNS));
        columns.extend(errors.changes().map(|change| {
            let (place, mask) = (change.place, words[change.place].mask);
            let code = Code::fixed((length_of(change.folded) + 1).min(length_of(mask)));
            Column { place, mask, uses_forecast: change.uses_forecast, code }
        }));
        let mut class = Self {
            key,
            shape_id,
            columns,
            still: vec![],
            gaps: errors.shape.word_gaps.clone(),
            spelled: BitWriter::new(),
            words,
            samples: 0,
            unfitted: 0,
            until_sample: 0,
            deltas: 0,
            is_lone: false,
        };
        class.respell();
        class
    }

    /// Each column's bits, how many they are, and whether they hold its error.
    #[inline(always)]
    fn codes(&self, errors: &Errors<'_>) -> impl Iterator<Item = (u64, u32, bool)> {
        let new = errors.new;
        let (old, before) = (&errors.old[..new.len()], &errors.before[..new.len()]);
        self.columns.iter().map(move |&Column { place, mask, uses_forecast, code }| {
            let other = if uses_forecast { before } else { old };
            code.encode(fold(mirror(other[place], old[place]), new[place], mask))
        })
    }

    /// If the form holds a delta without much waste, the first 64 bits of its payload and the length
    /// of all.
    #[inline(always)]
    pub(super) fn pack(&self, errors: &Errors<'_>) -> Option<(u64, u32)> {
        let words = self.still.iter().zip(errors.old).zip(errors.new);
        let mut fits = words.fold(0, |any, ((still, old), new)| any | (old ^ new) & still) == 0;
        let (mut payload, mut len_bits) = (0, 0);
        for (bits, len, is_held) in self.codes(errors) {
            payload |= bits.wrapping_shl(len_bits);
            (len_bits, fits) = (len_bits + len, fits & is_held);
        }
        let is_thrifty = || len_bits <= ALWAYS_THRIFTY_BITS || !errors.is_shorter_alone(len_bits);
        // A form that nothing shares takes longer to spell than one of a delta's own.
        (fits && !self.is_lone && is_thrifty()).then_some((payload, len_bits))
    }

    /// Writes all of a payload that it [holds](Self::pack).
    pub(super) fn write(&self, errors: &Errors<'_>, out: &mut BitWriter) {
        self.codes(errors).for_each(|(bits, len, _)| out.write_bits(bits, len));
    }

    #[inline]
    pub(super) fn observe(&mut self, errors: &Errors<'_>) {
        self.deltas += 1;
        match self.until_sample.checked_sub(1) {
            Some(left) => self.until_sample = left,
            None => self.sample(errors),
        }
    }

    #[inline(never)]
    fn sample(&mut self, errors: &Errors<'_>) {
        if self.samples == MAX_SAMPLES {
            let sampled = self.words.iter_mut().filter_map(|word| word.errors.as_deref_mut());
            sampled.flatten().for_each(Histogram::halve);
            self.samples /= 2;
        }
        for (place, word) in self.words.iter_mut().enumerate() {
            let [step, miss] = errors.of(place);
            if word.errors.is_some() || step != 0 {
                let zeros = || Box::new([(); 2].map(|()| Histogram::of_zeros(self.samples as u8)));
                let [from_baseline, from_forecast] = &mut **word.errors.get_or_insert_with(zeros);
                from_baseline.add(step);
                from_forecast.add(miss);
            }
        }
        self.samples += 1;
        self.unfitted += 1;
        self.until_sample = if self.samples < 2 * SAMPLES_PER_FIT { 0 } else { SAMPLE_EVERY - 1 };
    }

    fn begin_tick(&mut self, encoding: Encoding) {
        if self.deltas > 0 {
            self.is_lone = std::mem::take(&mut self.deltas) == 1;
        }
        if self.unfitted >= SAMPLES_PER_FIT.min(self.samples.div_ceil(2)) {
            self.fit(encoding);
        }
    }

    /// Gives each word the code that would have cost its samples least.
    fn fit(&mut self, encoding: Encoding) {
        // A delta that misfits mostly does so in several words, which share the blame.
        let misfit_bits = errors::spelling_bits(self.columns.len()) * 3 / 5;
        self.columns.clear();
        for (place, word) in self.words.iter().enumerate() {
            let Some([from_baseline, from_forecast]) = word.errors.as_deref() else { continue };
            let (cost, code) = from_baseline.best_code(encoding, misfit_bits);
            let better = (self.key.has_forecast && cost > 0)
                .then(|| from_forecast.best_code(encoding, misfit_bits))
                .filter(|other| other.0 < cost);
            let (uses_forecast, code) = better.map_or((false, code), |(_, code)| (true, code));
            if uses_forecast || code != Code::default() {
                self.columns.push(Column { place, mask: word.mask, uses_forecast, code });
            }
        }
        self.unfitted = 0;
        self.respell();
    }

    fn respell(&mut self) {
        self.still.clear();
        self.still.extend(self.words.iter().map(|word| word.mask));
        self.columns.iter().for_each(|column| self.still[column.place] = 0);
        self.spelled.clear();
        let words = self.columns.iter().map(|it| (it.place, it.uses_forecast, it.code));
        errors::spell((self.key.span, false), words, &self.gaps, Code::spell, &mut self.spelled);
    }
}

/// The popular form of each class. None changes within a tick.
#[derive(Debug)]
pub(super) struct Classes {
    classes: Vec<Class>,
    by_key: HashMap<ClassKey, FormId, foldhash::fast::FixedState>,
    /// Guesses that save most lookups.
    recent: [FormId; 256],
    words: usize,
}

impl Classes {
    pub(super) fn new() -> Self {
        Self { classes: vec![], by_key: HashMap::default(), recent: [FormId(0); 256], words: 0 }
    }

    fn is_full(&self) -> bool {
        self.classes.len() >= MAX_CLASSES || self.words >= MAX_WORDS
    }

    pub(super) fn begin_tick(&mut self, encoding: Encoding) {
        if self.is_full() {
            *self = Self::new();
        }
        self.classes.iter_mut().for_each(|class| class.begin_tick(encoding));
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
            self.words = self.classes.iter().map(|class| class.words.len()).sum();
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
        shape_id: ShapeId,
        errors: &Errors<'_>,
    ) -> Option<(FormId, &mut Class)> {
        let mixed =
            (key.shape as u32).wrapping_add(key.facts.0 << 8).wrapping_mul(0x9e37_79b9) >> 24;
        let guess = usize::from(
            (mixed + key.span.age + 37 * key.span.rest + 128 * u32::from(key.has_forecast)) as u8
                ^ (key.revision as u8).wrapping_mul(101),
        );
        let mut id = self.recent[guess];
        if self.classes.get(usize::from(id.0)).is_none_or(|class| class.key != key) {
            id = self.find_or_add(key, shape_id, errors)?;
            self.recent[guess] = id;
        }
        Some((id, &mut self.classes[usize::from(id.0)]))
    }

    #[cold]
    fn find_or_add(
        &mut self,
        key: ClassKey,
        shape_id: ShapeId,
        errors: &Errors<'_>,
    ) -> Option<FormId> {
        if let Some(&id) = self.by_key.get(&key) {
            return Some(id);
        } else if self.is_full() {
            return None;
        }
        let class = Class::new(key, shape_id, errors);
        self.words += class.words.len();
        let id = FormId(self.classes.len() as u16);
        self.classes.push(class);
        self.by_key.insert(key, id);
        Some(id)
    }
}
