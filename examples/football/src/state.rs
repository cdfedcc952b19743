//! What is sent: components, the input and calls.

use rapier2d::math::{Pose, Vec2};
use repnet::prelude::*;

/// The server's rate, and that of the physics.
pub const TICKS_PER_SECOND: u32 = 60;

/// The protocol of every machine.
pub fn protocol() -> Result<Protocol, Error> {
    Protocol::builder("football")
        .component::<Match>()
        .component::<Car>()
        .component::<Ball>()
        .component::<Body>()
        .component::<Rocket>()
        .input::<Drive>()
        .predicted_spawns()
        .rpc::<Goal>()
        .rpc::<SetSwitches>()
        .build()
}

/// A server with no players and no socket yet.
pub fn server(protocol: &Protocol) -> ServerBuilder {
    Server::builder(protocol).ticks_per_second(TICKS_PER_SECOND).distance_relevancy(false)
}

/// One player's input for one tick.
#[derive(Value, Clone, Copy, Debug, Default, PartialEq)]
pub struct Drive {
    /// Forward is 1.
    #[net(step = 0.02, range = -1..=1)]
    pub throttle: f32,
    /// Left is 1.
    #[net(step = 0.02, range = -1..=1)]
    pub steer: f32,
    /// Whether to fire a rocket, if one is loaded.
    pub fires: bool,
}

/// The motion of a car or the ball. This is the truth: each tick sets rapier's body from it.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Body {
    /// In metres from the centre spot.
    #[net(location, step = 0.001, predict, tolerance = 0.005, interpolate)]
    pub position: Vec2,
    /// In radians from the x axis. It aims the rockets, so its tolerance is tight.
    #[net(angle, bits = 16, predict, tolerance = 0.001, interpolate)]
    pub angle: f32,
    /// In metres a second.
    #[net(step = 0.001, predict, tolerance = 0.03, when = Predicted)]
    pub velocity: Vec2,
    /// In radians a second.
    #[net(step = 0.001, predict, tolerance = 0.01, when = Predicted)]
    pub spin: f32,
}

impl Body {
    /// A body at rest.
    pub fn at(position: Vec2, angle: f32) -> Self {
        Self { position, angle, ..Self::default() }
    }

    /// The direction that it faces.
    pub fn forward(&self) -> Vec2 {
        Vec2::from_angle(self.angle)
    }

    pub(crate) fn pose(&self) -> Pose {
        Pose::new(self.position, self.angle)
    }
}

/// Red defends the goal on the left.
#[derive(Value, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Team {
    #[default]
    Red,
    Blue,
}

impl Team {
    /// The direction of the goal that it attacks.
    pub fn attack(self) -> Vec2 {
        if self == Self::Red { Vec2::X } else { Vec2::NEG_X }
    }
}

/// A player's pawn. It also has a [`Body`].
#[derive(Replicate, Clone, Debug, Default)]
pub struct Car {
    /// Its side.
    pub team: Team,
    /// The last throttle and steering, which go on through a lost input.
    #[net(predict, when = OwnerOnly)]
    pub controls: [f32; 2],
    /// For how many ticks they have done so.
    #[net(predict, when = OwnerOnly)]
    pub coasted_ticks: u8,
    /// Until it can fire again.
    #[net(predict, when = OwnerOnly)]
    pub reload_ticks: u8,
}

/// The ball. It also has a [`Body`].
#[derive(Replicate, Clone, Debug, Default)]
pub struct Ball;

/// Flies straight until it hits something, and is then its own blast. Its instigator is the car that fired it.
#[derive(Replicate, Clone, Debug, Default)]
pub struct Rocket {
    /// In metres from the centre spot.
    #[net(location, step = 0.001, predict, interpolate)]
    pub position: Vec2,
    /// In radians from the x axis.
    #[net(angle, bits = 16, predict)]
    pub angle: f32,
    /// For how many ticks its blast has burnt, or 0 while it flies.
    ///
    /// A call that is lost comes a round trip late. A count is in every packet, and the shooter
    /// predicts it.
    #[net(predict, interpolate, hold)]
    pub burnt_ticks: u8,
    /// It spends its first tick at the muzzle, so that even a shot at a wall is seen.
    #[net(predict, when = Predicted)]
    pub has_left: bool,
}

impl Rocket {
    /// How far its blast pushes, in metres.
    pub const BLAST_RADIUS: f32 = 4.0;
    /// For how long that is shown.
    pub const BLAST_TICKS: u8 = 20;
}

/// The one actor that stands for the game.
#[derive(Replicate, Clone, Copy, Debug, Default)]
pub struct Match {
    /// Red's goals, and Blue's.
    pub score: [u16; 2],
    /// Any player can set them.
    pub switches: SharedSwitches,
}

impl Match {
    /// `None` until a client has been sent it.
    pub fn of(world: &World) -> Option<(ActorId, Self)> {
        world.iter::<Self>().next().map(|(actor, it)| (actor, *it))
    }
}

/// The techniques that the server has a part in, and which so hold for every player.
#[derive(Value, Clone, Copy, Debug, PartialEq, Eq)]
pub struct SharedSwitches {
    /// Whether each player predicts the ball and all cars, or only its own.
    pub predicted_set: bool,
    /// Whether players are told each other's inputs.
    pub relayed_inputs: bool,
    /// Whether a shooter spawns its rocket ahead of the server.
    pub predicted_rockets: bool,
}

impl Default for SharedSwitches {
    fn default() -> Self {
        Self { predicted_set: true, relayed_inputs: true, predicted_rockets: true }
    }
}

#[derive(Rpc)]
#[rpc(server, reliable)]
pub(crate) struct SetSwitches(pub(crate) SharedSwitches);

#[derive(Rpc)]
#[rpc(multicast, reliable)]
pub(crate) struct Goal(pub(crate) Team);
