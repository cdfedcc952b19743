//! The states of one actor that the server could still name as a baseline.
//!
//! A baseline is named by a tick, and means the newest state at or before it. That is right only if
//! every update that the client acknowledged is here, so one that was overtaken is put in its place
//! too. If it can no longer be decoded it leaves a *gap*, and a baseline that falls on a gap is
//! missing rather than wrong.
//!
//! ```text
//!          oldest                        newest
//! ring   │ 10 words │ 12 (gap)   │ 13 words │ free     │
//! means    10, 11     missing      13 and later
//! ```
//!
//! Where deltas can start from a forecast, a state's words are followed by its *origin*: the words of
//! its own baseline and the age of that, which is 0 if it came whole.

use crate::chunk::Form;
use crate::code::mirror;
use crate::shape::{Shape, ShapeId};
use crate::wire::MAX_BASELINE_AGE;
use repnet_netcore::Tick;
use repnet_netcore::prefetch;
use std::ops::RangeInclusive;

/// The last tick that a state can have, since its header needs a bit for itself.
pub(super) const MAX_TICK: Tick = Tick::new(u64::MAX >> 1);
/// A state starts with a header of two words: its tick, and below that a bit that marks a gap.
const HEADER_WORDS: usize = 2;
/// A baseline and a state for each tick since.
const MAX_STATES: usize = MAX_BASELINE_AGE as usize + 1;
const FIRST_CAPACITY: usize = 2;
/// A ring for fewer states is not worth trimming.
const MIN_TRIMMED_CAPACITY: usize = 8;
/// A larger ring is not kept for the channel's next actor.
const MAX_SPARE_WORDS: usize = 256;

#[inline(always)]
fn header(tick: Tick, is_gap: bool) -> u64 {
    tick.get() << 1 | u64::from(is_gap)
}

/// Makes a copy of a delta's baseline the origin of the delta's state, and leaves any forecast that
/// the form needs in `scratch`. Returns the state's words.
#[inline(always)]
pub(super) fn begin_delta<'a>(
    state: &'a mut [u32],
    shape: &Shape,
    form: Form,
    scratch: &mut Vec<u32>,
) -> &'a mut [u32] {
    let (words, origin) = state.split_at_mut(shape.words.len());
    if let Some((age, earlier)) = origin.split_last_mut() {
        let (apart_ticks, ahead_ticks) = (*age as u8, form.span.moving_ticks());
        scratch.resize(words.len(), 0);
        match shape.forecast.as_ref().filter(|_| form.forecasts) {
            Some(forecast) if !forecast.repeats_step(apart_ticks, ahead_ticks) => {
                forecast.run([earlier, words], apart_ticks, ahead_ticks, scratch);
                earlier.copy_from_slice(words);
            }
            _ => {
                for ((guess, earlier), &word) in scratch.iter_mut().zip(earlier).zip(&*words) {
                    *guess = mirror(std::mem::replace(earlier, word), word);
                }
            }
        }
        *age = form.span.age;
    }
    words
}

/// Says that a state which has come whole has no origin.
pub(super) fn clear_origin(state: &mut [u32], words: usize) {
    state[words..].last_mut().into_iter().for_each(|age| *age = 0);
}

/// Where a state starts in the ring.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Place(u32);

impl Place {
    pub(super) const FIRST: Self = Self(0);
}

/// In order of tick. The newest is never a gap.
#[derive(Debug, Default)]
pub(super) struct States {
    pub(super) shape: ShapeId,
    ring: Box<[u32]>,
    /// The length of one state, with its tick. Zero while there is none.
    stride: u32,
    oldest: Place,
    newest: Place,
}

impl States {
    pub(super) fn heap_bytes(&self) -> usize {
        size_of_val(&*self.ring)
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.stride == 0
    }

    /// Keeps a small ring, which the channel's next actor may have a use for.
    pub(super) fn clear(&mut self) {
        if self.ring.len() > MAX_SPARE_WORDS {
            self.ring = Box::default();
        }
        (self.stride, self.shape) = (0, ShapeId::EMPTY);
    }

    /// Makes this the only state.
    pub(super) fn reset(&mut self, tick: Tick, shape: &Shape, words: &[u32]) {
        let origin_words = if shape.forecast.is_some() { words.len() + 1 } else { 0 };
        let stride = HEADER_WORDS + words.len() + origin_words;
        if self.ring.len() != FIRST_CAPACITY * stride && self.stride as usize != stride {
            self.ring = vec![0; FIRST_CAPACITY * stride].into();
        }
        (self.stride, self.oldest, self.newest) = (stride as u32, Place::FIRST, Place::FIRST);
        self.write_newest(tick, words);
    }

