//! A *case* is an actor, the facts, the update acknowledged and the revision. Its delta is encoded
//! once in a tick, however many connections share it.

use super::errors::Errors;
use super::forms::{ClassKey, Classes, FormId};
use crate::code::mirror;
use crate::pairs::Pair;
use crate::source::{Audience, Baseline, Source, View};
use crate::wire::{Span, Stamp};
use crate::{Encoding, Facts};
use repnet_netcore::BitWriter;
use repnet_netcore::prefetch;
use std::ops::Range;

/// The base 2 logarithms of the cache's sizes, in slots. It grows with the world up to the usual size.
const SLOT_BITS_PER_ACTOR: u32 = 6;
const USUAL_SLOT_BITS: u32 = 14;
const MOST_SLOT_BITS: u32 = 17;
/// It grows after a tick in which so many cases were pushed out.
const TOLERATED_EVICTIONS: usize = 4096;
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
    /// If there is none, the bits start with their own [`Op`](crate::wire::Op).
    pub(super) form: Option<FormId>,
    pub(super) bits: Bits,
    /// The channel's [`Pair::reach`] once it is acknowledged.
    pub(crate) reach: u8,
}

impl Body {
    /// What was last drafted.
    pub(crate) const SCRATCH: Self = Self { form: None, bits: Bits::Scratch, reach: 0 };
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

/// A [`Pair`] and its delta, in half a cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(32))]
struct Case {
    acked: Stamp,
    payload: u64,
    actor: u32,
    facts: Facts,
    epoch: u32,
    /// A form's id, or one of those below.
    kind: u16,
    reach: u8,
    /// Of an inline payload.
    len: u8,
}

const SPILLED: u16 = 1 << 15;
const OWN_FORM: u16 = 0x7fff;
const UNCHANGED: u16 = 0x7ffe;
const WHOLE: u16 = 0x7ffd;

impl Case {
    #[inline(always)]
    fn is_of(&self, pair: Pair, epoch: u32) -> bool {
        (self.actor == pair.actor)
            & (self.epoch == epoch)
            & (self.acked == pair.acked)
            & (self.facts == pair.facts)
            & (self.reach == pair.reach)
    }

    #[inline]
    fn delta(&self, reach: u8) -> Delta {
        let form = match self.kind & !SPILLED {
            UNCHANGED => return Delta::Unchanged,
            WHOLE => return Delta::Whole,
            OWN_FORM => None,
            id => Some(FormId(id)),
        };
        let bits = if self.kind & SPILLED == 0 {
            Bits::Inline { payload: self.payload, len: self.len.into() }
        } else {
            Bits::Spilled { start: (self.payload >> 32) as u32, len: self.payload as u32 }
        };
        Delta::Encoded(Body { form, bits, reach })
    }
}

/// Finds the cases of pairs that differ only in their actors and reaches.
///
/// Neighbouring actors get neighbouring slots, and each age, reach and set of facts its own region. A
/// reach is mostly near the age, so the usual ones have consecutive numbers, which spread evenly.
#[derive(Clone, Copy)]
pub(super) struct Probe<'a> {
    slots: &'a [Case],
    shift: u32,
    variant: u32,
    like: Pair,
    epoch: u32,
}

impl Probe<'_> {
    #[inline(always)]
    fn slot(self, actor: u32, reach: u8) -> usize {
        let region =
            self.variant.wrapping_add(reach.into()).wrapping_mul(0x9e37_79b9) >> self.shift;
        actor.wrapping_add(region) as usize & (self.slots.len() - 1)
    }

    /// A payload and its length, if that is cached, short and in this form.
    #[inline(always)]
    pub(super) fn payload(self, actor: u32, reach: u8, form: FormId) -> Option<(u64, u32)> {
        let case = &self.slots[self.slot(actor, reach)];
        (case.is_of(Pair { actor, reach, ..self.like }, self.epoch) & (case.kind == form.0))
            .then_some((case.payload, case.len.into()))
    }
}

