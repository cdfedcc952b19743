//! A server and its clients, and a record of every datagram, against which each call is checked.

use super::{Rule, Violation};
use crate::transport::{Address, Datagrams, Transport};
use std::collections::{HashMap, VecDeque};
use std::ops::RangeInclusive;
use std::time::Duration;
use std::{fmt, io};

pub(super) const SERVER: usize = 0;
pub(super) const CLIENTS: RangeInclusive<usize> = 1..=3;

const ROUNDS: usize = 2000;
const ROUNDS_PER_RESEND: usize = 5;
const ROUND_TIME: Duration = Duration::from_millis(10);
const WAIT: Duration = Duration::from_millis(2);
const EARLIER: &[u8] = b"already in the batch";

/// A datagram whose bytes no other has.
#[derive(Clone, Copy)]
pub(super) struct Letter(usize);

struct Record {
    from: usize,
    to: usize,
    bytes: Vec<u8>,
    taken: bool,
    arrived: bool,
}

/// An end, as a message names it.
pub(super) struct Name(usize);

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == SERVER { write!(f, "the server") } else { write!(f, "client {}", self.0) }
    }
}

struct End {
    /// `None` once it has been dropped.
    transport: Option<Box<dyn Transport>>,
    /// Where this client sends to.
    server: Option<Address>,
    /// Where the server sees this client.
    address: Option<Address>,
    /// What `send` has yet to take. No letter stands for a datagram that cannot arrive.
    unsent: VecDeque<(Address, Option<Letter>)>,
    reported_gone: Vec<Address>,
}

impl End {
    fn new(transport: impl Transport) -> Self {
        Self {
            server: transport.server(),
            transport: Some(Box::new(transport)),
            address: None,
            unsent: VecDeque::new(),
            reported_gone: Vec::new(),
        }
    }
}

pub(super) struct Rig {
    /// What is broken if a call fails or a letter never arrives.
    pub(super) rule: Rule,
    /// Missing peers, which the server writes to ahead of its letters.
    pub(super) strays: Vec<Address>,
    ends: Vec<End>,
    records: Vec<Record>,
    letter_by_bytes: HashMap<Vec<u8>, Letter>,
    now: Duration,
}

impl Rig {
    pub(super) fn new(
        server: impl Transport,
        clients: Vec<impl Transport>,
    ) -> Result<Self, Violation> {
        if clients.len() != CLIENTS.count() {
            let (got, wanted) = (clients.len(), CLIENTS.count());
            return Err(Rule::Opens.broken(format!("got {got} clients instead of {wanted}")));
        }
        let mut ends = vec![End::new(server)];
        ends.extend(clients.into_iter().map(End::new));
        for (index, end) in ends.iter().enumerate() {
            if end.server.is_none() != (index == SERVER) {
                return Err(Rule::Server.broken(format!("{} names {:?}", Name(index), end.server)));
            }
        }
        Ok(Self {
            rule: Rule::Delivery,
            strays: Vec::new(),
            ends,
            records: Vec::new(),
            letter_by_bytes: HashMap::new(),
            now: Duration::ZERO,
        })
    }

    /// Lets the server learn each client's address.
    pub(super) fn introduce(&mut self) -> Result<(), Violation> {
        let hellos: Vec<_> = CLIENTS.map(|client| self.letter(client, SERVER, 16)).collect();
        self.deliver(&hellos)
    }

    pub(super) fn max_datagram_bytes(&self, from: usize, to: usize) -> usize {
        let sender = self.ends[from].transport.as_ref().expect("a dropped end writes no letter");
        sender.max_datagram_bytes(self.destination(from, to))
    }

    /// A new letter of `len` bytes, or of as many as the sender allows.
    pub(super) fn letter(&mut self, from: usize, to: usize, len: usize) -> Letter {
        let len = len.min(self.max_datagram_bytes(from, to)).max(1);
        let letter = Letter(self.records.len());
        let filler = (0..len).map(|at| (at + at / 256 + letter.0) as u8);
        let number = (letter.0 as u16).to_le_bytes();
        let bytes: Vec<u8> = number.into_iter().chain(filler).take(len).collect();
        self.letter_by_bytes.insert(bytes.clone(), letter);
        self.records.push(Record { from, to, bytes, taken: false, arrived: false });
        letter
    }

    /// Sends `letters` again and again until all have arrived.
    pub(super) fn deliver(&mut self, letters: &[Letter]) -> Result<(), Violation> {
        let mut missing = letters.to_vec();
        for round in 0..ROUNDS {
            self.post(if round % ROUNDS_PER_RESEND == 0 { &missing } else { &[] })?;
            let before = missing.len();
            (0..self.ends.len()).try_for_each(|end| self.collect(end))?;
            missing.retain(|letter| !self.records[letter.0].arrived);
            let Some(first) = missing.first() else { return Ok(()) };
            if missing.len() == before {
                self.call(self.records[first.0].to, "wait", |end, _| end.wait(WAIT))?;
            }
        }
        let Record { from, to, ref bytes, .. } = self.records[missing[0].0];
        let (len, from, to) = (bytes.len(), Name(from), Name(to));
        Err(self.rule.broken(format!("{len} bytes from {from} never reached {to}")))
    }

