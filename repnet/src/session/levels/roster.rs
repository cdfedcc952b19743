//! The authority's levels, and each party's interest in them.
//!
//! ```text
//!  none ──Want──► Waiting ──the authority has loaded it──► Offered ──Have──► Has
//!   ▲                │                                        │               │
//!   └──Released──────┴─Drop───────────────────────────────────┴───────────────┘ Drop, or an unload
//! ```

use super::LEVEL_COUNT;
use super::message::{LevelNotice, LevelReport, check_name};
use crate::login::PartyId;
use crate::{Error, LeaveReason, Level};
use foldhash::HashMap;
use repnet_netcore::sorted::SortedMap;
use repnet_relevancy::LevelId;
use std::collections::VecDeque;
use std::sync::Arc;
use tracing::{debug, info};

#[derive(Debug)]
pub(crate) enum LevelEffect {
    Tell(PartyId, LevelNotice),
    Gained(PartyId, Level),
    /// The party has dropped a level that the authority keeps.
    Lost(PartyId, Level),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Interest {
    Waiting,
    Offered,
    Has,
}

#[derive(Debug)]
struct Load {
    level: Level,
    /// Whether the authority's game has placed its actors.
    is_finished: bool,
    /// Whether an earlier run of the server did.
    #[cfg(feature = "save")]
    is_restored: bool,
}

/// The last that the game has asked of a party about one level.
#[derive(Clone, Debug)]
pub(crate) struct Ask {
    pub(crate) name: Arc<str>,
    pub(crate) number: u64,
    pub(crate) is_wanted: bool,
    /// Whether it takes up one of the party's levels: it is wanted, and has not been dropped since.
    pub(crate) holds_room: bool,
}

#[derive(Debug, Default)]
struct PartyLevels {
    /// The levels that it has an interest in.
    names: SortedMap<Arc<str>, ()>,
    /// In the order of their numbers.
    asks: Vec<Ask>,
    /// The number of the last that its link has been given.
    last_sent: u64,
}

#[derive(Debug, Default)]
pub(crate) struct LevelRoster {
    loads: SortedMap<LevelId, Load>,
    ids: HashMap<Arc<str>, LevelId>,
    interests: HashMap<Arc<str>, SortedMap<PartyId, Interest>>,
    parties: HashMap<PartyId, PartyLevels>,
    last_load: u64,
    last_ask: u64,
    effects: VecDeque<LevelEffect>,
}

impl LevelRoster {
    #[inline]
    pub(in crate::session) fn poll_effect(&mut self) -> Option<LevelEffect> {
        self.effects.pop_front()
    }

    // Questions.

    /// In the order that they were loaded.
    pub(crate) fn all(&self) -> impl ExactSizeIterator<Item = &Level> {
        self.loads.values().map(|load| &load.level)
    }

    pub(crate) fn get(&self, id: LevelId) -> Option<&Level> {
        self.loads.get(&id).map(|load| &load.level)
    }

    pub(crate) fn find(&self, name: &str) -> Option<&Level> {
        self.get(*self.ids.get(name)?)
    }

    fn finished(&self, name: &str) -> Option<&Level> {
        Some(&self.loads.get(self.ids.get(name)?).filter(|load| load.is_finished)?.level)
    }

    fn interest(&self, party: PartyId, name: &str) -> Option<Interest> {
        self.interests.get(name)?.get(&party).copied()
    }

    pub(crate) fn has(&self, party: PartyId, id: LevelId) -> bool {
        self.loads.get(&id).is_some_and(|load| match party.is_local() {
            true => load.is_finished,
            false => self.interest(party, &load.level.name) == Some(Interest::Has),
        })
    }

    pub(crate) fn held_by(&self, party: PartyId) -> impl Iterator<Item = &Level> {
        let local = party.is_local().then(|| self.all()).into_iter().flatten();
        let names = self.parties.get(&party).into_iter().flat_map(|party| party.names.keys());
        let candidates = local.chain(names.filter_map(|name| self.find(name)));
        candidates.filter(move |level| self.has(party, level.id))
    }

    /// The remote parties that have a level.
    pub(crate) fn holders(&self, id: LevelId) -> impl Iterator<Item = PartyId> {
        let interests = self.get(id).and_then(|level| self.interests.get(&level.name));
        let held =
            interests.into_iter().flat_map(SortedMap::iter).filter(|(_, it)| **it == Interest::Has);
        held.map(|(&party, _)| party)
    }

    /// Why a party lacks a level, to follow "which".
    pub(crate) fn describe_lack(&self, party: PartyId, name: &str) -> &'static str {
        match self.interest(party, name) {
            _ if self.finished(name).is_none() => "the server has not finished loading",
            None => "its client has not asked for",
            Some(_) => "its client has not finished loading",
        }
    }

    pub(in crate::session) fn table_entries(&self) -> usize {
        self.loads.len() + self.interests.len() + self.parties.len()
    }

    // What the game does.

