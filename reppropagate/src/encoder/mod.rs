//! Encoding that the connections of a tick share.

mod cases;
mod chunks;
mod cursor;
mod errors;
mod forms;
mod histogram;
mod reruns;
mod run;

pub(crate) use cases::{Body, Delta};
pub(crate) use chunks::{Checkpoint, Exit, Note};
#[cfg(test)]
pub(crate) use reruns::REPEATS;

use crate::Source;
use crate::gaps::Gaps;
use crate::pairs::{Pair, Pairs, Updated};
use crate::sender::Ranking;
use crate::wire::{Op, Span, Stamp};
use cases::{Bits, Cases};
use chunks::Chunks;
use forms::Classes;
use repnet_netcore::BitWriter;
use repnet_netcore::memory::{Peak, TRIM_TICKS};
use reruns::Reruns;
use std::fmt;
use std::sync::Arc;

/// Working memory for [`Sender::stage`](crate::Sender::stage), and the chunks that it last made.
///
/// It remembers each delta for the rest of the tick, so use one encoder for all the connections
/// that a thread serves.
pub struct Encoder {
    cases: Cases,
    reruns: Reruns,
    pub(crate) chunks: Chunks,
    /// An item that no other connection could use.
    pub(crate) scratch: BitWriter,
    /// The source and the commit that `cases` are of.
    source: Arc<()>,
    commits: u64,
    /// How many updates were due at the last staging.
    last_due: usize,
    expected: Vec<Pair>,
    pub(crate) ranking: Ranking,
    /// What the busiest connection has needed, and the period of the source that it is in.
    peak: Peak,
    period: u64,
    /// It stages every delta by itself, as the twin that [`run`](Self::run) is tested against.
    #[cfg(test)]
    pub(crate) is_plain: bool,
}

impl Encoder {
    /// An encoder with no chunks. It grows with the world to about half a megabyte, and to four for a large crowd.
    pub fn new() -> Self {
        Self {
            cases: Cases::new(),
            reruns: Reruns::default(),
            chunks: Chunks::default(),
            scratch: BitWriter::new(),
            source: Arc::new(()),
            commits: 0,
            last_due: 0,
            expected: vec![],
            ranking: Ranking::default(),
            peak: Peak::default(),
            period: 0,
            #[cfg(test)]
            is_plain: false,
        }
    }

    /// How many chunks are staged.
    #[inline]
    pub fn chunk_count(&self) -> usize {
        self.chunks.len()
    }

    /// A staged chunk, for [`Receiver::read`](crate::Receiver::read). Empty if there is no such one.
    pub fn chunk(&self, chunk: usize) -> &[u8] {
        self.chunks.get(chunk).0
    }

    /// Drops the staged chunks, to make way for another connection's.
    #[inline]
    pub(crate) fn reset(&mut self, source: &Source, chunk_bytes: usize, overhead_bytes: usize) {
        self.chunks.reset(chunk_bytes, overhead_bytes);
        if self.period != source.commits / TRIM_TICKS {
            self.end_period(source);
        }
    }

    /// Notes what a staging has needed.
    #[inline]
    pub(crate) fn note_peak(&mut self) {
        let bytes = self.chunks.cost_bytes().max(self.cases.spill.as_bytes().len());
        self.peak.note(bytes.max(self.last_due * size_of::<Pair>()));
    }

    /// Gives back the memory that a burst left behind.
    #[cold]
    fn end_period(&mut self, source: &Source) {
        self.period = source.commits / TRIM_TICKS;
        // The cases may name spilled bits, so `follow` must forget them.
        self.commits = source.commits.wrapping_sub(1);
        self.cases.end_period();
        if let Some(trim) = self.peak.end_period(0) {
            self.chunks.trim(trim);
            (self.cases.spill, self.scratch) = (BitWriter::new(), BitWriter::new());
            (self.expected, self.ranking) = Default::default();
        }
    }

    /// Turns to the cases of this source's last tick, for a connection of this revision.
    #[inline]
    pub(crate) fn follow(&mut self, source: &Source, revision: Option<u32>) {
        self.forget_other_ticks(source);
        self.cases.set_revision(source, revision);
    }

