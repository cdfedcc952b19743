use crate::support::*;
use bevy::ecs::entity_disabling::Disabled;
use bevy::transform::TransformPlugin;
use repnet::transport::NetworkConditions;

const SPEED: f32 = 6.0;

#[derive(Resource, Value, Clone, Default)]
struct Keys {
    push: i8,
    fires: bool,
    /// Where it sees the target.
    aim: Option<f32>,
}

#[derive(Component, Replicate, Clone, Default, PartialEq)]
struct Rocket {
    #[net(predict)]
    fuel: u8,
}

#[derive(Component, Replicate, Clone, Default, PartialEq)]
struct Target;

/// Counts the steps, and is no component.
#[derive(Resource, Clone, Default)]
struct Count(Option<(u64, u64)>);

fn read(mut keys: ResMut<Keys>) -> Keys {
    let fires = std::mem::take(&mut keys.fires);
    Keys { fires, aim: keys.aim.take(), ..*keys }
}

fn walk(
    time: Res<Time>,
    mut pawns: Query<(&Input<Keys>, &mut Transform), With<Predicted>>,
    mut commands: Commands,
) {
    for (keys, mut transform) in &mut pawns {
        transform.translation.x += f32::from(keys.push) * SPEED * time.delta_secs();
        transform.rotate_z(f32::from(keys.push) * 0.0123);
        if keys.fires {
            commands.spawn_predicted(
                keys.player,
                (Rocket { fuel: 20 }, *transform, children![Name::new("trail")]),
            );
        }
    }
}

fn fly(
    mut rockets: Query<(Entity, &mut Rocket, &mut Transform), With<Predicted>>,
    mut commands: Commands,
) {
    for (entity, mut rocket, mut transform) in &mut rockets {
        transform.translation.y += 0.5;
        rocket.fuel -= 1;
        if rocket.fuel == 0 {
            commands.entity(entity).despawn_predicted();
        }
    }
}

fn shoot(
    inputs: Query<&Input<Keys>>,
    target: Single<Entity, With<Target>>,
    timeline: Timeline,
    mut log: ResMut<Log>,
) {
    for (aim, keys) in inputs.iter().filter_map(|keys| Some((keys.aim?, keys))) {
        let past: Transform = timeline.rewind(*target, keys.seen).unwrap();
        let error = past.translation.x - aim;
        log.0.push(if error.abs() < 0.05 { "hit".into() } else { format!("{error}") });
    }
}

fn count(step: Res<Step>, mut count: ResMut<Count>) {
    let tick = step.tick.since(default()) as u64;
    count.0.get_or_insert((tick, 0)).1 += 1;
}

fn build(app: &mut App) {
    app.add_plugins(TransformPlugin)
        .init_resource::<Keys>()
        .init_resource::<Count>()
        .roll_back_resource::<Count>()
        .replicate::<Rocket>()
        .replicate::<Target>()
        .add_input(read)
        .relay_input(|keys: Keys| keys, |last| Keys { fires: false, ..last })
        .enable_predicted_spawns()
        .add_systems(NetStep, (walk, fly, shoot.run_if(is_authority), count).chain())
        .add_systems(FixedUpdate, drift.run_if(is_authority))
        .add_observer(|joined: On<PlayerJoined>, mut commands: Commands| {
            commands.spawn((Replicated, Transform::default(), ControlledBy(joined.entity)));
        })
        .add_observer(|_: On<Corrected>, mut log: ResMut<Log>| log.0.push("corrected".into()))
        .add_observer(|_: On<Add, Rocket>, mut log: ResMut<Log>| log.0.push("rocket".into()))
        .add_observer(|it: On<SpawnSettled>, mut log: ResMut<Log>| {
            log.0.push(format!("confirmed {}", it.is_confirmed))
        });
}

fn drift(time: Res<Time>, mut target: Single<&mut Transform, With<Target>>) {
    target.translation.x += SPEED * time.delta_secs();
}

fn join(net: &mut Harness) -> (ClientHandle, Entity) {
    let client = net.join();
    net.run_seconds(3.0);
    take_log(net.client(client));
    let player = net.player(client);
    (client, net.server().get::<Pawn>(player).unwrap().get())
}

fn drawn(ecs: &World, entity: Entity) -> f32 {
    ecs.get::<GlobalTransform>(entity).unwrap().translation().x
}

