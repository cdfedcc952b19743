//! What the server keeps for one connection, and that connection's part in each step of a tick.

use super::control::{ControlLane, MESSAGES_PER_RECEIVE};
use super::level_errands::LevelErrands;
use super::packets::{Packets, Scratch, Sources};
use super::presence::{Holders, Presence};
use super::watch::Watch;
use crate::authority::{Authority, LinkFigures, Mail, Posted, TickView};
use crate::context::{Context, Counterpart};
use crate::limits::CONTROL_BYTES;
use crate::login::PartyId;
use crate::queue::{Origin, Queued};
use crate::session::{MapNotice, ToClient};
use crate::time::SharedScreen;
use crate::wire::{Assembled, Section, Sections, Shares, WriteAssembler, close};
use crate::{ConnectionStats, LeaveReason, Limits, Warning};
use repnet_netcore::link::{Disposition, Link};
use repnet_netcore::secure::Connection;
use repnet_netcore::{ActorId, ActorIndex, ConnectionSlot};
use repnet_relevancy::Status;
use repnet_reppropagate::{Intake, Sender, Source};
use repnet_rpc::{Admission, CallTable, DropCounts, DropReason, Inbox, Incoming};
use repnet_rpc::{Outbox, Outgoing, is_answer};
use smallvec::SmallVec;
use std::sync::Arc;
use std::time::Duration;

/// A call on its way to one connection.
struct Delivery<'a> {
    call: &'a Outgoing,
    /// Its place among the posted calls.
    place: usize,
    actor: Option<ActorIndex>,
    /// The game could not be told of a full queue as it made the call.
    is_shared: bool,
}

#[derive(Debug)]
pub(super) struct Peer {
    slot: ConnectionSlot,
    party: PartyId,
    lanes: u8,
    control: ControlLane,
    presence: Presence,
    /// While there are any.
    level_errands: Option<Box<LevelErrands>>,
    packets: Packets,
    /// If the protocol interpolates.
    watch: Option<Watch>,
    outbox: Outbox,
    inbox: Inbox,
    write_parts: WriteAssembler,
    /// The calls that it has dropped, and why it was cut off, since its last [report](Self::report).
    drops: DropCounts,
    cut_off: Option<Box<LeaveReason>>,
    /// The reliable calls that were made for it while its link was closing.
    late_calls: u32,
    /// Those of the dropped calls whose actor was not here. A request among them is refused.
    misdirected: Vec<Outgoing>,
    has_warned_of_path: bool,
}

impl Peer {
    pub(super) fn new(
        now: Duration,
        (slot, party): (ConnectionSlot, PartyId),
        limits: &Limits,
        lanes: u8,
        shares: Shares,
    ) -> Self {
        Self {
            slot,
            party,
            lanes,
            control: ControlLane::new(now, limits),
            presence: Presence::new(slot, party),
            level_errands: None,
            packets: Packets::new(shares),
            watch: None,
            outbox: Outbox::new(&limits.for_calls()),
            inbox: Inbox::new(&limits.for_calls()),
            write_parts: WriteAssembler::default(),
            drops: DropCounts::default(),
            cut_off: None,
            late_calls: 0,
            misdirected: Vec::new(),
            has_warned_of_path: false,
        }
    }

    /// For a client that interpolates: keeps `screen` up with what that client is shown.
    pub(super) fn watch(&mut self, screen: Arc<SharedScreen>) {
        self.presence.sender_mut().set_repeats_ends(true);
        self.watch = Some(Watch::new(screen, self.presence.sender_mut()));
    }

    #[inline]
    pub(super) fn slot(&self) -> ConnectionSlot {
        self.slot
    }

    #[inline]
    pub(super) fn presence(&self) -> &Presence {
        &self.presence
    }

    #[inline]
    pub(super) fn presence_mut(&mut self) -> &mut Presence {
        &mut self.presence
    }

    #[inline]
    pub(super) fn sender(&self) -> &Sender {
        self.presence.sender()
    }

