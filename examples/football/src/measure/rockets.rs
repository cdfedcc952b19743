//! Six bots play and shoot, and each rocket is followed on every screen.

use super::drill::Drill;
use crate::pitch::{self, CARS};
use crate::rocket::{METRES_PER_SECOND, RELOAD_TICKS};
use crate::{Body, Drive, LocalSwitches, Report, Rocket, Scene, TICKS_PER_SECOND};
use rapier2d::math::Vec2;
use repnet::prelude::*;
use std::collections::BTreeMap;

/// How far a rocket flies between two frames.
const STRIDE_METRES: f32 = METRES_PER_SECOND / TICKS_PER_SECOND as f32;
/// A screen's clock may run a tenth fast.
const END_GAP_METRES: f32 = STRIDE_METRES * 1.1;
/// A shooter counts as corrected once its muzzle, or a point 5 m ahead of it, has moved this far.
const CORRECTED_METRES: f32 = 0.01;
const AHEAD_METRES: f32 = 5.0;
/// It ends after this many ticks with nothing to fire and no rocket on the server.
const LAST_TICKS: u32 = TICKS_PER_SECOND / 2;
/// There is a kick-off this often, since no goal is given.
const ROUND_TICKS: u32 = 10 * TICKS_PER_SECOND;

/// What became of the rockets.
#[derive(Debug, Default)]
pub struct Rockets {
    /// How often a bot pulled the trigger with a rocket loaded.
    pub fired: usize,
    /// How many were on the shooter's screen in that frame.
    pub shown_at_once: usize,
    /// How many were either confirmed or rejected, and only once.
    pub one_outcome: usize,
    /// How many were rejected, since the input came too late.
    pub rejected: usize,
    /// How many were in flight when they were confirmed, with a shooter that had not been corrected.
    pub matched: usize,
    /// How many more were in flight then, with one that had.
    pub shooter_corrected: usize,
    /// The furthest that one of the `matched` moved.
    pub moved_m: f32,
    /// The server's rockets, times the five other screens.
    pub watched: usize,
    /// How many of those were drawn in every frame from their first until their blast, which was within
    /// 5 cm of the server's and within a frame's flight of where they were last drawn.
    pub seen_to_the_end: usize,
    /// How many were drawn only as a blast, or not at all.
    pub unseen: usize,
    /// The longest flight of one of those.
    pub unseen_flight_m: f32,
    /// The furthest from its blast that one was last drawn in flight.
    pub end_gap_m: f32,
    /// For how many frames one was drawn standing still in the air, on average.
    pub hung_frames: f64,
}

/// A rocket on its shooter's machine.
#[derive(Default)]
struct Shot {
    car: usize,
    outcomes: u32,
    /// Where it was predicted to be after the last frame.
    position: Option<Vec2>,
    /// The sum of the shooter's corrections since the shot.
    shooter_moved_m: f32,
}

/// A rocket on one machine.
#[derive(Default)]
struct Sighting {
    /// The first frame in which it was there, and where.
    start: Option<(u32, Vec2)>,
    /// In how many it flew or hung, and where it was last.
    frames: u32,
    hung_frames: u32,
    position: Option<Vec2>,
    /// The first frame of its blast, and where that was.
    blast: Option<(u32, Vec2)>,
}

impl Sighting {
    fn note(&mut self, frame: u32, position: Vec2, has_exploded: bool) {
        self.start.get_or_insert((frame, position));
        if has_exploded {
            self.blast.get_or_insert((frame, position));
        } else {
            self.frames += 1;
            self.hung_frames += u32::from(self.position.replace(position) == Some(position));
        }
    }
}

#[derive(Default)]
struct Log {
    totals: Rockets,
    frame: u32,
    shots: BTreeMap<ActorId, Shot>,
    sightings: BTreeMap<(ActorId, usize), Sighting>,
    on_server: BTreeMap<ActorId, Sighting>,
}

impl Rockets {
    /// Fires so many, and plays on until all have landed.
    pub fn measure(seed: u64, count: usize, switches: LocalSwitches) -> Result<Self, Error> {
        let (mut drill, mut log) = (Drill::new(seed, CARS, Default::default())?, Log::default());
        drill.clients.iter_mut().for_each(|(_, game)| game.switches = switches);
        let mut random = oorandom::Rand32::new(!seed);
        let (mut waits, mut last_ticks) = ([0; CARS], 0);
        while last_ticks < LAST_TICKS {
            if log.frame % ROUND_TICKS == 0 {
                let cars = (0..).map(|car| pitch::kick_off(car).1);
                drill.referee.place(drill.net.server(), Body::default(), cars)?;
            }
            let mut inputs = [Inputs::default(); CARS];
            let reports = drill.play(|car, bot| {
                let fires = waits[car] == 0 && log.totals.fired < count;
                waits[car] = match fires {
                    true => u32::from(RELOAD_TICKS) + random.rand_range(0..90),
                    false => waits[car].saturating_sub(1),
                };
                log.totals.fired += usize::from(fires);
                inputs[car] =
                    Inputs { ticks: inputs[car].ticks + 1, fires: inputs[car].fires | fires };
                // At the ball most shots are at point-blank range, so in every other round they roam.
                let lap = Drive { throttle: 0.8, steer: 0.1 + 0.05 * car as f32, fires };
                let roams = log.frame / ROUND_TICKS % 2 == 1;
                if roams { lap } else { Drive { fires, ..bot.attack(false) } }
            })?;
            log.watch(&mut drill, &reports, inputs);
            drill.net.tick();
            let is_over =
                log.totals.fired == count && drill.net.server().iter::<Rocket>().count() == 0;
            last_ticks = if is_over { last_ticks + 1 } else { 0 };
        }
        Ok(log.sum_up())
    }
}

