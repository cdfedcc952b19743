use crate::memory::{Peak, TrimTimer};
use crate::transport::{Datagrams, Transport};
use std::io;
use std::time::Duration;

/// The batch that a listener or a dialer receives into.
#[derive(Default)]
pub(super) struct Inbox {
    pub(super) batch: Datagrams,
    peak: Peak,
    trim_timer: TrimTimer,
}

impl Inbox {
    /// Replaces the batch with what the transport has.
    #[inline]
    pub(super) fn refill(&mut self, now: Duration, from: &mut dyn Transport) -> io::Result<()> {
        self.peak.note(self.batch.used_bytes());
        self.batch.clear();
        if self.trim_timer.is_due(now)
            && let Some(trim) = self.peak.end_period(0)
        {
            self.batch.trim(trim);
        }
        from.receive(now, &mut self.batch)
    }
}
