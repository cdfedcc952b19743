//! The calls that a client makes, and state first for those that it gets.

use super::Machine;
use crate::game::{Address, Kind, Target};
use crate::ledger::Made;
use crate::model::SERVER;
use crate::run::Shared;
use crate::settings::REFERENCE_WAIT_TICKS;
use crate::tally::Outcome;
use repnet::{Call, CallError, Error, Route, To};

impl Machine {
    /// Makes a call of any kind on one of its actors, or else a message.
    pub(crate) fn call(&mut self, is_on_actor: bool, shared: &mut Shared) -> Option<()> {
        let Shared { dice, model, ledger, tally, .. } = shared;
        if !self.game.is_informed {
            return None;
        }
        let is_any = is_on_actor && dice.one_in(6);
        let kinds =
            Kind::all(model.revision).filter(|kind| is_any || kind.target() == Target::Server);
        let kind = *dice.pick(kinds)?;
        let copies = self.game.copies.iter().filter(|(_, copy)| copy.is_here);
        let copies = copies.filter_map(|(&id, _)| {
            let (key, tick) = (model.key(id)?, self.client.world().actor(id).ok()?.state_tick()?);
            Some((id, key, model.standing(self.number, key, tick.get()).facts.owner))
        });
        let actor = match is_on_actor {
            true => Some(dice.pick(copies.filter(|&(_, _, is_owner)| is_owner || is_any))?),
            false => None,
        };

        let note = ledger.note(dice, kind);
        let on = actor.map_or(Address::Message(To::Server), |(id, ..)| Address::Actor(id));
        let is_owner = actor.is_none_or(|(_, _, is_owner)| is_owner);
        let is_for_server = kind.target() == Target::Server;
        let is_playing = self.game.is_playing();
        // The leave event of its only seat can be waiting behind another seat's join.
        let stays = |(seat, &(player, _)): (_, &(_, bool))| {
            let mut players = model.players_on(self.number);
            !self.game.removed.contains(seat) && players.any(|it| it.id == player && !it.is_leaving)
        };
        let mut playing = self.game.seats.iter().filter(|(_, (_, is_suspended))| !is_suspended);
        let is_of_this_run = self.game.polled_tick >= model.restored_at();
        let may_have_left =
            !(self.game.is_told(self.number, model) || is_of_this_run && playing.any(stays));
        let is_spoken = kind.since() <= model.spoken_at(self.number, self.game.heard_tick);
        let to = match kind.make(self.client.world_mut(), on, note.clone()) {
            Ok(Route::Server) if is_for_server && is_owner && is_playing && is_spoken => SERVER,
            Err(Error::Call(CallError::NotInRevision { .. })) if is_for_server && !is_spoken => {
                tally.add(Outcome::CallLacked);
                return None;
            }
            Ok(Route::Local) if !is_for_server => self.number,
            Err(Error::Call(CallError::NotOwner)) if !is_owner => return refused(shared),
            Err(Error::NotJoined) if !is_playing || may_have_left => return refused(shared),
            Err(Error::Call(CallError::QueueFull { .. }) | Error::OverLimit { .. }) => {
                tally.add(Outcome::QueueFull);
                return None;
            }
            other => panic!("routes: {kind:?} on machine {} gave {other:?}", self.number),
        };
        self.game.called_at = model.tick;
        self.record.has_cheated |= kind == Kind::Purchase && !note.is_valid;
        let actor = actor.map(|(_, key, _)| key);
        let serial = ledger.record(Made::new(kind, self.number, actor, note, model));
        ledger.expect(serial, to, if to == SERVER { self.record.link } else { 0 }, true);
        Some(())
    }

    /// Checks the calls that the server knows to have arrived, and notes those that have reached it.
    pub(super) fn settle_calls(&mut self, Shared { model, ledger, tally, .. }: &mut Shared) {
        if self.game.is_told(self.number, model) {
            ledger.settle((SERVER, self.number), self.game.started_at, model, tally);
        }
        // A call of this tick has yet to be handed to the link.
        let (way, link) = ((self.number, SERVER), self.record.link);
        if self.game.is_playing()
            && self.game.called_at < model.tick - 1
            && ledger.awaits_confirmation(way, link)
            && self.client.connection_stats().is_some_and(|stats| stats.unconfirmed_calls == 0)
        {
            ledger.confirm(way, link);
        }
    }

    pub(super) fn check_call(&mut self, call: &Call, shared: &mut Shared) {
        let Shared { model, ledger, tally, .. } = shared;
        assert!(self.game.has_played, "events: a call ran before the join");
        let made = ledger.receive(self.number, call, model, tally);
        if made.from == SERVER {
            let (order, what) = (&mut self.game.order, || format!("call {}", made.note.serial));
            order.see(made.map, made.tick, model, what);
            if let Some(player) = made.player.filter(|&id| !order.has_joined(id, made.map)) {
                order.see_for(player, made.map, made.tick, what());
            }
        }
        let (&Made { from: SERVER, actor: Some(key), tick, .. }, id) = (made, call.actor()) else {
            return;
        };
        let is_held = |key, tick| model.standing(self.number, key, tick).is_held();
        let about = made.note.about.filter(|_| made.kind == Kind::Handover);
        if let Some((about, named)) = about.and_then(|about| Some((about, model.key(about)?)))
            && model.tick <= tick + REFERENCE_WAIT_TICKS
            && model.guests[self.number].joined_map == model.map
            && model.guests[self.number].joined_at <= tick
            && (tick..=model.tick).all(|tick| is_held(named, tick))
        {
            assert!(
                self.client.world().contains(about) || self.is_foreseen(about),
                "state first: a call did not wait for {about}"
            );
            tally.add(Outcome::CallWaited);
        }

        let is_here = self.game.copies.get(&id).is_some_and(|copy| copy.is_here);
        assert!(
            is_here,
            "state first: a call ran on {id}, which is not on machine {}",
            self.number
        );
        // An actor that left in the tick of the call is frozen as it was in the tick before.
        let is_frozen = !is_held(key, tick);
        tally.add_if(is_frozen, Outcome::CallOnFrozenState);
        let tick = tick - u64::from(is_frozen);
        // State that has not changed is not sent again, so an older tick can be new enough.
        if self.check_state(id, shared) < tick {
            let matched = self.matches(key, tick, &shared.model);
            matched
                .unwrap_or_else(|lack| panic!("state first: {id} is older than its call: {lack}"));
        }
    }
}

fn refused(shared: &mut Shared) -> Option<()> {
    shared.tally.add(Outcome::CallRefused);
    Some(())
}