    pub(super) fn push(&mut self, tick: Tick, words: &[u32]) {
        if !self.make_room() {
            self.oldest = self.after(self.oldest);
        }
        self.newest = self.after(self.newest);
        self.write_newest(tick, words);
    }

    /// Makes the baseline of a delta of `tick` the oldest state. Returns false if that is missing.
    #[inline(always)]
    pub(super) fn seek_baseline(&mut self, form: Form, tick: Tick) -> bool {
        self.seek(form.baseline(tick)) && self.serves(self.oldest, form, tick)
    }

    /// A forecast needs the very update that the server means, since another with the same words may
    /// have another origin.
    #[inline(always)]
    fn serves(&self, baseline: Place, form: Form, tick: Tick) -> bool {
        !form.forecasts
            || self.header(baseline) == header(form.baseline(tick), false)
                && self.words(baseline).last() != Some(&0)
    }

    /// Makes the newest state at or before `baseline` the oldest. Returns false if there is none,
    /// or it is a gap. A server never names an older baseline than it did before.
    #[inline(always)]
    fn seek(&mut self, baseline: Tick) -> bool {
        let limit = header(baseline, true);
        if self.header(self.newest) <= limit {
            self.oldest = self.newest;
            return true;
        }
        self.oldest = self.last_up_to(limit);
        self.is_state_up_to(self.oldest, limit)
    }

    /// Whether [`seek_baseline`](Self::seek_baseline) and [`make_room`](Self::make_room) would both
    /// succeed.
    pub(super) fn takes_delta(&self, form: Form, tick: Tick) -> bool {
        let limit = header(form.baseline(tick), true);
        let place = self.last_up_to(limit);
        let can_grow = self.ring.len() < MAX_STATES * self.stride as usize;
        self.is_state_up_to(place, limit)
            && self.serves(place, form, tick)
            && (can_grow || place != self.oldest || !self.is_full())
    }

    /// Whether a late delta could be decoded, if its baseline is here.
    pub(super) fn serves_late(&self, form: Form, tick: Tick) -> bool {
        !self.is_empty()
            && self.serves(self.last_up_to(header(form.baseline(tick), true)), form, tick)
    }

    /// The last place with a header of `limit` at most, or else the oldest.
    #[inline(always)]
    fn last_up_to(&self, limit: u64) -> Place {
        let mut place = self.oldest;
        while place != self.newest && self.header(self.after(place)) <= limit {
            place = self.after(place);
        }
        place
    }

    #[inline(always)]
    fn is_state_up_to(&self, place: Place, limit: u64) -> bool {
        self.header(place) <= limit && self.header(place) & 1 == 0
    }

    /// Whether it has a state or a gap for one of these ticks.
    pub(super) fn has_any_in(&self, ticks: RangeInclusive<Tick>) -> bool {
        let headers = header(*ticks.start(), false)..=header(*ticks.end(), true);
        !self.is_empty() && headers.contains(&self.header(self.last_up_to(*headers.end())))
    }

    /// Finds a place for an update that a later one has overtaken, unless it has one or is older
    /// than all. Returns its words, which start as those of `baseline`, or leaves a gap if there is
    /// no such state.
    #[cold]
    pub(super) fn add_late(&mut self, tick: Tick, baseline: Option<Tick>) -> Option<&mut [u32]> {
        let is_missing = |states: &Self| {
            !states.is_empty()
                && states.header(states.last_up_to(header(tick, true))) < header(tick, false)
        };
        if is_missing(self) && !self.make_room() {
            self.oldest = self.after(self.oldest);
        }
        if !is_missing(self) {
            return None;
        }
        debug_assert!(self.header(self.newest) > header(tick, true), "it was overtaken");
        let (place, stride) =
            (self.after(self.last_up_to(header(tick, true))), self.stride as usize);
        self.newest = self.after(self.newest);
        let mut to = self.newest;
        while to != place {
            let from = self.before(to);
            self.ring.copy_within(from.0 as usize..from.0 as usize + stride, to.0 as usize);
            to = from;
        }
        self.set_header(place, header(tick, true));

        let limit = header(baseline?, true);
        let from = self.last_up_to(limit);
        if !self.is_state_up_to(from, limit) {
            return None;
        }
        self.ring.copy_within(from.0 as usize..from.0 as usize + stride, place.0 as usize);
        self.set_header(place, header(tick, false));
        Some(self.words_mut(place))
    }

    /// Shrinks a ring that grew while acknowledgements were slow. Returns the bytes that it frees.
    #[inline]
    pub(super) fn trim(&mut self, now: Tick) -> usize {
        let (len, stride) = (self.ring.len(), self.stride as usize);
        if self.is_empty() || len < MIN_TRIMMED_CAPACITY * stride {
            return 0;
        }
        // No delta from now on can name an older one, and as much again is left for late ones.
        self.seek(now - 2 * u64::from(MAX_BASELINE_AGE));
        let used = (self.newest.0 as usize + len - self.oldest.0 as usize) % len + stride;
        if 4 * used <= len {
            self.resize(used, 2 * (used / stride).next_power_of_two() * stride);
        }
        (len - self.ring.len()) * size_of::<u32>()
    }

