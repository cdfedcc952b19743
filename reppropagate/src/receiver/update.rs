//! Handing received state to the game.

use super::batch::Batch;
use super::entries::{Edits, ReceivedTable, TableEdits};
use super::fields::{ReceivedField, word_ranges};
use super::last::EditedTable;
use super::slots::Slot;
use super::whole::{BORROWED, Whole};
use crate::reconcile::replace_entries;
use crate::shape::{Part, Shape};
use crate::{Change, ComponentId, Facts, Field, Registry, Removal, Replicate};
use repnet_netcore::{ActorId, ActorIndex, DecodeError, Tick};
use std::any::TypeId;
use std::fmt;

/// A client's own store of actors, which a [`Receiver`](crate::Receiver) keeps up to date.
///
/// For any one actor, spawns and removals strictly alternate.
pub trait Replica {
    /// Makes an actor with no components, and returns the row by which the other methods will
    /// name it. Its first update follows at once. `kind` is what the server gave to
    /// [`Source::spawn`](crate::Source::spawn), or [`ComponentId::UNKNOWN`] if this revision lacks that.
    fn spawn(&mut self, actor: ActorId, kind: ComponentId) -> ActorIndex;

    /// Applies all of an update: first its removals, then its components.
    ///
    /// # Errors
    /// Pass on those of [`ComponentUpdate::apply`].
    fn update(&mut self, index: ActorIndex, update: &Update<'_>) -> Result<(), DecodeError>;

    /// Applies many updates in less time, or returns false to be given them one by one through
    /// [`update`](Self::update). Which updates come in batches may change in any release.
    ///
    /// # Errors
    /// Pass on those of [`Batch::apply`].
    fn update_batch(&mut self, batch: &Batch<'_>) -> Result<bool, DecodeError> {
        let _ = batch;
        Ok(false)
    }

    /// Says that the rest of this chunk may hold a tied change.
    fn begin_tie(&mut self) {}

    /// Says that the update just applied was the last state of an actor that has been destroyed. Its
    /// [removal](Self::remove) waits for a [hold](crate::Sender::leave_with_hold), which takes a round
    /// trip at least.
    fn expect_destruction(&mut self, index: ActorIndex) {
        let _ = index;
    }

    /// Says that a tied change takes an actor away, whose [removal](Self::remove) has to wait for
    /// a [hold](crate::Sender::leave_with_hold). Keep it from all but its calls until then. This may
    /// be said more than once.
    fn part(&mut self, index: ActorIndex, why: Removal) {
        let _ = (index, why);
    }

    /// Takes away a copy that was [kept](crate::Sender::inherit) from an earlier connection, and has
    /// not been spawned on this one. There may be none, and this may be said more than once.
    fn remove_inherited(&mut self, actor: ActorId, why: Removal) {
        let _ = (actor, why);
    }

    /// Takes an actor away.
    fn remove(&mut self, index: ActorIndex, actor: ActorId, why: Removal);
}

/// The difference between an actor's last state on this client and its state at one later tick.
pub struct Update<'a> {
    pub(super) slot: &'a Slot,
    pub(super) shape: &'a Shape,
    pub(super) registry: &'a Registry,
    pub(super) old: &'a [u32],
    pub(super) new: &'a [u32],
    pub(super) edits: &'a Edits,
    /// The actor's, with the edits merged in. It may be empty if there are no edits.
    pub(super) tables: &'a [ReceivedTable],
    pub(super) whole: Option<&'a Whole>,
}

impl Update<'_> {
    /// The tick at which the server had this state.
    #[inline]
    pub fn tick(&self) -> Tick {
        self.slot.tick
    }

    /// Whether this is the actor's first update since it was spawned here.
    #[inline]
    pub fn is_initial(&self) -> bool {
        self.whole.is_some_and(|whole| whole.is_initial)
    }

    /// The facts under which it was sent. Those other than owner and autonomous are told only if
    /// one of the actor's fields depends on them.
    #[inline]
    pub fn facts(&self) -> Facts {
        self.slot.facts
    }

    /// The last tick at which the actor is known to have still had its previous state. If that is
    /// just before [`tick`](Self::tick) the actor had rested; if earlier, it may have been kept
    /// waiting. In a first update it is that update's tick.
    #[inline]
    pub fn rested_until(&self) -> Tick {
        self.slot.rested_until
    }

    /// The components that the actor lost. One that was replaced is also among the added.
    #[inline]
    pub fn removed(&self) -> &[ComponentId] {
        self.whole.map_or(&[], |whole| &whole.removed)
    }

    /// The components that were added or changed.
    #[inline]
    pub fn components(&self) -> impl Iterator<Item = ComponentUpdate<'_>> {
        let mut parts = self.shape.parts.iter().enumerate();
        std::iter::from_fn(
            #[inline(always)]
            move || loop {
                let (at, part) = parts.next()?;
                let component = ComponentUpdate { update: self, part, at };
                if component.is_news() {
                    return Some(component);
                }
            },
        )
    }
}

