//! The roster's records.
//!
//! ```text
//!  Greeting ──hello──► Greeted ──login──► Open ──link lost──► Suspended ─┐
//!     │ │                                 ▲ │                            │ its players have
//!     │ └────hello with a secret──────────┘ └──link closed──► Closed ────┤ resumed in another
//!     └──another protocol──► Mismatched                         ▲        │ party, or have left
//!                                                               │        ▼
//!  any that has a link ──misbehaves, or is replaced──► Expelled ┘       gone
//! ```

use super::map::MapSerial;
use crate::secret::Secret;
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
        !matches!(self.phase, Phase::Suspended { .. } | Phase::Closed)
    }

    pub(super) fn expires(&self) -> Option<Duration> {
        if let Phase::Suspended { expires } = self.phase { Some(expires) } else { None }
    }

    pub(super) fn holds(&self, secret: &Secret) -> bool {
        matches!(self.claim, Claim::Held(own) if own.matches(secret))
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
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
