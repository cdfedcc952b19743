//! An actor's way out of a client: perhaps a last state, then a removal.

use super::{Map, Note, Sender};
use crate::encoder::Body;
use crate::source::{Baseline, Stamp};
use crate::wire::Op;
use crate::{Encoder, Removal, Source};
use repnet_netcore::{ActorId, ActorIndex, Verdict};
use std::collections::VecDeque;

/// Keeps a leaving actor on the client until it is given to [`Sender::release`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use = "the actor is not removed until the hold is released"]
pub struct Hold {
    channel: u32,
    serial: u64,
}

#[derive(Debug)]
struct Closing {
    why: Removal,
    /// The serial of a hold that has not been released.
    hold: Option<u64>,
    state: LastState,
    /// The channel of the actor's next incarnation, which is blocked until this one is gone.
    successor: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum LastState {
    /// There is none, or the client has it.
    Done,
    BeforeRemoval,
    WithRemoval,
}

#[derive(Debug, Default)]
pub(super) struct Closings {
    by_channel: Map<u32, Closing>,
    /// The channel of each closing actor's latest incarnation to have left.
    latest: Map<ActorId, u32>,
    /// The channels whose removal should be sent.
    due: VecDeque<u32>,
    holds: u64,
}

impl Closings {
    pub(super) fn len(&self) -> usize {
        self.by_channel.len()
    }

    pub(super) fn table_entries(&self) -> usize {
        self.by_channel.len() + self.latest.len() + self.due.len()
    }

    pub(super) fn has_due(&self) -> bool {
        !self.due.is_empty()
    }

    fn latest_mut(&mut self, id: ActorId) -> Option<&mut Closing> {
        self.by_channel.get_mut(self.latest.get(&id)?)
    }

    /// Makes `channel` wait for the actor's removal, if one is under way.
    pub(super) fn queue_behind(&mut self, id: ActorId, channel: u32) -> bool {
        self.latest_mut(id).map(|closing| closing.successor = Some(channel)).is_some()
    }
}

impl Sender {
    /// Stops replicating an actor. Does nothing unless it is held.
    ///
    /// If it is destroyed or torn off, the client first gets the state that the source has now, so
    /// call this after the tick's commit. An actor that was never sent is skipped, unless it is
    /// torn off.
    pub fn leave(&mut self, source: &Source, index: ActorIndex, why: Removal) {
        let _no_hold = self.close(source, index, why, false);
    }

    /// Like [`leave`](Self::leave), and leaves time for reliable calls on the actor: the removal
    /// waits until the returned [`Hold`] is [released](Self::release). `None` unless the actor is
    /// held.
    ///
    /// Whatever the reason, the client first gets the state that the source has now. So for an
    /// actor that it may no longer see, call this before the tick's captures.
    #[must_use = "the actor is not removed until the hold is released"]
    pub fn leave_with_hold(
        &mut self,
        source: &Source,
        index: ActorIndex,
        why: Removal,
    ) -> Option<Hold> {
        self.close(source, index, why, true)
    }

    fn close(
        &mut self,
        source: &Source,
        index: ActorIndex,
        why: Removal,
        hold: bool,
    ) -> Option<Hold> {
        let channel = self.by_actor.remove(&index.get())?;
        let id = self.channels.details[channel as usize].id;
        if self.channels.is(channel, |sets| sets.in_transfer) {
            self.transfers.abandon(channel);
        }
        if !hold && why != Removal::TornOff && !self.channels.is(channel, |sets| sets.exposed) {
            if let Some(earlier) = self.closings.latest_mut(id) {
                earlier.successor = None;
            }
            self.channels.vacate(channel);
            self.channels.free(channel);
            return None;
        }

        let needs_state =
            hold || why != Removal::OutOfRelevancy && !self.is_current(source, channel);
        let stamp: Stamp = self.next_stamp(source);
        let state = if !needs_state || !self.freeze(source, channel, stamp, (!hold).then_some(why))
        {
            LastState::Done
        } else if hold {
            LastState::BeforeRemoval
        } else {
            LastState::WithRemoval
        };
        self.channels.vacate(channel);
        self.closings.holds += 1;
        let hold = hold.then_some(self.closings.holds);
        self.closings.by_channel.insert(channel, Closing { why, hold, state, successor: None });
        self.closings.latest.insert(id, channel);
        self.advance(channel);
        hold.map(|serial| Hold { channel, serial })
    }

