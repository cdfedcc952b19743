//! All of a server's connections, and the steps of a tick that go over them.

use super::packets::Scratch;
use super::peer::Peer;
use super::presence::Presence;
use crate::authority::{Authority, Posted, Recipients, TickView};
use crate::context::Context;
use crate::login::PartyId;
use crate::profile::{FROM_SERVER, Profiler, Tally};
use crate::wire::{Shares, close, reason_of};
use crate::workers::Workers;
use crate::{LeaveReason, ServerStats};
use repnet_netcore::link::{CloseReason, Disposition, Link};
use repnet_netcore::secure::{Connection, Listener, ListenerEvent, ListenerSlot};
use repnet_netcore::{ConnectionSlot, prefetch};
use repnet_reppropagate::Source;
use repnet_rpc::{CallTable, DropCounts, DropReason};
use std::io;
use std::time::Duration;

/// One thread's share of the writing.
#[derive(Default)]
struct Batch {
    scratch: Scratch,
    /// The connections that have something to [report](Peer::report).
    reporting: Vec<ConnectionSlot>,
}

pub(super) struct Connections {
    listener: Listener,
    /// By slot.
    peers: Vec<Option<Peer>>,
    shares: Shares,
    batches: Vec<Batch>,
    /// The counts of those that have ended.
    ended: ServerStats,
    /// Whether any has opened since room was last [made](Self::make_room).
    has_newcomers: bool,
    profiler: Option<Box<Profiler>>,
    /// By slot, how long the profiler had run when the connection opened.
    unprofiled_ticks: Vec<u64>,
}

impl Connections {
    pub(super) fn new(listener: Listener, shares: Shares, threads: usize) -> Self {
        let batches = (0..threads).map(|_| Batch::default()).collect();
        let (peers, ended, profiler, unprofiled_ticks) = Default::default();
        Self {
            listener,
            peers,
            shares,
            batches,
            ended,
            has_newcomers: false,
            profiler,
            unprofiled_ticks,
        }
    }

    pub(super) fn listener(&self) -> &Listener {
        &self.listener
    }

    pub(super) fn wait(&mut self, timeout: Duration) -> io::Result<()> {
        self.listener.wait(timeout)
    }

    pub(super) fn get(&self, slot: ConnectionSlot) -> Option<(&Peer, &Link)> {
        Some((self.peers.get(slot.row())?.as_ref()?, self.listener.connection(slot)?.link()))
    }

    #[inline]
    pub(super) fn get_mut(&mut self, slot: ConnectionSlot) -> Option<(&mut Peer, &mut Connection)> {
        self.peers.get_mut(slot.row())?.as_mut().zip(self.listener.connection_mut(slot))
    }

    #[inline]
    fn iter_mut(&mut self) -> impl Iterator<Item = (&mut Peer, &mut Connection)> {
        pairs(&mut self.peers, self.listener.parts().0)
    }

    pub(super) fn links(&self) -> impl Iterator<Item = (ConnectionSlot, &Link)> {
        self.peers.iter().flatten().filter_map(|peer| Some((peer.slot(), self.get(peer.slot())?.1)))
    }

    #[cfg(feature = "save")]
    pub(super) fn into_listener(self) -> Listener {
        self.listener
    }

    /// The counts of every link that there has been.
    pub(super) fn stats(&self) -> ServerStats {
        let datagrams_ignored = self.listener.stats().datagrams_ignored;
        let send_errors = self.listener.send_errors();
        let mut stats = ServerStats { datagrams_ignored, send_errors, ..self.ended.clone() };
        self.links().for_each(|(_, link)| stats.add_link(&link.stats()));
        stats
    }

    pub(super) fn table_entries(&self) -> usize {
        self.peers.iter().flatten().map(|peer| 1 + peer.sender().table_entries()).sum()
    }

    // Receiving.

