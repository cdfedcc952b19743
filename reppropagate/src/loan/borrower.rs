use super::snapshot::{Quantizer, Snapshot, write_counted};
use super::write::{AGE_BITS, MAX_AGE, MAX_HEADER_BYTES, NUMBER_BITS, Spares, Version};
use super::{LentFields, Loan, LoanError, MAX_BYTES};
use crate::{Change, ChunkPart, Replicate};
use foldhash::fast::RandomState;
use repnet_netcore::memory::shrink_map_if_sparse;
use repnet_netcore::{BitReader, BitWriter, DecodeError, PacketNumber, Verdict};
use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::time::Duration;

/// A client's end of its loans, each under a key `K` of yours.
///
/// [`capture`](Self::capture) what the game may have written. Send each
/// [`next_section`](Self::next_section) unreliably, report the packet that it was
/// [`sent`](Self::sent) in, and pass on that packet's [`verdict`](Self::verdict). Values in between
/// may be skipped, and the latest always arrives.
#[derive(Debug)]
pub struct Borrower<K> {
    open: HashMap<K, Epoch, RandomState>,
    /// The keys with something to send, longest waiting first.
    due: VecDeque<K>,
    /// The writes of the last section, and then those that wait for a verdict, oldest first.
    staged: Vec<Sent<K>>,
    flights: VecDeque<(PacketNumber, Sent<K>)>,
    limit_bytes: usize,
    quantizer: Quantizer,
    spares: Spares,
    section: BitWriter,
    write: BitWriter,
    meter: Option<HashMap<ChunkPart, u64, RandomState>>,
}

#[derive(Clone, Copy, Debug)]
struct Sent<K> {
    key: K,
    epoch: u64,
    number: u64,
}

#[derive(Debug)]
struct Epoch {
    number: u64,
    fields: LentFields,
    /// The time by the caller's clock at which the game had the first value.
    began_at: Duration,
    first: Version,
    /// The newest that was acknowledged, and those that were sent since, oldest first.
    baseline: Option<Version>,
    unacknowledged: VecDeque<Version>,
    /// What was last captured, with the number of the last write that was sent.
    latest: Version,
    /// Whether the game has marked a teleport since then.
    is_teleporting: bool,
    is_due: bool,
}

impl<K: Copy + Eq + Hash> Borrower<K> {
    /// A borrower with no loans.
    pub fn new() -> Self {
        let (open, due, staged, flights, quantizer, spares, section, write) = Default::default();
        let limit_bytes = MAX_BYTES;
        Self {
            open,
            due,
            staged,
            flights,
            limit_bytes,
            quantizer,
            spares,
            section,
            write,
            meter: None,
        }
    }

    /// Sets how deeply a value may nest. 32 by default.
    #[must_use]
    pub fn with_max_nesting(mut self, max_nesting: u32) -> Self {
        self.quantizer.max_nesting = max_nesting;
        self
    }

    /// Forgets every loan and every packet, for a new link.
    pub fn reset(&mut self) {
        let meter = self.meter.take();
        *self = Self { meter, ..Self::new().with_max_nesting(self.quantizer.max_nesting) };
    }

    /// Says how large a section may be, so that [`capture`](Self::capture) can refuse a value that
    /// would never fit. With 1,048 B or more, all do.
    pub fn set_room(&mut self, room_bytes: usize) {
        self.limit_bytes = room_bytes.saturating_sub(MAX_HEADER_BYTES);
    }

