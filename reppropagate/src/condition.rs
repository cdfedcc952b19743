use std::fmt;
use std::ops::BitOr;

/// Who receives a field. Join several with `|`: any one of them is enough.
// Each bit is one fact about an actor and a connection, so a field is sent when its condition and
// the facts that hold share a bit.
#[doc(alias = "ELifetimeCondition")]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Condition(pub(crate) u32);

// Named as they are written in `#[net(when = …)]`.
#[allow(non_upper_case_globals)]
impl Condition {
    /// No connection.
    #[doc(alias = "COND_Never")]
    pub const Never: Self = Self(0);
    /// Every connection.
    #[doc(alias = "COND_None")]
    pub const Always: Self = Self(1);
    /// In the actor's first update on a connection since it became relevant there.
    #[doc(alias = "COND_InitialOnly")]
    pub const InitialOnly: Self = Self(1 << 1);
    /// The owning connection.
    #[doc(alias = "COND_OwnerOnly")]
    pub const OwnerOnly: Self = Self(1 << 2);
    /// All but the owning connection.
    #[doc(alias = "COND_SkipOwner")]
    pub const SkipOwner: Self = Self(1 << 3);
    /// Connections where the actor is simulated.
    #[doc(alias = "COND_SimulatedOnly")]
    pub const SimulatedOnly: Self = Self(1 << 4);
    /// The connection where the actor is autonomous.
    #[doc(alias = "COND_AutonomousOnly")]
    pub const AutonomousOnly: Self = Self(1 << 5);
    pub(crate) const Physics: Self = Self(1 << 6);
    /// Replay recorders.
    #[doc(alias = "COND_ReplayOnly")]
    pub const ReplayOnly: Self = Self(1 << 7);
    /// All but replay recorders.
    #[doc(alias = "COND_SkipReplay")]
    pub const SkipReplay: Self = Self(1 << 8);
    /// Connections with a player in one of the groups set for the actor's fields.
    #[doc(alias = "COND_NetGroup")]
    pub const Group: Self = Self(1 << 9);
    /// Connections with a view target that is the actor or owns it.
    pub const Viewed: Self = Self(1 << 10);
    /// Connections with a player that is among those chosen for the actor.
    pub const Chosen: Self = Self(1 << 11);
    pub(crate) const Shared: Self = Self(1 << 12);
    /// To the clients that predict the actor: where it is autonomous, or in the predicted set.
    pub const Predicted: Self = Self::AutonomousOnly.or(Self::Shared);
    /// While the game has the actor's switch 0 on.
    #[doc(alias = "COND_Custom")]
    pub const Custom: Self = Self::custom(0);
    /// Connections where the actor is simulated, and all if it replicates physics.
    #[doc(alias = "COND_SimulatedOrPhysics")]
    pub const SimulatedOrPhysics: Self = Self::SimulatedOnly.or(Self::Physics);
    /// In the first update, and always to the owning connection.
    #[doc(alias = "COND_InitialOrOwner")]
    pub const InitialOrOwner: Self = Self::InitialOnly.or(Self::OwnerOnly);
    /// Replay recorders and the owning connection.
    #[doc(alias = "COND_ReplayOrOwner")]
    pub const ReplayOrOwner: Self = Self::ReplayOnly.or(Self::OwnerOnly);

    /// How many switches an actor has for [`custom`](Self::custom).
    pub const SWITCHES: u8 = 16;

    /// While the game has this switch of the actor on. There are 16, from 0, and one that does not
    /// exist is never on.
    pub const fn custom(switch: u8) -> Self {
        if switch < Self::SWITCHES { Self(1 << (16 + switch)) } else { Self::Never }
    }

    /// `self | other`, for constants.
    #[must_use]
    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOr for Condition {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.or(other)
    }
}

/// The name of each bit below the switches. The protocol check compares them, so they never change.
const NAMES: [&str; 13] = [
    "Always",
    "InitialOnly",
    "OwnerOnly",
    "SkipOwner",
    "SimulatedOnly",
    "AutonomousOnly",
    "Physics",
    "ReplayOnly",
    "SkipReplay",
    "Group",
    "Viewed",
    "Chosen",
    "Shared",
];

/// Its facts by name, such as `InitialOnly | OwnerOnly`.
impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = NAMES.iter().zip(0..).map(|(&name, bit)| (Self(1 << bit), name.to_owned()));
        let switches = (0..Self::SWITCHES).map(|n| (Self::custom(n), format!("Custom({n})")));
        let held = named.chain(switches).filter(|(fact, _)| self.0 & fact.0 != 0);
        let names: Vec<_> = held.map(|(_, name)| name).collect();
        if names.is_empty() { f.write_str("Never") } else { f.write_str(&names.join(" | ")) }
    }
}

impl fmt::Debug for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
