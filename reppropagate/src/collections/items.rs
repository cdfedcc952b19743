//! What the items of every collection have in common.

use crate::{ChangeKind, EntryEdit};
use repnet_netcore::value::__private::Layout;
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
