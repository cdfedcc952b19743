use crate::Condition;
use repnet_netcore::{BitReader, BitWriter, DecodeError};
use std::fmt;

/// What holds between one actor and one connection. It decides which fields are sent.
///
/// ```
/// use repnet_reppropagate::{Condition, Facts};
///
/// let facts = Facts::new().owner(true);
/// assert!(facts.admits(Condition::OwnerOnly));
/// assert!(!facts.admits(Condition::SkipOwner));
/// assert!(facts.custom(3, true).admits(Condition::custom(3)));
/// ```
#[doc(alias = "FReplicationFlags")]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Facts(pub(crate) u32);

const SWITCH_SHIFT: u32 = 16;
/// On the wire these follow the switches, so that they cost nothing where they do not hold.
const CHOSEN_BIT: u32 = 1 << Condition::SWITCHES;
const SHARED_BIT: u32 = CHOSEN_BIT << 1;
const REPLAY: Condition = Condition::ReplayOnly.or(Condition::SkipReplay);
const ALWAYS_TOLD: Condition = Condition::Always
    .or(Condition::OwnerOnly)
    .or(Condition::SkipOwner)
    .or(Condition::Predicted)
    .or(Condition::SimulatedOnly);

impl Facts {
    /// A simulated actor on a live connection that does not own it.
    pub const fn new() -> Self {
        Self(Condition::Always.0).owner(false).autonomous(false).replay(false)
    }

    /// Whether this is the actor's owning connection.
    #[must_use]
    pub const fn owner(self, yes: bool) -> Self {
        self.with(Condition::OwnerOnly, yes).with(Condition::SkipOwner, !yes)
    }

    /// Whether the actor is autonomous there, and so not simulated.
    #[must_use]
    pub const fn autonomous(self, yes: bool) -> Self {
        self.with(Condition::AutonomousOnly, yes).with(Condition::SimulatedOnly, !yes)
    }

    /// Whether the actor replicates physics.
    #[must_use]
    pub const fn physics(self, yes: bool) -> Self {
        self.with(Condition::Physics, yes)
    }

    /// Whether the connection is a replay recorder.
    #[must_use]
    pub const fn replay(self, yes: bool) -> Self {
        self.with(Condition::ReplayOnly, yes).with(Condition::SkipReplay, !yes)
    }

    /// Whether one of the connection's players is in a group set for the actor's fields.
    #[must_use]
    pub const fn group(self, yes: bool) -> Self {
        self.with(Condition::Group, yes)
    }

    /// Whether the actor is, or is owned by, a view target of the connection.
    #[must_use]
    pub const fn viewed(self, yes: bool) -> Self {
        self.with(Condition::Viewed, yes)
    }

    /// Whether one of the connection's players is among those chosen for the actor.
    #[must_use]
    pub const fn chosen(self, yes: bool) -> Self {
        self.with(Condition::Chosen, yes)
    }

    /// Whether the actor is in the connection's predicted set, which it may share with others.
    #[must_use]
    pub const fn shared(self, yes: bool) -> Self {
        self.with(Condition::Shared, yes)
    }

    /// Whether one of the actor's switches is on, for [`Condition::custom`].
    #[must_use]
    pub const fn custom(self, switch: u8, yes: bool) -> Self {
        self.with(Condition::custom(switch), yes)
    }

    /// Which of the actor's switches are on: bit `n` stands for switch `n`.
    #[must_use]
    pub const fn switches(self, on: u16) -> Self {
        Self(self.0 & !(u32::MAX << SWITCH_SHIFT) | (on as u32) << SWITCH_SHIFT)
    }

    /// Whether this is the actor's owning connection.
    pub const fn is_owner(self) -> bool {
        self.admits(Condition::OwnerOnly)
    }

    /// Whether the actor is autonomous there.
    pub const fn is_autonomous(self) -> bool {
        self.admits(Condition::AutonomousOnly)
    }

    /// Whether the client may predict the actor: it is autonomous there, or [shared](Self::shared).
    pub const fn is_predicted(self) -> bool {
        self.admits(Condition::Predicted)
    }

    /// Whether a field with this condition is sent, the actor's first update aside.
    #[inline]
    pub const fn admits(self, condition: Condition) -> bool {
        self.0 & condition.0 != 0
    }

    /// Facts that admit whatever either of the two admits, such as all that an actor's updates
    /// have brought over time. They may contradict each other, so use them for nothing else.
    #[must_use]
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) const fn initial(self, yes: bool) -> Self {
        self.with(Condition::InitialOnly, yes)
    }

    /// What a client is told about an actor whose fields use these conditions.
    pub(crate) const fn told(self, used: Condition) -> Self {
        let replay = self.admits(Condition::ReplayOnly) && used.0 & REPLAY.0 != 0;
        Self(self.0 & used.or(ALWAYS_TOLD).0).replay(replay).initial(false)
    }

    const fn with(self, fact: Condition, yes: bool) -> Self {
        Self(if yes { self.0 | fact.0 } else { self.0 & !fact.0 })
    }

    pub(crate) fn write(self, out: &mut BitWriter) {
        out.write_bool(self.is_owner());
        out.write_bool(self.is_autonomous());
        let has_more = self.owner(false).autonomous(false) != Self::new();
        out.write_bool(has_more);
        if has_more {
            use Condition as C;
            for fact in [C::Physics, C::ReplayOnly, C::Group, C::Viewed] {
                out.write_bool(self.admits(fact));
            }
            let chosen = if self.admits(C::Chosen) { CHOSEN_BIT } else { 0 };
            let shared = if self.admits(C::Shared) { SHARED_BIT } else { 0 };
            out.write_gamma(self.0 >> SWITCH_SHIFT | chosen | shared);
        }
    }

    pub(crate) fn read(input: &mut BitReader<'_>) -> Result<Self, DecodeError> {
        let facts = Self::new().owner(input.read_bool()?).autonomous(input.read_bool()?);
        if !input.read_bool()? {
            return Ok(facts);
        }
        let facts = facts.physics(input.read_bool()?).replay(input.read_bool()?);
        let facts = facts.group(input.read_bool()?).viewed(input.read_bool()?);
        let rest = input.read_gamma()?;
        let on = (rest & !(CHOSEN_BIT | SHARED_BIT)).try_into();
        let facts = facts.switches(on.map_err(|_| DecodeError::Invalid("switches"))?);
        Ok(facts.chosen(rest & CHOSEN_BIT != 0).shared(rest & SHARED_BIT != 0))
    }
}

impl Default for Facts {
    fn default() -> Self {
        Self::new()
    }
}

/// Names the conditions that they admit.
impl fmt::Debug for Facts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Facts").field(&Condition(self.0)).finish()
    }
}
