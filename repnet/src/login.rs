use crate::Value;
use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

/// Names the players of one machine. Unlike a connection's slot, it is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PartyId(pub(crate) u64);

impl PartyId {
    /// The players on the authority's own machine.
    pub(crate) const LOCAL: Self = Self(0);

    pub(crate) fn is_local(self) -> bool {
        self == Self::LOCAL
    }
}

/// A login that waits for the game's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LoginId {
    pub(crate) serial: u64,
    pub(crate) party: PartyId,
}

impl fmt::Display for LoginId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "login {}", self.serial)
    }
}

/// One of the local players on a machine. It is known before the player has joined.
#[doc(alias = "ULocalPlayer")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Value)]
pub struct SeatId(pub(crate) u32);

impl fmt::Display for SeatId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seat {}", self.0)
    }
}

/// What the authority knows about who a player is. Cloning is cheap.
#[derive(Clone, Default)]
pub struct Login {
    pub(crate) data: Arc<[u8]>,
    pub(crate) ip: Option<IpAddr>,
    pub(crate) user: Option<(u64, Arc<[u8]>)>,
    pub(crate) revision: Option<u32>,
}

impl Login {
    /// The login data, as the client sent it.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// The login data, if it is UTF-8.
    pub fn text(&self) -> Option<&str> {
        str::from_utf8(&self.data).ok()
    }

    /// Where it came from, if its transport has IP addresses.
    pub fn ip(&self) -> Option<IpAddr> {
        self.ip
    }

    /// The [revision](crate::ProtocolBuilder::revision) that its machine speaks with this one: the
    /// lower of the two. `None` if the protocol has none.
    pub fn revision(&self) -> Option<u32> {
        self.revision
    }

    /// The user that its connect token vouches for.
    pub fn user_id(&self) -> Option<u64> {
        self.user.as_ref().map(|(id, _)| *id)
    }

    /// The game's own data in its connect token.
    pub fn token_data(&self) -> Option<&[u8]> {
        self.user.as_ref().map(|(_, data)| &**data)
    }
}

/// Leaves out the data, which may be a password.
impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut login = f.debug_struct("Login");
        login.field("ip", &self.ip).field("user_id", &self.user_id()).finish_non_exhaustive()
    }
}
