//! The authority's sockets, and its tick as a list of steps.

mod builder;
mod connections;
mod control;
pub(crate) mod inspection;
mod level_asks;
mod level_errands;
mod packets;
mod peer;
mod presence;
mod restart;
mod watch;

pub use builder::ServerBuilder;

use crate::hooks::TableEntries;
use crate::profile::Profile;
#[cfg(feature = "replay")]
use crate::replay::{Clip, Recording, ReplayError, Tape};
#[cfg(feature = "save")]
use crate::save::{Save, SaveError, Saver};
use crate::stats::Stopwatch;
use crate::time::SpawnLog;
use crate::workers::Workers;
use crate::{
    ConnectionStats, Error, Explanation, HeldActor, PlayerStats, Protocol, ServerStats, Sight,
    TickStep, TickTimes, World,
};
use connections::Connections;
use foldhash::{HashMap, HashSet};
use peer::Peer;
use repnet_netcore::link::{Link, LinkStats};
use repnet_netcore::secure::PublicKey;
use repnet_netcore::{ActorId, PlayerId};
use repnet_relevancy::Status;
use repnet_reppropagate::Source;
use restart::Restart;
use std::fmt;
use std::time::Duration;

type Watcher = Box<dyn FnMut(&mut Server) + Send>;

/// The authority: a dedicated server, a listen server or a standalone game.
///
/// In each tick, [`receive`](Self::receive), play on its [world](Self::world_mut), and
/// [`send`](Self::send). Each takes the time since any fixed moment, so tests can run in virtual
/// time.
///
/// It is `Send`, except on wasm32, and not `Sync`: an engine keeps it as non-send data, or in a cell.
#[doc(alias = "UNetDriver")]
pub struct Server {
    protocol: Protocol,
    world: World,
    connections: Connections,
    source: Source,
    workers: Workers,
    stopwatch: Stopwatch,
    #[cfg(feature = "replay")]
    tape: Tape,
    #[cfg(feature = "save")]
    saver: Saver,
    restart: Option<Restart>,
    watchers: Vec<Watcher>,
}

/// # Running it
impl Server {
    /// Starts to set one up.
    pub fn builder(protocol: &Protocol) -> ServerBuilder {
        ServerBuilder::new(protocol)
    }

    pub(crate) fn protocol(&self) -> &Protocol {
        &self.protocol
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
        self.world.end_set_ups();
        let ((authority, cx), calls) = (self.world.as_authority_mut(), &*self.protocol.0.calls);
        authority.time_mut().set_tick_time(now);
        let received = self.connections.read_packets(now, authority, cx, calls);
        self.connections.open_and_close(now, authority, cx, calls);
        self.connections.read_calls(now, authority, cx, calls);
        self.connections.read_control_lanes(now, authority, cx);
        authority.edit_roster(cx, |roster| roster.pass_time(now));
        if !authority.loans().is_empty() {
            authority.lending(cx).accept_unchecked();
        }
        self.world.tend_requests(now);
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
        self.world.end_set_ups();
        self.world.end_calls(now);
        let Self { connections, source, workers, stopwatch, .. } = self;
        let (authority, cx) = self.world.as_authority_mut();
        stopwatch.lap(TickStep::Game);
        let has_loans = !authority.loans().is_empty();
        if has_loans {
            authority.lending(cx).end_tick();
            stopwatch.lap(TickStep::Capture);
        }
        if cx.marks.predicts_spawns {
            let relevancy = authority.scene().relevancy();
            SpawnLog::forget_heard(&mut cx.store.columns, |controller| {
                let slot = relevancy.connection(relevancy.owning_player(controller)?)?;
                connections.get_mut(slot)?.0.sender().confirmed_tick(controller)
            });
        }
        if cx.marks.keeps_time {
            authority.record_trails(cx, now);
            stopwatch.lap(TickStep::Capture);
        }
        source.begin(cx.tick);
        authority.decide_relevancy(cx, test, workers);
        if has_loans {
            authority.lending(cx).note_withdrawals();
        }
        stopwatch.lap(TickStep::Relevancy);

        let undelivered = connections.dispatch_calls(now, &authority.view(cx));
        authority.post_mut().add_drops(&undelivered);
        stopwatch.lap(TickStep::Calls);
        connections.deliver_mail(now, authority, cx);
        connections.dispatch_changes(&authority.view(cx));
        connections.withdraw_actors(now, &authority.view(cx), source);
        stopwatch.lap(TickStep::Write);

        #[cfg(feature = "replay")]
        self.tape.capture(authority, cx, source);
        #[cfg(not(feature = "replay"))]
        authority.capture(cx, source);
        // A client could not otherwise tell a pawn that was held still from an update that was lost.
        authority.visit_predicted(cx, |slot, actors, is_one_set| {
            let Some((peer, _)) = connections.get_mut(slot) else { return };
            let sender = peer.presence_mut().sender_mut();
            match is_one_set {
                true => sender.require_together(source, actors),
                false => actors.iter().for_each(|&actor| sender.require(source, actor)),
            }
        });
        stopwatch.lap(TickStep::Capture);

        connections.write_packets(now, &authority.view(cx), source, workers);
        connections.report(authority, cx);
        if authority.roster().is_restarting() {
            let begin =
                || Restart::new(now, connections, &cx.limits, self.protocol.0.calls.lanes());
            self.restart.get_or_insert_with(begin).close_links(now, connections);
        }
        authority.end_tick(cx, source);
        stopwatch.lap(TickStep::Write);
        let flushed = connections.flush(now);
        stopwatch.lap(TickStep::Flush);
        stopwatch.end_tick();
        self.run_watchers();
        Ok(flushed?)
    }

