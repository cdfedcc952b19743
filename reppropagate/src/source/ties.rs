//! Which actors' changes belong together.

use super::ActorSet;
use super::actors::Actors;
use super::row::Row;
use crate::wire::Stamp;
use repnet_netcore::ActorId;
use repnet_netcore::memory::{Peak, shrink_map_if_sparse};
use smallvec::SmallVec;
use std::collections::HashMap;
use std::ops::Range;

/// The most actors that one call can tie. Ties that overlap merge, and may grow past it.
pub const MAX_TIED_ACTORS: usize = 256;

type Map<K, V> = HashMap<K, V, foldhash::fast::FixedState>;

/// A row can have another actor by the time that a connection is done with a tie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Member {
    pub(crate) row: u32,
    pub(crate) id: ActorId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct LastingId(u64);

/// An update rate, in turns per 2^32 ticks, and the row whose phase the turns have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Pace {
    pub(super) rate: u32,
    pub(super) row: u32,
}

impl Pace {
    pub(super) fn of(actors: &Actors, row: u32) -> Self {
        let rated = Some(&actors.rows[row as usize]).filter(|row| row.has(Row::RATED));
        let extra = rated.and_then(|row| actors.extras.get(row.extra));
        Self { rate: extra.map_or(u32::MAX, |extra| extra.rate), row }
    }

    fn fastest<'a>(actors: &Actors, members: impl Iterator<Item = &'a Member>) -> Self {
        members.map(|member| Self::of(actors, member.row)).max().unwrap_or_default()
    }
}

#[derive(Debug, Default)]
struct Lasting {
    members: Vec<Member>,
    /// The tick in which these very members were last made a fresh tie.
    announced: Stamp,
    /// Its pace, as of a tick.
    pace: (Stamp, Pace),
}

/// A *fresh* tie binds the changes of the last tick, and a *lasting* one those of every tick. The
/// start and the end of a lasting tie are fresh ties too, which is how senders hear of them.
#[derive(Debug, Default)]
pub(crate) struct Ties {
    fresh_members: Vec<Member>,
    fresh: Vec<Range<usize>>,
    /// The places in `fresh` of each member's ties.
    fresh_of: Map<ActorId, SmallVec<[u32; 2]>>,
    fresh_rows: ActorSet,
    /// The last tick that had a fresh tie.
    pub(crate) latest: Stamp,
    /// No two share an actor.
    lasting: Map<LastingId, Lasting>,
    lasting_of: Map<ActorId, LastingId>,
    last_id: u64,
    /// Despawned members of lasting ties, which senders may need until the next tick.
    gone: Vec<ActorId>,
    /// By row, the pace at which a change that was tied for one tick waits for its turn.
    borrowed: Map<u32, Pace>,
    peak: Peak,
}

impl Ties {
    pub(crate) fn fresh(&self) -> impl Iterator<Item = &[Member]> {
        self.fresh.iter().map(|tie| &self.fresh_members[tie.clone()])
    }

    #[inline]
    pub(crate) fn fresh_member_count(&self) -> usize {
        self.fresh_members.len()
    }

    pub(crate) fn fresh_rows(&self) -> &ActorSet {
        &self.fresh_rows
    }

    pub(crate) fn fresh_places_of(&self, actor: ActorId) -> &[u32] {
        self.fresh_of.get(&actor).map_or(&[], |places| places)
    }

    pub(crate) fn fresh_at(&self, place: u32) -> &[Member] {
        &self.fresh_members[self.fresh[place as usize].clone()]
    }

    #[inline]
    pub(crate) fn lasting_of(&self, actor: ActorId) -> Option<LastingId> {
        if self.lasting_of.is_empty() { None } else { self.lasting_of.get(&actor).copied() }
    }

    pub(super) fn all_lasting(&self) -> impl Iterator<Item = &[Member]> {
        self.lasting.values().map(|lasting| &lasting.members[..])
    }

    pub(crate) fn members(&self, tie: LastingId) -> &[Member] {
        self.lasting.get(&tie).map_or(&[], |lasting| &lasting.members)
    }

    #[inline]
    pub(super) fn begin(&mut self, now: Stamp) {
        if !self.fresh.is_empty() {
            self.peak.note(size_of_val(&*self.fresh_members));
            self.fresh_members.drain(..).for_each(|old| self.fresh_rows.remove(old.row));
            self.fresh.clear();
            self.fresh_of.clear();
        }
        if !self.gone.is_empty() {
            let gone = std::mem::take(&mut self.gone);
            self.untie(now, &gone);
        }
    }

