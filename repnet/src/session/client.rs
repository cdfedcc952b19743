//! A client's session, which outlives its links.
//!
//! ```text
//!  Joining ────────joined────────► Playing ───link lost───► Suspended
//!                                  ▲     ▲                    │   ▲ │
//!  Restarted ─────resumed──────────┘     └──────resumed───────┘   └─┘ an attempt fails
//!
//!  any ──the last seat leaves, the grace runs out, or there is no way to resume──► Ended
//! ```
//!
//! Within any of those, each map goes through
//!
//! ```text
//!  Loading ──finish_loading──► Loaded ──server told──► Reported ──joined──► Joined
//!                                ▲                         │                  │
//!                                └──named again, on a new link────────────────┘
//! ```

use super::backoff::Backoff;
use super::levels::{LevelStep, LevelWishes};
use super::map::{Map, MapSerial};
use super::message::{Arrival, Join, MapNotice, ResumeNotice, ToClient, ToServer};
use super::revisions::Manifests;
use super::seats::{Occupant, Seat, SeatStatus, Seats};
use crate::limits::TEXT_BYTES;
use crate::secret::Secret;
use crate::{Error, Event, LeaveReason, Left, Level, Limits, SeatId, Suspended};
use repnet_netcore::{ActorId, DecodeError, Tick};
use std::collections::VecDeque;
use std::time::Duration;
use tracing::{debug, info};

/// A server that announces more seats and joins than this is not a correct one.
const MAX_SEATS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Joining,
    /// It has a saved secret, and the server has yet to say which seats it had. It gives up at
    /// `expires`, if it has found the server full.
    Restarted {
        expires: Option<Duration>,
    },
    Playing,
    Suspended {
        expires: Duration,
    },
    Ended,
    /// It has no server, and is shown a replay.
    #[cfg_attr(not(feature = "replay"), expect(dead_code))]
    Watching,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum LinkPhase {
    Dialing,
    Greeted,
    /// The server has let players in on it, even if they have left again before they could join.
    Admitted,
    Closed {
        retry_at: Option<Duration>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Progress {
    /// No map has been named.
    Untold,
    Loading,
    Loaded,
    Reported,
    Joined,
}

/// What the game may be shown of the server's actors and calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Visibility {
    Nothing,
    /// It has yet to join the map that began with this tick.
    EarlierMaps {
        first_tick: Tick,
    },
    Everything,
}

/// What the session leaves for its side to do, in this order.
#[derive(Debug)]
pub(crate) enum SessionEffect {
    Tell(Event),
    /// A seat has left. If it `follows_calls`, the server's calls so far come first.
    Unseat {
        left: Left,
        follows_calls: bool,
    },
    /// The server has named a map, which `is_new` unless it is the one from before a resume.
    Map {
        notice: MapNotice,
        is_new: bool,
    },
    Level(LevelStep),
    /// The server's world has gone back to a save.
    Restored,
    /// The server has dismissed the last seat, so no join will come for what waits for one.
    Dismissed,
    LinkLost,
    Ended,
}

/// Joins that wait for their controllers to arrive, and the map that was named behind them.
#[derive(Clone, Debug, Default)]
struct PendingJoins {
    joins: Vec<Join>,
    secret: Option<Secret>,
    fences: u32,
    next_map: Option<(MapNotice, u32)>,
}

/// One of the times that the game has been given a map. A replay can go back to an earlier serial.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Visit {
    pub(crate) map: MapSerial,
    number: u32,
}

#[derive(Debug)]
pub(crate) struct Session {
    phase: Phase,
    link: LinkPhase,
    seats: Seats,
    map: Map,
    visit: Visit,
    progress: Progress,
    first_tick: Tick,
    /// The map that the game was last asked to load, until it has done so. The server may have
    /// moved on meanwhile.
    loading: Option<Visit>,
    levels: LevelWishes,
    pending: PendingJoins,
    /// How many of this link's [fences](ToClient::is_fence) have taken effect.
    fences: u32,
    secret: Option<Secret>,
    /// Whether it has heard of a restore since its last join.
    has_met_restore: bool,
    /// How long the server keeps suspended players.
    grace: Duration,
    revision: Option<u32>,
    /// `None` if it resumes only when asked.
    backoff: Option<Backoff>,
    /// Why a dial was last refused, if no server has been reached since.
    refusal: Option<LeaveReason>,
    replies: Vec<ToServer>,
    effects: VecDeque<SessionEffect>,
}

