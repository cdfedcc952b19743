/// How many steps either side of zero a float without a range can go.
pub(super) const UNBOUNDED_STEPS: f64 = 2e9;
/// Beyond this, an `f32` angle no longer quantizes back to the word that it came from.
const MAX_BITS: u32 = 22;

/// How precisely a [`Value`](super::Value) travels: what `#[net(…)]` says about a field.
///
/// A container passes its format on to its elements, and a type ignores the parts that do not
/// concern it. A step or a range that makes no sense is ignored too; the derives refuse it.
///
/// ```
/// use repnet_netcore::value::Format;
///
/// const CENTIMETRES: Format = Format::EXACT.with_step(0.01).with_range(-4000.0, 4000.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    pub(super) precision: Precision,
    pub(super) floats: Option<(f64, f64)>,
    pub(super) integers: Option<(i128, i128)>,
    pub(super) max_len: Option<usize>,
    pub(super) is_lossless: bool,
    problem: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Precision {
    Exact,
    Step { step: f64, per_unit: f64 },
    Angle { bits: u32 },
    UnitVector { bits: u32 },
    Quaternion { bits: u32 },
}

impl Format {
    /// Every bit of the value.
    pub const EXACT: Self = Self {
        precision: Precision::Exact,
        floats: None,
        integers: None,
        max_len: None,
        is_lossless: false,
        problem: None,
    };

    /// Every bit, also of the parts that have formats of their own. No value has words in it.
    #[doc(hidden)]
    pub const LOSSLESS: Self = Self { is_lossless: true, ..Self::EXACT };

    /// Floats are angles in radians, in 2 to 22 bits. They arrive in `0.0..TAU`.
    pub const fn angle(bits: u32) -> Self {
        Self::in_bits(bits, Precision::Angle { bits })
    }

    /// Arrays of two or three floats are directions, with 2 to 22 bits for all axes but one. They
    /// arrive normalized.
    pub const fn unit_vector(bits: u32) -> Self {
        Self::in_bits(bits, Precision::UnitVector { bits })
    }

    /// Arrays of four floats are rotations `[x, y, z, w]`, with 2 to 22 bits for all axes but one.
    /// They arrive normalized, and perhaps negated, which is the same rotation.
    pub const fn quaternion(bits: u32) -> Self {
        Self::in_bits(bits, Precision::Quaternion { bits })
    }

    const fn in_bits(bits: u32, precision: Precision) -> Self {
        if bits < 2 || bits > MAX_BITS {
            return Self::EXACT.refusing("`bits` must be from 2 to 22");
        }
        Self { precision, ..Self::EXACT }
    }

    /// Floats are rounded to a multiple of `step`.
    #[must_use]
    pub const fn with_step(self, step: f64) -> Self {
        if !(step >= 1e-20 && step <= 1e20) {
            return self.refusing("`step` must be a positive number, such as `step = 0.01`");
        }
        Self { precision: Precision::Step { step, per_unit: 1.0 / step }, ..self }.checked()
    }

    /// Numbers are clamped to `min..=max`.
    #[must_use]
    pub const fn with_range(self, min: f64, max: f64) -> Self {
        self.with_bounds((min, max), (min.ceil() as i128, max.floor() as i128))
    }

    /// [`with_range`](Self::with_range), for bounds that an `f64` cannot hold.
    #[must_use]
    pub const fn with_integer_range(self, min: i128, max: i128) -> Self {
        self.with_bounds((min as f64, max as f64), (min, max))
    }

    /// A range for floats, and the same for integers.
    #[doc(hidden)]
    pub const fn with_bounds(self, floats: (f64, f64), integers: (i128, i128)) -> Self {
        if !(floats.0 <= floats.1 && floats.0.is_finite() && floats.1.is_finite()) {
            return self.refusing("`range` must be finite and go from low to high");
        }
        let integers = if integers.0 <= integers.1 { Some(integers) } else { None };
        Self { floats: Some(floats), integers, ..self }.checked()
    }

    /// The outermost string or collection is cut to `max_len` bytes or items.
    #[must_use]
    pub const fn with_max_len(self, max_len: usize) -> Self {
        Self { max_len: Some(max_len), ..self }
    }

    /// The format of a part that has its `own`.
    #[doc(hidden)]
    #[inline(always)]
    pub const fn of_part<'a>(&'a self, own: &'a Self) -> &'a Self {
        if self.is_lossless { self } else { own }
    }

    /// Why a part of it was ignored.
    #[doc(hidden)]
    pub const fn problem(&self) -> Option<&'static str> {
        self.problem
    }

    const fn refusing(self, problem: &'static str) -> Self {
        Self { problem: Some(problem), ..self }
    }

    /// Keeps a range's count of steps within one word, even once its bounds are rounded to `f32`.
    const fn checked(self) -> Self {
        if let (Precision::Step { per_unit, .. }, Some((min, max))) = (self.precision, self.floats)
            && ((max - min) * per_unit > 2.0 * UNBOUNDED_STEPS
                || min.abs().max(max.abs()) * per_unit > 1e15)
        {
            return Self { precision: Precision::Exact, ..self }
                .refusing("`range` holds too many steps: narrow it, or use a larger `step`");
        }
        self
    }

    /// The format of a collection's items.
    #[inline(always)]
    pub(super) const fn of_items(&self) -> Self {
        Self { max_len: None, ..*self }
    }

    /// Whether a 64-bit integer takes one word.
    #[inline(always)]
    pub(super) const fn narrows_integers(&self) -> bool {
        matches!(self.integers, Some((min, max)) if max.abs_diff(min) <= u32::MAX as u128)
    }
}

impl Default for Format {
    fn default() -> Self {
        Self::EXACT
    }
}
