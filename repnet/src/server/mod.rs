mod builder;
mod dispatch;
mod farewell;
mod fresh;
mod gate;
mod intake;
mod packets;
mod peer;
mod presence;
mod profiling;
#[cfg(feature = "replay")]
mod recording;
mod stats;
mod timeline;
mod watchers;
mod workshop;

pub use builder::ServerBuilder;

use crate::crew::Crew;
use crate::hooks::TableEntries;
use crate::profile::Profiler;
use crate::stats::Stopwatch;
use crate::wire::Shares;
use crate::{Error, LeaveReason, Protocol, ServerStats, Sight, TickStep, World};
use gate::Gate;
use peer::Peer;
use repnet_netcore::secure::{Connection, Listener, ListenerSlot, PublicKey};
use repnet_reppropagate::Source;
use std::fmt;
use std::time::Duration;
use workshop::Workshop;

/// The authority: a dedicated server, a listen server or a standalone game.
///
/// In each tick, [`receive`](Self::receive), play on its [world](Self::world_mut), and
/// [`send`](Self::send). Each takes the time since any fixed moment, so tests can run in virtual
/// time.
///
/// It is `Send`, except on wasm32, and not `Sync`: an engine keeps it as non-send data, or in a cell.
#[doc(alias = "UNetDriver")]
pub struct Server {
    world: World,
    listener: Listener,
    /// By connection slot.
    peers: Vec<Option<Peer>>,
    gate: Gate,
    profiler: Option<Box<Profiler>>,
    shares: Shares,
    source: Source,
    crew: Crew,
    /// One for each of its threads.
    workshops: Vec<Workshop>,
    stopwatch: Stopwatch,
    /// The counts of the connections that have ended.
    ended_links: ServerStats,
    #[cfg(feature = "replay")]
    tape: Option<recording::Tape>,
    watchers: Vec<watchers::Watcher>,
}

impl Server {
    /// Starts to set one up.
    pub fn builder(protocol: &Protocol) -> ServerBuilder {
        ServerBuilder::new(protocol)
    }

    /// Its world.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// Its world, to play on.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// Takes in what clients have sent, and turns it into events.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if a transport has failed as a whole. It never fails because of one peer.
    pub fn receive(&mut self, now: Duration) -> Result<(), Error> {
        self.stopwatch.start();
        self.world.set_tick_time(now);
        let received = self.read_packets(now);
        self.open_and_close_connections(now);
        for (peer, connection) in connected(&mut self.peers, self.listener.parts().0) {
            peer.take_in(now, &mut self.world, connection);
        }
        self.read_control_lanes(now);
        self.world.expire_parties(now);
        self.stopwatch.lap(TickStep::Receive);
        Ok(received?)
    }

    /// Ends the tick, and sends each client what changed for it.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if a transport has failed as a whole. It never fails because of one peer.
    pub fn send(&mut self, now: Duration) -> Result<(), Error> {
        self.end_tick(now, None)
    }

    /// Like [`send`](Self::send), with the game's own test of relevancy, such as line of sight. It
    /// is asked only about actors that are in range, and can borrow the game's data.
    ///
    /// An actor that fails it goes in this tick, and does not linger. The test is not remembered, so
    /// give it in every tick: one plain `send` reveals all that is in range.
    ///
    /// # Errors
    ///
    /// As for [`send`](Self::send).
    #[doc(alias = "IsNetRelevantFor")]
    pub fn send_with(
        &mut self,
        now: Duration,
        mut is_relevant: impl FnMut(&Sight<'_>) -> bool,
    ) -> Result<(), Error> {
        self.end_tick(now, Some(&mut is_relevant))
    }

    fn end_tick(
        &mut self,
        now: Duration,
        test: Option<&mut dyn FnMut(&Sight<'_>) -> bool>,
    ) -> Result<(), Error> {
        self.stopwatch.lap(TickStep::Game);
        self.profile_tick();
        if self.world.timeline.is_on {
            self.world.end_timed_tick(now);
            self.stopwatch.lap(TickStep::Capture);
        }
        self.source.begin(self.world.tick);
        self.world.decide_relevancy(test, &self.crew);
        self.stopwatch.lap(TickStep::Relevancy);
        let calls = self.dispatch_calls(now);
        self.stopwatch.lap(TickStep::Calls);
        // Before the capture, so that an actor which leaves takes no later value with it.
        self.withdraw_actors(now);
        self.stopwatch.lap(TickStep::Write);
        self.capture();
        if self.world.timeline.is_on {
            self.confirm_predictions();
        }
        self.stopwatch.lap(TickStep::Capture);
        self.write_packets(now);
        self.world.calls.posted.drain(..calls);
        self.world.end_tick(&mut self.source);
        self.stopwatch.lap(TickStep::Write);
        let flushed = self.flush(now);
        self.stopwatch.lap(TickStep::Flush);
        self.stopwatch.end_tick();
        self.run_watchers();
        Ok(flushed?)
    }

    #[cfg(not(feature = "replay"))]
    fn capture(&mut self) {
        self.world.capture(&mut self.source);
    }

    fn withdraw_actors(&mut self, now: Duration) {
        let world = &mut self.world;
        for (peer, connection) in connected(&mut self.peers, self.listener.parts().0) {
            let link = connection.link_mut();
            peer.pass_on_notices(now, world, link);
            peer.withdraw_early(&world.outlook(), &self.source, link);
            if peer.is_too_far_behind(&world.limits) {
                peer.cut_off(now, world, link, &LeaveReason::TooSlow);
            }
        }
    }

    /// Makes every player leave, and refuses new ones. Keep ticking until
    /// [`connection_count`](Self::connection_count) is 0, so that the clients hear of it.
    ///
    /// A client that does not answer is closed after [`Limits::farewell`](crate::Limits::farewell).
    /// One that dials meanwhile counts until it has been refused, so give the loop a deadline too.
    pub fn shut_down(&mut self) {
        self.gate.is_shut = true;
        self.world.shut_down();
    }

    /// Blocks until a datagram may have arrived, for `timeout` at most. It may return early.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if a transport has failed as a whole.
    pub fn wait(&mut self, timeout: Duration) -> Result<(), Error> {
        Ok(self.listener.wait(timeout)?)
    }

    /// Tells the server the time by which connect tokens expire. Call it at least once a second if
    /// it [requires them](ServerBuilder::require_tokens).
    pub fn set_unix_time(&mut self, unix_seconds: u64) {
        self.gate.unix_seconds = Some(unix_seconds);
    }

    /// The key that clients can [pin](crate::ClientBuilder::pin).
    pub fn public_key(&self) -> PublicKey {
        self.listener.public_key()
    }

    /// How many connections it has, with those that are logging in or leaving.
    pub fn connection_count(&self) -> usize {
        self.listener.connection_count()
    }
}

#[inline]
fn connected<'a>(
    peers: &'a mut [Option<Peer>],
    connections: &'a mut [ListenerSlot],
) -> impl Iterator<Item = (&'a mut Peer, &'a mut Connection)> {
    peers
        .iter_mut()
        .zip(connections)
        .filter_map(|(peer, of)| peer.as_mut().zip(of.connection_mut()))
}

impl TableEntries for Server {
    fn table_entries(&self) -> usize {
        let peers = self.peers.iter().flatten().map(|peer| 1 + peer.sender.table_entries());
        self.world.table_entries() + self.source.table_entries() + peers.sum::<usize>()
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut server = f.debug_struct("Server");
        server.field("world", &self.world).field("connections", &self.connection_count());
        server.finish_non_exhaustive()
    }
}
