//! The components that are lent, and who writes each. [`Lending`](super::Lending) changes it.

use crate::WriteCounts;
use crate::login::PartyId;
use crate::store::LoanKey;
use crate::time::Shown;
use foldhash::HashMap;
use repnet_netcore::memory::{shrink_if_sparse, shrink_map_if_sparse};
use repnet_netcore::{ActorIndex, DecodeError, PlayerId, Tick};
use repnet_reppropagate::Intake;
use repnet_reppropagate::loan::Lender;
use repnet_timeline::WriterClock;
use std::collections::VecDeque;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Writer {
    /// The actor has no owning player, or that has no link.
    Nobody,
    /// A local player, who writes to the authority's own copy.
    Here(PlayerId),
    Client(PlayerId, PartyId),
}

impl Writer {
    pub(super) fn party(self) -> Option<PartyId> {
        match self {
            Self::Nobody => None,
            Self::Here(_) => Some(PartyId::LOCAL),
            Self::Client(_, party) => Some(party),
        }
    }
}

#[derive(Debug)]
pub(super) struct Lent {
    pub(super) writer: Writer,
    pub(super) clock: WriterClock,
    /// Whether it is among its type's [`Inflow::waiting`].
    pub(super) is_waiting: bool,
}

/// One connection's loans. It lasts as long as the link, which may yet bring writes from old epochs.
#[derive(Debug)]
pub(super) struct Account {
    pub(super) lender: Lender<LoanKey>,
    pub(super) counts: WriteCounts,
}

/// The writes to one type.
#[derive(Debug, Default)]
pub(super) struct Inflow {
    /// Once the game has checked the type, no write to it goes unchecked.
    pub(super) is_checked: bool,
    pub(super) waiting: VecDeque<ActorIndex>,
}

#[derive(Debug, Default)]
pub(crate) struct Loans {
    pub(super) lent: HashMap<LoanKey, Lent>,
    pub(super) accounts: HashMap<PartyId, Account>,
    /// By lendable type, as far as any has been needed.
    inflows: Vec<Inflow>,
    /// The actors to look at as the next tick ends.
    pub(super) unsettled: Vec<ActorIndex>,
    pub(super) counts: WriteCounts,
    pub(super) shown: Shown,
}

impl Loans {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.lent.is_empty()
    }

    #[cfg(feature = "save")]
    pub(crate) fn is_lent(&self, key: LoanKey) -> bool {
        self.lent.contains_key(&key)
    }

    /// The machine that writes a component.
    pub(crate) fn writer(&self, key: LoanKey) -> Option<PartyId> {
        self.lent.get(&key)?.writer.party()
    }

    pub(crate) fn counts(&self) -> WriteCounts {
        self.counts
    }

    /// How many components a connection writes, and what became of its writes.
    pub(crate) fn figures_of(&self, party: PartyId) -> (usize, WriteCounts) {
        let account = self.accounts.get(&party);
        account.map(|account| (account.lender.loan_count(), account.counts)).unwrap_or_default()
    }

    /// Takes a section of writes from a client. An error is a violation.
    pub(super) fn receive(
        &mut self,
        from: PartyId,
        tick: Tick,
        section: &[u8],
    ) -> Result<Intake, DecodeError> {
        let account = self.accounts.get_mut(&from);
        let account = account.ok_or(DecodeError::Invalid("write: nothing was ever lent"))?;
        let intake = account.lender.read(tick, section, |key| {
            let lent = self.lent.get_mut(&key).expect("an epoch ends with its loan");
            if !std::mem::replace(&mut lent.is_waiting, true) {
                inflow(&mut self.inflows, key.lendable).waiting.push_back(key.actor);
            }
        });
        let stale = account.lender.stale_writes();
        self.counts.stale += stale - std::mem::replace(&mut account.counts.stale, stale);
        intake
    }

    pub(super) fn inflow(&mut self, lendable: usize) -> &mut Inflow {
        inflow(&mut self.inflows, lendable)
    }

    pub(super) fn count(&mut self, party: PartyId, which: fn(&mut WriteCounts) -> &mut u64) {
        *which(&mut self.counts) += 1;
        self.accounts
            .get_mut(&party)
            .into_iter()
            .for_each(|account| *which(&mut account.counts) += 1);
    }

    /// Ends the epoch that a client is in, if one is.
    pub(super) fn end_epoch(&mut self, key: LoanKey) {
        if let Some(account) = self.writer(key).and_then(|party| self.accounts.get_mut(&party)) {
            account.lender.end(key);
        }
    }

    /// Ends the epoch that a client is in, and has the next tick start another.
    pub(super) fn interrupt(&mut self, key: LoanKey) {
        self.end_epoch(key);
        if let Some(Lent { writer: writer @ Writer::Client(..), .. }) = self.lent.get_mut(&key) {
            *writer = Writer::Nobody;
            self.unsettled.push(key.actor);
        }
    }

    pub(super) fn remove(&mut self, key: LoanKey) -> Option<Writer> {
        self.end_epoch(key);
        let lent = self.lent.remove(&key)?;
        if lent.is_waiting {
            self.inflow(key.lendable).waiting.retain(|&actor| actor != key.actor);
        }
        Some(lent.writer)
    }

    pub(super) fn unsettle_all(&mut self) {
        self.unsettled.extend(self.lent.keys().map(|key| key.actor));
    }

    pub(super) fn lose_link(&mut self, party: PartyId) {
        self.accounts.remove(&party);
    }

    /// Gives back what a burst has left.
    pub(super) fn trim(&mut self) {
        shrink_map_if_sparse(&mut self.lent);
        shrink_map_if_sparse(&mut self.accounts);
        self.inflows.iter_mut().for_each(|inflow| inflow.waiting.shrink_to(4 * self.lent.len()));
        if self.unsettled.capacity() > 8 * self.lent.len() {
            shrink_if_sparse(&mut self.unsettled);
        }
    }

    pub(super) fn table_entries(&self) -> usize {
        self.lent.len()
            + self.accounts.values().map(|account| account.lender.loan_count()).sum::<usize>()
    }
}

fn inflow(inflows: &mut Vec<Inflow>, lendable: usize) -> &mut Inflow {
    inflows.resize_with(inflows.len().max(lendable + 1), Inflow::default);
    &mut inflows[lendable]
}
