//! Steps that spawn and destroy.

use crate::game::*;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Told {
    Spawned,
    Confirmed,
    Rejected,
    Removed,
}

pub(crate) const LIVED: [Told; 3] = [Told::Spawned, Told::Confirmed, Told::Removed];
pub(crate) const NEVER_WAS: [Told; 3] = [Told::Spawned, Told::Rejected, Told::Removed];

/// What a machine has been told of each actor that a step spawned.
pub(crate) fn stories(rink: &mut Rink, on: impl Into<Machine>) -> BTreeMap<ActorId, Vec<Told>> {
    let mut stories = BTreeMap::<_, Vec<_>>::new();
    for event in &rink.rules(on).events {
        let (actor, told) = match event {
            Event::Spawned(it) => (it.actor(), Told::Spawned),
            Event::SpawnConfirmed(it) => (it.actor(), Told::Confirmed),
            Event::SpawnRejected(it) => (it.actor(), Told::Rejected),
            Event::Removed(it) => (it.actor(), Told::Removed),
            _ => continue,
        };
        stories.entry(actor).or_default().push(told);
    }
    stories.retain(|actor, _| actor.to_string().starts_with("predicted"));
    stories
}

pub(crate) fn fire(rink: &mut Rink, on: impl Into<Machine>, volley: u8, fuel: u8) {
    let push = &mut rink.rules(on).push;
    (push.volley, push.fuel) = (volley, fuel);
}

pub(crate) fn rockets(world: &World) -> Vec<(ActorId, [f32; 2])> {
    let mut rockets = Vec::from_iter(world.iter::<Rocket>().map(|(id, rocket)| (id, rocket.at)));
    rockets.sort_by_key(|(id, _)| *id);
    rockets
}

fn alone() -> (Rink, Guest) {
    let mut rink = Rink::new(slow(), 1);
    let ada = rink.join([0.0, 0.0]);
    rink.settle();
    (rink, ada)
}

#[test]
fn a_client_has_the_actor_at_once_and_it_becomes_the_servers_with_no_jump() -> Outcome {
    let (mut rink, ada) = alone();
    fire(&mut rink, ada, 1, 40);
    let frames = rink.watch(ada, 25, |world| {
        let [(rocket, at)] = rockets(world)[..] else { panic!("{:?}", rockets(world)) };
        (rocket, at[0], world.interpolated::<Rocket>(rocket).unwrap().at[0])
    });
    let (rocket, first, _) = frames[0];
    assert_eq!(first, ROCKET_STRIDE);
    assert!(frames.iter().all(|frame| frame.0 == rocket));
    let (least, most) = strides(&Vec::from_iter(frames.iter().map(|frame| frame.2)));
    assert!(least > 0.9 * ROCKET_STRIDE && most < 1.1 * ROCKET_STRIDE, "{frames:?}");
    assert_eq!(rink.server().actor(rocket)?.instigator(), Some(ada.pawn));
    assert_eq!(rink.world(ada).actor(rocket)?.instigator(), Some(ada.pawn));
    rink.run(40);
    assert_eq!(stories(&mut rink, ada), [(rocket, LIVED.into())].into());
    assert_eq!(rink.rules(ada).corrections.len(), 0);
    let others = rink.rules(ada).events.iter().filter(|it| !matches!(it, Event::Reference(_)));
    assert_eq!(others.count(), LIVED.len(), "the library's own bookkeeping is no event");
    Ok(())
}

#[test]
fn an_id_follows_from_the_player_the_tick_and_the_order() {
    let mut rink = Rink::new(slow(), 1);
    let guests = [0.0, 5.0].map(|x| rink.join([x, 0.0]));
    rink.share(&guests);
    rink.rules(Machine::Server).relays = true;
    rink.settle();
    guests.into_iter().for_each(|guest| fire(&mut rink, guest, 3, 60));
    rink.run(1);
    let own = guests.map(|guest| {
        let tick = rink.rules(guest).ran.last().unwrap().tick();
        [0, 1, 2].map(|order| ActorId::predicted(guest.player, tick, order))
    });
    rink.run(20);
    for (guest, own) in guests.into_iter().zip(own) {
        for (lane, rocket) in (1u8..).zip(own) {
            let [here, there] = [guest.into(), Machine::Server].map(|on| {
                let world = rink.world(on);
                (
                    world.get::<Rocket>(rocket).unwrap().at[1],
                    world.actor(rocket).unwrap().instigator(),
                )
            });
            assert_eq!([here, there], [(lane.into(), Some(guest.pawn)); 2]);
        }
        let stories = stories(&mut rink, guest);
        assert_eq!((stories.len(), rockets(rink.world(guest)).len()), (6, 6));
        for (rocket, story) in stories {
            assert_eq!(story, LIVED[..1 + usize::from(own.contains(&rocket))]);
        }
    }
}

