//! Staging the most urgent updates, when not all of them fit.
//!
//! An update's size is known only once it is written. So a *round* takes as many of the best as seem to
//! fit, going by the last, and is undone if they do not. The last few are staged one by one.

use super::channels::{Sets, channel_at};
use super::groups::Turn;
use super::ranking::{self, Origin, Ranking};
use super::stage::Staging;
use super::transfers::Kind;
use crate::acks::WINDOW;
use crate::pairs::{PAGE, Updated};
use crate::wire::ones;
use repnet_netcore::ActorIndex;

/// While more actors than this are due they are weighed by turns, and each once in so many ticks at least.
const WEIGHED_PER_TICK: usize = 128;
const WEIGHING_TICKS: usize = 8;
/// After the first round, fewer than this go one by one.
const LEAST_ROUND: usize = 16;
/// From this many on, a round is written in the order of its baselines' ages.
const LEAST_SORTED: usize = 32;
/// What an update is taken to cost until one has been measured.
const FIRST_UPDATE_BITS: usize = 64;

/// The caller's function, with a loop that it can be inlined into.
pub(super) trait Weights {
    fn of(&mut self, actor: ActorIndex) -> f32;

    fn fill(&mut self, actors: &[u32; PAGE], wanted: u64, weights: &mut [f32; PAGE]) {
        for at in ones(wanted) {
            weights[at % PAGE] = ranking::positive(self.of(ActorIndex::new(actors[at % PAGE])));
        }
    }
}

impl<F: FnMut(ActorIndex) -> f32> Weights for F {
    #[inline(always)]
    fn of(&mut self, actor: ActorIndex) -> f32 {
        self(actor)
    }
}

/// What one tick's triage leaves for the next.
#[derive(Debug, Default)]
pub(super) struct Memory {
    /// The mean of the last round.
    update_bits: Option<usize>,
    weighed_page: usize,
}

/// Which of the due updates compete.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tier {
    /// They go first, on the half for what is owed.
    Required,
    /// That includes the required ones that are changing. Each would be due without its call, so it
    /// keeps the place that its priority gives it: a call on a pawn must not freeze it.
    Live,
    /// The other required ones.
    Leftover,
}

impl Tier {
    fn channels(self, sets: &Sets) -> u64 {
        sets.due()
            & match self {
                Self::Required | Self::Leftover => sets.urgent,
                Self::Live => !sets.urgent | sets.awake,
            }
    }
}

pub(super) struct Triage<'a, 'b> {
    pub(super) staging: &'a mut Staging<'b>,
    pub(super) memory: &'a mut Memory,
    pub(super) weights: &'a mut dyn Weights,
}

impl Triage<'_, '_> {
    /// Stages the best updates until the allowance is reached. Returns whether that was all of them,
    /// and how many bytes went to required actors out of their `required_limit`.
    ///
    /// The weights of the last tick can be kept if it `was_backlogged`.
    #[inline(never)]
    pub(super) fn run(
        &mut self,
        allowance: usize,
        required_limit: usize,
        was_backlogged: bool,
    ) -> (bool, usize) {
        let mut ranking = std::mem::take(&mut self.staging.encoder.ranking);
        self.staging.note_waits();
        self.forget_weights(was_backlogged);
        let start = self.staging.cost_bytes();
        self.stage_tier(
            &mut ranking,
            Tier::Required,
            allowance.min(start.saturating_add(required_limit)),
        );
        let required_bytes = self.staging.cost_bytes() - start;
        self.stage_tier(&mut ranking, Tier::Live, allowance);
        // The pieces of live actors have a better use for what is left.
        if !self.staging.transfers.has_due(Kind::Live) {
            self.stage_tier(&mut ranking, Tier::Leftover, allowance);
        }
        let Staging { encoder, channels, ties, .. } = self.staging;
        encoder.ranking = ranking;
        let has_groups = ties.as_ref().is_some_and(|ties| ties.groups.due().next().is_some());
        (!has_groups && channels.sets.iter().all(|sets| sets.due() == 0), required_bytes)
    }

    fn forget_weights(&mut self, was_backlogged: bool) {
        let pages = &mut self.staging.channels.sets;
        let due: usize = pages.iter().map(|sets| sets.due().count_ones() as usize).sum();
        let step = if was_backlogged {
            due.div_ceil(WEIGHED_PER_TICK).clamp(1, WEIGHING_TICKS)
        } else {
            1
        };
        for _ in 0..pages.len().div_ceil(step) {
            self.memory.weighed_page = (self.memory.weighed_page + 1) % pages.len();
            pages[self.memory.weighed_page].weighed = 0;
        }
    }

