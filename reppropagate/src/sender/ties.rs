//! The ties whose changes one client may not have yet.
//!
//! A tie is *open* from its tick until the client has acknowledged each member as of that tick. Open
//! and lasting ties sort the channels into [groups](super::groups), and a group is sent as one: all
//! that its members have not had acknowledged. So whichever sending arrives, it leaves the client
//! with every member's state of one tick.

use super::channels::{Channels, Map, channel_at, locate};
use super::closings::{Bond, Closings};
use super::groups::{Groups, Turn};
use super::notice::{LOOKUP_COST, scan};
use super::tied_change::Bundle;
use super::transfers::Transfers;
use crate::source::Member;
use crate::wire::{Stamp, ones};
use crate::{MAX_TIED_ACTORS, Source};
use repnet_netcore::memory::Peak;
use repnet_netcore::{ActorId, Verdict};
use smallvec::SmallVec;

/// Open ties are merged once they have this many members more than twice those of the last merge.
const SPARE_ENTRIES: usize = 512;

/// One member of one open tie.
#[derive(Clone, Copy, Debug)]
struct Entry {
    tie: u64,
    member: Member,
    /// The last tick in which the tie bound this member.
    stamp: Stamp,
    /// The tie's group at the last staging, if it was open then.
    group: Option<u32>,
    /// The member has been on this connection. It links its ties even after it has gone, as a
    /// pickup does that was dropped and taken before it could be sent.
    was_here: bool,
}

/// The open tie that stands for all those which the client may have missed up to a tick.
#[derive(Clone, Copy, Debug)]
struct Missed {
    tie: u64,
    stamp: Stamp,
}

/// The rest of a sender.
pub(super) struct Parts<'a> {
    pub(super) source: &'a Source,
    pub(super) channels: &'a mut Channels,
    pub(super) closings: &'a mut Closings,
    pub(super) transfers: &'a mut Transfers,
}

