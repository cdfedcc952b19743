//! Ending every link, so that its players can resume after a restart.

use super::connections::Connections;
use crate::wire::close;
use crate::{LeaveReason, Limits};
use repnet_netcore::ConnectionSlot;
use repnet_rpc::Receipt;
use std::time::Duration;

/// The links that wait for the reliable calls which were made before the server stopped.
pub(super) struct Restart {
    waiting: Vec<(ConnectionSlot, Receipt)>,
    deadline: Duration,
}

impl Restart {
    /// This tick's calls are in their `lanes`.
    pub(super) fn new(
        now: Duration,
        connections: &Connections,
        limits: &Limits,
        lanes: u8,
    ) -> Self {
        let waiting = connections.links().map(|(slot, link)| (slot, Receipt::for_all(link, lanes)));
        Self { waiting: waiting.collect(), deadline: now.saturating_add(limits.farewell) }
    }

    pub(super) fn close_links(&mut self, now: Duration, connections: &mut Connections) {
        self.waiting.retain(|(slot, calls)| {
            let Some((_, connection)) = connections.get_mut(*slot) else { return false };
            let link = connection.link_mut();
            if link.is_open() && (now >= self.deadline || calls.is_complete(link)) {
                close(link, now, &LeaveReason::Restarting);
            }
            link.is_open()
        });
    }
}
