//! Whether a rewind gives what was drawn, and what it says when it cannot.

use crate::rig::{FAST, Rig, lossless, ms};
use oorandom::Rand32;
use repnet::prelude::*;
use repnet::testing::Harness;
use repnet::transport::NetworkConditions;
use repnet::{Limits, PlayerStats, Warning};

#[derive(Replicate, Clone, Default)]
struct Drone {
    #[net(location, step = 0.001, interpolate)]
    at: [f32; 2],
}

#[derive(Replicate, Clone, Default)]
struct Stance(#[net(interpolate)] bool);

#[derive(Rpc)]
#[rpc(server, reliable)]
struct Fire(f32, bool);

#[derive(Value)]
struct Aim(Option<f32>);

/// In each tick a client aims at where it draws a target.
#[derive(Clone)]
struct Range {
    server: fn(ServerBuilder) -> ServerBuilder,
    network: NetworkConditions,
    /// Other actors, which all move.
    crowd: usize,
    /// Where the target is in a tick, and whether the client may see it.
    path: fn(u32) -> f32,
    is_shown: fn(u32) -> bool,
    shots: std::ops::Range<u32>,
}

#[derive(Debug, Default)]
struct Score {
    /// How far from each aim the server's rewind puts the target.
    misses: Vec<f32>,
    cut_short: u64,
    stats: PlayerStats,
    warnings: Vec<Warning>,
}

fn slow(one_way_ms: u64) -> NetworkConditions {
    NetworkConditions::default().latency(ms(one_way_ms))
}

impl Range {
    fn open() -> Self {
        let (path, is_shown) = (|tick| 0.2 * tick as f32, |_| true);
        Self { server: |it| it, network: slow(50), crowd: 0, path, is_shown, shots: 0..300 }
    }

    fn crowded() -> Self {
        Self { server: |it| it.budget(10_000), crowd: 300, shots: 150..300, ..Self::open() }
    }

    fn shoot(self) -> Score {
        let protocol = Protocol::builder("range").component::<Drone>().input::<Aim>().build();
        let server = (self.server)(Server::builder(&protocol.unwrap()));
        let mut net = Harness::with_server(server).network(self.network, 1);
        let guest = net.join();
        let player = net.player(guest);
        let mut spawn = || net.server().spawn_everywhere(Drone::default()).unwrap().id();
        let (target, mut score, mut dice) = (spawn(), Score::default(), Rand32::new(1));
        (0..self.crowd).for_each(|_| _ = spawn());
        for tick in 0..self.shots.end {
            net.server().set_override(player, target, (self.is_shown)(tick)).unwrap();
            for (id, mut drone) in net.server().iter_mut::<Drone>() {
                let wandered = drone.at[0] + dice.rand_float();
                drone.at[0] = if id == target { (self.path)(tick) } else { wandered };
            }
            net.play(|world| score.play(world, target, self.shots.contains(&tick))).unwrap();
        }
        score.stats = net.server_end().player_stats(player).unwrap();
        assert_eq!(net.server_end().stats().players, score.stats);
        assert!(score.misses.len() > 50);
        score
    }
}

impl Score {
    fn play(&mut self, world: &mut World, target: ActorId, shoots: bool) -> Result<(), Error> {
        while let Some(event) = world.poll_event() {
            if let Event::Warning(warning) = event {
                self.warnings.push(warning);
            }
        }
        let drawn = world.interpolated::<Drone>(target).ok().filter(|_| shoots);
        world.give_input(|_, _| Aim(drawn.as_ref().map(|drone| drone.at[0])))?;
        let judge = |world: &mut World, step: &Step<Aim>| {
            if let Some(&Aim(Some(x))) = step.input().filter(|_| world.is_authority()) {
                self.misses.push((world.rewind::<Drone>(target, step.seen())?.at[0] - x).abs());
                let exact = world.rewind_exact::<Drone>(target, step.seen());
                self.cut_short += u64::from(matches!(exact, Err(Error::OutOfReach { .. })));
            }
            Ok(())
        };
        world.simulate(judge).map(drop)
    }

    /// A shot is wide if it is more than 5 cm off.
    #[track_caller]
    fn assert_wide_at_most(&self, percent: usize) {
        let wide = self.misses.iter().filter(|&&by| by > 0.05).count();
        assert!(100 * wide <= percent * self.misses.len(), "{wide} wide: {self:.2?}");
    }

    #[track_caller]
    fn assert_all_hit(&self) {
        self.assert_wide_at_most(0);
        assert!(self.stats.clamped_rewinds == 0 && self.warnings.is_empty(), "{self:.2?}");
    }
}

#[test]
fn a_shot_at_the_drawn_place_of_an_actor_that_waits_for_the_budget_hits() {
    Range::crowded().shoot().assert_all_hit();
}

#[test]
fn a_shot_at_the_drawn_place_of_an_actor_that_has_just_entered_hits() {
    Range { is_shown: |tick| tick >= 100, ..Range::open() }.shoot().assert_all_hit();
    Range { is_shown: |tick| tick >= 160, ..Range::crowded() }.shoot().assert_all_hit();
}

#[test]
fn a_shot_at_an_actor_that_keeps_entering_hits_through_loss_and_reordering() {
    let network = slow(50).jitter(ms(20)).loss(0.1).reordering(0.05);
    let is_shown = |tick| tick % 30 < 12;
    let range = Range { network, is_shown, shots: 100..1000, ..Range::open() };
    range.shoot().assert_wide_at_most(2);
}

#[test]
fn an_actor_that_waits_is_rewound_to_the_line_that_was_drawn_and_not_to_its_path() {
    Range { path: |tick| (tick as f32 * 0.4).sin() * 2.0, ..Range::crowded() }
        .shoot()
        .assert_all_hit();
}

#[test]
fn an_actor_that_waits_is_hit_as_it_stops_and_starts() {
    let path = |tick: u32| 0.2 * (tick / 100 * 40 + (tick % 100).min(40)) as f32;
    Range { path, shots: 150..500, ..Range::crowded() }.shoot().assert_all_hit();
    let path = |tick: u32| 0.2 * (tick.min(100) + tick.saturating_sub(400)) as f32;
    Range { path, shots: 150..500, ..Range::crowded() }.shoot().assert_all_hit();
}

#[test]
fn an_actor_that_waits_is_hit_through_loss_and_reordering() {
    let network = slow(40).jitter(ms(20)).loss(0.05).reordering(0.05);
    Range { network, crowd: 200, shots: 150..750, ..Range::crowded() }
        .shoot()
        .assert_wide_at_most(2);
}

#[test]
fn a_call_from_any_frame_finds_the_place_and_the_stance_of_an_actor_that_waits() {
    let components = Protocol::builder("range").component::<Drone>().component::<Stance>();
    let protocol = components.rpc::<Fire>().build().unwrap();
    let mut rig = Rig::new(Server::builder(&protocol).budget(10_000));
    rig.connect(Client::builder(&protocol), FAST, lossless(), 1);
    let mut spawn = || rig.world().spawn_everywhere(Drone::default()).unwrap().id();
    let ([target, ..], mut dice) = ([(); 250].map(|()| spawn()), Rand32::new(1));
    rig.world().actor_mut(target).unwrap().insert(Stance(false)).unwrap();
    let (mut shots, mut hits, mut frames) = (0, 0, 0);
    rig.run(400, |world, frame| {
        while let Some(event) = world.poll_event() {
            let Event::Message(call) = event else { continue };
            let &Fire(x, is_low) = call.args().unwrap();
            let seen = world.rewind_exact::<Drone>(target, call.seen()).unwrap().at[0];
            let was_low = world.rewind::<Stance>(target, call.seen()).unwrap().0;
            (shots, hits) =
                (shots + 1, hits + usize::from((seen - x).abs() < 0.05 && was_low == is_low));
        }
        frames += 1;
        if frame.client.is_none() {
            for (id, mut drone) in world.iter_mut::<Drone>() {
                drone.at[0] += if id == target { 0.2 } else { dice.rand_float() };
            }
            world.get_mut::<Stance>(target).unwrap().0 = frame.ticks as u32 % 22 < 11;
        } else if frame.ticks > 100.0 && frames % 7 == 0 {
            let x = world.interpolated::<Drone>(target).unwrap().at[0];
            let is_low = world.interpolated::<Stance>(target).unwrap().0;
            world.message(repnet::To::Server, Fire(x, is_low)).unwrap();
        }
    });
    assert!(shots > 150 && hits * 100 >= shots * 99, "{hits} of {shots}");
}

#[test]
fn the_default_limit_lasts_to_a_round_trip_of_about_250_ms() {
    let cut_short = |one_way_ms| {
        Range { network: slow(one_way_ms), shots: 100..200, ..Range::open() }.shoot().cut_short
    };
    assert!(cut_short(120) == 0 && cut_short(140) > 0);
}

#[test]
fn a_rewind_that_is_cut_short_says_so_is_counted_and_warns_once() {
    let far = Range { network: slow(200), shots: 100..200, ..Range::open() };
    let score = far.clone().shoot();
    let shots = score.misses.len() as u64;
    assert_eq!([score.stats.rewinds, score.stats.clamped_rewinds], [2 * shots; 2]);
    assert_eq!(score.cut_short, shots);
    let [Warning::RewindClamped { player: Some(_), needed, limit, .. }] = score.warnings[..] else {
        panic!("{:?}", score.warnings)
    };
    assert!(limit == ms(500) && needed > limit && needed < ms(700), "{needed:?}");

    let server = |server: ServerBuilder| {
        let mut limits = Limits::default();
        limits.rewind = ms(700);
        server.limits(limits)
    };
    Range { server, ..far }.shoot().assert_all_hit();
}

#[test]
fn an_actor_that_waits_for_longer_than_the_limit_is_rewound_no_further() {
    let score = Range { crowd: 1500, shots: 300..400, ..Range::crowded() }.shoot();
    assert!(score.cut_short == score.misses.len() as u64 && score.warnings.len() == 1, "{score:?}");
    assert!(score.misses.iter().all(|&by| by > 0.05));
}

#[test]
fn missed_inputs_are_counted_from_a_players_first() {
    let PlayerStats { inputs, missed_inputs, .. } = Range::open().shoot().stats;
    assert!(inputs > 280 && missed_inputs < 3, "{inputs}, {missed_inputs}");
    let stats = Range { network: slow(50).loss(0.5), ..Range::open() }.shoot().stats;
    assert!(stats.missed_inputs > 10 && stats.inputs + stats.missed_inputs <= 300, "{stats:?}");
}

#[test]
fn a_moment_that_is_not_known_says_so_and_warns_once() {
    let mut net = Harness::new(&Protocol::builder("past").component::<Drone>().build().unwrap());
    let guest = net.join();
    let drone = net.server().spawn_everywhere(Drone::default()).unwrap().id();
    for _ in 0..100 {
        net.server().get_mut::<Drone>(drone).unwrap().at[0] += 1.0;
        net.tick();
    }
    let last = repnet::timeline::Moment::from(net.server().tick() - 1);
    let ask =
        |world: &World, back: f64| match world.interpolated_at_exact::<Drone>(drone, last - back) {
            Ok(drone) => Ok(100.0 - drone.at[0]),
            Err(Error::OutOfReach { nearest, .. }) => Err(last.since(nearest)),
            Err(other) => panic!("{other}"),
        };
    let asked = [-1.0, 0.0, 14.5, 30.0, 90.0];
    assert_eq!(
        asked.map(|it| ask(net.server(), it)),
        [Err(0.0), Ok(0.0), Ok(14.5), Err(16.0), Err(16.0)]
    );
    assert_eq!(
        asked.map(|it| ask(net.client(guest), it)),
        [Err(0.0), Ok(0.0), Ok(14.5), Ok(30.0), Err(60.0)]
    );

    net.run(40);
    assert_eq!([-40.0, 5.0].map(|it| ask(net.server(), it)), [Ok(0.0), Err(0.0)]);
    let is_warning = |event: &&Event| {
        matches!(event, Event::Warning(Warning::RewindClamped { player: None, .. }))
    };
    assert_eq!(net.server_events().iter().filter(is_warning).count(), 1);
}
