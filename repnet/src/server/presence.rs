//! Actors coming onto a connection and going off it.

use crate::Limits;
use crate::authority::TickView;
use crate::login::PartyId;
use crate::session::{MapSerial, ResumeNotice, ToClient};
use crate::store::Life;
use crate::wire::push_control;
use repnet_netcore::link::Link;
use repnet_netcore::memory::{Peak, TRIM_TICKS};
use repnet_netcore::{ActorId, ActorIndex, ConnectionSlot};
use repnet_relevancy::Status;
use repnet_reppropagate::{Hold, Removal, Sender, Source};
use repnet_rpc::{CONTROL_LANE, Outbox, Receipt};

/// How many of the largest actors a connection may be behind by.
const BACKLOG_ACTORS: usize = 16;
/// About what is kept for an actor until its removal is acknowledged, besides its last state.
const LEAVING_BYTES: usize = 1024;
/// How many destroyed actors one control message names.
const DESTROYED_PER_MESSAGE: usize = 4096;
/// No more such messages are queued while a link holds this much.
const DESTROYED_BACKLOG_BYTES: usize = 256 << 10;
/// How many actors of earlier links are remembered for a client that resumes again and again.
const MOST_INHERITED: usize = 1 << 16;

/// Which actors are looked at in this tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Scan {
    /// Those that have entered. Those that have left are closed already.
    Entered,
    EnteredAndLeft,
    All,
}

/// Tells a client that has resumed what became of the actors that it held.
#[derive(Debug)]
enum CatchUp {
    Done,
    /// It has yet to join, and may hold these.
    Knows(Vec<ActorId>),
    /// It has joined, and has yet to be told which of these are gone.
    Names(Vec<ActorId>),
    /// These were relevant when it joined, and have yet to arrive.
    Awaits(Vec<ActorIndex>),
    /// All is said, and it has heard that once it has taken so many control messages.
    Told(u64),
}

/// What can keep an actor on a client after it has left.
pub(super) struct Holders<'a> {
    pub(super) calls: &'a mut Outbox,
    pub(super) link: &'a Link,
    /// A player that is leaving can read what it owned until it has been told.
    pub(super) has_farewell: bool,
}

#[derive(Debug)]
pub(super) struct Presence {
    slot: ConnectionSlot,
    party: PartyId,
    sender: Sender,
    scan: Scan,
    /// The most actors that it has held at once.
    most_held: usize,
    /// The map that it joined last, and how many of that map's destroyed actors it was told of.
    joined: Option<(MapSerial, usize)>,
    /// Actors whose facts may have changed in this tick, and those that stop replicating with it.
    facts_changed: Vec<ActorIndex>,
    closing: Vec<(ActorIndex, Removal)>,
    /// Actors that something sent in this tick waits for.
    required: Vec<ActorIndex>,
    /// Removals that wait for calls, and for any farewell.
    held_removals: Vec<(Hold, Receipt)>,
    /// Of those four lists.
    peak: Peak,
    catch_up: CatchUp,
    /// What its client may hold from earlier links, until it has caught up.
    inherited: Vec<ActorId>,
}

