//! A stand-in for a keyboard. It reads the world, steers and makes calls, as a player would.

use crate::{BUNKER_AT, Buy, Give, Inventory, Item, Shop, Supply, Use};
use crate::{Fire, Interact, Point, Release, Rifle, Say, Soldier, Steer};
use crate::{aim_at, distance, position_if_free};
use repnet::prelude::*;
use std::collections::BTreeMap;

/// A bot presses a button only this often, which gives the last press time to show.
const TICKS_PER_PRESS: u64 = 15;
const PICKING_METRES: f32 = Soldier::REACH * 0.75;
const DETOUR_METRES: f32 = 6.0;
const FIGHTING_METRES: f32 = Rifle::RANGE * 0.6;

/// Plays for the local players of one machine. Each shops if it can, finds a rifle and fights.
#[derive(Debug, Default)]
pub struct Bot {
    pressed_at: BTreeMap<PlayerId, Tick>,
    /// A rifle's rounds are known only once it is held, so the empty ones are remembered.
    empty_rifles: Vec<ActorId>,
    map: Option<String>,
}

enum Goal {
    Shop,
    Fetch(ActorId),
    Fight(ActorId),
}

impl Bot {
    /// Aims, makes the calls and gives the input of every local player.
    pub fn play(&mut self, world: &mut World) -> Result<(), Error> {
        for player in world.local_players().collect::<Vec<_>>() {
            self.aim(world, player)?;
            self.press(world, player).or_else(Error::unless_race)?;
        }
        world.give_input(|world, player| self.steer(world, player))
    }

    /// One player's input: up to its goal and then round it, or to the middle if it sees none.
    pub fn steer(&self, world: &World, player: PlayerId) -> Steer {
        let Some((_, me)) = Soldier::of(world, player) else { return Steer::default() };
        let (goal, to) = self.goal(world, player).unzip();
        let to = to.unwrap_or_default();
        let gap = distance(me.position, to);
        let [x, y] = [0, 1].map(|axis| (to[axis] - me.position[axis]) / gap.max(1.0));
        match goal {
            Some(Goal::Shop | Goal::Fetch(_)) if gap <= PICKING_METRES => Steer::default(),
            Some(Goal::Fight(_)) if gap <= FIGHTING_METRES => Steer([-y, x]),
            _ => Steer([x, y]),
        }
    }

    /// Points one player's rifle at its enemy.
    pub fn aim(&self, world: &mut World, player: PlayerId) -> Result<(), Error> {
        match Soldier::of(world, player).zip(self.goal(world, player)) {
            Some(((pawn, _), (Goal::Fight(_), enemy))) => aim_at(world, pawn, enemy),
            _ => Ok(()),
        }
    }

    /// Makes one player's next call, if it is time for one.
    pub fn press(&mut self, world: &mut World, player: PlayerId) -> Result<(), Error> {
        if self.map.as_deref() != world.map() {
            self.map = world.map().map(String::from);
            self.empty_rifles.clear();
        }
        let Some((pawn, me)) = Soldier::of(world, player) else { return Ok(()) };
        let goal = self.goal(world, player).map(|(goal, at)| (goal, at, distance(me.position, at)));
        let has = |item| Inventory::of(world, player).is_some_and(|bag| bag.count(item) > 0);
        match (self.pressed_at.get(&player), goal) {
            (None, _) => {
                _ = world.call(pawn, Say { text: "good luck".into(), team_only: false })?
            }
            (Some(&last), _) if world.tick().since(last) < TICKS_PER_PRESS => return Ok(()),
            _ if has(Item::Medkit)
                && let Some(to) = leader_in_range(world, player, me) =>
            {
                world.call(pawn, Give { item: Item::Medkit, to })?;
            }
            // It goes by its coins, so it asks again after any outcome that left it with enough.
            (_, Some((Goal::Shop, _, gap))) if gap <= PICKING_METRES => {
                let Some((shop, _)) = world.iter::<Shop>().next() else { return Ok(()) };
                world
                    .request(Inventory::actor(world, player)?, Buy { shop, item: Item::Medkit })?;
            }
            (_, Some((Goal::Fetch(thing), _, gap))) if gap <= PICKING_METRES => {
                world.call(pawn, Interact(thing))?;
            }
            // The soldier and its rifle are two actors, and either can arrive first.
            (_, Some((Goal::Fight(rifle), aim, gap)))
                if gap <= Rifle::RANGE * 0.75 && world.actor(rifle)?.owner() == Some(pawn) =>
            {
                if world.get::<Rifle>(rifle)?.rounds > 0 {
                    world.call(pawn, Fire::at(aim))?;
                } else if has(Item::Magazine) {
                    world.call(pawn, Use(Item::Magazine))?;
                } else {
                    self.empty_rifles.push(rifle);
                    world.call(pawn, Release::Rifle)?;
                }
            }
            _ => return Ok(()),
        }
        self.pressed_at.insert(player, world.tick());
        Ok(())
    }

    fn goal(&self, world: &World, player: PlayerId) -> Option<(Goal, Point)> {
        let (_, me) = Soldier::of(world, player)?;
        if me.rifle.is_none() && Inventory::of(world, player)?.coins >= Item::Medkit.price() {
            return Some((Goal::Shop, BUNKER_AT));
        }
        let goals = world.actors().filter(|actor| !actor.is_stale()).filter_map(|actor| {
            let id = actor.id();
            if let Some(rifle) = me.rifle {
                // Aim at what a screen would show, since that is what the server rewinds to.
                let other = world.interpolated::<Soldier>(id).ok()?;
                (other.team != me.team).then_some((Goal::Fight(rifle), other.position))
            } else if actor.is::<Rifle>() && !self.empty_rifles.contains(&id) {
                Some((Goal::Fetch(id), position_if_free(actor)?))
            } else {
                let at = actor.get::<Supply>()?.position;
                (distance(me.position, at) <= DETOUR_METRES).then_some((Goal::Fetch(id), at))
            }
        });
        goals.min_by(|a, b| distance(me.position, a.1).total_cmp(&distance(me.position, b.1)))
    }
}

/// Bots give only to a team mate with a lower id, so that nothing goes back and forth.
fn leader_in_range(world: &World, player: PlayerId, me: &Soldier) -> Option<PlayerId> {
    world.players().map(|other| other.id()).filter(|&other| other < player).find(|&other| {
        Soldier::of(world, other).is_some_and(|(_, mate)| {
            mate.team == me.team && distance(mate.position, me.position) <= Give::RANGE * 0.75
        })
    })
}
