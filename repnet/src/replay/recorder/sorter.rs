//! Puts a client's notes in the order of the server's ticks.
//!
//! Packets overtake each other and reliable calls are sent again, so a tick stays open for a while
//! after a later one has been heard of. What is later still goes in the oldest open tick.
//!
//! ```text
//!   closed, and written │ open                          │
//!  ─────────────────────┼───────────────────────────────┼──►
//!                   next_tick                         heard
//! ```

use crate::replica::{News, Note};
use foldhash::HashMap;
use repnet_netcore::{ActorId, Tick};
use std::collections::BTreeMap;

/// A tick is open for half a second, and for no more ticks than this.
const MAX_OPEN_TICKS: u32 = 256;
/// A server that sends more in that time has all its open ticks closed.
const MAX_OPEN_BYTES: usize = 64 << 20;
/// A silence of over a minute, or of more ticks than this, is left out.
const MAX_IDLE_TICKS: u32 = 8192;

/// Of one actor that has notes in open ticks.
#[derive(Clone, Copy, Debug, Default)]
struct Stay {
    /// No call of its goes before this.
    spawn_tick: u64,
    /// Nor does its next update or its removal before this.
    last_tick: u64,
}

#[derive(Debug, Default)]
pub(super) struct Sorter {
    open: BTreeMap<u64, Vec<Note>>,
    open_bytes: usize,
    next_tick: u64,
    heard: u64,
    stays: HashMap<ActorId, Stay>,
    /// When the actors ended whose removals are still to come.
    endings: HashMap<ActorId, u64>,
    /// Of the last reliable call, and of the last news of a map or a level. Each keeps its order.
    reliable_tick: u64,
    session_tick: u64,
    open_ticks: u64,
    idle_ticks: u64,
}

/// Which ticks to close.
#[derive(Clone, Copy, Debug)]
pub(in crate::replay) enum Close {
    /// Those of which nothing more is expected.
    Old,
    /// All that have been heard of.
    Heard,
    /// Also those that notes were put off to.
    All,
}

