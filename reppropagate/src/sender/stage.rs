//! Writing one tick's chunks.

use super::channels::{Channels, Sets, channel_at};
use super::closings::Closings;
use super::groups::Turn;
use super::share::Share;
use super::tied_change::TiedChange;
use super::ties::Ties;
use super::transfers::{Kind, Transfers};
use super::triage::{Memory, Triage, Weights};
use crate::encoder::{Body, Checkpoint, Delta};
use crate::pairs::Updated;
use crate::wire::{Op, Stamp};
use crate::{Encoder, Source};

/// A dense chunk saves a bit on each item that follows its neighbour, and costs one on any other. This
/// pays for saying so.
const DENSE_MARGIN: u32 = 16;
const PAGES_PER_RUN: usize = 32;

/// What a channel's client needs.
pub(super) enum Need {
    Nothing,
    Update(Body),
    /// An update that is larger than a chunk.
    Transfer,
}

/// One connection's turn with an encoder.
pub(super) struct Staging<'a> {
    pub(super) source: &'a Source,
    pub(super) encoder: &'a mut Encoder,
    pub(super) channels: &'a mut Channels,
    pub(super) closings: &'a mut Closings,
    pub(super) transfers: &'a mut Transfers,
    pub(super) ties: Option<&'a mut Ties>,
}

