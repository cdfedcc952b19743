use super::deliveries::Deliveries;
use super::rewind::Between;
use super::ticks::RecentTicks;
use super::{Motion, Rewind, Trail, TrailUpdate};
use crate::{Blend, Moment, TickRate};
use repnet_netcore::Tick;
use std::collections::VecDeque;
use std::hash::Hash;
use std::time::Duration;

/// A track's delay depends on no more updates than these.
const REPLAYED_UPDATES: usize = 64;
/// It learns of a steady gap, and moves to it, within so many.
const GUESSED_UPDATES: u64 = 10;

/// What a server knows of how one client draws the actors `A`, so that it can rewind them to that.
///
/// A client that is sent every update draws an actor at the render time, less what its update rate
/// needs. There are two exceptions, which the server learns of from the client's acks:
///
/// - An actor that has [`entered`](Self::entered) waits for the render time to reach it.
/// - One that waits for a budget is drawn further in the past, by the gaps between its updates. So while
///   any do, report each that was [`updated`](Self::updated). A rewind then plays those as the client did.
///
/// Whatever a client acknowledges, a rewind reads nothing from before its limit.
#[derive(Clone, Debug)]
#[doc(alias = "lag compensation")]
pub struct Screen<A> {
    rate: TickRate,
    limit_ticks: f64,
    extrapolation: Duration,
    /// The first update of each actor that has lately entered, as they were reported.
    entries: VecDeque<(Tick, A)>,
    backlog: Option<Box<Backlog<A>>>,
}

#[derive(Clone, Debug)]
struct Backlog<A> {
    deliveries: Deliveries<A>,
    /// The newest tick that it has acknowledged, and what that was at each render time that it has named.
    heard: Tick,
    looks: VecDeque<(Moment, Tick)>,
    replay: Trail<(), Between>,
}

impl<A: Copy + Eq + Hash> Screen<A> {
    /// For how many ticks after the last wait for the budget to go on reporting updates.
    pub const MEMORY_TICKS: u64 = RecentTicks::SPAN;

    /// For a client that extrapolates for so long, and may be rewound by `limit` at most.
    pub fn new(rate: TickRate, limit: Duration, extrapolation: Duration) -> Self {
        let limit_ticks = rate.ticks_in(limit);
        Self { rate, limit_ticks, extrapolation, entries: VecDeque::new(), backlog: None }
    }

    /// Notes that the client has acknowledged its first update of an actor, which was of `tick`. The
    /// `channel` is a small number of your choice, which no other actor has while this one stays.
    pub fn entered(&mut self, actor: A, channel: u32, tick: Tick) {
        self.forget_entries(tick);
        self.entries.push_back((tick, actor));
        if let Some(backlog) = &mut self.backlog {
            backlog.deliveries.enter(actor, channel, tick);
            backlog.heard = backlog.heard.max(tick);
        }
    }

    /// Notes that it has acknowledged later updates, on the `channels` that are given as a multiple of 64
    /// and a bit for each from that on. After the first, report all of every actor, until it has
    /// [caught up](Self::catch_up).
    #[inline]
    pub fn updated(
        &mut self,
        channels: (u32, u64),
        tick: Tick,
        actor_on: impl Fn(u32) -> Option<A>,
    ) {
        if channels.1 == 0 {
            return;
        }
        let backlog = self.backlog.get_or_insert_with(|| {
            let (deliveries, (looks, replay)) = (Deliveries::new(tick - 1), Default::default());
            Box::new(Backlog { deliveries, heard: tick, looks, replay })
        });
        backlog.deliveries.update(channels, tick, actor_on);
        backlog.heard = backlog.heard.max(tick);
    }

    /// Notes the render time in its newest input, once the acks that came with that are reported. It
    /// drew that moment without the updates that are reported later.
    pub fn looked(&mut self, render_time: Moment) {
        let Some(Backlog { looks, heard, .. }) = self.backlog.as_deref_mut() else { return };
        // Its clock may have jumped back.
        while looks.pop_back_if(|(at, _)| *at > render_time).is_some() {}
        if looks.back().is_none_or(|&(at, _)| at < render_time) {
            let is_full = looks.len() >= self.rate.reach_ticks() as usize;
            looks.pop_front_if(|_| is_full);
            looks.push_back((render_time, *heard));
        }
    }

    /// Says that nothing has waited for [`MEMORY_TICKS`](Self::MEMORY_TICKS), and updates are no longer
    /// reported.
    pub fn catch_up(&mut self) {
        self.backlog = None;
    }