impl Sorter {
    pub(super) fn new(first_tick: Tick, ticks_per_second: u32) -> Self {
        Self {
            next_tick: first_tick.get(),
            heard: first_tick.get(),
            open_ticks: ticks_per_second.div_ceil(2).min(MAX_OPEN_TICKS).into(),
            idle_ticks: ticks_per_second.saturating_mul(60).min(MAX_IDLE_TICKS).into(),
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, heard: Tick, notes: impl IntoIterator<Item = Note>) {
        self.heard = self.heard.max(heard.get());
        for note in notes {
            let tick = note.tick.get().min(self.heard).max(self.next_tick);
            if let Some(tick) = self.place(tick, &note.news) {
                self.open_bytes += note.heap_bytes();
                self.open.entry(tick).or_default().push(note);
            }
        }
    }

    /// The first tick from `tick` on in which some news keeps its order.
    fn place(&mut self, tick: u64, news: &News) -> Option<u64> {
        let raise = |last: &mut u64, tick: u64| {
            *last = tick.max(*last);
            *last
        };
        Some(match *news {
            News::Update(ref update) => {
                let stay = self.stays.entry(update.actor).or_default();
                let tick = raise(&mut stay.last_tick, tick);
                if update.kind.is_some() {
                    stay.spawn_tick = tick;
                    self.endings.remove(&update.actor);
                }
                tick
            }
            News::Multicast { actor, is_reliable, .. } => {
                let stay = actor.map(|actor| self.stays.entry(actor).or_default());
                let tick = tick.max(stay.as_ref().map_or(0, |stay| stay.spawn_tick));
                let tick = if is_reliable { raise(&mut self.reliable_tick, tick) } else { tick };
                stay.into_iter().for_each(|stay| _ = raise(&mut stay.last_tick, tick));
                tick
            }
            News::Ending(actor) => {
                self.endings.entry(actor).or_insert(tick);
                return None;
            }
            News::Removal(actor, _) => {
                let tick = self.endings.remove(&actor).unwrap_or(tick).max(self.next_tick);
                let stay = self.stays.entry(actor).or_default();
                let tick = tick.max(stay.last_tick);
                // A tick's actors come before its removals.
                stay.last_tick = tick.saturating_add(1);
                tick
            }
            _ => raise(&mut self.session_tick, tick),
        })
    }

    /// The tick before which all are to be closed.
    pub(super) fn end_of(&self, close: Close) -> u64 {
        let close = if self.open_bytes > MAX_OPEN_BYTES { Close::All } else { close };
        let last_open = self.open.last_key_value().map_or(0, |(&tick, _)| tick);
        match close {
            Close::Old => self.heard.saturating_sub(self.open_ticks),
            Close::Heard => self.heard.saturating_add(1),
            Close::All => self.heard.max(last_open).saturating_add(1),
        }
    }

    /// Closes the oldest open tick, if that is before `end`, and returns its notes as they came.
    pub(super) fn close_next(&mut self, end: u64) -> Option<Vec<Note>> {
        let next_news = self.open.first_key_value().map_or(self.heard, |(&tick, _)| tick);
        if next_news.saturating_sub(self.next_tick) > self.idle_ticks {
            self.next_tick = next_news;
        }
        if self.next_tick >= end {
            return None;
        }
        let notes = self.open.remove(&self.next_tick).unwrap_or_default();
        self.next_tick += 1;
        for note in &notes {
            self.open_bytes -= note.heap_bytes();
            let actor = match note.news {
                News::Update(ref update) => update.actor,
                News::Multicast { actor: Some(actor), .. } | News::Removal(actor, _) => actor,
                _ => continue,
            };
            if self.stays.get(&actor).is_some_and(|stay| stay.last_tick <= self.next_tick) {
                self.stays.remove(&actor);
            }
        }
        Some(notes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::replica::ActorNews;
    use repnet_reppropagate::{Facts, Removal};

    const ACTOR: ActorId = ActorId::from_bits(7);

    fn spawn(tick: u64) -> Note {
        let news = ActorNews { actor: ACTOR, kind: Some(0), facts: Facts::new(), edits: vec![] };
        Note { tick: Tick::new(tick), news: News::Update(news) }
    }

    fn removal(tick: u64) -> Note {
        Note { tick: Tick::new(tick), news: News::Removal(ACTOR, Removal::OutOfRelevancy) }
    }

    fn counts(sorter: &mut Sorter, close: Close) -> Vec<usize> {
        let end = sorter.end_of(close);
        std::iter::from_fn(|| sorter.close_next(end)).map(|notes| notes.len()).collect()
    }

    #[test]
    fn a_return_comes_in_a_later_tick_than_its_removal() {
        let mut sorter = Sorter::new(Tick::new(10), 30);
        sorter.add(Tick::new(11), [spawn(11), removal(3), spawn(11)]);
        assert_eq!(counts(&mut sorter, Close::All), [0, 2, 1]);
        assert_eq!((sorter.stays.len(), sorter.open_bytes), (0, 0));
    }

    #[test]
    fn a_server_cannot_have_any_number_of_ticks_written() {
        for heard in [1 << 40, u64::MAX] {
            let mut sorter = Sorter::new(Tick::new(10), u32::MAX);
            sorter.add(Tick::new(heard), [spawn(10), removal(u64::MAX)]);
            assert!(counts(&mut sorter, Close::All).len() <= 2);
        }
    }

    #[test]
    fn a_tick_that_never_ends_is_closed_when_it_is_too_large() {
        let mut sorter = Sorter::new(Tick::new(10), 30);
        let arguments = vec![0; 1 << 20].into();
        let news = News::Multicast { number: 0, actor: None, is_reliable: true, arguments };
        let call = Note { tick: Tick::new(10), news };
        sorter.add(Tick::new(10), std::iter::repeat_n(call.clone(), 60));
        assert_eq!(counts(&mut sorter, Close::Old), []);
        sorter.add(Tick::new(10), std::iter::repeat_n(call, 5));
        assert_eq!(counts(&mut sorter, Close::Old), [65]);
    }
}
