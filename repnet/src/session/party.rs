//! The roster's records.
//!
//! ```text
//!  Greeting ──hello──► Greeted ──login──► Open ──link lost──► Suspended ─┐
//!     │ │                                 ▲ │                            │ its players have
//!     │ └────hello with a secret──────────┘ └──link closed──► Closed ────┤ resumed in another
//!     └──another protocol──► Mismatched                         ▲        │ party, or have left
//!                                                               │        ▼
//!  any that has a link ──misbehaves, or is replaced──► Expelled ┘       gone
//!
//!  restored from a save ──► Parked ──the server has loaded its map──► Suspended
//! ```

use super::map::MapSerial;
use crate::secret::{Secret, SecretHash};
use crate::{Login, LoginId, SeatId, login::PartyId};
use repnet_netcore::PlayerId;
use std::net::IpAddr;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// The players on the authority's own machine, who need no link.
    Local,
    Greeting,
    /// Its protocol differs, and it has been sent the server's to compare.
    Mismatched,
    Greeted,
    /// It has had at least one seat.
    Open,
    /// Nothing more that it sends counts.
    Expelled,
    Suspended {
        expires: Duration,
    },
    /// It comes from a save. Its grace begins once the server has loaded its map.
    Parked,
    Closed,
}

/// How far a party has come on the last map that it was told of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    Untold,
    Loading(MapSerial),
    Loaded(MapSerial),
    Joined(MapSerial),
}

impl Progress {
    pub(super) fn map(self) -> Option<MapSerial> {
        match self {
            Self::Untold => None,
            Self::Loading(map) | Self::Loaded(map) | Self::Joined(map) => Some(map),
        }
    }
}

/// The players of one machine. It begins with a connection, and outlives that while they are
/// suspended.
#[derive(Debug)]
pub(super) struct Party {
    pub(super) phase: Phase,
    pub(super) progress: Progress,
    pub(super) players: Vec<PlayerId>,
    pub(super) logins: Vec<PendingLogin>,
    pub(super) claim: Claim,
    /// What its machine speaks, from its hello on, if the protocol has revisions.
    pub(super) revision: Option<u32>,
    /// The network whose cap it counts against. A resume keeps that of the first login.
    pub(super) network: Option<IpAddr>,
}

/// A party's hold on its resume secret.
#[derive(Clone, Copy, Debug)]
pub(super) enum Claim {
    None,
    /// It has been given or has shown the secret, and has yet to join.
    Pending(Secret),
    /// It is the one party that the secret resumes.
    Held(Secret),
    /// The same, of one that comes from a save, and whose players have no login data.
    #[cfg_attr(not(feature = "save"), expect(dead_code))]
    Saved(SecretHash),
}

impl Party {
    pub(super) fn new(phase: Phase) -> Self {
        let (players, logins) = Default::default();
        Self {
            phase,
            progress: Progress::Untold,
            players,
            logins,
            claim: Claim::None,
            revision: None,
            network: None,
        }
    }

    /// Whether what its machine says can still be heard.
    pub(super) fn is_present(&self) -> bool {
        !matches!(self.phase, Phase::Suspended { .. } | Phase::Parked | Phase::Closed)
    }

    pub(super) fn expires(&self) -> Option<Duration> {
        match self.phase {
            Phase::Suspended { expires } => Some(expires),
            Phase::Parked => Some(Duration::MAX),
            _ => None,
        }
    }

    pub(super) fn holds(&self, (secret, hash): (&Secret, SecretHash)) -> bool {
        match self.claim {
            Claim::Held(own) => own.matches(secret),
            Claim::Saved(own) => own == hash,
            Claim::None | Claim::Pending(_) => false,
        }
    }

    pub(super) fn take_login(
        &mut self,
        is_wanted: impl Fn(&PendingLogin) -> bool,
    ) -> Option<PendingLogin> {
        Some(self.logins.remove(self.logins.iter().position(is_wanted)?))
    }
}

#[derive(Debug)]
pub(super) struct PendingLogin {
    pub(super) id: LoginId,
    pub(super) seat: SeatId,
    pub(super) login: Login,
    /// The player that its secret names.
    pub(super) resumes: Option<PlayerId>,
    pub(super) verdict: Verdict,
}

impl PendingLogin {
    pub(super) fn is_accepted(&self) -> bool {
        matches!(self.verdict, Verdict::Accepted | Verdict::AcceptedAs(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    /// It resumes into a restored world, and its client has yet to send the login data again.
    AwaitsData,
    Undecided,
    Accepted,
    /// Accepted as a player who is in the game already.
    AcceptedAs(PlayerId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Playing,
    /// Its leave event is queued, behind calls that still count.
    Leaving,
    /// Its leave event is queued, and the calls before it are dropped.
    Expelled,
    /// The game has seen it leave. It is kept for the rest of the tick, to receive its last calls.
    Gone,
}

#[derive(Debug)]
pub(super) struct Player {
    pub(super) party: PartyId,
    pub(super) seat: SeatId,
    pub(super) standing: Standing,
    pub(super) login: Login,
    pub(super) joined_map: MapSerial,
    /// How often a fresh login has taken it over. A resume does not count.
    pub(super) moves: u32,
}

/// A player on the machine that a call came from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Caller {
    pub(super) player: PlayerId,
    pub(super) moves: u32,
}

impl Caller {
    pub(crate) fn player(self) -> PlayerId {
        self.player
    }
}
