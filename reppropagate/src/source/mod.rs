//! The authority's state, quantized once for all connections.

mod actor_set;
mod actors;
mod committed;
mod config;
mod extras;
mod first_seen;
mod history;
mod journal;
mod older;
mod oversize;
mod release;
mod row;
mod table;
mod ties;
mod view;
mod warning;
mod words;

pub(crate) use actor_set::ActorSet;
pub use committed::Committed;
pub use config::SourceConfig;
pub(crate) use release::Released;
pub use ties::MAX_TIED_ACTORS;
pub(crate) use ties::{LastingId, Member};
pub(crate) use view::{Audience, View};
pub use warning::Warning;

use crate::pairs::Pair;
use crate::reconcile::replace_entries;
use crate::shape::{Shape, ShapeId, Shapes, WordSpec};
use crate::wire::{Span, Stamp};
use crate::{Change, ComponentId, Condition, Facts, Registry, Replicate};
use actors::{Actors, Name};
use history::{History, Past};
use journal::{Journal, Scratch, Sink};
use older::OlderAudience;
use oversize::SizeCheck;
use repnet_netcore::memory::TRIM_TICKS;
use repnet_netcore::prefetch;
use repnet_netcore::{ActorId, ActorIndex, DecodeError, Tick};
use row::Row;
use smallvec::SmallVec;
use std::any::TypeId;
use std::fmt;
use std::sync::Arc;
use ties::Ties;
use warning::Warnings;

/// A component with no more words than this is packed on the stack.
const STACK_WORDS: usize = 64;
/// Tables grow to the largest row, so a wild one must not be taken at its word.
const MAX_ROWS: usize = 1 << 26;

const NO_TICK: &str = "no tick is open: call `begin` first";
const NO_ACTOR: &str = "the row has no actor: `spawn` it first";

/// The replicated state of every actor on the authority, and its recent past.
///
/// In each tick call [`begin`](Self::begin), [`capture`](Self::capture) the components that may
/// have changed, and [`commit`](Self::commit). Every [`Sender`](crate::Sender) then reads from
/// it, on any thread. An actor that is not captured costs nothing.
///
/// A change that makes no sense, such as a capture outside a tick, does nothing and raises a
/// [`Warning`].
pub struct Source {
    max_actor_bytes: usize,
    max_nesting: u32,
    actors: Actors,
    history: History,
    journal: Journal,
    pub(crate) released: Released,
    pub(crate) ties: Ties,
    warnings: Warnings,
    /// The words of a component too large to pack on the stack.
    packed: Vec<u32>,
    scratch: Scratch,
    /// The tick that is open, or else the last one.
    pub(crate) now: Stamp,
    committed: Stamp,
    pub(crate) commits: u64,
    /// Tells an encoder which source its cache belongs to.
    pub(crate) identity: Arc<()>,
}

/// A connection has the state from before a `span` of changes, when the words were `old`.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    pub(crate) span: Span,
    pub(crate) shape_id: ShapeId,
    pub(crate) shape: &'a Shape,
    pub(crate) old: &'a [u32],
    pub(crate) new: &'a [u32],
}

/// How an actor's state relates to what a connection acknowledged.
pub(crate) enum Baseline<'a> {
    /// Nothing that the connection may see has changed since.
    Unchanged,
    Delta(Step<'a>),
    /// The history does not reach back that far, or the shape changed.
    Gone,
}

impl Source {
    /// A source with no actors.
    pub fn new(registry: &Registry, config: SourceConfig) -> Self {
        Self {
            max_actor_bytes: config.max_actor_bytes,
            max_nesting: config.max_nesting,
            actors: Actors::new(registry),
            history: History::new(config.history_ticks),
            journal: Journal::default(),
            released: Released::new(registry.lacks_any_at(0)),
            ties: Ties::default(),
            warnings: Warnings::new(registry),
            packed: vec![],
            scratch: Scratch::default(),
            now: 0,
            committed: 0,
            commits: 0,
            identity: Arc::new(()),
        }
    }

