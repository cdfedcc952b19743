//! A map as entries: one for each key.

use super::NetMap;
use crate::collections::log::Extent;
use crate::collections::{kind_of, layout_of};
use crate::entry::{decode, with_writer};
use crate::property::{Property, Spec};
use crate::{Change, EntryEdit, EntrySink, Field, Mark};
use repnet_netcore::value::__private::{Layout, Own};
use repnet_netcore::value::schema::Collection;
use repnet_netcore::value::{Format, Reference, Value};
use repnet_netcore::{BitWriter, DecodeError};
use std::mem;

/// What a map has to report, from [`NetMap::report`].
pub(in crate::collections) struct Report<'a, K, V> {
    map: &'a mut NetMap<K, V>,
    extent: Extent,
}

impl<K: Ord, V> NetMap<K, V> {
    pub(in crate::collections) fn report(
        &mut self,
        whole: bool,
        table: Option<&mut Mark>,
    ) -> Report<'_, K, V> {
        Report { extent: self.log.report(whole, table), map: self }
    }
}

impl<K: Ord, V> Report<'_, K, V> {
    /// Whether every item follows, in place of whatever the table holds.
    pub(in crate::collections) fn is_everything(&self) -> bool {
        self.extent == Extent::Everything
    }

    /// Visits each key that is gone, and each that may have changed with its value.
    pub(in crate::collections) fn drain(self, mut visit: impl FnMut(&K, Option<&mut V>)) {
        let is_everything = self.is_everything();
        let NetMap { slots, log, .. } = self.map;
        log.removed
            .drain(..)
            .filter(|key| !slots.contains_key(key))
            .for_each(|key| visit(&key, None));
        for key in log.written.drain(..) {
            if let Some(slot) = slots.get_mut(&key)
                && mem::take(&mut slot.is_dirty)
            {
                visit(&key, Some(&mut slot.value));
            }
        }
        if self.extent != Extent::Listed {
            for (key, slot) in slots {
                if mem::take(&mut slot.is_dirty) || is_everything {
                    visit(key, Some(&mut slot.value));
                }
            }
        }
    }
}

impl<K, V> Property<Own> for NetMap<K, V>
where
    K: Value + Ord + Clone + Send + 'static,
    V: Value + Send + 'static,
{
    const LAYOUT: Layout = layout_of::<V>();

    fn field(spec: &Spec) -> Field {
        let (key, value) = (K::schema(&Format::EXACT), V::schema(&spec.format));
        spec.collection::<K, V>(Collection::Map(key, value).into())
    }

    fn write_entries(&mut self, spec: &Spec, whole: bool, sink: &mut dyn EntrySink) {
        let report = self.report(whole, sink.mark(spec.index));
        if report.is_everything() {
            sink.replace(spec.index);
        }
        with_writer(sink, spec.index, |writer| {
            report.drain(|key, value| {
                let key = |out: &mut BitWriter| key.write(&Format::EXACT, out);
                match value {
                    Some(value) => writer.put(key, |out| value.write(&spec.format, out)),
                    None => writer.remove(key),
                }
            });
        });
    }

    fn apply_entries<C: 'static>(
        &mut self,
        spec: &Spec,
        edits: &[EntryEdit<'_>],
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        for edit in edits {
            let key = decode(edit, edit.key, |input| K::read(&Format::EXACT, input))?;
            let value = || {
                edit.new
                    .map(|bytes| decode(edit, bytes, |input| V::read(&spec.format, input)))
                    .transpose()
            };
            let old = match value()? {
                Some(value) => self.insert(key.clone(), value),
                None => self.remove(&key),
            };
            changes(
                Change::of::<C>(spec.name, kind_of(edit)).with_key(key).with_values(old, value()?),
            );
        }
        Ok(())
    }

    fn references(&self, visit: &mut dyn FnMut(Reference)) {
        if K::HAS_REFERENCES || V::HAS_REFERENCES {
            for (key, value) in self {
                key.references(visit);
                value.references(visit);
            }
        }
    }
}
