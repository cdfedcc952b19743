mod access;
mod actor_mut;
mod actor_ref;
mod arrivals;
mod authority;
mod builtin;
mod calls;
mod lifetime;
mod links;
mod map;
mod player_ref;
mod poll;
mod queue;
mod queued_items;
mod references;
#[cfg(feature = "replay")]
mod reflect;
mod replica;
mod seats;
mod store;
mod sub_objects;
mod survey;
mod timeline;
mod tuning;

pub use actor_mut::ActorMut;
pub use actor_ref::ActorRef;
pub(crate) use arrivals::Origin;
pub(crate) use authority::{Authority, Outlook, OwnViewFactor, PartyId, Rules};
pub use authority::{Explanation, Sight, ViewFacts, Viewer};
pub(crate) use builtin::{Links, PlayerController, PlayerState, Possession};
pub use calls::To;
pub(crate) use calls::{Posted, Recipients};
pub use links::Possessor;
pub use player_ref::PlayerRef;
pub(crate) use replica::{Applier, Replica};
pub(crate) use seats::SeatStatus;
pub use store::Mut;
pub(crate) use store::{ComponentType, Flags, NamedType};
pub use survey::survey;
pub use timeline::{Correction, Seen, Step};
pub(crate) use timeline::{Marks, MarksBuilder, Motion};
#[cfg(feature = "replay")]
pub(crate) use {builtin::is_builtin, replica::Manner, store::Patch, store::PatchEntry};

use crate::{Error, Limits, Protocol};
use calls::Calls;
use map::Map;
use queue::EventQueue;
use references::References;
use repnet_netcore::{ActorId, ActorIndex, NetMode, Tick};
use seats::Seats;
use std::fmt;
use store::{Actors, Columns};
use timeline::Timeline;

/// The actors, players and events of one copy of the game.
///
/// It is the same type in every [`NetMode`], so game code is written once. A [`Server`] or a
/// [`Client`] owns it. It is `Send` and not `Sync`, since components need not be.
///
/// [`Server`]: crate::Server
/// [`Client`]: crate::Client
#[doc(alias = "UWorld")]
pub struct World {
    pub(crate) protocol: Protocol,
    pub(crate) limits: Limits,
    pub(crate) tick: Tick,
    pub(crate) ticks_per_second: u32,
    pub(crate) actors: Actors,
    pub(crate) calls: Calls,
    pub(crate) queue: EventQueue,
    pub(crate) map: Map,
    pub(crate) seats: Seats,
    pub(crate) side: Side,
    pub(crate) timeline: Timeline,
    mode: NetMode,
    columns: Columns,
    references: References,
}

/// What only the authority, or only a client, keeps.
pub(crate) enum Side {
    Authority(Box<Authority>),
    Client(Box<Replica>),
}

impl Side {
    #[inline]
    pub(crate) fn as_authority(&self) -> Option<&Authority> {
        if let Self::Authority(authority) = self { Some(authority) } else { None }
    }

    #[inline]
    pub(crate) fn as_authority_mut(&mut self) -> Option<&mut Authority> {
        if let Self::Authority(authority) = self { Some(authority) } else { None }
    }

    /// For a game's request. `action` completes "a client cannot".
    #[inline]
    fn authority_to(&mut self, action: &'static str) -> Result<&mut Authority, Error> {
        match self.as_authority_mut() {
            Some(authority) => Ok(authority),
            None => Err(Error::NotAuthority { action }),
        }
    }

    #[inline]
    pub(crate) fn authority(&self) -> &Authority {
        self.as_authority().expect("only the authority's own steps come here")
    }

    #[inline]
    pub(crate) fn authority_mut(&mut self) -> &mut Authority {
        self.as_authority_mut().expect("only the authority's own steps come here")
    }

    #[inline]
    pub(crate) fn replica(&self) -> &Replica {
        match self {
            Self::Client(replica) => replica,
            Self::Authority(_) => unreachable!("only a client's own steps come here"),
        }
    }

    #[inline]
    pub(crate) fn replica_mut(&mut self) -> &mut Replica {
        match self {
            Self::Client(replica) => replica,
            Self::Authority(_) => unreachable!("only a client's own steps come here"),
        }
    }
}

impl World {
    pub(crate) const DEFAULT_TICKS_PER_SECOND: u32 = 30;

    pub(crate) fn new(protocol: &Protocol, mode: NetMode, limits: Limits, side: Side) -> Self {
        let call_bytes =
            if mode.is_authority() { limits.server_call_bytes } else { limits.client_call_bytes };
        Self {
            protocol: protocol.clone(),
            tick: Tick::default(),
            ticks_per_second: Self::DEFAULT_TICKS_PER_SECOND,
            actors: Actors::new(mode.is_authority()),
            calls: Calls::new(call_bytes, &limits),
            queue: EventQueue::new(limits.events),
            map: Map::default(),
            seats: Seats::default(),
            side,
            timeline: Timeline::new(&protocol.0.marks, Self::DEFAULT_TICKS_PER_SECOND),
            mode,
            columns: Columns::new(&protocol.0.components),
            references: References::default(),
            limits,
        }
    }

    /// What this copy of the game is.
    #[doc(alias = "GetNetMode")]
    pub fn net_mode(&self) -> NetMode {
        self.mode
    }

    /// Whether this copy owns the world, as all but a client do.
    pub fn is_authority(&self) -> bool {
        self.mode.is_authority()
    }

    /// On the authority, the tick that the next send will end. On a client, the newest tick that
    /// it has heard from.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The server's rate. A client learns it on joining.
    pub fn ticks_per_second(&self) -> u32 {
        self.ticks_per_second
    }

    /// How many rows of all its tables are in use.
    pub(crate) fn table_entries(&self) -> usize {
        let side = match &self.side {
            Side::Authority(authority) => authority.table_entries(),
            Side::Client(replica) => replica.table_entries(),
        };
        let stored = self.actors.table_entries() + self.columns.table_entries();
        let stored = stored + self.timeline.table_entries();
        side + stored + self.references.table_entries() + self.queue.len()
    }

    /// The row of an actor that the game can change.
    fn live(&self, actor: ActorId) -> Result<ActorIndex, Error> {
        self.actors.find(actor, Flags::LIVE).ok_or(Error::NoSuchActor(actor))
    }

    /// The row of an actor that the game can read.
    #[inline]
    fn readable(&self, actor: ActorId) -> Result<ActorIndex, Error> {
        match self.actors.find(actor, Flags::READABLE) {
            Some(index) => Ok(index),
            None => Err(Error::NoSuchActor(actor)),
        }
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut world = f.debug_struct("World");
        world.field("mode", &self.mode).field("tick", &self.tick);
        world.field("actors", &self.actors.live()).finish_non_exhaustive()
    }
}
