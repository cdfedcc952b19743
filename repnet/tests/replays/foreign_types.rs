//! A foreign value is the same on a host, on a client and in a replay.

use crate::support::*;
use repnet::Surrogate;
use repnet::prelude::*;
use repnet::replay::Playback;
use repnet::testing::Harness;

#[derive(Replicate, Default)]
struct Door(u32);

fn playback(protocol: &Protocol, net: &mut Harness) -> Playback<File> {
    play(protocol, &finish(net))
}

#[derive(Debug, PartialEq, Clone)]
struct Body {
    scale: f32,
    label: String,
    target: Option<ActorId>,
    glow: u8,
    /// Not replicated.
    mesh: u32,
}

impl Default for Body {
    fn default() -> Self {
        Self { scale: 1.0, label: "new".into(), target: None, glow: 0, mesh: 0 }
    }
}

#[derive(Replicate, Default, Clone)]
struct NetBody {
    #[net(notify, step = 0.5)]
    scale: f32,
    #[net(notify)]
    label: String,
    target: Option<ActorId>,
    #[net(when = Custom)]
    glow: u8,
}

impl Surrogate for NetBody {
    type Foreign = Body;

    fn from_foreign(body: &Body) -> Self {
        let Body { scale, label, target, glow, .. } = body.clone();
        Self { scale, label, target, glow }
    }

    fn write_to(&self, body: &mut Body) {
        let Self { scale, label, target, glow } = self.clone();
        *body = Body { scale, label, target, glow, mesh: body.mesh };
    }
}

#[derive(Debug, Default)]
struct Velocity(f32, f32);

#[derive(Replicate, Default)]
struct Polar {
    #[net(step = 0.1)]
    speed: f32,
    #[net(angle)]
    heading: f32,
}

impl Surrogate for Polar {
    type Foreign = Velocity;

    fn from_foreign(&Velocity(x, y): &Velocity) -> Self {
        Self { speed: x.hypot(y), heading: y.atan2(x) }
    }

    fn write_to(&self, velocity: &mut Velocity) {
        *velocity = Velocity(self.speed * self.heading.cos(), self.speed * self.heading.sin());
    }
}

fn protocol() -> Protocol {
    let builder = Protocol::builder("engine").component::<Door>();
    builder.foreign::<NetBody>().foreign::<Polar>().build().unwrap()
}

#[test]
fn an_unchanged_field_survives_its_trip_through_the_foreign_type() {
    let mut net = Harness::new(&protocol());
    let client = net.join();
    net.server_end().start_recording(Vec::new()).unwrap();
    let mut car = net.server().spawn_everywhere(Door(0)).unwrap();
    let car = car.insert_foreign(Velocity(0.0, 0.01)).unwrap().id();
    net.run(5);
    net.server().get_mut::<Velocity>(car).unwrap().1 = 5.0;
    net.run(30);
    let velocity = net.client(client).get::<Velocity>(car).unwrap();
    assert!(velocity.1 > 4.9, "the server has (0, 5), and the client {velocity:?}");

    let mut playback = playback(&protocol(), &mut net);
    while playback.step().unwrap() {}
    assert!(playback.world().get::<Velocity>(car).unwrap().1 > 4.9);
}

#[test]
fn a_seek_leaves_the_rest_of_a_foreign_value_alone() {
    let mut net = Harness::new(&protocol());
    net.server_end().start_recording(Vec::new()).unwrap();
    let mut lamp = net.server().spawn_everywhere(Door(0)).unwrap();
    let lamp = lamp.insert_foreign(Body { glow: 9, ..Body::default() }).unwrap().id();
    net.run(10);
    net.server().actor_mut(lamp).unwrap().set_custom(true).unwrap();
    net.run(10);
    let mut playback = playback(&protocol(), &mut net);
    playback.seek(Tick::new(15)).unwrap();
    events(playback.world_mut());
    playback.world_mut().get_mut::<Body>(lamp).unwrap().mesh = 7;
    playback.seek(Tick::new(5)).unwrap();
    assert!(events(playback.world_mut()).is_empty());
    let body = playback.world().get::<Body>(lamp).unwrap();
    assert_eq!((body.glow, body.mesh), (0, 7));
}