impl Session {
    pub(crate) fn new(secret: Option<Secret>, backoff: Option<Backoff>) -> Self {
        Self {
            phase: if secret.is_some() {
                Phase::Restarted { expires: None }
            } else {
                Phase::Joining
            },
            link: LinkPhase::Dialing,
            seats: Seats::default(),
            map: Map::default(),
            visit: Visit::default(),
            progress: Progress::Untold,
            first_tick: Tick::default(),
            loading: None,
            levels: LevelWishes::default(),
            pending: PendingJoins::default(),
            fences: 0,
            secret,
            has_met_restore: false,
            grace: Duration::ZERO,
            revision: None,
            backoff,
            refusal: None,
            replies: Vec::new(),
            effects: VecDeque::new(),
        }
    }

    #[cfg(feature = "replay")]
    pub(crate) fn for_replay(revision: Option<u32>) -> Self {
        Self { phase: Phase::Watching, revision, ..Self::new(None, None) }
    }

    pub(crate) fn poll_effect(&mut self) -> Option<SessionEffect> {
        self.effects.pop_front()
    }

    #[inline]
    pub(crate) fn seats(&self) -> &Seats {
        &self.seats
    }

    pub(crate) fn map(&self) -> &Map {
        &self.map
    }

    pub(crate) fn levels(&self) -> &LevelWishes {
        &self.levels
    }

    pub(crate) fn levels_mut(&mut self) -> &mut LevelWishes {
        &mut self.levels
    }

    /// The map that the game's placed actors are of.
    pub(crate) fn placing_on(&self) -> Visit {
        self.loading.unwrap_or(self.visit)
    }

    pub(crate) fn visit(&self) -> Visit {
        self.visit
    }

    pub(crate) fn is_loaded(&self) -> bool {
        !matches!(self.progress, Progress::Untold | Progress::Loading)
    }

    /// What it speaks with the server, once that has named a map.
    #[inline]
    pub(crate) fn revision(&self) -> Option<u32> {
        self.revision
    }

    pub(crate) fn secret(&self) -> Option<Secret> {
        self.secret
    }

    /// Whether it has joined, and the link is up.
    #[inline]
    pub(crate) fn is_playing(&self) -> bool {
        matches!(self.phase, Phase::Playing | Phase::Watching)
    }

    #[inline]
    pub(crate) fn has_ended(&self) -> bool {
        self.phase == Phase::Ended
    }

    /// Whether the server can have calls for it. A later join may be waiting for those to be taken.
    #[inline]
    pub(crate) fn is_admitted(&self) -> bool {
        self.link == LinkPhase::Admitted && !self.has_ended()
    }

    pub(crate) fn is_link_closed(&self) -> bool {
        matches!(self.link, LinkPhase::Closed { .. })
    }

    pub(crate) fn fences(&self) -> u32 {
        self.fences
    }

    pub(crate) fn visibility(&self) -> Visibility {
        match (self.phase, self.progress) {
            (Phase::Watching | Phase::Ended, _) | (Phase::Playing, Progress::Joined) => {
                Visibility::Everything
            }
            (Phase::Playing, _) => Visibility::EarlierMaps { first_tick: self.first_tick },
            _ => Visibility::Nothing,
        }
    }

    fn is_resuming(&self) -> bool {
        matches!(self.phase, Phase::Restarted { .. } | Phase::Suspended { .. })
    }

    fn knows_seats(&self) -> bool {
        !matches!(self.phase, Phase::Restarted { .. })
    }

    /// When it stops trying to resume.
    fn expires(&self) -> Option<Duration> {
        match self.phase {
            Phase::Restarted { expires } => expires,
            Phase::Suspended { expires } => Some(expires),
            _ => None,
        }
    }

    // What the game does.

