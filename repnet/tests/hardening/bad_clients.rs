//! A client that holds its keys and misbehaves harms only itself.

use crate::faulty::{CONTROL, Control, Faulty, LevelReport, PHRASES, SHARED};
use crate::support::*;
use repnet_netcore::link::Disposition;
use repnet_netcore::secure::Dialer;

/// A server with a correct client, which checks in each tick that it notices nothing.
struct Scene {
    net: Harness,
    door: MemConnector,
    bystander: ClientHandle,
    ball: ActorId,
}

impl Scene {
    fn new(server: ServerBuilder) -> Self {
        let (mut net, door) = with_side_door(server);
        let ball = net.spawn(Pair::default());
        let bystander = net.admit(client());
        Self { net, door, bystander, ball }
    }

    fn with_faulty_player() -> (Self, Faulty) {
        let mut scene = Self::new(server());
        let faulty = Faulty::join(&mut scene.net, &scene.door);
        assert_eq!(drain(scene.net.server()), [Seen::Joined]);
        (scene, faulty)
    }

    /// Returns what the server saw that was not the bystander's doing.
    fn tick(&mut self) -> Vec<Seen> {
        let Self { net, bystander, ball, .. } = self;
        let p = net.server().tick().get() as u32;
        net.write(*ball, p, 0);
        net.ask(*bystander, Ask(255, text(7))).unwrap();
        let mut seen = net.watch_server(1);
        drain(net.client(*bystander));
        assert_eq!(net.client(*bystander).get::<Pair>(*ball).unwrap().p, p);
        assert_eq!(seen.extract_if(.., |seen| *seen == Seen::Call(255, 7, None)).count(), 1);
        seen
    }

    /// Ends the scene, and returns how much more the server held than one with no faulty client.
    fn cost_bytes(self, what: &str) -> usize {
        let mut quiet = Self::new(server());
        quiet.tick();
        let bytes = self.net.server_bytes().saturating_sub(quiet.net.server_bytes());
        println!("a client that {what} made the server hold {bytes} B");
        bytes
    }
}

#[test]
fn a_client_that_floods_calls_gets_only_its_rate() {
    let (mut scene, mut faulty) = Scene::with_faulty_player();
    let (mut calls, payload) = (0, PHRASES.unreliable.repeat(1100 / PHRASES.unreliable.len()));
    for _ in 0..4 * SECOND {
        for lane in 1..4 {
            (0..300).for_each(|_| _ = faulty.push(lane, &PHRASES.reliable));
        }
        (0..10).for_each(|_| faulty.send_payload(&payload));
        faulty.exchange(scene.net.now());
        calls += numbers(&scene.tick()).len();
    }
    let dropped = scene.net.server().dropped_calls().get(DropReason::RateLimited);
    println!("in 4 s of flooding {calls} calls ran and {dropped} were dropped");
    assert!((4000..=5000).contains(&calls) && dropped > 100_000);
    assert!(scene.cost_bytes("floods calls") < 1 << 20);
}

#[test]
fn a_client_that_fills_every_lane_with_half_a_message_costs_a_bounded_amount() {
    let (mut scene, mut faulty) = Scene::with_faulty_player();
    faulty.run(&mut scene.net, 2);
    // The length of the largest message, and then the last byte that its window allows.
    let (length, window_end) = ([0xa0, 0x80, 0x04], 3 + 65_568 + 65_536u32);
    for lane in 1..4 {
        faulty.send_body(&[&[lane, 0, 0, 0, 0, 0, 3], &length[..], &[0xc0]].concat());
        faulty
            .send_body(&[&[lane][..], &(window_end - 1).to_be_bytes(), &[0, 1, 0, 0xc0]].concat());
    }
    faulty.exchange(scene.net.now());
    assert_eq!(scene.tick(), []);
    assert!((3 * 131_000..1 << 20).contains(&scene.cost_bytes("fills its 3 lanes of calls")));
}