#[test]
fn a_receive_that_writes_over_a_set_up_lists_the_change() {
    let mut net = Harness::new(&protocol());
    let client = net.join();
    let mut door = net.server().place("door", Door(5)).unwrap();
    let door = door.set_scope(Scope::Always).unwrap().id();
    net.run(5);
    net.client_events(client);
    net.client(client).place("door", Door(0)).unwrap();
    net.client(client).get_mut::<Door>(door).unwrap().0 = 1;
    net.tick();
    assert_eq!(net.client(client).get::<Door>(door).unwrap().0, 5);
    assert_eq!(net.client(client).changed::<Door>().count(), 1);
}

fn words(world: &mut World) -> Vec<String> {
    let say = |event| match event {
        Event::Changed(it) if it.is::<NetBody>() => Some(format!(
            "{} {:?} {:?}",
            it.field(),
            it.new_value::<f32>(),
            it.new_value::<String>()
        )),
        Event::Reference(it) if it.is::<Body>() => Some(format!("ref {}", it.resolves())),
        Event::ComponentRemoved(it) if it.is::<Body>() => Some("removed".into()),
        _ => None,
    };
    events(world).into_iter().filter_map(say).collect()
}

#[test]
fn host_client_and_replay_get_the_same_values_and_events() {
    let mut net = Harness::with_server(Server::builder(&protocol()).local_player(""));
    let client = net.join();
    net.server_end().start_recording(Vec::new()).unwrap();
    let target = net.server().spawn_everywhere(Door(0)).unwrap().id();
    let body = Body { scale: 0.0, label: String::new(), target: Some(target), glow: 0, mesh: 0 };
    let mut actor = net.server().spawn_everywhere(Door(0)).unwrap();
    let actor = actor.insert_foreign(body.clone()).unwrap().id();
    let mut all = Vec::new();
    for step in 0..5 {
        match step {
            1 => net.server().get_mut::<Body>(actor).unwrap().label = "x".into(),
            2 => net.server().get_mut::<Body>(actor).unwrap().scale = 2.2,
            3 => net.server().destroy(target).unwrap(),
            4 => _ = net.server().actor_mut(actor).unwrap().remove::<Body>().unwrap(),
            _ => {}
        }
        net.tick();
        let held = net.client(client).get::<Body>(actor).ok().cloned();
        assert!(step > 0 || held.as_ref() == Some(&body));
        let heard = words(net.client(client));
        assert!(!heard.is_empty());
        assert_eq!(words(net.server()), heard, "step {step}");
        all.push((held, heard));
    }
    let mut playback = playback(&protocol(), &mut net);
    for (step, (held, heard)) in all.into_iter().enumerate() {
        assert_eq!(playback.world().get::<Body>(actor).ok(), held.as_ref());
        assert_eq!(playback.world().changed::<Body>().count(), usize::from(step < 3));
        assert_eq!(words(playback.world_mut()), heard);
        playback.step().unwrap();
    }
}

#[test]
fn a_placed_foreign_value_is_the_same_whichever_came_first() {
    for is_late in [false, true] {
        let mut net = Harness::new(&protocol());
        let client = net.join();
        let place = |world: &mut World| {
            let mut door = world.place("door", Door(0)).unwrap();
            door.insert_foreign(Body { mesh: 7, glow: 3, ..Body::default() }).unwrap();
            door.set_scope(Scope::Always).unwrap().id()
        };
        let door = place(net.server());
        net.server().get_mut::<Body>(door).unwrap().label = "open".into();
        net.run(usize::from(is_late) * 5);
        place(net.client(client));
        net.run(5);
        net.client_events(client);
        let expected = Body { mesh: 7, glow: 3, label: "open".into(), ..Body::default() };
        assert_eq!(net.client(client).get::<Body>(door).unwrap(), &expected);
    }
}