/// A direct-mapped cache of this tick's cases.
#[derive(Debug)]
pub(super) struct Cases {
    /// A power of two.
    slots: Box<[Case]>,
    /// Slots from another epoch are empty. Each tick has one for each revision that added something,
    /// which keeps revisions out of the hot loop.
    pub(super) epoch: u32,
    tick_epochs: Range<u32>,
    /// What regions are counted from: the tick, and a stride for each revision that is lacking.
    origin: Stamp,
    /// The tick, if forecasts are made.
    forecasting_at: Option<Stamp>,
    /// That of the connection being staged.
    revision: Option<u32>,
    pub(super) forms: Classes,
    /// The bodies that are too long for a slot.
    pub(super) spill: BitWriter,
    scratch: Vec<u32>,
    /// Counts the cases that were not found cached.
    pub(super) encoded: usize,
    /// How many of this tick's have lost their slots, and the most slots that a tick of this period filled.
    evicted: usize,
    filled: usize,
    most_filled: usize,
}

fn empty_slots(bits: u32) -> Box<[Case]> {
    vec![Case::default(); 1 << bits].into()
}

impl Cases {
    pub(super) fn new() -> Self {
        Self {
            slots: empty_slots(SLOT_BITS_PER_ACTOR),
            epoch: 0,
            tick_epochs: 1..1,
            origin: 0,
            forecasting_at: None,
            revision: None,
            forms: Classes::new(),
            spill: BitWriter::new(),
            scratch: vec![],
            encoded: 0,
            evicted: 0,
            filled: 0,
            most_filled: 0,
        }
    }

    pub(super) fn begin_tick(&mut self, source: &Source) {
        let epochs = 1 + source.registry().steps_after(0) as u32;
        if self.tick_epochs.end.checked_add(epochs).is_none() {
            self.slots.fill(Case::default());
            self.tick_epochs = 1..1;
        }
        self.tick_epochs = self.tick_epochs.end..self.tick_epochs.end + epochs;
        self.most_filled = self.most_filled.max(std::mem::take(&mut self.filled));
        let bits = self.slots.len().ilog2();
        let is_crowded = std::mem::take(&mut self.evicted) > TOLERATED_EVICTIONS;
        let for_world = (source.row_count() | 1).ilog2() + SLOT_BITS_PER_ACTOR;
        let wanted = (bits + u32::from(is_crowded)).max(for_world.min(USUAL_SLOT_BITS));
        if wanted > bits && wanted <= MOST_SLOT_BITS {
            self.slots = empty_slots(wanted);
        }
        let encoding = source.registry().encoding();
        self.forecasting_at = (encoding == Encoding::Compact).then_some(source.now);
        self.spill.clear();
        self.forms.forget_orphans(source.shapes());
        self.forms.begin_tick(encoding);
    }

    /// Gives back the slots that a busier time needed.
    pub(super) fn end_period(&mut self) {
        let is_quiet = std::mem::take(&mut self.most_filled) < TOLERATED_EVICTIONS / 2;
        if is_quiet && self.slots.len() > 1 << USUAL_SLOT_BITS {
            self.slots = empty_slots(USUAL_SLOT_BITS);
        }
    }

    /// Turns to the cases of a connection's revision.
    #[inline]
    pub(super) fn set_revision(&mut self, source: &Source, revision: Option<u32>) {
        let lacking = revision.map_or(0, |revision| source.registry().steps_after(revision));
        self.epoch = self.tick_epochs.start + lacking as u32;
        self.origin = source.now.wrapping_add(lacking as u64 * REVISION_STRIDE);
        self.revision = revision.filter(|_| lacking > 0);
    }

    /// The reach of a delta of this tick, for a channel that is `acked` so.
    #[inline]
    pub(super) fn reach_after(&self, acked: Stamp) -> u8 {
        self.forecasting_at.and_then(|now| now.wrapping_sub(acked).try_into().ok()).unwrap_or(0)
    }

