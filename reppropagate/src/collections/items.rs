//! What the items of every collection have in common.

use crate::property::{Property, Spec};
use crate::receiver::CopyOf;
use crate::{ChangeKind, EntryEdit};
use repnet_netcore::DecodeError;
use repnet_netcore::value::__private::{Layout, Own};
use repnet_netcore::value::Value;

/// The layout of a collection of `T`, which takes the attributes that suit a `T`.
pub(super) const fn layout_of<T: Value>() -> Layout {
    Layout::bytes(T::LAYOUT.kinds())
}

pub(super) fn kind_of(edit: &EntryEdit<'_>) -> ChangeKind {
    match (edit.old, edit.new) {
        (_, None) => ChangeKind::Removed,
        (None, Some(_)) => ChangeKind::Added,
        (Some(_), Some(_)) => ChangeKind::Changed,
    }
}

/// Puts a collection back to what received `edits` start from, unless it is a copy of that already.
/// It reports nothing, so that changes describe only what the server did. Returns what the
/// collection is a copy of once the edits are applied.
pub(super) fn undo_own_edits<P: Property<Own> + Default>(
    collection: &mut P,
    copy_of: CopyOf,
    spec: &Spec,
    edits: &[EntryEdit<'_>],
) -> Result<CopyOf, DecodeError> {
    let Some(table) = edits.iter().find_map(|edit| edit.table) else { return Ok(CopyOf::NONE) };
    let [before, after] = table.identities();
    if before != copy_of && !table.is_replaced {
        *collection = P::default();
        collection.apply_entries::<()>(spec, &table.before(edits), &mut drop)?;
    }
    Ok(after)
}
