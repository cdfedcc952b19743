//! The current state of every actor, by row.

use super::extras::{Extra, Extras, Snapshot};
use super::row::{ExtraId, Row};
use super::table::Table;
use super::view::View;
use super::words::Words;
use crate::shape::{ShapeId, Shapes};
use crate::wire::Stamp;
use crate::{ComponentId, Registry};
use repnet_netcore::ActorId;
use repnet_netcore::memory::{Peak, Trim};

#[derive(Clone, Copy, Debug)]
pub(super) struct Name {
    pub(super) id: ActorId,
    pub(super) kind: ComponentId,
}

#[derive(Debug)]
pub(super) struct Actors {
    pub(super) registry: Registry,
    pub(super) shapes: Shapes,
    /// Each live one is a user of its shape.
    pub(super) rows: Vec<Row>,
    pub(super) names: Vec<Name>,
    pub(super) words: Words,
    pub(super) extras: Extras,
    /// How many rows this period's spawns have reached. They are likely to be needed again.
    reached_rows: usize,
    peak: Peak,
}

impl Actors {
    pub(super) fn new(registry: &Registry) -> Self {
        Self {
            registry: registry.clone(),
            shapes: Shapes::new(registry),
            rows: vec![],
            names: vec![],
            words: Words::default(),
            extras: Extras::default(),
            reached_rows: 0,
            peak: Peak::default(),
        }
    }

    pub(super) fn is_live(&self, actor: usize) -> bool {
        self.rows.get(actor).is_some_and(|row| row.has(Row::LIVE))
    }

    pub(super) fn has(&self, row: u32, id: ActorId) -> bool {
        self.is_live(row as usize) && self.names[row as usize].id == id
    }

    pub(super) fn spawn(&mut self, actor: usize, name: Name, now: Stamp) {
        debug_assert!(!self.is_live(actor));
        if actor >= self.rows.len() {
            self.rows.resize(actor + 1, Row::FREE);
            self.names.resize(actor + 1, name);
        }
        self.reached_rows = self.reached_rows.max(actor + 1);
        self.rows[actor].reset(Row::spawned(now));
        self.names[actor] = name;
    }

    pub(super) fn despawn(&mut self, actor: usize) {
        let row = &mut self.rows[actor];
        self.words.free(row.words, self.shapes[row.shape].words.len());
        self.shapes.release(row.shape);
        if let Some(extra) = self.extras.take(row.extra) {
            extra.before.into_iter().for_each(|before| self.shapes.release(before.shape));
            extra.last_legal.into_iter().for_each(|legal| self.shapes.release(legal.shape));
        }
        row.reset(Row::FREE);
    }

    /// Gives the actor a component that it lacks, whose words may hold anything.
    pub(super) fn add_component(&mut self, actor: usize, id: ComponentId, now: Stamp) {
        let mut components = self.shapes[self.rows[actor].shape].components();
        let part = components.binary_search(&id).expect_err("the actor lacks the component");
        components.insert(part, id);
        let shape = self.reshape(actor, &components);
        let (row, tables) = (&mut self.rows[actor], self.shapes[shape].parts[part].tables.clone());
        if !tables.is_empty() {
            let at = tables.start;
            self.extras.ensure(&mut row.extra).tables.splice(at..at, tables.map(|_| Table::new()));
        }
        if !row.is_new(now) {
            self.extras.ensure(&mut row.extra).added.push((id, now));
        }
    }

    pub(super) fn remove_component(&mut self, actor: usize, id: ComponentId, now: Stamp) {
        let shape = &self.shapes[self.rows[actor].shape];
        let tables = shape.part(id).expect("the actor has the component").tables.clone();
        let mut components = shape.components();
        components.retain(|other| *other != id);
        let lent_type = self.registry.get(id).and_then(|component| component.lent_type);
        let lent = shape.parts.iter().find(|part| Some(part.type_id) == lent_type);
        let lent_tables = lent.map_or(0..0, |part| part.tables.clone());
        self.reshape(actor, &components);
        if let Some(extra) = self.extras.get_mut(self.rows[actor].extra) {
            // The borrower has acknowledged ticks whose changes to these it was not sent.
            extra.tables[lent_tables].iter_mut().for_each(|table| table.forget_past(now));
            let is_new = extra.added.contains(&(id, now));
            extra.added.retain(|&(other, _)| other != id);
            let tables = extra.tables.drain(tables).collect();
            extra.tables.shrink_to_fit();
            if let Some(before) = extra.before.as_mut().filter(|_| !is_new) {
                before.removed.push((id, tables));
            }
        }
    }

