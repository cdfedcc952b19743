use super::connection::id_in;
use super::gate::Gate;
use super::handshake::is_handshake;
use super::inbox::Inbox;
use super::outbox::{Outbox, Peer};
use super::slots::{ListenerSlot, Slots};
use super::waiter::Waiter;
use super::{Connection, Entropy, ListenerConfig, ListenerStats};
use super::{PublicKey, ServerKey, SetupError};
use crate::link::{CloseReason, Disposition, Micros, Packet, PathToken, SendError, Sent};
use crate::transport::{Datagrams, Transport};
use crate::{ConnectionSlot, prefetch};
use std::collections::VecDeque;
use std::time::Duration;
use std::{fmt, io};
use tracing::{debug, trace};

const CHALLENGE_INTERVAL: Micros = 50_000;

/// A change in a [`Listener`]'s connections.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ListenerEvent {
    /// A client has completed the handshake.
    #[non_exhaustive]
    Connected {
        /// The slot that it was given.
        slot: ConnectionSlot,
    },
    /// A connection has ended. It stays readable, and keeps its slot, until it is
    /// [released](Listener::release).
    #[non_exhaustive]
    Closed {
        /// Its slot.
        slot: ConnectionSlot,
        /// Why it ended.
        reason: CloseReason,
    },
}

/// Accepts connections on any number of transports.
///
/// A stranger is sent fewer bytes than it sent and costs no memory until it has shown that it
/// receives at its address. It gets a slot once it has shown that it holds the keys.
pub struct Listener {
    transports: Vec<Box<dyn Transport>>,
    gate: Gate,
    slots: Slots,
    events: VecDeque<ListenerEvent>,
    outbox: Outbox,
    inbox: Inbox,
    waiter: Waiter,
    scratch: Vec<u8>,
}

impl Listener {
    /// A listener with no transport yet.
    ///
    /// # Errors
    ///
    /// A setting is out of range, or the operating system gave no random bytes.
    pub fn new(config: ListenerConfig, key: ServerKey) -> Result<Self, SetupError> {
        Self::with_entropy(config, key, Entropy::os())
    }

    /// Like [`new`](Self::new), with this source of randomness.
    ///
    /// # Errors
    ///
    /// Those of `new`.
    pub fn with_entropy(
        config: ListenerConfig,
        key: ServerKey,
        entropy: Entropy,
    ) -> Result<Self, SetupError> {
        config.validate()?;
        Ok(Self {
            transports: Vec::new(),
            slots: Slots::new(config.max_connections),
            gate: Gate::new(config, key, entropy)?,
            events: VecDeque::new(),
            outbox: Outbox::new(),
            inbox: Inbox::default(),
            waiter: Waiter::default(),
            scratch: Vec::new(),
        })
    }

    /// Listens on `transport` too.
    pub fn add_transport(&mut self, transport: impl Transport) {
        self.transports.push(Box::new(transport));
    }

    /// What clients pin.
    pub fn public_key(&self) -> PublicKey {
        self.gate.key.public()
    }

    /// Reads what has arrived, answers handshakes and runs every connection's timers.
    ///
    /// `on_payload` gets each payload that is not empty, perhaps before its connection's
    /// [`Connected`](ListenerEvent::Connected) has been polled.
    ///
    /// # Errors
    ///
    /// A transport has failed as a whole. The others have been served all the same.
    pub fn receive(
        &mut self,
        now: Duration,
        mut on_payload: impl FnMut(ConnectionSlot, &[u8]) -> Disposition,
    ) -> io::Result<()> {
        self.gate.advance(now);
        let outcome = self.read_transports(now, &mut on_payload);
        self.close_gone_peers();
        self.gate.welcome_applicants(now, &self.transports, &self.slots);
        let answered = self.gate.answers.flush_or_drop(now, &mut self.transports);
        self.tend_connections(now);
        outcome.and(answered)
    }

    /// The next event. Each `Connected` is followed by exactly one `Closed`.
    pub fn poll_event(&mut self) -> Option<ListenerEvent> {
        let event = self.events.pop_front()?;
        if let ListenerEvent::Closed { slot, .. } = event
            && let Some(connection) = self.slots.get_mut(slot)
        {
            connection.is_close_polled = true;
        }
        Some(event)
    }

    /// Frees a slot for another client. Call it for each [`Closed`](ListenerEvent::Closed).
    ///
    /// Releasing sooner drops the connection without a word to the client, and the slot's remaining
    /// events with it.
    pub fn release(&mut self, slot: ConnectionSlot) {
        if self.slots.remove(slot).is_some_and(|released| !released.is_close_polled) {
            self.events.retain(|event| match event {
                ListenerEvent::Connected { slot: named }
                | ListenerEvent::Closed { slot: named, .. } => *named != slot,
            });
        }
    }

    /// The connection in `slot`.
    #[inline]
    pub fn connection(&self, slot: ConnectionSlot) -> Option<&Connection> {
        self.slots.connections.get(slot.row())?.connection()
    }

