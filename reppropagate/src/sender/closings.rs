//! An actor's way out of a client: perhaps a last state, then a removal.
//!
//! ```text
//! leave ──▶ last state and removal in one transfer ───────────────────────▶ channel is free
//!   ├─────▶ last state ──acknowledged, and hold released──▶ removal ──────▶
//!   └─────────────────────────────────────────────────────▶ removal ──────▶
//! ```
//!
//! If the actor returns meanwhile it gets another channel, which is blocked until this one is free.
//!
//! A tie *binds* a closing. Its last state and removal then go only as an *exit* in the tied change.
//! If a hold keeps the removal back, the exit has a *parting* in its place.
//!
//! A copy that the client *inherited* from an earlier connection is on no channel until its spawn
//! arrives. So its removal has its id.

use super::channels::{Channels, Detail, Map};
use super::transfers::{Kind, Transfers};
use crate::encoder::{Body, Exit, Note};
use crate::wire::{Op, Stamp, write_id};
use crate::{Encoder, Removal, Source};
use repnet_netcore::memory::Trim;
use repnet_netcore::{ActorId, BitWriter, Verdict};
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
    bond: Bond,
    origin: Origin,
    /// No packet of an earlier tick has any of it.
    stamp: Stamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bond {
    /// It goes by itself.
    Loose,
    Bound,
    /// The client has its parting, and the removal goes by itself.
    Parted,
}

/// Where the client may have its copy from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    Channel,
    /// The channel, or an earlier connection.
    Either,
    /// An earlier connection. The channel only carries the removal.
    Inherited,
}

/// A removal or a parting, as it is written.
#[derive(Clone, Copy, Debug)]
pub(super) struct EndItem {
    pub(super) op: Op,
    why: Removal,
    actor: ActorId,
}

impl EndItem {
    /// Writes what follows its op.
    pub(super) fn write(self, out: &mut BitWriter) {
        Removal::write(Some(self.why), out);
        if self.op == Op::NamedRemoval {
            write_id(self.actor, out);
        }
    }
}

impl Closing {
    #[inline]
    fn removal(&self, channels: &Channels, channel: u32) -> EndItem {
        let (op, actor) = match self.origin {
            Origin::Channel => (Op::Removal, ActorId::default()),
            _ => (Op::NamedRemoval, channels.id(channel)),
        };
        EndItem { op, why: self.why, actor }
    }
}

/// The channels of an actor's incarnations that have left.
#[derive(Clone, Copy, Debug)]
struct Incarnations {
    earliest: u32,
    latest: u32,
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
    by_actor: Map<ActorId, Incarnations>,
    /// The channels whose removal should be sent.
    due: VecDeque<u32>,
    holds: u64,
    /// Some that are bound may still be in line.
    has_newly_bound: bool,
}

/// How an actor leaves.
#[derive(Clone, Copy, Debug)]
pub(super) struct Leaving {
    pub(super) why: Removal,
    /// Its removal waits for a [`Hold`].
    pub(super) is_held: bool,
    /// Its last state does not wait to be reported lost before it goes again.
    pub(super) is_repeated: bool,
    /// The tick of its last state.
    pub(super) stamp: Stamp,
}

impl Closings {
    pub(super) fn len(&self) -> usize {
        self.by_channel.len()
    }

    pub(super) fn table_entries(&self) -> usize {
        self.by_channel.len() + self.by_actor.len() + self.due.len()
    }

    pub(super) fn has_due(&self) -> bool {
        !self.due.is_empty()
    }

    fn latest_mut(&mut self, id: ActorId) -> Option<&mut Closing> {
        self.by_channel.get_mut(&self.by_actor.get(&id)?.latest)
    }

    /// Makes `channel` wait for the actor's removal, if one is under way.
    pub(super) fn queue_behind(&mut self, id: ActorId, channel: u32) -> bool {
        self.latest_mut(id).map(|closing| closing.successor = Some(channel)).is_some()
    }

    pub(super) fn channels(&self) -> impl Iterator<Item = u32> {
        self.by_channel.keys().copied()
    }