    /// Frees an actor's extra if nothing is left in it.
    pub(super) fn drop_empty_extra(&mut self, actor: usize) {
        let row = &mut self.rows[actor];
        if !row.has(Row::RATED) && self.extras.get(row.extra).is_some_and(Extra::has_only_rate) {
            self.extras.take(std::mem::replace(&mut row.extra, ExtraId::NONE));
        }
    }

    /// Moves the actor's words to the layout of these components. Its tables are left alone.
    fn reshape(&mut self, actor: usize, components: &[ComponentId]) -> ShapeId {
        let shape = self.shapes.acquire(&self.registry, components);
        if self.words.should_pack_for(self.shapes[shape].words.len(), self.rows.len()) {
            self.pack_words();
        }
        let row = &mut self.rows[actor];
        let (old, new) = (&self.shapes[row.shape], &self.shapes[shape]);
        let start = self.words.allocate(new.words.len());
        for part in &new.parts {
            if let Some(was) = old.part(part.id) {
                let from = row.words as usize + was.words.start;
                let to = start as usize + part.words.start;
                self.words.all.copy_within(from..from + was.words.len(), to);
            }
        }
        self.words.free(std::mem::replace(&mut row.words, start), old.words.len());
        self.shapes.release(std::mem::replace(&mut row.shape, shape));
        shape
    }

    #[cold]
    fn pack_words(&mut self) {
        let rows = self.rows.iter_mut();
        self.words.pack(rows.map(|row| (&mut row.words, self.shapes[row.shape].words.len())));
    }

    /// Gives back what actors that have gone left behind. Returns whether there are far fewer rows.
    pub(super) fn end_period(&mut self) -> bool {
        let reached_rows = std::mem::take(&mut self.reached_rows);
        while self.rows.len() > reached_rows && self.rows.pop_if(|row| row.is_unused()).is_some() {}
        self.names.truncate(self.rows.len());
        if self.words.end_period() {
            self.pack_words();
        }
        self.extras.end_period(self.rows.iter_mut().map(|row| &mut row.extra));
        let trim = self.peak.end_period(size_of_val(&*self.rows));
        if let Some(trim) = trim {
            trim.vec(&mut self.rows);
            Trim::to(2 * size_of_val(&*self.names)).vec(&mut self.names);
        }
        trim.is_some()
    }

    pub(super) fn words_of(&self, actor: usize, id: ComponentId) -> Option<&[u32]> {
        let row = self.rows.get(actor)?;
        let words = &self.shapes[row.shape].part(id)?.words;
        Some(&self.words.get(row.words, words.end)[words.start..])
    }

    pub(super) fn last_legal(&self, row: &Row) -> Option<&Snapshot> {
        self.extras.get(row.extra)?.last_legal.as_deref()
    }

    /// The actor as senders see it, when the last tick to close was `committed`.
    pub(super) fn view(&self, actor: u32, committed: Stamp) -> Option<View<'_>> {
        let row = self.rows.get(actor as usize).filter(|row| row.has(Row::LIVE))?;
        let (name, extra) = (self.names[actor as usize], self.extras.get(row.extra));
        let shape = &self.shapes[row.shape];
        let live = View {
            id: name.id,
            kind: name.kind,
            shape,
            words: self.words.get(row.words, shape.words.len()),
            tables: extra.map_or(&[], |extra| &extra.tables),
            added: extra.map_or(&[], |extra| &extra.added),
            tick: committed.max(row.changed),
            is_void: false,
        };
        let Some(legal) = self.last_legal(row) else { return Some(live) };
        Some(View {
            shape: &self.shapes[legal.shape],
            words: &legal.words,
            tables: &legal.tables,
            added: &legal.added,
            tick: legal.tick,
            is_void: legal.changed == 0,
            ..live
        })
    }

    pub(super) fn table_entries(&self) -> usize {
        let rows = self.rows.iter().filter(|row| row.has(Row::LIVE)).count();
        rows + self.words.in_use() + self.extras.in_use() + self.shapes.table_entries()
    }
}