impl fmt::Debug for Update<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Update")
            .field("tick", &self.tick())
            .field("removed", &self.removed())
            .field("components", &self.components().collect::<Vec<_>>())
            .finish_non_exhaustive()
    }
}

pub(super) const OTHER_TYPE: DecodeError =
    DecodeError::Invalid("component: the update is for another type");

/// What an [`Update`] does to one component.
#[derive(Clone, Copy)]
pub struct ComponentUpdate<'a> {
    update: &'a Update<'a>,
    part: &'a Part,
    at: usize,
}

impl ComponentUpdate<'_> {
    /// The component's type.
    #[inline]
    pub fn id(&self) -> ComponentId {
        self.part.id
    }

    /// Whether the component is new to this receiver.
    #[inline]
    pub fn is_added(&self) -> bool {
        self.update.whole.is_some_and(|whole| whole.seen[self.at].is_none())
    }

    /// Writes the fields that changed, and reports those that ask for it to `changes`.
    ///
    /// An added component may start as its default, or as a copy from an earlier connection:
    /// every granted field ends up as the server's, and withheld ones keep their values unless they
    /// are marked `reset`.
    ///
    /// # Errors
    /// If `T` is not the type of this [`id`](Self::id), or a received value is not one of its
    /// field.
    #[inline]
    pub fn apply<T: Replicate>(
        &self,
        component: &mut T,
        mut changes: impl FnMut(Change),
    ) -> Result<(), DecodeError> {
        let changes: &mut dyn FnMut(Change) = &mut changes;
        if self.part.type_id != TypeId::of::<T>() {
            return Err(OTHER_TYPE);
        }
        let (update, start) = (self.update, self.part.words.start);
        let (old, new) = (&update.old[start..][..T::WORDS], &update.new[start..][..T::WORDS]);
        if update.whole.is_none() {
            // A withheld word never differs from its old value.
            component.apply_words(Some(old), new, &|_| true, changes)?;
        } else {
            self.apply_whole_words(component, (old, new), changes)?;
        }
        if T::HAS_ENTRIES {
            // A component's default may have entries.
            for field in self.unlisted_firsts() {
                replace_entries(component, field, &[], changes)?;
            }
            for listing in self.table_edits() {
                let (spec, mut edits) =
                    (update.shape.tables[listing.table], update.edits.merged(listing));
                let table = self.edited_table(listing.table, self.is_first(spec.field));
                edits.iter_mut().for_each(|edit| edit.table = Some(table));
                if table.is_replaced {
                    replace_entries(component, spec.field, &edits, changes)?;
                } else if !edits.is_empty() {
                    component.apply_entries(spec.field, &edits, changes)?;
                }
            }
        }
        Ok(())
    }

    /// Gives what [`apply`](Self::apply) would write, with the place of each field among its
    /// component's. A field that is marked `reset` is not given as it goes back to its default.
    pub fn visit(&self, mut visit: impl FnMut(usize, ReceivedField<'_>)) {
        let (update, words) = (self.update, &self.part.words);
        let (old, new) = (&update.old[words.clone()], &update.new[words.clone()]);
        for (field, range) in word_ranges(self.fields()) {
            if self.is_first(field)
                || (!self.is_added() && old[range.clone()] != new[range.clone()])
            {
                visit(field, ReceivedField::Words(&new[range]));
            }
        }
        self.unlisted_firsts().for_each(|field| visit(field, ReceivedField::Emptied));
        for listing in self.table_edits() {
            let field = update.shape.tables[listing.table].field;
            if self.is_first(field) {
                visit(field, ReceivedField::Emptied);
            }
            for edit in update.edits.merged(listing) {
                visit(field, ReceivedField::Entry(edit.key, edit.new));
            }
        }
    }

    /// Writes the fields that this receiver is being sent, as they were before this update. Call it
    /// before [`apply`](Self::apply) on a value that may have lost some, such as one that is made
    /// anew from another type each time.
    ///
    /// # Errors
    /// As for [`apply`](Self::apply).
    pub fn restore<T: Replicate>(&self, component: &mut T) -> Result<(), DecodeError> {
        if self.part.type_id != TypeId::of::<T>() {
            return Err(OTHER_TYPE);
        }
        let is_sent = |field: &Field| self.update.facts().admits(field.condition);
        let was_sent =
            |field| self.fields().get(field).is_some_and(is_sent) && !self.is_first(field);
        let old = &self.update.old[self.part.words.start..][..T::WORDS];
        component.apply_words(None, old, &was_sent, &mut |_| {})
    }

    #[inline(never)]
    fn apply_whole_words<T: Replicate>(
        &self,
        component: &mut T,
        (old, new): (&[u32], &[u32]),
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        let is_first = |field| self.is_first(field);
        if !self.is_added() {
            component.apply_words(Some(old), new, &|field| !is_first(field), changes)?;
        }
        if self.has_firsts() {
            component.apply_words(None, new, &is_first, changes)?;
        }
        self.resets().try_for_each(|field| component.reset_field(field, changes))
    }

    fn edited_table(&self, table: usize, is_replaced: bool) -> EditedTable<'_> {
        EditedTable {
            tables: &self.update.tables[self.part.tables.clone()],
            table: table - self.part.tables.start,
            holder: (self.update.slot.index, self.part.id.row()),
            is_replaced,
            prefix: &[],
            max_nesting: self.update.edits.max_nesting,
        }
    }

    /// None while it is borrowed, since its updates then bring no field and reset none.
    fn fields(&self) -> &[Field] {
        let is_borrowed = self.part.is_borrowed(self.update.facts());
        if is_borrowed { &[] } else { self.update.registry.fields(self.part.id) }
    }

    /// Whether this update brings a field of which the game's copy has no received value.
    fn is_first(&self, field: usize) -> bool {
        self.update.whole.zip(self.fields().get(field)).is_some_and(|(whole, field)| {
            let had =
                |seen| if field.resets && seen != BORROWED { whole.previous_facts } else { seen };
            self.update.facts().initial(whole.is_initial).admits(field.condition)
                && !whole.seen[self.at].is_some_and(|seen| had(seen).admits(field.condition))
        })
    }

    /// The fields of entries that an added component starts with none of, which an update need not list.
    fn unlisted_firsts(&self) -> impl Iterator<Item = usize> {
        let tables = if self.is_added() { self.part.tables.clone() } else { 0..0 };
        let unlisted = tables.filter(|&table| self.table_edits().all(|it| it.table != table));
        unlisted.map(|table| self.update.shape.tables[table].field).filter(|&it| self.is_first(it))
    }

    fn has_firsts(&self) -> bool {
        self.is_added() || (0..self.fields().len()).any(|field| self.is_first(field))
    }

    /// The fields that go back to their defaults with this update.
    fn resets(&self) -> impl Iterator<Item = usize> {
        let is_reset = |field: &Field| {
            let was_sent = |whole: &Whole| {
                whole.previous_facts.admits(field.condition)
                    || whole.seen[self.at] == Some(BORROWED)
            };
            field.resets
                && !self.update.facts().admits(field.condition)
                && (self.is_added() || self.update.whole.is_some_and(was_sent))
        };
        self.fields().iter().enumerate().filter(move |(_, field)| is_reset(field)).map(|(at, _)| at)
    }

    #[inline]
    fn table_edits(&self) -> impl Iterator<Item = &TableEdits> {
        self.update
            .edits
            .by_table
            .iter()
            .filter(|listing| self.part.tables.contains(&listing.table))
    }

    #[inline(always)]
    fn is_news(&self) -> bool {
        let (update, words) = (self.update, &self.part.words);
        update.old[words.clone()]
            .iter()
            .zip(&update.new[words.clone()])
            .any(|(old, new)| old != new)
            || self.table_edits().any(|listing| !listing.is_empty())
            || update.whole.is_some() && (self.has_firsts() || self.resets().next().is_some())
    }
}

impl fmt::Debug for ComponentUpdate<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ComponentUpdate")
            .field("component", &self.update.registry.name(self.id()))
            .field("is_added", &self.is_added())
            .finish()
    }
}