    /// The connection in `slot`.
    #[inline]
    pub fn connection_mut(&mut self, slot: ConnectionSlot) -> Option<&mut Connection> {
        self.slots.get_mut(slot)
    }

    /// Every connection that has not been released, lowest slot first.
    pub fn connections(&self) -> impl Iterator<Item = (ConnectionSlot, &Connection)> {
        let slots = (0..).map(ConnectionSlot::new);
        slots
            .zip(&self.slots.connections)
            .filter_map(|(slot, place)| Some((slot, place.connection()?)))
    }

    /// Every connection that has not been released, lowest slot first.
    pub fn connections_mut(&mut self) -> impl Iterator<Item = (ConnectionSlot, &mut Connection)> {
        let slots = (0..).map(ConnectionSlot::new);
        slots
            .zip(&mut self.slots.connections)
            .filter_map(|(slot, place)| Some((slot, place.connection_mut()?)))
    }

    /// How many slots are taken.
    pub fn connection_count(&self) -> usize {
        self.slots.len()
    }

    /// The slots in order, and the outbox that [`flush`](Self::flush) sends, for a caller that fills
    /// packets itself. Threads can share out the slots. Do not reorder them: the listener would then
    /// look for a client's packets in the wrong one.
    #[inline]
    pub fn parts(&mut self) -> (&mut [ListenerSlot], &mut Outbox) {
        (&mut self.slots.connections, &mut self.outbox)
    }

    /// Gives its transports back, and tells no connection.
    pub fn into_transports(self) -> Vec<Box<dyn Transport>> {
        self.transports
    }

    /// Hands the outbox to the transports. Unlike [`send_due`](Self::send_due), it writes no packets.
    ///
    /// # Errors
    ///
    /// A transport has failed as a whole. The others have been served all the same.
    pub fn flush(&mut self, now: Duration) -> io::Result<()> {
        let outcome = self.outbox.flush(now, &mut self.transports);
        while let Some(peer) = self.slots.next_vacated() {
            self.transports[peer.transport].connection_ended(peer.address);
        }
        outcome
    }

    /// Like [`flush`](Self::flush), for an outbox of the caller's that this listener's connections
    /// have sent into.
    ///
    /// # Errors
    ///
    /// A transport has failed as a whole. The others have been served all the same.
    pub fn flush_outbox(&mut self, now: Duration, outbox: &mut Outbox) -> io::Result<()> {
        outbox.flush(now, &mut self.transports)
    }

    /// Seals one packet for the connection in `slot`. It leaves with the next
    /// [`send_due`](Self::send_due).
    ///
    /// The budget is charged, but not consulted. The packet's verdict is kept until it is
    /// [polled](crate::link::Link::poll_verdict), so ask for none that will not be read.
    ///
    /// # Errors
    ///
    /// The payload is over [`Link::max_payload_bytes`](crate::link::Link::max_payload_bytes), or
    /// there is no open connection.
    pub fn send_packet(
        &mut self,
        now: Duration,
        slot: ConnectionSlot,
        packet: Packet<'_>,
    ) -> Result<Sent, SendError> {
        let connection = self.slots.get_mut(slot).ok_or(SendError::Closed)?;
        connection.try_send_packet(now, packet, &mut self.outbox)
    }

    /// Sends the packets that were sealed, the lane data that each budget allows, and the acks and
    /// keep-alives that are due. Of what a full transport does not take, a few thousand datagrams
    /// are kept for the next call and the rest are lost.
    ///
    /// # Errors
    ///
    /// A transport has failed as a whole. The others have been served all the same.
    pub fn send_due(&mut self, now: Duration) -> io::Result<()> {
        for connection in self.slots.connections.iter_mut().filter_map(ListenerSlot::connection_mut)
        {
            connection.send_due(now, &mut self.outbox);
        }
        self.flush(now)
    }

    /// Blocks until a datagram may have arrived, for `timeout` at most. It may return early.
    ///
    /// If one of several transports cannot [wake it](Transport::wake_on_arrival), it waits for only
    /// about a millisecond on each.
    ///
    /// # Errors
    ///
    /// A transport has failed as a whole.
    pub fn wait(&mut self, timeout: Duration) -> io::Result<()> {
        self.waiter.wait(&mut self.transports, timeout)
    }

    /// What it has seen outside its connections.
    pub fn stats(&self) -> ListenerStats {
        self.gate.stats.clone()
    }

    /// The sum of its transports' [send errors](Transport::send_errors).
    pub fn send_errors(&self) -> u64 {
        self.transports.iter().map(Transport::send_errors).fold(0, u64::saturating_add)
    }

