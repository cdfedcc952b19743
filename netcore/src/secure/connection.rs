use super::handshake::{ConnectionId, TAG_BYTES, Terms};
use super::noise::Session;
use super::outbox::{Outbox, Peer};
use crate::link::meter::{Labeller, Metered};
use crate::link::{
    Capabilities, CloseReason, Link, LinkConfig, Micros, Packet, PathToken, SendError, Sent,
    number_to_wire,
};
use crate::transport::{Address, Transport};
use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

const NUMBER_BYTES: usize = 3;

/// Which end of a connection this is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Server,
    Client,
}

impl Side {
    /// Only a client's packets name their connection.
    #[inline]
    const fn header_bytes(self) -> usize {
        match self {
            Self::Server => NUMBER_BYTES,
            Self::Client => NUMBER_BYTES + size_of::<ConnectionId>(),
        }
    }

    #[inline]
    const fn other(self) -> Self {
        match self {
            Self::Server => Self::Client,
            Self::Client => Self::Server,
        }
    }
}

/// The connection that a client's packet names.
#[inline]
pub(super) fn id_in(datagram: &[u8]) -> Option<ConnectionId> {
    datagram.get(NUMBER_BYTES..)?.first_chunk().copied()
}

/// A [`Link`], its keys and the peer's address.
pub struct Connection {
    link: Link,
    session: Session,
    side: Side,
    pub(super) id: ConnectionId,
    capabilities: Capabilities,
    pub(super) peer: Peer,
    ip: Option<IpAddr>,
    /// How often the peer has changed address.
    pub(super) moves: u32,
    /// The earliest time for the next path challenge.
    pub(super) challenge_at: Micros,
    pub(super) is_close_reported: bool,
    /// A listener has no more events about it.
    pub(super) is_close_polled: bool,
}

impl Connection {
    pub(super) fn new(
        now: Duration,
        config: &LinkConfig,
        side: Side,
        session: Session,
        Terms { id, capabilities }: Terms,
        peer: Peer,
        transport: &dyn Transport,
    ) -> Self {
        let [ours, theirs] = [side, side.other()].map(|side| side.header_bytes() + TAG_BYTES);
        let mut link = Link::enveloped(config, now, ours, theirs);
        link.limit_datagrams(transport.max_datagram_bytes(peer.address));
        link.trace_id = u32::from_be_bytes(id);
        link.stagger_keep_alives(id[side as usize]);
        let ip = transport.ip(peer.address);
        Self {
            link,
            session,
            side,
            id,
            // A server cannot give a client what it did not offer.
            capabilities: capabilities & config.capabilities,
            peer,
            ip,
            moves: 0,
            challenge_at: 0,
            is_close_reported: false,
            is_close_polled: false,
        }
    }

    /// Its lanes, verdicts, budget and counts.
    #[inline]
    pub fn link(&self) -> &Link {
        &self.link
    }

    /// Its lanes, verdicts, budget and counts.
    #[inline]
    pub fn link_mut(&mut self) -> &mut Link {
        &mut self.link
    }

    /// The capabilities that both ends [offered](LinkConfig::capabilities). Both see the same set,
    /// and it never changes.
    #[inline]
    pub fn capabilities(&self) -> Capabilities {
        self.capabilities
    }

    /// The peer's IP address, where its transport has one.
    pub fn ip(&self) -> Option<IpAddr> {
        self.ip
    }

    /// The peer's current address on its transport.
    pub fn address(&self) -> Address {
        self.peer.address
    }

    /// Seals one packet into `out`. A payload that cannot go gets the verdict `Lost`.
    ///
    /// It always takes the link's [next number](Link::next_packet_number), so a caller can record
    /// what a packet carries before it is sent. The budget is charged, but not consulted.
    #[inline]
    pub fn send_packet(&mut self, now: Duration, packet: Packet<'_>, out: &mut Outbox) -> Sent {
        let sent = self.link.write_or_lose(now, packet, &mut out.body);
        if sent.wire_bytes() > 0 {
            self.seal(sent, self.peer, out);
        }
        sent
    }

