//! A *case* is an actor, the facts, and the tick acknowledged. Its delta is encoded once in a
//! tick, however many connections share it.

use super::forms::{self, ClassKey, Column, FormId, Forms};
use crate::Facts;
use crate::source::{Audience, Baseline, Source, Stamp};
use crate::wire::Op;
use repnet_netcore::BitWriter;

const SLOT_BITS: u32 = 14;
const SLOTS: usize = 1 << SLOT_BITS;
/// The most that one write to a chunk takes.
pub(super) const INLINE_BITS: u32 = 56;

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
    key: u64,
    acked: Stamp,
    pub(super) payload: u64,
    /// From the top: the epoch, a form's id or a kind below, and the length of an inline payload.
    tag: u64,
}

const SPILLED: u16 = 1 << 15;
const OWN_FORM: u16 = 0x7fff;
const UNCHANGED: u16 = 0x7ffe;
const WHOLE: u16 = 0x7ffd;

impl Case {
    #[inline]
    pub(super) fn inline_bits(&self) -> u32 {
        u32::from(self.tag as u8)
    }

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
            Bits::Inline { payload: self.payload, len: self.inline_bits() }
        } else {
            Bits::Spilled { start: (self.payload >> 32) as u32, len: self.payload as u32 }
        };
        Delta::Encoded(Body { form, bits })
    }
}

/// The three things that make a case.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair {
    pub(crate) actor: u32,
    pub(crate) facts: Facts,
    pub(crate) acked: Stamp,
}

impl Pair {
    #[inline]
    fn key(self) -> u64 {
        u64::from(self.facts.0) << 32 | u64::from(self.actor)
    }

    /// Neighbouring actors get neighbouring slots, and each age and set of facts its own region.
    #[inline]
    fn slot(self, now: Stamp) -> usize {
        let variant = (now.wrapping_sub(self.acked) as u32).wrapping_add(self.facts.0 << 3);
        let region = variant.wrapping_mul(0x9e37_79b9) >> (32 - SLOT_BITS);
        self.actor.wrapping_add(region) as usize % SLOTS
    }
}

/// A direct-mapped cache of this tick's cases.
#[derive(Debug)]
pub(super) struct Cases {
    slots: Box<[Case; SLOTS]>,
    /// Slots from another epoch are empty.
    epoch: u32,
    now: Stamp,
    pub(super) forms: Forms,
    /// The bodies that are too long for a slot.
    pub(super) spill: BitWriter,
    columns: Vec<Column>,
}

impl Cases {
    pub(super) fn new() -> Self {
        let slots = vec![Case::default(); SLOTS].try_into().expect("the lengths are equal");
        let (forms, spill) = (Forms::new(), BitWriter::new());
        Self { slots, epoch: 0, now: 0, forms, spill, columns: vec![] }
    }

    pub(super) fn begin_tick(&mut self, now: Stamp) {
        if self.epoch == u32::MAX {
            self.slots.fill(Case::default());
            self.epoch = 0;
        }
        (self.epoch, self.now) = (self.epoch + 1, now);
        self.spill.clear();
        self.forms.begin_tick();
    }

    #[inline]
    fn tag(&self, kind: u16) -> u64 {
        u64::from(self.epoch) << 32 | u64::from(kind) << 16
    }

    /// The case, if it is cached, in this form and inline.
    #[inline]
    pub(super) fn ready(&self, pair: Pair, form: FormId) -> Option<&Case> {
        let case = &self.slots[pair.slot(self.now)];
        let differs = (case.key ^ pair.key())
            | (case.acked ^ pair.acked)
            | (case.tag ^ self.tag(form.0)) >> 16;
        (differs == 0).then_some(case)
    }

    #[inline]
    pub(super) fn delta(&mut self, source: &Source, pair: Pair, limit_bits: usize) -> Delta {
        let slot = pair.slot(self.now);
        let case = &self.slots[slot];
        if (case.key, case.acked, (case.tag >> 32) as u32) != (pair.key(), pair.acked, self.epoch) {
            let Some((kind, len, payload)) = self.encode(source, pair, limit_bits) else {
                return Delta::TooLong;
            };
            let tag = self.tag(kind) | u64::from(len);
            self.slots[slot] = Case { key: pair.key(), acked: pair.acked, payload, tag };
        }
        self.slots[slot].delta()
    }

    /// A case's kind, inline length and payload, unless it is too long.
    #[inline]
    fn encode(
        &mut self,
        source: &Source,
        pair: Pair,
        limit_bits: usize,
    ) -> Option<(u16, u32, u64)> {
        let Pair { actor, facts, acked } = pair;
        let (age, shape_id, old, new) = match source.baseline(actor, facts, acked) {
            Baseline::Unchanged => return Some((UNCHANGED, 0, 0)),
            Baseline::Gone => return Some((WHOLE, 0, 0)),
            Baseline::Delta { age, shape, old, new } => (age, shape, old, new),
        };
        let shape = &source.shapes[shape_id];
        let audience = Audience { facts, stable: facts, acked, is_initial: false };
        let view = if shape.tables.is_empty() { None } else { source.view(actor) };
        let entries = view.filter(|view| view.has_entries_for(audience));

        let key = ClassKey { shape: shape_id, facts: Facts(facts.0 & shape.conditions.0), age };
        let mut form = None;
        if entries.is_none()
            && let Some((id, class)) = self.forms.class(key, shape, (old, new))
        {
            class.observe(old, new);
            match class.pack(old, new) {
                Some(payload) if class.payload_bits <= INLINE_BITS => {
                    return Some((id.0, class.payload_bits, payload));
                }
                packed => form = packed.map(|_| id),
            }
        }

        self.spill.align();
        let start = self.spill.len_bits();
        let columns = match form {
            Some(id) => &self.forms.get(id).columns,
            None => {
                Column::exact(shape, facts, old, new, &mut self.columns);
                Op::OwnForm.write(&mut self.spill);
                forms::spell(age, entries.is_some(), &self.columns, &mut self.spill);
                &self.columns
            }
        };
        for column in columns {
            self.spill.write_bits(column.fold(old, new).into(), column.width.into());
        }
        let limit = start + limit_bits;
        let written = entries.map_or(Ok(()), |v| v.write_entries(audience, limit, &mut self.spill));
        if written.is_err() || self.spill.len_bits() > limit || start / 8 > u32::MAX as usize {
            self.spill.truncate(start);
            return None;
        }
        let place = (start as u64 / 8) << 32 | (self.spill.len_bits() - start) as u64;
        Some((form.map_or(OWN_FORM, |id| id.0) | SPILLED, 0, place))
    }
}
