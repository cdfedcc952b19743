//! Calls and references that meet a level.

use crate::site::*;
use crate::support::*;
use repnet::testing::{ClientHandle, Harness};
use repnet::transport::NetworkConditions;
use std::time::Duration;

#[derive(Default, Replicate)]
struct Quest {
    goal: Option<ActorId>,
}

#[derive(Rpc)]
#[rpc(client, reliable, wait)]
struct Point(ActorId);

/// A client that has joined a server whose bunker has a door.
fn with_door(seed: u64) -> Outcome<(Harness, ClientHandle, ActorId)> {
    let types = Protocol::builder("quests").component::<Quest>().component::<Note>();
    let lossy = NetworkConditions::default().latency(Duration::from_millis(30)).reordering(0.1);
    let protocol = types.rpc::<Point>().rpc::<Tell>().build()?;
    let mut net = Harness::new(&protocol).network(lossy.loss(0.1), seed);
    let client = net.join();
    net.server().load_level(BUNKER)?;
    let door = Site::of(net.server(), BUNKER)?.door;
    play(&mut net, client, 30)?;
    Ok((net, client, door))
}

/// Returns the client's calls and references, in words.
fn play(net: &mut Harness, client: ClientHandle, ticks: usize) -> Outcome<Vec<String>> {
    let mut heard = Vec::new();
    for _ in 0..ticks {
        for is_server in [true, false] {
            let world = if is_server { net.server() } else { net.client(client) };
            while let Some(event) = world.poll_event() {
                match event {
                    Event::LoadLevel(level) => {
                        world.place_in(level.id(), "door", Note(0))?.set_scope(Scope::Always)?;
                        world.finish_loading_level(level.id());
                    }
                    Event::Reference(of) if of.is::<Quest>() => {
                        heard.push(format!("resolves: {}", of.resolves()))
                    }
                    Event::Message(call) => heard.push(match call.args::<Point>() {
                        Some(point) => format!("points: {}", world.contains(point.0)),
                        None => "tells".into(),
                    }),
                    _ => {}
                }
            }
        }
        net.tick();
    }
    Ok(heard)
}

#[test]
fn a_call_that_names_an_actor_in_a_lacking_level_is_unresolved_and_blocks_no_lane() -> Outcome {
    for seed in 1..=3 {
        let (mut net, client, door) = with_door(seed)?;
        net.server().message(To::All, Point(door))?;
        net.server().message(To::All, Tell(1))?;
        // Half of the time that a call waits for an actor which is on its way.
        assert_eq!(play(&mut net, client, 30)?, ["points: false", "tells"]);
    }
    Ok(())
}

#[test]
fn a_reference_into_a_level_resolves_just_while_the_client_has_it() -> Outcome {
    for seed in 1..=3 {
        let (mut net, client, door) = with_door(seed)?;
        net.server().spawn_everywhere(Quest { goal: Some(door) })?;
        assert_eq!(play(&mut net, client, 60)?, [""; 0]);
        net.client(client).load_level(BUNKER)?;
        assert_eq!(play(&mut net, client, 60)?, ["resolves: true"]);
        net.client(client).unload_level(BUNKER);
        assert_eq!(play(&mut net, client, 60)?, ["resolves: false"]);
    }
    Ok(())
}

#[test]
fn a_call_on_an_actor_in_a_level_that_its_owner_lacks_says_so_and_blocks_no_lane() -> Outcome {
    outside(|game, ann, site| {
        game.server().actor_mut(site.door)?.set_owner(ann.controller)?;
        let refusal = game.server().call(site.door, Tell(1)).unwrap_err();
        assert!(matches!(refusal, Error::LacksLevel { level, .. } if level == site.id));
        assert!(refusal.is_race());
        game.server().call(site.door, Shout(2))?;
        // This one was in the map when the call was made.
        let gift = game.server().spawn_for_owner(ann.controller, Note(0))?.id();
        game.server().call(gift, Tell(3))?;
        game.server().actor_mut(gift)?.set_level(site.id)?;
        game.server().call(ann.pawn, Tell(4))?;
        game.expect(ann, &[Ran(4)]);
        Ok(())
    })
}

#[test]
fn the_last_state_and_calls_of_a_level_that_the_server_unloads_come_before_its_end() -> Outcome {
    inside(|game, ann, site| {
        game.server().call(site.door, Shout(1))?;
        game.server().unload_level(BUNKER);
        let gone = [Removed(site.door, Destroyed), Removed(site.vault, Destroyed)];
        game.expect(ann, &[&[Ran(1)], &gone[..], &[unloads(BUNKER)]].concat());
        Ok(())
    })
}

#[test]
fn reliable_calls_that_cross_a_clients_unload_run_before_it_loses_their_actor() -> Outcome {
    inside(|game, ann, site| {
        game.server().actor_mut(site.door)?.set_owner(ann.controller)?;
        game.server().call(site.door, Haul(vec![0; 60_000]))?;
        game.server().call(site.door, Tell(1))?;
        game.world(ann).unload_level(BUNKER);
        game.until_seen(ann, &unloads(BUNKER));
        assert_eq!(game.seen(ann, 0)[..2], [Ran(1), Removed(site.door, OutOfRelevancy)]);
        assert_eq!(game.world(ann).dropped_calls().total(), 0);
        Ok(())
    })
}
