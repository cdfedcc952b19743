//! How an older revision numbers a shape's words or tables.
//!
//! Both ends keep every field that they know in its *place*. The wire *numbers* only those that both
//! have, so it closes the gaps that the others leave.
//!
//! ```text
//! place    0       1          2      3
//!          health  stamina    x      y        stamina is since 3
//! number   0       (gap)      1      2        at revision 2
//! ```

/// The places that have no number, in ascending order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Gaps(Vec<usize>);

impl Gaps {
    /// Adds places after all that it has.
    pub(crate) fn extend(&mut self, places: std::ops::Range<usize>) {
        self.0.extend(places);
    }

    /// The number of a place that is no gap.
    #[inline]
    pub(crate) fn number(&self, place: usize) -> usize {
        place - self.0.partition_point(|&gap| gap < place)
    }

    /// The place of a number. That of one which is too high is past the last.
    #[inline]
    pub(crate) fn place(&self, number: usize) -> usize {
        self.0.iter().fold(number, |place, &gap| place.saturating_add((gap <= place).into()))
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        size_of_val(&*self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_count_the_places_that_are_no_gaps() {
        for lacking in 0u32..1 << 8 {
            let (gaps, places): (Vec<_>, Vec<_>) = (0..9).partition(|at| lacking >> at & 1 == 1);
            let gaps = Gaps(gaps);
            for (number, place) in places.into_iter().enumerate() {
                assert_eq!((gaps.number(place), gaps.place(number)), (number, place));
            }
        }
    }
}
