//! Telling a client about its players, and closing its connection after the last has left.

use super::Peer;
use crate::wire::{ToClient, close};
use crate::{LeaveReason, SeatId, World};
use repnet_netcore::link::Link;
use repnet_rpc::{CONTROL_LANE, Receipt};
use std::time::Duration;

/// A seat's leave notice. It waits for the calls made before it, and then to be taken itself.
#[derive(Debug)]
pub(super) struct Farewell {
    seat: SeatId,
    reason: LeaveReason,
    waits_for: Receipt,
    is_sent: bool,
    deadline: Duration,
}

impl Peer {
    #[inline]
    pub(super) fn pass_on_notices(&mut self, now: Duration, world: &mut World, link: &mut Link) {
        let party = world.side.authority_mut().connected(self.party);
        self.is_under_review = std::mem::take(&mut party.needs_review);
        for notice in std::mem::take(&mut party.notices) {
            if let ToClient::Left { seat, reason } = notice {
                let waits_for = Receipt::for_all(link, world.protocol.0.calls.lanes());
                let deadline = now.saturating_add(world.limits.farewell);
                self.farewells.push(Farewell { seat, reason, waits_for, is_sent: false, deadline });
                continue;
            }
            // The client completes its join once it has its controller.
            if let ToClient::Joined { controller, .. } = notice {
                self.required.extend(world.actors.find_any(controller));
            }
            self.tell(now, world, link, &notice);
        }
        if !self.farewells.is_empty() {
            self.advance_farewells(now, world, link);
        }
    }

    fn advance_farewells(&mut self, now: Duration, world: &mut World, link: &mut Link) {
        let mut last_reason = None;
        for mut farewell in std::mem::take(&mut self.farewells) {
            let is_late = now >= farewell.deadline;
            if !farewell.is_sent && (is_late || farewell.waits_for.is_complete(link)) {
                let (seat, reason) = (farewell.seat, farewell.reason.clone());
                self.tell(now, world, link, &ToClient::Left { seat, reason });
                farewell.waits_for = Receipt::for_all(link, CONTROL_LANE.get() + 1);
                farewell.is_sent = true;
            }
            if is_late || farewell.waits_for.is_complete(link) {
                last_reason = Some(farewell.reason);
            } else {
                self.farewells.push(farewell);
            }
        }
        let is_over = self.farewells.is_empty()
            && link.is_open()
            && world.side.authority().seats_of(self.party).next().is_none();
        if let Some(reason) = last_reason.filter(|_| is_over) {
            close(link, now, &reason);
        }
    }
}
