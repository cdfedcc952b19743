//! Which actors were tied in each recent tick.

use super::{Actor, Key};
use crate::fields::{FIELDS, Facts};
use std::collections::{BTreeSet, VecDeque};

/// A tie is no longer checked after this long.
const REMEMBERED_TICKS: u64 = 100;

/// One tie in one tick.
#[derive(Debug)]
pub(crate) struct Tie {
    pub(crate) tick: u64,
    pub(crate) members: Vec<Key>,
    /// Those with a change in that tick that every holder may see.
    pub(crate) changed: Vec<Key>,
}

#[derive(Debug, Default)]
pub(crate) struct Ties {
    pub(crate) recent: VecDeque<Tie>,
    /// Every actor that has been in one.
    pub(crate) ever: BTreeSet<Key>,
    lasting: Vec<BTreeSet<Key>>,
    of_this_tick: Vec<BTreeSet<Key>>,
}

impl Ties {
    pub(crate) fn tie(&mut self, members: &[Key]) {
        self.ever.extend(members);
        self.of_this_tick.push(members.iter().copied().collect());
    }

    pub(crate) fn keep_tied(&mut self, members: &[Key]) {
        self.ever.extend(members);
        let joined = self.lasting.extract_if(.., |tie| members.iter().any(|it| tie.contains(it)));
        let all = joined.flatten().chain(members.iter().copied()).collect();
        self.lasting.push(all);
    }

    pub(crate) fn untie(&mut self, member: Key) {
        for tie in self.lasting.iter_mut().filter(|tie| tie.contains(&member)) {
            self.of_this_tick.push(tie.clone());
            tie.remove(&member);
        }
    }

    pub(super) fn lasting(&self) -> &[BTreeSet<Key>] {
        &self.lasting
    }

    pub(super) fn restore(&mut self, lasting: Vec<BTreeSet<Key>>) {
        (self.lasting, self.recent) = (lasting, VecDeque::new());
    }

    pub(crate) fn lasting_members(&self) -> impl Iterator<Item = Key> + Clone {
        self.lasting.iter().flatten().copied()
    }

    pub(crate) fn tied_to(&self, member: Key) -> impl Iterator<Item = Key> {
        let tie = self.lasting.iter().filter(move |tie| tie.contains(&member));
        tie.flatten().copied().filter(move |&other| other != member)
    }

    /// Call it once the actors' values are recorded.
    pub(super) fn end_tick(&mut self, actors: &[Actor], tick: u64) {
        for tie in self.of_this_tick.drain(..).chain(self.lasting.iter().cloned()) {
            let members = Vec::from_iter(tie);
            let has_changed = |&key: &Key| {
                actors[key].last_tick == Some(tick) || differs(&actors[key], tick, tick)
            };
            let changed = Vec::from_iter(members.iter().copied().filter(has_changed));
            self.recent.extend((!changed.is_empty()).then_some(Tie { tick, members, changed }));
        }
        self.lasting.iter_mut().for_each(|tie| tie.retain(|&key| actors[key].is_in_play()));
        self.lasting.retain(|tie| tie.len() > 1);
        while self.recent.pop_front_if(|tie| tie.tick + REMEMBERED_TICKS < tick).is_some() {}
    }
}

/// Whether what every holder may see of an actor is other at the end of `last` than before `first`.
pub(crate) fn differs(actor: &Actor, first: u64, last: u64) -> bool {
    let before = first.checked_sub(1).and_then(|tick| actor.history.at(tick));
    let (Some(before), Some(after)) = (before, actor.history.at(last)) else { return true };
    let owners = Facts { owner: true, autonomous: true, ..Facts::default() };
    let mut fields = before.iter().zip(after).zip(&FIELDS);
    before != after
        && fields
            .any(|((was, is), (_, admits))| was != is && admits(Facts::default()) && admits(owners))
}
