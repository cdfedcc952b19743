use super::connection::Side;
use super::handshake::{Answer, Echo, Hello, NO_COOKIE, Offer, WIRE_VERSION, is_handshake};
use super::inbox::Inbox;
use super::noise::Initiator;
use super::outbox::{Outbox, Peer};
use super::{Connection, Entropy, PublicKey, SetupError};
use crate::link::{Clock, CloseReason, Disposition, LinkConfig, Micros, micros};
use crate::link::{Packet, SendError, Sent};
use crate::transport::{Address, MIN_DATAGRAM_BYTES, Transport};
use std::collections::VecDeque;
use std::time::Duration;
use std::{fmt, io};
use tracing::{debug, trace};

const HELLO_INTERVAL: Micros = 100_000;
/// Each repeated hello earns a different cookie, and each cookie used costs the server a key
/// exchange. So a cookie is replaced only once it has had time to work.
const COOKIE_TRIAL: Micros = 1_000_000;
/// Anyone who has seen a hello can forge a refusal. So one ends a dial only if the server's welcome
/// has not come this long after an earlier one, or by the timeout.
const REFUSAL_TRIAL: Duration = Duration::from_secs(1);
/// For how long a server that says to wait can put the timeout off. That too can be forged.
const MAX_QUEUE_TIME: Micros = 60_000_000;
/// How many batches one `receive` reads.
const MAX_BATCHES: usize = 64;

/// A change in a [`Dialer`]'s connection.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DialerEvent {
    /// The handshake is complete and the server's key has passed the pin.
    #[non_exhaustive]
    Connected {},
    /// The connection has ended, or could not be made. This comes once for each dial.
    #[non_exhaustive]
    Closed {
        /// Why it ended.
        reason: CloseReason,
    },
}

/// A handshake in progress.
struct Attempt {
    initiator: Initiator,
    /// Starts with the first `now` that is given.
    clock: Option<Clock>,
    hello: Hello,
    next_cookie_at: Micros,
    next_hello_at: Micros,
    /// When it was last told to wait, or else zero. The timeout runs from then.
    queued_at: Micros,
}

impl Attempt {
    fn new(config: &LinkConfig, entropy: &Entropy) -> Result<Self, SetupError> {
        let offer = Offer::new(config.capabilities);
        let initiator = Initiator::new(entropy, &offer)?;
        let hello = Hello { ephemeral: initiator.ephemeral, cookie: NO_COOKIE, offer };
        Ok(Self {
            initiator,
            clock: None,
            hello,
            next_cookie_at: 0,
            next_hello_at: 0,
            queued_at: 0,
        })
    }

    fn advance(&mut self, now: Duration) -> Micros {
        self.clock.get_or_insert_with(|| Clock::new(now)).advance(now)
    }
}

/// Makes and keeps one connection to the server that its transport was opened towards.
pub struct Dialer {
    transport: Box<dyn Transport>,
    server: Peer,
    config: LinkConfig,
    pin: Option<PublicKey>,
    entropy: Entropy,
    echo: Echo,
    attempt: Option<Attempt>,
    connection: Option<Connection>,
    /// The time of this dial's first refusal, and the reason of its latest.
    refusal: Option<(Duration, CloseReason)>,
    /// The address of a dial or a connection that has ended, until the transport has been told.
    vacated: Option<Address>,
    server_key: Option<PublicKey>,
    handshake_bytes_sent: u64,
    events: VecDeque<DialerEvent>,
    outbox: Outbox,
    inbox: Inbox,
    scratch: Vec<u8>,
}

impl Dialer {
    /// Starts to connect. The first [`send_due`](Self::send_due) sends the hello.
    ///
    /// With a `pin`, only the server that holds that key is accepted. Without one, anyone on the
    /// path can pose as the server.
    ///
    /// A refusal can be forged, so it is reported only once it has been repeated for a second, or at
    /// the timeout. A server with a queue of handshakes puts the timeout off, by a minute at most.
    ///
    /// # Errors
    ///
    /// A setting is out of range, the transport only listens or its datagrams are too small, or the
    /// operating system gave no random bytes.
    pub fn new(
        transport: impl Transport,
        config: LinkConfig,
        pin: Option<PublicKey>,
    ) -> Result<Self, SetupError> {
        Self::with_entropy(Box::new(transport), config, pin, Entropy::os())
    }

