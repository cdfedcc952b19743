//! The vectors and quaternions of maths crates. Each travels exactly as an array does.

use super::inline::travels_as;
use super::layout::Layout;
use super::{Fit, Format, Schema, Value, Word};
use crate::{BitReader, BitWriter, DecodeError, Location};

macro_rules! as_arrays {
    ($($type:ty: $array:ty),*) => {$(
        travels_as!([] $type, $array, |value: &$type| <$array>::from(*value), |array| Ok(<$type>::from(array)));
    )*};
}

macro_rules! as_locations {
    ($($type:ty: $array:ty),*) => {$(
        as_arrays!($type: $array);

        impl From<$type> for Location {
            #[inline]
            fn from(vector: $type) -> Self {
                <$array>::from(vector).into()
            }
        }
    )*};
}

#[cfg(feature = "glam")]
mod with_glam {
    use super::*;
    use glam::{
        DQuat, DVec2, DVec3, DVec4, IVec2, IVec3, Quat, UVec2, UVec3, Vec2, Vec3, Vec3A, Vec4,
    };

    as_locations!(Vec2: [f32; 2], Vec3: [f32; 3], Vec3A: [f32; 3], DVec2: [f64; 2], DVec3: [f64; 3]);
    as_arrays!(Vec4: [f32; 4], DVec4: [f64; 4]);
    as_arrays!(IVec2: [i32; 2], IVec3: [i32; 3], UVec2: [u32; 2], UVec3: [u32; 3]);
    travels_as!([] Quat, [f32; 4], |quat: &Quat| quat.to_array(), |array| Ok(Quat::from_array(array)));
    travels_as!([] DQuat, [f64; 4], |quat: &DQuat| quat.to_array(), |array| Ok(DQuat::from_array(array)));
}

#[cfg(feature = "mint")]
mod with_mint {
    use super::*;
    use mint::{Point2, Point3, Quaternion, Vector2, Vector3, Vector4};

    macro_rules! of_floats {
        ($($float:ty),*) => {$(
            as_locations!(Vector2<$float>: [$float; 2], Vector3<$float>: [$float; 3]);
            as_locations!(Point2<$float>: [$float; 2], Point3<$float>: [$float; 3]);
            as_arrays!(Vector4<$float>: [$float; 4], Quaternion<$float>: [$float; 4]);
        )*};
    }

    of_floats!(f32, f64);
}
