//! Where a soldier points its rifle: state that its player writes, and the server only checks.

use crate::{Point, Rifle, Soldier, distance};
use repnet::WriteVerdict;
use repnet::prelude::*;

/// More than quantization can add to an honest aim.
const ROUNDING_METRES: f32 = 0.1;

/// The dot of a laser sight. It is on the soldier, and lent to that soldier's player.
///
/// It is only for show. The server may never see a value that was soon replaced, so
/// [`Fire`](crate::Fire) carries an aim of its own.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Aim {
    /// From the soldier, in metres. The range keeps out NaN.
    #[net(step = 0.05, range = -50..=50, interpolate)]
    pub offset: Point,
}

impl Aim {
    fn metres(self) -> f32 {
        distance([0.0; 2], self.offset)
    }

    fn within_range(self) -> Self {
        let share = (Rifle::RANGE / self.metres()).min(1.0);
        Self { offset: self.offset.map(|part| part * share) }
    }
}

/// Points a local player's rifle, if it has one, at `target` or as far towards it as it shoots.
pub fn aim_at(world: &mut World, soldier: ActorId, target: Point) -> Result<(), Error> {
    let &Soldier { position: [x, y], rifle, .. } = world.get(soldier)?;
    if rifle.is_some() && world.actor(soldier)?.is_borrowed::<Aim>() {
        *world.get_mut(soldier)? = Aim { offset: [target[0] - x, target[1] - y] }.within_range();
    }
    Ok(())
}

/// The authority calls this in every tick. An honest client can be refused too, if it has yet to
/// hear that it dropped its rifle.
pub(crate) fn check(world: &mut World) -> Result<(), Error> {
    world.check_writes::<Aim>(|write| {
        if !write.world().get::<Soldier>(write.actor()).is_ok_and(|it| it.rifle.is_some()) {
            WriteVerdict::Refuse
        } else if write.new_value().metres() > Rifle::RANGE + ROUNDING_METRES {
            WriteVerdict::Amend(write.new_value().within_range())
        } else {
            WriteVerdict::Accept
        }
    })
}
