//! A *transfer* is an update kept as bytes and sent in acknowledged pieces: one that is larger
//! than a chunk, the last state of an actor that has left, or a [bundle](super::tied_change).

use super::channels::{Channels, Map};
use super::closings::Leaving;
use crate::chunk::Piece;
use crate::encoder::{Body, Note};
use crate::wire::{BLOCK_BYTES, Op, Stamp};
use crate::{Encoder, Removal, Source};
use repnet_netcore::memory::Trim;
use repnet_netcore::{BitWriter, Verdict};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::ops::Range;

/// No large transfer starts while this much of its kind is under way, which bounds what a client
/// reassembles. A bundle waits only for other bundles, since it has no place in a line.
const MAX_ACTIVE_BYTES: usize = 4 << 20;
/// A transfer up to this size goes ahead of larger ones, and its buffer is used again.
const SMALL_BYTES: usize = 256;
/// A tight allowance does not cut a piece shorter than this.
const MIN_PIECE_BLOCKS: usize = 2;
const MAX_SPARE_BUFFERS: usize = 256;
/// Enough for a restart, a gap, an op and the four numbers of any piece.
const PIECE_HEADER_BYTES: usize = 32;
/// A client draws about this many ticks behind what arrives, so a later repeat would not be in time.
const REPEAT_TICKS: Stamp = 2;

/// The two kinds wait in lines of their own, since they are paid for from different halves of the
/// allowance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A held actor's update, or a bundle. It is encoded only when its turn comes.
    Live,
    LastState,
}

#[derive(Debug)]
struct Transfer {
    kind: Kind,
    body: BitWriter,
    stamp: Stamp,
    unsent: SmallVec<[Range<u32>; 2]>,
    unacked_blocks: usize,
    state: State,
    is_bundle: bool,
    /// It is to be [repeated](Transfers::stage_repeats) once it has gone.
    is_repeated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Frozen,
    Active,
    /// It has begun, and stages no piece for now.
    Paused,
}

impl Transfer {
    fn new(kind: Kind, stamp: Stamp, body: BitWriter) -> Self {
        let (unsent, state) = (SmallVec::new(), State::Frozen);
        Self {
            kind,
            body,
            stamp,
            unsent,
            unacked_blocks: 0,
            state,
            is_bundle: false,
            is_repeated: false,
        }
    }

    fn len(&self) -> usize {
        self.body.as_bytes().len()
    }

    /// Whether it is the transfer of `stamp`, and is being sent.
    fn is_sending(&self, stamp: Stamp) -> bool {
        self.stamp == stamp && self.state == State::Active
    }

    /// Stages some of its blocks. Returns false if they are larger than a chunk.
    fn stage(&self, channel: u32, blocks: &Range<u32>, now: Stamp, encoder: &mut Encoder) -> bool {
        let piece = Piece {
            age: now - self.stamp,
            transfer_bytes: self.len(),
            first_block: blocks.start as usize,
            blocks: blocks.len(),
        };
        let out = encoder.draft(if self.is_bundle { Op::BundlePiece } else { Op::Piece });
        piece.write(out);
        out.write_bytes(&self.body.as_bytes()[piece.bytes()]);
        encoder.item(channel, Body::SCRATCH)
    }

    fn blocks(&self) -> Range<u32> {
        0..self.len().div_ceil(BLOCK_BYTES) as u32
    }
}

/// A last state that has gone, and goes again in the next ticks unless it is acknowledged.
#[derive(Clone, Copy, Debug)]
struct Repeat {
    channel: u32,
    stamp: Stamp,
    sent_at: Stamp,
}

/// The channels with transfers of one kind.
#[derive(Debug, Default)]
struct Line {
    /// Those that wait to start.
    queued: VecDeque<u32>,
    /// Active transfers with unsent blocks. Large ones take turns, piece by piece.
    small: VecDeque<u32>,
    large: VecDeque<u32>,
    active_bytes: usize,
}

impl Line {
    fn can_start(&self) -> bool {
        !self.queued.is_empty() && self.active_bytes < MAX_ACTIVE_BYTES
    }

    fn queue_for(&mut self, transfer: &Transfer) -> &mut VecDeque<u32> {
        if transfer.len() <= SMALL_BYTES { &mut self.small } else { &mut self.large }
    }

