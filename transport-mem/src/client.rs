use crate::address_book::{AddressBook, Change, ClientId, Duplex, SERVER_NUMBER};
use crate::pipe::runs;
use repnet_netcore::transport::{Address, Datagrams};
use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};
use std::time::Duration;

/// A client's entry in the address book, which ends when this is dropped.
struct Entry {
    book: Arc<AddressBook>,
    client: ClientId,
    number: AtomicU64,
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.book.note(Change::Left { client: self.client });
        self.book.ring();
    }
}

pub(crate) struct ClientEnd {
    entry: Arc<Entry>,
    pipes: Duplex,
    reported_gone: bool,
}

impl ClientEnd {
    pub(crate) fn new(book: Arc<AddressBook>, number: u64) -> Self {
        let (client, pipes) = book.join(number);
        let entry = Arc::new(Entry { book, client, number: number.into() });
        Self { entry, pipes, reported_gone: false }
    }

    pub(crate) fn number(&self) -> u64 {
        self.entry.number.load(SeqCst)
    }

    pub(crate) fn rebinder(&self) -> Rebinder {
        Rebinder { entry: Arc::downgrade(&self.entry) }
    }

    pub(crate) fn send(&self, batch: &Datagrams) -> usize {
        let (from, max_bytes) = (self.number(), self.entry.book.settings.max_datagram_bytes);
        let refused = runs(batch)
            .filter(|(peer, _)| peer.to_number() == Some(SERVER_NUMBER))
            .find(|(_, range)| !self.pipes.writer.write(from, batch, range.clone(), max_bytes));
        if !batch.is_empty() {
            self.entry.book.ring();
        }
        refused.map_or(batch.len(), |(_, range)| range.start)
    }

    pub(crate) fn receive(&mut self, batch: &mut Datagrams) {
        while !batch.is_full() && self.pipes.reader.read(batch) {}
    }

    pub(crate) fn poll_gone(&mut self) -> Option<Address> {
        if !self.has_gone_to_report() || !self.pipes.reader.is_empty() {
            return None;
        }
        self.reported_gone = true;
        Some(SERVER_NUMBER.into())
    }

    fn has_gone_to_report(&self) -> bool {
        self.entry.book.settings.report_gone && !self.reported_gone && self.entry.book.is_closed()
    }

    pub(crate) fn wait(&self, timeout: Duration) {
        if !self.entry.book.is_closed() {
            self.pipes.reader.wait(timeout);
        } else if self.pipes.reader.is_empty() && !self.has_gone_to_report() {
            // A pipe without a writer is always ready, which would make the caller spin.
            std::thread::sleep(timeout);
        }
    }
}

/// Changes the address of a live client, as a NAT or a move between networks does.
#[derive(Clone)]
pub struct Rebinder {
    entry: Weak<Entry>,
}

impl Rebinder {
    /// Gives the client an address that was never used, and returns it. From now on, what the
    /// server sends to the old one is lost. `None` if the client has been dropped.
    pub fn rebind(&self) -> Option<Address> {
        let entry = self.entry.upgrade()?;
        let number = entry.book.fresh_number();
        // Noted first, so that the server can answer whatever comes from there.
        entry.book.note(Change::Moved { client: entry.client, number });
        entry.number.fetch_max(number, SeqCst);
        Some(number.into())
    }
}

impl fmt::Debug for Rebinder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rebinder").finish_non_exhaustive()
    }
}
