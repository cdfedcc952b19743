/// A point or a direction in world space, in the game's own unit.
///
/// Made from two or three `f32` or `f64`. Two leave the third axis at 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Location([f64; 3]);

impl Location {
    /// The three coordinates.
    #[inline]
    pub const fn to_array(self) -> [f64; 3] {
        self.0
    }

    /// The squared 3D distance to `other`.
    #[inline]
    pub fn distance_squared(self, other: Location) -> f64 {
        let [x, y, z] = [0, 1, 2].map(|axis| self.0[axis] - other.0[axis]);
        x * x + y * y + z * z
    }
}

macro_rules! from_floats {
    ($($float:ty),*) => {$(
        impl From<[$float; 3]> for Location {
            #[inline]
            fn from([x, y, z]: [$float; 3]) -> Self {
                Self([x.into(), y.into(), z.into()])
            }
        }

        impl From<[$float; 2]> for Location {
            #[inline]
            fn from([x, y]: [$float; 2]) -> Self {
                [x, y, 0.0].into()
            }
        }

        impl From<($float, $float, $float)> for Location {
            #[inline]
            fn from((x, y, z): ($float, $float, $float)) -> Self {
                [x, y, z].into()
            }
        }

        impl From<($float, $float)> for Location {
            #[inline]
            fn from((x, y): ($float, $float)) -> Self {
                [x, y].into()
            }
        }
    )*};
}

from_floats!(f32, f64);
