use super::columns::ColumnId;
use super::life::{Life, Transition};
use foldhash::HashMap;
use repnet_netcore::memory::{shrink_if_sparse, shrink_map_if_sparse};
use repnet_netcore::{ActorId, ActorIndex, ActorOrigin, Issuer};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::{Index, IndexMut};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Settings: u8 {
        const OUTLIVES_PLAYER = 1;
        const MARKED_AUTONOMOUS = 1 << 1;
        /// A player's controller, or the pawn that one possesses.
        const PLAYER_DRIVEN = 1 << 2;
        /// The game has set its priority, so possession leaves that alone.
        const OWN_PRIORITY = 1 << 3;
        /// The game has set what its conditions depend on. Few have, and this saves looking.
        const HAS_AUDIENCE = 1 << 4;
        /// It comes from a save, and has not been given a sub-object since.
        const RESTORED = 1 << 5;
    }
}

impl Settings {
    /// Whether the actor is autonomous on its owner's client.
    #[inline]
    pub(crate) fn is_autonomous(self) -> bool {
        self.intersects(Self::MARKED_AUTONOMOUS | Self::PLAYER_DRIVEN)
    }
}

/// What an actor belongs to, which decides what travel and relevancy do to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    /// The map, on which it was spawned at run time.
    Spawned,
    /// The map, in which it was placed under a name.
    Placed,
    /// This machine's display, which outlives a map.
    Machine,
}

/// Which queued events may name an actor, and so keep its row from being freed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Events {
    None,
    /// Calls that run on this machine.
    Calls,
    /// Its spawn, its changes and its removal too.
    All,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub(crate) id: ActorId,
    /// The component that it was spawned with.
    pub(crate) kind: ColumnId,
    pub(crate) home: Home,
    pub(crate) events: Events,
    pub(crate) settings: Settings,
    life: Life,
}

impl Row {
    #[inline]
    pub(crate) fn life(&self) -> Life {
        self.life
    }
}

/// The table of actors, and the way from an id to its row.
#[derive(Debug)]
pub(crate) struct Actors {
    rows: Vec<Row>,
    /// The lowest goes first, so that every table by row can shrink after a burst.
    vacant: BinaryHeap<Reverse<ActorIndex>>,
    /// By row, how many ids have been made for it. `None` where spawned ids are made elsewhere, and
    /// so do not hold their own row.
    generations: Option<Vec<u32>>,
    issuer: Issuer,
    /// The rows of all ids that do not hold their own, from when the game is first shown them.
    named: HashMap<ActorId, ActorIndex>,
    live: usize,
    /// The actor that is leaving in the event being handled. It reads as it was until the next poll.
    leaving: Option<ActorIndex>,
}

impl Actors {
    pub(super) fn new(makes_ids: bool) -> Self {
        Self {
            rows: Vec::new(),
            vacant: BinaryHeap::new(),
            generations: makes_ids.then(Vec::new),
            issuer: Issuer::FIRST,
            named: HashMap::default(),
            live: 0,
            leaving: None,
        }
    }

    /// Adds an actor that is [arriving](Life::Arriving). With no `id` it gets a new one.
    pub(crate) fn add(&mut self, id: Option<ActorId>, kind: ColumnId, home: Home) -> ActorIndex {
        let (events, settings, life) = (Events::None, Settings::empty(), Life::Vacant);
        let mut row = Row { id: ActorId::default(), kind, home, events, settings, life };
        let index = self.vacant.pop().map(|lowest| lowest.0).unwrap_or_else(|| {
            self.rows.push(row);
            ActorIndex::new(self.rows.len() as u32 - 1)
        });
        assert_eq!(self[index].life, Life::Vacant, "{index} was on the list of vacant rows");
        row.id = id.unwrap_or_else(|| self.new_id(index));
        self[index] = row;
        self.advance(index, Transition::Spawn);
        index
    }

    fn new_id(&mut self, index: ActorIndex) -> ActorId {
        let generations = self.generations.as_mut().expect("a client is given every id");
        generations.resize(generations.len().max(index.row() + 1), 0);
        generations[index.row()] += 1;
        // Past an issuer's last row, relevancy refuses the actor before its id is shown.
        ActorId::spawned_by(self.issuer, index, generations[index.row()]).unwrap_or_default()
    }

