//! A client's copies of actors, as its game knows them from events alone.

use super::Machine;
use super::state::Look;
use crate::game::{Bag, Body, Item, Secrets};
use crate::run::Shared;
use crate::tally::{Outcome, Tally};
use repnet::{ActorId, ChangeKind, Changed, ComponentEvent, Removal};

#[derive(Debug, Default)]
pub(super) struct Copy {
    /// It has had a spawn event, and no removal since.
    pub(super) is_here: bool,
    /// The game placed it, and it has not been removed for good.
    pub(super) is_placed: bool,
    was_here: bool,
    /// The tick of its state when it was spawned.
    first_tick: u64,
    pub(super) newest_tick: u64,
    pub(super) look: Option<Look>,
    /// Whether it has each component, once the game knows.
    has: [Option<bool>; 3],
    health: u16,
    list: Vec<u16>,
    has_news: bool,
}

impl Machine {
    pub(super) fn spawned(&mut self, id: ActorId, shared: &mut Shared) {
        assert!(self.game.has_played, "events: {id} was spawned before the join");
        let copy = self.game.copies.entry(id).or_default();
        assert!(!std::mem::replace(&mut copy.is_here, true), "events: {id} was spawned twice");
        let has_returned = std::mem::replace(&mut copy.was_here, true);
        shared.tally.add(if has_returned { Outcome::Returned } else { Outcome::Spawned });
        (copy.has, copy.has_news) = ([None; 3], true);
        let tick = self.check_state(id, shared);
        self.copy(id).first_tick = tick;
    }

    pub(super) fn removed(&mut self, id: ActorId, reason: Removal, shared: &mut Shared) {
        assert!(self.client.world().contains(id), "events: {id} is unreadable at its removal");
        let copy = self.game.copies.entry(id).or_default();
        let goes_stale = copy.is_placed && reason == Removal::OutOfRelevancy;
        assert!(copy.is_here || copy.is_placed && !goes_stale, "events: {id} was removed twice");
        shared.tally.add(match reason {
            _ if !copy.is_here => Outcome::RemovedUnseen,
            _ if goes_stale => Outcome::WentStale,
            Removal::Destroyed => Outcome::Destroyed,
            Removal::TornOff => Outcome::TornOff,
            _ => Outcome::OutOfRelevancy,
        });
        if copy.is_here {
            self.check_state(id, shared);
            self.check_removal(id, reason, shared);
        }

        let is_stale = self.client.world().actor(id).is_ok_and(|actor| actor.is_stale());
        let copy = self.copy(id);
        (copy.is_here, copy.look) = (false, None);
        if !(goes_stale && is_stale) {
            *copy = Copy { was_here: true, newest_tick: copy.newest_tick, ..Copy::default() };
        }
        if reason == Removal::TornOff {
            self.client.world_mut().destroy(id).expect("it is the client's own now");
        }
    }

    /// Checks that the reason is true.
    fn check_removal(&self, id: ActorId, reason: Removal, Shared { model, .. }: &Shared) {
        let (key, copy) = (model.key(id).expect("its state was checked"), &self.game.copies[&id]);
        let actor = &model.actors[key];
        // When a link or a session ends, the client cannot learn what became of each actor.
        if self.game.seats.is_empty() || self.record.relinked_at >= copy.first_tick {
            return;
        }
        let first_tick = if actor.placed_in.is_some() { actor.born } else { copy.first_tick };
        let mut ticks = first_tick..=actor.last_tick.unwrap_or(model.tick - 1);
        let was_withdrawn = ticks.any(|tick| !model.standing(self.number, key, tick).is_held());
        let is_true = match reason {
            Removal::OutOfRelevancy => was_withdrawn,
            Removal::TornOff => actor.is_torn_off,
            _ => actor.is_destroyed || (actor.is_torn_off && was_withdrawn),
        };
        assert!(is_true, "removal: {id} was removed as {reason:?}, which it is not");
        if let Some(last_tick) = actor.last_tick.filter(|_| !was_withdrawn) {
            let matched = self.matches(key, last_tick, model);
            matched
                .unwrap_or_else(|lack| panic!("removal: {id} went without its last state: {lack}"));
        }
    }