    /// Forgets what no rewind needs any more. Call it every few seconds.
    pub fn trim(&mut self, present: Tick) {
        self.forget_entries(present);
        self.entries.shrink_to(4 * self.entries.len().max(16));
        self.backlog.iter_mut().for_each(|backlog| backlog.deliveries.trim(present));
    }

    /// Where in the server's trail of an actor the client was, at a render time.
    pub fn rewind<K: Copy + PartialEq, V: Blend>(
        &mut self,
        actor: A,
        trail: &Trail<K, V>,
        render_time: Moment,
        present: Tick,
    ) -> Rewind {
        let (rate, limit_ticks) = (self.rate, self.limit_ticks);
        let seen = trail.seen_at(render_time, rate);
        let mut later = self.entries.iter().rev().take_while(|&&(tick, _)| seen < tick.into());
        let entry = later.find(|&&(_, entered)| entered == actor);
        let plain = Rewind::new(entry.map_or(seen, |&(tick, _)| tick.into()), present, limit_ticks);

        // What a client writes is drawn by its stamps, however seldom those come.
        let is_paced = entry.is_none() && !plain.is_clamped() && !trail.is_written();
        let backlog =
            self.backlog.as_mut().filter(|it| is_paced && seen >= it.deliveries.since.into());
        let Some(mut between) =
            backlog.and_then(|it| it.drawn(actor, trail, render_time, (rate, self.extrapolation)))
        else {
            return plain;
        };
        // The last update of an actor at rest may be old, and its values are not.
        between.from = rested_until(trail, between.from).min(present);
        between.to = between.to.max(between.from);
        let mut rewind = Rewind::new(between.moment(), present, limit_ticks);
        if present.since(between.from) as f64 <= limit_ticks {
            rewind.between = Some(between);
        } else {
            rewind.wanted = between.from.into();
        }
        if between.moment() > between.to.into() {
            rewind.held_at = Moment::from(between.to).within(present, limit_ticks);
        }
        rewind
    }

    fn forget_entries(&mut self, present: Tick) {
        let is_old = |entry: &mut (Tick, A)| present.since(entry.0) as f64 > self.limit_ticks;
        while self.entries.pop_front_if(is_old).is_some() {}
    }
}

impl<A: Copy + Eq + Hash> Backlog<A> {
    /// Fills a trail as the client filled its own, and draws from it.
    fn drawn<K, V>(
        &mut self,
        actor: A,
        trail: &Trail<K, V>,
        render_time: Moment,
        (rate, extrapolation): (TickRate, Duration),
    ) -> Option<Between> {
        let look = self.looks.iter().find(|&&(at, _)| at >= render_time);
        let heard = look.map_or(self.heard, |&(_, heard)| heard);
        let updates = self.deliveries.of(actor)?;
        let ticks = updates.after(Tick::default()).filter(|&tick| tick <= heard);
        let needless = ticks.clone().count().saturating_sub(REPLAYED_UPDATES);
        self.replay.restart();
        let mut rested = Tick::default();
        let ticks = ticks.skip(needless);
        let guessed =
            forgotten_updates(trail, ticks.clone(), updates.newest()).map(|tick| (tick, true));
        for (tick, is_moving) in guessed.chain(ticks.map(|it| (it, trail.moves.contains(it)))) {
            let teleports = tick < trail.teleported_at;
            let motion = Motion::new(is_moving, teleports.into(), trail.motion.skipped_ticks);
            let update = TrailUpdate::new(tick, motion).rested_until(rested);
            let values = [((), Between::at(tick))];
            self.replay.receive(update.extrapolating(extrapolation), &values, rate);
            // A stop is a change too.
            rested = if is_moving { tick } else { rested_until(trail, tick) };
        }
        self.replay.drawn((), render_time)
    }
}

/// Updates that are far apart give a delay which goes back further than they are remembered. This
/// supposes that those before `known` had the gap of its first two, less any rest.
fn forgotten_updates<K, V>(
    trail: &Trail<K, V>,
    mut known: impl Iterator<Item = Tick>,
    newest: Tick,
) -> impl Iterator<Item = Tick> {
    known.next().zip(known.next()).into_iter().flat_map(move |(first, second)| {
        let gap = trail.moves.after(first).take_while(|&moved| moved <= second).count() as u64;
        let has_forgotten = newest.since(first) + 2 * gap >= RecentTicks::SPAN;
        let count = if has_forgotten { GUESSED_UPDATES } else { 0 };
        (1..=count).rev().map(move |back| first - back * gap.max(1))
    })
}

/// The last tick in which an actor still had the values of `tick`.
fn rested_until<K, V>(trail: &Trail<K, V>, tick: Tick) -> Tick {
    trail.moves.after(tick).next().map_or(Tick::new(u64::MAX), |moved| moved - 1)
}