    /// Like [`new`](Self::new), with this source of randomness.
    ///
    /// # Errors
    ///
    /// Those of `new`.
    pub fn with_entropy(
        transport: Box<dyn Transport>,
        config: LinkConfig,
        pin: Option<PublicKey>,
        entropy: Entropy,
    ) -> Result<Self, SetupError> {
        config.validate()?;
        let (server, attempt) = (server_of(&*transport)?, Attempt::new(&config, &entropy)?);
        Ok(Self {
            transport,
            server,
            config,
            pin,
            entropy,
            echo: attempt.hello.echo(),
            attempt: Some(attempt),
            connection: None,
            refusal: None,
            vacated: None,
            server_key: None,
            handshake_bytes_sent: 0,
            events: VecDeque::new(),
            outbox: Outbox::new(),
            inbox: Inbox::default(),
            scratch: Vec::new(),
        })
    }

    /// Starts a fresh connection on the same transport. Any old one is dropped without a word,
    /// along with the events that were not polled.
    ///
    /// # Errors
    ///
    /// The transport no longer suits, or the operating system gave no random bytes. Any old
    /// connection is then kept.
    pub fn redial(&mut self) -> Result<(), SetupError> {
        let (server, attempt) =
            (server_of(&*self.transport)?, Attempt::new(&self.config, &self.entropy)?);
        if self.connection().is_some_and(|old| !old.is_close_reported) {
            self.vacated = Some(self.server.address);
        }
        (self.server, self.echo) = (server, attempt.hello.echo());
        (self.attempt, self.connection, self.server_key) = (Some(attempt), None, None);
        self.refusal = None;
        self.events.clear();
        Ok(())
    }

    /// Changes the pin for the handshakes that have yet to complete.
    pub fn set_pin(&mut self, pin: Option<PublicKey>) {
        self.pin = pin;
    }

    /// The key that the server proved to hold, once the handshake has got that far.
    pub fn server_key(&self) -> Option<PublicKey> {
        self.server_key
    }

    /// The size of all its hellos, over every dial.
    pub fn handshake_bytes_sent(&self) -> u64 {
        self.handshake_bytes_sent
    }

    /// Reads what has arrived and runs the timers. `on_payload` gets each non-empty payload.
    ///
    /// # Errors
    ///
    /// The transport has failed as a whole.
    pub fn receive(
        &mut self,
        now: Duration,
        mut on_payload: impl FnMut(&[u8]) -> Disposition,
    ) -> io::Result<()> {
        self.connection.iter().for_each(|connection| connection.link().prefetch());
        let mut inbox = std::mem::take(&mut self.inbox);
        let mut outcome = Ok(());
        for _ in 0..MAX_BATCHES {
            outcome = inbox.refill(now, &mut *self.transport);
            // The sender's address proves nothing. The echo and the keys do.
            for (_, datagram) in inbox.batch.iter() {
                if is_handshake(datagram) {
                    self.read_answer(now, datagram);
                } else if let Some(connection) = &mut self.connection
                    && let Some((number, body)) = connection.open(datagram, &mut self.scratch)
                {
                    connection.link_mut().read_fresh(now, number, body, &mut on_payload);
                }
            }
            if outcome.is_err() || !inbox.batch.is_full() {
                break;
            }
        }
        self.inbox = inbox;
        self.tend(now);
        outcome
    }

    /// The next event.
    pub fn poll_event(&mut self) -> Option<DialerEvent> {
        self.events.pop_front()
    }

    /// The connection, from [`Connected`](DialerEvent::Connected) until the next dial.
    #[inline]
    pub fn connection(&self) -> Option<&Connection> {
        self.connection.as_ref()
    }

    /// The connection, from [`Connected`](DialerEvent::Connected) until the next dial.
    #[inline]
    pub fn connection_mut(&mut self) -> Option<&mut Connection> {
        self.connection.as_mut()
    }

