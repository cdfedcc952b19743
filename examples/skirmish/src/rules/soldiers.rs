//! A soldier's life: spawning, moving, shooting and dying.

use super::players::{deny, profile};
use super::{gear, maps};
use crate::state::distance;
use crate::{Denied, Jeep, Kill, Point, Rifle, Score, Shot, Soldier, TICKS_PER_SECOND};
use repnet::prelude::*;

const WALK_METRES_PER_SECOND: f32 = 6.0;
const DRIVE_METRES_PER_SECOND: f32 = 18.0;
/// A soldier keeps going over a few lost packets, and stops if its player falls silent.
const STEERING_TICKS: u64 = 5;
const RELOAD_TICKS: u64 = 10;
const HIT_RADIUS: f32 = 1.5;
const DAMAGE: u8 = 40;

/// Gives a player a new soldier at its team's base.
pub(super) fn respawn(world: &mut World, player: PlayerId) -> Result<(), Error> {
    retire(world, player)?;
    let team = profile(world, player)?.team;
    let (position, health) = (maps::base(team), Soldier::FULL_HEALTH);
    let soldier = world.spawn(Soldier { position, team, health, ..Default::default() })?.id();
    world.possess(player, soldier)
}

/// Takes a player's soldier away, and leaves its gear for others.
pub(super) fn retire(world: &mut World, player: PlayerId) -> Result<(), Error> {
    let Some(soldier) = world.player(player)?.pawn() else { return Ok(()) };
    gear::drop_rifle(world, soldier)?;
    gear::leave_jeep(world, soldier)?;
    world.destroy(soldier)
}

/// Only notes the direction. The server moves each soldier once a tick, so calling more often is
/// no faster.
pub(super) fn steer(world: &mut World, soldier: ActorId, [x, y]: [f32; 2]) -> Result<(), Error> {
    let (length, now) = (x.hypot(y).max(1.0), world.tick());
    world.get_mut::<Soldier>(soldier)?.steering = ([x / length, y / length], now);
    Ok(())
}

pub(super) fn advance(world: &mut World) -> Result<(), Error> {
    let steered = world.iter::<Soldier>().filter_map(|(id, soldier)| {
        let (direction, at) = soldier.steering;
        (world.tick().since(at) < STEERING_TICKS).then_some((id, soldier.position, direction))
    });
    for (soldier, [x, y], [dx, dy]) in steered.collect::<Vec<_>>() {
        let jeep = world.actor(soldier)?.parent();
        let speed = if jeep.is_some() { DRIVE_METRES_PER_SECOND } else { WALK_METRES_PER_SECOND };
        let stride = speed / TICKS_PER_SECOND as f32;
        let position = maps::confine([x + dx * stride, y + dy * stride]);
        world.get_mut::<Soldier>(soldier)?.position = position;
        if let Some(jeep) = jeep {
            world.get_mut::<Jeep>(jeep)?.position = position;
        }
    }
    Ok(())
}

pub(super) fn fire(
    world: &mut World,
    player: PlayerId,
    shooter: ActorId,
    aim: Point,
) -> Result<(), Error> {
    let &Soldier { position, team, rifle, .. } = world.get(shooter)?;
    let Some(rifle) = rifle else { return deny(world, player, Denied::Unarmed) };
    let now = world.tick();
    let mut rifle = world.get_mut::<Rifle>(rifle)?;
    if rifle.rounds == 0 {
        return deny(world, player, Denied::NoneLeft);
    } else if now < rifle.ready_at {
        return deny(world, player, Denied::TooSoon);
    } else if distance(position, aim) > Rifle::RANGE {
        return deny(world, player, Denied::TooFar);
    }
    rifle.rounds -= 1;
    rifle.ready_at = now + RELOAD_TICKS;

    let hit = world
        .iter::<Soldier>()
        .find(|(_, other)| other.team != team && distance(other.position, aim) <= HIT_RADIUS);
    if let Some((victim, _)) = hit {
        wound(world, player, victim)?;
    }
    world.call(shooter, Shot(aim))?;
    Ok(())
}

fn wound(world: &mut World, attacker: PlayerId, soldier: ActorId) -> Result<(), Error> {
    let health = &mut world.get_mut::<Soldier>(soldier)?.into_mut().health;
    *health = health.saturating_sub(DAMAGE);
    if *health == 0
        && let Some(victim) = world.actor(soldier)?.player()
    {
        respawn(world, victim)?;
        count_kill(world, attacker, victim)?;
    }
    Ok(())
}

fn count_kill(world: &mut World, killer: PlayerId, victim: PlayerId) -> Result<(), Error> {
    let (killer, victim) = (profile(world, killer)?.clone(), profile(world, victim)?.clone());
    let Some((board, mut score)) = world.iter_mut::<Score>().next() else { return Ok(()) };
    *score.kills.entry(killer.team).or_default() += 1;
    world.call(board, Kill { killer: killer.name, victim: victim.name })?;
    Ok(())
}
