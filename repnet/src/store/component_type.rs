use super::actors::Actors;
use super::column::{AnyColumn, Column};
use super::columns::Columns;
use super::named_type::NamedType;
use super::patch::Patch;
use super::surrogate::Mapping;
use repnet_netcore::value::Reference;
use repnet_netcore::{ActorIndex, DecodeError, Location, SubObjectId};
use repnet_relevancy::Relevancy;
use repnet_reppropagate::component::EntrySink;
use repnet_reppropagate::{Batch, LastReceived};
use repnet_reppropagate::{Change, ComponentId, ComponentUpdate, Registry, Replicate, Source};
use std::any::{Any, TypeId};
use std::marker::PhantomData;

/// A replicated type of component, with the loops that are compiled for it.
pub(crate) struct ComponentType {
    pub(crate) id: ComponentId,
    /// What its column holds, which is not the replicated type if that is a surrogate.
    pub(crate) rust_type: NamedType,
    pub(crate) is_foreign: bool,
    /// The library's own, so that adding or removing it is no event.
    pub(crate) is_internal: bool,
    pub(crate) has_references: bool,
    pub(crate) has_location: bool,
    #[cfg_attr(not(feature = "replay"), expect(dead_code))]
    pub(crate) location_field: Option<&'static str>,
    pub(crate) notifies: bool,
    #[cfg(feature = "save")]
    pub(crate) saved_type: fn() -> super::SavedType,
    code: Box<dyn Code>,
}

/// Where written components go at the end of a tick.
pub(crate) struct Capture<'a> {
    pub(crate) actors: &'a Actors,
    pub(crate) source: &'a mut Source,
    pub(crate) observer: Option<Observer<'a>>,
}

type Observer<'a> = &'a mut dyn FnMut(ActorIndex, &ComponentType, Observed);

/// What an authority that wants its own events learns from a capture.
pub(crate) enum Observed {
    Change(Change),
    /// A component that can hold references was written.
    References {
        is_new: bool,
    },
}

impl ComponentType {
    pub(crate) fn of<M: Mapping>(registry: &Registry, is_internal: bool) -> Option<Self> {
        let id = registry.id_of::<M::Wire>()?;
        let fields = registry.fields(id);
        Some(Self {
            id,
            rust_type: NamedType::of::<M::Stored>(),
            is_foreign: is_foreign::<M>(),
            is_internal,
            has_references: fields.iter().any(|field| field.has_references()),
            has_location: M::Wire::HAS_LOCATION,
            location_field: M::Wire::LOCATION_FIELD,
            notifies: fields.iter().any(|field| field.notifies()),
            #[cfg(feature = "save")]
            saved_type: super::SavedType::of::<M>,
            code: Box::new(CodeFor::<M>(PhantomData)),
        })
    }

    pub(super) fn new_column(&self) -> Box<dyn AnyColumn> {
        self.code.new_column()
    }

    /// Finds what was written in this tick, and passes on its locations.
    pub(crate) fn collect(&self, columns: &mut Columns, relevancy: &mut Relevancy) {
        self.code.collect(&mut columns[self.id.into()], relevancy);
    }

    /// Quantizes what [`collect`](Self::collect) found.
    pub(crate) fn capture(&self, columns: &mut Columns, capture: &mut Capture<'_>) {
        self.code.capture(self, &mut columns[self.id.into()], capture);
    }

    /// Writes an update into the game's copy, which is added if it is missing.
    #[inline]
    pub(crate) fn apply(
        &self,
        columns: &mut Columns,
        actor: ActorIndex,
        update: &ComponentUpdate<'_>,
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        self.code.apply(&mut columns[self.id.into()], actor, update, changes)
    }

    /// Like [`apply`](Self::apply), for state that did not come in a packet.
    #[inline]
    pub(crate) fn patch(
        &self,
        columns: &mut Columns,
        actor: ActorIndex,
        patch: &Patch,
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        self.code.patch(&mut columns[self.id.into()], actor, patch, changes)
    }

    /// Undoes the game's writes. Only its own codec can fail to read again what it has read once.
    pub(crate) fn revert(
        &self,
        columns: &mut Columns,
        actor: ActorIndex,
        received: &LastReceived<'_>,
    ) -> bool {
        self.code.revert(&mut columns[self.id.into()], actor, received)
    }

