/// Random loss rarely leaves this many, and a black hole does within a few ticks.
const LOSSES_TO_SUSPECT: usize = 6;

/// The sizes of lost packets, each larger than all that have been delivered since. Random loss
/// takes packets of every size, so it leaves few of these.
#[derive(Debug, Default)]
pub(super) struct LargeLosses {
    sizes: [u16; LOSSES_TO_SUSPECT],
    count: u8,
}

impl LargeLosses {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Once there are enough, the least of them.
    pub(super) fn suspect_bytes(&self) -> Option<u16> {
        let least = self.sizes.iter().fold(u16::MAX, |least, &bytes| least.min(bytes));
        (usize::from(self.count) == LOSSES_TO_SUSPECT).then_some(least)
    }

    pub(super) fn on_lost(&mut self, bytes: u16) {
        if let Some(place) = self.sizes.get_mut(usize::from(self.count)) {
            *place = bytes;
            self.count += 1;
        }
    }

    pub(super) fn on_delivered(&mut self, bytes: u16) {
        let (sizes, count) = (self.sizes, std::mem::take(&mut self.count));
        for &lost in &sizes[..count.into()] {
            if lost > bytes {
                self.on_lost(lost);
            }
        }
    }
}
