use super::snapshot::{Quantizer, Snapshot, read_counted};
use super::terms::Terms;
use super::write::{AGE_BITS, MAX_AGE, NUMBER_BITS, Spares, Version};
use super::{LentFields, Loan, LoanChange, LoanError, MAX_BYTES, Write};
use crate::{Intake, Replicate};
use foldhash::fast::RandomState;
use repnet_netcore::memory::shrink_map_if_sparse;
use repnet_netcore::{BitReader, BitWriter, DecodeError, Tick};
use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

/// One loan has no more writes decoded in a tick. It is a second's worth, for a server that stalled.
const MAX_WRITES_PER_TICK: u32 = 32;
/// So many versions are kept before the newest baseline, for writes that were overtaken.
const SPARE_BASELINES: u64 = 4;

/// The server's end of one connection's loans, each under a key `K` of yours.
///
/// Whatever the client sends, it keeps a few dozen values for each loan at most. A new link needs a
/// new lender.
#[derive(Debug)]
pub struct Lender<K> {
    /// The last epoch that has begun.
    newest_epoch: u64,
    epochs: HashMap<K, u64, RandomState>,
    open: HashMap<u64, Epoch<K>, RandomState>,
    stale_writes: u64,
    quantizer: Quantizer,
    spares: Spares,
}

#[derive(Debug)]
struct Epoch<K> {
    key: K,
    fields: LentFields,
    first: Version,
    /// Those that may yet be a baseline, oldest first.
    recent: VecDeque<Version>,
    /// The newest that was named as one. A borrower never goes back to an older.
    baseline: u64,
    accepted: Version,
    /// The server's value since then. Quantizing a value again need not give the words it came from.
    held: Snapshot,
    /// How many writes were decoded, in the last tick that had any.
    load: (Tick, u32),
}

impl<K: Copy + Eq + Hash> Lender<K> {
    /// A lender with no loans.
    pub fn new() -> Self {
        let (epochs, open, quantizer, spares) = Default::default();
        Self { newest_epoch: 0, epochs, open, stale_writes: 0, quantizer, spares }
    }

    /// Sets how deeply a value may nest. 32 by default.
    #[must_use]
    pub fn with_max_nesting(mut self, max_nesting: u32) -> Self {
        self.quantizer.max_nesting = max_nesting;
        self
    }

    /// Starts an epoch from the server's `value`, and ends any that `key` had. Give the actor the
    /// loan that it returns, in the tick in which it has that value and that owner.
    ///
    /// # Errors
    /// If the value cannot be lent. The key then has no epoch.
    pub fn begin<T: Replicate>(
        &mut self,
        key: K,
        fields: &LentFields,
        value: &mut T,
        change: LoanChange,
    ) -> Result<Loan<T>, LoanError> {
        self.end(key);
        let held = self.quantizer.quantize(fields, value, MAX_BYTES, drop)?.clone();
        let (mut zeros, mut out) = (Snapshot::default(), BitWriter::new());
        fields.blank(&mut zeros);
        fields.write_delta((&zeros, &held), &mut out, |_, _| {});

        self.newest_epoch += 1;
        let (epoch, first) =
            (self.newest_epoch, Version { value: held.clone(), ..Version::default() });
        let (fields, accepted, (recent, load)) =
            (fields.clone(), first.clone(), Default::default());
        self.epochs.insert(key, epoch);
        self.open
            .insert(epoch, Epoch { key, fields, first, recent, baseline: 0, accepted, held, load });
        Ok(Loan::new(Terms { epoch, change, value: out.as_bytes().into(), stamp: None }))
    }

    /// Ends a key's epoch, if it has one. Its writes are dropped from now on.
    pub fn end(&mut self, key: K) {
        if let Some(epoch) = self.epochs.remove(&key) {
            self.open.remove(&epoch);
            shrink_map_if_sparse(&mut self.epochs);
            shrink_map_if_sparse(&mut self.open);
        }
    }

    /// Takes a section from the [`Borrower`](super::Borrower), in the server's `tick`. It tells
    /// `written` of each key that has a newer [`write`](Self::write), perhaps more than once.
    ///
    /// # Errors
    /// If the client is faulty: it wrote what was never lent to it, or what is no value of the type,
    /// is over [`MAX_BYTES`] or refers to an actor of its own. Close the connection.
    pub fn read(
        &mut self,
        tick: Tick,
        section: &[u8],
        mut written: impl FnMut(K),
    ) -> Result<Intake, DecodeError> {
        let (input, mut intake) = (&mut BitReader::new(section), Intake::Taken);
        while !input.rest().is_empty() {
            let (number, write) = (input.read_varint()?, read_counted(input)?);
            if !(1..=self.newest_epoch).contains(&number) {
                return Err(DecodeError::Invalid("write: it is for what was never lent"));
            }
            let Some(epoch) = self.open.get_mut(&number) else {
                self.stale_writes += 1;
                continue;
            };
            let newest = epoch.newest().number;
            if epoch.read(tick, write, self.quantizer.max_nesting, &mut self.spares)?
                == Intake::Refused
            {
                intake = Intake::Refused;
            } else if epoch.newest().number > newest {
                written(epoch.key);
            }
        }
        Ok(intake)
    }

