//! Floats. With a constant format, each branch here folds to a few instructions and no call.

use super::format::{Precision, UNBOUNDED_STEPS};
use super::layout::Layout;
use super::parts::{Form, Split};
use super::schema::{Node, Scalar};
use super::word::{Number, Numeric, Word, numeric_methods};
use super::{Fit, Format, Schema, Value};
use crate::DecodeError;
use std::f64::consts::TAU;

const OUT_OF_RANGE: DecodeError = DecodeError::Invalid("float: it is out of range");
/// Radians beyond which an angle is too coarse to mean anything.
const MAX_ANGLE: f64 = 1e9;

/// Rounds to the nearest integer, ties to even, for magnitudes below 2^51.
///
/// Adding 1.5 × 2^52 leaves no room for a fraction, so the integer is in the sum's low bits.
/// `f64::round` would be a call into libm on baseline x86-64.
#[inline(always)]
pub(super) fn nearest(value: f64) -> i64 {
    const SHIFT: f64 = (3u64 << 51) as f64;
    (value + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) as i64
}

/// The first step of a range, and how many follow it.
#[inline(always)]
fn steps(min: f64, max: f64, per_unit: f64) -> (i64, u32) {
    let first = nearest(min * per_unit);
    (first, (nearest(max * per_unit) - first) as u32)
}

macro_rules! float {
    ($module:ident, $float:ty, $bits:ty, $exact:expr) => {
        mod $module {
            use super::*;

            /// Bounds are rounded to the type first, so that a value written as a bound is in range.
            #[inline(always)]
            fn bounds(format: &Format) -> Option<($float, $float)> {
                match (format.floats, format.precision) {
                    (Some((min, max)), _) => Some((min as $float, max as $float)),
                    (None, Precision::Step { step, .. }) => {
                        let limit = (UNBOUNDED_STEPS * step) as $float;
                        Some((-limit, limit))
                    }
                    (None, _) => None,
                }
            }

            #[inline(always)]
            fn clamp(value: $float, (min, max): ($float, $float)) -> $float {
                let value = if value > min { value } else { min };
                if value < max { value } else { max }
            }

            impl Numeric for $float {
                #[inline(always)]
                fn number(format: &Format) -> Number {
                    Number::narrow(match (format.precision, format.floats.and(bounds(format))) {
                        (Precision::Step { per_unit, .. }, Some((min, max))) => {
                            Word::up_to(steps(min.into(), max.into(), per_unit).1)
                        }
                        (Precision::Step { .. }, None) => Word::sparse(32),
                        (Precision::Angle { bits }, _) => Word::fixed(bits),
                        _ => return $exact,
                    })
                }

                #[inline(always)]
                fn encode(&self, format: &Format) -> (u64, Fit) {
                    if let Precision::Angle { bits } = format.precision {
                        let fits = self.abs() <= MAX_ANGLE as $float;
                        let radians = f64::from(if fits { *self } else { 0.0 });
                        let code = nearest(radians * (f64::from(1u32 << bits) / TAU)) as u64;
                        return (code & ((1 << bits) - 1), Fit::exact_if(fits));
                    }
                    let Some((min, max)) = bounds(format) else {
                        return (self.to_bits().into(), Fit::Exact);
                    };
                    let legal = clamp(if self.is_nan() { 0.0 } else { *self }, (min, max));
                    let code = match format.precision {
                        Precision::Step { per_unit, .. } => {
                            let (first, _) = steps(min.into(), max.into(), per_unit);
                            let origin = if format.floats.is_some() { first } else { 0 };
                            (nearest(f64::from(legal) * per_unit) - origin) as u32 as u64
                        }
                        _ => legal.to_bits().into(),
                    };
                    (code, Fit::exact_if(legal == *self))
                }

                #[inline(always)]
                fn decode(code: u64, format: &Format) -> Result<Self, DecodeError> {
                    match (format.precision, format.floats.and(bounds(format))) {
                        (Precision::Angle { bits }, _) => {
                            Ok((f64::from(code as i32) * (TAU / f64::from(1u32 << bits))) as $float)
                        }
                        (Precision::Step { step, .. }, None) => {
                            Ok((f64::from(code as i32) * step) as $float)
                        }
                        (Precision::Step { step, per_unit }, Some((min, max))) => {
                            let (first, last_code) = steps(min.into(), max.into(), per_unit);
                            if code > last_code.into() {
                                return Err(OUT_OF_RANGE);
                            }
                            Ok(clamp(((first + code as i64) as f64 * step) as $float, (min, max)))
                        }
                        (_, range) => {
                            let value = Self::from_bits(code as $bits);
                            let legal = range.is_none_or(|(min, max)| (min..=max).contains(&value));
                            if legal { Ok(value) } else { Err(OUT_OF_RANGE) }
                        }
                    }
                }
            }

            impl Value for $float {
                const LAYOUT: Layout = Layout::float(<$bits>::BITS);
                const DRAWN_SPLIT: Split = Split::axes(Form::Number, Self::LAYOUT);

                numeric_methods!();

                fn schema(format: &Format) -> Schema {
                    let step = match format.precision {
                        Precision::Angle { bits } => {
                            return Schema::valid(Node::Scalar(Scalar::Angle { bits }));
                        }
                        Precision::Step { step, .. } => Some(step),
                        _ => None,
                    };
                    let (bits, range) = (<$bits>::BITS, format.floats);
                    Schema::valid(Node::Scalar(Scalar::Float { bits, step, range }))
                }

                #[inline(always)]
                fn to_coordinate(&self) -> f64 {
                    (*self).into()
                }

                #[inline(always)]
                fn from_coordinate(coordinate: f64) -> Result<Self, DecodeError> {
                    Ok(coordinate as $float)
                }
            }
        }
    };
}

float!(single, f32, u32, Number::narrow(Word::fixed(32)));
float!(double, f64, u64, Number::wide(Word::fixed(32), Word::fixed(32)));
