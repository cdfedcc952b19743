//! The entries of one field, in the order in which they last changed.
//!
//! No earlier values are kept. "Everything that changed after tick T" brings a client from any
//! state at or after T to the current one.

use crate::Mark;
use crate::wire::Stamp;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use smallvec::SmallVec;
use std::hash::BuildHasher;

const NONE: u32 = u32::MAX;
/// Tombstones may take as much memory as the live entries do, and always this much.
const MIN_TOMBSTONE_BYTES: usize = 8192;
/// Room for this many entries is not worth giving back.
const MAX_IDLE_ENTRIES: usize = 256;

#[derive(Clone, Debug)]
struct Entry {
    /// The key, then the value.
    bytes: SmallVec<[u8; 24]>,
    key_len: u32,
    changed: Stamp,
    older: u32,
    newer: u32,
    is_live: bool,
    /// It has not been put since a replacement began.
    is_doomed: bool,
}

impl Entry {
    fn key(&self) -> &[u8] {
        &self.bytes[..self.key_len as usize]
    }

    fn value(&self) -> Option<&[u8]> {
        self.is_live.then(|| &self.bytes[self.key_len as usize..])
    }
}

/// A list through the entries, oldest change first.
#[derive(Clone, Copy, Debug)]
struct List {
    oldest: u32,
    newest: u32,
    len: usize,
    bytes: usize,
}

impl List {
    const EMPTY: Self = Self { oldest: NONE, newest: NONE, len: 0, bytes: 0 };

    fn heap_bytes(&self) -> usize {
        self.len * size_of::<Entry>() + self.bytes
    }
}

/// Hears a key and its old value just before they change.
pub(super) type OnChange<'a> = &'a mut dyn FnMut(&[u8], Option<&[u8]>);

#[derive(Clone, Debug)]
pub(crate) struct Table {
    entries: Vec<Entry>,
    free: Vec<u32>,
    by_key: HashTable<u32>,
    hasher: RandomState,
    live: List,
    tombstones: List,
    changed: Stamp,
    /// Bit `n` says whether it changed `n` ticks before that.
    recent: u64,
    /// A removal at this tick or before may have been forgotten.
    floor: Stamp,
    is_replacing: bool,
    pub(super) mark: OwnMark,
}

/// A copy of a table is paired with no collection.
#[derive(Debug, Default)]
pub(super) struct OwnMark(pub(super) Mark);

impl Clone for OwnMark {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Table {
    pub(super) fn new() -> Self {
        Self {
            entries: vec![],
            free: vec![],
            by_key: HashTable::new(),
            hasher: RandomState::default(),
            live: List::EMPTY,
            tombstones: List::EMPTY,
            changed: 0,
            recent: 0,
            floor: 0,
            is_replacing: false,
            mark: OwnMark::default(),
        }
    }

    /// The size of its keys and values.
    pub(super) fn bytes(&self) -> usize {
        self.live.bytes
    }

    /// `None` if that was too long before its last change to tell.
    pub(super) fn has_changed_at(&self, tick: Stamp) -> Option<bool> {
        let Some(age) = self.changed.checked_sub(tick) else { return Some(false) };
        Some(self.recent.checked_shr(age.try_into().ok()?)? & 1 != 0)
    }

    pub(super) fn has_changed_after(&self, tick: Stamp) -> bool {
        self.changed > tick
    }

    /// Whether every removal after `tick` is still known.
    pub(super) fn reaches_back_to(&self, tick: Stamp) -> bool {
        self.floor <= tick
    }

    /// Makes the whole table go to everyone who has not acknowledged `now`.
    pub(super) fn forget_past(&mut self, now: Stamp) {
        self.note_change(now);
        self.floor = now;
    }

    pub(super) fn get(&self, key: &[u8]) -> Option<&[u8]> {
        self.entries[self.find(key)? as usize].value()
    }

    /// Every entry that changed after `tick`, or with no `tick` every live one.
    pub(super) fn since(
        &self,
        tick: Option<Stamp>,
    ) -> impl Iterator<Item = (&[u8], Option<&[u8]>)> {
        let newest_first = move |newest: u32| {
            let entry = |at: u32| self.entries.get(at as usize);
            std::iter::successors(entry(newest), move |newer| entry(newer.older))
                .take_while(move |entry| Some(entry.changed) > tick)
        };
        let tombstones = newest_first(tick.map_or(NONE, |_| self.tombstones.newest));
        newest_first(self.live.newest).chain(tombstones).map(|entry| (entry.key(), entry.value()))
    }

    /// Sets an entry, or with no value removes it.
    pub(super) fn set(&mut self, key: &[u8], value: Option<&[u8]>, now: Stamp, tell: OnChange<'_>) {
        let at = match self.find(key) {
            Some(at) => {
                let entry = &mut self.entries[at as usize];
                entry.is_doomed = false;
                if entry.value() == value {
                    return;
                }
                tell(key, entry.value());
                self.unlink(at);
                at
            }
            None if value.is_none() => return,
            None => {
                tell(key, None);
                self.insert(key)
            }
        };
        self.rewrite(at, value, now);
    }

