//! What each screen shows of a lent ball, which its writer moves at one steady speed.

use crate::game::*;
use repnet::__private::TableEntries;

/// In a tick.
const SPEED: f32 = 0.2;

pub(crate) struct Court {
    pub(crate) net: Harness,
    pub(crate) clients: [ClientHandle; 3],
    controllers: [ActorId; 3],
    pub(crate) ball: ActorId,
    /// In each tick, on each client and then on the server.
    pub(crate) drawn: [Vec<f32>; 4],
}

impl Court {
    /// The first client has the ball.
    pub(crate) fn new(server: ServerBuilder, conditions: NetworkConditions, seed: u64) -> Self {
        let mut net = Harness::with_server(server).network(conditions, seed);
        let clients = [(); 3].map(|()| net.join());
        let controllers = clients.map(|client| {
            let player = net.player(client);
            net.server().player(player).unwrap().controller().unwrap()
        });
        let ball = lend::<Ball>(net.server(), controllers[0]).unwrap();
        net.run(90);
        Self { net, clients, controllers, ball, drawn: Default::default() }
    }

    fn dedicated(conditions: NetworkConditions, seed: u64) -> Self {
        Self::new(Server::builder(&protocol()), conditions, seed)
    }

    /// Whoever writes the ball moves it.
    pub(crate) fn roll(&mut self, ticks: usize) {
        for _ in 0..ticks {
            let (ball, mut screens) = (self.ball, [3, 0, 1, 2].into_iter());
            let step = |world: &mut World| {
                news(world);
                let is_free = world.is_authority() && !world.actor(ball)?.is_lent::<Ball>();
                if is_free || borrows::<Ball>(world, ball) {
                    world.get_mut::<Ball>(ball)?.x += SPEED;
                }
                self.drawn[screens.next().unwrap()].push(world.interpolated::<Ball>(ball)?.x);
                Ok::<_, Error>(())
            };
            self.net.play(step).unwrap();
        }
    }

    fn ball(&mut self) -> repnet::ActorMut<'_> {
        self.net.server().actor_mut(self.ball).unwrap()
    }

    /// The least and the most that a screen moved in one tick, as shares of the true speed.
    fn speeds(&self, screen: usize, first_tick: usize) -> (f32, f32) {
        speeds(&self.drawn[screen][first_tick..])
    }
}

/// The share of its steps that are within a tenth of the true speed.
pub(crate) fn even_share(path: &[f32]) -> f32 {
    let even = path.array_windows().filter(|[from, to]| ((to - from) / SPEED - 1.0).abs() <= 0.1);
    even.count() as f32 / (path.len() - 1) as f32
}

fn speeds(path: &[f32]) -> (f32, f32) {
    let speeds = path.array_windows().map(|[before, after]| (after - before) / SPEED);
    speeds.fold((f32::MAX, f32::MIN), |(least, most), speed| (speed.min(least), speed.max(most)))
}

pub(crate) fn jitter_on_the_way_up(court: &Court) {
    let rough = latency(30).jitter(Duration::from_millis(90)).loss(0.05);
    court.net.link(court.clients[0]).set_direction(Outgoing, rough).unwrap();
}

#[test]
fn others_draw_it_by_the_writers_own_timing_so_jitter_on_the_way_up_does_not_show() {
    for seed in 1..=8 {
        let mut court = Court::dedicated(latency(30), seed);
        jitter_on_the_way_up(&court);
        let mut held = Vec::new();
        for _ in 0..600 {
            court.roll(1);
            held.push(court.net.server().get::<Ball>(court.ball).unwrap().x);
        }
        let [arrived, drawn] = [&held, &court.drawn[1]].map(|path| even_share(&path[90..]));
        let behind = (court.drawn[0][599] - court.drawn[1][599]) / SPEED;
        println!(
            "seed {seed}: {arrived:.3} even as it arrived, {drawn:.3} as drawn, {behind:.1} ticks behind"
        );
        assert!(arrived < 0.4 && drawn > 0.99 && behind < 11.0 && court.speeds(1, 90).0 > 0.5);
        assert_eq!(
            court.drawn[0][599],
            court.net.client(court.clients[0]).get::<Ball>(court.ball).unwrap().x
        );
    }
}

#[test]
fn a_writer_that_sends_in_every_frame_is_drawn_evenly_and_sends_about_once_a_tick() {
    for frames_per_second in [20, 45, 72, 144] {
        let mut court = Court::dedicated(latency(30), 1);
        let (writer, ball, frame) =
            (court.clients[0], court.ball, Duration::from_secs(1) / frames_per_second);
        court.net.freeze(writer, true);
        let (mut now, mut drawn) = (court.net.now(), Vec::new());
        for _ in 0..300 {
            while now <= court.net.now() {
                let client = court.net.client_end(writer);
                client.receive(now).unwrap();
                client.world_mut().get_mut::<Ball>(ball).unwrap().x +=
                    SPEED * 30.0 * frame.as_secs_f32();
                client.send(now).unwrap();
                now += frame;
            }
            court.net.tick();
            drawn.push(court.net.client(court.clients[1]).interpolated::<Ball>(ball).unwrap().x);
        }
        let (least, most) = speeds(&drawn[90..]);
        assert!(least > 0.88 && most < 1.12, "at {frames_per_second} Hz, from {least} to {most}");
        let packets = court.net.client_end(writer).link_stats().unwrap().packets_sent;
        assert!(packets < 800, "{packets} packets at {frames_per_second} Hz");
    }
}