    pub(crate) fn add_seat(
        &mut self,
        data: &[u8],
        token: Option<Vec<u8>>,
        limits: &Limits,
    ) -> Result<SeatId, Error> {
        if self.has_ended() || !self.knows_seats() {
            return Err(Error::NotJoined);
        }
        Ok(self.seats.add(data, token, limits)?.0)
    }

    /// What the seats that its secret names log in with, if a restored server asks.
    pub(crate) fn inherit_login(&mut self, data: &[u8], limits: &Limits) -> Result<(), Error> {
        self.seats.inherit_login(data, limits)
    }

    pub(crate) fn remove_seat(&mut self, id: SeatId) -> Result<(), Error> {
        if !self.seats.contains(id) {
            return Err(Error::NoSuchSeat(id));
        }
        let seat = self.seats.ensure(id);
        match seat.status {
            SeatStatus::Added => self.unseat(id, LeaveReason::Quit),
            SeatStatus::Announced => seat.status = SeatStatus::Quitting,
            SeatStatus::Quitting | SeatStatus::Quit | SeatStatus::Leaving => {}
        }
        Ok(())
    }

    /// The game has seen the seat leave.
    pub(crate) fn forget_seat(&mut self, id: SeatId) {
        self.seats.remove(id);
    }

    /// The game has been asked to load the current map.
    pub(crate) fn begin_loading(&mut self) {
        self.loading = (self.progress == Progress::Loading).then_some(self.visit);
        self.levels.see_map();
    }

    pub(crate) fn finish_loading(&mut self) {
        if self.placing_on() == self.visit && self.progress == Progress::Loading {
            (self.progress, self.loading) = (Progress::Loaded, None);
            self.levels.see_map();
        }
    }

    pub(crate) fn wish_for_level(&mut self, name: &str, is_wanted: bool) -> Result<(), Error> {
        match self.phase {
            Phase::Ended if is_wanted => Err(Error::NotJoined),
            // A replay has the levels that the server had.
            Phase::Watching => Ok(()),
            _ => self.levels.wish(name, is_wanted),
        }
    }

    /// Returns whether the game is to load a level whose turn has come among the events.
    pub(crate) fn begin_level(&mut self, level: &Level) -> bool {
        matches!(self.phase, Phase::Watching) || self.levels.begin(level)
    }

    /// Makes every seat leave.
    pub(crate) fn end(&mut self, reason: &LeaveReason) {
        if self.has_ended() {
            return;
        }
        info!(%reason, "the session has ended");
        // A client that was restarted to resume has no seat yet, and must still hear why not.
        if self.seats.is_unused() {
            self.seats.ensure(SeatId(0));
        }
        for seat in Vec::from_iter(self.seats.staying().map(|seat| seat.id)) {
            self.unseat(seat, reason.clone());
        }
        (self.phase, self.secret, self.pending) = (Phase::Ended, None, PendingJoins::default());
        self.effects.push_back(SessionEffect::Ended);
        self.effects.extend(self.levels.abandon().map(SessionEffect::Level));
    }

    fn unseat(&mut self, seat: SeatId, reason: LeaveReason) {
        let left = self.seats.leave(seat, reason);
        self.effects.extend(left.map(|left| SessionEffect::Unseat { left, follows_calls: false }));
    }

    // What the server says. After each message, and whenever a controller may have arrived,
    // `advance` until it returns false.

