//! Sending a group as one: in a single chunk if it fits, or else frozen as a *bundle*, a transfer
//! whose body is a chunk of its own.

use super::channels::Channels;
use super::closings::{Bond, Closings, EndItem};
use super::stage::{Need, Staging};
use super::transfers::Transfers;
use crate::Encoder;
use crate::chunk::Piece;
use crate::encoder::{Body, Exit, Note};
use crate::wire::{Op, Stamp};
use repnet_netcore::BitWriter;

/// What a frozen tied change holds.
#[derive(Debug)]
pub(super) struct Bundle {
    pub(super) stamp: Stamp,
    updates: Vec<u32>,
    pub(super) exits: Vec<Exit>,
}

impl Bundle {
    /// The channels that it updates, but for those that have another actor by now.
    pub(super) fn updated<'a>(&'a self, channels: &'a Channels) -> impl Iterator<Item = u32> + 'a {
        let is_in_use = |&channel: &u32| (channel as usize) < channels.details.len();
        let all = self.updates.iter().copied().filter(is_in_use);
        all.filter(|&channel| channels.pair(channel).acked < self.stamp)
    }
}

/// One group's turn with an encoder.
pub(super) struct TiedChange<'a, 'b> {
    pub(super) staging: &'a mut Staging<'b>,
    pub(super) group: &'a [u32],
}

impl TiedChange<'_, '_> {
    /// Stages it in one chunk, which can be undone. Returns false if it is larger than that.
    pub(super) fn stage(&mut self) -> bool {
        let start = self.staging.encoder.chunks.checkpoint();
        let has_open_chunk = self.staging.encoder.chunks.free_bits() > 0;
        if self.stage_here() {
            return true;
        }
        self.staging.encoder.chunks.undo(start);
        self.staging.encoder.chunks.close();
        let fits = has_open_chunk && self.stage_here();
        if !fits {
            self.staging.encoder.chunks.undo(start);
        }
        fits
    }

    /// Exits come first, so that a game which is told of one change at a time never finds an item
    /// in both places.
    fn stage_here(&mut self) -> bool {
        let (now, staging) = (self.staging.source.now, &mut *self.staging);
        let mut chunk = None;
        let mut put = |encoder: &mut Encoder, channel, body| {
            if chunk.is_none() {
                encoder.chunks.begin_tie();
                chunk = Some(encoder.chunk_count());
            }
            encoder.item(channel, body) && chunk == Some(encoder.chunk_count())
        };
        for &channel in self.group {
            let Some(exit) = staging.closings.exit(channel, now) else { continue };
            for item in ExitItem::all(staging.channels, staging.closings, staging.transfers, exit) {
                if item.state_bits() > staging.encoder.chunks.chunk_bits() {
                    return false;
                }
                item.write(now, staging.encoder.draft(item.op()));
                if !put(staging.encoder, channel, Body::SCRATCH) {
                    return false;
                }
            }
            staging.encoder.chunks.record_channel(channel, 0);
            staging.encoder.chunks.note(Note::Exit(exit));
        }
        for &channel in self.group {
            if staging.closings.bond(channel).is_some() {
                continue;
            }
            match staging.need(channel) {
                Need::Nothing => staging.channels.dismiss(channel),
                Need::Update(body) if put(staging.encoder, channel, body) => {
                    staging.encoder.chunks.record_channel(channel, body.reach)
                }
                Need::Update(_) | Need::Transfer => return false,
            }
        }
        true
    }

    /// Starts it as a transfer. Returns the channel that carries that, and what it holds.
    ///
    /// Its updates are whole, since a baseline might not last until the final piece.
    pub(super) fn freeze(&mut self) -> (u32, Bundle) {
        let (stamp, staging) = (self.staging.source.now, &mut *self.staging);
        let (mut body, mut bundle) =
            (NestedChunk::default(), Bundle { stamp, updates: vec![], exits: vec![] });
        for &channel in self.group {
            let Some(exit) = staging.closings.exit(channel, stamp) else { continue };
            for item in ExitItem::all(staging.channels, staging.closings, staging.transfers, exit) {
                item.write(stamp, body.item(channel, item.op()));
            }
            bundle.exits.push(exit);
        }
        for &channel in self.group {
            let bond = staging.closings.bond(channel);
            let is_in = bond == Some(Bond::Bound)
                || bond.is_none() && !matches!(staging.need(channel), Need::Nothing);
            let view = staging.channels.view(staging.source, channel);
            if let Some(view) = view.filter(|_| is_in && bond.is_none()) {
                let (to, out) = (staging.channels.audience(channel), body.item(channel, Op::Whole));
                view.write_whole(to, stamp, usize::MAX, out).expect("no limit was given");
                bundle.updates.push(channel);
            }
            staging.channels.dismiss(channel);
            if is_in {
                let (sets, bit) = staging.channels.sets_mut(channel);
                sets.in_transfer |= bit;
                sets.exposed |= bit;
            }
        }
        let carrier = staging.channels.allocate();
        staging.transfers.start_bundle(carrier, stamp, body.out);
        (carrier, bundle)
    }
}

/// One of the items that an exit is written as.
#[derive(Clone, Copy)]
enum ExitItem<'a> {
    /// The transfer of a tick, as one piece.
    LastState(Stamp, &'a [u8]),
    End(EndItem),
}

impl<'a> ExitItem<'a> {
    fn all(
        channels: &Channels,
        closings: &Closings,
        transfers: &'a Transfers,
        exit: Exit,
    ) -> impl Iterator<Item = Self> + use<'a> {
        let state =
            transfers.body(exit.channel).map(|(stamp, bytes)| Self::LastState(stamp, bytes));
        state.into_iter().chain(closings.exit_item(channels, exit).map(Self::End))
    }

    fn op(self) -> Op {
        match self {
            Self::LastState(..) => Op::Piece,
            Self::End(end) => end.op,
        }
    }

    fn state_bits(self) -> usize {
        if let Self::LastState(_, bytes) = self { 8 * bytes.len() } else { 0 }
    }

    /// Writes what follows its op, in a chunk of the tick `now`.
    fn write(self, now: Stamp, out: &mut BitWriter) {
        match self {
            Self::LastState(stamp, bytes) => {
                Piece::all(now - stamp, bytes.len()).write(out);
                out.write_bytes(bytes);
            }
            Self::End(end) => end.write(out),
        }
    }
}

#[derive(Default)]
struct NestedChunk {
    out: BitWriter,
    next_channel: u32,
}

impl NestedChunk {
    fn item(&mut self, channel: u32, op: Op) -> &mut BitWriter {
        if channel < self.next_channel {
            self.out.write_gamma(0);
            Op::Restart.write(&mut self.out);
            self.next_channel = 0;
        }
        self.out.write_gamma(channel - std::mem::replace(&mut self.next_channel, channel + 1));
        op.write(&mut self.out);
        &mut self.out
    }
}
