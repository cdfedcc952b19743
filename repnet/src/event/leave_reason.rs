use crate::Value;
use std::fmt;

/// Why a player left, or did not get in. Its texts can come from the other end: show them as text.
#[derive(Clone, Debug, PartialEq, Eq, Value)]
#[non_exhaustive]
pub enum LeaveReason {
    /// The player chose to.
    Quit,
    /// The game kicked the player, with this text.
    Kicked(String),
    /// The game refused the login, with this text.
    Refused(String),
    /// The server has no room.
    ServerFull,
    /// The other end fell silent, and the player did not resume in time.
    TimedOut,
    /// The server is stopping.
    Shutdown,
    /// The two ends were built from different protocols. The text names what differs.
    ProtocolMismatch(String),
    /// The client did not take reliable data as fast as the server made it.
    TooSlow,
    /// The call with this name failed its check.
    InvalidCall(String),
    /// One end sent what no correct peer sends. The text names it.
    Violation(String),
    /// The player now plays from another connection.
    Moved,
    /// The server has no player for this resume secret.
    CannotResume,
    /// The server does not have the key that the client pinned.
    WrongServerKey,
    /// The server did not accept the connect token, for this reason.
    BadToken(String),
    /// The server has stopped for a restart, and this seat had no player to resume as.
    Restarting,
}

impl LeaveReason {
    /// The same, with no text longer than `bytes`.
    pub(crate) fn shortened(mut self, bytes: usize) -> Self {
        use LeaveReason::*;
        if let Kicked(text)
        | Refused(text)
        | ProtocolMismatch(text)
        | InvalidCall(text)
        | Violation(text)
        | BadToken(text) = &mut self
        {
            text.truncate(text.floor_char_boundary(bytes));
        }
        self
    }

    pub(crate) fn violation(cause: impl ToString) -> Self {
        Self::Violation(cause.to_string())
    }
}

impl fmt::Display for LeaveReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Quit => write!(f, "the player quit"),
            Self::Kicked(text) => write!(f, "kicked: {text}"),
            Self::Refused(text) => write!(f, "refused: {text}"),
            Self::ServerFull => write!(f, "the server is full"),
            Self::TimedOut => write!(f, "the connection timed out"),
            Self::Shutdown => write!(f, "the server is stopping"),
            Self::Restarting => write!(f, "the server is restarting"),
            Self::ProtocolMismatch(text) => write!(f, "the protocols differ: {text}"),
            Self::TooSlow => write!(f, "the client fell too far behind on reliable data"),
            Self::InvalidCall(name) => write!(f, "the call `{name}` failed its check"),
            Self::Violation(text) => write!(f, "a peer broke the protocol: {text}"),
            Self::Moved => write!(f, "the player now plays from another connection"),
            Self::CannotResume => write!(f, "the server has no player for this resume secret"),
            Self::WrongServerKey => write!(f, "the server does not have the pinned key"),
            Self::BadToken(text) => write!(f, "the connect token was not accepted: {text}"),
        }
    }
}
