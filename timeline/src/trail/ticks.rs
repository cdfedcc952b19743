use repnet_netcore::Tick;

/// A set of ticks that forgets those which are [`SPAN`](Self::SPAN) or more before its newest.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct RecentTicks {
    newest: Tick,
    /// Bit *n* of the whole stands for the tick that is *n* before the newest. The low half is first.
    ages: [u128; 2],
}

impl RecentTicks {
    pub(super) const SPAN: u64 = 256;

    pub(super) fn newest(&self) -> Tick {
        self.newest
    }

    /// An earlier tick than the newest is ignored.
    #[inline]
    pub(super) fn push(&mut self, tick: Tick) {
        let [low, high] = self.ages;
        self.ages = match tick.since(self.newest) {
            0 if tick < self.newest => return,
            0 => [low | 1, high],
            1 => [low << 1 | 1, high << 1 | low >> 127],
            by @ 2..128 => [low << by | 1, high << by | low >> (128 - by)],
            by @ 128..Self::SPAN => [1, low << (by - 128)],
            _ => [1, 0],
        };
        self.newest = tick;
    }

    #[inline]
    pub(super) fn contains(&self, tick: Tick) -> bool {
        let age = self.newest.since(tick);
        tick <= self.newest
            && age < Self::SPAN
            && self.ages[age as usize / 128] >> (age % 128) & 1 != 0
    }

    /// Those after `tick`, oldest first.
    pub(super) fn after(&self, tick: Tick) -> impl Iterator<Item = Tick> + Clone {
        let ages = (0..self.newest.since(tick).min(Self::SPAN)).rev();
        ages.map(|age| self.newest - age).filter(|&tick| self.contains(tick))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_the_ticks_within_its_span() {
        let (mut set, mut all) = (RecentTicks::default(), Vec::new());
        for tick in [1, 2, 2, 100, 227, 256, 257, 385, 600, 640, 896, 5000].map(Tick::new) {
            set.push(tick);
            set.push(tick - 1);
            all.retain(|&old| (1..RecentTicks::SPAN).contains(&tick.since(old)));
            all.push(tick);
            assert_eq!(Vec::from_iter(set.after(Tick::new(0))), all);
        }
    }
}