    pub(super) fn read_packets<W>(
        &mut self,
        now: Duration,
        authority: &mut Authority,
        cx: &mut Context,
        table: &CallTable<W>,
    ) -> io::Result<()> {
        self.listener.receive(now, |slot, payload| {
            // A connection that is this new has no player, so it has nothing to say in a payload.
            let Some(Some(peer)) = self.peers.get_mut(slot.row()) else {
                return Disposition::Refuse;
            };
            let read = peer.read_payload(now, (authority, cx), table, payload);
            let read =
                read.inspect_err(|reason| tracing::debug!(%slot, %reason, "a payload is refused"));
            read.unwrap_or(Disposition::Violation)
        })
    }

    pub(super) fn open_and_close<W>(
        &mut self,
        now: Duration,
        authority: &mut Authority,
        cx: &mut Context,
        table: &CallTable<W>,
    ) {
        while let Some(event) = self.listener.poll_event() {
            match event {
                ListenerEvent::Connected { slot, .. } => {
                    let party = authority.connect(slot);
                    let ip = self.listener.connection(slot).and_then(Connection::ip);
                    authority.edit_roster(cx, |roster| roster.locate(party, ip));
                    self.has_newcomers = true;
                    let mut peer =
                        Peer::new(now, (slot, party), &cx.limits, table.lanes(), self.shares);
                    if cx.marks.interpolates() {
                        let rewinds = authority.time_mut().rewinds_mut();
                        peer.watch(rewinds.open_screen(slot, cx.rate(), &cx.limits));
                    }
                    self.peers.resize_with(self.peers.len().max(slot.row() + 1), || None);
                    self.peers[slot.row()] = Some(peer);
                    self.profile_opened(slot);
                }
                ListenerEvent::Closed { slot, reason, .. } => {
                    if let Some((peer, connection)) = self.get_mut(slot) {
                        peer.take_verdicts(connection.link_mut());
                        peer.read_calls(now, (authority, cx), table, connection.link_mut());
                    }
                    self.close(now, authority, cx, slot, &reason);
                }
                _ => {}
            }
        }
    }

    fn close(
        &mut self,
        now: Duration,
        authority: &mut Authority,
        cx: &mut Context,
        slot: ConnectionSlot,
        closed: &CloseReason,
    ) {
        if let Some(peer) = self.peers.get_mut(slot.row()).and_then(Option::take) {
            let connection = self.listener.connection(slot);
            connection.into_iter().for_each(|ended| self.ended.add_link(&ended.link().stats()));
            self.profiler
                .iter_mut()
                .for_each(|profiler| add_to(&mut profiler.past, &peer, &self.listener));
            let reason = match closed {
                // A client does not get to choose the reason that the game hears.
                CloseReason::ByPeer { .. } => LeaveReason::Quit,
                CloseReason::ByUs if authority.roster().is_restarting() => LeaveReason::Restarting,
                _ => reason_of(closed),
            };
            peer.end(now, authority, cx, &reason);
        }
        self.listener.release(slot);
    }

    pub(super) fn read_calls<W>(
        &mut self,
        now: Duration,
        authority: &mut Authority,
        cx: &mut Context,
        table: &CallTable<W>,
    ) {
        self.iter_mut().for_each(|(peer, connection)| {
            peer.read_calls(now, (authority, cx), table, connection.link_mut())
        });
    }

    pub(super) fn read_control_lanes(
        &mut self,
        now: Duration,
        authority: &mut Authority,
        cx: &mut Context,
    ) {
        for slot in (0..self.peers.len() as u32).map(ConnectionSlot::new) {
            let heard = self.get_mut(slot).and_then(|(peer, connection)| {
                peer.read_control_lane(now, (authority, cx), connection)
            });
            if let Some(resumed) = heard {
                // The server may not have noticed yet that the old link is lost.
                let known = match authority.post().slot(resumed).and_then(|old| self.get(old)) {
                    Some((old, _)) => old.presence().known_actors(),
                    None => authority.post().known_actors(resumed).to_vec(),
                };
                self.get_mut(slot).expect("it has just spoken").0.presence_mut().resume(known);
            }
        }
        // Only now, so that a newcomer whose first packet has its login or its secret is safe.
        if std::mem::take(&mut self.has_newcomers) {
            self.make_room(now, authority, cx);
        }
    }

