use crate::support::*;
use bevy::ecs::entity::MapEntities;
use repnet::{LeaveReason, Refusal, Silence};

#[derive(Rpc, Clone)]
#[rpc(server, reliable)]
struct Say(u8);

#[derive(Rpc)]
#[rpc(client, reliable)]
struct Tell(u8);

#[derive(Rpc)]
#[rpc(multicast, reliable)]
struct Die;

#[derive(Rpc, MapEntities, Clone)]
#[rpc(server, reliable, reply = Copied)]
struct Duplicate(
    #[entities]
    #[net(codec = Mapped)]
    Entity,
);

#[derive(Value, MapEntities)]
struct Copied(
    #[entities]
    #[net(codec = Mapped)]
    Entity,
);

fn echo(mut said: MessageReader<Incoming<Say>>, mut told: MessageWriter<Outgoing<Tell>>) {
    for say in said.read() {
        told.write(Outgoing(To::Player(say.sender.unwrap()), Tell(say.call.0)));
    }
}

fn duplicate(asked: On<Incoming<Duplicate>>, labels: Query<&Label>, mut commands: Commands) {
    match labels.get(asked.call.0) {
        Ok(Label(0)) => {}
        Ok(label) => {
            let copy = commands.spawn((Replicated, Label(label.0 + 1))).id();
            commands.reply(&asked, Copied(copy));
        }
        Err(_) => commands.refuse(&asked, "no label"),
    }
}

fn build(app: &mut App) {
    app.add_call::<Say>()
        .add_call::<Tell>()
        .add_call::<Die>()
        .add_request::<Duplicate>()
        .map_entities_in::<Duplicate>()
        .map_entities_in::<Copied>()
        .validate_call(|say: &Incoming<Say>, ecs| ecs.get::<Health>(say.sender.unwrap()).is_none())
        .add_systems(Update, echo)
        .add_observer(duplicate)
        .add_observer(|tell: On<Incoming<Tell>>, mut log: ResMut<Log>| {
            log.0.push(tell.call.0.to_string())
        })
        .add_observer(|die: On<Incoming<Die>>, all: Query<&Health>, mut log: ResMut<Log>| {
            log.0.push(format!("{:?}", all.get(die.entity.unwrap()).ok()));
        })
        .add_observer(|left: On<Disconnected>, mut log: ResMut<Log>| {
            log.0.push(format!("{:?}", left.reason))
        });
}

#[test]
fn messages_go_there_and_back_in_order_for_a_client_and_a_host() {
    each_way_with(
        build,
        |server| server.local_player(""),
        |net| {
            let [ada, bob] = [net.join(), net.join()];
            for number in 0..50 {
                net.client(ada).write_message(Outgoing(To::Server, Say(number)));
                command(net.server(), |commands| commands.call(To::Server, Say(number)));
                net.update();
            }
            net.run_seconds(3.0);
            let numbers = Vec::from_iter((0..50).map(|number| number.to_string()));
            assert_eq!(
                [take_log(net.client(ada)), take_log(net.server())],
                [numbers.clone(), numbers]
            );
            assert!(take_log(net.client(bob)).is_empty());
        },
    );
}

#[test]
fn a_call_on_an_entity_that_is_despawned_comes_with_its_last_state() {
    each_way_with(
        build,
        |server| server.local_player(""),
        |net| {
            let ada = net.join();
            let old = net.server().spawn((Replicated, Health(9))).id();
            settle(net);
            command(net.server(), |commands| {
                let new = commands.spawn(Replicated).insert(Health(1)).id();
                commands.entity(old).insert(Health(0));
                for orc in [old, new] {
                    commands.call(To::Entity(orc), Die);
                    commands.entity(orc).despawn();
                }
            });
            net.run_seconds(3.0);
            assert_eq!(take_log(net.client(ada)), ["Some(Health(0))", "Some(Health(1))"]);
            assert_eq!(take_log(net.server()), ["Some(Health(0))", "Some(Health(1))"]);
            assert_eq!(all::<With<Health>>(net.client(ada)), []);
        },
    );
}

#[test]
fn a_call_that_fails_its_check_kicks_the_sender() {
    each_way(build, |net| {
        let ada = net.join();
        let player = net.player(ada);
        net.server().entity_mut(player).insert(Health(0));
        command(net.client(ada), |commands| commands.call(To::Server, Say(1)));
        net.run_until(|net| net.state(ada) == NetState::Idle);
        let reason = LeaveReason::InvalidCall("Say".into());
        assert_eq!(take_log(net.client(ada)), [format!("{reason:?}")]);
        assert!(net.server().get_entity(player).is_err());
    });
}

#[test]
fn each_request_has_one_outcome_and_its_entities_are_mapped() {
    fn note(In(outcome): In<Result<Copied, NoReply>>, labels: Query<&Label>, mut log: ResMut<Log>) {
        log.0.push(format!("{:?}", outcome.map(|copy| labels.get(copy.0).unwrap().0)));
    }
    each_way(build, |net| {
        let ada = net.join();
        let things = [Label(7), Label(0)].map(|label| net.server().spawn((Replicated, label)).id());
        settle(net);
        let [good, ignored] = things.map(|thing| net.copy_of(thing, ada).unwrap());
        let own = net.client(ada).spawn(Label(3)).id();
        let outcomes = [
            (good, Ok(8)),
            (ignored, Err(NoReply::Unknown(Silence::Unanswered))),
            (own, Err(NoReply::Refused(Refusal::ByGame("no label".into())))),
        ];
        for (thing, outcome) in outcomes {
            command(net.client(ada), |commands| {
                commands.request(To::Server, Duplicate(thing), note)
            });
            net.run_seconds(3.0);
            assert_eq!(take_log(net.client(ada)), [format!("{outcome:?}")]);
        }
    });
}

#[test]
fn a_written_call_goes_ahead_of_a_despawn_or_a_kick() {
    each_way(build, |net| {
        let [ada, bob] = [net.join(), net.join()];
        let [kicked, despawned] = [ada, bob].map(|client| net.player(client));
        let orc = net.server().spawn((Replicated, Health(9))).id();
        settle(net);
        net.server().write_message(Outgoing(To::Entity(orc), Die));
        net.server().despawn(orc);
        net.run_seconds(3.0);
        for player in [kicked, despawned] {
            net.server().write_message(Outgoing(To::Player(player), Tell(1)));
        }
        net.server().despawn(despawned);
        command(net.server(), |commands| commands.kick(kicked, ""));
        net.run_seconds(3.0);
        for client in [ada, bob] {
            assert_eq!(take_log(net.client(client)), ["Some(Health(9))", "1", r#"Kicked("")"#]);
        }
    });
}
