//! Who has room on a server.
//!
//! A party takes one of [`Limits::connections`] places when its first login is accepted, and keeps
//! it while it is suspended. A resume needs none: it takes over that of the party which it names.
//!
//! Only a connection can show a resume secret, so a full server still takes connections. Those that
//! have no place, and are not about to take one over, are *visitors*. They get the free places and
//! [`SPARE`] more, and past that some are dropped.

use super::party::{Party, PendingLogin, Phase, Player, Standing, Verdict};
use super::roster::IdMap;
use crate::Limits;
use crate::login::PartyId;
use repnet_netcore::PlayerId;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

/// Twice the key exchanges of one `receive`, so that even in a flood each visitor has a tick to speak.
const SPARE: usize = 64;
/// The most that a listener can be set to.
pub(crate) const MAX_SLOTS: usize = 1 << 24;

/// How many connections a server can have for a moment: an old link and a new one for each place, the
/// visitors, and as many again that arrive before any is dropped.
pub(crate) fn slots_for(limits: &Limits) -> usize {
    let wanted = limits.connections.saturating_add(SPARE).saturating_mul(2);
    wanted.min(MAX_SLOTS).max(limits.connections)
}

/// The parts of the roster that decide who has a place.
#[derive(Clone, Copy)]
pub(super) struct RosterView<'a> {
    pub(super) parties: &'a IdMap<PartyId, Party>,
    pub(super) players: &'a IdMap<PlayerId, Player>,
    pub(super) limits: &'a Limits,
}

impl RosterView<'_> {
    fn remote(&self) -> impl DoubleEndedIterator<Item = (&PartyId, &Party)> {
        self.parties.iter().filter(|(id, _)| !id.is_local())
    }

    fn has_place(&self, party: &Party) -> bool {
        let is_new =
            |login: &PendingLogin| login.verdict == Verdict::Accepted && login.resumes.is_none();
        party.players.iter().any(|id| self.players[id].standing == Standing::Playing)
            || party.logins.iter().any(is_new)
    }

    /// The party that this one is to take a player from.
    fn succeeds(&self, party: &Party) -> Option<PartyId> {
        let player = party.logins.iter().find_map(|login| match login.verdict {
            Verdict::AcceptedAs(player) => Some(player),
            _ => login.resumes,
        });
        Some(self.players.get(&player?)?.party)
    }

    fn is_capped(&self) -> bool {
        self.limits.connections_per_network < usize::MAX
    }

    /// The visitors that there is no room for. It visits each party, unless there is room for all.
    pub(super) fn surplus(&self) -> Vec<PartyId> {
        let limit = self.limits.connections;
        if self.parties.len() <= limit.saturating_add(SPARE) && !self.is_capped() {
            return Vec::new();
        }
        let (mut free, mut visitors, mut succeeded) = (limit, Vec::new(), HashSet::new());
        // Of several that would take one place over, the newest is the one that is still wanted.
        for (&id, party) in self.remote().rev() {
            if self.has_place(party) {
                free = free.saturating_sub(1);
            } else if party.is_present()
                && !self.succeeds(party).is_some_and(|old| succeeded.insert(old))
            {
                visitors.push((party.network, Precedence::of(id, party), id));
            }
        }
        visitors.sort_unstable();

        let (mut surplus, mut queue) = (Vec::new(), Vec::new());
        for neighbours in visitors.chunk_by(|a, b| a.0 == b.0) {
            for (ahead, &(network, precedence, id)) in neighbours.iter().enumerate() {
                if network.is_some() && ahead >= self.limits.connections_per_network {
                    surplus.push(id);
                } else {
                    queue.push((ahead, precedence, id));
                }
            }
        }
        // Networks take turns, so the end of the queue is of the one that has most.
        queue.sort_unstable();
        surplus.extend(queue.iter().skip(free.saturating_add(SPARE)).map(|&(.., id)| id));
        surplus
    }
}

/// The order in which visitors are kept.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    /// The game has yet to answer. If newcomers could push these out, a slow backend would let nobody in.
    Waiting(PartyId),
    /// It has sent no login, and the older it is the less likely that one is coming.
    Silent(Reverse<PartyId>),
    /// It was refused, or its players have left.
    Finished(Reverse<PartyId>),
}

impl Precedence {
    fn of(id: PartyId, party: &Party) -> Self {
        match party.phase {
            _ if !party.logins.is_empty() => Self::Waiting(id),
            Phase::Greeting | Phase::Greeted => Self::Silent(Reverse(id)),
            _ => Self::Finished(Reverse(id)),
        }
    }
}

#[derive(Debug, Default)]
struct Count {
    taken: usize,
    is_any_suspended: bool,
    /// Empty unless there is a cap.
    by_network: HashMap<IpAddr, usize>,
}

impl Count {
    fn add(&mut self, roster: RosterView<'_>, party: &Party) {
        self.taken += 1;
        self.is_any_suspended |= party.expires().is_some();
        if let Some(network) = party.network.filter(|_| roster.is_capped()) {
            *self.by_network.entry(network).or_default() += 1;
        }
    }
}

/// How many places are taken. The first login of a tick counts them, and the others add to that.
#[derive(Debug, Default)]
pub(super) struct Places(Option<Count>);

impl Places {
    /// Has the next login count again, since places may have come free.
    #[inline]
    pub(super) fn forget_count(&mut self) {
        self.0 = None;
    }

    fn count(&mut self, roster: RosterView<'_>) -> &mut Count {
        self.0.get_or_insert_with(|| {
            let mut count = Count::default();
            let placed = roster.remote().filter(|(_, party)| roster.has_place(party));
            placed.for_each(|(_, party)| count.add(roster, party));
            count
        })
    }

    /// Whether a party has a place, or could take one.
    pub(super) fn has_room(&mut self, roster: RosterView<'_>, id: PartyId) -> bool {
        let party = &roster.parties[&id];
        id.is_local() || roster.has_place(party) || {
            let count = self.count(roster);
            let neighbours = party.network.and_then(|network| count.by_network.get(&network));
            count.taken < roster.limits.connections
                && neighbours.is_none_or(|&taken| taken < roster.limits.connections_per_network)
        }
    }

    pub(super) fn is_any_suspended(&mut self, roster: RosterView<'_>) -> bool {
        self.count(roster).is_any_suspended
    }

    /// Notes that a login of this party is about to be accepted as a new player.
    pub(super) fn take(&mut self, roster: RosterView<'_>, id: PartyId) {
        let party = &roster.parties[&id];
        if let Some(count) = &mut self.0
            && !id.is_local()
            && !roster.has_place(party)
        {
            count.add(roster, party);
        }
    }
}