    /// The newest write to a key, unless it changes nothing since the last that was accepted.
    ///
    /// [`accept`](Self::accept) it, or [`begin`](Self::begin) another epoch. First see to it that the
    /// server has not [overwritten](Self::is_overwritten) the value.
    pub fn write(&self, key: K) -> Option<Write<'_>> {
        let epoch = &self.open[self.epochs.get(&key)?];
        let (old, new, max_nesting) = (&epoch.accepted, epoch.newest(), self.quantizer.max_nesting);
        (old.value != new.value || old.teleports != new.teleports).then_some(Write {
            fields: &epoch.fields,
            old,
            new,
            max_nesting,
        })
    }

    /// Notes that the newest write has been [applied](Write::apply) to the server's `value`.
    ///
    /// # Errors
    /// If that value cannot be lent. Take it back.
    pub fn accept<T: Replicate>(&mut self, key: K, value: &mut T) -> Result<(), LoanError> {
        if let Some(epoch) = self.epochs.get(&key).and_then(|epoch| self.open.get_mut(epoch)) {
            epoch.held.clone_from(self.quantizer.quantize(
                &epoch.fields,
                value,
                MAX_BYTES,
                drop,
            )?);
            epoch.accepted.copy_from(epoch.recent.back().unwrap_or(&epoch.first));
        }
        Ok(())
    }

    /// Whether the server has changed a lent field of its `value` since the epoch began or a write
    /// was accepted. It must then [`begin`](Self::begin) another.
    pub fn is_overwritten<T: Replicate>(&mut self, key: K, value: &mut T) -> bool {
        self.epochs.get(&key).map(|epoch| &self.open[epoch]).is_some_and(|epoch| {
            self.quantizer.quantize(&epoch.fields, value, MAX_BYTES, drop) != Ok(&epoch.held)
        })
    }

    /// How many keys have an epoch.
    pub fn loan_count(&self) -> usize {
        self.open.len()
    }

    /// How many writes it has dropped because their epoch was over.
    pub fn stale_writes(&self) -> u64 {
        self.stale_writes
    }
}

impl<K: Copy + Eq + Hash> Default for Lender<K> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K> Epoch<K> {
    fn newest(&self) -> &Version {
        self.recent.back().unwrap_or(&self.first)
    }

    fn find(&self, number: u64) -> Result<usize, usize> {
        self.recent.binary_search_by_key(&number, |version| version.number)
    }

    /// Even a write that was overtaken is kept, since its acknowledgement can make it a baseline.
    fn read(
        &mut self,
        tick: Tick,
        write: &[u8],
        max_nesting: u32,
        spares: &mut Spares,
    ) -> Result<Intake, DecodeError> {
        let (input, newest) = (&mut BitReader::new(write), self.newest().number);
        let ahead = (input.read_bits(NUMBER_BITS)? as u16).wrapping_sub(newest as u16) as i16;
        let (number, age) =
            (newest.saturating_add_signed(ahead.into()), input.read_bits(AGE_BITS)?);
        let is_of_use = number > self.baseline && number + MAX_AGE > newest;
        let (Err(place), true) = (self.find(number), is_of_use) else { return Ok(Intake::Taken) };

        self.load = (tick, if self.load.0 == tick { self.load.1.saturating_add(1) } else { 1 });
        let baseline = match number.checked_sub(age).map(|baseline| self.find(baseline)) {
            _ if self.load.1 > MAX_WRITES_PER_TICK => return Ok(Intake::Refused),
            _ if age == 0 => &self.first,
            Some(Ok(at)) => &self.recent[at],
            _ if number < newest => return Ok(Intake::Refused),
            _ => return Err(DecodeError::Invalid("baseline of a write")),
        };
        let mut version = spares.copy_of(baseline);
        version.number = number;
        version.time_ms = version.time_ms.wrapping_add(input.read_varint()? as u32);
        version.teleports = version.teleports.wrapping_add(input.read_gamma()? as u8);
        self.fields.read_delta(&mut version.value, input)?;
        self.fields.check(&baseline.value, &version.value, max_nesting)?;

        self.baseline = self.baseline.max(baseline.number);
        self.recent.insert(place, version);
        let oldest =
            self.baseline.saturating_sub(SPARE_BASELINES).max(number.saturating_sub(MAX_AGE));
        while let Some(unused) = self.recent.pop_front_if(|version| version.number < oldest) {
            spares.give(unused);
        }
        Ok(Intake::Taken)
    }
}
