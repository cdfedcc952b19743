use crate::support::*;

#[derive(Rpc)]
#[rpc(server, reliable, reply = u8)]
struct Unknown;

#[derive(Rpc)]
#[rpc(server)]
struct Point(#[net(codec = Mapped)] Entity);

#[derive(Component, Replicate, Clone, Default, PartialEq)]
struct Unmapped(#[net(codec = Mapped)] Option<Entity>);

/// What is logged when a game does this.
fn says(advice: &str, misuse: impl FnOnce(&mut Harness, ClientHandle)) {
    let mut net = Harness::new(|app| _ = base(app).replicate::<Unmapped>());
    let ada = net.join();
    let text = logged(|| {
        misuse(&mut net, ada);
        settle(&mut net);
    });
    assert_eq!(text.matches(advice).count(), 1, "{text}");
    assert_eq!(net.state(ada), NetState::Playing);
}

#[test]
fn each_mistake_logs_what_to_do_once() {
    says("run_if(is_authority)", |net, ada| _ = net.client(ada).spawn((Replicated, Health(1))));
    says("call `App::replicate`", |net, _| _ = net.server().spawn((Replicated, Name::new("x"))));
    says("call `add_call`", |net, ada| command(net.client(ada), |it| it.call(To::Server, Unknown)));
    says("leave that to the authority", |net, ada| {
        command(net.client(ada), |it| it.travel("moon"))
    });
    says("give it `Replicated`", |net, _| {
        let own = net.server().spawn_empty().id();
        net.server().spawn((Replicated, Health(1), Owner(own)));
    });
    says("name an entity that has `Player`", |net, _| {
        net.server().spawn((Replicated, Health(1), MemberOf(vec![])));
    });
    says("Priority` to", |net, _| {
        _ = net.server().spawn((Replicated, Health(1), Priority(f32::NAN)))
    });
    says("mark those fields `#[entities]`", |net, ada| {
        let player = net.player(ada);
        net.server().spawn((Replicated, Unmapped(Some(player))));
    });
}

#[test]
fn a_call_whose_entities_are_not_mapped_is_reported_at_the_start() {
    let text = logged(|| _ = Harness::new(|app| _ = base(app).add_call::<Point>()));
    assert!(text.contains("Point") && text.contains("map_entities_in"), "{text}");
}

#[test]
fn without_a_session_a_request_is_refused_and_too_late_a_type_is() {
    let mut app = App::new();
    base(app.add_plugins(MinimalPlugins));
    let text = logged(|| {
        let note = |In(outcome): In<Result<u8, NoReply>>, mut log: ResMut<Log>| {
            log.0.push(outcome.is_err().to_string());
        };
        command(app.world_mut(), |commands| commands.request(To::Server, Unknown, note));
        run(app.world_mut(), |mut session: Session| session.play_offline().unwrap());
        app.replicate::<Unmapped>().update();
    });
    assert!(text.contains("no session is running") && text.contains("too late"), "{text}");
    assert_eq!(take_log(app.world_mut()), ["true"]);
}

#[test]
fn other_types_are_refused_by_name() {
    let is_first = std::cell::Cell::new(true);
    let mut net = Harness::new(move |app| {
        base(app).add_observer(|left: On<Disconnected>, mut log: ResMut<Log>| {
            log.0.push(left.reason.to_string())
        });
        if is_first.replace(false) {
            app.replicate::<Unmapped>();
        }
    });
    let ada = net.connect(|client| client);
    settle(&mut net);
    assert!(take_log(net.client(ada))[0].contains("`Unmapped` is only on the server"));
}
