//! What a client reads and writes on one link. A resume starts another.

use crate::context::{Context, Counterpart};
use crate::replica::Replica;
use crate::session::{ToClient, ToServer};
use crate::wire::{Packer, Payload, Section, Sections, Shares, close, push_control, take_control};
use crate::{ConnectionStats, LeaveReason, Limits, Protocol};
use repnet_netcore::link::{Disposition, Link};
use repnet_netcore::secure::{self, Connection};
use repnet_netcore::{DecodeError, Tick};
use repnet_reppropagate::{Intake, Receiver, ReceiverConfig, Registry};
use repnet_rpc::{Admission, DropCounts, DropReason, Inbox, Incoming, Outbox, Receipt};
use std::time::Duration;

/// A correct server never leaves this many logouts waiting.
const MAX_LOGOUTS: usize = 4096;

pub(super) struct Exchange {
    protocol: Protocol,
    receiver: Receiver,
    /// What the server has said that the two speak.
    revision: Option<u32>,
    outbox: Outbox,
    inbox: Inbox,
    shares: Shares,
    payload: Payload,
    /// The newest that a packet has brought.
    tick: Option<Tick>,
    /// Each waits for the calls that were made before it.
    logouts: Vec<(ToServer, Receipt)>,
    /// Once the session has ended, when the link is closed even if its last calls are not taken.
    closes_at: Option<Duration>,
}

/// Only a faulty server sends what cannot be read, so that ends the session.
type Read<T> = Result<T, LeaveReason>;

fn faulty(error: DecodeError) -> LeaveReason {
    LeaveReason::violation(error)
}

fn receiver(registry: &Registry, limits: &Limits) -> Receiver {
    let mut state = ReceiverConfig::default();
    state.max_nesting = limits.nesting;
    state.max_update_bytes = state.max_update_bytes.max(limits.actor_bytes.saturating_mul(16));
    Receiver::new(registry, state)
}

impl Exchange {
    pub(super) fn new(protocol: &Protocol, limits: &Limits) -> Self {
        let mut calls = limits.for_calls();
        calls.calls_per_second = None;
        Self {
            protocol: protocol.clone(),
            receiver: receiver(&protocol.0.catalog.registry, limits),
            revision: None,
            outbox: Outbox::new(&calls),
            inbox: Inbox::new(&calls),
            shares: Shares::with_default_weights(),
            payload: Payload::default(),
            tick: None,
            logouts: Vec::new(),
            closes_at: None,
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

    pub(super) fn table_entries(&self) -> usize {
        self.receiver.table_entries()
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
                Section::Inputs(_) => return Err(faulty(DecodeError::Invalid("kind of section"))),
                Section::State(_) if is_refused => {}
                Section::State(chunk) => {
                    let intake = self
                        .receiver
                        .read(tick, chunk, &mut replica.applier(cx))
                        .map_err(faulty)?;
                    (is_refused, has_taken) = (intake == Intake::Refused, true);
                }
                Section::Call(_) if is_refused => replica.drops_mut().add(DropReason::QueueFull),
                Section::Call(envelope) => self.read_unreliable(replica, cx, envelope)?,
            }
        }
        if is_refused && has_taken {
            self.receiver.unacknowledged(tick);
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
        if call.actor().is_some_and(|actor| self.receiver.state_tick(actor).is_none()) {
            replica.drops_mut().add(DropReason::NoSuchActor);
            return Ok(());
        }
        queue_call(replica, cx, call)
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
        while link.poll_verdict().is_some() {}
        replica.report_queued_bytes(link.queued_bytes());
        self.read_calls(now, replica, cx, link)?;
        loop {
            replica.pass_fences(cx, |controller| self.receiver.state_tick(controller).is_some());
            // What a lost link still holds is out of date, and the next link says it again.
            if cx.queue.is_full() || replica.session().is_link_closed() {
                break;
            }
            let Some(message) = take_control(link).map_err(faulty)? else { break };
            if let ToClient::Map(notice) = &message {
                self.take_revision(notice.revision, &cx.limits).map_err(faulty)?;
            }
            replica.hear(cx, message, &self.protocol.0.manifests).map_err(faulty)?;
        }
        if self.logouts.len() > MAX_LOGOUTS {
            return Err(faulty(DecodeError::Invalid("count of joins")));
        }
        self.read_calls(now, replica, cx, link)
    }

    /// Each map comes with the revision. The first comes before any state, and the others repeat it.
    fn take_revision(&mut self, named: Option<u32>, limits: &Limits) -> Result<(), DecodeError> {
        let types = &self.protocol.0;
        let is_first = self.revision.is_none() && self.receiver.table_entries() == 0;
        if !types.manifests.speaks(named) || (named != self.revision && !is_first) {
            return Err(DecodeError::Invalid("revision"));
        }
        if let Some(revision) = named.filter(|_| is_first) {
            self.receiver = receiver(&types.catalog.registry.at_revision(revision), limits);
            self.revision = named;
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
        let (table, has_state) =
            (&self.protocol.0.calls, |actor, tick| self.receiver.covers(actor, tick));
        while replica.takes_calls(cx)
            && let Some(call) = self
                .inbox
                .next_reliable(now, link, table, replica.drops_mut(), has_state)
                .map_err(faulty)?
        {
            queue_call(replica, cx, call)?;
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
        replica: &mut Replica,
        to: &mut Connection,
        datagrams: &mut secure::Outbox,
    ) {
        let outbox = &mut self.outbox;
        outbox.tidy(now, to.link(), replica.drops_mut());
        let room_bytes = to.link().max_payload_bytes().saturating_sub(Section::Inputs(&[]).bytes());
        let mut packer = Packer::new(to, datagrams, &mut self.payload, now, None);
        // Inputs go first, and do not wait for the budget.
        replica.time_mut().write_inputs(now, room_bytes, |inputs| {
            _ = packer.push_where_it_fits(Section::Inputs(inputs))
        });

        let budget = packer.link().allowance_bytes(now).map(|bytes| bytes.max(0) as usize);
        packer.allow(self.shares.allow(budget, Shares::demand(packer.queued(outbox))));
        while let Some(call) = packer.next_unreliable(outbox) {
            let section = Section::Call(call.as_bytes());
            if packer.fits_alone(section.bytes()) {
                let cost = packer.push_where_it_fits(section);
                packer.charge_unreliable(cost);
            } else {
                packer.push_overflow(outbox, &call, replica.drops_mut());
            }
        }
        self.shares.settle(packer.finish(), packer.queued(outbox));
        replica.report_queued_bytes(packer.link().queued_bytes());
    }
}

#[inline(always)]
fn queue_call(replica: &mut Replica, cx: &mut Context, call: Incoming) -> Read<()> {
    let admission =
        Admission::from_server().revision(replica.session().revision().unwrap_or(u32::MAX));
    admission.screen(&call).map_err(LeaveReason::violation)?;
    let tick = call.tick();
    match cx.requests.receive(Counterpart::Server, call).map_err(faulty)? {
        Some(call) => replica.receive_call(cx, call),
        None => replica.receive_answer(cx, tick),
    }
    Ok(())
}