#[test]
fn false_acks_and_false_lengths_end_only_the_client_that_sent_them() {
    let lane =
        |lane, bytes: &[u8]| [&[lane, 0, 0, 0, 0, 0, bytes.len() as u8], bytes, &[0xc0]].concat();
    let huge = [0xff, 0xff, 0xff, 0xff, 0x07];
    let huge_text = [&PHRASES.reliable[..PHRASES.reliable.len() - 1], &huge].concat();
    let cases = [
        (vec![0x80, 0x00, 0x10, 0x00, 0, 0, 0, 0xc0], "an ack of a packet that was never sent"),
        (vec![0x42, 0, 0, 0, 9, 0, 1, 0, 0, 0xc0], "messages that were never sent"),
        (vec![SHARED, 0, 0, 0, 0, 0xff, 0xff, 0xc0], "a malformed packet"),
        (vec![SHARED, 0x7f, 0, 0, 0, 0, 1, 0, 0xc0], "more lane data than was allowed"),
        (vec![0xc0, 0xfd, 0xff, 0], "a payload that breaks"),
        (lane(63, &[0]), "a lane that does not exist"),
        (lane(SHARED, &huge), "over the size limit"),
        (lane(SHARED, &[&[huge_text.len() as u8], &huge_text[..]].concat()), ""),
    ];
    for (body, why) in cases {
        let (mut scene, mut faulty) = Scene::with_faulty_player();
        faulty.send_body(&body);
        faulty.exchange(scene.net.now());
        let mut seen = Vec::new();
        let memory = allocation_counter::measure(|| seen = scene.tick());
        assert!(memory.bytes_max < 32 << 10, "{memory:?}");
        assert!(
            matches!(&seen[..], [Seen::Left(LeaveReason::Violation(of))] if of.contains(why)),
            "{seen:?}"
        );
        (0..2 * SECOND).for_each(|_| assert_eq!(scene.tick(), []));
        assert_eq!(scene.net.server_end().connection_count(), 1);
    }
}

#[test]
fn a_client_that_stops_acknowledging_reliable_calls_is_told_of_once_and_leaves_no_gap() {
    let small = limits(|of| of.queued_bytes = 100_000);
    let mut net = Harness::with_server(server().limits(small));
    let [deaf, other] = [(); 2].map(|()| net.admit(client()));
    net.link(deaf).set_direction(Up, perfect().loss(1.0)).unwrap();
    let (mut seen, mut heard) = (Vec::new(), Vec::new());
    for number in 0..200 {
        net.server().message(To::All, Tell(number, text(1000))).unwrap();
        assert_eq!(numbers(&net.watch(other, 1)), [number]);
        seen.extend(drain(net.server()));
        heard.extend(drain(net.client(deaf)));
    }
    assert_eq!(seen, [Seen::Left(LeaveReason::TooSlow)]);
    let calls = numbers(&heard);
    assert_eq!(calls, Vec::from_iter(0..calls.len() as u8));
    assert!(heard.contains(&Seen::Left(LeaveReason::TooSlow)));
}

/// The faulty client keeps its link alive in its own way, while the game makes and destroys actors.
fn is_cut_off_at_a_bounded_cost(what: &str, live: fn(&mut Dialer, Duration)) {
    let (mut scene, mut faulty) = Scene::with_faulty_player();
    let mut seen = Vec::new();
    while !seen.contains(&Seen::Left(LeaveReason::TooSlow)) {
        assert!(scene.net.now() < Duration::from_secs(60));
        for _ in 0..40 {
            let actor = scene.net.spawn(Pair::default());
            scene.net.server().call(actor, Shout(0, text(0))).unwrap();
            scene.net.server().destroy(actor).unwrap();
        }
        live(&mut faulty.0, scene.net.now());
        seen = scene.tick();
    }
    assert!(scene.cost_bytes(what) < 20 << 20);
}

#[test]
fn a_client_that_acknowledges_nothing_is_cut_off_at_a_bounded_cost() {
    is_cut_off_at_a_bounded_cost("acknowledges nothing", |dialer, now| {
        let (connection, out) = dialer.parts().unwrap();
        connection.send_raw_body(&[0xc0], out);
        dialer.flush(now).unwrap();
    });
}

#[test]
fn a_client_that_acknowledges_packets_and_takes_no_call_is_cut_off_at_a_bounded_cost() {
    is_cut_off_at_a_bounded_cost("takes no call", |dialer, now| {
        dialer.receive(now, |_| Disposition::Accept).unwrap();
        dialer.send_due(now).unwrap();
    });
}

#[test]
fn a_client_that_never_logs_in_loses_its_slot_at_the_timeout() {
    for says_hello in [false, true] {
        let mut scene = Scene::new(server());
        let mut faulty = Faulty::connect(&mut scene.net, &scene.door);
        if says_hello {
            faulty.push(CONTROL, &PHRASES.hello);
        }
        for tick in 0..11 * SECOND {
            faulty.push(SHARED, &PHRASES.reliable);
            faulty.exchange(scene.net.now());
            assert_eq!(scene.tick(), []);
            assert!(tick > 9 * SECOND || scene.net.server_end().connection_count() == 2);
        }
        assert_eq!(scene.net.server_end().connection_count(), 1);
        assert!(scene.cost_bytes("never logs in") < 32 << 10);
    }
}

