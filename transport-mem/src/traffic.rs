use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// A running total with one writer, which therefore needs no atomic addition.
#[derive(Debug, Default)]
pub(crate) struct Meter {
    datagrams: AtomicU64,
    bytes: AtomicU64,
}

impl Meter {
    #[inline]
    pub(crate) fn add(&self, datagrams: usize, bytes: usize) {
        self.datagrams.store(self.datagrams.load(Relaxed) + datagrams as u64, Relaxed);
        self.bytes.store(self.bytes.load(Relaxed) + bytes as u64, Relaxed);
    }

    fn read(&self) -> Total {
        Total { datagrams: self.datagrams.load(Relaxed), bytes: self.bytes.load(Relaxed) }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Meters {
    pub(crate) offered: Meter,
    pub(crate) delivered: Meter,
    pub(crate) dropped: Meter,
    pub(crate) queue_delay_ns: AtomicU64,
}

impl Meters {
    pub(crate) fn read(&self) -> Traffic {
        Traffic {
            offered: self.offered.read(),
            delivered: self.delivered.read(),
            dropped: self.dropped.read(),
            queue_delay: Duration::from_nanos(self.queue_delay_ns.load(Relaxed)),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Total {
    datagrams: u64,
    bytes: u64,
}

/// What one direction of a [`BadNetwork`](crate::BadNetwork) has carried, as of its latest `send`
/// or `receive`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    offered: Total,
    delivered: Total,
    dropped: Total,
    queue_delay: Duration,
}

impl Traffic {
    /// How many datagrams the sender put in.
    pub fn offered_datagrams(&self) -> u64 {
        self.offered.datagrams
    }

    /// Their total size.
    pub fn offered_bytes(&self) -> u64 {
        self.offered.bytes
    }

    /// How many datagrams came out, duplicates and injected ones included.
    pub fn delivered_datagrams(&self) -> u64 {
        self.delivered.datagrams
    }

    /// Their total size.
    pub fn delivered_bytes(&self) -> u64 {
        self.delivered.bytes
    }

    /// How many datagrams were lost. Those that were held back do not count.
    pub fn dropped_datagrams(&self) -> u64 {
        self.dropped.datagrams
    }

    /// Their total size.
    pub fn dropped_bytes(&self) -> u64 {
        self.dropped.bytes
    }

    /// How long the bottleneck needs to pass what is queued there.
    pub fn queue_delay(&self) -> Duration {
        self.queue_delay
    }
}
