//! Writing a tick, or a keyframe, which is a tick that makes a whole world from nothing.

use super::{HAS_CONDITIONS, IS_NEW, PHYSICS, Put, STANDING_SHIFT, section};
use crate::replay::edits::Op;
use crate::replay::state::{Actor, Conditions, Content, Map, Number, State};
use repnet_netcore::ActorId;

/// Appends one tick. Its sections must be given in the order of these methods.
pub(crate) struct TickWriter<'a> {
    out: &'a mut Vec<u8>,
    /// Where its byte of sections is.
    start: usize,
    next_slot: u32,
}

impl<'a> TickWriter<'a> {
    pub(crate) fn new(out: &'a mut Vec<u8>) -> Self {
        out.push(0);
        Self { start: out.len() - 1, out, next_slot: 0 }
    }

    pub(in crate::replay) fn map(&mut self, map: &Map) {
        self.out[self.start] |= section::MAP;
        self.out.put_varint(map.serial);
        self.out.put_optional_bytes(map.name.as_deref().map(str::as_bytes));
    }

    /// Writes an actor's record around what `parts` writes, unless there is nothing to say. Slots
    /// must ascend. `before` is what an actor that is not new had.
    #[inline]
    pub(in crate::replay) fn actor<T>(
        &mut self,
        slot: u32,
        (id, kind, conditions): (ActorId, u16, Conditions),
        before: Option<Conditions>,
        parts: impl FnOnce(&mut PartWriter<'_>) -> T,
    ) -> T {
        let (start, is_new) = (self.out.len(), before.is_none());
        let has_conditions = conditions != before.unwrap_or_default();
        let flags = u64::from(is_new) * IS_NEW + u64::from(has_conditions) * HAS_CONDITIONS;
        self.out.put_varint(1 + (u64::from(slot - self.next_slot) << 2 | flags));
        if is_new {
            self.out.put_varint(id.to_bits());
            self.out.put_varint(kind.into());
        }
        if has_conditions {
            let Conditions { switches, physics, standing } = conditions;
            let standing = u64::from(standing.bits()) << STANDING_SHIFT;
            self.out.put_varint(u64::from(switches) + u64::from(physics) * PHYSICS + standing);
        }
        let head_end = self.out.len();
        let result = parts(&mut PartWriter { out: self.out, start: 0, mask: 0, is_news: false });
        if flags == 0 && self.out.len() == head_end {
            self.out.truncate(start);
        } else {
            self.out.push(0);
            self.next_slot = slot + 1;
        }
        result
    }

    pub(crate) fn end_actors(&mut self) {
        if self.next_slot > 0 {
            self.out[self.start] |= section::ACTORS;
            self.out.push(0);
        }
    }

    /// Returns where to write that many calls.
    pub(crate) fn calls(&mut self, count: usize) -> &mut Vec<u8> {
        self.begin(section::CALLS, count);
        self.out
    }

    /// Each is a slot, and whether its actor was torn off.
    pub(crate) fn removals(&mut self, removals: &[(u32, bool)]) {
        self.begin(section::REMOVALS, removals.len());
        for &(slot, is_torn_off) in removals {
            self.out.put_varint(u64::from(slot) << 1 | u64::from(is_torn_off));
        }
    }

    pub(crate) fn gone(&mut self, actors: &[ActorId]) {
        self.begin(section::GONE, actors.len());
        actors.iter().for_each(|actor| self.out.put_varint(actor.to_bits()));
    }

    fn begin(&mut self, section: u8, count: usize) {
        if count > 0 {
            self.out[self.start] |= section;
            self.out.put_count(count);
        }
    }

    pub(in crate::replay) fn keyframe(mut self, state: &State) {
        self.map(&state.map);
        for (slot, actor) in state.actors.iter() {
            let head = (actor.id, actor.kind, actor.conditions);
            self.actor(slot, head, None, |out| out.all_of(actor));
        }
        self.end_actors();
        self.gone(&state.gone);
    }
}

/// Appends what happened to an actor's components, which must ascend.
pub(crate) struct PartWriter<'a> {
    out: &'a mut Vec<u8>,
    /// Where the open component, and its mask of fields, start.
    start: usize,
    mask: usize,
    is_news: bool,
}

impl PartWriter<'_> {
    /// A removal has no fields.
    #[inline]
    pub(in crate::replay) fn begin(&mut self, component: u16, op: Op, fields: usize) {
        self.start = self.out.len();
        self.out.put_varint(1 + (u64::from(component) << 2 | op as u64));
        (self.mask, self.is_news) = (self.out.len(), op != Op::Change);
        (0..fields.div_ceil(8)).for_each(|_| self.out.push(0));
    }

    /// Takes back a change in which no field changed.
    #[inline]
    pub(crate) fn end(&mut self) {
        if !self.is_news {
            self.out.truncate(self.start);
        }
    }

    /// For a field that had no value.
    #[inline]
    pub(in crate::replay) fn first_numbers(&mut self, field: usize, numbers: &[Number]) {
        self.include(field);
        for number in numbers {
            self.out.put_signed(number.value);
            self.out.put_signed(number.pace);
        }
    }

    /// Gives a field's numbers their new values.
    #[inline]
    pub(in crate::replay) fn change_numbers(
        &mut self,
        field: usize,
        numbers: &mut [Number],
        values: impl Iterator<Item = i64>,
    ) {
        self.include(field);
        for (number, value) in numbers.iter_mut().zip(values) {
            let pace = value.wrapping_sub(number.value);
            self.out.put_signed(pace.wrapping_sub(number.pace));
            *number = Number { value, pace };
        }
    }

    /// Keys must ascend. A removed entry has no value.
    pub(crate) fn entries<'e>(
        &mut self,
        field: usize,
        entries: impl ExactSizeIterator<Item = (&'e [u8], Option<&'e [u8]>)>,
    ) {
        self.include(field);
        self.out.put_count(entries.len());
        for (key, value) in entries {
            self.out.put_bytes(key);
            self.out.put_optional_bytes(value);
        }
    }

    #[inline]
    fn include(&mut self, field: usize) {
        self.out[self.mask + field / 8] |= 1 << (field % 8);
        self.is_news = true;
    }

    fn all_of(&mut self, actor: &Actor) {
        for part in &actor.parts {
            self.begin(part.component, Op::Add, part.fields.len());
            for (field, content) in part.fields.iter().enumerate() {
                match content {
                    Content::Unknown => {}
                    Content::Numbers(numbers) => self.first_numbers(field, numbers),
                    Content::Entries(entries) => {
                        self.entries(
                            field,
                            entries.iter().map(|(key, value)| (&**key, Some(&**value))),
                        );
                    }
                }
            }
        }
    }
}