    pub(crate) fn issuer(&self) -> Issuer {
        self.issuer
    }

    /// Fills an empty table with actors that are arriving, and returns their rows. New ids are `issuer`'s.
    ///
    /// Each gets the row that its id names, where it is quickest to find, unless that would leave
    /// the table mostly empty.
    #[cfg(feature = "save")]
    pub(crate) fn restore(
        &mut self,
        issuer: Issuer,
        actors: &[(ActorId, ColumnId, Home)],
    ) -> Vec<ActorIndex> {
        let Some(&(_, kind, home)) = actors.first() else {
            self.issuer = issuer;
            return Vec::new();
        };
        let (events, settings, life) = (Events::None, Settings::empty(), Life::Vacant);
        let vacant = Row { id: ActorId::default(), kind, home, events, settings, life };
        let mut is_taken = vec![false; 2 * actors.len()];
        let mut take =
            |row: usize| is_taken.get_mut(row).is_some_and(|it| !std::mem::replace(it, true));
        let own = actors.iter().map(|&(id, ..)| self.own_row(id).filter(|own| take(own.row())));
        let (own, mut others) = (Vec::from_iter(own), (0..).filter(|&row| take(row as usize)));
        let other = |own: Option<_>| own.or_else(|| others.next().map(ActorIndex::new));
        let rows = Vec::from_iter(own.into_iter().filter_map(other));
        self.rows = vec![vacant; rows.iter().max().map_or(0, |last| last.row() + 1)];
        for (&index, &(id, kind, home)) in rows.iter().zip(actors) {
            self[index] = Row { id, kind, home, ..vacant };
            self.advance(index, Transition::Spawn);
        }
        let unused = self.rows_from(0).filter(|(_, row)| row.life == Life::Vacant);
        (self.vacant, self.issuer) = (unused.map(|(index, _)| Reverse(index)).collect(), issuer);
        rows
    }

    /// Has a placed actor's id lead to its row again, after a stand-in has borrowed that.
    #[cfg(feature = "save")]
    pub(crate) fn give_back_id(&mut self, id: ActorId, index: ActorIndex) {
        if self.rows.get(index.row()).is_some_and(|row| row.id == id) {
            self.named.insert(id, index);
        }
    }

    /// The one place where a [`Life`] changes.
    pub(crate) fn advance(&mut self, index: ActorIndex, transition: Transition) {
        let Row { id, life: before, .. } = self[index];
        let Some(after) = before.after(transition) else {
            return debug_assert!(false, "{id} is {before:?}, and cannot {transition:?}");
        };
        self[index].life = after;
        self.live = self.live + usize::from(after.is_live()) - usize::from(before.is_live());
        if after == Life::Vacant {
            self.vacate(index);
        } else if before == Life::Arriving && self.own_row(id) != Some(index) {
            self.named.insert(id, index);
        }
    }

    fn vacate(&mut self, index: ActorIndex) {
        let id = std::mem::take(&mut self[index].id);
        if self.own_row(id) != Some(index) && self.named.get(&id) == Some(&index) {
            self.named.remove(&id);
        }
        if !self.is_retired(index.row()) {
            self.vacant.push(Reverse(index));
        }
    }

    /// A row that has run out of ids is never used again.
    fn is_retired(&self, row: usize) -> bool {
        let used = self.generations.as_ref().and_then(|all| all.get(row));
        used.is_some_and(|used| {
            ActorId::spawned_by(self.issuer, ActorIndex::new(0), used + 1).is_none()
        })
    }

    /// Gives up the vacant rows at the end, and returns how many rows are left. Their generations
    /// stay, so that no id comes twice.
    pub(super) fn trim(&mut self) -> usize {
        let is_kept = |&row: &usize| self.rows[row].life != Life::Vacant || self.is_retired(row);
        let rows = (0..self.rows.len()).rfind(is_kept).map_or(0, |last| last + 1);
        if rows < self.rows.len() / 2 {
            self.rows.truncate(rows);
            let mut vacant = std::mem::take(&mut self.vacant).into_vec();
            vacant.retain(|index| index.0.row() < rows);
            shrink_if_sparse(&mut vacant);
            shrink_if_sparse(&mut self.rows);
            self.vacant = vacant.into();
        }
        shrink_map_if_sparse(&mut self.named);
        self.rows.len()
    }

