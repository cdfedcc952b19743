//! A clock whose server does not keep its rate.

use oorandom::Rand64;
use repnet_timeline::{Clock, ClockConfig, Tick};
use std::collections::VecDeque;
use std::time::Duration;

const LATENCY_SECONDS: f64 = 0.04;

/// A 30 Hz server and one client. All is in seconds.
struct Rig {
    clock: Clock,
    dice: Rand64,
    frames_per_second: f64,
    jitter: f64,
    extra_latency: f64,
    now: f64,
    /// The last tick, and when the next runs.
    tick: u64,
    next_tick: f64,
    packets: Vec<(f64, u64)>,
    /// When the input of each tick that has yet to run gets there.
    inputs: VecDeque<(u64, f64)>,
}

#[derive(Debug, Default)]
struct Tally {
    jumps: u32,
    late_inputs: u32,
    /// How far the render time has been past the newest tick that had arrived.
    overrun_ticks: f64,
    pace_error: f64,
}

impl Rig {
    fn settled(frames_per_second: f64, jitter: f64, seed: u128) -> Self {
        let mut rig = Self {
            clock: Clock::new(30, ClockConfig::default()),
            dice: Rand64::new(seed),
            frames_per_second,
            jitter,
            extra_latency: 0.0,
            now: 0.0,
            tick: 1000,
            next_tick: 0.0,
            packets: Vec::new(),
            inputs: VecDeque::new(),
        };
        rig.next_tick = rig.dice.rand_float() / 30.0;
        rig.run(5.0, 30.0);
        rig
    }

    fn way(&mut self) -> f64 {
        LATENCY_SECONDS + self.extra_latency + self.jitter * self.dice.rand_float()
    }

    fn run(&mut self, seconds: f64, true_rate: f64) -> Tally {
        let (end, mut tally, mut heard) = (self.now + seconds, Tally::default(), None);
        while self.now < end {
            self.now += self.frames_per_second.recip();
            while self.next_tick <= self.now {
                self.tick += 1;
                while self.inputs.pop_front_if(|input| input.0 < self.tick).is_some() {}
                let is_there =
                    |input: &(u64, f64)| input.0 == self.tick && input.1 <= self.next_tick;
                tally.late_inputs += u32::from(!self.inputs.front().is_some_and(is_there));
                let arrives_at = self.next_tick + self.way();
                self.packets.push((arrives_at, self.tick));
                self.next_tick += true_rate.recip();
            }
            let now = Duration::from_secs_f64(self.now);
            for (_, tick) in self.packets.extract_if(.., |packet| packet.0 <= self.now) {
                self.clock.observe(now, Tick::new(tick));
                heard = heard.max(Some(Tick::new(tick)));
            }
            // A measured round trip has the wait for the server's next tick in it.
            let round_trip = 2.0 * (LATENCY_SECONDS + self.extra_latency) + self.jitter;
            let round_trip = Duration::from_secs_f64(round_trip + 0.5 / true_rate);
            tally.jumps += u32::from(self.clock.advance(now, round_trip).is_some());
            while let Some(tick) = self.clock.next_due() {
                let arrives_at = self.now + self.way();
                self.inputs.push_back((tick.get(), arrives_at));
            }
            if let Some((drawn, heard)) = self.clock.render_time(now).zip(heard) {
                tally.overrun_ticks = tally.overrun_ticks.max(drawn.since(heard));
            }
            tally.pace_error = tally.pace_error.max((self.clock.pace() - true_rate / 30.0).abs());
        }
        tally
    }
}

fn links() -> impl Iterator<Item = Rig> {
    let links = [30.0, 60.0, 144.0].into_iter().flat_map(|fps| [(fps, 0.0), (fps, 0.02)]);
    links.cycle().zip(0..12).map(|((fps, jitter), seed)| Rig::settled(fps, jitter, seed))
}

#[test]
fn the_clock_follows_a_server_into_overload_and_out_of_it() {
    for true_rate in [29.5, 27.0, 20.0, 10.0] {
        for mut rig in links() {
            for rate in [true_rate, 30.0] {
                let (change, settled) = (rig.run(10.0, rate), rig.run(10.0, rate));
                let faults = [&change, &settled].map(|it| it.jumps + it.late_inputs);
                assert!(
                    faults == [0, 0] && settled.overrun_ticks == 0.0,
                    "{change:?}, {settled:?}"
                );
                assert!((rig.clock.pace() * 30.0 / rate - 1.0).abs() < 0.01);
            }
            assert_eq!(rig.clock.pace(), 1.0);
        }
    }
}

#[test]
fn the_clock_follows_a_load_that_keeps_changing_and_a_server_that_catches_up() {
    for mut rig in links() {
        let loads = Vec::from_iter((0..30).map(|_| 18.0 + 12.0 * rig.dice.rand_float()));
        let tallies = Vec::from_iter(loads.into_iter().map(|rate| rig.run(1.0, rate)));
        let late_inputs: u32 = tallies.iter().map(|tally| tally.late_inputs).sum();
        assert!(tallies.iter().all(|tally| tally.jumps == 0) && late_inputs <= 7, "{late_inputs}");
        assert_eq!(rig.run(5.0, 36.0).jumps + rig.run(10.0, 30.0).jumps, 0);
    }
}

#[test]
fn jitter_is_not_taken_for_a_pace_and_a_stall_or_a_longer_route_leaves_none() {
    for (mut rig, speed) in links().zip([1.0, 1.01, 0.97, 1.0, 1.03].into_iter().cycle()) {
        rig.frames_per_second *= speed;
        assert_eq!(rig.run(60.0, 30.0).pace_error, 0.0);
        for (stall, extra_latency) in [(0.05, 0.0), (0.0, 0.1), (0.2, 0.1), (0.0, 0.0), (2.0, 0.0)]
        {
            (rig.next_tick, rig.extra_latency) = (rig.next_tick + stall, extra_latency);
            let tally = rig.run(10.0, 30.0);
            assert!(tally.jumps == u32::from(stall > 0.3) && tally.pace_error < 0.2, "{tally:?}");
            assert_eq!(rig.clock.pace(), 1.0);
        }
    }
}
