/// What a client cannot tell from an actor's interpolated values alone. A [`Recorder`] works it
/// out. Send it with those values, so that both arrive from the same tick.
///
/// [`Recorder`]: crate::Recorder
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Motion {
    pub(super) is_moving: bool,
    pub(super) teleports: u8,
    pub(super) skipped_ticks: u16,
}

impl Motion {
    /// Puts one together from its parts, as they were received.
    #[inline]
    pub fn new(is_moving: bool, teleports: u8, skipped_ticks: u16) -> Self {
        Self { is_moving, teleports, skipped_ticks }
    }

    /// Whether any value changed in this tick. So a stop is sent, and silence means that data ran
    /// out.
    #[inline]
    pub fn is_moving(self) -> bool {
        self.is_moving
    }

    /// Counts teleports, and wraps.
    #[inline]
    pub fn teleports(self) -> u8 {
        self.teleports
    }

    /// The most ticks that the actor's update rate leaves out between two updates.
    #[inline]
    pub fn skipped_ticks(self) -> u16 {
        self.skipped_ticks
    }
}
