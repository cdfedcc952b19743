//! A client's copies of actors, as its game knows them from events alone.

use super::Machine;
use super::map::TornOff;
use super::state::Look;
use super::ties::may_be_parting;
use crate::game::{Bag, Body, Item, Secrets};
use crate::patches::{Aura, Gear};
use crate::run::Shared;
use crate::tally::{Outcome, Tally};
use repnet::{ActorId, ChangeKind, Changed, ComponentEvent, ReferenceEvent, Removal};

/// Whether the server can still send an actor.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Life {
    #[default]
    Open,
    /// It was destroyed or torn off.
    Ended,
}

#[derive(Debug, Default)]
pub(super) struct Copy {
    /// It has had a spawn event, and no removal since.
    pub(super) is_here: bool,
    /// The game placed it, and it has not been removed for good.
    pub(super) is_placed: bool,
    /// It counts as placed only until its next spawn.
    pub(super) is_returning: bool,
    /// The game has run its set-up code since the last look.
    pub(super) is_set_up: bool,
    pub(super) life: Life,
    was_here: bool,
    pub(super) has_returned: bool,
    /// The tick of its state when it was spawned.
    first_tick: u64,
    pub(super) newest_tick: u64,
    pub(super) look: Option<Look>,
    /// Whether it has each component, once the game knows.
    has: [Option<bool>; 5],
    health: u16,
    list: Vec<u16>,
    has_news: bool,
}

impl Machine {
    pub(super) fn spawned(&mut self, id: ActorId, shared: &mut Shared) {
        assert!(self.game.has_played, "events: {id} was spawned before the join");
        self.reopen(id, &shared.model);
        let copy = self.game.copies.entry(id).or_default();
        assert!(!std::mem::replace(&mut copy.is_here, true), "events: {id} was spawned twice");
        assert_eq!(copy.life, Life::Open, "ends: {id} was spawned after its end");
        copy.is_placed &= !std::mem::take(&mut copy.is_returning);
        let has_returned = std::mem::replace(&mut copy.was_here, true);
        copy.has_returned = has_returned;
        shared.tally.add(if has_returned { Outcome::Returned } else { Outcome::Spawned });
        (copy.has, copy.has_news) = ([None; 5], true);
        let tick = self.check_state(id, shared);
        self.copy(id).first_tick = tick;

        let (model, order) = (&shared.model, &mut self.game.order);
        let key = model.key(id).expect("its state was checked");
        let what = || format!("the spawn of {id}");
        order.see(model.actors[key].born_on, tick, model, what);
        if let Some(player) = model.only_for(self.number, key, tick)
            && !order.has_joined(player, 0)
        {
            order.see_for(player, model.actors[key].born_on, tick, what());
        }
    }

    pub(super) fn removed(&mut self, id: ActorId, reason: Removal, shared: &mut Shared) {
        assert!(self.client.world().contains(id), "events: {id} is unreadable at its removal");
        let is_stale = self.client.world().actor(id).is_ok_and(|actor| actor.is_stale());
        let copy = self.game.copies.entry(id).or_default();
        // A placed actor that this game has not placed stays too, if its return is queued already.
        let was_placed =
            shared.model.key(id).is_some_and(|key| shared.model.actors[key].placed_in.is_some());
        copy.is_returning = was_placed && is_stale && !copy.is_placed;
        copy.is_placed |= copy.is_returning;
        let goes_stale = copy.is_placed && reason == Removal::OutOfRelevancy;
        assert_eq!(copy.life, Life::Open, "ends: {id} ended twice");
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

        let Shared { model, dice, tally, .. } = shared;
        let actor = model.key(id).map(|key| &model.actors[key]);
        // A stale copy goes with its map, though the actor may carry over or be on its way.
        let placed_in = actor.and_then(|actor| actor.placed_in);
        let is_of_this_map = placed_in.is_some_and(|map| self.game.is_current(map, model));
        assert!(is_stale || !goes_stale || !is_of_this_map, "placed: {id} did not go stale");
        let copy = self.game.copies.get_mut(&id).expect("it was just entered");
        // One that is placed in a level also goes when this client unloads that.
        let lasts_with_map = is_of_this_map && actor.is_some_and(|actor| !actor.is_furniture);
        let has_ended = reason != Removal::OutOfRelevancy && (copy.is_here || lasts_with_map);
        (copy.is_here, copy.look, copy.has_news) = (false, None, true);
        if !(goes_stale && is_stale) {
            let life = if has_ended { Life::Ended } else { Life::Open };
            *copy = Copy { life, was_here: true, newest_tick: copy.newest_tick, ..Copy::default() };
            if reason != Removal::TornOff {
                self.game.references.forget(id);
            }
        }
        if reason == Removal::TornOff {
            let tick = self.game.copies[&id].newest_tick;
            let fate = model.key(id).map(|key| model.fate(key, tick)).unwrap_or_default();
            let torn_on = fate.torn_on.unwrap_or_else(|| panic!("removal: {id} was not torn off"));
            // One of a map that has ended may be going already.
            if self.game.is_current(torn_on, model) && dice.one_in(3) {
                self.client.world_mut().destroy(id).expect("it is the client's own now");
            } else {
                self.game.torn_off.insert(id, TornOff { map: torn_on, level: fate.torn_in, tick });
                tally.add(Outcome::TornOffKept);
            }
        }
    }

