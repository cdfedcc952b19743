use crate::Value;
use crate::world::PartyId;
use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;
use std::sync::Arc;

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

/// Lets a client be the same players again after it lost its link, or was restarted. Anyone who
/// has it can take those players over.
#[derive(Clone, Copy, Value)]
pub struct ResumeSecret(pub(crate) [u64; 4]);

/// The text is not a saved [`ResumeSecret`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a resume secret: expected `{SAVED_PREFIX}` and 64 hexadecimal digits")]
#[non_exhaustive]
pub struct ParseSecretError;

const SAVED_PREFIX: &str = "repnet-resume-1:";

impl ResumeSecret {
    /// One line of text to save, which [`parse`](str::parse) reads back.
    pub fn to_saved(&self) -> String {
        let [a, b, c, d] = self.0;
        format!("{SAVED_PREFIX}{a:016x}{b:016x}{c:016x}{d:016x}")
    }

    /// Takes the same time wherever they differ.
    pub(crate) fn matches(&self, other: &Self) -> bool {
        let differences = self.0.iter().zip(other.0).map(|(a, b)| a ^ b);
        differences.fold(0, |all, word| std::hint::black_box(all | word)) == 0
    }
}

/// White space and a byte-order mark around the text are ignored.
impl FromStr for ResumeSecret {
    type Err = ParseSecretError;

    fn from_str(saved: &str) -> Result<Self, Self::Err> {
        let digits = saved.trim_start_matches('\u{feff}').trim().strip_prefix(SAVED_PREFIX);
        let is_hex = |digits: &&str| digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        let digits = digits.filter(|digits| digits.len() == 64).filter(is_hex);
        let digits = digits.ok_or(ParseSecretError)?;
        let word =
            |at: usize| u64::from_str_radix(&digits[at * 16..][..16], 16).unwrap_or_default();
        Ok(Self(std::array::from_fn(word)))
    }
}

impl fmt::Debug for ResumeSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ResumeSecret(..)")
    }
}