    /// Has `watcher` run at the end of each [`send`](Self::send) from now on, when the world and the
    /// statistics are those of one tick. Its time counts for no [step](crate::TickStep).
    pub fn after_each_send(&mut self, watcher: impl FnMut(&mut Self) + Send + 'static) {
        self.watchers.push(Box::new(watcher));
    }

    fn run_watchers(&mut self) {
        let mut watchers = std::mem::take(&mut self.watchers);
        watchers.iter_mut().for_each(|watcher| watcher(self));
        watchers.append(&mut self.watchers);
        self.watchers = watchers;
    }

    /// Makes every player leave, and refuses new ones. Keep ticking until
    /// [`connection_count`](Self::connection_count) is 0, so that the clients hear of it.
    ///
    /// A client that does not answer is closed after [`Limits::farewell`](crate::Limits::farewell).
    /// One that dials meanwhile counts until it has been refused, so give the loop a deadline too.
    pub fn shut_down(&mut self) {
        let (authority, cx) = self.world.as_authority_mut();
        authority.edit_roster(cx, |roster| roster.shut_down());
    }

    /// Suspends every remote player, tells their clients to retry, and refuses new ones. Keep ticking
    /// until [`connection_count`](Self::connection_count) is 0, and then `save`.
    ///
    /// Reliable calls that were made before it arrive first, within [`Limits::farewell`](crate::Limits::farewell).
    /// Each link then closes, which takes up to a second more, and only then comes `PlayerSuspended`. It counts
    /// the calls that were made meanwhile and may not have run.
    ///
    /// No grace runs out from now on. With [no grace](ServerBuilder::resume_grace), the players leave.
    pub fn stop_for_restart(&mut self) {
        let (authority, cx) = self.world.as_authority_mut();
        authority.edit_roster(cx, |roster| roster.stop_for_restart());
    }

    /// Blocks until a datagram may have arrived on any of its transports, for `timeout` at most. It may return early.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if a transport has failed as a whole.
    pub fn wait(&mut self, timeout: Duration) -> Result<(), Error> {
        Ok(self.connections.wait(timeout)?)
    }

    /// Tells the server the time by which connect tokens expire. Call it at least once a second if
    /// it [requires them](ServerBuilder::require_tokens).
    pub fn set_unix_time(&mut self, unix_seconds: u64) {
        let (authority, cx) = self.world.as_authority_mut();
        authority.edit_roster(cx, |roster| roster.set_unix_time(unix_seconds));
    }

    /// The key that clients can [pin](crate::ClientBuilder::pin).
    pub fn public_key(&self) -> PublicKey {
        self.connections.listener().public_key()
    }

    /// How many connections it has, with those that are logging in or leaving.
    pub fn connection_count(&self) -> usize {
        self.connections.listener().connection_count()
    }
}

/// # Statistics and profiles
impl Server {
    /// Has it time the steps of each tick from now on, by a clock that gives the time since any
    /// fixed moment. A tick then reads the clock about ten times.
    pub fn lend_clock(&mut self, clock: impl FnMut() -> Duration + Send + 'static) {
        self.stopwatch = Stopwatch::new(Box::new(clock));
    }

    /// Where its time went. `None` unless it was [lent a clock](Self::lend_clock).
    pub fn tick_times(&self) -> Option<&TickTimes> {
        self.stopwatch.times()
    }