#[test]
fn a_thrown_ball_that_changes_writer_in_mid_air_does_not_jump_back_on_any_screen() {
    for (seed, one_way_ms) in [(1, 0), (2, 50), (3, 100)] {
        let mut court =
            Court::new(Server::builder(&protocol()).local_player(""), latency(one_way_ms), seed);
        let host = court.net.server().local_player().unwrap();
        let host = court.net.server().player(host).unwrap().controller().unwrap();
        let [first, second, _] = court.controllers;
        court.roll(60);
        for owner in [Some(second), None, Some(first), Some(host), Some(second), Some(first)] {
            match owner {
                Some(owner) => court.ball().set_owner(owner).unwrap().lend::<Ball>().unwrap(),
                None => court.ball().take_back::<Ball>().unwrap(),
            };
            court.roll(45);
        }
        for screen in 0..4 {
            let (least, most) = court.speeds(screen, 30);
            println!("{one_way_ms} ms, screen {screen}: from {least} to {most}");
            // The server moves it in the very tick in which it takes the borrower's last step.
            assert!(least >= -0.01 && most < 2.3, "{:?}", court.drawn[screen]);
        }
    }
}

#[test]
fn a_machine_keeps_nothing_of_a_loan_once_the_handover_has_been_drawn() -> Outcome {
    let mut court = Court::new(Server::builder(&protocol()).local_player(""), latency(30), 1);
    let host = court.net.server().local_player().unwrap();
    let host = court.net.server().player(host)?.controller().unwrap();
    let [first, second, _] = court.controllers;
    let entries = |court: &mut Court| {
        court.roll(200);
        let client = court.net.client_end(court.clients[1]).table_entries();
        (court.net.server_end().table_entries(), client)
    };
    let before = entries(&mut court);
    for owner in [second, host, first] {
        court.ball().set_owner(owner)?.lend::<Ball>()?;
        court.roll(20);
    }
    assert_eq!(entries(&mut court), before);
    Ok(())
}

#[test]
fn a_teleport_by_either_end_is_not_slid_to() {
    let mut court = Court::dedicated(latency(50), 1);
    let (ball, writer) = (court.ball, court.clients[0]);
    court.roll(40);
    for is_by_server in [true, false] {
        let world = if is_by_server { court.net.server() } else { court.net.client(writer) };
        world.get_mut::<Ball>(ball).unwrap().x += 500.0;
        world.actor_mut(ball).unwrap().mark_teleport();
        court.roll(40);
    }
    for screen in 0..4 {
        let steps = court.drawn[screen].array_windows().map(|[before, after]| after - before);
        let leaps = Vec::from_iter(steps.filter(|step| step.abs() > 3.0 * SPEED));
        assert!(leaps.len() == 2 && leaps.iter().all(|&leap| leap > 495.0), "{screen}: {leaps:?}");
    }
}

#[test]
fn a_ball_that_stops_is_drawn_where_it_stopped_and_never_past_it() {
    let mut court = Court::dedicated(latency(40).loss(0.2), 4);
    court.roll(60);
    let last = court.drawn[0][59];
    let drawn = Vec::from_iter((0..90).map(|_| {
        court.net.tick();
        court.net.client(court.clients[1]).interpolated::<Ball>(court.ball).unwrap().x
    }));
    assert!(drawn.is_sorted() && (drawn[89] - last).abs() < 0.001, "{drawn:?}");
}

#[test]
fn a_rewind_gives_what_the_shooter_was_shown_and_the_writer_its_own() -> Outcome {
    #[derive(Rpc)]
    #[rpc(server, reliable)]
    struct Shot(f32);

    let protocol = with_loans(Protocol::builder("loans")).rpc::<Shot>().build()?;
    let mut court = Court::new(Server::builder(&protocol), latency(30), 1);
    let (ball, mut errors) = (court.ball, Vec::new());
    jitter_on_the_way_up(&court);
    court.roll(60);
    for (shooter, _) in
        [1, 0].into_iter().flat_map(|shooter| (0..20).map(move |shot| (shooter, shot)))
    {
        court.roll(3);
        let world = court.net.client(court.clients[shooter]);
        world.message(To::Server, Shot(world.interpolated::<Ball>(ball)?.x))?;
        court.net.run_until(|net| {
            let Some(Event::Message(call)) = net.server().poll_event() else { return false };
            let rewound = net.server().rewind::<Ball>(ball, call.seen()).unwrap().x;
            let shown = if shooter == 0 {
                net.server().get::<Ball>(ball).unwrap().x
            } else {
                call.args::<Shot>().unwrap().0
            };
            errors.push((rewound - shown).abs());
            true
        });
    }
    assert!(errors.iter().all(|&error| error < 0.02), "{errors:?}");
    Ok(())
}
