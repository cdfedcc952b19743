//! A client's socket, and its tick as a list of steps.

mod builder;
mod exchange;

pub use builder::ClientBuilder;

use crate::context::Counterpart;
use crate::hooks::TableEntries;
use crate::profile::{FROM_CLIENT, Profile, Profiler};
#[cfg(feature = "replay")]
use crate::replay::{ClientTape, Clip, Recording, ReplayError};
use crate::wire::{close, reason_of};
use crate::{ConnectionStats, Error, LeaveReason, Protocol, ResumeSecret, SeatId, World};
use exchange::Exchange;
use repnet_netcore::link::{Disposition, LinkStats};
use repnet_netcore::prefetch;
use repnet_netcore::secure::token::ConnectToken;
use repnet_netcore::secure::{Dialer, DialerEvent};
use std::time::Duration;
use std::{fmt, io};

/// One machine's connection to a server, for one player or several.
///
/// In each tick, [`receive`](Self::receive), play on its [world](Self::world_mut), and
/// [`send`](Self::send). Each takes the time since any fixed moment, so tests can run in virtual
/// time.
///
/// It is `Send`, except on wasm32, and not `Sync`: an engine keeps it as non-send data, or in a cell.
pub struct Client {
    protocol: Protocol,
    world: World,
    dialer: Dialer,
    exchange: Exchange,
    profiler: Option<Box<Profiler>>,
    #[cfg(feature = "replay")]
    tape: ClientTape,
}

/// # Running it
impl Client {
    /// Starts to set one up.
    pub fn builder(protocol: &Protocol) -> ClientBuilder {
        ClientBuilder::new(protocol)
    }

    /// Its world.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// Its world, to play on.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// Applies what the server has sent, and turns it into events.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if the transport has failed as a whole. A refusal or a lost link is an event,
    /// and no error.
    pub fn receive(&mut self, now: Duration) -> Result<(), Error> {
        let received = self.read(now);
        self.follow_link(now);
        self.world.tend_requests(now);
        let (replica, cx) = self.world.as_replica_mut();
        if cx.marks.keeps_time {
            let link = self.dialer.connection().map(|connection| connection.link());
            replica.advance_clock(
                cx,
                link.filter(|link| link.is_open()).map(|link| link.round_trip()),
            );
        }
        let is_time_to_retry = replica.edit_session(cx, |session| session.pass_time(now));
        #[cfg(feature = "replay")]
        self.tape.record(&self.protocol, &mut self.world);
        if is_time_to_retry {
            self.reconnect()?;
        }
        Ok(received?)
    }

    fn read(&mut self, now: Duration) -> io::Result<()> {
        // A frame has emptied the caches. These come while the transport is asked for datagrams.
        prefetch::all(self);
        let ((replica, cx), exchange) = (self.world.as_replica_mut(), &mut self.exchange);
        prefetch::all(replica);
        replica.begin_receive(cx);
        replica.time_mut().begin_receive(now);
        let mut fault = None;
        let received = self.dialer.receive(now, |payload| {
            let read = exchange.read_payload(replica, cx, payload);
            read.map_err(|reason| fault = Some(reason)).unwrap_or(Disposition::Violation)
        });
        if let Some(link) = self.dialer.connection_mut().map(|connection| connection.link_mut())
            && let Some(reason) = fault.or(exchange.read_lanes(now, replica, cx, link).err())
        {
            close(link, now, &reason);
            replica.edit_session(cx, |session| session.end(&reason));
        }
        received
    }

    fn follow_link(&mut self, now: Duration) {
        while let Some(event) = self.dialer.poll_event() {
            match event {
                DialerEvent::Connected { .. } => {
                    // The resume secret must never go to another server than the one that gave it.
                    self.dialer.set_pin(self.dialer.server_key());
                    if let Some((profiler, connection)) =
                        self.profiler.as_mut().zip(self.dialer.connection_mut())
                    {
                        profiler.welcome(connection, FROM_CLIENT);
                    }
                }
                DialerEvent::Closed { reason, .. } => {
                    let (replica, cx) = self.world.as_replica_mut();
                    let link = self.dialer.connection().map(|connection| connection.link());
                    let (unconfirmed, timeout) =
                        (self.exchange.unconfirmed_calls(replica, link), cx.limits.timeout);
                    replica.edit_session(cx, |session| {
                        session.link_ended(now, &reason_of(&reason), unconfirmed, timeout)
                    });
                }
                _ => {}
            }
        }
    }

