use crate::{Angle, Blend, Held, Rotation};
use repnet_netcore::value::Curve;

/// Up to four numbers that blend along a [`Curve`], so that values of different types can share one
/// [`Trail`](crate::Trail).
///
/// Two are equal if their axes have the same bits, so a NaN that stays is no change.
#[derive(Clone, Copy, Debug)]
pub struct Pose {
    curve: Curve,
    axes: [f64; 4],
}

impl Pose {
    /// Give 0 for the axes that a value does not have.
    #[inline]
    pub fn new(curve: Curve, axes: [f64; 4]) -> Self {
        Self { curve, axes }
    }

    /// The path to the next value.
    #[inline]
    pub fn curve(&self) -> Curve {
        self.curve
    }

    /// Its numbers.
    #[inline]
    pub fn axes(&self) -> [f64; 4] {
        self.axes
    }
}

impl PartialEq for Pose {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.axes.map(f64::to_bits) == other.axes.map(f64::to_bits)
    }
}

impl Blend for Pose {
    #[inline]
    fn shifted(&self, from: &Self, to: &Self, share: f64) -> Self {
        let (own, from, to) = (self.axes, from.axes, to.axes);
        let axes = match self.curve {
            Curve::Held => {
                let [own, from, to] = [own, from, to].map(|axes| Held(axes.map(f64::to_bits)));
                own.shifted(&from, &to, share).0.map(f64::from_bits)
            }
            _ if from == to => own,
            Curve::Angle => {
                own.map(Angle).shifted(&from.map(Angle), &to.map(Angle), share).map(|angle| angle.0)
            }
            Curve::Direction => {
                let chord = own.shifted(&from, &to, share);
                let length = chord.iter().map(|axis| axis * axis).sum::<f64>().sqrt();
                if length > 1e-9 { chord.map(|axis| axis / length) } else { to }
            }
            Curve::Rotation => Rotation(own).shifted(&Rotation(from), &Rotation(to), share).0,
            _ => own.shifted(&from, &to, share),
        };
        Self { axes, ..*self }
    }

    fn can_blend(&self) -> bool {
        self.is_held() || self.axes.can_blend()
    }

    #[inline]
    fn is_held(&self) -> bool {
        self.curve == Curve::Held
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_curve_decides_the_path() {
        let halfway = |curve| {
            let [from, to] = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0]];
            Pose::new(curve, from).blend(&Pose::new(curve, to), 0.5).axes()[0]
        };
        assert_eq!(halfway(Curve::Straight), 0.5);
        assert!((halfway(Curve::Direction) - 0.5_f64.sqrt()).abs() < 1e-12);
    }

    #[test]
    fn a_nan_that_stays_is_no_change() {
        let lost = |y| Pose::new(Curve::Straight, [f64::NAN, y, 0.0, 0.0]);
        assert!(lost(1.0) == lost(1.0) && lost(1.0) != lost(2.0) && !lost(1.0).can_blend());
    }
}
