use super::clock::{MILLISECOND, Micros, NEVER, SECOND};
use crate::Verdict;

/// The rate is reviewed this often, on the least round trip seen meanwhile, which hides jitter.
const REVIEW_PERIOD: Micros = 150 * MILLISECOND;
/// Queueing that is put up with. Ticks alone move a round trip by tens of milliseconds.
const TOLERATED_DELAY: Micros = 50 * MILLISECOND;
/// Loss is judged over this many packets, and is congestion when it passes this share of them.
/// Less than that is taken for a noisy radio, which sending less does not mend.
const LOSS_WINDOW: u32 = 64;
const SUSTAINED_LOSS_PERCENT: u32 = 30;
const MIN_BYTES_PER_SECOND: u64 = 4_000;
const CALM_REVIEWS_TO_FULL_GROWTH: u64 = 40;
/// A delay that is back this soon after the game was cleared of it is the game's after all. One that
/// sends a little too much is hard to tell from one that the path keeps up with.
const RELAPSE_PERIOD: Micros = 1500 * MILLISECOND;

/// One measurement of the path.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    pub(super) sent_at: Micros,
    pub(super) round_trip: Micros,
    /// How much the delay is known to vary for reasons other than a queue.
    pub(super) jitter: Micros,
}

/// What has been seen since the last review.
#[derive(Clone, Copy, Debug)]
struct Period {
    started_at: Micros,
    least_round_trip: Micros,
    /// At how many different times samples came, and the last of them.
    samplings: u64,
    sampled_at: Micros,
    sent_bytes: u64,
    delivered_bytes: u64,
}

impl Period {
    fn starting(now: Micros) -> Self {
        Self {
            started_at: now,
            least_round_trip: NEVER,
            samplings: 0,
            sampled_at: now,
            sent_bytes: 0,
            delivered_bytes: 0,
        }
    }
}

/// A spell of sending less than the path delivers, to empty its queue.
#[derive(Clone, Copy, Debug)]
struct Drain {
    started_at: Micros,
    rate_before: u64,
    /// What the path last delivered while it had a queue, in bytes per second.
    capacity: u64,
    /// A send time during the drain and its round trip, to tell whether the drain is working.
    checkpoint: Option<(Micros, Micros)>,
    cause: Cause,
    /// The queueing that was put up with as it began.
    tolerated: Micros,
}

/// What a drain has shown of the reason for the delay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    /// The path is full, so what it delivers is all that it bears.
    Capacity,
    /// The game sent only so many bytes a second. It is to blame unless the path keeps up with that.
    Game(u64),
    /// The path kept up with the game, so what was delivered says nothing of its capacity.
    Elsewhere,
}

impl Drain {
    fn note_delivery(&mut self, delivery_rate: u64) {
        // A period has only a few ticks, and one more or less is a quarter.
        if matches!(self.cause, Cause::Game(sent) if delivery_rate >= sent * 3 / 4) {
            self.cause = Cause::Elsewhere;
        }
    }

    fn rate_after(&self) -> u64 {
        match self.cause {
            Cause::Elsewhere => self.rate_before,
            _ => self.capacity.min(self.rate_before) * 90 / 100,
        }
    }
}

/// Finds the rate that the path bears, up to the configured one.
///
/// When the round trip rises above its base, a queue is building, and what is being delivered is
/// the path's capacity. The rate drops below that until the queue is gone, then creeps back, faster
/// the longer all stays well. Sustained loss cuts it too, for paths that drop instead of queueing.
///
/// A game that leaves its budget unused measures no capacity. If the path delivers what such a game
/// sends, only later, the whole rate is back as soon as the delay has gone.
#[derive(Debug)]
pub(super) struct Congestion {
    rate: u64,
    ceiling: u64,
    datagram_bytes: u64,
    base_round_trip: Micros,
    period: Period,
    drain: Option<Drain>,
    calm_reviews: u64,
    relapse_until: Micros,
    /// Verdicts count towards loss only for packets sent since the last cut for loss.
    loss_counted_from: Micros,
    /// The rate before the present run of cuts for loss, or zero.
    rate_before_loss: u64,
    judged: u32,
    lost: u32,
}

impl Congestion {
    pub(super) fn new(bytes_per_second: u32, datagram_bytes: usize) -> Self {
        Self {
            rate: bytes_per_second.into(),
            ceiling: bytes_per_second.into(),
            datagram_bytes: datagram_bytes as u64,
            base_round_trip: NEVER,
            period: Period::starting(0),
            drain: None,
            calm_reviews: 0,
            relapse_until: 0,
            loss_counted_from: 0,
            rate_before_loss: 0,
            judged: 0,
            lost: 0,
        }
    }

    /// Bytes per second. While no ack comes at all there is nothing to steer by, so it is low.
    #[inline]
    pub(super) fn rate(&self, is_unanswered: bool) -> u64 {
        if is_unanswered { self.bounded(self.rate / 8) } else { self.rate }
    }

    /// The peer is now at the end of another path.
    pub(super) fn forget_path(&mut self, now: Micros) {
        let fresh = Self::new(self.ceiling as u32, self.datagram_bytes as usize);
        *self = Self { period: Period::starting(now), ..fresh };
    }

    #[inline]
    pub(super) fn on_sent(&mut self, bytes: u64) {
        self.period.sent_bytes += bytes;
    }

    #[inline]
    pub(super) fn on_verdict(&mut self, sent_at: Micros, bytes: u64, verdict: Verdict) {
        if verdict == Verdict::Delivered {
            self.period.delivered_bytes += bytes;
        }
        if sent_at >= self.loss_counted_from {
            self.judged = self.judged.saturating_add(1);
            self.lost = self.lost.saturating_add((verdict == Verdict::Lost).into());
        }
    }

