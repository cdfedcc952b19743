use crate::support::*;

fn at(x: f32) -> impl Bundle {
    (Replicated, Transform::from_xyz(x, 0.0, 0.0))
}

#[test]
fn a_transform_feeds_relevancy_once_there_is_a_cull_distance() {
    each_way_with(
        |_| {},
        |server| server.linger(Default::default()),
        |net| {
            let ada = net.join();
            let player = net.player(ada);
            let pawn = net.server().spawn((at(0.0), ControlledBy(player))).id();
            let star = net.server().spawn(at(90_000.0)).id();
            let tree = net.server().spawn((at(500.0), CullDistance(100.0))).id();
            let nest = net.server().spawn((at(0.0), ChildOf(tree))).id();
            let has = |net: &mut Harness| {
                settle(net);
                [star, tree, nest].map(|it| net.copy_of(it, ada).is_some())
            };
            assert_eq!(has(net), [true, false, false]);
            net.server().entity_mut(pawn).insert(at(450.0));
            assert_eq!(has(net), [true, true, true]);
            net.server().entity_mut(player).insert(ViewTarget(star));
            assert_eq!(has(net), [true, false, false]);
            net.server().entity_mut(tree).remove::<CullDistance>();
            assert_eq!(has(net), [true, true, true]);
        },
    );
}

#[test]
fn the_servers_cull_distance_spares_what_has_no_location() {
    each_way_with(
        |_| {},
        |server| server.cull_distance(50.0),
        |net| {
            let ada = net.join();
            let player = net.player(ada);
            net.server().spawn((at(0.0), ControlledBy(player)));
            let [near, far] = [40.0, 60.0].map(|x| net.server().spawn(at(x)).id());
            let rules = net.server().spawn((Replicated, Label(1))).id();
            settle(net);
            assert_eq!(
                [near, far, rules].map(|it| net.copy_of(it, ada).is_some()),
                [true, false, true]
            );
        },
    );
}

#[test]
fn groups_and_owners_choose_who_gets_an_entity() {
    const RED: Group = Group::new(1);
    each_way(
        |_| {},
        |net| {
            let [ada, bob] = [net.join(), net.join()];
            let [red, other] = [ada, bob].map(|client| net.player(client));
            net.server().entity_mut(red).insert(MemberOf(vec![RED]));
            let plan = net.server().spawn((Replicated, Label(1), Groups(vec![RED]))).id();
            let diary =
                net.server().spawn((Replicated, Label(2), Owner(other), Relevant::OwnerOnly)).id();
            let seal =
                net.server().spawn((Replicated, Label(3), Owner(plan), Relevant::WithOwner)).id();
            let has =
                |net: &mut Harness, of| [ada, bob].map(|client| net.copy_of(of, client).is_some());
            settle(net);
            assert_eq!(
                [plan, diary, seal].map(|it| has(net, it)),
                [[true, false], [false, true], [true, false]]
            );
            assert_eq!(seen(net, bob, diary), Some(Owner(net.copy_of(other, bob).unwrap())));

            net.server().entity_mut(red).remove::<MemberOf>();
            net.server().entity_mut(diary).insert(Owner(red));
            settle(net);
            assert_eq!([plan, diary].map(|it| has(net, it)), [[false, false], [true, false]]);
        },
    );
}

