//! One connection's side of the authority: what its client has, and what it is owed.

mod channels;
mod closings;
mod flights;
mod groups;
mod meter;
mod notice;
mod ranking;
mod receipts;
mod room;
mod share;
mod stage;
mod tied_change;
mod ties;
mod transfers;
mod triage;

pub use closings::Hold;
pub use meter::ChunkPart;
pub(crate) use ranking::Ranking;
pub use receipts::{Receipt, Receipts};
pub use room::{Room, Staged, Vouch};

use crate::encoder::Note;
use crate::pairs::Updated;
use crate::source::Member;
use crate::wire::Stamp;
use crate::{Encoder, Facts, Removal, Source};
use channels::{Channels, Detail, locate};
use closings::{Closings, Leaving};
use flights::Flights;
use meter::Meter;
use repnet_netcore::memory::TRIM_TICKS;
use repnet_netcore::prefetch;
use repnet_netcore::{ActorId, ActorIndex, ActorOrigin, PacketNumber, Tick, Verdict};
use share::Share;
use stage::{Need, Staging};
use std::fmt;
use tied_change::TiedChange;
use ties::{Parts, Ties};
use transfers::{Kind, Transfers};
use triage::Weights;

const MIN_CHUNK_BYTES: usize = 64;
const MAX_CHUNK_BYTES: usize = 1 << 16;
/// Any more would push the first out of the cache before they were used.
const PREFETCHED_PAGES: usize = 64;

/// Keeps one client's copies up to date with a [`Source`].
///
/// Say which actors it should hold with [`enter`](Self::enter) and [`leave`](Self::leave). In
/// each tick, [`stage`](Self::stage) its chunks, report the packet that each was
/// [`sent`](Self::sent) in, and pass on each packet's [`verdict`](Self::verdict).
///
/// Senders share nothing but the source, which they only read.
#[doc(alias = "ActorChannel", alias = "UActorChannel")]
#[derive(Default)]
pub struct Sender {
    channels: Channels,
    closings: Closings,
    transfers: Transfers,
    flights: Flights,
    share: Share,
    triage: triage::Memory,
    /// The tick, and the source's count of commits, at the last staging.
    staged: Stamp,
    commits: u64,
    /// Something may be due even if the source released nothing.
    is_stirred: bool,
    was_backlogged: bool,
    /// Whether a verdict has come since the last staging.
    has_heard: bool,
    /// A channel may have had two deltas from different baselines in this tick. Which of them the client
    /// took is unknown, so no forecast is made from either.
    ambiguous: Stamp,
    repeats_ends: bool,
    /// False only if the client has acknowledged every spawn.
    may_have_unconfirmed: bool,
    /// `None` until the first tie.
    ties: Option<Box<Ties>>,
    meter: Option<Box<Meter>>,
}

impl Sender {
    /// A sender whose client holds nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sends only the types and fields that `revision` has: the lower of the two ends'. The receiver
    /// needs its registry [at](crate::Registry::at_revision) the same one.
    ///
    /// Call it before the first actor enters. It does nothing while the client may hold any.
    pub fn set_revision(&mut self, revision: u32) {
        if self.known_ids().next().is_none() && self.transfers.is_empty() {
            self.channels.revision = Some(revision);
        }
    }

    /// What was given to [`set_revision`](Self::set_revision).
    pub fn revision(&self) -> Option<u32> {
        self.channels.revision
    }

    /// Starts to replicate an actor. If it is held already, this only sets its facts.
    ///
    /// If the actor is still leaving this client, it returns after that removal.
    pub fn enter(&mut self, source: &Source, index: ActorIndex, facts: Facts) {
        if self.holds(index) {
            return self.set_facts(source, index, facts);
        }
        let Some(view) = source.view(index.get()) else { return };
        let (channel, first) = (self.channels.allocate(), self.next_stamp(source));
        self.channels.by_actor.insert(index.get(), channel);
        self.channels.details[channel as usize] =
            Detail { id: view.id, whole_until: first, stable: facts, ..Detail::default() };

        let (page, at, bit) = locate(channel);
        let (pairs, sets) = (&mut self.channels.pairs[page], &mut self.channels.sets[page]);
        pairs.set_actor(at, Some(index.get()));
        pairs.set_facts(at, facts);
        pairs.set_acked(at, first - 1);
        sets.hold(bit, index.get());
        sets.pending |= bit;
        sets.whole |= bit;
        self.may_have_unconfirmed = true;
        sets.awake |= u64::from(source.released.moving().contains(index.get())) << at;
        sets.blocked |= u64::from(self.closings.queue_behind(view.id, channel)) << at;
        if source.ties.lasting_of(view.id).is_some() {
            sets.tied |= bit;
            self.ties.get_or_insert_default();
        }
        if let Some(ties) = &mut self.ties
            && source.has_been_tied(index.get())
        {
            ties.add_to_missed(Member { row: index.get(), id: view.id });
        }
        self.is_stirred = true;
    }

