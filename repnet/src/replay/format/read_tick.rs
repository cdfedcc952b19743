//! Applying a tick, or a keyframe, to a [`State`].

use super::{
    Cursor, Description, HAS_CONDITIONS, IS_NEW, LevelReader, MAX_SLOTS, PHYSICS, STANDING_SHIFT,
    section,
};
use crate::reflect::{FieldShape, Form};
use crate::replay::edits::{ActorEdit, Edits, FieldEdit, Op, PartEdit, RecordedCall};
use crate::replay::flaw::Flaw::{self, Damage};
use crate::replay::state::{
    Actor, Bytes, Conditions, Content, Map, Number, Part, Standing, State, entry_bytes,
};
use foldhash::HashMap;
use repnet_netcore::ActorId;
use repnet_netcore::ActorOrigin;
use repnet_reppropagate::Removal;

const NO_SUCH_ACTOR: Flaw = Damage("a tick names an actor that is not there");
const NO_SUCH_COMPONENT: &str = "a tick names a component that is not there";

/// Whether the tick at the start of `bytes` names a map.
pub(crate) fn changes_map(bytes: &[u8]) -> bool {
    bytes.first().is_some_and(|sections| sections & section::MAP != 0)
}

/// A state, and what a reader needs to go on from it.
#[derive(Debug, Default)]
pub(in crate::replay) struct Loaded {
    pub(in crate::replay) state: State,
    pub(in crate::replay) slots: HashMap<ActorId, u32>,
    /// What the last tick did.
    pub(in crate::replay) edits: Edits,
    /// The memory behind all components.
    part_bytes: usize,
}

impl Loaded {
    /// After an error, part of the tick has been applied.
    pub(in crate::replay) fn apply(
        &mut self,
        input: &mut Cursor<'_>,
        description: &Description,
        limit_bytes: usize,
    ) -> Result<(), Flaw> {
        self.edits.clear();
        let sections = input.byte()?;
        if sections & !section::ALL != 0 {
            return Err(Damage("a tick has an unknown section"));
        }
        if sections & section::MAP != 0 {
            let serial = input.varint()?;
            self.state.map = Map { serial, name: input.optional(Cursor::text)?.map(String::from) };
            self.state.gone.clear();
        }
        self.edits.gone_before = self.state.gone.len();
        let mut next_slot = 0;
        while sections & section::ACTORS != 0
            && let Some(head) = input.varint()?.checked_sub(1)
        {
            let slot = Some(next_slot + (head >> 2)).filter(|&slot| slot < MAX_SLOTS);
            next_slot = 1 + slot.ok_or(NO_SUCH_ACTOR)?;
            self.apply_actor(next_slot as u32 - 1, head, input, description, limit_bytes)?;
        }

        let count = |input: &mut Cursor<'_>, section| match sections & section {
            0 => Ok(0),
            _ => input.count(),
        };
        for _ in 0..count(input, section::CALLS)? {
            let call = input.below(description.calls.len(), "a tick names an unknown call")?;
            let actor = Some(input.varint()?).filter(|&id| id != 0).map(ActorId::from_bits);
            self.edits.calls.push(RecordedCall {
                call,
                actor,
                arguments: input.prefixed()?.into(),
            });
            self.room(limit_bytes)?;
        }
        for _ in 0..count(input, section::REMOVALS)? {
            self.remove(input.varint()?)?;
        }
        for _ in 0..count(input, section::GONE)? {
            self.state.gone.push(ActorId::from_bits(input.varint()?));
            self.room(limit_bytes)?;
        }
        Ok(())
    }

    /// Applies the changes of levels that happen `when`.
    pub(in crate::replay) fn apply_levels(
        &mut self,
        input: &mut LevelReader,
        when: u64,
        limit_bytes: usize,
    ) -> Result<(), Flaw> {
        while let Some(change) = input.next(when)? {
            self.state.levels.apply(&change)?;
            self.edits.levels.push(change);
            self.room(limit_bytes)?;
        }
        Ok(())
    }

    /// How much memory is left for components and edits.
    #[inline]
    fn room(&self, limit_bytes: usize) -> Result<usize, Flaw> {
        let tables = self.state.actors.heap_bytes()
            + size_of_val(&*self.state.gone)
            + self.state.levels.heap_bytes();
        let room = limit_bytes.checked_sub(tables);
        let room = room.filter(|&room| self.part_bytes + self.edits.heap_bytes() <= room);
        room.ok_or(Flaw::TooLarge { limit_bytes })
    }

    fn apply_actor(
        &mut self,
        slot: u32,
        head: u64,
        input: &mut Cursor<'_>,
        description: &Description,
        limit_bytes: usize,
    ) -> Result<(), Flaw> {
        let is_new = head & IS_NEW != 0;
        if is_new {
            let id = ActorId::from_bits(input.varint()?);
            let kind = input.below(description.components.len(), NO_SUCH_COMPONENT)?;
            let is_taken =
                self.slots.insert(id, slot).is_some() || self.state.actors.get(slot).is_some();
            let is_unshared = matches!(id.origin(), ActorOrigin::Local | ActorOrigin::Reserved);
            if is_taken || id == ActorId::default() || is_unshared {
                return Err(Damage("a new actor's id or slot is not free"));
            }
            self.state.actors.insert(slot, Actor::new(id, kind as u16));
        }
        let room = self.room(limit_bytes)?;
        let actor = self.state.actors.get_mut(slot).ok_or(NO_SUCH_ACTOR)?;
        if head & HAS_CONDITIONS != 0 {
            let bits = input.varint()?;
            let standing = Standing::from_bits_retain((bits >> STANDING_SHIFT) as u8);
            actor.conditions =
                Conditions { switches: bits as u16, physics: bits & PHYSICS != 0, standing };
        }
        let (edits, held_bytes) = (&mut self.edits, &mut self.part_bytes);
        let first = edits.parts.len();
        PartReader { input, edits, held_bytes, room, limit_bytes }.apply_all(actor, description)?;
        self.edits.actors.push(ActorEdit { slot, is_new, parts: first..self.edits.parts.len() });
        Ok(())
    }

    fn remove(&mut self, removal: u64) -> Result<(), Flaw> {
        let slot = u32::try_from(removal >> 1).or(Err(NO_SUCH_ACTOR))?;
        let actor = self.state.actors.remove(slot).ok_or(NO_SUCH_ACTOR)?;
        self.slots.remove(&actor.id);
        self.part_bytes -= actor.parts.iter().map(Part::heap_bytes).sum::<usize>();
        let reason =
            match (removal & 1 == 1, actor.conditions.standing.contains(Standing::WITHDRAWN)) {
                (true, _) => Removal::TornOff,
                (false, true) => Removal::OutOfRelevancy,
                (false, false) => Removal::Destroyed,
            };
        self.edits.removed.insert(slot, (actor, reason));
        Ok(())
    }
}

