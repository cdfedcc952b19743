use super::WriteCounts;
use repnet_netcore::ActorId;
use repnet_netcore::link::{Link, LinkStats};
use repnet_rpc::{DropCounts, Outbox};

/// How one connection is doing, seen from one of its ends.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ConnectionStats {
    /// Round-trip time, loss, bytes, and the budget and its use.
    pub link: LinkStats,
    /// Datagrams that the system has refused to send since the client was built. Zero on a server,
    /// which has [one count](crate::ServerStats::send_errors) for all.
    pub send_errors: u64,
    /// Reliable data that the other end has yet to acknowledge.
    pub reliable_queue_bytes: usize,
    /// Reliable calls that the other end has yet to take.
    pub unconfirmed_calls: u64,
    /// This end's requests to the other that have no outcome yet.
    pub requests_asked: usize,
    /// The other end's requests that this end has yet to answer.
    pub requests_owed: usize,
    /// Unreliable calls that wait for room in a packet.
    pub unreliable_queue_bytes: usize,
    /// State that is kept until it is acknowledged: of actors that are larger than a packet, of tied
    /// changes that are, and of actors that are leaving. Zero on a client.
    pub state_queue_bytes: usize,
    /// The server's actors that are on the connection, those that linger included.
    pub actors_held: usize,
    /// Those of them whose update the last send put off for lack of budget or for their tie. Zero on
    /// a client.
    pub actors_waiting: usize,
    /// For how many ticks the oldest of those updates has been put off.
    pub longest_wait_ticks: u64,
    /// The held actors whose tied change was put off, or is on its way in pieces. Zero on a client.
    pub actors_waiting_for_ties: usize,
    /// The levels that the client has.
    pub levels: usize,
    /// The [revision](crate::ProtocolBuilder::revision) that the two ends speak, if any.
    pub revision: Option<u32>,
    /// The calls to or from the other end that this end dropped, by reason.
    pub dropped_calls: DropCounts,
    /// The components that the client is lent.
    pub loans: usize,
    /// What became of its writes to those. Zero on a client.
    pub writes: WriteCounts,
}

impl ConnectionStats {
    /// The figures that both ends have in the same form.
    pub(crate) fn of_calls(link: &Link, outbox: &Outbox, lanes: u8, drops: &DropCounts) -> Self {
        Self {
            link: link.stats(),
            reliable_queue_bytes: link.queued_bytes(),
            unconfirmed_calls: Outbox::unconfirmed(link, lanes),
            unreliable_queue_bytes: outbox.unreliable_bytes(),
            dropped_calls: drops.clone(),
            ..Self::default()
        }
    }
}

/// An actor that is on a connection, as the last send left it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HeldActor {
    /// The actor.
    pub actor: ActorId,
    /// Whether it is held only because it has not been out of range for long.
    pub is_lingering: bool,
    /// For how many ticks its update has been put off. Zero if none is.
    pub waited_ticks: u64,
    /// Whether its tied change was put off, or is on its way in pieces.
    pub waits_for_tie: bool,
}