    pub(super) fn stats(
        &self,
        (authority, cx): (&Authority, &Context),
        link: &Link,
    ) -> Option<ConnectionStats> {
        let (sender, drops) = (self.sender(), authority.post().drops_of(self.party)?);
        let (actors_waiting, longest_wait_ticks) =
            sender.put_off().fold((0, 0), |(count, most), (_, ticks)| (count + 1, ticks.max(most)));
        let (loans, writes) = authority.loans().figures_of(self.party);
        Some(ConnectionStats {
            loans,
            writes,
            state_queue_bytes: sender.frozen_bytes(),
            actors_held: sender.held().len(),
            actors_waiting,
            longest_wait_ticks,
            actors_waiting_for_ties: sender.waiting_for_ties().count(),
            levels: authority.roster().levels().held_by(self.party).count(),
            requests_asked: cx.requests.asked_of(Counterpart::Client(self.party)),
            requests_owed: cx.requests.owed_to(Counterpart::Client(self.party)),
            revision: sender.revision(),
            unconfirmed_calls: self.figures(link).unconfirmed_calls,
            ..ConnectionStats::of_calls(link, &self.outbox, self.lanes, drops)
        })
    }

    /// Closes the connection at once, without waiting for what is on its way.
    #[cold]
    fn cut_off(&mut self, now: Duration, link: &mut Link, reason: LeaveReason) {
        if link.is_open() {
            close(link, now, &reason);
        }
        self.cut_off.get_or_insert(reason.into());
    }

    fn figures(&self, link: &Link) -> LinkFigures {
        let unconfirmed_calls = Outbox::unconfirmed(link, self.lanes) + u64::from(self.late_calls);
        LinkFigures {
            queued_bytes: link.queued_bytes(),
            unconfirmed_calls,
            round_trip: link.round_trip(),
        }
    }

    /// Hands the authority the connection's figures, its dropped calls and any cut-off.
    #[inline]
    pub(super) fn report(&mut self, authority: &mut Authority, cx: &mut Context, link: &Link) {
        authority.post_mut().report(self.party, self.figures(link), &mut self.drops);
        if !self.misdirected.is_empty() {
            for call in std::mem::take(&mut self.misdirected) {
                cx.requests.not_sent(
                    Counterpart::Client(self.party),
                    &call,
                    DropReason::NoSuchActor,
                );
            }
            cx.tell_outcomes();
        }
        // One that has no player yet is nobody that the game could do anything about.
        if link.is_path_narrow()
            && !self.has_warned_of_path
            && let Some(&player) = authority.roster().members(self.party).first()
        {
            self.has_warned_of_path = true;
            let datagram_bytes = link.stats().datagram_bytes;
            cx.queue.warn(Warning::NarrowPath { player: Some(player), datagram_bytes });
        }
        if let Some(reason) = self.cut_off.take() {
            authority.edit_roster(cx, |roster| roster.expel(self.party, &reason));
        }
    }

    /// Lets go of a connection that has ended.
    pub(super) fn end(
        mut self,
        now: Duration,
        authority: &mut Authority,
        cx: &mut Context,
        reason: &LeaveReason,
    ) {
        self.outbox.abandon(&mut self.drops);
        authority.post_mut().add_drops(&self.drops);
        authority.disconnect(cx, self.party, now, reason, self.presence.known_actors());
    }

    // Receiving.

    /// An error is a violation.
    pub(super) fn read_payload<W>(
        &mut self,
        now: Duration,
        (authority, cx): (&mut Authority, &mut Context),
        table: &CallTable<W>,
        payload: &[u8],
    ) -> Result<Disposition, LeaveReason> {
        let (mut sections, mut is_taken) = (Sections::from_client(payload), true);
        while let Some(section) = sections.next().map_err(LeaveReason::violation)? {
            let mut takes = |writes| {
                let intake = authority.receive_writes(cx, self.party, writes);
                intake.map(|intake| intake != Intake::Refused).map_err(LeaveReason::violation)
            };
            match section {
                Section::State(writes) => is_taken &= takes(writes)?,
                Section::WritePart(part) => {
                    is_taken &= match self.write_parts.add(part).map_err(LeaveReason::violation)? {
                        Assembled::Whole(writes) => takes(writes)?,
                        Assembled::Kept => true,
                        Assembled::Early => false,
                    }
                }
                Section::Inputs(inputs) => {
                    self.watch
                        .iter_mut()
                        .filter(|_| !inputs.is_empty())
                        .for_each(Watch::note_action);
                    authority
                        .receive_inputs(cx, self.party, inputs)
                        .map_err(LeaveReason::violation)?
                }
                Section::Call(_) if !self.inbox.admit_unreliable(now) => {
                    self.drops.add(DropReason::RateLimited)
                }
                Section::Call(_) if cx.queue.is_full() => self.drops.add(DropReason::QueueFull),
                Section::Call(envelope) => {
                    let call = table.decode_with_max_nesting(envelope, cx.limits.nesting);
                    self.queue_call(authority, cx, call.map_err(LeaveReason::violation)?)?;
                }
            }
        }
        Ok(if is_taken { Disposition::Accept } else { Disposition::Refuse })
    }

