//! What every machine of the shooter does with the players' inputs.

use super::components::{Rocket, Steer, Walk};
use crate::Figure;
use repnet::{ActorId, Error, Simulation, Step, World, WorldStep};

const FLIGHT_TICKS: u8 = 25;
const ROCKET_METRES_PER_TICK: f32 = 1.5;

#[derive(Default)]
pub(super) struct Steps {
    /// Each rocket that has been launched, after its pawn.
    pub(super) launched: Vec<(ActorId, ActorId)>,
}

impl Simulation for Steps {
    type Input = Steer;
    type Saved = ();

    fn step(&mut self, world: &mut World, step: &Step<Steer>) -> Result<(), Error> {
        let (Some(pawn), Some(&Steer { turn: Some(turn), launches })) = (step.pawn(), step.input())
        else {
            return Ok(());
        };
        let walk = &mut *world.get_mut::<Walk>(pawn)?;
        let mut figure = Figure { position: walk.position, yaw: walk.yaw, health: 0, kind: 0 };
        figure.walk(f32::from(turn) / 1000.0);
        let Figure { position, yaw, .. } = figure;
        *walk = Walk { position, yaw };
        if launches
            && let Some(mut rocket) =
                world.spawn_predicted(Rocket { position, yaw, flown_ticks: 0 })?
        {
            let id = rocket.set_instigator(pawn)?.id();
            self.launched.push((pawn, id));
        }
        Ok(())
    }

    fn step_world(&mut self, world: &mut World, step: &WorldStep<'_>) -> Result<(), Error> {
        for &actor in step.actors() {
            let Ok(mut rocket) = world.get_mut::<Rocket>(actor) else { continue };
            if rocket.flown_ticks >= FLIGHT_TICKS {
                world.destroy_predicted(actor)?;
                continue;
            }
            let (sin, cos) = rocket.yaw.sin_cos();
            rocket.position[0] += cos * ROCKET_METRES_PER_TICK;
            rocket.position[1] += sin * ROCKET_METRES_PER_TICK;
            rocket.flown_ticks += 1;
        }
        Ok(())
    }
}
