use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use repnet_netcore::prefetch;

use super::Space;
use crate::{ActorIndex, Location};

pub(super) const LANES: usize = 16;

/// One bit for each lane of a chunk.
pub(super) type Mask = u16;

/// The lanes whose bits are set.
#[inline(always)]
pub(super) fn lanes_of(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// A chunk's bookkeeping, in one cache line apart from its lanes.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(super) struct Header {
    /// The middle of its cell.
    pub(super) origin: [f64; 3],
    pub(super) half_cell: f64,
    /// When `unseen` was last added to. In any later epoch it is out of date.
    pub(super) placed_epoch: u64,
    /// The chunks of one space in a cell form a ring, in which those with a free lane come first.
    pub(super) next: u32,
    pub(super) previous: u32,
    /// Lanes that hold an actor.
    pub(super) live: Mask,
    /// Those, and lanes that an actor has left and some lookout may still remember.
    pub(super) taken: Mask,
    /// Lanes filled since the last update, which no lookout can remember.
    pub(super) unseen: Mask,
    pub(super) layer: u8,
    pub(super) space: Space,
}

impl Header {
    #[inline(always)]
    pub(super) fn offset_of(&self, location: Location) -> [f64; 3] {
        let [x, y, z] = location.to_array();
        [x - self.origin[0], y - self.origin[1], z - self.origin[2]]
    }
}

/// Up to sixteen actors of one cell. Positions are relative to the cell, so `f32` serves as well far
/// from the world's origin as near it. NaN in a lane sends it to the exact test.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub(super) struct Chunk {
    x: [f32; LANES],
    y: [f32; LANES],
    z: [f32; LANES],
    pub(super) range_squared: [f32; LANES],
    pub(super) actors: [ActorIndex; LANES],
}

/// A squared distance in `f32` is off by less than 2⁻²⁰ of itself plus 2⁻²⁰ of the cell's size
/// squared. This allows eight times that, which at the default cull distance is a millimetre.
const TOLERANCE: f32 = 1.0 / (1 << 17) as f32;

/// A squared range for the lanes. One near the end of `f32` cannot be compared there.
pub(super) fn narrow(range_squared: f64) -> f32 {
    if range_squared.is_finite() && range_squared > 1e36 { f32::NAN } else { range_squared as f32 }
}

/// A point to measure from, relative to one cell.
#[derive(Clone, Copy)]
pub(super) struct Probe<S: Simd> {
    simd: S,
    offset: [f32x16<S>; 3],
    cell_size: f32x16<S>,
}

impl<S: Simd> Probe<S> {
    #[inline(always)]
    pub(super) fn new(simd: S, cell: &Header, point: Location) -> Self {
        let [x, y, z] = cell.offset_of(point);
        let size = 2.0 * cell.half_cell as f32;
        Self {
            simd,
            offset: [
                f32x16::splat(simd, x as f32),
                f32x16::splat(simd, y as f32),
                f32x16::splat(simd, z as f32),
            ],
            cell_size: f32x16::splat(simd, size),
        }
    }
}

impl Chunk {
    #[inline(always)]
    pub(super) fn set_offset(&mut self, lane: usize, [x, y, z]: [f64; 3]) {
        (self.x[lane], self.y[lane], self.z[lane]) = (x as f32, y as f32, z as f32);
    }

    /// The `live` lanes that are within their entry of `range_squared`. Those too near the edge to
    /// tell in `f32` are put to `exact`, so the answer is the same on every processor.
    #[inline(always)]
    pub(super) fn in_range<S: Simd>(
        &self,
        probe: &Probe<S>,
        range_squared: &[f32; LANES],
        live: Mask,
        exact: &impl Fn(ActorIndex) -> bool,
    ) -> Mask {
        let range_squared = f32x16::load_array_ref(probe.simd, range_squared);
        let squared = self.distances_squared(probe);
        let slack = probe.cell_size * probe.cell_size * TOLERANCE;
        let at_most = squared * (1.0 + TOLERANCE) + slack;
        let at_least = squared * (1.0 - TOLERANCE) - slack;
        let mut inside = at_most.simd_lt(range_squared).to_bitmask() as Mask & live;
        let outside = range_squared.simd_lt(at_least).to_bitmask() as Mask;
        for lane in lanes_of(live & !inside & !outside) {
            inside |= Mask::from(exact(self.actors[lane])) << lane;
        }
        inside
    }

    /// How far the probe's point can move, at least, before it crosses the range of a `live` lane.
    #[inline(always)]
    pub(super) fn margin<S: Simd>(&self, probe: &Probe<S>, live: Mask) -> f32 {
        let distance = self.distances_squared(probe).sqrt();
        let range = f32x16::load_array_ref(probe.simd, &self.range_squared).sqrt();
        let margins = (distance - range).abs() - (distance + range + probe.cell_size) * TOLERANCE;
        // `max` also turns NaN into 0.
        lanes_of(live).map(|lane| margins[lane].max(0.0)).fold(f32::MAX, f32::min)
    }

    #[inline(always)]
    fn distances_squared<S: Simd>(&self, probe: &Probe<S>) -> f32x16<S> {
        let x = f32x16::load_array_ref(probe.simd, &self.x) - probe.offset[0];
        let y = f32x16::load_array_ref(probe.simd, &self.y) - probe.offset[1];
        let z = f32x16::load_array_ref(probe.simd, &self.z) - probe.offset[2];
        x * x + y * y + z * z
    }

    /// Asks for the lanes that a move writes.
    #[inline(always)]
    pub(super) fn prefetch_offsets(&self) {
        [&self.x, &self.y, &self.z].into_iter().for_each(prefetch::start);
    }
}
