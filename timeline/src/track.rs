use crate::{Blend, Moment, WriteStamp};
use repnet_netcore::Tick;
use std::collections::VecDeque;

/// The interval is the median of this many gaps, so that losses do not count as a lower rate.
const GAPS: usize = 9;
/// After so long a rest the gaps are learned anew. So a server need not keep them for ever, to rewind.
const FORGETTING_TICKS: f64 = 64.0;
/// While its delay changes, a track plays this much slower or faster.
const DELAY_SLEW: f64 = 0.25;
/// No sample is further ahead of the tick that brought it, whatever a server claims.
const MAX_LEAD_TICKS: f64 = 1024.0;

/// One value's recent past, to be read at any moment.
///
/// A client pushes what it receives, and draws `track.at(track.delayed(render_time))`. A server
/// pushes what it sends, and reads the same moment to see what that client saw.
#[derive(Clone, Debug)]
#[doc(alias = "interpolation", alias = "lag compensation")]
pub struct Track<T> {
    samples: VecDeque<Sample<T>>,
    keep_ticks: u32,
    extrapolation_ticks: f64,
    /// Between the last samples, newest first, in ticks.
    gaps: [u16; GAPS],
    least_interval: u16,
}

#[derive(Clone, Debug)]
struct Sample<T> {
    at: Moment,
    value: T,
    is_teleport: bool,
    /// Whether the track may go on past it, at the speed that it arrived with.
    extrapolates: bool,
    /// The track's own delay in ticks when the render time is `at`, and where it heads from there.
    delay: f32,
    target_delay: u16,
}

impl<T: Blend> Track<T> {
    /// An empty track that reaches `keep_ticks` back from its newest sample, and never extrapolates.
    pub fn new(keep_ticks: u32) -> Self {
        let samples = VecDeque::new();
        Self { samples, keep_ticks, extrapolation_ticks: 0.0, gaps: [1; GAPS], least_interval: 1 }
    }

    /// Lets it go on at its last speed for this many ticks past its newest sample. Then it holds.
    #[must_use]
    pub fn extrapolating(self, ticks: f64) -> Self {
        Self { extrapolation_ticks: ticks.max(0.0), ..self }
    }

    /// Says that samples come no more often than this, so that the delay need not be learned.
    pub fn expect_interval(&mut self, ticks: u16) {
        self.least_interval = ticks.max(1);
    }

    /// Adds the value at a tick. It is ignored unless the tick is the newest so far.
    pub fn push(&mut self, tick: Tick, value: T) {
        if let Some(gap @ 1..) = self.samples.back().map(|newest| tick.since(newest.at.tick())) {
            self.gaps.copy_within(..GAPS - 1, 1);
            self.gaps[0] = gap.try_into().unwrap_or(u16::MAX);
        }
        self.append(tick, value, false);
    }

    /// Like [`push`](Self::push), for a value that did not get there by way of those in between.
    pub fn teleport(&mut self, tick: Tick, value: T) {
        self.append(tick, value, true);
    }

    /// Says that the newest value still held at `until`. So one that has stopped is not
    /// extrapolated, and one that moves after a rest does not creep.
    pub fn hold(&mut self, until: Tick) {
        if let Some(newest) = self.samples.back().filter(|newest| newest.at < until.into()) {
            let value = newest.value.clone();
            let has_rested = newest.at + FORGETTING_TICKS <= until.into();
            self.gaps = if has_rested { [1; GAPS] } else { self.gaps };
            self.append(until, value, false);
            if let Some(held) = self.samples.back_mut().filter(|_| has_rested) {
                held.delay = held.target_delay.into();
            }
        }
    }

    /// Says that the newest value has held since an earlier tick, or else since just after the sample
    /// before it. The delay stays that of a track which was not told.
    pub(crate) fn backdate(&mut self, since: Tick) {
        let Some(place) = self.samples.len().checked_sub(2) else { return };
        let (before, newest) = (&self.samples[place], &self.samples[place + 1]);
        let at = Moment::from(since.max(before.at.tick() + 1));
        if at < newest.at {
            let (delay, target_delay) = (before.delay_at(at) as f32, before.target_delay);
            self.samples.insert(place + 1, Sample { at, delay, target_delay, ..newest.clone() });
        }
    }

    /// An empty track that has learned what this one has of how often samples come.
    pub(crate) fn sibling(&self) -> Self {
        Self { samples: VecDeque::new(), ..*self }
    }

