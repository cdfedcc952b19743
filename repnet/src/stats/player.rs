/// What has become of a player's inputs and [rewinds](crate::World::rewind), or of all players'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlayerStats {
    /// Its steps that had an input.
    pub inputs: u64,
    /// Its steps since the first of those that had none: it was lost, late or never given.
    pub missed_inputs: u64,
    /// The times that an actor was rewound to what it saw.
    pub rewinds: u64,
    /// Those of them that [`Limits::rewind`](crate::Limits::rewind) cut short.
    pub clamped_rewinds: u64,
}