    /// Changes the facts of a held actor. The client gets them together with the current value
    /// of every field that they grant.
    pub fn set_facts(&mut self, source: &Source, index: ActorIndex, facts: Facts) {
        let Some(channel) = self.channel(index) else { return };
        let (page, at, bit) = locate(channel);
        let old = self.channels.pairs[page].set_facts(at, facts);
        if old == facts {
            return;
        }
        let next = self.next_stamp(source);
        let sets = &mut self.channels.sets[page];
        let detail = &mut self.channels.details[channel as usize];
        detail.stable = Facts(facts.0 & if sets.whole & bit != 0 { detail.stable } else { old }.0);
        let used =
            source.view_at(self.channels.revision, index.get()).map(|view| view.shape.conditions);
        if used.is_some_and(|used| old.told(used) != facts.told(used)) {
            detail.whole_until = next;
            sets.whole |= bit;
            sets.pending |= bit;
            self.is_stirred = true;
        }
    }

    /// Sends a held actor's state, changed or not, until the client has it as of the next tick to
    /// be staged. It goes ahead of others, on up to half of the allowance. A reliable call on the
    /// actor can then wait for [`Receiver::covers`](crate::Receiver::covers).
    pub fn require(&mut self, source: &Source, index: ActorIndex) {
        let Some(channel) = self.channel(index) else { return };
        self.channels.details[channel as usize].required = self.next_stamp(source);
        let (sets, bit) = self.channels.sets_mut(channel);
        sets.urgent |= bit;
        sets.pending |= bit;
        self.is_stirred = true;
    }

    /// Says that the client may have kept a copy of an actor from an earlier connection, so that its
    /// removal can go with a tie. `index` is `None` if the actor has ended. Call it once the actors
    /// that it should hold have entered, and then call [`retie`](Self::retie).
    ///
    /// If it has ended, or has been in a tie and is not held, it is removed through
    /// [`Replica::remove_inherited`](crate::Replica::remove_inherited). Other copies are for the
    /// caller to remove, and so are all if the source has had no tie.
    pub fn inherit(&mut self, source: &Source, actor: ActorId, index: Option<ActorIndex>) {
        if source.ties.latest == 0 {
            return;
        } else if let Some(channel) = index.and_then(|index| self.channel(index)) {
            self.channels.details[channel as usize].is_inherited = true;
            return self.channels.expose(channel);
        }
        if index.is_none_or(|index| source.has_been_tied(index.get())) && !self.is_leaving(actor) {
            let why = index.map_or(Removal::Destroyed, |_| Removal::OutOfRelevancy);
            let end = (why, self.next_stamp(source));
            self.closings.close_inherited(&mut self.channels, &mut self.transfers, actor, end);
            self.is_stirred = true;
        }
    }

    /// Whether the client has yet to acknowledge the removal of an [inherited](Self::inherit) copy.
    pub fn is_removing_inherited(&self) -> bool {
        self.closings.has_inherited()
    }

    /// [Requires](Self::require) these actors, and [ties](Source::tie) them on this connection alone.
    /// So the client gets all of them as of one tick, as it must to predict them together. Those of the
    /// last call go with them once more, since the client predicts each until it hears otherwise.
    pub fn require_together(&mut self, source: &Source, actors: &[ActorIndex]) {
        let (stamp, mut ties) = (self.next_stamp(source), self.ties.take().unwrap_or_default());
        let members = actors.iter().filter_map(|&actor| source.member(actor));
        for member in ties.renew(stamp, members).filter(|&member| source.has(member)) {
            self.require(source, ActorIndex::new(member.row));
        }
        self.ties = Some(ties);
        self.is_stirred = true;
    }

