use super::column::{AnyColumn, Column};
use foldhash::HashMap;
use repnet_netcore::ActorIndex;
use repnet_reppropagate::ComponentId;
use std::any::TypeId;
use std::ops::{Index, IndexMut};

/// A type of component in one world. The protocol's come first, in the order of their ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ColumnId(u16);

impl ColumnId {
    pub(crate) fn row(self) -> usize {
        self.0.into()
    }
}

impl From<ComponentId> for ColumnId {
    #[inline]
    fn from(id: ComponentId) -> Self {
        Self(id.row() as u16)
    }
}

/// A column for each type of component.
pub(crate) struct Columns {
    columns: Vec<Box<dyn AnyColumn>>,
    ids: HashMap<TypeId, ColumnId>,
}

impl Columns {
    /// Takes the protocol's columns, each with the type that it holds.
    pub(super) fn new(replicated: impl Iterator<Item = (TypeId, Box<dyn AnyColumn>)>) -> Self {
        let (types, columns): (Vec<_>, Vec<_>) = replicated.unzip();
        let ids = types.into_iter().zip((0..).map(ColumnId)).collect();
        Self { columns, ids }
    }

    #[inline]
    pub(crate) fn id_of<T: 'static>(&self) -> Option<ColumnId> {
        self.ids.get(&TypeId::of::<T>()).copied()
    }

    #[inline]
    pub(crate) fn of<T: 'static>(&self) -> Option<&Column<T>> {
        self[self.id_of::<T>()?].typed()
    }

    #[inline]
    pub(crate) fn of_mut<T: 'static>(&mut self) -> Option<&mut Column<T>> {
        let id = self.id_of::<T>()?;
        self[id].typed_mut()
    }

    #[inline]
    pub(crate) fn get<T: 'static>(&self, actor: ActorIndex) -> Option<&T> {
        self.of()?.get(actor)
    }

    /// `None` unless both types have a column, and they differ.
    pub(crate) fn pair_mut<A: 'static, B: 'static>(
        &mut self,
    ) -> Option<(&mut Column<A>, &mut Column<B>)> {
        let rows = [self.id_of::<A>()?.row(), self.id_of::<B>()?.row()];
        let [a, b] = self.columns.get_disjoint_mut(rows).ok()?;
        Some((a.typed_mut()?, b.typed_mut()?))
    }

    /// The column of `T`, which is made if this is the first one.
    pub(crate) fn ensure<T: Send + 'static>(&mut self) -> (ColumnId, &mut Column<T>) {
        let id = *self.ids.entry(TypeId::of::<T>()).or_insert_with(|| {
            self.columns.push(Box::new(Column::<T>::default()));
            ColumnId(self.columns.len() as u16 - 1)
        });
        (id, self[id].typed_mut().expect("a column is filed under its own type"))
    }

    /// The actor's `T`, marked as changed, and added if it is missing.
    pub(crate) fn edit<T: Default + Send + 'static>(&mut self, actor: ActorIndex) -> &mut T {
        self.ensure().1.get_or_default(actor)
    }

    pub(super) fn trim(&mut self, rows: usize) {
        self.columns.iter_mut().for_each(|column| column.trim(rows));
    }

    pub(super) fn discard_all(&mut self, actor: ActorIndex) {
        self.columns.iter_mut().for_each(|column| _ = column.discard(actor));
    }

    pub(crate) fn table_entries(&self) -> usize {
        self.columns.iter().map(|column| column.table_entries()).sum()
    }
}

impl Index<ColumnId> for Columns {
    type Output = dyn AnyColumn;

    #[inline]
    fn index(&self, id: ColumnId) -> &Self::Output {
        &*self.columns[id.row()]
    }
}

impl IndexMut<ColumnId> for Columns {
    #[inline]
    fn index_mut(&mut self, id: ColumnId) -> &mut Self::Output {
        &mut *self.columns[id.row()]
    }
}