    /// Passes on the reliable calls that can run.
    #[inline]
    pub(super) fn read_calls<W>(
        &mut self,
        now: Duration,
        (authority, cx): (&mut Authority, &mut Context),
        table: &CallTable<W>,
        link: &mut Link,
    ) {
        while link.ready_lane_mask() != 0 && !cx.queue.is_full() {
            let queued =
                match self.inbox.next_reliable(now, link, table, &mut self.drops, |_, _| true) {
                    Ok(Some(call)) => self.queue_call(authority, cx, call),
                    Ok(None) => break,
                    Err(error) => Err(LeaveReason::violation(error)),
                };
            if let Err(reason) = queued {
                self.cut_off(now, link, reason);
                break;
            }
        }
        if self.watch.as_mut().is_some_and(|it| it.needs_verdicts(self.presence.sender_mut())) {
            self.update_screen(authority, link);
        }
        self.report(authority, cx, link);
    }

    /// Takes the acks that came with this tick's inputs and calls, before the game rewinds for those.
    #[inline(never)]
    fn update_screen(&mut self, authority: &Authority, link: &mut Link) {
        self.take_verdicts(link);
        if let Some(watch) = &self.watch {
            let mut players = authority.roster().members(self.party).iter();
            watch.look(|| players.find_map(|&player| authority.time().newest_seen(player)));
        }
    }

    fn queue_call(
        &mut self,
        authority: &Authority,
        cx: &mut Context,
        call: Incoming,
    ) -> Result<(), LeaveReason> {
        let admission = Admission::from_client(&[]).max_call_bytes(cx.limits.client_call_bytes);
        let admission = admission.revision(self.sender().revision().unwrap_or(u32::MAX));
        admission.screen(&call).map_err(LeaveReason::violation)?;
        let callers = authority.roster().callers(self.party);
        let received = cx.requests.receive(Counterpart::Client(self.party), call);
        let Some(call) = received.map_err(LeaveReason::violation)? else {
            cx.tell_outcomes();
            return Ok(());
        };
        if callers.is_empty() {
            self.drops.add(DropReason::NotJoined);
            call.reject(DropReason::NotJoined);
        } else {
            self.watch.iter_mut().for_each(Watch::note_action);
            let tick = cx.marks.read_stamp(&call).0.min(cx.tick);
            cx.queue.push(Queued::Call(call, Origin::Client(callers), tick));
        }
        Ok(())
    }

    /// Hands the roster what the client has said. Returns the party that it has begun to resume, if any.
    #[inline]
    pub(super) fn read_control_lane(
        &mut self,
        now: Duration,
        (authority, cx): (&mut Authority, &mut Context),
        connection: &mut Connection,
    ) -> Option<PartyId> {
        if self.control.awaits_tear_offs() {
            self.take_verdicts(connection.link_mut());
        }
        let mut resumed = None;
        for _ in 0..MESSAGES_PER_RECEIVE {
            if !connection.link().is_open() {
                break;
            } else if cx.queue.is_full() {
                self.control.postpone_deadline(now, &cx.limits);
                break;
            }
            let from = (self.party, self.presence.sender());
            let heard =
                match self.control.next(now, &authority.view(cx), from, connection.link_mut()) {
                    Ok(Some(message)) => authority.edit_roster(cx, |roster| {
                        roster.hear(self.party, connection.ip(), message)
                    }),
                    Ok(None) => break,
                    Err(reason) => Err(reason),
                };
            match heard {
                Ok(party) => resumed = resumed.or(party),
                Err(reason) => {
                    self.cut_off(now, connection.link_mut(), reason);
                    self.report(authority, cx, connection.link());
                }
            }
        }
        resumed
    }

    /// Left until the sender is needed anyway, so that a tick fetches its memory only once.
    #[inline]
    pub(super) fn take_verdicts(&mut self, link: &mut Link) {
        while let Some((packet, verdict)) = link.poll_verdict() {
            self.presence.sender_mut().verdict(packet, verdict);
            self.packets.verdict(packet, verdict);
            if let Some(watch) = &self.watch {
                watch.take_receipts(self.presence.sender_mut());
            }
        }
    }

