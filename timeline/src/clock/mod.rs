//! A client's estimate of the server's time.

mod config;
mod estimate;
mod hand;
mod tempo;

pub use config::ClockConfig;

use crate::Moment;
use estimate::Estimate;
use hand::Hand;
use repnet_netcore::Tick;
use std::time::Duration;
use tempo::Tempo;

/// The margins cover this many mean deviations of the packets' delay.
const DEVIATIONS: f64 = 2.0;
/// Time for an input's second copy. A measured round trip has the rest of that tick in it already,
/// as the wait for the server to read.
const SPARE_INPUT_TICKS: f64 = 0.8;
/// One tick to have a sample on either side, and one for a loss.
const RENDER_DELAY_TICKS: f64 = 2.0;
/// A loop that runs at the tick rate may run a tick this early, and so gets one in each pass.
const EARLY_TICKS: f64 = 0.25;
/// A loop runs at the tick rate if its mean pass is this near to a tick.
const PACED_TICKS: f64 = 0.05;
/// The input and render times run at most this much fast or slow.
const SLEW: f64 = 0.1;
/// A new pace takes a while to notice. For this long they make up for that faster, and do not jump.
const RETIMING_SECONDS: f64 = 3.0;
const RETIMING_SLEW: f64 = 0.3;
/// A slow server may recover at any time, and inputs must stay ahead of it until that is noticed.
/// That takes this long, or until it has gained this much.
const NOTICE_SECONDS: f64 = 0.25;
const NOTICED_GAIN_SECONDS: f64 = 0.05;
/// No more than this many ticks are ever overdue, whatever rate and times a server claims.
const MAX_DUE_TICKS: u64 = 256;
/// A pass of the loop that takes longer has kept packets waiting, which says nothing of the network.
const HITCH_SECONDS: f64 = 0.15;
/// How long a measured round trip takes to forget that wait.
const HITCH_ECHO_SECONDS: f64 = 1.0;

/// The clock did not run through the ticks between these two. It may have gone back.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Jump {
    /// Its [input tick](Clock::input_tick) before.
    pub from: Tick,
    /// Its input tick now.
    pub to: Tick,
}

/// Tells a client the server's time, the tick to make input for, and the moment to draw.
///
/// [`observe`](Self::observe) the tick of each packet, and then [`advance`](Self::advance), in each
/// pass of the game's loop. That may be once a tick or once a frame. The input and render times
/// adjust by running up to 10% fast or slow. Everything is `None` until the first advance after a
/// packet.
///
/// It follows the pace at which the server's ticks really come, so one that is overloaded gives slow
/// motion.
#[derive(Clone, Debug)]
pub struct Clock {
    config: ClockConfig,
    tick_seconds: f64,
    tempo: Tempo,
    /// Until when it is making up for a change of pace.
    retiming_until: f64,
    /// The server's time as its packets arrive, less the tempo's.
    arrival: Estimate,
    round_trip: Estimate,
    next_round_trip_at: f64,
    /// From one advance to the next, and to the send that follows it.
    pass_seconds: f64,
    turnaround_seconds: f64,
    /// The newest tick among packets that a hitch kept waiting.
    kept_waiting: Option<Tick>,
    /// The newest tick that has arrived since the last advance.
    arrived: Option<Tick>,
    running: Option<Running>,
}

#[derive(Clone, Copy, Debug)]
struct Running {
    advanced_at: f64,
    /// Both go by the tempo's time.
    input: Hand,
    render: Hand,
    input_tick: Tick,
    next_due: Tick,
}

impl Clock {
    /// A clock for a server with this rate. A rate of 0 counts as 1.
    pub fn new(ticks_per_second: u32, config: ClockConfig) -> Self {
        let tick_seconds = f64::from(ticks_per_second.max(1)).recip();
        Self {
            config,
            tick_seconds,
            tempo: Tempo::new(),
            retiming_until: 0.0,
            arrival: Estimate::default(),
            round_trip: Estimate::default(),
            next_round_trip_at: 0.0,
            pass_seconds: tick_seconds,
            turnaround_seconds: 0.0,
            kept_waiting: None,
            arrived: None,
            running: None,
        }
    }