    /// Sends the calls that were made, and acknowledges what has arrived. Call it in every tick,
    /// even with nothing to say.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if the transport has failed as a whole.
    pub fn send(&mut self, now: Duration) -> Result<(), Error> {
        self.profiler.iter_mut().for_each(|profiler| profiler.ticks += 1);
        self.world.end_calls(now);
        let (replica, cx) = self.world.as_replica_mut();
        let link = self.dialer.connection_mut().map(|connection| connection.link_mut());
        self.exchange.dispatch_calls(now, replica, cx, link);
        replica.edit_session(cx, |session| session.end_if_deserted());
        match self.dialer.parts() {
            Some((connection, datagrams)) => {
                self.exchange.speak(now, replica, cx, connection.link_mut());
                self.exchange.write_packets(now, (replica, cx), connection, datagrams);
            }
            None => self.exchange.idle(replica, cx),
        }
        Ok(self.dialer.flush(now)?)
    }

    /// Tries to resume now, if the players are [suspended](crate::Event::Suspended) and no attempt
    /// is under way. A client that was built to [retry](super::ClientBuilder::retry) does so by
    /// itself.
    ///
    /// # Errors
    ///
    /// [`Error::NotJoined`] once every player has left, or [`Error::Io`] if it cannot dial.
    pub fn reconnect(&mut self) -> Result<(), Error> {
        let (replica, cx) = self.world.as_replica_mut();
        if replica.session().has_ended() {
            return Err(Error::NotJoined);
        }
        if replica.session().is_link_closed() {
            // It counts from zero on the old connection, in case that stays.
            if let Some((profiler, connection)) =
                self.profiler.as_mut().zip(self.dialer.connection_mut())
            {
                profiler.past.add_connection(connection);
                connection.set_meter(Some(FROM_CLIENT));
            }
            self.dialer.redial().map_err(io::Error::other)?;
            self.exchange = Exchange::new(&self.protocol, &cx.limits);
            replica.begin_link(cx, None);
            replica.edit_session(cx, |session| session.redial());
        }
        Ok(())
    }

    /// Makes every local player leave. Keep ticking until [`is_closed`](Self::is_closed), so that
    /// the server gets the last reliable calls and need not wait for a timeout.
    pub fn disconnect(&mut self) {
        self.world.send_notices();
        let (replica, cx) = self.world.as_replica_mut();
        replica.edit_session(cx, |session| session.end(&LeaveReason::Quit));
    }

    /// Whether every player has left and the link is gone, for good.
    pub fn is_closed(&self) -> bool {
        let session = self.world.as_replica().0.session();
        session.has_ended() && session.is_link_closed()
    }

    /// Like [`World::add_local_player`], for a server that requires a connect token.
    ///
    /// # Errors
    ///
    /// As for [`World::add_local_player`].
    pub fn add_local_player_with_token(
        &mut self,
        login_data: impl AsRef<[u8]>,
        token: &ConnectToken,
    ) -> Result<SeatId, Error> {
        let (replica, cx) = self.world.as_replica_mut();
        replica.add_seat(cx, login_data.as_ref(), Some(token.sealed().into()))
    }

    /// What lets another client, or this one after a restart, [resume](ClientBuilder::resume) as
    /// these players. It is there from the first join until the last player has left.
    pub fn resume_secret(&self) -> Option<ResumeSecret> {
        self.world.as_replica().0.session().secret().map(ResumeSecret)
    }

    /// Blocks until a datagram may have arrived, for `timeout` at most. It may return early.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if the transport has failed as a whole.
    pub fn wait(&mut self, timeout: Duration) -> Result<(), Error> {
        Ok(self.dialer.wait(timeout)?)
    }
}

/// # Statistics and profiles
impl Client {
    /// The counts and estimates of its link, once it has one.
    pub fn link_stats(&self) -> Option<LinkStats> {
        Some(self.dialer.connection()?.link().stats())
    }

