//! The last seconds, played in a second world.

use crate::support::{events, open};
use repnet::prelude::*;
use repnet::replay::{Clip, Playback};
use repnet::testing::{ClientHandle, Harness};
use repnet::transport::NetworkConditions;
use std::time::Duration;

type Outcome<T = ()> = Result<T, Error>;

#[derive(Replicate, Clone, Default)]
struct Runner {
    #[net(location, step = 0.01, predict, interpolate)]
    at: [f32; 2],
    score: u8,
}

#[derive(Replicate, Clone, Default)]
struct Door {
    is_open: bool,
}

#[derive(Replicate, Clone, Default)]
struct Cursor(u8);

#[derive(Rpc)]
#[rpc(multicast, reliable)]
struct Die;

const FIVE_SECONDS: Duration = Duration::from_secs(5);
const STRIDE: f32 = 0.25;

fn protocol() -> Protocol {
    let types = Protocol::builder("duel").component::<Runner>().component::<Door>();
    types.lendable::<Cursor>().rpc::<Die>().input::<u8>().predicted_spawns().build().unwrap()
}

fn rough() -> NetworkConditions {
    let slow = NetworkConditions::default().latency(Duration::from_millis(50));
    slow.jitter(Duration::from_millis(40)).loss(0.05).reordering(0.05)
}

/// The game's events, on any machine and in a kill-cam. Returns them.
fn poll(world: &mut World) -> Outcome<Vec<Event>> {
    let mut events = Vec::new();
    while let Some(event) = world.poll_event() {
        match &event {
            Event::LoadMap(_) => {
                for name in ["front", "back"] {
                    place(world.place(name, Door::default())?);
                }
                world.finish_loading();
            }
            Event::LoadLevel(level) => {
                for name in ["front", "back"] {
                    place(world.place_in(level.id(), name, Door::default())?);
                }
                world.finish_loading_level(level.id());
            }
            _ => {}
        }
        events.push(event);
    }
    Ok(events)
}

fn place(mut door: repnet::ActorMut<'_>) {
    // Only the authority can.
    let _ = door.set_scope(Scope::Always);
}

struct Duel {
    net: Harness,
    ada: ClientHandle,
}

impl Duel {
    fn new(server: ServerBuilder, network: NetworkConditions) -> Self {
        let mut net = Harness::with_server(server).network(network, 2);
        let ada = net.connect(Client::builder(&protocol()).retry());
        net.client_end(ada).keep_recent(FIVE_SECONDS).unwrap();
        let mut duel = Self { net, ada };
        duel.run(60);
        duel
    }

    /// Each runner runs on.
    fn run(&mut self, ticks: usize) {
        let play = |world: &mut World| {
            poll(world)?;
            if world.is_authority() {
                world.iter_mut::<Runner>().for_each(|(_, mut runner)| runner.at[0] += STRIDE);
            }
            Outcome::Ok(())
        };
        (0..ticks).for_each(|_| self.net.play(play).unwrap());
    }

    fn runner(&mut self) -> ActorId {
        self.net.server().spawn_everywhere(Runner::default()).unwrap().id()
    }

    fn clip(&mut self) -> Clip {
        self.net.client_end(self.ada).clip().unwrap()
    }

    fn cam(&mut self) -> Playback<Clip> {
        self.clip().play(&protocol()).unwrap()
    }
}

/// Plays it out at 120 frames a second, and gives what `look` makes of each frame.
fn watch<T>(cam: &mut Playback<Clip>, mut look: impl FnMut(&World, Vec<Event>) -> T) -> Vec<T> {
    let mut frames = Vec::new();
    while !cam.is_finished() {
        cam.advance(Duration::from_secs(frames.len() as u64) / 120).unwrap();
        let events = poll(cam.world_mut()).unwrap();
        frames.push(look(cam.world(), events));
    }
    frames
}

fn drawn(world: &World, runner: ActorId) -> Option<f32> {
    Some(world.interpolated::<Runner>(runner).ok()?.at[0])
}

#[test]
fn a_kill_cam_plays_the_last_five_seconds_while_the_game_goes_on() -> Outcome {
    let mut duel = Duel::new(Server::builder(&protocol()), rough());
    let (victim, killer) = (duel.runner(), duel.runner());
    duel.run(300);
    let fell_at = duel.net.server().get::<Runner>(victim)?.at[0];
    duel.net.server().call(victim, Die)?;
    duel.net.server().destroy(victim)?;
    duel.run(20);
    assert!(!duel.net.client(duel.ada).contains(victim));

    let (heard, mut cam) = (duel.net.client(duel.ada).tick(), duel.cam());
    assert_eq!((cam.replay().first_tick(), cam.replay().last_tick()), (heard - 150, heard));
    cam.world_mut().set_events_at_render_time(true);
    let (mut frame, mut deaths) = (0, Vec::new());
    let path = watch(&mut cam, |world, events| {
        frame += 1;
        duel.run(usize::from(frame % 4 == 0));
        deaths.extend(events.iter().filter(|it| matches!(it, Event::Call(_))).map(|_| frame));
        drawn(world, victim)
    });
    assert!(path.len().abs_diff(600) <= 2, "{}", path.len());
    let path = Vec::from_iter(path.into_iter().map_while(|at| at));
    assert_eq!(deaths, [path.len() + 1]);
    assert!(path[0] < fell_at - 130.0 * STRIDE && fell_at - path[path.len() - 1] < STRIDE / 2.0);

    let live = duel.net.client(duel.ada).get::<Runner>(killer)?.at[0];
    assert!(live - cam.world().get::<Runner>(killer)?.at[0] > 140.0 * STRIDE);
    Ok(())
}

