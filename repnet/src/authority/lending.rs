//! Lending components, taking in what their borrowers write, and starting epochs.
//!
//! Nothing tells it of a write by the game or of a change of owner as that happens. It *settles* a
//! loan instead, by comparing: before it applies a client's write, and as a tick ends for the actors
//! that were written or rewired in it. So neither can be undone by a write that was on its way.

use super::journal::Journal;
use super::loans::{Account, Lent, Loans, Writer};
use super::post::Post;
use super::scene::Scene;
use crate::context::Context;
use crate::login::PartyId;
use crate::session::Roster;
use crate::store::{Life, LoanKey, Store};
use crate::time::{AuthorityTime, Writing};
use crate::{Error, Event, LoanEvent, Warning};
use repnet_netcore::{ActorIndex, PlayerId};
use repnet_reppropagate::Replicate;
use repnet_reppropagate::loan::{Lender, LoanChange, LoanError};
use repnet_timeline::{WriteStamp, WriterClock};
use std::time::Duration;

/// What the game's [check](crate::World::check_writes) makes of a client's write.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum WriteVerdict<T> {
    /// Take it.
    Accept,
    /// Take this value in its place, and put the borrower's copy there too. One that quantizes as
    /// the write does is no amendment.
    Amend(T),
    /// Keep the old value, and put the borrower's copy back to that.
    Refuse,
}

/// A client's write that is ready to be judged.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WriteArrival {
    pub(crate) key: LoanKey,
    pub(crate) player: PlayerId,
    party: PartyId,
    claimed: Duration,
    pub(crate) elapsed: Duration,
    pub(crate) is_teleport: bool,
}

pub(crate) struct Lending<'a> {
    pub(super) cx: &'a mut Context,
    pub(super) loans: &'a mut Loans,
    pub(super) scene: &'a mut Scene,
    pub(super) roster: &'a Roster,
    pub(super) post: &'a Post,
    pub(super) journal: &'a mut Journal,
    pub(super) time: &'a mut AuthorityTime,
}

