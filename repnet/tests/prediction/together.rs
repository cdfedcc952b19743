//! One game with all of it at once, on a bad link, through a split screen, a travel and a resume.

use crate::game::{ClientHandle, Harness, Machine, NetworkConditions, Outcome, slow};
use repnet::{Simulation, WorldStep, prelude::*};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

#[derive(Replicate, Clone, Debug, Default)]
struct Body {
    #[net(location, step = 0.001, predict, interpolate, tolerance = 0.01)]
    at: [f32; 2],
    #[net(step = 0.001, predict, when = Predicted, tolerance = 0.01)]
    speed: f32,
    #[net(predict, interpolate)]
    is_prone: bool,
}

#[derive(Replicate, Clone, Debug, Default)]
struct Rocket {
    #[net(location, step = 0.001, predict, interpolate)]
    at: [f32; 2],
    #[net(predict)]
    fuel: u8,
}

/// A target that nobody predicts.
#[derive(Replicate, Clone, Debug, Default)]
struct Drone {
    #[net(location, step = 0.001, interpolate)]
    at: [f32; 2],
    #[net(interpolate)]
    is_shielded: bool,
}

#[derive(Rpc)]
#[rpc(multicast, reliable)]
struct Explode;

#[derive(Value, Clone, Copy, Default)]
struct Controls {
    force: i8,
    is_prone: bool,
    fires: bool,
    /// A drone, as it was drawn.
    aim: Option<(ActorId, f32, bool)>,
}

#[derive(Default)]
struct Game {
    is_idle: bool,
    /// Each actor's events: `s`pawned, `c`onfirmed, `n`ever was, e`x`ploded and `r`emoved.
    stories: BTreeMap<ActorId, String>,
    fired: BTreeSet<ActorId>,
    exploded: BTreeSet<ActorId>,
    shots: usize,
    hits: usize,
}

impl Simulation for Game {
    type Input = Controls;
    type Saved = ();

    fn step(&mut self, world: &mut World, step: &Step<Controls>) -> Outcome {
        let (Some(pawn), Some(controls)) = (step.pawn(), step.input()) else { return Ok(()) };
        let mut body = world.get_mut::<Body>(pawn)?;
        body.speed += f32::from(controls.force) * 0.4;
        body.is_prone = controls.is_prone;
        let at = body.at;
        if controls.fires
            && let Some(mut rocket) = world.spawn_predicted(Rocket { at, fuel: 15 })?
        {
            rocket.set_instigator(pawn)?;
            self.fired.insert(rocket.id());
        }
        if let Some((drone, x, is_shielded)) = controls.aim.filter(|_| world.is_authority())
            && let Ok(seen) = world.rewind_exact::<Drone>(drone, step.seen())
        {
            self.shots += 1;
            self.hits +=
                usize::from((seen.at[0] - x).abs() < 0.05 && seen.is_shielded == is_shielded);
        }
        Ok(())
    }

    fn step_world(&mut self, world: &mut World, step: &WorldStep<'_>) -> Outcome {
        for &actor in step.actors() {
            if let Ok(mut body) = world.get_mut::<Body>(actor) {
                body.speed *= 0.9;
                body.at[0] += body.speed * step.seconds();
                continue;
            }
            let mut rocket = world.get_mut::<Rocket>(actor)?;
            (rocket.at[1], rocket.fuel) = (rocket.at[1] + 0.5, rocket.fuel - 1);
            if rocket.fuel == 0 {
                if world.is_authority() {
                    world.call(actor, Explode)?;
                    self.exploded.insert(actor);
                }
                world.destroy_predicted(actor)?;
            }
        }
        Ok(())
    }

    fn relay(&self, _: PlayerId, controls: Controls) -> Option<Controls> {
        Some(Controls { aim: None, ..controls })
    }

    fn guess(&self, last: Controls, _: u32) -> Option<Controls> {
        Some(Controls { fires: false, ..last })
    }
}

impl Game {
    /// The rockets that have exploded here.
    fn heard(&self) -> BTreeSet<ActorId> {
        self.stories.iter().filter(|(_, it)| it.contains('x')).map(|(&id, _)| id).collect()
    }

    fn poll(&mut self, world: &mut World) -> Outcome {
        while let Some(event) = world.poll_event() {
            let (actor, letter) = match event {
                Event::LoadMap(_) => {
                    world.place("ball", Body::default())?;
                    world.place("drone", Drone::default())?;
                    world.finish_loading();
                    continue;
                }
                Event::PlayerJoined(joined) => {
                    let pawn = world.spawn(Body::default())?.id();
                    world.possess(joined.player(), pawn)?;
                    world.set_prediction_distance(joined.player(), Some(4.0))?;
                    continue;
                }
                Event::Spawned(it) => (it.actor(), 's'),
                Event::SpawnConfirmed(it) => (it.actor(), 'c'),
                Event::SpawnRejected(it) => (it.actor(), 'n'),
                Event::Call(call) => {
                    world.get::<Rocket>(call.actor())?;
                    (call.actor(), 'x')
                }
                Event::Removed(it) => (it.actor(), 'r'),
                _ => continue,
            };
            self.stories.entry(actor).or_default().push(letter);
        }
        Ok(())
    }

