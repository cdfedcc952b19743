//! Each shot has one outcome, which is true, and the predicted set is of one tick.

use super::Machine;
use crate::run::Shared;
use crate::shots::{Phase, Shot};
use crate::tally::Outcome;
use repnet::{ActorId, Event};
use std::collections::BTreeSet;

impl Machine {
    /// Returns whether the event is of a shot that the server had yet to send.
    pub(super) fn hear_of_shot(&mut self, event: &Event, shared: &mut Shared) -> bool {
        let (id, expected, next) = match event {
            Event::Spawned(of) => (of.actor(), Phase::None, Phase::Spawned),
            Event::SpawnConfirmed(of) | Event::SpawnRejected(of) => {
                (of.actor(), Phase::Spawned, Phase::Answered)
            }
            Event::Removed(of) => (of.actor(), Phase::Answered, Phase::None),
            _ => return false,
        };
        let Some(Shot { player, phase }) = self.game.shots.pending.get_mut(&id) else {
            return false;
        };
        assert_eq!(std::mem::replace(phase, next), expected, "shots: {event:?} out of turn");
        let (player, actor) = (*player, self.client.world().actor(id));
        let has_state = actor.expect("shots: an event's actor is readable").state_tick().is_some();
        let Shared { model, tally, .. } = shared;
        self.game.shots.answered.extend((next == Phase::Answered).then_some(id));
        match event {
            Event::SpawnConfirmed(_) if has_state => {
                tally.add(Outcome::ShotConfirmed);
                self.game.shots.pending.remove(&id);
                self.spawned(id, shared);
                // The outcome is owed even if the session has ended before the join on its map.
                if self.game.seats.is_empty() {
                    self.game.order.dismiss_last_seat();
                }
            }
            Event::SpawnConfirmed(_) => {
                let key = model.key(id).unwrap_or_else(|| panic!("shots: {id} was never made"));
                let mut ticks = model.actors[key].born..=model.tick;
                let was_gone = ticks.any(|tick| !model.standing(self.number, key, tick).is_held());
                let guest = &model.guests[self.number];
                let was_away = self.record.relinked_at.max(guest.joined_at)
                    >= model.actors[key].born
                    || guest.joined_map != model.map;
                assert!(was_gone || was_away, "shots: {id} is not sent, and the server has it");
                tally.add(Outcome::ShotDiedUnsent);
            }
            // The server's word goes to the machine that the player is on.
            Event::SpawnRejected(_) if self.has_kept(player, shared) => {
                let made = shared.model.key(id).filter(|&key| !shared.model.actors[key].is_undone);
                assert_eq!(made, None, "shots: {id} is rejected, and was made");
                shared.steering.rejected.insert(id);
                shared.tally.add(Outcome::ShotRejected);
            }
            Event::Removed(_) => _ = self.game.shots.pending.remove(&id),
            _ => {}
        }
        true
    }

    fn has_kept(&self, player: repnet::PlayerId, Shared { model, .. }: &Shared) -> bool {
        let is_seated =
            |(seat, &(seated, _))| seated == player && !self.game.removed.contains(seat);
        self.game.seats.iter().any(is_seated)
            && !model.taken_over.contains(&player)
            && model.players_on(self.number).any(|it| it.id == player && !it.is_leaving)
    }

    /// Whether a step may have put an actor in or out of sight, ahead of the server.
    pub(super) fn is_foreseen(&self, id: ActorId) -> bool {
        self.game.shots.pending.contains_key(&id) || self.game.shots.doused.contains_key(&id)
    }

    pub(super) fn check_predicted_set(&mut self, shared: &mut Shared) {
        let world = self.client.world();
        let controllers =
            world.local_players().filter_map(|it| world.player(it).ok()?.controller());
        let answered = controllers.filter_map(|it| world.actor(it).ok()?.state_tick()).max();
        // From then on it must be in sight again, or removed.
        self.game.shots.doused.retain(|_, tick| Some(*tick) > answered);
        // The server ends a set as the last player leaves, which is before its client can know.
        let is_playing = shared.model.players_on(self.number).any(|it| !it.is_leaving);
        if !(shared.settings.has_shots()
            && is_playing
            && self.game.is_told(self.number, &shared.model))
        {
            return;
        }
        let predicted = world.actors().filter(|actor| actor.is_predicted());
        let ticks = Vec::from_iter(predicted.filter_map(|it| Some((it.id(), it.state_tick()?))));
        // One that is out of sight on the server is withdrawn, and gets no further state.
        let is_held = |&&(id, tick): &&(ActorId, repnet::Tick)| {
            let key = shared.model.key(id).expect("it was sent");
            (tick.get()..shared.model.tick)
                .all(|at| shared.model.standing(self.number, key, at).is_held())
        };
        let distinct = BTreeSet::from_iter(ticks.iter().filter(is_held).map(|(_, tick)| tick));
        assert!(distinct.len() < 2, "sets: machine {} has {ticks:?}", self.number);
        shared.tally.add_if(ticks.len() > 2, Outcome::SetChecked);
    }
}
