//! Steps that predict together: everyone's pawn, relayed inputs, and shots.

use crate::values::{Body, Order, Steer};
use repnet::prelude::*;
use repnet::{Simulation, WorldStep};
use std::hint::black_box;

/// The steps of one frame.
#[derive(Default)]
pub(crate) struct Rules {
    last: Option<(Tick, PlayerId)>,
}

impl Simulation for Rules {
    type Input = Steer;
    type Saved = Vec<u8>;

    fn step(&mut self, world: &mut World, step: &Step<Steer>) -> Result<(), Error> {
        let turn = Some((step.tick(), step.player()));
        assert!(std::mem::replace(&mut self.last, turn) < turn, "a step ran twice in one frame");
        let (Some(pawn), Some(steer)) = (step.pawn(), step.input()) else { return Ok(()) };
        black_box(step.guess_age_ticks());
        world.get_mut::<Body>(pawn)?.position[2] += steer.push * step.seconds();
        if let Order::Follow(target) = steer.order {
            let ammo = 1 + step.tick().get() as u32 % 4;
            if let Some(mut shot) = world.spawn_predicted(Body { ammo, ..Body::default() })? {
                shot.set_owner(pawn)?;
            }
            black_box(world.rewind::<Body>(target, step.seen())?);
            world.actor_mut(pawn)?.mark_teleport();
            if target != pawn {
                world.destroy_predicted(target)?;
            }
        }
        Ok(())
    }

    /// A shot, which has an owner and no controller, burns its ammo and then goes.
    fn step_world(&mut self, world: &mut World, step: &WorldStep<'_>) -> Result<(), Error> {
        for &actor in step.actors() {
            let it = world.actor(actor)?;
            if it.owner().is_some() && it.controller().is_none() {
                match world.get::<Body>(actor)?.ammo.checked_sub(1) {
                    Some(ammo) => world.get_mut::<Body>(actor)?.ammo = ammo,
                    None => world.destroy_predicted(actor)?,
                }
            }
        }
        Ok(())
    }

    fn save(&self, into: &mut Vec<u8>) {
        into.resize(1024, 0);
    }

    fn relay(&self, _: PlayerId, steer: Steer) -> Option<Steer> {
        Some(steer)
    }
}
