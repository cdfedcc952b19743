//! Counts what a sender's chunks are made of, by reading each back once it is staged. The paths that
//! write them therefore know nothing of it.

mod chunk;
mod cutter;

use super::{Map, Sender};
use crate::form::Forms;
use crate::source::Stamp;
use crate::{ComponentId, Encoder, Source};
use chunk::Dissection;

/// What some bits of a chunk are for, from [`Sender::metered`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChunkPart {
    /// A field, by its place among its component's.
    Field(ComponentId, usize),
    /// Which actor an update is for, and what kind of update it is.
    ActorHeaders,
    /// The baselines and widths of deltas.
    Forms,
    /// All of a whole update but its fields.
    WholeHeaders,
    /// Removals.
    Removals,
    /// Where a piece belongs in its transfer.
    PieceHeaders,
    /// The zeros that fill the last byte of a chunk or a transfer.
    Padding,
    /// What could not be read back.
    Unknown,
}

/// A transfer's parts, each with the bit at which it ends.
type Spans = Vec<(usize, ChunkPart)>;

#[derive(Debug, Default)]
pub(super) struct Meter {
    bits: Map<ChunkPart, u64>,
    forms: Forms,
    /// Kept by channel, so that a transfer is read once and not once for each piece.
    transfers: Map<u32, (Stamp, Spans)>,
}

impl Sender {
    /// Starts to count the bits of every chunk from zero, or stops. Counting reads each chunk
    /// back, so it is for profiling.
    pub fn set_metering(&mut self, is_on: bool) {
        self.meter = is_on.then(Box::default);
    }

    /// The bits that it has staged since [`set_metering`](Self::set_metering), in no particular
    /// order. They add up to the size of the chunks.
    pub fn metered(&self) -> impl Iterator<Item = (ChunkPart, u64)> {
        self.meter.iter().flat_map(|meter| &meter.bits).map(|(&part, &bits)| (part, bits))
    }

    /// Counts the encoder's chunks from the `first` on. They must be final.
    #[inline]
    pub(super) fn meter_chunks(&mut self, source: &Source, encoder: &Encoder, first: usize) {
        if self.meter.is_some() {
            self.dissect_chunks(source, encoder, first);
        }
    }

    #[cold]
    fn dissect_chunks(&mut self, source: &Source, encoder: &Encoder, first: usize) {
        let Some(mut meter) = self.meter.take() else { return };
        meter.transfers.retain(|&channel, (stamp, _)| {
            self.transfers.body(channel).is_some_and(|(of, _)| of == *stamp)
        });
        for chunk in first..encoder.chunk_count() {
            Dissection::count(self, source, encoder.chunk(chunk), &mut meter);
        }
        self.meter = Some(meter);
    }
}