    /// The figures of the server as a whole. It visits each connection.
    pub fn stats(&self) -> ServerStats {
        let (authority, cx) = self.world.as_authority();
        ServerStats {
            dropped_calls: authority.post().drops().clone(),
            writes: authority.loans().counts(),
            players: authority.time().rewinds().total(),
            events_waiting: cx.queue.len(),
            levels: authority.roster().levels().all().len(),
            ..self.connections.stats()
        }
    }

    /// What has become of a player's inputs and rewinds, for as long as it is in the game. The counts
    /// last through a resume.
    pub fn player_stats(&self, player: PlayerId) -> Option<PlayerStats> {
        let authority = self.world.as_authority().0;
        authority.roster().playing(player).ok().map(|_| authority.time().rewinds().stats_of(player))
    }

    /// The counts and estimates of a player's link, while it has one.
    pub fn link_stats(&self, player: PlayerId) -> Option<LinkStats> {
        Some(self.connection_of(player)?.1.stats())
    }

    /// The figures of a player's connection, while it has one. Players on one machine share it.
    pub fn connection_stats(&self, player: PlayerId) -> Option<ConnectionStats> {
        let (peer, link) = self.connection_of(player)?;
        peer.stats(self.world.as_authority(), link)
    }

    /// The actors on a player's connection, in no particular order. None while it has no connection.
    pub fn held_actors(&self, player: PlayerId) -> impl Iterator<Item = HeldActor> {
        let (authority, cx) = self.world.as_authority();
        let view = authority.view(cx);
        self.connection_of(player).into_iter().flat_map(move |(peer, _)| {
            let waits: HashMap<_, _> = peer.sender().put_off().collect();
            let tied: HashSet<_> = peer.sender().waiting_for_ties().collect();
            peer.sender().held().map(move |actor| HeldActor {
                actor: view.actors[actor].id,
                is_lingering: view.status(peer.slot(), actor) == Status::Lingering,
                waited_ticks: waits.get(&actor).copied().unwrap_or(0),
                waits_for_tie: tied.contains(&actor),
            })
        })
    }

    /// The actors that this one is [kept tied](World::keep_tied) to as of the last send, in no
    /// particular order.
    pub fn tied_to(&self, actor: ActorId) -> impl Iterator<Item = ActorId> {
        let actors = &self.world.as_authority().1.store.actors;
        let others = actors.find(actor).into_iter().flat_map(|row| self.source.tied_to(row));
        others.map(|row| actors[row].id)
    }

    /// Like [`World::explain`](crate::World::explain), with what only the server knows. It takes the
    /// answers that [`send_with`](Self::send_with) last got from the game's own test, and the
    /// sentence goes on to the actor's priority and to how long its update has waited.
    ///
    /// # Errors
    ///
    /// As for [`World::explain`](crate::World::explain).
    pub fn explain(&self, player: PlayerId, actor: ActorId) -> Result<Explanation, Error> {
        let (authority, cx) = self.world.as_authority();
        let view = authority.view(cx);
        let place = self.connection_of(player).map(|(peer, _)| peer).zip(view.actors.find(actor));
        let is_refused = view.scene.relevancy().had_test()
            && place
                .is_some_and(|(peer, index)| view.status(peer.slot(), index) != Status::Relevant);
        let mut explanation = self.world.explain_with(player, actor, |_| !is_refused)?;
        if let Some((peer, index)) = place {
            if peer.sender().holds(index) {
                let wait = peer.sender().put_off().find(|&(waiting, _)| waiting == index);
                explanation.add_priority(wait.map_or(0, |(_, ticks)| ticks));
                let waits_for_tie = peer.sender().waiting_for_ties().any(|tied| tied == index);
                explanation.add_tie(self.source.tied_to(index).count(), waits_for_tie);
            } else if explanation.is_relevant() {
                explanation.add_delay(peer.presence().is_loading(&view));
            }
            if let Some(revision) = peer.sender().revision().filter(|_| explanation.is_relevant()) {
                explanation.add_revision(revision, &cx.store.newer_parts(index, revision));
            }
        }
        Ok(explanation)
    }

    fn connection_of(&self, player: PlayerId) -> Option<(&Peer, &Link)> {
        self.connections.get(self.world.as_authority().0.scene().relevancy().connection(player)?)
    }

    /// Switches the [profiler](crate::profile) on or off, at any time. It starts from zero, and
    /// switching it off discards what it has counted. Switching it on again while it is on changes
    /// nothing.
    #[doc(alias = "netprofile")]
    pub fn set_profiling(&mut self, is_on: bool) {
        if is_on != self.is_profiling() {
            self.connections.set_profiling(is_on);
        }
    }

    /// Whether the profiler is on.
    pub fn is_profiling(&self) -> bool {
        self.connections.is_profiling()
    }

