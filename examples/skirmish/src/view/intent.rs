//! The player's keys and clicks, turned into calls.

use crate::{
    Buy, Fire, Give, Interact, Inventory, Item, Point, Release, Rifle, Shop, Soldier, Use,
};
use crate::{aim_at, distance, position_if_free};
use repnet::prelude::*;

/// The server measures from where it has the soldier, which is not quite where the client has it.
const SAFE_RANGE_METRES: f32 = Rifle::RANGE * 0.9;

/// What the player does in one frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Intent {
    /// The way to walk or drive.
    pub direction: [f32; 2],
    /// Point the rifle at this.
    pub cursor: Option<Point>,
    /// Shoot at this point, or towards it if it is out of range.
    pub aim: Option<Point>,
    /// Get out of the jeep, or else take or board the nearest thing.
    pub interacts: bool,
    /// Use up this item.
    pub item: Option<Item>,
    /// Buy this item at the shop.
    pub buys: Option<Item>,
    /// Toss this item to the nearest soldier.
    pub gives: Option<Item>,
}

impl Intent {
    pub(crate) fn make_calls(&self, world: &mut World, rewinds: bool) -> Result<(), Error> {
        let Some(pawn) = world.local_pawn() else { return Ok(()) };
        let from = world.get::<Soldier>(pawn)?.position;
        if let Some(cursor) = self.cursor {
            aim_at(world, pawn, cursor)?;
        }
        if let Some(aim) = self.aim {
            let share = (SAFE_RANGE_METRES / distance(from, aim)).min(1.0);
            let aim = [0, 1].map(|axis| from[axis] + (aim[axis] - from[axis]) * share);
            world.call(pawn, Fire { aim, rewinds })?;
        }
        if self.interacts && world.actor(pawn)?.parent().is_some() {
            world.call(pawn, Release::Jeep)?;
        } else if self.interacts
            && let Some(thing) = nearest_thing(world, from)
        {
            world.call(pawn, Interact(thing))?;
        }
        if let Some(item) = self.item {
            world.call(pawn, Use(item))?;
        }
        let shop = world.iter::<Shop>().next().map(|(shop, _)| shop);
        if let (Some(item), Some(shop), Some(player)) = (self.buys, shop, world.local_player()) {
            world.request(Inventory::actor(world, player)?, Buy { shop, item })?;
        }
        if let Some(item) = self.gives
            && let Some(to) = nearest_player(world, pawn, from)
        {
            world.call(pawn, Give { item, to })?;
        }
        Ok(())
    }
}

fn nearest_player(world: &World, pawn: ActorId, to: Point) -> Option<PlayerId> {
    let others = world.iter::<Soldier>().filter(|&(id, _)| id != pawn);
    let gaps = others.map(|(id, other)| (id, distance(to, other.position)));
    world.actor(gaps.min_by(|a, b| a.1.total_cmp(&b.1))?.0).ok()?.player()
}

fn nearest_thing(world: &World, to: Point) -> Option<ActorId> {
    let things = world.actors().filter(|thing| !thing.is_stale());
    let gaps =
        things.filter_map(|thing| Some((thing.id(), distance(to, position_if_free(thing)?))));
    gaps.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(thing, _)| thing)
}