#[test]
fn a_client_that_adds_and_removes_players_without_end_gets_only_a_few_a_second() {
    let (mut scene, mut faulty) = Scene::with_faulty_player();
    let (mut seats, mut joins) = (1.., 0);
    for _ in 0..20 * SECOND {
        for seat in seats.by_ref().take(2) {
            faulty.say(Control::login(seat));
            faulty.say(Control::Logout { seat });
        }
        faulty.exchange(scene.net.now());
        joins += scene.tick().iter().filter(|seen| **seen == Seen::Joined).count();
    }
    println!("of 1,200 logins in 20 s, {joins} were heard");
    assert!((80..=100).contains(&joins));
    assert!(scene.cost_bytes("adds and removes players") < 256 << 10);
}

#[test]
fn a_client_whose_logins_keep_failing_and_that_takes_no_answer_is_cut_off() {
    let (mut scene, mut faulty) = Scene::with_faulty_player();
    for seat in 1..1000 {
        faulty.say(Control::Login { seat, data: vec![0; 4097], token: None });
    }
    let mut seen = Vec::new();
    for _ in 0..10 * SECOND {
        faulty.0.receive(scene.net.now(), |_| Disposition::Accept).unwrap();
        faulty.0.send_due(scene.net.now()).unwrap();
        seen.extend(scene.tick());
    }
    assert_eq!(seen, [Seen::Left(LeaveReason::Violation("too many logins that failed".into()))]);
    assert!(scene.cost_bytes("fails to log in again and again") < 512 << 10);
}

#[test]
fn a_client_that_keeps_reconnecting_leaves_a_bounded_number_of_players_and_pushes_out_no_other() {
    let (mut net, door) = with_side_door(server().limits(limits(|of| of.connections = 4)));
    let unlucky = net.admit(client());
    let player = net.player(unlucky);
    net.freeze(unlucky, true);
    assert_eq!(net.watch_server(11 * SECOND), [Seen::Suspended]);

    let mut faulty = Faulty::join(&mut net, &door);
    drain(net.server());
    for attempt in 0..30 {
        faulty.0.redial().unwrap();
        faulty.run(&mut net, 4);
        faulty.log_in(&mut net);
        assert_eq!(drain(net.server()).contains(&Seen::Joined), attempt < 2);
    }
    assert_eq!(net.server().players().count(), 4);
    assert!(net.server().player(player).unwrap().is_suspended());
}

fn want(name: &str) -> Control {
    Control::Level { map: 1, report: LevelReport::Want { name: name.into(), holding: None } }
}

#[test]
fn a_client_that_names_endless_levels_is_cut_off_at_the_limit() {
    for (name_bytes, cause) in [
        (256, "the count of a client's levels (`Limits::levels`) is 257, over the limit of 256"),
        (257, "the length of the level's name in bytes is 257, over the limit of 256"),
    ] {
        let (mut scene, mut faulty) = Scene::with_faulty_player();
        (0..2000).for_each(|level| _ = faulty.say(want(&format!("{level:name_bytes$}"))));
        let ticks = (0..2 * SECOND).flat_map(|_| {
            faulty.exchange(scene.net.now());
            scene.tick()
        });
        assert_eq!(Vec::from_iter(ticks), [Seen::Left(LeaveReason::Violation(cause.into()))]);
        assert!(scene.cost_bytes("names endless levels") < 1 << 20);
    }
}

#[test]
fn a_client_that_loads_and_drops_levels_without_end_leaves_nothing_behind() {
    let (mut scene, mut faulty) = Scene::with_faulty_player();
    let world = scene.net.server();
    world.load_level("bunker").unwrap();
    let bunker = world.level("bunker").unwrap();
    for door in 0..200 {
        let door = world.place_in(bunker, &door.to_string(), Pair::default());
        door.unwrap().set_scope(Scope::Always).unwrap();
    }
    world.finish_loading_level(bunker);
    let say = |faulty: &mut Faulty, report| faulty.say(Control::Level { map: 1, report });
    for tick in 0..10 * SECOND {
        let (real, made_up) = (|| String::from("bunker"), || format!("cell {tick}"));
        say(&mut faulty, LevelReport::Drop { name: real() });
        faulty.say(want(&real()));
        say(&mut faulty, LevelReport::Have { name: real() });
        faulty.say(want(&made_up()));
        say(&mut faulty, LevelReport::Drop { name: made_up() });
        faulty.exchange(scene.net.now());
        assert_eq!(scene.tick(), []);
    }
    assert!(scene.net.server().players().any(|player| player.has_level("bunker")));
    assert!(scene.cost_bytes("loads and drops levels") < 1 << 20);
}