/// The slowest and the fastest that an entity is drawn to move in a second, as shares of `SPEED`.
fn pace(net: &mut Harness, on: Option<ClientHandle>, entity: Entity) -> (f32, f32) {
    let look = |net: &mut Harness| {
        net.update();
        let ecs = if let Some(client) = on { net.client(client) } else { net.server() };
        (ecs.resource::<Time<Real>>().elapsed_secs(), drawn(ecs, entity))
    };
    let (mut path, mut shares) = (vec![look(net)], (f32::MAX, f32::MIN));
    while let (from, to) = (path[path.len() - 1], look(net))
        && to.0 < path[0].0 + 1.0
    {
        let share = (to.1 - from.1) / (to.0 - from.0) / SPEED;
        shares = (shares.0.min(share), shares.1.max(share));
        path.push(to);
    }
    shares
}

#[track_caller]
fn assert_even((slowest, fastest): (f32, f32)) {
    assert!(slowest > 0.8 && fastest < 1.2, "{slowest} to {fastest}");
}

#[test]
fn a_pawn_answers_at_once_moves_evenly_everywhere_and_is_never_corrected() {
    each_rate_with(
        build,
        |server| server,
        slow(),
        |net| {
            let [(ada, pawn), (bob, _)] = [join(net), join(net)];
            let [own, other] = [ada, bob].map(|client| net.copy_of(pawn, client).unwrap());
            net.client(ada).resource_mut::<Keys>().push = 1;
            net.run_seconds(0.08);
            assert!(drawn(net.client(ada), own) > 0.0 && drawn(net.server(), pawn) == 0.0);
            net.run_seconds(1.0);
            assert_even(pace(net, Some(ada), own));
            assert_even(pace(net, Some(bob), other));
            assert!(drawn(net.client(ada), own) > drawn(net.client(bob), other) + 1.0);
            assert_eq!(all::<With<Predicted>>(net.client(ada)), [own]);
            assert_eq!(take_log(net.client(ada)), [""; 0]);
        },
    );
}

#[test]
fn a_host_draws_between_ticks_and_its_systems_see_the_truth() {
    let build = |app: &mut App| {
        build(app);
        app.add_systems(
            Update,
            |pawn: Single<&Transform, With<LocallyControlled>>, mut log: ResMut<Log>| {
                let steps = pawn.translation.x / 0.2;
                log.0.extend(((steps - steps.round()).abs() > 0.01).then(|| steps.to_string()));
            },
        );
    };
    each_rate_with(
        build,
        |server| server.local_player(""),
        slow(),
        |net| {
            net.server().resource_mut::<Keys>().push = 1;
            net.run_seconds(1.0);
            let pawn = all::<With<LocallyControlled>>(net.server())[0];
            assert_even(pace(net, None, pawn));
            assert_eq!(take_log(net.server()), [""; 0]);
        },
    );
}

#[test]
fn a_correction_is_smoothed_on_screen_and_never_enters_the_steps() {
    each_rate_with(
        build,
        |server| server,
        slow(),
        |net| {
            let (ada, pawn) = join(net);
            let own = net.copy_of(pawn, ada).unwrap();
            net.server().get_mut::<Transform>(pawn).unwrap().translation.x = 2.0;
            net.run_until(|net| !net.client(ada).resource::<Log>().0.is_empty());
            net.update();
            assert!((0.01..1.9).contains(&drawn(net.client(ada), own)));
            net.run_seconds(2.0);
            assert_eq!(
                (drawn(net.client(ada), own), take_log(net.client(ada))),
                (2.0, vec!["corrected".into()])
            );

            // The steps that were run again have not been counted twice.
            let ecs = net.client(ada);
            let ((first, steps), last) =
                (ecs.resource::<Count>().0.unwrap(), ecs.resource::<Step>().tick);
            assert_eq!(last.since(default()) as u64 + 1 - first, steps);
        },
    );
}

#[test]
fn under_loss_every_machine_ends_where_the_server_does() {
    each_way(build, |net| {
        let [(ada, pawn), (bob, _)] = [join(net), join(net)];
        net.server().entity_mut(pawn).insert(PredictedBy::All);
        let (cyd, _) = join(net);
        for push in [1, -1, 1, 1, 0] {
            net.client(ada).resource_mut::<Keys>().push = push;
            net.run_seconds(0.7);
        }
        net.run_seconds(2.0);
        let truth = *net.server().get::<Transform>(pawn).unwrap();
        assert!(truth.translation.x > 5.0);
        for client in [ada, bob, cyd] {
            assert_eq!(seen(net, client, pawn), Some(Predicted));
            assert!(
                seen::<Transform>(net, client, pawn)
                    .unwrap()
                    .translation
                    .distance(truth.translation)
                    < 0.001
            );
        }
        net.server().entity_mut(pawn).remove::<PredictedBy>();
        settle(net);
        assert_eq!(seen::<Predicted>(net, bob, pawn), None);
        assert_eq!(all::<With<Input<Keys>>>(net.client(bob)).len(), 1);
    });
}