    #[inline]
    fn forget_other_ticks(&mut self, source: &Source) {
        if !Arc::ptr_eq(&self.source, &source.identity) {
            self.source = source.identity.clone();
            self.cases.forms = Classes::new();
        } else if self.commits == source.commits {
            return;
        }
        (self.commits, self.last_due) = (source.commits, 0);
        self.cases.begin_tick(source);
        self.reruns.clear();
    }

    #[inline]
    pub(crate) fn delta(&mut self, source: &Source, pair: Pair) -> Delta {
        self.cases.delta(source, pair, self.chunks.chunk_bits())
    }

    /// Whether a connection with this many updates due is likely to need cases that are not cached,
    /// to judge by the one before it.
    #[inline]
    pub(crate) fn expects_new_cases(&mut self, due: usize) -> bool {
        let encoded = std::mem::take(&mut self.cases.encoded);
        encoded * 16 >= std::mem::replace(&mut self.last_due, due)
    }

    #[inline]
    pub(crate) fn prefetch_cases(&mut self, source: &Source, pairs: impl Iterator<Item = Pair>) {
        self.expected.clear();
        pairs.for_each(|pair| {
            self.cases.prefetch(pair);
            source.prefetch_row(pair.actor);
            self.expected.push(pair);
        });
        self.expected.iter().for_each(|&pair| source.prefetch_step(pair));
    }

    /// Stages the deltas of some channels of a page, which have the same facts and acknowledged tick,
    /// for as long as they are in one form. Returns those that are left.
    #[inline(never)]
    pub(crate) fn run(&mut self, source: &Source, (page, pairs): (usize, &Pairs), due: u64) -> u64 {
        #[cfg(test)]
        if self.is_plain {
            return due;
        }
        self.chunks.run((source, &mut self.cases, &mut self.reruns), page as u32, pairs, due)
    }

    /// Like [`run`](Self::run), for the channels of a cohort that is acknowledged at one tick, page by page
    /// in ascending order. It takes those that it stages out, and returns how many entries are then empty.
    #[inline(never)]
    pub(crate) fn run_cohort(
        &mut self,
        source: &Source,
        pages: &[Pairs],
        cohort: (Stamp, &mut [Updated]),
    ) -> usize {
        #[cfg(test)]
        if self.is_plain {
            return 0;
        }
        self.chunks.run_cohort((source, &mut self.cases), pages, cohort)
    }

    /// Stages an item. Returns false if it is larger than a chunk.
    #[inline]
    pub(crate) fn item(&mut self, channel: u32, body: Body) -> bool {
        if !self.chunks.begin_item(channel, body.form, self.len_bits(body), &self.cases.forms) {
            return false;
        }
        match body.bits {
            Bits::Inline { payload, len } => self.chunks.put(payload, len),
            Bits::Spilled { start, len } => {
                self.chunks.put_slice(&self.cases.spill.as_bytes()[start as usize..], len as usize);
            }
            Bits::Scratch => self.chunks.put_all(&self.scratch),
        }
        true
    }

    /// Stages an item that brings the channel's state up to this tick.
    #[inline]
    pub(crate) fn update(&mut self, channel: u32, body: Body) -> bool {
        let fits = self.item(channel, body);
        if fits {
            self.chunks.record_channel(channel, body.reach);
        }
        fits
    }

    /// Starts an item in the scratch, for [`Body::SCRATCH`].
    pub(crate) fn draft(&mut self, op: Op) -> &mut BitWriter {
        self.scratch.clear();
        op.write(&mut self.scratch);
        &mut self.scratch
    }

    /// Drafts a delta that only says that the state is still the same.
    pub(crate) fn draft_unchanged(&mut self) {
        let (no_words, out) = (std::iter::empty(), self.draft(Op::OwnForm));
        errors::spell((Span::default(), false), no_words, &Gaps::default(), |(), _| {}, out);
    }

    #[inline]
    fn len_bits(&self, body: Body) -> usize {
        match body.bits {
            Bits::Inline { len, .. } | Bits::Spilled { len, .. } => len as usize,
            Bits::Scratch => self.scratch.len_bits(),
        }
    }
}

impl Default for Encoder {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Encoder").field("chunks", &self.chunk_count()).finish_non_exhaustive()
    }
}
