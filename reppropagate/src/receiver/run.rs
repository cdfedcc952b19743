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
use super::update::{Replica, Update};
use crate::Registry;
use crate::chunk::{Form, Forms, Items, PEEK_BITS};
use crate::shape::{Part, Shapes};
use crate::wire::{self, Op};
use repnet_netcore::prefetch;
use repnet_netcore::{BitReader, DecodeError, Tick};

const BATCH: usize = 32;

/// The parts of a receiver that a run of deltas needs.
pub(super) struct Run<'a> {
    pub(super) registry: &'a Registry,
    pub(super) shapes: &'a Shapes,
    pub(super) slots: &'a mut Slots,
    pub(super) forms: &'a mut Forms,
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
        Items { input, next_channel }: &mut Items<'_>,
        replica: &mut impl Replica,
    ) -> Result<(), DecodeError> {
        debug_assert!(form.is_short() && self.edits.by_table.is_empty());
        let mut batches = [[Item::BLANK; BATCH]; 2];
        let [mut batch, mut coming] = batches.each_mut();
        let (mut ahead, mut next_ahead) = (input.clone(), *next_channel);
        let mut read = self.read_ahead(form, &mut next_ahead, &mut ahead, batch);
        self.prefetch_states(&batch[..read]);
        loop {
            let is_last = read < BATCH;
            let more = if is_last {
                0
            } else {
                self.read_ahead(form, &mut next_ahead, &mut ahead, coming)
            };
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
            words.enumerate().all(|(word, (old, new))| old == new || part.words.contains(&word))
        })
    }

    /// Returns how many items it has put in `batch`.
    #[inline]
    fn read_ahead(
        &self,
        form: Form,
        next: &mut u32,
        input: &mut BitReader<'_>,
        batch: &mut [Item; BATCH],
    ) -> usize {
        for (count, item) in batch.iter_mut().enumerate() {
            // The gap is a gamma code: `gap_width` zeros, a one and as many bits. The op follows.
            let ahead = input.peek();
            let gap_width = ahead.trailing_zeros();
            let head_bits = 2 * gap_width + 2;
            let bits = head_bits + form.payload_bits as u32;
            if bits > PEEK_BITS
                || ahead >> (head_bits - 1) & Op::SameForm.code() == 0
                || input.skip(bits as usize).is_err()
            {
                return count;
            }
            let low = (ahead >> (gap_width + 1)) as u32 & wire::mask(gap_width);
            let channel = next.saturating_add(wire::mask(gap_width) + low);
            let Some(slot) = self.slots.get(channel) else { return count };
            prefetch::start(slot);
            (item.channel, item.bits, item.payload) = (channel, bits, ahead >> head_bits);
            *next = channel + 1;
        }
        BATCH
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
        for (count, item) in items.iter_mut().enumerate() {
            let slot = self.slots.get_mut(item.channel);
            let Some(slot) = slot.filter(|slot| slot.is_open() && !slot.is_past(tick)) else {
                return count;
            };
            if fitted.replace(slot.states.shape) != Some(slot.states.shape) {
                if !self.forms.fit(form, &self.shapes[slot.states.shape]) {
                    return count;
                }
                columns = self.forms.columns_of(form);
            }
            if !slot.states.seek(baseline) || slot.states.is_full() {
                return count;
            }
            item.is_from_last_state = slot.states.has_one();
            item.states = slot.states.push_from_oldest(tick);
            let (words, mut payload) = (slot.states.words_mut(item.states.1), item.payload);
            for column in columns {
                column.apply(payload, words);
                payload >>= column.width;
            }
            slot.advance(baseline, tick);
            (item.shape, item.index) = (slot.states.shape, slot.index);
            (item.facts, item.rested_until) = (slot.facts, slot.rested_until);
        }
        items.len()
    }
}
