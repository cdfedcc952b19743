//! A client's copies as the wire has left them. The game's view of each is its
//! [`Life`](crate::store::Life), which catches up as events are polled.
//!
//! ```text
//!             ┌─named as ending─► Awaited
//!             │                      │ spawn
//!   place ─► Idle ──────spawn──────► ▼ ──link lost──► Orphaned
//!             ▲                    Open ◄────spawn────── │
//!             └─placed, and no longer relevant─┤         │
//!                                              ▼         ▼
//!                                    any other removal: Ended
//! ```

use crate::session::Visit;
use foldhash::{HashMap, HashSet};
use repnet_netcore::memory::{shrink_if_sparse, shrink_map_if_sparse};
use repnet_netcore::sorted;
use repnet_netcore::{ActorId, ActorIndex, ActorOrigin, DecodeError, Tick};
use repnet_relevancy::LevelId;
use repnet_reppropagate::{Facts, Removal};
use smallvec::SmallVec;

/// A map has no more placed actors than this, so a server cannot name more as destroyed.
const MAX_DESTROYED: usize = 1 << 22;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Channel {
    /// A placed actor that the server may yet send, or no copy at all.
    #[default]
    Idle,
    /// A placed actor of an earlier map, whose end is on its way.
    Awaited,
    Open,
    /// It was open when the link was lost, and has not been sent since.
    Orphaned,
    /// Its last removal is queued.
    Ended,
}

/// What came with an actor's last update.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Received {
    pub(crate) tick: Tick,
    pub(crate) rested_until: Tick,
    pub(crate) facts: Facts,
}

/// [`Received`] is spelled out, as an `Option` of it would make this a third larger.
#[derive(Clone, Copy, Debug, Default)]
struct Copy {
    tick: Tick,
    rested_until: Tick,
    facts: Facts,
    has_state: bool,
    channel: Channel,
}

/// When the game placed an actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Placement {
    pub(super) visit: Visit,
    pub(super) level: Option<LevelId>,
    /// The count of receives until then.
    pub(super) receives: u64,
}

/// The copy of a placed actor. It keeps its row however often it comes and goes, since the game may
/// place it at any time.
#[derive(Debug)]
struct Placed {
    row: ActorIndex,
    placement: Option<Placement>,
    /// Admits each field that any of its updates could have brought.
    granted: Option<Facts>,
}

#[derive(Debug, Default)]
pub(super) struct Copies {
    by_row: Vec<Copy>,
    placed: HashMap<ActorId, Placed>,
    orphans: HashMap<ActorId, ActorIndex>,
    /// The open copies that a tied change has taken away, with the reason of the removal to come.
    partings: HashMap<ActorIndex, Removal>,
    /// The row of each removal that the game has yet to poll. An id that came again after its end
    /// has more than one row.
    removals: HashMap<ActorId, SmallVec<[ActorIndex; 2]>>,
    /// The placed actors of this map, and of the levels here, that the server has destroyed.
    destroyed: HashSet<ActorId>,
}

impl Copies {
    /// Starts the record of a new row.
    pub(super) fn add(&mut self, id: ActorId, row: ActorIndex) {
        self.by_row.resize(self.by_row.len().max(row.row() + 1), Copy::default());
        if id.origin() == ActorOrigin::Placed {
            // Only a replay that is sought back brings an actor again while its end is queued.
            let placement = self.placement(id);
            self.placed.insert(id, Placed { row, placement, granted: None });
        }
    }

    pub(super) fn forget(&mut self, id: ActorId, row: ActorIndex) {
        let forgotten = self.by_row.get_mut(row.row()).map(std::mem::take).unwrap_or_default();
        debug_assert!(
            matches!(forgotten.channel, Channel::Idle | Channel::Ended),
            "{id} is in use"
        );
        if self.placed_row(id) == Some(row) {
            self.placed.remove(&id);
        }
    }

    #[inline]
    pub(super) fn received(&self, row: ActorIndex) -> Option<Received> {
        let &Copy { tick, rested_until, facts, .. } =
            self.by_row.get(row.row()).filter(|copy| copy.has_state)?;
        Some(Received { tick, rested_until, facts })
    }