impl Lending<'_> {
    pub(crate) fn lend(&mut self, key: LoanKey) -> Result<(), Error> {
        let Store { catalog, actors, columns, .. } = &mut self.cx.store;
        if self.loans.lent.contains_key(&key) || actors[key.actor].life() != Life::Replicated {
            return Ok(());
        }
        let lendable = &catalog.lendables[key.lendable];
        // It may have no borrower yet, so a lender of its own says whether it fits.
        let trial = &mut Lender::new().with_max_nesting(self.cx.limits.nesting);
        let fits = lendable.code.begin(columns, (trial, key), &lendable.fields, LoanChange::Lent);
        let component = catalog.registry.name(lendable.component());
        fits.map_err(|cause| Error::UnfitToLend { component: component.into(), cause })?;
        lendable.code.lend_to_no_client(columns, key.actor);
        let clock = WriterClock::new(self.cx.rate());
        self.loans.lent.insert(key, Lent { writer: Writer::Nobody, clock, is_waiting: false });
        self.settle(key);
        Ok(())
    }

    pub(crate) fn take_back(&mut self, key: LoanKey) {
        let Some(writer) = self.loans.remove(key) else { return };
        self.tell_host(key, writer, Writer::Nobody);
        let loan = self.cx.store.catalog.lendables[key.lendable].loan;
        self.cx.store.columns[loan.into()].discard(key.actor);
        if self.journal.is_captured(&self.cx.store.actors, key.actor) {
            self.journal.remove_component(key.actor, loan);
        }
    }

    /// Accepts the writes that have come, to each type that the game does not check.
    pub(crate) fn accept_unchecked(&mut self) {
        for lendable in 0..self.cx.store.catalog.lendables.len() {
            while !self.loans.inflow(lendable).is_checked
                && let Some(arrival) = self.next_arrival(lendable)
            {
                self.accept(arrival);
                self.loans.count(arrival.party, |counts| &mut counts.accepted);
            }
        }
    }

    /// The next write to a type, with the old value and the new. [`conclude`](Self::conclude) it.
    pub(crate) fn next_to_check<T: Replicate + Clone>(
        &mut self,
        lendable: usize,
    ) -> Option<(WriteArrival, T, T)> {
        self.loans.inflow(lendable).is_checked = true;
        loop {
            let arrival = self.next_arrival(lendable)?;
            let old = self.cx.store.copy::<T>(arrival.key.actor)?;
            let (mut new, write) =
                (old.clone(), self.loans.accounts[&arrival.party].lender.write(arrival.key)?);
            match write.apply(&mut new) {
                Ok(()) => return Some((arrival, old, new)),
                Err(_) => self.conclude(arrival, WriteVerdict::<T>::Refuse),
            }
        }
    }

    pub(crate) fn conclude<T: 'static>(&mut self, arrival: WriteArrival, verdict: WriteVerdict<T>) {
        let WriteArrival { key, party, .. } = arrival;
        if let WriteVerdict::Refuse = verdict {
            self.loans.count(party, |counts| &mut counts.refused);
            return self.begin_epoch(key, LoanChange::Refused);
        }
        self.accept(arrival);
        if let WriteVerdict::Amend(value) = verdict {
            let Store { catalog, columns, .. } = &mut self.cx.store;
            catalog.lendables[key.lendable].code.assign(columns, key.actor, &mut Some(value));
            if self.is_overwritten(key) {
                self.loans.count(party, |counts| &mut counts.amended);
                return self.begin_epoch(key, LoanChange::Amended);
            }
        }
        self.loans.count(party, |counts| &mut counts.accepted);
    }

    /// Settles the loans of the actors that were written, rewired or ended in this tick.
    pub(crate) fn end_tick(&mut self) {
        let (catalog, mut actors) =
            (self.cx.store.catalog.clone(), std::mem::take(&mut self.loans.unsettled));
        for lendable in &catalog.lendables {
            lendable.code.find_written(&self.cx.store.columns, &mut actors);
        }
        let others = self
            .scene
            .rewired()
            .iter()
            .chain(self.journal.closing().iter().map(|(actor, _)| actor));
        actors.extend(others.filter(|&&actor| {
            catalog.loan_keys(actor).any(|key| self.loans.lent.contains_key(&key))
        }));
        actors.sort_unstable();
        actors.dedup();
        actors
            .drain(..)
            .flat_map(|actor| catalog.loan_keys(actor))
            .for_each(|key| self.settle(key));
        self.loans.unsettled = actors;
    }

    /// Ends the epochs of the actors that leave their borrowers' connections in this tick. The terms
    /// of a loan have the value that its epoch began with, which must not come back with the actor.
    pub(crate) fn note_withdrawals(&mut self) {
        let Loans { lent, accounts, unsettled, .. } = self.loans;
        for (&party, account) in
            accounts.iter_mut().filter(|(_, account)| account.lender.loan_count() > 0)
        {
            let left =
                self.post.slot(party).map_or(&[][..], |slot| self.scene.relevancy().left(slot));
            for key in left.iter().flat_map(|&actor| self.cx.store.catalog.loan_keys(actor)) {
                if let Some(lent) =
                    lent.get_mut(&key).filter(|lent| lent.writer.party() == Some(party))
                {
                    account.lender.end(key);
                    lent.writer = Writer::Nobody;
                    unsettled.push(key.actor);
                }
            }
        }
    }

    /// Starts a new epoch if the loan has another writer, or the game has written over it.
    fn settle(&mut self, key: LoanKey) {
        let Some(was) = self.loans.lent.get(&key).map(|lent| lent.writer) else { return };
        if self.cx.store.actors[key.actor].life() != Life::Replicated {
            return self.take_back(key);
        }
        let writer = self.rightful_writer(key.actor);
        if writer != was {
            self.loans.end_epoch(key);
            self.loans.lent.get_mut(&key).expect("it was just found").writer = writer;
            self.tell_host(key, was, writer);
            self.begin_epoch(key, LoanChange::Lent);
        } else if self.is_overwritten(key) {
            self.begin_epoch(key, LoanChange::Overwritten);
        }
    }

    fn rightful_writer(&self, actor: ActorIndex) -> Writer {
        let relevancy = self.scene.relevancy();
        let Some(player) = relevancy.owning_player(actor) else { return Writer::Nobody };
        // A player that is resuming has its new party before it has that party's connection.
        let is_linked = |party| {
            relevancy.connection(player).is_some_and(|slot| self.post.slot(party) == Some(slot))
        };
        match self.roster.recipient(player) {
            Some(party) if party.is_local() => Writer::Here(player),
            Some(party) if is_linked(party) => Writer::Client(player, party),
            _ => Writer::Nobody,
        }
    }

    fn is_overwritten(&mut self, key: LoanKey) -> bool {
        let Store { catalog, columns, .. } = &mut self.cx.store;
        let account = self.loans.writer(key).and_then(|party| self.loans.accounts.get_mut(&party));
        account.is_some_and(|account| {
            catalog.lendables[key.lendable].code.is_overwritten(columns, (&mut account.lender, key))
        })
    }

    fn begin_epoch(&mut self, key: LoanKey, change: LoanChange) {
        let Context { store: Store { catalog, columns, .. }, marks, limits, tick, .. } = self.cx;
        let (lendable, Some(lent)) =
            (&catalog.lendables[key.lendable], self.loans.lent.get_mut(&key))
        else {
            return;
        };
        let party = lent.writer.party().filter(|party| !party.is_local());
        let fields = party
            .and_then(|party| lendable.fields_at(&catalog.registry, self.roster.revision(party)));
        let Some((party, fields)) = party.zip(fields) else {
            return lendable.code.lend_to_no_client(columns, key.actor);
        };
        let account = self.loans.accounts.entry(party).or_insert_with(|| Account {
            lender: Lender::new().with_max_nesting(limits.nesting),
            counts: Default::default(),
        });
        if let Err(cause) =
            lendable.code.begin(columns, (&mut account.lender, key), &fields, change)
        {
            return self.give_up(key, cause);
        }
        let moment = lent.clock.restart(self.time.frame().now, *tick);
        if marks.keys_of(lendable.component()).next().is_some() {
            lendable.code.set_stamp(columns, key.actor, WriteStamp::new(moment).to_bits());
        }
    }

    fn next_arrival(&mut self, lendable: usize) -> Option<WriteArrival> {
        loop {
            let key = LoanKey { actor: self.loans.inflow(lendable).waiting.pop_front()?, lendable };
            self.loans.lent.get_mut(&key).expect("only a loan waits").is_waiting = false;
            self.settle(key);
            if let Some(Lent { writer: Writer::Client(player, party), clock, .. }) =
                self.loans.lent.get_mut(&key)
                && self.roster.playing(*player).is_ok()
                && let Some(write) =
                    self.loans.accounts.get(party).and_then(|account| account.lender.write(key))
            {
                let (claimed, is_teleport) = (write.claimed_time(), write.is_teleport());
                let elapsed = clock.credit(claimed, self.time.frame().now);
                return Some(WriteArrival {
                    key,
                    player: *player,
                    party: *party,
                    claimed,
                    elapsed,
                    is_teleport,
                });
            }
        }
    }

    fn accept(&mut self, WriteArrival { key, party, claimed, is_teleport, .. }: WriteArrival) {
        let Context { store: Store { catalog, actors, columns, .. }, marks, tick, .. } = self.cx;
        let lendable = &catalog.lendables[key.lendable];
        let account = self.loans.accounts.get_mut(&party).expect("the write came from it");
        if let Err(cause) = lendable.code.accept(columns, (&mut account.lender, key)) {
            return self.give_up(key, cause);
        }
        if marks.keys_of(lendable.component()).next().is_some() {
            let clock = &mut self.loans.lent.get_mut(&key).expect("the write is for it").clock;
            lendable.code.set_stamp(
                columns,
                key.actor,
                WriteStamp::new(clock.schedule(claimed, *tick)).to_bits(),
            );
            if is_teleport {
                self.time.pasts_mut().mark_teleport(actors, columns, marks, key.actor);
            }
        }
    }

    #[cold]
    fn give_up(&mut self, key: LoanKey, cause: LoanError) {
        let Store { catalog, actors, .. } = &self.cx.store;
        let component = catalog.registry.name(catalog.lendables[key.lendable].component()).into();
        self.cx.queue.warn(Warning::LoanEnded { actor: actors[key.actor].id, component, cause });
        self.take_back(key);
    }

    /// Gives a local player the event, and the smooth screen, that it would have on a client.
    fn tell_host(&mut self, key: LoanKey, before: Writer, after: Writer) {
        let [was_here, is_here] = [before, after].map(|writer| matches!(writer, Writer::Here(_)));
        if !was_here && !is_here {
            return;
        }
        let Context { store: Store { catalog, actors, columns, .. }, marks, queue, .. } = self.cx;
        let (lendable, frame) = (&catalog.lendables[key.lendable], self.time.frame());
        if was_here != is_here {
            self.loans.shown.note(columns, marks, key.actor, frame);
            Writing::set(columns, key.actor, lendable.component(), is_here);
            self.loans.shown.hand_over(
                columns,
                marks,
                (key.actor, lendable.component()),
                frame,
                was_here,
            );
        }
        let change = if is_here { LoanChange::Lent } else { LoanChange::Ended };
        queue.notify(Event::Loan(LoanEvent {
            actor: actors[key.actor].id,
            component: lendable.rust_type,
            change,
            is_first: !was_here,
        }));
    }
}
