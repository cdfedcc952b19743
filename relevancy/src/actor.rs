use std::fmt;

use crate::grid::Slot;
use crate::{ActorIndex, Location, PlayerId};

/// Whom an actor can be relevant to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scope {
    /// Viewers within its cull distance.
    #[default]
    Distance,
    /// Every viewer.
    #[doc(alias = "bAlwaysRelevant")]
    Always,
    /// Viewers whose controller or view target owns it.
    #[doc(alias = "bOnlyRelevantToOwner")]
    OwnerOnly,
    /// No one, whatever the overrides: it is not replicated. It still takes part in chains, and an
    /// actor that defers to it is judged as if this scope were [`Distance`](Self::Distance).
    Nobody,
}

/// A team or a room, by a number of the game's choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Group(u32);

impl Group {
    /// The group with this number.
    pub const fn new(number: u32) -> Self {
        Self(number)
    }

    /// The group's number.
    pub const fn get(self) -> u32 {
        self.0
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "group {}", self.0)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Flags: u16 {
        const ALIVE = 1;
        const HIDDEN = 1 << 1;
        const COLLIDES = 1 << 2;
        const USES_OWNER = 1 << 3;
        const ON_SOCKET = 1 << 4;
        const CONTROLLER = 1 << 5;
        const HAS_PLAYER = 1 << 6;
        const GROUPED = 1 << 7;
        /// Some player has, or once had, an override for it.
        const OVERRIDDEN = 1 << 8;
        /// It is relevant only to its owner, or the actor that decides for it is.
        const PRIVATE = 1 << 9;
        const WARNED = 1 << 11;
        const IN_CHANGED = 1 << 12;
        const IN_REWIRED = 1 << 13;
        const IN_WARNINGS = 1 << 14;
        const IN_LEVEL = 1 << 15;
        /// These belong to the row and outlive its actor, so that no queue lists a row twice.
        const IN_QUEUES = Self::IN_CHANGED.bits() | Self::IN_REWIRED.bits() | Self::IN_WARNINGS.bits();
    }
}

/// What the rules say of an actor to a player who has no special tie to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Basis {
    /// Rule 3 or 5.
    #[default]
    Withheld,
    /// Rule 1.
    Always,
    /// Rule 2 or 4: whatever they say of `Actor::leader`.
    Follows,
    /// Rule 6.
    Nowhere,
    /// Rule 7.
    Ranged,
    /// Rule 7 with distance relevancy off.
    Unranged,
}

impl Basis {
    pub(crate) fn reaches_everyone(self) -> bool {
        matches!(self, Basis::Always | Basis::Unranged)
    }
}

/// One row of the actor table. Flags stand in for `Option`s to keep it at 56 bytes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Actor {
    /// Meaningful while there is a `slot`.
    pub(crate) point: Location,
    pub(crate) cull_distance_squared: f64,
    /// Meaningful with `HAS_PLAYER`.
    pub(crate) player: PlayerId,
    pub(crate) slot: Option<Slot>,
    /// Meaningful with `Basis::Follows`.
    pub(crate) leader: ActorIndex,
    pub(crate) priority: f32,
    pub(crate) flags: Flags,
    pub(crate) scope: Scope,
    pub(crate) basis: Basis,
}

impl Actor {
    #[inline]
    pub(crate) fn is(&self, flags: Flags) -> bool {
        self.flags.contains(flags)
    }

    /// Sets a flag, and returns whether it was clear.
    pub(crate) fn raise(&mut self, flag: Flags) -> bool {
        let was_clear = !self.is(flag);
        self.flags.insert(flag);
        was_clear
    }

    #[inline]
    pub(crate) fn location(&self) -> Option<Location> {
        self.slot.map(|_| self.point)
    }

    #[inline]
    pub(crate) fn owning_player(&self) -> Option<PlayerId> {
        self.is(Flags::HAS_PLAYER).then_some(self.player)
    }

    pub(crate) fn follows(&self) -> Option<ActorIndex> {
        (self.basis == Basis::Follows).then_some(self.leader)
    }

    /// Rule 5.
    pub(crate) fn is_concealed(&self) -> bool {
        self.is(Flags::HIDDEN) && (self.slot.is_none() || !self.is(Flags::COLLIDES))
    }

    /// Rule 7, for an actor with a location.
    #[inline]
    pub(crate) fn is_in_range_of(&self, eye: Location) -> bool {
        self.point.distance_squared(eye) < self.cull_distance_squared
    }
}

pub(crate) fn is_finite(location: &Location) -> bool {
    location.to_array().iter().all(|coordinate| coordinate.is_finite())
}
