//! The seam between a game's typed components and the untyped state that travels.

use crate::saved_form::FormVisitor;
use crate::{Change, EntryEdit, EntrySink, Field};
use repnet_netcore::value::__private::{Part, PartKind};
use repnet_netcore::value::{Curve, Reference};
use repnet_netcore::{BitWriter, DecodeError, Location, SubObjectId};
use std::borrow::Cow;

/// A component whose fields replicate. Derive it.
///
/// ```
/// # use repnet_reppropagate::{NetList, Replicate};
/// #[derive(Replicate, Default)]
/// struct Soldier {
///     #[net(location, step = 0.01)]
///     position: [f32; 3],
///     #[net(range = 0..=100, notify)]
///     health: u8,
///     #[net(when = OwnerOnly)]
///     items: NetList<u16>,
/// }
/// ```
///
/// A game needs none of its methods. They are for code that stores, records or inspects components,
/// and for the rare one that is written by hand: see [`component`](crate::component). Every `field`
/// is an index into [`fields`](Self::fields).
#[doc(alias = "DOREPLIFETIME", alias = "GetLifetimeReplicatedProps")]
pub trait Replicate: Default + Send + 'static {
    /// How many words its fields have together.
    const WORDS: usize;
    /// Whether any field is made of entries.
    const HAS_ENTRIES: bool;
    /// False only if no field notifies, which spares the code for that.
    #[doc(hidden)]
    const MAY_NOTIFY: bool = true;
    /// The wire name of the field marked `location`.
    const LOCATION_FIELD: Option<&'static str> = None;
    /// Whether a field is marked `location`.
    const HAS_LOCATION: bool = Self::LOCATION_FIELD.is_some();
    /// The fields marked `predict`, in ascending order. Each is made of words.
    const PREDICTED: &'static [usize] = &[];
    /// The fields marked `interpolate`, in ascending order, each with the path between its values.
    /// A struct has [`Curve::Held`] here, whatever paths its own fields take.
    const INTERPOLATED: &'static [(usize, Curve)] = &[];
    /// The revision that added the type, or 0 if every revision has it.
    const SINCE_REVISION: u32 = 0;
    /// Each field's offset and size in memory, for [`field_of`](crate::component::field_of).
    const FIELD_SPANS: &'static [(usize, usize)] = &[];

    /// The name that both ends know the type by.
    fn wire_name() -> Cow<'static, str>;

    /// Of a [`Loan`](crate::loan::Loan), the type that it lends.
    #[doc(hidden)]
    fn lent_type() -> Option<std::any::TypeId> {
        None
    }

    /// `None` unless a field is marked `save_exact`.
    #[doc(hidden)]
    fn saved_form<V: FormVisitor<Self>>(_visitor: V) -> Option<V::Output> {
        None
    }

    /// Its replicated fields, which are the same at every call.
    fn fields() -> Vec<Field>;

    /// Quantizes into the first [`WORDS`](Self::WORDS) of `words`, and calls `clamped` with each
    /// field that was out of range. No word may have more bits than its field says.
    ///
    /// # Panics
    /// If `words` is shorter than that.
    fn pack(&self, words: &mut [u32], clamped: &mut impl FnMut(usize));

    /// Writes each field whose words in `new` differ from those in `old`. With no `old` the
    /// component is new here, and every field is written. Fields that `granted` refuses are not.
    ///
    /// # Errors
    /// If there are too few words, or they are no value of their field.
    fn apply_words(
        &mut self,
        old: Option<&[u32]>,
        new: &[u32],
        granted: &impl Fn(usize) -> bool,
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError>;

    /// Reports the entries that may have changed since the last call, or all of them if `whole`.
    fn write_entries(&mut self, whole: bool, sink: &mut dyn EntrySink) {
        let _ = (whole, sink);
    }

    /// Applies all that one update changed in `field`. The edits are sorted by key, and entries
    /// that were only sent again are left out.
    ///
    /// # Errors
    /// If the field has no entries, or a key or a value is not one of its type.
    fn apply_entries(
        &mut self,
        field: usize,
        edits: &[EntryEdit<'_>],
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        let _ = (field, edits, changes);
        Err(DecodeError::Invalid("field"))
    }

    /// Gives `field` the value that it has in the component's default, and reports that as it would
    /// a received value.
    ///
    /// # Errors
    /// If the default cannot be read back from its own encoding.
    fn reset_field(
        &mut self,
        field: usize,
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        crate::reconcile::reset_field(self, &mut Self::default(), field, changes)
    }

    /// The field marked `location`, unquantized.
    fn location(&self) -> Option<Location> {
        None
    }

    /// Visits all that `field` refers to.
    fn references(&self, field: usize, visit: &mut dyn FnMut(Reference)) {
        let _ = (field, visit);
    }

    /// The numbers of a field marked `interpolate`, as a client would get them, and then zeros.
    /// All are zero unless it is a number, an array of up to four, a vector or a quaternion.
    fn axes(&self, field: usize) -> [f64; 4] {
        let _ = field;
        [0.0; 4]
    }

    /// Sets a field marked `interpolate` from its [`axes`](Self::axes). Any other is left alone.
    fn set_axes(&mut self, field: usize, axes: [f64; 4]) {
        let _ = (field, axes);
    }

    /// Appends the kind of each part of a field marked `interpolate`. By default it has one: its axes.
    #[doc(hidden)]
    fn drawn_kinds(field: usize, kinds: &mut Vec<PartKind>) {
        let marked = Self::INTERPOLATED.iter().filter(|marked| marked.0 == field);
        kinds.extend(marked.map(|&(_, curve)| PartKind::Axes(curve)));
    }

    /// One of those parts. One of bytes is appended to `bytes` instead.
    #[doc(hidden)]
    fn drawn_part(
        value: &Self,
        field: usize,
        _nth: usize,
        _bytes: Option<&mut BitWriter>,
    ) -> [f64; 4] {
        value.axes(field)
    }

    /// Sets a field from all of its parts.
    #[doc(hidden)]
    fn set_drawn_parts(value: &mut Self, field: usize, parts: &[Part<'_>]) {
        if let [Part::Axes(axes)] = *parts {
            value.set_axes(field, axes);
        }
    }

    /// Whether two values of a predicted field, given as its words, are within its `tolerance`.
    #[doc(hidden)]
    fn is_within_tolerance(_field: usize, _one: &[u32], _other: &[u32]) -> bool {
        false
    }

    /// Whether it is a set of [sub-objects](crate::SubObjects), with this one among them.
    fn has_sub_object(&self, id: SubObjectId) -> bool {
        let _ = id;
        false
    }
}
