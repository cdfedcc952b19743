//! The client's hot loop: applying short deltas that share a form.
//!
//! It takes them in batches and each batch in steps, so that the processor waits for the memory of
//! many actors at once, and works on one batch while that of the next is on its way.
//!
//! ```text
//! batch n + 1   read_ahead                   prefetch_states
//! batch n                   advance_states                    hand_over
//! ```
//!
//! It stops at the first item that it cannot take, with nothing of that consumed, and the plain
//! path goes on from there.

use super::batch::{Batch, Item};
use super::entries::Edits;
use super::slots::{Slot, Slots};
use super::states::begin_delta;
use super::update::{Replica, Update};
use crate::Registry;
use crate::chunk::{Form, Forms, Items, PEEK_BITS};
use crate::shape::{Part, ShapeId, Shapes};
use crate::wire::{self, Op};
use repnet_netcore::prefetch;
use repnet_netcore::{DecodeError, Tick};

const BATCH: usize = 32;

/// The parts of a receiver that a run of deltas needs.
pub(super) struct Run<'a> {
    pub(super) registry: &'a Registry,
    pub(super) shapes: &'a Shapes,
    pub(super) slots: &'a mut Slots,
    pub(super) forms: &'a mut Forms,
    pub(super) forecast: &'a mut Vec<u32>,
    /// None, since no short delta has entries.
    pub(super) edits: &'a Edits,
}