#[test]
fn it_is_smooth_through_lost_packets_and_rare_updates() -> Outcome {
    let mut duel = Duel::new(Server::builder(&protocol()), rough());
    let (usual, rare) = (duel.runner(), duel.runner());
    duel.net.server().actor_mut(rare)?.set_update_rate(10.0)?;
    duel.run(200);
    for runner in [usual, rare] {
        let path = watch(&mut duel.cam(), |world, _| drawn(world, runner).unwrap());
        let inner = &path[40..path.len() - 1];
        let strides = inner.windows(2).map(|pair| (pair[1] - pair[0]) * 4.0 / STRIDE);
        let uneven = Vec::from_iter(strides.filter(|stride| !(0.7..1.3).contains(stride)));
        assert!(uneven.len() * 50 < inner.len(), "{uneven:?}");
    }
    Ok(())
}

#[test]
fn it_holds_none_of_the_clients_predictions_or_own_writes() -> Outcome {
    let mut duel = Duel::new(Server::builder(&protocol()), rough());
    let (ada, pawn) = (duel.ada, duel.runner());
    let player = duel.net.player(ada);
    duel.net.server().possess(player, pawn)?;
    duel.net.server().actor_mut(pawn)?.insert(Cursor(1))?.lend::<Cursor>()?;
    duel.run(30);
    let mut phantoms = 0;
    for _ in 0..60 {
        let world = duel.net.client(ada);
        world.give_input(|_, _| 0u8)?;
        // The server runs no such step.
        world.simulate(|world, _: &Step<u8>| {
            world.get_mut::<Runner>(pawn)?.at[1] = 99.0;
            world.spawn_predicted(Runner::default()).map(|it| phantoms += usize::from(it.is_some()))
        })?;
        world.get_mut::<Runner>(pawn)?.score = 99;
        world.get_mut::<Cursor>(pawn)?.0 = 99;
        world.spawn_local(Door::default())?;
        duel.run(1);
    }
    assert!(phantoms > 0 && duel.net.server().get::<Cursor>(pawn)?.0 == 99);

    // Nor does a recording that starts from such a world.
    let early = duel.cam();
    duel.net.client_end(ada).keep_recent(Duration::ZERO)?;
    duel.net.client_end(ada).keep_recent(FIVE_SECONDS)?;
    duel.run(10);
    for mut cam in [early, duel.cam()] {
        let counts = watch(&mut cam, |world, _| {
            assert!(
                world
                    .iter::<Runner>()
                    .all(|(id, it)| id == pawn && it.at[1] == 0.0 && it.score == 0)
            );
            assert!(world.iter::<Cursor>().all(|(_, cursor)| cursor.0 != 99));
            [
                world.iter::<Runner>().count(),
                world.iter::<Cursor>().count(),
                world.iter::<Door>().count(),
            ]
        });
        assert_eq!(counts.last(), Some(&[1, 1, 0]));
    }
    Ok(())
}

/// The doors of a world, and whether each is open.
fn doors(world: &World) -> Vec<(ActorId, bool)> {
    let mut doors = Vec::from_iter(world.iter::<Door>().map(|(id, door)| (id, door.is_open)));
    doors.sort_unstable();
    doors
}

#[test]
fn it_follows_travel_and_levels_and_keeps_destroyed_doors_gone() -> Outcome {
    let mut duel = Duel::new(Server::builder(&protocol()).map("earth"), rough());
    let ada = duel.ada;
    duel.net.server().travel("moon", &[])?;
    duel.run(30);
    duel.net.server().load_level("crater")?;
    duel.net.client(ada).load_level("crater")?;
    duel.run(40);
    let server = duel.net.server();
    let crater = server.level("crater").unwrap();
    for front in [server.placed_id("front"), server.placed_id_in(crater, "front")] {
        server.destroy(front)?;
    }
    server.iter_mut::<Door>().for_each(|(_, mut door)| door.is_open = true);
    duel.run(30);
    let left = doors(duel.net.client(ada));
    assert_eq!(left.len(), 2);

    let mut cam = duel.cam();
    let mut maps = watch(&mut cam, |world, _| world.map().map(String::from));
    maps.dedup();
    assert_eq!(maps, [Some("earth".into()), Some("moon".into())]);
    assert_eq!(doors(cam.world()), left);

    // From before the clip's first tick, and from before the client began to keep any.
    for length in [FIVE_SECONDS, Duration::ZERO] {
        duel.net.client_end(ada).keep_recent(length)?;
        duel.net.client_end(ada).keep_recent(FIVE_SECONDS)?;
        duel.run(200);
        let frames = watch(&mut duel.cam(), |world, _| doors(world));
        assert!(frames[4..].iter().all(|doors| *doors == left), "{:?}", &frames[..6]);
    }

    duel.net.client(ada).unload_level("crater");
    duel.run(40);
    let mut cam = duel.cam();
    watch(&mut cam, |_, _| ());
    assert_eq!((cam.world().levels().count(), doors(cam.world()).len()), (0, 1));
    Ok(())
}