    /// The transport of the connection in `slot`, for the inspector. It is not promised.
    #[doc(hidden)]
    pub fn transport_name(&self, slot: ConnectionSlot) -> Option<&'static str> {
        let peer = self.connection(slot)?.peer;
        Some(self.transports.get(peer.transport)?.inspected_name(peer.address))
    }

    /// Takes a batch from each transport in turn, so that a flood on one does not starve another.
    fn read_transports(
        &mut self,
        now: Duration,
        on_payload: &mut impl FnMut(ConnectionSlot, &[u8]) -> Disposition,
    ) -> io::Result<()> {
        let mut inbox = std::mem::take(&mut self.inbox);
        let (mut outcome, mut read, mut has_more) = (Ok(()), 0, true);
        while has_more && read < self.gate.config.datagrams_per_receive {
            has_more = false;
            for transport in 0..self.transports.len() {
                outcome = outcome.and(inbox.refill(now, &mut *self.transports[transport]));
                for (place, (address, datagram)) in inbox.batch.iter().enumerate() {
                    if place % prefetch::BATCH == 0 {
                        self.prefetch_connections(&inbox.batch, place);
                    }
                    let peer = Peer { transport, address };
                    let is_used = if is_handshake(datagram) {
                        self.gate.on_hello(peer, datagram, &self.slots)
                    } else {
                        self.read_packet(now, peer, datagram, on_payload).is_some()
                    };
                    self.gate.stats.datagrams_ignored += u64::from(!is_used);
                }
                read += inbox.batch.len();
                has_more |= inbox.batch.is_full();
            }
            outcome = outcome.and(self.gate.answers.flush_or_drop(now, &mut self.transports));
        }
        self.gate.stats.datagrams_received += read as u64;
        self.inbox = inbox;
        outcome
    }

    #[inline]
    fn prefetch_connections(&self, inbox: &Datagrams, first: usize) {
        let named = (first..first + prefetch::BATCH)
            .filter_map(|place| self.connection(self.slots.with_id(id_in(inbox.get(place)?.1)?)?));
        named.clone().for_each(prefetch::all);
        named.for_each(|connection| connection.link().prefetch());
    }

    /// `None` if the datagram is ignored.
    #[inline]
    fn read_packet(
        &mut self,
        now: Duration,
        from: Peer,
        datagram: &[u8],
        on_payload: &mut impl FnMut(ConnectionSlot, &[u8]) -> Disposition,
    ) -> Option<()> {
        let id = id_in(datagram)?;
        let slot = match self.slots.with_id(id) {
            Some(slot) => slot,
            None => {
                let admitted = self.gate.admit(id, datagram, &mut self.slots, &mut self.scratch)?;
                let slot = self.slots.insert(admitted);
                debug!(connection = u32::from_be_bytes(id), slot = slot.get(), "accepted a client");
                self.events.push_back(ListenerEvent::Connected { slot });
                slot
            }
        };
        let connection = self.slots.get_mut(slot)?;
        let (number, body) = connection.open(datagram, &mut self.scratch)?;
        let link = connection.link_mut();
        let arrival = link.read_fresh(now, number, body, |payload| on_payload(slot, payload));
        if connection.peer == from {
            let bytes = self.transports[from.transport].max_datagram_bytes(from.address);
            connection.link_mut().limit_datagrams(bytes);
        } else if arrival.is_newest && connection.link().is_open() {
            self.follow(slot, from, arrival.path_response);
        }
        Some(())
    }

    /// Moves a connection to `to` if the client has answered a challenge there, or else sends one.
    #[cold]
    fn follow(&mut self, slot: ConnectionSlot, to: Peer, response: Option<PathToken>) {
        let Some(connection) = self.slots.get_mut(slot) else { return };
        let token = self.gate.proofs.path_token(to, connection.id, connection.moves);
        if response == Some(token) {
            let from = connection.peer;
            debug!(
                connection = connection.link().trace_id,
                ?from,
                ?to,
                "followed a client to a new address"
            );
            connection.move_to(to, &*self.transports[to.transport]);
            self.slots.readdress(slot, from, to);
            self.gate.stats.address_changes += 1;
        } else if self.gate.now() >= connection.challenge_at {
            connection.challenge_at = self.gate.now() + CHALLENGE_INTERVAL;
            trace!(connection = connection.link().trace_id, ?to, "challenged a new address");
            connection.send_path_challenge(to, token, &mut self.outbox);
        }
    }

    fn close_gone_peers(&mut self) {
        for (index, transport) in self.transports.iter_mut().enumerate() {
            let gone = std::iter::from_fn(|| transport.poll_gone());
            for address in gone.take(self.gate.config.datagrams_per_receive) {
                let slot = self.slots.at(Peer { transport: index, address });
                if let Some(connection) = slot.and_then(|slot| self.slots.get_mut(slot)) {
                    connection.link_mut().end(CloseReason::PeerGone);
                }
            }
        }
    }

    fn tend_connections(&mut self, now: Duration) {
        for (row, place) in self.slots.connections.iter_mut().enumerate() {
            if let Some(reason) =
                place.connection_mut().and_then(|connection| connection.tend(now, &mut self.outbox))
            {
                let slot = ConnectionSlot::new(row as u32);
                self.events.push_back(ListenerEvent::Closed { slot, reason });
            }
        }
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listener")
            .field("public_key", &self.public_key())
            .field("connections", &self.connection_count())
            .finish_non_exhaustive()
    }
}