#[test]
fn a_rerun_of_the_shot_finds_the_same_rocket_and_does_not_throw_it_ahead() -> Outcome {
    let (mut rink, ada) = alone();
    fire(&mut rink, ada, 1, 40);
    rink.server().get_mut::<Disc>(ada.pawn)?.at[0] = 0.1;
    let frames = rink.watch(ada, 20, rockets);
    assert!(rink.rules(ada).reruns.iter().sum::<usize>() > 0);
    for (flown, frame) in (1u8..).zip(&frames) {
        let [(rocket, [x, _])] = frame[..] else { panic!("{frames:?}") };
        let off = x - f32::from(flown) * ROCKET_STRIDE;
        assert!(rocket == frames[0][0].0 && (-0.01..0.11).contains(&off), "{frames:?}");
    }
    assert_eq!(Vec::from_iter(stories(&mut rink, ada).into_values()), [&LIVED[..2]]);
    Ok(())
}

#[test]
fn a_spawn_that_the_server_does_not_make_is_rejected_once() -> Outcome {
    let (mut rink, ada) = alone();
    fire(&mut rink, ada, 2, 40);
    rink.server().get_mut::<Disc>(ada.pawn)?.is_jammed = true;
    let mut counts = rink.watch(ada, 30, |world| rockets(world).len());
    counts.dedup();
    assert_eq!(counts, [2, 0]);
    assert_eq!(Vec::from_iter(stories(&mut rink, ada).into_values()), [NEVER_WAS; 2]);
    Ok(())
}

#[test]
fn a_spawn_that_the_client_did_not_foresee_comes_as_any_other() -> Outcome {
    let (mut rink, ada) = alone();
    let mut rules = Rules::default();
    let spawned = rink.server().simulate(|world, step: &Step<Push>| {
        world.spawn_predicted(Rocket { fuel: 30, ..Rocket::default() })?;
        repnet::Simulation::step(&mut rules, world, step)
    });
    spawned?;
    rink.run(50);
    assert_eq!(
        Vec::from_iter(stories(&mut rink, ada).into_values()),
        [[Told::Spawned, Told::Removed]]
    );
    Ok(())
}

#[test]
fn a_spawn_of_another_kind_than_the_servers_is_rejected_and_replaced() -> Outcome {
    let (mut rink, ada) = alone();
    fire(&mut rink, ada, 1, 40);
    rink.run(1);
    let (rocket, tick) =
        (rockets(rink.world(ada))[0].0, rink.rules(ada).ran.last().unwrap().tick());
    while rink.server().tick() < tick {
        rink.run(1);
    }
    rink.server().simulate(|world, _: &Step<Push>| {
        world.spawn_predicted(Coin)?.unwrap().set_scope(Scope::Always).map(drop)
    })?;
    rink.run(20);
    assert_eq!(stories(&mut rink, ada)[&rocket], [&NEVER_WAS[..], &[Told::Spawned]].concat());
    assert!(rink.world(ada).actor(rocket)?.is::<Coin>() && rockets(rink.world(ada)).is_empty());
    Ok(())
}

#[test]
fn a_rocket_that_dies_before_it_is_confirmed_has_one_outcome_and_does_not_come_back() {
    for fuel in 1..12 {
        let (mut rink, ada) = alone();
        fire(&mut rink, ada, 1, fuel);
        let counts = rink.watch(ada, 30, |world| rockets(world).len());
        assert!(
            counts.iter().copied().eq((1..=30).map(|tick| usize::from(tick < fuel))),
            "{counts:?}"
        );
        assert_eq!(Vec::from_iter(stories(&mut rink, ada).into_values()), [LIVED], "{fuel}");
    }
}

