use crate::support::*;
use bevy::ecs::{lifecycle::HookContext, world::DeferredWorld};
use serde::{Deserialize, Serialize};

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
struct Aim {
    #[entities]
    #[net(codec = Mapped)]
    at: Option<Entity>,
}

#[derive(Component, Serialize, Deserialize, Clone, Debug, PartialEq)]
struct Friends(#[entities] Vec<Entity>);

#[derive(Component, Clone, Debug, PartialEq)]
#[relationship(relationship_target = Followers)]
struct Follows(Entity);

#[derive(Component)]
#[relationship_target(relationship = Follows)]
struct Followers(Vec<Entity>);

fn build(app: &mut App) {
    app.replicate::<Aim>().replicate_serde::<Friends>().replicate_relationship::<Follows>();
}

#[test]
fn what_names_an_entity_is_mended_whenever_that_comes_or_goes() {
    each_way(build, |net| {
        let ada = net.join();
        let (hidden, king) = (HiddenFrom(vec![net.player(ada)]), net.server().spawn(Label(1)).id());
        let fan = (Replicated, Aim { at: Some(king) }, Friends(vec![king]), Follows(king));
        let fan = net.server().spawn(fan).id();
        let check = |net: &mut Harness, is_there: bool| {
            settle(net);
            let copy = net.copy_of(king, ada);
            assert_eq!(copy.is_some(), is_there);
            let named = copy.unwrap_or(Entity::PLACEHOLDER);
            assert_eq!(seen(net, ada, fan), Some(Aim { at: Some(named) }));
            assert_eq!(seen(net, ada, fan), Some(Friends(vec![named])));
            assert_eq!(seen(net, ada, fan), copy.map(Follows));
        };
        check(net, false);
        net.server().entity_mut(king).insert(Replicated);
        check(net, true);
        net.server().entity_mut(king).insert(hidden);
        check(net, false);
        net.server().entity_mut(king).remove::<HiddenFrom>();
        check(net, true);
    });
}

fn labels(ecs: &World, parent: Entity) -> Vec<u16> {
    let children = ecs.get::<Children>(parent).into_iter().flatten();
    children.map(|&child| ecs.get::<Label>(child).unwrap().0).collect()
}

#[test]
fn children_that_come_before_their_parent_are_mended_and_keep_their_order() {
    each_way(build, |net| {
        let ada = net.join();
        let hidden = HiddenFrom(vec![net.player(ada)]);
        let parent = net.server().spawn((Replicated, Label(0), hidden)).id();
        let children =
            Vec::from_iter((0..40).map(|label| {
                net.server().spawn((Replicated, Relevant::Always, Label(label))).id()
            }));
        let shuffled = Vec::from_iter((0..40).map(|place| children[place * 7 % 40]));
        net.server().entity_mut(parent).add_children(&shuffled);
        settle(net);
        assert_eq!(all::<(With<Label>, Without<ChildOf>)>(net.client(ada)).len(), 40);

        let check = |net: &mut Harness| {
            settle(net);
            let copy = net.copy_of(parent, ada).unwrap();
            assert_eq!(labels(net.client(ada), copy), labels(net.server(), parent));
        };
        net.server().entity_mut(parent).remove::<HiddenFrom>();
        check(net);
        let late = net.server().spawn((Replicated, Label(99))).id();
        net.server().entity_mut(parent).insert_children(3, &[late]);
        net.server().get_mut::<Children>(parent).unwrap().swap(0, 30);
        net.server().despawn(children[5]);
        net.server().entity_mut(children[6]).remove::<ChildOf>();
        check(net);

        // Those that are still sent outlive it, and one that only followed it does not.
        let hidden = HiddenFrom(vec![net.player(ada)]);
        net.server().entity_mut(parent).insert(hidden);
        settle(net);
        assert_eq!(all::<With<Label>>(net.client(ada)).len(), 39);
    });
}

#[test]
fn a_hierarchy_that_is_turned_over_is_never_a_loop() {
    each_way(build, |net| {
        let ada = net.join();
        let mut line = [0, 1, 2].map(|label| net.server().spawn((Replicated, Label(label))).id());
        for turn in 0..20 {
            line.swap(turn % 3, (turn * 2 + 1) % 3);
            net.server().entity_mut(line[0]).remove::<ChildOf>();
            net.server().entity_mut(line[1]).insert(ChildOf(line[0]));
            net.server().entity_mut(line[2]).insert(ChildOf(line[1]));
            for _ in 0..6 {
                net.update();
                let copies = all::<With<Label>>(net.client(ada));
                let ecs = &*net.client(ada);
                let up = |&it: &Entity| ecs.get::<ChildOf>(it).map(ChildOf::parent);
                assert!(
                    copies.iter().all(|&it| std::iter::successors(Some(it), up).nth(3).is_none())
                );
            }
        }
        settle(net);
        assert_eq!(seen(net, ada, line[2]), net.copy_of(line[1], ada).map(ChildOf));
        assert_eq!(seen(net, ada, line[1]), net.copy_of(line[0], ada).map(ChildOf));

        // Relevancy follows the new hierarchy too.
        let hidden = HiddenFrom(vec![net.player(ada)]);
        net.server().entity_mut(line[0]).insert(hidden);
        settle(net);
        assert_eq!(all::<With<Label>>(net.client(ada)), []);
    });
}

#[derive(Component, Replicate, Clone, Default, PartialEq)]
#[require(Health(1), Shadow)]
#[component(on_add = greet)]
struct Troll;

#[derive(Component, Default)]
struct Shadow;

fn greet(mut ecs: DeferredWorld, _: HookContext) {
    ecs.resource_mut::<Log>().0.push("hook".into());
}

#[test]
fn an_observer_of_one_component_finds_the_others_and_what_they_name() {
    fn look(
        add: On<Add, Troll>,
        trolls: Query<(&Health, &Aim), (With<Shadow>, With<Simulated>)>,
        all: Query<()>,
        mut log: ResMut<Log>,
    ) {
        if let Ok((health, aim)) = trolls.get(add.entity) {
            log.0.push(format!("{} {}", health.0, all.contains(aim.at.unwrap())));
        }
    }
    let build = |app: &mut App| {
        build(app.replicate::<Troll>().add_observer(look));
        app.add_observer(|_: On<Despawn, Troll>, mut log: ResMut<Log>| log.0.push("gone".into()));
    };
    each_way(build, |net| {
        let ada = net.join();
        let [one, other] =
            [(); 2].map(|()| net.server().spawn((Replicated, Troll, Health(50))).id());
        net.server().entity_mut(one).insert(Aim { at: Some(other) });
        net.server().entity_mut(other).insert(Aim { at: Some(one) });
        settle(net);
        net.server().despawn(one);
        settle(net);
        assert_eq!(take_log(net.client(ada)), ["hook", "50 true", "hook", "50 true", "gone"]);
    });
}

#[test]
fn what_a_client_despawns_stays_away_until_it_is_sent_anew() {
    each_way(build, |net| {
        let ada = net.join();
        let orc = net.server().spawn((Replicated, Health(1), Transform::default())).id();
        let hat = net.server().spawn((Replicated, Label(1), ChildOf(orc))).id();
        let fan = net.server().spawn((Replicated, Label(2))).id();
        settle(net);
        let copy = net.copy_of(orc, ada).unwrap();
        net.client(ada).despawn(copy);

        net.server()
            .entity_mut(orc)
            .insert((Label(3), Transform::from_xyz(1.0, 0.0, 0.0)))
            .remove::<Health>();
        net.server().entity_mut(fan).insert((Follows(orc), Owner(orc)));
        settle(net);
        assert_eq!([orc, hat].map(|it| net.copy_of(it, ada)), [None, None]);
        assert_eq!(seen::<Follows>(net, ada, fan), None);

        let hidden = HiddenFrom(vec![net.player(ada)]);
        net.server().entity_mut(orc).insert(hidden);
        settle(net);
        net.server().entity_mut(orc).remove::<HiddenFrom>();
        settle(net);
        assert_eq!(seen(net, ada, hat), Some(ChildOf(net.copy_of(orc, ada).unwrap())));
    });
}

#[test]
fn an_observer_may_despawn_what_has_just_come() {
    let build = |app: &mut App| {
        app.add_observer(
            |add: On<Add, Simulated>, hurt: Query<&Health>, mut commands: Commands| {
                hurt.get(add.entity).iter().for_each(|_| commands.entity(add.entity).despawn());
            },
        );
    };
    each_way(build, |net| {
        let ada = net.join();
        let orc = net.server().spawn((Replicated, Health(1), Transform::default())).id();
        let hat = net.server().spawn((Replicated, Label(1), ChildOf(orc))).id();
        settle(net);
        assert_eq!((net.copy_of(orc, ada), seen(net, ada, hat)), (None, Some(Label(1))));
    });
}

#[test]
fn taking_off_the_mark_leaves_each_machine_its_own_copy() {
    each_way(build, |net| {
        let ada = net.join();
        let corpse = net.server().spawn((Replicated, Health(5))).id();
        settle(net);
        let copy = net.copy_of(corpse, ada).unwrap();
        net.server().entity_mut(corpse).insert(Health(0)).remove::<Replicated>();
        settle(net);
        net.server().despawn(corpse);
        settle(net);
        let copy = net.client(ada).entity(copy);
        assert_eq!(copy.get(), Some(&Health(0)));
        assert!(!copy.contains::<Replicated>() && !copy.contains::<Simulated>());
        let held = |mut session: Session| session.server_mut().unwrap().world().actor_count();
        assert_eq!(run(net.server(), held), 2, "only the player's");
    });
}

#[test]
fn a_link_that_stays_while_a_hierarchy_is_turned_over_still_decides_relevancy() {
    each_way(build, |net| {
        let ada = net.join();
        let cart = net.server().spawn((Replicated, Label(0))).id();
        let axle = net.server().spawn((Replicated, Label(1), ChildOf(cart))).id();
        let mule = net.server().spawn((Replicated, Label(2), ChildOf(axle))).id();
        let barn = net.server().spawn((Replicated, Label(3))).id();
        settle(net);
        net.server().entity_mut(mule).insert(ChildOf(barn));
        net.server().entity_mut(cart).insert(ChildOf(mule));
        settle(net);
        assert_eq!(all::<With<Label>>(net.client(ada)).len(), 4);
        let hidden = HiddenFrom(vec![net.player(ada)]);
        net.server().entity_mut(barn).insert(hidden);
        settle(net);
        assert_eq!(all::<With<Label>>(net.client(ada)), []);
    });
}

#[test]
fn a_parent_that_is_marked_again_has_its_children_again() {
    each_way(build, |net| {
        let ada = net.join();
        let parent = net.server().spawn((Replicated, Label(0))).id();
        let child =
            net.server().spawn((Replicated, Aim { at: Some(parent) }, ChildOf(parent))).id();
        settle(net);
        net.server().entity_mut(parent).remove::<Replicated>();
        settle(net);
        net.server().entity_mut(parent).insert(Replicated);
        settle(net);
        let copy = net.copy_of(parent, ada);
        assert_eq!(
            (seen(net, ada, child), seen(net, ada, child)),
            (copy.map(ChildOf), Some(Aim { at: copy }))
        );
    });
}

#[test]
fn a_parent_that_is_not_replicated_does_not_give_away_what_is_below_it() {
    each_way(build, |net| {
        let ada = net.join();
        let hidden = HiddenFrom(vec![net.player(ada)]);
        let spy = net.server().spawn((Replicated, Label(0), hidden)).id();
        let bone = net.server().spawn(ChildOf(spy)).id();
        let knife = net.server().spawn((Replicated, Label(1), ChildOf(bone))).id();
        settle(net);
        assert_eq!(net.copy_of(knife, ada), None);
        net.server().entity_mut(knife).remove::<ChildOf>();
        settle(net);
        assert_eq!(seen(net, ada, knife), Some(Label(1)));
    });
}
