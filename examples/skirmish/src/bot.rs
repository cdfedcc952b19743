//! A stand-in for a keyboard. It reads the world and makes calls, as a player's input would.

use crate::rules::{position_if_free, unless_race};
use crate::state::distance;
use crate::{Fire, Interact, Point, Release, Rifle, Say, Soldier, Steer};
use repnet::prelude::*;

/// A bot steers in every tick and presses a button only this often, which gives the last press
/// time to show.
const TICKS_PER_PRESS: u64 = 15;

/// Plays for every local player of one machine.
#[derive(Debug, Default)]
pub struct Bot {
    ticks: u64,
    greeted: Vec<PlayerId>,
    /// A rifle's rounds are known only once it is held, so the empty ones are remembered.
    empty_rifles: Vec<ActorId>,
    map: Option<String>,
}

impl Bot {
    /// Makes this tick's calls.
    pub fn play(&mut self, world: &mut World) -> Result<(), Error> {
        self.ticks += 1;
        if self.map.as_deref() != world.map() {
            self.map = world.map().map(String::from);
            self.empty_rifles.clear();
        }
        for player in world.local_players().collect::<Vec<_>>() {
            unless_race(self.play_as(world, player))?;
        }
        Ok(())
    }

    fn play_as(&mut self, world: &mut World, player: PlayerId) -> Result<(), Error> {
        let Some(pawn) = world.player(player)?.pawn() else { return Ok(()) };
        if !self.greeted.contains(&player) {
            world.call(pawn, Say { text: "good luck".into(), team_only: false })?;
            self.greeted.push(player);
        }
        match world.get::<Soldier>(pawn)?.rifle {
            Some(rifle) => self.fight(world, pawn, rifle),
            None => self.find_rifle(world, pawn),
        }
    }

    fn find_rifle(&self, world: &mut World, pawn: ActorId) -> Result<(), Error> {
        let rifles = world.actors().filter(|actor| actor.is::<Rifle>() && !actor.is_stale());
        let rifles = rifles.filter(|rifle| !self.empty_rifles.contains(&rifle.id()));
        let free = rifles.filter_map(|rifle| Some((rifle.id(), position_if_free(rifle)?)));
        let Some((rifle, position)) = nearest(world.get(pawn)?, free) else { return Ok(()) };
        if approach(world, pawn, position, Soldier::REACH * 0.75)? && self.may_press() {
            world.call(pawn, Interact(rifle))?;
        }
        Ok(())
    }

    fn fight(&mut self, world: &mut World, pawn: ActorId, rifle: ActorId) -> Result<(), Error> {
        let me = world.get::<Soldier>(pawn)?;
        let enemies = world.iter::<Soldier>().filter(|(_, other)| other.team != me.team);
        let enemy = nearest(me, enemies.map(|(id, enemy)| (id, enemy.position)));
        let Some((_, aim)) = enemy else { return Ok(()) };
        let is_in_range = approach(world, pawn, aim, Rifle::RANGE * 0.75)?;
        // The soldier and its rifle are two actors, and either can arrive first.
        if !is_in_range || !self.may_press() || world.actor(rifle)?.owner() != Some(pawn) {
            return Ok(());
        }
        if world.get::<Rifle>(rifle)?.rounds > 0 {
            world.call(pawn, Fire(aim))?;
        } else {
            self.empty_rifles.push(rifle);
            world.call(pawn, Release::Rifle)?;
        }
        Ok(())
    }

    fn may_press(&self) -> bool {
        self.ticks.is_multiple_of(TICKS_PER_PRESS)
    }
}

fn nearest(
    to: &Soldier,
    things: impl Iterator<Item = (ActorId, Point)>,
) -> Option<(ActorId, Point)> {
    things.min_by(|a, b| distance(to.position, a.1).total_cmp(&distance(to.position, b.1)))
}

/// Steers towards `goal`, and says whether the soldier is already `near` enough.
fn approach(world: &mut World, pawn: ActorId, goal: Point, near: f32) -> Result<bool, Error> {
    let from = world.get::<Soldier>(pawn)?.position;
    let gap = distance(from, goal);
    // Slowing down on arrival keeps lag from carrying it past.
    let scale = if gap <= near { 0.0 } else { 1.0 / gap.max(near + 2.0) };
    world.call(pawn, Steer([0, 1].map(|axis| (goal[axis] - from[axis]) * scale)))?;
    Ok(gap <= near)
}
