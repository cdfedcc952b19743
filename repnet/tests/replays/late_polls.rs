//! Much playing and seeking between two polls.

use crate::support::*;
use repnet::prelude::*;
use repnet::replay::Playback;
use repnet::testing::Harness;
use std::time::Duration;

#[derive(Replicate, Default)]
struct Door(u32);

#[derive(Rpc)]
#[rpc(multicast, reliable)]
struct Shout;

fn protocol() -> Protocol {
    Protocol::builder("inn").component::<Door>().rpc::<Shout>().build().unwrap()
}

fn playback(protocol: &Protocol, net: &mut Harness) -> Playback<File> {
    play(protocol, &finish(net))
}

#[test]
fn seeks_between_two_polls_around_a_placed_actors_life() {
    let mut net = Harness::new(&protocol());
    net.server_end().start_recording(Vec::new()).unwrap();
    net.run(10);
    let door = net.server().place("door", Door(1)).unwrap().id();
    net.run(10);
    net.server().destroy(door).unwrap();
    net.run(10);
    let mut playback = playback(&protocol(), &mut net);
    for tick in [15, 5, 15, 25, 15] {
        playback.seek(Tick::new(tick)).unwrap();
    }
    for event in events(playback.world_mut()) {
        match event {
            Event::Spawned(spawned) => assert_eq!(spawned.actor(), door),
            Event::Removed(removed) => assert_eq!(removed.actor(), door),
            _ => {}
        }
    }
    assert_eq!(playback.world().actor_count(), 1);
}

fn bytes_kept_by_one_advance(ticks: u32) -> i64 {
    let mut net = Harness::new(&protocol());
    net.server_end().start_recording(Vec::new()).unwrap();
    (0..200).for_each(|_| _ = net.server().spawn_everywhere(Door(0)).unwrap());
    for _ in 0..ticks {
        net.server().iter_mut::<Door>().for_each(|(_, mut door)| door.0 += 1);
        net.tick();
    }
    let mut playback = playback(&protocol(), &mut net);
    playback.set_speed(1000.0).unwrap();
    playback.advance(Duration::ZERO).unwrap();
    let kept = allocation_counter::measure(|| playback.advance(Duration::from_secs(1)).unwrap());
    assert!(playback.is_finished());
    kept.bytes_current
}

#[test]
fn fast_forward_takes_memory_by_actors_and_not_by_ticks() {
    let (short, long) = (bytes_kept_by_one_advance(100), bytes_kept_by_one_advance(2000));
    assert!(long < short + 100_000, "100 ticks keep {short} B, and 2,000 keep {long} B");
}

#[test]
fn bursts_that_end_on_either_side_of_a_trim() {
    for phase in 122..131 {
        let server = Server::builder(&protocol()).local_player("").check_distance_every(3);
        let mut net = Harness::with_server(server);
        net.server_end().start_recording(Vec::new()).unwrap();
        let [ada, bob] = [net.join(), net.join()];
        let burst = Vec::from_iter((0..300).map(|at| {
            let door = net.server().spawn_everywhere(Door(at)).unwrap().id();
            net.server().call(door, Shout).map(|_| door).unwrap()
        }));
        while net.server().tick().get() < 420 {
            let tick = net.server().tick().get();
            net.freeze(bob, (100..300).contains(&tick));
            if tick == phase {
                for &door in &burst {
                    net.server().call(door, Shout).unwrap();
                    net.server().destroy(door).unwrap();
                }
            }
            if tick == 270 {
                (0..50).for_each(|_| _ = net.server().spawn_everywhere(Door(1)).unwrap());
            }
            let poll = |world: &mut World| {
                events(world);
                Ok::<_, Error>(())
            };
            net.play(poll).unwrap();
        }
        let mut playback = playback(&protocol(), &mut net);
        while playback.step().unwrap() {
            events(playback.world_mut());
        }
        assert_eq!(playback.world().iter::<Door>().count(), 50);
        assert_eq!([ada, bob].map(|it| net.client(it).iter::<Door>().count()), [50; 2]);
    }
}
