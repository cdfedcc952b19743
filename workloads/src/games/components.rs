//! What the games replicate.

use repnet::prelude::*;

/// The protocol of every game here, so that bots can join any of them.
pub fn protocol() -> Result<Protocol, Error> {
    Protocol::builder("repnet workloads")
        .component::<Body>()
        .component::<Person>()
        .component::<Motion>()
        .component::<Vitals>()
        .component::<Look>()
        .component::<Gear>()
        .component::<Weapon>()
        .rpc::<Fire>()
        .rpc::<Aim>()
        .build()
}

/// All of an actor in royale, hotspot, arena and idle.
#[derive(Replicate, Default)]
pub(super) struct Body {
    #[net(location, step = 0.01)]
    pub(super) position: [f32; 3],
    #[net(angle)]
    pub(super) yaw: f32,
    pub(super) health: u16,
    pub(super) kind: u8,
}

/// Someone in a trace. Its coordinates may be a map projection's, too large for an `f32`.
#[derive(Replicate, Default)]
pub(super) struct Person {
    #[net(location, step = 0.01)]
    pub(super) position: [f64; 3],
}

#[derive(Replicate, Default)]
pub(super) struct Motion {
    #[net(location, step = 0.01)]
    pub(super) position: [f32; 3],
    #[net(angle)]
    pub(super) yaw: f32,
}

#[derive(Replicate, Default)]
pub(super) struct Vitals {
    #[net(range = 0..=100, notify)]
    pub(super) health: u16,
}

#[derive(Replicate, Default)]
pub(super) struct Look {
    #[net(range = 0..=7)]
    pub(super) kind: u8,
}

/// What a pawn carries.
#[derive(Replicate, Default)]
pub(super) struct Gear {
    #[net(when = OwnerOnly)]
    pub(super) ammo: u16,
    pub(super) items: NetList<u32>,
}

#[derive(Replicate, Clone, Copy, Default, Hash)]
pub(super) struct Weapon {
    pub(super) shots: u32,
    pub(super) pitch_degrees: i8,
}

#[derive(Rpc)]
#[rpc(server, reliable)]
pub(super) struct Fire {
    /// How many came before it.
    pub(super) serial: u32,
}

#[derive(Rpc)]
#[rpc(server)]
pub(super) struct Aim {
    pub(super) pitch_degrees: i8,
}
