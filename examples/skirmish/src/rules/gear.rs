//! Rifles, the jeep and the inventory.

use super::players::deny;
use super::trade;
use crate::{Denied, Inventory, Item, Jeep, Point, Rifle, Soldier, Supply, distance};
use repnet::prelude::*;

const HAND_SOCKET: u16 = 0;

/// `thing` is the client's word: it may be any actor, or none.
pub(super) fn interact(
    world: &mut World,
    player: PlayerId,
    soldier: ActorId,
    thing: ActorId,
) -> Result<(), Error> {
    let Some(position) = world.actor(thing).ok().and_then(position_if_free) else {
        return deny(world, player, Denied::Unavailable);
    };
    if distance(position, world.get::<Soldier>(soldier)?.position) > Soldier::REACH {
        deny(world, player, Denied::TooFar)
    } else if let Ok(&Supply { item, .. }) = world.get(thing) {
        trade::pick_up(world, player, thing, item)
    } else if world.actor(thing)?.is::<Rifle>() {
        take_rifle(world, soldier, thing)
    } else {
        board_jeep(world, soldier, thing)
    }
}

/// Where a rifle, a jeep or a supply is, if nobody has it.
pub fn position_if_free(thing: ActorRef<'_>) -> Option<Point> {
    let position = (thing.get().map(|rifle: &Rifle| rifle.position))
        .or(thing.get().map(|jeep: &Jeep| jeep.position))
        .or(thing.get().map(|supply: &Supply| supply.position));
    position.filter(|_| thing.owner().is_none())
}

/// Owning the rifle shows its rounds to this player. The socket makes it relevant wherever the
/// soldier is.
fn take_rifle(world: &mut World, soldier: ActorId, rifle: ActorId) -> Result<(), Error> {
    drop_rifle(world, soldier)?;
    world.actor_mut(rifle)?.set_owner(soldier)?.attach_to_socket(soldier, HAND_SOCKET)?;
    world.get_mut::<Soldier>(soldier)?.rifle = Some(rifle);
    Ok(())
}

pub(super) fn drop_rifle(world: &mut World, soldier: ActorId) -> Result<(), Error> {
    let Some(rifle) = world.get_mut::<Soldier>(soldier)?.rifle.take() else { return Ok(()) };
    world.get_mut::<Rifle>(rifle)?.position = world.get::<Soldier>(soldier)?.position;
    world.actor_mut(rifle)?.set_owner(None)?.detach()?;
    Ok(())
}

/// The soldier owns the jeep and sits in it. Owning is not enough to predict it.
fn board_jeep(world: &mut World, soldier: ActorId, jeep: ActorId) -> Result<(), Error> {
    leave_jeep(world, soldier)?;
    world.actor_mut(jeep)?.set_owner(soldier)?.set_autonomous(true)?;
    world.actor_mut(soldier)?.attach(jeep)?;
    world.get_mut::<Soldier>(soldier)?.position = world.get::<Jeep>(jeep)?.position;
    Ok(())
}

pub(super) fn leave_jeep(world: &mut World, soldier: ActorId) -> Result<(), Error> {
    let Some(jeep) = world.actor(soldier)?.parent() else { return Ok(()) };
    world.actor_mut(soldier)?.detach()?;
    world.actor_mut(jeep)?.set_owner(None)?.set_autonomous(false)?;
    Ok(())
}

pub(super) fn use_item(
    world: &mut World,
    player: PlayerId,
    soldier: ActorId,
    item: Item,
) -> Result<(), Error> {
    if Inventory::of(world, player).is_none_or(|inventory| inventory.count(item) == 0) {
        return deny(world, player, Denied::NoneLeft);
    }
    match (item, world.get::<Soldier>(soldier)?.rifle) {
        (Item::Medkit, _) => world.get_mut::<Soldier>(soldier)?.health = Soldier::FULL_HEALTH,
        (Item::Magazine, Some(rifle)) => world.get_mut::<Rifle>(rifle)?.rounds = Rifle::FULL,
        (Item::Magazine, None) => return deny(world, player, Denied::Unarmed),
    }
    world.player_component_mut::<Inventory>(player)?.take(item);
    Ok(())
}