    pub(super) fn begin_replacing(&mut self) {
        self.is_replacing = true;
        let mut at = self.live.oldest;
        while let Some(entry) = self.entries.get_mut(at as usize) {
            (entry.is_doomed, at) = (true, entry.newer);
        }
    }

    /// Removes what a replacement left out, and the oldest tombstones if there are too many.
    pub(super) fn finish(&mut self, now: Stamp, tell: OnChange<'_>) {
        let mut next = if std::mem::take(&mut self.is_replacing) { self.live.oldest } else { NONE };
        while let Some(entry) = self.entries.get(next as usize) {
            let at = std::mem::replace(&mut next, entry.newer);
            if entry.is_doomed {
                tell(entry.key(), entry.value());
                self.unlink(at);
                self.rewrite(at, None, now);
            }
        }
        while self.tombstones.heap_bytes() > self.live.heap_bytes().max(MIN_TOMBSTONE_BYTES) {
            let at = self.tombstones.oldest;
            self.unlink(at);
            let entry = &mut self.entries[at as usize];
            self.floor = self.floor.max(entry.changed);
            if let Ok(found) =
                self.by_key.find_entry(self.hasher.hash_one(entry.key()), |&i| i == at)
            {
                found.remove();
            }
            entry.bytes = SmallVec::new();
            self.free.push(at);
        }
        if self.free.len() > 3 * (self.live.len + self.tombstones.len) + MAX_IDLE_ENTRIES {
            self.pack();
        }
    }

    /// Gives back the memory of the entries that are gone.
    #[cold]
    fn pack(&mut self) {
        let mut packed = Self::new();
        for mut next in [self.live.oldest, self.tombstones.oldest] {
            while let Some(entry) = self.entries.get(next as usize) {
                let at = packed.insert(entry.key());
                packed.rewrite(at, entry.value(), entry.changed);
                next = entry.newer;
            }
        }
        let mark = std::mem::take(&mut self.mark);
        *self =
            Self { changed: self.changed, recent: self.recent, floor: self.floor, mark, ..packed };
    }

    fn find(&self, key: &[u8]) -> Option<u32> {
        let is_it = |&at: &u32| self.entries[at as usize].key() == key;
        self.by_key.find(self.hasher.hash_one(key), is_it).copied()
    }

    /// Makes an entry that is in no list yet.
    fn insert(&mut self, key: &[u8]) -> u32 {
        let entry = Entry {
            bytes: SmallVec::from_slice(key),
            key_len: key.len() as u32,
            changed: 0,
            older: NONE,
            newer: NONE,
            is_live: false,
            is_doomed: false,
        };
        let at = self.free.pop().unwrap_or(self.entries.len() as u32);
        match self.entries.get_mut(at as usize) {
            Some(free) => *free = entry,
            None => self.entries.push(entry),
        }
        let rehash = |&at: &u32| self.hasher.hash_one(self.entries[at as usize].key());
        self.by_key.insert_unique(self.hasher.hash_one(key), at, rehash);
        at
    }

    /// Gives an entry that is in no list its value, and makes it the newest of its list.
    fn rewrite(&mut self, at: u32, value: Option<&[u8]>, now: Stamp) {
        let entry = &mut self.entries[at as usize];
        entry.bytes.truncate(entry.key_len as usize);
        entry.bytes.extend_from_slice(value.unwrap_or_default());
        if entry.bytes.capacity() > 4 * entry.bytes.len() + 64 {
            entry.bytes.shrink_to_fit();
        }
        let list = if value.is_some() { &mut self.live } else { &mut self.tombstones };
        (entry.is_live, entry.is_doomed) = (value.is_some(), false);
        (entry.changed, entry.older, entry.newer) = (now, list.newest, NONE);
        list.len += 1;
        list.bytes += entry.bytes.len();
        *self.entries.get_mut(list.newest as usize).map_or(&mut list.oldest, |e| &mut e.newer) = at;
        list.newest = at;
        self.note_change(now);
    }

    fn note_change(&mut self, now: Stamp) {
        let ticks = now.saturating_sub(self.changed).try_into().unwrap_or(u32::MAX);
        (self.changed, self.recent) = (now, self.recent.unbounded_shl(ticks) | 1);
    }

    fn unlink(&mut self, at: u32) {
        let Entry { older, newer, is_live, ref bytes, .. } = self.entries[at as usize];
        let list = if is_live { &mut self.live } else { &mut self.tombstones };
        list.len -= 1;
        list.bytes -= bytes.len();
        *self.entries.get_mut(older as usize).map_or(&mut list.oldest, |e| &mut e.newer) = newer;
        *self.entries.get_mut(newer as usize).map_or(&mut list.newest, |e| &mut e.older) = older;
    }
}
