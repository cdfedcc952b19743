//! How the server learns that clients have come, moved and gone. Its lock is taken only then.

use crate::pipe::{PipeReader, PipeWriter, Spares, pipe};
use crate::settings::Settings;
use crossbeam_channel::{Receiver, Sender, bounded};
use parking_lot::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::task::Waker;
use std::time::Duration;

/// An address is a number, and clients count up from the one after this.
pub(crate) const SERVER_NUMBER: u64 = 0;

/// Clients share spare runs in groups, so that an idle one holds none and the spares grow with
/// the number of clients.
const GROUP_CLIENTS: u64 = 32;
const GROUP_SPARES: usize = 16 * GROUP_CLIENTS as usize;

/// Names a client for life, whatever its address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ClientId(u64);

/// One end's half of a client's two pipes.
pub(crate) struct Duplex {
    pub(crate) writer: PipeWriter,
    pub(crate) reader: PipeReader,
}

pub(crate) enum Change {
    Joined { client: ClientId, number: u64, pipes: Duplex },
    Moved { client: ClientId, number: u64 },
    Left { client: ClientId },
}

#[derive(Default)]
struct Pages {
    changes: Vec<Change>,
    joined: u64,
    /// The newest group's spares, towards the server and away from it.
    spares: Option<(Spares, Spares)>,
}

pub(crate) struct AddressBook {
    pub(crate) settings: Settings,
    pages: Mutex<Pages>,
    last_number: AtomicU64,
    changed: AtomicBool,
    closed: AtomicBool,
    /// Holds a token when a client has sent since the server last waited.
    bell: (Sender<()>, Receiver<()>),
    /// Whom else the next ring wakes.
    pub(crate) waker: Mutex<Option<Waker>>,
}

impl AddressBook {
    pub(crate) fn new(settings: Settings) -> Self {
        Self {
            settings,
            pages: Mutex::default(),
            last_number: AtomicU64::new(SERVER_NUMBER),
            changed: AtomicBool::new(false),
            closed: AtomicBool::new(false),
            bell: bounded(1),
            waker: Mutex::default(),
        }
    }

    pub(crate) fn fresh_number(&self) -> u64 {
        self.last_number.fetch_add(1, SeqCst) + 1
    }

    pub(crate) fn was_given_out(&self, number: u64) -> bool {
        number != SERVER_NUMBER && number <= self.last_number.load(SeqCst)
    }

    /// Enters a new client at `number`, and returns its half of the pipes.
    pub(crate) fn join(&self, number: u64) -> (ClientId, Duplex) {
        let mut pages = self.pages.lock();
        let client = ClientId(pages.joined);
        if pages.joined.is_multiple_of(GROUP_CLIENTS) {
            pages.spares = None;
        }
        pages.joined += 1;
        let (up, down) = (pages.spares)
            .get_or_insert_with(|| (Spares::new(GROUP_SPARES), Spares::new(GROUP_SPARES)));
        let (to_server, from_client) = pipe(self.settings.queue_depth, up);
        let (to_client, from_server) = pipe(self.settings.queue_depth, down);
        drop(pages);
        let pipes = Duplex { writer: to_client, reader: from_client };
        self.note(Change::Joined { client, number, pipes });
        (client, Duplex { writer: to_server, reader: from_server })
    }

    pub(crate) fn note(&self, change: Change) {
        let mut pages = self.pages.lock();
        if !self.is_closed() {
            pages.changes.push(change);
            self.changed.store(true, SeqCst);
        }
    }

    #[inline]
    pub(crate) fn has_changes(&self) -> bool {
        self.changed.load(SeqCst)
    }

    pub(crate) fn take_changes(&self) -> Vec<Change> {
        let mut pages = self.pages.lock();
        self.changed.store(false, SeqCst);
        std::mem::take(&mut pages.changes)
    }

    /// Records that the server is gone.
    pub(crate) fn close(&self) {
        self.closed.store(true, SeqCst);
        self.take_changes();
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.closed.load(SeqCst)
    }

    /// Wakes the server if it waits. While it never does, the bell stays full and this only reads.
    #[inline]
    pub(crate) fn ring(&self) {
        if !self.bell.0.is_full() {
            let _ = self.bell.0.try_send(());
            let waker = self.waker.lock().take();
            waker.into_iter().for_each(Waker::wake);
        }
    }

    pub(crate) fn wait_for_ring(&self, timeout: Duration) {
        let _ = self.bell.1.recv_timeout(timeout);
    }

    pub(crate) fn forget_ring(&self) {
        let _ = self.bell.1.try_recv();
    }
}
