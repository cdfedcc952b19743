use super::marks::decode_input;
use crate::seen::Seen;
use repnet_netcore::value::Value;
use repnet_netcore::{ActorId, PlayerId, Tick};
use repnet_timeline::{EncodedInput, TickRate};

/// One player's turn in one tick. See [`World::simulate`](crate::World::simulate).
#[derive(Debug)]
pub struct Step<I> {
    player: PlayerId,
    pawn: Option<ActorId>,
    tick: Tick,
    input: Option<I>,
    seen: Seen,
    seconds: f32,
    is_rerun: bool,
}

impl<I> Step<I> {
    pub(crate) fn new(
        player: PlayerId,
        pawn: Option<ActorId>,
        tick: Tick,
        input: Option<EncodedInput>,
        rate: TickRate,
        is_rerun: bool,
    ) -> Self
    where
        I: Value,
    {
        Self {
            player,
            pawn,
            tick,
            input: input.and_then(|input| decode_input(input.bytes()).ok()),
            seen: Seen { player: Some(player), moment: input.and_then(|input| input.seen()) },
            seconds: (rate.per_second() as f32).recip(),
            is_rerun,
        }
    }

    /// Whose turn it is.
    pub fn player(&self) -> PlayerId {
        self.player
    }

    /// That player's pawn, if it has one here. On a client it is always autonomous.
    pub fn pawn(&self) -> Option<ActorId> {
        self.pawn
    }

    /// The tick that is being run. On a client it is ahead of [`World::tick`](crate::World::tick).
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The player's input for this tick. `None` if it is missing: it was lost, late or never given.
    pub fn input(&self) -> Option<&I> {
        self.input.as_ref()
    }

    /// What the player saw as it gave the input, for [`World::rewind`](crate::World::rewind).
    pub fn seen(&self) -> Seen {
        self.seen
    }

    /// The length of a tick.
    pub fn seconds(&self) -> f32 {
        self.seconds
    }

    /// Whether a client is running this tick again, after a correction. Make no sound and no call
    /// then.
    pub fn is_rerun(&self) -> bool {
        self.is_rerun
    }
}
