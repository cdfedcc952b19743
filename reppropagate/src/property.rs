//! What `#[derive(Replicate)]` does with each field.

use crate::entry::{decode, with_writer};
use crate::{Change, ChangeKind, Condition, EntryEdit, EntrySink, Field, Replicate};
use repnet_netcore::value::__private::{Ancestors, Coded, Encoding, Layout, Own};
use repnet_netcore::value::{Codec, Fit, Format, Reference, Schema, Value};
use repnet_netcore::{BitWriter, DecodeError, Location};
use std::mem;

/// When a field reports a [`Change`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notify {
    /// It does not.
    Never,
    /// When a received value differs from this end's copy.
    OnChanged,
    /// For every new value.
    Always,
}

/// What a field's attributes say.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct Spec {
    pub index: usize,
    pub name: &'static str,
    pub format: Format,
    pub condition: Condition,
    pub resets: bool,
    pub since: u32,
    pub notify: Notify,
}

impl Spec {
    /// A field of a [saved form](crate::__private::SavedForm).
    pub const fn saved(index: usize, name: &'static str, format: Format) -> Self {
        let (condition, notify) = (Condition::Always, Notify::Never);
        Self { index, name, format, condition, resets: false, since: 0, notify }
    }

    /// The field, as one that is made of entries.
    pub(crate) fn field(&self, schema: Schema, notifies: bool) -> Field {
        Field {
            notifies,
            resets: self.resets,
            since: self.since,
            ..Field::new(self.name, schema, Vec::new()).with_condition(self.condition)
        }
    }

    /// The field, as a collection of `V` under keys of type `K`.
    pub(crate) fn collection<K: Value + 'static, V: Value + 'static>(
        &self,
        schema: Schema,
    ) -> Field {
        Field { item_references: Some(item_references::<K, V>), ..self.field(schema, true) }
    }
}

fn item_references<K: Value + 'static, V: Value + 'static>(
    change: &Change,
    visit: &mut dyn FnMut(Reference, bool),
) {
    if let Some(key) = change.key::<K>().filter(|_| change.kind() != ChangeKind::Changed) {
        key.references(&mut |target| visit(target, change.kind() == ChangeKind::Added));
    }
    for (value, is_added) in [(change.new_value::<V>(), true), (change.old_value(), false)] {
        value.inspect(|value| value.references(&mut |target| visit(target, is_added)));
    }
}

/// The words of one update that have yet to be applied.
#[derive(Debug)]
pub struct Received<'a> {
    /// The same as `new` in a first update, so that every index is known to be in bounds.
    old: &'a [u32],
    new: &'a [u32],
    is_first: bool,
}

impl<'a> Received<'a> {
    /// The words of a `C`.
    #[inline(always)]
    pub fn new<C: Replicate>(old: Option<&'a [u32]>, new: &'a [u32]) -> Result<Self, DecodeError> {
        match (old.unwrap_or(new).get(..C::WORDS), new.get(..C::WORDS)) {
            (Some(known), Some(new)) => Ok(Self { old: known, new, is_first: old.is_none() }),
            _ => Err(DecodeError::Truncated),
        }
    }
}

/// A type that can be a field of a component, in the encoding `E`. The methods are those of
/// [`Replicate`], and `C` is the component.
#[allow(missing_docs)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a replicated field",
    note = "for a type of your own, add `#[derive(Value)]` to it",
    note = "for one of glam or mint, turn on the feature for its version: `glam-0-32`, `glam-0-33` or `mint`",
    note = "for any other, mark the field `#[net(serde)]`, `#[net(codec = MyCodec)]` or `#[net(skip)]`"
)]
pub trait Property<E> {
    const LAYOUT: Layout;

    fn field(spec: &Spec) -> Field;

    fn write_entries(&mut self, spec: &Spec, whole: bool, sink: &mut dyn EntrySink);

    fn apply_entries<C: 'static>(
        &mut self,
        spec: &Spec,
        edits: &[EntryEdit<'_>],
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError>;

    fn references(&self, visit: &mut dyn FnMut(Reference));

    /// Fills the first of `words`, and moves past them.
    #[inline(always)]
    fn pack(&self, _: &Spec, _words: &mut &mut [u32]) -> Fit {
        Fit::Exact
    }

    /// Applies the first of `words`, and moves past them.
    #[inline(always)]
    fn apply_words<C: 'static>(
        &mut self,
        _: &Spec,
        _words: &mut Received<'_>,
        _granted: &impl Fn(usize) -> bool,
        _changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        Ok(())
    }
}

