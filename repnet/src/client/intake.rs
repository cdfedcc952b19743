//! From packets to state and calls.

use super::{Client, Session};
use crate::wire::{Section, Sections, close, reason_of};
use crate::world::{Applier, Origin};
use crate::{LeaveReason, World};
use repnet_netcore::DecodeError;
use repnet_netcore::link::Disposition;
use repnet_netcore::secure::DialerEvent;
use repnet_reppropagate::Intake;
use repnet_rpc::{DropReason, Incoming, Target};
use std::io;
use std::time::Duration;

/// State that overtakes the join may make this many times the limit of events.
const EARLY_EVENTS: usize = 64;

impl Client {
    pub(super) fn take_in(&mut self, now: Duration) -> io::Result<()> {
        let Self { dialer, session, world, .. } = self;
        let mut fault = None;
        let received = dialer.receive(now, |payload| {
            session.read_payload(world, payload).unwrap_or_else(|error| {
                fault = Some(error);
                Disposition::Violation
            })
        });
        // Calls come before the control lane, so that those made before a kick run before it.
        let read = self.read_calls(now).and_then(|()| self.read_control_lane());
        if let Some(error) = fault.or(read.and_then(|()| self.read_calls(now)).err()) {
            let reason = LeaveReason::violation(error);
            if let Some(connection) = self.dialer.connection_mut() {
                close(connection.link_mut(), now, &reason);
            }
            self.end(&reason);
        }
        while let Some(event) = self.dialer.poll_event() {
            match event {
                // The resume secret must never go to another server than the one that gave it.
                DialerEvent::Connected { .. } => {
                    self.dialer.set_pin(self.dialer.server_key());
                    self.profile_opened();
                }
                DialerEvent::Closed { reason, .. } => self.link_ended(now, &reason_of(&reason)),
                _ => {}
            }
        }
        received
    }

    fn read_calls(&mut self, now: Duration) -> Result<(), DecodeError> {
        let Some(connection) = self.dialer.connection_mut() else { return Ok(()) };
        let (link, Session { inbox, receiver, .. }) = (connection.link_mut(), &mut self.session);
        while link.poll_verdict().is_some() {}
        if self.world.calls.posted.is_empty() {
            self.world.side.replica_mut().queued_bytes = link.queued_bytes();
        }
        while self.world.side.replica().is_playing
            && !self.world.queue.is_full()
            && self.world.side.replica().early_events() < early_limit(&self.world)
        {
            let has_state = |actor, tick| receiver.covers(actor, tick);
            let (table, drops) = (&self.world.protocol.0.calls, &mut self.world.calls.drops);
            match inbox.next_reliable(now, link, table, drops, has_state)? {
                Some(call) => queue_call(&mut self.world, call)?,
                None => break,
            }
        }
        Ok(())
    }
}

impl Session {
    #[inline]
    fn read_payload(
        &mut self,
        world: &mut World,
        payload: &[u8],
    ) -> Result<Disposition, DecodeError> {
        let Some((tick, mut sections)) = Sections::from_server(payload, self.tick)? else {
            return Ok(Disposition::Refuse);
        };
        self.tick = self.tick.max(Some(tick));
        world.tick = world.tick.max(tick);
        world.timeline.replica.observe(tick);
        let replica = world.side.replica();
        if replica.has_ended || sections.is_empty() {
            return Ok(Disposition::Accept);
        }
        if replica.early_events() > early_limit(world).saturating_mul(EARLY_EVENTS) {
            return Err(DecodeError::Invalid("amount of state before the join"));
        }

        // Refused state is sent again, so a game that is behind on its events loses none.
        let (mut is_refused, mut has_taken) = (world.queue.is_full(), false);
        while let Some(section) = sections.next()? {
            match section {
                Section::Inputs(_) => return Err(DecodeError::Invalid("kind of section")),
                Section::State(_) if is_refused => {}
                Section::State(chunk) => {
                    let intake = self.receiver.read(tick, chunk, &mut Applier(world))?;
                    (is_refused, has_taken) = (intake == Intake::Refused, true);
                }
                Section::Call(_) if is_refused => world.calls.drops.add(DropReason::QueueFull),
                Section::Call(call) => self.read_unreliable(world, call)?,
            }
        }
        if is_refused && has_taken {
            self.receiver.unacknowledged(tick);
        }
        Ok(if is_refused { Disposition::Refuse } else { Disposition::Accept })
    }

    fn read_unreliable(&self, world: &mut World, call: &[u8]) -> Result<(), DecodeError> {
        let call = world.decode_call(call)?;
        if call.actor().is_some_and(|actor| self.receiver.state_tick(actor).is_none()) {
            world.calls.drops.add(DropReason::NoSuchActor);
            return Ok(());
        }
        queue_call(world, call)
    }
}

/// How many events may be held for a join before reliable calls wait in their lanes.
fn early_limit(world: &World) -> usize {
    world.limits.events.max(1 << 16)
}

#[inline(always)]
fn queue_call(world: &mut World, call: Incoming) -> Result<(), DecodeError> {
    if call.declaration().target == Target::Server {
        return Err(DecodeError::Invalid("direction of a call"));
    }
    world.receive_call(call, Origin::Server);
    Ok(())
}
