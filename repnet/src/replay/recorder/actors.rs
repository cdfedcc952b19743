//! Comparing an actor's quantized state with what has been recorded of it.

use crate::Protocol;
use crate::reflect::{EntryPart, FieldShape, Form, NumberLayout, Unfit, WireInput, copy_parts};
use crate::replay::edits::Op;
use crate::replay::format::{Description, PartWriter};
use crate::replay::state::{Actor, Bytes, Conditions, Content, Part};
use crate::replica::{Edit, EditKind};
use repnet_reppropagate::Committed;
use repnet_reppropagate::{Condition, Facts};

struct FieldPlan {
    shape: FieldShape,
    condition: Condition,
    is_flat: bool,
    /// Its first word in its component.
    place: usize,
    layouts: Vec<NumberLayout>,
}

pub(super) struct Differ {
    /// By component.
    plans: Vec<Vec<FieldPlan>>,
    entries: EntryDiffer,
}

/// Which fields of one actor are recorded in this tick.
#[derive(Clone, Copy)]
struct Entitlement {
    now: Facts,
    /// In the tick before, unless the actor is new.
    before: Option<Facts>,
}

impl Entitlement {
    #[inline]
    fn admits(self, condition: Condition) -> bool {
        self.now.admits(condition)
            || (self.before.is_none() && condition | Condition::InitialOnly == condition)
    }
}

impl Differ {
    pub(super) fn new(description: &Description, protocol: &Protocol) -> Self {
        let registry = &protocol.0.catalog.registry;
        let plans = registry.ids().zip(&description.components).map(|(id, component)| {
            let mut words = 0;
            let plans = registry.fields(id).iter().zip(&component.fields).map(|(field, shape)| {
                let place = words;
                words += field.words().len();
                let numbers = shape.value.first().filter(|_| shape.form == Form::Numbers);
                let (condition, is_flat) = (field.condition(), field.is_flat());
                let layouts = numbers.map(NumberLayout::all_of).unwrap_or_default();
                FieldPlan { shape: shape.clone(), condition, is_flat, place, layouts }
            });
            plans.collect()
        });
        Self { plans: plans.collect(), entries: EntryDiffer::default() }
    }

    /// Brings `actor` up to date, and writes the difference. An error is the component at fault.
    #[inline]
    pub(super) fn write<'a>(
        &mut self,
        actor: &mut Actor,
        before: Option<Conditions>,
        components: impl Iterator<Item = Committed<'a>>,
        out: &mut PartWriter<'_>,
    ) -> Result<(), usize> {
        let to =
            Entitlement { now: actor.conditions.facts(), before: before.map(Conditions::facts) };
        let mut at = 0;
        for committed in components {
            let row = committed.id().row();
            let (component, plans) = (row as u16, &self.plans[row]);
            while actor.parts.get(at).is_some_and(|part| part.component < component) {
                out.begin(actor.parts.remove(at).component, Op::Remove, 0);
            }
            let is_held = actor.parts.get(at).is_some_and(|part| part.component == component);
            let op = if is_held && !committed.is_added() { Op::Change } else { Op::Add };
            match (op, is_held) {
                (Op::Change, _) => {}
                (_, true) => actor.parts[at] = Part::new(component, plans.len()),
                (_, false) => actor.parts.insert(at, Part::new(component, plans.len())),
            }
            out.begin(component, op, plans.len());
            let fields = plans.iter().zip(&mut actor.parts[at].fields).enumerate();
            for (field, (plan, content)) in
                fields.filter(|(_, (plan, _))| to.admits(plan.condition))
            {
                if plan.shape.form == Form::Numbers {
                    write_numbers(field, plan, &committed.words()[plan.place..], content, out);
                } else {
                    let is_current = to.before.is_some_and(|before| before.admits(plan.condition));
                    let written =
                        self.entries.write(field, plan, &committed, is_current, content, out);
                    written.map_err(|Unfit| row)?;
                }
            }
            out.end();
            at += 1;
        }
        while at < actor.parts.len() {
            out.begin(actor.parts.remove(at).component, Op::Remove, 0);
        }
        Ok(())
    }

    /// Like [`write`](Self::write), from what a client has received in one tick, oldest first.
    pub(super) fn write_received(
        &mut self,
        actor: &mut Actor,
        edits: &mut [Edit],
        out: &mut PartWriter<'_>,
    ) -> Result<(), usize> {
        edits.sort_by_key(|edit| edit.component);
        for edits in edits.chunk_by_mut(|a, b| a.component == b.component) {
            let (component, found) = (edits[0].component, actor.find(edits[0].component));
            let (row, Ok(at) | Err(at)) = (usize::from(component), found);
            let removal = edits.iter().rposition(|edit| edit.kind == EditKind::Removed);
            let edits = &mut edits[removal.map_or(0, |last| last + 1)..];
            if found.is_ok() && removal.is_some() {
                actor.parts.remove(at);
            }
            if edits.is_empty() {
                found.into_iter().for_each(|_| out.begin(component, Op::Remove, 0));
                continue;
            }
            let plans = &self.plans[row];
            let op = if found.is_ok() && removal.is_none() { Op::Change } else { Op::Add };
            if op == Op::Add {
                actor.parts.insert(at, Part::new(component, plans.len()));
            }
            out.begin(component, op, plans.len());
            let field_of = |edit: &Edit| (edit.kind != EditKind::Present).then_some(edit.field);
            edits.sort_by_key(field_of);
            for edits in edits.chunk_by(|a, b| field_of(a) == field_of(b)) {
                let last = &edits[edits.len() - 1];
                let Some(field) = field_of(last) else { continue };
                let (plan, content) = (&plans[field], &mut actor.parts[at].fields[field]);
                if let EditKind::Words(words) = &last.kind {
                    write_numbers(field, plan, words, content, out);
                } else {
                    let written = self.entries.write_received(field, plan, edits, content, out);
                    written.map_err(|Unfit| row)?;
                }
            }
            out.end();
        }
        Ok(())
    }
}

