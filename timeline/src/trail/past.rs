use super::lead::Lead;
use super::ticks::RecentTicks;
use super::{Motion, Rewind};
use crate::{Blend, Moment, TickRate, Track, WriteStamp};
use repnet_netcore::Tick;
use std::time::Duration;

/// The recent past of one actor: a [`Track`] for each of its interpolated values `V`, by key `K`.
///
/// Fill it in one of three ways: with a [`Recorder`](crate::Recorder) on the server, with
/// [`receive`](Self::receive) on a client, or with [`replay`](Self::replay) from a recording. Each
/// takes all of the actor's values, and drops the track of a key that is left out.
#[derive(Clone, Debug)]
pub struct Trail<K, V> {
    tracks: Vec<(K, Track<V>)>,
    /// For the keys that a client writes, or has lately.
    leads: Vec<(K, Lead)>,
    /// On the server, what is to be sent. On a client, what last came.
    pub(super) motion: Motion,
    /// On the server, the ticks in which a value changed.
    pub(super) moves: RecentTicks,
    pub(super) teleported_at: Tick,
    pub(super) is_teleporting: bool,
    /// Whether the actor has had a value in a [`WordLog`](crate::WordLog).
    pub(super) is_logged: bool,
}

/// What a client knows of an update besides its values. See [`Trail::receive`].
#[derive(Clone, Copy, Debug)]
pub struct TrailUpdate {
    tick: Tick,
    motion: Motion,
    rested_until: Tick,
    extrapolation: Duration,
}

impl TrailUpdate {
    /// An update with the server's values at the end of `tick`.
    pub fn new(tick: Tick, motion: Motion) -> Self {
        Self { tick, motion, rested_until: Tick::default(), extrapolation: Duration::ZERO }
    }

    /// Says that the values before this update still held at `tick`. Without it, that is guessed
    /// from the motion.
    #[must_use]
    pub fn rested_until(self, tick: Tick) -> Self {
        Self { rested_until: tick, ..self }
    }

    /// Lets the tracks that it starts go on at their last speed for this long when data runs out.
    #[must_use]
    pub fn extrapolating(self, span: Duration) -> Self {
        Self { extrapolation: span, ..self }
    }
}

impl<K, V> Default for Trail<K, V> {
    fn default() -> Self {
        let (tracks, leads, motion, moves, teleported_at) = Default::default();
        Self {
            tracks,
            leads,
            motion,
            moves,
            teleported_at,
            is_teleporting: false,
            is_logged: false,
        }
    }
}

impl<K: Copy + PartialEq, V: Blend> Trail<K, V> {
    /// A value as the server had it at a moment. `None` if it has no such key.
    pub fn at(&self, key: K, moment: Moment) -> Option<V> {
        self.track(key)?.at(moment)
    }

    /// On a client, the value to draw at a render time. It is from earlier if updates are rarer
    /// than ticks.
    pub fn drawn(&self, key: K, render_time: Moment) -> Option<V> {
        let track = self.track(key)?;
        track.at(track.delayed(render_time))
    }

    /// On the server, the moment of this actor that a client draws at a render time, given its
    /// update rate. A [`Screen`](crate::Screen) also allows for its entry, and for a budget.
    #[doc(alias = "rewind", alias = "lag compensation")]
    pub fn seen_at(&self, render_time: Moment, rate: TickRate) -> Moment {
        render_time - u32::from(self.motion.skipped_ticks).min(rate.reach_ticks() / 2).into()
    }

    /// On a client, the moment that [`drawn`](Self::drawn) reads at a render time, for the value
    /// that is furthest behind. `None` if it has no value.
    pub fn drawn_moment(&self, render_time: Moment) -> Option<Moment> {
        let moments = self.tracks.iter().map(|(_, track)| track.delayed(render_time));
        moments.min_by(|a, b| a.ticks().total_cmp(&b.ticks()))
    }

    /// On the server, a value as a player saw it. `None` if it has no such key.
    pub fn rewound(&self, key: K, rewind: &Rewind) -> Option<V> {
        let track = self.track(key)?;
        rewind.read(|moment| track.at(moment))
    }

    /// The nearest moment to this one at which [`at`](Self::at) knows a value, and need not clamp or
    /// extrapolate. `newest` is the last tick that was recorded or heard of.
    pub fn nearest_known(&self, key: K, moment: Moment, newest: Tick) -> Option<Moment> {
        let ends = self.tracks.iter().filter_map(|(_, track)| Some(track.ends()?.1.ticks()));
        let sure = if self.motion.is_moving { self.moves.newest() } else { newest };
        let (first, last) = (self.track(key)?.ends()?.0, ends.fold(sure.get() as f64, f64::max));
        Some(Moment::from_ticks(moment.ticks().max(first.ticks()).min(last)))
    }

