//! The last minute, kept with no browser attached, so that a page opens on what has just happened.

use super::players::is_player_silent;
use crate::metrics::TickHistogram;
use crate::view::{Sample, Traffic};
use repnet::{Server, TickTimes};
use std::collections::VecDeque;
use std::time::Duration;

const SAMPLES_PER_SECOND: u32 = 2;
/// A little more than the charts show, since they draw the rise from one sample to a later one.
const SAMPLES: usize = 64 * SAMPLES_PER_SECOND as usize;

pub(super) struct History {
    pub(super) ticks: TickHistogram,
    samples: VecDeque<Sample>,
    ticks_to_sample: u32,
    longest_tick: Duration,
}

impl History {
    pub(super) fn new() -> Self {
        Self {
            ticks: TickHistogram::default(),
            samples: VecDeque::with_capacity(SAMPLES),
            ticks_to_sample: 0,
            longest_tick: Duration::ZERO,
        }
    }

    pub(super) fn record(&mut self, server: &Server, now: Duration) {
        let Some(times) = server.tick_times() else { return };
        let time = times.last.total();
        self.ticks.add(time);
        self.longest_tick = self.longest_tick.max(time);
        if self.ticks_to_sample == 0 {
            self.ticks_to_sample = server.world().ticks_per_second().div_ceil(SAMPLES_PER_SECOND);
            self.sample(server, times, now);
        }
        self.ticks_to_sample = self.ticks_to_sample.saturating_sub(1);
    }

    pub(super) fn samples_from(&self, first: u64) -> Vec<Sample> {
        self.samples.iter().filter(|sample| sample.number >= first).copied().collect()
    }

    fn sample(&mut self, server: &Server, times: &TickTimes, now: Duration) {
        let (mut links, mut sum, mut longest) = (0, Duration::ZERO, None);
        let heard = server.world().players().filter(|of| !is_player_silent(server, of.id()));
        for round_trip in heard.filter_map(|player| player.round_trip()) {
            (links, sum, longest) = (links + 1, sum + round_trip, longest.max(Some(round_trip)));
        }
        let (stats, mut steps) = (server.stats(), times.sum.iter());
        let sample = Sample {
            number: self.samples.back().map_or(0, |last| last.number + 1),
            seconds: now.as_secs_f64(),
            ticks: times.ticks,
            step_seconds: std::array::from_fn(|_| {
                steps.next().map_or(0.0, |of| of.1.as_secs_f64())
            }),
            longest_tick_seconds: std::mem::take(&mut self.longest_tick).as_secs_f64(),
            traffic: Traffic {
                bytes_sent: stats.bytes_sent,
                bytes_received: stats.bytes_received,
                packets_judged: stats.packets_delivered + stats.packets_lost,
                packets_lost: stats.packets_lost.saturating_sub(stats.packets_late),
                round_trip_seconds: sum.checked_div(links).map(|mean| mean.as_secs_f64()),
            },
            longest_round_trip_seconds: longest.map(|longest| longest.as_secs_f64()),
        };
        if self.samples.len() == SAMPLES {
            self.samples.pop_front();
        }
        self.samples.push_back(sample);
    }
}
