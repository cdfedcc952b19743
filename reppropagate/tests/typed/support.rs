use proptest::test_runner::{Config, RngSeed};
use repnet_netcore::value::{Fit, Format, Value};
use repnet_netcore::{BitReader, BitWriter, DecodeError};
use repnet_reppropagate::component::{EntryEdit, EntrySink, Mark};
use repnet_reppropagate::{Change, ChangeKind, Replicate};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

pub(crate) fn encode<T: Value>(value: &T, format: &Format) -> (Vec<u8>, Fit) {
    let mut out = BitWriter::new();
    let fit = value.write(format, &mut out);
    (out.as_bytes().to_vec(), fit)
}

pub(crate) fn decode<T: Value>(bytes: &[u8], format: &Format) -> Result<T, DecodeError> {
    T::read(format, &mut BitReader::new(bytes))
}

/// What arrives. On the way it checks that both forms agree, that no word is wider than it says,
/// and that what arrived would be sent exactly as the original was.
pub(crate) fn travel<T: Value + PartialEq + Debug>(value: T, format: Format) -> (T, Fit) {
    let (bytes, fit) = encode(&value, &format);
    let arrived: T = decode(&bytes, &format).unwrap();
    assert_eq!(encode(&arrived, &format), (bytes, Fit::Exact), "{value:?} became {arrived:?}");
    let mut packed = vec![u32::MAX; T::LAYOUT.words(&format)];
    if !packed.is_empty() {
        assert_eq!(value.pack(&format, &mut packed), fit);
        let mut words = Vec::new();
        T::words(&format, &mut words);
        assert_eq!(words.len(), packed.len());
        assert!(words.iter().zip(&packed).all(|(word, &bits)| u64::from(bits) >> word.bits() == 0));
        assert_eq!(T::unpack(&format, &packed).unwrap(), arrived);
    }
    (arrived, fit)
}

#[track_caller]
pub(crate) fn assert_arrives<T: Value + PartialEq + Debug + Clone>(value: T) {
    assert_eq!(travel(value.clone(), Format::EXACT), (value, Fit::Exact));
}

pub(crate) type Entries = BTreeMap<(usize, Vec<u8>), Vec<u8>>;

/// The plainest sink there can be.
#[derive(Default)]
pub(crate) struct Tables {
    pub(crate) entries: Entries,
    marks: BTreeMap<usize, Mark>,
    scratch: BitWriter,
    /// The bytes of key and value in each `put` and `remove` of the last update.
    pub(crate) reported: Vec<usize>,
    pub(crate) clamped: Vec<usize>,
    pub(crate) failed: Vec<usize>,
}

impl EntrySink for Tables {
    fn replace(&mut self, field: usize) {
        self.entries.retain(|(other, _), _| *other != field);
    }

    fn put(&mut self, field: usize, key: &[u8], value: &[u8]) {
        self.reported.push(key.len() + value.len());
        self.entries.insert((field, key.to_vec()), value.to_vec());
    }

    fn remove(&mut self, field: usize, key: &[u8]) {
        self.reported.push(key.len());
        self.entries.remove(&(field, key.to_vec()));
    }

    fn clamped(&mut self, field: usize) {
        self.clamped.push(field);
    }

    fn failed(&mut self, field: usize) {
        self.failed.push(field);
    }

    fn scratch(&mut self) -> Option<&mut BitWriter> {
        Some(&mut self.scratch)
    }

    fn mark(&mut self, field: usize) -> Option<&mut Mark> {
        Some(self.marks.entry(field).or_default())
    }
}

/// One component on a server and on a client, with a perfect network between them.
#[derive(Default)]
pub(crate) struct Ends<C> {
    pub(crate) server: C,
    pub(crate) client: C,
    pub(crate) tables: Tables,
    pub(crate) withheld: Vec<usize>,
    words: Option<Vec<u32>>,
    received: Entries,
}

impl<C: Replicate> Ends<C> {
    /// Both ends, once `server` has arrived.
    pub(crate) fn holding(server: C) -> Self {
        let mut ends = Self { server, ..Self::default() };
        ends.sync();
        ends
    }

    /// Takes the server's edits without delivering them, as when a packet is lost.
    pub(crate) fn collect(&mut self) {
        self.tables.reported.clear();
        self.server.write_entries(false, &mut self.tables);
    }

    pub(crate) fn sync(&mut self) -> Vec<Change> {
        self.collect();
        let mut changes = Vec::new();
        let report = &mut |change| changes.push(change);
        let mut words = vec![0; C::WORDS];
        self.server.pack(&mut words, &mut |field| self.tables.clamped.push(field));
        let granted = |field| !self.withheld.contains(&field);
        self.client.apply_words(self.words.as_deref(), &words, &granted, report).unwrap();
        self.words = Some(words);

        let (old, new) = (&self.received, &self.tables.entries);
        let mut differing = BTreeSet::new();
        if old != new {
            differing
                .extend(old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key)));
        }
        for field in (0..C::fields().len()).filter(|&field| granted(field)) {
            let edits = differing.iter().filter(|key| key.0 == field).map(|&key| {
                EntryEdit::new(
                    &key.1,
                    old.get(key).map(Vec::as_slice),
                    new.get(key).map(Vec::as_slice),
                )
            });
            let edits = Vec::from_iter(edits);
            if !edits.is_empty() {
                self.client.apply_entries(field, &edits, report).unwrap();
            }
        }
        self.received = new.clone();
        changes
    }
}

/// Each change's kind, and its old and new value.
pub(crate) fn summary<T: Clone + 'static>(
    changes: &[Change],
) -> Vec<(ChangeKind, Option<T>, Option<T>)> {
    let summarize =
        |change: &Change| (change.kind(), change.old_value().cloned(), change.new_value().cloned());
    changes.iter().map(summarize).collect()
}
