//! Which fields of a type its borrower writes, and their deltas.
//!
//! ```text
//! delta = is_raw  group...  table...
//! group = words                        if is_raw
//!       | 0                            unchanged
//!       | 1  width  steps              each folded, in that many bits
//! table = 0 | 1  length  entries
//! ```

use super::MAX_BYTES;
use super::snapshot::{Snapshot, for_each_entry};
use crate::code::{fold, unfold};
use crate::reconcile::replace_entries;
use crate::wire::{gamma_bits, mask};
use crate::{Change, ComponentId, Condition, EntryEdit, Registry, Replicate};
use repnet_netcore::value::Word;
use repnet_netcore::{ActorOrigin, BitReader, BitWriter, DecodeError};
use smallvec::SmallVec;
use std::any::TypeId;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// A write gives a word's width, less one, in this many bits.
const WIDTH_BITS: u32 = 5;

/// So many words of a field share a width: enough for a vector or a rotation, whose axes move alike.
const GROUP_WORDS: usize = 4;

const OTHER_TYPE: DecodeError = DecodeError::Invalid("component: the loan is of another type");

/// The fields of a component that a borrower gets and writes. Cloning it is cheap.
///
/// That is all of them, whatever their conditions, but for those that no client ever gets: `Never`
/// and `ReplayOnly`.
#[derive(Clone)]
pub struct LentFields(Arc<Layout>);

struct Layout {
    component: ComponentId,
    type_id: TypeId,
    /// By field.
    is_lent: Vec<bool>,
    /// All of the type's, lent or not.
    words: Vec<Word>,
    groups: Vec<Group>,
    group_bits: usize,
    /// The lent fields that are made of entries.
    tables: Vec<usize>,
    check: Check,
}

type Check = fn(&LentFields, &Snapshot, &Snapshot, u32) -> Result<(), DecodeError>;

struct Group {
    field: usize,
    words: Range<usize>,
}

impl LentFields {
    /// Those of `T`. `None` if it is not registered. Two ends of different revisions must each give
    /// the registry [at](Registry::at_revision) the lower one.
    pub fn of<T: Replicate>(registry: &Registry) -> Option<Self> {
        let component = registry.id_of::<T>()?;
        let mut layout = Layout {
            component,
            type_id: TypeId::of::<T>(),
            is_lent: Vec::new(),
            words: Vec::new(),
            groups: Vec::new(),
            group_bits: 0,
            tables: Vec::new(),
            check: Self::check_as::<T>,
        };
        for (field, spec) in registry.fields(component).iter().enumerate() {
            let is_lent = ![Condition::Never, Condition::ReplayOnly].contains(&spec.condition());
            let words = layout.words.len()..layout.words.len() + spec.words().len();
            layout.is_lent.push(is_lent);
            layout.words.extend(spec.words());
            if is_lent {
                layout.tables.extend(words.is_empty().then_some(field));
                layout.groups.extend(words.clone().step_by(GROUP_WORDS).map(|first| Group {
                    field,
                    words: first..words.end.min(first + GROUP_WORDS),
                }));
                layout.group_bits +=
                    spec.words().iter().map(|word| word.bits() as usize).sum::<usize>();
            }
        }
        Some(Self(Arc::new(layout)))
    }

    /// The type that they belong to.
    pub fn component(&self) -> ComponentId {
        self.0.component
    }

    /// What those of fixed size take of [`MAX_BYTES`].
    pub fn fixed_bytes(&self) -> usize {
        self.0.group_bits.div_ceil(8)
    }