#[test]
fn roles_follow_possession() {
    each_way(
        |_| {},
        |net| {
            let [ada, bob] = [net.join(), net.join()];
            let [first, second] = [ada, bob].map(|client| net.player(client));
            let pawn = net.server().spawn((at(0.0), ControlledBy(first))).id();
            let car = net.server().spawn((at(0.0), Owner(pawn))).id();
            let check = |net: &mut Harness, (driver, player), watcher| {
                settle(net);
                type Driven = (With<Autonomous>, With<LocallyControlled>, Without<Simulated>);
                assert_eq!(all::<Driven>(net.client(driver)), [net.copy_of(pawn, driver).unwrap()]);
                assert_eq!(
                    all::<Or<(With<Autonomous>, With<LocallyControlled>)>>(net.client(watcher)),
                    []
                );
                assert_eq!(
                    seen(net, watcher, pawn),
                    net.copy_of(player, watcher).map(ControlledBy)
                );
                assert_eq!(
                    all::<With<LocalPlayer>>(net.client(driver)),
                    [net.copy_of(player, driver).unwrap()]
                );
            };
            check(net, (ada, first), bob);
            net.server().entity_mut(pawn).insert(ControlledBy(second));
            check(net, (bob, second), ada);
            assert!(net.server().entity(pawn).contains::<Authority>());

            net.server().entity_mut(car).insert(Steered);
            settle(net);
            assert_eq!(seen(net, bob, car), Some(Autonomous));
            net.server().entity_mut(pawn).remove::<ControlledBy>();
            settle(net);
            assert_eq!(all::<Or<(With<Autonomous>, With<ControlledBy>)>>(net.client(bob)), []);
        },
    );
}

#[test]
fn rate_and_priority_reach_the_actor_and_go_back_to_their_defaults() {
    each_way(
        |_| {},
        |net| {
            let orc =
                net.server().spawn((Replicated, Health(0), UpdateRate(2.0), Priority(3.0))).id();
            let read = move |mut session: Session, actors: Query<&bevy_repnet::Actor>| {
                let world = session.server_mut().unwrap().world();
                let actor = world.actor(actors.get(orc).unwrap().id()).unwrap();
                (actor.update_rate(), actor.priority())
            };
            settle(net);
            assert_eq!(run(net.server(), read), (Some(2.0), Some(3.0)));
            net.server().entity_mut(orc).remove::<(UpdateRate, Priority)>();
            settle(net);
            assert_eq!(run(net.server(), read), (None, Some(1.0)));
        },
    );
}

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
struct Secrets {
    #[net(when = Group, reset)]
    team: u8,
    #[net(when = Chosen, reset)]
    chosen: u8,
    #[net(when = Custom(2), reset)]
    switched: u8,
}

#[test]
fn conditions_follow_their_settings() {
    each_way(
        |app| _ = app.replicate::<Secrets>(),
        |net| {
            let (ada, teams) = (net.join(), vec![Group::new(4)]);
            let (player, secrets) = (net.player(ada), Secrets { team: 1, chosen: 2, switched: 3 });
            net.server().entity_mut(player).insert(MemberOf(teams.clone()));
            let settings = (FieldGroups(teams), Chosen(vec![player]), Switches(vec![2]));
            let safe = net.server().spawn((Replicated, secrets.clone(), settings)).id();
            settle(net);
            assert_eq!(seen(net, ada, safe), Some(secrets));
            net.server().entity_mut(safe).remove::<(FieldGroups, Chosen, Switches)>();
            settle(net);
            assert_eq!(seen(net, ada, safe), Some(Secrets::default()));
        },
    );
}

#[test]
fn tied_entities_are_never_seen_apart() {
    for lasts in [false, true] {
        each_way(
            |_| {},
            |net| {
                let ada = net.join();
                let giver = net.server().spawn((Replicated, Health(100), UpdateRate(3.0))).id();
                let taker = net.server().spawn((Replicated, Health(0))).id();
                if lasts {
                    net.server().entity_mut(taker).insert(TiedTo(giver));
                }
                settle(net);
                for _ in 0..100 {
                    net.server().get_mut::<Health>(giver).unwrap().0 -= 1;
                    net.server().get_mut::<Health>(taker).unwrap().0 += 1;
                    if !lasts {
                        command(net.server(), |commands| commands.tie([giver, taker]));
                    }
                    net.update();
                    let sum: u16 = [giver, taker]
                        .iter()
                        .map(|&it| seen::<Health>(net, ada, it).unwrap().0)
                        .sum();
                    assert_eq!(sum, 100);
                }
                settle(net);
                assert_eq!(seen(net, ada, taker), Some(Health(100)));
            },
        );
    }
}
