//! Sharing a connection's packets out among state and calls.

use crate::authority::TickView;
use crate::wire::{Packer, Payload, PerClass, Section, Shares, Stamp};
use repnet_netcore::memory::{Peak, TRIM_TICKS};
use repnet_netcore::secure::{self, Connection};
use repnet_netcore::{ActorIndex, ConnectionSlot, PacketNumber, Tick, Verdict};
use repnet_reppropagate::{Encoder, Room, Sender, Source, Vouch};
use repnet_rpc::{DropCounts, DropReason, Outbox, Outgoing};
use smallvec::SmallVec;
use std::time::Duration;

/// What the connections of one thread share. No two threads' share a cache line.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Scratch {
    encoder: Encoder,
    payload: Payload,
    datagrams: secure::Outbox,
}

impl Scratch {
    pub(super) fn datagrams(&mut self) -> &mut secure::Outbox {
        &mut self.datagrams
    }
}

/// What one connection's packets are filled from.
pub(super) struct Sources<'a> {
    pub(super) view: &'a TickView<'a>,
    pub(super) source: &'a Source,
    pub(super) slot: ConnectionSlot,
    pub(super) sender: &'a mut Sender,
    pub(super) outbox: &'a mut Outbox,
    pub(super) drops: &'a mut DropCounts,
    pub(super) fences: Option<u32>,
}

/// What a connection remembers from one tick's packets to the next.
#[derive(Debug)]
pub(super) struct Packets {
    shares: Shares,
    /// A tick that the client has acknowledged, and a packet whose verdict will give a newer one.
    seen_tick: Option<Tick>,
    probe: Option<(PacketNumber, Tick)>,
    /// This tick's unreliable calls, by their places among the posted ones. Nearly all go in the
    /// tick that they are made in, so only those that must wait are copied to the outbox.
    fresh_calls: Vec<u32>,
    fresh_bytes: usize,
    fresh_peak: Peak,
}

impl Packets {
    pub(super) fn new(shares: Shares) -> Self {
        let (fresh_calls, fresh_bytes, fresh_peak) = Default::default();
        Self { shares, seen_tick: None, probe: None, fresh_calls, fresh_bytes, fresh_peak }
    }

    #[inline]
    pub(super) fn verdict(&mut self, packet: PacketNumber, verdict: Verdict) {
        if let Some((_, tick)) = self.probe.take_if(|(probe, _)| *probe == packet)
            && verdict == Verdict::Delivered
        {
            self.seen_tick = Some(tick);
        }
    }

    /// Adds an unreliable call, unless those of this tick would then take more than `room_bytes`.
    #[inline]
    pub(super) fn add_call(&mut self, place: usize, bytes: usize, room_bytes: usize) -> bool {
        let fits = self.fresh_bytes + bytes <= room_bytes;
        if fits {
            self.fresh_calls.push(place as u32);
            self.fresh_bytes += bytes;
        }
        fits
    }

    /// Returns whether any state had to wait.
    #[inline]
    pub(super) fn write(
        &mut self,
        now: Duration,
        from: Sources<'_>,
        scratch: &mut Scratch,
        to: &mut Connection,
    ) -> bool {
        let (Scratch { encoder, payload, datagrams }, view) = (scratch, from.view);
        from.outbox.tidy(now, to.link(), from.drops);
        self.fresh_peak.note(size_of_val(&self.fresh_calls[..]));
        if view.tick.get().is_multiple_of(TRIM_TICKS)
            && let Some(trim) = self.fresh_peak.end_period(0)
        {
            trim.vec(&mut self.fresh_calls);
        }
        let stamp = Stamp::new(view.tick, self.seen_tick, from.fences);
        let mut packer = Packer::new(to, datagrams, payload, now, Some(stamp));

        // State goes first, on the part that it would get if it had no end. Calls get the rest.
        let mut queued = PerClass { state: usize::MAX, ..packer.queued(from.outbox) };
        queued.unreliable += std::mem::take(&mut self.fresh_bytes);
        let mut demand = Shares::demand(queued);
        let link = packer.link();
        let is_open = link.is_open();
        let budget = link.allowance_bytes(now).map(|bytes| bytes.max(0) as usize);
        let budget = if is_open { budget } else { Some(0) };
        let parts = self.shares.allow(budget, demand);
        let room = Room::new(stamp.chunk_bytes(link.max_payload_bytes()))
            .allowance_bytes(budget.map(|_| parts.state))
            .overhead_bytes(packer.overhead_bytes());
        let weight = view.scene.weights(view.actors, from.slot);
        let staged = from.sender.stage(from.source, encoder, room, weight);
        demand.state = 0;
        let rest =
            self.shares.allow(budget.map(|bytes| bytes.saturating_sub(staged.bytes())), demand);
        packer.allow(rest.with_calls_at_least(parts));

        let (probe, extras) = (&mut self.probe, SmallVec::new());
        let mut filler = Filler { packer, encoder, from, probe, chunk: None, extras };
        for chunk in 0..filler.encoder.chunk_count() {
            filler.packer.flush();
            filler.push_chunk(chunk);
            filler.chunk = Some(chunk);
        }
        let relayed_bytes = filler.push_relayed_inputs();
        while let Some(call) = filler.packer.next_unreliable(filler.from.outbox) {
            filler.push_call(&call);
        }
        for call in self.fresh_calls.drain(..).map(|place| &view.post.posted()[place as usize].call)
        {
            if filler.packer.allows_unreliable() {
                filler.push_call(call);
            } else if is_open {
                filler.from.outbox.push_unreliable(now, call.clone(), filler.from.drops);
            } else {
                filler.from.drops.add(DropReason::NotJoined);
            }
        }

        let sent = PerClass { state: staged.bytes() + relayed_bytes, ..filler.packer.finish() };
        let state = usize::from(staged.is_backlogged());
        self.shares.settle(sent, PerClass { state, ..filler.packer.queued(filler.from.outbox) });
        staged.is_backlogged()
    }
}