    /// Drops the connections that have no place and that there is no room for. Each is told once,
    /// since one that was waited for could keep its slot.
    #[cold]
    fn make_room(&mut self, now: Duration, authority: &mut Authority, cx: &mut Context) {
        for party in authority.edit_roster(cx, |roster| roster.surplus()) {
            let Some(slot) = authority.post().slot(party) else { continue };
            tracing::debug!(%slot, "dropped a connection to make room");
            let (slots, datagrams) = self.listener.parts();
            if let Some(connection) = slots[slot.row()].connection_mut() {
                close(connection.link_mut(), now, &LeaveReason::ServerFull);
                connection.send_due(now, datagrams);
            }
            self.close(now, authority, cx, slot, &CloseReason::ServerFull);
        }
    }

    // Sending.

    /// Hands each of this tick's calls to the connections that it is for. Returns those that had none.
    pub(super) fn dispatch_calls(&mut self, now: Duration, view: &TickView<'_>) -> DropCounts {
        let (mut drops, mut place) = (DropCounts::default(), 0);
        let is_for_same_party = |a: &Posted, b: &Posted| match (&a.to, &b.to) {
            (Recipients::One(a), Recipients::One(b)) => a == b,
            _ => false,
        };
        for run in view.post.posted().chunk_by(is_for_same_party) {
            let mut send = |party: PartyId, is_shared| match view
                .post
                .slot(party)
                .and_then(|slot| self.get_mut(slot))
            {
                Some((peer, connection)) => {
                    peer.send_calls(now, view, connection.link_mut(), (place, run), is_shared)
                }
                None => run.iter().for_each(|_| drops.add(DropReason::NotJoined)),
            };
            match &run[0] {
                &Posted { to: Recipients::One(party), .. } => send(party, false),
                Posted { to: Recipients::Several(range), .. } => {
                    view.post.addressees(range.clone()).iter().for_each(|&party| send(party, true));
                }
                Posted { to: Recipients::Relevant, call } => {
                    if let Some(actor) = call.actor().and_then(|actor| view.actors.find(actor)) {
                        for (slot, status) in view.scene.relevancy().holders(actor) {
                            let Some((peer, connection)) = self.get_mut(slot) else { continue };
                            let link = connection.link_mut();
                            peer.send_multicast(now, view, link, (place, call), (actor, status));
                        }
                    }
                }
            }
            place += run.len();
        }
        drops
    }

    pub(super) fn deliver_mail(&mut self, now: Duration, authority: &mut Authority, cx: &Context) {
        while let Some((slot, mail)) = authority.post_mut().take_mail() {
            let (peer, connection) =
                self.get_mut(slot).expect("mail is only for those that are connected");
            peer.take_mail(now, cx, connection.link(), mail);
        }
    }

    /// Tells the connections that hold them of the actors that end, and of those whose facts may have changed.
    pub(super) fn dispatch_changes(&mut self, view: &TickView<'_>) {
        let mut tell = |actor, news: &dyn Fn(&mut Presence)| {
            for (slot, _) in view.scene.relevancy().holders(actor) {
                self.peers[slot.row()].iter_mut().for_each(|peer| news(peer.presence_mut()));
            }
        };
        for &actor in view.scene.facts_changed() {
            tell(actor, &|presence| presence.note_changed_facts(&[actor]));
        }
        for &closing in view.journal.closing() {
            tell(closing.0, &|presence| presence.note_closing(closing));
        }
    }

    pub(super) fn withdraw_actors(&mut self, now: Duration, view: &TickView<'_>, source: &Source) {
        self.iter_mut().for_each(|(peer, connection)| {
            peer.withdraw_actors(now, view, source, connection.link_mut())
        });
    }