/// What a bot has given in one frame.
#[derive(Clone, Copy, Default)]
struct Inputs {
    ticks: u8,
    fires: bool,
}

impl Log {
    fn watch(&mut self, drill: &mut Drill, reports: &[Report], inputs: [Inputs; CARS]) {
        self.frame += 1;
        for (actor, rocket) in drill.net.server().iter::<Rocket>() {
            let truth = self.on_server.entry(actor).or_default();
            truth.note(self.frame, rocket.position, rocket.burnt_ticks > 0);
        }
        for (car, report) in reports.iter().enumerate() {
            let world = &*drill.net.client(drill.clients[car].0);
            let scene = Scene::of(world);
            self.follow_shots(world, car, report, inputs[car].ticks);
            if inputs[car].fires {
                self.note_shot(world, car, &scene);
            }
            for rocket in &scene.rockets {
                let seen = self.sightings.entry((rocket.actor, car)).or_default();
                seen.note(self.frame, rocket.position, rocket.blast.is_some());
            }
        }
    }

    fn note_shot(&mut self, world: &World, car: usize, scene: &Scene) {
        let is_own =
            |actor| world.actor(actor).is_ok_and(|it| it.instigator() == world.local_pawn());
        let mut drawn = scene.rockets.iter().map(|rocket| rocket.actor);
        if let Some(new) = drawn.find(|&actor| is_own(actor) && !self.shots.contains_key(&actor)) {
            self.totals.shown_at_once += 1;
            let position = world.get::<Rocket>(new).ok().map(|rocket| rocket.position);
            self.shots.insert(new, Shot { car, position, ..Shot::default() });
        }
    }

    fn follow_shots(&mut self, world: &World, car: usize, report: &Report, ticks: u8) {
        let own = report.corrections.iter().find(|it| Some(it.actor()) == world.local_pawn());
        let bodies = own.and_then(|it| it.before::<Body>().zip(it.after::<Body>()));
        let shooter_moved_m = bodies.map_or(0.0, |(before, after)| {
            let ahead = |body: Body| body.position + body.forward() * AHEAD_METRES;
            before.position.distance(after.position).max(ahead(before).distance(ahead(after)))
        });
        let mut confirmed = Vec::new();
        for event in &report.events {
            let (Event::SpawnConfirmed(it) | Event::SpawnRejected(it)) = event else { continue };
            self.shots.entry(it.actor()).or_insert(Shot { car, ..Shot::default() }).outcomes += 1;
            match event {
                Event::SpawnConfirmed(_) => confirmed.push(it.actor()),
                _ => self.totals.rejected += 1,
            }
        }
        let is_open = |actor, shot: &Shot| shot.outcomes == 0 || confirmed.contains(actor);
        for (actor, shot) in self.shots.iter_mut().filter(|(_, shot)| shot.car == car) {
            if !is_open(actor, shot) {
                continue;
            }
            shot.shooter_moved_m += shooter_moved_m;
            let rocket = world.get::<Rocket>(*actor).ok().filter(|it| it.burnt_ticks == 0);
            let before = std::mem::replace(&mut shot.position, rocket.map(|it| it.position));
            let Some((rocket, before)) = rocket.zip(before).filter(|_| shot.outcomes > 0) else {
                continue;
            };
            if shot.shooter_moved_m > CORRECTED_METRES {
                self.totals.shooter_corrected += 1;
            } else {
                let flown = Vec2::from_angle(rocket.angle) * STRIDE_METRES * f32::from(ticks);
                let moved_m = rocket.position.distance(before + flown);
                self.totals.matched += 1;
                self.totals.moved_m = self.totals.moved_m.max(moved_m);
            }
        }
    }

    fn sum_up(self) -> Rockets {
        let mut totals = self.totals;
        totals.one_outcome = self.shots.values().filter(|shot| shot.outcomes == 1).count();
        let mut hung = Vec::new();
        for (rocket, truth) in &self.on_server {
            let [(_, muzzle), (_, end)] =
                [truth.start, truth.blast].map(|it| it.expect("each has landed"));
            let shooter = self.shots.get(rocket).map(|shot| shot.car);
            for car in (0..CARS).filter(|&car| Some(car) != shooter) {
                totals.watched += 1;
                let seen = self.sightings.get(&(*rocket, car));
                let Some((seen, last)) = seen.and_then(|it| Some((it, it.position?))) else {
                    totals.unseen += 1;
                    totals.unseen_flight_m = totals.unseen_flight_m.max(muzzle.distance(end));
                    continue;
                };
                let explodes_there =
                    seen.start.zip(seen.blast).is_some_and(|((first, _), (frame, at))| {
                        frame == first + seen.frames && at.distance(end) < 0.05
                    });
                let gap_m = last.distance(end);
                totals.seen_to_the_end += usize::from(explodes_there && gap_m <= END_GAP_METRES);
                totals.end_gap_m = totals.end_gap_m.max(gap_m);
                hung.push(seen.hung_frames);
            }
        }
        Rockets { hung_frames: super::mean(hung), ..totals }
    }
}
