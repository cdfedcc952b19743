//! The README's figures. Each bot is a client of its own, on a bad link in virtual time.

mod contact;
mod drill;
mod rerun;
mod rockets;

pub use contact::{Push, Scrum, Steady};
pub use rerun::Rerun;
pub use rockets::Rockets;

use crate::SharedSwitches;
use repnet::Error;
use serde_json::{Value, json};

/// How long each drill is measured for.
pub const TICKS: u32 = 10_000;
/// How many rockets are fired.
pub const ROCKETS: usize = 1_000;

/// Runs every drill at its full length. A figure that has no samples is `null`.
pub fn all(seed: u64) -> Result<Value, Error> {
    let on = SharedSwitches::default();
    let push = Push::measure(seed, TICKS, on)?;
    let unshared = Push::measure(seed, TICKS, SharedSwitches { predicted_set: false, ..on })?;
    let steady = Steady::measure(seed, TICKS)?;
    let scrum = Scrum::measure(seed, TICKS, on)?;
    let unrelayed = Scrum::measure(seed, TICKS, SharedSwitches { relayed_inputs: false, ..on })?;
    let rerun = Rerun::measure(seed, TICKS)?;
    let rockets = Rockets::measure(seed, ROCKETS, Default::default())?;
    Ok(json!({
        "seed": seed,
        "overlap_m": push.overlap_m,
        "overlap_m_without_set": unshared.overlap_m,
        "overlap_touching": push.touching,
        "steady_corrected": steady.corrected,
        "steady_cars_at_ball": steady.cars_at_ball,
        "scrum_ratio": scrum.p95_m / unrelayed.p95_m,
        "scrum_p95_m": [scrum.p95_m, unrelayed.p95_m],
        "scrum_p99_m": [scrum.p99_m, unrelayed.p99_m],
        "scrum_mean_m": [scrum.mean_m, unrelayed.mean_m],
        "scrum_corrected": [scrum.corrected, unrelayed.corrected],
        "scrum_gap_m": scrum.gap_m,
        "rerun_ratio": rerun.rerun_us / rerun.bare_us,
        "rerun_us": [rerun.rerun_us, rerun.bare_us],
        "rerun_samples": rerun.samples,
        "rockets": rockets.fired,
        "rockets_shown_at_once": rockets.shown_at_once,
        "rockets_one_outcome": rockets.one_outcome,
        "rockets_rejected": rockets.rejected,
        "rockets_matched": rockets.matched,
        "rockets_shooter_corrected": rockets.shooter_corrected,
        "rockets_moved_m": rockets.moved_m,
        "rockets_watched": rockets.watched,
        "rockets_seen_to_the_end": rockets.seen_to_the_end,
        "rockets_unseen": rockets.unseen,
        "rockets_unseen_flight_m": rockets.unseen_flight_m,
        "rockets_end_gap_m": rockets.end_gap_m,
    }))
}

/// The value that this share of the samples do not exceed. NaN if there are none.
fn percentile(samples: &mut [f64], share: f64) -> f64 {
    samples.sort_unstable_by(f64::total_cmp);
    let rank = (samples.len() as f64 * share).ceil() as usize;
    samples.get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN)
}

fn mean(samples: impl IntoIterator<Item = impl Into<f64>>) -> f64 {
    let add = |(sum, count), sample: f64| (sum + sample, count + 1.0);
    let (sum, count) = samples.into_iter().map(Into::into).fold((0.0, 0.0), add);
    sum / count
}