    /// Returns the new load, unless the level is loaded already.
    pub(crate) fn load(&mut self, name: &str) -> Result<Option<Level>, Error> {
        check_name(name)?;
        if self.ids.contains_key(name) {
            return Ok(None);
        }
        let (count, limit) = (self.last_load as u32 as usize, u32::MAX as usize - 1);
        Error::unless_within("the count of loads of levels", count, limit)?;
        self.last_load += 1;
        let level = Level { id: LevelId::new(self.last_load), name: name.into() };
        self.begin(&level);
        Ok(Some(level))
    }

    fn begin(&mut self, level: &Level) {
        info!(?level, "a level begins");
        self.ids.insert(level.name.clone(), level.id);
        self.loads.insert(
            level.id,
            Load {
                level: level.clone(),
                is_finished: false,
                #[cfg(feature = "save")]
                is_restored: false,
            },
        );
    }

    pub(crate) fn finish(&mut self, id: LevelId) {
        let Some(load) = self.loads.get_mut(&id).filter(|load| !load.is_finished) else { return };
        load.is_finished = true;
        self.effects.push_back(LevelEffect::Gained(PartyId::LOCAL, load.level.clone()));
        for (&party, interest) in
            self.interests.get_mut(&load.level.name).into_iter().flat_map(SortedMap::iter_mut)
        {
            *interest = Interest::Offered;
            self.effects.push_back(offer(party, &load.level));
        }
    }

    /// Returns the load that has ended, if there was one.
    pub(crate) fn unload(&mut self, name: &str) -> Option<Level> {
        let Load { level, is_finished, .. } = self.loads.remove(&self.ids.remove(name)?)?;
        info!(?level, "a level ends");
        // Those that have been offered nothing go on waiting.
        let offered =
            self.interests.get(name).filter(|_| is_finished).into_iter().flat_map(SortedMap::iter);
        for party in Vec::from_iter(offered.map(|(&party, _)| party)) {
            self.release(party, name);
        }
        Some(level)
    }

    /// Takes the place of what was asked before about this level. See [`send_asks`](Self::send_asks).
    pub(in crate::session) fn ask(
        &mut self,
        party: PartyId,
        (name, is_wanted): (&str, bool),
        limit: usize,
    ) -> Result<(), Error> {
        check_name(name)?;
        let asks = &mut self.parties.entry(party).or_default().asks;
        let others = asks.iter().filter(|ask| ask.holds_room && *ask.name != *name).count();
        if is_wanted {
            Error::unless_within(LEVEL_COUNT, others + 1, limit)?;
        }
        asks.retain(|ask| *ask.name != *name);
        // Levels with made-up names come and go without end, so the oldest spent ask is forgotten.
        if asks.len() >= limit.saturating_mul(2)
            && let Some(oldest) = asks.iter().position(|ask| !ask.holds_room)
        {
            asks.remove(oldest);
        }
        self.last_ask += 1;
        asks.push(Ask {
            name: name.into(),
            number: self.last_ask,
            is_wanted,
            holds_room: is_wanted,
        });
        Ok(())
    }

    // What the session does.

    /// Tells a party that has joined the map what it has yet to be asked on this link.
    pub(in crate::session) fn send_asks(&mut self, id: PartyId) {
        let Some(party) = self.parties.get_mut(&id) else { return };
        let unsent = party.asks.partition_point(|ask| ask.number <= party.last_sent);
        for &Ask { ref name, number, is_wanted, .. } in &party.asks[unsent..] {
            party.last_sent = number;
            let notice = LevelNotice::Ask { name: name.to_string(), number, is_wanted };
            self.effects.push_back(LevelEffect::Tell(id, notice));
        }
    }

    /// What was asked of a client holds for the link on which it resumes.
    pub(in crate::session) fn resume(&mut self, from: PartyId, to: PartyId) {
        // A restored host resumes at the authority, which has every level.
        let party = self.parties.get(&from).filter(|_| !to.is_local());
        if let Some(asks) = party.map(|party| party.asks.clone()) {
            self.parties.entry(to).or_default().asks = asks;
        }
    }

    /// A player has moved to another machine, which is asked to load what its last one was.
    pub(in crate::session) fn follow(&mut self, from: PartyId, to: PartyId, limit: usize) {
        let asks = self.parties.get(&from).filter(|_| !to.is_local()).map(|it| it.asks.clone());
        for ask in asks.into_iter().flatten().filter(|ask| ask.holds_room) {
            if let Err(error) = self.ask(to, (&ask.name, true), limit) {
                tracing::warn!(%error, level = &*ask.name, "a level cannot follow its player");
            }
        }
    }

    /// Ends every load, interest and ask with the map. Clients need no word of that.
    pub(in crate::session) fn travel(&mut self) {
        *self = Self { last_load: self.last_load, last_ask: self.last_ask, ..Self::default() };
    }

