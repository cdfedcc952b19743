//! The spatial index: a hashed grid for each class of cull distances.
//!
//! An actor keeps its lane for as long as it stays in its cell, and a lane that it has left is not
//! used again until every lookout has seen it empty. So a lookout finds who came and went by
//! comparing one bit mask for each chunk with the one that it had before.

mod chunk;
mod layer;
mod lookout;
mod renumbering;
mod search;

use std::collections::VecDeque;
use std::num::NonZeroU32;

use fearless_simd::Level;
use repnet_netcore::memory::Peak;
use repnet_netcore::prefetch;

use self::chunk::{Chunk, Header, LANES, Mask, narrow};
use self::layer::{Layer, UNWATCHED};
pub(crate) use self::lookout::{Lookout, LookoutScratch, VisibleSpaces};
pub(crate) use self::renumbering::Renumbering;
use crate::{ActorIndex, Group, Location};

/// The actors that are limited to just one group have chunks of their own, so that copies of a level at
/// the same coordinates cost no more than if they were apart. All others share `None`.
pub(crate) type Space = Option<Group>;

/// A lane of a chunk.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot(NonZeroU32);

impl Slot {
    fn new(chunk: u32, lane: usize) -> Self {
        let number =
            u32::try_from(chunk as usize * LANES + lane + 1).ok().and_then(NonZeroU32::new);
        Self(number.expect("2²⁸ chunks would take 100 GB"))
    }

    #[inline(always)]
    fn chunk_and_lane(self) -> (usize, usize) {
        let number = self.0.get() as usize - 1;
        (number / LANES, number % LANES)
    }
}

#[derive(Debug)]
pub(crate) struct Grid {
    layers: Vec<Layer>,
    /// A bit for each layer that has cells.
    layers_in_use: u32,
    headers: Vec<Header>,
    chunks: Vec<Chunk>,
    /// By chunk, and apart from its header so that many fit a cache line.
    changed_epochs: Vec<u64>,
    spare_chunks: Vec<u32>,
    /// Chunks that were given to a cell and that some lookout may not know of, each with the epoch
    /// of that, oldest first.
    opened: VecDeque<(u64, u32)>,
    /// Lanes that were left and may still be remembered, each with the epoch of that, oldest first.
    vacated: VecDeque<(u64, Slot)>,
    /// Counts updates, from 1.
    epoch: u64,
    changed_epoch: u64,
    /// When a layer last came to have a longer range.
    widened_epoch: u64,
    level: Level,
    peak: Peak,
}

impl Grid {
    pub(crate) fn new(typical_range: f64) -> Self {
        Self {
            layers: Layer::all(typical_range),
            layers_in_use: 0,
            headers: Vec::new(),
            chunks: Vec::new(),
            changed_epochs: Vec::new(),
            spare_chunks: Vec::new(),
            opened: VecDeque::new(),
            vacated: VecDeque::new(),
            epoch: 1,
            changed_epoch: 0,
            widened_epoch: 0,
            level: Level::new(),
            peak: Peak::default(),
        }
    }

    pub(crate) fn epoch(&self) -> u64 {
        self.epoch
    }

    /// Whether anyone has moved, come or gone in this epoch.
    pub(crate) fn has_changed(&self) -> bool {
        self.changed_epoch == self.epoch
    }

    #[inline(always)]
    pub(crate) fn prefetch_move(&self, slot: Slot) {
        let (chunk, _) = slot.chunk_and_lane();
        prefetch::start(&self.headers[chunk]);
        self.chunks[chunk].prefetch_offsets();
    }

    #[inline(always)]
    fn prefetch_chunk(&self, chunk: usize) {
        prefetch::start(&self.headers[chunk]);
        prefetch::start(&self.chunks[chunk].range_squared);
        self.chunks[chunk].prefetch_offsets();
    }

    /// Moves an actor, unless that would take it out of its cell or `to` is not finite.
    #[inline(always)]
    pub(crate) fn move_within_cell(&mut self, slot: Slot, to: Location) -> bool {
        let (chunk, lane) = slot.chunk_and_lane();
        let header = &self.headers[chunk];
        let offset = header.offset_of(to);
        let stays = offset.iter().all(|along| along.abs() < header.half_cell);
        if stays {
            (self.changed_epochs[chunk], self.changed_epoch) = (self.epoch, self.epoch);
            self.chunks[chunk].set_offset(lane, offset);
        }
        stays
    }

    /// Adds an actor at a finite location. With a range of 0, no lookout spends time on it.
    pub(crate) fn place(
        &mut self,
        actor: ActorIndex,
        (at, space): (Location, Space),
        range_squared: f64,
    ) -> Slot {
        let layer = Layer::index_for(range_squared);
        let cell = self.layers[layer].cell_of(at.to_array());
        let number = match self.layers[layer].first_chunk(cell, space) {
            Some(first) if self.headers[first as usize].taken != Mask::MAX => first,
            _ => self.add_chunk(layer, cell, space),
        };
        let header = &mut self.headers[number as usize];
        let lane = header.taken.trailing_ones() as usize;
        if header.placed_epoch != self.epoch {
            (header.placed_epoch, header.unseen) = (self.epoch, 0);
        }
        for mask in [&mut header.live, &mut header.taken, &mut header.unseen] {
            *mask |= 1 << lane;
        }
        (self.changed_epochs[number as usize], self.changed_epoch) = (self.epoch, self.epoch);

        // Only the outermost cells hold actors beyond their size.
        let in_cell = |along: f64| if along.abs() <= header.half_cell { along } else { f64::NAN };
        let chunk = &mut self.chunks[number as usize];
        chunk.set_offset(lane, header.offset_of(at).map(in_cell));
        (chunk.actors[lane], chunk.range_squared[lane]) = (actor, narrow(range_squared));

        let layer = &mut self.layers[layer];
        if range_squared > layer.range_squared {
            (layer.range_squared, self.widened_epoch) = (range_squared, self.epoch);
        }
        if header.taken == Mask::MAX {
            layer.set_first_chunk(cell, space, header.next);
        }
        Slot::new(number, lane)
    }