    fn queues(&mut self) -> [&mut VecDeque<u32>; 3] {
        [&mut self.queued, &mut self.small, &mut self.large]
    }
}

#[derive(Debug, Default)]
pub(super) struct Transfers {
    by_channel: Map<u32, Transfer>,
    /// By [`Kind`].
    lines: [Line; 2],
    repeats: Vec<Repeat>,
    bytes: usize,
    bundle_bytes: usize,
    spare: Vec<BitWriter>,
}

impl Transfers {
    pub(super) fn is_empty(&self) -> bool {
        self.by_channel.is_empty() && self.lines.iter().all(|line| line.queued.is_empty())
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn bundle_bytes(&self) -> usize {
        self.bundle_bytes
    }

    pub(super) fn table_entries(&self) -> usize {
        let entries = |line: &Line| {
            line.queued.len() + line.small.len() + line.large.len() + line.active_bytes
        };
        self.by_channel.len() + self.bytes + self.lines.iter().map(entries).sum::<usize>()
    }

    /// The tick and the bytes of a channel's transfer.
    pub(super) fn body(&self, channel: u32) -> Option<(Stamp, &[u8])> {
        self.by_channel.get(&channel).map(|transfer| (transfer.stamp, transfer.body.as_bytes()))
    }

    #[inline]
    pub(super) fn has_due(&self, kind: Kind) -> bool {
        let line = &self.lines[kind as usize];
        line.can_start() || !line.small.is_empty() || !line.large.is_empty()
    }

    /// Takes a held actor out of the ordinary updates until a transfer has delivered it.
    pub(super) fn queue_live(&mut self, channels: &mut Channels, channel: u32) {
        let (sets, bit) = channels.sets_mut(channel);
        if sets.in_transfer & bit == 0 {
            sets.in_transfer |= bit;
            self.lines[Kind::Live as usize].queued.push_back(channel);
        }
    }

    /// Lets a last state that was [frozen](Self::freeze) go.
    pub(super) fn queue_last_state(&mut self, channel: u32) {
        match self.by_channel.get(&channel) {
            Some(transfer) if transfer.len() <= SMALL_BYTES => self.activate(channel),
            _ => self.lines[Kind::LastState as usize].queued.push_back(channel),
        }
    }

    /// Encodes a held actor's state as a transfer. Returns false if the actor is gone.
    pub(super) fn freeze(
        &mut self,
        source: &Source,
        channels: &Channels,
        channel: u32,
        (kind, stamp): (Kind, Stamp),
        leaving: Option<Leaving>,
    ) -> bool {
        let Some(view) = channels.view(source, channel) else { return false };
        let mut body = self.spare.pop().unwrap_or_default();
        body.clear();
        Removal::write(leaving.filter(|it| !it.is_held).map(|it| it.why), &mut body);
        view.write_whole(channels.audience(channel), stamp, usize::MAX, &mut body)
            .expect("nothing is longer than usize::MAX");
        if leaving.is_some_and(|it| it.is_held && it.why == Removal::Destroyed) {
            body.write_bool(true);
        }
        let is_repeated =
            leaving.is_some_and(|it| it.is_repeated) && body.as_bytes().len() <= SMALL_BYTES;
        self.insert(channel, Transfer { is_repeated, ..Transfer::new(kind, stamp, body) });
        true
    }

    /// Whether few enough bytes are under way for another bundle to start.
    pub(super) fn takes_bundles(&self) -> bool {
        self.bundle_bytes < MAX_ACTIVE_BYTES
    }

    pub(super) fn start_bundle(&mut self, carrier: u32, stamp: Stamp, body: BitWriter) {
        self.bundle_bytes += body.as_bytes().len();
        self.insert(
            carrier,
            Transfer { is_bundle: true, ..Transfer::new(Kind::Live, stamp, body) },
        );
        self.activate(carrier);
    }

    pub(super) fn set_paused(&mut self, channel: u32, is_paused: bool) {
        let Some(transfer) = self.by_channel.get_mut(&channel) else { return };
        let queue = self.lines[transfer.kind as usize].queue_for(transfer);
        match (transfer.state, is_paused) {
            (State::Active, true) => {
                transfer.state = State::Paused;
                queue.retain(|&other| other != channel);
            }
            (State::Paused, false) => {
                transfer.state = State::Active;
                queue.extend((!transfer.unsent.is_empty()).then_some(channel));
            }
            _ => {}
        }
    }

    /// Makes a last state only frozen again. It stays in line until it is [dequeued](Self::dequeue).
    pub(super) fn stop(&mut self, channel: u32) {
        if let Some(transfer) = self.by_channel.get_mut(&channel)
            && std::mem::replace(&mut transfer.state, State::Frozen) != State::Frozen
        {
            self.lines[transfer.kind as usize].active_bytes -= transfer.len();
            transfer.unsent.clear();
        }
    }

    pub(super) fn dequeue(&mut self, kind: Kind, is_out: impl Fn(u32) -> bool) {
        for queue in self.lines[kind as usize].queues() {
            queue.retain(|&channel| !is_out(channel));
        }
    }

    /// Drops a held actor's transfer, wherever it has got to.
    pub(super) fn abandon(&mut self, channel: u32) {
        self.remove(channel);
        self.dequeue(Kind::Live, |other| other == channel);
    }

    /// Stages pieces until the chunks cost `limit_bytes`.
    pub(super) fn stage(
        &mut self,
        kind: Kind,
        source: &Source,
        channels: &mut Channels,
        encoder: &mut Encoder,
        limit_bytes: usize,
    ) {
        if encoder.chunks.cost_bytes() >= limit_bytes {
            return;
        }
        self.start(kind, source, channels);
        let line = kind as usize;
        while encoder.chunks.cost_bytes() < limit_bytes
            && let Some(&channel) = self.lines[line].small.front()
        {
            if !self.stage_piece(channels, channel, source.now, encoder, usize::MAX) {
                self.lines[line].small.pop_front();
            }
        }
        while let Some(room @ 1..) = limit_bytes.checked_sub(encoder.chunks.cost_bytes())
            && let Some(channel) = self.lines[line].large.pop_front()
        {
            if self.stage_piece(channels, channel, source.now, encoder, room) {
                self.lines[line].large.push_back(channel);
            }
        }
    }

    #[inline]
    pub(super) fn has_repeats(&self) -> bool {
        !self.repeats.is_empty()
    }

    /// Stages the last states of the last ticks again, until the chunks cost `limit_bytes`. One that
    /// finds no room is not made up for.
    #[inline(never)]
    pub(super) fn stage_repeats(&mut self, now: Stamp, encoder: &mut Encoder, limit_bytes: usize) {
        self.repeats.retain(|&Repeat { channel, stamp, sent_at }| {
            let Some(transfer) = self.by_channel.get(&channel).filter(|it| it.is_sending(stamp))
            else {
                return false;
            };
            if sent_at < now
                && encoder.chunks.cost_bytes() + transfer.len() < limit_bytes
                && transfer.stage(channel, &transfer.blocks(), now, encoder)
            {
                encoder.chunks.note(Note::Repeat { channel, stamp });
            }
            now < sent_at + REPEAT_TICKS
        });
    }

    /// Takes the verdict on a piece of the transfer of `stamp`. Returns its kind if that has
    /// completed it.
    pub(super) fn judge(
        &mut self,
        channel: u32,
        stamp: Stamp,
        blocks: Range<u32>,
        verdict: Verdict,
    ) -> Option<Kind> {
        let transfer = self.by_channel.get_mut(&channel)?;
        if transfer.stamp != stamp || transfer.state == State::Frozen {
            return None;
        }
        if verdict == Verdict::Lost {
            self.resend(channel, blocks);
            return None;
        }
        transfer.unacked_blocks = transfer.unacked_blocks.saturating_sub(blocks.len());
        let kind = (transfer.unacked_blocks == 0).then_some(transfer.kind)?;
        self.remove(channel);
        Some(kind)
    }

    /// Forgets the last state of `stamp`, of which the client has a repeat. Returns false if it has
    /// been seen to already.
    pub(super) fn take_delivered(&mut self, channel: u32, stamp: Stamp) -> bool {
        let Some(transfer) = self.by_channel.get(&channel).filter(|it| it.is_sending(stamp)) else {
            return false;
        };
        if !transfer.unsent.is_empty() {
            self.dequeue(Kind::LastState, |other| other == channel);
        }
        self.remove(channel);
        true
    }

    pub(super) fn trim(&mut self, trim: Trim) {
        trim.map(&mut self.by_channel);
        trim.vec(&mut self.repeats);
        self.lines.iter_mut().flat_map(Line::queues).for_each(|queue| trim.deque(queue));
    }

    fn insert(&mut self, channel: u32, transfer: Transfer) {
        self.bytes += transfer.len();
        let earlier = self.by_channel.insert(channel, transfer);
        assert!(earlier.is_none(), "a channel has one transfer at a time");
    }

    fn start(&mut self, kind: Kind, source: &Source, channels: &mut Channels) {
        while self.lines[kind as usize].can_start()
            && let Some(channel) = self.lines[kind as usize].queued.pop_front()
        {
            if kind == Kind::Live {
                // One that was tied while it stood in line goes with its group.
                let is_tied = channels.is_in(channel, |sets| sets.tied);
                if !is_tied {
                    channels.dismiss(channel);
                }
                if is_tied || !self.freeze(source, channels, channel, (kind, source.now), None) {
                    let (sets, bit) = channels.sets_mut(channel);
                    sets.in_transfer &= !bit;
                }
            }
            self.activate(channel);
        }
    }

    fn activate(&mut self, channel: u32) {
        if let Some(transfer) = self.by_channel.get_mut(&channel) {
            transfer.state = State::Active;
            let blocks = transfer.blocks();
            transfer.unacked_blocks = blocks.len();
            self.lines[transfer.kind as usize].active_bytes += transfer.len();
            self.resend(channel, blocks);
        }
    }

    fn resend(&mut self, channel: u32, blocks: Range<u32>) {
        let Some(transfer) = self.by_channel.get_mut(&channel) else { return };
        if transfer.unsent.is_empty() && transfer.state == State::Active {
            self.lines[transfer.kind as usize].queue_for(transfer).push_back(channel);
        }
        transfer.unsent.push(blocks);
    }

    /// Forgets a transfer that is in no line.
    pub(super) fn remove(&mut self, channel: u32) {
        self.stop(channel);
        let Some(transfer) = self.by_channel.remove(&channel) else { return };
        self.bytes -= transfer.len();
        self.bundle_bytes -= if transfer.is_bundle { transfer.len() } else { 0 };
        if transfer.len() <= SMALL_BYTES && self.spare.len() < MAX_SPARE_BUFFERS {
            self.spare.push(transfer.body);
        }
    }

    /// Stages one piece of a transfer. Returns whether it has more.
    fn stage_piece(
        &mut self,
        channels: &mut Channels,
        channel: u32,
        now: Stamp,
        encoder: &mut Encoder,
        room: usize,
    ) -> bool {
        let Some(transfer) = self.by_channel.get_mut(&channel) else { return false };
        let Some(unsent) = transfer.unsent.last_mut() else { return false };
        if !transfer.is_bundle {
            channels.expose(channel);
        }

        let blocks_in = |bits: usize| (bits / 8).saturating_sub(PIECE_HEADER_BYTES) / BLOCK_BYTES;
        let (here, anew) = (encoder.chunks.free_bits(), encoder.chunks.chunk_bits());
        let most = blocks_in(if blocks_in(here) > 0 { here } else { anew });
        let count = unsent.len().min(most).min(room.div_ceil(BLOCK_BYTES).max(MIN_PIECE_BLOCKS));
        let blocks = unsent.start..unsent.start + count as u32;
        unsent.start = blocks.end;
        if unsent.start == unsent.end {
            transfer.unsent.pop();
        }

        let (fits, stamp) = (transfer.stage(channel, &blocks, now, encoder), transfer.stamp);
        debug_assert!(fits, "a piece is cut to fit a chunk");
        encoder.chunks.note(Note::Piece { channel, stamp, blocks });
        if std::mem::take(&mut transfer.is_repeated) {
            self.repeats.push(Repeat { channel, stamp, sent_at: now });
        }
        !transfer.unsent.is_empty()
    }
}