    /// Notes that a packet has arrived which the server sent at the end of `tick`.
    pub fn observe(&mut self, now: Duration, tick: Tick) {
        let now = now.as_secs_f64();
        if self.running.is_none_or(|running| self.is_hitch(now - running.advanced_at)) {
            self.kept_waiting = self.kept_waiting.max(Some(tick));
        } else {
            self.sample(now, tick);
        }
    }

    /// Moves on to `now`, given the link's current round-trip time. After a long stall of either
    /// end, or of the network, it jumps and says so.
    pub fn advance(&mut self, now: Duration, round_trip: Duration) -> Option<Jump> {
        let advanced_at = self.running.map_or(now.as_secs_f64(), |running| running.advanced_at);
        let now = now.as_secs_f64().max(advanced_at);
        let pass = now - advanced_at;
        self.measure(now, pass, round_trip.as_secs_f64());
        let Some(mut running) = self.running else {
            self.running = self.arrival.is_known().then(|| self.start(now));
            return None;
        };
        let (input, render) = self.targets();
        let (time, far) = (self.tempo.time(now), self.far_seconds());
        let (slew, most_error) =
            if now < self.retiming_until { (RETIMING_SLEW, 3.0 * far) } else { (SLEW, far) };
        let error =
            running.input.steer(time, input, slew).max(running.render.steer(time, render, slew));
        if error > most_error || pass > far {
            let to = self.running.insert(self.start(now)).input_tick;
            return Some(Jump { from: running.input_tick, to });
        }
        let input_time = self.moment(running.input.read(time));
        let ticks_off = |pass: f64| (pass * self.pace() / self.tick_seconds - 1.0).abs();
        let is_paced = ticks_off(pass) < EARLY_TICKS && ticks_off(self.pass_seconds) < PACED_TICKS;
        let paced =
            (running.input_tick + u64::from(is_paced)).min((input_time + EARLY_TICKS).tick());
        running.input_tick = running.input_tick.max(input_time.tick()).max(paced);
        self.running = Some(Running { advanced_at: now, ..running });
        None
    }

    /// Notes when this pass's inputs went out, for a loop that sends long after it advances.
    pub fn sent(&mut self, now: Duration) {
        let wait = self.running.map_or(0.0, |running| now.as_secs_f64() - running.advanced_at);
        if !self.is_hitch(wait) {
            self.turnaround_seconds += (wait.max(0.0) - self.turnaround_seconds) / 4.0;
        }
    }

    /// The newest tick to have made an input for, and to have predicted.
    pub fn input_tick(&self) -> Option<Tick> {
        Some(self.running?.input_tick)
    }

    /// The next tick that needs an input. Call it until it returns `None`. It passes over those
    /// that the server has already run.
    pub fn next_due(&mut self) -> Option<Tick> {
        let passed = self.server_moment(self.running?.advanced_at).tick();
        let running = self.running.as_mut()?;
        let oldest = (passed + 1).clamp(running.input_tick - MAX_DUE_TICKS, running.input_tick);
        let due = running.next_due.max(oldest);
        // The last tick of all has no next, and would be due for ever.
        if due > running.input_tick || due + 1 == due {
            return None;
        }
        running.next_due = due + 1;
        Some(due)
    }

    /// The server's time, supposing that both directions take equally long.
    #[doc(alias = "GetServerWorldTimeSeconds")]
    pub fn server_time(&self, now: Duration) -> Option<Moment> {
        self.running.map(|_| self.server_moment(now.as_secs_f64()))
    }

    /// The client's own time, which is just far enough ahead for inputs to arrive.
    pub fn input_time(&self, now: Duration) -> Option<Moment> {
        Some(self.moment(self.running?.input.read(self.tempo.time(now.as_secs_f64()))))
    }