    /// Stages a tier's best until the chunks cost `limit`. Only the last update may pass that.
    fn stage_tier(&mut self, ranking: &mut Ranking, tier: Tier, limit: usize) {
        if self.staging.cost_bytes() >= limit {
            return;
        }
        ranking.clear();
        self.rank_channels(ranking, tier);
        self.rank_groups(ranking, tier);
        let mut update_bits = self.memory.update_bits.unwrap_or(FIRST_UPDATE_BITS);
        let (mut least, mut most) = (2, usize::MAX);
        while ranking.left() > 0
            && let start = self.staging.cost_bytes()
            && start < limit
        {
            // A round aims a little short, since what it is over by costs all of it again.
            let room_bits = (limit - start).saturating_mul(8);
            let count = ((room_bits - room_bits / 64) / update_bits).min(most);
            if count < least {
                self.stage_equals(ranking, limit);
                continue;
            }
            let (count, checkpoint) =
                (ranking.choose(count), self.staging.encoder.chunks.checkpoint());
            self.stage_round(ranking, count, limit.saturating_mul(2));
            let end = self.staging.cost_bytes();
            update_bits = (8 * (end - start)).div_ceil(count).max(1);
            if tier == Tier::Live && (least < LEAST_ROUND || count >= LEAST_ROUND) && end > start {
                self.memory.update_bits = Some(update_bits);
            }
            if end > limit && count > 1 {
                self.staging.encoder.chunks.undo(checkpoint);
                most = count - 1 - count / 32;
            } else {
                self.staging.keep(checkpoint);
                ranking.chosen().for_each(|(origin, chosen)| self.end_turns(origin, chosen));
                ranking.take_chosen();
                least = LEAST_ROUND;
            }
        }
    }

    fn rank_channels(&mut self, ranking: &mut Ranking, tier: Tier) {
        let (channels, now) = (&mut *self.staging.channels, self.staging.source.now as u32);
        let pages = channels.sets.iter_mut().zip(&channels.pairs).zip(&mut channels.waits);
        for (page, ((sets, pairs), waits)) in pages.enumerate() {
            let candidates = tier.channels(sets);
            if candidates == 0 {
                continue;
            }
            if candidates & !sets.weighed != 0 {
                self.weights.fill(pairs.actors(), candidates & !sets.weighed, &mut waits.weights);
            }
            sets.weighed |= candidates;
            let key = |at: usize| ranking::key(waits.weights[at], now.wrapping_sub(waits.due[at]));
            ranking.add(Origin::Page(page), candidates, key);
        }
    }

    fn rank_groups(&mut self, ranking: &mut Ranking, tier: Tier) {
        let count = self.staging.ties.as_ref().map_or(0, |ties| ties.groups.len());
        // Exits have no weight of their own. Among what is owed they must still not starve.
        let exit_weight =
            if tier == Tier::Required && count > 0 { self.heaviest_required() } else { 0.0 };
        for first in (0..count).step_by(PAGE).filter(|_| tier != Tier::Leftover) {
            let (mut keys, mut candidates) = ([0; PAGE], 0);
            for (at, own) in keys.iter_mut().enumerate().take(count - first) {
                if let Some(key) = self.group_key(first + at, tier, exit_weight) {
                    (*own, candidates) = (key, candidates | 1 << at);
                }
            }
            ranking.add(Origin::Groups(first), candidates, |at| keys[at]);
        }
    }

    /// The highest weight among the required actors, once they are ranked.
    fn heaviest_required(&mut self) -> f32 {
        let channels = &*self.staging.channels;
        let pages = channels.sets.iter().zip(&channels.waits);
        let loose = pages.flat_map(|(sets, waits)| {
            ones(Tier::Required.channels(sets)).map(|at| waits.weights[at])
        });
        let tied = channels.members(|sets| sets.tied & sets.held & sets.urgent & sets.pending);
        let tied = tied.map(|at| self.weights.of(ActorIndex::new(channels.pair(at).actor)));
        loose.chain(tied).fold(0.0, f32::max)
    }

