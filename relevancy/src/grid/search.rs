use fearless_simd::{Simd, dispatch};

use super::Grid;
use super::chunk::{LANES, Mask, Probe, lanes_of, narrow};
use super::layer::{Layer, UNWATCHED};
use crate::actor::is_finite;
use crate::{ActorIndex, Group, Location};

impl Grid {
    /// How far past its range a lookout should list chunks. More makes longer lists, and less
    /// makes them more often.
    pub(super) fn leeway(&self) -> f64 {
        let leeway = |layer: &Layer| layer.cell_size.min(layer.range_squared.sqrt()) / 8.0;
        self.layers_among(!(1 << UNWATCHED)).map(leeway).fold(f64::MAX, f64::min)
    }

    /// Adds to `chunks` each that is [near](Self::is_near) the eye, for a player in these groups.
    pub(super) fn list_near(
        &self,
        eye: Location,
        leeway: f64,
        groups: &[Group],
        chunks: &mut Vec<u32>,
    ) {
        for layer in self.layers_among(!(1 << UNWATCHED)) {
            layer.for_each_cell(eye, layer.range_squared.sqrt() + leeway, |rings| {
                let spaces = groups.iter().copied().map(Some).chain([None]);
                for first in spaces.filter_map(|space| rings.first_chunk(space)) {
                    if self.is_near(first, eye, leeway) {
                        chunks.extend(self.ring(first));
                    }
                }
            });
        }
    }

    /// Whether an actor in the chunk's cell could be in range of a point within `leeway` of the eye.
    #[inline]
    pub(super) fn is_near(&self, chunk: u32, eye: Location, leeway: f64) -> bool {
        let header = &self.headers[chunk as usize];
        let layer = &self.layers[usize::from(header.layer)];
        let outside = header.offset_of(eye).map(|along| (along.abs() - header.half_cell).max(0.0));
        let reach = (layer.range_squared.sqrt() + leeway) * (1.0 + 1e-9);
        outside.iter().map(|along| along * along).sum::<f64>() <= reach * reach
            || !layer.is_exact_at(header.origin)
    }

    /// Visits the actors within `radius` of `center`. `exact` decides borderline cases.
    pub(crate) fn for_each_within(
        &self,
        center: Location,
        radius: f64,
        exact: impl Fn(ActorIndex) -> bool,
        mut visit: impl FnMut(ActorIndex),
    ) {
        if !is_finite(&center) {
            return;
        }
        let (range, visit) = (&[narrow(radius * radius); LANES], &mut visit);
        for layer in self.layers_among(u32::MAX) {
            layer.for_each_cell(center, radius, |rings| {
                for first in rings.first_chunks() {
                    dispatch!(self.level, simd => self.search(simd, first, center, range, &exact, visit));
                }
            });
        }
    }

    #[inline(always)]
    fn search<S: Simd>(
        &self,
        simd: S,
        first: u32,
        center: Location,
        range_squared: &[f32; LANES],
        exact: &impl Fn(ActorIndex) -> bool,
        visit: &mut impl FnMut(ActorIndex),
    ) {
        let probe = Probe::new(simd, &self.headers[first as usize], center);
        for number in self.ring(first) {
            let (header, chunk) = (&self.headers[number as usize], &self.chunks[number as usize]);
            let mask = chunk.in_range(&probe, range_squared, header.live, exact);
            self.actors_in(number, mask).for_each(&mut *visit);
        }
    }

    /// The chunks of one space in a cell.
    #[inline(always)]
    fn ring(&self, first: u32) -> impl Iterator<Item = u32> {
        let next =
            move |&chunk: &u32| Some(self.headers[chunk as usize].next).filter(|&n| n != first);
        std::iter::successors(Some(first), next)
    }

    /// Who is in these lanes, or was last.
    #[inline(always)]
    pub(super) fn actors_in(&self, chunk: u32, mask: Mask) -> impl Iterator<Item = ActorIndex> {
        lanes_of(mask).map(move |lane| self.chunks[chunk as usize].actors[lane])
    }

    fn layers_among(&self, wanted: u32) -> impl Iterator<Item = &Layer> {
        let mut rest = self.layers_in_use & wanted;
        std::iter::from_fn(move || {
            let layer = self.layers.get(rest.trailing_zeros() as usize)?;
            rest &= rest - 1;
            Some(layer)
        })
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::Level;

    use super::super::{Lookout, LookoutScratch, VisibleSpaces};
    use super::*;

    #[test]
    fn every_instruction_set_finds_just_the_actors_in_range() {
        let center = Location::from([1e9 + 0.3, -77.7, 5.0]);
        // A spiral that crosses the edge at 150 in steps too small for an `f32`.
        let spiral = (0..4000).map(|n| {
            let radius = 150.0 + (f64::from(n) / 400.0 - 5.0).powi(3);
            let ([x, y, z], (sin, cos)) = (center.to_array(), f64::from(n).sin_cos());
            Location::from([x + radius * cos, y + radius * sin, z])
        });
        let points: Vec<_> = spiral.collect();
        let actors = || (0..4000).map(ActorIndex::new);
        let exact = |actor: ActorIndex| points[actor.row()].distance_squared(center) < 22_500.0;
        let expected: Vec<_> = actors().filter(|&actor| exact(actor)).collect();
        assert!((1990..2010).contains(&expected.len()));

        let levels = [Level::new(), Level::baseline(), Level::fallback()].into_iter();
        // The best hides those in between, which most players' machines have.
        #[cfg(target_arch = "x86_64")]
        let levels = levels
            .chain(Level::new().as_avx2().map(Level::Avx2))
            .chain(Level::new().as_sse4_2().map(Level::Sse4_2));
        for level in levels {
            let mut grid = Grid { level, ..Grid::new(150.0) };
            for actor in actors() {
                grid.place(actor, (points[actor.row()], None), 22_500.0);
            }
            let (mut swept, mut within) = (Vec::new(), Vec::new());
            let spaces = VisibleSpaces { groups: &[], is_new: true };
            let (eyes, scratch) = (([center].into_iter(), spaces), &mut LookoutScratch::default());
            Lookout::default().look(&grid, eyes, |actor, _| exact(actor), scratch, &mut swept);
            grid.for_each_within(center, 150.0, exact, |actor| within.push(actor));
            for mut found in [swept, within] {
                found.sort();
                assert_eq!(found, expected, "{level:?}");
            }
        }
    }
}
