#![doc = include_str!("../README.md")]

// The derive macros name this crate, here as anywhere else.
extern crate self as repnet;

mod authority;
mod client;
mod context;
mod error;
mod event;
mod hash;
mod hooks;
mod limits;
mod login;
mod protocol;
mod queue;
#[cfg(feature = "replay")]
mod replay_error;
mod replica;
#[cfg(feature = "save")]
mod save_error;
mod secret;
mod seen;
mod server;
mod session;
mod stats;
mod store;
#[cfg(not(target_arch = "wasm32"))]
mod ticker;
mod time;
mod wire;
mod workers;
mod world;

pub mod profile;
#[cfg(feature = "replay")]
pub mod reflect;
#[cfg(feature = "replay")]
pub mod replay;
#[cfg(feature = "save")]
pub mod save;
pub mod testing;

pub use authority::{Explanation, Sight, To, ViewFacts, Viewer, WriteVerdict};
pub use client::{Client, ClientBuilder};
pub use error::Error;
pub use event::{
    Call, Changed, ClockJumped, ComponentEvent, Event, Joined, LeaveReason, Left, Level, LoadMap,
    LoanEvent, LoginRequest, PlayerJoined, PlayerLeft, PlayerLevel, ReferenceEvent, Removed,
    Resumed, Spawned, Suspended, Warning,
};
pub use limits::Limits;
pub use login::{Login, LoginId, SeatId};
pub use protocol::{Protocol, ProtocolBuilder};
pub use secret::{ParseSecretError, ResumeSecret};
pub use seen::Seen;
pub use server::{Server, ServerBuilder};
pub use stats::{
    ConnectionStats, HeldActor, PlayerStats, ServerStats, StepTimes, TickStep, TickTimes,
    WriteCounts,
};
pub use store::{Mut, Surrogate, UnknownKind};
#[cfg(not(target_arch = "wasm32"))]
pub use ticker::Ticker;
pub use time::{Correction, Step, WorldStep};
pub use world::{
    ActorMut, ActorRef, ClientWrite, ComponentsMut, PlayerRef, Possessor, Simulation, World,
};

pub use repnet_derive::{RepnetReplicate as Replicate, RepnetRpc as Rpc, RepnetValue as Value};
pub use repnet_netcore::link::LinkStats;
pub use repnet_netcore::value::__private::Value;
pub use repnet_netcore::value::SubObjectRef;
pub use repnet_netcore::{ActorId, Location, NetMode, PlayerId, Role, SubObjectId, Tick};
pub use repnet_relevancy::{Group, LevelId, Rule, Scope, ViewFactors};
pub use repnet_reppropagate::Encoding;
pub use repnet_reppropagate::component::Replicate;
pub use repnet_reppropagate::loan::{LoanChange, LoanError};
pub use repnet_reppropagate::{
    Change, ChangeKind, ItemId, ItemMut, MapEntry, MapIter, NetList, NetMap, NetSet, Removal,
    SetIter,
};
pub use repnet_rpc::__private::Rpc;
pub use repnet_rpc::{CallError, DropCounts, DropReason, Route, Validate};
pub use repnet_rpc::{NoReply, Outcome, Refusal, Request, RequestId, Responder, Silence};
pub use repnet_timeline::{ClockConfig, Moment};

/// What a call's check can see besides the arguments: its sender, its actor and the [`World`].
pub type Check<'a> = repnet_rpc::Check<'a, World>;

/// What nearly every game uses.
///
/// No name will be added here, since that could clash with another crate's. `World` and `Event`
/// clash with Bevy's, so import by name beside an engine's prelude.
pub mod prelude {
    #[cfg(not(target_arch = "wasm32"))]
    pub use crate::Ticker;
    #[cfg(all(feature = "udp", not(target_arch = "wasm32")))]
    pub use crate::transport::UdpTransport;
    pub use crate::{
        ActorId, ActorRef, Call, ChangeKind, Check, Client, ClientBuilder, Error, Event, Group,
        LeaveReason, LoginRequest, NetList, NetMap, NetMode, NetSet, PlayerId, PlayerJoined,
        Protocol, Removal, Replicate, Role, Route, Rpc, Scope, Server, ServerBuilder, Step,
        SubObjectRef, Tick, To, Viewer, World,
    };
    // Without its trait, whose `write` would hide that of `std::io::Write` on a `Vec<u8>`.
    pub use repnet_derive::RepnetValue as Value;
}

/// The transports that come with repnet, and what it takes to write another.
pub mod transport {
    pub use repnet_netcore::transport::{Address, Datagrams, MaybeSend, Transport, conformance};
    pub use repnet_transport_mem::{
        BadNetwork, Direction, InvalidSetting, MemBuilder, MemConnector, MemTransport,
        NetworkConditions, NetworkControl, Rebinder, Traffic,
    };
    #[cfg(all(feature = "udp", not(target_arch = "wasm32")))]
    pub use repnet_transport_udp::{UdpBuilder, UdpError, UdpTransport};
}

/// The parts that the clock, interpolation and prediction are made of, for values of the game's own.
pub use repnet_timeline as timeline;

/// What it takes to give a type an encoding of the game's own.
pub mod codec {
    pub use repnet_netcore::value::{Codec, Fit, Format, Reference, Schema};
    pub use repnet_netcore::{BitReader, BitWriter, DecodeError};
}

/// A server's key, and the connect tokens that a game's backend issues.
pub mod security {
    pub use repnet_netcore::secure::token::{Claims, ConnectToken, TokenError, TokenKey};
    pub use repnet_netcore::secure::{EntropyError, KeyError, PublicKey, ServerKey};
}

/// What the derive macros, the inspector and the tests use. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::hooks::{TableEntries, TestSettings};
    pub use crate::server::inspection::{ConnectionFacts, connection_facts, predicted_set};
    pub use crate::world::inspection::{component_names, groups_of, has_component};
    pub use crate::world::survey;
    pub use {repnet_netcore as netcore, repnet_reppropagate as reppropagate, repnet_rpc as rpc};
}