    /// The moment to draw, which is just far enough behind for updates to have arrived.
    pub fn render_time(&self, now: Duration) -> Option<Moment> {
        Some(self.moment(self.running?.render.read(self.tempo.time(now.as_secs_f64()))))
    }

    /// How fast the server's ticks really come, as a share of its rate: below 1 if it is overloaded.
    /// It is exactly 1 until they have been seen to differ, and stays within 0.1 and 1.5.
    #[doc(alias = "time dilation")]
    pub fn pace(&self) -> f64 {
        self.tempo.pace()
    }

    fn sample(&mut self, now: f64, tick: Tick) {
        self.arrival.add(now, self.seconds(tick) - self.tempo.time(now), self.far_seconds());
        self.arrived = self.arrived.max(Some(tick));
    }

    fn measure(&mut self, now: f64, pass: f64, round_trip: f64) {
        if let Some(tick) = self.kept_waiting.take() {
            self.sample(now, tick);
        }
        if let Some(tick) = self.arrived.take()
            && let Some(arriving) = self.tempo.add(now, self.seconds(tick), self.pass_seconds)
        {
            self.arrival.move_to(arriving - self.tempo.time(now));
            self.retiming_until = now + RETIMING_SECONDS;
        }
        // A loop that is always this slow must still follow the round trip.
        if self.is_hitch(pass) && !self.is_hitch(2.0 * self.pass_seconds) {
            self.next_round_trip_at = now + HITCH_ECHO_SECONDS;
        }
        if pass > 0.0 && pass <= self.far_seconds() {
            self.pass_seconds += (pass - self.pass_seconds) / 8.0;
        }
        if now >= self.next_round_trip_at && self.arrival.is_known() {
            self.round_trip.add(now, round_trip, 2.0 * self.far_seconds());
            self.next_round_trip_at = now + 0.75 * self.tick_seconds;
        }
    }

    /// What the input and render times should add to the tempo's.
    fn targets(&self) -> (f64, f64) {
        let (jitter, pass) = (DEVIATIONS * self.arrival.deviation, self.pace() * self.pass_seconds);
        // A tick that falls due waits for the next pass, and an update for the next receive.
        let lead = self.round_trip.mean + self.turnaround_seconds + 0.75 * self.pass_seconds;
        let slowness = (1.0 - self.pace()).max(0.0);
        let lead = lead + slowness * NOTICE_SECONDS + slowness.min(NOTICED_GAIN_SECONDS);
        // Packets that all arrive within one pass seem to have no jitter.
        let lead =
            lead + jitter.max(0.5 * self.pass_seconds) + SPARE_INPUT_TICKS * self.tick_seconds;
        let delay = jitter + RENDER_DELAY_TICKS * self.tick_seconds + 0.25 * pass;
        (
            self.arrival.mean + lead + self.config.input_margin.as_secs_f64(),
            self.arrival.mean - delay - self.config.render_margin.as_secs_f64(),
        )
    }

    fn start(&self, now: f64) -> Running {
        let (input, render) = self.targets();
        let time = self.tempo.time(now);
        let input_tick = self.moment(time + input).tick();
        let (input, render) = (Hand::new(time, input), Hand::new(time, render));
        Running { advanced_at: now, input, render, input_tick, next_due: input_tick }
    }

    fn server_moment(&self, now: f64) -> Moment {
        self.moment(self.tempo.time(now + self.round_trip.mean / 2.0) + self.arrival.mean)
    }

    fn seconds(&self, tick: Tick) -> f64 {
        tick.get() as f64 * self.tick_seconds
    }

    fn moment(&self, seconds: f64) -> Moment {
        Moment::from_ticks(seconds / self.tick_seconds)
    }

    fn is_hitch(&self, seconds: f64) -> bool {
        seconds > HITCH_SECONDS.max(2.5 * self.tick_seconds)
    }

    fn far_seconds(&self) -> f64 {
        self.config.jump_after.as_secs_f64().max(4.0 * self.tick_seconds)
    }
}
