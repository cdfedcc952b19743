use crate::support::*;
use repnet::Surrogate;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Component, Serialize, Deserialize, Clone, Debug, PartialEq)]
enum Mood {
    Calm,
    Wants(BTreeMap<String, u8>),
}

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
#[component(immutable, storage = "SparseSet")]
struct Rank(u8);

#[derive(Component, Clone, Debug, Default, PartialEq)]
struct Lamp {
    lumens: f32,
    flickers: bool,
}

#[derive(Replicate, Clone, Default, PartialEq)]
struct NetLamp(#[net(step = 10)] f32);

impl Surrogate for NetLamp {
    type Foreign = Lamp;

    fn from_foreign(lamp: &Lamp) -> Self {
        Self(lamp.lumens)
    }

    fn write_to(&self, lamp: &mut Lamp) {
        lamp.lumens = self.0;
    }
}

#[test]
fn every_kind_of_component_is_added_changed_and_removed() {
    let build = |app: &mut App| {
        _ = app.replicate_serde::<Mood>().replicate_as::<NetLamp>().replicate::<Rank>()
    };
    each_way(build, |net| {
        let ada = net.join();
        let lamp = Lamp { lumens: 803.0, flickers: true };
        let orc = net.server().spawn((Replicated, Health(9), Mood::Calm, lamp)).id();
        settle(net);
        assert_eq!((seen(net, ada, orc), seen(net, ada, orc)), (Some(Health(9)), Some(Mood::Calm)));
        assert_eq!(seen(net, ada, orc), Some(Lamp { lumens: 800.0, flickers: false }));

        let (copy, wants) =
            (net.copy_of(orc, ada).unwrap(), Mood::Wants([("ale".into(), 2)].into()));
        net.client(ada).get_mut::<Lamp>(copy).unwrap().flickers = true;
        net.server().get_mut::<Lamp>(orc).unwrap().lumens = 20.0;
        net.server().entity_mut(orc).insert((wants.clone(), Rank(1))).remove::<Health>();
        settle(net);
        assert_eq!(seen(net, ada, orc), Some(Lamp { lumens: 20.0, flickers: true }));
        assert_eq!((seen(net, ada, orc), seen::<Health>(net, ada, orc)), (Some(wants), None));

        net.server().entity_mut(orc).insert(Rank(2));
        settle(net);
        assert_eq!(seen(net, ada, orc), Some(Rank(2)));
        net.server().despawn(orc);
        settle(net);
        assert!(net.client(ada).get_entity(copy).is_err());
    });
}

#[test]
fn a_transform_is_quantized_and_comes_to_rest_exactly() {
    each_way(
        |_| {},
        |net| {
            let ada = net.join();
            let rock = net.server().spawn((Replicated, Transform::default())).id();
            settle(net);
            let turned =
                Transform::from_xyz(1.23456, -7.0, 900.0).with_rotation(Quat::from_rotation_z(1.0));
            net.server().entity_mut(rock).insert(turned.with_scale(Vec3::splat(2.0)));
            net.run_seconds(3.0);
            let seen: Transform = seen(net, ada, rock).unwrap();
            assert_eq!(
                (seen.translation, seen.scale),
                (vec3(1.235, -7.0, 900.0), Vec3::splat(2.0))
            );
            assert!(seen.rotation.abs_diff_eq(turned.rotation, 1e-4), "{seen:?}");
        },
    );
}

#[test]
fn every_removal_in_update_arrives() {
    fn heal_one(mut commands: Commands, hurt: Query<Entity, (With<Health>, With<Rank>)>) {
        hurt.iter().take(1).for_each(|entity| _ = commands.entity(entity).remove::<Health>());
    }
    each_way(
        |app| _ = app.add_systems(Update, heal_one.run_if(is_authority)),
        |net| {
            let ada = net.join();
            let orcs =
                Vec::from_iter(
                    net.server().spawn_batch(vec![(Replicated, Health(1), Label(1)); 100]),
                );
            settle(net);
            assert_eq!(all::<With<Health>>(net.client(ada)).len(), 100);
            orcs.into_iter().for_each(|orc| _ = net.server().entity_mut(orc).insert(Rank(0)));
            net.run_seconds(7.0);
            assert_eq!(all::<With<Label>>(net.client(ada)).len(), 100);
            assert_eq!(all::<With<Health>>(net.client(ada)), []);
        },
    );
}

#[test]
fn changed_is_true_only_of_what_changed() {
    fn watch(
        mut log: ResMut<Log>,
        healths: Query<&Health, Changed<Health>>,
        others: Query<
            (),
            Or<(Changed<Label>, Changed<Mood>, Changed<Transform>, Changed<ChildOf>)>,
        >,
    ) {
        log.0.extend(healths.iter().map(|health| health.0.to_string()));
        log.0.extend(others.iter().map(|()| "another".into()));
    }
    each_way(
        |app| _ = app.replicate_serde::<Mood>().add_systems(Last, watch),
        |net| {
            let ada = net.join();
            let orc = (Replicated, Health(0), Label(1), Mood::Calm, Transform::default());
            let idle = net.server().spawn(orc.clone()).id();
            let orc = net.server().spawn((orc, ChildOf(idle))).id();
            settle(net);
            take_log(net.client(ada));
            for health in 1..=10 {
                net.server().entity_mut(orc).insert((Health(health), Label(1), Mood::Calm));
                net.run_seconds(0.8);
            }
            assert_eq!(
                take_log(net.client(ada)),
                Vec::from_iter((1..=10).map(|it| it.to_string()))
            );
        },
    );
}

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
struct Bag {
    items: NetList<String>,
    #[net(when = OwnerOnly)]
    gold: u32,
}

#[test]
fn a_collection_sends_only_its_edits_and_a_condition_withholds() {
    each_way(
        |app| _ = app.replicate::<Bag>(),
        |net| {
            let [ada, bob] = [net.join(), net.join()];
            let items =
                (0..300).map(|number| format!("a thing with the number {number}")).collect();
            let owner = Owner(net.player(ada));
            let bag = net.server().spawn((Replicated, owner, Bag { items, gold: 7 })).id();
            net.run_seconds(4.0);
            let received = |net: &mut Harness| {
                run(net.client(ada), |mut it: Session| {
                    it.client_mut().unwrap().link_stats().unwrap().bytes_received
                })
            };
            let before = received(net);
            net.server().get_mut::<Bag>(bag).unwrap().items.remove(3);
            net.server().get_mut::<Bag>(bag).unwrap().items.insert(100, "sword".into());
            net.run_seconds(1.0);
            assert!(received(net) - before < 2000, "the whole takes 8,000");
            let truth = net.server().get::<Bag>(bag).unwrap().clone();
            assert_eq!(seen(net, ada, bag), Some(truth.clone()));
            assert_eq!(seen(net, bob, bag), Some(Bag { gold: 0, ..truth }));
        },
    );
}

#[derive(Resource, Replicate, Clone, Debug, Default, PartialEq)]
struct Score(u32);

#[derive(Resource, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
struct Motto(String);

#[test]
fn resources_replicate_and_a_clients_own_is_never_removed() {
    let build = |app: &mut App| {
        app.replicate_resource::<Score>()
            .replicate_serde_resource::<Motto>()
            .init_resource::<Motto>();
    };
    each_way(build, |net| {
        net.server().insert_resource(Score(1));
        let ada = net.join();
        settle(net);
        assert_eq!(net.client(ada).resource::<Score>().0, 1);
        net.server().resource_mut::<Score>().0 = 2;
        net.server().resource_mut::<Motto>().0 = "onward".into();
        settle(net);
        assert_eq!(net.client(ada).resource::<Score>().0, 2);
        net.server().remove_resource::<Score>();
        net.server().remove_resource::<Motto>();
        settle(net);
        assert_eq!(net.client(ada).get_resource::<Score>(), None);
        assert_eq!(net.client(ada).resource::<Motto>().0, "onward");
    });
}

#[test]
fn a_write_to_a_disabled_entity_is_not_lost() {
    each_way(
        |_| {},
        |net| {
            let ada = net.join();
            let orc = net.server().spawn((Replicated, Health(1))).id();
            settle(net);
            net.server().entity_mut(orc).insert((bevy::ecs::entity_disabling::Disabled, Health(2)));
            settle(net);
            assert_eq!(seen(net, ada, orc), Some(Health(2)));
        },
    );
}
