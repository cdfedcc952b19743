use crate::address_book::{AddressBook, Change, ClientId, Duplex, SERVER_NUMBER};
use crate::pipe::{RUN_DATAGRAMS, runs};
use foldhash::HashMap;
use repnet_netcore::memory::{TrimTimer, shrink_if_sparse, shrink_map_if_sparse};
use repnet_netcore::prefetch;
use repnet_netcore::transport::{Address, Datagrams};
use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

/// The server's side of one client.
struct Line {
    client: ClientId,
    number: u64,
    pipes: Duplex,
}

pub(crate) struct ServerEnd {
    book: Arc<AddressBook>,
    lines: Vec<Line>,
    index_by_client: HashMap<ClientId, usize>,
    index_by_number: HashMap<u64, usize>,
    /// The line whose turn it is to be read.
    turn: usize,
    /// Dropped clients, whose lines stay until their last datagrams are read.
    leaving: Vec<ClientId>,
    gone: VecDeque<Address>,
    trim_timer: TrimTimer,
}

impl ServerEnd {
    pub(crate) fn new(book: Arc<AddressBook>) -> Self {
        Self {
            book,
            lines: Vec::new(),
            index_by_client: HashMap::default(),
            index_by_number: HashMap::default(),
            turn: 0,
            leaving: Vec::new(),
            gone: VecDeque::new(),
            trim_timer: TrimTimer::default(),
        }
    }

    /// Takes the whole batch: one client's full queue is that client's loss.
    pub(crate) fn send(&mut self, batch: &Datagrams) -> usize {
        self.catch_up();
        let max_bytes = self.book.settings.max_datagram_bytes;
        for (peer, range) in runs(batch) {
            if let Some(&index) = peer.to_number().and_then(|to| self.index_by_number.get(&to)) {
                self.lines[index].pipes.writer.write(SERVER_NUMBER, batch, range, max_bytes);
            }
        }
        batch.len()
    }

    /// Reads the lines in turns, which carry on from call to call, so that no flood starves one.
    pub(crate) fn receive(&mut self, now: Duration, batch: &mut Datagrams) {
        self.catch_up();
        let mut unvisited = self.lines.len();
        while unvisited > 0 && !batch.is_full() {
            unvisited -= 1;
            if self.turn >= self.lines.len() {
                self.turn = 0;
            }
            if self.turn.is_multiple_of(prefetch::BATCH) {
                let end = self.lines.len().min(self.turn + prefetch::BATCH.min(unvisited + 1));
                prefetch_runs(&mut self.lines[self.turn..end]);
            }
            let reader = &mut self.lines[self.turn].pipes.reader;
            self.turn += 1;
            let share_end = batch.len() + RUN_DATAGRAMS;
            while !batch.is_full() && reader.read(batch) {
                if batch.len() >= share_end {
                    unvisited = self.lines.len();
                    break;
                }
            }
        }
        if !self.leaving.is_empty() {
            self.remove_drained();
        }
        if self.trim_timer.is_due(now) {
            self.trim(now);
        }
    }

    #[cold]
    fn trim(&mut self, now: Duration) {
        for line in &self.lines {
            line.pipes.writer.trim(now);
            line.pipes.reader.trim(now);
        }
        shrink_if_sparse(&mut self.lines);
        shrink_if_sparse(&mut self.leaving);
        shrink_map_if_sparse(&mut self.index_by_client);
        shrink_map_if_sparse(&mut self.index_by_number);
    }

    pub(crate) fn poll_gone(&mut self) -> Option<Address> {
        self.gone.pop_front()
    }

    pub(crate) fn wait(&mut self, timeout: Duration) {
        if self.awaits_ring() {
            self.book.wait_for_ring(timeout);
        }
    }

    pub(crate) fn wake_on_arrival(&mut self, waker: &Waker) {
        *self.book.waker.lock() = Some(waker.clone());
        if !self.awaits_ring() {
            waker.wake_by_ref();
        }
    }

    /// Whether it has nothing to report. Whatever comes after this rings.
    fn awaits_ring(&mut self) -> bool {
        self.book.forget_ring();
        self.catch_up();
        self.gone.is_empty() && self.lines.iter().all(|line| line.pipes.reader.is_empty())
    }

    #[inline]
    fn catch_up(&mut self) {
        if self.book.has_changes() {
            self.book.take_changes().into_iter().for_each(|change| self.apply(change));
            self.remove_drained();
        }
    }

    fn apply(&mut self, change: Change) {
        match change {
            Change::Joined { client, number, pipes } => {
                self.index_by_client.insert(client, self.lines.len());
                self.index_by_number.insert(number, self.lines.len());
                self.lines.push(Line { client, number, pipes });
            }
            Change::Moved { client, number } => {
                let index = self.index_by_client[&client];
                // Two threads may note their moves out of order; the client keeps the highest.
                if number > self.lines[index].number {
                    self.unroute(index);
                    self.lines[index].number = number;
                    self.index_by_number.insert(number, index);
                }
            }
            Change::Left { client } => self.leaving.push(client),
        }
    }

    /// Stops sending to a line. Returns false if another client had already taken its address.
    fn unroute(&mut self, index: usize) -> bool {
        let number = self.lines[index].number;
        self.index_by_number.get(&number) == Some(&index)
            && self.index_by_number.remove(&number).is_some()
    }

    fn remove_drained(&mut self) {
        let mut leaving = std::mem::take(&mut self.leaving);
        leaving.retain(|client| {
            let index = self.index_by_client[client];
            let drained = self.lines[index].pipes.reader.is_empty();
            if drained {
                self.remove(index);
            }
            !drained
        });
        self.leaving = leaving;
    }

    fn remove(&mut self, index: usize) {
        if self.unroute(index) && self.book.settings.report_gone {
            self.gone.push_back(self.lines[index].number.into());
        }
        self.index_by_client.remove(&self.lines.swap_remove(index).client);
        let Some(moved) = self.lines.get(index) else { return };
        self.index_by_client.insert(moved.client, index);
        if self.index_by_number.get(&moved.number) == Some(&self.lines.len()) {
            self.index_by_number.insert(moved.number, index);
        }
    }
}

/// Each step waits for the memory of all these lines at once.
#[inline]
fn prefetch_runs(lines: &mut [Line]) {
    if lines.iter().filter(|line| !line.pipes.reader.is_empty()).count() > 1 {
        lines.iter_mut().for_each(|line| line.pipes.reader.prefetch_run());
        lines.iter().for_each(|line| line.pipes.reader.prefetch_bytes());
    }
}

impl Drop for ServerEnd {
    fn drop(&mut self) {
        self.book.close();
    }
}