    /// Returns the words of an actor's component, and gives all its entries to `entries`.
    pub(crate) fn quantize(
        &self,
        columns: &mut Columns,
        actor: ActorIndex,
        entries: &mut dyn EntrySink,
    ) -> Vec<u32> {
        self.code.quantize(&mut columns[self.id.into()], actor, entries)
    }

    #[inline]
    pub(crate) fn apply_batch(
        &self,
        columns: &mut Columns,
        batch: &Batch<'_>,
    ) -> Result<(), DecodeError> {
        self.code.apply_batch(&mut columns[self.id.into()], batch)
    }

    /// What is replicated of a foreign value, if that is a `T`.
    pub(super) fn surrogate<T: 'static>(&self, columns: &Columns, actor: ActorIndex) -> Option<T> {
        let mut surrogate = None;
        self.code.surrogate(&columns[self.id.into()], actor, &mut surrogate);
        surrogate
    }

    pub(crate) fn location(&self, columns: &Columns, actor: ActorIndex) -> Option<Location> {
        self.code.location(&columns[self.id.into()], actor)
    }

    pub(crate) fn references(
        &self,
        columns: &Columns,
        actor: ActorIndex,
        field: usize,
        visit: &mut dyn FnMut(Reference),
    ) {
        self.code.references(&columns[self.id.into()], actor, field, visit);
    }

    pub(crate) fn has_sub_object(
        &self,
        columns: &Columns,
        actor: ActorIndex,
        id: SubObjectId,
    ) -> bool {
        self.is_internal && self.code.has_sub_object(&columns[self.id.into()], actor, id)
    }
}

