use std::fmt;
use std::ops::AddAssign;

/// Why a call that was made did not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DropReason {
    /// An unreliable call could not go in time.
    Expired,
    /// An unreliable call found a queue full, at either end.
    QueueFull,
    /// An unreliable call was past the sender's calls per second.
    RateLimited,
    /// Its actor was gone, or was not on that connection.
    NoSuchActor,
    /// The sender did not own the actor by the time that the call came up.
    NotOwner,
    /// Its sender or its receiver was not in the game.
    NotJoined,
    /// Its check failed.
    Invalid,
    /// It was for several receivers, and this one is of an older revision that lacks it.
    NotInRevision,
}

impl DropReason {
    const ALL: [Self; 8] = [
        Self::Expired,
        Self::QueueFull,
        Self::RateLimited,
        Self::NoSuchActor,
        Self::NotOwner,
        Self::NotJoined,
        Self::Invalid,
        Self::NotInRevision,
    ];

    /// Its number on the wire, so a new reason goes last.
    pub(crate) fn code(self) -> u8 {
        self as u8
    }

    pub(crate) fn from_code(code: u8) -> Option<Self> {
        Self::ALL.get(usize::from(code)).copied()
    }

    /// Its name in snake case, as a label for a metric.
    pub fn name(self) -> &'static str {
        match self {
            Self::Expired => "expired",
            Self::QueueFull => "queue_full",
            Self::RateLimited => "rate_limited",
            Self::NoSuchActor => "no_such_actor",
            Self::NotOwner => "not_owner",
            Self::NotJoined => "not_joined",
            Self::Invalid => "invalid",
            Self::NotInRevision => "not_in_revision",
        }
    }
}

impl fmt::Display for DropReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Expired => "it could not go in time",
            Self::QueueFull => "a queue was full",
            Self::RateLimited => "its sender made too many calls in a second",
            Self::NoSuchActor => "its actor was not there",
            Self::NotOwner => "its sender did not own its actor",
            Self::NotJoined => "its sender or its receiver was not in the game",
            Self::Invalid => "it failed its check",
            Self::NotInRevision => "its receiver's revision lacks it",
        })
    }
}

/// How many calls were dropped, by reason.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct DropCounts([u64; DropReason::ALL.len()]);

impl DropCounts {
    /// Counts one more.
    pub fn add(&mut self, reason: DropReason) {
        self.0[reason as usize] += 1;
    }

    /// How many were dropped for `reason`.
    pub fn get(&self, reason: DropReason) -> u64 {
        self.0[reason as usize]
    }

    /// How many were dropped in all.
    #[inline]
    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }

    /// Every reason with its count.
    pub fn iter(&self) -> impl Iterator<Item = (DropReason, u64)> {
        DropReason::ALL.into_iter().zip(self.0)
    }
}

/// Lists the reasons that have a count.
impl fmt::Debug for DropCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter().filter(|&(_, count)| count > 0)).finish()
    }
}

impl AddAssign<&Self> for DropCounts {
    fn add_assign(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(count, more)| *count += more);
    }
}
