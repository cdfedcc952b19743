//! What the games replicate.

use repnet::{Encoding, prelude::*};

/// Which protocol a game has. Bots that know it can join any game with the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rules {
    /// Clients keep no clock.
    Plain,
    /// They interpolate, give input and predict.
    Timed,
}

impl Rules {
    /// The protocol.
    pub fn protocol(self, encoding: Encoding) -> Result<Protocol, Error> {
        let shared = Protocol::builder("repnet workloads")
            .encoding(encoding)
            .component::<Vitals>()
            .component::<Look>()
            .component::<Gear>()
            .component::<Weapon>()
            .rpc::<Fire>()
            .rpc::<Aim>();
        let own = match self {
            Self::Plain => shared
                .component::<Body>()
                .component::<Person>()
                .component::<Motion>()
                .component::<Twitch>()
                .component::<Rock>(),
            Self::Timed => shared
                .component::<Glide>()
                .component::<Walk>()
                .component::<Rocket>()
                .input::<Steer>()
                .predicted_spawns(),
        };
        own.build()
    }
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

/// A [`Motion`] that is drawn between ticks.
#[derive(Replicate, Clone, Default)]
pub(super) struct Glide {
    #[net(location, step = 0.01, interpolate)]
    pub(super) position: [f32; 3],
    #[net(angle, interpolate)]
    pub(super) yaw: f32,
}

/// One that its player also predicts.
#[derive(Replicate, Clone, Default)]
pub(super) struct Walk {
    #[net(location, step = 0.01, predict, interpolate)]
    pub(super) position: [f32; 3],
    #[net(angle, predict, interpolate)]
    pub(super) yaw: f32,
}

#[derive(Replicate, Clone, Default)]
pub(super) struct Rocket {
    #[net(location, step = 0.01, predict, interpolate)]
    pub(super) position: [f32; 3],
    #[net(angle, predict)]
    pub(super) yaw: f32,
    #[net(predict)]
    pub(super) flown_ticks: u8,
}

#[derive(Value)]
pub(super) struct Steer {
    /// In thousandths of a radian. With none, the pawn stands still.
    pub(super) turn: Option<i8>,
    pub(super) launches: bool,
}

/// State that cannot be guessed from the last.
#[derive(Replicate, Clone, Copy, Default, Hash)]
pub(super) struct Twitch {
    pub(super) velocity_cm: [i16; 2],
    pub(super) pitch: u16,
}

#[derive(Replicate, Default)]
pub(super) struct Rock {
    #[net(location, step = 0.01)]
    pub(super) position: [f32; 3],
    #[net(quaternion, bits = 11)]
    pub(super) rotation: [f32; 4],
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