#[inline]
fn write_numbers(
    field: usize,
    plan: &FieldPlan,
    words: &[u32],
    content: &mut Content,
    out: &mut PartWriter<'_>,
) {
    let mut words = words.iter().copied();
    let values = plan.layouts.iter().map(move |layout| layout.take(&mut words));
    if let Content::Numbers(numbers) = content {
        if numbers.iter().zip(values.clone()).any(|(held, value)| held.value != value) {
            out.change_numbers(field, numbers, values);
        }
    } else {
        let numbers = content.numbers_mut(plan.layouts.len());
        numbers.iter_mut().zip(values).for_each(|(number, value)| number.value = value);
        out.first_numbers(field, numbers);
    }
}

#[derive(Default)]
struct EntryDiffer {
    edits: Vec<(Bytes, Option<Bytes>)>,
    scratch: Vec<u8>,
}

impl EntryDiffer {
    /// `is_current` says that the field was recorded up to the tick before, if it is known at all.
    fn write(
        &mut self,
        field: usize,
        plan: &FieldPlan,
        committed: &Committed<'_>,
        is_current: bool,
        content: &mut Content,
        out: &mut PartWriter<'_>,
    ) -> Result<(), Unfit> {
        let changed = committed.changed_entries(field).filter(|_| content.is_known() && is_current);
        let is_all = changed.is_none();
        let all = is_all.then(|| committed.entries(field).map(|(key, value)| (key, Some(value))));
        self.edits.clear();
        for (key, value) in changed.into_iter().flatten().chain(all.into_iter().flatten()) {
            self.add(plan, key, value)?;
        }
        self.commit(field, is_all, content, out);
        Ok(())
    }

    fn write_received(
        &mut self,
        field: usize,
        plan: &FieldPlan,
        edits: &[Edit],
        content: &mut Content,
        out: &mut PartWriter<'_>,
    ) -> Result<(), Unfit> {
        self.edits.clear();
        // Of a key that is there twice, the later stays.
        for edit in edits.iter().rev() {
            let EditKind::Entry(key, value) = &edit.kind else { break };
            self.add(plan, key, value.as_deref())?;
        }
        let is_all = self.edits.len() < edits.len();
        self.edits.sort_by(|a, b| a.0.cmp(&b.0));
        self.edits.dedup_by(|a, b| a.0 == b.0);
        self.commit(field, is_all, content, out);
        Ok(())
    }

    fn add(&mut self, plan: &FieldPlan, key: &[u8], value: Option<&[u8]>) -> Result<(), Unfit> {
        let key = self.translate(&plan.shape.key, key, false)?;
        let value = value.map(|value| self.translate(&plan.shape.value, value, plan.is_flat));
        self.edits.push((key, value.transpose()?));
        Ok(())
    }

    /// Writes and applies the edits. If they `are_all`, the field loses any other entries.
    fn commit(
        &mut self,
        field: usize,
        are_all: bool,
        content: &mut Content,
        out: &mut PartWriter<'_>,
    ) {
        let was_known = content.is_known();
        let held = content.entries_mut();
        if are_all {
            self.edits.extend(held.keys().map(|key| (key.clone(), None)));
        }
        // Of a key that is there twice, the one with a value stays.
        self.edits.sort_unstable_by(|a, b| (&a.0, a.1.is_none()).cmp(&(&b.0, b.1.is_none())));
        self.edits.dedup_by(|a, b| a.0 == b.0);
        self.edits.retain(|(key, value)| held.get(key) != value.as_ref());
        if !was_known || !self.edits.is_empty() {
            out.entries(field, self.edits.iter().map(|(key, value)| (&**key, value.as_deref())));
        }
        for (key, value) in self.edits.drain(..) {
            match value {
                Some(value) => held.insert(key, value),
                None => held.remove(&key),
            };
        }
    }

    fn translate(
        &mut self,
        parts: &[EntryPart],
        wire: &[u8],
        is_flat: bool,
    ) -> Result<Bytes, Unfit> {
        self.scratch.clear();
        copy_parts(parts, &mut WireInput::new(wire, is_flat), &mut self.scratch)?;
        Ok(Bytes::from_slice(&self.scratch))
    }
}
