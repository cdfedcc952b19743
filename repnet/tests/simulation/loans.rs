//! The component that is lent, and what the server's game does with the writes to it.

use crate::model::{Grip, Mark, Origin, SERVER};
use crate::run::{Run, Shared};
use crate::tally::Outcome;
use repnet::WriteVerdict;
use repnet::prelude::*;

/// All of it follows from its mark, and every field differs from one mark to the next.
#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct Hand {
    mark: Mark,
    tattoo: String,
    rings: NetSet<Mark>,
}

impl Hand {
    pub(crate) fn new(mark: Mark) -> Self {
        let mut hand = Self::default();
        hand.set(mark);
        hand
    }

    /// Edits its set item by item, so that one which a client had added would stay.
    pub(crate) fn set(&mut self, mark: Mark) {
        self.rings.remove(&self.mark);
        self.rings.insert(mark);
        (self.mark, self.tattoo) = (mark, tattoo(mark));
    }

    /// Panics if it is a mix of two values.
    pub(crate) fn mark(&self) -> Mark {
        let is_whole = self.tattoo == tattoo(self.mark) && self.rings.iter().eq([&self.mark]);
        assert!(is_whole, "loans: {self:?} is torn");
        self.mark
    }
}

fn tattoo(mark: Mark) -> String {
    format!("{mark} ").repeat(1 + mark as usize % 9)
}

impl Run {
    /// Follows a `receive`. A game that checks writes sometimes leaves them waiting.
    pub(crate) fn take_writes(&mut self) {
        let (world, Shared { model, dice, tally, settings, .. }) =
            (self.server.world_mut(), &mut self.shared);
        if settings.checks_writes && (model.loans.is_unused() || !dice.one_in(5)) {
            let check = |write: &repnet::ClientWrite<'_, Hand>| {
                let (key, tick) = (model.key(write.actor()).expect("it was spawned"), model.tick);
                let owner = model.owning_player(key).map(|player| player.id);
                assert_eq!(owner, Some(write.player()), "loans: {write:?} is not the owner's");
                let (loans, mark) = (&mut model.loans, write.new_value().mark());
                assert_eq!(loans.grip(key).map(|grip| grip.mark), Some(write.old_value().mark()));
                loans.vet(key, mark);
                match dice.below(16) {
                    0 => {
                        loans.refuse(key, mark, tick);
                        WriteVerdict::Refuse
                    }
                    1 => {
                        let mark = loans.new_mark(Origin::Server);
                        loans.set(key, Some(Grip { mark, is_lent: true }), tick);
                        WriteVerdict::Amend(Hand::new(mark))
                    }
                    _ => {
                        loans.accept(key, mark);
                        tally.add(Outcome::WriteChecked);
                        WriteVerdict::Accept
                    }
                }
            };
            world.check_writes(check).unwrap();
        }
        for (id, hand) in world.iter::<Hand>() {
            let (key, mark) = (model.key(id).expect("it was spawned"), hand.mark());
            if model.loans.grip(key).is_none_or(|grip| grip.mark != mark) {
                assert!(!settings.checks_writes, "loans: {mark} got past the check");
                model.loans.vet(key, mark);
                model.loans.accept(key, mark);
                tally.add(Outcome::WriteUnchecked);
            }
        }
    }

    /// Follows a `send`.
    pub(crate) fn check_loans(&mut self) {
        let (world, Shared { model, tally, .. }) = (self.server.world(), &mut self.shared);
        for (id, _) in world.iter::<Hand>() {
            let (actor, key) = (world.actor(id).unwrap(), model.key(id).expect("it was spawned"));
            let is_lent = model.loans.grip(key).is_some_and(|grip| grip.is_lent);
            assert_eq!(actor.is_lent::<Hand>(), is_lent, "loans: whether {id} is lent");
            let is_hosts = model.loans.borrower(key) == Some(SERVER);
            assert_eq!(actor.is_borrowed::<Hand>(), is_hosts, "loans: whether the host has {id}");
            tally.add_if(is_hosts, Outcome::HostBorrowed);
        }
        if model.tick.is_multiple_of(64) {
            tally.add_if(self.server.stats().writes.stale > 0, Outcome::WriteStale);
        }
    }
}