    pub(crate) fn vacate(&mut self, slot: Slot) {
        let (chunk, lane) = slot.chunk_and_lane();
        let header = &mut self.headers[chunk];
        header.live &= !(1 << lane);
        (self.changed_epochs[chunk], self.changed_epoch) = (self.epoch, self.epoch);
        let is_unseen = header.placed_epoch == self.epoch && header.unseen & 1 << lane != 0;
        if is_unseen || usize::from(header.layer) == UNWATCHED {
            self.free(slot);
        } else {
            self.vacated.push_back((self.epoch, slot));
        }
    }

    /// Ends an update, and frees the lanes that were left in or before the epoch `seen_by_all`.
    pub(crate) fn end_epoch(&mut self, seen_by_all: u64) {
        while let Some((_, slot)) = self.vacated.pop_front_if(|(left, _)| *left <= seen_by_all) {
            self.free(slot);
        }
        while self.opened.pop_front_if(|(epoch, _)| *epoch <= seen_by_all).is_some() {}
        self.epoch += 1;
    }

    fn used_bytes(&self) -> usize {
        (self.chunks.len() - self.spare_chunks.len()) * size_of::<Chunk>()
    }

    /// Ends a period. If most chunks were spare throughout, it frees those and renumbers the rest, so
    /// that one actor left in a late chunk keeps no others. `slots` are those of all its actors, and
    /// every lookout must be given the result.
    pub(crate) fn trim<'a>(
        &mut self,
        slots: impl Iterator<Item = &'a mut Slot>,
    ) -> Option<Renumbering> {
        let trim = self.peak.end_period(self.used_bytes())?;
        let new = Renumbering::new(self.chunks.len(), &std::mem::take(&mut self.spare_chunks));
        new.compact(&mut self.headers);
        new.compact(&mut self.chunks);
        new.compact(&mut self.changed_epochs);
        for header in &mut self.headers {
            (header.next, header.previous) = (new.chunk(header.next), new.chunk(header.previous));
        }
        self.layers.iter_mut().for_each(|layer| layer.renumber(&new));
        slots.for_each(|slot| *slot = new.slot(*slot));
        self.vacated.iter_mut().for_each(|(_, slot)| *slot = new.slot(*slot));
        self.opened.retain_mut(|(_, chunk)| new.update(chunk));
        trim.deque(&mut self.vacated);
        trim.deque(&mut self.opened);
        Some(new)
    }

    fn free(&mut self, slot: Slot) {
        let (chunk, lane) = slot.chunk_and_lane();
        let header = &mut self.headers[chunk];
        let was_full = header.taken == Mask::MAX;
        header.taken &= !(1 << lane);
        if header.taken == 0 {
            self.unlink(chunk as u32);
            self.spare_chunks.push(chunk as u32);
        } else if was_full && header.next != chunk as u32 {
            self.unlink(chunk as u32);
            self.link_first(chunk as u32);
        }
    }

    fn add_chunk(&mut self, layer: usize, cell: layer::Cell, space: Space) -> u32 {
        let number = self.spare_chunks.pop().unwrap_or_else(|| {
            self.headers.push(Header::default());
            self.chunks.push(Chunk::default());
            self.changed_epochs.push(0);
            self.chunks.len() as u32 - 1
        });
        self.headers[number as usize] = Header {
            origin: self.layers[layer].origin_of(cell),
            half_cell: self.layers[layer].cell_size / 2.0,
            layer: layer as u8,
            space,
            ..Header::default()
        };
        self.link_first(number);
        self.peak.note(self.used_bytes());
        if layer != UNWATCHED {
            self.opened.push_back((self.epoch, number));
        }
        number
    }

    /// Makes a chunk that is in no ring the first of its cell's.
    fn link_first(&mut self, chunk: u32) {
        let Header { layer, origin, space, .. } = self.headers[chunk as usize];
        self.layers_in_use |= 1 << layer;
        let layer = &mut self.layers[usize::from(layer)];
        let cell = layer.cell_of(origin);
        let (previous, next) = match layer.first_chunk(cell, space) {
            Some(first) => (self.headers[first as usize].previous, first),
            None => (chunk, chunk),
        };
        layer.set_first_chunk(cell, space, chunk);
        self.join(previous, chunk);
        self.join(chunk, next);
    }

    fn unlink(&mut self, chunk: u32) {
        let Header { layer: index, origin, space, next, previous, .. } =
            self.headers[chunk as usize];
        self.join(previous, next);
        let layer = &mut self.layers[usize::from(index)];
        let cell = layer.cell_of(origin);
        if next == chunk {
            layer.remove_ring(cell, space);
            self.layers_in_use &= !(u32::from(layer.cells.is_empty()) << index);
        } else if layer.first_chunk(cell, space) == Some(chunk) {
            layer.set_first_chunk(cell, space, next);
        }
    }

    fn join(&mut self, previous: u32, next: u32) {
        self.headers[previous as usize].next = next;
        self.headers[next as usize].previous = previous;
    }

    pub(crate) fn entries(&self) -> usize {
        let cells: usize = self.layers.iter().map(|layer| layer.cells.len()).sum();
        cells + self.chunks.len() - self.spare_chunks.len() + self.vacated.len()
    }
}