    pub(super) fn try_send_packet(
        &mut self,
        now: Duration,
        packet: Packet<'_>,
        out: &mut Outbox,
    ) -> Result<Sent, SendError> {
        self.link.check_packet(packet).map(|()| self.send_packet(now, packet, out))
    }

    /// Seals into `out` the lane data that the budget allows, and whatever of the link's own is due.
    pub fn send_due(&mut self, now: Duration, out: &mut Outbox) {
        if self.link.awaits_allowance() {
            self.link.allowance_bytes(now);
        }
        while self.link.lane_bytes_ready() > 0
            && self.link.allowance_bytes(now).is_none_or(|balance| balance > 0)
        {
            self.send_packet(now, Packet::new(&[]).lane_bytes(usize::MAX), out);
        }
        while self.link.wants_to_send(now) {
            self.send_packet(now, Packet::new(&[]), out);
        }
    }

    /// Starts to count what its datagrams are made of, from zero, or with `None` stops. While it
    /// counts, it reads each packet back once it is written.
    pub fn set_meter(&mut self, labeller: Option<Labeller>) {
        self.link.set_meter(labeller, TAG_BYTES);
    }

    /// What it has sent since [`set_meter`](Self::set_meter).
    pub fn metered(&self) -> Option<&Metered> {
        self.link.metered()
    }

    /// For tests: seals any bytes as the next packet's body, as a peer that has the keys could.
    #[doc(hidden)]
    pub fn send_raw_body(&mut self, body: &[u8], out: &mut Outbox) {
        out.body.clear();
        out.body.extend(body.iter().take(usize::from(u16::MAX) - TAG_BYTES));
        let sent = self.link.count_packet(&out.body);
        self.seal(sent, self.peer, out);
    }

    pub(super) fn send_path_challenge(&mut self, to: Peer, token: PathToken, out: &mut Outbox) {
        let sent = self.link.write_path_challenge(token, &mut out.body);
        self.seal(sent, to, out);
    }

    pub(super) fn move_to(&mut self, peer: Peer, transport: &dyn Transport) {
        let ip = transport.ip(peer.address);
        let is_same_host = ip.is_some() && ip == self.ip && peer.transport == self.peer.transport;
        (self.peer, self.ip) = (peer, ip);
        self.moves = self.moves.wrapping_add(1);
        self.link.limit_datagrams(transport.max_datagram_bytes(peer.address));
        self.link.follow_peer(is_same_host);
    }

    #[inline]
    fn seal(&self, sent: Sent, to: Peer, out: &mut Outbox) {
        let number = sent.number().get();
        let (batch, body) = out.batch_and_body(to.transport);
        batch.push_with(to.address, sent.wire_bytes(), |datagram| {
            let (header, sealed) = datagram.split_at_mut(self.side.header_bytes());
            header[..NUMBER_BYTES].copy_from_slice(&number_to_wire(number));
            if self.side == Side::Client {
                header[NUMBER_BYTES..].copy_from_slice(&self.id);
            }
            self.session.seal(number, header, body, sealed);
            sent.wire_bytes()
        });
    }

    /// The number and body of a datagram that is authentic and new. It changes nothing.
    #[inline]
    pub(super) fn open<'a>(
        &self,
        datagram: &[u8],
        scratch: &'a mut Vec<u8>,
    ) -> Option<(u64, &'a [u8])> {
        let (header, sealed) = datagram.split_at_checked(self.side.other().header_bytes())?;
        let number = self.link.fresh_number(*header.first_chunk()?)?;
        Some((number, self.session.open(number, header, sealed, scratch)?))
    }

    /// Runs the timers and sees a close through. Returns the reason once, when it has closed.
    #[inline]
    pub(super) fn tend(&mut self, now: Duration, out: &mut Outbox) -> Option<CloseReason> {
        self.link.run_timers(now);
        if self.link.is_open() {
            return None;
        }
        // The owner may drop the connection as soon as it hears, so the last word goes first.
        self.send_due(now, out);
        let reason = self.link.close_reason()?;
        (!std::mem::replace(&mut self.is_close_reported, true)).then(|| reason.clone())
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection")
            .field("address", &self.peer.address)
            .field("link", &self.link)
            .finish_non_exhaustive()
    }
}
