//! What a client reads and writes on one link. A resume starts another.

use crate::context::{Context, Counterpart};
use crate::replica::Replica;
use crate::session::{ToClient, ToServer};
use crate::store::LoanKey;
use crate::wire::{
    MAX_SPLIT_BYTES, Packer, Payload, PerClass, Section, Sections, Shares, WriteSplitter, close,
    push_control, take_control,
};
use crate::{ConnectionStats, LeaveReason, Limits, Protocol, Warning};
use repnet_netcore::link::{Disposition, Link};
use repnet_netcore::secure::{self, Connection};
use repnet_netcore::{DecodeError, Tick};
use repnet_reppropagate::Intake;
use repnet_reppropagate::loan::Borrower;
use repnet_rpc::{Admission, DropCounts, DropReason, Inbox, Incoming, Outbox, Receipt};
use std::time::Duration;

/// A correct server never leaves this many logouts waiting.
const MAX_LOGOUTS: usize = 4096;

pub(super) struct Exchange {
    protocol: Protocol,
    outbox: Outbox,
    inbox: Inbox,
    shares: Shares,
    payload: Payload,
    splitter: WriteSplitter,
    /// The newest that a packet has brought.
    tick: Option<Tick>,
    /// Each waits for the calls that were made before it.
    logouts: Vec<(ToServer, Receipt)>,
    /// Once the session has ended, when the link is closed even if its last calls are not taken.
    closes_at: Option<Duration>,
    has_warned_of_path: bool,
}

/// Only a faulty server sends what cannot be read, so that ends the session.
type Read<T> = Result<T, LeaveReason>;

fn faulty(error: DecodeError) -> LeaveReason {
    LeaveReason::violation(error)
}

impl Exchange {
    pub(super) fn new(protocol: &Protocol, limits: &Limits) -> Self {
        let mut calls = limits.for_calls();
        calls.calls_per_second = None;
        Self {
            protocol: protocol.clone(),
            outbox: Outbox::new(&calls),
            inbox: Inbox::new(&calls),
            shares: Shares::with_default_weights(),
            payload: Payload::default(),
            splitter: WriteSplitter::default(),
            tick: None,
            logouts: Vec::new(),
            closes_at: None,
            has_warned_of_path: false,
        }
    }

    fn lanes(&self) -> u8 {
        self.protocol.0.calls.lanes()
    }

    pub(super) fn stats(&self, link: &Link, drops: &DropCounts) -> ConnectionStats {
        ConnectionStats::of_calls(link, &self.outbox, self.lanes(), drops)
    }

    /// The reliable calls that the server has not taken, sent or not.
    pub(super) fn unconfirmed_calls(&self, replica: &Replica, link: Option<&Link>) -> u64 {
        let unsent = replica.posted().iter().filter(|call| call.declaration().reliable).count();
        link.map_or(0, |link| Outbox::unconfirmed(link, self.lanes())) + unsent as u64
    }

    // Receiving.

    #[inline]
    pub(super) fn read_payload(
        &mut self,
        replica: &mut Replica,
        cx: &mut Context,
        payload: &[u8],
    ) -> Read<Disposition> {
        let Some((stamp, mut sections)) =
            Sections::from_server(payload, self.tick).map_err(faulty)?
        else {
            return Ok(Disposition::Refuse);
        };
        let tick = stamp.tick();
        self.tick = self.tick.max(Some(tick));
        replica.begin_packet(cx, tick, stamp.fences()).map_err(faulty)?;
        if replica.session().has_ended() || sections.is_empty() {
            return Ok(Disposition::Accept);
        }
        // Refused state is sent again, so a game that is behind on its events loses none.
        let (mut is_refused, mut has_taken) = (cx.queue.is_full(), false);
        while let Some(section) = sections.next().map_err(faulty)? {
            match section {
                Section::Inputs(inputs) => {
                    let (set, rate) = (replica.time_mut().predicted_mut(), cx.rate());
                    set.receive_inputs(&cx.marks, inputs, cx.tick, rate).map_err(faulty)?
                }
                Section::WritePart(_) => {
                    return Err(faulty(DecodeError::Invalid("kind of section")));
                }
                Section::State(_) if is_refused => {}
                Section::State(chunk) => {
                    let intake = replica.read_state(cx, tick, chunk).map_err(faulty)?;
                    (is_refused, has_taken) = (intake == Intake::Refused, true);
                }
                Section::Call(_) if is_refused => replica.drops_mut().add(DropReason::QueueFull),
                Section::Call(envelope) => self.read_unreliable(replica, cx, envelope)?,
            }
        }
        if is_refused && has_taken {
            replica.receiver_mut().unacknowledged(tick);
        }
        Ok(if is_refused { Disposition::Refuse } else { Disposition::Accept })
    }

