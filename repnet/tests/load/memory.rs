//! Memory follows what is alive now, on the server and on its client.

use crate::game::Body;
use oorandom::Rand32;
use repnet::prelude::*;
use repnet::testing::{ClientHandle, Harness};
use repnet::transport::NetworkConditions;
use std::collections::VecDeque;
use std::time::Duration;

const MIB: f64 = (1 << 20) as f64;
const MINUTE_TICKS: usize = 1800;

/// What this thread has allocated and not freed, in the steps that were run through it.
#[derive(Default)]
struct Heap {
    mib: f64,
}

impl Heap {
    fn run<T>(&mut self, step: impl FnOnce() -> T) -> T {
        let mut outcome = None;
        self.mib +=
            allocation_counter::measure(|| outcome = Some(step())).bytes_current as f64 / MIB;
        outcome.unwrap()
    }
}

type Edit = fn(&mut World, ActorId);

macro_rules! effects {
    ($($name:ident)*) => {
        $(#[derive(Replicate, Default)] struct $name([u32; 7]);)*

        const INSERT: &[Edit] = &[$(|world, actor| {
            let effect = $name([world.tick().get() as u32; 7]);
            world.actor_mut(actor).unwrap().insert(effect).unwrap();
        }),*];
        const REMOVE: &[Edit] =
            &[$(|world, actor| _ = world.actor_mut(actor).unwrap().remove::<$name>()),*];

        fn effects_of(world: &World, actor: ActorId) -> Vec<Option<[u32; 7]>> {
            vec![$(world.get::<$name>(actor).ok().map(|effect| effect.0)),*]
        }

        fn with_effects() -> Protocol {
            Protocol::builder("effects").component::<Body>()$(.component::<$name>())*.build().unwrap()
        }
    };
}
effects!(A B C D E F G H I J K L M N O P Q R S T U V W X Y Z Aa Ab Ac Ad);

fn pick<Item: Copy>(dice: &mut Rand32, from: &[Item]) -> Item {
    from[dice.rand_range(0..from.len() as u32) as usize]
}

/// Plays four minutes with one client. The last must end with no more memory than the second.
fn assert_levels_off(mut play: impl FnMut(&mut World)) {
    let mut heap = Heap::default();
    let mut net = heap.run(|| Harness::new(&with_effects()));
    let guest = heap.run(|| net.join());
    let minutes = [(); 4].map(|()| {
        heap.run(|| {
            for _ in 0..MINUTE_TICKS {
                play(net.server());
                net.tick();
                drop((net.server_events(), net.client_events(guest)));
            }
        });
        heap.mib
    });
    assert!(minutes[3] < minutes[1] * 1.1, "MiB after each minute: {minutes:.1?}");
    assert!(net.client(guest).local_player().is_some(), "the client was dropped");
    for actor in Vec::from_iter(net.server().iter::<Body>().map(|(actor, _)| actor)) {
        assert_eq!(effects_of(net.client(guest), actor), effects_of(net.server(), actor));
        let [sent, held] = [
            net.server().get::<Body>(actor).unwrap().at[0],
            net.client(guest).get::<Body>(actor).unwrap().at[0],
        ];
        assert!((sent - held).abs() < 0.01, "{held} is not {sent}");
    }
}

#[test]
fn memory_levels_off_when_actors_come_and_go_with_any_mix_of_components() {
    let (mut dice, mut alive) = (Rand32::new(1), VecDeque::new());
    assert_levels_off(|world| {
        let actor = world.spawn_everywhere(Body::default()).unwrap().id();
        (0..8).for_each(|_| pick(&mut dice, INSERT)(world, actor));
        alive.push_back(actor);
        if alive.len() > 300 {
            world.destroy(alive.pop_front().unwrap()).unwrap();
        }
    });
}

#[test]
fn memory_levels_off_when_components_come_and_go_on_moving_actors() {
    let (mut dice, mut actors) = (Rand32::new(1), Vec::new());
    assert_levels_off(|world| {
        actors.resize_with(10, || world.spawn_everywhere(Body::default()).unwrap().id());
        let actor = pick(&mut dice, &actors);
        [INSERT, REMOVE].into_iter().for_each(|edits| pick(&mut dice, edits)(world, actor));
        crate::game::walk(world, &actors);
    });
}

#[test]
fn actors_of_thirty_components_take_at_most_five_times_their_data() {
    const ACTORS: usize = 10_000;
    let mut net = Harness::new(&with_effects());
    let mut heap = Heap::default();
    heap.run(|| {
        for _ in 0..ACTORS {
            let actor = net.server().spawn(Body::default()).unwrap().id();
            INSERT.iter().for_each(|insert| insert(net.server(), actor));
        }
        net.run(300);
    });
    let data = (ACTORS * INSERT.len() * size_of::<A>()) as f64 / MIB;
    assert!(heap.mib < 5.0 * data, "{:.0} MiB for {data:.0} MiB of data", heap.mib);
}

#[test]
fn one_busy_tick_reserves_no_memory_for_good() {
    let mut heap = Heap::default();
    let mut net = heap.run(|| Harness::new(&with_effects()));
    heap.run(|| {
        (0..50_000).for_each(|_| _ = net.server().spawn(Body::default()).unwrap());
        net.run(300);
    });
    let before = heap.mib;
    heap.run(|| {
        net.server().iter_mut::<Body>().for_each(|(_, mut body)| body.yaw = 1.0);
        net.run(900);
    });
    assert!(heap.mib < 1.5 * before, "{before:.0} MiB became {:.0}", heap.mib);
}

#[test]
fn a_burst_of_spawns_leaves_little_behind_at_either_end() {
    let mut heap = Heap::default();
    let mut net = heap.run(|| Harness::new(&with_effects()));
    let guest = heap.run(|| net.join());
    let play = |net: &mut Harness, ticks| {
        for _ in 0..ticks {
            net.tick();
            drop((net.server_events(), net.client_events(guest)));
        }
    };
    let before = heap.mib;
    heap.run(|| {
        (0..20_000).for_each(|_| _ = net.server().spawn_everywhere(A::default()).unwrap());
        while net.client(guest).actor_count() < 20_000 {
            play(&mut net, 1);
        }
    });
    let burst = heap.mib - before;
    heap.run(|| {
        let all = Vec::from_iter(net.server().iter::<A>().map(|(actor, _)| actor));
        all.into_iter().for_each(|actor| net.server().destroy(actor).unwrap());
        play(&mut net, 900);
    });
    let left = heap.mib - before;
    assert!(left < burst / 10.0, "{left:.1} MiB are left of {burst:.1}");
}

/// A server and one client, and the memory that both have taken since it joined.
struct Game {
    net: Harness,
    guest: ClientHandle,
    heap: Heap,
}

impl Game {
    /// The client views from the origin.
    fn new(mut net: Harness) -> Self {
        let guest = net.join();
        let player = net.player(guest);
        net.server().set_viewers(player, &[Viewer::at([0.0; 3])]).unwrap();
        Self { net, guest, heap: Heap::default() }
    }

    fn act<T>(&mut self, action: impl FnOnce(&mut Harness, ClientHandle) -> T) -> T {
        self.heap.run(|| action(&mut self.net, self.guest))
    }

    /// Returns how many calls ran on the server and on the client.
    fn play(&mut self, ticks: usize) -> [usize; 2] {
        self.act(|net, guest| {
            let mut calls = [0; 2];
            for _ in 0..ticks {
                net.tick();
                let events = [net.server_events(), net.client_events(guest)];
                for (count, events) in calls.iter_mut().zip(events) {
                    *count += events.iter().filter(|event| matches!(event, Event::Call(_))).count();
                }
            }
            calls
        })
    }

    fn bodies_on_client(&mut self) -> usize {
        self.net.client(self.guest).iter::<Body>().count()
    }

    #[track_caller]
    fn assert_gives_back(&mut self, burst_mib: f64) {
        self.play(900);
        let left = self.heap.mib;
        assert!(left < burst_mib / 10.0, "{left:.1} MiB are left of {burst_mib:.1}");
        assert!(self.net.client(self.guest).local_player().is_some(), "the client was dropped");
    }
}

fn body_at(x: f32, y: f32) -> Body {
    Body { at: [x, y, 0.0], yaw: 0.0 }
}

#[test]
fn a_burst_of_actors_seen_by_distance_leaves_little_behind() {
    let mut game = Game::new(Harness::new(&with_effects()));
    let stayer = game.act(|net, _| {
        let stayer = net.server().spawn(body_at(-9000.0, 0.0)).unwrap().id();
        for n in 0..10_000 {
            let (x, y) = ((n % 100) as f32, (n / 100) as f32);
            net.server().spawn(body_at(x, y)).unwrap();
            // Out of range, and each in a cell of its own.
            net.server().spawn(body_at(1000.0 + 300.0 * x, 300.0 * y)).unwrap();
        }
        // It comes to rest in the part of the grid that was made last.
        net.server().get_mut::<Body>(stayer).unwrap().at[0] = -140.0;
        stayer
    });
    while game.bodies_on_client() < 10_001 {
        game.play(1);
    }
    let burst = game.heap.mib;
    game.act(|net, _| {
        let all = Vec::from_iter(net.server().iter::<Body>().map(|(actor, _)| actor));
        let others = all.into_iter().filter(|&actor| actor != stayer);
        others.for_each(|actor| net.server().destroy(actor).unwrap());
    });
    game.assert_gives_back(burst);
    assert_eq!(game.bodies_on_client(), 1);
    game.net.server().get_mut::<Body>(stayer).unwrap().at[0] = -160.0;
    game.play(300);
    assert_eq!(game.bodies_on_client(), 0);
}

#[test]
fn memory_levels_off_when_actors_and_their_viewer_roam_over_ever_new_cells() {
    let mut game = Game::new(Harness::new(&with_effects()));
    // A pack in range of the viewer, and loners that each have a cell to themselves.
    let lanes = (0..20).map(|n| n as f32).chain((1..=80).map(|n| 1000.0 * n as f32));
    game.act(|net, _| lanes.for_each(|y| _ = net.server().spawn(body_at(0.0, y)).unwrap()));
    let player = game.net.player(game.guest);
    let mut x = 0.0;
    let minutes = [(); 4].map(|()| {
        for _ in 0..MINUTE_TICKS {
            x += 40.0;
            game.act(|net, _| {
                net.server().iter_mut::<Body>().for_each(|(_, mut body)| body.at[0] = x);
                net.server().set_viewers(player, &[Viewer::at([x, 0.0, 0.0])]).unwrap();
            });
            game.play(1);
        }
        game.heap.mib
    });
    assert!(minutes[3] < minutes[1] * 1.1, "MiB after each minute: {minutes:.2?}");
    assert_eq!(game.bodies_on_client(), 20);
}

#[derive(Rpc)]
#[rpc(server, reliable)]
struct Up(Vec<u8>);

#[derive(Rpc)]
#[rpc(server)]
struct UpOnce(Vec<u8>);

#[derive(Rpc)]
#[rpc(client, reliable)]
struct Down(Vec<u8>);

#[derive(Rpc)]
#[rpc(client)]
struct DownOnce(Vec<u8>);

#[test]
fn a_burst_of_reliable_and_unreliable_calls_leaves_little_behind() {
    const RELIABLE_CALLS: usize = 5000;
    let protocol = Protocol::builder("calls").rpc::<Up>().rpc::<UpOnce>();
    let protocol = protocol.rpc::<Down>().rpc::<DownOnce>().build().unwrap();
    let conditions = NetworkConditions::default().latency(Duration::from_millis(50));
    let mut game = Game::new(Harness::new(&protocol).network(conditions, 1));
    let player = game.net.player(game.guest);
    let controller = game.net.server().player(player).unwrap().controller().unwrap();
    game.act(|net, guest| {
        // One size for each way that a call is stored: inline, copied and shared.
        for size in [4, 100, 600].into_iter().cycle().take(RELIABLE_CALLS) {
            net.server().call(controller, Down(vec![7; size])).unwrap();
            net.client(guest).call(controller, Up(vec![7; size])).unwrap();
            for size in [4, size] {
                net.server().call(controller, DownOnce(vec![7; size])).unwrap();
                net.client(guest).call(controller, UpOnce(vec![7; size])).unwrap();
            }
        }
    });
    let mut calls = game.play(1);
    let burst = game.heap.mib;
    let more = game.play(MINUTE_TICKS);
    calls = [0, 1].map(|end| calls[end] + more[end]);
    assert!(calls.iter().all(|&count| count > RELIABLE_CALLS), "{calls:?} calls ran");
    game.assert_gives_back(burst);
}
