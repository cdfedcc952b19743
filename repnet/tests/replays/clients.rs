//! A client's recording holds what it received, and nothing else.

use crate::script::Script;
use crate::support::*;
use crate::zoo::{self, Flat, Guarded, Notice, Pens, Roar, Whisper};
use repnet::prelude::*;
use repnet::replay::ReplayError;
use repnet::testing::{ClientHandle, Harness};
use repnet::transport::NetworkConditions;
use repnet::{UnknownKind, Warning};
use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

type Outcome = Result<(), Error>;

fn bad() -> NetworkConditions {
    let slow = NetworkConditions::default().latency(Duration::from_millis(50));
    slow.jitter(Duration::from_millis(60)).loss(0.15).reordering(0.1).duplicates(0.05)
}

fn recording_client(protocol: &Protocol) -> (Harness, ClientHandle) {
    let mut net = Harness::new(protocol);
    let ada = net.join();
    net.client_end(ada).start_recording(Vec::new()).unwrap();
    (net, ada)
}

fn stop(net: &mut Harness, client: ClientHandle) -> Vec<u8> {
    net.client_end(client).stop_recording().unwrap().into_writer().unwrap()
}

/// The world after the last tick of a file.
fn last_world(protocol: &Protocol, file: &[u8]) -> Snapshot {
    let mut playback = play(protocol, file);
    while playback.step().unwrap() {}
    events(playback.world_mut());
    assert_eq!(Vec::from_iter(playback.differences()), [""; 0]);
    snapshot(playback.world_mut())
}

#[test]
fn every_tick_of_a_clients_replay_is_what_that_client_held() -> Outcome {
    let (mut net, mut script) = (Harness::new(&zoo::protocol()), Script::new(1, false));
    let (ada, mut states) = (net.join(), Vec::new());
    for tick in 0..200 {
        if tick == 50 {
            net.client_end(ada).start_recording(Vec::new())?;
        }
        script.play(net.server())?;
        net.tick();
        net.client_events(ada);
        states.push((net.client(ada).tick(), snapshot(net.client(ada))));
    }
    let file = stop(&mut net, ada);
    assert!(open(&file).verify()?.calls > 10);
    let mut playback = play(&zoo::protocol(), &file);
    for (tick, state) in &states[49..] {
        seek(&mut playback, tick.get());
        // A removal that waited for a call is put back to when the actor ended.
        let shown = snapshot(playback.world_mut());
        assert!(shown.iter().all(|(id, actor)| state.get(id) == Some(actor)), "at {tick}");
        assert!(state.len() - shown.len() <= 2, "at {tick}");
    }
    Ok(())
}

#[test]
fn over_a_bad_network_each_actor_is_recorded_as_the_server_had_it_in_a_tick_up_to_then() -> Outcome
{
    for seed in 0..3 {
        let mut net = Harness::new(&zoo::protocol()).network(bad(), seed);
        let (ada, mut script) =
            (net.connect(Client::builder(&zoo::protocol())), Script::new(seed, false));
        net.client_end(ada).start_recording(Vec::new())?;
        net.client_end(ada).keep_recent(Duration::from_secs(1))?;
        let mut states = vec![Snapshot::new()];
        for tick in 0..260 {
            if tick < 180 {
                script.play(net.server())?;
            }
            net.tick();
            net.client_events(ada);
            states.push(snapshot(net.server()));
            if tick % 70 == 69 {
                open(net.client_end(ada).clip()?.as_bytes()).verify()?;
            }
        }
        let (clip, file) = (net.client_end(ada).clip()?, stop(&mut net, ada));
        assert_eq!(last_world(&zoo::protocol(), &file), snapshot(net.client(ada)));
        assert_eq!(last_world(&zoo::protocol(), clip.as_bytes()), snapshot(net.client(ada)));

        let (mut replay, mut checked) = (open(&file), 0);
        while replay.step()? {
            let past = &states[..=replay.tick().get() as usize];
            for (id, actor) in typeless_snapshot(&replay) {
                // The last state of one that has ended is in no snapshot.
                let lives_on = states[past.len()..].iter().all(|state| state.contains_key(&id));
                let has_had = past.iter().rev().any(|state| state.get(&id) == Some(&actor));
                assert!(has_had || !lives_on, "seed {seed}: {id} at {}", replay.tick());
                checked += usize::from(has_had);
            }
        }
        assert!(checked > 1000, "{checked}");
    }
    Ok(())
}

