use super::{PlayerStats, WriteCounts};
use repnet_netcore::link::LinkStats;
use repnet_rpc::DropCounts;

/// How a whole server is doing. Its counts include connections that have ended, so they only rise.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ServerStats {
    /// The bytes of the datagrams that it sent on connections.
    pub bytes_sent: u64,
    /// The bytes of the authentic datagrams that it received.
    pub bytes_received: u64,
    /// Packets sent.
    pub packets_sent: u64,
    /// Authentic packets received, duplicates aside.
    pub packets_received: u64,
    /// Sent packets that asked for an ack and got it.
    pub packets_delivered: u64,
    /// Sent packets that asked for an ack and were given up on.
    pub packets_lost: u64,
    /// Those of the lost packets that turned out to have arrived.
    pub packets_late: u64,
    /// Datagrams that were junk, forged, duplicates or for no connection.
    pub datagrams_ignored: u64,
    /// Datagrams that the system refused to send, as for want of a route.
    pub send_errors: u64,
    /// The calls that it dropped, by reason.
    pub dropped_calls: DropCounts,
    /// What became of clients' writes to lent components.
    pub writes: WriteCounts,
    /// The inputs and rewinds of all players.
    pub players: PlayerStats,
    /// The events that the game has yet to poll.
    pub events_waiting: usize,
    /// The levels that it has loaded or is loading.
    pub levels: usize,
}

impl ServerStats {
    pub(crate) fn add_link(&mut self, link: &LinkStats) {
        self.bytes_sent += link.bytes_sent;
        self.bytes_received += link.bytes_received;
        self.packets_sent += link.packets_sent;
        self.packets_received += link.packets_received;
        self.packets_delivered += link.packets_delivered;
        self.packets_lost += link.packets_lost;
        self.packets_late += link.packets_late;
    }
}