impl Parts<'_> {
    /// The channel that decides what the client has of an actor: its earliest that is still
    /// closing, or else the one that it is held on.
    fn front(&self, member: Member) -> Option<u32> {
        if let Some(closing) = self.closings.earliest(member.id) {
            return (self.closings.bond(closing) != Some(Bond::Parted)).then_some(closing);
        }
        self.held(member)
    }

    fn held(&self, Member { row, id }: Member) -> Option<u32> {
        let held = self.channels.by_actor.get(&row).copied();
        held.filter(|&channel| self.channels.id(channel) == id)
    }

    /// The group of a lasting tie that has nothing pending, and so was not found in this tick. It is
    /// empty if some of that cannot go now.
    pub(super) fn resting_group(&self, actor: ActorId) -> SmallVec<[u32; MAX_TIED_ACTORS]> {
        let ties = &self.source.ties;
        let members = ties.lasting_of(actor).into_iter().flat_map(|tie| ties.members(tie));
        let mut group = SmallVec::from_iter(members.filter_map(|&member| self.front(member)));
        let must_wait = |&channel: &u32| {
            self.channels.is_in(channel, |sets| sets.in_transfer)
                || self.channels.details[channel as usize].whole_until > self.source.now
                || self.closings.bond(channel) == Some(Bond::Loose)
        };
        if group.iter().any(must_wait) {
            group.clear();
        }
        group.sort_unstable();
        group
    }

    /// The client has all of a channel's changes up to this tick.
    fn level(&self, channel: u32) -> Stamp {
        let has_nothing_to_come = self.channels.is_in(channel, |sets| sets.held)
            && (self.channels.view(self.source, channel).is_none_or(|view| view.is_void)
                || self.channels.is_current(self.source, channel));
        if has_nothing_to_come { Stamp::MAX } else { self.channels.pair(channel).acked }
    }

    /// Takes a group's channels out of the ordinary updates and removals.
    fn bind(&mut self, group: &[u32]) -> Turn {
        let is_waiting = group.iter().any(|&at| self.channels.is_in(at, |sets| sets.in_transfer));
        let mut is_due = false;
        for &channel in group {
            let is_loose = self.closings.bond(channel) == Some(Bond::Loose);
            let (sets, bit) = self.channels.sets_mut(channel);
            sets.tied |= bit;
            // What is under way cannot take it along, and it must not be left for later.
            if is_waiting && self.closings.is_withdrawing(channel) {
                self.channels.dismiss(channel);
            } else if is_loose {
                sets.pending |= bit;
                self.closings.bind(self.transfers, channel);
            }
            is_due |= self.channels.is_in(channel, |sets| sets.pending);
        }
        match (is_waiting, is_due) {
            (true, _) => Turn::Waiting,
            (false, true) => Turn::Due,
            (false, false) => Turn::Idle,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Ties {
    /// In the order of their ties.
    open: Vec<Entry>,
    missed: Option<Missed>,
    /// The members of the tie that was last [renewed](Self::renew).
    renewed: Vec<Member>,
    last_tie: u64,
    merged_entries: usize,
    peak: Peak,
    /// The places of the source's fresh ties that concern this connection.
    found: Vec<u32>,
    /// By group, the tick up to which the client has all its changes.
    levels: Vec<Stamp>,
    pub(super) groups: Groups,
    /// By the channel that carries each.
    pub(super) bundles: Map<u32, Bundle>,
}

impl Ties {
    pub(super) fn is_settled(&self) -> bool {
        self.open.is_empty() && self.bundles.is_empty()
    }

    /// Whether the next staging would find nothing to do, unless a tied channel is pending.
    pub(super) fn is_idle(&self) -> bool {
        self.groups.len() == 0 && self.open.is_empty()
    }

    /// Gives back the memory that a burst left behind.
    pub(super) fn end_period(&mut self) {
        if let Some(trim) = self.peak.end_period(0) {
            trim.vec(&mut self.open);
            trim.vec(&mut self.renewed);
            trim.vec(&mut self.found);
            trim.vec(&mut self.levels);
            trim.map(&mut self.bundles);
            self.groups.trim(trim);
        }
    }

    pub(super) fn table_entries(&self) -> usize {
        self.open.len() + self.bundles.len()
    }

    /// Opens a tie of the changes up to `stamp`.
    pub(super) fn open(&mut self, stamp: Stamp, members: impl Iterator<Item = Member>) {
        self.last_tie += 1;
        let (tie, group, was_here) = (self.last_tie, None, false);
        self.open.extend(members.map(|member| Entry { tie, member, stamp, group, was_here }));
    }

    /// Opens one tie for all that the client may have missed up to `stamp`.
    pub(super) fn open_missed(&mut self, stamp: Stamp, members: impl Iterator<Item = Member>) {
        self.open(stamp, members);
        self.missed = Some(Missed { tie: self.last_tie, stamp });
    }

    /// Adds an actor that is entering to the missed ties, since it may have been in one of them.
    pub(super) fn add_to_missed(&mut self, member: Member) {
        if let Some((Missed { stamp, .. }, last)) = self.missed.zip(self.last_missed()) {
            self.open.insert(last + 1, Entry { member, stamp, was_here: false, ..self.open[last] });
        }
    }

    /// The place of the missed tie's last entry.
    fn last_missed(&self) -> Option<usize> {
        let tie = self.missed?.tie;
        let last = self.open.partition_point(|entry| entry.tie <= tie).checked_sub(1)?;
        (self.open[last].tie == tie).then_some(last)
    }

    /// Like [`open`](Self::open), for a tie that is made in every tick. It also binds those that have
    /// left since the last, and returns all that it binds.
    pub(super) fn renew(
        &mut self,
        stamp: Stamp,
        members: impl Iterator<Item = Member> + Clone,
    ) -> impl Iterator<Item = Member> {
        let mut all = std::mem::take(&mut self.renewed);
        let mut left = 0;
        if !members.clone().eq(all.iter().copied()) {
            all.retain(|&old| members.clone().all(|member| member != old));
            left = all.len();
            all.extend(members);
        }
        // One that is still open is prolonged, so that a slow link does not keep one for each tick.
        match self.open.chunk_by_mut(|a, b| a.tie == b.tie).next_back() {
            Some(last) if last.iter().map(|entry| &entry.member).eq(&all) => {
                last.iter_mut().for_each(|entry| entry.stamp = stamp)
            }
            _ => self.open(stamp, all.iter().copied()),
        }
        let start = self.open.len() - all.len();
        all.drain(..left);
        self.renewed = all;
        self.open[start..].iter().map(|entry| entry.member)
    }

    /// Notes that an actor has left before anything of it was sent.
    pub(super) fn skip(&mut self, stamp: Stamp, member: Member) {
        self.last_tie += 1;
        self.open.push(Entry { tie: self.last_tie, member, stamp, group: None, was_here: true });
    }

    /// Opens those of the last tick's ties that have a member here, going by the source's list or
    /// by our own, whichever is shorter.
    pub(super) fn notice(&mut self, parts: &Parts<'_>) {
        let (Parts { source, channels, closings, .. }, ties) = (parts, &parts.source.ties);
        if ties.fresh_member_count() * LOOKUP_COST <= channels.by_actor.len() + closings.len() {
            let is_here = |tie: &&[Member]| tie.iter().any(|&it| parts.front(it).is_some());
            let here = ties.fresh().filter(is_here);
            return here.for_each(|tie| self.open(source.now, tie.iter().copied()));
        }
        let pages = channels.sets.iter().zip(&channels.pairs).enumerate();
        let held = pages.flat_map(|(page, (sets, pairs))| {
            let tied = scan(pairs.actors(), sets.held, ties.fresh_rows());
            ones(tied).map(move |at| channel_at(page, at))
        });
        let mut found = std::mem::take(&mut self.found);
        for channel in held.chain(closings.channels()) {
            found.extend(ties.fresh_places_of(channels.id(channel)));
        }
        found.sort_unstable();
        found.dedup();
        found.drain(..).for_each(|at| self.open(source.now, ties.fresh_at(at).iter().copied()));
        self.found = found;
    }

    /// Finds this tick's groups. Call it before anything is staged.
    pub(super) fn regroup(&mut self, parts: &mut Parts<'_>) {
        self.close_delivered(parts);
        self.let_go(parts);
        self.join(parts);
        self.groups.finish(|group| parts.bind(group));
        self.peak.note(size_of_val(&*self.open).max(self.groups.node_bytes()));
        self.note_groups();
        parts.closings.take_back_bound(parts.transfers);
        for (&carrier, bundle) in &self.bundles {
            // A member that was withdrawn must be gone by the time that the rest are applied.
            let is_paused =
                bundle.updated(parts.channels).any(|at| parts.closings.is_withdrawing(at));
            parts.transfers.set_paused(carrier, is_paused);
        }
        if self.open.len() > 2 * self.merged_entries + SPARE_ENTRIES {
            self.merge(parts);
        }
    }

    /// The client has the bundle that went on this channel, if one did.
    pub(super) fn bundle_delivered(
        &mut self,
        channels: &mut Channels,
        closings: &mut Closings,
        transfers: &mut Transfers,
        carrier: u32,
    ) -> bool {
        let Some(bundle) = self.bundles.remove(&carrier) else { return false };
        for channel in Vec::from_iter(bundle.updated(channels)) {
            let (page, _, bit) = locate(channel);
            channels.sets[page].in_transfer &= !(bit & channels.sets[page].held);
            channels.acknowledge(page, bit, bundle.stamp, 0);
        }
        for &exit in &bundle.exits {
            closings.judge_exit(channels, transfers, (exit, bundle.stamp), Verdict::Delivered);
        }
        channels.free(carrier);
        true
    }

    fn close_delivered(&mut self, parts: &Parts<'_>) {
        self.levels.clear();
        self.levels.resize(self.groups.len(), Stamp::MAX);
        for entry in &self.open {
            let Some(group) = entry.group else { continue };
            let level = &mut self.levels[group as usize];
            if parts.closings.has_left_again(entry.member.id) {
                // That end must be bound too, or the actor would be back in sight for its calls.
                *level = 0;
            } else if let Some(channel) = parts.front(entry.member) {
                *level = parts.level(channel).min(*level);
            }
        }
        // One that was prolonged to this tick binds it, even if nothing has changed.
        let is_open = |group: Option<u32>, stamp| {
            stamp >= parts.source.now
                || group.is_none_or(|group| stamp > self.levels[group as usize])
        };
        let group = self.last_missed().map(|last| self.open[last].group);
        self.missed.take_if(|missed| !group.is_some_and(|group| is_open(group, missed.stamp)));
        self.open.retain(|entry| is_open(entry.group, entry.stamp));
        self.merged_entries = self.merged_entries.min(self.open.len());
    }

    /// Unties the held channels of the last groups. Those that are still tied are bound again.
    fn let_go(&mut self, Parts { source, channels, .. }: &mut Parts<'_>) {
        for &channel in self.groups.all_channels() {
            // Pages of free channels are given back.
            let Some(detail) = channels.details.get(channel as usize) else { continue };
            if source.ties.lasting_of(detail.id).is_none() {
                let (sets, bit) = channels.sets_mut(channel);
                sets.tied &= !(bit & sets.held);
            }
        }
        self.groups.clear();
    }

    fn join(&mut self, parts: &mut Parts<'_>) {
        let (ties, groups) = (&parts.source.ties, &mut self.groups);
        for tie in self.open.chunk_by_mut(|a, b| a.tie == b.tie) {
            groups.begin_tie();
            for Entry { member, was_here, .. } in tie {
                let front = parts.front(*member);
                *was_here |= front.is_some() || groups.contains(member.id);
                if *was_here {
                    groups.join(member.id, front);
                }
                // It waits for an earlier removal, and may be in a lasting tie after that.
                if let Some(held) = parts.held(*member).filter(|&held| Some(held) != front) {
                    let (sets, bit) = parts.channels.sets_mut(held);
                    sets.tied |= bit;
                }
            }
        }
        for channel in parts.channels.members(|sets| sets.pending & sets.tied & !sets.blocked) {
            groups.begin_tie();
            groups.join(parts.channels.id(channel), Some(channel));
        }
        let mut nth = 0;
        while let Some(actor) = groups.joined(nth) {
            if let Some(tie) = ties.lasting_of(actor).filter(|&tie| groups.is_first_sight(tie)) {
                groups.begin_tie();
                for &member in ties.members(tie) {
                    let front = parts.front(member);
                    if front.is_some() || member.id == actor {
                        groups.join(member.id, front);
                    }
                }
            }
            nth += 1;
        }
    }

    /// Notes each tie's group. One with no member that has been here is dropped.
    fn note_groups(&mut self) {
        for tie in self.open.chunk_by_mut(|a, b| a.tie == b.tie) {
            let here = tie.iter().find(|entry| entry.was_here);
            let group = here.and_then(|entry| self.groups.find(entry.member.id));
            tie.iter_mut().for_each(|entry| entry.group = group.map(|group| group as u32));
        }
        self.open.retain(|entry| entry.group.is_some());
    }

    /// Makes one tie of each group's, so that a client which acknowledges nothing costs no more
    /// with each tie.
    #[cold]
    fn merge(&mut self, parts: &Parts<'_>) {
        let first = self.last_tie + 1;
        let last_missed = self.last_missed();
        self.open.iter_mut().for_each(|it| it.tie = first + u64::from(it.group.unwrap_or(0)));
        self.missed = (self.missed.zip(last_missed))
            .map(|(missed, last)| Missed { tie: self.open[last].tie, ..missed });
        self.last_tie += self.groups.len() as u64;
        // The next tick's ties cannot name those that are gone.
        self.open.retain(|Entry { member, .. }| {
            parts.source.has(*member) || parts.closings.contains(member.id)
        });
        self.open.sort_unstable_by_key(|entry| (entry.tie, entry.member.id, !entry.stamp));
        self.open.dedup_by(|later, kept| {
            let is_same = (later.tie, later.member) == (kept.tie, kept.member);
            kept.was_here |= is_same && later.was_here;
            is_same
        });
        self.merged_entries = self.open.len();
    }
}