    /// The figures of its connection, once it has one. It visits each actor.
    pub fn connection_stats(&self) -> Option<ConnectionStats> {
        let calls =
            self.exchange.stats(self.dialer.connection()?.link(), self.world.dropped_calls());
        let held = self.world.actors().filter(|actor| actor.is_replicated() && !actor.is_stale());
        let (replica, cx) = self.world.as_replica();
        Some(ConnectionStats {
            send_errors: self.dialer.send_errors(),
            actors_held: held.count(),
            loans: replica.borrowings().len(),
            levels: replica.session().levels().loaded().count(),
            requests_asked: cx.requests.asked_of(Counterpart::Server),
            requests_owed: cx.requests.owed_to(Counterpart::Server),
            revision: self.world.revision(),
            ..calls
        })
    }

    /// Switches the [profiler](crate::profile) on or off, as
    /// [`Server::set_profiling`](crate::Server::set_profiling) does.
    pub fn set_profiling(&mut self, is_on: bool) {
        if is_on == self.is_profiling() {
            return;
        }
        self.profiler = is_on.then(|| Profiler::new(self.dialer.handshake_bytes_sent()));
        self.world.as_replica_mut().0.borrowings_mut().borrower_mut().set_metering(is_on);
        if let Some(connection) = self.dialer.connection_mut() {
            connection.set_meter(is_on.then_some(FROM_CLIENT));
        }
    }

    /// Whether the profiler is on.
    pub fn is_profiling(&self) -> bool {
        self.profiler.is_some()
    }

    /// Everything that it has sent since the profiler was switched on. `None` while that is off.
    pub fn profile(&self) -> Option<Profile> {
        let profiler = self.profiler.as_ref()?;
        let mut tally = profiler.tally(self.dialer.handshake_bytes_sent());
        self.dialer
            .connection()
            .into_iter()
            .for_each(|connection| tally.add_connection(connection));
        tally.add_state(self.world.as_replica().0.borrowings().borrower().metered());
        Some(tally.into_profile(&self.protocol, profiler.ticks))
    }
}

/// # Recording
#[cfg(feature = "replay")]
impl Client {
    /// Keeps the last `length` of what it receives in memory, for a [`clip`](Self::clip).
    /// Zero, the default, keeps nothing. A longer one fills up from now on.
    ///
    /// # Errors
    ///
    /// [`ReplayError::TooLarge`] or [`ReplayError::Damaged`] if a replay cannot describe the protocol.
    #[doc(alias = "kill-cam")]
    pub fn keep_recent(&mut self, length: Duration) -> Result<(), ReplayError> {
        self.tape.keep_recent(&self.protocol, &mut self.world, length)
    }

    /// What [`keep_recent`](Self::keep_recent) set.
    pub fn recent_length(&self) -> Duration {
        self.tape.recent_length()
    }

    /// A copy of what it keeps, up to the last tick that it has heard of, to [play](Clip::play) in a second
    /// world or to save.
    ///
    /// # Errors
    ///
    /// [`ReplayError::NotRecording`] without [`keep_recent`](Self::keep_recent), [`ReplayError::Empty`]
    /// before the first tick, or what stopped it.
    pub fn clip(&mut self) -> Result<Clip, ReplayError> {
        self.tape.clip(&mut self.world)
    }

    /// Records a [replay](crate::replay) of the state and the multicasts that it receives, from now
    /// or from when it reaches the server. That has nothing which it was not sent, and none of its
    /// predictions or own writes.
    ///
    /// `receive` gives the writer whole chunks and waits for it. If the writer fails, the game gets
    /// [a warning](crate::Warning::RecordingStopped) and goes on.
    ///
    /// # Errors
    ///
    /// [`ReplayError::AlreadyRecording`], or [`ReplayError::Write`] if the writer fails at once.
    pub fn start_recording(
        &mut self,
        writer: impl io::Write + Send + 'static,
    ) -> Result<(), ReplayError> {
        self.tape.start(&self.protocol, &mut self.world, Box::new(writer))
    }

    /// Writes the end of the recording. Dropping the client ends it too.
    ///
    /// # Errors
    ///
    /// [`ReplayError::NotRecording`], [`ReplayError::Empty`] if it never reached the server, or what
    /// stopped it, such as [`ReplayError::Write`].
    pub fn stop_recording(&mut self) -> Result<Recording, ReplayError> {
        self.tape.stop(&mut self.world)
    }

    /// Whether a recording has been started, and has neither been stopped nor failed.
    pub fn is_recording(&self) -> bool {
        self.tape.is_running()
    }
}

impl TableEntries for Client {
    fn table_entries(&self) -> usize {
        self.world.table_entries()
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("world", &self.world).finish_non_exhaustive()
    }
}
