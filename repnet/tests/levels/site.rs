//! A map with two levels, each with a door near the origin and a vault far from it.

use crate::support::*;
pub(crate) use repnet::{LevelId, Rule};

pub(crate) const BUNKER: &str = "bunker";
pub(crate) const ROOF: &str = "roof";

/// One load of a level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Site {
    pub(crate) id: LevelId,
    pub(crate) door: ActorId,
    pub(crate) vault: ActorId,
}

impl Site {
    pub(crate) fn of(world: &World, name: &str) -> Outcome<Self> {
        let id = world.level(name).ok_or("the level is not there")?;
        let [door, vault] = ["door", "vault"].map(|name| world.placed_id_in(id, name));
        Ok(Self { id, door, vault })
    }
}

pub(crate) fn furnish(game: &mut Game) {
    game.maps.insert("dock", vec![("door", NEAR)]);
    for level in [BUNKER, ROOF] {
        game.maps.insert(level, vec![("door", NEAR), ("vault", FAR)]);
    }
}

/// Loads a level on the server.
pub(crate) fn open(game: &mut Game, name: &str) -> Outcome<Site> {
    game.server().load_level(name)?;
    game.run(0);
    Site::of(game.server(), name)
}

/// Has a client load a level, and forgets all that was seen so far.
pub(crate) fn enter(game: &mut Game, guest: Guest, name: &str) -> Outcome {
    game.world(guest).load_level(name)?;
    game.until(|game| has(game, guest, name));
    game.forget();
    Ok(())
}

pub(crate) fn has(game: &mut Game, guest: Guest, name: &str) -> bool {
    game.server().player(guest.player).is_ok_and(|player| player.has_level(name))
}

/// Plays with the bunker loaded on the server, and a guest that lacks it.
pub(crate) fn outside(test: impl Fn(&mut Game, Guest, Site) -> Outcome) -> Outcome {
    on_every_network(
        || server().map("dock"),
        |game| {
            furnish(game);
            let site = open(game, BUNKER)?;
            let ann = game.join("ann")?;
            test(game, ann, site)
        },
    )
}

/// The same, with a guest that has it.
pub(crate) fn inside(test: impl Fn(&mut Game, Guest, Site) -> Outcome) -> Outcome {
    outside(|game, ann, site| enter(game, ann, BUNKER).and_then(|()| test(game, ann, site)))
}

pub(crate) fn spawn_in(game: &mut Game, level: LevelId, body: Body) -> Outcome<ActorId> {
    Ok(game.server().spawn(body)?.set_level(level)?.id())
}

/// Whether a copy is stale, and its mark.
pub(crate) fn look(world: &World, actor: ActorId) -> Option<(bool, u32)> {
    Some((world.actor(actor).ok()?.is_stale(), world.get::<Body>(actor).ok()?.mark))
}

pub(crate) fn loads(name: &str) -> Seen {
    LoadLevel(name.into())
}

pub(crate) fn unloads(name: &str) -> Seen {
    UnloadLevel(name.into())
}

pub(crate) fn gains(guest: Guest, name: &str) -> Seen {
    PlayerLoadedLevel(guest.player, name.into())
}

pub(crate) fn loses(guest: Guest, name: &str) -> Seen {
    PlayerUnloadedLevel(guest.player, name.into())
}

/// What a machine has seen of levels, and of maps.
pub(crate) fn of_levels(game: &mut Game, guest: Guest) -> Vec<Seen> {
    game.settle();
    let mut seen = game.seen(guest, 0);
    seen.retain(|seen| matches!(seen, Load(_) | LoadLevel(_) | UnloadLevel(_)));
    seen
}
