const WORDS: u64 = 32;

/// Which recent packet numbers have been seen. Anything older counts as seen.
#[derive(Debug)]
pub(super) struct ReplayWindow {
    /// One past the highest number seen.
    next: u64,
    /// A ring of bits, of which the word that holds the highest number is the newest.
    seen: [u64; WORDS as usize],
}

impl ReplayWindow {
    pub(super) fn new(first: u64) -> Self {
        Self { next: first, seen: [0; WORDS as usize] }
    }

    /// The number that the next packet in order has.
    #[inline]
    pub(super) fn expected(&self) -> u64 {
        self.next
    }

    #[inline]
    pub(super) fn is_fresh(&self, number: u64) -> bool {
        number >= self.next
            || (self.newest_word() - number / 64 < WORDS
                && self.seen[(number / 64 % WORDS) as usize] & 1 << (number % 64) == 0)
    }

    #[inline]
    pub(super) fn mark(&mut self, number: u64) {
        for word in (self.newest_word() + 1..number / 64 + 1).take(WORDS as usize) {
            self.seen[(word % WORDS) as usize] = 0;
        }
        self.next = self.next.max(number + 1);
        self.seen[(number / 64 % WORDS) as usize] |= 1 << (number % 64);
    }

    #[inline]
    fn newest_word(&self) -> u64 {
        self.next.saturating_sub(1) / 64
    }
}
