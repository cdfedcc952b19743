use super::wire::write_section;
use super::{EncodedInput, InputLog};
use crate::{Clock, TickRate};
use repnet_netcore::{BitWriter, Tick};
use std::time::Duration;

/// A client with no input asks for the time in each tick at first, and then this often.
const FIRST_PINGS: Duration = Duration::from_secs(2);
const PING_INTERVAL: Duration = Duration::from_millis(250);

/// The inputs of a client's own players `P`. It sends each until it is too late, and keeps it for
/// reruns.
///
/// On the wire a player is known by its *seat*: any number that the server can tell it by.
#[derive(Clone, Debug)]
pub struct InputSender<P> {
    rate: TickRate,
    /// In the order of their players.
    logs: Vec<PlayerLog<P>>,
    given: Option<Tick>,
    has_unsent: bool,
    started_at: Duration,
    next_ping: Duration,
    scratch: BitWriter,
}

#[derive(Clone, Debug)]
struct PlayerLog<P> {
    player: P,
    seat: u32,
    inputs: InputLog<EncodedInput>,
}

impl<P: Copy + Ord> InputSender<P> {
    /// A sender for a link that opens now.
    pub fn new(now: Duration, rate: TickRate) -> Self {
        Self {
            rate,
            logs: Vec::new(),
            given: None,
            has_unsent: false,
            started_at: now,
            next_ping: Duration::ZERO,
            scratch: BitWriter::default(),
        }
    }

    /// Starts again, for another link that opens now.
    pub fn restart(&mut self, now: Duration, rate: TickRate) {
        self.clear();
        (self.started_at, self.rate) = (now, rate);
    }

    /// Forgets every input, as when the clock has jumped.
    pub fn clear(&mut self) {
        self.logs.clear();
        self.given = None;
    }

    /// Forgets the players, given with their seats, that `keep` refuses.
    pub fn retain(&mut self, mut keep: impl FnMut(P, u32) -> bool) {
        self.logs.retain(|log| keep(log.player, log.seat));
    }

    /// How many players it holds inputs of.
    pub fn player_count(&self) -> usize {
        self.logs.len()
    }

    /// The next tick to [`push`](Self::push) each player's input for. Call it until it returns `None`.
    pub fn next_due(&mut self, clock: &mut Clock) -> Option<Tick> {
        Some(*self.given.insert(clock.next_due()?))
    }

    /// The last tick that [`next_due`](Self::next_due) gave, which is the one to predict up to.
    pub fn newest_tick(&self) -> Option<Tick> {
        self.given
    }

    /// Adds a player's input for a tick. A player keeps its first seat until it is forgotten.
    pub fn push(&mut self, player: P, seat: u32, tick: Tick, input: EncodedInput) {
        let at = self.logs.binary_search_by_key(&player, |log| log.player).unwrap_or_else(|at| {
            let inputs = InputLog::new(self.rate.reach_ticks());
            self.logs.insert(at, PlayerLog { player, seat, inputs });
            at
        });
        self.logs[at].inputs.push(tick, input);
        self.has_unsent = true;
    }

    /// A player's input for a tick, if there was one.
    pub fn get(&self, player: P, tick: Tick) -> Option<EncodedInput> {
        self.logs.iter().find(|log| log.player == player)?.inputs.get(tick).copied()
    }

    /// Gives the sections to send now, unreliably, each of `room_bytes` at most. There is one for
    /// each player if there is new input. Otherwise there may be an empty one: a ping, whose answer
    /// tells the clock the time.
    pub fn write(
        &mut self,
        now: Duration,
        clock: &mut Clock,
        room_bytes: usize,
        mut send: impl FnMut(&[u8]),
    ) {
        clock.sent(now);
        if std::mem::take(&mut self.has_unsent) {
            // The newest input goes even if it seems too late, since the estimate may be wrong.
            let passed = clock.server_time(now).unwrap_or_default().tick();
            let passed = passed.min(self.given.unwrap_or_default() - 1);
            for log in &self.logs {
                self.scratch.clear();
                let (seat, inputs) = (log.seat.into(), log.inputs.after(passed));
                write_section(&mut self.scratch, seat, inputs, room_bytes);
                send(self.scratch.as_bytes());
            }
        } else if now >= self.next_ping {
            send(&[]);
        } else {
            return;
        }
        let is_new = now.saturating_sub(self.started_at) < FIRST_PINGS && self.logs.is_empty();
        let most_of_a_tick = Duration::from_millis(750) / self.rate.per_second();
        let pause = if is_new { most_of_a_tick } else { PING_INTERVAL.max(most_of_a_tick) };
        self.next_ping = now.saturating_add(pause);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ClockConfig;

    #[test]
    fn pings_go_in_each_tick_at_first_and_then_four_times_a_second() {
        let mut sender = InputSender::<u8>::new(Duration::ZERO, TickRate::new(20));
        let (mut clock, mut pings) = (Clock::new(20, ClockConfig::default()), [0; 4]);
        for now in (0..80).map(|tick| Duration::from_millis(50 * tick)) {
            sender.write(now, &mut clock, 100, |section| {
                assert!(section.is_empty());
                pings[now.as_secs() as usize] += 1;
            });
        }
        assert_eq!(pings, [20, 20, 4, 4]);
    }

    #[test]
    fn each_player_that_stays_gets_a_section_when_there_is_news() {
        let mut sender = InputSender::new(Duration::ZERO, TickRate::new(20));
        let (mut clock, mut sent) = (Clock::new(20, ClockConfig::default()), Vec::new());
        for (player, seat) in [('c', 1), ('b', 2), ('a', 3)] {
            sender.push(player, seat, Tick::new(9), EncodedInput::new(&[7], None).unwrap());
        }
        sender.retain(|player, _| player != 'b');
        for _ in 0..2 {
            sender.write(Duration::ZERO, &mut clock, 100, |section| sent.push(section.to_vec()));
        }
        assert_eq!(sent, [[3, 9, 1, 7], [1, 9, 1, 7]]);
        assert_eq!(sender.get('b', Tick::new(9)), None);
    }
}
