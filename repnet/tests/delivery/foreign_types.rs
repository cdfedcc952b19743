//! Types that the game does not own, and the list of what a receive changed: what an engine needs.

use repnet::prelude::*;
use repnet::testing::Harness;
use repnet::{Moment, Surrogate};

/// As an engine would declare it, with no trait of repnet's.
#[derive(Debug, Default, PartialEq)]
struct Transform {
    translation: (f32, f32),
    degrees: f32,
    /// Not replicated.
    scale: f32,
}

#[derive(Replicate, Clone, Default)]
struct NetTransform {
    #[net(location, step = 0.5, interpolate, predict)]
    at: [f32; 3],
    #[net(notify, step = 1.0)]
    degrees: f32,
}

impl Surrogate for NetTransform {
    type Foreign = Transform;

    fn from_foreign(transform: &Transform) -> Self {
        let (x, y) = transform.translation;
        Self { at: [x, y, 0.0], degrees: transform.degrees }
    }

    fn write_to(&self, transform: &mut Transform) {
        (transform.translation, transform.degrees) = ((self.at[0], self.at[1]), self.degrees);
    }
}

#[derive(Replicate, Default)]
struct Health(u8);

#[derive(Replicate, Default)]
struct Ammo(u8);

impl Surrogate for Ammo {
    type Foreign = Health;

    fn from_foreign(health: &Health) -> Self {
        Self(health.0)
    }

    fn write_to(&self, health: &mut Health) {
        health.0 = self.0;
    }
}

fn protocol() -> Protocol {
    let own = Protocol::builder("engine").component::<Health>().component::<Ammo>();
    own.foreign::<NetTransform>().input::<u8>().build().unwrap()
}

fn spawn_at(net: &mut Harness, x: f32) -> ActorId {
    let transform = Transform { translation: (x, 0.0), degrees: 0.0, scale: 2.0 };
    net.server().spawn(Health(0)).unwrap().insert_foreign(transform).unwrap().id()
}

fn player_with_pawn() -> (Harness, repnet::testing::ClientHandle, ActorId) {
    let mut net = Harness::new(&protocol());
    let client = net.join();
    let (player, pawn) = (net.player(client), spawn_at(&mut net, 0.0));
    net.server().possess(player, pawn).unwrap();
    (net, client, pawn)
}

#[test]
fn a_foreign_type_is_quantized_and_located_by_its_surrogate() {
    let (mut net, client, _) = player_with_pawn();
    let (near, far) = (spawn_at(&mut net, 10.2), spawn_at(&mut net, 900.0));
    net.tick();
    let arrived = Transform { translation: (10.0, 0.0), ..Transform::default() };
    assert_eq!(net.client(client).get::<Transform>(near).unwrap(), &arrived);
    assert!(!net.client(client).contains(far));

    net.server().get_mut::<Transform>(far).unwrap().translation.0 = 20.0;
    net.tick();
    assert!(net.client(client).contains(far));
    assert!(!net.client(client).actor(far).unwrap().is_withheld::<NetTransform>("at").unwrap());
}

#[test]
fn an_update_leaves_the_rest_of_a_foreign_value_alone_and_tells_of_itself() {
    let (mut net, client, pawn) = player_with_pawn();
    net.tick();
    net.client_events(client);
    net.client(client).get_mut::<Transform>(pawn).unwrap().scale = 7.0;
    net.server().get_mut::<Transform>(pawn).unwrap().degrees = 90.0;
    net.tick();
    let held = net.client(client).get::<Transform>(pawn).unwrap();
    assert_eq!((held.degrees, held.scale), (90.0, 7.0));
    let events = net.client_events(client);
    let [Event::Changed(changed)] = &events[..] else { panic!("{events:?}") };
    assert!(changed.is::<NetTransform>() && changed.new_value() == Some(&90.0_f32));

    net.server().actor_mut(pawn).unwrap().remove::<Transform>().unwrap();
    net.tick();
    let events = net.client_events(client);
    assert!(matches!(&events[..], [Event::ComponentRemoved(gone)] if gone.is::<Transform>()));
}

#[test]
fn a_foreign_type_is_interpolated_and_predicted() {
    let (mut net, client, pawn) = player_with_pawn();
    let (cart, mut corrections) = (spawn_at(&mut net, 0.0), 0);
    for tick in 0..90 {
        net.server().get_mut::<Transform>(cart).unwrap().translation.0 += 1.0;
        let played = net.play(|world| {
            while world.poll_event().is_some() {}
            world.give_input(|_, _| 1_u8)?;
            let corrected = world.simulate(|world, step: &Step<u8>| {
                let (Some(pawn), Some(&push)) = (step.pawn(), step.input()) else { return Ok(()) };
                world.get_mut::<Transform>(pawn).map(|mut at| at.translation.1 += f32::from(push))
            });
            corrected.map(|corrected| corrections += corrected.len() * usize::from(tick > 45))
        });
        played.unwrap();
    }
    let truth = net.server().get::<Transform>(pawn).unwrap().translation.1;
    let world = net.client(client);
    assert!(world.get::<Transform>(pawn).unwrap().translation.1 >= truth && truth > 30.0);
    assert_eq!(corrections, 0);
    let between = Moment::from(world.tick() - 1) + 0.5;
    assert_eq!(world.interpolated_at::<NetTransform>(cart, between).unwrap().at[0], 89.5);
}

