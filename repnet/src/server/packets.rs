//! Sharing a connection's packets out among state and calls.

use super::fresh::FreshCalls;
use super::{Peer, Workshop};
use crate::wire::{Packer, PerClass, Section, Shares, Stamp};
use crate::world::Outlook;
use repnet_netcore::ActorIndex;
use repnet_netcore::secure::Connection;
use repnet_reppropagate::Vouch;
use repnet_reppropagate::{Encoder, Room, Source};
use repnet_rpc::{DropReason, Outgoing};
use smallvec::SmallVec;
use std::time::Duration;

/// The state that the packet being filled holds.
#[derive(Default)]
struct Carried {
    chunk: Option<usize>,
    extras: SmallVec<[ActorIndex; 8]>,
}

impl Peer {
    #[inline]
    pub(super) fn write_packets(
        &mut self,
        now: Duration,
        world: &Outlook<'_>,
        source: &Source,
        Workshop { encoder, payload, out, .. }: &mut Workshop,
        to: &mut Connection,
    ) {
        self.outbox.tidy(now, to.link(), &mut self.drops);
        let stamp = Stamp::new(world.tick, self.seen_tick);
        let mut packer = Packer::new(to, out, payload, now, Some(stamp));

        // State goes first, on the part that it would get if it had no end. Calls get the rest.
        let mut queued = PerClass { state: usize::MAX, ..packer.queued(&self.outbox) };
        queued.unreliable += self.fresh.bytes;
        let mut demand = Shares::demand(queued);
        let link = packer.link();
        let is_open = link.is_open();
        let budget = link.allowance_bytes(now).map(|bytes| bytes.max(0) as usize);
        let budget = if is_open { budget } else { Some(0) };
        let parts = self.shares.allow(budget, demand);
        let room = Room::new(stamp.chunk_bytes(link.max_payload_bytes()))
            .allowance_bytes(budget.map(|_| parts.state))
            .overhead_bytes(packer.overhead_bytes());
        let weight = |actor| world.authority.weight(world.actors, self.slot, actor);
        let staged = self.sender.stage(source, encoder, room, weight);
        demand.state = 0;
        let rest = self.shares.allow(budget.map(|of| of.saturating_sub(staged.bytes())), demand);

        // State can pass its part by one item. The next tick pays for that, or a call that is
        // smaller than the excess would never go.
        let reliable = parts.reliable.max(rest.reliable);
        packer.allow(PerClass {
            reliable,
            unreliable: parts.unreliable.max(rest.unreliable),
            ..rest
        });
        let mut carried = Carried::default();
        for chunk in 0..encoder.chunk_count() {
            packer.flush();
            self.push_chunk(&mut packer, encoder, chunk, world);
            carried.chunk = Some(chunk);
        }
        while let Some(call) = packer.next_unreliable(&mut self.outbox) {
            let cost = self.push_call(&mut packer, &call, &mut carried, world, source, encoder);
            packer.charge_unreliable(cost);
        }
        let mut places = std::mem::take(&mut self.fresh.places);
        for call in places.drain(..).map(|place| &world.posted[place as usize].call) {
            if packer.allows_unreliable() {
                let cost = self.push_call(&mut packer, call, &mut carried, world, source, encoder);
                packer.charge_unreliable(cost);
            } else if is_open {
                self.outbox.push_unreliable(now, call.clone(), &mut self.drops);
            } else {
                self.drops.add(DropReason::NotJoined);
            }
        }
        self.fresh = FreshCalls { places, bytes: 0 };

        let sent = PerClass { state: staged.bytes(), ..packer.finish() };
        let state = usize::from(staged.is_backlogged());
        self.shares.settle(sent, PerClass { state, ..packer.queued(&self.outbox) });
    }

    #[inline]
    fn push_chunk(
        &mut self,
        packer: &mut Packer<'_>,
        encoder: &Encoder,
        chunk: usize,
        world: &Outlook<'_>,
    ) -> usize {
        self.sender.sent(encoder, chunk, packer.number());
        self.probe.get_or_insert((packer.number(), world.tick));
        packer.push(Section::State(encoder.chunk(chunk)))
    }

    /// Puts an unreliable call in one packet with the state that it needs. Returns what that costs.
    #[inline(always)]
    fn push_call(
        &mut self,
        packer: &mut Packer<'_>,
        call: &Outgoing,
        carried: &mut Carried,
        world: &Outlook<'_>,
        source: &Source,
        encoder: &mut Encoder,
    ) -> usize {
        let section = Section::Call(call.as_bytes());
        if call.actor().is_none() && self.probe.is_some() && packer.fits(section.bytes()) {
            return packer.push(section);
        }
        self.make_way_and_push_call(packer, call, carried, world, source, encoder)
    }

    fn make_way_and_push_call(
        &mut self,
        packer: &mut Packer<'_>,
        call: &Outgoing,
        carried: &mut Carried,
        world: &Outlook<'_>,
        source: &Source,
        encoder: &mut Encoder,
    ) -> usize {
        let actor =
            call.actor().map(|id| world.actors.find_any(id).filter(|&of| self.sender.holds(of)));
        if actor == Some(None) {
            self.drops.add(DropReason::NoSuchActor);
            return 0;
        }
        let (actor, section) = (actor.flatten(), Section::Call(call.as_bytes()));
        let make_room = |packer: &mut Packer<'_>, carried: &mut Carried, bytes| {
            if !packer.fits(bytes) {
                packer.flush();
                *carried = Carried::default();
            }
        };

        let (mut cost, mut is_ready) = (0, packer.fits_alone(section.bytes()));
        if is_ready {
            make_room(packer, carried, section.bytes());
        }
        if is_ready && let Some(actor) = actor.filter(|actor| !carried.extras.contains(actor)) {
            match self.sender.vouch(source, encoder, actor, carried.chunk) {
                Vouch::Current => {}
                Vouch::Extra(chunk) => {
                    let state = Section::State(encoder.chunk(chunk));
                    make_room(packer, carried, state.bytes() + section.bytes());
                    cost += self.push_chunk(packer, encoder, chunk, world);
                    carried.extras.push(actor);
                    is_ready = packer.fits(section.bytes());
                }
                _ => is_ready = false,
            }
        }
        if is_ready {
            self.probe.get_or_insert((packer.number(), world.tick));
            return cost + packer.push(section);
        }
        if packer.push_overflow(&mut self.outbox, call, &mut self.drops) {
            actor.into_iter().for_each(|actor| self.sender.require(source, actor));
        }
        cost
    }
}
