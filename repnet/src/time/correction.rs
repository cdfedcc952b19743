use super::marks::{Marks, TypedWords, write_predicted};
use repnet_netcore::{ActorId, Tick};
use repnet_reppropagate::Replicate;
use repnet_timeline::Corrected;
use std::any::TypeId;
use std::fmt;

/// The server disagreed with a client's prediction, and running the later steps again has changed
/// this actor. See [`World::simulate`](crate::World::simulate).
#[doc(alias = "ClientAdjustPosition")]
pub struct Correction {
    actor: ActorId,
    tick: Tick,
    distance: Option<f64>,
    before: TypedWords,
    after: TypedWords,
}

impl Correction {
    pub(super) fn new(corrected: &Corrected<ActorId, Vec<u32>>, marks: &Marks) -> Self {
        Self {
            actor: corrected.actor,
            tick: corrected.tick,
            distance: corrected.distance,
            before: marks.by_type(&corrected.before),
            after: marks.by_type(&corrected.after),
        }
    }

    /// The actor.
    pub fn actor(&self) -> ActorId {
        self.actor
    }

    /// The tick at which the server's state differed.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// How far its location moved, if it has one.
    pub fn distance(&self) -> Option<f64> {
        self.distance
    }

    /// The fields of its `T` that are marked `predict`, before the correction. The others have their
    /// defaults. `None` if it had no such `T`.
    pub fn before<T: Replicate>(&self) -> Option<T> {
        component(&self.before)
    }

    /// Like [`before`](Self::before), for the same tick after the correction.
    pub fn after<T: Replicate>(&self) -> Option<T> {
        component(&self.after)
    }
}

fn component<T: Replicate>(state: &TypedWords) -> Option<T> {
    let (_, words) = state.iter().find(|(type_id, _)| *type_id == TypeId::of::<T>())?;
    let mut value = T::default();
    write_predicted(&mut value, words);
    Some(value)
}

impl fmt::Debug for Correction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut correction = f.debug_struct("Correction");
        correction.field("actor", &self.actor).field("tick", &self.tick);
        correction.field("distance", &self.distance).finish_non_exhaustive()
    }
}
