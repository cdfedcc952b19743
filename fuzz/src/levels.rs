//! What the victims do with levels, so that the seeds hold each message about one.

use crate::values::Body;
use repnet::prelude::*;
use std::hint::black_box;

const CELLAR: &str = "cellar";
const ATTIC: &str = "attic";

pub(crate) fn handle(world: &mut World, event: &Event) -> Result<(), Error> {
    match event {
        Event::LoadLevel(level) => {
            world.finish_loading_level(level.id());
            world.place_in(level.id(), "door", Body::default())?;
            world.place_in(level.id(), "crate", Body::default())?;
        }
        Event::PlayerLoadedLevel(of) => {
            let level = of.level().id();
            let ragdoll = world.spawn(Body::default())?.set_level(level)?.id();
            world.tear_off(ragdoll)?;
            world.destroy(world.placed_id_in(level, "crate"))?;
        }
        Event::UnloadLevel(_) => world.actors().for_each(|actor| _ = black_box(actor.level())),
        _ => {}
    }
    Ok(())
}

pub(crate) fn on_server(world: &mut World) -> Result<(), Error> {
    let first = world.players().next().map(|player| player.id());
    match (world.tick().get() % 24, first) {
        (1, _) => [CELLAR, ATTIC].into_iter().try_for_each(|name| world.load_level(name))?,
        (8, Some(player)) => world.ask_to_load_level(player, ATTIC)?,
        (18, _) => world.unload_level(ATTIC),
        (20, Some(player)) => world.ask_to_unload_level(player, ATTIC)?,
        _ => {}
    }
    Ok(())
}

pub(crate) fn on_client(world: &mut World, round: u8) -> Result<(), Error> {
    match round % 16 {
        0 | 2 => world.load_level(CELLAR)?,
        15 => world.unload_level(CELLAR),
        _ => {}
    }
    Ok(())
}