#[test]
fn a_collection_that_is_added_empty_loses_its_defaults_items_on_the_client_too() -> Outcome {
    let (mut net, ada) = recording_client(&zoo::protocol());
    let actor = net.server().spawn_everywhere(Flat::default())?.id();
    net.run(3);
    let empty = Pens { queue: NetList::new(), ..Pens::default() };
    net.server().actor_mut(actor)?.insert(empty.clone())?;
    net.run(3);
    assert_eq!(net.client(ada).get::<Pens>(actor)?, &empty);
    assert_eq!(last_world(&zoo::protocol(), &stop(&mut net, ada)), snapshot(net.client(ada)));
    Ok(())
}

#[test]
fn it_holds_no_field_that_was_withheld_and_no_actor_that_was_not_relevant() -> Outcome {
    let (mut net, ada) = recording_client(&zoo::protocol());
    let all = |n| Guarded {
        owner: n,
        skip_owner: n,
        viewed: n,
        replay: n,
        skip_replay: n,
        never: n,
        group: n,
        ..Guarded::default()
    };
    let (player, server) = (net.player(ada), net.server());
    let (own, other) = (server.spawn(all(1))?.id(), server.spawn_everywhere(all(2))?.id());
    let unseen = server.spawn(all(3))?.set_scope(Scope::Nobody)?.id();
    server.possess(player, own)?;
    net.run(5);
    net.client_end(ada).keep_recent(Duration::from_secs(5))?;
    net.server().get_mut::<Guarded>(other)?.owner = 9;
    net.run(5);

    let clip = net.client_end(ada).clip()?;
    for file in [&stop(&mut net, ada)[..], clip.as_bytes()] {
        let mut playback = play(&zoo::protocol(), file);
        loop {
            assert!(playback.replay().actor(unseen).is_none());
            if !playback.step()? {
                break;
            }
        }
        let fields = |actor| in_words(&playback.replay().actor(actor).unwrap().reflect());
        for withheld in [" owner:", "viewed:", " replay:", "never:", "group:"] {
            assert!(!fields(other).contains(withheld), "{}", fields(other));
        }
        assert!(fields(own).contains(" owner: 1") && !fields(own).contains("skip_owner"));
        for actor in [own, other] {
            assert_eq!(playback.world().get::<Guarded>(actor)?, net.client(ada).get(actor)?);
            assert_eq!(playback.world().actor(actor)?.local_role(), Role::SimulatedProxy);
        }
    }
    Ok(())
}

