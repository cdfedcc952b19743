//! One direction of one client's traffic. A channel message carries a run of datagrams, so that
//! its atomic operations are paid once a run.

use crossbeam_channel::{Receiver, Sender, TrySendError, bounded};
use parking_lot::Mutex;
use repnet_netcore::memory::{Peak, TrimTimer};
use repnet_netcore::prefetch;
use repnet_netcore::transport::{Address, Datagrams};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

pub(crate) const RUN_DATAGRAMS: usize = 64;

/// Boxed in the channels, which allocate all their slots up front.
#[derive(Default)]
struct Run {
    from: u64,
    /// Each datagram, after its length as a `u16`.
    bytes: Vec<u8>,
    /// The most that it has carried since its spares were last trimmed.
    most_bytes: usize,
}

/// Runs that have been read, waiting to be written again.
#[derive(Clone)]
pub(crate) struct Spares {
    give: Sender<Box<Run>>,
    take: Receiver<Box<Run>>,
    /// Only trimming takes this lock.
    need: Arc<Mutex<(TrimTimer, Peak)>>,
}

impl Spares {
    pub(crate) fn new(capacity: usize) -> Self {
        let (give, take) = bounded(capacity);
        Self { give, take, need: Arc::default() }
    }

    #[inline]
    fn keep(&self, run: Box<Run>) {
        // One that does not fit is freed.
        let _ = self.give.try_send(run);
    }

    /// Frees the runs once a burst is over. Of the pipes that share them, one does so in each period.
    fn trim(&self, now: Duration) {
        let (timer, peak) = &mut *self.need.lock();
        if !timer.is_due(now) {
            return;
        }
        let mut needed_bytes = 0;
        for mut run in self.take.try_iter().take(self.take.len()) {
            needed_bytes += std::mem::take(&mut run.most_bytes);
            peak.note(needed_bytes);
            // Such a run was under way when the others were freed.
            if !peak.is_dwarfed_by(run.bytes.capacity()) {
                self.keep(run);
            }
        }
        if peak.end_period(0).is_some() {
            self.take.try_iter().take(self.take.len()).for_each(drop);
        }
    }
}

pub(crate) fn pipe(depth: usize, spares: &Spares) -> (PipeWriter, PipeReader) {
    let (sender, receiver) = bounded(depth);
    let writer = PipeWriter { runs: sender, spares: spares.clone() };
    (writer, PipeReader { first: None, runs: receiver, spares: spares.clone() })
}

/// Splits `batch` into runs, each with its peer.
#[inline]
pub(crate) fn runs(batch: &Datagrams) -> impl Iterator<Item = (Address, Range<usize>)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (start, (peer, _)) = (next, batch.get(next)?);
        next += 1;
        while next - start < RUN_DATAGRAMS && batch.get(next).is_some_and(|(to, _)| to == peer) {
            next += 1;
        }
        Some((peer, start..next))
    })
}

pub(crate) struct PipeWriter {
    runs: Sender<Box<Run>>,
    spares: Spares,
}

impl PipeWriter {
    /// Queues those datagrams of `range` that are at most `max_bytes`, which fits a `u16`. Returns
    /// false if the pipe is full. One without a reader swallows everything.
    #[inline]
    pub(crate) fn write(
        &self,
        from: u64,
        batch: &Datagrams,
        range: Range<usize>,
        max_bytes: usize,
    ) -> bool {
        let mut run = self.spares.take.try_recv().unwrap_or_default();
        run.from = from;
        run.bytes.clear();
        let bytes = batch.joined(range.clone()).map_or(0, <[u8]>::len);
        let needed = bytes.min(max_bytes * range.len()) + 2 * range.len();
        run.most_bytes = run.most_bytes.max(needed);
        if run.bytes.capacity() < needed {
            // Rounded up, so that runs of varying length soon stop growing it.
            run.bytes = Vec::with_capacity(needed.next_power_of_two().max(256));
        }
        for (_, datagram) in range.filter_map(|index| batch.get(index)) {
            if datagram.len() <= max_bytes {
                run.bytes.extend_from_slice(&(datagram.len() as u16).to_le_bytes());
                run.bytes.extend_from_slice(datagram);
            }
        }
        let Err(refusal) = self.runs.try_send(run) else { return true };
        let swallowed = matches!(refusal, TrySendError::Disconnected(_));
        self.spares.keep(refusal.into_inner());
        swallowed
    }

    pub(crate) fn trim(&self, now: Duration) {
        self.spares.trim(now);
    }
}

pub(crate) struct PipeReader {
    /// Taken from `runs` ahead of its turn.
    first: Option<Box<Run>>,
    runs: Receiver<Box<Run>>,
    spares: Spares,
}

impl PipeReader {
    /// Appends the next run to `batch`. Returns false if there is none.
    #[inline]
    pub(crate) fn read(&mut self, batch: &mut Datagrams) -> bool {
        let Some(run) = self.take() else { return false };
        let (from, mut rest) = (Address::from(run.from), &run.bytes[..]);
        while let Some((len, after)) = rest.split_first_chunk() {
            let datagram;
            (datagram, rest) = after.split_at(u16::from_le_bytes(*len).into());
            batch.push(from, datagram);
        }
        self.spares.keep(run);
        true
    }

    #[inline]
    fn take(&mut self) -> Option<Box<Run>> {
        // Asking first spares an empty pipe the fence in `try_recv`.
        if self.is_empty() { None } else { self.first.take().or_else(|| self.runs.try_recv().ok()) }
    }

    /// Asks the processor for the next run. Call it on several pipes, and then
    /// [`prefetch_bytes`](Self::prefetch_bytes) on the same.
    #[inline]
    pub(crate) fn prefetch_run(&mut self) {
        self.first = self.take();
        self.first.iter().for_each(|run| prefetch::all(&**run));
    }

    #[inline]
    pub(crate) fn prefetch_bytes(&self) {
        self.first.iter().for_each(|run| prefetch::item(&run.bytes, 0));
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.first.is_none() && self.runs.is_empty()
    }

    pub(crate) fn trim(&self, now: Duration) {
        self.spares.trim(now);
    }

    /// Blocks until there is a run or the writer is gone, for `timeout` at most.
    pub(crate) fn wait(&self, timeout: Duration) {
        let mut select = crossbeam_channel::Select::new();
        select.recv(&self.runs);
        let _ = select.ready_timeout(timeout);
    }
}
