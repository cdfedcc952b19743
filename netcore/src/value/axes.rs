//! Values as up to four numbers, so that those in between can be worked out.

use super::format::Precision;
use super::{Fit, Format, Value};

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
}

impl Curve {
    /// The curve of a `T` in `format`.
    #[doc(hidden)]
    pub const fn of<T: Axes>(format: &Format) -> Self {
        match format.precision {
            Precision::Angle { .. } => Self::Angle,
            Precision::UnitVector { .. } => Self::Direction,
            Precision::Quaternion { .. } => Self::Rotation,
            _ if T::IS_ROTATION => Self::Rotation,
            _ => Self::Straight,
        }
    }
}

/// A type that a field marked `interpolate` can have.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be interpolated",
    note = "mark a number, an array of up to four, or a vector or a quaternion of glam or mint"
)]
#[allow(missing_docs)]
pub trait Axes: Value {
    const IS_ROTATION: bool = false;

    /// Those that it does not have are 0.
    fn to_axes(&self) -> [f64; 4];

    fn from_axes(axes: [f64; 4]) -> Self;

    /// Its axes as a client would receive them.
    #[inline]
    fn to_quantized_axes(&self, format: &Format) -> [f64; 4] {
        let mut words = [0; 8];
        let words = words.get_mut(..Self::LAYOUT.words(format)).filter(|words| !words.is_empty());
        let received = words.and_then(|words| {
            (self.pack(format, words) != Fit::Failed).then(|| Self::unpack(format, words).ok())?
        });
        received.as_ref().unwrap_or(self).to_axes()
    }
}

macro_rules! numbers {
    ($round:expr; $($number:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Axes for $number {
            fn to_axes(&self) -> [f64; 4] {
                [*self as f64, 0.0, 0.0, 0.0]
            }

            fn from_axes(axes: [f64; 4]) -> Self {
                $round(axes[0]) as Self
            }
        }

        arrays!($round; $number: 1 2 3 4);
    )*};
}

macro_rules! arrays {
    ($round:expr; $number:ty: $($len:literal)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Axes for [$number; $len] {
            fn to_axes(&self) -> [f64; 4] {
                std::array::from_fn(|axis| self.get(axis).map_or(0.0, |&number| number as f64))
            }

            fn from_axes(axes: [f64; 4]) -> Self {
                std::array::from_fn(|axis| $round(axes[axis]) as $number)
            }
        }
    )*};
}

numbers!(std::convert::identity; f32, f64);
numbers!(f64::round; i8, i16, i32, i64, u8, u16, u32, u64);
