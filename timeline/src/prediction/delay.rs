use crate::TickRate;
use repnet_netcore::Tick;

/// Trades reruns for input delay. A client that shows an earlier tick than it has given input for
/// has that many fewer to run again, and answers its player that much later.
#[derive(Clone, Copy, Debug, Default)]
pub struct InputDelay {
    least_ticks: u32,
    rerun_limit_ticks: Option<u32>,
    /// What the limit has needed, and the input tick at which that was last raised or lowered.
    needed_ticks: u64,
    needed_at: Tick,
}

impl InputDelay {
    /// Sets the delay that it has on any link. It is 0 by default.
    pub fn set_least_ticks(&mut self, ticks: u32) {
        self.least_ticks = ticks;
    }

    /// The delay that it has on any link.
    pub fn least_ticks(&self) -> u32 {
        self.least_ticks
    }

    /// Sets the most ticks that the prediction is ahead of the server's state, and so that one frame
    /// runs again. A slower link adds to the delay. By default there is no limit, and 0 counts as 1.
    pub fn set_rerun_limit_ticks(&mut self, ticks: Option<u32>) {
        self.rerun_limit_ticks = ticks.map(|ticks| ticks.max(1));
    }

    /// What [`set_rerun_limit_ticks`](Self::set_rerun_limit_ticks) set.
    pub fn rerun_limit_ticks(&self) -> Option<u32> {
        self.rerun_limit_ticks
    }

    /// The delay now: the least, or what the limit needs.
    pub fn ticks(&self) -> u32 {
        self.needed_ticks.try_into().unwrap_or(u32::MAX).max(self.least_ticks)
    }

    /// The tick to predict up to, when there is input up to `given` and the server has answered up
    /// to `confirmed`. Call it in every frame.
    pub fn target(&mut self, given: Tick, confirmed: Tick, rate: TickRate) -> Tick {
        let lead = given.since(confirmed);
        let needed = self.rerun_limit_ticks.map_or(0, |limit| lead.saturating_sub(limit.into()));
        // The screen pauses as it rises and skips as it falls, so it falls seldom, and by halves.
        if needed >= self.needed_ticks {
            (self.needed_ticks, self.needed_at) = (needed, given);
        } else if given < self.needed_at || given.since(self.needed_at) >= rate.per_second().into()
        {
            (self.needed_ticks, self.needed_at) = ((self.needed_ticks + needed) / 2, given);
        }
        (given - self.ticks().into()).max(given.min(confirmed + 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(delay: &mut InputDelay, given: u64, confirmed: u64) -> u64 {
        delay.target(Tick::new(given), Tick::new(confirmed), TickRate::new(10)).get()
    }

    #[test]
    fn a_delay_leaves_at_least_one_tick_to_predict() {
        let mut delay = InputDelay::default();
        assert_eq!(target(&mut delay, 20, 14), 20);
        delay.set_least_ticks(4);
        assert_eq!([14, 17, 25].map(|confirmed| target(&mut delay, 20, confirmed)), [16, 18, 20]);
    }

    #[test]
    fn a_limit_becomes_a_steady_delay_that_falls_when_the_link_mends() {
        let mut delay = InputDelay::default();
        delay.set_rerun_limit_ticks(Some(4));
        let jittery = [(20, 10), (21, 12), (22, 12), (23, 15)];
        assert_eq!(
            jittery.map(|(given, heard)| target(&mut delay, given, heard)),
            [14, 15, 16, 17]
        );
        (24..60).for_each(|given| _ = target(&mut delay, given, given - 3));
        assert_eq!(delay.ticks(), 0);
    }
}
