use super::ReplayError;

/// Why the contents of a chunk cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flaw {
    Damage(&'static str),
    TooLarge { limit_bytes: usize },
}

impl Flaw {
    pub(super) fn at(self, offset: u64) -> ReplayError {
        match self {
            Self::Damage(cause) => ReplayError::Damaged { offset, cause },
            Self::TooLarge { limit_bytes } => ReplayError::TooLarge { limit_bytes },
        }
    }
}
