//! Finding who has crossed the edge of a player's range.
//!
//! A lookout lists the chunks around its eyes once in a while. In between it measures only those in
//! which someone has moved, and those that its eyes have come far enough to change the answer for.

use fearless_simd::{Simd, dispatch};
use repnet_netcore::memory::{Peak, shrink_if_sparse};
use repnet_netcore::prefetch;
use smallvec::SmallVec;

use super::chunk::{Mask, Probe};
use super::layer::UNWATCHED;
use super::{Grid, Renumbering};
use crate::{ActorIndex, Group, Location};

/// With more new chunks than this, listing those nearby afresh is quicker than trying each.
const MAX_NEW_CHUNKS: usize = 32;

/// A chunk near the eyes.
#[derive(Clone, Copy, Debug, Default)]
struct Watch {
    chunk: u32,
    in_range: Mask,
    /// Until the eyes have travelled this far, only a change in the chunk can change `in_range`.
    holds_until: f32,
}

/// Buffers that lookouts take turns to use.
#[derive(Debug, Default)]
pub(crate) struct LookoutScratch {
    nearby: Vec<u32>,
    earlier: Vec<Watch>,
    /// Places in a lookout's watches.
    due: Vec<u32>,
    peak: Peak,
}

impl LookoutScratch {
    /// Ends a period.
    pub(crate) fn trim(&mut self) {
        // `due` has grown as long as the longest list of watches.
        self.peak.note(self.due.len() * size_of::<Watch>());
        self.due.clear();
        self.nearby.clear();
        self.earlier.clear();
        if let Some(trim) = self.peak.end_period(0) {
            trim.vec(&mut self.due);
            trim.vec(&mut self.nearby);
            trim.vec(&mut self.earlier);
        }
    }
}

/// Which [spaces](super::Space) a lookout sees into.
#[derive(Clone, Copy)]
pub(crate) struct VisibleSpaces<'a> {
    /// Sorted.
    pub(crate) groups: &'a [Group],
    /// They may differ from those of the last look.
    pub(crate) is_new: bool,
}

/// What was in range of one player's viewers when they last looked.
#[derive(Debug, Default)]
pub(crate) struct Lookout {
    eyes: SmallVec<[Location; 1]>,
    /// In the order of their chunks.
    watches: Vec<Watch>,
    /// No eye has gone further than this since the chunks were listed.
    travelled: f64,
    /// How far the eyes can go before a chunk that is not listed could be in range.
    leeway: f64,
    epoch: u64,
}

impl Lookout {
    /// The grid's epoch at the last look.
    pub(crate) fn epoch(&self) -> u64 {
        self.epoch
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        prefetch::all(&self.watches[..self.watches.len().min(64)]);
    }

    /// Adds to `crossed` each actor that has come into range or gone out of it since the last look,
    /// and each in range that has changed lanes.
    pub(crate) fn look(
        &mut self,
        grid: &Grid,
        (eyes, VisibleSpaces { groups, is_new }): (
            impl Iterator<Item = Location>,
            VisibleSpaces<'_>,
        ),
        is_in_range: impl Fn(ActorIndex, Location) -> bool,
        scratch: &mut LookoutScratch,
        crossed: &mut Vec<ActorIndex>,
    ) {
        let known_epoch = std::mem::replace(&mut self.epoch, grid.epoch);
        if !self.move_eyes(eyes) && grid.changed_epoch <= known_epoch && !is_new {
            return;
        }
        if is_new
            || self.travelled >= self.leeway
            || !self.watch_new_chunks(grid, groups, known_epoch)
        {
            self.survey(grid, groups, scratch, crossed);
        }
        let due = self.find_due(grid, known_epoch, &mut scratch.due);
        let exact = &is_in_range;
        dispatch!(grid.level, simd => self.measure(simd, grid, known_epoch, due, exact, crossed));
    }

    /// Returns whether any has moved.
    #[inline]
    fn move_eyes(&mut self, eyes: impl Iterator<Item = Location>) -> bool {
        let (mut count, mut longest_squared) = (0, 0.0f64);
        for eye in eyes {
            match self.eyes.get_mut(count) {
                Some(old) => {
                    if *old != eye {
                        // A step too short to square must still count as one.
                        let squared = old.distance_squared(eye).max(f64::MIN_POSITIVE);
                        (longest_squared, *old) = (longest_squared.max(squared), eye);
                    }
                }
                None => {
                    longest_squared = f64::INFINITY;
                    self.eyes.push(eye);
                }
            }
            count += 1;
        }
        if count < self.eyes.len() {
            longest_squared = f64::INFINITY;
            self.eyes.truncate(count);
        }
        self.travelled += longest_squared.sqrt();
        longest_squared > 0.0
    }

