#![doc = include_str!("../README.md")]

mod app;
mod arrivals;
mod batch;
mod calls;
mod capture;
mod commands;
mod drawing;
mod ids;
mod link;
mod mirror;
mod plugin;
mod polling;
mod registry;
mod session;
mod state;
mod steps;
mod timeline;

pub mod events;
pub mod roles;
pub mod settings;
pub mod testing;

pub use app::NetApp;
pub use calls::{Incoming, Outgoing, To};
pub use capture::{Placed, Replicated, SurvivesTravel};
pub use commands::{NetCommands, NetEntityCommands};
pub use ids::{Actor, Mapped};
pub use mirror::{NetTransform, Writable};
pub use plugin::{NetSystems, RepnetPlugin};
pub use session::{Session, SessionError};
pub use state::{NetState, SessionMode, has_local_player, is_authority, is_client};
pub use steps::{Input, InputFor, NetStep, Step};
pub use timeline::{NetTiming, Timeline};

/// What a game usually needs. No name in it is also in Bevy's prelude.
pub mod prelude {
    pub use crate::events::*;
    pub use crate::roles::*;
    pub use crate::settings::*;
    pub use crate::{
        Incoming, Input, Mapped, NetApp, NetCommands, NetEntityCommands, NetState, NetStep,
        NetSystems, Outgoing, Placed, Replicated, RepnetPlugin, Session, Step, SurvivesTravel,
        Timeline, To, has_local_player, is_authority, is_client,
    };
    pub use repnet::{Group, NetList, NetMap, NetSet, NoReply, Replicate, Rpc, Value};
}

#[cfg(doctest)]
#[doc = include_str!("../COMING_FROM.md")]
struct ComingFrom;