    /// Opens a tick, committing the last if it is still open. Ticks must rise: one that does not
    /// is taken as the next.
    pub fn begin(&mut self, tick: Tick) {
        self.commit();
        self.now = tick.get().max(self.now).saturating_add(1);
        self.history.begin(self.committed, self.now);
        self.released.begin();
        self.ties.begin(self.now);
        if self.commits.is_multiple_of(TRIM_TICKS) {
            self.end_period();
        }
    }

    /// Adds an actor with no components in a free row. Keep rows dense, since tables grow to the
    /// largest.
    ///
    /// Clients are told its `id`, which must never have named another actor, and its `kind`: the
    /// component that says what it is.
    pub fn spawn(&mut self, index: ActorIndex, id: ActorId, kind: ComponentId) {
        if !self.is_open() {
            return self.warnings.ignored(index, NO_TICK);
        } else if self.is_live(index) {
            return self.warnings.ignored(index, "the row is in use: `despawn` its actor first");
        } else if index.row() >= MAX_ROWS {
            return self.warnings.ignored(index, "the row is past the limit of 67,108,864");
        } else if self.actors.registry.get(kind).is_none() {
            return self.warnings.ignored(index, "the kind is not in this registry");
        }
        self.actors.spawn(index.row(), Name { id, kind }, self.now);
        self.released.grow(index.row() + 1);
    }

    /// Frees a row. Call it once the actor has [left](crate::Sender::leave) every sender.
    pub fn despawn(&mut self, index: ActorIndex) {
        if let Some(member) = self.member(index) {
            self.ties.despawn(member);
            self.actors.despawn(index.row());
        }
    }

    /// Takes a component's current value, and adds the component to the actor if it is absent.
    ///
    /// Only a difference in the quantized value counts as a change. `value` is mutable because
    /// a collection forgets its record of edits here.
    #[inline]
    pub fn capture<T: Replicate>(&mut self, index: ActorIndex, id: ComponentId, value: &mut T) {
        self.capture_any(index, id, value, false);
    }

    /// Like [`capture`](Self::capture), and also applies the differences to `shadow`, as a client
    /// that may see every field would. That gives the authority its own notifications.
    ///
    /// A component must always be captured with the same shadow, which starts as its default.
    pub fn capture_observed<T: Replicate>(
        &mut self,
        index: ActorIndex,
        id: ComponentId,
        value: &mut T,
        shadow: &mut T,
        changes: &mut dyn FnMut(Change),
    ) {
        let old = self.actors.words_of(index.row(), id).map(SmallVec::<[u32; 16]>::from_slice);
        let edits_from = self.journal.len();
        if self.capture_any(index, id, value, true)
            && self.apply_to_shadow(index, id, old.as_deref(), edits_from, shadow, changes).is_err()
        {
            self.warnings.ignored(index, "a component cannot decode what it encoded");
        }
    }

    /// Asks the processor for what the next few of these actors' captures will read. Call it before
    /// each capture in a long list. It is only a hint. `coming(n)` is the actor that will be
    /// captured `n` turns from now, if the list is that long.
    #[doc(hidden)]
    #[inline]
    pub fn prefetch_captures(&self, coming: impl Fn(usize) -> Option<ActorIndex>) {
        coming(16).into_iter().for_each(|actor| self.prefetch_row(actor.get()));
        if let Some(row) = coming(8).and_then(|actor| self.actors.rows.get(actor.row())) {
            prefetch::item(&self.actors.words.all, row.words as usize);
        }
    }

    /// Takes a component off an actor, if it has one. One that is captured afterwards is new,
    /// even in the same tick.
    pub fn remove_component(&mut self, index: ActorIndex, id: ComponentId) {
        if self.is_writable(index) && self.actors.words_of(index.row(), id).is_some() {
            self.reshape(index, |actors, now| actors.remove_component(index.row(), id, now));
        }
    }