    /// The connection, and the outbox that [`flush`](Self::flush) sends, for a caller that fills
    /// packets itself.
    #[inline]
    pub fn parts(&mut self) -> Option<(&mut Connection, &mut Outbox)> {
        Some((self.connection.as_mut()?, &mut self.outbox))
    }

    /// Hands the outbox to the transport, with a hello if one is due.
    /// Unlike [`send_due`](Self::send_due), it writes no packets.
    ///
    /// # Errors
    ///
    /// The transport has failed as a whole.
    pub fn flush(&mut self, now: Duration) -> io::Result<()> {
        self.report_vacated(now)?;
        self.queue_hello_if_due(now);
        self.flush_outbox(now)
    }

    /// Seals one packet, which leaves with the next [`send_due`](Self::send_due).
    ///
    /// The budget is charged, but not consulted. The packet's verdict is kept until it is
    /// [polled](crate::link::Link::poll_verdict), so ask for none that will not be read.
    ///
    /// # Errors
    ///
    /// The payload is over [`Link::max_payload_bytes`](crate::link::Link::max_payload_bytes), or
    /// there is no open connection.
    pub fn send_packet(&mut self, now: Duration, packet: Packet<'_>) -> Result<Sent, SendError> {
        let (connection, outbox) = self.parts().ok_or(SendError::Closed)?;
        connection.try_send_packet(now, packet, outbox)
    }

    /// Sends the packets that were sealed, the lane data that the budget allows, and any hello, ack
    /// or keep-alive that is due.
    ///
    /// # Errors
    ///
    /// The transport has failed as a whole.
    pub fn send_due(&mut self, now: Duration) -> io::Result<()> {
        if let Some((connection, outbox)) = self.parts() {
            connection.send_due(now, outbox);
        }
        self.flush(now)
    }

    /// Its transport's [send errors](Transport::send_errors).
    pub fn send_errors(&self) -> u64 {
        self.transport.send_errors()
    }

    /// Blocks until a datagram may have arrived, for `timeout` at most. It may return early.
    ///
    /// # Errors
    ///
    /// The transport has failed as a whole.
    pub fn wait(&mut self, timeout: Duration) -> io::Result<()> {
        self.transport.wait(timeout)
    }

    fn flush_outbox(&mut self, now: Duration) -> io::Result<()> {
        self.outbox.flush(now, std::slice::from_mut(&mut self.transport))
    }

    /// Tells the transport that a connection has ended: after that connection's last datagram, and
    /// before the next dial's hello.
    fn report_vacated(&mut self, now: Duration) -> io::Result<()> {
        // A closed link still answers a close that is repeated.
        if self.connection().is_some_and(|it| it.is_close_reported) && !self.outbox.is_empty() {
            self.vacated = Some(self.server.address);
        }
        if let Some(server) = self.vacated {
            self.flush_outbox(now)?;
            self.transport.connection_ended(server);
            self.vacated = None;
        }
        Ok(())
    }

    fn queue_hello_if_due(&mut self, now: Duration) {
        let Some(attempt) = &mut self.attempt else { return };
        let now = attempt.advance(now);
        if now < attempt.next_hello_at {
            return;
        }
        // A crowd that waits must not drown the server's players in hellos.
        let pause = if attempt.queued_at > 0 { micros(self.config.timeout) / 20 } else { 0 };
        attempt.next_hello_at = now + pause.clamp(HELLO_INTERVAL, COOKIE_TRIAL);
        let hello = attempt.hello.write();
        trace!(has_cookie = attempt.hello.cookie != NO_COOKIE, "sent a hello");
        self.handshake_bytes_sent += hello.len() as u64;
        let (batch, _) = self.outbox.batch_and_body(self.server.transport);
        batch.push(self.server.address, &hello);
    }