    /// Has all held actors that have ever been in a tie go as one tied change. That is for a client
    /// which kept its copies from an earlier connection, and may have missed any tie among them.
    /// One that enters before the client has that change does not arrive ahead of it.
    pub fn retie(&mut self, source: &Source) {
        let (stamp, channels) = (self.next_stamp(source), &self.channels);
        let member = |channel, row| Member { row, id: channels.id(channel) };
        let held = channels.members(|sets| sets.held).map(|at| member(at, channels.pair(at).actor));
        let held = held.filter(|member| source.has_been_tied(member.row));
        // The source may have forgotten these.
        let closing = self.closings.channels().map(|channel| member(channel, u32::MAX));
        if source.ties.latest > 0 {
            self.ties.get_or_insert_default().open_missed(stamp, held.chain(closing));
            self.is_stirred = true;
        }
    }

    /// Stops replicating an actor. Does nothing unless it is held.
    ///
    /// If it is destroyed or torn off, the client first gets the state that the source has now, so
    /// call this after the tick's commit. An actor that was never sent is skipped, unless it is
    /// torn off, or is a placed actor that has been in a tie and is destroyed.
    pub fn leave(&mut self, source: &Source, index: ActorIndex, why: Removal) {
        let _no_hold = self.close(source, index, why, false);
    }

    /// Like [`leave`](Self::leave), and leaves time for reliable calls on the actor: the removal
    /// waits until the returned [`Hold`] is [released](Self::release). `None` unless the actor is
    /// held.
    ///
    /// Whatever the reason, the client first gets the state that the source has now. So for an
    /// actor that it may no longer see, call this before the tick's captures.
    #[must_use = "the actor is not removed until the hold is released"]
    pub fn leave_with_hold(
        &mut self,
        source: &Source,
        index: ActorIndex,
        why: Removal,
    ) -> Option<Hold> {
        self.close(source, index, why, true)
    }

    /// Has the last state of an actor that is destroyed as it changes go again in the next two ticks,
    /// unless others wait for the allowance. One lost packet then does not have a client that interpolates
    /// draw the actor past its end.
    pub fn set_repeats_ends(&mut self, is_on: bool) {
        self.repeats_ends = is_on;
    }

    /// What was given to [`set_repeats_ends`](Self::set_repeats_ends). It is off at first.
    pub fn repeats_ends(&self) -> bool {
        self.repeats_ends
    }

    /// Lets a held removal go. A second release of the same hold does nothing.
    pub fn release(&mut self, hold: Hold) {
        self.closings.release(&self.channels, &mut self.transfers, hold);
        self.is_stirred = true;
    }

    /// Puts this tick's chunks in the encoder, in place of those that were there. Call it once in
    /// each tick, after [`Source::commit`], and send every chunk.
    ///
    /// If not everything fits the allowance, removals, last states and
    /// [required](Self::require) actors go first, on up to half of it. The others follow in order
    /// of `weight` times the ticks for which they have been due, and what either side leaves passes
    /// to the other. Scores within 1% of each other may count as equal.
    ///
    /// If everything fits, `weight` is not called. While more than 128 actors are due it is asked about
    /// them by turns, and an answer is used for up to eight ticks.
    #[inline]
    pub fn stage(
        &mut self,
        source: &Source,
        encoder: &mut Encoder,
        room: Room,
        mut weight: impl FnMut(ActorIndex) -> f32,
    ) -> Staged {
        self.stage_tick(source, encoder, room, &mut weight)
    }

    /// Sees to it that a packet brings an actor's state as of this tick. Call it after
    /// [`stage`](Self::stage), with the same encoder. `chunk` is one that the packet holds already.
    ///
    /// An extra chunk is outside the allowance, and must be reported as [`sent`](Self::sent).
    pub fn vouch(
        &mut self,
        source: &Source,
        encoder: &mut Encoder,
        index: ActorIndex,
        chunk: Option<usize>,
    ) -> Vouch {
        let Some(channel) = self.channel(index) else { return Vouch::Unavailable };
        let (page, _, bit) = locate(channel);
        let updates = chunk.map_or(&[][..], |chunk| encoder.chunks.get(chunk).1);
        if updates.iter().any(|it| it.page as usize == page && it.channels & bit != 0)
            || self.channels.is_current(source, channel)
        {
            return Vouch::Current;
        }
        if self.channels.is_in(channel, |sets| sets.in_transfer | sets.blocked)
            || self.channels.details[channel as usize].whole_until > source.now
            || self.staged != source.now
        {
            return Vouch::Unavailable;
        }
        self.ambiguous = if self.has_heard { self.staged } else { self.ambiguous };
        encoder.follow(source, self.channels.revision);
        encoder.chunks.close();
        let (extra, is_tied) = (encoder.chunk_count(), self.channels.sets[page].tied & bit != 0);
        if is_tied {
            self.stage_group_of(source, encoder, channel);
        } else if let Need::Update(body) = self.staging(source, encoder).need(channel) {
            encoder.update(channel, body);
        }
        if encoder.chunk_count() == extra {
            return Vouch::Unavailable;
        }
        for &Updated { page, channels, .. } in encoder.chunks.get(extra).1 {
            self.channels.sets[page as usize].exposed |= channels;
        }
        self.meter_chunks(source, encoder, extra);
        Vouch::Extra(extra)
    }

