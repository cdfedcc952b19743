//! A *case* is an actor, the facts, the tick acknowledged and the revision. Its delta is encoded
//! once in a tick, however many connections share it.

use super::cursor::INLINE_BITS;
use super::forms::{self, ClassKey, Classes, Column, FormId};
use crate::Facts;
use crate::pairs::Pair;
use crate::source::{Audience, Baseline, Source, Step, View};
use crate::wire::{Op, Stamp};
use repnet_netcore::BitWriter;
use repnet_netcore::prefetch;
use std::ops::Range;

const SLOT_BITS: u32 = 14;
const SLOTS: usize = 1 << SLOT_BITS;
/// Far from any age of a baseline, so that each revision has regions of its own.
const REVISION_STRIDE: u64 = 0x0101_0101;

/// What a connection needs for an actor.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Delta {
    Unchanged,
    /// There is no baseline.
    Whole,
    /// It is larger than a chunk.
    TooLong,
    Encoded(Body),
}

/// An item without its channel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Body {
    /// If there is none, the bits start with their own [`Op`].
    pub(super) form: Option<FormId>,
    pub(super) bits: Bits,
}

impl Body {
    /// What was last drafted.
    pub(crate) const SCRATCH: Self = Self { form: None, bits: Bits::Scratch };
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Bits {
    Inline {
        payload: u64,
        len: u32,
    },
    /// In [`Cases::spill`], from this byte on.
    Spilled {
        start: u32,
        len: u32,
    },
    /// All of the encoder's scratch.
    Scratch,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub(super) struct Case {
    pair: Pair,
    payload: u64,
    /// From the top: the epoch, a form's id or a kind below, and the length of an inline payload.
    tag: u64,
}

const SPILLED: u16 = 1 << 15;
const OWN_FORM: u16 = 0x7fff;
const UNCHANGED: u16 = 0x7ffe;
const WHOLE: u16 = 0x7ffd;

impl Case {
    #[inline]
    fn delta(&self) -> Delta {
        let kind = (self.tag >> 16) as u16;
        let form = match kind & !SPILLED {
            UNCHANGED => return Delta::Unchanged,
            WHOLE => return Delta::Whole,
            OWN_FORM => None,
            id => Some(FormId(id)),
        };
        let bits = if kind & SPILLED == 0 {
            Bits::Inline { payload: self.payload, len: u32::from(self.tag as u8) }
        } else {
            Bits::Spilled { start: (self.payload >> 32) as u32, len: self.payload as u32 }
        };
        Delta::Encoded(Body { form, bits })
    }
}

/// Neighbouring actors get neighbouring slots, and each age and set of facts its own region.
#[inline]
fn region(pair: Pair, now: Stamp) -> u32 {
    let variant = (now.wrapping_sub(pair.acked) as u32).wrapping_add(pair.facts.0 << 3);
    variant.wrapping_mul(0x9e37_79b9) >> (32 - SLOT_BITS)
}

#[inline]
fn slot(pair: Pair, region: u32) -> usize {
    pair.actor.wrapping_add(region) as usize % SLOTS
}

/// Looks for cases with one tag, in one region of the cache.
#[derive(Clone, Copy)]
pub(super) struct Probe<'a> {
    slots: &'a [Case; SLOTS],
    region: u32,
    tag: u64,
}

impl Probe<'_> {
    #[inline(always)]
    pub(super) fn payload(self, pair: Pair) -> Option<u64> {
        let case = &self.slots[slot(pair, self.region)];
        (case.tag == self.tag && case.pair == pair).then_some(case.payload)
    }
}

/// A direct-mapped cache of this tick's cases.
#[derive(Debug)]
pub(super) struct Cases {
    slots: Box<[Case; SLOTS]>,
    /// Slots from another epoch are empty. Each tick has one for each revision that added something,
    /// which keeps revisions out of the hot loop.
    epoch: u32,
    tick_epochs: Range<u32>,
    /// What regions are counted from: the tick, and a stride for each revision that is lacking.
    now: Stamp,
    /// That of the connection being staged.
    revision: Option<u32>,
    pub(super) forms: Classes,
    /// The bodies that are too long for a slot.
    pub(super) spill: BitWriter,
    columns: Vec<Column>,
    /// Counts the cases that were not found cached.
    pub(super) encoded: usize,
}

impl Cases {
    pub(super) fn new() -> Self {
        let slots = vec![Case::default(); SLOTS].try_into().expect("the lengths are equal");
        let (forms, spill) = (Classes::new(), BitWriter::new());
        Self {
            slots,
            epoch: 0,
            tick_epochs: 1..1,
            now: 0,
            revision: None,
            forms,
            spill,
            columns: vec![],
            encoded: 0,
        }
    }

    pub(super) fn begin_tick(&mut self, source: &Source) {
        let epochs = 1 + source.registry().steps_after(0) as u32;
        if self.tick_epochs.end.checked_add(epochs).is_none() {
            self.slots.fill(Case::default());
            self.tick_epochs = 1..1;
        }
        self.tick_epochs = self.tick_epochs.end..self.tick_epochs.end + epochs;
        self.spill.clear();
        self.forms.begin_tick();
    }

