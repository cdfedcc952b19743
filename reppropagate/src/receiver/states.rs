use crate::wire::MAX_BASELINE_AGE;
use repnet_netcore::Tick;

/// A state starts with its tick, in two words.
const TICK_WORDS: usize = 2;
/// A baseline, a state for each tick since, and room to build the next.
const MAX_STATES: u16 = MAX_BASELINE_AGE as u16 + 2;
const FIRST_CAPACITY: u16 = 2;

/// The words that one actor had at each tick that the server could still name as a baseline.
#[derive(Debug, Default)]
pub(super) struct States {
    ring: Vec<u32>,
    /// The words of one state, with its tick.
    stride: u32,
    capacity: u16,
    oldest: u16,
    len: u16,
}

impl States {
    pub(super) fn heap_bytes(&self) -> usize {
        self.ring.capacity() * size_of::<u32>()
    }

    /// Forgets every state. Later ones have this many words.
    pub(super) fn reset(&mut self, words: usize) {
        let stride = words + TICK_WORDS;
        self.ring.clear();
        self.ring.resize(stride * usize::from(FIRST_CAPACITY), 0);
        self.ring.shrink_to(stride * 16);
        (self.stride, self.capacity, self.oldest, self.len) = (stride as u32, FIRST_CAPACITY, 0, 0);
    }

    /// Where the `nth` oldest state starts.
    #[inline]
    fn start(&self, nth: u16) -> usize {
        let place = self.oldest + nth;
        let place = if place >= self.capacity { place - self.capacity } else { place };
        usize::from(place) * self.stride as usize
    }

    #[inline]
    fn tick(&self, nth: u16) -> Tick {
        let words = &self.ring[self.start(nth)..][..TICK_WORDS];
        Tick::new(u64::from(words[1]) << 32 | u64::from(words[0]))
    }

    /// The words of the newest state but `back`.
    #[inline]
    pub(super) fn words(&self, back: u16) -> &[u32] {
        let start = self.start(self.len - 1 - back);
        &self.ring[start + TICK_WORDS..start + self.stride as usize]
    }

    #[inline]
    fn drop_oldest(&mut self) {
        self.oldest = if self.oldest + 1 == self.capacity { 0 } else { self.oldest + 1 };
        self.len -= 1;
    }

    /// Adds a copy of the newest state at or before `baseline`, if there is one, and forgets the
    /// states before that. A server never names an older baseline than it did before.
    #[inline]
    pub(super) fn push_from(&mut self, baseline: Tick, tick: Tick) -> Option<&mut [u32]> {
        while self.len > 1 && self.tick(1) <= baseline {
            self.drop_oldest();
        }
        if self.tick(0) > baseline || self.len == MAX_STATES {
            return None;
        }
        self.make_room();
        let (from, stride) = (self.start(0), self.stride as usize);
        let to = self.start(self.len);
        self.ring.copy_within(from..from + stride, to);
        Some(self.stamp(to, tick))
    }

    pub(super) fn push(&mut self, tick: Tick, words: &[u32]) {
        while self.len >= MAX_STATES - 1 {
            self.drop_oldest();
        }
        self.make_room();
        self.stamp(self.start(self.len), tick).copy_from_slice(words);
    }

    #[inline]
    fn stamp(&mut self, start: usize, tick: Tick) -> &mut [u32] {
        self.len += 1;
        let (head, words) = self.ring[start..][..self.stride as usize].split_at_mut(TICK_WORDS);
        head.copy_from_slice(&[tick.get() as u32, (tick.get() >> 32) as u32]);
        words
    }

    #[inline]
    fn make_room(&mut self) {
        if self.len == self.capacity {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        let oldest = self.start(0);
        self.ring.rotate_left(oldest);
        (self.oldest, self.capacity) = (0, (2 * self.capacity).min(MAX_STATES));
        self.ring.resize(usize::from(self.capacity) * self.stride as usize, 0);
    }
}
