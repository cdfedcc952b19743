//! What a client should get for a value, worked out apart from the library's encoder.

use crate::Figure;
use foldhash::quality::FixedState;
use repnet::{ActorId, ActorRef, Tick, World};
use std::f64::consts::TAU;
use std::hash::{BuildHasher, Hash};

const ANGLE_STEPS: f64 = 4096.0;

/// All that is replicated of an actor in any of the games.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct State {
    /// In metres.
    pub position: [f64; 3],
    /// In radians.
    pub yaw: f32,
    /// Its health.
    pub health: u16,
    /// Its kind.
    pub kind: u8,
    /// A digest of whatever else it has.
    pub rest: u64,
}

impl State {
    /// A position, to the centimetre.
    pub(crate) fn at(position: [f64; 3]) -> Self {
        // Going through an integer makes a negative zero positive.
        let to_centimetre = |metres: f64| (metres * 100.0).round_ties_even() as i64 as f64 * 0.01;
        Self { position: position.map(to_centimetre), ..Self::default() }
    }

    /// A figure, to the centimetre and to 1/4096 of a turn.
    pub(crate) fn of_figure(Figure { position, yaw, health, kind }: Figure) -> Self {
        let position =
            Self::at(position.map(f64::from)).position.map(|axis| f64::from(axis as f32));
        let steps = (f64::from(yaw) * (ANGLE_STEPS / TAU)).round_ties_even() as i64;
        let yaw = (steps.rem_euclid(ANGLE_STEPS as i64) as f64 * (TAU / ANGLE_STEPS)) as f32;
        Self { position, yaw, health, kind, rest: 0 }
    }

    pub(super) fn digest(&self) -> u64 {
        let [x, y, z] = self.position.map(f64::to_bits);
        digest((x, y, z, self.rest, self.yaw.to_bits(), self.health, self.kind))
    }
}

pub(crate) fn digest(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// An actor as a client holds it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Held {
    /// Its id.
    pub actor: ActorId,
    /// When, the client says, the server held this state.
    pub tick: Option<Tick>,
    /// The client's values.
    pub state: State,
}

impl Held {
    pub(crate) fn new(world: &World, actor: ActorId, state: State) -> Self {
        Self { actor, tick: world.actor(actor).ok().and_then(ActorRef::state_tick), state }
    }
}
