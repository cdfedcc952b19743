//! What is known of a type at compile time: how many words it takes, and which attributes suit it.

use super::Format;
use super::format::Precision;

/// The kinds of thing that a type may contain.
#[derive(Clone, Copy, Debug)]
pub struct Kinds(u8);

#[allow(missing_docs)]
impl Kinds {
    pub const NONE: Self = Self(0);
    pub const INTEGER: Self = Self(1);
    pub const FLOAT: Self = Self(1 << 1);
    pub const VECTOR: Self = Self(1 << 2);
    pub const QUATERNION: Self = Self(1 << 3);
    pub const LENGTH: Self = Self(1 << 4);
    pub const REFERENCE: Self = Self(1 << 5);
    pub const NUMBER: Self = Self::INTEGER.or(Self::FLOAT);
    pub const ANY: Self = Self(u8::MAX);

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn only_if(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }

    /// What an array of `len` floats can be.
    pub(super) const fn of_floats(len: usize) -> Self {
        Self::VECTOR.only_if(len == 2 || len == 3).or(Self::QUATERNION.only_if(len == 4))
    }

    pub const fn has(self, any_of: Self) -> bool {
        self.0 & any_of.0 != 0
    }
}

/// A type's flat form, in every format.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    kinds: Kinds,
    is_flat: bool,
    is_float: bool,
    exact_words: usize,
    /// How many of those go unused when 64-bit numbers fit one word, for each reason they can.
    spare: [usize; 4],
}

const RANGED: usize = 0;
const STEPPED: usize = 1;
const VECTOR: usize = 2;
const QUATERNION: usize = 3;

/// A longer array travels as bytes.
pub(super) const MAX_FLAT_ARRAY: usize = 16;

impl Layout {
    /// No words at all, to which [`then`](Self::then) adds.
    pub const EMPTY: Self = Self::flat(0, Kinds::NONE);

    /// The same words in every format.
    pub const fn flat(words: usize, kinds: Kinds) -> Self {
        Self { kinds, is_flat: true, is_float: false, exact_words: words, spare: [0; 4] }
    }

    /// No flat form.
    pub const fn bytes(kinds: Kinds) -> Self {
        Self { is_flat: false, ..Self::flat(0, kinds) }
    }

    pub(super) const fn integer(bits: u32) -> Self {
        let mut layout = Self::flat(bits.div_ceil(32) as usize, Kinds::INTEGER);
        layout.spare[RANGED] = layout.exact_words - 1;
        layout
    }

    pub(super) const fn float(bits: u32) -> Self {
        let mut layout = Self { is_float: true, ..Self::flat(bits as usize / 32, Kinds::FLOAT) };
        layout.spare[STEPPED] = layout.exact_words - 1;
        layout
    }

    /// This, followed by `next`.
    pub const fn then(mut self, next: Self) -> Self {
        self.kinds = self.kinds.or(next.kinds);
        self.is_flat &= next.is_flat;
        self.is_float = false;
        self.exact_words += next.exact_words;
        let mut reason = 0;
        while reason < self.spare.len() {
            self.spare[reason] += next.spare[reason];
            reason += 1;
        }
        self
    }

    /// An array of these.
    pub(super) const fn repeated(self, len: usize) -> Self {
        if len > MAX_FLAT_ARRAY {
            return Self::bytes(self.kinds);
        }
        let (mut array, mut index) = (Self::flat(0, self.kinds), 0);
        while index < len {
            array = array.then(self);
            index += 1;
        }
        if self.is_float && matches!(len, 2..=4) {
            array.kinds = array.kinds.or(Kinds::of_floats(len));
            array.spare[if len == 4 { QUATERNION } else { VECTOR }] = array.spare[STEPPED];
        }
        array
    }

    /// A field with a format of its own, which its struct's format does not reach.
    pub const fn pinned(self, format: &Format) -> Self {
        let kinds = Kinds::REFERENCE.only_if(self.has_references());
        Self { is_flat: self.is_flat, ..Self::flat(self.words(format), kinds) }
    }

    /// How many words it takes in `format`, or 0 if it has no flat form.
    #[inline(always)]
    pub const fn words(&self, format: &Format) -> usize {
        let of_floats = match format.precision {
            Precision::Exact => 0,
            Precision::Step { .. } | Precision::Angle { .. } => self.spare[STEPPED],
            Precision::UnitVector { .. } => self.spare[VECTOR],
            Precision::Quaternion { .. } => self.spare[QUATERNION],
        };
        let of_integers = if format.narrows_integers() { self.spare[RANGED] } else { 0 };
        let has_words = self.is_flat && !format.is_lossless;
        if has_words { self.exact_words - of_floats - of_integers } else { 0 }
    }

    /// Splits its words off the front of `words`.
    #[inline(always)]
    pub fn take<'a>(&self, format: &Format, words: &mut &'a [u32]) -> &'a [u32] {
        let (own, rest) = words.split_at(self.words(format));
        *words = rest;
        own
    }

    /// [`take`](Self::take), for writing.
    #[inline(always)]
    pub fn take_mut<'a>(&self, format: &Format, words: &mut &'a mut [u32]) -> &'a mut [u32] {
        let (own, rest) = std::mem::take(words).split_at_mut(self.words(format));
        *words = rest;
        own
    }

    /// What it may contain.
    pub const fn kinds(&self) -> Kinds {
        self.kinds
    }

    /// Whether it may refer to an actor.
    pub const fn has_references(&self) -> bool {
        self.kinds.has(Kinds::REFERENCE)
    }

    pub(super) const fn is_flat(&self) -> bool {
        self.is_flat
    }

    #[inline(always)]
    pub(super) const fn is_float(&self) -> bool {
        self.is_float
    }
}