    pub(crate) fn hear(&mut self, message: ToClient, ours: &Manifests) -> Result<(), DecodeError> {
        match message {
            _ if self.has_ended() => {}
            ToClient::Manifest(theirs, revisions) => {
                let places = ["on the client", "on the server"];
                let mut differences = ours.objections((revisions, &theirs), places);
                differences.truncate(differences.floor_char_boundary(TEXT_BYTES));
                self.replies.push(ToServer::Mismatch { differences: differences.clone() });
                self.end(&LeaveReason::ProtocolMismatch(differences));
            }
            ToClient::Map(notice) => {
                // Of several that wait behind a join, only the last is loaded.
                self.pending.next_map = Some(match self.pending.next_map.take() {
                    Some((MapNotice { first_tick, .. }, fences)) => {
                        (MapNotice { first_tick, ..notice }, fences.saturating_add(1))
                    }
                    None => (notice, 1),
                });
            }
            ToClient::Joined { joins, secret } => {
                let count = self.seats.len() + self.replies.len() + self.pending.joins.len();
                if count + joins.len() > MAX_SEATS {
                    return Err(DecodeError::Invalid("count of joins"));
                }
                if !self.is_loaded() || self.pending.next_map.is_some() {
                    return Err(DecodeError::Invalid("join: the map is not loaded"));
                }
                self.pending.joins.extend(joins);
                self.pending.secret = secret.or(self.pending.secret);
                self.pending.fences = self.pending.fences.saturating_add(1);
            }
            ToClient::Left { seat, reason } => self.dismiss(seat, reason),
            ToClient::Level(notice) => {
                self.effects.extend(self.levels.hear(notice)?.map(SessionEffect::Level))
            }
            ToClient::Resume(ResumeNotice::Restored(seats)) => {
                if !self.is_resuming() || self.replies.len() + seats.len() > MAX_SEATS {
                    return Err(DecodeError::Invalid("word of a restore"));
                }
                self.replies.extend(seats.into_iter().map(|seat| self.seats.login_data(seat)));
                self.has_met_restore = true;
                self.effects.push_back(SessionEffect::Restored);
            }
            // These are about actors.
            ToClient::Destroyed(_) | ToClient::Resume(ResumeNotice::CaughtUp) => {}
        }
        Ok(())
    }

    /// Lets the next fence take effect, if it can. A join waits until its controller `is_here`.
    #[inline]
    pub(crate) fn advance(&mut self, is_here: impl Fn(ActorId) -> bool) -> bool {
        if self.pending.fences > 0 {
            let can_join = self.pending.joins.iter().all(|join| is_here(join.controller));
            return can_join.then(|| self.complete_joins()).is_some();
        }
        let Some((notice, fences)) = self.pending.next_map.take() else { return false };
        self.fences = self.fences.saturating_add(fences);
        self.name_map(notice);
        true
    }

    pub(crate) fn name_map(&mut self, notice: MapNotice) {
        let is_new = self.progress == Progress::Untold || notice.map != self.map;
        debug!(map = ?notice.map, is_new, "the server has named its map");
        self.grace = Duration::from_millis(notice.grace_ms);
        self.revision = notice.revision;
        // What came for a map that had no join goes on waiting, for the join on this one.
        if matches!(self.progress, Progress::Untold | Progress::Joined) {
            self.first_tick = notice.first_tick;
        }
        let needs_loading = if is_new { notice.map.name.is_some() } else { !self.is_loaded() };
        self.progress = if needs_loading { Progress::Loading } else { Progress::Loaded };
        if is_new {
            self.levels.travel();
            self.seats.leave_map();
        }
        if !needs_loading {
            self.levels.see_map();
        }
        self.map = notice.map.clone();
        self.visit =
            Visit { map: self.map.serial, number: self.visit.number.wrapping_add(is_new.into()) };
        self.effects.push_back(SessionEffect::Map { notice, is_new });
    }

    fn complete_joins(&mut self) {
        let joins = std::mem::take(&mut self.pending.joins);
        self.fences = self.fences.saturating_add(std::mem::take(&mut self.pending.fences));
        self.link = LinkPhase::Admitted;
        // All of them left again before their controllers came.
        if joins.is_empty() {
            return;
        }
        if self.is_resuming() {
            self.unseat_those_not_in(&joins);
        }
        // A seat's first join is its only one on this map, though its player may have travelled.
        // And a restored server may not know of a join that the game has had.
        let has_joined = |it: Occupant| self.has_met_restore && it.is_on(self.map.serial);
        let served = self.seats.staying().filter(|seat| seat.occupant.is_none_or(has_joined));
        let served = Vec::from_iter(served.map(|seat| seat.id));
        let is_repeat = |join: &Join| join.how == Arrival::Travelled && served.contains(&join.seat);
        joins.into_iter().filter(|join| !is_repeat(join)).for_each(|join| self.join(join));
        // These joins were lost with the last link, and the server will not repeat them.
        let missed = self.seats.missed_joins(self.map.serial).filter(|_| self.is_resuming());
        for join in Vec::from_iter(missed) {
            self.join(join);
        }
        self.secret = self.pending.secret.take().or(self.secret);
        self.backoff.iter_mut().for_each(Backoff::reset);
        self.phase = Phase::Playing;
        // A save may have only players whom the game has given up since.
        let is_seated = self.seats.playing().next().is_some();
        if !std::mem::take(&mut self.has_met_restore) || is_seated {
            self.progress = Progress::Joined;
        } else if self.seats.staying().next().is_none() {
            self.end(&LeaveReason::CannotResume);
        } else {
            // Even what came before the restore waits for the join of a new player.
            self.first_tick = Tick::default();
        }
    }

