//! A type of component as saves see it, with the code that is compiled for that.

use super::column::AnyColumn;
use super::columns::{ColumnId, Columns};
use super::patch::Patch;
use super::surrogate::Mapping;
use repnet_netcore::{ActorIndex, DecodeError};
use repnet_reppropagate::__private::{FormVisitor, SavedForm};
use repnet_reppropagate::Replicate;
use repnet_reppropagate::component::{EntrySink, Field};
use std::borrow::Cow;
use std::marker::PhantomData;

const OWN_COLUMN: &str = "the column is this type's";

pub(crate) struct SavedType {
    pub(crate) name: Cow<'static, str>,
    /// The replicated ones, and those marked `save_exact`.
    pub(crate) fields: Vec<Field>,
    pub(crate) word_count: usize,
    column: fn(&mut Columns) -> ColumnId,
    quantize: fn(&mut dyn AnyColumn, ActorIndex, &mut [u32], &mut dyn EntrySink),
    patch: fn(&mut dyn AnyColumn, ActorIndex, &Patch) -> Result<(), DecodeError>,
}

impl SavedType {
    pub(crate) fn of<M: Mapping>() -> Self {
        M::Wire::saved_form(Marked::<M>(PhantomData)).unwrap_or_else(Self::new::<M, AsSent>)
    }

    fn new<M: Mapping, V: View<M::Wire>>() -> Self {
        Self {
            name: M::Wire::wire_name(),
            fields: V::Saved::fields(),
            word_count: V::Saved::WORDS,
            column: |columns| columns.ensure::<M::Stored>().0,
            quantize: |column, actor, words, entries| {
                let column = column.typed_mut::<M::Stored>().expect(OWN_COLUMN);
                let Some(stored) = column.get_unmarked(actor) else { return };
                M::visit(stored, |value| {
                    V::with(value, |saved| {
                        saved.pack(words, &mut |_| {});
                        saved.write_entries(true, entries);
                    })
                });
            },
            patch: |column, actor, patch| {
                let stored =
                    column.typed_mut::<M::Stored>().expect(OWN_COLUMN).get_or_default(actor);
                M::write(stored, |value| V::with(value, |saved| patch.apply(saved, &mut drop)))
            },
        }
    }

    pub(crate) fn column(&self, columns: &mut Columns) -> ColumnId {
        (self.column)(columns)
    }

    /// Fills `words` from an actor's component, and gives all its entries to `entries`.
    #[inline]
    pub(crate) fn quantize(
        &self,
        column: &mut dyn AnyColumn,
        actor: ActorIndex,
        words: &mut [u32],
        entries: &mut dyn EntrySink,
    ) {
        (self.quantize)(column, actor, words, entries);
    }

    /// Writes into an actor's component, which is added if it is missing.
    pub(crate) fn patch(
        &self,
        column: &mut dyn AnyColumn,
        actor: ActorIndex,
        patch: &Patch,
    ) -> Result<(), DecodeError> {
        (self.patch)(column, actor, patch)
    }
}

/// Shows a `T` as the type whose fields are saved.
trait View<T>: 'static {
    type Saved: Replicate;

    fn with<R>(value: &mut T, work: impl FnOnce(&mut Self::Saved) -> R) -> R;
}

struct AsSent;

impl<T: Replicate> View<T> for AsSent {
    type Saved = T;

    #[inline(always)]
    fn with<R>(value: &mut T, work: impl FnOnce(&mut T) -> R) -> R {
        work(value)
    }
}

struct Wrapped<S>(PhantomData<S>);

impl<S: SavedForm> View<S::Of> for Wrapped<S> {
    type Saved = S;

    fn with<R>(value: &mut S::Of, work: impl FnOnce(&mut S) -> R) -> R {
        let mut saved = S::wrap(std::mem::take(value));
        let result = work(&mut saved);
        *value = saved.unwrap();
        result
    }
}

struct Marked<M>(PhantomData<M>);

impl<M: Mapping> FormVisitor<M::Wire> for Marked<M> {
    type Output = SavedType;

    fn visit<S: SavedForm<Of = M::Wire>>(self) -> SavedType {
        SavedType::new::<M, Wrapped<S>>()
    }
}