    /// On a client, whether a teleport has come that a render time has yet to reach.
    pub fn awaits_teleport(&self, render_time: Moment) -> bool {
        render_time.since(self.teleported_at) < 0.0
    }

    /// On the server, whether a teleport has been [marked](crate::Recorder::mark_teleport) in this tick.
    #[inline]
    pub fn is_teleporting(&self) -> bool {
        self.is_teleporting
    }

    /// Forgets every value, as for an actor that has come into view anew.
    pub fn clear(&mut self) {
        self.tracks.clear();
        self.leads.clear();
    }

    /// Forgets one value, whose next does not follow from its past: it was taken away and is back, or
    /// this client has been writing it and so was not sent it.
    pub fn forget(&mut self, key: K) {
        self.tracks.retain(|(known, _)| *known != key);
        self.leads.retain(|(known, _)| *known != key);
    }

    /// Says when the value that a key is next given is to be drawn, if a client wrote it. The server
    /// takes the stamp from a [`WriterClock`](crate::WriterClock) and sends it with the value, and
    /// both ends set it before they fill the trail. The same stamp again is the same write.
    ///
    /// With `None` the key goes back to the server's ticks, gradually.
    pub fn set_stamp(&mut self, key: K, stamp: Option<WriteStamp>) {
        match self.leads.iter_mut().find(|(known, _)| *known == key) {
            Some((_, lead)) => lead.stamp = stamp,
            None => self.leads.extend(stamp.map(|stamp| (key, Lead::new(stamp)))),
        }
    }

    /// On a client, adds the values that an update has left.
    pub fn receive(&mut self, update: TrailUpdate, values: &[(K, V)], rate: TickRate) {
        let TrailUpdate { tick, motion, rested_until, extrapolation } = update;
        self.match_tracks(values, || {
            Track::new(rate.reach_ticks()).extrapolating(rate.ticks_in(extrapolation))
        });
        let was = std::mem::replace(&mut self.motion, motion);
        let is_teleport = motion.teleports != was.teleports;
        self.teleported_at = if is_teleport { tick } else { self.teleported_at };
        let interval = motion.skipped_ticks.saturating_add(1);
        let switched_at =
            motion.switch_before(tick).filter(|_| motion.switched_at != was.switched_at);
        // One that is not moving had these values a tick earlier too.
        let reached_at = tick - u64::from(!motion.is_moving);
        for ((_, track), (key, value)) in self.tracks.iter_mut().zip(values) {
            track.expect_interval(interval);
            if add_ahead(&mut self.leads, *key, |lead| {
                lead.add(track, (tick, interval), value, is_teleport)
            }) {
                continue;
            }
            if track.newest().is_some_and(|(last, _)| last < rested_until) {
                track.hold(rested_until.min(reached_at - 1));
            } else if !was.is_moving {
                // An update that goes whole does not say when its changes began.
                track.hold(reached_at - interval.into());
            }
            if !is_teleport {
                track.push(reached_at, value.clone());
                if let Some(since) = switched_at.filter(|_| value.is_held()) {
                    track.backdate(since);
                }
            }
            // A teleport gives no speed to go on at, and nor may a stop.
            if is_teleport || !motion.is_moving {
                track.teleport(tick, value.clone());
            }
        }
    }

    /// Adds the values from a recording. That has every change in its own tick, so nothing is
    /// delayed or extrapolated.
    pub fn replay(&mut self, tick: Tick, motion: Motion, values: &[(K, V)], rate: TickRate) {
        self.match_tracks(values, || Track::new(rate.reach_ticks()));
        let is_teleport = self.motion.teleports != motion.teleports;
        self.motion.teleports = motion.teleports;
        for ((_, track), (key, value)) in self.tracks.iter_mut().zip(values) {
            if !add_ahead(&mut self.leads, *key, |lead| {
                lead.add(track, (tick, 1), value, is_teleport)
            }) {
                change(track, tick, value, is_teleport);
            }
        }
    }

    /// On the server, adds those of a tick's values that have changed.
    pub(super) fn record(&mut self, tick: Tick, values: &[(K, V)], keep_ticks: u32)
    where
        V: PartialEq,
    {
        let is_teleport = std::mem::take(&mut self.is_teleporting);
        self.match_tracks(values, || Track::new(keep_ticks));
        let interval = self.motion.skipped_ticks.saturating_add(1);
        for ((_, track), (key, value)) in self.tracks.iter_mut().zip(values) {
            let is_same = track.newest().map(|(_, newest)| newest == value);
            if is_same == Some(false) {
                self.moves.push(tick);
                self.motion.is_moving = true;
            }
            if is_same != Some(true) && value.is_held() {
                self.motion.switched_at = Some(tick.get() as u16);
            }
            let add = |lead: &mut Lead| lead.add(track, (tick, interval), value, is_teleport);
            if !add_ahead(&mut self.leads, *key, add) && is_same != Some(true) {
                change(track, tick, value, is_teleport);
            }
        }
        self.teleported_at = if is_teleport { tick } else { self.teleported_at };
        self.motion.teleports = self.motion.teleports.wrapping_add(is_teleport.into());
    }

