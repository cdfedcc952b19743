//! One field of a component, as data.

use crate::{Change, Condition, Replicate};
use repnet_netcore::value::Word;
use repnet_netcore::value::{Reference, Schema};

/// Visits the references that a change of one item added, with `true`, and those that it took away.
pub(crate) type ItemReferences = fn(&Change, &mut dyn FnMut(Reference, bool));

/// One replicated field of a component.
#[derive(Clone, Debug)]
pub struct Field {
    pub(crate) name: &'static str,
    pub(crate) schema: Schema,
    pub(crate) condition: Condition,
    pub(crate) resets: bool,
    pub(crate) since: u32,
    pub(crate) notifies: bool,
    pub(crate) has_references: bool,
    pub(crate) item_references: Option<ItemReferences>,
    pub(crate) words: Vec<Word>,
    pub(crate) is_flat: bool,
}

impl Field {
    /// A field that goes to every connection and reports no changes. It is made of these `words`,
    /// or of entries if there are none.
    pub fn new(name: &'static str, schema: Schema, words: Vec<Word>) -> Self {
        Self {
            name,
            has_references: schema.has_references(),
            schema,
            condition: Condition::Always,
            resets: false,
            since: 0,
            notifies: false,
            item_references: None,
            is_flat: !words.is_empty(),
            words,
        }
    }

    /// Sets who receives it.
    #[must_use]
    pub fn with_condition(self, condition: Condition) -> Self {
        Self { condition, ..self }
    }

    /// Sets whether a receiver puts it back to its default while it is withheld.
    #[must_use]
    pub fn with_reset(self, resets: bool) -> Self {
        Self { resets, ..self }
    }

    /// Sets the revision that added it.
    #[must_use]
    pub fn with_since(self, revision: u32) -> Self {
        Self { since: revision, ..self }
    }

    /// Its wire name.
    #[inline]
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its type and quantization, which both ends must agree on.
    #[inline]
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Who receives it.
    #[inline]
    pub fn condition(&self) -> Condition {
        self.condition
    }

    /// Whether a receiver puts it back to its default while it is withheld.
    #[inline]
    pub fn resets(&self) -> bool {
        self.resets
    }

    /// The revision that added it, or 0 if its component has always had it.
    #[inline]
    pub fn since(&self) -> u32 {
        self.since
    }

    /// Its words. Empty if it is made of entries.
    #[inline]
    pub fn words(&self) -> &[Word] {
        &self.words
    }

    /// Whether its value is encoded as words. Such a field of a sub-object has no
    /// [`words`](Self::words) in its component: they are the value of one entry for each sub-object.
    #[inline]
    pub fn is_flat(&self) -> bool {
        self.is_flat
    }

    /// Whether applying it can report a [`Change`].
    #[inline]
    pub fn notifies(&self) -> bool {
        self.notifies
    }

    /// Whether it can refer to an actor or a sub-object.
    #[inline]
    pub fn has_references(&self) -> bool {
        self.has_references
    }

    /// Whether it is a component's own list, map or set, which reports a [`Change`] for each item.
    #[inline]
    pub fn is_collection(&self) -> bool {
        self.item_references.is_some()
    }

    /// Visits the references that a change to this [collection](Self::is_collection) added, with
    /// `true`, and those that it took away, with `false`. That keeps count of them with no pass
    /// over the items. For any other field it visits nothing.
    pub fn changed_references(&self, change: &Change, mut visit: impl FnMut(Reference, bool)) {
        if let Some(item_references) = self.item_references {
            item_references(change, &mut visit);
        }
    }
}

/// The place among a component's [`fields`](Replicate::fields) of the one that `pick` gives, or gives
/// a part of. It is shown the component's default. `None` if that is not a replicated field.
///
/// ```
/// # use repnet_reppropagate::{Replicate, component::field_of};
/// #[derive(Replicate, Default)]
/// struct Hand {
///     bet: u32,
///     cards: [u8; 2],
/// }
///
/// assert_eq!(field_of(|hand: &Hand| &hand.cards), Some(1));
/// ```
pub fn field_of<T: Replicate, F>(pick: impl FnOnce(&T) -> &F) -> Option<usize> {
    let component = T::default();
    let (whole, part) = (std::ptr::from_ref(&component), std::ptr::from_ref(pick(&component)));
    let offset = part.addr().checked_sub(whole.addr())?;
    // What has no size can lie at the edge of another field.
    T::FIELD_SPANS.iter().position(|&(start, len)| {
        (len == 0) == (size_of::<F>() == 0)
            && offset.checked_sub(start).is_some_and(|within| within + size_of::<F>() <= len)
    })
}
