//! What a client's game checks of each event.

use super::{Machine, Record};
use crate::loans::Hand;
use crate::model::SERVER;
use crate::requests::concerns_a_request;
use crate::run::Shared;
use crate::settings::Settings;
use crate::steering::Odometer;
use crate::tally::{Outcome, Tally};
use repnet::{Event, LeaveReason, Left, Warning};

/// An event as a line of the trace.
pub(crate) fn describe(event: &Event) -> String {
    match event {
        Event::Reference(it) => {
            format!(
                "Reference({}.{} to {}: {})",
                it.holder(),
                it.field(),
                it.target(),
                it.resolves()
            )
        }
        _ => format!("{event:?}").chars().take(170).collect(),
    }
}

/// Checks that something in the run can account for a leave.
pub(crate) fn check_reason(
    reason: &LeaveReason,
    record: Option<&Record>,
    is_taken_over: bool,
    settings: &Settings,
    tally: &mut Tally,
) {
    let may_be_lost = !settings.is_calm || record.is_none_or(|of| of.was_cut_off);
    tally.add(match reason {
        LeaveReason::Quit => Outcome::LeftByQuit,
        LeaveReason::Kicked(_) => Outcome::LeftByKick,
        LeaveReason::Shutdown => Outcome::LeftByShutdown,
        // A machine that resumes also takes its players from its old link.
        LeaveReason::Moved if is_taken_over || record.is_none_or(|record| record.link > 0) => {
            Outcome::LeftByMove
        }
        LeaveReason::Refused(_) if settings.checks_logins => Outcome::LoginRefused,
        LeaveReason::CannotResume => Outcome::CannotResume,
        LeaveReason::Restarting if record.is_none_or(|of| of.has_met_stop) => {
            Outcome::LeftByShutdown
        }
        // The server counts a removed seat until it has heard of that.
        LeaveReason::ServerFull if record.is_some_and(|record| record.has_removed_seat) => {
            Outcome::LoginRefused
        }
        LeaveReason::TimedOut if may_be_lost => Outcome::LeftByTimeout,
        LeaveReason::TooSlow if settings.limits.queued_bytes < 1 << 20 => Outcome::QueueFull,
        LeaveReason::InvalidCall(_) if record.is_none_or(|of| of.has_cheated) => {
            Outcome::LeftByInvalidCall
        }
        _ => panic!("leaving: nothing accounts for {reason:?}"),
    });
}

impl Machine {
    pub(super) fn handle_events(&mut self, shared: &mut Shared) {
        let most = if self.stall_ticks > 0 { shared.dice.of([0, 0, 0, 2]) } else { usize::MAX };
        self.stall_ticks = self.stall_ticks.saturating_sub(1);
        self.game.is_informed = false;
        let is_its_turn = shared.model.tick.is_multiple_of(self.polls_every);
        for _ in 0..if is_its_turn { most } else { 0 } {
            if self.game.load.is_some_and(|load| load.is_deaf) {
                break;
            }
            let Some(event) = self.client.world_mut().poll_event() else {
                self.game.is_informed = true;
                break;
            };
            trace!("  machine {}: {}", self.number, describe(&event));
            match concerns_a_request(&event) {
                true => self.hear_of_request(event, shared),
                false if self.hear_of_shot(&event, shared) => {}
                false if self.hear_of_return(&event, shared) => {}
                false => self.handle(&event, shared),
            }
        }
    }