    #[inline]
    pub(super) fn receive(
        &mut self,
        row: ActorIndex,
        Received { tick, rested_until, facts }: Received,
    ) {
        self.by_row[row.row()] =
            Copy { tick, rested_until, facts, has_state: true, channel: Channel::Open };
    }

    #[inline]
    pub(super) fn row_count(&self) -> usize {
        self.by_row.len()
    }

    pub(super) fn channel(&self, row: ActorIndex) -> Channel {
        self.by_row.get(row.row()).map_or(Channel::Idle, |copy| copy.channel)
    }

    pub(super) fn open(&mut self, row: ActorIndex) {
        self.by_row[row.row()].channel = Channel::Open;
    }

    /// The game has seen the last of it.
    pub(super) fn end(&mut self, row: ActorIndex) {
        self.by_row[row.row()].channel = Channel::Ended;
    }

    pub(super) fn await_end(&mut self, id: ActorId) {
        if let Some(row) = self.placed_row(id).filter(|&row| self.channel(row) == Channel::Idle) {
            self.by_row[row.row()].channel = Channel::Awaited;
        }
    }

    /// Notes a removal that is about to be queued, and returns its true reason.
    pub(super) fn close(&mut self, id: ActorId, row: ActorIndex, reason: Removal) -> Removal {
        debug_assert_ne!(self.channel(row), Channel::Ended, "{id} would end twice");
        if !self.partings.is_empty() {
            self.partings.remove(&row);
            shrink_map_if_sparse(&mut self.partings);
        }
        let is_out = reason == Removal::OutOfRelevancy;
        let reason =
            if is_out && self.destroyed.contains(&id) { Removal::Destroyed } else { reason };
        let may_return = reason == Removal::OutOfRelevancy && id.origin() == ActorOrigin::Placed;
        self.by_row[row.row()].channel = if may_return { Channel::Idle } else { Channel::Ended };
        self.removals.entry(id).or_default().push(row);
        reason
    }

    /// Returns whether that is news.
    pub(super) fn part(&mut self, row: ActorIndex, reason: Removal) -> bool {
        self.partings.insert(row, reason).is_none()
    }

    pub(super) fn is_ending(&self, id: ActorId, row: ActorIndex) -> bool {
        self.partings.contains_key(&row)
            || self.has_removal(id) && self.channel(row) == Channel::Ended
    }

    pub(super) fn take_partings(&mut self) -> Vec<(ActorIndex, Removal)> {
        take_in_order(&mut self.partings)
    }

    /// Notes that a removal has been polled. Returns whether that row has another in the queue.
    pub(super) fn count_off_removal(&mut self, id: ActorId, row: ActorIndex) -> bool {
        let Some(mut rows) = self.removals.remove(&id) else { return false };
        if let Some(at) = rows.iter().position(|&removed| removed == row) {
            rows.swap_remove(at);
        }
        let has_another = rows.contains(&row);
        self.removals.extend((!rows.is_empty()).then_some((id, rows)));
        has_another
    }

    #[inline]
    pub(super) fn has_removal(&self, id: ActorId) -> bool {
        !self.removals.is_empty() && self.removals.contains_key(&id)
    }

    // Placed actors.

    pub(super) fn placed_row(&self, id: ActorId) -> Option<ActorIndex> {
        self.placed.get(&id).map(|placed| placed.row)
    }

    /// Notes the facts of an update that is a copy's first, or changes them.
    pub(super) fn grant(&mut self, id: ActorId, facts: Facts) {
        if let Some(placed) = self.placed.get_mut(&id) {
            placed.granted = Some(placed.granted.map_or(facts, |earlier| earlier.union(facts)));
        }
    }

    /// Admits the fields that the server has sent of a placed actor. `None` if it has sent nothing.
    pub(super) fn granted(&self, id: ActorId) -> Option<Facts> {
        self.placed.get(&id)?.granted
    }

    /// Whether nothing more is queued or coming for a placed actor.
    pub(super) fn is_at_rest(&self, id: ActorId, row: ActorIndex) -> bool {
        matches!(self.channel(row), Channel::Idle | Channel::Ended) && !self.has_removal(id)
    }

