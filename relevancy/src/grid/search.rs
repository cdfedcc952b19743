use fearless_simd::{Simd, dispatch};

use super::Grid;
use super::chunk::{LANES, Mask, Probe, lanes_of, narrow};
use super::layer::{Layer, UNWATCHED};
use crate::actor::is_finite;
use crate::{ActorIndex, Location};

/// What to ask of each chunk near a point.
struct Query<'a, E> {
    point: Location,
    /// A range for all lanes, in place of their own.
    range_squared: Option<&'a [f32; LANES]>,
    /// Chunks that have not changed since this epoch are not measured.
    known_epoch: u64,
    exact: E,
}

impl Grid {
    /// Reports, for each chunk near `eye`, the actors that have it within their own range: `None`
    /// if the chunk has not changed since `known_epoch`. `exact` decides borderline cases.
    #[inline]
    pub(super) fn sweep(
        &self,
        eye: Location,
        known_epoch: u64,
        exact: impl Fn(ActorIndex) -> bool,
        mut report: impl FnMut(u32, Option<Mask>),
    ) {
        let query = Query { point: eye, range_squared: None, known_epoch, exact };
        for layer in self.layers_among(!(1 << UNWATCHED)) {
            self.search(layer, layer.range_squared.sqrt(), &query, &mut report);
        }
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
        let range_squared = Some(&[narrow(radius * radius); LANES]);
        let query = Query { point: center, range_squared, known_epoch: 0, exact };
        for layer in self.layers_among(u32::MAX) {
            self.search(layer, radius, &query, &mut |chunk, mask| {
                self.actors_in(chunk, mask.unwrap_or(0)).for_each(&mut visit);
            });
        }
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

    #[inline]
    fn search(
        &self,
        layer: &Layer,
        radius: f64,
        query: &Query<'_, impl Fn(ActorIndex) -> bool>,
        report: &mut impl FnMut(u32, Option<Mask>),
    ) {
        layer.for_each_cell(query.point, radius, |first| {
            dispatch!(self.level, simd => self.search_cell(simd, first, query, report));
        });
    }

    #[inline(always)]
    fn search_cell<S: Simd>(
        &self,
        simd: S,
        first: u32,
        query: &Query<'_, impl Fn(ActorIndex) -> bool>,
        report: &mut impl FnMut(u32, Option<Mask>),
    ) {
        let probe = Probe::new(simd, &self.headers[first as usize], query.point);
        let mut number = first;
        loop {
            let (header, chunk) = (&self.headers[number as usize], &self.chunks[number as usize]);
            if header.changed_epoch > query.known_epoch {
                let range_squared = query.range_squared.unwrap_or(&chunk.range_squared);
                let mask = chunk.in_range(&probe, range_squared, header.live, &query.exact);
                report(number, Some(mask));
            } else {
                report(number, None);
            }
            number = header.next;
            if number == first {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::Level;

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

        for level in [Level::new(), Level::baseline(), Level::fallback()] {
            let mut grid = Grid { level, ..Grid::new(150.0) };
            for actor in actors() {
                grid.place(actor, points[actor.row()], 22_500.0);
            }
            let (mut swept, mut within) = (Vec::new(), Vec::new());
            grid.sweep(center, 0, exact, |chunk, mask| {
                swept.extend(grid.actors_in(chunk, mask.expect("nothing is known")));
            });
            grid.for_each_within(center, 150.0, exact, |actor| within.push(actor));
            for mut found in [swept, within] {
                found.sort();
                assert_eq!(found, expected, "{level:?}");
            }
        }
    }
}