#[test]
fn a_rocket_leaves_at_once_and_stays_one_entity_through_reruns() {
    each_rate_with(
        build,
        |server| server,
        slow(),
        |net| {
            let [(ada, pawn), (bob, _)] = [join(net), join(net)];
            // The correction for this comes after the shot, and before its answer.
            net.server().get_mut::<Transform>(pawn).unwrap().translation.x = 2.0;
            net.client(ada).resource_mut::<Keys>().fires = true;
            net.run_seconds(0.05);
            let rockets = all::<With<Rocket>>(net.client(ada));
            assert_eq!((rockets.len(), all::<With<Rocket>>(net.server()).len()), (1, 0));
            net.run_seconds(0.5);
            let rocket = all::<With<Rocket>>(net.server())[0];
            assert_eq!(all::<With<Rocket>>(net.client(ada)), rockets);
            assert_eq!(net.copy_of(rocket, ada), Some(rockets[0]));
            assert_eq!(
                all::<With<Name>>(net.client(ada)),
                net.client(ada).get::<Children>(rockets[0]).unwrap().to_vec()
            );
            assert_eq!(seen(net, bob, rocket), Some(Simulated));

            net.run_until(|net| all::<With<Rocket>>(net.client(ada)).is_empty());
            assert!(net.client(ada).entity(rockets[0]).contains::<Disabled>());
            settle(net);
            assert!(net.client(ada).get_entity(rockets[0]).is_err());
            let mut log = take_log(net.client(ada));
            log.retain(|line| line != "corrected");
            assert_eq!(log, ["rocket", "confirmed true"]);
        },
    );
}

#[test]
fn under_loss_every_rocket_has_one_outcome_and_none_is_left() {
    each_way(build, |net| {
        let (ada, _) = join(net);
        for shot in 0..20 {
            let conditions =
                if shot == 10 { NetworkConditions::default().loss(1.0) } else { lossy() };
            net.link(ada).set(conditions).unwrap();
            net.client(ada).resource_mut::<Keys>().fires = true;
            net.run_seconds(0.3);
        }
        net.run_seconds(3.0);
        let (log, fired) = (take_log(net.client(ada)), take_log(net.server()).len());
        let count = |line| log.iter().filter(|it| *it == line).count();
        assert!((15..20).contains(&fired), "{fired}");
        assert_eq!(
            ["rocket", "confirmed true", "confirmed false"].map(count),
            [20, fired, 20 - fired]
        );
        assert_eq!(all::<(With<Rocket>, Allow<Disabled>)>(net.client(ada)), []);
    });
}

#[test]
fn a_shot_at_what_is_drawn_hits() {
    each_rate_with(
        build,
        |server| server,
        slow().loss(0.1),
        |net| {
            let target = net.server().spawn((Replicated, Target, Transform::default())).id();
            let (ada, _) = join(net);
            let copy = net.copy_of(target, ada).unwrap();
            net.run_seconds(3.0);
            for _ in 0..30 {
                let aim = drawn(net.client(ada), copy);
                net.client(ada).resource_mut::<Keys>().aim = Some(aim);
                // It is aimed anew in each frame, until a tick takes it.
                while {
                    // An arrival in the frame of the shot must not count as drawing that frame.
                    net.server().spawn((Replicated, Transform::default()));
                    net.update();
                    net.client(ada).resource::<Keys>().aim.is_some()
                } {
                    let aim = drawn(net.client(ada), copy);
                    net.client(ada).resource_mut::<Keys>().aim = Some(aim);
                }
                net.run_seconds(0.1);
            }
            settle(net);
            let shots = take_log(net.server());
            assert!(shots.len() >= 28 && shots.iter().all(|hit| hit == "hit"), "{shots:?}");
        },
    );
}

#[test]
fn a_teleport_is_not_drawn_on_the_way() {
    each_way(build, |net| {
        let rock = net.server().spawn((Replicated, Transform::default())).id();
        let (ada, _) = join(net);
        command(net.server(), |it| {
            _ = it.entity(rock).insert(Transform::from_xyz(50.0, 0.0, 0.0)).mark_teleport()
        });
        let copy = net.copy_of(rock, ada).unwrap();
        net.run_until(|net| drawn(net.client(ada), copy) != 0.0);
        assert_eq!(drawn(net.client(ada), copy), 50.0);
    });
}
