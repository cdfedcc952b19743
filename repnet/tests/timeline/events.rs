//! Spawns, removals and multicasts at the render time.

use crate::rig::{FAST, Pace, Rig, TICKED, lossless, ms, rough};
use repnet::Limits;
use repnet::prelude::*;
use repnet::testing::{ClientHandle, Harness};
use repnet::transport::{Direction, NetworkConditions};
use std::collections::BTreeMap;

type Outcome = Result<(), Error>;

#[derive(Replicate, Clone, Default)]
struct Rocket {
    #[net(location, step = 0.01, interpolate)]
    at: [f32; 2],
    #[net(notify)]
    stage: u8,
}

#[derive(Replicate, Clone, Default)]
struct Pawn {
    #[net(location, step = 0.01, predict, interpolate)]
    at: [f32; 2],
    #[net(notify)]
    health: u8,
}

#[derive(Replicate, Clone, Default)]
struct Item;

#[derive(Rpc)]
#[rpc(multicast, reliable)]
struct Explode(u32);

#[derive(Rpc)]
#[rpc(client, reliable)]
struct Tell(u32);

#[derive(Rpc)]
#[rpc(client, reliable, lane = "hud")]
struct Flash;

#[derive(Rpc)]
#[rpc(client, reliable, wait, lane = "hud")]
struct Watch(ActorId);

#[derive(Rpc)]
#[rpc(server, reliable, reply = ActorId)]
struct Launch;

const STRIDE: f32 = 0.75;
const FLIGHT_TICKS: u64 = 24;
const WALL: f32 = STRIDE * FLIGHT_TICKS as f32;

fn protocol() -> Protocol {
    let types = Protocol::builder("range").component::<Rocket>().component::<Pawn>();
    let calls = types.component::<Item>().rpc::<Explode>().rpc::<Tell>().rpc::<Flash>();
    calls.rpc::<Watch>().rpc::<Launch>().input::<u8>().predicted_spawns().build().unwrap()
}

/// Where a rocket was drawn in each frame, and in the frame of its explosion.
#[derive(Debug, Default)]
struct Flight {
    path: Vec<f32>,
    exploded_at: Option<f32>,
    is_removed: bool,
}

/// Fires a rocket at a wall in every tenth tick, and gives the flights that the client saw end.
fn range(is_on: bool, pace: Pace, network: NetworkConditions, rate: Option<f32>) -> Vec<Flight> {
    let mut rig = Rig::new(Server::builder(&protocol()));
    rig.connect(Client::builder(&protocol()), pace, network, 3);
    rig.client(0).set_events_at_render_time(is_on);
    let mut flights = BTreeMap::<ActorId, Flight>::new();
    rig.run(700, |world, frame| {
        while let Some(event) = world.poll_event() {
            match event {
                _ if frame.client.is_none() => {}
                Event::Call(call) => {
                    let rocket = call.actor();
                    let at = world.interpolated::<Rocket>(rocket).unwrap().at[0];
                    flights.entry(rocket).or_default().exploded_at = Some(at);
                }
                Event::Removed(it) => flights.entry(it.actor()).or_default().is_removed = true,
                _ => {}
            }
        }
        for rocket in Vec::from_iter(world.iter::<Rocket>().map(|(id, _)| id)) {
            if frame.client.is_some() {
                let at = world.interpolated::<Rocket>(rocket).unwrap().at[0];
                flights.entry(rocket).or_default().path.push(at);
                continue;
            }
            world.get_mut::<Rocket>(rocket).unwrap().at[0] += STRIDE;
            if world.get::<Rocket>(rocket).unwrap().at[0] >= WALL {
                world.call(rocket, Explode(0)).unwrap();
                world.destroy(rocket).unwrap();
            }
        }
        if frame.client.is_none() && world.tick().get() > 90 && world.tick().get() % 10 == 0 {
            let mut rocket = world.spawn_everywhere(Rocket::default()).unwrap();
            rate.into_iter().for_each(|rate| _ = rocket.set_update_rate(rate).unwrap());
        }
    });
    let ended = Vec::from_iter(flights.into_values().filter(|flight| flight.is_removed));
    assert!(ended.len() > 50, "{}", ended.len());
    ended
}

/// Holds that each is last drawn within a frame of the wall, and explodes in the next frame.
#[track_caller]
fn assert_reach_the_wall(flights: &[Flight], frames_per_second: u32) {
    let frame = 1.3 * STRIDE * 30.0 / frames_per_second as f32;
    for flight in flights {
        assert!(
            (WALL - frame..=WALL).contains(flight.path.last().unwrap()),
            "{:?}",
            flight.path.last()
        );
        assert!(
            (WALL..=WALL + frame).contains(&flight.exploded_at.unwrap()),
            "{:?}",
            flight.exploded_at
        );
    }
}

