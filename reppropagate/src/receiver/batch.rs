//! Handing the game many small updates at once.

use super::slots::Slots;
use super::states::Place;
use super::update::OTHER_TYPE;
use crate::shape::{Part, ShapeId};
use crate::{ComponentId, Facts, Replicate};
use repnet_netcore::{ActorIndex, DecodeError, Tick};
use std::any::TypeId;

/// One short delta.
#[derive(Clone, Copy, Debug)]
pub(super) struct Item {
    pub(super) channel: u32,
    /// Its length, with its gap.
    pub(super) bits: u32,
    pub(super) payload: u64,
    // The rest is known once it has been applied to its slot.
    pub(super) shape: ShapeId,
    pub(super) index: ActorIndex,
    pub(super) facts: Facts,
    pub(super) rested_until: Tick,
    /// Whether its baseline was the actor's last state.
    pub(super) is_from_last_state: bool,
    /// The actor's last state, and the one that this item made.
    pub(super) states: (Place, Place),
}

impl Item {
    /// All zeros, which are the quickest to fill a batch with.
    pub(super) const BLANK: Self = Self {
        channel: 0,
        bits: 0,
        payload: 0,
        shape: ShapeId(0),
        index: ActorIndex::new(0),
        facts: Facts(0),
        rested_until: Tick::new(0),
        is_from_last_state: false,
        states: (Place::FIRST, Place::FIRST),
    };
}

/// Updates that each change the fixed-size fields of one type of component, and nothing else.
/// See [`Replica::update_batch`](crate::Replica::update_batch).
#[derive(Debug)]
pub struct Batch<'a> {
    pub(super) slots: &'a Slots,
    pub(super) part: &'a Part,
    pub(super) items: &'a [Item],
    pub(super) tick: Tick,
}

impl Batch<'_> {
    /// The component's type.
    #[inline]
    pub fn component(&self) -> ComponentId {
        self.part.id
    }

    /// The tick of every update.
    #[inline]
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// Each actor, with what an [`Update`](super::Update) gives as `rested_until` and `facts`.
    #[inline]
    pub fn actors(&self) -> impl Iterator<Item = (ActorIndex, Tick, Facts)> {
        self.items.iter().map(|item| (item.index, item.rested_until, item.facts))
    }

    /// Writes the fields that changed into the components of a `store`, and notifies nobody.
    /// `component` finds an actor's, which an earlier update has added.
    ///
    /// # Errors
    /// As for [`ComponentUpdate::apply`](crate::ComponentUpdate::apply).
    #[inline]
    pub fn apply<T: Replicate, S>(
        &self,
        store: &mut S,
        component: impl Fn(&mut S, ActorIndex) -> &mut T,
    ) -> Result<(), DecodeError> {
        if self.part.type_id != TypeId::of::<T>() {
            return Err(OTHER_TYPE);
        }
        for item in self.items {
            let Some(slot) = self.slots.get(item.channel) else { continue };
            let words = |place| slot.states.run(place, self.part.words.start, T::WORDS);
            let (old, new) = (words(item.states.0), words(item.states.1));
            component(store, item.index).apply_words(Some(old), new, &|_| true, &mut |_| {})?;
        }
        Ok(())
    }
}