    /// Turns to the cases of a connection's revision.
    #[inline]
    pub(super) fn speak(&mut self, source: &Source, revision: Option<u32>) {
        let lacking = revision.map_or(0, |revision| source.registry().steps_after(revision));
        self.epoch = self.tick_epochs.start + lacking as u32;
        self.now = source.now.wrapping_add(lacking as u64 * REVISION_STRIDE);
        self.revision = revision.filter(|_| lacking > 0);
    }

    /// What the cases with this form, and so with a payload of this length, have in common.
    #[inline]
    pub(super) fn tag(&self, kind: u16, len: u32) -> u64 {
        u64::from(self.epoch) << 32 | u64::from(kind) << 16 | u64::from(len)
    }

    /// A probe that finds the cases with the facts and the acknowledged tick of this pair.
    #[inline(always)]
    pub(super) fn probe(&self, like: Pair, tag: u64) -> Probe<'_> {
        Probe { slots: &self.slots, region: region(like, self.now), tag }
    }

    #[inline]
    pub(super) fn prefetch(&self, pair: Pair) {
        prefetch::start(&self.slots[slot(pair, region(pair, self.now))]);
    }

    #[inline]
    pub(super) fn delta(&mut self, source: &Source, pair: Pair, limit_bits: usize) -> Delta {
        self.case(source, pair, limit_bits).map_or(Delta::TooLong, Case::delta)
    }

    /// A case's payload, if it has this tag. It is encoded now if it was not cached.
    #[inline(never)]
    pub(super) fn fetch(
        &mut self,
        source: &Source,
        pair: Pair,
        tag: u64,
        limit_bits: usize,
    ) -> Option<u64> {
        self.case(source, pair, limit_bits).filter(|case| case.tag == tag).map(|case| case.payload)
    }

    #[inline(always)]
    fn case(&mut self, source: &Source, pair: Pair, limit_bits: usize) -> Option<&Case> {
        let slot = slot(pair, region(pair, self.now));
        if (self.slots[slot].tag >> 32) as u32 != self.epoch || self.slots[slot].pair != pair {
            let (tag, payload) = self.encode(source, pair, limit_bits)?;
            self.slots[slot] = Case { pair, payload, tag };
            self.encoded += 1;
        }
        Some(&self.slots[slot])
    }

    /// A case's tag and payload, unless it is too long.
    #[inline(always)]
    fn encode(&mut self, source: &Source, pair: Pair, limit_bits: usize) -> Option<(u64, u64)> {
        let step = match source.baseline_at(self.revision, pair) {
            Baseline::Unchanged => return Some((self.tag(UNCHANGED, 0), 0)),
            Baseline::Gone => return Some((self.tag(WHOLE, 0), 0)),
            Baseline::Delta(step) => step,
        };
        let Step { span, shape_id, shape, old, new } = step;
        let facts = Facts(pair.facts.0 & shape.conditions.0);
        let key = ClassKey { shape: shape.serial, revision: shape.revision, facts, span };
        let mut form = None;
        if (shape.tables.is_empty() || entries_for(source, self.revision, pair).is_none())
            && let Some((id, class)) = self.forms.class(key, (shape_id, shape), (old, new))
        {
            class.observe(old, new);
            match (class.pack(old, new), class.payload_bits) {
                (Some(payload), len @ ..=INLINE_BITS) => {
                    return Some((self.tag(id.0, len), payload));
                }
                (packed, _) => form = packed.map(|_| id),
            }
        }
        let place = self.spill(source, pair, step, form, limit_bits)?;
        Some((self.tag(form.map_or(OWN_FORM, |id| id.0) | SPILLED, 0), place))
    }

    /// Writes a body that is long or spells its own form. Returns its start and its length.
    #[inline(never)]
    fn spill(
        &mut self,
        source: &Source,
        pair: Pair,
        Step { span, shape, old, new, .. }: Step<'_>,
        form: Option<FormId>,
        limit_bits: usize,
    ) -> Option<u64> {
        let entries = entries_for(source, self.revision, pair);
        self.spill.align();
        let start = self.spill.len_bits();
        let columns = match form {
            Some(id) => &self.forms.get(id).columns,
            None => {
                Column::exact(shape, pair.facts, old, new, &mut self.columns);
                Op::OwnForm.write(&mut self.spill);
                forms::spell(
                    span,
                    entries.is_some(),
                    &self.columns,
                    &shape.word_gaps,
                    &mut self.spill,
                );
                &self.columns
            }
        };
        for (column, old, new) in forms::steps(columns, old, new).filter(|step| step.0.width > 0) {
            self.spill.write_bits(column.step(old, new).into(), column.width);
        }
        let limit = start + limit_bits;
        let written =
            entries.map_or(Ok(()), |(view, to)| view.write_entries(to, limit, &mut self.spill));
        if written.is_err() || self.spill.len_bits() > limit || start / 8 > u32::MAX as usize {
            self.spill.truncate(start);
            return None;
        }
        Some((start as u64 / 8) << 32 | (self.spill.len_bits() - start) as u64)
    }
}

/// The actor and its audience, if entries have changed for that.
fn entries_for(source: &Source, revision: Option<u32>, pair: Pair) -> Option<(View<'_>, Audience)> {
    let to =
        Audience { facts: pair.facts, stable: pair.facts, acked: pair.acked, is_initial: false };
    source
        .view_at(revision, pair.actor)
        .filter(|view| view.has_entries_for(to))
        .map(|view| (view, to))
}
