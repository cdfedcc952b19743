//! What the two ends say about a session, in order, in the control lane.

use super::levels::{LevelNotice, LevelReport};
use super::manifest::Manifest;
use super::map::{Map, MapSerial};
use super::revisions::{Offer, Revisions};
use crate::secret::Secret;
use crate::{LeaveReason, SeatId, Value};
use repnet_netcore::{ActorId, PlayerId, Tick};

#[derive(Clone, Debug, Value)]
pub(crate) enum ToServer {
    /// Always the first.
    Hello {
        digest: u64,
        resume: Option<Secret>,
        offer: Option<Offer>,
    },
    /// The answer to a manifest.
    Mismatch {
        differences: String,
    },
    Login {
        seat: SeatId,
        data: Vec<u8>,
        token: Option<Vec<u8>>,
    },
    Loaded {
        map: MapSerial,
    },
    Logout {
        seat: SeatId,
    },
    Level {
        map: MapSerial,
        report: LevelReport,
    },
    /// The answer to [`ResumeNotice::Restored`], for one of its seats.
    LoginData {
        seat: SeatId,
        data: Vec<u8>,
    },
}

#[derive(Clone, Debug, Value)]
pub(crate) enum ToClient {
    /// The answer to a hello from a protocol that it does not play with.
    Manifest(Manifest, Option<Revisions>),
    Map(MapNotice),
    /// Those who are seated together on the map that was named last.
    Joined {
        joins: Vec<Join>,
        secret: Option<Secret>,
    },
    Left {
        seat: SeatId,
        reason: LeaveReason,
    },
    /// Actors that the client may have from the map or from a lost link, and that no longer exist.
    Destroyed(Vec<ActorId>),
    Resume(ResumeNotice),
    /// About a level of the map that was named last.
    Level(LevelNotice),
}

#[derive(Clone, Debug, Value)]
pub(crate) enum ResumeNotice {
    /// Every actor that was relevant when the client resumed has arrived.
    CaughtUp,
    /// The answer to a hello whose secret is from before a restore, with the seats that it names.
    Restored(Vec<SeatId>),
}

impl ToClient {
    /// Whether the game must hear of it before any state or call that is sent after it. Packets
    /// count these *fences*, so that a client can tell when one has been overtaken.
    pub(crate) fn is_fence(&self) -> bool {
        matches!(self, Self::Map(_) | Self::Joined { .. })
    }
}

#[derive(Clone, Debug, Value)]
pub(crate) struct MapNotice {
    pub(crate) map: Map,
    pub(crate) ticks_per_second: u32,
    pub(crate) grace_ms: u64,
    /// Calls and spawns from this tick on are this map's, and wait for the join.
    pub(crate) first_tick: Tick,
    /// The placed and torn-off actors of earlier maps whose end is still on its way.
    pub(crate) ending: Vec<ActorId>,
    /// What the two ends speak, if the protocol has revisions.
    pub(crate) revision: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Value)]
pub(crate) struct Join {
    pub(crate) seat: SeatId,
    pub(crate) player: PlayerId,
    pub(crate) controller: ActorId,
    pub(crate) how: Arrival,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Value)]
pub(crate) enum Arrival {
    New,
    Travelled,
    Resumed,
}