    // Sending.

    /// Takes calls that are addressed to this connection. `first_place` is among the posted ones.
    pub(super) fn send_calls(
        &mut self,
        now: Duration,
        view: &TickView<'_>,
        link: &mut Link,
        (first_place, calls): (usize, &[Posted]),
        is_shared: bool,
    ) {
        for (place, Posted { call, .. }) in (first_place..).zip(calls) {
            let actor = call.actor().and_then(|actor| view.actors.find(actor));
            // An actor that is only now leaving the connection still gets there, frozen.
            let is_absent = |actor| {
                self.presence.status(view, actor) == Status::NotRelevant
                    && !self.sender().holds(actor)
            };
            if call.actor().is_some()
                && is_answer(call.as_bytes())
                && !actor.is_some_and(|actor| self.will_have(view, actor))
            {
                // A reply can come long after its request, and goes whatever became of the actor.
                let call = &call.without_actor();
                self.deliver(now, view, link, Delivery { call, place, actor: None, is_shared });
            } else if actor.is_some_and(is_absent) {
                self.drops.add(DropReason::NoSuchActor);
                self.misdirected.push(call.clone());
            } else {
                self.deliver(now, view, link, Delivery { call, place, actor, is_shared });
            }
        }
    }

    /// Takes a multicast on an actor that it holds, unless it only lingers here.
    #[inline]
    pub(super) fn send_multicast(
        &mut self,
        now: Duration,
        view: &TickView<'_>,
        link: &mut Link,
        (place, call): (usize, &Outgoing),
        (actor, status): (ActorIndex, Status),
    ) {
        let is_reached = match status {
            Status::Relevant => true,
            Status::Lingering => {
                call.declaration().reliable && call.declaration().reaches_lingering
            }
            _ => false,
        };
        if is_reached && self.presence.will_hold(view, actor) {
            self.deliver(
                now,
                view,
                link,
                Delivery { call, place, actor: Some(actor), is_shared: true },
            );
        }
    }

    #[inline(always)]
    fn deliver(
        &mut self,
        now: Duration,
        view: &TickView<'_>,
        link: &mut Link,
        delivery: Delivery<'_>,
    ) {
        let (Delivery { call, place, actor, is_shared }, limit_bytes) =
            (delivery, view.limits.queued_bytes);
        if !link.is_open() {
            self.late_calls = self.late_calls.saturating_add(call.declaration().reliable.into());
            self.drops.add(DropReason::NotJoined);
        } else if self.lacks(call) {
            self.drops.add(DropReason::NotInRevision);
        } else if call.declaration().reliable {
            let awaited = (call.awaits().len() != 0).then(|| self.require_awaited(view, call));
            self.presence.require(actor);
            // A transfer that fills the queue to its limit must not make the next multicast fatal.
            let headroom = (limit_bytes / 8).min(CONTROL_BYTES / 2);
            let is_full =
                link.queued_bytes() + call.as_bytes().len() > limit_bytes.saturating_add(headroom);
            let awaited = awaited.as_deref().unwrap_or_default();
            if (is_shared && is_full) || self.outbox.push_reliable(link, call, awaited).is_err() {
                self.cut_off(now, link, LeaveReason::TooSlow);
            }
        } else if actor.is_some_and(|actor| view.actors[actor].life().is_closing()) {
            // The lane keeps the actor's last state in front of the call, and its removal behind.
            if self.outbox.push_overflow(link, call, &mut self.drops) {
                self.presence.require(actor);
            }
        } else {
            let room_bytes = limit_bytes.saturating_sub(self.outbox.unreliable_bytes());
            if !self.packets.add_call(place, call.as_bytes().len(), room_bytes) {
                self.drops.add(DropReason::QueueFull);
            }
        }
    }

    #[inline(always)]
    fn lacks(&self, call: &Outgoing) -> bool {
        let since = call.declaration().since;
        since != 0 && self.sender().revision().is_some_and(|spoken| spoken < since)
    }

    /// Whether the client can be given the actor's state of this tick, or its last.
    fn will_have(&self, view: &TickView<'_>, actor: ActorIndex) -> bool {
        self.sender().holds(actor) || self.is_sent(view, actor)
    }

