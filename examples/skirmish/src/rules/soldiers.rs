//! A soldier's life: spawning, shooting and dying.

use super::players::{deny, profile};
use super::{gear, maps};
use crate::{Aim, Denied, Inventory, Kill, Point, Rifle, Score, Shot, Soldier, Team, distance};
use repnet::Seen;
use repnet::prelude::*;

const RELOAD_TICKS: u64 = 10;
const NEAR_MISS_METRES: f32 = 5.0;
const DAMAGE: u8 = 40;
const COINS_PER_KILL: u32 = 5;

/// Gives a player a new soldier at its team's base.
pub(super) fn respawn(world: &mut World, player: PlayerId) -> Result<(), Error> {
    retire(world, player)?;
    let team = profile(world, player)?.team;
    let (position, health) = (maps::base(team), Soldier::FULL_HEALTH);
    let soldier = world.spawn(Soldier { position, team, health, ..Default::default() })?.id();
    world.actor_mut(soldier)?.insert(Aim::default())?.lend::<Aim>()?;
    world.possess(player, soldier)
}

/// Takes a player's soldier away, and leaves its gear for others.
pub(super) fn retire(world: &mut World, player: PlayerId) -> Result<(), Error> {
    let Some(soldier) = world.player(player)?.pawn() else { return Ok(()) };
    gear::drop_rifle(world, soldier)?;
    gear::leave_jeep(world, soldier)?;
    world.destroy(soldier)
}

pub(super) fn fire(
    world: &mut World,
    player: PlayerId,
    shooter: ActorId,
    aim: Point,
    seen: Option<Seen>,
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

    let target = nearest_enemy(world, team, aim, seen);
    let hit = target.filter(|&(_, position)| distance(position, aim) <= Soldier::RADIUS);
    if let Some((victim, _)) = hit {
        wound(world, player, victim)?;
    }
    let target = target.map(|(_, position)| position);
    world.call(shooter, Shot { aim, target, is_hit: hit.is_some() })?;
    Ok(())
}

/// By the time that a shot arrives its target has moved on, so look where the shooter saw it.
fn nearest_enemy(
    world: &World,
    team: Team,
    aim: Point,
    seen: Option<Seen>,
) -> Option<(ActorId, Point)> {
    let enemies = world.iter::<Soldier>().filter(|(_, other)| other.team != team);
    let placed = enemies.filter_map(|(id, enemy)| match seen {
        Some(seen) => Some((id, world.rewind::<Soldier>(id, seen).ok()?.position)),
        None => Some((id, enemy.position)),
    });
    placed
        .filter(|&(_, position)| distance(position, aim) <= NEAR_MISS_METRES)
        .min_by(|a, b| distance(a.1, aim).total_cmp(&distance(b.1, aim)))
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
    world.player_component_mut::<Inventory>(killer)?.coins += COINS_PER_KILL;
    let (killer, victim) = (profile(world, killer)?.clone(), profile(world, victim)?.clone());
    let Some((board, mut score)) = world.iter_mut::<Score>().next() else { return Ok(()) };
    *score.kills.entry(killer.team).or_default() += 1;
    world.call(board, Kill { killer: killer.name, victim: victim.name })?;
    Ok(())
}