#[test]
fn a_surrogate_that_cannot_work_is_refused_by_name() {
    #[derive(Replicate, Default)]
    struct NetPath(NetList<u8>);

    impl Surrogate for NetPath {
        type Foreign = Vec<u8>;

        fn from_foreign(path: &Vec<u8>) -> Self {
            Self(path.clone().into())
        }

        fn write_to(&self, path: &mut Vec<u8>) {
            *path = self.0.to_vec();
        }
    }

    let twice = Protocol::builder("engine").foreign::<Ammo>().component::<Health>();
    assert!(twice.build().unwrap_err().to_string().contains("`Ammo` stands in for"));
    let both = Protocol::builder("engine").foreign::<NetTransform>().component::<NetTransform>();
    assert!(both.build().unwrap_err().to_string().contains("NetTransform"));
    let listed = Protocol::builder("engine").foreign::<NetPath>();
    assert!(listed.build().unwrap_err().to_string().contains("`NetPath.0`"));
    let (mut net, _, pawn) = player_with_pawn();
    let unknown = net.server().actor_mut(pawn).unwrap().insert_foreign(1_u64).map(drop);
    assert!(matches!(unknown, Err(Error::NotRegistered { .. })));
}

#[test]
fn a_client_lists_the_actors_whose_role_or_links_changed() {
    let mut net = Harness::new(&Protocol::builder("engine").component::<Health>().build().unwrap());
    let client = net.join();
    let player = net.player(client);
    let [pawn, car, hat, rock] =
        [(); 4].map(|()| net.server().spawn_everywhere(Health(0)).unwrap().id());
    let controller = net.server().player(player).unwrap().controller().unwrap();
    net.server().actor_mut(car).unwrap().set_owner(controller).unwrap();
    net.run(5);

    net.server().possess(player, pawn).unwrap();
    net.server().actor_mut(car).unwrap().set_autonomous(true).unwrap();
    net.server().actor_mut(hat).unwrap().attach(pawn).unwrap();
    net.server().get_mut::<Health>(rock).unwrap().0 = 1;
    net.tick();
    let listed = Vec::from_iter(net.client(client).changed_links().map(|actor| actor.id()));
    assert_eq!(listed, [controller, pawn, car, hat]);
    net.tick();
    assert_eq!(net.client(client).changed_links().count(), 0);
}

#[test]
fn a_client_lists_what_its_last_receive_changed_and_nothing_else() {
    let plain = Protocol::builder("engine").component::<Health>().component::<Ammo>();
    let mut net = Harness::new(&plain.build().unwrap());
    let client = net.join();
    let mut spawn =
        |_| net.server().spawn_everywhere(Health(0)).unwrap().insert(Ammo(0)).unwrap().id();
    let actors: [_; 200] = std::array::from_fn(&mut spawn);
    net.tick();
    assert_eq!(net.client(client).changed::<Health>().count(), 200);
    net.run(5);
    assert_eq!(net.client(client).changed_actors().count(), 0);

    // Enough alike for a batch, in two ticks that one receive takes in.
    net.freeze(client, true);
    for _ in 0..2 {
        actors[..100].iter().for_each(|&id| net.server().get_mut::<Health>(id).unwrap().0 += 1);
        net.tick();
    }
    net.server().get_mut::<Ammo>(actors[150]).unwrap().0 = 9;
    net.server().actor_mut(actors[160]).unwrap().remove::<Ammo>().unwrap();
    net.freeze(client, false);
    net.tick();
    let world = net.client(client);
    let healed = world.changed::<Health>().filter(|&(id, _)| !actors[150..].contains(&id));
    assert!(healed.map(|(id, health)| (id, health.0)).eq(actors[..100].iter().map(|&id| (id, 2))));
    assert!(world.changed::<Ammo>().map(|(id, ammo)| (id, ammo.0)).eq([(actors[150], 9)]));
    let listed = Vec::from_iter(world.changed_actors().map(|actor| actor.id()));
    assert_eq!(listed, [&actors[..100], &[actors[150], actors[160]]].concat());
    assert_eq!(net.server().changed_actors().count(), 0);
}
