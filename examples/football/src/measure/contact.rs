//! The drills in which cars push the ball.

use super::drill::Drill;
use super::{mean, percentile};
use crate::pitch::CARS;
use crate::{Drive, Report, Scene, SharedSwitches, TICKS_PER_SECOND};
use oorandom::Rand32;
use repnet::prelude::*;

/// A correction counts if it is larger than this, and a car is at the ball if it is nearer.
const CENTIMETRE: f64 = 0.01;
const ROUND_TICKS: u32 = 5 * TICKS_PER_SECOND;

/// One car chases the ball.
#[derive(Debug)]
pub struct Push {
    /// The median depth of the car inside the ball on its own screen, over the frames in which they touch.
    pub overlap_m: f64,
    /// The share of frames in which they do.
    pub touching: f64,
}

impl Push {
    /// Plays so many ticks.
    pub fn measure(seed: u64, ticks: u32, switches: SharedSwitches) -> Result<Self, Error> {
        let mut depths = Vec::new();
        let watch = |drill: &mut Drill, _| {
            let depth = Scene::of(drill.net.client(drill.clients[0].0)).own_depth();
            depths.extend(depth.filter(|&depth| depth >= 0.0).map(f64::from));
            Ok(())
        };
        Drill::new(seed, 1, switches)?.run((ticks, ROUND_TICKS), |_, bot| bot.chase(10), watch)?;
        let touching = depths.len() as f64 / f64::from(ticks);
        Ok(Self { overlap_m: percentile(&mut depths, 0.5), touching })
    }
}

/// Six cars drive into the ball at full throttle, and none ever changes its input.
#[derive(Debug)]
pub struct Steady {
    /// The share of a client's ticks in which any body is corrected by more than 1 cm.
    pub corrected: f64,
    /// How many cars are within 1 cm of the ball, on average.
    pub cars_at_ball: f64,
}

impl Steady {
    pub(super) const DRIVE: Drive = Drive { throttle: 1.0, steer: 0.0, fires: false };
    pub(super) const ROUND_TICKS: u32 = ROUND_TICKS;

    /// Plays so many ticks.
    pub fn measure(seed: u64, ticks: u32) -> Result<Self, Error> {
        let (mut corrected, mut at_ball) = (Vec::new(), Vec::new());
        let mut drill = Drill::new(seed, CARS, SharedSwitches::default())?;
        let drive = |_, _: &_| Self::DRIVE;
        drill.run((ticks, Self::ROUND_TICKS), drive, |drill, reports| {
            let is_corrected = |report| distances(report).any(|metres| metres > CENTIMETRE);
            corrected.extend(reports.iter().map(is_corrected));
            let near = drill.gaps()?.into_iter().filter(|&gap| f64::from(gap) < CENTIMETRE);
            at_ball.push(near.count() as f64);
            Ok(())
        })?;
        Ok(Self { corrected: mean(corrected), cars_at_ball: mean(at_ball) })
    }
}

/// Four cars go for the ball, and each changes its input twice a second.
///
/// There is a sample for each client, tick and body: how far that was corrected, or else 0.
#[derive(Debug)]
pub struct Scrum {
    /// Their 95th percentile.
    pub p95_m: f64,
    /// Their 99th percentile.
    pub p99_m: f64,
    /// Their mean.
    pub mean_m: f64,
    /// The share that are above 1 cm.
    pub corrected: f64,
    /// The median gap between a car and the ball.
    pub gap_m: f64,
}

impl Scrum {
    const CARS: usize = 4;
    const HOLD_TICKS: u32 = TICKS_PER_SECOND / 2;

    /// Plays so many ticks.
    pub fn measure(seed: u64, ticks: u32, switches: SharedSwitches) -> Result<Self, Error> {
        let (mut samples, mut gaps, mut random) = (Vec::new(), Vec::new(), Rand32::new(!seed));
        // They do not all change in the same tick.
        let mut held = [(); Self::CARS].map(|()| random.rand_range(0..Self::HOLD_TICKS));
        let mut drives = [Drive::default(); Self::CARS];
        let drive = |car: usize, bot: &crate::Bot| {
            held[car] = (held[car] + 1) % Self::HOLD_TICKS;
            if held[car] == 0 {
                drives[car] = changed(drives[car], bot.chase(Self::HOLD_TICKS), &mut random);
            }
            drives[car]
        };
        let mut drill = Drill::new(seed, Self::CARS, switches)?;
        drill.run((ticks, ROUND_TICKS), drive, |drill, reports| {
            for report in &reports {
                samples.extend(distances(report).chain([0.0; Self::CARS + 1]).take(Self::CARS + 1));
            }
            gaps.extend(drill.gaps()?.into_iter().map(f64::from));
            Ok(())
        })?;
        Ok(Self {
            p95_m: percentile(&mut samples, 0.95),
            p99_m: percentile(&mut samples, 0.99),
            mean_m: mean(samples.iter().copied()),
            corrected: mean(samples.iter().map(|&metres| metres > CENTIMETRE)),
            gap_m: percentile(&mut gaps, 0.5),
        })
    }
}

/// What the bot wants, with a slip of the hand, and never what it had.
fn changed(old: Drive, wanted: Drive, random: &mut Rand32) -> Drive {
    loop {
        let mut slip = |value: f32| (value + (random.rand_float() - 0.5) * 0.5).clamp(-1.0, 1.0);
        let new = Drive { throttle: slip(wanted.throttle), steer: slip(wanted.steer), ..wanted };
        if (new.throttle - old.throttle).abs().max((new.steer - old.steer).abs()) > 0.1 {
            return new;
        }
    }
}

fn distances(report: &Report) -> impl Iterator<Item = f64> {
    report.corrections.iter().filter_map(|correction| correction.distance())
}
