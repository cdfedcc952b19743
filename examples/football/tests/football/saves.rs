//! A restored physics world must go on exactly as it did the first time.

use football::{Ball, Body, Car, Physics, Referee};
use rapier2d::math::Vec2;
use repnet::prelude::*;
use repnet::testing::Harness;

/// Six cars that drive into the ball, from a ring that is a little uneven.
struct Jam {
    net: Harness,
    physics: Physics,
}

impl Jam {
    fn new() -> Self {
        let mut net = Harness::new(&football::protocol().unwrap());
        let world = net.server();
        let angles = (0..6).map(|car| car as f32 * 1.03);
        let ring = angles.map(|angle| Body::at(Vec2::from_angle(angle) * -3.0, angle));
        Referee::new(world, 6).unwrap().place(world, Body::default(), ring).unwrap();
        world.iter_mut::<Car>().for_each(|(_, mut car)| car.controls = [1.0, 0.1]);
        let mut jam = Self { net, physics: Physics::default() };
        jam.run(30);
        jam
    }

    fn run(&mut self, ticks: u32) -> Vec<(ActorId, Body)> {
        let world = self.net.server();
        let mut actors = Vec::from_iter(world.iter::<Body>().map(|(actor, _)| actor));
        actors.sort();
        for _ in 0..ticks {
            self.physics.load(world, &actors).unwrap();
            self.physics.step();
            self.physics.store(world).unwrap();
        }
        self.physics.bodies().collect()
    }

    fn put_back(&mut self, bodies: &[(ActorId, Body)]) {
        bodies.iter().for_each(|&(actor, body)| *self.net.server().get_mut(actor).unwrap() = body);
    }
}

#[test]
fn a_rerun_from_a_save_is_exact_and_one_from_the_components_alone_is_not() {
    let mut jam = Jam::new();
    let (start, saved) = (jam.run(0), jam.physics.snapshot().clone());
    let first = jam.run(24);

    jam.put_back(&start);
    assert_ne!(jam.run(24), first);

    jam.put_back(&start);
    jam.physics.restore(&saved);
    assert_eq!(jam.run(24), first);
}

#[test]
fn a_restore_takes_back_a_body_and_its_handle_together() {
    let mut jam = Jam::new();
    let saved = jam.physics.snapshot().clone();
    let body = Body::at(Vec2::new(10.0, 0.0), 0.0);
    let late = jam.net.server().spawn(Ball).unwrap().insert(body).unwrap().id();
    assert_eq!(jam.run(1).len(), 8);

    jam.physics.restore(&saved);
    assert_eq!(jam.run(0).len(), 7);
    assert!(jam.run(1).contains(&(late, body)));

    let saved = jam.physics.snapshot().clone();
    jam.net.server().destroy(late).unwrap();
    jam.net.server_events();
    jam.physics.restore(&saved);
    assert_eq!(jam.run(1).len(), 7);
}
