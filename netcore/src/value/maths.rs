//! The vectors and quaternions of maths crates. Each travels exactly as an array does.

use super::inline::travels_as;
use super::layout::Layout;
use super::parts::{Form, Part, Split};
use super::word::Word;
use super::{Fit, Format, Schema, Value};
use crate::{BitReader, BitWriter, DecodeError, Location};

macro_rules! as_array {
    ($type:ty: $array:ty, $from_array:expr, $form:expr) => {
        travels_as!([] $type, $array, |value: &$type| <$array>::from(*value), |array| Ok($from_array(array)), with {
            const DRAWN_SPLIT: Split = Split::axes($form, Self::LAYOUT);

            #[inline]
            fn drawn_part(value: &Self, format: &Format, nth: usize, _: Option<&mut BitWriter>) -> [f64; 4] {
                Value::drawn_part(&<$array>::from(*value), format, nth, None)
            }

            #[inline]
            fn set_drawn_parts(value: &mut Self, format: &Format, parts: &[Part<'_>]) {
                let mut array = <$array>::from(*value);
                Value::set_drawn_parts(&mut array, format, parts);
                *value = $from_array(array);
            }
        });
    };
}

macro_rules! vectors {
    (locations $($type:ty: $array:ty),*) => {$(
        vectors!($type: $array);

        impl From<$type> for Location {
            #[inline]
            fn from(vector: $type) -> Self {
                <$array>::from(vector).into()
            }
        }
    )*};
    ($($type:ty: $array:ty),*) => {$(
        as_array!($type: $array, <$type>::from, Form::Vector);
    )*};
}

/// Each version of glam has types of its own, and a feature of its own, so that none is ever dropped.
macro_rules! with_glam {
    ($feature:literal, $module:ident, $glam:ident) => {
        #[cfg(feature = $feature)]
        mod $module {
            use super::*;
            use $glam::{DQuat, DVec2, DVec3, DVec4, IVec2, IVec3, Quat, UVec2, UVec3};
            use $glam::{Vec2, Vec3, Vec3A, Vec4};

            vectors!(locations Vec2: [f32; 2], Vec3: [f32; 3], Vec3A: [f32; 3]);
            vectors!(locations DVec2: [f64; 2], DVec3: [f64; 3]);
            vectors!(Vec4: [f32; 4], DVec4: [f64; 4]);
            vectors!(IVec2: [i32; 2], IVec3: [i32; 3], UVec2: [u32; 2], UVec3: [u32; 3]);
            as_array!(Quat: [f32; 4], Quat::from_array, Form::Quaternion);
            as_array!(DQuat: [f64; 4], DQuat::from_array, Form::Quaternion);
        }
    };
}

with_glam!("glam-0-32", with_glam_0_32, glam_0_32);
with_glam!("glam-0-33", with_glam_0_33, glam);

#[cfg(feature = "mint")]
mod with_mint {
    use super::*;
    use mint::{Point2, Point3, Quaternion, Vector2, Vector3, Vector4};

    macro_rules! of_floats {
        ($($float:ty),*) => {$(
            vectors!(locations Vector2<$float>: [$float; 2], Vector3<$float>: [$float; 3]);
            vectors!(locations Point2<$float>: [$float; 2], Point3<$float>: [$float; 3]);
            vectors!(Vector4<$float>: [$float; 4]);
            as_array!(Quaternion<$float>: [$float; 4], Quaternion::from, Form::Quaternion);
        )*};
    }

    of_floats!(f32, f64);
}