    pub(in crate::session) fn forget(&mut self, party: PartyId) {
        for (name, ()) in self.parties.remove(&party).into_iter().flat_map(|party| party.names) {
            self.end_interest(party, &name);
        }
    }

    // Saves.

    #[cfg(feature = "save")]
    pub(crate) fn is_restored(&self, id: LevelId) -> bool {
        self.loads.get(&id).is_some_and(|load| load.is_restored)
    }

    #[cfg(feature = "save")]
    pub(in crate::session) fn unfinished(&self) -> Vec<LevelId> {
        let loads = self.loads.values().filter(|load| !load.is_finished && !load.is_restored);
        loads.map(|load| load.level.id).collect()
    }

    #[cfg(feature = "save")]
    pub(in crate::session) fn restore(&mut self, levels: &[Level], unfinished: &[LevelId]) {
        let unfinished = foldhash::HashSet::from_iter(unfinished);
        for level in levels {
            self.begin(level);
            let load = self.loads.get_mut(&level.id).expect("it has just begun");
            load.is_restored = !unfinished.contains(&level.id);
        }
    }

    /// Has it number its loads and its asks from after these.
    #[cfg(feature = "save")]
    pub(in crate::session) fn count_from(&mut self, last_load: u64, last_ask: u64) {
        (self.last_load, self.last_ask) = (last_load, last_ask);
    }

    #[cfg(feature = "save")]
    pub(in crate::session) fn asks(&self, party: PartyId) -> &[Ask] {
        self.parties.get(&party).map_or(&[], |party| &party.asks)
    }

    #[cfg(feature = "save")]
    pub(in crate::session) fn restore_asks(&mut self, party: PartyId, asks: Vec<Ask>) {
        self.parties.entry(party).or_default().asks = asks;
    }

    // What clients say.

    /// An error ends the connection.
    pub(in crate::session) fn hear(
        &mut self,
        party: PartyId,
        report: LevelReport,
        limit: usize,
    ) -> Result<(), LeaveReason> {
        debug!(party = party.0, ?report, "a client speaks of a level");
        let (LevelReport::Want { name, .. }
        | LevelReport::Have { name }
        | LevelReport::Drop { name }) = &report;
        check_name(name).map_err(LeaveReason::violation)?;
        let level = self.finished(name).cloned();
        match (&report, self.interest(party, name), level) {
            (&LevelReport::Want { holding, .. }, None, level) => {
                self.begin_interest(party, name.as_str().into(), (holding, level), limit)?
            }
            // These have crossed the release.
            (_, None, _) => {}
            (LevelReport::Have { .. }, Some(Interest::Offered), Some(level)) => {
                self.interests.entry(level.name.clone()).or_default().insert(party, Interest::Has);
                self.effects.push_back(LevelEffect::Gained(party, level));
            }
            (LevelReport::Drop { .. }, Some(interest), level) => {
                self.release(party, name);
                let asks = self.parties.entry(party).or_default().asks.iter_mut();
                asks.filter(|ask| *ask.name == **name).for_each(|ask| ask.holds_room = false);
                let held = level.filter(|_| interest == Interest::Has);
                self.effects.extend(held.map(|level| LevelEffect::Lost(party, level)));
            }
            _ => return Err(LeaveReason::violation("a word about a level out of turn")),
        }
        Ok(())
    }

    fn begin_interest(
        &mut self,
        party: PartyId,
        name: Arc<str>,
        (holding, level): (Option<u64>, Option<Level>),
        limit: usize,
    ) -> Result<(), LeaveReason> {
        let names = &mut self.parties.entry(party).or_default().names;
        Error::unless_within(LEVEL_COUNT, names.len() + 1, limit)
            .map_err(LeaveReason::violation)?;
        names.insert(name.clone(), ());
        let interest = if level.is_some() { Interest::Offered } else { Interest::Waiting };
        self.interests.entry(name.clone()).or_default().insert(party, interest);
        match (holding, level) {
            (None, level) => self.effects.extend(level.map(|level| offer(party, &level))),
            (Some(held), Some(level)) if held == level.id.get() => {}
            (Some(_), _) => self.release(party, &name),
        }
        Ok(())
    }

    fn release(&mut self, party: PartyId, name: &str) {
        self.parties.entry(party).or_default().names.remove(name);
        self.end_interest(party, name);
        let notice = LevelNotice::Released { name: name.into() };
        self.effects.push_back(LevelEffect::Tell(party, notice));
    }

    fn end_interest(&mut self, party: PartyId, name: &str) {
        let Some(parties) = self.interests.get_mut(name) else { return };
        parties.remove(&party);
        if parties.is_empty() {
            self.interests.remove(name);
            repnet_netcore::memory::shrink_map_if_sparse(&mut self.interests);
        }
    }
}

fn offer(party: PartyId, level: &Level) -> LevelEffect {
    let (name, level) = (level.name.to_string(), level.id.get());
    LevelEffect::Tell(party, LevelNotice::Offer { name, level })
}
