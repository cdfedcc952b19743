//! What every change to an actor touches, in one cache line.

use crate::Condition;
use crate::shape::ShapeId;
use crate::wire::Stamp;

/// A record's place in the log of its tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Record(pub(super) u32);

impl Record {
    /// There is nothing before this change.
    pub(super) const SPAWNED: Self = Self(u32::MAX);
    /// What came before this change is no baseline for what comes after.
    pub(super) const RESHAPED: Self = Self(u32::MAX - 1);
}

impl Default for Record {
    fn default() -> Self {
        Self::SPAWNED
    }
}

pub(super) const STREAK_TICKS: usize = 8;

/// A shortcut through the records of an actor that changes in every tick, for everyone.
#[derive(Clone, Copy, Debug)]
// Unpadded, so that a row fits a cache line.
#[repr(C, packed)]
pub(super) struct Streak {
    /// Indexed by the low bits of the tick.
    records: [Record; STREAK_TICKS],
    /// How many ticks, up to the actor's last change, are in it.
    len: u8,
}

impl Streak {
    pub(super) const NONE: Self = Self { records: [Record::SPAWNED; STREAK_TICKS], len: 0 };
}

/// Where an actor's rarer data is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ExtraId(pub(super) u32);

impl ExtraId {
    pub(super) const NONE: Self = Self(u32::MAX);
}

#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(super) struct Row {
    pub(super) changed: Stamp,
    /// The undo record of the change at `changed`.
    pub(super) record: Record,
    pub(super) streak: Streak,
    pub(super) shape: ShapeId,
    /// Where its words start among those of all actors.
    pub(super) words: u32,
    pub(super) extra: ExtraId,
    /// The conditions of the fields whose changes wait for release.
    pub(super) unreleased: Condition,
    flags: u8,
}

const _: () = assert!(size_of::<Row>() == 64);

impl Row {
    pub(super) const LIVE: u8 = 1;
    /// It is in the source's review list.
    pub(super) const QUEUED: u8 = 2;
    pub(super) const RATED: u8 = 4;
    pub(super) const FORCED: u8 = 8;
    pub(super) const OVERSIZE: u8 = 16;
    /// It has been in a tie.
    pub(super) const TIED: u8 = 32;

    pub(super) const FREE: Self = Self {
        changed: 0,
        record: Record::SPAWNED,
        streak: Streak::NONE,
        shape: ShapeId::EMPTY,
        words: 0,
        extra: ExtraId::NONE,
        unreleased: Condition::Never,
        flags: 0,
    };

    pub(super) fn spawned(now: Stamp) -> Self {
        Self { changed: now, flags: Self::LIVE, ..Self::FREE }
    }

    /// Becomes `row`, but remembers that it is in the review list.
    pub(super) fn reset(&mut self, row: Self) {
        *self = Self { flags: row.flags | self.flags & Self::QUEUED, ..row };
    }

    #[inline]
    pub(super) fn has(&self, any: u8) -> bool {
        self.flags & any != 0
    }

    pub(super) fn set(&mut self, flags: u8, yes: bool) {
        self.flags = if yes { self.flags | flags } else { self.flags & !flags };
    }

    /// Whether it has no actor, and no list names it.
    pub(super) fn is_unused(&self) -> bool {
        !self.has(Self::LIVE | Self::QUEUED)
    }

    /// Notes its first change in a tick, `rested` ticks after the one before. Returns the record that this
    /// pushes out of a full streak, or else [`Record::SPAWNED`].
    #[inline(always)]
    pub(super) fn change(
        &mut self,
        now: Stamp,
        rested: u32,
        record: Record,
        changed: Condition,
    ) -> Record {
        (self.changed, self.record) = (now, record);
        let earlier = if rested == 1 { self.streak.len } else { 0 };
        let len = if changed.0 & Condition::Always.0 != 0 { earlier + 1 } else { 0 };
        let oldest = self.streak.records[now as usize % STREAK_TICKS];
        self.streak.len = len.min(STREAK_TICKS as u8);
        self.streak.records[now as usize % STREAK_TICKS] = record;
        if usize::from(len) > STREAK_TICKS { oldest } else { Record::SPAWNED }
    }

    /// Its last change, or if that ends a streak, the streak's first change after `acked`. Where a full
    /// streak does not reach so far, it is the change from which whole leaps do.
    #[inline(always)]
    pub(super) fn shortcut(&self, acked: Stamp) -> (Stamp, Record) {
        if self.streak.len <= 1 || self.changed <= acked {
            return (self.changed, self.record);
        }
        let reach = u64::from(self.streak.len);
        let back = self.changed - (acked + 1);
        let back = if reach == STREAK_TICKS as u64 {
            back % STREAK_TICKS as u64
        } else {
            back.min(reach - 1)
        };
        let change = self.changed - back;
        (change, self.streak.records[change as usize % STREAK_TICKS])
    }

    /// Makes every earlier state useless as a baseline.
    pub(super) fn cut_history(&mut self, now: Stamp) {
        (self.changed, self.record, self.streak) = (now, Record::RESHAPED, Streak::NONE);
    }

    pub(super) fn is_new(&self, now: Stamp) -> bool {
        self.changed == now && self.record == Record::SPAWNED
    }
}
