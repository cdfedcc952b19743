mod builder;
mod control;
mod intake;
mod packets;
mod profiling;
mod recovery;
mod timeline;

pub use builder::ClientBuilder;

use crate::hooks::TableEntries;
use crate::profile::Profiler;
use crate::wire::{Arrival, MapSerial, Payload, Shares};
use crate::{ConnectionStats, Error, LeaveReason, Protocol, ResumeSecret, SeatId, World};
use recovery::Recovery;
use repnet_netcore::link::LinkStats;
use repnet_netcore::secure::Dialer;
use repnet_netcore::secure::token::ConnectToken;
use repnet_netcore::{ActorId, PlayerId, Tick};
use repnet_reppropagate::{Receiver, ReceiverConfig};
use repnet_rpc::{Inbox, Outbox, Receipt};
use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

/// One machine's connection to a server, for one player or several.
///
/// In each tick, [`receive`](Self::receive), play on its [world](Self::world_mut), and
/// [`send`](Self::send). Each takes the time since any fixed moment, so tests can run in virtual
/// time.
///
/// It is `Send`, except on wasm32, and not `Sync`: an engine keeps it as non-send data, or in a cell.
pub struct Client {
    world: World,
    dialer: Dialer,
    session: Session,
    recovery: Recovery,
    shares: Shares,
    payload: Payload,
    profiler: Option<Box<Profiler>>,
}

/// What lasts as long as one link.
struct Session {
    receiver: Receiver,
    outbox: Outbox,
    inbox: Inbox,
    /// The newest that a packet has brought.
    tick: Option<Tick>,
    has_greeted: bool,
    /// The hello had a secret, and the server has yet to seat anyone.
    is_resuming: bool,
    /// The server has sent the secret, which follows the joins of all whom it seats together.
    has_secret: bool,
    /// The map that the server named, until it has been told that it is loaded.
    owed_map: Option<MapSerial>,
    /// Joins that wait for their controller to arrive.
    joins: VecDeque<(SeatId, PlayerId, ActorId, Arrival)>,
    /// Logouts that wait for the calls made before them.
    logouts: Vec<(SeatId, Receipt)>,
    /// When the link is closed, if its last calls have not been taken before.
    closes_at: Option<Duration>,
    is_closed: bool,
}

impl Session {
    fn new(world: &World) -> Self {
        let limits = &world.limits;
        let mut state = ReceiverConfig::default();
        state.max_nesting = limits.nesting;
        state.max_update_bytes = state.max_update_bytes.max(limits.actor_bytes.saturating_mul(16));
        let mut calls = limits.for_calls();
        calls.calls_per_second = None;
        Self {
            receiver: Receiver::new(&world.protocol.0.registry, state),
            outbox: Outbox::new(&calls),
            inbox: Inbox::new(&calls),
            tick: None,
            has_greeted: false,
            is_resuming: false,
            has_secret: false,
            owed_map: None,
            joins: VecDeque::new(),
            logouts: Vec::new(),
            closes_at: None,
            is_closed: false,
        }
    }
}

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
        self.world.timeline.replica.begin_receive(now);
        let received = self.take_in(now);
        if self.world.timeline.is_on {
            self.keep_time();
        }
        self.recover(now)?;
        Ok(received?)
    }

    /// Sends the calls that were made, and acknowledges what has arrived. Call it in every tick,
    /// even with nothing to say.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if the transport has failed as a whole.
    pub fn send(&mut self, now: Duration) -> Result<(), Error> {
        self.profile_tick();
        self.dispatch_calls(now);
        self.speak(now);
        self.write_packets(now);
        Ok(self.dialer.flush(now)?)
    }

    /// Makes every local player leave. Keep ticking until [`is_closed`](Self::is_closed), so that
    /// the server gets the last reliable calls and need not wait for a timeout.
    pub fn disconnect(&mut self) {
        self.end(&LeaveReason::Quit);
    }

    /// Whether every player has left and the link is gone, for good.
    pub fn is_closed(&self) -> bool {
        self.world.side.replica().has_ended && self.session.is_closed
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
        self.world.add_seat(login_data.as_ref(), Some(token.sealed().into()))
    }

    /// What lets another client, or this one after a restart, [resume](ClientBuilder::resume) as
    /// these players. It is there from the first join until the last player has left.
    pub fn resume_secret(&self) -> Option<ResumeSecret> {
        self.recovery.secret.map(ResumeSecret)
    }

    /// Blocks until a datagram may have arrived, for `timeout` at most. It may return early.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if the transport has failed as a whole.
    pub fn wait(&mut self, timeout: Duration) -> Result<(), Error> {
        Ok(self.dialer.wait(timeout)?)
    }

    /// The counts and estimates of its link, once it has one.
    pub fn link_stats(&self) -> Option<LinkStats> {
        Some(self.dialer.connection()?.link().stats())
    }

    /// The figures of its connection, once it has one. It visits each actor.
    pub fn connection_stats(&self) -> Option<ConnectionStats> {
        let Self { world, session, .. } = self;
        let (link, lanes) = (self.dialer.connection()?.link(), world.protocol.0.calls.lanes());
        let held = world.actors().filter(|actor| actor.is_replicated() && !actor.is_stale());
        Some(ConnectionStats {
            actors_held: held.count(),
            ..ConnectionStats::of_calls(link, &session.outbox, lanes, world.dropped_calls())
        })
    }

    /// Makes every seat leave, and then removes the server's actors.
    fn end(&mut self, reason: &LeaveReason) {
        if self.world.side.replica().has_ended {
            return;
        }
        // A client that was restarted to resume has no seat yet, and must still hear why not.
        if self.world.seats.is_unused() {
            self.world.seats.add(None, Default::default());
        }
        for seat in Vec::from_iter(self.world.seats.staying().map(|seat| seat.id)) {
            self.world.leave_seat(seat, reason.clone());
        }
        self.world.end_session();
        self.recovery.secret = None;
    }
}

impl TableEntries for Client {
    fn table_entries(&self) -> usize {
        let received =
            if self.session.is_closed { 0 } else { self.session.receiver.table_entries() };
        self.world.table_entries() + received
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("world", &self.world).finish_non_exhaustive()
    }
}