    pub(super) fn component_changed(
        &mut self,
        of: &ComponentEvent,
        is_added: bool,
        tally: &mut Tally,
    ) {
        let copy = self.present_copy(of.actor());
        let component =
            [of.is::<Body>(), of.is::<Bag>(), of.is::<Secrets>()].iter().position(|&is| is);
        let before = copy.has[component.expect("it is one of the game's")].replace(is_added);
        assert_ne!(before, Some(is_added), "events: {of:?} twice");
        if !is_added && of.is::<Body>() {
            copy.health = 0;
        }
        if !is_added && of.is::<Bag>() {
            copy.list.clear();
        }
        tally.add(if is_added { Outcome::ComponentAdded } else { Outcome::ComponentRemoved });
    }

    /// Follows two fields by their change events.
    pub(super) fn changed(&mut self, change: &Changed, tally: &mut Tally) {
        let copy = self.present_copy(change.actor());
        let [old, new] = [change.old_value::<u16>(), change.new_value()].map(Option::<&_>::copied);
        if change.is::<Item>() {
            tally.add(Outcome::SubObjectChanged);
        } else if change.field() == "health" {
            assert!(old == Some(copy.health) && new != old, "events: {change:?} skips a value");
            copy.health = new.expect("a field always has a value");
            tally.add(Outcome::FieldChanged);
        } else if change.field() == "list" {
            let at = change.index().expect("an item has a place");
            let is_added = change.kind() == ChangeKind::Added;
            let fits =
                if is_added { at <= copy.list.len() } else { copy.list.get(at) == old.as_ref() };
            assert!(fits, "events: {change:?} does not follow from the changes before it");
            copy.list.splice(at..at + usize::from(!is_added), new);
            tally.add(Outcome::ItemChanged);
        }
    }

    /// Checks every copy, once the game has polled all its events.
    pub(super) fn check_copies(&mut self, shared: &mut Shared) {
        let (world, mut updated, mut count) = (self.client.world(), Vec::new(), 0);
        // A copy that no update has reached must not change either, which is checked now and then.
        let is_thorough = shared.model.tick.is_multiple_of(32);
        // State can overtake a join or a resume. It is applied, and its events follow that one.
        let is_told =
            self.game.is_playing() && !self.game.is_travelling && !self.game.has_newcomer();
        for (&id, copy) in self.game.copies.iter_mut().filter(|(_, of)| of.is_here || of.is_placed)
        {
            let actor = world.actor(id).unwrap_or_else(|_| panic!("events: {id} went unannounced"));
            count += 1;
            let tick = actor.state_tick().map(|tick| tick.get());
            let is_updated = copy.is_here && (is_thorough || tick != Some(copy.newest_tick));
            if !is_told || !std::mem::take(&mut copy.has_news) && !is_updated {
                continue;
            }
            assert_eq!(actor.is_stale(), !copy.is_here, "events: {id} is stale, or is not");
            let (body, bag) = (actor.get::<Body>(), actor.get::<Bag>());
            let has = [body.is_some(), bag.is_some(), actor.get::<Secrets>().is_some()];
            let told = [0, 1, 2].map(|at| *copy.has[at].get_or_insert(has[at]));
            assert_eq!(has, told, "events: a component of {id} came or went unannounced");
            let fields = (body.map_or(0, |of| of.health), bag.map_or(&[][..], |of| &of.list[..]));
            assert_eq!(fields, (copy.health, &copy.list[..]), "events: {id} changed unannounced");
            updated.extend(copy.is_here.then_some(id));
        }
        assert_eq!(world.actor_count(), count, "events: an actor came unannounced");
        updated.into_iter().for_each(|id| _ = self.check_state(id, shared));
    }

    pub(super) fn copy(&mut self, id: ActorId) -> &mut Copy {
        self.game.copies.get_mut(&id).unwrap_or_else(|| panic!("events: {id} was never spawned"))
    }

    fn present_copy(&mut self, id: ActorId) -> &mut Copy {
        let copy = self.copy(id);
        assert!(copy.is_here, "events: {id} has an event between its removal and its spawn");
        copy.has_news = true;
        copy
    }
}
