//! Reading the committed state directly, as a recorder does. It takes every change in its own tick,
//! so it needs no baselines.

use super::table::Table;
use super::view::View;
use crate::ComponentId;
use crate::wire::Stamp;
use std::fmt;

/// One component of one actor in a [`Source`](crate::Source), quantized, from
/// [`Source::components`](crate::Source::components).
pub struct Committed<'a> {
    pub(super) view: View<'a>,
    pub(super) part: usize,
    pub(super) now: Stamp,
}

impl<'a> Committed<'a> {
    /// Its type.
    #[inline]
    pub fn id(&self) -> ComponentId {
        self.view.shape.parts[self.part].id
    }

    /// Whether it came to an older actor in the last tick, perhaps in place of another.
    #[inline]
    pub fn is_added(&self) -> bool {
        self.view.added.contains(&(self.id(), self.now))
    }

    /// The words of all its fields.
    #[inline]
    pub fn words(&self) -> &'a [u32] {
        &self.view.words[self.view.shape.parts[self.part].words.clone()]
    }

    /// The key and the value of each entry of a field, in no particular order. There are none if
    /// the field is made of words or does not exist.
    pub fn entries(&self, field: usize) -> impl Iterator<Item = (&'a [u8], &'a [u8])> + use<'a> {
        let all = self.table(field).into_iter().flat_map(|table| table.since(None));
        all.filter_map(|(key, value)| Some((key, value?)))
    }

    /// The entries of a field that changed in the last tick. One that was removed has no value.
    ///
    /// `None` if it has no such field, or removals have been forgotten, as when there were very
    /// many. Compare all its [`entries`](Self::entries) then.
    pub fn changed_entries(
        &self,
        field: usize,
    ) -> Option<impl Iterator<Item = (&'a [u8], Option<&'a [u8]>)> + use<'a>> {
        let last = self.now.saturating_sub(1);
        Some(self.table(field).filter(|table| table.reaches_back_to(last))?.since(Some(last)))
    }

    fn table(&self, field: usize) -> Option<&'a Table> {
        let shape = self.view.shape;
        let mut tables = shape.parts[self.part].tables.clone();
        Some(&self.view.tables[tables.find(|&table| shape.tables[table].field == field)?])
    }
}

impl fmt::Debug for Committed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Committed").field("id", &self.id()).finish_non_exhaustive()
    }
}