impl Run<'_> {
    /// Applies items for as long as they are short, in the current `form` and in no way unusual.
    #[inline(never)]
    pub(super) fn apply(
        &mut self,
        form: Form,
        tick: Tick,
        items: &mut Items<'_>,
        replica: &mut impl Replica,
    ) -> Result<(), DecodeError> {
        debug_assert!(form.is_short() && self.edits.by_table.is_empty());
        let mut batches = [[Item::BLANK; BATCH]; 2];
        let [mut batch, mut coming] = batches.each_mut();
        let (mut ahead, Items { input, next_channel, .. }) = (items.clone(), items);
        let mut read = self.read_ahead(form, &mut ahead, batch);
        self.prefetch_states(&batch[..read]);
        loop {
            let is_last = read < BATCH;
            let more = if is_last { 0 } else { self.read_ahead(form, &mut ahead, coming) };
            let applied = self.advance_states(form, tick, &mut batch[..read]);
            self.prefetch_states(&coming[..more]);
            for items in batch[..applied].chunk_by(|a, b| a.shape == b.shape) {
                input.skip(items.iter().map(|item| item.bits as usize).sum())?;
                *next_channel = items[items.len() - 1].channel + 1;
                self.hand_over(form, tick, items, replica)?;
            }
            if applied < BATCH {
                return Ok(());
            }
            (batch, coming, read) = (coming, batch, more);
        }
    }

    /// Tells the replica of items for actors of one shape.
    #[inline]
    fn hand_over(
        &self,
        form: Form,
        tick: Tick,
        items: &[Item],
        replica: &mut impl Replica,
    ) -> Result<(), DecodeError> {
        let (shape, registry, edits) = (&self.shapes[items[0].shape], self.registry, self.edits);
        if let Some(part) = self.forms.only_part(form, shape)
            && items.iter().all(|item| item.is_from_last_state || self.changes_only(part, item))
            && replica.update_batch(&Batch { slots: self.slots, part, items, tick })?
        {
            return Ok(());
        }
        for item in items {
            let Some(slot) = self.slots.get(item.channel) else { continue };
            let (old, new) = (slot.states.words(item.states.0), slot.states.words(item.states.1));
            let update =
                Update { slot, shape, registry, old, new, edits, tables: &[], whole: None };
            replica.update(slot.index, &update)?;
        }
        Ok(())
    }

    /// A delta from an older baseline also takes back whatever came since, in any component.
    fn changes_only(&self, part: &Part, item: &Item) -> bool {
        self.slots.get(item.channel).is_some_and(|Slot { states, .. }| {
            let words = states.words(item.states.0).iter().zip(states.words(item.states.1));
            let words = words.take(self.shapes[item.shape].words.len());
            words.enumerate().all(|(word, (old, new))| old == new || part.words.contains(&word))
        })
    }

    /// Returns how many items it has put in `batch`.
    #[inline]
    fn read_ahead(&self, form: Form, items: &mut Items<'_>, batch: &mut [Item; BATCH]) -> usize {
        let Items { ref mut input, next_channel: ref mut next, is_dense } = *items;
        for (count, item) in batch.iter_mut().enumerate() {
            let ahead = input.peek();
            let Some((gap, head_bits)) = read_head(ahead, is_dense) else { return count };
            let (mut payload, mut unskipped_bits) = (ahead >> head_bits, head_bits);
            if head_bits as usize + form.longest_bits > PEEK_BITS as usize {
                if input.skip(std::mem::take(&mut unskipped_bits) as usize).is_err() {
                    return count;
                }
                payload = input.peek();
            }
            let payload_bits = self.payload_bits(form, payload);
            let channel = next.saturating_add(gap);
            let Some(slot) = self.slots.get(channel) else { return count };
            if payload_bits > PEEK_BITS
                || input.skip((unskipped_bits + payload_bits) as usize).is_err()
            {
                return count;
            }
            prefetch::start(slot);
            (item.channel, item.bits, item.payload) = (channel, head_bits + payload_bits, payload);
            *next = channel + 1;
        }
        BATCH
    }

    /// Over [`PEEK_BITS`] if `payload` does not have all of it.
    #[inline(always)]
    fn payload_bits(&self, form: Form, payload: u64) -> u32 {
        if form.shortest_bits == form.longest_bits {
            return form.shortest_bits as u32;
        }
        let columns = self.forms.columns_of(form).iter();
        columns.fold(0, |bits, column| bits + column.code.decode(payload.wrapping_shr(bits)).1)
    }

    #[inline(always)]
    fn prefetch_states(&self, items: &[Item]) {
        let slots = items.iter().filter_map(|item| self.slots.get(item.channel));
        slots.for_each(|slot| slot.states.prefetch());
    }

    /// Gives each item's actor its new state, up to the first that is unusual. Returns how many.
    #[inline]
    fn advance_states(&mut self, form: Form, tick: Tick, items: &mut [Item]) -> usize {
        let (baseline, mut fitted, mut columns) = (form.baseline(tick), None, &[][..]);
        let mut shape = &self.shapes[ShapeId::EMPTY];
        for (count, item) in items.iter_mut().enumerate() {
            let slot = self.slots.get_mut(item.channel);
            let Some(slot) = slot.filter(|slot| slot.is_open() && !slot.is_past(tick)) else {
                return count;
            };
            if fitted.replace(slot.states.shape) != Some(slot.states.shape) {
                shape = &self.shapes[slot.states.shape];
                if !self.forms.fit(form, shape) {
                    return count;
                }
                columns = self.forms.columns_of(form);
            }
            if !slot.states.seek_baseline(form, tick) || slot.states.is_full() {
                return count;
            }
            item.is_from_last_state = slot.states.has_one();
            item.states = slot.states.push_from_oldest(tick);
            let words =
                begin_delta(slot.states.words_mut(item.states.1), shape, form, self.forecast);
            let mut payload = item.payload;
            if form.is_plain() {
                columns.iter().for_each(|column| payload >>= column.apply_plain(payload, words));
            } else {
                columns.iter().for_each(|it| payload >>= it.apply(payload, words, self.forecast));
            }
            slot.advance(baseline, tick);
            (item.shape, item.index) = (slot.states.shape, slot.index);
            (item.facts, item.rested_until) = (slot.facts, slot.rested_until);
        }
        items.len()
    }
}

/// The gap at the start of `bits`, and its length with the op, if that is [`Op::SameForm`].
#[inline(always)]
fn read_head(bits: u64, is_dense: bool) -> Option<(u32, u32)> {
    if is_dense && bits & 1 != 0 {
        return Some((0, 1));
    }
    // The gap is a gamma code: `width` zeros, a one and as many bits.
    let bits = bits >> u32::from(is_dense);
    let width = bits.trailing_zeros();
    if 2 * width + 3 > PEEK_BITS || bits >> (2 * width + 1) & Op::SameForm.code() == 0 {
        return None;
    }
    let low = (bits >> (width + 1)) as u32 & wire::mask(width);
    Some((wire::mask(width) + low, u32::from(is_dense) + 2 * width + 2))
}