    /// Those whom the server has not seated again left, or moved, while the link was down.
    fn unseat_those_not_in(&mut self, joins: &[Join]) {
        // A restarted client numbers its seats anew, so a save can have another player in one.
        let is_back = |seat: &Seat| {
            let player = seat.occupant.filter(|_| self.has_met_restore).map(|it| it.player);
            joins.iter().any(|it| it.seat == seat.id && player.is_none_or(|own| own == it.player))
        };
        let lost =
            self.seats.staying().filter(|seat| seat.status != SeatStatus::Added && !is_back(seat));
        for (seat, status) in Vec::from_iter(lost.map(|seat| (seat.id, seat.status))) {
            let has_quit = status == SeatStatus::Quitting;
            self.unseat(seat, if has_quit { LeaveReason::Quit } else { LeaveReason::CannotResume });
        }
    }

    fn join(&mut self, mut join: Join) {
        let seat = self.seats.staying().find(|seat| seat.id == join.seat);
        match seat.map(|seat| seat.occupant) {
            // The game removed it meanwhile, and the server must not keep its player.
            None if self.knows_seats() => {
                return self.replies.push(ToServer::Logout { seat: join.seat });
            }
            // It joined on a link that was lost before the game was told.
            Some(None) if self.is_resuming() => join.how = Arrival::New,
            _ => {}
        }
        info!(seat = join.seat.0, player = join.player.get(), how = ?join.how, "a local player is in");
        self.effects.extend(self.seats.occupy(join, self.map.serial).map(SessionEffect::Tell));
    }

    fn dismiss(&mut self, seat: SeatId, reason: LeaveReason) {
        self.pending.joins.retain(|join| join.seat != seat);
        let is_last = self.seats.staying().all(|other| other.id == seat);
        // After a restart the server's seats are not known here, so the end of the link tells.
        if !self.knows_seats() {
            if self.seats.len() < MAX_SEATS {
                self.seats.ensure(seat);
            }
        } else if is_last && self.pending.joins.is_empty() {
            self.effects.extend(self.is_playing().then_some(SessionEffect::Dismissed));
            return self.end(&reason);
        }
        if let Some(left) = self.seats.leave(seat, reason) {
            let follows_calls = left.player.is_some() && self.is_playing();
            self.effects.push_back(SessionEffect::Unseat { left, follows_calls });
        }
    }

    // The link.

    /// Gives what the server has yet to be told, on a link that is open.
    #[inline]
    pub(crate) fn speak(&mut self, ours: &Manifests, mut say: impl FnMut(ToServer)) {
        self.replies.drain(..).for_each(&mut say);
        if self.has_ended() {
            return;
        }
        if self.link == LinkPhase::Dialing {
            debug!(resumes = self.secret.is_some(), "greeting the server");
            (self.link, self.refusal) = (LinkPhase::Greeted, None);
            let (digest, offer) = ours.offer();
            say(ToServer::Hello { digest, resume: self.secret, offer });
        }
        if self.is_loaded() && self.fences > 0 {
            let (map, has_joined) = (self.map.serial, self.progress == Progress::Joined);
            self.levels.speak(has_joined, |report| say(ToServer::Level { map, report }));
        }
        // A new link first has to hear which map the server is on now.
        if self.progress == Progress::Loaded && self.fences > 0 {
            self.progress = Progress::Reported;
            say(ToServer::Loaded { map: self.map.serial });
        }
        if !self.is_resuming() {
            self.seats.announce().for_each(say);
        }
    }