    /// Limits how often an actor's changes go out, in updates per tick. `None`, NaN, and 1 or
    /// more all mean every tick; 0 leaves it to [`force_update`](Self::force_update).
    ///
    /// A changing actor meets its rate on average. A spawn, a resend and an update that a call
    /// [requires](crate::Sender::require) do not wait.
    #[doc(alias = "NetUpdateFrequency")]
    pub fn set_update_rate(&mut self, index: ActorIndex, updates_per_tick: Option<f32>) {
        if !self.is_live(index) {
            return self.warnings.ignored(index, NO_ACTOR);
        }
        let (row, rate) =
            (&mut self.actors.rows[index.row()], updates_per_tick.filter(|&rate| rate < 1.0));
        row.set(Row::RATED, rate.is_some());
        if let Some(rate) = rate {
            self.actors.extras.ensure(&mut row.extra).rate = (rate * 2f32.powi(32)) as u32;
        }
    }

    /// Releases the actor's changes at the next commit, whatever its rate.
    #[doc(alias = "ForceNetUpdate")]
    pub fn force_update(&mut self, index: ActorIndex) {
        if !self.is_live(index) {
            return self.warnings.ignored(index, NO_ACTOR);
        }
        let row = &mut self.actors.rows[index.row()];
        row.set(Row::FORCED, true);
        self.released.enqueue(index.get(), row);
    }

    /// Ties these actors for the open tick. A client gets the tick's changes to them all at once or
    /// not at all, spawns and removals included, and no later change to one gets there first.
    ///
    /// That concerns the members that its [`Sender`](crate::Sender) holds. They go at the weight
    /// and the rate of the most urgent. There can be [`MAX_TIED_ACTORS`] of them.
    pub fn tie(&mut self, actors: &[ActorIndex]) {
        if let Some(members) = self.tie_members(actors) {
            self.ties.tie(self.now, &members);
        }
    }

    /// [Ties](Self::tie) these actors for this tick and every later one. If some are in such a
    /// lasting tie already, they all become one, which may have more than [`MAX_TIED_ACTORS`].
    pub fn keep_tied(&mut self, actors: &[ActorIndex]) {
        if let Some(members) = self.tie_members(actors) {
            self.ties.keep_tied(self.now, &members);
        }
    }

    /// Takes these actors out of their lasting ties after the open tick. The others stay tied. A
    /// call visits every member of those ties.
    pub fn untie(&mut self, actors: &[ActorIndex]) {
        if actors.iter().all(|&index| self.is_writable(index)) {
            let ids = actors.iter().map(|index| self.actors.names[index.row()].id);
            self.ties.untie(self.now, &SmallVec::<[_; 16]>::from_iter(ids));
        }
    }

    /// The other actors of this one's lasting tie, in no particular order.
    pub fn tied_to(&self, index: ActorIndex) -> impl Iterator<Item = ActorIndex> {
        let tie = self.member(index).and_then(|member| self.ties.lasting_of(member.id));
        let members = tie.into_iter().flat_map(|tie| self.ties.members(tie));
        self.rows_of(members).filter(move |&other| other != index)
    }

    /// The members of the ties that were made, begun or ended in the last tick. One can come more than once.
    #[doc(hidden)]
    pub fn just_tied(&self) -> impl Iterator<Item = ActorIndex> {
        self.rows_of(self.ties.fresh().flatten())
    }

    /// The same, of those ties that have `actor`.
    #[doc(hidden)]
    pub fn just_tied_to(&self, actor: ActorIndex) -> impl Iterator<Item = ActorIndex> {
        let places = self.member(actor).map_or(&[][..], |it| self.ties.fresh_places_of(it.id));
        self.rows_of(places.iter().flat_map(|&place| self.ties.fresh_at(place)))
    }

