//! A rocket's life. It is a ray and no body, so it pushes nothing until it explodes.

use crate::pitch::CAR_HALF_SIZE;
use crate::{Body, Physics, Rocket};
use rapier2d::prelude::{Ray, Vec2};
use repnet::WorldStep;
use repnet::prelude::*;

pub(crate) const RELOAD_TICKS: u8 = 45;
pub(crate) const METRES_PER_SECOND: f32 = 30.0;
/// What a blast adds to the speed of a body at its centre.
const KICK_METRES_PER_SECOND: f32 = 12.0;

pub(crate) fn fire(world: &mut World, car: ActorId, is_predicted: bool) -> Result<(), Error> {
    let body = *world.get::<Body>(car)?;
    let muzzle = body.position + body.forward() * CAR_HALF_SIZE.x;
    let rocket = Rocket { position: muzzle, angle: body.angle, ..Rocket::default() };
    let spawned = if is_predicted {
        world.spawn_predicted(rocket)?
    } else {
        world.is_authority().then(|| world.spawn(rocket)).transpose()?
    };
    if let Some(mut rocket) = spawned {
        rocket.set_instigator(car)?;
    }
    Ok(())
}

/// Moves an actor on by a tick, if it is a rocket.
pub(crate) fn fly(
    world: &mut World,
    physics: &Physics,
    actor: ActorId,
    step: &WorldStep<'_>,
) -> Result<(), Error> {
    let entry = world.actor(actor)?;
    let Some(mut rocket) = entry.get::<Rocket>().cloned() else { return Ok(()) };
    if rocket.burnt_ticks >= Rocket::BLAST_TICKS {
        return world.destroy_predicted(actor);
    } else if rocket.burnt_ticks > 0 {
        rocket.burnt_ticks += 1;
    } else if std::mem::replace(&mut rocket.has_left, true) {
        let ray = Ray::new(rocket.position, Vec2::from_angle(rocket.angle));
        let reach = METRES_PER_SECOND * step.seconds();
        let hit = physics.cast_ray(&ray, reach, entry.instigator());
        rocket.position = ray.point_at(hit.unwrap_or(reach));
        if hit.is_some() {
            rocket.burnt_ticks = 1;
            push_away(world, step.actors(), rocket.position);
        }
    }
    *world.get_mut(actor)? = rocket;
    Ok(())
}

fn push_away(world: &mut World, actors: &[ActorId], centre: Vec2) {
    for &actor in actors {
        if let Ok(mut body) = world.get_mut::<Body>(actor) {
            let (away, distance) = (body.position - centre).normalize_and_length();
            let strength = (1.0 - distance / Rocket::BLAST_RADIUS).max(0.0);
            body.velocity += away * strength * KICK_METRES_PER_SECOND;
        }
    }
}