/// A field that travels whole: as words if it has any, or else as one entry with an empty key.
macro_rules! whole {
    ([$($generics:tt)*] $encoding:ty) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Property<$encoding> for T {
            const LAYOUT: Layout = <$encoding as Encoding<T>>::LAYOUT;

            fn field(spec: &Spec) -> Field {
                describe::<T, $encoding>(spec)
            }

            #[inline]
            fn write_entries(&mut self, spec: &Spec, _: bool, sink: &mut dyn EntrySink) {
                if !is_flat::<T, $encoding>(spec) {
                    with_writer(sink, spec.index, |writer| {
                        writer.put(|_| Fit::Exact, |out| <$encoding>::write(self, &spec.format, out));
                    });
                }
            }

            fn apply_entries<C: 'static>(
                &mut self,
                spec: &Spec,
                edits: &[EntryEdit<'_>],
                changes: &mut dyn FnMut(Change),
            ) -> Result<(), DecodeError> {
                apply_entry::<C, T, $encoding>(self, spec, edits, changes)
            }

            #[inline]
            fn references(&self, visit: &mut dyn FnMut(Reference)) {
                <$encoding as Encoding<T>>::references(self, visit);
            }

            #[inline(always)]
            fn pack(&self, spec: &Spec, words: &mut &mut [u32]) -> Fit {
                let words = <$encoding as Encoding<T>>::LAYOUT.take_mut(&spec.format, words);
                if words.is_empty() { Fit::Exact } else { <$encoding as Encoding<T>>::pack(self, &spec.format, words) }
            }

            #[inline(always)]
            fn apply_words<C: 'static>(
                &mut self,
                spec: &Spec,
                words: &mut Received<'_>,
                granted: &impl Fn(usize) -> bool,
                changes: &mut dyn FnMut(Change),
            ) -> Result<(), DecodeError> {
                apply_words::<C, T, $encoding>(self, spec, words, granted, changes)
            }
        }
    };
}

whole!([T: Value + Send + 'static] Own);
whole!([T: Send + 'static, K: Codec<T>] Coded<K>);

#[inline(always)]
fn is_flat<T, E: Encoding<T>>(spec: &Spec) -> bool {
    E::LAYOUT.words(&spec.format) > 0
}

fn describe<T, E: Encoding<T>>(spec: &Spec) -> Field {
    let schema = E::describe(&spec.format, &mut Ancestors::default());
    let mut field = spec.field(schema, spec.notify != Notify::Never);
    if is_flat::<T, E>(spec) {
        E::words(&spec.format, &mut field.words);
        field.is_flat = true;
    }
    field
}

#[inline(always)]
fn apply_words<C: 'static, T: Send + 'static, E: Encoding<T>>(
    field: &mut T,
    spec: &Spec,
    words: &mut Received<'_>,
    granted: &impl Fn(usize) -> bool,
    changes: &mut dyn FnMut(Change),
) -> Result<(), DecodeError> {
    let old = E::LAYOUT.take(&spec.format, &mut words.old);
    let new = E::LAYOUT.take(&spec.format, &mut words.new);
    // Not `old != new`, which calls `memcmp` for all but the shortest.
    let differs = old.iter().zip(new).fold(0, |bits, (old, new)| bits | old ^ new) != 0;
    if new.is_empty() || !(differs || words.is_first) || !granted(spec.index) {
        return Ok(());
    }
    let held = mem::replace(field, E::unpack(&spec.format, new)?);
    if spec.notify == Notify::Always
        || spec.notify == Notify::OnChanged && !packs_to::<T, E>(&held, spec, new)
    {
        changes(set::<C, T>(spec, held, E::unpack(&spec.format, new)?));
    }
    Ok(())
}

#[inline(always)]
fn packs_to<T, E: Encoding<T>>(value: &T, spec: &Spec, expected: &[u32]) -> bool {
    let (mut short, mut long) = ([0; 16], Vec::new());
    let words = short.get_mut(..expected.len()).unwrap_or_else(|| {
        long.resize(expected.len(), 0);
        &mut long
    });
    E::pack(value, &spec.format, words) == Fit::Exact && words == expected
}

fn apply_entry<C: 'static, T: Send + 'static, E: Encoding<T>>(
    field: &mut T,
    spec: &Spec,
    edits: &[EntryEdit<'_>],
    changes: &mut dyn FnMut(Change),
) -> Result<(), DecodeError> {
    let bytes = match edits {
        [EntryEdit { key: [], new: Some(bytes), .. }] if !is_flat::<T, E>(spec) => *bytes,
        [] | [EntryEdit { key: [], new: None, .. }] => return Ok(()),
        _ => return Err(DecodeError::Invalid("entry of a field that is not a collection")),
    };
    let received = || decode(&edits[0], bytes, |input| E::read(&spec.format, input));
    let held = mem::replace(field, received()?);
    let is_unchanged = || {
        let mut out = BitWriter::new().with_max_nesting(edits[0].max_nesting);
        E::write(&held, &spec.format, &mut out) == Fit::Exact && out.as_bytes() == bytes
    };
    if spec.notify == Notify::Always || spec.notify == Notify::OnChanged && !is_unchanged() {
        changes(set::<C, T>(spec, held, received()?));
    }
    Ok(())
}

fn set<C: 'static, T: Send + 'static>(spec: &Spec, old: T, new: T) -> Change {
    Change::new::<C>(spec.name, ChangeKind::Set).with_values(Some(old), Some(new))
}

/// A type that a field marked `location` can have.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a location",
    note = "use two or three floats, such as `[f32; 3]`, or implement `Clone` and `Into<Location>`"
)]
pub trait Locatable: Clone + Into<Location> {}

#[diagnostic::do_not_recommend]
impl<T: Clone + Into<Location>> Locatable for T {}

/// The location that a field holds.
#[inline]
pub fn locate<T: Locatable>(field: &T) -> Location {
    field.clone().into()
}
