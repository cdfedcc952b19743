use super::actors::Actors;
use super::builtin::{Links, PlayerController, PlayerState, Possession};
use super::catalog::Catalog;
use super::columns::{ColumnId, Columns};
use super::life::{Life, Transition};
use super::references::{References, Resolution};
use crate::Error;
use repnet_netcore::value::Reference;
use repnet_netcore::{ActorId, ActorIndex, Location, PlayerId};
use repnet_reppropagate::{ComponentId, Replicate};
use std::any::type_name;
use std::sync::Arc;

/// One world's tables. Each keeps its own invariants, so they can be borrowed apart.
pub(crate) struct Store {
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) actors: Actors,
    pub(crate) columns: Columns,
    pub(crate) references: References,
}

impl Store {
    pub(crate) fn new(catalog: Arc<Catalog>, makes_ids: bool) -> Self {
        let columns = catalog.components.iter().map(|it| (it.rust_type.id, it.new_column()));
        let (actors, columns) = (Actors::new(makes_ids), Columns::new(columns));
        Self { catalog, actors, columns, references: References::default() }
    }

    /// The row of an actor that the game can change.
    #[inline]
    pub(crate) fn live(&self, actor: ActorId) -> Result<ActorIndex, Error> {
        match self.actors.find_live(actor) {
            Some(index) => Ok(index),
            None => Err(Error::NoSuchActor(actor)),
        }
    }

    /// The row of an actor that the game can read.
    #[inline]
    pub(crate) fn readable(&self, actor: ActorId) -> Result<ActorIndex, Error> {
        match self.actors.find_readable(actor) {
            Some(index) => Ok(index),
            None => Err(Error::NoSuchActor(actor)),
        }
    }

    /// The column of a type that is in the protocol.
    pub(crate) fn registered<T: 'static>(&self) -> Result<ColumnId, Error> {
        let column = self.columns.id_of::<T>();
        let column = column.filter(|column| column.row() < self.catalog.components.len());
        column.ok_or(Error::NotRegistered { component: type_name::<T>() })
    }

    /// A copy of an actor's component, or of what is replicated of a foreign one.
    pub(crate) fn copy<T: Replicate + Clone>(&self, actor: ActorIndex) -> Option<T> {
        self.columns.get(actor).cloned().or_else(|| {
            let component = self.catalog.registry.id_of::<T>()?;
            self.catalog.components[component.row()].surrogate(&self.columns, actor)
        })
    }

    pub(crate) fn kind(&self, actor: ActorIndex) -> &str {
        let kind = self.actors[actor].kind;
        match self.catalog.components.get(kind.row()) {
            Some(replicated) => self.catalog.registry.name(replicated.id),
            None if self.columns.id_of::<super::UnknownKind>() == Some(kind) => {
                "repnet::UnknownKind"
            }
            None => self.columns[kind].type_name(),
        }
    }

    /// The names of an actor's components and fields that came after a revision.
    pub(crate) fn newer_parts(&self, actor: ActorIndex, revision: u32) -> Vec<String> {
        let (registry, mut names) = (&self.catalog.registry, Vec::new());
        for id in registry.ids().filter(|&id| self.columns[id.into()].contains(actor)) {
            let name = registry.name(id);
            if registry.since(id) > revision {
                names.push(name.into());
            } else {
                let newer = registry.fields(id).iter().filter(|field| field.since() > revision);
                names.extend(newer.map(|field| format!("{name}.{}", field.name())));
            }
        }
        names
    }

    pub(crate) fn links(&self, actor: ActorIndex) -> Links {
        self.columns.get(actor).copied().unwrap_or_default()
    }

    pub(crate) fn possession(&self, actor: ActorIndex) -> Possession {
        self.columns.get(actor).copied().unwrap_or_default()
    }

    /// The player whose controller the actor is.
    pub(crate) fn controlled_by(&self, actor: ActorIndex) -> Option<PlayerId> {
        self.columns.get::<PlayerController>(actor).map(|controller| controller.player)
    }

    /// Whether the actor is a player's controller or state.
    pub(crate) fn is_players(&self, actor: ActorIndex) -> bool {
        self.controlled_by(actor).is_some() || self.columns.get::<PlayerState>(actor).is_some()
    }

    /// The actor's field marked `location`.
    pub(crate) fn location(&self, actor: ActorIndex) -> Option<Location> {
        self.catalog.location(&self.columns, actor)
    }

    /// Counts the references of a component that was written or removed, and those in its
    /// collections too if it `is_new` or gone. Returns whether the holder has to be
    /// [settled](Self::settle).
    pub(crate) fn recount(&mut self, holder: ActorIndex, id: ComponentId, is_new: bool) -> bool {
        self.references.recount(holder, &self.catalog, id, &self.columns, is_new);
        self.references.is_unsettled(holder)
    }

    /// What a holder is to be told of the references that it has gained.
    pub(crate) fn settle(&mut self, holder: ActorIndex) -> Vec<Resolution> {
        let Self { catalog, actors, columns, references } = self;
        references.settle(holder, actors, catalog, |to| resolves(to, catalog, actors, columns))
    }

    /// What holders are to be told, now that `target` or one of its sub-objects has come or gone.
    pub(crate) fn review_references(&mut self, target: ActorId) -> Vec<Resolution> {
        let Self { catalog, actors, columns, references } = self;
        references.review(target, actors, catalog, |to| resolves(to, catalog, actors, columns))
    }

    /// Gives a row back, and returns what those who referred to its actor are to be told.
    pub(crate) fn free(&mut self, index: ActorIndex) -> Vec<Resolution> {
        let id = self.actors[index].id;
        self.columns.discard_all(index);
        self.references.forget(index);
        self.actors.advance(index, Transition::Free);
        self.review_references(id)
    }

    /// Gives back what a burst has left, and returns how many rows there still are.
    pub(crate) fn trim(&mut self) -> usize {
        let rows = self.actors.trim();
        self.columns.trim(rows);
        rows
    }

    pub(crate) fn table_entries(&self) -> usize {
        self.actors.table_entries() + self.columns.table_entries() + self.references.table_entries()
    }
}

fn resolves(to: Reference, catalog: &Catalog, actors: &Actors, columns: &Columns) -> bool {
    // One that is out of sight is readable for its own event, and no longer by the holder's.
    let in_sight = |&actor: &ActorIndex| actors[actor].life() != Life::Parting;
    let Some(actor) = actors.find_readable(to.actor()).filter(in_sight) else { return false };
    let mut types = catalog.components.iter();
    to.sub_object().is_none_or(|id| types.any(|holder| holder.has_sub_object(columns, actor, id)))
}
