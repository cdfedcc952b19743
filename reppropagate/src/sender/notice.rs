//! Finding which held actors changed, from the source's list or from our own, whichever is shorter.

use super::channels::{Channels, channel_at};
use crate::Source;
use crate::pairs::PAGE;
use crate::source::{ActorSet, Baseline, Released};
use crate::wire::ones;

/// How many held actors can be scanned in the time of one lookup.
pub(super) const LOOKUP_COST: usize = 16;

/// The channels of a page whose actors are in a set.
#[inline(never)]
pub(super) fn scan(actors: &[u32; PAGE], held: u64, set: &ActorSet) -> u64 {
    let eights = &actors.as_chunks::<8>().0[..(PAGE - held.leading_zeros() as usize).div_ceil(8)];
    let add = |found: u64, &actor: &u32| found << 1 | u64::from(set.contains(actor));
    eights.iter().rev().fold(0, |found, eight| eight.iter().rev().fold(found, add))
}

/// Marks as pending the actors that changed in the tick just committed, or all if more than one
/// commit was `missed`.
pub(super) fn notice(channels: &mut Channels, source: &Source, missed: u64) {
    if missed == 0 {
        return;
    }
    follow_moving(channels, &source.released, missed > 1);
    match channels.revision {
        Some(revision) if missed == 1 && source.registry().lacks_any_at(revision) => {
            notice_older(channels, source, revision)
        }
        _ => {
            for sets in &mut channels.sets {
                sets.pending |= if missed > 1 { sets.held } else { sets.awake };
            }
        }
    }
    if !source.released.conditional.is_empty() {
        notice_conditional(channels, source);
    }
}

fn follow_moving(channels: &mut Channels, released: &Released, is_behind: bool) {
    if is_behind || released.toggled.len() * LOOKUP_COST > channels.by_actor.len() {
        let Channels { sets, pairs, .. } = channels;
        for (sets, pairs) in sets.chunks_mut(u64::BITS as _).zip(pairs.chunks(u64::BITS as _)) {
            let mut affected = 0;
            for (page, (sets, pairs)) in sets.iter().zip(pairs).enumerate() {
                if is_behind || sets.may_hold_any(&released.toggled) {
                    pairs.prefetch();
                    affected |= 1 << page;
                }
            }
            for page in ones(affected) {
                sets[page].awake = scan(pairs[page].actors(), sets[page].held, released.moving());
            }
        }
        return;
    }
    for &actor in &released.toggled {
        if let Some(&channel) = channels.by_actor.get(&actor) {
            let (sets, bit) = channels.sets_mut(channel);
            sets.awake =
                sets.awake & !bit | if released.moving().contains(actor) { bit } else { 0 };
        }
    }
}

/// A change that the connection's revision lacks must not send again what is on its way.
#[inline(never)]
fn notice_older(channels: &mut Channels, source: &Source, revision: u32) {
    for page in 0..channels.sets.len() {
        let (actors, awake) = (channels.pairs[page].actors(), channels.sets[page].awake);
        let is_unseen = |&at: &usize| source.first_seen(actors[at]) > revision;
        let unseen = ones(awake).filter(is_unseen).fold(0, |unseen, at| unseen | 1 << at);
        channels.sets[page].pending |= awake & !unseen;
        ones(unseen).for_each(|at| pass_over(channels, source, channel_at(page, at)));
    }
}

fn notice_conditional(channels: &mut Channels, source: &Source) {
    let released = &source.released;
    if released.conditional.len() * LOOKUP_COST <= channels.by_actor.len() {
        for actor in released.conditional.keys() {
            if let Some(&channel) = channels.by_actor.get(actor) {
                notice_one(channels, source, channel);
            }
        }
        return;
    }
    for page in 0..channels.sets.len() {
        let (actors, held) = (channels.pairs[page].actors(), channels.sets[page].held);
        for at in ones(scan(actors, held, released.conditional_set())) {
            notice_one(channels, source, channel_at(page, at));
        }
    }
}

fn notice_one(channels: &mut Channels, source: &Source, channel: u32) {
    let pair = channels.pair(channel);
    if source
        .released
        .conditional
        .get(&pair.actor)
        .is_some_and(|&changed| pair.facts.admits(changed))
    {
        let (sets, bit) = channels.sets_mut(channel);
        sets.pending |= bit;
    } else {
        pass_over(channels, source, channel);
    }
}

/// For an actor whose change of this tick is none of the connection's.
fn pass_over(channels: &mut Channels, source: &Source, channel: u32) {
    if !channels.is_in(channel, |sets| sets.whole | sets.urgent | sets.in_transfer)
        && let Baseline::Unchanged = source.baseline_at(channels.revision, channels.pair(channel))
    {
        channels.keep_up(channel, source.now);
    }
}
