use crate::{Blend, Moment};
use repnet_netcore::Tick;
use repnet_netcore::memory::shrink_if_sparse;
use smallvec::SmallVec;
use std::collections::VecDeque;

/// A record has a [`Start`] in this many words, and then the value's.
const START_WORDS: usize = 3;
const NO_RECORD: u32 = u32::MAX;

/// The recent past of many quantized values on a server, for a fraction of the time and the memory that
/// a [`Track`](crate::Track) for each would take.
///
/// Each value keeps its [`LatestWords`], and a change appends the old ones to the log. Nothing is decoded
/// until it is read. All values in one log have the same number of words.
///
/// ```
/// use repnet_timeline::{LatestWords, Moment, Tick, WordLog};
///
/// let (mut log, mut door) = (WordLog::default(), LatestWords::default());
/// for (tick, opening_cm) in [(1, 0), (2, 0), (3, 80)] {
///     log.begin_tick(Tick::new(tick), 30);
///     log.record(&mut door, &[opening_cm], false);
/// }
/// let metres = |words: &[u32]| f64::from(words[0]) / 100.0;
/// assert_eq!(log.at(&door, Moment::from_ticks(2.5), metres), Some(0.4));
/// ```
#[derive(Clone, Debug, Default)]
pub struct WordLog {
    earlier: VecDeque<Replaced>,
    present: Replaced,
}

/// The values that one tick replaced.
#[derive(Clone, Debug, Default)]
struct Replaced {
    tick: Tick,
    records: Vec<u32>,
}

/// What a value in a [`WordLog`] is now. It has no words until it is first recorded.
#[derive(Clone, Debug, Default)]
pub struct LatestWords {
    words: SmallVec<[u32; 6]>,
    start: Start,
}

impl LatestWords {
    /// As they were last recorded.
    #[inline]
    pub fn words(&self) -> &[u32] {
        &self.words
    }
}

/// How a value came to have some words.
#[derive(Clone, Copy, Debug, Default)]
struct Start {
    tick: Tick,
    /// Where the words before are, among those that this tick replaced.
    record: u32,
    is_teleport: bool,
}

impl Start {
    #[inline]
    fn to_words(self) -> [u32; START_WORDS] {
        let bits = self.tick.get() << 1 | u64::from(self.is_teleport);
        [bits as u32, (bits >> 32) as u32, self.record]
    }

    fn from_words([low, high, record]: [u32; START_WORDS]) -> Self {
        let bits = u64::from(high) << 32 | u64::from(low);
        Self { tick: Tick::new(bits >> 1), record, is_teleport: bits & 1 != 0 }
    }
}

impl WordLog {
    /// Turns to a later tick, and forgets what is not needed to reach `keep_ticks` back from it.
    pub fn begin_tick(&mut self, tick: Tick, keep_ticks: u32) {
        let mut records = Vec::new();
        while let Some(old) = self.earlier.pop_front_if(|it| it.tick <= tick - keep_ticks.into()) {
            records = old.records;
        }
        shrink_if_sparse(&mut records);
        records.clear();
        self.earlier.push_back(std::mem::replace(&mut self.present, Replaced { tick, records }));
    }

    /// Notes a value's words at the end of the present tick. After a teleport it is not blended from the last.
    #[inline]
    pub fn record(&mut self, latest: &mut LatestWords, words: &[u32], is_teleport: bool) {
        let Replaced { tick, ref mut records } = self.present;
        if latest.words.len() != words.len() {
            let start = Start { tick, record: NO_RECORD, is_teleport };
            *latest = LatestWords { words: words.into(), start };
            return;
        }
        let start = Start { tick, record: records.len() as u32, is_teleport };
        records.extend(std::mem::replace(&mut latest.start, start).to_words());
        let replaced = latest.words.iter_mut().zip(words);
        records.extend(replaced.map(|(word, &new)| std::mem::replace(word, new)));
    }

    /// The value at a moment, or at the nearest that is remembered. `None` if it was never recorded.
    pub fn at<V: Blend>(
        &self,
        latest: &LatestWords,
        moment: Moment,
        mut decode: impl FnMut(&[u32]) -> V,
    ) -> Option<V> {
        let mut next: Option<(Start, &[u32])> = None;
        for (start, words) in self.states(latest) {
            if moment >= start.tick.into() {
                let share = |start: Start| moment.since(start.tick - 1);
                let next = next.filter(|&(start, _)| !start.is_teleport && share(start) > 0.0);
                let value = decode(words);
                let blended = next.map(|(start, words)| value.blend(&decode(words), share(start)));
                return blended.or(Some(value));
            }
            next = Some((start, words));
        }
        next.map(|(_, oldest)| decode(oldest))
    }

    /// The first tick for which it remembers the value.
    pub fn known_since(&self, latest: &LatestWords) -> Option<Tick> {
        self.states(latest).last().map(|(start, _)| start.tick)
    }

    /// Newest first.
    fn states<'a>(&'a self, latest: &'a LatestWords) -> impl Iterator<Item = (Start, &'a [u32])> {
        let mut ticks = [&self.present].into_iter().chain(self.earlier.iter().rev());
        let newest = (!latest.words.is_empty()).then_some((latest.start, latest.words()));
        std::iter::successors(newest, move |&(start, words)| {
            let replaced = ticks.find(|replaced| replaced.tick <= start.tick)?;
            let records = Some(&replaced.records).filter(|_| replaced.tick == start.tick)?;
            let (before, rest) = records.get(start.record as usize..)?.split_first_chunk()?;
            Some((Start::from_words(*before), rest.get(..words.len())?))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Track;

    #[test]
    fn it_reads_as_a_track_for_each_value_does() {
        const KEEP_TICKS: u32 = 8;
        let (mut dice, mut log) = (oorandom::Rand32::new(1), WordLog::default());
        let mut values = [(); 5].map(|()| (LatestWords::default(), Track::<f64>::new(KEEP_TICKS)));
        for tick in (1..400).map(Tick::new) {
            log.begin_tick(tick, KEEP_TICKS);
            for (rarity, (latest, track)) in (0..).zip(&mut values) {
                if dice.rand_range(0..1 + rarity * rarity) == 0 {
                    let (word, is_teleport) =
                        (dice.rand_range(0..1000), dice.rand_range(0..5) == 0);
                    log.record(latest, &[7, word], is_teleport);
                    track.hold(tick - 1);
                    let add = if is_teleport { Track::teleport } else { Track::push };
                    add(track, tick, word.into());
                }
                for quarters in -4..=4 * KEEP_TICKS as i32 {
                    let moment = Moment::from(tick) - f64::from(quarters) / 4.0;
                    assert_eq!(log.at(latest, moment, |words| words[1].into()), track.at(moment));
                }
            }
        }
        assert_eq!(log.known_since(&values[0].0), Some(Tick::new(399) - KEEP_TICKS.into()));
    }
}