struct PartReader<'a, 'b> {
    input: &'a mut Cursor<'b>,
    edits: &'a mut Edits,
    held_bytes: &'a mut usize,
    room: usize,
    limit_bytes: usize,
}

impl PartReader<'_, '_> {
    #[inline]
    fn apply_all(&mut self, actor: &mut Actor, description: &Description) -> Result<(), Flaw> {
        let mut least = 0;
        while let Some(head) = self.input.varint()?.checked_sub(1) {
            let row = usize::try_from(head >> 2).ok().filter(|&row| row >= least);
            let shape = row.and_then(|row| description.components.get(row));
            let (fields, component) =
                (&shape.ok_or(Damage(NO_SUCH_COMPONENT))?.fields, (head >> 2) as u16);
            least = usize::from(component) + 1;

            let (op, found) =
                ([Op::Change, Op::Add, Op::Remove].get(head as usize & 3), actor.find(component));
            let (Ok(at) | Err(at)) = found;
            let op = *op
                .filter(|&&op| found.is_ok() || op == Op::Add)
                .ok_or(Damage(NO_SUCH_COMPONENT))?;
            if op != Op::Change && found.is_ok() {
                *self.held_bytes -= actor.parts.remove(at).heap_bytes();
            }
            if op == Op::Add {
                actor.parts.insert(at, Part::new(component, fields.len()));
                self.hold(actor.parts[at].heap_bytes())?;
            }
            let first = self.edits.fields.len();
            if op != Op::Remove {
                self.apply_fields(&mut actor.parts[at], fields)?;
            }
            self.edits.parts.push(PartEdit {
                component,
                op,
                fields: first..self.edits.fields.len(),
            });
        }
        Ok(())
    }

    #[inline]
    fn apply_fields(&mut self, part: &mut Part, shapes: &[FieldShape]) -> Result<(), Flaw> {
        let mask = self.input.take(shapes.len().div_ceil(8))?;
        for (field, (shape, content)) in shapes.iter().zip(&mut part.fields).enumerate() {
            if mask[field / 8] >> (field % 8) & 1 == 0 {
                continue;
            }
            let (was_known, first) = (content.is_known(), self.edits.entries.len());
            match content {
                Content::Numbers(numbers) => {
                    for number in numbers {
                        number.pace = number.pace.wrapping_add(self.input.signed()?);
                        number.value = number.value.wrapping_add(number.pace);
                    }
                }
                _ if shape.form == Form::Numbers => {
                    // Each takes a byte at least, which bounds what a short chunk can ask for.
                    self.input.clone().take(shape.numbers)?;
                    self.hold(shape.numbers.saturating_mul(size_of::<Number>()))?;
                    for number in content.numbers_mut(shape.numbers) {
                        *number =
                            Number { value: self.input.signed()?, pace: self.input.signed()? };
                    }
                }
                _ => self.apply_entries(content)?,
            }
            let entries = first..self.edits.entries.len();
            self.edits.fields.push(FieldEdit { field, was_known, entries });
        }
        Ok(())
    }

    fn apply_entries(&mut self, content: &mut Content) -> Result<(), Flaw> {
        let (was_known, mut previous) = (content.is_known(), None);
        let entries = content.entries_mut();
        for _ in 0..self.input.count()? {
            let (key, new) = (self.input.prefixed()?, self.input.optional(Cursor::prefixed)?);
            if previous.replace(key) >= Some(key) {
                return Err(Damage("a field's entries are out of order"));
            }
            self.hold(new.map_or(0, |new| entry_bytes(key, new)))?;
            let old = match new {
                Some(new) => entries.insert(Bytes::from_slice(key), Bytes::from_slice(new)),
                None => entries.remove(key),
            };
            *self.held_bytes -= old.as_ref().map_or(0, |old| entry_bytes(key, old));
            if was_known {
                self.edits.entries.push((Bytes::from_slice(key), old));
            }
        }
        Ok(())
    }

    fn hold(&mut self, bytes: usize) -> Result<(), Flaw> {
        *self.held_bytes = self.held_bytes.saturating_add(bytes);
        let fits = self.held_bytes.saturating_add(self.edits.heap_bytes()) <= self.room;
        fits.then_some(()).ok_or(Flaw::TooLarge { limit_bytes: self.limit_bytes })
    }
}