    fn read_answer(&mut self, now: Duration, datagram: &[u8]) {
        let Some(answer) = Answer::read(datagram, &self.echo) else { return };
        let has_heard_server = self.has_heard_server();
        match (answer, &mut self.attempt) {
            (Answer::Cookie(cookie), Some(attempt)) => {
                let now = attempt.advance(now);
                if now >= attempt.next_cookie_at {
                    trace!("took a cookie");
                    attempt.hello.cookie = cookie;
                    (attempt.next_cookie_at, attempt.next_hello_at) = (now + COOKIE_TRIAL, now);
                }
            }
            (Answer::Welcome(reply), Some(attempt)) => {
                let Some((session, terms, key)) = attempt.initiator.finish(&reply) else {
                    return trace!("ignored a welcome that is not authentic");
                };
                let key = PublicKey::from_bytes(key);
                self.server_key = Some(key);
                if self.pin.is_some_and(|pin| pin != key) {
                    attempt.initiator.rewind(&attempt.hello.offer);
                    return self.note_refusal(now, CloseReason::WrongServerKey);
                }
                let (config, transport) = (&self.config, &*self.transport);
                let connection = Connection::new(
                    now,
                    config,
                    Side::Client,
                    session,
                    terms,
                    self.server,
                    transport,
                );
                debug!(
                    connection = connection.link().trace_id,
                    capabilities = ?connection.capabilities(),
                    is_pinned = self.pin.is_some(),
                    "connected"
                );
                (self.attempt, self.connection, self.refusal) = (None, Some(connection), None);
                self.events.push_back(DialerEvent::Connected {});
            }
            (Answer::WrongVersion(theirs), Some(_)) if theirs != WIRE_VERSION => {
                self.note_refusal(now, CloseReason::WireVersion { ours: WIRE_VERSION, theirs });
            }
            // The last slot can go to another client between the welcome and our first packet.
            (Answer::Full, _) if !has_heard_server => {
                self.note_refusal(now, CloseReason::ServerFull)
            }
            (Answer::Wait, Some(attempt)) => {
                attempt.queued_at = attempt.advance(now).min(MAX_QUEUE_TIME)
            }
            _ => {}
        }
    }

    fn has_heard_server(&self) -> bool {
        self.connection().is_some_and(|connection| connection.link().stats().packets_received > 0)
    }

    fn note_refusal(&mut self, now: Duration, reason: CloseReason) {
        let first = self.refusal.take().map_or(now, |(first, _)| first);
        if now.saturating_sub(first) >= REFUSAL_TRIAL {
            self.end(reason);
        } else {
            self.refusal = Some((first, reason));
        }
    }

    fn tend(&mut self, now: Duration) {
        if self.transport.poll_gone() == Some(self.server.address) {
            self.end(CloseReason::PeerGone);
        }
        if let Some(attempt) = &mut self.attempt
            && attempt.advance(now) - attempt.queued_at >= micros(self.config.timeout)
        {
            self.end(CloseReason::TimedOut);
        }
        if let Some(connection) = &mut self.connection {
            let bytes = self.transport.max_datagram_bytes(self.server.address);
            connection.link_mut().limit_datagrams(bytes);
            if let Some(reason) = connection.tend(now, &mut self.outbox) {
                self.report_close(reason);
            }
        }
    }

    fn report_close(&mut self, reason: CloseReason) {
        let reason = match (reason, self.refusal.take()) {
            (CloseReason::TimedOut, Some((_, refusal))) if !self.has_heard_server() => refusal,
            (reason, _) => reason,
        };
        self.vacated = Some(self.server.address);
        self.events.push_back(DialerEvent::Closed { reason });
    }

    fn end(&mut self, reason: CloseReason) {
        debug_assert!(self.attempt.is_none() || self.connection.is_none());
        if self.attempt.take().is_some() {
            debug!(%reason, "the dial failed");
            self.report_close(reason);
        } else if let Some(connection) = &mut self.connection {
            connection.link_mut().end(reason);
        }
    }
}

fn server_of(transport: &dyn Transport) -> Result<Peer, SetupError> {
    let address = transport.server().ok_or(SetupError::NoServer)?;
    match transport.max_datagram_bytes(address) {
        bytes @ ..MIN_DATAGRAM_BYTES => Err(SetupError::DatagramsTooSmall { bytes }),
        _ => Ok(Peer { transport: 0, address }),
    }
}

impl fmt::Debug for Dialer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dialer")
            .field("pin", &self.pin)
            .field("connection", &self.connection)
            .finish_non_exhaustive()
    }
}
