//! A client whose server has been restored, and may have undone what the game has seen.

use super::copies::Life;
use super::{Machine, Record};
use crate::model::Model;
use crate::run::Shared;
use crate::tally::Outcome;
use repnet::{ActorId, Event, PlayerId, Removal};

impl Record {
    pub(crate) fn meet_stop(&mut self) {
        (self.was_cut_off, self.has_met_stop) = (true, true);
    }
}

impl Machine {
    /// The server's tick has jumped, which brings no load nearer to its end.
    pub(crate) fn lose_server(&mut self, jump_ticks: u64) {
        self.record.was_cut_off = true;
        self.game.load.iter_mut().for_each(|load| load.ends_at += jump_ticks);
        let levels = self.game.levels.values_mut().filter_map(|shown| shown.loads_at.as_mut());
        levels.for_each(|at| *at += jump_ticks);
    }

    pub(crate) fn may_lack_login(&self, player: PlayerId) -> bool {
        self.client.world().local_players().all(|own| own != player)
    }

    /// Follows a `receive`.
    pub(super) fn check_tick(&mut self) {
        let tick = self.client.world().tick().get();
        let last = std::mem::replace(&mut self.game.heard_tick, tick);
        assert!(last <= tick, "ticks: machine {} went from {last} back to {tick}", self.number);
    }

    /// Returns whether the event takes away a torn-off copy, whose actor a restore has brought back.
    pub(super) fn hear_of_return(&mut self, event: &Event, shared: &mut Shared) -> bool {
        let Event::Removed(removed) = event else { return false };
        let id = removed.actor();
        let Some(torn) = self.game.torn_off.remove(&id) else { return false };
        let is_undone = shared.model.restore_after(torn.tick).is_some();
        assert!(is_undone && removed.reason() == Removal::Destroyed, "ends: {id} ended twice");
        assert!(self.client.world().contains(id), "events: {id} is unreadable at its removal");
        self.game.returning = Some(id);
        shared.tally.add(Outcome::TornOffReturned);
        true
    }

    /// An actor comes again after its end only in a later run. Whether that has it is checked with its state.
    pub(super) fn reopen(&mut self, id: ActorId, model: &Model) {
        self.game.returning.take_if(|returning| *returning == id);
        if let Some(torn) = self.game.torn_off.remove(&id) {
            let order = &self.game.order;
            let went_with_map = torn.map != order.map() || order.has_gone_back_since(torn.tick);
            assert!(went_with_map, "ends: {id} came beside its torn-off copy");
        }
        let Some(copy) = self.game.copies.get_mut(&id) else { return };
        let tick = self.client.world().actor(id).ok().and_then(|actor| actor.state_tick());
        let restore = model.restore_after(copy.newest_tick).zip(tick);
        if copy.life == Life::Ended && restore.is_some_and(|(it, tick)| it.first_tick <= tick.get())
        {
            copy.life = Life::Open;
            self.game.references.forget(id);
        }
    }

    /// Only one who is not in the save, or has left or moved since, cannot resume into this run.
    pub(super) fn check_turned_away(&self, player: PlayerId, shared: &mut Shared) {
        let Shared { model, tally, .. } = shared;
        model.turned_away.insert(player);
        let since = model.restored_at();
        if since == 0 || self.record.relinked_at.min(self.game.informed_at) < since {
            return;
        }
        let is_kept = model.players_on(self.number).any(|it| it.id == player && !it.is_leaving);
        let may_have_gone =
            model.informed_at < model.tick - 1 || model.taken_over.contains(&player);
        assert!(!is_kept || may_have_gone, "resuming: {player} is in the save, and cannot");
        tally.add_if(!is_kept, Outcome::LeftOutOfSave);
    }
}