    /// Gives the ring a new length, with its `used` words first.
    fn resize(&mut self, used: usize, len: usize) {
        let mut ring = std::mem::take(&mut self.ring).into_vec();
        ring.rotate_left(self.oldest.0 as usize);
        ring.resize(len, 0);
        (self.ring, self.oldest, self.newest) =
            (ring.into(), Place::FIRST, Place(used as u32 - self.stride));
    }

    /// Adds a copy of the oldest state, for which there must be room. Returns the places of the
    /// state that was the newest and of this one.
    #[inline(always)]
    pub(super) fn push_from_oldest(&mut self, tick: Tick) -> (Place, Place) {
        let (old, new) = (self.newest, self.after(self.newest));
        let [from, to, stride] = [self.oldest.0, new.0, self.stride].map(|at| at as usize);
        // A copy of any other length is a call, which takes longer than all the rest.
        match stride {
            4..=8 => [0, stride - 4].into_iter().for_each(|at| self.copy::<4>(from + at, to + at)),
            9..=16 => [0, stride - 8].into_iter().for_each(|at| self.copy::<8>(from + at, to + at)),
            17..=32 => {
                [0, stride - 16].into_iter().for_each(|at| self.copy::<16>(from + at, to + at))
            }
            _ => self.ring.copy_within(from..from + stride, to),
        }
        self.newest = new;
        self.set_header(self.newest, header(tick, false));
        (old, new)
    }

    #[inline(always)]
    fn copy<const WORDS: usize>(&mut self, from: usize, to: usize) {
        self.ring.copy_within(from..from + WORDS, to);
    }

    /// Asks for what the next delta reads and writes.
    #[inline(always)]
    pub(super) fn prefetch(&self) {
        let end = self.after(self.newest).0 + self.stride;
        prefetch::item(&self.ring, self.oldest.0 as usize);
        prefetch::item(&self.ring, self.newest.0 as usize);
        prefetch::item(&self.ring, end.wrapping_sub(1) as usize);
    }

    #[inline(always)]
    pub(super) fn has_one(&self) -> bool {
        self.oldest == self.newest
    }

    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        self.after(self.newest) == self.oldest
    }

    /// Returns false if the ring is full and as large as it may be.
    pub(super) fn make_room(&mut self) -> bool {
        let (len, stride) = (self.ring.len(), self.stride as usize);
        if self.is_full() && len < MAX_STATES * stride {
            self.resize(len, 2 * len);
        }
        !self.is_full()
    }

    pub(super) fn newest(&self) -> &[u32] {
        self.words(self.newest)
    }

    /// A state's words, and any origin after them.
    #[inline(always)]
    pub(super) fn words(&self, place: Place) -> &[u32] {
        &self.ring[place.0 as usize + HEADER_WORDS..place.0 as usize + self.stride as usize]
    }

    /// Some of a state's words.
    #[inline(always)]
    pub(super) fn run(&self, place: Place, start: usize, len: usize) -> &[u32] {
        &self.ring[place.0 as usize + HEADER_WORDS + start..][..len]
    }

    #[inline(always)]
    pub(super) fn words_mut(&mut self, place: Place) -> &mut [u32] {
        &mut self.ring[place.0 as usize + HEADER_WORDS..place.0 as usize + self.stride as usize]
    }

    #[inline(always)]
    fn after(&self, place: Place) -> Place {
        let next = place.0 + self.stride;
        Place(if next as usize == self.ring.len() { 0 } else { next })
    }

    fn before(&self, place: Place) -> Place {
        Place(if place == Place::FIRST { self.ring.len() as u32 } else { place.0 } - self.stride)
    }

    #[inline(always)]
    fn header(&self, place: Place) -> u64 {
        let words = &self.ring[place.0 as usize..place.0 as usize + HEADER_WORDS];
        u64::from(words[1]) << 32 | u64::from(words[0])
    }

    #[inline(always)]
    fn set_header(&mut self, place: Place, header: u64) {
        let words = [header as u32, (header >> 32) as u32];
        self.ring[place.0 as usize..place.0 as usize + HEADER_WORDS].copy_from_slice(&words);
    }

    fn write_newest(&mut self, tick: Tick, words: &[u32]) {
        self.set_header(self.newest, header(tick, false));
        let state = self.words_mut(self.newest);
        state[..words.len()].copy_from_slice(words);
        clear_origin(state, words.len());
    }
}