#[test]
fn it_goes_on_through_a_resume() -> Outcome {
    let mut duel = Duel::new(Server::builder(&protocol()), NetworkConditions::default());
    let (ada, stays, dies) = (duel.ada, duel.runner(), duel.runner());
    duel.net.server().actor_mut(stays)?.insert(Door::default())?;
    duel.net.client_end(ada).keep_recent(Duration::from_secs(60))?;
    duel.run(10);
    duel.net.link(ada).set(NetworkConditions::default().loss(1.0)).unwrap();
    duel.net
        .run_until(|net| net.client_events(ada).iter().any(|it| matches!(it, Event::Suspended(_))));
    duel.net.server().destroy(dies)?;
    duel.net.server().actor_mut(stays)?.remove::<Door>()?;
    duel.net.link(ada).set(NetworkConditions::default()).unwrap();
    duel.run(200);

    let (live, mut cam) = (duel.net.client(ada).get::<Runner>(stays)?.at, duel.cam());
    while cam.step()? {}
    let is_spawn = |it: &&Event| matches!(it, Event::Spawned(it) if it.actor() == stays);
    assert_eq!(events(cam.world_mut()).iter().filter(is_spawn).count(), 1);
    assert!(live[0] > 200.0 * STRIDE && cam.world().get::<Runner>(stays)?.at == live);
    assert!(!cam.world().contains(dies) && cam.world().get::<Door>(stays).is_err());
    Ok(())
}

#[test]
fn a_host_has_one_too_beside_its_recording() -> Outcome {
    let host = Server::builder(&protocol()).local_player("");
    let mut duel = Duel::new(host, NetworkConditions::default());
    duel.net.server_end().keep_recent(FIVE_SECONDS)?;
    duel.net.server_end().start_recording(Vec::new())?;
    let victim = duel.runner();
    duel.run(200);
    duel.net.server().call(victim, Die)?;
    assert_eq!(duel.net.server_end().stop_recording()?.ticks(), 200);
    duel.net.server().destroy(victim)?;
    duel.run(10);

    let clip = duel.net.server_end().clip()?;
    assert_eq!(open(clip.as_bytes()).verify()?.calls, 1);
    let path = watch(&mut clip.play(&protocol())?, |world, _| drawn(world, victim));
    assert!(path.len().abs_diff(600) <= 2, "{}", path.len());
    assert_eq!((path[0], path[path.len() - 1]), (Some(60.0 * STRIDE), None));
    Ok(())
}

#[test]
fn five_seconds_of_a_hundred_movers_take_under_a_hundred_kilobytes() {
    let mut duel = Duel::new(Server::builder(&protocol()), NetworkConditions::default());
    let runners = [(); 100].map(|()| duel.runner());
    for tick in 0..200 {
        for (nth, runner) in runners.into_iter().enumerate() {
            let (sine, cosine) = (tick as f32 * 0.04 + nth as f32).sin_cos();
            duel.net.server().get_mut::<Runner>(runner).unwrap().at = [5.0 * cosine, 5.0 * sine];
        }
        duel.net.tick();
    }
    let bytes = duel.clip().as_bytes().len();
    assert!((50_000..100_000).contains(&bytes), "{bytes}");
}

#[test]
fn memory_follows_the_seconds_and_not_the_length_of_the_match() {
    let mut duel = Duel::new(Server::builder(&protocol()), NetworkConditions::default());
    duel.net.server_end().keep_recent(FIVE_SECONDS).unwrap();
    let mut runners = std::collections::VecDeque::from([(); 20].map(|()| duel.runner()));
    let mut churn = |ticks| {
        for _ in 0..ticks {
            runners.push_back(duel.runner());
            duel.net.server().destroy(runners.pop_front().unwrap()).unwrap();
            duel.run(1);
        }
    };
    let filled = allocation_counter::measure(|| churn(600)).bytes_current;
    let grown = allocation_counter::measure(|| churn(1800)).bytes_current;
    assert!(grown < filled / 10, "{filled} B, and then {grown} B more");
}