    pub(super) fn reference_changed(&mut self, event: &ReferenceEvent, shared: &mut Shared) {
        let (world, target) = (self.client.world(), event.target());
        let holder = world.actor(event.holder());
        let holder = holder.unwrap_or_else(|_| panic!("references: {event:?} has no holder"));
        // A target that has returned is in the world before the game hears of that.
        let is_announced = self.game.copies.get(&target).is_some_and(|copy| copy.is_here);
        let is_true =
            world.contains(target) == event.resolves() || !(event.resolves() || is_announced);
        assert!(is_true || self.is_foreseen(target), "references: {event:?} is untrue");
        let known = self.game.copies.get(&event.holder()).map_or(0, |copy| copy.newest_tick);
        let tick = holder.state_tick().map_or(known, |tick| tick.get());
        self.game.references.hear(event, tick, &shared.model);
        shared.tally.add(match event.resolves() {
            true => Outcome::ReferenceResolved,
            false => Outcome::ReferenceLost,
        });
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
        let fate = model.fate(key, copy.newest_tick);
        let mut ticks = first_tick..=fate.last_tick.unwrap_or(model.tick - 1);
        let was_withdrawn = ticks.any(|tick| !model.standing(self.number, key, tick).is_held());
        let is_true = match reason {
            Removal::OutOfRelevancy => was_withdrawn,
            Removal::TornOff => fate.torn_on.is_some(),
            // A tear-off whose map only a lost fence could name ends so, also before a `Left` that waited.
            _ if fate.torn_on.is_some() && self.client.is_closed() => true,
            _ => fate.is_destroyed || (fate.torn_on.is_some() && was_withdrawn),
        };
        assert!(is_true, "removal: {id} was removed as {reason:?}, which it is not");
        if let Some(last_tick) = fate.last_tick.filter(|_| !was_withdrawn) {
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
            [of.is::<Body>(), of.is::<Bag>(), of.is::<Secrets>(), of.is::<Gear>(), of.is::<Aura>()]
                .iter()
                .position(|&is| is);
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
        let (world, model) = (self.client.world(), &shared.model);
        let (mut updated, mut stale, mut count) = (Vec::new(), Vec::new(), 0);
        // A copy that no update has reached must not change either, which is checked now and then.
        let is_thorough = model.tick % 32 < self.polls_every;
        let is_told = self.game.is_told(self.number, model);
        for (&id, copy) in self.game.copies.iter_mut().filter(|(_, of)| of.is_here || of.is_placed)
        {
            let Ok(actor) = world.actor(id) else {
                if self.game.shots.doused.contains_key(&id) {
                    shared.tally.add(Outcome::HiddenByStep);
                    continue;
                }
                let is_parting =
                    copy.is_here && may_be_parting(self.number, id, copy.first_tick, model);
                assert!(is_parting, "events: {id} went unannounced");
                shared.tally.add(Outcome::Parting);
                continue;
            };
            count += 1;
            let tick = actor.state_tick().map(|tick| tick.get());
            let is_set_up = std::mem::take(&mut copy.is_set_up);
            let is_new = tick.is_some_and(|tick| tick != copy.newest_tick || is_set_up);
            if !copy.is_here {
                stale.extend((is_new || is_thorough || copy.has_news).then_some(id));
                updated.extend(is_new.then_some(id));
                copy.has_news = false;
                continue;
            }
            assert!(!actor.is_stale(), "events: {id} went stale unannounced");
            if !(is_new || is_thorough || (copy.has_news && is_told)) {
                continue;
            }
            updated.push(id);
            // Its events may be waiting for a join, so they are checked once that has come.
            copy.has_news = !is_told && (is_new || copy.has_news);
            if !is_told {
                continue;
            }
            let (body, bag) = (actor.get::<Body>(), actor.get::<Bag>());
            let has = [
                body.is_some(),
                bag.is_some(),
                actor.get::<Secrets>().is_some(),
                actor.get::<Gear>().is_some(),
                actor.get::<Aura>().is_some(),
            ];
            let told = std::array::from_fn(|at| *copy.has[at].get_or_insert(has[at]));
            assert_eq!(has, told, "events: a component of {id} came or went unannounced");
            let fields = (body.map_or(0, |of| of.health), bag.map_or(&[][..], |of| &of.list[..]));
            assert_eq!(fields, (copy.health, &copy.list[..]), "events: {id} changed unannounced");
        }
        count += self.game.torn_off.len();
        count += self.game.shots.pending.keys().filter(|&&id| world.contains(id)).count();
        if world.actor_count() != count {
            let is_known = |id: &ActorId| {
                let copy = self.game.copies.get(id);
                copy.is_some_and(|it| it.is_here || it.is_placed)
                    || self.game.torn_off.contains_key(id)
                    || self.game.shots.pending.contains_key(id)
            };
            let unknown = world.actors().map(|actor| actor.id()).find(|id| !is_known(id));
            panic!("events: on machine {}, {unknown:?} came unannounced", self.number);
        }
        stale.into_iter().for_each(|id| self.check_stale(id));
        for id in updated {
            self.check_state(id, shared);
            shared.tally.add_if(!is_told, Outcome::StateCheckedUntold);
            if is_told && self.game.copies[&id].is_here {
                self.check_references(id, shared);
            }
        }
    }

    fn check_references(&self, id: ActorId, Shared { model, .. }: &Shared) {
        let look = self.game.copies[&id].look.as_ref().expect("its state was just checked");
        // A stale actor is both on the client and not relevant.
        let is_here = |target| match self.client.world().actor(target) {
            _ if self.is_foreseen(target) => None,
            Ok(actor) => (!actor.is_stale()).then_some(true),
            Err(_) => Some(false),
        };
        self.game.references.check(id, &look.values, model, is_here);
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