#[test]
fn by_default_a_rocket_explodes_before_the_wall() {
    let flights = range(false, FAST, lossless(), None);
    assert!(flights.iter().all(|flight| flight.exploded_at.unwrap() < WALL - STRIDE));
}

#[test]
fn a_rocket_is_drawn_all_the_way_to_the_wall_and_explodes_there() {
    for pace in [FAST, TICKED] {
        let flights = range(true, pace, lossless(), None);
        assert_reach_the_wall(&flights, pace.frames_per_second);
        // Nor does it stand at the muzzle.
        assert!(flights.iter().all(|flight| flight.path[1] > flight.path[0]));
    }
}

#[test]
fn a_rocket_with_no_call_is_removed_at_the_wall() -> Outcome {
    let mut game = Game::on(lossless(), Client::builder(&protocol()));
    let rocket = game.rocket();
    for _ in 0..FLIGHT_TICKS {
        game.run(1);
        game.net.server().get_mut::<Rocket>(rocket)?.at[0] += STRIDE;
    }
    game.net.server().destroy(rocket)?;
    let mut last = 0.0;
    while game.run(1).is_empty() {
        last = game.client().interpolated::<Rocket>(rocket)?.at[0];
    }
    assert!((WALL - 1.1 * STRIDE..WALL).contains(&last), "{last}");
    Ok(())
}

#[test]
fn a_rocket_whose_end_is_lost_is_not_drawn_through_the_wall() -> Outcome {
    for explodes in [false, true] {
        let mut game = Game::on(lossless(), Client::builder(&protocol()));
        let (rocket, mut furthest) = (game.rocket(), 0.0f32);
        for _ in 0..FLIGHT_TICKS {
            game.run(1);
            game.net.server().get_mut::<Rocket>(rocket)?.at[0] += STRIDE;
        }
        if explodes {
            game.net.server().call(rocket, Explode(0))?;
        }
        game.net.server().destroy(rocket)?;
        game.net.link(game.ada).drop_next(Direction::Incoming, 1);
        while let Ok(drawn) = game.client().interpolated::<Rocket>(rocket) {
            furthest = furthest.max(drawn.at[0]);
            game.run(1);
        }
        assert!((WALL - 1.1 * STRIDE..=WALL).contains(&furthest), "{furthest}");
    }
    Ok(())
}

#[test]
fn a_frame_that_only_draws_gets_its_events() {
    let flights = range(true, Pace { plays_every: 4, ..FAST }, lossless(), None);
    assert_reach_the_wall(&flights, 144);
}

#[test]
fn a_rocket_with_rare_updates_is_given_its_own_delay() {
    assert_reach_the_wall(&range(true, FAST, lossless(), Some(7.5)), 144);
}

#[test]
fn under_loss_no_rocket_goes_before_the_wall() {
    let flights = range(true, FAST, rough().reordering(0.05), None);
    let ends = Vec::from_iter(flights.iter().map(|flight| *flight.path.last().unwrap()));
    assert!(ends.iter().all(|&end| end > WALL - 0.25), "{ends:?}");
    // It takes two losses in a row for an end to come too late, and that one has been extrapolated.
    assert!(ends.iter().filter(|&&end| end > WALL).count() <= 1, "{ends:?}");
    assert!(flights.iter().all(|flight| flight.exploded_at.is_some_and(|at| at >= WALL)));
}

struct Game {
    net: Harness,
    ada: ClientHandle,
    pawn: ActorId,
}

impl Game {
    fn new() -> Self {
        Self::on(NetworkConditions::default(), Client::builder(&protocol()))
    }

    fn on(network: NetworkConditions, client: ClientBuilder) -> Self {
        let mut net = Harness::new(&protocol()).network(network, 5);
        let ada = net.connect(client);
        net.run_until(|net| net.client(ada).local_player().is_some());
        let (player, pawn) = (net.player(ada), net.server().spawn(Pawn::default()).unwrap().id());
        net.server().possess(player, pawn).unwrap();
        net.client(ada).set_events_at_render_time(true);
        let mut game = Self { net, ada, pawn };
        game.run(90);
        game
    }

    fn rocket(&mut self) -> ActorId {
        self.net.server().spawn_everywhere(Rocket::default()).unwrap().id()
    }

    fn client(&mut self) -> &mut World {
        self.net.client(self.ada)
    }

    fn poll(&mut self) -> Vec<String> {
        let name = |event: &Event| match event {
            Event::Call(call) => format!("{call:?}"),
            other => format!("{other:?}"),
        };
        let calls = ["Explode", "Tell", "Flash", "Watch"];
        let short = |name: String| match calls.iter().find(|call| name.contains(**call)) {
            Some(call) => call.to_string(),
            None => name.split('(').next().unwrap().to_owned(),
        };
        self.net.client_events(self.ada).iter().map(name).map(short).collect()
    }