    /// A group has the highest weight and the longest wait among its members.
    fn group_key(&mut self, group: usize, tier: Tier, exit_weight: f32) -> Option<i16> {
        let Staging { source, channels, ties, .. } = &*self.staging;
        let groups = Some(&ties.as_ref()?.groups).filter(|it| it.turn(group) == Turn::Due)?;
        let among = |set: fn(&Sets) -> u64| {
            groups.channels(group).iter().copied().filter(move |&at| channels.is_in(at, set))
        };
        (tier == Tier::Live || self.staging.is_owed(groups.channels(group))).then(|| {
            let held = among(|sets| sets.held).map(|at| ActorIndex::new(channels.pair(at).actor));
            let heaviest = held.map(|actor| self.weights.of(actor)).reduce(f32::max);
            let waited = among(|sets| sets.put_off).map(|at| channels.waited(at, source.now)).max();
            ranking::key(ranking::positive(heaviest.unwrap_or(exit_weight)), waited.unwrap_or(0))
        })
    }

    /// Stages the best that are left, in any order since they are equal, until the chunks cost `limit`.
    fn stage_equals(&mut self, ranking: &mut Ranking, limit: usize) {
        ranking.choose_equals();
        let checkpoint = self.staging.encoder.chunks.checkpoint();
        let chosen =
            ranking.chosen().flat_map(|(origin, all)| ones(all).map(move |at| (origin, at)));
        for (origin, at) in chosen {
            if self.staging.cost_bytes() >= limit {
                break;
            }
            match origin {
                Origin::Page(page) => self.staging.stage_one(channel_at(page, at)),
                Origin::Groups(first) => self.staging.stage_group(first + at),
            }
            self.end_turns(origin, 1 << at);
        }
        self.staging.keep(checkpoint);
        ranking.take_chosen();
    }

    /// Stages the `count` that are chosen, or gives up once the chunks cost more than `limit`.
    fn stage_round(&mut self, ranking: &mut Ranking, count: usize, limit: usize) {
        let mut by_age = std::mem::take(&mut ranking.sorted);
        let pages = ranking.chosen().map_while(|(origin, chosen)| match origin {
            Origin::Page(page) => Some((page, chosen)),
            Origin::Groups(_) => None,
        });
        if count < LEAST_SORTED {
            pages.for_each(|(page, chosen)| _ = self.staging.stage_page(page, chosen, limit));
        } else {
            self.stage_by_age(pages, &mut by_age, limit);
        }
        for (origin, chosen) in ranking.chosen() {
            let Origin::Groups(first) = origin else { continue };
            for at in ones(chosen) {
                if self.staging.cost_bytes() <= limit {
                    self.staging.stage_group(first + at);
                }
            }
        }
        ranking.sorted = by_age;
    }

    /// Deltas of one age share a form. So those that have waited unevenly are written as one run for each
    /// age, where they would otherwise name a form each.
    fn stage_by_age(
        &mut self,
        pages: impl Iterator<Item = (usize, u64)>,
        [left, cohort]: &mut [Vec<Updated>; 2],
        limit: usize,
    ) {
        let (now, staging) = (self.staging.source.now, &mut *self.staging);
        left.clear();
        for (page, chosen) in pages.filter(|&(_, chosen)| chosen != 0) {
            let unusual =
                staging.channels.sets[page].whole | staging.channels.pairs[page].special();
            staging.stage_page(page, chosen & unusual, limit);
            left.push(Updated { page: page as u32, channels: chosen & !unusual, reach: 0 });
        }
        for acked in (now.saturating_sub(WINDOW)..now).rev() {
            cohort.clone_from(left);
            let (mut len, mut any_left) = (0, 0);
            for entry in left.iter_mut() {
                let channels =
                    entry.channels & staging.channels.pairs[entry.page as usize].cohort(acked);
                entry.channels ^= channels;
                cohort[len] = Updated { channels, ..*entry };
                (len, any_left) = (len + usize::from(channels != 0), any_left | entry.channels);
            }
            staging.stage_cohort(acked, &mut cohort[..len]);
            if any_left == 0 || staging.cost_bytes() > limit {
                return;
            }
        }
        left.iter().for_each(|it| _ = staging.stage_page(it.page as usize, it.channels, limit));
    }

    /// Notes that groups have been staged for good.
    fn end_turns(&mut self, origin: Origin, chosen: u64) {
        let (Origin::Groups(first), Some(ties)) = (origin, &mut self.staging.ties) else { return };
        for group in ones(chosen).map(|at| first + at) {
            if ties.groups.turn(group) == Turn::Due {
                ties.groups.set_turn(group, Turn::Idle);
            }
        }
    }
}