    /// Everything that it has sent since the profiler was switched on. `None` while that is off.
    pub fn profile(&self) -> Option<Profile> {
        let (tally, ticks) = self.connections.tally()?;
        Some(tally.into_profile(&self.protocol, ticks))
    }

    /// The part of the [`profile`](Self::profile) that went over a player's present connection,
    /// which it may share with others on a split screen. `None` if it has none.
    pub fn player_profile(&self, player: PlayerId) -> Option<Profile> {
        let (tally, ticks) = self.connections.tally_of(self.connection_of(player)?.0.slot())?;
        Some(tally.into_profile(&self.protocol, ticks))
    }
}

/// # Recording
#[cfg(feature = "replay")]
impl Server {
    /// Records a [replay](crate::replay) from the next [`send`](Self::send) on: every replicated
    /// actor, every multicast and every message to all.
    ///
    /// `send` gives the writer whole chunks, at least one a second, and waits for it. If the writer
    /// fails, the game gets [a warning](crate::Warning::RecordingStopped) and goes on.
    ///
    /// # Errors
    ///
    /// [`ReplayError::AlreadyRecording`], or [`ReplayError::Write`] if the writer fails at once.
    #[doc(alias = "StartRecordingReplay")]
    pub fn start_recording(
        &mut self,
        writer: impl std::io::Write + Send + 'static,
    ) -> Result<(), ReplayError> {
        let (authority, cx) = self.world.as_authority_mut();
        self.tape.start(&self.protocol, authority, cx, Box::new(writer))
    }

    /// Writes the end of the recording. Dropping the server ends it too.
    ///
    /// # Errors
    ///
    /// [`ReplayError::NotRecording`], or what stopped it, such as [`ReplayError::Write`].
    pub fn stop_recording(&mut self) -> Result<Recording, ReplayError> {
        self.tape.stop(self.world.as_authority_mut().0)
    }

    /// Whether a recording has been started, and has neither been stopped nor failed.
    pub fn is_recording(&self) -> bool {
        self.tape.is_running()
    }

    /// Keeps the last `length` of what it would [record](Self::start_recording) in memory, for a
    /// [`clip`](Self::clip). Zero, the default, keeps nothing. A longer one fills up from now on.
    ///
    /// # Errors
    ///
    /// [`ReplayError::TooLarge`] or [`ReplayError::Damaged`] if a replay cannot describe the protocol.
    #[doc(alias = "kill-cam")]
    pub fn keep_recent(&mut self, length: Duration) -> Result<(), ReplayError> {
        let (authority, cx) = self.world.as_authority_mut();
        self.tape.keep_recent(&self.protocol, authority, cx, length)
    }

    /// What [`keep_recent`](Self::keep_recent) set.
    pub fn recent_length(&self) -> Duration {
        self.tape.recent_length()
    }

    /// A copy of what it keeps, up to the last tick that it has sent, to [play](Clip::play) in a second
    /// world or to save.
    ///
    /// # Errors
    ///
    /// [`ReplayError::NotRecording`] without [`keep_recent`](Self::keep_recent), [`ReplayError::Empty`]
    /// before the first tick, or what stopped it.
    pub fn clip(&mut self) -> Result<Clip, ReplayError> {
        self.tape.clip()
    }
}

/// # Saving
#[cfg(feature = "save")]
impl Server {
    /// A copy of its world and its players as they are now, for [`ServerBuilder::restore`]. It does no
    /// I/O, and the copy can be [written](Save::write_file) on another thread.
    ///
    /// A field that has no encoding is left out, with [a warning](crate::Warning::Unencodable).
    ///
    /// # Errors
    ///
    /// [`SaveError::Indescribable`] if a save cannot describe the game's types.
    #[doc(alias = "SaveGame")]
    pub fn save(&mut self) -> Result<Save, SaveError> {
        self.world.end_set_ups();
        self.saver.save(&self.protocol, &mut self.world, &self.source)
    }

    /// A sentence for each way in which the game differs from the save that it was restored from, such
    /// as a field that it no longer has. Each was also logged.
    pub fn restore_differences(&self) -> impl Iterator<Item = &str> {
        self.saver.differences()
    }

    pub(crate) fn into_transports(self) -> Vec<Box<dyn crate::transport::Transport>> {
        self.connections.into_listener().into_transports()
    }
}

impl TableEntries for Server {
    fn table_entries(&self) -> usize {
        self.world.table_entries() + self.source.table_entries() + self.connections.table_entries()
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut server = f.debug_struct("Server");
        server.field("world", &self.world).field("connections", &self.connection_count());
        server.finish_non_exhaustive()
    }
}