    /// Lets a held removal go. A second release of the same hold does nothing.
    pub fn release(&mut self, hold: Hold) {
        if let Some(closing) = self.closings.by_channel.get_mut(&hold.channel)
            && closing.hold.take_if(|serial| *serial == hold.serial).is_some()
            && closing.state == LastState::Done
        {
            self.advance(hold.channel);
        }
    }

    /// Each actor that has left and whose removal the client has yet to acknowledge, with the
    /// reason, in no particular order. One that came back and left again meanwhile comes twice.
    pub fn departures(&self) -> impl Iterator<Item = (ActorId, Removal)> {
        let closings = self.closings.by_channel.iter();
        closings
            .map(|(&channel, closing)| (self.channels.details[channel as usize].id, closing.why))
    }

    /// Whether the actor is among the [`departures`](Self::departures).
    pub fn is_leaving(&self, actor: ActorId) -> bool {
        self.closings.latest.contains_key(&actor)
    }

    /// Whether the client has yet to acknowledge that an actor was torn off.
    pub fn is_tearing_off(&self) -> bool {
        self.closings.by_channel.values().any(|closing| closing.why == Removal::TornOff)
    }

    /// Whether the client has acknowledged all that it may see of a held actor.
    pub(super) fn is_current(&self, source: &Source, channel: u32) -> bool {
        let pair = self.channels.pair(channel);
        !self.channels.is(channel, |sets| sets.whole)
            && matches!(source.baseline(pair.actor, pair.facts, pair.acked), Baseline::Unchanged)
    }

    /// Starts a closing's next step, unless it has to wait.
    fn advance(&mut self, channel: u32) {
        self.is_stirred = true;
        if let Some(closing) = self.closings.by_channel.get(&channel)
            && !self.channels.is(channel, |sets| sets.blocked)
        {
            if closing.state != LastState::Done {
                self.transfers.queue(channel);
            } else if closing.hold.is_none() {
                self.closings.due.push_back(channel);
            }
        }
    }

    pub(super) fn stage_removals(&mut self, encoder: &mut Encoder, allowance: usize) {
        if self.closings.due.len() > 1 && allowance == usize::MAX {
            self.closings.due.make_contiguous().sort_unstable();
        }
        while encoder.chunks.cost_bytes() < allowance
            && let Some(channel) = self.closings.due.pop_front()
            && let Some(closing) = self.closings.by_channel.get(&channel)
        {
            Removal::write(Some(closing.why), encoder.draft(Op::Removal));
            encoder.item(channel, Body::SCRATCH);
            encoder.chunks.note(Note::Removal { channel });
        }
    }

    pub(super) fn judge_removal(&mut self, channel: u32, verdict: Verdict) {
        match verdict {
            Verdict::Delivered => self.finish_closing(channel),
            Verdict::Lost => self.advance(channel),
        }
    }

    pub(super) fn last_state_delivered(&mut self, channel: u32) {
        let Some(closing) = self.closings.by_channel.get_mut(&channel) else { return };
        match std::mem::replace(&mut closing.state, LastState::Done) {
            LastState::WithRemoval => self.finish_closing(channel),
            _ => self.advance(channel),
        }
    }

    fn finish_closing(&mut self, channel: u32) {
        let Some(closing) = self.closings.by_channel.remove(&channel) else { return };
        let id = self.channels.details[channel as usize].id;
        if self.closings.latest.get(&id) == Some(&channel) {
            self.closings.latest.remove(&id);
        }
        self.channels.free(channel);
        if let Some(successor) = closing.successor {
            let (sets, bit) = self.channels.sets_mut(successor);
            sets.blocked &= !bit;
            self.advance(successor);
        }
    }
}
