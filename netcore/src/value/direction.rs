//! Unit vectors and quaternions, projected onto a cube: a face, then the place on that face.
//!
//! Sending the smallest coordinates as they are would be a little finer, but where two tie for
//! largest, a received value would quantize to other words than it came from.

use super::float::nearest;
use super::format::Precision;
use super::schema::Node;
use super::word::Word;
use super::{Fit, Format};
use crate::DecodeError;

/// A direction with `N` axes, which takes `N` words.
#[derive(Clone, Copy)]
pub(super) struct Direction<const N: usize> {
    bits: u32,
}

impl<const N: usize> Direction<N> {
    /// A quaternion and its negation are one rotation, so it needs only half of the faces.
    const IS_ROTATION: bool = N == 4;
    const FACES: u32 = if Self::IS_ROTATION { 4 } else { 2 * N as u32 };

    /// The direction that `format` makes of `N` floats, if it does.
    #[inline(always)]
    pub(super) fn of(format: &Format) -> Option<Self> {
        match (format.precision, N) {
            (Precision::UnitVector { bits }, 2 | 3) | (Precision::Quaternion { bits }, 4) => {
                Some(Self { bits })
            }
            _ => None,
        }
    }

    /// How many steps there are from the middle of a face to its edge.
    #[inline(always)]
    fn edge(self) -> i32 {
        (1 << (self.bits - 1)) - 1
    }

    pub(super) fn node(self) -> Node {
        Node::Direction { axes: N, bits: self.bits }
    }

    #[inline]
    pub(super) fn word(self, index: usize) -> Word {
        if index == 0 { Word::up_to(Self::FACES - 1).face_of(N) } else { Word::fixed(self.bits) }
    }

    /// Goes on turning from `later`, by `share` of the turn since `earlier`. Words would not do for
    /// that, since an even turn crosses a face unevenly and then jumps to the next.
    #[inline]
    pub(super) fn forecast(bits: u32, [earlier, later]: [&[u32]; 2], share: f64, out: &mut [u32]) {
        let direction = Self { bits };
        let (Ok(from), Ok(to)) = (direction.unpack(earlier), direction.unpack(later)) else {
            return;
        };
        let is_negated =
            Self::IS_ROTATION && from.iter().zip(to).map(|(a, b)| a * b).sum::<f64>() < 0.0;
        let back = if is_negated { -share } else { share };
        let point = std::array::from_fn(|axis| to[axis] * (1.0 + share) - from[axis] * back);
        let _: Fit = direction.pack(point, out);
    }

    #[inline(always)]
    pub(super) fn pack(self, vector: [f64; N], words: &mut [u32]) -> Fit {
        let edge = self.edge();
        let (mut largest, mut sum) = (0.0, 0.0);
        for size in vector.map(f64::abs) {
            largest = if size > largest { size } else { largest };
            sum += size;
        }
        let has_direction = sum > 1e-30 && sum < 1e30;
        let mut point = [0; N];
        if has_direction {
            let scale = f64::from(edge) / largest;
            point = vector.map(|coordinate| nearest(coordinate * scale) as i32);
        } else {
            point[N - 1] = edge;
        }
        let axis = point.iter().position(|steps| steps.abs() == edge).unwrap_or(N - 1);
        let negative = point[axis] < 0;
        let sign = if Self::IS_ROTATION && negative { -1 } else { 1 };
        words[0] = if Self::IS_ROTATION { axis } else { 2 * axis + usize::from(negative) } as u32;
        for (other, word) in words[1..N].iter_mut().enumerate() {
            *word = (sign * point[other + usize::from(other >= axis)] + edge) as u32;
        }
        Fit::exact_if(has_direction)
    }

    #[inline(always)]
    pub(super) fn unpack(self, words: &[u32]) -> Result<[f64; N], DecodeError> {
        let (face, edge) = (words[0] as usize, self.edge());
        if words[0] >= Self::FACES || words[1..N].iter().any(|&word| word > 2 * edge as u32) {
            return Err(DecodeError::Invalid("direction"));
        }
        let (axis, negative) =
            if Self::IS_ROTATION { (face, false) } else { (face / 2, face % 2 == 1) };
        let mut point = [f64::from(if negative { -edge } else { edge }); N];
        for (other, &word) in words[1..N].iter().enumerate() {
            point[other + usize::from(other >= axis)] = f64::from(word as i32 - edge);
        }
        let scale = point.iter().map(|steps| steps * steps).sum::<f64>().sqrt().recip();
        Ok(point.map(|steps| steps * scale))
    }
}