    /// A client that is loading is sent such an actor too, if a call waits for it.
    fn is_sent(&self, view: &TickView<'_>, actor: ActorIndex) -> bool {
        view.actors[actor].life().is_replicated()
            && self.presence.status(view, actor) != Status::NotRelevant
    }

    /// Those of the actors that a call names which the client will have.
    fn require_awaited(&mut self, view: &TickView<'_>, call: &Outgoing) -> SmallVec<[ActorId; 4]> {
        let mut awaited = SmallVec::new();
        for named in call.awaits() {
            if let Some(actor) = view.actors.find_live(named)
                && self.is_sent(view, actor)
            {
                awaited.push(named);
                self.presence.require(Some(actor));
            }
        }
        awaited
    }

    pub(super) fn take_mail(&mut self, now: Duration, cx: &Context, link: &Link, mail: Mail) {
        if mail.needs_review {
            self.presence.review();
        }
        self.presence.note_changed_facts(&mail.facts_changed);
        for errand in mail.level_errands {
            self.level_errands.get_or_insert_default().add(errand);
        }
        for notice in mail.notices {
            // A client drops its levels with the map, and cannot yet have any of the new one.
            self.level_errands.take_if(|_| matches!(notice, ToClient::Map(_)));
            if let ToClient::Map(MapNotice { revision: Some(revision), .. }) = notice {
                self.presence.sender_mut().set_revision(revision);
            }
            // The client completes a join once it has the controller.
            if let ToClient::Joined { joins, .. } = &notice {
                joins
                    .iter()
                    .for_each(|join| self.presence.require(cx.store.actors.find(join.controller)));
            }
            self.control.post(now, &cx.limits, (link, self.lanes), notice);
        }
    }

    /// Comes before the capture, so that an actor which leaves takes no later value with it.
    #[inline]
    pub(super) fn withdraw_actors(
        &mut self,
        now: Duration,
        view: &TickView<'_>,
        source: &Source,
        link: &mut Link,
    ) {
        let has_farewell = || self.control.has_farewell();
        if self.presence.withdraws_early(view, || self.outbox.has_outstanding() || has_farewell()) {
            let has_farewell = has_farewell();
            self.take_verdicts(link);
            self.presence.withdraw(
                view,
                source,
                &mut Holders { calls: &mut self.outbox, link, has_farewell },
            );
        }
        if self.presence.is_too_far_behind(view.limits) {
            self.cut_off(now, link, LeaveReason::TooSlow);
        }
    }

    #[cold]
    fn run_level_errands(&mut self, now: Duration, view: &TickView<'_>, link: &mut Link) {
        let Some(mut errands) = self.level_errands.take() else { return };
        match errands.run(view, (self.party, self.sender()), self.presence.is_caught_up(view), link)
        {
            Ok(()) => self.level_errands = Some(errands).filter(|errands| !errands.is_empty()),
            Err(reason) => self.cut_off(now, link, reason),
        }
    }

    /// Writes this tick's packets, on any thread. Returns whether it has something to [report](Self::report).
    #[inline]
    pub(super) fn write(
        &mut self,
        now: Duration,
        view: &TickView<'_>,
        source: &Source,
        scratch: &mut Scratch,
        to: &mut Connection,
    ) -> bool {
        let link = to.link_mut();
        self.take_verdicts(link);
        let has_farewell = self.control.has_farewell();
        let has_early_spawns = self.presence.introduce(
            view,
            source,
            &mut Holders { calls: &mut self.outbox, link, has_farewell },
        );
        if let Err(reason) = self.control.flush(
            now,
            view,
            (self.party, self.presence.sender()),
            has_early_spawns,
            link,
        ) {
            self.cut_off(now, link, reason);
        }
        if !self.control.has_farewell() {
            self.presence.release_removals(link);
        }
        self.presence.report_destroyed(view, link);
        if self.level_errands.is_some() {
            self.run_level_errands(now, view, link);
        }

        let (slot, fences) = (self.slot, self.control.open_fences(link));
        let (sender, outbox, drops) =
            (self.presence.sender_mut(), &mut self.outbox, &mut self.drops);
        let from = Sources { view, source, slot, sender, outbox, drops, fences };
        let is_backlogged = self.packets.write(now, from, scratch, to);
        if let Some(watch) = &mut self.watch {
            watch.end_tick(view.tick, is_backlogged, self.presence.sender_mut());
        }
        self.drops.total() != 0
            || self.cut_off.is_some()
            || view.post.figures(self.party) != self.figures(to.link())
    }
}