/// Puts chunks into packets, and each unreliable call into one with the state that it needs.
struct Filler<'a, 'b> {
    packer: Packer<'a>,
    encoder: &'a mut Encoder,
    from: Sources<'b>,
    probe: &'a mut Option<(PacketNumber, Tick)>,
    /// The state that the packet being filled holds: a staged chunk, and actors added for calls.
    chunk: Option<usize>,
    extras: SmallVec<[ActorIndex; 8]>,
}

impl Filler<'_, '_> {
    /// Returns what it costs.
    #[inline]
    fn push_chunk(&mut self, chunk: usize) -> usize {
        self.from.sender.sent(self.encoder, chunk, self.packer.number());
        self.probe.get_or_insert((self.packer.number(), self.from.view.tick));
        self.packer.push(Section::State(self.encoder.chunk(chunk)))
    }

    /// They go only with state, so that they cannot starve it. Returns what they cost.
    #[inline]
    fn push_relayed_inputs(&mut self) -> usize {
        let (view, mut bytes) = (self.from.view, 0);
        let set = view.scene.predicted().of(self.from.slot).filter(|_| self.chunk.is_some());
        for &(pawn, player) in set.map_or(&[][..], |set| set.pawns()) {
            if let Some(section) = view.relay.section(view.tick, player).map(Section::Inputs)
                && self.from.sender.holds(pawn)
                && self.packer.fits_alone(section.bytes())
            {
                self.make_room(section.bytes());
                bytes += self.packer.push(section);
            }
        }
        bytes
    }

    #[inline(always)]
    fn push_call(&mut self, call: &Outgoing) {
        let section = Section::Call(call.as_bytes());
        let is_plain =
            call.actor().is_none() && self.probe.is_some() && self.packer.fits(section.bytes());
        let cost =
            if is_plain { self.packer.push(section) } else { self.make_way_and_push_call(call) };
        self.packer.charge_unreliable(cost);
    }

    fn make_room(&mut self, bytes: usize) {
        if !self.packer.fits(bytes) {
            self.packer.flush();
            self.chunk = None;
            self.extras.clear();
        }
    }

    fn make_way_and_push_call(&mut self, call: &Outgoing) -> usize {
        let held =
            |id| self.from.view.actors.find(id).filter(|&actor| self.from.sender.holds(actor));
        let actor = call.actor().map(held);
        if actor == Some(None) {
            self.from.drops.add(DropReason::NoSuchActor);
            return 0;
        }
        let (actor, section) = (actor.flatten(), Section::Call(call.as_bytes()));
        let (mut cost, mut is_ready) = (0, self.packer.fits_alone(section.bytes()));
        if is_ready {
            self.make_room(section.bytes());
        }
        if is_ready && let Some(actor) = actor.filter(|actor| !self.extras.contains(actor)) {
            match self.from.sender.vouch(self.from.source, self.encoder, actor, self.chunk) {
                Vouch::Current => {}
                Vouch::Extra(chunk) => {
                    self.make_room(
                        Section::State(self.encoder.chunk(chunk)).bytes() + section.bytes(),
                    );
                    cost += self.push_chunk(chunk);
                    self.extras.push(actor);
                    is_ready = self.packer.fits(section.bytes());
                }
                _ => is_ready = false,
            }
        }
        if is_ready {
            self.probe.get_or_insert((self.packer.number(), self.from.view.tick));
            return cost + self.packer.push(section);
        }
        if self.packer.push_overflow(self.from.outbox, call, self.from.drops) {
            actor.into_iter().for_each(|actor| self.from.sender.require(self.from.source, actor));
        }
        cost
    }
}