#[test]
fn on_a_bad_network_each_shot_is_confirmed_if_and_only_if_the_server_made_it() -> Outcome {
    for (seed, budget) in [(1, 100_000), (3, 2_500)] {
        let server = Server::builder(&protocol()).budget(budget).own_events(true);
        let mut rink = Rink::around(Harness::with_server(server).network(rough(), seed));
        let guests = [0.0, 5.0].map(|y| rink.join([0.0, y]));
        rink.share(&guests);
        rink.rules(Machine::Server).relays = true;
        rink.settle();
        for tick in 0..400u32 {
            for guest in guests {
                rink.server().get_mut::<Disc>(guest.pawn)?.is_jammed = tick % 50 > 40;
                fire(&mut rink, guest, (tick % 3) as u8, 1 + (tick * 7 % 19) as u8);
            }
            rink.run(1);
        }
        // A short budget is seconds behind.
        rink.run(300);
        let made = stories(&mut rink, Machine::Server);
        for guest in guests {
            let (stories, mut outcomes) = (stories(&mut rink, guest), [0; 2]);
            for (rocket, story) in stories.into_iter().filter(|(_, story)| story.len() != 2) {
                let was_made = made.contains_key(&rocket);
                assert_eq!(
                    story,
                    if was_made { LIVED } else { NEVER_WAS },
                    "{rocket}, seed {seed}"
                );
                outcomes[usize::from(was_made)] += 1;
            }
            assert!(outcomes[0] > 10 && outcomes[1] > 100, "{outcomes:?}, seed {seed}");
            assert_eq!(rockets(rink.world(guest)), []);
        }
    }
    Ok(())
}

#[test]
fn another_players_trigger_that_is_guessed_to_be_held_leaves_no_phantom() {
    let mut rink = Rink::new(slow(), 1);
    let [ada, bob] = [0.0, 5.0].map(|y| rink.join([0.0, y]));
    rink.share(&[ada]);
    rink.rules(Machine::Server).relays = true;
    rink.settle();
    fire(&mut rink, bob, 1, 60);
    let mut counts = rink.watch(ada, 30, |world| rockets(world).len());
    counts.dedup();
    assert_eq!(counts, [0, 1]);
    let guessed_shot = |ran: &Ran| {
        matches!(
            ran,
            Ran::Player { input: Some(Push { volley: 1, .. }), guess_age_ticks: Some(_), .. }
        )
    };
    assert!(rink.rules(ada).ran.iter().any(guessed_shot));
    assert_eq!(Vec::from_iter(stories(&mut rink, ada).into_values()), [[Told::Spawned]]);
}

#[test]
fn a_destroy_hides_the_actor_until_the_server_agrees_or_does_not() -> Outcome {
    for (seed, is_jammed) in (0..12).flat_map(|seed| [(seed, false), (seed, true)]) {
        let mut rink = Rink::new(rough().loss(0.05), seed);
        let (ada, coin) = (rink.join([0.0, 0.0]), rink.server().spawn_everywhere(Coin)?.id());
        rink.settle();
        rink.rules(ada).push.grab = Some(coin);
        // A correction reruns the step that took it.
        *rink.server().get_mut::<Disc>(ada.pawn)? =
            Disc { speed: 1.0, is_jammed, ..Disc::default() };
        let mut seen = rink.watch(ada, 40, |world| {
            (world.contains(coin), world.get::<Disc>(ada.pawn).unwrap().coins)
        });
        seen.dedup();
        let seen = seen.strip_prefix(&[(true, 0)]).unwrap_or(&seen);
        let removals =
            rink.rules(ada).events.iter().filter(|it| matches!(it, Event::Removed(_))).count();
        match is_jammed {
            false => assert_eq!((seen, removals), (&[(false, 1)][..], 1), "seed {seed}"),
            true => assert_eq!((seen, removals), (&[(false, 1), (true, 0)][..], 0), "seed {seed}"),
        }
    }
    Ok(())
}

