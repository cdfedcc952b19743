//! Sharing a client's packets out among its calls.

use super::Client;
use crate::LeaveReason;
use crate::wire::{Packer, PerClass, Section, close};
use crate::world::Posted;
use repnet_rpc::DropReason;
use std::time::Duration;

impl Client {
    pub(super) fn dispatch_calls(&mut self, now: Duration) {
        let (calls, outbox) = (&mut self.world.calls, &mut self.session.outbox);
        let mut link = self.dialer.connection_mut().map(|connection| connection.link_mut());
        let mut has_gap = false;
        for Posted { call, .. } in calls.posted.drain(..) {
            match link.as_deref_mut().filter(|link| link.is_open() && !has_gap) {
                None => calls.drops.add(DropReason::NotJoined),
                Some(link) if call.declaration().reliable => {
                    has_gap = outbox.push_to_lane(link, &call, &[]).is_err();
                }
                Some(_) => outbox.push_unreliable(now, call, &mut calls.drops),
            }
        }
        if let Some(link) = link.filter(|_| has_gap) {
            close(link, now, &LeaveReason::TooSlow);
            self.end(&LeaveReason::TooSlow);
        }
    }

    pub(super) fn write_packets(&mut self, now: Duration) {
        let Some((connection, out)) = self.dialer.parts() else { return };
        let (outbox, drops) = (&mut self.session.outbox, &mut self.world.calls.drops);
        outbox.tidy(now, connection.link(), drops);
        let mut packer = Packer::new(connection, out, &mut self.payload, now, None);

        let link = packer.link();
        let budget = link.allowance_bytes(now).map(|bytes| bytes.max(0) as usize);
        let demand = self.shares.demand(0, link.lane_bytes_ready(), outbox.unreliable_bytes());
        let allowance = self.shares.allow(budget, demand);
        packer.lane_allowance_bytes = allowance.reliable;
        let mut unreliable = 0;
        while unreliable < allowance.unreliable
            && let Some(call) = outbox.pop_unreliable()
        {
            let section = Section::Call(call.as_bytes());
            if !packer.fits_alone(section.bytes()) {
                outbox.push_overflow(packer.link(), &call, drops);
                continue;
            }
            if !packer.fits(section.bytes()) {
                packer.flush();
            }
            unreliable += packer.push(section);
        }
        packer.finish();

        let sent = PerClass { state: 0, reliable: packer.lane_bytes, unreliable };
        let reliable = packer.link().lane_bytes_ready() > 0;
        let waiting =
            PerClass { state: false, reliable, unreliable: outbox.unreliable_bytes() > 0 };
        self.shares.settle(sent, waiting);
        self.world.side.replica_mut().queued_bytes = packer.link().queued_bytes();
    }
}
