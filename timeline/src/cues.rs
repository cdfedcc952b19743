use crate::Moment;
use repnet_netcore::Tick;
use std::collections::{HashSet, VecDeque};
use std::hash::Hash;
use std::vec::Drain;

/// Room for this many is kept after a burst.
const KEPT: usize = 1024;

/// Events `T` that wait until their actor is drawn at their tick, such as a rocket's end.
///
/// Events overtake each other, except where keys `K` keep them in order. While an event waits it
/// *holds* its keys, and a later one that *follows* any of those waits too. So give a spawn and a
/// removal their actor as a key, and reliable calls their lane.
///
/// ```
/// use repnet_timeline::{Cues, Moment, Tick};
///
/// let mut cues = Cues::default();
/// cues.push("rocket spawns", Some(Tick::new(10)), [], ["rocket"]);
/// cues.push("rocket changes", None, ["rocket"], []);
/// cues.push("score changes", None, ["score"], []);
///
/// let mut due = |ticks| Vec::from_iter(cues.take_due(|_| Some(Moment::from_ticks(ticks))));
/// assert_eq!(due(9.5), ["score changes"]);
/// assert_eq!(due(10.0), ["rocket spawns", "rocket changes"]);
/// ```
#[derive(Clone, Debug)]
pub struct Cues<K, T> {
    waiting: VecDeque<Cue<T>>,
    /// For each of those, the keys that it follows and then those that it holds.
    keys: VecDeque<K>,
    held: HashSet<K>,
    due: Vec<T>,
}

#[derive(Clone, Debug)]
struct Cue<T> {
    event: T,
    tick: Option<Tick>,
    followed_keys: usize,
    keys: usize,
}

impl<K, T> Default for Cues<K, T> {
    fn default() -> Self {
        let (waiting, keys, held, due) = Default::default();
        Self { waiting, keys, held, due }
    }
}

impl<K: Copy + Eq + Hash, T> Cues<K, T> {
    /// How many events wait. Nothing here bounds that, so [take all](Self::take_all) at a limit.
    #[inline]
    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    /// Whether none does.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Adds an event that happened in `tick`. With no tick it waits only for what it follows.
    pub fn push(
        &mut self,
        event: T,
        tick: Option<Tick>,
        follows: impl IntoIterator<Item = K>,
        holds: impl IntoIterator<Item = K>,
    ) {
        let start = self.keys.len();
        self.keys.extend(follows);
        let followed_keys = self.keys.len() - start;
        self.keys.extend(holds);
        self.waiting.push_back(Cue { event, tick, followed_keys, keys: self.keys.len() - start });
    }

    /// Takes the events that are due in this frame, oldest first.
    ///
    /// `drawn_at` gives the moment at which an event's actor is drawn: the render time, or
    /// [earlier](crate::Trail::drawn_moment). `None` says that it is not drawn in the past, as a
    /// predicted actor is not.
    pub fn take_due(&mut self, mut drawn_at: impl FnMut(&T) -> Option<Moment>) -> Drain<'_, T> {
        self.trim();
        // Each goes once round the two rings, or leaves them.
        for _ in 0..self.waiting.len() {
            let Some(cue) = self.waiting.pop_front() else { break };
            let is_early = |tick| drawn_at(&cue.event).is_some_and(|at| at.since(tick) < 0.0);
            if self.keys.range(..cue.followed_keys).any(|key| self.held.contains(key))
                || cue.tick.is_some_and(is_early)
            {
                self.held.extend(self.keys.range(cue.followed_keys..cue.keys));
                self.keys.rotate_left(cue.keys);
                self.waiting.push_back(cue);
            } else {
                self.keys.drain(..cue.keys);
                self.due.push(cue.event);
            }
        }
        self.held.clear();
        self.due.drain(..)
    }

    /// Takes all events, oldest first, as when the clock has jumped or gone.
    pub fn take_all(&mut self) -> impl Iterator<Item = T> {
        self.keys.clear();
        self.waiting.drain(..).map(|cue| cue.event)
    }

    fn trim(&mut self) {
        if self.waiting.capacity() > KEPT.max(8 * self.waiting.len()) {
            self.waiting.shrink_to_fit();
            self.keys.shrink_to_fit();
            (self.held, self.due) = Default::default();
        }
    }
}