    pub(super) fn write_packets(
        &mut self,
        now: Duration,
        view: &TickView<'_>,
        source: &Source,
        workers: &Workers,
    ) {
        // Each batch has a fixed run of slots, so that what is sent never depends on timing.
        let slots = self.peers.len().div_ceil(self.batches.len()).max(1);
        let runs = self.peers.chunks_mut(slots).zip(self.listener.parts().0.chunks_mut(slots));
        workers.share(runs.zip(&mut self.batches), |((peers, connections), batch)| {
            for (peers, connections) in
                peers.chunks_mut(prefetch::BATCH).zip(connections.chunks_mut(prefetch::BATCH))
            {
                if !source.is_quiet() {
                    prefetch::all(peers);
                    prefetch::all(connections);
                    peers.iter().flatten().for_each(|peer| peer.sender().prefetch());
                    peers.iter().flatten().for_each(|peer| peer.sender().prefetch_moving());
                }
                for (peer, connection) in pairs(peers, connections) {
                    if peer.write(now, view, source, &mut batch.scratch, connection) {
                        batch.reporting.push(peer.slot());
                    }
                }
            }
        });
    }

    pub(super) fn report(&mut self, authority: &mut Authority, cx: &mut Context) {
        for slot in self.batches.iter_mut().flat_map(|batch| batch.reporting.drain(..)) {
            if let Some((peer, connection)) =
                self.peers[slot.row()].as_mut().zip(self.listener.connection(slot))
            {
                peer.report(authority, cx, connection.link());
            }
        }
    }

    /// Hands every datagram to the transports, and returns the first error.
    pub(super) fn flush(&mut self, now: Duration) -> io::Result<()> {
        self.profiler.iter_mut().for_each(|profiler| profiler.ticks += 1);
        let mut outcome = self.listener.flush(now);
        for batch in &mut self.batches {
            outcome = outcome.and(self.listener.flush_outbox(now, batch.scratch.datagrams()));
        }
        outcome
    }

    // Profiling.

    pub(super) fn is_profiling(&self) -> bool {
        self.profiler.is_some()
    }

    pub(super) fn set_profiling(&mut self, is_on: bool) {
        self.profiler = is_on.then(|| Profiler::new(self.listener.stats().handshake_bytes_sent));
        self.unprofiled_ticks = Vec::new();
        for (peer, connection) in self.iter_mut() {
            peer.presence_mut().sender_mut().set_metering(is_on);
            connection.set_meter(is_on.then_some(FROM_SERVER));
        }
    }

    fn profile_opened(&mut self, slot: ConnectionSlot) {
        if let Some(profiler) = &mut self.profiler
            && let Some((peer, connection)) =
                self.peers[slot.row()].as_mut().zip(self.listener.connection_mut(slot))
        {
            peer.presence_mut().sender_mut().set_metering(true);
            self.unprofiled_ticks.resize(self.peers.len(), 0);
            self.unprofiled_ticks[slot.row()] = profiler.ticks;
            profiler.welcome(connection, FROM_SERVER);
        }
    }

    /// All that has been counted, and in how many ticks.
    pub(super) fn tally(&self) -> Option<(Tally, u64)> {
        let profiler = self.profiler.as_ref()?;
        let mut tally = profiler.tally(self.listener.stats().handshake_bytes_sent);
        self.peers.iter().flatten().for_each(|peer| add_to(&mut tally, peer, &self.listener));
        Some((tally, profiler.ticks))
    }

    /// Like [`tally`](Self::tally), for one connection.
    pub(super) fn tally_of(&self, slot: ConnectionSlot) -> Option<(Tally, u64)> {
        let (ticks, mut tally) = (self.profiler.as_ref()?.ticks, Tally::default());
        add_to(&mut tally, self.get(slot)?.0, &self.listener);
        Some((tally, ticks - self.unprofiled_ticks.get(slot.row()).unwrap_or(&0)))
    }
}

#[inline]
fn pairs<'a>(
    peers: &'a mut [Option<Peer>],
    slots: &'a mut [ListenerSlot],
) -> impl Iterator<Item = (&'a mut Peer, &'a mut Connection)> {
    peers.iter_mut().zip(slots).filter_map(|(peer, slot)| peer.as_mut().zip(slot.connection_mut()))
}

fn add_to(tally: &mut Tally, peer: &Peer, listener: &Listener) {
    listener
        .connection(peer.slot())
        .into_iter()
        .for_each(|connection| tally.add_connection(connection));
    tally.add_state(peer.sender().metered());
}