    /// A probe that finds the cases with the facts and the acknowledged tick of this pair.
    #[inline(always)]
    pub(super) fn probe(&self, like: Pair) -> Probe<'_> {
        let age = self.origin.wrapping_sub(like.acked) as u32;
        let variant = (age << 2).wrapping_add(like.facts.0 << 7);
        let shift = u32::BITS - self.slots.len().trailing_zeros();
        Probe { slots: &self.slots, shift, variant, like, epoch: self.epoch }
    }

    #[inline]
    fn slot(&self, pair: Pair) -> usize {
        self.probe(pair).slot(pair.actor, pair.reach)
    }

    #[inline]
    pub(super) fn prefetch(&self, pair: Pair) {
        prefetch::item(&self.slots, self.slot(pair));
    }

    #[inline]
    pub(super) fn delta(&mut self, source: &Source, pair: Pair, limit_bits: usize) -> Delta {
        let slot = self.slot(pair);
        if !self.slots[slot].is_of(pair, self.epoch) && !self.add(source, pair, slot, limit_bits) {
            return Delta::TooLong;
        }
        self.slots[slot].delta(self.reach_after(pair.acked))
    }

    /// Encodes a case that is not cached. Returns false if it was, or is too long.
    #[inline]
    pub(super) fn fetch(&mut self, source: &Source, pair: Pair, limit_bits: usize) -> bool {
        let slot = self.slot(pair);
        !self.slots[slot].is_of(pair, self.epoch) && self.add(source, pair, slot, limit_bits)
    }

    #[inline(never)]
    fn add(&mut self, source: &Source, pair: Pair, slot: usize, limit_bits: usize) -> bool {
        let Some((kind, payload, len)) = self.encode(source, pair, limit_bits) else {
            return false;
        };
        let (Pair { actor, facts, acked, reach }, epoch) = (pair, self.epoch);
        let is_evicting = self.slots[slot].epoch >= self.tick_epochs.start;
        self.slots[slot] = Case { acked, payload, actor, facts, epoch, kind, reach, len };
        self.encoded += 1;
        self.evicted += usize::from(is_evicting);
        self.filled += usize::from(!is_evicting);
        true
    }

    /// A case's kind, payload and length, unless it is too long.
    #[inline(always)]
    fn encode(&mut self, source: &Source, pair: Pair, limit_bits: usize) -> Option<(u16, u64, u8)> {
        let step = match source.baseline_at(self.revision, pair) {
            Baseline::Unchanged => return Some((UNCHANGED, 0, 0)),
            Baseline::Gone => return Some((WHOLE, 0, 0)),
            Baseline::Delta(step) => step,
        };
        let (shape, span) = (step.shape, step.span);
        let origin = source.origin(self.revision, pair, &step).zip(shape.forecast.as_ref());
        let before = origin.map_or(step.old, |((earlier, age), forecast)| {
            if forecast.repeats_step(age, span.moving_ticks()) {
                return earlier;
            }
            self.scratch.resize(step.new.len(), 0);
            forecast.run([earlier, step.old], age, span.moving_ticks(), &mut self.scratch);
            self.scratch
                .iter_mut()
                .zip(step.old)
                .for_each(|(word, &old)| *word = mirror(*word, old));
            &self.scratch
        });
        let errors = &Errors { shape, facts: pair.facts, old: step.old, new: step.new, before };
        let entries =
            if shape.tables.is_empty() { None } else { entries_for(source, self.revision, pair) };

        let (facts, has_forecast) = (Facts(pair.facts.0 & shape.conditions.0), origin.is_some());
        let key =
            ClassKey { shape: shape.serial, revision: shape.revision, facts, span, has_forecast };
        if entries.is_none()
            && let Some((id, class)) = self.forms.class(key, step.shape_id, errors)
        {
            class.observe(errors);
            match class.pack(errors) {
                Some((payload, len @ ..=u64::BITS)) => return Some((id.0, payload, len as u8)),
                Some(_) => {
                    let write = |out: &mut BitWriter, _| {
                        class.write(errors, out);
                        true
                    };
                    return Some((id.0 | SPILLED, spill(&mut self.spill, limit_bits, write)?, 0));
                }
                None => {}
            }
        }
        Some((
            OWN_FORM | SPILLED,
            spill_alone(&mut self.spill, (errors, span), entries, limit_bits)?,
            0,
        ))
    }
}

/// Writes a body that spells its own form.
#[inline(never)]
fn spill_alone(
    out: &mut BitWriter,
    (errors, span): (&Errors<'_>, Span),
    entries: Option<(View<'_>, Audience)>,
    limit_bits: usize,
) -> Option<u64> {
    spill(out, limit_bits, |out, end_bits| {
        errors.write_alone(span, entries.is_some(), out);
        entries.is_none_or(|(view, to)| view.write_entries(to, end_bits, out).is_ok())
    })
}

/// Has `write` add a body, and tells it where that must end. Returns its first byte and its length.
#[inline(never)]
fn spill(
    out: &mut BitWriter,
    limit_bits: usize,
    write: impl FnOnce(&mut BitWriter, usize) -> bool,
) -> Option<u64> {
    out.align();
    let start = out.len_bits();
    let end = start + limit_bits;
    if !write(out, end) || out.len_bits() > end || start / 8 > u32::MAX as usize {
        out.truncate(start);
        return None;
    }
    Some((start as u64 / 8) << 32 | (out.len_bits() - start) as u64)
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
