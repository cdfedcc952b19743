//! Writing each connection's packets, which it does by itself and so on any thread.

use super::{Peer, Server, connected};
use crate::wire::Payload;
use crate::world::Outlook;
use repnet_netcore::__private::{Outbox, prefetch};
use repnet_netcore::ConnectionSlot;
use repnet_netcore::secure::ListenerSlot;
use repnet_reppropagate::{Encoder, Source};
use std::io;
use std::time::Duration;

/// What the connections of one thread share. No two threads' share a cache line.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Workshop {
    pub(super) encoder: Encoder,
    pub(super) payload: Payload,
    pub(super) out: Outbox,
    /// The connections that have something to [report](Peer::report).
    reporting: Vec<ConnectionSlot>,
}

impl Server {
    pub(super) fn write_packets(&mut self, now: Duration) {
        let Self { world, source, crew, workshops, peers, listener, .. } = self;
        let (outlook, connections) = (&world.outlook(), listener.parts().0);
        // Each workshop has a fixed run of slots, so that what is sent never depends on timing.
        let slots = peers.len().div_ceil(workshops.len()).max(1);
        let parts = peers.chunks_mut(slots).zip(connections.chunks_mut(slots)).zip(&mut *workshops);
        crew.share(parts, |((peers, connections), workshop)| {
            let connections = connections.chunks_mut(prefetch::BATCH);
            for (peers, connections) in peers.chunks_mut(prefetch::BATCH).zip(connections) {
                workshop.serve(now, outlook, source, peers, connections);
            }
        });
        for slot in workshops.iter_mut().flat_map(|workshop| workshop.reporting.drain(..)) {
            if let Some((peer, connection)) =
                peers[slot.row()].as_mut().zip(listener.connection(slot))
            {
                peer.report(world, connection.link());
            }
        }
    }

    /// Hands every datagram to the transports, and returns the first error.
    pub(super) fn flush(&mut self, now: Duration) -> io::Result<()> {
        let mut outcome = self.listener.flush(now);
        for workshop in &mut self.workshops {
            outcome = outcome.and(self.listener.flush_outbox(now, &mut workshop.out));
        }
        outcome
    }
}

impl Workshop {
    #[inline]
    fn serve(
        &mut self,
        now: Duration,
        world: &Outlook<'_>,
        source: &Source,
        peers: &mut [Option<Peer>],
        connections: &mut [ListenerSlot],
    ) {
        if !source.is_quiet() {
            prefetch::all(peers);
            prefetch::all(connections);
            peers.iter().flatten().for_each(|peer| peer.sender.prefetch());
            peers.iter().flatten().for_each(|peer| peer.sender.prefetch_moving());
        }
        for (peer, connection) in connected(peers, connections) {
            peer.take_verdicts(connection.link_mut());
            peer.introduce_actors(world, source, connection.link_mut());
            peer.write_packets(now, world, source, self, connection);
            if peer.has_report(world, connection.link()) {
                self.reporting.push(peer.slot);
            }
        }
    }
}
