//! Only values that the server held are blended.

use crate::rig::{FAST, Rig, lossless, rough};
use repnet::prelude::*;
use repnet::transport::NetworkConditions;
use repnet::{ActorMut, Moment, Step};

#[derive(Replicate, Clone, Debug, Default)]
struct Spy {
    #[net(interpolate, when = Custom)]
    kept: f32,
    #[net(interpolate, when = Custom, reset)]
    reset: f32,
    #[net(interpolate, predict, when = OwnerOnly)]
    nerve: f32,
    #[net(interpolate, since = 2)]
    later: f32,
}

#[derive(Replicate, Clone, Debug, Default)]
struct Cloak(#[net(interpolate, predict)] f32);

#[derive(Replicate, Clone, Debug, Default)]
struct Lens(#[net(interpolate, when = OwnerOnly, reset)] f32);

fn spy(value: f32) -> Spy {
    Spy { kept: value, reset: value, nerve: value, later: value }
}

fn protocol() -> Protocol {
    let components = Protocol::builder("spies").component::<Spy>().component::<Cloak>();
    components.lendable::<Lens>().input::<()>().revision(2).build().unwrap()
}

struct Stage {
    rig: Rig,
    spy: ActorId,
    player: PlayerId,
}

impl Stage {
    fn new(network: NetworkConditions, seed: u64) -> Self {
        Self::around(Server::builder(&protocol()), network, seed)
    }

    fn around(server: ServerBuilder, network: NetworkConditions, seed: u64) -> Self {
        let mut rig = Rig::new(server);
        rig.connect(Client::builder(&protocol()), FAST, network, seed);
        let spy = rig.world().spawn_everywhere(spy(100.0)).unwrap().id();
        rig.run(120, |world, _| play(world));
        Self { spy, player: rig.client(0).local_player().unwrap(), rig }
    }

    fn spy(&mut self) -> ActorMut<'_> {
        self.rig.world().actor_mut(self.spy).unwrap()
    }

    /// The values that the client draws in the next second, without repeats.
    fn watch<T: PartialEq>(&mut self, look: impl Fn(&World, ActorId) -> T) -> Vec<T> {
        let mut seen = Vec::new();
        self.rig.run(30, |world, frame| {
            play(world);
            seen.extend(frame.client.map(|_| look(world, self.spy)));
        });
        seen.dedup();
        seen
    }
}

fn play(world: &mut World) {
    while world.poll_event().is_some() {}
    world.give_input(|_, _| ()).unwrap();
    world.simulate(|_, _: &Step<()>| Ok::<_, Error>(())).unwrap();
}

fn drawn(world: &World, spy: ActorId) -> Spy {
    world.interpolated(spy).unwrap()
}

fn each_network(test: impl Fn(Stage)) {
    test(Stage::new(lossless(), 1));
    (2..4).for_each(|seed| test(Stage::new(rough().loss(0.15).reordering(0.1), seed)));
}

#[test]
fn a_field_whose_condition_turns_true_is_drawn_only_at_values_that_the_server_held() {
    let look = |world: &World, spy| {
        let is_withheld = world.actor(spy).unwrap().is_withheld::<Spy>("kept").unwrap();
        (is_withheld, drawn(world, spy).kept, drawn(world, spy).reset)
    };
    each_network(|mut stage| {
        stage.spy().set_custom(true).unwrap();
        assert_eq!(stage.watch(look), [(true, 0.0, 0.0), (false, 100.0, 100.0)]);
        stage.spy().set_custom(false).unwrap().insert(spy(200.0)).unwrap();
        assert_eq!(stage.watch(look), [(false, 100.0, 100.0), (true, 100.0, 0.0)]);
        stage.spy().set_custom(true).unwrap();
        assert_eq!(stage.watch(look), [(true, 100.0, 0.0), (false, 200.0, 200.0)]);
    });
}

#[test]
fn a_predicted_field_that_is_first_sent_is_not_smoothed_from_its_default() {
    each_network(|mut stage| {
        stage.rig.world().set_predicted(stage.player, stage.spy, true).unwrap();
        assert_eq!(stage.watch(|world, spy| drawn(world, spy).nerve), [0.0]);
        stage.rig.world().possess(stage.player, stage.spy).unwrap();
        assert_eq!(stage.watch(|world, spy| drawn(world, spy).nerve), [0.0, 100.0]);
    });
}

#[test]
fn a_withheld_field_is_not_handed_over_from_its_default_or_to_it() {
    let look = |world: &World, spy| world.interpolated::<Lens>(spy).map_or(0.0, |lens| lens.0);
    each_network(|mut stage| {
        stage.spy().insert(Lens(100.0)).unwrap().lend::<Lens>().unwrap();
        assert_eq!(stage.watch(look), [0.0]);
        let controller = stage.rig.world().player(stage.player).unwrap().controller();
        stage.spy().set_owner(controller).unwrap();
        assert_eq!(stage.watch(look), [0.0, 100.0]);
        stage.spy().set_owner(None).unwrap();
        assert_eq!(stage.watch(look), [100.0, 0.0]);
    });
}

#[test]
fn a_component_that_is_removed_and_added_does_not_slide_from_the_old_one() {
    let look = |world: &World, spy| world.interpolated::<Cloak>(spy).ok().map(|cloak| cloak.0);
    for (ticks_away, is_predicted) in [(0, false), (5, false), (0, true), (5, true)] {
        each_network(|mut stage| {
            stage.rig.world().set_predicted(stage.player, stage.spy, is_predicted).unwrap();
            stage.spy().insert(Cloak(100.0)).unwrap();
            assert_eq!(stage.watch(look), [None, Some(100.0)]);
            stage.spy().remove::<Cloak>().unwrap();
            stage.rig.run(ticks_away, |world, _| play(world));
            let between = Moment::from(stage.rig.world().tick()) - 0.5;
            stage.spy().insert(Cloak(200.0)).unwrap();
            stage.rig.run(1, |world, _| play(world));
            let rewound = stage.rig.world().interpolated_at::<Cloak>(stage.spy, between);
            assert_eq!(rewound.unwrap().0, 200.0);
            let seen = Vec::from_iter(stage.watch(look).into_iter().flatten());
            assert!(seen == [100.0, 200.0] || seen == [200.0], "{seen:?}");
        });
    }
}

#[test]
fn a_field_that_an_older_server_lacks_is_drawn_as_the_game_has_it() {
    let older = protocol().at_revision(1).unwrap();
    let mut stage = Stage::around(Server::builder(&older), lossless(), 1);
    stage.rig.client(0).get_mut::<Spy>(stage.spy).unwrap().later = 7.0;
    stage.spy().set_custom(true).unwrap();
    assert_eq!(stage.watch(|world, spy| drawn(world, spy).later), [7.0]);
}

#[test]
fn a_stale_placed_actor_that_returns_does_not_slide_from_where_it_was_left() {
    each_network(|mut stage| {
        stage.rig.client(0).place("door", spy(1.0)).unwrap();
        stage.spy = stage.rig.world().place("door", spy(100.0)).unwrap().id();
        let mut seen = Vec::new();
        for (is_relevant, value) in [(true, 100.0), (false, 100.0), (true, 200.0)] {
            stage.spy().insert(spy(value)).unwrap();
            stage.rig.world().set_override(stage.player, stage.spy, is_relevant).unwrap();
            seen.extend(stage.watch(|world, spy| drawn(world, spy).later));
        }
        seen.dedup();
        assert_eq!(seen, [1.0, 100.0, 200.0]);
    });
}

#[test]
fn an_actor_that_waits_to_be_sent_again_after_a_resume_is_drawn_as_last_received() {
    let mut stage = Stage::around(Server::builder(&protocol()).budget(4000), lossless(), 1);
    stage.spy().set_priority(0.01).unwrap();
    let (id, network) = (stage.spy, stage.rig.remotes[0].network.clone());
    for tick in 0..400 {
        stage.rig.world().get_mut::<Spy>(id).unwrap().later += 1.0;
        (tick == 30).then(|| network.set(lossless().loss(1.0)).unwrap());
        stage.rig.run(1, |world, _| play(world));
    }
    let last = stage.rig.client(0).get::<Spy>(id).unwrap().later;
    stage.spy().insert(spy(9000.0)).unwrap();
    (0..300).for_each(|_| _ = stage.rig.world().spawn_everywhere(spy(1.0)).unwrap());
    network.set(lossless()).unwrap();
    stage.rig.remotes[0].client.reconnect().unwrap();
    let seen = (0..8).flat_map(|_| stage.watch(|world, spy| drawn(world, spy).later));
    let mut seen = Vec::from_iter(seen);
    seen.dedup();
    assert_eq!(seen, [last, 9000.0]);
}
