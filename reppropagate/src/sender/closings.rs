//! An actor's way out of a client: perhaps a last state, then a removal.
//!
//! ```text
//! leave ──▶ last state and removal in one transfer ───────────────────────▶ channel is free
//!   ├─────▶ last state ──acknowledged, and hold released──▶ removal ──────▶
//!   └─────────────────────────────────────────────────────▶ removal ──────▶
//! ```
//!
//! If the actor returns meanwhile it gets another channel, which is blocked until this one is free.

use super::channels::{Channels, Map};
use super::transfers::{Kind, Transfers};
use crate::encoder::{Body, Note};
use crate::wire::{Op, Stamp};
use crate::{Encoder, Removal, Source};
use repnet_netcore::memory::Trim;
use repnet_netcore::{ActorId, Verdict};
use std::collections::VecDeque;

/// Keeps a leaving actor on the client until it is given to
/// [`Sender::release`](crate::Sender::release).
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

/// How an actor leaves.
#[derive(Clone, Copy, Debug)]
pub(super) struct Leaving {
    pub(super) why: Removal,
    /// Its removal waits for a [`Hold`].
    pub(super) is_held: bool,
    /// The tick of its last state.
    pub(super) stamp: Stamp,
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

    /// Each closing channel, with the reason.
    pub(super) fn reasons(&self) -> impl Iterator<Item = (u32, Removal)> {
        self.by_channel.iter().map(|(&channel, closing)| (channel, closing.why))
    }

    pub(super) fn contains(&self, id: ActorId) -> bool {
        self.latest.contains_key(&id)
    }

    /// Starts to close a channel whose actor has just left.
    pub(super) fn close(
        &mut self,
        source: &Source,
        channels: &mut Channels,
        transfers: &mut Transfers,
        channel: u32,
        Leaving { why, is_held, stamp }: Leaving,
    ) -> Option<Hold> {
        let id = channels.details[channel as usize].id;
        if channels.is_in(channel, |sets| sets.in_transfer) {
            transfers.abandon(channel);
        }
        if !is_held && why != Removal::TornOff && !channels.is_in(channel, |sets| sets.exposed) {
            if let Some(earlier) = self.latest_mut(id) {
                earlier.successor = None;
            }
            channels.vacate(channel);
            channels.free(channel);
            return None;
        }

        let needs_state =
            is_held || why != Removal::OutOfRelevancy && !channels.is_current(source, channel);
        let removal = (!is_held).then_some(why);
        let has_state = needs_state
            && transfers.freeze(source, channels, channel, (Kind::LastState, stamp), removal);
        let state = match (has_state, is_held) {
            (false, _) => LastState::Done,
            (true, true) => LastState::BeforeRemoval,
            (true, false) => LastState::WithRemoval,
        };
        channels.vacate(channel);
        self.holds += 1;
        let hold = is_held.then_some(self.holds);
        self.by_channel.insert(channel, Closing { why, hold, state, successor: None });
        self.latest.insert(id, channel);
        self.advance(channels, transfers, channel);
        hold.map(|serial| Hold { channel, serial })
    }

    pub(super) fn release(&mut self, channels: &Channels, transfers: &mut Transfers, hold: Hold) {
        if let Some(closing) = self.by_channel.get_mut(&hold.channel)
            && closing.hold.take_if(|serial| *serial == hold.serial).is_some()
            && closing.state == LastState::Done
        {
            self.advance(channels, transfers, hold.channel);
        }
    }

    /// Stages removals until the chunks cost `limit_bytes`.
    pub(super) fn stage_removals(&mut self, encoder: &mut Encoder, limit_bytes: usize) {
        // In order they have shorter gaps, but a limit must take the oldest first.
        if self.due.len() > 1 && limit_bytes == usize::MAX {
            self.due.make_contiguous().sort_unstable();
        }
        while encoder.chunks.cost_bytes() < limit_bytes
            && let Some(channel) = self.due.pop_front()
            && let Some(closing) = self.by_channel.get(&channel)
        {
            Removal::write(Some(closing.why), encoder.draft(Op::Removal));
            encoder.item(channel, Body::SCRATCH);
            encoder.chunks.note(Note::Removal { channel });
        }
    }

    pub(super) fn judge_removal(
        &mut self,
        channels: &mut Channels,
        transfers: &mut Transfers,
        channel: u32,
        verdict: Verdict,
    ) {
        match verdict {
            Verdict::Delivered => self.finish_closing(channels, transfers, channel),
            Verdict::Lost => self.advance(channels, transfers, channel),
        }
    }

    pub(super) fn last_state_delivered(
        &mut self,
        channels: &mut Channels,
        transfers: &mut Transfers,
        channel: u32,
    ) {
        let Some(closing) = self.by_channel.get_mut(&channel) else { return };
        match std::mem::replace(&mut closing.state, LastState::Done) {
            LastState::WithRemoval => self.finish_closing(channels, transfers, channel),
            _ => self.advance(channels, transfers, channel),
        }
    }

    /// Starts a closing's next step, unless it has to wait.
    fn advance(&mut self, channels: &Channels, transfers: &mut Transfers, channel: u32) {
        if let Some(closing) = self.by_channel.get(&channel)
            && !channels.is_in(channel, |sets| sets.blocked)
        {
            if closing.state != LastState::Done {
                transfers.queue_last_state(channel);
            } else if closing.hold.is_none() {
                self.due.push_back(channel);
            }
        }
    }

    fn finish_closing(&mut self, channels: &mut Channels, transfers: &mut Transfers, channel: u32) {
        let Some(closing) = self.by_channel.remove(&channel) else { return };
        let id = channels.details[channel as usize].id;
        if self.latest.get(&id) == Some(&channel) {
            self.latest.remove(&id);
        }
        channels.free(channel);
        if let Some(successor) = closing.successor {
            let (sets, bit) = channels.sets_mut(successor);
            sets.blocked &= !bit;
            self.advance(channels, transfers, successor);
        }
    }

    pub(super) fn trim(&mut self, trim: Trim) {
        trim.map(&mut self.by_channel);
        trim.map(&mut self.latest);
        trim.deque(&mut self.due);
    }
}