    /// Follows the loan of an actor that this client owns, each time that it is received. If its
    /// epoch is new, this gives the game's `value` the server's and returns true.
    ///
    /// The first write's time counts from `since`. Give that of the game's last frame, which is where
    /// its next step starts from.
    ///
    /// # Errors
    /// If the server is faulty, or `fields` are not those of `T`.
    pub fn begin<T: Replicate>(
        &mut self,
        key: K,
        fields: &LentFields,
        loan: &Loan<T>,
        value: &mut T,
        since: Duration,
        changes: &mut dyn FnMut(Change),
    ) -> Result<bool, DecodeError> {
        if self.is_in(key, loan) {
            return Ok(false);
        }
        self.end(key);
        if !loan.has_borrower() {
            return Ok(false);
        }
        let mut first = Version::default();
        fields.blank(&mut first.value);
        fields.read_delta(&mut first.value, &mut BitReader::new(&loan.terms.value))?;
        fields.apply((None, &first.value), value, self.quantizer.max_nesting, changes)?;
        // Quantizing a value again need not give the words that it came from, and that is no write.
        let own = self.quantizer.quantize(fields, value, MAX_BYTES, drop);
        let latest = Version { value: own.unwrap_or(&first.value).clone(), ..Version::default() };
        let epoch = Epoch {
            number: loan.terms.epoch,
            fields: fields.clone(),
            began_at: since,
            first,
            baseline: None,
            unacknowledged: VecDeque::new(),
            latest,
            is_teleporting: false,
            is_due: false,
        };
        self.open.insert(key, epoch);
        Ok(true)
    }

    /// Whether a key has a loan.
    pub fn contains(&self, key: K) -> bool {
        self.open.contains_key(&key)
    }

    /// Whether a key is in this loan's epoch already.
    pub fn is_in<T>(&self, key: K, loan: &Loan<T>) -> bool {
        self.open.get(&key).is_some_and(|epoch| epoch.number == loan.terms.epoch)
    }

    /// Ends a key's loan, if it has one: its [`Loan`] or its actor has gone, or has another owner.
    pub fn end(&mut self, key: K) {
        if self.open.remove(&key).is_some_and(|epoch| epoch.is_due) {
            self.due.retain(|&due| due != key);
        }
        shrink_map_if_sparse(&mut self.open);
    }

    /// Takes the game's `value` as it is `now`, and tells `clamped` of each field that was out of its
    /// range. Only a difference in the quantized value is a write. A key with no loan is ignored.
    ///
    /// # Errors
    /// If the value cannot be sent. The server keeps the last that could.
    pub fn capture<T: Replicate>(
        &mut self,
        key: K,
        value: &mut T,
        now: Duration,
        clamped: impl FnMut(usize),
    ) -> Result<(), LoanError> {
        let Some(epoch) = self.open.get_mut(&key) else { return Ok(()) };
        let is_teleport = std::mem::take(&mut epoch.is_teleporting);
        let snapshot: &Snapshot =
            self.quantizer.quantize(&epoch.fields, value, self.limit_bytes, clamped)?;
        if *snapshot == epoch.latest.value {
            return Ok(());
        } else if epoch.fields.names_local_actor(value) {
            return Err(LoanError::LocalReference);
        }
        epoch.latest.value.clone_from(snapshot);
        epoch.latest.time_ms = now.saturating_sub(epoch.began_at).as_millis() as u32;
        epoch.latest.teleports = epoch.latest.teleports.wrapping_add(is_teleport.into());
        if !std::mem::replace(&mut epoch.is_due, true) {
            self.due.push_back(key);
        }
        Ok(())
    }

    /// Says that the value in the next capture did not get there by way of those in between.
    pub fn mark_teleport(&mut self, key: K) {
        self.open.get_mut(&key).into_iter().for_each(|epoch| epoch.is_teleporting = true);
    }

    /// How many keys have a write to send.
    pub fn waiting(&self) -> usize {
        self.due.len()
    }

    /// The next section to send, of `room_bytes` at most. It takes the keys that have waited longest,
    /// and no more once it has used up `allowance_bytes`.
    pub fn next_section(&mut self, room_bytes: usize, allowance_bytes: usize) -> Option<&[u8]> {
        self.section.clear();
        self.staged.clear();
        while self.section.as_bytes().len() < allowance_bytes
            && let Some(&key) = self.due.front()
        {
            let epoch = self.open.get_mut(&key).expect("a key is due only while it has a loan");
            let start = self.section.len_bits();
            epoch.write_latest(&mut self.write, |_, _| {});
            self.section.write_varint(epoch.number);
            write_counted(self.write.as_bytes(), &mut self.section);
            if self.section.as_bytes().len() > room_bytes {
                self.section.truncate(start);
                if start == 0 {
                    // The room has shrunk since its capture. It must not hold up the others.
                    self.due.rotate_left(1);
                }
                break;
            }
            if let Some(meter) = &mut self.meter {
                let (component, mut rest) =
                    (epoch.fields.component(), self.section.len_bits() - start);
                epoch.write_latest(&mut self.write, |field, bits| {
                    *meter.entry(ChunkPart::Field(component, field)).or_default() += bits as u64;
                    rest -= bits;
                });
                *meter.entry(ChunkPart::ActorHeaders).or_default() += rest as u64;
            }
            let number = epoch.count_as_sent(&mut self.spares);
            self.staged.push(Sent { key, epoch: epoch.number, number });
            self.due.pop_front();
        }
        Some(self.section.as_bytes()).filter(|section| !section.is_empty())
    }

