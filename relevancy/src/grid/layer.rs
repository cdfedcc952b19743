use std::hash::{Hash, Hasher};
use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::{Renumbering, Space};
use crate::{Location, Map};

/// A cell's coordinates. They saturate, so the outermost cells reach to infinity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cell([i64; 3]);

/// One word hashes much faster than three, and only cells two million apart fold to the same one.
impl Hash for Cell {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let [x, y, z] = self.0;
        hasher.write_i64(x.wrapping_add(y.rotate_left(21)).wrapping_add(z.rotate_left(42)));
    }
}

/// The first chunk of each space that has any in one cell, in order of space.
#[derive(Debug, Default)]
pub(super) struct Rings(SmallVec<[(Space, u32); 1]>);

impl Rings {
    #[inline]
    fn find(&self, space: Space) -> Result<usize, usize> {
        self.0.binary_search_by_key(&space, |ring| ring.0)
    }

    #[inline]
    pub(super) fn first_chunk(&self, space: Space) -> Option<u32> {
        self.find(space).ok().map(|place| self.0[place].1)
    }

    pub(super) fn first_chunks(&self) -> impl Iterator<Item = u32> {
        self.0.iter().map(|ring| ring.1)
    }
}

/// Each class of ranges is four times as long as the one before. These are the powers of four where
/// the first and the last begin; shorter and longer ranges join them.
const CLASSES: RangeInclusive<i32> = -6..=20;

/// The layer of the actors that no viewer looks for.
pub(super) const UNWATCHED: usize = 0;

/// The cells of the actors whose ranges are in one class.
#[derive(Debug)]
pub(super) struct Layer {
    /// A power of two, so that dividing by it is exact.
    pub(super) cell_size: f64,
    /// Those that have chunks.
    pub(super) cells: Map<Cell, Rings>,
    /// No actor here has had a longer range since the layer was last empty.
    pub(super) range_squared: f64,
    /// The corners of a box around the cells, which spares a flat world the look-ups above and below.
    bounds: [[i64; 3]; 2],
}

const NO_BOUNDS: [[i64; 3]; 2] = [[i64::MAX; 3], [i64::MIN; 3]];

impl Layer {
    /// The unwatched layer, with cells that suit `typical_range`, then one for each class.
    pub(super) fn all(typical_range: f64) -> Vec<Layer> {
        let typical = class_of(typical_range * typical_range).clamp(0, 6);
        let layer = |class: i32| Layer {
            cell_size: f64::from_bits(((1023 + 2 * class + 1) as u64) << 52),
            cells: Map::default(),
            range_squared: 0.0,
            bounds: NO_BOUNDS,
        };
        [typical].into_iter().chain(CLASSES).map(layer).collect()
    }

    /// The layer whose cells are between half and twice the range across.
    pub(super) fn index_for(range_squared: f64) -> usize {
        if range_squared > 0.0 {
            (class_of(range_squared) - CLASSES.start()) as usize + 1
        } else {
            UNWATCHED
        }
    }

    /// Cells are centred on multiples of their size, so that ground near height 0 lies in one tier.
    #[inline]
    pub(super) fn cell_of(&self, point: [f64; 3]) -> Cell {
        let per_unit = self.cell_size.recip();
        Cell(point.map(|coordinate| nearest(coordinate * per_unit)))
    }

    pub(super) fn origin_of(&self, cell: Cell) -> [f64; 3] {
        cell.0.map(|coordinate| coordinate as f64 * self.cell_size)
    }

    /// Whether the cell with this origin is near enough to the world's to hold nobody beyond its size.
    #[inline]
    pub(super) fn is_exact_at(&self, origin: [f64; 3]) -> bool {
        origin.iter().all(|along| along.abs() < self.cell_size * (1u64 << 50) as f64)
    }

    #[inline]
    pub(super) fn first_chunk(&self, cell: Cell, space: Space) -> Option<u32> {
        self.cells.get(&cell)?.first_chunk(space)
    }

    pub(super) fn set_first_chunk(&mut self, cell: Cell, space: Space, chunk: u32) {
        let rings = self.cells.entry(cell).or_default();
        match rings.find(space) {
            Ok(place) => rings.0[place].1 = chunk,
            Err(place) => rings.0.insert(place, (space, chunk)),
        }
        let [low, high] = &mut self.bounds;
        for axis in 0..3 {
            low[axis] = low[axis].min(cell.0[axis]);
            high[axis] = high[axis].max(cell.0[axis]);
        }
    }

    pub(super) fn renumber(&mut self, new: &Renumbering) {
        for rings in self.cells.values_mut() {
            rings.0.iter_mut().for_each(|(_, first)| *first = new.chunk(*first));
            rings.0.shrink_to_fit();
        }
        self.cells.shrink_to(2 * self.cells.len());
    }

    pub(super) fn remove_ring(&mut self, cell: Cell, space: Space) {
        let Some(rings) = self.cells.get_mut(&cell) else { return };
        rings.0.retain(|ring| ring.0 != space);
        if rings.0.is_empty() {
            self.cells.remove(&cell);
        }
        if self.cells.is_empty() {
            (self.range_squared, self.bounds) = (0.0, NO_BOUNDS);
        }
    }

    /// Visits each cell that reaches within `radius` of `center`, and some that do not. It never takes
    /// more steps than there are cells.
    #[inline]
    pub(super) fn for_each_cell(
        &self,
        center: Location,
        radius: f64,
        mut visit: impl FnMut(&Rings),
    ) {
        let radius = radius * (1.0 + 1e-9);
        let Cell(low) = self.cell_of(center.to_array().map(|coordinate| coordinate - radius));
        let Cell(high) = self.cell_of(center.to_array().map(|coordinate| coordinate + radius));
        let spans = [0, 1, 2].map(|axis| {
            (low[axis].max(self.bounds[0][axis]), high[axis].min(self.bounds[1][axis]))
        });
        if spans.iter().any(|(low, high)| low > high) {
            return;
        }
        let widths = spans.map(|(low, high)| high.abs_diff(low).saturating_add(1));
        if widths.into_iter().fold(1, u64::saturating_mul) > self.cells.len() as u64 {
            for (cell, rings) in &self.cells {
                if cell.0.iter().zip(spans).all(|(at, (low, high))| (low..=high).contains(at)) {
                    visit(rings);
                }
            }
            return;
        }
        let [xs, ys, zs] =
            [0, 1, 2].map(|axis| (0..widths[axis] as i64).map(move |step| spans[axis].0 + step));
        for z in zs {
            for y in ys.clone() {
                for x in xs.clone() {
                    if let Some(rings) = self.cells.get(&Cell([x, y, z])) {
                        visit(rings);
                    }
                }
            }
        }
    }
}

/// The greatest power of four that is no more than the range, from the float's exponent.
fn class_of(range_squared: f64) -> i32 {
    let exponent = (range_squared.abs().to_bits() >> 52) as i32 - 1023;
    exponent.div_euclid(4).clamp(*CLASSES.start(), *CLASSES.end())
}

/// Rounds and saturates, without the library call that `f64::round` is on x86-64.
#[inline]
fn nearest(value: f64) -> i64 {
    let whole = value as i64;
    let rest = value - whole as f64;
    whole.saturating_add(i64::from(rest >= 0.5) - i64::from(rest <= -0.5))
}