    /// Those that are still here.
    fn rows_of<'a>(
        &self,
        members: impl Iterator<Item = &'a Member>,
    ) -> impl Iterator<Item = ActorIndex> {
        members.filter(|&&member| self.has(member)).map(|member| ActorIndex::new(member.row))
    }

    /// The actors that have ever been in a tie.
    #[doc(hidden)]
    pub fn once_tied(&self) -> impl Iterator<Item = ActorId> {
        let count = if self.ties.latest == 0 { 0 } else { self.actors.rows.len() as u32 };
        let rows = (0..count).filter(|&row| self.has_been_tied(row));
        rows.filter_map(|row| Some(self.member(ActorIndex::new(row))?.id))
    }

    /// The members of each lasting tie, in no particular order.
    pub fn lasting_ties(&self) -> impl Iterator<Item = impl Iterator<Item = ActorId>> {
        let ties = self.ties.all_lasting();
        ties.map(|members| members.iter().filter(|&&member| self.has(member)).map(|it| it.id))
    }

    /// Closes the tick and releases its changes to the senders.
    pub fn commit(&mut self) {
        if !self.is_open() {
            return;
        }
        self.ties.lend_paces(&self.actors);
        let mut review = self.released.take_review();
        let mut sizes = SizeCheck {
            limit_bytes: self.max_actor_bytes,
            now: self.now,
            committed: self.committed,
            actors: &mut self.actors,
            history: &self.history,
            journal: &self.journal,
            released: &mut self.released,
            warnings: &mut self.warnings,
        };
        review.retain(|&actor| {
            sizes.check(actor);
            !sizes.released.release(actor, sizes.actors, &mut self.ties, sizes.now)
        });
        self.released.commit(review);
        self.journal.clear();
        self.committed = self.now;
        self.commits += 1;
    }

    /// The oldest warning that has not been polled.
    pub fn poll_warning(&mut self) -> Option<Warning> {
        self.warnings.pop()
    }

    /// Whether no change was released in the last two ticks, so that staging has next to nothing
    /// to do but for enters, leaves and losses.
    pub fn is_quiet(&self) -> bool {
        self.released.is_quiet() && self.ties.fresh_member_count() == 0
    }

    /// The rows whose actors may have changed in the last committed tick, whatever their rates.
    /// Some may come twice or be free by now, and actors that are new in that tick may be missing.
    pub fn changed(&self) -> impl Iterator<Item = ActorIndex> {
        self.released.actors().map(ActorIndex::new)
    }

    /// An actor's components as of the last tick, in order of id. `None` if it has no state.
    #[inline]
    pub fn components(&self, index: ActorIndex) -> Option<impl Iterator<Item = Committed<'_>>> {
        let view = self.view(index.get()).filter(|view| !view.is_void)?;
        let now = self.committed;
        Some((0..view.shape.parts.len()).map(move |part| Committed { view, part, now }))
    }

    /// A count of what it keeps for actors and their mixes of components, for finding leaks. It has
    /// no unit, and is zero a tick after the last actor has gone.
    #[doc(hidden)]
    pub fn table_entries(&self) -> usize {
        self.actors.table_entries() + self.released.table_entries() + self.ties.table_entries()
    }

    pub(crate) fn is_open(&self) -> bool {
        self.committed != self.now
    }

    pub(crate) fn has(&self, member: Member) -> bool {
        self.actors.has(member.row, member.id)
    }

    pub(crate) fn has_been_tied(&self, actor: u32) -> bool {
        self.actors.rows.get(actor as usize).is_some_and(|row| row.has(Row::TIED))
    }

    pub(crate) fn registry(&self) -> &Registry {
        &self.actors.registry
    }

    pub(crate) fn shapes(&self) -> &Shapes {
        &self.actors.shapes
    }

    #[inline]
    pub(crate) fn view(&self, actor: u32) -> Option<View<'_>> {
        self.actors.view(actor, self.committed)
    }

    /// An actor with only what `revision` has. With `None`, that is all of it.
    #[inline]
    pub(crate) fn view_at(&self, revision: Option<u32>, actor: u32) -> Option<View<'_>> {
        let view = self.view(actor)?;
        Some(revision.map_or(view, |revision| view.at_revision(self.registry(), revision)))
    }

    /// Like [`baseline`](Self::baseline), for the changes that a connection's `revision` has.
    #[inline(always)]
    pub(crate) fn baseline_at(&self, revision: Option<u32>, pair: Pair) -> Baseline<'_> {
        match revision {
            Some(revision) if self.registry().lacks_any_at(revision) => {
                self.older_baseline(revision, pair)
            }
            _ => self.baseline(pair.actor, pair.facts, pair.acked),
        }
    }

    #[inline(never)]
    fn older_baseline(
        &self,
        revision: u32,
        Pair { actor, facts, acked, .. }: Pair,
    ) -> Baseline<'_> {
        let row = self.actors.rows.get(actor as usize).filter(|row| !row.has(Row::OVERSIZE));
        match (self.baseline(actor, facts, acked), row) {
            (baseline @ Baseline::Unchanged, _) | (baseline, None) => baseline,
            (Baseline::Delta(step), _) if step.shape.revision <= revision => Baseline::Delta(step),
            (_, Some(row)) => {
                let audience = OlderAudience { revision, facts, acked };
                older::baseline((&self.actors, &self.history, self.now), row, audience)
            }
        }
    }

    /// The origin of the state that a pair has acknowledged, if `step` goes straight on from that: the
    /// words that the acknowledged delta was made from, and their age then.
    #[inline(always)]
    pub(crate) fn origin(
        &self,
        revision: Option<u32>,
        pair: Pair,
        step: &Step<'_>,
    ) -> Option<(&[u32], u8)> {
        if pair.reach == 0 || Stamp::from(step.span.age) != self.now - pair.acked {
            return None;
        }
        let before = Pair { acked: pair.acked - Stamp::from(pair.reach), ..pair };
        let Baseline::Delta(mut earlier) = self.baseline(before.actor, before.facts, before.acked)
        else {
            return None;
        };
        if let Some(revision) = revision.filter(|&spoken| spoken < earlier.shape.revision) {
            // Tables forget when they changed, so the age might not be the one that was sent.
            let older = step.shape.tables.is_empty().then(|| self.older_baseline(revision, before));
            let Some(Baseline::Delta(older)) = older else { return None };
            earlier = older;
        }
        let age = earlier.span.age.checked_sub(step.span.age).filter(|&age| age > 0)?;
        Some((earlier.old, age as u8))
    }

    /// The oldest revision that sees what was released of a moving actor in the last tick.
    #[inline]
    pub(crate) fn first_seen(&self, actor: u32) -> u32 {
        self.released.first_seen.get_or_find(actor, || {
            older::first_seen(
                (&self.actors, &self.history, self.now),
                &self.actors.rows[actor as usize],
            )
        })
    }

    /// Finds the tick just before the first change after `acked` that `facts` admit.
    #[inline(always)]
    fn baseline(&self, actor: u32, facts: Facts, acked: Stamp) -> Baseline<'_> {
        let Actors { rows, shapes, words, .. } = &self.actors;
        let Some(row) = rows.get(actor as usize) else { return Baseline::Unchanged };
        if row.has(Row::OVERSIZE) {
            let is_current =
                self.actors.last_legal(row).is_some_and(|legal| legal.changed <= acked);
            return if is_current { Baseline::Unchanged } else { Baseline::Gone };
        }
        match self.history.past(row, self.now, facts, acked) {
            Past::Unchanged => Baseline::Unchanged,
            Past::Forgotten => Baseline::Gone,
            Past::Before(span, old) => {
                let shape = &shapes[row.shape];
                let (old, new) =
                    (&old[..shape.words.len()], words.get(row.words, shape.words.len()));
                Baseline::Delta(Step { span, shape_id: row.shape, shape, old, new })
            }
        }
    }

    #[inline]
    pub(crate) fn prefetch_row(&self, actor: u32) {
        prefetch::item(&self.actors.rows, actor as usize);
    }

    /// How many actors it has rows for, free ones too.
    pub(crate) fn row_count(&self) -> usize {
        self.actors.rows.len()
    }

    /// Asks for the words that [`baseline`](Self::baseline) is likely to give.
    #[inline]
    pub(crate) fn prefetch_step(&self, Pair { actor, acked, reach, .. }: Pair) {
        let Some(row) = self.actors.rows.get(actor as usize) else { return };
        self.history.prefetch(row, acked);
        if reach > 0 {
            self.history.prefetch(row, acked - Stamp::from(reach));
        }
        let words = &self.actors.words.all;
        [0, 8].into_iter().for_each(|word| prefetch::item(words, row.words as usize + word));
    }

    fn is_live(&self, index: ActorIndex) -> bool {
        self.actors.is_live(index.row())
    }

    pub(crate) fn member(&self, index: ActorIndex) -> Option<Member> {
        let id = || self.actors.names[index.row()].id;
        self.is_live(index).then(|| Member { row: index.get(), id: id() })
    }

    /// The members of a new tie, if it makes sense and has something to bind.
    fn tie_members(
        &mut self,
        actors: &[ActorIndex],
    ) -> Option<SmallVec<[Member; MAX_TIED_ACTORS]>> {
        if let Some(&excess) = actors.get(MAX_TIED_ACTORS) {
            self.warnings.ignored(excess, "a tie is past the limit of 256 actors");
            return None;
        } else if !actors.iter().all(|&index| self.is_writable(index)) || actors.len() < 2 {
            return None;
        }
        actors.iter().for_each(|index| self.actors.rows[index.row()].set(Row::TIED, true));
        actors.iter().map(|&index| self.member(index)).collect()
    }

    /// Whether the actor may be written to now. Warns if not.
    fn is_writable(&mut self, index: ActorIndex) -> bool {
        if !self.is_open() {
            self.warnings.ignored(index, NO_TICK);
        } else if !self.is_live(index) {
            self.warnings.ignored(index, NO_ACTOR);
        }
        self.is_open() && self.is_live(index)
    }

    /// Returns whether the call was in order.
    #[inline]
    fn capture_any<T: Replicate>(
        &mut self,
        index: ActorIndex,
        id: ComponentId,
        value: &mut T,
        is_observed: bool,
    ) -> bool {
        let is_added = !self.capture_words(index, id, value);
        if is_added
            && !(self.add_component(index, id, TypeId::of::<T>())
                && self.capture_words(index, id, value))
        {
            return false;
        }
        if T::HAS_ENTRIES {
            self.capture_entries(index, id, is_observed, &mut |sink| {
                value.write_entries(is_added, sink);
            });
        }
        true
    }

    /// Returns false, having done nothing, unless the tick is open and the actor has a `T`.
    #[inline]
    fn capture_words<T: Replicate>(
        &mut self,
        index: ActorIndex,
        id: ComponentId,
        value: &T,
    ) -> bool {
        let is_open = self.is_open();
        let Some(row) = self.actors.rows.get_mut(index.row()).filter(|_| is_open) else {
            return false;
        };
        let shape = &self.actors.shapes[row.shape];
        let Some(part) = shape.part(id).filter(|part| part.type_id == TypeId::of::<T>()) else {
            return false;
        };

        let mut on_stack = [0; STACK_WORDS];
        let new = on_stack.get_mut(..T::WORDS).unwrap_or_else(|| {
            self.packed.clear();
            self.packed.resize(T::WORDS, 0);
            &mut self.packed[..T::WORDS]
        });
        value.pack(new, &mut |field| {
            self.warnings.clamped(self.actors.names[index.row()].id, id, field);
        });

        let words = &mut self.actors.words.all[row.words as usize..][..shape.words.len()];
        let old = &words[part.words.start..][..T::WORDS];
        if old.iter().zip(&*new).fold(0, |differs, (old, new)| differs | old ^ new) == 0 {
            return true;
        }
        let changed =
            part.uniform.unwrap_or_else(|| differing(&shape.words[part.words.clone()], old, new));
        if changed != Condition::Never {
            // Where the component has all the words, the length of this copy is a constant.
            if words.len() == T::WORDS {
                self.history.record(row, self.now, old, changed);
            } else {
                self.history.record(row, self.now, words, changed);
            }
            self.released.note(index.get(), row, changed);
        }
        words[part.words.start..][..T::WORDS].copy_from_slice(new);
        true
    }

    fn capture_entries(
        &mut self,
        index: ActorIndex,
        id: ComponentId,
        is_observed: bool,
        write: &mut dyn FnMut(&mut Sink<'_>),
    ) {
        let row = &mut self.actors.rows[index.row()];
        let shape = &self.actors.shapes[row.shape];
        let Some(part) = shape.part(id) else { return };
        let is_new_actor = row.is_new(self.now);
        let extra = self.actors.extras.ensure(&mut row.extra);
        let is_new = is_new_actor || extra.added.contains(&(id, self.now));
        let mut sink = Sink {
            now: self.now,
            actor: (index.get(), self.actors.names[index.row()].id),
            component: id,
            specs: &shape.tables[part.tables.clone()],
            tables: &mut extra.tables[part.tables.clone()],
            journal: (is_observed || !is_new).then_some(&mut self.journal),
            is_new,
            warnings: &mut self.warnings,
            scratch: &mut self.scratch,
            max_nesting: self.max_nesting,
            changed: None,
        };
        write(&mut sink);
        if let Some(changed) = sink.finish() {
            let words = self.actors.words.get(row.words, shape.words.len());
            self.history.record(row, self.now, words, changed);
            row.unreleased = row.unreleased | changed;
            self.released.enqueue(index.get(), row);
        }
    }

    /// Applies the last capture to its shadow.
    fn apply_to_shadow<T: Replicate>(
        &self,
        index: ActorIndex,
        id: ComponentId,
        old: Option<&[u32]>,
        edits_from: usize,
        shadow: &mut T,
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        let fields = self.actors.registry.fields(id);
        let granted = |field: usize| fields[field].condition != Condition::Never;
        let new = self.actors.words_of(index.row(), id).unwrap_or_default();
        if old != Some(new) {
            shadow.apply_words(old, new, &granted, changes)?;
        }
        let row = &self.actors.rows[index.row()];
        let shape = &self.actors.shapes[row.shape];
        let (Some(part), Some(extra)) = (shape.part(id), self.actors.extras.get(row.extra)) else {
            return Ok(());
        };
        for table in part.tables.clone().filter(|&table| granted(shape.tables[table].field)) {
            let field = shape.tables[table].field;
            let edits = self.journal.edits(edits_from, field, &extra.tables[table]);
            if old.is_none() {
                replace_entries(shadow, field, &edits, changes)?;
            } else if !edits.is_empty() {
                shadow.apply_entries(field, &edits, changes)?;
            }
        }
        Ok(())
    }

    /// Gives the actor an empty component, unless the call makes no sense.
    #[cold]
    fn add_component(&mut self, index: ActorIndex, id: ComponentId, type_id: TypeId) -> bool {
        if !self.is_writable(index) {
            return false;
        } else if self.registry().get(id).is_none_or(|component| component.type_id != type_id) {
            self.warnings.ignored(index, "the component id is that of another type");
            return false;
        }
        self.reshape(index, |actors, now| actors.add_component(index.row(), id, now));
        true
    }

    /// Makes a change of shape, and sees to it that connections hear of it.
    fn reshape(&mut self, index: ActorIndex, change: impl FnOnce(&mut Actors, Stamp)) {
        let is_new = self.actors.rows[index.row()].is_new(self.now);
        if !is_new {
            oversize::remember_layout(&mut self.actors, &self.history, index.row(), self.now);
        }
        change(&mut self.actors, self.now);
        let row = &mut self.actors.rows[index.row()];
        if !is_new {
            row.cut_history(self.now);
            row.unreleased = row.unreleased | Condition::Always;
        }
        let word_bytes = self.actors.shapes[row.shape].words.len() * size_of::<u32>();
        if !is_new || word_bytes > self.max_actor_bytes {
            self.released.enqueue(index.get(), row);
        }
    }

    /// Gives back the memory that a burst left behind.
    #[cold]
    fn end_period(&mut self) {
        if self.actors.end_period() {
            self.released.truncate(self.actors.rows.len());
        }
        self.history.end_period();
        self.journal.end_period();
        self.released.end_period();
        self.ties.end_period();
        self.scratch.end_period();
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("rows", &self.actors.rows.len()).finish_non_exhaustive()
    }
}

/// The conditions of the words that differ, joined.
#[inline]
fn differing(specs: &[WordSpec], old: &[u32], new: &[u32]) -> Condition {
    let words = specs.iter().zip(old.iter().zip(new));
    Condition(
        words.fold(0, |all, (spec, (old, new))| all | (spec.condition.0 * u32::from(old != new))),
    )
}