    pub(super) fn placement(&self, id: ActorId) -> Option<Placement> {
        self.placed.get(&id)?.placement
    }

    pub(super) fn place(&mut self, id: ActorId, placement: Placement) {
        self.placed.get_mut(&id).expect("it has a row").placement = Some(placement);
    }

    /// Undoes a placement, and returns its row.
    pub(super) fn unplace(&mut self, id: ActorId) -> Option<ActorIndex> {
        let placed = self.placed.get_mut(&id)?;
        placed.placement.take().map(|_| placed.row)
    }

    /// Undoes the placements of other visits. Returns every row that is then not placed, in order.
    pub(super) fn unplace_all_but(&mut self, visit: Visit) -> Vec<ActorIndex> {
        let unplace = |placed: &mut Placed| {
            placed.placement.take_if(|placement| placement.visit != visit);
            placed.placement.is_none().then_some(placed.row)
        };
        let mut rows = Vec::from_iter(self.placed.values_mut().filter_map(unplace));
        sorted::sort_in_place(&mut rows, Ord::cmp);
        rows
    }

    pub(super) fn is_destroyed(&self, id: ActorId) -> bool {
        self.destroyed.contains(&id)
    }

    /// In order of id.
    #[cfg(feature = "replay")]
    pub(super) fn destroyed(&self) -> std::collections::BTreeSet<ActorId> {
        self.destroyed.iter().copied().collect()
    }

    pub(super) fn note_destroyed(&mut self, id: ActorId) -> Result<(), DecodeError> {
        if self.destroyed.len() >= MAX_DESTROYED {
            return Err(DecodeError::Invalid("count of destroyed placed actors"));
        }
        self.destroyed.extend((id.origin() == ActorOrigin::Placed).then_some(id));
        Ok(())
    }

    pub(super) fn forget_destroyed(&mut self, ids: &[ActorId]) {
        ids.iter().for_each(|id| _ = self.destroyed.remove(id));
        if self.destroyed.len() < self.destroyed.capacity() / 8 {
            self.destroyed.shrink_to_fit();
        }
    }

    pub(super) fn reset_destroyed(&mut self, ids: &[ActorId]) {
        self.destroyed = ids.iter().copied().collect();
    }

    // Lost links.

    /// The rows with this channel.
    pub(super) fn with(&self, channel: Channel) -> Vec<ActorIndex> {
        let rows = (0..).map(ActorIndex::new).zip(&self.by_row);
        rows.filter(|(_, copy)| copy.channel == channel).map(|(row, _)| row).collect()
    }

    pub(super) fn orphan(&mut self, id: ActorId, row: ActorIndex) {
        self.by_row[row.row()].channel = Channel::Orphaned;
        self.orphans.insert(id, row);
    }

    pub(super) fn is_orphan(&self, id: ActorId) -> bool {
        self.orphans.contains_key(&id)
    }

    /// The caller opens or closes it.
    #[inline]
    pub(super) fn take_orphan(&mut self, id: ActorId) -> Option<ActorIndex> {
        if self.orphans.is_empty() { None } else { self.orphans.remove(&id) }
    }

    pub(super) fn take_orphans(&mut self) -> impl Iterator<Item = ActorIndex> + use<> {
        take_in_order(&mut self.orphans).into_iter().map(|(_, row)| row)
    }

    /// Gives back what a burst has left. No actor has a row from `rows` on.
    pub(super) fn trim(&mut self, rows: usize) {
        self.by_row.truncate(rows);
        shrink_if_sparse(&mut self.by_row);
        shrink_map_if_sparse(&mut self.placed);
        self.removals.shrink_to(rows);
    }

    /// A placed id's own entry lasts as long as its rows, which the store counts.
    pub(super) fn table_entries(&self) -> usize {
        self.orphans.len() + self.removals.len() + self.partings.len()
    }
}

fn take_in_order<K: Ord, V>(map: &mut HashMap<K, V>) -> Vec<(K, V)> {
    let mut entries = Vec::from_iter(std::mem::take(map));
    sorted::sort_by(&mut entries, |one, other| one.0.cmp(&other.0));
    entries
}
