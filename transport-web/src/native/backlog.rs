//! Finding out that a WebSocket has backed up.
//!
//! TCP delivers everything in the end, and systems and proxies on the way buffer megabytes. So a ping goes
//! out among the datagrams, and while its pong is overdue they are dropped, as a full router would. Browsers
//! answer pings by themselves.

use std::time::Duration;

const PING_INTERVAL: Duration = Duration::from_millis(100);
/// How much later than usual a pong may be.
pub(super) const SLACK: Duration = Duration::from_millis(200);
const FIRST_ROUND_TRIP: Duration = Duration::from_millis(500);
/// The usual round trip can grow by this with each pong, so that a longer route is learnt and a
/// stall is not.
const ROUND_TRIP_RISE: Duration = Duration::from_millis(10);

/// The state of the last ping, with the time at which it was sent.
#[derive(Clone, Copy, Debug)]
enum Ping {
    Never,
    Awaited(Duration),
    Answered(Duration),
}

/// What to do with the datagrams at hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Advice {
    Send,
    PingAndSend,
    Drop,
}

#[derive(Debug)]
pub(super) struct Backlog {
    ping: Ping,
    usual_round_trip: Duration,
}

impl Backlog {
    pub(super) fn new() -> Self {
        Self { ping: Ping::Never, usual_round_trip: FIRST_ROUND_TRIP }
    }

    pub(super) fn advise(&mut self, now: Duration) -> Advice {
        match self.ping {
            Ping::Awaited(at) if now > at + self.usual_round_trip + SLACK => Advice::Drop,
            Ping::Awaited(_) => Advice::Send,
            Ping::Answered(at) if now < at + PING_INTERVAL => Advice::Send,
            Ping::Answered(_) | Ping::Never => {
                self.ping = Ping::Awaited(now);
                Advice::PingAndSend
            }
        }
    }

    pub(super) fn hear_pong(&mut self, now: Duration) {
        if let Ping::Awaited(at) = self.ping {
            self.usual_round_trip = (now - at).min(self.usual_round_trip + ROUND_TRIP_RISE);
            self.ping = Ping::Answered(at);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The milliseconds at which a datagram is sent, of one in every ten, if a ping is answered at `pong_ms`.
    fn sent_at(seconds: u64, pong_ms: impl Fn(u64) -> u64) -> Vec<u64> {
        let (mut backlog, mut pong) = (Backlog::new(), None);
        let is_sent = |&ms: &u64| {
            if pong.take_if(|at| *at <= ms).is_some() {
                backlog.hear_pong(Duration::from_millis(ms));
            }
            let advice = backlog.advise(Duration::from_millis(ms));
            pong = pong.or((advice == Advice::PingAndSend).then(|| pong_ms(ms)));
            advice != Advice::Drop
        };
        (0..seconds * 1000).step_by(10).filter(is_sent).collect()
    }

    #[test]
    fn a_stall_of_five_seconds_leaves_a_third_of_one_in_the_pipe() {
        let stall = 1010..6000;
        let sent = sent_at(7, |ms| if stall.contains(&ms) { stall.end } else { ms + 50 });
        assert_eq!(sent.iter().filter(|ms| stall.contains(ms)).max(), Some(&1350));
        assert_eq!(sent.iter().filter(|&&ms| ms >= stall.end).count(), 100);
    }

    #[test]
    fn a_long_path_loses_nothing_and_a_longer_route_is_learnt() {
        assert_eq!(sent_at(10, |ms| ms + 650).len(), 1000);
        let sent = sent_at(20, |ms| ms + if ms < 1000 { 20 } else { 400 });
        assert_eq!(sent.iter().filter(|&&ms| ms >= 10_000).count(), 1000);
    }
}