    /// Reports the packet that the last section went in. Packets must rise.
    pub fn sent(&mut self, packet: PacketNumber) {
        self.flights.extend(self.staged.drain(..).map(|sent| (packet, sent)));
    }

    /// Reports what became of a packet. Each that carried a section needs one verdict; any other is
    /// ignored.
    pub fn verdict(&mut self, packet: PacketNumber, verdict: Verdict) {
        let start = self.flights.partition_point(|&(earlier, _)| earlier < packet);
        let end = self.flights.partition_point(|&(earlier, _)| earlier <= packet).max(start);
        for (_, sent) in self.flights.drain(start..end) {
            let epoch = self.open.get_mut(&sent.key).filter(|epoch| epoch.number == sent.epoch);
            let Some(epoch) = epoch else { continue };
            if verdict == Verdict::Delivered {
                epoch.acknowledge(sent.number, &mut self.spares);
            } else if sent.number == epoch.latest.number
                && !std::mem::replace(&mut epoch.is_due, true)
            {
                self.due.push_back(sent.key);
            }
        }
    }

    /// How many keys have a loan.
    pub fn loan_count(&self) -> usize {
        self.open.len()
    }

    /// Starts to count the bits of every section from zero, or stops.
    pub fn set_metering(&mut self, is_on: bool) {
        self.meter = is_on.then(HashMap::default);
    }

    /// The bits of its sections since [`set_metering`](Self::set_metering), in no particular order.
    pub fn metered(&self) -> impl Iterator<Item = (ChunkPart, u64)> {
        self.meter.iter().flatten().map(|(&part, &bits)| (part, bits))
    }
}

impl<K: Copy + Eq + Hash> Default for Borrower<K> {
    fn default() -> Self {
        Self::new()
    }
}

impl Epoch {
    /// Encodes the latest value as the next write, in place of what `out` held.
    fn write_latest(&self, out: &mut BitWriter, meter: impl FnMut(usize, usize)) {
        let (latest, number) = (&self.latest, self.latest.number + 1);
        let baseline =
            self.baseline.as_ref().filter(|baseline| number - baseline.number <= MAX_AGE);
        out.clear();
        out.write_bits(number, NUMBER_BITS);
        out.write_bits(baseline.map_or(0, |baseline| number - baseline.number), AGE_BITS);
        let baseline = baseline.unwrap_or(&self.first);
        out.write_varint(latest.time_ms.wrapping_sub(baseline.time_ms).into());
        out.write_gamma(latest.teleports.wrapping_sub(baseline.teleports).into());
        self.fields.write_delta((&baseline.value, &latest.value), out, meter);
    }

    /// Returns the number of the write.
    fn count_as_sent(&mut self, spares: &mut Spares) -> u64 {
        self.is_due = false;
        self.latest.number += 1;
        if self.unacknowledged.len() == MAX_AGE as usize {
            self.unacknowledged.pop_front().into_iter().for_each(|too_old| spares.give(too_old));
        }
        self.unacknowledged.push_back(spares.copy_of(&self.latest));
        self.latest.number
    }

    fn acknowledge(&mut self, number: u64, spares: &mut Spares) {
        while let Some(version) =
            self.unacknowledged.pop_front_if(|version| version.number <= number)
        {
            self.baseline.replace(version).into_iter().for_each(|unused| spares.give(unused));
        }
    }
}
