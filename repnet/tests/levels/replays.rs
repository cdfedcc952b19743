//! Levels in a replay.

use crate::site::*;
use crate::support::*;
use repnet::replay::{Playback, Replay};
use repnet::testing::Harness;
use std::collections::BTreeMap;
use std::io::Cursor;

type Player = Playback<Cursor<Vec<u8>>>;
/// The levels, and each replicated body's mark.
type Snapshot = (Vec<(LevelId, String)>, BTreeMap<ActorId, u32>);

/// The game's own code.
fn handle(world: &mut World) -> Vec<Seen> {
    let mut seen = Vec::new();
    while let Some(event) = world.poll_event() {
        seen.extend(Seen::of(&event, world));
        match event {
            Event::LoadMap(_) => world.finish_loading(),
            Event::LoadLevel(level) => {
                world.place_in(level.id(), "door", NEAR).unwrap();
                world.place_in(level.id(), "vault", FAR).unwrap();
                world.finish_loading_level(level.id());
            }
            _ => {}
        }
    }
    seen
}

fn snapshot(world: &World) -> Snapshot {
    let levels = world.levels().map(|level| (level.id(), level.name().into()));
    let bodies = world.actors().filter(|actor| actor.is_replicated());
    let bodies = bodies.filter_map(|actor| Some((actor.id(), actor.get::<Body>()?.mark)));
    (levels.collect(), bodies.collect())
}

fn finish(net: &mut Harness) -> Outcome<Player> {
    let file = net.server_end().stop_recording()?.into_writer().ok_or("not a Vec")?;
    Ok(Playback::new(&protocol(), Replay::open(Cursor::new(file))?)?)
}

/// A match that is recorded from its middle, with the server's world at each tick.
fn random_match() -> Outcome<(Player, BTreeMap<Tick, Snapshot>)> {
    let (mut net, mut dice) = (Harness::with_server(server()), oorandom::Rand32::new(7));
    let mut snapshots = BTreeMap::new();
    for round in 0..900 {
        if round == 100 {
            net.server_end().start_recording(Vec::new())?;
        }
        let world = net.server();
        for _ in 0..2 {
            let name = [BUNKER, ROOF][dice.rand_range(0..2) as usize];
            let bodies = Vec::from_iter(snapshot(world).1.into_keys());
            let body = bodies.get(dice.rand_range(0..bodies.len() as u32 + 1) as usize).copied();
            match (dice.rand_range(0..200), body, world.level(name)) {
                (0, ..) => world.travel("mill", &[])?,
                (1..6, ..) => world.unload_level(name),
                (6..30, ..) => world.load_level(name)?,
                (30..40, Some(body), _) => world.destroy(body)?,
                (40..46, Some(body), _) => world.tear_off(body)?,
                (46..70, _, level) => _ = world.spawn(NEAR)?.set_level(level)?,
                (_, Some(body), _) => world.get_mut::<Body>(body)?.mark = round,
                _ => {}
            }
            handle(world);
        }
        // Enough bytes for several keyframes.
        let filler = world.spawn(Inventory::of(20))?.set_scope(Scope::Always)?.id();
        world.destroy(filler)?;
        let tick = world.tick();
        net.tick();
        snapshots.extend((round >= 100).then(|| (tick, snapshot(net.server()))));
    }
    Ok((finish(&mut net)?, snapshots))
}

/// Lets the game catch up, through any change of map.
fn settle(playback: &mut Player, tick: Tick) -> Outcome<Vec<Seen>> {
    let mut seen = handle(playback.world_mut());
    while playback.world().tick() != tick {
        playback.step()?;
        seen.extend(handle(playback.world_mut()));
    }
    Ok(seen)
}

#[test]
fn a_replay_has_the_servers_levels_and_their_actors_at_every_tick() -> Outcome {
    let (mut playback, snapshots) = random_match()?;
    let mut shown = BTreeMap::new();
    for (&tick, expected) in &snapshots {
        for seen in settle(&mut playback, tick)? {
            match seen {
                LoadLevel(name) => assert_ne!(shown.insert(name, true), Some(true)),
                UnloadLevel(name) => assert_eq!(shown.insert(name, false), Some(true)),
                _ => {}
            }
        }
        assert_eq!(&snapshot(playback.world()), expected, "at {tick}");
        assert!(playback.replay().levels().eq(playback.world().levels()));
    }
    Ok(())
}

#[test]
fn a_seek_finds_them_too_even_if_the_game_does_not_poll_between_two() -> Outcome {
    let (mut playback, snapshots) = random_match()?;
    let (ticks, mut dice) = (Vec::from_iter(snapshots.keys().copied()), oorandom::Rand32::new(2));
    let mut at = 0;
    for _ in 0..300 {
        let leap = if dice.rand_range(0..4) == 0 { ticks.len() } else { 40 };
        at = (at + ticks.len() + dice.rand_range(0..leap as u32) as usize - 20) % ticks.len();
        playback.seek(ticks[at])?;
        if dice.rand_range(0..3) > 0 {
            handle(playback.world_mut());
            playback.seek(ticks[at])?;
            handle(playback.world_mut());
            assert_eq!(snapshot(playback.world()), snapshots[&ticks[at]], "at {}", ticks[at]);
        }
    }
    Ok(())
}

#[test]
fn a_playback_waits_for_a_level_and_drops_what_was_torn_off_there_with_it() -> Outcome {
    let mut net = Harness::with_server(server());
    net.server_end().start_recording(Vec::new())?;
    net.tick();
    net.server().load_level(BUNKER)?;
    handle(net.server());
    let site = Site::of(net.server(), BUNKER)?;
    let guard = net.server().spawn(NEAR)?.set_level(site.id)?.id();
    net.tick();
    net.server().tear_off(guard)?;
    net.tick();
    net.server().unload_level(BUNKER);
    net.tick();

    let mut playback = finish(&mut net)?;
    assert!(playback.step()?);
    assert_eq!(events(playback.world_mut())[..2], [loads(BUNKER), Spawned(site.door)]);
    assert!(!playback.step()?);
    playback.world_mut().finish_loading_level(site.id);
    playback.world_mut().unload_level(BUNKER);
    assert!(playback.step()?);
    assert_eq!(events(playback.world_mut()), [Removed(guard, TornOff)]);
    assert!(playback.step()?);
    assert_eq!(events(playback.world_mut()).last(), Some(&unloads(BUNKER)));
    assert_eq!(playback.world().actor_count(), 0);
    Ok(())
}
