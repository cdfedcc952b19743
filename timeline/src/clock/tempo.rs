//! How fast a server's ticks really come.
//!
//! The newest arrivals are cut into four blocks, for blocks of 1, 2, 4 and so on. A large change of
//! pace shows in the short ones at once, and a small one in the long ones in the end.
//!
//! ```text
//! lateness     a new pace      ·        a stall, or a longer route
//!    ▲                   ·                            ·     ·
//!    │             ·
//!    │       ·                            ·     ·
//! ```
//!
//! Only a new pace makes each block later than the last, so nothing else is taken for one.

use std::collections::VecDeque;

const LONGEST_BLOCK: usize = 64;
/// Arrivals are noted no more often than this, so that blocks span some time at any tick rate.
const SPACING_SECONDS: f64 = 0.02;
/// A pace must last this long to be believed.
const SHORTEST_SECONDS: f64 = 0.2;
/// One above the server's rate must last this long, since a queue that drains looks the same.
const SHORTEST_HURRY_SECONDS: f64 = 1.0;
const SLOWEST: f64 = 0.1;
const FASTEST: f64 = 1.5;
/// A drift of this many deviations of a block's mean is no chance.
const DEVIATIONS: f64 = 7.0;
/// The noise that is supposed at first, and how many arrivals that counts as.
const FIRST_NOISE: (f64, u32) = (0.02, 4);
const NOISE_MEMORY: u32 = 32;

/// A time that passes as fast as the server's does. It stays the local time until that is shown to
/// be wrong. All is in seconds.
#[derive(Clone, Debug)]
pub(super) struct Tempo {
    /// The server's seconds in a local one.
    pace: f64,
    /// The local time at which that was set, and its own time then.
    since: (f64, f64),
    arrivals: VecDeque<Arrival>,
    /// The deviation of one arrival, and how many that is made of.
    noise: (f64, u32),
}

#[derive(Clone, Copy, Debug)]
struct Arrival {
    local: f64,
    server: f64,
}

impl Tempo {
    pub(super) fn new() -> Self {
        let arrivals = VecDeque::with_capacity(4 * LONGEST_BLOCK);
        Self { pace: 1.0, since: (0.0, 0.0), arrivals, noise: FIRST_NOISE }
    }

    pub(super) fn pace(&self) -> f64 {
        self.pace
    }

    pub(super) fn time(&self, local: f64) -> f64 {
        self.since.1 + self.pace * (local - self.since.0)
    }

    /// Notes the server's time in the newest packet, which may have waited for a `pass` of the loop.
    /// If that shows a new pace, returns the server's time in the packets that arrive now.
    pub(super) fn add(&mut self, local: f64, server: f64, pass: f64) -> Option<f64> {
        let is_news =
            |last: &Arrival| local - last.local >= SPACING_SECONDS && server != last.server;
        if !self.arrivals.back().is_none_or(is_news) {
            return None;
        }
        let is_full = self.arrivals.len() == 4 * LONGEST_BLOCK;
        self.arrivals.pop_front_if(|_| is_full);
        self.arrivals.push_back(Arrival { local, server });
        self.measure_noise();

        let lengths = (0..=LONGEST_BLOCK.ilog2()).map(|power| 1 << power);
        let (length, pace) =
            lengths.into_iter().find_map(|it| Some((it, self.judge(it, pass)?)))?;
        // Longer blocks would still tell of the old pace.
        self.arrivals.drain(..self.arrivals.len() - 4 * length);
        (self.since, self.pace) = ((local, self.time(local)), pace);
        let [.., last] = self.blocks(length)?;
        Some(last.server + pace * (local - last.local))
    }

    /// The new pace that blocks of this length show, if any.
    fn judge(&self, length: usize, pass: f64) -> Option<f64> {
        let blocks @ [first, .., last] = self.blocks(length)?;
        let (span, drift) = (last.local - first.local, self.lateness(first, last));
        let chance = pass + DEVIATIONS * self.noise.0 / (length as f64).sqrt();
        let is_steady = blocks.windows(2).all(|pair| {
            let share = (pair[1].server - pair[0].server) / (last.server - first.server);
            let over_its_share = self.lateness(pair[0], pair[1]) / (share * drift);
            share <= 0.6 && (0.6..1.5).contains(&over_its_share)
        });
        if span < SHORTEST_SECONDS || drift.abs() < chance || !is_steady {
            return None;
        }
        let measured = (last.server - first.server) / span;
        let fastest = if span < SHORTEST_HURRY_SECONDS { self.pace.max(1.0) } else { FASTEST };
        let is_nominal = (measured - 1.0).abs() * span < chance / 2.0;
        let pace = if is_nominal { 1.0 } else { measured.clamp(SLOWEST, fastest) };
        (pace != self.pace).then_some(pace)
    }

    /// The means of the last four blocks, oldest first.
    fn blocks(&self, length: usize) -> Option<[Arrival; 4]> {
        let start = self.arrivals.len().checked_sub(4 * length)?;
        Some([0, 1, 2, 3].map(|block| {
            let arrivals = self.arrivals.range(start + block * length..).take(length);
            let (local, server) =
                arrivals.fold((0.0, 0.0), |sum, it| (sum.0 + it.local, sum.1 + it.server));
            Arrival { local: local / length as f64, server: server / length as f64 }
        }))
    }

    /// How much later `to` came than `from` and the pace foretold.
    fn lateness(&self, from: Arrival, to: Arrival) -> f64 {
        to.local - from.local - (to.server - from.server) / self.pace
    }

    /// It goes by the change in lateness, which a wrong pace does not add to.
    fn measure_noise(&mut self) {
        let Some([_, a, b, c]) = self.blocks(1) else { return };
        let (noise, count) = (self.noise.0, NOISE_MEMORY.min(self.noise.1 + 1));
        let sample = (self.lateness(b, c) - self.lateness(a, b)).abs() / 2.0;
        let sample = sample.min(4.0 * noise + SPACING_SECONDS);
        self.noise = (noise + (sample - noise) / f64::from(count), count);
    }
}
