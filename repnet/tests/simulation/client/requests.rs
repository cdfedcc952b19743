//! The requests that a client makes, and state first for the replies that it gets.

use super::Machine;
use crate::requests::{Replied, ask, hear};
use crate::run::Shared;
use crate::settings::REFERENCE_WAIT_TICKS;
use crate::tally::Outcome;
use repnet::{ActorId, Event, To};

impl Machine {
    pub(crate) fn request(&mut self, is_on_actor: bool, shared: &mut Shared) -> Option<()> {
        let world = self.client.world_mut();
        let own = world.actors().filter(|actor| actor.owning_player().is_some());
        let mut own = Vec::from_iter(own.map(|actor| actor.id()));
        own.sort_unstable();
        let on = if is_on_actor { Ok(*shared.dice.pick(own.iter())?) } else { Err(To::Server) };
        ask((self.number, world), on, shared)
    }

    pub(super) fn hear_of_request(&mut self, event: Event, shared: &mut Shared) {
        assert!(self.game.has_played, "events: {event:?} before the join");
        let Some(Replied { tick, on, about }) = hear(self.number, event, shared) else { return };
        let has_waited_enough = shared.model.tick > tick + REFERENCE_WAIT_TICKS;
        for actor in on.into_iter().chain(about.filter(|_| !has_waited_enough)) {
            self.check_state_of_reply(actor, tick, shared);
        }
    }

    fn check_state_of_reply(&mut self, id: ActorId, tick: u64, shared: &mut Shared) {
        let (model, number) = (&shared.model, self.number);
        let Some(key) = model.key(id) else { return };
        let guest = &model.guests[number];
        if guest.joined_map != model.map
            || self.game.shots.doused.contains_key(&id)
            || guest.joined_at > tick
            || !(tick..=model.tick).all(|tick| model.standing(number, key, tick).is_held())
        {
            return;
        }
        assert!(self.client.world().contains(id), "state first: a reply did not wait for {id}");
        if self.check_state(id, shared) < tick {
            let matched = self.matches(key, tick, &shared.model);
            matched
                .unwrap_or_else(|lack| panic!("state first: {id} is older than a reply: {lack}"));
        }
        shared.tally.add(Outcome::ReplyAfterState);
    }
}