    /// Reports the packet that a staged chunk went in. Call it before the encoder stages again.
    pub fn sent(&mut self, encoder: &Encoder, chunk: usize, packet: PacketNumber) {
        let (_, updates, notes) = encoder.chunks.get(chunk);
        self.flights.add(packet, self.staged, updates, notes);
    }

    /// Reports what became of a packet. Each that carried a chunk needs one verdict; any other is
    /// ignored.
    ///
    /// Verdicts may come in any order. It is best if a client's report of a packet also shows every
    /// later one that it had taken by then. Otherwise the next delta may name a baseline that the
    /// client lacks. It refuses that, and the actor waits for the later verdict, or for
    /// [`history_ticks`](crate::SourceConfig::history_ticks) at most.
    pub fn verdict(&mut self, packet: PacketNumber, verdict: Verdict) {
        if !std::mem::replace(&mut self.has_heard, true) && self.was_backlogged {
            self.channels.prefetch_waiting();
        }
        for at in self.flights.find(packet) {
            let Some((stamp, updates, notes)) = self.flights.judge(at, packet) else { continue };
            for number in updates {
                let Updated { page, channels, reach } = self.flights.update(number);
                let reach = if stamp > self.ambiguous { reach } else { 0 };
                let Some(sets) = self.channels.sets.get_mut(page as usize) else { continue };
                match verdict {
                    Verdict::Delivered => {
                        self.channels.acknowledge(page as usize, channels, stamp, reach)
                    }
                    Verdict::Lost => sets.pending |= channels & sets.held,
                }
            }
            self.is_stirred |= verdict == Verdict::Lost || !notes.is_empty();
            notes.for_each(|number| self.judge_note(self.flights.note(number), stamp, verdict));
        }
        self.flights.forget_judged();
    }

    /// Sets which of the updates that are acknowledged from now on it keeps a receipt for, until those
    /// are [drained](Self::drain_receipts). They tell a server how its client draws an actor.
    pub fn set_receipts(&mut self, receipts: Receipts) {
        self.channels.receipted = receipts;
    }

    /// What was given to [`set_receipts`](Self::set_receipts).
    pub fn receipts(&self) -> Receipts {
        self.channels.receipted
    }