    fn frame(&mut self, world: &mut World, frame: u32, seat: u32) -> Outcome {
        self.poll(world)?;
        let drone = world.placed_id("drone");
        if world.is_authority()
            && let Ok(mut drone) = world.get_mut::<Drone>(drone)
        {
            drone.at[0] = (frame as f32 / 20.0).sin() * 4.0;
            drone.is_shielded = frame % 14 < 7;
        }
        let aim =
            world.interpolated::<Drone>(drone).ok().map(|it| (drone, it.at[0], it.is_shielded));
        let beat = frame + seat * 23;
        let controls = Controls {
            force: if beat % 90 < 45 { 1 } else { -1 },
            is_prone: beat % 20 < 10,
            fires: beat.is_multiple_of(11),
            aim,
        };
        world.give_input(|_, _| if self.is_idle { Controls::default() } else { controls })?;
        world.simulate_with(self)?;
        draw(world)
    }
}

fn draw(world: &World) -> Outcome {
    world.iter::<Body>().try_for_each(|(id, _)| world.interpolated::<Body>(id).map(drop))?;
    world.iter::<Rocket>().try_for_each(|(id, _)| world.interpolated::<Rocket>(id).map(drop))
}

fn protocol() -> Outcome<Protocol> {
    let parts = Protocol::builder("all").component::<Body>().component::<Rocket>();
    parts.component::<Drone>().rpc::<Explode>().input::<Controls>().predicted_spawns().build()
}

struct Match {
    net: Harness,
    games: BTreeMap<Machine, Game>,
    frame: u32,
}

impl Match {
    fn join(&mut self) -> Outcome<ClientHandle> {
        let client = self.net.connect(Client::builder(&protocol()?));
        self.net.client(client).set_events_at_render_time(true);
        #[cfg(feature = "replay")]
        self.net.client_end(client).keep_recent(Duration::from_secs(60))?;
        Ok(client)
    }

    fn run(&mut self, ticks: u32) -> Outcome {
        for _ in 0..ticks {
            self.frame += 1;
            let mut seat = 0;
            self.net.play_each(|machine, world| {
                seat += 1;
                self.games.entry(machine).or_default().frame(world, self.frame, seat)
            })?;
        }
        Ok(())
    }

    #[cfg(feature = "replay")]
    fn watch_clip(&mut self, client: ClientHandle) -> Outcome<Game> {
        let mut cam = self.net.client_end(client).clip()?.play(&protocol()?)?;
        cam.world_mut().set_events_at_render_time(true);
        let (mut game, mut now) = (Game::default(), self.net.now());
        while !cam.is_finished() {
            now += Duration::from_millis(33);
            cam.advance(now)?;
            game.poll(cam.world_mut())?;
            draw(cam.world())?;
        }
        Ok(game)
    }
}

fn bad() -> NetworkConditions {
    slow().jitter(Duration::from_millis(20)).loss(0.08).reordering(0.05).duplicates(0.05)
}

#[test]
fn each_rocket_has_one_story_shots_hit_and_all_agree_in_the_end() -> Outcome {
    let server = Server::builder(&protocol()?).map("first").local_player([]);
    let net = Harness::with_server(server).network(bad(), 1);
    let mut play = Match { net, games: BTreeMap::new(), frame: 0 };
    let [ada, bob] = [play.join()?, play.join()?];
    play.run(100)?;
    play.net.client(ada).add_local_player([])?;
    play.net.client(bob).set_input_delay_ticks(2);
    play.run(100)?;
    play.net.server().travel("second", &[])?;
    play.run(100)?;
    play.net.link(ada).set(bad().loss(1.0)).unwrap();
    play.run(330)?;
    play.net.link(ada).set(bad()).unwrap();
    play.net.client_end(ada).reconnect()?;
    play.run(150)?;
    play.games.values_mut().for_each(|game| game.is_idle = true);
    play.run(120)?;

    let host = play.games.remove(&Machine::Server).unwrap();
    assert!(host.shots > 2000 && host.hits * 100 > host.shots * 97, "{}", host.hits);
    let bodies = Vec::from_iter(play.net.server().iter::<Body>().map(|(id, it)| (id, it.at[0])));
    assert_eq!(bodies.len(), 5);
    for client in [ada, bob] {
        let game = play.games.remove(&client.into()).unwrap();
        assert!(game.fired.len() > 50 && game.heard().len() > 100);
        for (rocket, story) in &game.stories {
            let expected = match (game.fired.contains(rocket), host.fired.contains(rocket)) {
                (true, true) => "scr",
                (true, false) => "snr",
                (false, true) => "sr",
                (false, false) => continue,
            };
            assert_eq!(story.replace("xr", "r"), expected, "{rocket}");
        }
        let mut exploded = host.exploded.clone();
        exploded.retain(|rocket| game.stories.contains_key(rocket));
        // Calls are not repeated after a resume.
        assert!(game.heard().is_subset(&exploded) && (client == ada || game.heard() == exploded));
        #[cfg(feature = "replay")]
        assert_eq!(play.watch_clip(client)?.heard(), game.heard());

        let world = play.net.client(client);
        assert_eq!(world.iter::<Rocket>().count(), 0);
        for &(body, x) in &bodies {
            let drawn = world.interpolated::<Body>(body)?.at[0];
            assert!((drawn - x).abs() < 0.02, "{body} is drawn at {drawn}, not {x}");
        }
    }
    Ok(())
}
