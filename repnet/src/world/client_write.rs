use super::World;
use crate::authority::WriteArrival;
use repnet_netcore::{ActorId, PlayerId};
use std::fmt;
use std::time::Duration;

/// A borrower's write to a lent `T`, for [`World::check_writes`] to judge.
pub struct ClientWrite<'a, T> {
    pub(super) world: &'a World,
    pub(super) arrival: WriteArrival,
    pub(super) old: &'a T,
    pub(super) new: &'a T,
}

impl<'a, T> ClientWrite<'a, T> {
    /// The world, which still has the old value.
    pub fn world(&self) -> &'a World {
        self.world
    }

    /// The actor.
    pub fn actor(&self) -> ActorId {
        self.world.at(self.arrival.key.actor).id()
    }

    /// The player that owns it.
    pub fn player(&self) -> PlayerId {
        self.arrival.player
    }

    /// What the server has.
    pub fn old_value(&self) -> &'a T {
        self.old
    }

    /// What it would have with the write. Each field is within its `range`, and a float with neither
    /// a `range` nor a `step` can be NaN or infinite.
    pub fn new_value(&self) -> &'a T {
        self.new
    }

    /// The time between the two, by the writer's clock, so that jitter and loss do not change it. It
    /// can be zero.
    ///
    /// Whatever a client claims, these times add up to no more than has passed on the server, with
    /// 250 ms and 0.4% to spare.
    pub fn elapsed(&self) -> Duration {
        self.arrival.elapsed
    }

    /// [`elapsed`](Self::elapsed), in seconds.
    pub fn seconds(&self) -> f32 {
        self.arrival.elapsed.as_secs_f32()
    }

    /// Whether the writer has [marked a teleport](crate::ActorMut::mark_teleport) on the way.
    pub fn is_teleport(&self) -> bool {
        self.arrival.is_teleport
    }
}

impl<T> fmt::Debug for ClientWrite<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut write = f.debug_struct("ClientWrite");
        write.field("actor", &self.actor()).field("player", &self.player());
        write.field("elapsed", &self.elapsed()).finish_non_exhaustive()
    }
}
