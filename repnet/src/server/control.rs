//! The server's end of one connection's control lane.

use crate::authority::TickView;
use crate::limits::Limits;
use crate::login::PartyId;
use crate::session::{MapNotice, MapSerial, ToClient, ToServer};
use crate::wire::{close, push_control, take_control};
use crate::{LeaveReason, SeatId};
use repnet_netcore::link::Link;
use repnet_netcore::{ActorId, ActorOrigin};
use repnet_reppropagate::{Removal, Sender};
use repnet_rpc::{CONTROL_LANE, Receipt};
use std::time::Duration;

/// A client that has more to say in one tick waits for the next.
pub(super) const MESSAGES_PER_RECEIVE: usize = 16;
/// Every client hears of each player that joins, so one must not be able to add them without end.
/// Past a burst its control lane waits, and nothing in it is lost.
const LOGIN_INTERVAL: Duration = Duration::from_millis(250);

/// A seat's leave notice. It waits for the calls made before it, and then to be taken itself.
#[derive(Debug)]
struct Farewell {
    seat: SeatId,
    reason: LeaveReason,
    waits_for: Receipt,
    is_sent: bool,
    deadline: Duration,
}

/// What a client must do in time.
#[derive(Clone, Copy, Debug)]
enum Duty {
    LogIn,
    Load(MapSerial),
}

#[derive(Debug)]
pub(super) struct ControlLane {
    /// When it is closed, unless it has done this.
    deadline: Option<(Duration, Duty)>,
    /// When the logins that it has made are paid for, at their steady rate.
    logins_paid_at: Duration,
    /// Its word that it has loaded a map, until the roster may be told.
    loaded: Option<ToServer>,
    /// What goes into the lane with this tick's send.
    notices: Vec<ToClient>,
    farewells: Vec<Farewell>,
    /// How many [fences](ToClient::is_fence) have been sent, and how many messages the client has
    /// taken once it has the last.
    fences: u32,
    last_fence: u64,
}

impl ControlLane {
    pub(super) fn new(now: Duration, limits: &Limits) -> Self {
        Self {
            deadline: Some((now.saturating_add(limits.timeout), Duty::LogIn)),
            logins_paid_at: now,
            loaded: None,
            notices: Vec::new(),
            farewells: Vec::new(),
            fences: 0,
            last_fence: 0,
        }
    }

    /// Gives a client more time, since it is the game that keeps it waiting.
    pub(super) fn postpone_deadline(&mut self, now: Duration, limits: &Limits) {
        if let Some((at, _)) = &mut self.deadline {
            *at = now.saturating_add(limits.timeout).max(*at);
        }
    }