    fn read_unreliable(
        &self,
        replica: &mut Replica,
        cx: &mut Context,
        envelope: &[u8],
    ) -> Read<()> {
        let call = self
            .protocol
            .0
            .calls
            .decode_with_max_nesting(envelope, cx.limits.nesting)
            .map_err(faulty)?;
        if call.actor().is_some_and(|actor| replica.receiver().state_tick(actor).is_none()) {
            replica.drops_mut().add(DropReason::NoSuchActor);
            return Ok(());
        }
        queue_call(replica, cx, call, envelope)
    }

    /// Calls come before the control lane, so that those made before a kick run before it, and
    /// again after it, for those that waited for a join.
    pub(super) fn read_lanes(
        &mut self,
        now: Duration,
        replica: &mut Replica,
        cx: &mut Context,
        link: &mut Link,
    ) -> Read<()> {
        while let Some((packet, verdict)) = link.poll_verdict() {
            replica.borrowings_mut().borrower_mut().verdict(packet, verdict);
        }
        replica.report_queued_bytes(link.queued_bytes());
        if link.is_path_narrow() && !std::mem::replace(&mut self.has_warned_of_path, true) {
            let datagram_bytes = link.stats().datagram_bytes;
            cx.queue.warn(Warning::NarrowPath { player: None, datagram_bytes });
        }
        self.read_calls(now, replica, cx, link)?;
        loop {
            replica.pass_fences(cx);
            // What a lost link still holds is out of date, and the next link says it again.
            if cx.queue.is_full() || replica.session().is_link_closed() {
                break;
            }
            let Some(message) = take_control(link).map_err(faulty)? else { break };
            if let ToClient::Map(notice) = &message {
                self.take_revision(notice.revision, replica, cx).map_err(faulty)?;
            }
            replica.hear(cx, message, &self.protocol.0.manifests).map_err(faulty)?;
        }
        if self.logouts.len() > MAX_LOGOUTS {
            return Err(faulty(DecodeError::Invalid("count of joins")));
        }
        self.read_calls(now, replica, cx, link)
    }

    /// Each map comes with the revision. The first comes before any state, and the others repeat it.
    fn take_revision(
        &self,
        named: Option<u32>,
        replica: &mut Replica,
        cx: &Context,
    ) -> Result<(), DecodeError> {
        let (types, spoken) = (&self.protocol.0, replica.borrowings().revision());
        let is_first = spoken.is_none() && replica.receiver().table_entries() == 0;
        if !types.manifests.speaks(named) || (named != spoken && !is_first) {
            return Err(DecodeError::Invalid("revision"));
        }
        if named.is_some() && is_first {
            replica.begin_link(cx, named);
        }
        Ok(())
    }

    fn read_calls(
        &mut self,
        now: Duration,
        replica: &mut Replica,
        cx: &mut Context,
        link: &mut Link,
    ) -> Read<()> {
        let table = &self.protocol.0.calls;
        let (is_tapped, mut envelope) = (replica.tap_mut().is_on(), Vec::new());
        while replica.takes_calls(cx)
            && let (receiver, drops) = replica.receiver_and_drops()
            && let Some(call) = self
                .inbox
                .next_reliable_with(
                    now,
                    link,
                    table,
                    drops,
                    |actor, tick| receiver.covers(actor, tick),
                    |bytes| {
                        if is_tapped {
                            bytes.clone_into(&mut envelope)
                        }
                    },
                )
                .map_err(faulty)?
        {
            queue_call(replica, cx, call, &envelope)?;
        }
        Ok(())
    }

    // Sending.

    #[inline]
    pub(super) fn dispatch_calls(
        &mut self,
        now: Duration,
        replica: &mut Replica,
        cx: &mut Context,
        mut link: Option<&mut Link>,
    ) {
        let mut has_gap = false;
        replica.drain_posted(|call, drops| {
            match link.as_deref_mut().filter(|link| link.is_open() && !has_gap) {
                None => drops.add(DropReason::NotJoined),
                Some(link) if call.declaration().reliable => {
                    has_gap = self.outbox.push_reliable(link, &call, &[]).is_err()
                }
                Some(_) => self.outbox.push_unreliable(now, call, drops),
            }
        });
        if let Some(link) = link.filter(|_| has_gap) {
            close(link, now, &LeaveReason::TooSlow);
            replica.edit_session(cx, |session| session.end(&LeaveReason::TooSlow));
        }
    }

    /// A send with no connection.
    pub(super) fn idle(&mut self, replica: &mut Replica, cx: &mut Context) {
        self.outbox.abandon(replica.drops_mut());
        if replica.session().has_ended() {
            replica.edit_session(cx, |session| session.close_link());
        }
    }