    /// Starts a round. Each end sends what it has left over, or else its share of `letters`.
    pub(super) fn post(&mut self, letters: &[Letter]) -> Result<(), Violation> {
        self.now += ROUND_TIME;
        for end in 0..self.ends.len() {
            if self.ends[end].unsent.is_empty() && !letters.is_empty() {
                let strays = self.strays.iter().filter(|_| end == SERVER).map(|&to| (to, None));
                let own = letters.iter().filter(|letter| self.records[letter.0].from == end).map(
                    |&letter| (self.destination(end, self.records[letter.0].to), Some(letter)),
                );
                self.ends[end].unsent = strays.chain(own).collect();
            }
            self.send(end)?;
        }
        Ok(())
    }

    pub(super) fn find_end_that_appends(
        &mut self,
        batch: &mut Datagrams,
    ) -> Result<Option<Name>, Violation> {
        let before = batch.len();
        for end in 0..self.ends.len() {
            self.call(end, "receive", |end, now| end.receive(now, batch))?;
            if batch.len() != before {
                return Ok(Some(Name(end)));
            }
        }
        Ok(None)
    }

    /// Drops a client without a word, and returns the address that it had.
    pub(super) fn drop_client(&mut self, client: usize) -> Address {
        self.ends[client].transport = None;
        self.ends[client].unsent.clear();
        self.destination(SERVER, client)
    }

    fn destination(&self, from: usize, to: usize) -> Address {
        let address = if to == SERVER { self.ends[from].server } else { self.ends[to].address };
        address.expect("clients name their server, and are introduced before it writes to them")
    }

    /// Calls a method of an end. One that was dropped answers with the default.
    fn call<R: Default>(
        &mut self,
        end: usize,
        method: &str,
        call: impl FnOnce(&mut dyn Transport, Duration) -> io::Result<R>,
    ) -> Result<R, Violation> {
        let Some(transport) = &mut self.ends[end].transport else { return Ok(R::default()) };
        call(transport.as_mut(), self.now).map_err(|error| {
            self.rule.broken(format!("`{method}` failed on {}: {error}", Name(end)))
        })
    }

    fn send(&mut self, end: usize) -> Result<(), Violation> {
        let mut batch = Datagrams::new();
        for &(peer, letter) in &self.ends[end].unsent {
            batch.push(peer, letter.map_or(b"stray", |letter| &self.records[letter.0].bytes));
        }
        let taken = self.call(end, "send", |end, now| end.send(now, &batch))?;
        if taken > batch.len() {
            let detail = format!("{} took {taken} of {}", Name(end), batch.len());
            return Err(Rule::SendCount.broken(detail));
        }
        for letter in self.ends[end].unsent.drain(..taken).filter_map(|(_, letter)| letter) {
            self.records[letter.0].taken = true;
        }
        Ok(())
    }

    fn collect(&mut self, end: usize) -> Result<(), Violation> {
        let mut batch = Datagrams::new();
        batch.push(nobody(), EARLIER);
        self.call(end, "receive", |end, now| end.receive(now, &mut batch))?;
        if batch.get(0) != Some((nobody(), EARLIER)) {
            return Err(Rule::Appends.broken(format!("{} changed the first datagram", Name(end))));
        }
        batch.iter().skip(1).try_for_each(|(peer, bytes)| self.check_arrival(end, peer, bytes))?;
        self.check_gone(end)
    }

    fn check_arrival(&mut self, end: usize, peer: Address, bytes: &[u8]) -> Result<(), Violation> {
        let fault = |rule: Rule, what: String| {
            Err(rule.broken(format!("{} received {} bytes {what}", Name(end), bytes.len())))
        };
        let Some(letter) = self.letter_by_bytes.get(bytes) else {
            return fault(Rule::Intact, "that nobody sent".into());
        };
        let Record { from, to, taken, .. } = self.records[letter.0];
        if !taken {
            return fault(Rule::SendCount, format!("that {} said it did not take", Name(from)));
        }
        if to != end {
            return fault(Rule::Addresses, format!("meant for {}", Name(to)));
        }
        if end == SERVER && self.ends.iter().all(|other| other.address != Some(peer)) {
            self.ends[from].address.get_or_insert(peer);
        }
        if Some(peer) != if end == SERVER { self.ends[from].address } else { self.ends[end].server }
        {
            return fault(Rule::Addresses, format!("of {} from {peer:?}, not its own", Name(from)));
        }
        self.records[letter.0].arrived = true;
        Ok(())
    }

    fn check_gone(&mut self, end: usize) -> Result<(), Violation> {
        while let Some(peer) = self.call(end, "poll_gone", |end, _| Ok(end.poll_gone()))? {
            let is_gone = end == SERVER && self.strays.contains(&peer);
            if !is_gone || self.ends[end].reported_gone.contains(&peer) {
                let how = if is_gone { "twice" } else { "while it is there" };
                return Err(Rule::Gone.broken(format!("{} named {peer:?} {how}", Name(end))));
            }
            self.ends[end].reported_gone.push(peer);
        }
        Ok(())
    }
}

/// The one made-up address that the suite uses. Being empty, it cannot name a real host.
pub(super) fn nobody() -> Address {
    Address::from_bytes(&[]).expect("an empty address is not too long")
}
