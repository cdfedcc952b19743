//! Requests, from either end.

use crate::model::SERVER;
use crate::requests::ask;
use crate::run::Run;
use repnet::To;

impl Run {
    pub(super) fn request_from_server(&mut self) -> Option<()> {
        let on = match self.shared.dice.below(6) {
            0 => Err(To::Server),
            1 | 2 => Err(To::Player(self.shared.dice.pick(self.shared.model.staying())?.id)),
            _ => Ok(self.pick_actor(|of| of.owner.is_some() || of.is_players)?.1),
        };
        ask((SERVER, self.server.world_mut()), on, &mut self.shared)
    }

    pub(super) fn request_from_client(&mut self) -> Option<()> {
        let is_on_actor = !self.shared.dice.one_in(3);
        self.on_a_machine(|machine, shared| machine.request(is_on_actor, shared))
    }
}
