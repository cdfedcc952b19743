//! No frame has one member of a tie from before it and another from after.

use super::Machine;
use super::copies::Life;
use crate::model::{Key, Model, Tie, differs};
use crate::run::Shared;
use crate::tally::Outcome;
use repnet::{ActorId, PlayerId};

impl Machine {
    pub(super) fn check_ties(&self, Shared { model, tally, .. }: &mut Shared) {
        let is_told = self.game.is_told(self.number, model);
        for tie in &model.ties.recent {
            let Some(&behind) =
                tie.changed.iter().find(|&&key| self.is_behind(key, tie, is_told, model))
            else {
                continue;
            };
            tally.add(Outcome::TieAwaited);
            if let Some(&ahead) = tie.members.iter().find(|&&key| self.is_ahead(key, tie, model)) {
                let ([behind, ahead], tick) =
                    ([behind, ahead].map(|it| model.actors[it].id), tie.tick);
                panic!(
                    "ties: machine {} has {ahead} after the tie of {tick}, and {behind} before it",
                    self.number
                );
            }
        }
    }

    /// The tick of a copy that the game finds, and that the server is updating.
    fn copy_tick(&self, key: Key, model: &Model) -> Option<u64> {
        let actor = self.client.world().actor(model.actors[key].id).ok()?;
        actor.state_tick().filter(|_| actor.is_replicated() && !actor.is_stale()).map(|it| it.get())
    }

    /// Whether the machine has been entitled to an actor in all these ticks that it lived.
    fn has_held(&self, key: Key, first: u64, model: &Model) -> bool {
        let last = model.actors[key].last_tick.unwrap_or(model.tick - 1).min(model.tick - 1);
        (first..=last).all(|tick| model.standing(self.number, key, tick).is_held())
    }

    /// Whether its present link was playing on the present map by the tie's tick.
    fn was_there(&self, tie: &Tie, model: &Model) -> bool {
        let guest = &model.guests[self.number];
        self.record.relinked_at < tie.tick
            && guest.joined_at < tie.tick
            && guest.joined_map == model.map
    }

    /// Whether it was away for the tie, and has resumed with the same players on the same map.
    fn has_missed(&self, tie: &Tie, model: &Model) -> bool {
        let is_on = |&(id, _): &(PlayerId, bool)| {
            model.players_on(self.number).any(|player| player.id == id && player.is_playing())
        };
        tie.tick < self.record.relinked_at
            && self.is_resumed(model)
            && self.game.left.is_empty()
            && self.game.seats.values().all(is_on)
    }

    /// Whether its game has heard of the resume that the server is sending by.
    fn is_resumed(&self, model: &Model) -> bool {
        let guest = &model.guests[self.number];
        // A client's turn comes after the model's tick has ended.
        guest.joined_map == model.map && guest.joined_at < self.game.resumed_at
    }

    fn is_ahead(&self, key: Key, tie: &Tie, model: &Model) -> bool {
        let actor = &model.actors[key];
        match self.copy_tick(key, model) {
            Some(tick) => tick >= tie.tick && differs(actor, tie.tick, tick),
            None => {
                self.game.copies.get(&actor.id).is_some_and(|copy| copy.life == Life::Ended)
                    && (self.was_there(tie, model) || self.has_missed(tie, model))
                    && self.game.is_told(self.number, model)
                    && self.has_held(key, actor.born, model)
            }
        }
    }

    fn is_behind(&self, key: Key, tie: &Tie, is_told: bool, model: &Model) -> bool {
        let actor = &model.actors[key];
        // Spawns and removals are events, and wait with the others for a join.
        let has_missed = is_told && self.has_missed(tie, model);
        let sees_lives = has_missed || is_told && self.was_there(tie, model);
        match self.copy_tick(key, model) {
            // A restored server does not know what the client holds from before.
            Some(tick) if tick < model.restored_at() => false,
            // A copy from a lost link is bound only once the next link is sending it.
            Some(tick) if tick < self.record.relinked_at && !has_missed => {
                self.is_resumed(model)
                    && actor.is_in_play()
                    && self.has_held(key, tick, model)
                    && tick < tie.tick
            }
            Some(tick) if actor.is_in_play() && self.has_held(key, tick, model) => tick < tie.tick,
            // One that comes back only for its calls does so as it was when it left again.
            Some(tick)
                if self.game.copies.get(&actor.id).is_some_and(|it| it.has_returned)
                    && tick < tie.tick =>
            {
                false
            }
            Some(tick) if actor.torn_on.is_some() || actor.placed_in.is_some() => {
                sees_lives
                    && tick < tie.tick
                    && differs(actor, tie.tick, tie.tick)
                    && self.has_held(key, tick, model)
            }
            Some(tick) => sees_lives && (tick < tie.tick || actor.last_tick == Some(tie.tick)),
            None => {
                sees_lives
                    && actor.is_in_play()
                    && actor.born > model.guests[self.number].joined_at.max(self.record.relinked_at)
                    && !self.game.copies.contains_key(&actor.id)
                    && self.has_held(key, actor.born, model)
            }
        }
    }
}

/// Whether a tied change may have taken this copy out of sight ahead of its removal.
pub(super) fn may_be_parting(number: usize, id: ActorId, since: u64, model: &Model) -> bool {
    model.key(id).is_some_and(|key| {
        model.ties.ever.contains(&key)
            && (since..model.tick + 1).any(|tick| !model.standing(number, key, tick).is_held())
    })
}
