use crate::memory::{Peak, TrimTimer};
use crate::transport::{Address, Datagrams, Transport};
use std::time::Duration;
use std::{fmt, io};

/// How many datagrams wait for a transport that is full. Any more count as lost.
const MAX_KEPT: usize = 4096;

/// An address, and which of a listener's transports it belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Peer {
    pub(super) transport: usize,
    pub(super) address: Address,
}

/// Sealed datagrams that wait for a flush.
///
/// A listener and a dialer each have one. Threads that share out a listener's connections each
/// fill their own, and hand it to [`Listener::flush_outbox`](super::Listener::flush_outbox).
#[derive(Default)]
pub struct Outbox {
    /// One for each transport.
    batches: Vec<Datagrams>,
    spare: Datagrams,
    /// The packet being written, before it is sealed.
    pub(super) body: Vec<u8>,
    peak: Peak,
    trim_timer: TrimTimer,
}

impl Outbox {
    /// An empty outbox.
    pub fn new() -> Self {
        Self::default()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.batches.iter().all(Datagrams::is_empty)
    }

    /// The batch for a transport, and the body to seal into it.
    #[inline]
    pub(super) fn batch_and_body(&mut self, transport: usize) -> (&mut Datagrams, &[u8]) {
        if self.batches.len() <= transport {
            self.batches.resize_with(transport + 1, Datagrams::new);
        }
        (&mut self.batches[transport], &self.body)
    }

    /// Like [`flush`](Self::flush), but keeps nothing and leaves the transports alone when empty.
    pub(super) fn flush_or_drop(
        &mut self,
        now: Duration,
        transports: &mut [Box<dyn Transport>],
    ) -> io::Result<()> {
        if self.is_empty() {
            self.trim_if_due(now);
            return Ok(());
        }
        let outcome = self.flush(now, transports);
        self.batches.iter_mut().for_each(Datagrams::clear);
        outcome
    }

    /// Serves every transport, and returns the first error.
    pub(super) fn flush(
        &mut self,
        now: Duration,
        transports: &mut [Box<dyn Transport>],
    ) -> io::Result<()> {
        self.batches.resize_with(transports.len(), Datagrams::new);
        let mut outcome = Ok(());
        for (transport, batch) in transports.iter_mut().zip(&mut self.batches) {
            self.peak.note(batch.used_bytes());
            let result = transport.send(now, batch);
            match result {
                Ok(taken) if taken < batch.len() => {
                    self.spare.clear();
                    for (address, datagram) in batch.iter().skip(taken).take(MAX_KEPT) {
                        self.spare.push(address, datagram);
                    }
                    std::mem::swap(batch, &mut self.spare);
                }
                _ => batch.clear(),
            }
            outcome = outcome.and(result.map(drop));
        }
        self.trim_if_due(now);
        outcome
    }

    fn trim_if_due(&mut self, now: Duration) {
        if self.trim_timer.is_due(now)
            && let Some(trim) = self.peak.end_period(0)
        {
            self.batches.iter_mut().chain([&mut self.spare]).for_each(|batch| batch.trim(trim));
        }
    }
}

impl fmt::Debug for Outbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let datagrams: usize = self.batches.iter().map(Datagrams::len).sum();
        f.debug_struct("Outbox").field("datagrams", &datagrams).finish_non_exhaustive()
    }
}