    /// Takes the receipts, in the order of their verdicts. Call it before any actor enters, which may take
    /// the channel of one that has left.
    #[inline]
    pub fn drain_receipts(&mut self) -> impl ExactSizeIterator<Item = Receipt<'_>> {
        let Channels { receipts, details, .. } = &mut self.channels;
        receipts.drain(..).map(|acknowledged| Receipt { acknowledged, details })
    }

    /// Whether it holds an actor that is not [confirmed](Self::is_confirmed). Once it has said no, it
    /// answers at once until another enters.
    #[inline]
    pub fn has_unconfirmed(&mut self) -> bool {
        let is_unconfirmed = |at: u32| !self.channels.details[at as usize].is_confirmed;
        self.may_have_unconfirmed = self.may_have_unconfirmed
            && self.channels.members(|sets| sets.whole).any(is_unconfirmed);
        self.may_have_unconfirmed
    }

    /// Whether the actor has entered and not left.
    #[inline]
    pub fn holds(&self, index: ActorIndex) -> bool {
        self.channels.by_actor.contains_key(&index.get())
    }

    /// The actors that have entered and not left, in no particular order.
    pub fn held(&self) -> impl ExactSizeIterator<Item = ActorIndex> {
        self.channels.by_actor.keys().map(|&actor| ActorIndex::new(actor))
    }

    /// The last tick as of which the client is known to have a held actor's state.
    pub fn confirmed_tick(&self, index: ActorIndex) -> Option<Tick> {
        let channel = self.channel(index).filter(|_| self.is_confirmed(index))?;
        self.channels.pair(channel).acked.checked_sub(1).map(Tick::new)
    }

    /// Whether the actor is held and the client has acknowledged its spawn.
    pub fn is_confirmed(&self, index: ActorIndex) -> bool {
        self.channel(index).is_some_and(|at| self.channels.details[at as usize].is_confirmed)
    }

    /// Whether the client has acknowledged everything that was due at the last staging, and
    /// nothing has entered or left since. Changes that wait for an actor's rate are not yet due.
    pub fn is_settled(&self) -> bool {
        self.flights.is_empty()
            && self.closings.len() == 0
            && self.transfers.is_empty()
            && self.ties.as_ref().is_none_or(|ties| ties.is_settled())
            && self.channels.sets.iter().all(|sets| sets.pending == 0)
    }

    /// How many actors have an update that is due and has not been sent.
    pub fn waiting(&self) -> usize {
        self.channels.sets.iter().map(|sets| (sets.pending & sets.held).count_ones() as usize).sum()
    }

    /// The actors whose update the last staging put off, for lack of allowance or for their tie,
    /// each with the ticks for which it has been put off, from 1.
    pub fn put_off(&self) -> impl Iterator<Item = (ActorIndex, u64)> {
        self.channels.members(|sets| sets.put_off & sets.waiting() & sets.held).map(|channel| {
            let waited = u64::from(self.channels.waited(channel, self.staged));
            (ActorIndex::new(self.channels.pair(channel).actor), waited + 1)
        })
    }

    /// The actors whose tied change was put off, or is on its way in pieces.
    pub fn waiting_for_ties(&self) -> impl Iterator<Item = ActorIndex> {
        let waiting =
            self.channels.members(|sets| sets.tied & sets.held & (sets.pending | sets.in_transfer));
        waiting.map(|channel| ActorIndex::new(self.channels.pair(channel).actor))
    }

    /// How many actors have left, whose removal the client has yet to acknowledge.
    pub fn leaving(&self) -> usize {
        self.closings.len()
    }

    /// Each actor that has left and whose removal the client has yet to acknowledge, with the
    /// reason, in no particular order. One that came back and left again meanwhile comes twice.
    pub fn departures(&self) -> impl Iterator<Item = (ActorId, Removal)> {
        self.closings.reasons().map(|(channel, why)| (self.channels.id(channel), why))
    }

    /// Whether the actor is among the [`departures`](Self::departures), or its
    /// [inherited](Self::inherit) copy is being removed.
    pub fn is_leaving(&self, actor: ActorId) -> bool {
        self.closings.contains(actor)
    }

    /// Whether the client has yet to acknowledge that an actor was torn off.
    pub fn is_tearing_off(&self) -> bool {
        self.closings.reasons().any(|(_, why)| why == Removal::TornOff)
    }

    /// The size of the states that are kept as bytes until the client acknowledges them.
    pub fn frozen_bytes(&self) -> usize {
        self.transfers.bytes()
    }

    /// The part of [`frozen_bytes`](Self::frozen_bytes) that is tied changes. No new one is frozen
    /// while 4 MiB of those are under way.
    pub fn tied_bytes(&self) -> usize {
        self.transfers.bundle_bytes()
    }

    /// The actors that the client may hold, including those whose removal it has not confirmed.
    pub fn known_ids(&self) -> impl Iterator<Item = ActorId> {
        let exposed = self.channels.members(|sets| sets.exposed);
        exposed.map(|channel| self.channels.id(channel))
    }

    /// Starts to count the bits of every chunk from zero, or stops. Counting reads each chunk
    /// back, so it is for profiling.
    pub fn set_metering(&mut self, is_on: bool) {
        self.meter = is_on.then(Box::default);
    }

    /// The bits that it has staged since [`set_metering`](Self::set_metering), in no particular
    /// order. They add up to the size of the chunks.
    pub fn metered(&self) -> impl Iterator<Item = (ChunkPart, u64)> {
        self.meter.iter().flat_map(|meter| meter.bits())
    }

    /// Asks the processor for the memory that the next verdict or staging reads first. It is only a
    /// hint. With many senders, call it on about eight, then
    /// [`prefetch_moving`](Self::prefetch_moving) on the same, and then serve them.
    #[doc(hidden)]
    #[inline]
    pub fn prefetch(&self) {
        let pages = self.channels.sets.len().min(PREFETCHED_PAGES);
        prefetch::all(&self.channels.sets[..pages]);
        self.flights.prefetch();
    }

    /// Asks for the memory of the actors that are changing. It is only a hint, and reads what
    /// [`prefetch`](Self::prefetch) asked for.
    #[doc(hidden)]
    #[inline]
    pub fn prefetch_moving(&self) {
        let pages = self.channels.sets.iter().zip(&self.channels.pairs).take(PREFETCHED_PAGES);
        pages.filter(|(sets, _)| sets.awake != 0).for_each(|(_, pairs)| pairs.prefetch());
    }

    /// A count of what it keeps for actors and packets, for finding leaks. It has no unit, and is
    /// zero once all have left and it is settled.
    #[doc(hidden)]
    pub fn table_entries(&self) -> usize {
        let lists = self.closings.table_entries() + self.transfers.table_entries();
        let ties = self.ties.as_ref().map_or(0, |ties| ties.table_entries());
        self.channels.table_entries() + self.flights.table_entries() + lists + ties
    }

    #[inline]
    fn channel(&self, index: ActorIndex) -> Option<u32> {
        self.channels.by_actor.get(&index.get()).copied()
    }

    /// The earliest tick that a packet could still be staged for.
    fn next_stamp(&self, source: &Source) -> Stamp {
        source.now.max(self.staged.saturating_add(1))
    }

    fn close(
        &mut self,
        source: &Source,
        index: ActorIndex,
        why: Removal,
        is_held: bool,
    ) -> Option<Hold> {
        let channel = self.channels.by_actor.remove(&index.get())?;
        let is_repeated = self.repeats_ends
            && why == Removal::Destroyed
            && self.channels.is_in(channel, |sets| sets.awake);
        let leaving = Leaving { why, is_held, is_repeated, stamp: self.next_stamp(source) };
        self.is_stirred = true;
        let member = Member { row: index.get(), id: self.channels.id(channel) };
        let Self { channels, closings, transfers, .. } = self;
        // The client may have it from its map, and must lose it with the rest of its tie.
        if source.has_been_tied(member.row)
            && (why, member.id.origin()) == (Removal::Destroyed, ActorOrigin::Placed)
        {
            channels.expose(channel);
        }
        let hold = closings.close(source, channels, transfers, channel, leaving);
        if source.has_been_tied(member.row) && closings.bond(channel).is_none() {
            self.ties.get_or_insert_default().skip(leaving.stamp, member);
        }
        hold
    }

    fn stage_tick(
        &mut self,
        source: &Source,
        encoder: &mut Encoder,
        room: Room,
        weights: &mut dyn Weights,
    ) -> Staged {
        let chunk_bytes = room.chunk_bytes.clamp(MIN_CHUNK_BYTES, MAX_CHUNK_BYTES);
        encoder.reset(source, chunk_bytes, room.overhead_bytes);
        if source.is_open() {
            return Staged::default();
        } else if source.commits / TRIM_TICKS != self.commits / TRIM_TICKS {
            self.end_period();
        }
        let missed =
            source.commits.wrapping_sub(std::mem::replace(&mut self.commits, source.commits));
        if missed > 1 && self.staged > 0 && source.ties.latest > self.staged {
            self.retie(source);
        }
        let last_staged = std::mem::replace(&mut self.staged, source.now);
        self.has_heard &= last_staged == source.now;
        if !self.is_stirred && missed <= 1 && source.is_quiet() {
            return Staged::default();
        }
        notice::notice(&mut self.channels, source, missed);
        // A second update in one tick could differ from the first, and a client takes only one.
        if last_staged == source.now {
            return Staged::default();
        }

        encoder.follow(source, self.channels.revision);
        if self.ties.is_some() || source.ties.fresh_member_count() > 0 {
            self.follow_ties(source);
        }
        let Self { channels, closings, transfers, ties, share, triage, .. } = self;
        let ties = ties.as_deref_mut();
        let mut staging = Staging { source, encoder, channels, closings, transfers, ties };
        let all_went =
            staging.run(room.allowance_bytes, (share, triage), self.was_backlogged, weights);
        let has_groups = staging.ties.as_ref().is_some_and(|ties| !ties.is_idle());
        if has_groups {
            staging.note_waits();
        }
        self.meter_chunks(source, encoder, 0);

        self.was_backlogged = !all_went;
        let has_pieces =
            self.transfers.has_due(Kind::Live) || self.transfers.has_due(Kind::LastState);
        let is_backlogged = !all_went || has_pieces || self.closings.has_due();
        self.is_stirred = is_backlogged || has_groups || self.transfers.has_repeats();
        Staged { bytes: encoder.chunks.cost_bytes(), is_backlogged }
    }

    #[inline(never)]
    fn follow_ties(&mut self, source: &Source) {
        let Self { channels, closings, transfers, ties, .. } = self;
        let (ties, parts) =
            (ties.get_or_insert_default(), &mut Parts { source, channels, closings, transfers });
        ties.notice(parts);
        ties.regroup(parts);
    }

    /// Stages a tied channel's group in one chunk, if it can go and fits.
    #[inline(never)]
    fn stage_group_of(&mut self, source: &Source, encoder: &mut Encoder, channel: u32) {
        let Self { channels, closings, transfers, ties: Some(ties), .. } = self else { return };
        let id = channels.id(channel);
        match ties.groups.find(id) {
            Some(group) if ties.groups.channels(group).contains(&channel) => {
                self.staging(source, encoder).with_group(group, |mut change| change.stage());
            }
            Some(_) => {}
            None => {
                let group = &Parts { source, channels, closings, transfers }.resting_group(id);
                TiedChange { staging: &mut self.staging(source, encoder), group }.stage();
            }
        }
    }

    fn staging<'a>(&'a mut self, source: &'a Source, encoder: &'a mut Encoder) -> Staging<'a> {
        let Self { channels, closings, transfers, ties, .. } = self;
        Staging { source, encoder, channels, closings, transfers, ties: ties.as_deref_mut() }
    }

    fn judge_note(&mut self, note: Note, staged: Stamp, verdict: Verdict) {
        let Self { channels, closings, transfers, ties, .. } = self;
        match note {
            Note::Removal { channel } => {
                closings.judge_removal(channels, transfers, (channel, staged), verdict)
            }
            Note::Exit(exit) => closings.judge_exit(channels, transfers, (exit, staged), verdict),
            // The loss of a repeat calls for nothing, since the pieces have verdicts of their own.
            Note::Repeat { channel, stamp } => {
                if verdict == Verdict::Delivered && transfers.take_delivered(channel, stamp) {
                    closings.last_state_delivered(channels, transfers, channel);
                }
            }
            Note::Piece { channel, stamp, blocks } => {
                match transfers.judge(channel, stamp, blocks, verdict) {
                    None => {}
                    Some(Kind::LastState) => {
                        closings.last_state_delivered(channels, transfers, channel)
                    }
                    Some(Kind::Live)
                        if ties.as_mut().is_some_and(|ties| {
                            ties.bundle_delivered(channels, closings, transfers, channel)
                        }) => {}
                    Some(Kind::Live) => {
                        let (page, _, bit) = locate(channel);
                        channels.sets[page].in_transfer &= !bit;
                        channels.acknowledge(page, bit, stamp, 0);
                    }
                }
            }
        }
    }

    /// Counts the encoder's chunks from the `first` on. They must be final.
    #[inline]
    fn meter_chunks(&mut self, source: &Source, encoder: &Encoder, first: usize) {
        if let Some(meter) = &mut self.meter {
            let chunks = (first..encoder.chunk_count()).map(|chunk| encoder.chunk(chunk));
            meter.count(source, &self.channels, &self.transfers, chunks);
        }
    }

    /// Gives back the memory that a burst left behind.
    #[cold]
    fn end_period(&mut self) {
        self.flights.end_period();
        self.ties.iter_mut().for_each(|ties| ties.end_period());
        if let Some(trim) = self.channels.end_period() {
            self.closings.trim(trim);
            self.transfers.trim(trim);
        }
    }
}

impl fmt::Debug for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sender")
            .field("held", &self.channels.by_actor.len())
            .field("waiting", &self.waiting())
            .field("closing", &self.closings.len())
            .finish_non_exhaustive()
    }
}
