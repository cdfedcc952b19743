//! What the library and the rules add to the physics of a rerun.

use super::contact::Steady;
use super::drill::Drill;
use super::percentile;
use crate::pitch::CARS;
use crate::{Body, Link, Report, Rules, Snapshot};
use repnet::Simulation;
use repnet::prelude::*;
use std::time::Instant;

const RERUN_TICKS: u32 = 24;
/// Long enough for a client to be about that many ticks ahead of the state that it has.
const LINK: Link = Link { round_trip_ms: 300, ..Link::FAR };
/// The server nudges the ball this often, by this much, which the clients cannot foresee.
const NUDGE_TICKS: u32 = 20;
const NUDGE_METRES: f32 = 0.05;

/// Real reruns of 24 ticks, with six cars at the ball. In the same tick as each, 24 steps of
/// that client's physics are timed bare.
#[derive(Debug)]
pub struct Rerun {
    /// The median time of a `simulate_with` that runs exactly 24 ticks again, and no new one.
    pub rerun_us: f64,
    /// That of one restore, and 24 of rapier's steps with a save after each.
    pub bare_us: f64,
    /// How many of each were timed.
    pub samples: usize,
}

impl Rerun {
    /// Plays so many ticks.
    pub fn measure(seed: u64, ticks: u32) -> Result<Self, Error> {
        let mut drill = Drill::new(seed, CARS, Default::default())?;
        for (client, _) in &drill.clients {
            drill.net.link(*client).set(LINK.conditions()).expect("the conditions are valid");
        }
        let (mut reruns, mut bares) = (Vec::new(), Vec::new());
        let mut bare = Vec::from_iter((0..CARS).map(|_| Bare::default()));
        for tick in 0..ticks {
            if tick % Steady::ROUND_TICKS == 0 {
                drill.surround_ball()?;
            } else if tick % NUDGE_TICKS == 0 {
                let ball = drill.referee.ball();
                drill.net.server().get_mut::<Body>(ball)?.position.x += NUDGE_METRES;
            }
            drill.play_server()?;
            let mut starts = Vec::new();
            for (client, game) in &mut drill.clients {
                let world = drill.net.client(*client);
                game.prepare(world, &mut Report::default())?;
                // With no new input yet, this is the rerun and nothing else.
                let began = Instant::now();
                world.simulate_with(&mut game.rules)?;
                let micros = micros_since(began);
                let is_sample = game.rules.rerun_ticks == RERUN_TICKS;
                reruns.extend(is_sample.then_some(micros));
                game.play(world, |_, _| Steady::DRIVE)?;
                starts.push(is_sample.then(|| game.rules.physics.snapshot().clone()));
            }
            let due = bare.iter_mut().zip(&starts).filter(|(_, start)| start.is_some());
            bares.extend(due.map(|(bare, start)| bare.time(start)));
            drill.net.tick();
        }
        let [rerun_us, bare_us] = [&mut reruns, &mut bares].map(|times| percentile(times, 0.5));
        Ok(Self { rerun_us, bare_us, samples: reruns.len() })
    }
}

/// The same physics with no world. The cars' forces are in the save, so they go on pushing.
#[derive(Default)]
struct Bare {
    rules: Rules,
    saves: [Option<Snapshot>; RERUN_TICKS as usize],
}

impl Bare {
    fn time(&mut self, start: &Option<Snapshot>) -> f64 {
        let began = Instant::now();
        self.rules.restore(start);
        for save in &mut self.saves {
            self.rules.physics.step();
            self.rules.save(save);
        }
        micros_since(began)
    }
}

fn micros_since(began: Instant) -> f64 {
    began.elapsed().as_secs_f64() * 1e6
}
