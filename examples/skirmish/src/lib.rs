#![doc = include_str!("../README.md")]

mod aim;
mod bot;
mod calls;
mod movement;
mod news;
mod rules;
mod state;
pub mod view;

pub use aim::{Aim, aim_at};
pub use bot::Bot;
pub use calls::{
    Buy, Chat, Denied, Fire, Give, Interact, JoinTeam, Kill, Receipt, Release, Say, Shot, Use,
};
pub use movement::{Steer, step};
pub use news::{News, printable};
pub use rules::{BUNKER, BUNKER_AT, play, position_if_free};
pub use state::{
    Horizon, Inventory, Item, Jeep, Point, Profile, Rifle, Score, Shop, Soldier, Supply, Team,
    distance,
};

use repnet::prelude::*;

/// How often the authority calls [`play`], and every player gives a [`Steer`].
pub const TICKS_PER_SECOND: u32 = 30;

/// Everything that a server and its clients must agree on.
pub fn protocol() -> Result<Protocol, Error> {
    Protocol::builder("skirmish")
        .version(3)
        .input::<Steer>()
        .component::<Score>()
        .component::<Horizon>()
        .component::<Profile>()
        .component::<Inventory>()
        .component::<Soldier>()
        .component::<Rifle>()
        .component::<Jeep>()
        .component::<Supply>()
        .component::<Shop>()
        .lendable::<Aim>()
        .rpc::<JoinTeam>()
        .rpc::<Say>()
        .rpc::<Fire>()
        .rpc::<Interact>()
        .rpc::<Release>()
        .rpc::<Use>()
        .rpc::<Give>()
        .rpc::<Buy>()
        .rpc::<Denied>()
        .rpc::<Shot>()
        .rpc::<Kill>()
        .rpc::<Chat>()
        .build()
}

/// The settings that the rules rely on. Add a transport, local players or both to choose the mode.
pub fn server(protocol: &Protocol) -> ServerBuilder {
    Server::builder(protocol)
        .ticks_per_second(TICKS_PER_SECOND)
        .map(rules::FIRST_MAP)
        .check_logins()
}