    /// The client's events in each tick that had any.
    fn run(&mut self, ticks: usize) -> Vec<String> {
        let tick = |_| {
            self.net.tick();
            self.poll().join(" ")
        };
        (0..ticks).map(tick).filter(|events| !events.is_empty()).collect()
    }
}

#[test]
fn an_actor_is_there_from_its_spawn_to_its_end_and_its_events_keep_their_order() -> Outcome {
    let mut game = Game::new();
    let rocket = game.rocket();
    assert!(game.run(1).is_empty() && !game.client().contains(rocket));
    game.net.server().get_mut::<Rocket>(rocket)?.stage = 1;
    assert_eq!(game.run(9), ["Spawned Changed"]);

    game.net.server().call(rocket, Explode(0))?;
    game.net.server().destroy(rocket)?;
    assert!(game.run(1).is_empty() && game.client().contains(rocket));
    game.net.run_until(|net| !net.client_events(game.ada).is_empty());
    assert!(!game.client().contains(rocket));
    assert_eq!(game.run(9), ["Removed"]);
    Ok(())
}

#[test]
fn what_a_client_predicts_or_owns_unseen_does_not_wait() -> Outcome {
    let mut game = Game::new();
    let (pawn, player) = (game.pawn, game.net.player(game.ada));
    let rocket = game.rocket();
    let server = game.net.server();
    server.actor_mut(rocket)?.set_owner(pawn)?;
    let item = server.spawn_for_owner(pawn, Item)?.id();
    let ball = server.spawn_everywhere(Pawn::default())?.id();
    server.set_predicted(player, ball, true)?;
    server.get_mut::<Pawn>(pawn)?.health = 9;
    server.call(pawn, Explode(0))?;
    let first = game.run(1).concat();
    assert!(first.contains("Changed") && first.contains("Explode"), "{first}");
    assert_eq!([item, ball, rocket].map(|it| game.client().contains(it)), [true, true, false]);

    game.run(9);
    game.net.server().call(pawn, Explode(0))?;
    [item, ball, rocket, pawn].into_iter().try_for_each(|it| game.net.server().destroy(it))?;
    game.run(1);
    let left = [item, ball, rocket, pawn].map(|it| game.client().contains(it));
    assert_eq!(left, [false, false, true, false]);
    Ok(())
}

#[test]
fn a_predicted_spawn_and_its_outcome_come_in_the_same_ticks_as_without() {
    let story = |is_on| {
        let slow = NetworkConditions::default().latency(ms(60));
        let mut game = Game::on(slow, Client::builder(&protocol()));
        game.client().set_events_at_render_time(is_on);
        let (mut story, mut trigger) = (Vec::new(), 0);
        for tick in 0..70 {
            trigger += u8::from(tick == 30);
            let played = game.net.play(|world| {
                world.give_input(|_, _| std::mem::take(&mut trigger))?;
                world.simulate(|world, step: &Step<u8>| match step.input() {
                    Some(1) => world.spawn_predicted(Pawn::default()).map(drop),
                    _ => Ok(()),
                })?;
                Outcome::Ok(())
            });
            played.unwrap();
            story.extend(game.poll().into_iter().map(|event| (tick, event)));
        }
        story
    };
    assert!(story(true).iter().any(|(_, event)| event == "SpawnConfirmed"));
    assert_eq!(story(true), story(false));
}

#[test]
fn a_multicast_holds_up_its_own_lane_and_no_other() -> Outcome {
    let mut game = Game::new();
    let (rocket, pawn) = (game.rocket(), game.pawn);
    game.run(9);
    game.net.server().call(rocket, Explode(0))?;
    game.net.server().call(pawn, Tell(1))?;
    game.net.server().call(pawn, Flash)?;
    assert_eq!(game.run(9), ["Flash", "Explode Tell"]);
    Ok(())
}

#[test]
fn reliable_calls_run_once_in_order_and_on_their_actor_over_a_bad_network() -> Outcome {
    let bad = rough().loss(0.2).reordering(0.2).duplicates(0.1);
    let mut game = Game::on(bad, Client::builder(&protocol()));
    let (mut heard, mut rockets) = (Vec::new(), Vec::new());
    for tick in 0..400 {
        if tick < 300 {
            rockets.push(game.rocket());
            let server = game.net.server();
            server.call(rockets[tick.max(2) as usize - 2], Explode(2 * tick))?;
            server.call(game.pawn, Tell(2 * tick + 1))?;
            if tick >= 2 {
                server.destroy(rockets[tick as usize - 2])?;
            }
        }
        game.net.tick();
        game.client().set_events_at_render_time(tick % 50 < 45);
        while let Some(event) = game.client().poll_event() {
            if let Event::Call(call) = event {
                assert!(game.client().actor(call.actor()).is_ok());
                heard.extend(call.args::<Explode>().map(|it| it.0));
                heard.extend(call.args::<Tell>().map(|it| it.0));
            }
        }
    }
    assert_eq!(heard, Vec::from_iter(0..600));
    assert_eq!(game.client().iter::<Rocket>().count(), 2);
    Ok(())
}

