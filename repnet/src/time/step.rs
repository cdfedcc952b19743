use crate::seen::Seen;
use repnet_netcore::{ActorId, PlayerId, Tick};
use repnet_timeline::{Moment, TickRate};

/// What all the steps of one tick have in common.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turn {
    pub(crate) tick: Tick,
    pub(crate) rate: TickRate,
    pub(crate) is_rerun: bool,
}

impl Turn {
    fn seconds(self) -> f32 {
        (self.rate.per_second() as f32).recip()
    }
}

/// One player's turn in one tick. See [`World::simulate`](crate::World::simulate).
#[derive(Debug)]
pub struct Step<I> {
    player: PlayerId,
    pawn: Option<ActorId>,
    turn: Turn,
    input: Option<I>,
    seen: Option<Moment>,
    guess_age_ticks: Option<u32>,
}

impl<I> Step<I> {
    pub(crate) fn new(
        (player, pawn): (PlayerId, Option<ActorId>),
        turn: Turn,
        input: Option<I>,
        seen: Option<Moment>,
    ) -> Self {
        Self { player, pawn, turn, input, seen, guess_age_ticks: None }
    }

    pub(crate) fn guessed(self, age_ticks: u32) -> Self {
        Self { guess_age_ticks: Some(age_ticks), ..self }
    }

    /// Whose turn it is.
    pub fn player(&self) -> PlayerId {
        self.player
    }

    /// That player's pawn, if it has one here. On a client it is always in the predicted set.
    pub fn pawn(&self) -> Option<ActorId> {
        self.pawn
    }

    /// The tick that is being run. On a client it is ahead of [`World::tick`](crate::World::tick).
    pub fn tick(&self) -> Tick {
        self.turn.tick
    }

    /// The player's input for this tick. `None` if it is missing: it was lost, late or never given.
    pub fn input(&self) -> Option<&I> {
        self.input.as_ref()
    }

    /// Whether this client does not know another player's input, and has only the game's
    /// [guess](crate::Simulation::guess), or none.
    pub fn is_guess(&self) -> bool {
        self.guess_age_ticks.is_some()
    }

    /// Of a [guess](Self::is_guess), the ticks since the last known input, or else since the server's state.
    pub fn guess_age_ticks(&self) -> Option<u32> {
        self.guess_age_ticks
    }

    /// What the player saw as it gave the input, for [`World::rewind`](crate::World::rewind).
    pub fn seen(&self) -> Seen {
        Seen { player: Some(self.player), moment: self.seen }
    }

    /// The length of a tick.
    pub fn seconds(&self) -> f32 {
        self.turn.seconds()
    }

    /// Whether a client is running this tick again, after a correction. Make no sound and no call
    /// then.
    pub fn is_rerun(&self) -> bool {
        self.turn.is_rerun
    }
}

/// The world's turn in one tick, after every player's. See [`Simulation`](crate::Simulation).
#[derive(Debug)]
pub struct WorldStep<'a> {
    pub(crate) turn: Turn,
    pub(crate) actors: &'a [ActorId],
}

impl WorldStep<'_> {
    /// The actors to move, in the order of their ids. On the authority those are all that have fields
    /// marked `predict`, and on a client its predicted set.
    pub fn actors(&self) -> &[ActorId] {
        self.actors
    }

    /// The tick that is being run.
    pub fn tick(&self) -> Tick {
        self.turn.tick
    }

    /// The length of a tick.
    pub fn seconds(&self) -> f32 {
        self.turn.seconds()
    }

    /// Whether a client is running this tick again, as for [`Step::is_rerun`].
    pub fn is_rerun(&self) -> bool {
        self.turn.is_rerun
    }
}