    /// Each closing channel whose actor had entered, with the reason.
    pub(super) fn reasons(&self) -> impl Iterator<Item = (u32, Removal)> {
        let entered = self.by_channel.iter().filter(|(_, it)| it.origin != Origin::Inherited);
        entered.map(|(&channel, closing)| (channel, closing.why))
    }

    pub(super) fn has_inherited(&self) -> bool {
        self.by_channel.values().any(|closing| closing.origin != Origin::Channel)
    }

    pub(super) fn contains(&self, id: ActorId) -> bool {
        self.by_actor.contains_key(&id)
    }

    /// The channel of the actor's one closing that is not blocked.
    #[inline]
    pub(super) fn earliest(&self, id: ActorId) -> Option<u32> {
        Some(self.by_actor.get(&id)?.earliest)
    }

    /// Whether the actor has come back behind its earliest closing, and has left again.
    pub(super) fn has_left_again(&self, id: ActorId) -> bool {
        self.by_actor.get(&id).is_some_and(|left| left.earliest != left.latest)
    }

    /// `None` unless the channel is closing.
    #[inline]
    pub(super) fn bond(&self, channel: u32) -> Option<Bond> {
        Some(self.by_channel.get(&channel)?.bond)
    }

    /// Whether the channel's actor is no longer relevant, and only its removal is left to send,
    /// which goes by itself.
    pub(super) fn is_withdrawing(&self, channel: u32) -> bool {
        self.by_channel.get(&channel).is_some_and(|closing| {
            (closing.why, closing.state, closing.hold, closing.bond)
                == (Removal::OutOfRelevancy, LastState::Done, None, Bond::Loose)
        })
    }

    /// Leaves a closing to its tie. [`take_back_bound`](Self::take_back_bound) must follow.
    pub(super) fn bind(&mut self, transfers: &mut Transfers, channel: u32) {
        if let Some(closing) = self.by_channel.get_mut(&channel) {
            (closing.bond, self.has_newly_bound) = (Bond::Bound, true);
            transfers.stop(channel);
        }
    }

    /// Takes those that were just bound out of their lines.
    pub(super) fn take_back_bound(&mut self, transfers: &mut Transfers) {
        if std::mem::take(&mut self.has_newly_bound) {
            let is_bound =
                |channel| self.by_channel.get(&channel).is_some_and(|it| it.bond == Bond::Bound);
            transfers.dequeue(Kind::LastState, is_bound);
            self.due.retain(|&channel| !is_bound(channel));
        }
    }

    /// What a tied change of this tick does with a channel, if that is bound.
    pub(super) fn exit(&self, channel: u32, now: Stamp) -> Option<Exit> {
        let closing =
            self.by_channel.get(&channel).filter(|closing| closing.bond == Bond::Bound)?;
        // A client takes one update or removal for a channel in a tick.
        let is_taken = closing.state == LastState::BeforeRemoval && closing.stamp >= now;
        Some(Exit { channel, is_removal: closing.hold.is_none() && !is_taken })
    }

    /// The item that follows an exit's last state, unless that brings the removal itself.
    pub(super) fn exit_item(&self, channels: &Channels, exit: Exit) -> Option<EndItem> {
        let closing = self.by_channel.get(&exit.channel)?;
        let removal = closing.removal(channels, exit.channel);
        let item = if exit.is_removal { removal } else { EndItem { op: Op::Parting, ..removal } };
        (closing.state != LastState::WithRemoval).then_some(item)
    }

    /// Takes the verdict on an exit that was staged at `stamp`.
    pub(super) fn judge_exit(
        &mut self,
        channels: &mut Channels,
        transfers: &mut Transfers,
        (Exit { channel, is_removal }, stamp): (Exit, Stamp),
        verdict: Verdict,
    ) {
        let closing = self.by_channel.get_mut(&channel);
        let Some(closing) = closing.filter(|it| it.bond == Bond::Bound && it.stamp <= stamp) else {
            return;
        };
        if verdict == Verdict::Lost {
            let (sets, bit) = channels.sets_mut(channel);
            return sets.pending |= bit;
        }
        (closing.bond, closing.state) = (Bond::Parted, LastState::Done);
        transfers.remove(channel);
        channels.vacate(channel);
        if is_removal {
            self.finish_closing(channels, transfers, channel);
        } else {
            self.advance(channels, transfers, channel);
        }
    }