    /// Tells the server whatever the game has done since the last send.
    #[inline]
    pub(super) fn speak(
        &mut self,
        now: Duration,
        replica: &mut Replica,
        cx: &mut Context,
        link: &mut Link,
    ) {
        if !link.is_open() {
            return;
        }
        let (lanes, ours) = (self.lanes(), &self.protocol.0.manifests);
        // The link keeps room for these few small messages.
        let say = |link: &mut Link, message: ToServer| _ = push_control(link, &message);
        replica.edit_session(cx, |session| {
            session.speak(ours, |message| match message {
                ToServer::Logout { .. } => {
                    self.logouts.push((message, Receipt::for_all(link, lanes)))
                }
                _ => say(link, message),
            });
        });
        if replica.session().has_ended() {
            let deadline = *self.closes_at.get_or_insert(now.saturating_add(cx.limits.farewell));
            if now >= deadline || Receipt::for_all(link, lanes).is_complete(link) {
                close(link, now, &LeaveReason::Quit);
            }
            return;
        }
        while let Some(at) = self.logouts.iter().position(|(_, calls)| calls.is_complete(link)) {
            say(link, self.logouts.remove(at).0);
        }
    }

    #[inline]
    pub(super) fn write_packets(
        &mut self,
        now: Duration,
        (replica, cx): (&mut Replica, &mut Context),
        to: &mut Connection,
        datagrams: &mut secure::Outbox,
    ) {
        let outbox = &mut self.outbox;
        outbox.tidy(now, to.link(), replica.drops_mut());
        let room_bytes = to.link().max_payload_bytes().saturating_sub(Section::Inputs(&[]).bytes());
        let mut packer = Packer::new(to, datagrams, &mut self.payload, now, None);
        // Inputs go first, and do not wait for the budget.
        let mut input_bytes = 0;
        replica.time_mut().write_inputs(now, room_bytes, |inputs| {
            input_bytes += packer.push_where_it_fits(Section::Inputs(inputs))
        });

        let budget = packer.link().allowance_bytes(now).map(|bytes| bytes.max(0) as usize);
        let (demand, borrowings) =
            (Shares::demand(packer.queued(outbox)), replica.borrowings_mut());
        borrowings.capture(cx, now, room_bytes.max(MAX_SPLIT_BYTES));
        let (parts, state_bytes) = if borrowings.is_due(now) && packer.link().is_open() {
            // Writes go first, on the part that they would get if they had no end. Calls get the rest.
            let parts = self.shares.allow(budget, PerClass { state: usize::MAX, ..demand });
            let from = (borrowings.borrower_mut(), &mut self.splitter);
            let bytes = push_writes(from, &mut packer, room_bytes, parts.state);
            if bytes > 0 {
                borrowings.pause(now, cx.ticks_per_second);
            }
            let rest = self.shares.allow(budget.map(|all| all.saturating_sub(bytes)), demand);
            (rest.with_calls_at_least(parts), bytes)
        } else {
            (self.shares.allow(budget, demand), 0)
        };
        packer.allow(parts);
        while let Some(call) = packer.next_unreliable(outbox) {
            let section = Section::Call(call.as_bytes());
            if packer.fits_alone(section.bytes()) {
                let cost = packer.push_where_it_fits(section);
                packer.charge_unreliable(cost);
            } else {
                packer.push_overflow(outbox, &call, replica.drops_mut());
            }
        }
        let (sent, state) = (packer.finish(), replica.borrowings().borrower().waiting());
        if input_bytes > 0 {
            packer.link().count_as_urgent(input_bytes);
        }
        self.shares.settle(
            PerClass { state: state_bytes, ..sent },
            PerClass { state, ..packer.queued(outbox) },
        );
        replica.report_queued_bytes(packer.link().queued_bytes());
    }
}

/// Returns what they cost the budget.
fn push_writes(
    (borrower, splitter): (&mut Borrower<LoanKey>, &mut WriteSplitter),
    packer: &mut Packer<'_>,
    room_bytes: usize,
    allowance_bytes: usize,
) -> usize {
    // Where a write may not fit a packet, each gets a section of its own, so that only those which
    // must are split.
    let (section_bytes, most_bytes) =
        if room_bytes < MAX_SPLIT_BYTES { (MAX_SPLIT_BYTES, 1) } else { (room_bytes, usize::MAX) };
    let mut bytes = 0;
    while let Some(section) =
        borrower.next_section(section_bytes, allowance_bytes.saturating_sub(bytes).min(most_bytes))
    {
        if packer.fits_alone(Section::State(section).bytes()) {
            bytes += packer.push_where_it_fits(Section::State(section));
        } else {
            splitter.split(section, |part| {
                bytes += packer.push_where_it_fits(Section::WritePart(part))
            });
        }
        borrower.sent(packer.number());
    }
    bytes
}

#[inline(always)]
fn queue_call(
    replica: &mut Replica,
    cx: &mut Context,
    call: Incoming,
    envelope: &[u8],
) -> Read<()> {
    let admission =
        Admission::from_server().revision(replica.session().revision().unwrap_or(u32::MAX));
    admission.screen(&call).map_err(LeaveReason::violation)?;
    if replica.tap_mut().is_on() {
        replica.tap_mut().note_call(&call, envelope);
    }
    let tick = call.tick();
    match cx.requests.receive(Counterpart::Server, call).map_err(faulty)? {
        Some(call) => replica.receive_call(cx, call),
        None => replica.receive_answer(cx, tick),
    }
    Ok(())
}