    /// Ends the session if nobody is left to play. With the link down, no server is there to
    /// confirm that a player has quit.
    pub(crate) fn end_if_deserted(&mut self) {
        let is_suspended = self.expires().is_some();
        let is_over = |status| status == SeatStatus::Quitting && is_suspended;
        if self.knows_seats() && self.seats.staying().all(|seat| is_over(seat.status)) {
            self.end(&LeaveReason::Quit);
        }
    }

    /// Suspends the players if the link was lost and they can resume, and otherwise ends the session.
    pub(crate) fn link_ended(
        &mut self,
        now: Duration,
        reason: &LeaveReason,
        unconfirmed_calls: u64,
        timeout: Duration,
    ) {
        // Anyone on the path can forge these answers to a hello, so they end only one attempt.
        let may_be_forged = self.link == LinkPhase::Dialing
            && matches!(reason, LeaveReason::WrongServerKey | LeaveReason::ProtocolMismatch(_));
        self.close_link();
        match (self.phase, reason) {
            _ if may_be_forged && self.expires().is_some() => self.refusal = Some(reason.clone()),
            (Phase::Playing, LeaveReason::TimedOut | LeaveReason::Restarting)
                if !self.grace.is_zero() && self.secret.is_some() =>
            {
                info!(unconfirmed_calls, "the link is lost, and the players are suspended");
                self.phase = Phase::Suspended { expires: now.saturating_add(self.grace) };
                let is_restart = *reason == LeaveReason::Restarting;
                let events = self.seats.playing().map(|(player, _)| Suspended {
                    player,
                    unconfirmed_calls,
                    is_restart,
                });
                self.effects
                    .extend(events.map(|event| SessionEffect::Tell(Event::Suspended(event))));
            }
            // Its own old connection may be what fills the server, and that lasts for one timeout.
            (
                Phase::Restarted { expires: None },
                LeaveReason::ServerFull | LeaveReason::Restarting,
            ) if self.backoff.is_some() => {
                let expires = Some(now.saturating_add(timeout.saturating_mul(2)));
                self.phase = Phase::Restarted { expires };
            }
            (_, LeaveReason::TimedOut | LeaveReason::ServerFull | LeaveReason::Restarting)
                if self.expires().is_some() =>
            {
                debug!(%reason, "an attempt to resume has failed");
            }
            _ => return self.end(reason),
        }
        self.seats.retract();
        let retry_at = self.backoff.as_mut().map(|backoff| backoff.next_attempt(now));
        self.link = LinkPhase::Closed { retry_at };
        self.effects.push_back(SessionEffect::LinkLost);
    }

    pub(crate) fn close_link(&mut self) {
        (self.link, self.fences) = (LinkPhase::Closed { retry_at: None }, 0);
        self.pending = PendingJoins::default();
        self.replies.clear();
        self.levels.retract();
    }

    /// Ends the session if its grace has run out. Returns whether it is time to dial again.
    #[inline]
    pub(crate) fn pass_time(&mut self, now: Duration) -> bool {
        // A restored server's grace begins only once it has loaded its map, however long that takes.
        if self.has_met_restore
            && self.link == LinkPhase::Greeted
            && let Phase::Suspended { expires } = &mut self.phase
        {
            *expires = now.saturating_add(self.grace);
        }
        if self.expires().is_some_and(|at| now >= at) {
            let reason = self.refusal.take();
            self.end(&reason.unwrap_or(LeaveReason::TimedOut));
        }
        matches!(self.link, LinkPhase::Closed { retry_at: Some(at) } if now >= at)
            && !self.has_ended()
    }

    pub(crate) fn redial(&mut self) {
        debug_assert!(
            self.is_link_closed() && self.is_resuming(),
            "{:?} has no link to replace",
            self.phase
        );
        debug_assert_eq!(self.fences, 0, "each link counts its own fences");
        self.link = LinkPhase::Dialing;
    }
}
