use super::connection::Side;
use super::cookie::{self, AddressProofs};
use super::handshake::{Answer, ConnectionId, Cookie, Echo, Hello, NotHello};
use super::handshake::{REPLY_BYTES, Terms, WIRE_VERSION};
use super::outbox::{Outbox, Peer};
use super::slots::Slots;
use super::{Connection, Entropy, EntropyError, ListenerConfig, ListenerStats};
use super::{ServerKey, noise};
use crate::link::{Clock, CloseReason, Micros, micros};
use crate::transport::network_of;
use crate::transport::{MIN_DATAGRAM_BYTES, Transport};
use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Duration;
use tracing::{debug, trace};

/// How many clients can wait for a key exchange, and how many can be half-open, where the limit on
/// connections is no higher.
const MIN_BACKLOG: usize = 4096;

/// A hello with a valid cookie, waiting for its key exchange.
struct Applicant {
    peer: Peer,
    hello: Hello,
    /// How many from the same network are ahead of it.
    rank: usize,
}

/// A client that was welcomed, and has yet to show that it holds the keys. A replayed hello gets
/// no further than this.
struct HalfOpen {
    connection: Connection,
    cookie: Cookie,
    echo: Echo,
    reply: [u8; REPLY_BYTES],
}

/// A listener's dealings with everyone who has no slot yet.
pub(super) struct Gate {
    pub(super) config: ListenerConfig,
    pub(super) key: ServerKey,
    pub(super) proofs: AddressProofs,
    pub(super) stats: ListenerStats,
    /// Sent apart from the connections' packets, and never kept for later.
    pub(super) answers: Outbox,
    entropy: Entropy,
    clock: Option<Clock>,
    applicants: Vec<Applicant>,
    /// The addresses of `applicants`. Each gets one place.
    applying: HashSet<Peer>,
    half_open: HashMap<ConnectionId, Box<HalfOpen>>,
    /// When each was welcomed, oldest first.
    welcomed: VecDeque<(Micros, ConnectionId)>,
}

impl Gate {
    pub(super) fn new(
        config: ListenerConfig,
        key: ServerKey,
        entropy: Entropy,
    ) -> Result<Self, EntropyError> {
        Ok(Self {
            config,
            key,
            proofs: AddressProofs::new(&entropy)?,
            stats: ListenerStats::default(),
            answers: Outbox::new(),
            entropy,
            clock: None,
            applicants: Vec::new(),
            applying: HashSet::new(),
            half_open: HashMap::new(),
            welcomed: VecDeque::new(),
        })
    }

    /// Moves the clock, and forgets the handshakes that were never completed.
    pub(super) fn advance(&mut self, now: Duration) {
        let now = self.clock.get_or_insert_with(|| Clock::new(now)).advance(now);
        let timeout = micros(self.config.link.timeout);
        while let Some((_, id)) = self.welcomed.pop_front_if(|(at, _)| now - *at >= timeout) {
            if self.half_open.remove(&id).is_some() {
                debug!(connection = u32::from_be_bytes(id), "a welcomed client timed out");
            }
        }
    }

    pub(super) fn now(&self) -> Micros {
        self.clock.as_ref().map_or(0, Clock::now)
    }

    /// Returns false if `datagram` is no hello.
    pub(super) fn on_hello(&mut self, peer: Peer, datagram: &[u8], slots: &Slots) -> bool {
        match Hello::read(datagram) {
            Ok(hello) => self.consider(Applicant { peer, hello, rank: 0 }, slots),
            Err(NotHello::OtherVersion { version, echo }) => {
                trace!(?peer, theirs = version, "refused a hello of another wire version");
                self.stats.refused_for_version += 1;
                self.answer(peer, &echo, Answer::WrongVersion(WIRE_VERSION));
            }
            Err(NotHello::Junk) => return false,
        }
        true
    }

    fn consider(&mut self, applicant: Applicant, slots: &Slots) {
        let is_valid = self.proofs.is_valid(self.now(), applicant.peer, &applicant.hello);
        if self.answer_cheaply(&applicant, is_valid, slots) {
            return;
        }
        if self.applying.insert(applicant.peer) {
            self.applicants.push(applicant);
        } else {
            self.answer(applicant.peer, &applicant.hello.echo(), Answer::Wait);
        }
    }

    /// Answers a hello that calls for no key exchange. Returns false if it calls for one.
    fn answer_cheaply(&mut self, applicant: &Applicant, is_valid: bool, slots: &Slots) -> bool {
        let Applicant { peer, ref hello, .. } = *applicant;
        let id = cookie::connection_id(&hello.cookie);
        let answer = match self.half_open.get(&id) {
            Some(known) if is_valid && known.cookie == hello.cookie => {
                trace!(?peer, connection = u32::from_be_bytes(id), "repeated a welcome");
                Answer::Welcome(known.reply)
            }
            None if is_valid && slots.with_id(id).is_none() => {
                if !slots.is_full() || slots.at(peer).is_some() {
                    return false;
                }
                trace!(?peer, "refused a hello: the server is full");
                self.stats.refused_as_full += 1;
                Answer::Full
            }
            // Where the id is taken, a later cookie gives another.
            _ => {
                trace!(?peer, "sent a cookie");
                self.stats.cookies_sent += 1;
                Answer::Cookie(self.proofs.cookie(self.now(), peer, hello))
            }
        };
        self.answer(peer, &hello.echo(), answer);
        true
    }

