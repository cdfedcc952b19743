use repnet_netcore::{Location, Tick};

/// The game's copy of its actors `A`, as a [`Prediction`](crate::Prediction) sees it.
///
/// An actor's state `S` is all that a step carries from one tick to the next. By default states are
/// compared exactly, so round them as the wire does. Its values `V`, by key `K`, are what is drawn of it.
pub trait PredictedActors<A, S, K, V> {
    /// Overwrites `state` with an actor's.
    fn save(&self, actor: A, state: &mut S);

    /// Gives an actor a state that was saved.
    fn load(&mut self, actor: A, state: &S);

    /// Visits the values to draw between steps and to smooth, always in the same order. By default
    /// there are none.
    fn values(&self, _actor: A, _visit: impl FnMut(K, V)) {}

    /// Where an actor is, for [`Corrected::distance`]. By default it is nowhere.
    fn location(&self, _actor: A) -> Option<Location> {
        None
    }

    /// Whether a prediction that differs from the server's state is near enough for nothing to be
    /// run again. By default none is.
    fn tolerates(&self, _actor: A, _predicted: &S, _actual: &S) -> bool {
        false
    }

    /// Whether a step can move an actor yet, as by default. Until then it is not predicted.
    fn is_ready(&self, _actor: A) -> bool {
        true
    }
}

/// The server disagreed with a prediction, and running the later steps again has changed an actor.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Corrected<A, S> {
    /// The actor.
    pub actor: A,
    /// The first tick at which the server's state differed, for this actor or another.
    pub tick: Tick,
    /// How far its [location](PredictedActors::location) moved, if it has one.
    pub distance: Option<f64>,
    /// Its newest state before.
    pub before: S,
    /// Its state at the same tick now.
    pub after: S,
}