    /// The packets that were lost lately were too large, and no sign of congestion.
    pub(super) fn forgive_losses(&mut self, now: Micros) {
        self.rate = self.rate.max(self.rate_before_loss);
        (self.judged, self.lost, self.loss_counted_from) = (0, 0, now);
    }

    pub(super) fn on_late_arrival(&mut self) {
        self.lost = self.lost.saturating_sub(1);
    }

    #[inline]
    pub(super) fn on_sample(&mut self, now: Micros, sample: Sample) {
        self.base_round_trip = self.base_round_trip.min(sample.round_trip);
        self.period.least_round_trip = self.period.least_round_trip.min(sample.round_trip);
        self.period.samplings += u64::from(now > self.period.sampled_at);
        self.period.sampled_at = now;
        if now - self.period.started_at >= REVIEW_PERIOD && self.period.samplings >= 2 {
            self.review_delay(now, sample);
            self.review_loss(now);
            self.period = Period::starting(now);
        }
    }

    fn review_delay(&mut self, now: Micros, latest: Sample) {
        let delivery_rate = self.period.delivered_bytes * SECOND / (now - self.period.started_at);
        if let Some(drain) = &mut self.drain {
            drain.note_delivery(delivery_rate);
        }
        let queueing = self.period.least_round_trip - self.base_round_trip;
        // A delay in which hardly a datagram of ours is delivered is not a queue of our making.
        let datagram_time = self.datagram_bytes * SECOND / delivery_rate.max(1);
        // Nor is one that an ack spends waiting for a slow tick, at either end.
        let ack_interval = (now - self.period.started_at) / self.period.samplings;
        let noise = (datagram_time * 7 / 5).max(ack_interval * 6 / 5);
        let tolerated = match self.drain {
            // A drain makes datagrams and acks scarce, which must not pass for the end of the delay.
            Some(Drain { cause: Cause::Elsewhere, tolerated, .. }) => tolerated,
            _ => (TOLERATED_DELAY + latest.jitter).max(noise),
        };

        if queueing > tolerated {
            self.drain_queue(now, latest.sent_at, tolerated, delivery_rate);
        } else if let Some(drain) = self.drain.take() {
            self.rate = self.bounded(self.rate.max(drain.rate_after()));
            if drain.cause == Cause::Elsewhere {
                self.relapse_until = now + RELAPSE_PERIOD;
            }
        } else if latest.round_trip - self.base_round_trip <= tolerated {
            self.calm_reviews = (self.calm_reviews + 1).min(CALM_REVIEWS_TO_FULL_GROWTH);
            // From 1% a review, while the old capacity is near, to 16%.
            let permille = 10 + 150 * self.calm_reviews.pow(4) / CALM_REVIEWS_TO_FULL_GROWTH.pow(4);
            self.rate = self.bounded(self.rate + self.rate * permille / 1000);
        }
    }

    fn drain_queue(&mut self, now: Micros, sent_at: Micros, tolerated: Micros, capacity: u64) {
        let round_trip = self.period.least_round_trip;
        let (rate_before, cause) = (self.rate, self.suspect(now));
        let mut fresh =
            Drain { started_at: now, rate_before, capacity, checkpoint: None, cause, tolerated };
        fresh.note_delivery(capacity);
        let mut drain = Drain { capacity, ..self.drain.take().unwrap_or(fresh) };
        match drain.checkpoint {
            Some((at, _)) if sent_at < at + SECOND => {}
            Some((_, before)) if round_trip.abs_diff(before) < TOLERATED_DELAY => {
                // A second of sending less changed nothing: the path itself has grown longer.
                (self.base_round_trip, self.rate) = (round_trip, drain.rate_before);
                return;
            }
            _ if sent_at > drain.started_at => drain.checkpoint = Some((sent_at, round_trip)),
            _ => {}
        }
        // Aims to be rid of the queue in half a second.
        let queueing = round_trip - self.base_round_trip;
        let spared = (2 * queueing).clamp(SECOND / 5, SECOND * 3 / 4);
        self.rate = self.bounded(self.rate.min(capacity.saturating_mul(SECOND - spared) / SECOND));
        (self.drain, self.calm_reviews) = (Some(drain), 0);
    }

    /// What would have built a queue in this period.
    fn suspect(&self, now: Micros) -> Cause {
        let (sent_bytes, elapsed) = (self.period.sent_bytes, now - self.period.started_at);
        // A sender that is held to the rate can fall short of it by a datagram.
        let is_quiet = (sent_bytes + self.datagram_bytes) * SECOND / elapsed < self.rate * 3 / 4;
        if is_quiet && now >= self.relapse_until {
            Cause::Game(sent_bytes * SECOND / elapsed)
        } else {
            Cause::Capacity
        }
    }

    fn review_loss(&mut self, now: Micros) {
        if self.judged < LOSS_WINDOW {
            return;
        }
        if u64::from(self.lost) * 100 > u64::from(self.judged) * u64::from(SUSTAINED_LOSS_PERCENT) {
            self.rate_before_loss = self.rate_before_loss.max(self.rate);
            self.rate = self.bounded(self.rate * 2 / 3);
            (self.calm_reviews, self.loss_counted_from) = (0, now);
        } else {
            self.rate_before_loss = 0;
        }
        (self.judged, self.lost) = (0, 0);
    }

    #[inline]
    fn bounded(&self, rate: u64) -> u64 {
        rate.max(MIN_BYTES_PER_SECOND).min(self.ceiling)
    }
}