    /// Makes as many key exchanges as one `receive` may. Networks take turns, so that one with many
    /// addresses cannot keep the others out.
    pub(super) fn welcome_applicants(
        &mut self,
        now: Duration,
        transports: &[Box<dyn Transport>],
        slots: &Slots,
    ) {
        let mut applicants = std::mem::take(&mut self.applicants);
        let served = applicants.len().min(self.config.handshakes_per_receive);
        if served < applicants.len() {
            let mut counts = HashMap::new();
            for Applicant { peer, rank, .. } in &mut applicants {
                if let Some(ip) = transports[peer.transport].ip(peer.address) {
                    *rank = *counts.entry(network_of(ip)).and_modify(|n| *n += 1).or_insert(0);
                }
            }
            applicants.sort_by_key(|applicant| applicant.rank);
        }
        for dropped in applicants.drain(applicants.len().min(served + self.backlog())..) {
            trace!(peer = ?dropped.peer, "dropped a hello: too many wait for a key exchange");
            self.applying.remove(&dropped.peer);
            self.answer(dropped.peer, &dropped.hello.echo(), Answer::Wait);
        }
        for applicant in applicants.drain(..served) {
            self.applying.remove(&applicant.peer);
            // Much can have changed while it waited, but a cookie that has expired meanwhile must
            // not cost it its turn.
            if !self.answer_cheaply(&applicant, true, slots) {
                self.welcome(now, &applicant, &*transports[applicant.peer.transport]);
            }
        }
        debug_assert_eq!(applicants.len(), self.applying.len(), "each address has one place");
        self.applicants = applicants;
    }

    fn welcome(&mut self, now: Duration, applicant: &Applicant, transport: &dyn Transport) {
        let Applicant { peer, ref hello, .. } = *applicant;
        if transport.max_datagram_bytes(peer.address) < MIN_DATAGRAM_BYTES {
            debug!(?peer, "dropped a hello: the transport's datagrams are too small");
            return;
        }
        let (id, cookie, echo) = (cookie::connection_id(&hello.cookie), hello.cookie, hello.echo());
        let terms =
            Terms { id, capabilities: hello.offer.capabilities() & self.config.link.capabilities };
        let Some((session, reply)) = noise::respond(self.key.secret(), &self.entropy, hello, terms)
        else {
            debug!(?peer, "dropped a hello: the key exchange failed");
            return;
        };
        if self.welcomed.len() >= self.backlog()
            && let Some((_, oldest)) = self.welcomed.pop_front()
        {
            self.half_open.remove(&oldest);
        }
        let link = &self.config.link;
        let connection = Connection::new(now, link, Side::Server, session, terms, peer, transport);
        self.half_open.insert(id, Box::new(HalfOpen { connection, cookie, echo, reply }));
        self.welcomed.push_back((self.now(), id));
        debug!(?peer, connection = u32::from_be_bytes(id), capabilities = ?terms.capabilities, "sent a welcome");
        self.stats.handshakes += 1;
        self.answer(peer, &echo, Answer::Welcome(reply));
    }

    /// The connection that `datagram` is the first packet of, if there is a slot for it. It ends
    /// any older connection from the same address.
    pub(super) fn admit(
        &mut self,
        id: ConnectionId,
        datagram: &[u8],
        slots: &mut Slots,
        scratch: &mut Vec<u8>,
    ) -> Option<Connection> {
        let half_open = self.half_open.get(&id)?;
        half_open.connection.open(datagram, scratch)?;
        let (peer, echo) = (half_open.connection.peer, half_open.echo);
        if let Some(older) = slots.at(peer).and_then(|slot| slots.get_mut(slot)) {
            // If that leaves no slot, a later packet finds this one released.
            older.link_mut().end(CloseReason::Replaced);
        } else if slots.is_full() {
            trace!(?peer, "refused a welcomed client: the server is full");
            self.stats.refused_as_full += 1;
            self.answer(peer, &echo, Answer::Full);
        }
        if slots.is_full() {
            None
        } else {
            self.half_open.remove(&id).map(|entry| entry.connection)
        }
    }

    fn answer(&mut self, to: Peer, echo: &Echo, answer: Answer) {
        let (batch, _) = self.answers.batch_and_body(to.transport);
        batch.push_with(to.address, Answer::MAX_BYTES, |room| {
            let bytes = answer.write(echo, room);
            self.stats.handshake_bytes_sent += bytes as u64;
            bytes
        });
    }

    fn backlog(&self) -> usize {
        self.config.max_connections.max(MIN_BACKLOG)
    }
}