    /// Returns false if it takes a survey.
    #[inline]
    fn watch_new_chunks(&mut self, grid: &Grid, groups: &[Group], known_epoch: u64) -> bool {
        let new = grid.opened.iter().rev().take_while(|&&(epoch, _)| epoch > known_epoch);
        if grid.widened_epoch > known_epoch || new.clone().nth(MAX_NEW_CHUNKS).is_some() {
            return false;
        }
        for &(_, chunk) in new {
            let leeway = self.leeway - self.travelled;
            let space = grid.headers[chunk as usize].space;
            if space.is_none_or(|group| groups.binary_search(&group).is_ok())
                && self.eyes.iter().any(|&eye| grid.is_near(chunk, eye, leeway))
                && let Err(place) = self.watches.binary_search_by_key(&chunk, |watch| watch.chunk)
            {
                self.watches.insert(place, Watch { chunk, ..Watch::default() });
            }
        }
        true
    }

    /// Lists the chunks nearby, and keeps what it knows of those that were listed before.
    #[cold]
    fn survey(
        &mut self,
        grid: &Grid,
        groups: &[Group],
        scratch: &mut LookoutScratch,
        crossed: &mut Vec<ActorIndex>,
    ) {
        let LookoutScratch { nearby, earlier, .. } = scratch;
        self.leeway = grid.leeway();
        nearby.clear();
        self.eyes.iter().for_each(|&eye| grid.list_near(eye, self.leeway, groups, nearby));
        nearby.sort_unstable();
        nearby.dedup();

        earlier.clear();
        earlier.append(&mut self.watches);
        self.watches.extend(nearby.iter().map(|&chunk| Watch { chunk, ..Watch::default() }));
        let travelled = std::mem::take(&mut self.travelled);
        for old in earlier {
            match nearby.binary_search(&old.chunk) {
                Ok(place) => {
                    let holds_until = (f64::from(old.holds_until) - travelled).max(0.0) as f32;
                    self.watches[place] = Watch { holds_until, ..*old };
                }
                Err(_) => crossed.extend(grid.actors_in(old.chunk, old.in_range)),
            }
        }
    }

    /// The places of the watches whose answer may have changed.
    #[inline]
    fn find_due<'a>(&self, grid: &Grid, known_epoch: u64, due: &'a mut Vec<u32>) -> &'a [u32] {
        if due.len() < self.watches.len() {
            due.resize(self.watches.len(), 0);
        }
        let mut count = 0;
        for (place, watch) in (0..).zip(&self.watches) {
            // No branch, since which are due cannot be predicted.
            due[count] = place;
            let has_changed = grid.changed_epochs[watch.chunk as usize] > known_epoch;
            count += usize::from(has_changed | (self.travelled >= watch.holds_until.into()));
        }
        for &place in &due[..count] {
            grid.prefetch_chunk(self.watches[place as usize].chunk as usize);
        }
        &due[..count]
    }

    #[inline(always)]
    fn measure<S: Simd>(
        &mut self,
        simd: S,
        grid: &Grid,
        known_epoch: u64,
        due: &[u32],
        exact: &impl Fn(ActorIndex, Location) -> bool,
        crossed: &mut Vec<ActorIndex>,
    ) {
        for &place in due {
            let watch = &mut self.watches[place as usize];
            let number = watch.chunk as usize;
            let (header, chunk) = (&grid.headers[number], &grid.chunks[number]);
            // A chunk that fell empty may be serving another cell, layer or space by now.
            let live = if usize::from(header.layer) == UNWATCHED { 0 } else { header.live };
            // One that has just changed is likely to change again, so its margin is of no use.
            let is_quiet = grid.changed_epochs[number] <= known_epoch;
            let (mut in_range, mut margin) = (0, if is_quiet { f32::MAX } else { 0.0 });
            for &eye in &self.eyes {
                let probe = Probe::new(simd, header, eye);
                in_range |=
                    chunk.in_range(&probe, &chunk.range_squared, live, &|slot| exact(slot, eye));
                if is_quiet {
                    margin = margin.min(chunk.margin(&probe, live));
                }
            }
            if in_range != watch.in_range {
                crossed.extend(grid.actors_in(watch.chunk, in_range ^ watch.in_range));
            }
            watch.in_range = in_range;
            watch.holds_until = ((self.travelled + f64::from(margin)) as f32).next_down();
        }
    }

    /// Adds to `actors` all that were in range at the last look.
    pub(crate) fn list_in_range(&self, grid: &Grid, actors: &mut Vec<ActorIndex>) {
        actors.extend(
            self.watches.iter().flat_map(|watch| grid.actors_in(watch.chunk, watch.in_range)),
        );
    }

    pub(crate) fn renumber(&mut self, renumbering: &Renumbering) {
        self.watches.retain_mut(|watch| {
            let is_kept = renumbering.update(&mut watch.chunk);
            debug_assert!(is_kept || watch.in_range == 0, "a remembered lane keeps its chunk");
            is_kept
        });
    }

    pub(crate) fn trim(&mut self) {
        shrink_if_sparse(&mut self.watches);
    }

    pub(crate) fn entries(&self) -> usize {
        self.watches.iter().filter(|watch| watch.in_range != 0).count()
    }
}
