use repnet_netcore::value::__private::Curve;
use repnet_timeline::{Angle, Blend, Rotation};

/// A value of an interpolated field, whatever its type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Pose {
    pub(super) curve: Curve,
    pub(super) axes: [f64; 4],
}

impl Pose {
    pub(super) fn is_finite(&self) -> bool {
        self.axes.iter().all(|axis| axis.is_finite())
    }

    /// Unlike `==`, it takes a NaN that stays for no change.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.axes.map(f64::to_bits) == other.axes.map(f64::to_bits)
    }
}

impl Blend for Pose {
    fn shifted(&self, from: &Self, to: &Self, share: f64) -> Self {
        let (own, from, to) = (self.axes, from.axes, to.axes);
        let axes = match self.curve {
            _ if from == to => own,
            Curve::Angle => {
                own.map(Angle).shifted(&from.map(Angle), &to.map(Angle), share).map(|of| of.0)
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
}
