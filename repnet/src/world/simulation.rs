use super::World;
use crate::{Error, Step, WorldStep};
use repnet_netcore::PlayerId;
use repnet_netcore::value::Value;
use std::marker::PhantomData;

/// A game's rules for one tick, for [`World::simulate_with`].
///
/// A tick is each player's [`step`](Self::step), in the order of their ids, and then
/// [`step_world`](Self::step_world). That holds on the authority, on a client and in a rerun.
///
/// The fields marked `predict` are the truth, since the server corrects only those. Have each step
/// start from them, and write its result back.
pub trait Simulation {
    /// The protocol's [input](crate::ProtocolBuilder::input).
    type Input: Value + 'static;

    /// What a step carries to the next besides components, such as a physics world. `()` for nothing.
    type Saved: Default + Send + 'static;

    /// Applies one player's input. A client runs it for its own players, and for those whose pawns
    /// are in its [predicted set](World::set_predicted).
    ///
    /// # Errors
    ///
    /// The game's own. The other steps still run, and `simulate_with` returns the first.
    fn step(&mut self, world: &mut World, step: &Step<Self::Input>) -> Result<(), Error>;

    /// Moves the [actors](WorldStep::actors) together, as physics does. By default it does nothing.
    ///
    /// # Errors
    ///
    /// As for [`step`](Self::step).
    fn step_world(&mut self, _world: &mut World, _step: &WorldStep<'_>) -> Result<(), Error> {
        Ok(())
    }

    /// On a client, keeps the game's own state after a tick. `into` is an old save or the default,
    /// whose memory can be used again.
    fn save(&self, _into: &mut Self::Saved) {}

    /// On a client, puts back what was saved, before the ticks after it are run again.
    fn restore(&mut self, _from: &Self::Saved) {}

    /// On the authority, gives what those who predict a player's pawn are told of its input. Reset the
    /// fields that they must not know. By default they are told nothing.
    fn relay(&self, _player: PlayerId, _input: Self::Input) -> Option<Self::Input> {
        None
    }

    /// On a client, guesses another player's input, `age_ticks` after the `last` that was relayed. By
    /// default that goes on.
    fn guess(&self, last: Self::Input, _age_ticks: u32) -> Option<Self::Input> {
        Some(last)
    }
}

/// A game that has only the players' step.
pub(super) struct PlayersOnly<I, F>(pub(super) F, pub(super) PhantomData<I>);

impl<I, F> Simulation for PlayersOnly<I, F>
where
    I: Value + 'static,
    F: FnMut(&mut World, &Step<I>) -> Result<(), Error>,
{
    type Input = I;
    type Saved = ();

    fn step(&mut self, world: &mut World, step: &Step<I>) -> Result<(), Error> {
        self.0(world, step)
    }
}
