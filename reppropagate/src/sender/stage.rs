//! Writing one tick's chunks.

use super::channels::{Channels, Sets, channel_at};
use super::closings::Closings;
use super::groups::Turn;
use super::rank::{self, FIRST_GROUP, Tier};
use super::share::Share;
use super::tied_change::TiedChange;
use super::ties::Ties;
use super::transfers::{Kind, Transfers};
use crate::encoder::{Body, Checkpoint, Delta};
use crate::wire::{Op, gamma_bits, ones};
use crate::{Encoder, Source};
use repnet_netcore::ActorIndex;
use std::collections::BinaryHeap;

/// What a channel's client needs.
pub(super) enum Need {
    Nothing,
    Update(Body),
    /// An update that is larger than a chunk.
    Transfer,
}

/// How far a round of choosing may go.
#[derive(Clone, Copy)]
struct Round {
    room_bits: usize,
    /// How much of that required actors may take ahead of the others.
    required_bits: usize,
    most_updates: usize,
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
    /// If it `tries_all` it writes them before it knows that they fit, which spares the ranking.
    #[inline]
    pub(super) fn run(
        &mut self,
        allowance_bytes: Option<usize>,
        share: &mut Share,
        tries_all: bool,
        weight: &mut dyn FnMut(ActorIndex) -> f32,
    ) -> bool {
        self.prefetch_due();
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
            self.stage_best(allowance, required_limit, weight)
        };
        self.stage_pieces(Kind::Live, allowance);
        let owed_bytes = closing_bytes + required_bytes;
        let live_waits = !all_went || self.transfers.has_due(Kind::Live);
        share.settle(owed_bytes, self.cost_bytes().saturating_sub(owed_bytes), live_waits);
        if !all_went && closing_bytes > 0 {
            share.closings_yield =
                self.channels.sets.iter().any(|sets| sets.due() & sets.urgent != 0);
        }
        self.stage_closings(allowance);
        self.encoder.note_peak();
        all_went
    }

    #[inline]
    fn cost_bytes(&self) -> usize {
        self.encoder.chunks.cost_bytes()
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
                pages.flat_map(|(due, pairs)| ones(due).map(|at| pairs.get(at))),
            );
        }
    }

    /// Stages every update that is due, or none if they do not all fit.
    fn stage_all(&mut self, allowance: usize) -> bool {
        let start = self.encoder.chunks.checkpoint();
        for page in 0..self.channels.sets.len() {
            let sets = &self.channels.sets[page];
            let (mut due, whole) = (sets.due(), sets.whole);
            while due != 0 {
                // Only the channels below the first that goes whole can run from the cache.
                let plain = due & !whole & (due & whole).wrapping_sub(1);
                due ^=
                    plain ^ self.encoder.run(self.source, page, &self.channels.pairs[page], plain);
                if due != 0 {
                    self.stage_one(channel_at(page, due.trailing_zeros() as usize));
                    due &= due - 1;
                }
                if self.encoder.chunks.cost_bytes() > allowance {
                    self.encoder.chunks.undo(start);
                    return false;
                }
            }
        }
        for group in 0..self.ties.as_ref().map_or(0, |ties| ties.groups.len()) {
            self.stage_group(group);
            if self.cost_bytes() > allowance {
                self.encoder.chunks.undo(start);
                return false;
            }
        }
        self.keep(start);
        true
    }

    /// Stages the highest-ranking updates until the allowance is reached. Returns whether that was
    /// all of them, and about how many bytes went to required actors out of their `required_limit`.
    fn stage_best(
        &mut self,
        allowance: usize,
        required_limit: usize,
        weight: &mut dyn FnMut(ActorIndex) -> f32,
    ) -> (bool, usize) {
        self.note_waits();
        if self.cost_bytes() >= allowance {
            let has_groups = self.ties.as_ref().is_some_and(|ties| ties.groups.due().count() > 0);
            return (!has_groups && self.channels.sets.iter().all(|sets| sets.due() == 0), 0);
        }
        let mut ranking = self.rank(weight);
        let mut chosen = std::mem::take(&mut self.encoder.chosen);
        // Sizes are exact only once written, so each round takes what seems to fit. The last
        // takes a single update, and it alone may pass the allowance.
        let (mut most_updates, mut spent_bits) = (usize::MAX, 0);
        while self.cost_bytes() < allowance && self.peek(&ranking).is_some() {
            let room_bits = (allowance - self.cost_bytes()).saturating_mul(8);
            let required_bits = required_limit.saturating_mul(8).saturating_sub(spent_bits);
            let round = Round { room_bits, required_bits, most_updates };
            let required_bits = self.choose(&mut ranking, round, &mut chosen);
            chosen.sort_unstable_by_key(|&rank| rank::channel(rank));
            let start = self.encoder.chunks.checkpoint();
            for channel in chosen.iter().map(|&rank| rank::channel(rank)) {
                match channel.checked_sub(FIRST_GROUP) {
                    Some(group) => self.stage_group(group as usize),
                    None => self.stage_one(channel),
                }
            }
            if chosen.len() > 1 && self.cost_bytes() > allowance {
                self.encoder.chunks.undo(start);
                most_updates = chosen.len() * 7 / 8;
                ranking.extend(&chosen);
            } else {
                self.keep(start);
                spent_bits += required_bits;
            }
        }
        let all_went = ranking.is_empty();
        (self.encoder.ranking, self.encoder.chosen) = (ranking.into_vec(), chosen);
        (all_went, spent_bits.div_ceil(8))
    }

    pub(super) fn note_waits(&mut self) {
        for (page, sets) in self.channels.sets.iter_mut().enumerate() {
            for at in ones(sets.waiting() & !sets.put_off) {
                self.channels.details[channel_at(page, at) as usize].due = self.source.now;
            }
            sets.put_off |= sets.waiting();
        }
    }

    fn rank(&mut self, weight: &mut dyn FnMut(ActorIndex) -> f32) -> BinaryHeap<u64> {
        let (channels, mut ranks) = (&*self.channels, std::mem::take(&mut self.encoder.ranking));
        ranks.clear();
        for (page, (sets, pairs)) in channels.sets.iter().zip(&channels.pairs).enumerate() {
            for at in ones(sets.due()) {
                let channel = channel_at(page, at);
                let waited = self.source.now.saturating_sub(channels.details[channel as usize].due);
                let tier = if sets.urgent >> at & 1 != 0 { Tier::Required } else { Tier::Live };
                ranks.push(rank::new(
                    tier,
                    weight(ActorIndex::new(pairs.actors()[at])),
                    waited,
                    channel,
                ));
            }
        }
        if let Some(ties) = &self.ties {
            ranks.extend(ties.groups.due().map(|group| {
                self.rank_group(ties.groups.channels(group), FIRST_GROUP + group as u32, weight)
            }));
        }
        ranks.into()
    }

    /// A group has the highest weight and the longest wait among its members.
    fn rank_group(
        &self,
        group: &[u32],
        place: u32,
        weight: &mut dyn FnMut(ActorIndex) -> f32,
    ) -> u64 {
        let channels = &*self.channels;
        let among = |set: fn(&Sets) -> u64| {
            group.iter().copied().filter(move |&at| channels.is_in(at, set))
        };
        let weights =
            among(|sets| sets.held).map(|at| weight(ActorIndex::new(channels.pair(at).actor)));
        let heaviest = weights.reduce(f32::max);
        let due = among(|sets| sets.put_off).map(|at| channels.details[at as usize].due).min();
        // Exits alone have no weight, and are owed as any removal is.
        let is_owed = heaviest.is_none() || among(|sets| sets.urgent & sets.pending).count() > 0;
        let tier = if is_owed { Tier::Required } else { Tier::Live };
        let waited = due.map_or(0, |due| self.source.now.saturating_sub(due));
        rank::new(tier, heaviest.unwrap_or(0.0), waited, place)
    }

    /// The best rank, unless it is for leftovers that the pieces of live actors have a use for.
    #[inline]
    fn peek(&self, ranking: &BinaryHeap<u64>) -> Option<u64> {
        let best = *ranking.peek()?;
        (!rank::is_in(best, Tier::Leftover) || !self.transfers.has_due(Kind::Live)).then_some(best)
    }

    /// Moves the best of `ranking` to `chosen` while they seem to fit, and at least one. Returns
    /// about how many bits the required ones among them take.
    fn choose(
        &mut self,
        ranking: &mut BinaryHeap<u64>,
        round: Round,
        chosen: &mut Vec<u64>,
    ) -> usize {
        chosen.clear();
        self.encoder.begin_estimate();
        let (mut bits, mut required_bits) = (0, 0);
        while let Some(best) = self.peek(ranking).filter(|_| chosen.len() < round.most_updates) {
            let (channel, is_required) = (rank::channel(best), rank::is_in(best, Tier::Required));
            if is_required && required_bits >= round.required_bits {
                self.demote_required(ranking);
                continue;
            }
            if let Some(own_bits) = self.estimate_bits(channel) {
                bits += own_bits;
                let count = chosen.len() + 1;
                let gap_bits = gamma_bits((self.channels.details.len() / count) as u32);
                let total_bits = bits + count * gap_bits as usize;
                if count > 1 && total_bits > round.room_bits {
                    break;
                }
                required_bits = if is_required { total_bits } else { required_bits };
                chosen.push(best);
            }
            ranking.pop();
        }
        required_bits
    }

    /// About what a ranked channel or group would add. If it needs no update, it is seen to here.
    #[inline]
    fn estimate_bits(&mut self, channel: u32) -> Option<usize> {
        if let Some(group) = channel.checked_sub(FIRST_GROUP) {
            return self.with_group(group as usize, |mut change| change.estimate_bits());
        }
        match self.need(channel) {
            Need::Nothing => self.channels.dismiss(channel),
            Need::Transfer => self.transfers.queue_live(self.channels, channel),
            Need::Update(body) => return Some(self.encoder.estimate_bits(body)),
        }
        None
    }

    /// Takes the required actors from the front. One that is changing would be due without its
    /// call, so it keeps the place that its priority gives it: a call on a pawn must not freeze it.
    #[cold]
    fn demote_required(&self, ranking: &mut BinaryHeap<u64>) {
        let mut ranks = std::mem::take(ranking).into_vec();
        for rank in ranks.iter_mut().filter(|rank| rank::is_in(**rank, Tier::Required)) {
            let channel = rank::channel(*rank);
            let is_changing =
                channel >= FIRST_GROUP || self.channels.is_in(channel, |sets| sets.awake);
            *rank = rank::with_tier(*rank, if is_changing { Tier::Live } else { Tier::Leftover });
        }
        *ranking = ranks.into();
    }

    /// Stages a channel's update. Until it is [kept](Self::keep), that can be undone.
    #[inline]
    fn stage_one(&mut self, channel: u32) {
        match self.need(channel) {
            Need::Update(body) if self.encoder.update(channel, body) => {}
            Need::Nothing => self.channels.dismiss(channel),
            Need::Update(_) | Need::Transfer => self.transfers.queue_live(self.channels, channel),
        }
    }

    /// Stages a group if it is due. Unless it is frozen for that, it can be undone.
    #[inline(never)]
    fn stage_group(&mut self, group: usize) {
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
    fn keep(&mut self, since: Checkpoint) {
        for &(page, channels) in self.encoder.chunks.updates(since) {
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