impl Staging<'_> {
    /// Stages what is due, as far as the allowance goes. Returns whether every update went.
    ///
    /// Unless it `was_backlogged` it writes them before it knows that they fit, which spares the ranking.
    #[inline]
    pub(super) fn run(
        &mut self,
        allowance_bytes: Option<usize>,
        (share, memory): (&mut Share, &mut Memory),
        was_backlogged: bool,
        weights: &mut dyn Weights,
    ) -> bool {
        if !was_backlogged {
            self.prefetch_due();
        }
        let tries_all = !was_backlogged || allowance_bytes.is_none();
        let allowance = allowance_bytes.unwrap_or(usize::MAX);
        let owed_limit = share.owed_limit(allowance_bytes);
        let closings_yield = owed_limit > 0 && std::mem::take(&mut share.closings_yield);
        let closing_bytes = if closings_yield { 0 } else { self.stage_closings(owed_limit) };
        // Behind a tie they would count as part of it, and so as ends of this tick.
        if self.transfers.has_repeats() {
            let limit = if tries_all { owed_limit } else { 0 };
            self.transfers.stage_repeats(self.source.now, self.encoder, limit);
        }
        let required_limit = owed_limit.saturating_sub(self.cost_bytes());
        self.stage_early_pieces(allowance, share);

        let (all_went, required_bytes) = if tries_all && self.stage_all(allowance) {
            (true, 0)
        } else {
            Triage { staging: self, memory, weights }.run(allowance, required_limit, was_backlogged)
        };
        self.stage_pieces(Kind::Live, allowance);
        let owed_bytes = closing_bytes + required_bytes;
        let live_waits = !all_went || self.transfers.has_due(Kind::Live);
        share.settle(owed_bytes, self.cost_bytes().saturating_sub(owed_bytes), live_waits);
        if !all_went && closing_bytes > 0 {
            let has_owed_group = |ties: &Ties| {
                ties.groups.due().any(|group| self.is_owed(ties.groups.channels(group)))
            };
            share.closings_yield =
                self.channels.sets.iter().any(|sets| sets.due() & sets.urgent != 0)
                    || self.ties.as_deref().is_some_and(has_owed_group);
        }
        self.stage_closings(allowance);
        self.encoder.note_peak();
        all_went
    }

    #[inline]
    pub(super) fn cost_bytes(&self) -> usize {
        self.encoder.chunks.cost_bytes()
    }

    /// Whether a group is exits alone, which are owed as any removal is, or has required state.
    pub(super) fn is_owed(&self, group: &[u32]) -> bool {
        let has = |set: fn(&Sets) -> u64| group.iter().any(|&at| self.channels.is_in(at, set));
        !has(|sets| sets.held) || has(|sets| sets.urgent & sets.pending)
    }

    /// Stages removals and last states until the chunks cost `limit_bytes`. Returns that cost.
    #[inline]
    fn stage_closings(&mut self, limit_bytes: usize) -> usize {
        if self.closings.has_due() {
            self.closings.stage_removals(self.channels, self.encoder, limit_bytes);
        }
        self.stage_pieces(Kind::LastState, limit_bytes);
        self.cost_bytes()
    }

    #[inline]
    fn stage_pieces(&mut self, kind: Kind, limit_bytes: usize) {
        if self.transfers.has_due(kind) {
            self.transfers.stage(kind, self.source, self.channels, self.encoder, limit_bytes);
        }
    }

    /// Gives live actors that travel in pieces half of what is left, before the updates.
    #[inline]
    fn stage_early_pieces(&mut self, allowance: usize, share: &mut Share) {
        let used = self.cost_bytes();
        if self.transfers.has_due(Kind::Live)
            && used < allowance
            && !std::mem::take(&mut share.pieces_yield)
        {
            self.stage_pieces(Kind::Live, used + (allowance - used).div_ceil(2));
            share.pieces_yield = self.cost_bytes() >= allowance;
        }
    }

    fn prefetch_due(&mut self) {
        let pages = self.channels.sets.iter().map(Sets::due).zip(&self.channels.pairs);
        let mut count = 0;
        for (due, pairs) in pages.clone().filter(|&(due, _)| due != 0) {
            pairs.prefetch_unusual(due);
            count += due.count_ones() as usize;
        }
        if self.encoder.expects_new_cases(count) {
            self.encoder.prefetch_cases(
                self.source,
                pages.filter(|&(due, _)| due != 0).flat_map(|(due, pairs)| pairs.get_all(due)),
            );
        }
    }

    /// Stages every update that is due, or none if they do not all fit.
    fn stage_all(&mut self, allowance: usize) -> bool {
        let start = self.encoder.chunks.checkpoint();
        let (mut followers, mut others) = (0, 0);
        for due in self.channels.sets.iter().map(Sets::due).filter(|&due| due != 0) {
            followers += (due & due << 1).count_ones();
            others += (due & !(due << 1)).count_ones();
        }
        self.encoder.chunks.wants_dense = followers > others + DENSE_MARGIN;
        let groups = self.ties.as_ref().map_or(0, |ties| ties.groups.len());
        let fits = (0..self.channels.sets.len())
            .all(|page| self.stage_page(page, self.channels.sets[page].due(), allowance))
            && self.cost_bytes() <= allowance
            && (0..groups).all(|group| {
                self.stage_group(group);
                self.cost_bytes() <= allowance
            });
        self.encoder.chunks.wants_dense = false;
        if fits {
            self.keep(start)
        } else {
            self.encoder.chunks.undo(start)
        }
        fits
    }

    /// Stages some of a page's channels in their order. It stages none, and returns false, if the
    /// chunks cost more than `limit`.
    #[inline]
    pub(super) fn stage_page(&mut self, page: usize, mut due: u64, limit: usize) -> bool {
        if self.cost_bytes() > limit {
            return false;
        }
        while due != 0 {
            let (pairs, whole) = (&self.channels.pairs[page], self.channels.sets[page].whole);
            // Only the channels below the first that goes whole can run from the cache.
            let alike = pairs.first_alike(due & !whole & (due & whole).wrapping_sub(1));
            let left =
                if alike == 0 { 0 } else { self.encoder.run(self.source, (page, pairs), alike) };
            due ^= alike ^ left;
            if alike == 0 || left != 0 {
                self.stage_one(channel_at(page, due.trailing_zeros() as usize));
                due &= due - 1;
            }
        }
        true
    }

    /// Stages channels that do not go whole and are `acked` alike.
    #[inline]
    pub(super) fn stage_cohort(&mut self, acked: Stamp, mut cohort: &mut [Updated]) {
        while let Some(Updated { page, channels, .. }) = cohort.first_mut() {
            // This one names the form, or is what the last run could not take.
            self.stage_one(channel_at(*page as usize, channels.trailing_zeros() as usize));
            *channels &= *channels - 1;
            let emptied = usize::from(*channels == 0);
            cohort = &mut cohort[emptied..];
            // A run copies its entries, so it is not given all of a long list.
            let some = cohort.len().min(PAGES_PER_RUN);
            let emptied = self.encoder.run_cohort(
                self.source,
                &self.channels.pairs,
                (acked, &mut cohort[..some]),
            );
            cohort = &mut cohort[emptied..];
        }
    }

    pub(super) fn note_waits(&mut self) {
        self.channels.note_waits(self.source.now);
    }

    /// Stages a channel's update. Until it is [kept](Self::keep), that can be undone.
    #[inline]
    pub(super) fn stage_one(&mut self, channel: u32) {
        match self.need(channel) {
            Need::Update(body) if self.encoder.update(channel, body) => {}
            Need::Nothing => self.channels.dismiss(channel),
            Need::Update(_) | Need::Transfer => self.transfers.queue_live(self.channels, channel),
        }
    }

    /// Stages a group if it is due. Unless it is frozen for that, it can be undone.
    #[inline(never)]
    pub(super) fn stage_group(&mut self, group: usize) {
        let is_due = self.ties.as_ref().is_some_and(|ties| ties.groups.turn(group) == Turn::Due);
        if !is_due || self.with_group(group, |mut change| change.stage()) != Some(false) {
            return;
        }
        let may_start = self.transfers.takes_bundles();
        let bundle = self.with_group(group, |mut change| may_start.then(|| change.freeze()));
        if let Some(ties) = &mut self.ties {
            ties.bundles.extend(bundle.flatten());
            ties.groups.set_turn(group, Turn::Waiting);
        }
    }

    /// `None` if the group has to wait.
    pub(super) fn with_group<R>(
        &mut self,
        group: usize,
        work: impl FnOnce(TiedChange<'_, '_>) -> R,
    ) -> Option<R> {
        let ties = self.ties.take_if(|ties| ties.groups.turn(group) != Turn::Waiting)?;
        let result = work(TiedChange { staging: self, group: ties.groups.channels(group) });
        self.ties = Some(ties);
        Some(result)
    }

    /// Counts the updates that were staged since a checkpoint as sent.
    pub(super) fn keep(&mut self, since: Checkpoint) {
        for &Updated { page, channels, .. } in self.encoder.chunks.updates(since) {
            let sets = &mut self.channels.sets[page as usize];
            sets.pending &= !channels;
            sets.put_off &= !channels;
            sets.exposed |= channels;
        }
    }

    #[inline]
    pub(super) fn need(&mut self, channel: u32) -> Need {
        if self.channels.is_in(channel, |sets| sets.whole) {
            return self.draft_whole(channel);
        }
        let pair = self.channels.pair(channel);
        match self.encoder.delta(self.source, pair) {
            Delta::Encoded(body) => Need::Update(body),
            Delta::TooLong => Need::Transfer,
            Delta::Unchanged if !self.channels.is_in(channel, |sets| sets.urgent) => {
                // A change that only later revisions have wakes every connection.
                if self.channels.revision.is_some() {
                    self.channels.keep_up(channel, self.source.now);
                }
                Need::Nothing
            }
            Delta::Unchanged
                if self.source.view(pair.actor).is_some_and(|v| v.tick == self.source.now) =>
            {
                self.encoder.draft_unchanged();
                Need::Update(Body::SCRATCH)
            }
            Delta::Unchanged | Delta::Whole => self.draft_whole(channel),
        }
    }

    fn draft_whole(&mut self, channel: u32) -> Need {
        let Some(view) = self.channels.view(self.source, channel) else { return Need::Nothing };
        if view.is_void && !self.channels.is_in(channel, |sets| sets.urgent) {
            return Need::Nothing;
        }
        let limit_bits = self.encoder.chunks.chunk_bits();
        let out = self.encoder.draft(Op::Whole);
        match view.write_whole(self.channels.audience(channel), self.source.now, limit_bits, out) {
            Ok(()) => Need::Update(Body::SCRATCH),
            Err(_) => Need::Transfer,
        }
    }
}