    fn handle(&mut self, event: &Event, shared: &mut Shared) {
        let (game, tally) = (&mut self.game, &mut shared.tally);
        match event {
            Event::LoadMap(map) => self.begin_loading(map.name(), shared),
            Event::LoadLevel(level) => self.level_begins(level, shared),
            Event::UnloadLevel(level) => self.level_ends(level, shared),
            Event::Joined(of) => {
                let before = game.seats.insert(of.seat(), (of.player(), false));
                let expected = of.after_travel().then_some((of.player(), false));
                assert_eq!(before, expected, "events: {of:?} out of turn");
                assert!(!game.left.contains(&of.seat()), "events: {of:?} after its leave");
                let has_controller = self.client.world().contains(of.controller());
                assert!(has_controller, "joins: {of:?} before its controller");
                tally.add(if before.is_some() {
                    Outcome::JoinedAfterTravel
                } else {
                    Outcome::Joined
                });
                match before {
                    Some(_) => game.order.join_after_travel(of.player(), &shared.model),
                    None => game.order.join(of.player(), &shared.model),
                }
                tally.add_if(game.resumed_at == shared.model.tick, Outcome::JoinedOnResuming);
                game.has_played = true;
            }
            Event::Suspended(of) => {
                let seat = game.seats.values_mut().find(|seat| **seat == (of.player(), false));
                seat.unwrap_or_else(|| panic!("events: {of:?} out of turn")).1 = true;
                let may_be_lost = !shared.settings.is_calm || self.record.was_cut_off;
                assert!(may_be_lost, "leaving: a sound link was lost");
                assert!(!of.is_restart() || self.record.has_met_stop, "events: {of:?} is untrue");
                tally.add(Outcome::Suspended);
            }
            // After a restart, or when a login takes a player over, the seat has had no join.
            Event::Resumed(of) => {
                let before = game.seats.insert(of.seat(), (of.player(), false));
                let is_in_turn = before.is_none_or(|before| before == (of.player(), true));
                assert!(
                    is_in_turn && !game.left.contains(&of.seat()),
                    "events: {of:?} out of turn"
                );
                tally.add(if before.is_some() {
                    Outcome::Resumed
                } else {
                    Outcome::ResumedAfterRestart
                });
                let (model, last) = (&shared.model, game.resumed_at.max(game.started_at));
                tally.add_if(last < model.restored_at(), Outcome::ResumedIntoRestore);
                if before.is_none() {
                    game.order.take_over(of.player(), &shared.model);
                }
                (game.has_played, game.resumed_at) = (true, shared.model.tick);
            }
            Event::Left(left) => {
                if let (Some(player), LeaveReason::CannotResume) = (left.player(), left.reason()) {
                    self.check_turned_away(player, shared);
                }
                self.see_off(left, shared);
            }
            Event::Spawned(of) => self.spawned(of.actor(), shared),
            Event::Removed(of) => self.removed(of.actor(), of.reason(), shared),
            Event::ComponentAdded(of) | Event::ComponentRemoved(of)
                if of.is::<Odometer>() || of.is::<Hand>() => {}
            Event::Loan(loan) => self.loan_changed(loan, tally),
            Event::ClockJumped(_) if !shared.settings.is_calm || self.record.was_cut_off => {}
            Event::ComponentAdded(of) => self.component_changed(of, true, tally),
            Event::ComponentRemoved(of) => self.component_changed(of, false, tally),
            Event::Changed(changed) => self.changed(changed, tally),
            Event::Reference(reference) => self.reference_changed(reference, shared),
            Event::Call(call) | Event::Message(call) => self.check_call(call, shared),
            Event::Warning(Warning::EventsNotPolled { .. })
                if shared.settings.limits.events < 100 =>
            {
                tally.add(Outcome::EventsNotPolled)
            }
            _ => panic!("events: a client got {event:?}"),
        }
    }

    fn see_off(&mut self, left: &Left, Shared { model, ledger, settings, tally, .. }: &mut Shared) {
        assert!(!self.game.left.contains(&left.seat()), "events: {left:?} twice");
        self.game.left.push(left.seat());
        let seat = self.game.seats.remove(&left.seat());
        assert_eq!(
            seat.map(|(player, _)| player),
            left.player(),
            "events: {left:?} names the wrong player"
        );
        // A seat can lose its player before the game has heard which that was.
        let is_taken_over = match left.player() {
            Some(player) => model.taken_over.contains(&player),
            None => !model.taken_over.is_empty(),
        };
        // A restore can bring back one that has left, which the client then removes.
        self.record.has_removed_seat |= self.game.left.len() > 1 && !model.restores.is_empty();
        check_reason(left.reason(), Some(&self.record), is_taken_over, settings, tally);
        if self.game.seats.is_empty() {
            self.game.order.dismiss_last_seat();
        }
        if let (Some((player, false)), LeaveReason::Kicked(_)) = (seat, left.reason()) {
            let (way, link) = ((SERVER, self.number), model.guests[self.number].link);
            tally.add_if(
                ledger.end_parting((player, way), link, model),
                Outcome::CallsBeforeParting,
            );
        }
    }
}