    pub(super) fn is<T: 'static>(&self) -> bool {
        self.0.type_id == TypeId::of::<T>()
    }

    /// The place of a field among a snapshot's tables, if it has one.
    pub(super) fn table_of(&self, field: usize) -> Option<usize> {
        self.0.tables.binary_search(&field).ok()
    }

    pub(super) fn is_lent(&self, field: usize) -> bool {
        self.0.is_lent.get(field) == Some(&true)
    }

    /// Makes a snapshot all zeros, with no entries.
    pub(super) fn blank(&self, snapshot: &mut Snapshot) {
        snapshot.words.clear();
        snapshot.words.resize(self.0.words.len(), 0);
        snapshot.tables.resize_with(self.0.tables.len(), Vec::new);
        snapshot.tables.iter_mut().for_each(Vec::clear);
    }

    /// Takes the lent ones of a component's words.
    pub(super) fn take_words(&self, packed: &[u32], snapshot: &mut Snapshot) {
        for at in self.0.groups.iter().flat_map(|group| group.words.clone()) {
            snapshot.words[at] = packed[at] & mask(self.0.words[at].bits());
        }
    }

    /// The size that counts against [`MAX_BYTES`]. No delta is more than a bit longer.
    pub(super) fn bytes(&self, snapshot: &Snapshot) -> usize {
        let table_bits = |table: &Vec<u8>| {
            1 + gamma_bits(table.len().min(MAX_BYTES) as u32) as usize + 8 * table.len()
        };
        (self.0.group_bits + snapshot.tables.iter().map(table_bits).sum::<usize>()).div_ceil(8)
    }

    /// Whether a lent field names an actor that only the writer's machine has. On another client
    /// that id would name another actor.
    pub(super) fn names_local_actor<T: Replicate>(&self, value: &T) -> bool {
        let mut is_found = false;
        for field in (0..self.0.is_lent.len()).filter(|&field| self.is_lent(field)) {
            value
                .references(field, &mut |to| is_found |= to.actor().origin() == ActorOrigin::Local);
        }
        is_found
    }

    /// Writes the fields in which `new` differs from `old`, or with no `old` all of them.
    pub(super) fn apply<T: Replicate>(
        &self,
        (old, new): (Option<&Snapshot>, &Snapshot),
        value: &mut T,
        max_nesting: u32,
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        if !self.is::<T>() {
            return Err(OTHER_TYPE);
        }
        let old_words = old.map(|old| &old.words[..]);
        value.apply_words(old_words, &new.words, &|field| self.is_lent(field), changes)?;
        for (at, &field) in self.0.tables.iter().enumerate() {
            if old.is_some_and(|old| old.tables[at] == new.tables[at]) {
                continue;
            }
            let mut entries = SmallVec::<[_; 1]>::new();
            for_each_entry(&new.tables[at], |key, value| {
                entries.push(EntryEdit::new(key, None, Some(value)).with_max_nesting(max_nesting));
            })?;
            entries.sort_unstable_by_key(|entry| entry.key);
            match &entries[..] {
                // A field that is one value needs no comparing.
                [only] if only.key.is_empty() => value.apply_entries(field, &entries, changes)?,
                all if all.array_windows().any(|[a, b]| a.key == b.key) => {
                    return Err(DecodeError::Invalid("repeated key"));
                }
                all => replace_entries(value, field, all, changes)?,
            }
        }
        Ok(())
    }

    /// Checks that what a peer has changed is a value of the type.
    pub(super) fn check(
        &self,
        old: &Snapshot,
        new: &Snapshot,
        max_nesting: u32,
    ) -> Result<(), DecodeError> {
        (self.0.check)(self, old, new, max_nesting)
    }

    fn check_as<T: Replicate>(
        &self,
        old: &Snapshot,
        new: &Snapshot,
        max_nesting: u32,
    ) -> Result<(), DecodeError> {
        let mut value = T::default();
        self.apply((Some(old), new), &mut value, max_nesting, &mut drop)?;
        match self.names_local_actor(&value) {
            true => Err(DecodeError::Invalid("write: it names an actor of the client's own")),
            false => Ok(()),
        }
    }

    /// Writes a delta, and tells `meter` of the bits that each field took.
    pub(super) fn write_delta(
        &self,
        (old, new): (&Snapshot, &Snapshot),
        out: &mut BitWriter,
        mut meter: impl FnMut(usize, usize),
    ) {
        let Layout { words, groups, tables, .. } = &*self.0;
        let step = |at: usize| fold(old.words[at], new.words[at], mask(words[at].bits()));
        let width =
            |group: &Group| 32 - group.words.clone().map(step).max().unwrap_or(0).leading_zeros();
        let stepped_bits = groups.iter().map(|group| match width(group) {
            0 => 1,
            width => {
                1 + WIDTH_BITS
                    + group.words.clone().map(|at| width.min(words[at].bits())).sum::<u32>()
            }
        });
        let is_raw = stepped_bits.sum::<u32>() as usize > self.0.group_bits;
        out.write_bool(is_raw);
        for group in groups {
            let (start, width) = (out.len_bits(), if is_raw { 32 } else { width(group) });
            if !is_raw {
                out.write_bool(width > 0);
                out.write_bits(
                    width.saturating_sub(1).into(),
                    if width > 0 { WIDTH_BITS } else { 0 },
                );
            }
            for at in group.words.clone() {
                let code = if is_raw { new.words[at] } else { step(at) };
                out.write_bits(code.into(), width.min(words[at].bits()));
            }
            meter(group.field, out.len_bits() - start);
        }
        for ((old, new), &field) in old.tables.iter().zip(&new.tables).zip(tables) {
            let start = out.len_bits();
            out.write_bool(old != new);
            if old != new {
                out.write_gamma(new.len() as u32);
                out.write_bytes(new);
            }
            meter(field, out.len_bits() - start);
        }
    }

    /// Applies a delta, which must take the rest of `input`, to a snapshot.
    pub(super) fn read_delta(
        &self,
        snapshot: &mut Snapshot,
        input: &mut BitReader<'_>,
    ) -> Result<(), DecodeError> {
        let is_raw = input.read_bool()?;
        for group in &self.0.groups {
            let width = match is_raw {
                true => 32,
                false if input.read_bool()? => input.read_bits(WIDTH_BITS)? as u32 + 1,
                false => continue,
            };
            for at in group.words.clone() {
                let (word, bits) = (&mut snapshot.words[at], self.0.words[at].bits());
                let code = input.read_bits(width.min(bits))? as u32;
                *word = if is_raw { code } else { unfold(*word, code, mask(bits)) };
            }
        }
        for table in &mut snapshot.tables {
            if input.read_bool()? {
                table.clear();
                let len = input.read_gamma()?;
                input.read_bytes(len as usize, table)?;
            }
        }
        if self.bytes(snapshot) > MAX_BYTES {
            Err(DecodeError::Invalid("lent component: it is over the limit of 1 KiB"))
        } else if !input.rest().is_empty() {
            Err(DecodeError::Invalid("bytes after a lent component"))
        } else {
            Ok(())
        }
    }
}

impl fmt::Debug for LentFields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LentFields").field("component", &self.0.component).finish_non_exhaustive()
    }
}
