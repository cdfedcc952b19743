//! What each row held at recent ticks, at a cost of 16 bytes for each change.

use std::collections::VecDeque;

/// Stands for the digest of an actor that is not there.
const ABSENT: u64 = 0;

#[derive(Clone, Copy, Debug, Default)]
struct Version {
    digest: u64,
    /// The first tick at which it held.
    since: u32,
    /// The serial number in the log of the version before it. These numbers wrap.
    before: u32,
}

/// What a row held at some tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Past {
    Held(u64),
    Absent,
    Forgotten,
}

#[derive(Debug)]
pub(super) struct History {
    current: Vec<Version>,
    /// Versions that were replaced, oldest first.
    log: VecDeque<Version>,
    first_serial: u32,
    /// How many versions each of the remembered ticks added to the log.
    added: VecDeque<usize>,
    kept_ticks: usize,
    now: u32,
}

impl History {
    pub(super) fn new(rows: usize, kept_ticks: usize) -> Self {
        let (log, added) = Default::default();
        let current = vec![Version::default(); rows];
        Self { current, log, first_serial: 0, added, kept_ticks, now: 0 }
    }

    pub(super) fn now(&self) -> u32 {
        self.now
    }

    /// Starts the tick after the last, or any tick if it is the first.
    pub(super) fn begin(&mut self, tick: u32) {
        self.now = tick;
        if self.added.len() > self.kept_ticks
            && let Some(forgotten) = self.added.pop_front()
        {
            self.log.drain(..forgotten);
            self.first_serial = self.first_serial.wrapping_add(forgotten as u32);
        }
        self.added.push_back(0);
    }

    pub(super) fn record(&mut self, row: usize, digest: Option<u64>) {
        let (version, digest) = (&mut self.current[row], digest.unwrap_or(ABSENT));
        if version.digest != digest {
            let before = self.first_serial.wrapping_add(self.log.len() as u32);
            self.log.push_back(*version);
            *self.added.back_mut().expect("a tick has begun") += 1;
            *version = Version { digest, since: self.now, before };
        }
    }

    pub(super) fn at(&self, row: usize, tick: u32) -> Past {
        match self.find(row, tick) {
            None => Past::Forgotten,
            Some((ABSENT, _)) => Past::Absent,
            Some((digest, _)) => Past::Held(digest),
        }
    }

    /// The last tick at which a row still held what it did at `tick`, if that is remembered.
    pub(super) fn held_until(&self, row: usize, tick: u32) -> Option<u32> {
        self.find(row, tick).map(|(_, until)| until)
    }

    fn find(&self, row: usize, tick: u32) -> Option<(u64, u32)> {
        let (mut version, mut until) = (&self.current[row], self.now);
        while version.since > tick {
            until = version.since - 1;
            version = self.log.get(version.before.wrapping_sub(self.first_serial) as usize)?;
        }
        Some((version.digest, until))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_changes_are_forgotten_but_a_row_at_rest_is_not() {
        let mut history = History::new(2, 3);
        for tick in 1..=10 {
            history.begin(tick);
            history.record(0, Some(tick.into()));
            history.record(1, Some(77));
        }
        assert_eq!((history.at(0, 7), history.held_until(0, 7)), (Past::Held(7), Some(7)));
        assert_eq!(history.at(0, 2), Past::Forgotten);
        assert_eq!((history.at(1, 2), history.held_until(1, 2)), (Past::Held(77), Some(10)));
        assert_eq!(history.log.len(), 4);
    }
}