    /// On the server, notes a stop unless it moved in this tick.
    #[inline]
    pub(super) fn settle(&mut self, tick: Tick) -> Motion {
        self.motion.is_moving = self.moves.newest() == tick;
        self.motion
    }

    /// Whether a client writes any of its values, or has lately.
    pub(super) fn is_written(&self) -> bool {
        !self.leads.is_empty()
    }

    /// Like [`clear`](Self::clear), and keeps its memory.
    pub(super) fn restart(&mut self) {
        self.tracks.iter_mut().for_each(|(_, track)| track.restart());
        self.motion = Motion::default();
    }

    fn track(&self, key: K) -> Option<&Track<V>> {
        self.tracks.iter().find(|(known, _)| *known == key).map(|(_, track)| track)
    }

    /// Gives it one track for each of `values`, in their order.
    fn match_tracks(&mut self, values: &[(K, V)], new: impl Fn() -> Track<V>) {
        if !self.tracks.iter().map(|(key, _)| key).eq(values.iter().map(|(key, _)| key)) {
            let mut old = std::mem::take(&mut self.tracks);
            // So that a value which joins is drawn as far in the past as the others are.
            let sibling = old.first().map(|(_, track)| track.sibling());
            let new = || sibling.clone().unwrap_or_else(&new);
            self.tracks = Vec::from_iter(values.iter().map(|&(key, _)| {
                let kept = old.iter().position(|(known, _)| *known == key);
                kept.map_or_else(|| (key, new()), |at| old.swap_remove(at))
            }));
        }
    }
}

/// Has `add` try a key's lead, if it has one, and forgets a lead that it refuses.
#[inline]
fn add_ahead<K: PartialEq>(
    leads: &mut Vec<(K, Lead)>,
    key: K,
    add: impl FnOnce(&mut Lead) -> bool,
) -> bool {
    let Some(at) = leads.iter().position(|(known, _)| *known == key) else { return false };
    let is_added = add(&mut leads[at].1);
    if !is_added {
        leads.swap_remove(at);
    }
    is_added
}

/// Adds a value that was still the old one a tick earlier.
fn change<V: Blend>(track: &mut Track<V>, tick: Tick, value: &V, is_teleport: bool) {
    track.hold(tick - 1);
    if is_teleport { track.teleport(tick, value.clone()) } else { track.push(tick, value.clone()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn received(updates: &[(u64, Motion, f64)]) -> impl Fn(f64) -> f64 + use<> {
        let mut trail = Trail::default();
        for &(tick, motion, x) in updates {
            let update = TrailUpdate::new(Tick::new(tick), motion);
            let update = update.extrapolating(Duration::from_millis(200));
            trail.receive(update, &[('x', x)], TickRate::new(10));
        }
        move |ticks| trail.drawn('x', Moment::from_ticks(ticks)).unwrap()
    }

    #[test]
    fn silence_is_extrapolated_and_a_stop_is_not() {
        let (still, moving) = (Motion::default(), Motion::new(true, 0, 0));
        let silent = received(&[(1, still, 0.0), (10, moving, 1.0)]);
        assert_eq!([8.0, 9.5, 11.0, 50.0].map(silent), [0.0, 0.5, 2.0, 3.0]);
        let stopped = received(&[(1, still, 0.0), (10, moving, 1.0), (11, still, 1.0)]);
        assert_eq!(stopped(50.0), 1.0);
    }

    #[test]
    fn a_teleport_is_not_slid_to() {
        let drawn = received(&[(1, Motion::default(), 0.0), (2, Motion::new(true, 1, 0), 9.0)]);
        assert_eq!([1.9, 2.0, 3.0].map(drawn), [0.0, 9.0, 9.0]);
    }

    #[test]
    fn a_replay_keeps_the_tracks_of_the_keys_that_stay() {
        let (mut trail, rate) = (Trail::default(), TickRate::new(10));
        trail.replay(Tick::new(1), Motion::default(), &[('x', 0.0), ('y', 0.0)], rate);
        trail.replay(Tick::new(5), Motion::default(), &[('y', 2.0)], rate);
        assert_eq!(trail.at('x', Moment::from_ticks(1.0)), None);
        let y = |ticks| trail.at('y', Moment::from_ticks(ticks)).unwrap();
        assert_eq!([3.0, 4.5, 9.0].map(y), [0.0, 1.0, 2.0]);
    }
}