#[test]
fn it_holds_multicasts_and_no_call_that_was_for_this_player() -> Outcome {
    let (mut net, ada) = recording_client(&zoo::protocol());
    let (player, pawn) = (net.player(ada), net.server().spawn(Flat::default())?.id());
    net.server().possess(player, pawn)?;
    net.server().call(pawn, Roar { volume: 1.5, at: Some(pawn) })?;
    net.server().call(pawn, Whisper)?;
    net.server().message(To::Player(player), Notice("you died".into()))?;
    net.run(5);
    let mut playback = play(&zoo::protocol(), &stop(&mut net, ada));
    while playback.step()? {}
    let calls = events(playback.world_mut()).into_iter().filter_map(|event| match event {
        Event::Call(call) | Event::Message(call) => Some(call.into_args::<Roar>()),
        _ => None,
    });
    assert_eq!(Vec::from_iter(calls), [Some(Roar { volume: 1.5, at: Some(pawn) })]);
    Ok(())
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Hand {
    #[net(when = OwnerOnly, reset)]
    card: u8,
}

#[test]
fn a_field_that_is_reset_follows_the_clients_own_conditions() -> Outcome {
    let protocol = Protocol::builder("cards").component::<Hand>().build()?;
    let (mut net, ada) = recording_client(&protocol);
    let (player, hand) = (net.player(ada), net.server().spawn_everywhere(Hand { card: 7 })?.id());
    let (controller, mut held) = (net.server().player(player)?.controller(), Vec::new());
    for owner in [None, controller, None, controller] {
        net.server().actor_mut(hand)?.set_owner(owner)?;
        net.tick();
        held.push(net.client(ada).get::<Hand>(hand)?.card);
    }
    let mut playback = play(&protocol, &stop(&mut net, ada));
    let played = [(); 4].map(|()| {
        step(&mut playback);
        playback.world().get::<Hand>(hand).unwrap().card
    });
    assert_eq!((played, held), ([0, 7, 0, 7], vec![0, 7, 0, 7]));
    Ok(())
}

#[test]
fn an_actor_that_leaves_relevancy_is_not_destroyed_and_can_return() -> Outcome {
    let (mut net, ada) = recording_client(&zoo::protocol());
    let actor = net.server().spawn(Flat::default())?.id();
    for scope in [Scope::Always, Scope::Nobody, Scope::Always] {
        net.server().actor_mut(actor)?.set_scope(scope)?;
        net.run(200);
    }
    net.server().destroy(actor)?;
    net.run(3);
    let mut playback = play(&zoo::protocol(), &stop(&mut net, ada));
    while playback.step()? {}
    let story = events(playback.world_mut()).into_iter().filter_map(|event| match event {
        Event::Spawned(it) if it.actor() == actor => Some("Spawned".to_owned()),
        Event::Removed(it) if it.actor() == actor => Some(format!("{:?}", it.reason())),
        _ => None,
    });
    assert_eq!(Vec::from_iter(story), ["Spawned", "OutOfRelevancy", "Spawned", "Destroyed"]);
    Ok(())
}

#[test]
fn a_client_of_an_older_revision_records_what_it_knows() -> Outcome {
    #[derive(Replicate, Default)]
    #[net(since = 2)]
    struct Drone;

    let builder = Protocol::builder("cards").revision(2).component::<Hand>().component::<Drone>();
    let protocol = builder.build()?;
    let (mut net, old) = (Harness::new(&protocol), protocol.at_revision(1)?);
    let ada = net.connect(Client::builder(&old));
    net.client_end(ada).keep_recent(Duration::from_secs(5))?;
    let drone = net.server().spawn_everywhere(Drone)?.insert(Hand::default())?.id();
    net.run(30);
    let mut cam = net.client_end(ada).clip()?.play(&old)?;
    while cam.step()? {}
    assert!(
        cam.world().get::<UnknownKind>(drone).is_ok() && cam.world().get::<Hand>(drone).is_ok()
    );
    Ok(())
}

/// A disk with so much room.
#[derive(Clone)]
struct Disk(Arc<Mutex<Vec<u8>>>, usize);

impl Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut file = self.0.lock().unwrap();
        let fits = &bytes[..bytes.len().min(self.1 - file.len())];
        file.write(fits)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_client_that_is_dropped_leaves_a_whole_file() -> Outcome {
    let (mut net, disk) = (Harness::new(&zoo::protocol()), Disk(Arc::default(), usize::MAX));
    let ada = net.join();
    net.client_end(ada).start_recording(disk.clone())?;
    let actor = net.server().spawn_everywhere(Flat::default())?.id();
    net.tick();
    drop(net);
    let file = disk.0.lock().unwrap();
    assert!(
        !open(&file).is_cut_short() && last_world(&zoo::protocol(), &file).contains_key(&actor)
    );
    Ok(())
}

#[test]
fn a_full_disk_stops_the_recording_and_not_the_kill_cam() -> Outcome {
    for room in [0, 4000] {
        let (mut net, mut script) = (Harness::new(&zoo::protocol()), Script::new(1, true));
        let ada = net.connect(Client::builder(&zoo::protocol()));
        net.client_end(ada).start_recording(Disk(Arc::default(), room))?;
        net.client_end(ada).keep_recent(Duration::from_secs(1))?;
        for _ in 0..120 {
            script.play(net.server())?;
            net.tick();
        }
        let is_stop = |it: &&Event| matches!(it, Event::Warning(Warning::RecordingStopped { .. }));
        assert_eq!(net.client_events(ada).iter().filter(is_stop).count(), 1);
        let held = snapshot(net.client(ada));
        let client = net.client_end(ada);
        assert!(!client.is_recording());
        assert!(matches!(client.stop_recording(), Err(ReplayError::Write(_))));
        assert_eq!(last_world(&zoo::protocol(), client.clip()?.as_bytes()), held);
    }
    Ok(())
}

#[test]
fn misuse_says_what_is_wrong() -> Outcome {
    let mut net = Harness::new(&zoo::protocol());
    assert!(matches!(net.server_end().clip(), Err(ReplayError::NotRecording)));
    net.server_end().keep_recent(Duration::MAX)?;
    assert!(matches!(net.server_end().clip(), Err(ReplayError::Empty)));

    let ada = net.connect(Client::builder(&zoo::protocol()));
    let client = net.client_end(ada);
    assert!(matches!(client.clip(), Err(ReplayError::NotRecording)));
    assert!(matches!(client.stop_recording(), Err(ReplayError::NotRecording)));
    client.keep_recent(Duration::MAX)?;
    client.start_recording(Vec::new())?;
    assert!(client.is_recording() && client.recent_length() == Duration::MAX);
    assert!(matches!(client.start_recording(Vec::new()), Err(ReplayError::AlreadyRecording)));
    assert!(matches!(client.clip(), Err(ReplayError::Empty)));
    assert!(matches!(client.stop_recording(), Err(ReplayError::Empty)));

    net.run(20);
    assert!(net.client_end(ada).clip().is_ok() && net.server_end().clip().is_ok());
    net.client_end(ada).keep_recent(Duration::ZERO)?;
    assert!(matches!(net.client_end(ada).clip(), Err(ReplayError::NotRecording)));
    Ok(())
}