#[test]
fn a_reply_and_a_call_that_waits_come_after_the_actor_that_they_name() -> Outcome {
    let mut game = Game::new();
    game.net.server_events();
    game.client().request_message(To::Server, Launch)?;
    game.run(1);
    let Some(Event::Message(call)) = game.net.server().poll_event() else { panic!() };
    let rocket = game.rocket();
    game.net.server().reply(call.into_request::<Launch>().unwrap().1, rocket)?;
    assert_eq!(game.run(9), ["Spawned Outcome"]);

    let rocket = game.rocket();
    game.net.server().call(game.pawn, Watch(rocket))?;
    assert_eq!(game.run(9), ["Spawned Watch"]);
    Ok(())
}

#[test]
fn a_ties_spawns_and_removals_come_in_one_frame() -> Outcome {
    let mut game = Game::on(rough().loss(0.2), Client::builder(&protocol()));
    let mut old = game.rocket();
    game.run(30);
    for tick in 0..300 {
        game.net.server().get_mut::<Rocket>(old)?.at[0] += STRIDE;
        if tick % 10 == 9 {
            let new = game.rocket();
            game.net.server().tie([old, new])?;
            game.net.server().destroy(std::mem::replace(&mut old, new))?;
        }
        game.run(1);
        assert_eq!(game.client().iter::<Rocket>().count(), 1, "in tick {tick}");
    }
    Ok(())
}

#[test]
fn switching_it_off_lets_go_of_all_that_waits() {
    let mut game = Game::new();
    let rocket = game.rocket();
    game.run(1);
    assert!(game.client().events_at_render_time() && !game.client().contains(rocket));
    game.client().set_events_at_render_time(false);
    assert!(!game.client().events_at_render_time() && game.client().contains(rocket));
}

#[test]
fn what_waits_comes_before_a_new_map() -> Outcome {
    let mut game = Game::new();
    let rocket = game.rocket();
    game.net.server().call(rocket, Explode(0))?;
    game.run(1);
    game.net.server().travel("moon", &[])?;
    let events = game.run(9).join(" ");
    assert!(events.find("Explode").unwrap() < events.find("LoadMap").unwrap(), "{events}");
    assert!(!game.client().contains(rocket));
    Ok(())
}

#[test]
fn what_waits_comes_before_a_jump_of_the_clock_or_the_end_of_the_link() -> Outcome {
    let cut: fn(&mut Game) = |game| game.net.skip(ms(60_000));
    let stall: fn(&mut Game) = |game| game.net.skip(ms(1500));
    let quit: fn(&mut Game) = |game| game.net.client_end(game.ada).disconnect();
    for (incident, news) in [(cut, "Suspended"), (stall, "ClockJumped"), (quit, "Left")] {
        let mut game = Game::new();
        let rocket = game.rocket();
        game.net.server().call(rocket, Explode(0))?;
        assert!(game.run(1).is_empty());
        incident(&mut game);
        let events = game.run(30).join(" ");
        let news = events.find(news).or(events.find("Left"));
        assert!(events.starts_with("Spawned") && events.find("Explode") < news, "{events}");
    }
    Ok(())
}

#[test]
fn no_more_wait_than_the_limit_on_events() {
    let mut limits = Limits::default();
    limits.events = 100;
    let client = Client::builder(&protocol()).limits(limits);
    let mut game = Game::on(NetworkConditions::default(), client);
    for _ in 0..150 {
        game.net.server().spawn_everywhere(Item).unwrap();
    }
    game.run(2);
    assert_eq!(game.client().iter::<Item>().count(), 150);
}

#[test]
fn a_host_has_its_events_at_once() -> Outcome {
    let mut net = Harness::standalone(Server::builder(&protocol()).local_player(""));
    net.server().set_events_at_render_time(true);
    net.run(5);
    net.server_events();
    let rocket = net.server().spawn(Rocket::default())?.id();
    net.server().call(rocket, Explode(0))?;
    assert!(net.server().events_at_render_time());
    assert!(net.server_events().iter().any(|event| matches!(event, Event::Call(_))));
    Ok(())
}
