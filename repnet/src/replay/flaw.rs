use super::ReplayError;

/// Why the contents of a chunk cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    Damage(&'static str),
    TooLarge { limit_bytes: usize },
}

impl Flaw {
    #[cfg(feature = "save")]
    pub(crate) fn cause(self) -> &'static str {
        if let Self::Damage(cause) = self { cause } else { "a part of it is too large" }
    }

    pub(super) fn at(self, offset: u64) -> ReplayError {
        match self {
            Self::Damage(cause) => ReplayError::Damaged { offset, cause },
            Self::TooLarge { limit_bytes } => ReplayError::TooLarge { limit_bytes },
        }
    }
}
