//! What the window runs.

use football::{Body, Bot, Drive, Game, Link, Report, Scene, Session, SharedSwitches};
use rapier2d::math::Vec2;
use repnet::prelude::*;
use std::time::Duration;

const FRAME: Duration = Duration::from_millis(10);
const FORWARD: Drive = Drive { throttle: 1.0, steer: 0.0, fires: false };

/// Windows that draw their frames in turn.
struct Desk {
    sessions: Vec<Session>,
    now: Duration,
}

impl Desk {
    fn new(sessions: impl Into<Vec<Session>>) -> Self {
        let mut desk = Self { sessions: sessions.into(), now: Duration::ZERO };
        desk.sessions.last().unwrap().set_link(Link::FAR).unwrap();
        desk.run(150, Drive::default());
        desk
    }

    /// A host, and its guest over loopback.
    fn pair() -> Self {
        let socket = UdpTransport::bind("127.0.0.1:0").unwrap();
        let guest = UdpTransport::connect(socket.local_addr()).unwrap();
        Self::new([Session::host(socket).unwrap(), Session::join(guest).unwrap()])
    }

    fn frame(&mut self, drive: Drive) -> Vec<Report> {
        self.now += FRAME;
        self.sessions.iter_mut().map(|it| it.frame(self.now, |_, _| drive).unwrap()).collect()
    }

    fn run(&mut self, frames: u32, drive: Drive) {
        (0..frames).for_each(|_| _ = self.frame(drive));
    }

    /// How many frames pass before `is_done`.
    #[track_caller]
    fn frames_until(&mut self, drive: Drive, is_done: impl Fn(&mut Session) -> bool) -> u32 {
        let frames = (1..=1000).find(|_| {
            self.frame(drive);
            is_done(self.last())
        });
        frames.expect("it should happen within ten seconds")
    }

    fn last(&mut self) -> &mut Session {
        self.sessions.last_mut().unwrap()
    }

    fn set_shared(&mut self, switches: SharedSwitches) {
        Game::set_shared(self.last().world(), switches).unwrap();
        self.frames_until(Drive::default(), |it| Scene::of(it.world()).game.switches == switches);
        self.run(30, Drive::default());
    }
}

fn bots_with_cars(world: &World) -> usize {
    world.players().filter(|it| Bot::plays(world, it.id()) && it.pawn().is_some()).count()
}

#[test]
fn a_guest_takes_a_car_from_a_bot_and_gives_it_back() {
    let mut desk = Desk::pair();
    for session in &mut desk.sessions {
        let cars = Scene::of(session.world()).cars;
        assert_eq!((cars.len(), cars.iter().filter(|car| car.is_own).count()), (6, 1));
    }
    assert_eq!(bots_with_cars(desk.sessions[0].world()), 4);

    desk.sessions.pop().unwrap().close(desk.now).unwrap();
    desk.frames_until(Drive::default(), |host| bots_with_cars(host.world()) == 5);
}

#[test]
fn a_goal_is_replayed_on_each_machine_while_the_game_goes_on() {
    let mut desk = Desk::pair();
    let world = desk.sessions[0].world();
    let (ball, _) = world.iter::<football::Ball>().next().unwrap();
    let shot = Body { velocity: Vec2::X * 15.0, ..Body::at(Vec2::X * 16.0, 0.0) };
    *world.get_mut(ball).unwrap() = shot;
    desk.frames_until(Drive::default(), |guest| guest.replay().is_some());
    assert_eq!(Scene::of(desk.last().world()).game.score, [1, 0]);

    let (began, mut paths) = (desk.last().world().tick(), [vec![], vec![]]);
    while desk.last().replay().is_some() {
        for (session, path) in desk.sessions.iter().zip(&mut paths) {
            path.extend(session.replay().and_then(|scene| Some(scene.ball?.position.x)));
        }
        desk.frame(Drive::default());
    }
    assert!(desk.last().world().tick().since(began) > 60);
    for path in paths {
        assert!(path[0] < 16.0 && path.iter().any(|&x| x > 21.0), "{path:?}");
    }
}

#[test]
fn the_predicted_set_follows_its_switch() {
    let mut desk = Desk::new([Session::demo().unwrap()]);
    let predicted = |world: &mut World| world.actors().filter(|it| it.is_predicted()).count();
    assert_eq!(predicted(desk.last().world()), 7);
    desk.set_shared(SharedSwitches { predicted_set: false, ..Default::default() });
    assert_eq!(predicted(desk.last().world()), 1);
}

#[test]
fn a_rocket_waits_for_the_server_only_if_its_switch_is_off() {
    let frames = [true, false].map(|predicted_rockets| {
        let mut desk = Desk::new([Session::demo().unwrap()]);
        desk.set_shared(SharedSwitches { predicted_rockets, ..Default::default() });
        desk.frames_until(Drive { fires: true, ..FORWARD }, |session| {
            let world = session.world();
            world
                .actors()
                .any(|it| it.is::<football::Rocket>() && it.instigator() == world.local_pawn())
        })
    });
    assert!(frames[0] <= 2 && frames[1] > 10, "{frames:?}");
}

#[test]
fn input_delay_shortens_reruns() {
    let longest = [false, true].map(|input_delay| {
        let mut desk = Desk::new([Session::demo().unwrap()]);
        desk.last().switches().unwrap().input_delay = input_delay;
        desk.run(30, FORWARD);
        (0..100).map(|_| desk.frame(FORWARD)[0].rerun_ticks).max().unwrap()
    });
    assert!(longest[1] + 3 <= longest[0], "{longest:?}");
}

#[test]
fn bots_score() {
    let mut desk = Desk::new([Session::host(repnet::transport::MemTransport::listen()).unwrap()]);
    assert!((0..6000).any(|_| desk.frame(Drive::default())[0].goal.is_some()));
}
