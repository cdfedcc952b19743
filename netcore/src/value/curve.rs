//! Values as up to four numbers, so that those in between can be worked out.

use std::f64::consts::{PI, TAU};

/// The path from one value of a field to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Curve {
    /// Each axis moves at a steady rate.
    Straight,
    /// Each axis is an angle in radians, and goes the short way round.
    Angle,
    /// The axes are a unit vector, which turns.
    Direction,
    /// The axes are a quaternion `[x, y, z, w]`, which turns the short way.
    Rotation,
    /// There is no path: each value holds until the next. Only the bits of the axes count.
    Held,
}

impl Curve {
    /// How long the path between two values is, in radians if they turn. Held values that differ are
    /// infinitely far apart.
    pub fn distance(self, from: [f64; 4], to: [f64; 4]) -> f64 {
        let length = |axis: &dyn Fn(f64, f64) -> f64| {
            from.iter().zip(to).map(|(&from, to)| axis(from, to).powi(2)).sum::<f64>().sqrt()
        };
        let (apart, together) = (length(&|from, to| to - from), length(&|from, to| to + from));
        // An arc tangent is exact for small turns, where the arc cosine of a dot product is not.
        match self {
            Self::Straight => apart,
            Self::Angle => length(&|from, to| (to - from + PI).rem_euclid(TAU) - PI),
            Self::Direction => 2.0 * apart.atan2(together),
            Self::Rotation if together < apart => 4.0 * together.atan2(apart),
            Self::Rotation => 4.0 * apart.atan2(together),
            Self::Held if from.map(f64::to_bits) == to.map(f64::to_bits) => 0.0,
            Self::Held => f64::INFINITY,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_distance_goes_the_short_way() {
        let (sine, cosine) = 0.1_f64.sin_cos();
        let cases = [
            (Curve::Straight, [1.0, 1.0, 0.0, 0.0], [4.0, 5.0, 0.0, 0.0], 5.0),
            (Curve::Angle, [0.1, 0.0, 0.0, 0.0], [TAU - 0.1, 0.0, 0.0, 0.0], 0.2),
            (Curve::Direction, [1.0, 0.0, 0.0, 0.0], [cosine, sine, 0.0, 0.0], 0.1),
            (Curve::Rotation, [0.0, 0.0, 0.0, 1.0], [sine, 0.0, 0.0, cosine], 0.2),
            (Curve::Rotation, [0.0, 0.0, 0.0, -1.0], [sine, 0.0, 0.0, cosine], 0.2),
            (Curve::Held, [f64::NAN; 4], [f64::NAN; 4], 0.0),
        ];
        for (curve, from, to, expected) in cases {
            assert!((curve.distance(from, to) - expected).abs() < 1e-12, "{curve:?}");
        }
        assert_eq!(Curve::Held.distance([0.0; 4], [1.0; 4]), f64::INFINITY);
    }
}