    /// The row of an actor, even one that is going.
    #[inline]
    pub(crate) fn find(&self, id: ActorId) -> Option<ActorIndex> {
        self.find_row(id).filter(|(_, row)| row.life != Life::Vacant).map(|(index, _)| index)
    }

    /// The row of an actor that the game can change.
    #[inline]
    pub(crate) fn find_live(&self, id: ActorId) -> Option<ActorIndex> {
        self.find_row(id).filter(|(_, row)| row.life.is_live()).map(|(index, _)| index)
    }

    /// The row of an actor that the game can read.
    #[inline(always)]
    pub(crate) fn find_readable(&self, id: ActorId) -> Option<ActorIndex> {
        let (index, row) = self.find_row(id)?;
        (row.life.is_live() || self.leaving == Some(index)).then_some(index)
    }

    #[inline]
    fn find_row(&self, id: ActorId) -> Option<(ActorIndex, &Row)> {
        let at = |index: ActorIndex| {
            Some((index, self.rows.get(index.row()).filter(|row| row.id == id)?))
        };
        self.own_row(id).and_then(at).or_else(|| at(*self.named.get(&id)?))
    }

    #[inline]
    fn own_row(&self, id: ActorId) -> Option<ActorIndex> {
        match id.origin() {
            ActorOrigin::Spawned { index, .. } if self.generations.is_some() => Some(index),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn leaving(&self) -> Option<ActorIndex> {
        self.leaving
    }

    #[inline]
    pub(crate) fn set_leaving(&mut self, actor: Option<ActorIndex>) {
        self.leaving = actor;
    }

    /// Whether it has gone stale, so that what it last was to this client no longer holds.
    pub(crate) fn has_lapsed(&self, actor: ActorIndex) -> bool {
        let life = self[actor].life;
        life == Life::StaleGoing || (life == Life::Stale && self.leaving != Some(actor))
    }

    /// Lets the game read an actor until the next poll, if it has been destroyed.
    #[inline]
    pub(crate) fn keep_readable(&mut self, id: ActorId) {
        if let Some(index) = self.find(id).filter(|&index| !self[index].life.is_live()) {
            self.leaving = Some(index);
        }
    }

    /// Every row from `first` on, in use or not.
    pub(crate) fn rows_from(&self, first: usize) -> impl Iterator<Item = (ActorIndex, &Row)> {
        let first = first.min(self.rows.len());
        (first as u32..).map(ActorIndex::new).zip(&self.rows[first..])
    }

    pub(crate) fn live(&self) -> impl Iterator<Item = (ActorIndex, &Row)> {
        self.rows_from(0).filter(|(_, row)| row.life.is_live())
    }

    #[inline]
    pub(crate) fn live_id(&self, index: ActorIndex) -> Option<ActorId> {
        self.rows.get(index.row()).filter(|row| row.life.is_live()).map(|row| row.id)
    }

    /// Whether a row has an actor that stops replicating with this tick.
    pub(crate) fn is_closing(&self, index: ActorIndex) -> bool {
        self.rows.get(index.row()).is_some_and(|row| row.life.is_closing())
    }

    pub(crate) fn live_count(&self) -> usize {
        self.live
    }

    pub(super) fn table_entries(&self) -> usize {
        self.rows.len() - self.vacant.len() + self.named.len()
    }
}

impl Index<ActorIndex> for Actors {
    type Output = Row;

    #[inline]
    fn index(&self, index: ActorIndex) -> &Row {
        &self.rows[index.row()]
    }
}

impl IndexMut<ActorIndex> for Actors {
    #[inline]
    fn index_mut(&mut self, index: ActorIndex) -> &mut Row {
        &mut self.rows[index.row()]
    }
}
