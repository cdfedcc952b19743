//! A level that a machine has only while a soldier is near it.

use crate::{Item, Point, Shop, Soldier, Supply, distance};
use repnet::LevelId;
use repnet::prelude::*;

/// The name of the level. Both maps have it.
pub const BUNKER: &str = "bunker";
/// Its middle, where the shop is.
pub const BUNKER_AT: Point = [0.0, -32.0];

/// Far enough for the level to arrive before a soldier does.
const LOAD_METRES: f32 = 18.0;
/// Farther, so that a soldier at the edge does not load it again and again.
const UNLOAD_METRES: f32 = 24.0;

/// The authority needs the level for any player, and a client only for its own.
pub(super) fn stream(world: &mut World) -> Result<(), Error> {
    let nearest = (world.players())
        .filter(|player| world.is_authority() || player.is_local())
        .filter_map(|player| Soldier::of(world, player.id()))
        .map(|(_, soldier)| distance(soldier.position, BUNKER_AT))
        .fold(f32::INFINITY, f32::min);
    if nearest < LOAD_METRES {
        world.load_level(BUNKER)?;
    } else if nearest > UNLOAD_METRES {
        world.unload_level(BUNKER);
    }
    Ok(())
}

/// Each load by the server starts afresh, so the supplies are back once everyone has been away.
pub(super) fn load(world: &mut World, level: LevelId) -> Result<(), Error> {
    let [x, y] = BUNKER_AT;
    world.place_in(level, "shop", Shop { position: BUNKER_AT })?;
    for (side, x) in [("west", x - 4.0), ("east", x + 4.0)] {
        world.place_in(level, side, Supply { position: [x, y], item: Item::Magazine })?;
    }
    world.finish_loading_level(level);
    Ok(())
}
