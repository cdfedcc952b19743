//! The map on a client: loading it, the actors placed in it, and those torn off on it.

use super::Machine;
use super::copies::Life;
use crate::game::{Address, Kind, Note, PLACED, place};
use crate::run::Shared;
use crate::tally::Outcome;
use repnet::{ActorId, LevelId, Role};

/// A load that is under way.
#[derive(Clone, Copy, Debug)]
pub(super) struct Load {
    pub(super) ends_at: u64,
    /// The game keeps its link alive, and leaves its events for later.
    pub(super) is_deaf: bool,
}

/// Where a copy was torn off.
#[derive(Clone, Copy, Debug)]
pub(super) struct TornOff {
    pub(super) map: u32,
    pub(super) level: Option<LevelId>,
    /// That of its last state.
    pub(super) tick: u64,
}

impl Machine {
    pub(super) fn begin_loading(&mut self, name: &str, shared: &mut Shared) {
        let Shared { dice, model, tally, .. } = shared;
        let map = name.parse().expect("maps are named by number");
        let goes_back = self.game.order.begin_loading(map, self.game.heard_tick, model);
        tally.add_if(goes_back, Outcome::WentBackToMap);
        // What carried over from an earlier visit to this map has not been placed since.
        for (&id, copy) in self.game.copies.iter_mut().filter(|(_, copy)| copy.is_here) {
            copy.is_placed &=
                model.key(id).is_none_or(|it| model.actors[it].placed_in != Some(map));
        }
        tally.add_if(self.game.load.is_some(), Outcome::LoadOvertaken);
        let (ticks, is_deaf) = (dice.of([0, 0, 2, 9, 9, 40]), dice.one_in(3));
        tally.add_if(is_deaf && ticks > 0, Outcome::DeafLoad);
        self.game.load = Some(Load { ends_at: model.tick + ticks, is_deaf });
        self.game.has_placed = true;
    }

    pub(super) fn continue_loading(&mut self, shared: &mut Shared) {
        if self.game.load.take_if(|load| load.ends_at <= shared.model.tick).is_some() {
            (0..PLACED.len()).for_each(|which| self.place(which, shared));
            self.client.world_mut().finish_loading();
            self.game.order.finish_loading();
            self.game.is_informed = false;
        }
    }

    /// A first map with no name has no load, so the game places its actors some time after it has
    /// joined, and their state often comes first.
    pub(super) fn place_late(&mut self, shared: &mut Shared) {
        let is_due = !self.game.has_placed && self.game.is_playing() && shared.model.map == 0;
        if !is_due || !shared.dice.one_in(10) {
            return;
        }
        for (which, name) in PLACED.into_iter().enumerate() {
            let copy = self.game.copies.get(&self.client.world().placed_id(name));
            if copy.is_none_or(|copy| copy.life == Life::Open) {
                self.place(which, shared);
            }
        }
        (self.game.has_placed, self.game.is_informed) = (true, false);
    }

    fn place(&mut self, which: usize, shared: &mut Shared) {
        let placed = place(self.client.world_mut(), which, [0.0; 3]);
        let id = placed.unwrap_or_else(|error| panic!("placed: set-up code failed: {error}"));
        // After a load that was deaf, this is the first look since it went with its map.
        let has_gone = |torn: &TornOff| self.game.order.has_gone_back_since(torn.tick);
        if self.game.torn_off.get(&id).is_some_and(has_gone) {
            self.game.torn_off.remove(&id);
            let is_new = self.client.world().actor(id).is_ok_and(|actor| actor.is_replicated());
            assert!(is_new, "torn off: {id} was placed, and is still the game's own");
        }
        let copy = self.game.copies.entry(id).or_default();
        (copy.is_placed, copy.is_returning) = (true, false);
        // It may have ended on an earlier visit to this map.
        if shared.model.returned_at > self.game.started_at && copy.life == Life::Ended {
            copy.life = Life::Open;
            self.game.references.forget(id);
        }
        // The set-up code can read what it wrote, so its state is checked after the next receive.
        copy.is_set_up = true;
        shared.tally.add_if(copy.is_here, Outcome::PlacedAfterItsState);
    }

    /// A stale actor is simulated, and not this client's.
    pub(super) fn check_stale(&mut self, id: ActorId) {
        let world = self.client.world_mut();
        let actor = world.actor(id).expect("it was just found");
        assert!(actor.is_stale(), "placed: {id} is not stale");
        let claims = (
            actor.local_role(),
            actor.is_locally_controlled(),
            actor.owning_player(),
            world.local_pawn() == Some(id),
            Kind::Request.make(world, Address::Actor(id), Note::default()).is_ok(),
        );
        let none = (Role::SimulatedProxy, false, None, false, false);
        assert!(claims == none, "placed: stale {id} is still this client's: {claims:?}");
    }

    /// Checks that each torn-off actor is on its own map and on no other.
    pub(super) fn check_torn_off(&mut self, shared: &mut Shared) {
        let (world, map) = (self.client.world(), self.game.order.map());
        self.game.torn_off.retain(|&id, &mut TornOff { map: torn_on, tick, .. }| {
            let actor = world.actor(id);
            if torn_on < map || self.game.order.has_gone_back_since(tick) {
                assert!(actor.is_err(), "torn off: {id} of map {torn_on} is on map {map}");
                shared.tally.add(Outcome::TornOffWentWithMap);
                return false;
            }
            // The game will never be on a map that was overtaken before it heard of it.
            let Ok(actor) = actor else {
                let is_overtaken = map < torn_on && torn_on != shared.model.map;
                assert!(is_overtaken, "torn off: {id} of map {torn_on} vanished on map {map}");
                return false;
            };
            let is_own = actor.has_authority() && !actor.is_replicated() && !actor.is_stale();
            assert!(is_own, "torn off: {id} is not the client's own");
            true
        });
    }

    pub(super) fn destroy_some_torn_off(&mut self, shared: &mut Shared) {
        let is_tidying = shared.is_clearing_up || self.game.has_finished;
        let doomed = self.game.torn_off.extract_if(.., |_, _| is_tidying || shared.dice.one_in(80));
        for (id, _) in doomed {
            self.client.world_mut().destroy(id).expect("it is the client's own");
            self.game.is_informed = false;
        }
    }
}