#[test]
fn an_actor_that_the_server_has_ended_does_not_come_back_from_a_step_that_hid_it() -> Outcome {
    let mut net = Harness::new(&protocol());
    let (ada, [mut hers, mut servers]) = (net.join(), [(); 2].map(|()| Rules::default()));
    let (player, world) = (net.player(ada), net.server());
    let (pawn, coin) = (world.spawn(Disc::default())?.id(), world.spawn_everywhere(Coin)?.id());
    world.possess(player, pawn)?;
    let mut seen = Vec::new();
    for tick in 0..60 {
        match tick {
            ..30 => drop(net.client_events(ada)),
            30 => net.server().destroy(coin)?,
            _ => {}
        }
        let push = Push { grab: (tick == 35).then_some(coin), ..Push::default() };
        net.client(ada).give_input(|_, _| push)?;
        net.client(ada).simulate_with(&mut hers)?;
        net.server().simulate_with(&mut servers)?;
        net.tick();
        seen.push(net.client(ada).contains(coin));
    }
    assert!(seen[34] && !seen[35..].contains(&true), "{seen:?}");
    Ok(())
}

#[test]
fn a_spawn_that_cannot_be_predicted_is_an_error_that_says_why() -> Outcome {
    let (mut rink, ada) = alone();
    for on in [ada.into(), Machine::Server] {
        let world = rink.world(on);
        assert!(matches!(world.spawn_predicted(Coin), Err(Error::OutsideStep { .. })));
        assert!(matches!(world.destroy_predicted(ada.pawn), Err(Error::OutsideStep { .. })));
    }
    let flood = rink.server().simulate(|world, _: &Step<Push>| {
        (0..257).try_for_each(|_| world.spawn_predicted(Coin).map(drop))
    });
    assert!(matches!(flood, Err(Error::OverLimit { actual: 257, limit: 256, .. })));

    let plain = Protocol::builder("plain").component::<Coin>();
    let error = Harness::new(&plain.build()?).server().spawn_predicted(Coin).map(drop).unwrap_err();
    assert!(error.to_string().contains("predicted_spawns"), "{error}");
    let error = Protocol::builder("mute").predicted_spawns().build().unwrap_err();
    assert!(error.to_string().contains("needs an `input`"), "{error}");
    Ok(())
}

#[test]
fn a_world_step_spawns_for_a_player_what_that_players_own_step_would() -> Outcome {
    /// Spawns two for every player in one tick.
    struct Volley(Tick, Vec<(PlayerId, ActorId)>);

    impl repnet::Simulation for Volley {
        type Input = u8;
        type Saved = ();

        fn step(&mut self, _: &mut World, _: &Step<u8>) -> Outcome {
            Ok(())
        }

        fn step_world(&mut self, world: &mut World, step: &repnet::WorldStep<'_>) -> Outcome {
            let players = Vec::from_iter(world.players().map(|player| player.id()));
            for player in players.repeat(2).into_iter().filter(|_| step.tick() == self.0) {
                let rocket = world.spawn_predicted_for(player, Rocket::default())?;
                self.1.extend(rocket.map(|rocket| (player, rocket.id())));
            }
            Ok(())
        }
    }

    let protocol = Protocol::builder("volley").component::<Rocket>().input::<u8>();
    let mut net = Harness::new(&protocol.predicted_spawns().build()?).network(slow(), 1);
    let [ada, _bob] = [net.join(), net.join()];
    let (player, tick) = (net.player(ada), net.server().tick() + 60);
    let outside = net.server().spawn_predicted_for(player, Rocket::default()).map(drop);
    assert!(matches!(outside, Err(Error::OutsideStep { .. })));

    let [mut on_server, mut on_client] = [(); 2].map(|()| Volley(tick, Vec::new()));
    let mut confirmed = Vec::new();
    for _ in 0..90 {
        net.server().simulate_with(&mut on_server)?;
        net.client(ada).give_input(|_, _| 0_u8)?;
        net.client(ada).simulate_with(&mut on_client)?;
        net.tick();
        confirmed.extend(net.client_events(ada).into_iter().filter_map(|event| match event {
            Event::SpawnConfirmed(spawn) => Some((player, spawn.actor())),
            _ => None,
        }));
    }
    assert_eq!(on_server.1.len(), 4);
    on_server.1.retain(|&(of, _)| of == player);
    assert_eq!((&on_client.1[..2], &confirmed), (&on_server.1[..], &on_server.1));
    Ok(())
}