    pub(super) fn tie(&mut self, now: Stamp, members: &[Member]) {
        let (place, start) = (self.fresh.len() as u32, self.fresh_members.len());
        for &member in members {
            self.fresh_members.push(member);
            self.fresh_of.entry(member.id).or_default().push(place);
            self.fresh_rows.grow(member.row as usize + 1);
            self.fresh_rows.insert(member.row);
        }
        self.fresh.push(start..self.fresh_members.len());
        self.latest = now;
    }

    /// Makes one lasting tie of these actors and of those that they are in.
    pub(super) fn keep_tied(&mut self, now: Stamp, members: &[Member]) {
        self.tie(now, members);
        let earlier = members.iter().filter_map(|member| self.lasting_of(member.id));
        let tie = earlier.max_by_key(|&tie| self.members(tie).len()).unwrap_or_else(|| {
            self.last_id += 1;
            LastingId(self.last_id)
        });
        let mut all = self.lasting.remove(&tie).unwrap_or_default().members;
        for &member in members {
            let joining = match self.lasting_of(member.id) {
                Some(other) => self.lasting.remove(&other).unwrap_or_default().members,
                None => vec![member],
            };
            self.lasting_of.extend(joining.iter().map(|member| (member.id, tie)));
            all.extend(joining);
        }
        self.keep(tie, Lasting { members: all, ..Lasting::default() });
    }

    /// Takes these actors out of their lasting ties, which still bind this tick's changes.
    pub(super) fn untie(&mut self, now: Stamp, actors: &[ActorId]) {
        let mut ties = Vec::from_iter(actors.iter().filter_map(|id| self.lasting_of.remove(id)));
        ties.sort_unstable();
        ties.dedup();
        for tie in ties {
            let Some(mut lasting) = self.lasting.remove(&tie) else { continue };
            if std::mem::replace(&mut lasting.announced, now) != now {
                self.tie(now, &lasting.members);
            }
            lasting.members.retain(|member| self.lasting_of.contains_key(&member.id));
            self.keep(tie, lasting);
        }
    }

    /// Files a lasting tie, or ends it if it has nothing to bind.
    fn keep(&mut self, tie: LastingId, lasting: Lasting) {
        match lasting.members[..] {
            [] => {}
            [last] => _ = self.lasting_of.remove(&last.id),
            _ => _ = self.lasting.insert(tie, lasting),
        }
    }

    pub(super) fn despawn(&mut self, Member { row, id }: Member) {
        self.borrowed.remove(&row);
        self.gone.extend(self.lasting_of(id).map(|_| id));
    }

    /// Lets the waiting changes of this tick's ties go at the pace of each one's fastest member.
    #[inline]
    pub(super) fn lend_paces(&mut self, actors: &Actors) {
        for tie in &self.fresh {
            let members = &self.fresh_members[tie.clone()];
            let is_here = |member: &&Member| actors.has(member.row, member.id);
            let fastest = Pace::fastest(actors, members.iter().filter(is_here));
            for member in members.iter().filter(is_here) {
                let row = &actors.rows[member.row as usize];
                if row.has(Row::RATED) && row.has(Row::QUEUED) {
                    let pace = self.borrowed.entry(member.row).or_default();
                    *pace = fastest.max(*pace);
                }
            }
        }
    }

    /// The pace of an actor that has been in a tie.
    pub(super) fn pace(&mut self, actors: &Actors, row: u32, now: Stamp) -> Pace {
        let own = Pace::of(actors, row).max(self.borrowed.get(&row).copied().unwrap_or_default());
        let tie = self.lasting_of(actors.names[row as usize].id);
        let Some(lasting) = tie.and_then(|tie| self.lasting.get_mut(&tie)) else { return own };
        if lasting.pace.0 != now {
            lasting.pace = (now, Pace::fastest(actors, lasting.members.iter()));
        }
        own.max(lasting.pace.1)
    }

    pub(super) fn return_pace(&mut self, row: u32) {
        self.borrowed.remove(&row);
    }

    pub(super) fn end_period(&mut self) {
        if let Some(trim) = self.peak.end_period(size_of_val(&*self.fresh_members)) {
            trim.vec(&mut self.fresh_members);
            trim.vec(&mut self.fresh);
            trim.map(&mut self.fresh_of);
            let last_row = self.fresh_members.iter().map(|member| member.row as usize).max();
            self.fresh_rows.truncate(last_row.map_or(0, |last| last + 1));
        }
        shrink_map_if_sparse(&mut self.lasting);
        shrink_map_if_sparse(&mut self.lasting_of);
        shrink_map_if_sparse(&mut self.borrowed);
    }

    pub(super) fn table_entries(&self) -> usize {
        self.lasting.len() + self.lasting_of.len() + self.gone.len() + self.borrowed.len()
    }
}
