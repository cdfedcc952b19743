use super::LEAD_FADE;
use crate::{Moment, TickRate};
use repnet_netcore::Tick;
use std::time::Duration;

/// A writer's clock may run this much faster than the server's.
const MAX_PACE: f64 = 1.0 + 1.0 / 256.0;
/// The unclaimed time that an epoch starts with, for the frame in which the writer hears of it.
const FIRST_SLACK: Duration = Duration::from_millis(250);
/// No more unclaimed time than this is kept from one write to the next.
const MAX_SLACK: Duration = Duration::from_secs(1);
/// A longer gap between two writes is a rest, which says nothing of the writer's rate.
const REST: Duration = Duration::from_millis(300);
/// A write is drawn no later than this after it came, or three ticks if that is more.
const MAX_LEAD: Duration = Duration::from_millis(400);
/// While the delay adjusts, writes are drawn this much slower or faster.
const SLEW: f64 = 0.08;
/// In each tick, the worst lateness is forgotten by this much, and by a share of all that is over
/// the usual spread.
const FORGETTING: f64 = 0.002;
const FORGETTING_SHARE: f64 = 0.02;
const USUAL_SPREAD_TICKS: f64 = 4.0;

/// What a server makes of the times that one writer gives for one value.
///
/// They are the writer's word, so it bounds them. Whatever a writer claims, it is credited with no
/// more time than has passed, and drawn within 400 ms of when its writes came.
#[derive(Clone, Debug)]
pub struct WriterClock {
    rate: TickRate,
    /// The server's time up to which the writer has been credited.
    credited: Duration,
    /// `None` until the epoch's first write.
    playout: Option<Playout>,
    /// The last moment that was given out, and the tick in which.
    scheduled: (Moment, Tick),
}

/// All in ticks.
#[derive(Clone, Copy, Debug)]
struct Playout {
    /// The moment of the last write.
    at: f64,
    /// How much later that would have had to be, to allow for the worst lateness of late.
    shortfall: f64,
    last_gap: f64,
}

impl WriterClock {
    /// A clock for a value that has had no writer.
    pub fn new(rate: TickRate) -> Self {
        Self { rate, credited: Duration::ZERO, playout: None, scheduled: Default::default() }
    }

    /// Starts again from the server's own value, for this writer or another. Returns the moment at
    /// which to draw that value, which is after those of the writes before it.
    pub fn restart(&mut self, now: Duration, tick: Tick) -> Moment {
        self.credited = self.credited.max(now.saturating_sub(FIRST_SLACK));
        self.playout = None;
        let (last, then) = self.scheduled;
        let lead = last.since(then) - LEAD_FADE * tick.since(then) as f64;
        self.give_out(tick.get() as f64 + lead.max(0.0), tick)
    }

    /// The time to allow between the last write and one that `claimed` so much, and has come by `now`.
    pub fn credit(&mut self, claimed: Duration, now: Duration) -> Duration {
        let unclaimed = now.saturating_sub(self.credited);
        let used = claimed.div_f64(MAX_PACE);
        self.credited = (self.credited + used.min(unclaimed)).max(now.saturating_sub(MAX_SLACK));
        if used <= unclaimed { claimed } else { unclaimed }
    }

    /// The moment at which to draw a write that `claimed` so much time since the last, and was
    /// accepted in `tick`. It is just late enough for the next to be there in time.
    pub fn schedule(&mut self, claimed: Duration, tick: Tick) -> Moment {
        let (now, gap) = (tick.get() as f64, self.rate.ticks_in(claimed));
        let mut playout = match self.playout {
            None => Playout { at: now + 1.0, shortfall: 0.0, last_gap: 1.0 },
            Some(last) if gap > self.rate.ticks_in(REST).max(2.5) => {
                last.after(gap, 1.0, now, f64::INFINITY)
            }
            // One long gap is a loss or a pause. Only a run of them is a low rate.
            Some(last) => last.after(gap, gap.min(last.last_gap + 1.5), now, SLEW * gap),
        };
        let bounded = playout.at.clamp(now - 1.0, now + self.rate.ticks_in(MAX_LEAD).max(3.0));
        if bounded != playout.at {
            (playout.at, playout.shortfall) =
                (bounded, if bounded > playout.at { 1.0 } else { 0.0 });
        }
        self.playout = Some(playout);
        self.give_out(playout.at, tick)
    }

    fn give_out(&mut self, ticks: f64, tick: Tick) -> Moment {
        // Two writes must differ in their stamps, or a viewer would take them for one.
        let earliest = self.scheduled.0.ticks() + 2.0 / super::WriteStamp::PARTS;
        self.scheduled = (Moment::from_ticks(ticks.max(earliest)), tick);
        self.scheduled.0
    }
}

impl Playout {
    /// For a write that comes `now`, a `gap` after the last, of which `interval` is to be expected
    /// again. It moves by `most` at most from where the writer's timing puts it.
    fn after(self, gap: f64, interval: f64, now: f64, most: f64) -> Self {
        let at = self.at + gap;
        // An update of tick `now` is meant to follow a value of the tick before.
        let needed = now - 1.0 - (at - interval);
        let excess = self.shortfall - needed;
        let forgotten =
            gap * (FORGETTING + FORGETTING_SHARE * (excess - USUAL_SPREAD_TICKS).max(0.0));
        // Where one write was later than any before, the next may be later still.
        let shortfall = (needed + (-excess).clamp(0.0, 1.0)).max(self.shortfall - forgotten);
        let step = shortfall.clamp(-most, most);
        Self { at: at + step, shortfall: shortfall - step, last_gap: interval }
    }
}