    /// Starts to close a channel whose actor has just left.
    pub(super) fn close(
        &mut self,
        source: &Source,
        channels: &mut Channels,
        transfers: &mut Transfers,
        channel: u32,
        leaving @ Leaving { why, is_held, stamp, .. }: Leaving,
    ) -> Option<Hold> {
        let Detail { id, is_inherited, is_confirmed, .. } = channels.details[channel as usize];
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
        let has_state = needs_state
            && transfers.freeze(source, channels, channel, (Kind::LastState, stamp), Some(leaving));
        let state = match (has_state, is_held) {
            (false, _) => LastState::Done,
            (true, true) => LastState::BeforeRemoval,
            (true, false) => LastState::WithRemoval,
        };
        channels.vacate(channel);
        self.holds += 1;
        let hold = is_held.then_some(self.holds);
        let origin = if is_inherited && !is_confirmed { Origin::Either } else { Origin::Channel };
        let (successor, bond) = (None, Bond::Loose);
        let closing = Closing { why, hold, state, successor, bond, origin, stamp };
        self.add(channels, transfers, channel, closing);
        hold.map(|serial| Hold { channel, serial })
    }

    /// Starts to remove a copy that the client has only from an earlier connection. The actor is
    /// neither held nor closing.
    pub(super) fn close_inherited(
        &mut self,
        channels: &mut Channels,
        transfers: &mut Transfers,
        id: ActorId,
        (why, stamp): (Removal, Stamp),
    ) {
        let channel = channels.allocate();
        channels.details[channel as usize] = Detail { id, ..Detail::default() };
        channels.keep_up(channel, stamp - 1);
        channels.expose(channel);
        let (state, bond, origin) = (LastState::Done, Bond::Loose, Origin::Inherited);
        let closing = Closing { why, hold: None, state, successor: None, bond, origin, stamp };
        self.add(channels, transfers, channel, closing);
    }

    #[inline]
    fn add(
        &mut self,
        channels: &mut Channels,
        transfers: &mut Transfers,
        channel: u32,
        closing: Closing,
    ) {
        let id = channels.id(channel);
        self.by_channel.insert(channel, closing);
        let first = Incarnations { earliest: channel, latest: channel };
        self.by_actor.entry(id).or_insert(first).latest = channel;
        let (sets, bit) = channels.sets_mut(channel);
        sets.pending |= bit & sets.tied;
        self.advance(channels, transfers, channel);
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
    pub(super) fn stage_removals(
        &mut self,
        channels: &Channels,
        encoder: &mut Encoder,
        limit_bytes: usize,
    ) {
        // In order they have shorter gaps, but a limit must take the oldest first.
        if self.due.len() > 1 && limit_bytes == usize::MAX {
            self.due.make_contiguous().sort_unstable();
        }
        while encoder.chunks.cost_bytes() < limit_bytes
            && let Some(channel) = self.due.pop_front()
            && let Some(closing) = self.by_channel.get(&channel)
        {
            let removal = closing.removal(channels, channel);
            removal.write(encoder.draft(removal.op));
            encoder.item(channel, Body::SCRATCH);
            encoder.chunks.note(Note::Removal { channel });
        }
    }

    /// Takes the verdict on a removal that was staged at `stamp`.
    pub(super) fn judge_removal(
        &mut self,
        channels: &mut Channels,
        transfers: &mut Transfers,
        (channel, stamp): (u32, Stamp),
        verdict: Verdict,
    ) {
        // A tied change may have brought it first, and the channel may have another actor by now.
        if self.by_channel.get(&channel).is_none_or(|closing| closing.stamp > stamp) {
            return;
        }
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
            && closing.bond != Bond::Bound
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
        let id = channels.id(channel);
        match (self.by_actor.get_mut(&id), closing.successor) {
            (Some(left), Some(successor)) if left.latest != channel => left.earliest = successor,
            _ => _ = self.by_actor.remove(&id),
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
        trim.map(&mut self.by_actor);
        trim.deque(&mut self.due);
    }
}
