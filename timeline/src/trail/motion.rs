use repnet_netcore::Tick;

/// What a client cannot tell from an actor's interpolated values alone. A [`Recorder`] works it
/// out. Send it with those values, so that both arrive from the same tick.
///
/// [`Recorder`]: crate::Recorder
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Motion {
    pub(super) is_moving: bool,
    pub(super) teleports: u8,
    pub(super) skipped_ticks: u16,
    pub(super) switched_at: Option<u16>,
}

impl Motion {
    /// Puts one together from its parts, as they were received.
    #[inline]
    pub fn new(is_moving: bool, teleports: u8, skipped_ticks: u16) -> Self {
        Self { is_moving, teleports, skipped_ticks, switched_at: None }
    }

    /// Adds its [`switched_at`](Self::switched_at), as that was received.
    #[inline]
    #[must_use]
    pub fn with_switched_at(self, switched_at: Option<u16>) -> Self {
        Self { switched_at, ..self }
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

    /// The low 16 bits of the last tick in which a [held](crate::Held) value changed, if the actor has
    /// had one. A client that was not sent that tick then still draws the change there.
    #[inline]
    pub fn switched_at(self) -> Option<u16> {
        self.switched_at
    }

    /// That tick in full, given a tick soon after it.
    pub(super) fn switch_before(self, tick: Tick) -> Option<Tick> {
        Some(tick - u64::from((tick.get() as u16).wrapping_sub(self.switched_at?)))
    }
}