    fn check_deadline(
        &mut self,
        now: Duration,
        view: &TickView<'_>,
        party: PartyId,
    ) -> Result<(), LeaveReason> {
        self.deadline.take_if(|(_, duty)| match *duty {
            Duty::LogIn => view.roster.has_logged_in(party),
            Duty::Load(map) => !view.roster.is_loading(party, map),
        });
        match self.deadline {
            Some((_, Duty::LogIn)) if let Some(reason) = view.roster.refusal() => Err(reason),
            Some((at, Duty::LogIn)) if now >= at => Err(LeaveReason::TimedOut),
            // A client would take `TimedOut` for a lost link, and try to resume.
            Some((at, Duty::Load(_))) if now >= at => {
                let limit = view.limits.loading.unwrap_or_default();
                Err(LeaveReason::Kicked(format!("the map was not loaded within {limit:?}")))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    pub(super) fn awaits_tear_offs(&self) -> bool {
        self.loaded.is_some()
    }

    /// The next message for the roster. An error ends the connection.
    #[inline]
    pub(super) fn next(
        &mut self,
        now: Duration,
        view: &TickView<'_>,
        (party, sender): (PartyId, &Sender),
        link: &mut Link,
    ) -> Result<Option<ToServer>, LeaveReason> {
        if self.deadline.is_some() {
            self.check_deadline(now, view, party)?;
        }
        let burst = view.limits.players_per_connection.saturating_add(MESSAGES_PER_RECEIVE);
        let is_paid_up = self.logins_paid_at <= now
            || self.logins_paid_at - now
                < LOGIN_INTERVAL.saturating_mul(burst.try_into().unwrap_or(u32::MAX));
        let message =
            if is_paid_up { take_control(link).map_err(LeaveReason::violation)? } else { None };
        match message {
            Some(ToServer::Login { .. }) if self.farewells.len() > burst => {
                return Err(LeaveReason::violation("too many logins that failed"));
            }
            Some(ToServer::Login { .. }) => {
                self.logins_paid_at = self.logins_paid_at.max(now).saturating_add(LOGIN_INTERVAL);
                return Ok(message);
            }
            Some(ToServer::Loaded { .. }) => self.loaded = message,
            Some(_) => return Ok(message),
            None => {}
        }
        // A client joins only once the tear-offs of the maps before have reached it.
        Ok(self.loaded.take_if(|_| !sender.is_tearing_off()))
    }

    /// Takes a notice, after this tick's calls have gone into their `lanes`.
    pub(super) fn post(
        &mut self,
        now: Duration,
        limits: &Limits,
        (link, lanes): (&Link, u8),
        notice: ToClient,
    ) {
        if let (ToClient::Map(named), Some(limit)) = (&notice, limits.loading) {
            self.deadline = Some((now.saturating_add(limit), Duty::Load(named.map.serial)));
        }
        let ToClient::Left { seat, reason } = notice else { return self.notices.push(notice) };
        let (waits_for, deadline) =
            (Receipt::for_all(link, lanes), now.saturating_add(limits.farewell));
        self.farewells.push(Farewell { seat, reason, waits_for, is_sent: false, deadline });
    }

    /// Whether a seat has yet to hear that it is over. It can read what it owned until then.
    #[inline]
    pub(super) fn has_farewell(&self) -> bool {
        !self.farewells.is_empty()
    }

    /// Puts what is due into the lane, once this tick's actors have been closed. It closes the link
    /// after the last seat has left, and fails if the lane is full.
    #[inline]
    pub(super) fn flush(
        &mut self,
        now: Duration,
        view: &TickView<'_>,
        (party, sender): (PartyId, &Sender),
        has_early_spawns: bool,
        link: &mut Link,
    ) -> Result<(), LeaveReason> {
        if self.notices.is_empty() && self.farewells.is_empty() {
            return Ok(());
        }
        for mut notice in std::mem::take(&mut self.notices) {
            if let ToClient::Map(map) = &mut notice {
                complete(map, view, sender, has_early_spawns);
            }
            self.push(link, &notice)?;
        }
        let last_reason = self.advance_farewells(now, link)?;
        let is_over = self.farewells.is_empty()
            && link.is_open()
            && view.roster.seats(party).next().is_none();
        if let Some(reason) = last_reason.filter(|_| is_over) {
            close(link, now, &reason);
        }
        Ok(())
    }

    /// Returns the reason of the last that has ended.
    fn advance_farewells(
        &mut self,
        now: Duration,
        link: &mut Link,
    ) -> Result<Option<LeaveReason>, LeaveReason> {
        let mut last_reason = None;
        for mut farewell in std::mem::take(&mut self.farewells) {
            let is_late = now >= farewell.deadline;
            if !farewell.is_sent && (is_late || farewell.waits_for.is_complete(link)) {
                self.push(
                    link,
                    &ToClient::Left { seat: farewell.seat, reason: farewell.reason.clone() },
                )?;
                farewell.waits_for = Receipt::for_all(link, CONTROL_LANE.get() + 1);
                farewell.is_sent = true;
            }
            if is_late || farewell.waits_for.is_complete(link) {
                last_reason = Some(farewell.reason);
            } else {
                self.farewells.push(farewell);
            }
        }
        Ok(last_reason)
    }

    fn push(&mut self, link: &mut Link, notice: &ToClient) -> Result<(), LeaveReason> {
        if link.is_open() {
            let count = push_control(link, notice).map_err(|_| LeaveReason::TooSlow)?;
            if notice.is_fence() {
                (self.fences, self.last_fence) = (self.fences.saturating_add(1), count);
            }
        }
        Ok(())
    }

    /// The count of fences that packets must carry, while they could overtake one.
    #[inline]
    pub(super) fn open_fences(&mut self, link: &Link) -> Option<u32> {
        if self.last_fence != 0 && link.taken_by_peer(CONTROL_LANE) >= self.last_fence {
            self.last_fence = 0;
        }
        (self.last_fence != 0).then_some(self.fences)
    }
}

/// Says where the maps before end, among this connection's calls and removals.
fn complete(notice: &mut MapNotice, view: &TickView<'_>, sender: &Sender, has_early_spawns: bool) {
    // A client tells which map a spawn is of by its tick, as it does for a call.
    let is_of_earlier_maps = view.post.are_calls_of_earlier_maps() && !has_early_spawns;
    notice.first_tick = view.tick + u64::from(is_of_earlier_maps);
    let closed_here = view.journal.closing_on_this_map().iter();
    let closed_here = closed_here.map(|&(actor, _)| view.actors[actor].id);
    let closed_here = std::cell::LazyCell::new(|| foldhash::HashSet::from_iter(closed_here));
    let matters = |&(actor, reason): &(ActorId, Removal)| match reason {
        Removal::TornOff => !closed_here.contains(&actor),
        Removal::Destroyed => actor.origin() == ActorOrigin::Placed,
        _ => false,
    };
    notice.ending.extend(sender.departures().filter(matters).map(|(actor, _)| actor));
    notice.ending.sort_unstable();
}
