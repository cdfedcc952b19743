//! Hands, which the server lends. Each value that anyone gives one has a mark of its own, so the
//! model knows who wrote it, and over what.

use super::{History, Key, Model};
use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;

pub(crate) type Mark = u32;

/// An actor's hand, as the server has it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Grip {
    pub(crate) mark: Mark,
    pub(crate) is_lent: bool,
}

/// Where a value came from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Origin {
    Server,
    Borrower {
        machine: usize,
        tick: u64,
        over: Mark,
    },
    /// A client wrote it with no loan, while the server's value was `over`.
    Scribble {
        machine: usize,
        over: Mark,
    },
}

#[derive(Debug, Default)]
struct Record {
    grip: Option<Grip>,
    history: History<Option<Grip>>,
    /// The machine that it was lent to at the last send.
    borrower: Option<usize>,
    /// No write from before this tick counts.
    overruled_at: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Loans {
    /// Whether clients have stopped writing, so that everything can come to rest.
    pub(crate) is_idle: bool,
    /// By mark.
    origins: Vec<Origin>,
    refused: BTreeSet<Mark>,
    records: BTreeMap<Key, Record>,
}

impl Loans {
    pub(crate) fn new_mark(&mut self, origin: Origin) -> Mark {
        self.origins.push(origin);
        self.origins.len() as Mark - 1
    }

    pub(crate) fn is_unused(&self) -> bool {
        self.origins.is_empty()
    }

    pub(crate) fn origin(&self, mark: Mark) -> Origin {
        self.origins[mark as usize]
    }

    pub(crate) fn grip(&self, actor: Key) -> Option<Grip> {
        self.records.get(&actor)?.grip
    }

    pub(crate) fn grip_at(&self, actor: Key, tick: u64) -> Option<Grip> {
        *self.records.get(&actor)?.history.at(tick)?
    }

    pub(crate) fn borrower(&self, actor: Key) -> Option<usize> {
        self.records.get(&actor)?.borrower
    }

    /// The server's game changes a hand, or its loan.
    pub(crate) fn set(&mut self, actor: Key, grip: Option<Grip>, tick: u64) {
        let record = self.records.entry(actor).or_default();
        if std::mem::replace(&mut record.grip, grip) != grip {
            record.overruled_at = tick;
        }
    }

    pub(super) fn grips(&self) -> BTreeMap<Key, Grip> {
        self.records.iter().filter_map(|(&key, record)| Some((key, record.grip?))).collect()
    }

    /// No write to an earlier run counts.
    pub(super) fn restore(&mut self, grips: &BTreeMap<Key, Grip>, tick: u64) {
        for (key, record) in &mut self.records {
            (record.grip, record.borrower) = (grips.get(key).copied(), None);
            record.overruled_at = tick;
        }
    }

    /// A value, the one that `machine` wrote it over as a borrower, and so on back.
    pub(crate) fn lineage(&self, mark: Mark, machine: usize) -> impl Iterator<Item = Mark> {
        let earlier = move |&mark: &Mark| match self.origin(mark) {
            Origin::Borrower { machine: writer, over, .. } if writer == machine => Some(over),
            _ => None,
        };
        successors(Some(mark), earlier)
    }

    /// Panics unless the server may be offered this write.
    pub(crate) fn vet(&self, actor: Key, mark: Mark) {
        let (record, origin) = (&self.records[&actor], self.origin(mark));
        let Origin::Borrower { machine, tick, .. } = origin else {
            panic!("loans: the server was offered {mark}, of {origin:?}");
        };
        assert_eq!(record.borrower, Some(machine), "loans: {mark} is not the borrower's");
        let held = record.grip.expect("it is lent").mark;
        let mut unrefused = self.lineage(mark, machine).take_while(|of| !self.refused.contains(of));
        let is_current = tick >= record.overruled_at && unrefused.any(|of| of == held);
        assert!(is_current && mark != held, "loans: {mark} is old, and would undo {held}");
    }

    pub(crate) fn accept(&mut self, actor: Key, mark: Mark) {
        self.records.get_mut(&actor).expect("it was vetted").grip =
            Some(Grip { mark, is_lent: true });
    }

    pub(crate) fn refuse(&mut self, actor: Key, mark: Mark, tick: u64) {
        self.refused.insert(mark);
        self.records.get_mut(&actor).expect("it was vetted").overruled_at = tick;
    }
}

impl Model {
    pub(super) fn record_loans(&mut self) {
        for &key in &self.present {
            let owner = self.owning_player(key).map(|player| player.machine);
            let Some(record) = self.loans.records.get_mut(&key) else { continue };
            if let Some(grip) = record.grip.as_mut().filter(|_| !self.actors[key].is_in_play()) {
                grip.is_lent = false;
            }
            let borrower = owner.filter(|_| record.grip.is_some_and(|grip| grip.is_lent));
            if std::mem::replace(&mut record.borrower, borrower) != borrower {
                record.overruled_at = self.tick;
            }
            record.history.record(self.tick, record.grip);
        }
    }
}