trait Code: Send + Sync {
    fn new_column(&self) -> Box<dyn AnyColumn>;
    fn collect(&self, column: &mut dyn AnyColumn, relevancy: &mut Relevancy);
    fn capture(
        &self,
        component: &ComponentType,
        column: &mut dyn AnyColumn,
        capture: &mut Capture<'_>,
    );
    fn apply(
        &self,
        column: &mut dyn AnyColumn,
        actor: ActorIndex,
        update: &ComponentUpdate<'_>,
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError>;
    fn patch(
        &self,
        column: &mut dyn AnyColumn,
        actor: ActorIndex,
        patch: &Patch,
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError>;
    fn quantize(
        &self,
        column: &mut dyn AnyColumn,
        actor: ActorIndex,
        entries: &mut dyn EntrySink,
    ) -> Vec<u32>;
    fn apply_batch(&self, column: &mut dyn AnyColumn, batch: &Batch<'_>)
    -> Result<(), DecodeError>;
    fn revert(
        &self,
        column: &mut dyn AnyColumn,
        actor: ActorIndex,
        received: &LastReceived<'_>,
    ) -> bool;
    /// Fills `out` if it is an `Option` of the replicated type.
    fn surrogate(&self, column: &dyn AnyColumn, actor: ActorIndex, out: &mut dyn Any);
    fn location(&self, column: &dyn AnyColumn, actor: ActorIndex) -> Option<Location>;
    fn references(
        &self,
        column: &dyn AnyColumn,
        actor: ActorIndex,
        field: usize,
        visit: &mut dyn FnMut(Reference),
    );
    fn has_sub_object(&self, column: &dyn AnyColumn, actor: ActorIndex, id: SubObjectId) -> bool;
}

#[inline(always)]
fn is_foreign<M: Mapping>() -> bool {
    TypeId::of::<M::Stored>() != TypeId::of::<M::Wire>()
}

struct CodeFor<M>(PhantomData<fn(M)>);

const OWN_COLUMN: &str = "a type's column was made by its own `new_column`";

impl<M: Mapping> Code for CodeFor<M> {
    fn new_column(&self) -> Box<dyn AnyColumn> {
        Box::new(Column::<M::Stored>::default())
    }

    fn collect(&self, column: &mut dyn AnyColumn, relevancy: &mut Relevancy) {
        let written = column.typed_mut::<M::Stored>().expect(OWN_COLUMN).collect_written();
        if M::Wire::HAS_LOCATION {
            relevancy.set_locations(
                written.map(|(actor, value)| (actor, M::read(value, Replicate::location))),
            );
        }
    }

    fn capture(
        &self,
        component: &ComponentType,
        column: &mut dyn AnyColumn,
        capture: &mut Capture<'_>,
    ) {
        let Capture { actors, source, observer } = capture;
        let column = column.typed_mut::<M::Stored>().expect(OWN_COLUMN);
        let replicates = |actor| actors[actor].life().is_replicated();
        match observer.as_mut().filter(|_| component.notifies || component.has_references) {
            None => column.drain_collected(source, |source, actor, value, _| {
                if replicates(actor) {
                    M::visit(value, |value| source.capture(actor, component.id, value));
                }
            }),
            Some(observer) => column.drain_collected(source, |source, actor, value, shadows| {
                if !replicates(actor) {
                    return;
                }
                let is_new = !(M::Wire::MAY_NOTIFY && shadows.contains_key(&actor));
                if M::Wire::MAY_NOTIFY && component.notifies {
                    let shadow = shadows.entry(actor).or_default();
                    let changes =
                        &mut |change| observer(actor, component, Observed::Change(change));
                    M::write(shadow, |shadow| {
                        M::visit(value, |value| {
                            source.capture_observed(actor, component.id, value, shadow, changes)
                        })
                    });
                } else {
                    M::visit(value, |value| source.capture(actor, component.id, value));
                }
                if component.has_references {
                    observer(actor, component, Observed::References { is_new });
                }
            }),
        }
    }

    fn apply(
        &self,
        column: &mut dyn AnyColumn,
        actor: ActorIndex,
        update: &ComponentUpdate<'_>,
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        let stored = column.typed_mut::<M::Stored>().expect(OWN_COLUMN).get_or_default(actor);
        M::write(stored, |value| {
            // A foreign type need not keep every field, as a velocity of zero keeps no heading.
            if is_foreign::<M>() {
                update.restore(value)?;
            }
            update.apply(value, changes)
        })
    }

    fn patch(
        &self,
        column: &mut dyn AnyColumn,
        actor: ActorIndex,
        patch: &Patch,
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        let stored = column.typed_mut::<M::Stored>().expect(OWN_COLUMN).get_or_default(actor);
        M::write(stored, |value| {
            if patch.starts_over {
                *value = M::Wire::default();
            }
            patch.apply(value, changes)
        })
    }

    fn quantize(
        &self,
        column: &mut dyn AnyColumn,
        actor: ActorIndex,
        entries: &mut dyn EntrySink,
    ) -> Vec<u32> {
        let mut words = vec![0; M::Wire::WORDS];
        if let Some(value) = column.typed_mut::<M::Stored>().expect(OWN_COLUMN).get_unmarked(actor)
        {
            M::visit(value, |value| {
                value.pack(&mut words, &mut |_| {});
                value.write_entries(true, entries);
            });
        }
        words
    }

    fn apply_batch(
        &self,
        column: &mut dyn AnyColumn,
        batch: &Batch<'_>,
    ) -> Result<(), DecodeError> {
        batch.apply(
            column.typed_mut::<M::Wire>().expect("a foreign type takes no batch"),
            Column::get_or_default,
        )
    }

    fn revert(
        &self,
        column: &mut dyn AnyColumn,
        actor: ActorIndex,
        received: &LastReceived<'_>,
    ) -> bool {
        let stored = column.typed_mut::<M::Stored>().expect(OWN_COLUMN).get_or_default(actor);
        M::write(stored, |value| received.write_to(value)).is_ok()
    }

    fn surrogate(&self, column: &dyn AnyColumn, actor: ActorIndex, out: &mut dyn Any) {
        if let Some(out) = out.downcast_mut::<Option<M::Wire>>() {
            *out = column.typed().expect(OWN_COLUMN).get(actor).and_then(M::surrogate);
        }
    }

    fn location(&self, column: &dyn AnyColumn, actor: ActorIndex) -> Option<Location> {
        M::read(column.typed::<M::Stored>().expect(OWN_COLUMN).get(actor)?, Replicate::location)
    }

    fn references(
        &self,
        column: &dyn AnyColumn,
        actor: ActorIndex,
        field: usize,
        visit: &mut dyn FnMut(Reference),
    ) {
        if let Some(value) = column.typed::<M::Stored>().expect(OWN_COLUMN).get(actor) {
            M::read(value, |value| value.references(field, visit));
        }
    }

    fn has_sub_object(&self, column: &dyn AnyColumn, actor: ActorIndex, id: SubObjectId) -> bool {
        column
            .typed::<M::Stored>()
            .expect(OWN_COLUMN)
            .get(actor)
            .is_some_and(|all| M::read(all, |all| all.has_sub_object(id)))
    }
}