impl Presence {
    pub(super) fn new(slot: ConnectionSlot, party: PartyId) -> Self {
        Self {
            slot,
            party,
            sender: Sender::new(),
            scan: Scan::Entered,
            most_held: 0,
            joined: None,
            facts_changed: Vec::new(),
            closing: Vec::new(),
            required: Vec::new(),
            held_removals: Vec::new(),
            peak: Peak::default(),
            catch_up: CatchUp::Done,
            inherited: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn sender(&self) -> &Sender {
        &self.sender
    }

    #[inline]
    pub(super) fn sender_mut(&mut self) -> &mut Sender {
        &mut self.sender
    }

    #[inline]
    pub(super) fn status(&self, view: &TickView<'_>, actor: ActorIndex) -> Status {
        view.status(self.slot, actor)
    }

    /// Whether its client has yet to join the current map, and so gets no new actors.
    #[inline]
    pub(super) fn is_loading(&self, view: &TickView<'_>) -> bool {
        self.joined.is_none_or(|(map, _)| map != view.roster.map().serial)
    }

    /// Whether its client has joined, and has been told what became of all that it had before.
    pub(super) fn is_caught_up(&self, view: &TickView<'_>) -> bool {
        !self.is_loading(view) && matches!(self.catch_up, CatchUp::Done | CatchUp::Told(_))
    }

    /// Of a relevant actor, whether it is on the connection by the end of this tick.
    pub(super) fn will_hold(&self, view: &TickView<'_>, actor: ActorIndex) -> bool {
        !self.is_loading(view) || view.roster.has_joined(self.party) || self.sender.holds(actor)
    }

    /// Has an actor's state sent in this tick, changed or not, even to a client that is loading.
    #[inline]
    pub(super) fn require(&mut self, actor: Option<ActorIndex>) {
        self.required.extend(actor);
    }

    /// Has every actor looked at again in this tick.
    pub(super) fn review(&mut self) {
        self.scan = Scan::All;
    }

    #[inline]
    pub(super) fn note_changed_facts(&mut self, actors: &[ActorIndex]) {
        self.facts_changed.extend(actors);
    }

    #[inline]
    pub(super) fn note_closing(&mut self, closing: (ActorIndex, Removal)) {
        self.closing.push(closing);
    }

    /// Its client comes from a lost link, and may hold these.
    pub(super) fn resume(&mut self, known: Vec<ActorId>) {
        self.inherited = Vec::from_iter(known.iter().copied().take(MOST_INHERITED));
        self.catch_up = CatchUp::Knows(known);
    }

    /// The actors that its client may hold, from this link or an earlier one.
    pub(super) fn known_actors(&self) -> Vec<ActorId> {
        let known = self.sender.known_ids().chain(self.inherited.iter().copied());
        let mut seen = foldhash::HashSet::default();
        known.filter(|&actor| self.inherited.is_empty() || seen.insert(actor)).collect()
    }

    /// Whether more waits for its acknowledgement than a client that reads could have let pile up.
    /// All the actors that it holds may go at once, so each adds to what is allowed.
    #[inline]
    pub(super) fn is_too_far_behind(&mut self, limits: &Limits) -> bool {
        self.most_held = self.most_held.max(self.sender.held().len());
        let allowed_bytes = limits.actor_bytes.max(1 << 20).saturating_mul(BACKLOG_ACTORS);
        // A tied change has no size limit, and the sender holds the next ones back by itself.
        let frozen_bytes = self.sender.frozen_bytes() - self.sender.tied_bytes();
        let backlog_bytes = frozen_bytes + self.sender.leaving() * LEAVING_BYTES;
        backlog_bytes.saturating_sub(self.most_held * 2 * LEAVING_BYTES) > allowed_bytes
    }

    /// Whether the actors that stop being relevant must be withdrawn before this tick's capture,
    /// because one may take its last state along. Otherwise they are left to
    /// [`introduce`](Self::introduce), which has the sender's memory at hand.
    #[inline]
    pub(super) fn withdraws_early(
        &mut self,
        view: &TickView<'_>,
        may_be_held: impl Fn() -> bool,
    ) -> bool {
        let left = view.scene.relevancy().left(self.slot);
        if self.scan == Scan::All || left.is_empty() {
            return self.scan == Scan::All;
        }
        let is_early =
            may_be_held() || !left.iter().all(|&actor| view.actors[actor].life().is_live());
        self.scan = if is_early { Scan::Entered } else { Scan::EnteredAndLeft };
        is_early
    }

    /// Closes the actors that have stopped being relevant.
    pub(super) fn withdraw(
        &mut self,
        view: &TickView<'_>,
        source: &Source,
        holders: &mut Holders<'_>,
    ) {
        let mut withdraw = |presence: &mut Self, actor| {
            let is_live = view.actors[actor].life().is_live();
            let reason = if is_live { Removal::OutOfRelevancy } else { Removal::Destroyed };
            presence.close(view, source, holders, (actor, reason));
        };
        if self.scan == Scan::All {
            let is_out = |&actor: &_| self.status(view, actor) == Status::NotRelevant;
            let mut out = Vec::from_iter(self.sender.held().filter(is_out));
            out.sort_unstable();
            out.into_iter().for_each(|actor| withdraw(self, actor));
        } else {
            view.scene.relevancy().left(self.slot).iter().for_each(|&actor| withdraw(self, actor));
        }
    }

    /// Opens the actors that have become relevant, and closes those that end with this tick.
    /// Returns whether a tie has opened any ahead of the client's join.
    #[inline]
    pub(super) fn introduce(
        &mut self,
        view: &TickView<'_>,
        source: &Source,
        holders: &mut Holders<'_>,
    ) -> bool {
        if self.scan == Scan::EnteredAndLeft {
            self.withdraw(view, source, holders);
        }
        if std::mem::replace(&mut self.scan, Scan::Entered) == Scan::All {
            self.open_all(view, source, holders.has_farewell);
        } else if !self.is_loading(view) {
            let entered = view.scene.relevancy().entered(self.slot);
            entered.iter().for_each(|&actor| self.open(view, source, actor));
        }
        let listed = self.facts_changed.len() + self.closing.len() + self.required.len();
        self.peak.note(
            listed * size_of::<(ActorIndex, Removal)>() + size_of_val(&self.held_removals[..]),
        );
        if view.tick.get().is_multiple_of(TRIM_TICKS)
            && let Some(trim) = self.peak.end_period(0)
        {
            trim.vec(&mut self.facts_changed);
            trim.vec(&mut self.closing);
            trim.vec(&mut self.required);
            trim.vec(&mut self.held_removals);
        }
        for actor in self.facts_changed.drain(..) {
            if self.sender.holds(actor) {
                self.sender.set_facts(source, actor, view.facts(self.party, self.slot, actor));
            }
        }
        while let Some(actor) = self.required.pop() {
            self.open_if_relevant(view, source, actor);
            self.sender.require(source, actor);
        }
        let is_any_early =
            self.joined.is_some() && self.is_loading(view) && self.open_tied(view, source);
        for at in 0..self.closing.len() {
            self.close(view, source, holders, self.closing[at]);
        }
        self.closing.clear();
        debug_assert!(view.journal.closing().iter().all(|it| !self.sender.holds(it.0)));
        is_any_early
    }

    fn open_all(&mut self, view: &TickView<'_>, source: &Source, has_farewell: bool) {
        let has_joined = view.roster.has_joined(self.party);
        let is_joining = has_joined && self.is_loading(view);
        if is_joining {
            self.joined = Some((view.roster.map().serial, 0));
        }
        let mut actors: Vec<_> = match has_joined {
            true => view.scene.relevancy().held(self.slot).collect(),
            false => self.sender.held().collect(),
        };
        actors.sort_unstable();
        actors.into_iter().for_each(|actor| self.open(view, source, actor));
        if is_joining && let CatchUp::Knows(known) = &mut self.catch_up {
            let known = std::mem::take(known);
            // These removals could overtake a leave, and that player can still read what it owned.
            for &id in known.iter().filter(|_| !has_farewell) {
                let goes_on = |&row: &ActorIndex| {
                    self.sender.holds(row) || view.actors[row].life() == Life::Replicated
                };
                let row = view.actors.find(id).filter(goes_on);
                self.sender.inherit(source, id, row);
            }
            self.most_held = self.most_held.max(known.len());
            self.sender.retie(source);
            self.catch_up = CatchUp::Names(known);
        }
    }

    /// A client that is loading goes on getting the actors that it kept, and so needs what is tied to them.
    /// Returns whether it has opened any.
    #[cold]
    fn open_tied(&mut self, view: &TickView<'_>, source: &Source) -> bool {
        let count = self.sender.held().len();
        let mut held = Vec::from_iter(source.just_tied().filter(|&it| self.sender.holds(it)));
        held.sort_unstable();
        held.dedup();
        while let Some(actor) = held.pop() {
            let others = source.just_tied_to(actor);
            held.extend(others.filter(|&other| self.open_if_relevant(view, source, other)));
        }
        self.sender.held().len() > count
    }

    /// Returns whether it has opened it.
    #[inline]
    fn open_if_relevant(
        &mut self,
        view: &TickView<'_>,
        source: &Source,
        actor: ActorIndex,
    ) -> bool {
        if self.sender.holds(actor) || self.status(view, actor) == Status::NotRelevant {
            return false;
        }
        self.open(view, source, actor);
        self.sender.holds(actor)
    }

    #[inline]
    fn open(&mut self, view: &TickView<'_>, source: &Source, actor: ActorIndex) {
        if view.actors[actor].life().is_replicated() {
            self.sender.enter(source, actor, view.facts(self.party, self.slot, actor));
        }
    }

    fn close(
        &mut self,
        view: &TickView<'_>,
        source: &Source,
        holders: &mut Holders<'_>,
        (actor, reason): (ActorIndex, Removal),
    ) {
        let calls = holders.calls.take_outstanding(holders.link, view.actors[actor].id);
        if calls.is_none() && !holders.has_farewell {
            self.sender.leave(source, actor, reason);
        } else if let Some(hold) = self.sender.leave_with_hold(source, actor, reason) {
            self.held_removals.push((hold, calls.unwrap_or_default()));
            self.peak.note(size_of_val(&self.held_removals[..]));
        }
    }

    /// Lets the removals go whose calls have been taken.
    #[inline]
    pub(super) fn release_removals(&mut self, link: &Link) {
        if !self.held_removals.is_empty() {
            let due = self.held_removals.extract_if(.., |(_, calls)| calls.is_complete(link));
            due.for_each(|(hold, _)| self.sender.release(hold));
        }
    }

    /// Names the actors that the client has from the map or from a lost link, and that are gone.
    /// One whose own end is on its way must not end before that, and then again.
    #[inline]
    pub(super) fn report_destroyed(&mut self, view: &TickView<'_>, link: &mut Link) {
        let (sender, map) = (&self.sender, view.roster.map().serial);
        let Some((_, told)) = self.joined.as_mut().filter(|(joined, _)| *joined == map) else {
            return;
        };
        if *told < view.placed_gone.len() {
            let settled = view.placed_gone[*told..]
                .iter()
                .copied()
                .take_while(|&actor| !sender.is_leaving(actor));
            *told += name_in_batches(link, settled, ToClient::Destroyed);
        }
        match &mut self.catch_up {
            CatchUp::Done => {}
            &mut CatchUp::Told(count) => {
                if link.taken_by_peer(CONTROL_LANE) >= count {
                    (self.catch_up, self.inherited) = (CatchUp::Done, Vec::new());
                }
            }
            // What is said here would take those copies away ahead of their ties.
            _ if sender.is_removing_inherited() => {}
            CatchUp::Knows(known) | CatchUp::Names(known) => {
                let is_sent = |actor| {
                    view.actors
                        .find(actor)
                        .is_some_and(|row| view.actors[row].life() == Life::Replicated)
                };
                known.retain(|&actor| !is_sent(actor) && !sender.is_leaving(actor));
                known.drain(..name_in_batches(link, known.iter().copied(), ToClient::Destroyed));
                if known.is_empty() {
                    self.catch_up = CatchUp::Awaits(sender.held().collect());
                }
            }
            CatchUp::Awaits(awaited) => {
                awaited.retain(|&actor| sender.holds(actor) && !sender.is_confirmed(actor));
                if awaited.is_empty()
                    && let Ok(count) = push_control(link, &ToClient::Resume(ResumeNotice::CaughtUp))
                {
                    self.catch_up = CatchUp::Told(count);
                }
            }
        }
    }
}

/// Returns how many of them it has named.
pub(super) fn name_in_batches(
    link: &mut Link,
    mut actors: impl Iterator<Item = ActorId>,
    message: impl Fn(Vec<ActorId>) -> ToClient,
) -> usize {
    let mut named = 0;
    while link.queued_bytes() < DESTROYED_BACKLOG_BYTES {
        let some = Vec::from_iter(actors.by_ref().take(DESTROYED_PER_MESSAGE));
        let count = some.len();
        if count == 0 || push_control(link, &message(some)).is_err() {
            break;
        }
        named += count;
        if count < DESTROYED_PER_MESSAGE {
            break;
        }
    }
    named
}
