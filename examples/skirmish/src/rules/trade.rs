//! How items enter an inventory: from the ground, from another player and from the shop.

use super::players::deny;
use crate::{Buy, Denied, Give, Inventory, Item, Receipt, Shop, Soldier, distance};
use repnet::prelude::*;

/// Without the tie, a client could for a moment have the item in both places, or in neither.
pub(super) fn pick_up(
    world: &mut World,
    player: PlayerId,
    supply: ActorId,
    item: Item,
) -> Result<(), Error> {
    world.tie([supply, Inventory::actor(world, player)?])?;
    world.player_component_mut::<Inventory>(player)?.add(item);
    world.destroy(supply)
}

/// `to` is the client's word: it may be any player, or none.
pub(super) fn give(
    world: &mut World,
    from: PlayerId,
    soldier: ActorId,
    &Give { item, to }: &Give,
) -> Result<(), Error> {
    let Some((_, other)) = Soldier::of(world, to).filter(|_| to != from) else {
        return deny(world, from, Denied::Unavailable);
    };
    if distance(other.position, world.get::<Soldier>(soldier)?.position) > Give::RANGE {
        return deny(world, from, Denied::TooFar);
    }
    if !world.player_component_mut::<Inventory>(from)?.take(item) {
        return deny(world, from, Denied::NoneLeft);
    }
    world.player_component_mut::<Inventory>(to)?.add(item);
    world.tie([Inventory::actor(world, from)?, Inventory::actor(world, to)?])
}

/// A refusal promises that nothing happened, so every check comes before the first change. An
/// early return drops the responder, and the buyer's outcome is then unknown.
pub(super) fn sell(world: &mut World, call: Call) -> Result<(), Error> {
    let Some(player) = call.sender() else { return Ok(()) };
    let Ok((Buy { shop, item }, responder)) = call.into_request() else { return Ok(()) };
    let at = Soldier::of(world, player).zip(world.get::<Shop>(shop).ok());
    let gap = at.map(|((_, soldier), shop)| distance(soldier.position, shop.position));
    let mut inventory = world.player_component_mut::<Inventory>(player)?;
    if gap.is_none_or(|gap| gap > Soldier::REACH) {
        responder.refuse("no shop in reach");
    } else if inventory.coins < item.price() {
        responder.refuse("not enough coins");
    } else {
        inventory.coins -= item.price();
        inventory.add(item);
        world.reply(responder, Receipt { item, paid: item.price() })?;
    }
    Ok(())
}
