/// What a server has done with writes to [lent](crate::ActorMut::lend) components. One that a newer
/// write replaced before it was looked at is not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WriteCounts {
    /// Taken as they came.
    pub accepted: u64,
    /// Changed by the game's check.
    pub amended: u64,
    /// Turned down by the game's check.
    pub refused: u64,
    /// Dropped as they came, because their epoch was over.
    pub stale: u64,
}
