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
}

impl DropReason {
    const ALL: [Self; 7] = [
        Self::Expired,
        Self::QueueFull,
        Self::RateLimited,
        Self::NoSuchActor,
        Self::NotOwner,
        Self::NotJoined,
        Self::Invalid,
    ];
}

/// How many calls were dropped, by reason.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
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
    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }

    /// Every reason with its count.
    pub fn iter(&self) -> impl Iterator<Item = (DropReason, u64)> {
        DropReason::ALL.into_iter().zip(self.0)
    }
}
