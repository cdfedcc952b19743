//! Things that a game does together, and that single actions would seldom line up.

use super::is_ordinary;
use crate::game::{Bag, Body, Kind, Secrets};
use crate::model::{Actor, Key, PlainBag, PlainBody};
use crate::run::{Run, Shared};
use crate::tally::Outcome;
use repnet::{ActorId, PlayerId, Scope};
use std::ops::Range;

/// The ticks of the script in which a crowd marches. Then it is destroyed.
const MARCH: Range<u64> = 20..50;

impl Run {
    /// What the game does in the tick in which it hears of a join.
    pub(crate) fn welcome(&mut self, player: PlayerId) -> Option<()> {
        let found = self.shared.model.staying().find(|other| other.id == player)?;
        let (controller, machine) = (found.controller, found.machine);
        if self.shared.dice.one_in(4) {
            self.enlarge(controller);
            self.shared.tally.add(Outcome::LargeController);
        }
        if self.shared.dice.one_in(2) {
            let kind = self.shared.dice.of([Kind::Reply, Kind::Download, Kind::Hint]);
            self.call_on(controller, self.shared.model.actors[controller].id, kind);
        }
        match self.shared.dice.below(10) {
            0 => self.travel_soon(),
            1 => {
                let machine = self.machines.iter_mut().find(|other| other.number == machine)?;
                machine.partition(&mut self.shared)?;
            }
            _ => {}
        }
        Some(())
    }

    fn travel_soon(&mut self) {
        self.host.travels_at = Some(self.shared.model.tick + self.shared.dice.of([0, 1, 1, 3]));
    }

    /// Makes an actor take several packets.
    fn enlarge(&mut self, key: Key) {
        let Shared { dice, model, .. } = &mut self.shared;
        let bytes = dice.of([1300, 2500, 6000]);
        let (blob, actor) = (dice.bytes(bytes), model.edit(key));
        let bag = Bag { blob: blob.clone(), ..Bag::default() };
        self.server.world_mut().actor_mut(actor.id).unwrap().insert(bag).unwrap();
        actor.bag = Some(PlainBag { blob, ..PlainBag::default() });
    }

    /// Tears off an actor whose last state and call take a while, often as its map ends.
    pub(super) fn wreck(&mut self) -> Option<()> {
        let (key, id) = self.pick_actor(is_ordinary)?;
        self.enlarge(key);
        self.call_on(key, id, Kind::Blast);
        self.server.world_mut().tear_off(id).unwrap();
        self.shared.model.tear_off(key);
        if self.shared.settings.is_restless && self.shared.dice.one_in(3) {
            self.travel_soon();
        }
        Some(())
    }

    /// Gives a player a placed actor and calls it, which sends it even to a client that is loading.
    pub(super) fn hand_over_placed(&mut self) -> Option<()> {
        let (key, id) = self.pick_actor(|actor| actor.placed_in.is_some())?;
        let (controller, by) = self.pick_actor(|actor| actor.player.is_some())?;
        self.server.world_mut().possess(by, id).unwrap();
        self.shared.model.possess(controller, key);
        self.call_on(key, id, Kind::Reply)
    }

    /// Does what is hardest for a restore to undo on a client.
    pub(super) fn upheave(&mut self) -> Option<()> {
        let roll = self.shared.dice.below(40);
        match roll {
            0 => return self.travel(),
            1 => return self.raze_level(),
            2 => return self.split_screen(),
            3..12 => {}
            _ => return None,
        }
        let is_seen = |actor: &Actor| actor.placed_in.is_some() || actor.scope == Scope::Always;
        let (key, id) = self.pick_actor(|actor| is_ordinary(actor) && is_seen(actor))?;
        let (world, model) = (self.server.world_mut(), &mut self.shared.model);
        trace!("  ends it");
        if roll.is_multiple_of(3) {
            world.destroy(id).unwrap();
            model.destroy(&[key]);
        } else {
            world.tear_off(id).unwrap();
            model.tear_off(key);
        }
        Some(())
    }

    /// Spawns many like actors before any other, so that every client gets them in the same order.
    pub(crate) fn gather_crowd(&mut self) {
        let (world, Shared { model, settings, .. }) = (self.server.world_mut(), &mut self.shared);
        for _ in 0..settings.crowd {
            let id = world.spawn_everywhere(Secrets::default()).unwrap().id();
            let key = model.spawn(id, Scope::Always);
            let actor = model.edit(key);
            (actor.secrets, actor.is_in_crowd) = (Some([0; Secrets::COUNT]), true);
        }
    }

    /// Changes one field of the whole crowd, which is what the library's fast paths are for.
    pub(super) fn march(&mut self, tick: u64) {
        let (world, Shared { dice, model, settings, tally, .. }) =
            (self.server.world_mut(), &mut self.shared);
        if !(MARCH.start..=MARCH.end).contains(&tick) {
            return;
        }
        let crowd =
            Vec::from_iter((0..settings.crowd).filter(|&key| model.actors[key].is_in_play()));
        if tick == MARCH.end {
            crowd.iter().for_each(|&key| world.destroy(model.actors[key].id).unwrap());
            return model.destroy(&crowd);
        }
        for &key in &crowd {
            let (actor, value) = (model.edit(key), dice.below(1 << 16) as u16);
            actor.secrets.as_mut().expect("it is their kind")[0] = value;
            world.get_mut::<Secrets>(actor.id).unwrap().set(0, value);
        }
        tally.add_if(!crowd.is_empty(), Outcome::CrowdMarched);
    }

    /// A rocket that is spawned, explodes in a reliable multicast and is destroyed, in one tick.
    pub(crate) fn fire_rocket(&mut self) {
        let (key, id) = self.spawn_everywhere();
        self.call_briefly(key, id, Kind::Blast);
        self.server.world_mut().destroy(id).unwrap();
        self.shared.model.destroy(&[key]);
    }

    pub(crate) fn spawn_everywhere(&mut self) -> (Key, ActorId) {
        let position = self.shared.dice.point();
        let body = Body { position, ..Default::default() };
        let id = self.server.world_mut().spawn_everywhere(body).unwrap().id();
        let key = self.shared.model.spawn(id, Scope::Always);
        self.shared.model.edit(key).body = Some(PlainBody { position, ..PlainBody::default() });
        (key, id)
    }
}
