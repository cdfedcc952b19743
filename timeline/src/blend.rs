use std::f64::consts::{PI, TAU};

/// A value that has others between it and the next: all that interpolation, extrapolation and
/// smoothing need to know.
///
/// Floats, arrays, pairs and triples have it. For a type of your own, shift each field.
pub trait Blend: Clone {
    /// This value, moved by `share` of the way that leads from `from` to `to`. A share can be
    /// over 1.
    #[must_use]
    fn shifted(&self, from: &Self, to: &Self, share: f64) -> Self;

    /// The value that is `share` of the way from this one to `to`.
    #[doc(alias = "lerp", alias = "slerp")]
    #[must_use]
    fn blend(&self, to: &Self, share: f64) -> Self {
        self.shifted(self, to, share)
    }

    /// Whether a gap to or from this value can close, as by default. One to NaN or infinity cannot,
    /// so such a correction is not smoothed.
    fn can_blend(&self) -> bool {
        true
    }

    /// Whether it has nothing between it and the next, as a [`Held`] has not. By default it has.
    fn is_held(&self) -> bool {
        false
    }
}

/// A value that cannot blend, such as a stance. Each holds until the next, and is never
/// extrapolated or smoothed.
#[doc(alias = "step", alias = "discrete")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Held<T>(pub T);

impl<T: Clone + PartialEq> Blend for Held<T> {
    fn shifted(&self, from: &Self, to: &Self, share: f64) -> Self {
        if share >= 1.0 && self == from { to } else { self }.clone()
    }

    fn is_held(&self) -> bool {
        true
    }
}

impl Blend for f64 {
    fn shifted(&self, from: &Self, to: &Self, share: f64) -> Self {
        // A value that stays infinite must not become NaN.
        if from == to { *self } else { self + (to - from) * share }
    }

    fn can_blend(&self) -> bool {
        self.is_finite()
    }
}

impl Blend for f32 {
    fn shifted(&self, from: &Self, to: &Self, share: f64) -> Self {
        f64::from(*self).shifted(&f64::from(*from), &f64::from(*to), share) as f32
    }

    fn can_blend(&self) -> bool {
        self.is_finite()
    }
}

impl<T: Blend, const N: usize> Blend for [T; N] {
    fn shifted(&self, from: &Self, to: &Self, share: f64) -> Self {
        std::array::from_fn(|at| self[at].shifted(&from[at], &to[at], share))
    }

    fn can_blend(&self) -> bool {
        self.iter().all(T::can_blend)
    }
}

macro_rules! tuple {
    ($($type:ident $at:tt),*) => {
        impl<$($type: Blend),*> Blend for ($($type,)*) {
            fn shifted(&self, from: &Self, to: &Self, share: f64) -> Self {
                ($(self.$at.shifted(&from.$at, &to.$at, share),)*)
            }

            fn can_blend(&self) -> bool {
                $(self.$at.can_blend())&&*
            }
        }
    };
}

tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);

/// An angle in radians, which turns the short way. A blend is from 0 to 2π.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Angle(pub f64);

impl Blend for Angle {
    fn shifted(&self, from: &Self, to: &Self, share: f64) -> Self {
        let turn = (to.0 - from.0 + PI).rem_euclid(TAU) - PI;
        Self((self.0 + turn * share).rem_euclid(TAU))
    }

    fn can_blend(&self) -> bool {
        self.0.can_blend()
    }
}

/// A unit quaternion `[x, y, z, w]`, which turns the short way at a steady speed.
#[doc(alias = "Quaternion")]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rotation(pub [f64; 4]);

impl Rotation {
    /// This rotation after `first`.
    fn after(self, first: Self) -> Self {
        let ([x, y, z, w], [i, j, k, r]) = (self.0, first.0);
        Self([
            w * i + x * r + y * k - z * j,
            w * j - x * k + y * r + z * i,
            w * k + x * j - y * i + z * r,
            w * r - x * i - y * j - z * k,
        ])
    }
}

impl Blend for Rotation {
    fn shifted(&self, from: &Self, to: &Self, share: f64) -> Self {
        let [x, y, z, w] = from.0;
        let [x, y, z, w] = to.after(Self([-x, -y, -z, w])).0;
        let sine = (x * x + y * y + z * z).sqrt();
        if sine < 1e-12 {
            return *self;
        }
        // A quaternion and its negation are one rotation. The one with a positive `w` is shorter.
        let (part_sine, part_cosine) = (sine.atan2(w.abs()) * share).sin_cos();
        let scale = part_sine / sine.copysign(w);
        Self([x * scale, y * scale, z * scale, part_cosine]).after(*self)
    }

    fn can_blend(&self) -> bool {
        self.0.can_blend()
    }
}
