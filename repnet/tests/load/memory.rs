//! Memory follows what is alive now, on the server and on its client.

use crate::game::Body;
use oorandom::Rand32;
use repnet::prelude::*;
use repnet::testing::Harness;
use std::collections::VecDeque;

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
