/// How well a value fitted its format, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Fit {
    /// It arrives as it is, or within half a step.
    Exact,
    /// It was out of range, too long or NaN. The nearest legal value stands for it.
    Clamped,
    /// It has no encoding: it nests too deeply, or serde or a codec refused it.
    Failed,
}

impl Fit {
    /// Whether the nearest legal value stands for it.
    #[inline]
    pub const fn is_clamped(self) -> bool {
        matches!(self, Fit::Clamped)
    }

    /// Whether it has no encoding.
    #[inline]
    pub const fn is_failed(self) -> bool {
        matches!(self, Fit::Failed)
    }

    /// The fit of two parts together, which is the worse one.
    #[inline(always)]
    #[must_use]
    pub const fn and(self, other: Fit) -> Fit {
        if other as u8 > self as u8 { other } else { self }
    }

    #[inline(always)]
    pub(super) const fn exact_if(fits: bool) -> Fit {
        if fits { Fit::Exact } else { Fit::Clamped }
    }

    /// The fit of many parts. It stops at the first that failed.
    pub(super) fn worst(mut parts: impl Iterator<Item = Fit>) -> Fit {
        parts
            .try_fold(Fit::Exact, |worst, part| (!part.is_failed()).then_some(worst.and(part)))
            .unwrap_or(Fit::Failed)
    }
}
