//! Adding and removing components.

use super::Source;
use super::table::Table;
use crate::shape::ShapeId;
use crate::{ComponentId, Condition};
use repnet_netcore::ActorIndex;
use smallvec::SmallVec;
use std::any::TypeId;

type Components = SmallVec<[ComponentId; 16]>;

impl Source {
    /// Takes a component off an actor, if it has one. One that is captured afterwards is new,
    /// even in the same tick.
    pub fn remove_component(&mut self, index: ActorIndex, id: ComponentId) {
        if !self.is_writable(index) {
            return;
        }
        let shape = &self.shapes[self.rows[index.row()].shape];
        let Some(tables) = shape.part(id).map(|part| part.tables.clone()) else { return };
        let rest = shape.parts.iter().map(|part| part.id).filter(|&other| other != id).collect();
        self.reshape(index, rest);
        if let Some(extra) = self.extras.get_mut(self.rows[index.row()].extra) {
            let is_new = extra.added.contains(&(id, self.now));
            extra.added.retain(|&(other, _)| other != id);
            let tables = extra.tables.drain(tables);
            if let Some(before) = extra.before.as_mut().filter(|_| !is_new) {
                before.removed.push((id, tables.collect()));
            }
        }
    }

    /// Gives the actor an empty component, unless the call makes no sense.
    #[cold]
    pub(super) fn add_component(&mut self, index: ActorIndex, id: ComponentId, of: TypeId) -> bool {
        if !self.is_writable(index) {
            return false;
        } else if self.registry.get(id).is_none_or(|component| component.type_id != of) {
            self.warnings.ignored(index, "the component id is that of another type");
            return false;
        }
        let shape = &self.shapes[self.rows[index.row()].shape];
        let mut all: Components = shape.parts.iter().map(|part| part.id).collect();
        let at = all.partition_point(|&other| other < id);
        all.insert(at, id);
        let shape = self.reshape(index, all);
        let tables = self.shapes[shape].parts[at].tables.clone();
        let row = &mut self.rows[index.row()];
        if !tables.is_empty() {
            let at = tables.start;
            self.extras.ensure(&mut row.extra).tables.splice(at..at, tables.map(|_| Table::new()));
        }
        if !row.is_new(self.now) {
            self.extras.ensure(&mut row.extra).added.push((id, self.now));
        }
        true
    }

    /// Moves the actor's words to the layout of these components. Its tables are left alone.
    fn reshape(&mut self, index: ActorIndex, components: Components) -> ShapeId {
        let to = self.shapes.intern(&self.registry, &components);
        let is_new = self.rows[index.row()].is_new(self.now);
        if !is_new {
            self.remember_layout(index.get());
        }
        let row = &mut self.rows[index.row()];
        let (old, new) = (&self.shapes[row.shape], &self.shapes[to]);
        let start = self.words.allocate(to, new.words.len());
        for part in &new.parts {
            if let Some(was) = old.part(part.id) {
                let from = row.words as usize + was.words.start;
                let to = start as usize + part.words.start;
                self.words.all.copy_within(from..from + was.words.len(), to);
            }
        }
        self.words.free(row.shape, row.words);
        (row.shape, row.words) = (to, start);
        if !is_new {
            row.cut_history(self.now);
            row.unreleased = row.unreleased | Condition::Always;
        }
        if !is_new || new.words.len() * size_of::<u32>() > self.max_actor_bytes {
            row.enqueue(index.get(), &mut self.review);
        }
        to
    }
}