    /// Adds a value that came in `tick` and belongs at a moment of its own. That is moved to be after
    /// every other and not too far ahead, and returned. It is never extrapolated from, since
    /// its writer may have stopped.
    pub(crate) fn push_ahead(
        &mut self,
        tick: Tick,
        at: Moment,
        value: T,
        is_teleport: bool,
    ) -> Moment {
        let earliest =
            self.samples.back().map_or(0.0, |newest| newest.at.ticks() + WriteStamp::PARTS.recip());
        let latest = Moment::from(tick) + MAX_LEAD_TICKS;
        let at = Moment::from_ticks(at.ticks().min(latest.ticks()).max(earliest));
        self.insert(tick, at, value, is_teleport, false);
        at
    }

    /// The newest sample.
    pub fn newest(&self) -> Option<(Tick, &T)> {
        self.samples.back().map(|newest| (newest.at.tick(), &newest.value))
    }

    /// The moments of the oldest sample and of the newest.
    pub(crate) fn ends(&self) -> Option<(Moment, Moment)> {
        Some((self.samples.front()?.at, self.samples.back()?.at))
    }

    /// Forgets its samples and what it has learned from them, and keeps its memory.
    pub(crate) fn restart(&mut self) {
        self.samples.clear();
        self.gaps = [1; GAPS];
    }

    /// The value at a moment. Before the oldest sample it is that one. `None` if there is no sample.
    pub fn at(&self, moment: Moment) -> Option<T> {
        let at = self.place_of(moment);
        let last = self.samples.get(at)?;
        let elapsed = moment.since(last.at);
        let ticks_between = |from: &Sample<T>, to: &Sample<T>| to.at.since(from.at);
        Some(match self.samples.get(at + 1) {
            _ if elapsed <= 0.0 => last.value.clone(),
            Some(next) if !next.is_teleport => {
                last.value.blend(&next.value, elapsed / ticks_between(last, next))
            }
            None if at > 0 && last.extrapolates && self.extrapolation_ticks > 0.0 => {
                let before = &self.samples[at - 1];
                let share = elapsed.min(self.extrapolation_ticks) / ticks_between(before, last);
                last.value.shifted(&before.value, &last.value, share)
            }
            _ => last.value.clone(),
        })
    }

    /// The moment to draw at a clock's render time, which allows for a sample in every tick. A track
    /// whose samples are rarer is drawn that much earlier, by half of its reach at most.
    pub fn delayed(&self, render_time: Moment) -> Moment {
        let sample = self.samples.get(self.place_of(render_time));
        render_time - sample.map_or(0.0, |sample| sample.delay_at(render_time))
    }

    /// The last sample at or before a moment, or else the first.
    fn place_of(&self, moment: Moment) -> usize {
        self.samples.partition_point(|sample| sample.at <= moment).saturating_sub(1)
    }

    fn append(&mut self, tick: Tick, value: T, is_teleport: bool) {
        self.insert(tick, tick.into(), value, is_teleport, !is_teleport);
    }

    /// The track's reach counts from `tick`.
    fn insert(&mut self, tick: Tick, at: Moment, value: T, is_teleport: bool, extrapolates: bool) {
        let target_delay = self.target_delay();
        let delay = match self.samples.back() {
            Some(newest) if newest.at >= at => return,
            Some(newest) => newest.delay_at(at) as f32,
            None => target_delay.into(),
        };
        let horizon = Moment::from(tick - self.keep_ticks.into());
        while self.samples.get(1).is_some_and(|second| second.at <= horizon) {
            self.samples.pop_front();
        }
        self.samples.push_back(Sample {
            at,
            value,
            is_teleport,
            extrapolates,
            delay,
            target_delay,
        });
    }

    fn target_delay(&self) -> u16 {
        let mut gaps = self.gaps;
        let median = if gaps == [1; GAPS] { 1 } else { *gaps.select_nth_unstable(GAPS / 2).1 };
        let most = (self.keep_ticks / 2).try_into().unwrap_or(u16::MAX);
        (median.max(self.least_interval) - 1).min(most)
    }
}

impl<T> Sample<T> {
    fn delay_at(&self, render_time: Moment) -> f64 {
        let (delay, reach) = (f64::from(self.delay), render_time.since(self.at) * DELAY_SLEW);
        f64::from(self.target_delay).clamp(delay - reach.max(0.0), delay + reach.max(0.0))
    }
}
