//! A list as entries: the key is an item's id, and the value is its position and then the item.

use super::position::Item;
use super::{NetList, search};
use crate::collections::layout_of;
use crate::collections::log::Extent;
use crate::entry::{EntryWriter, number, with_writer};
use crate::property::{Property, Spec};
use crate::{Change, EntryEdit, EntrySink, Field};
use repnet_netcore::DecodeError;
use repnet_netcore::value::__private::{Layout, Own};
use repnet_netcore::value::schema::Collection;
use repnet_netcore::value::{Reference, Value};
use std::mem;

fn put<T: Value>(writer: &mut EntryWriter<'_>, spec: &Spec, item: &Item, value: &T) {
    writer.put(number(item.id), |out| {
        item.position.write(out);
        value.write(&spec.format, out)
    });
}

impl<T: Value + Send + 'static> Property<Own> for NetList<T> {
    const LAYOUT: Layout = layout_of::<T>();

    fn field(spec: &Spec) -> Field {
        spec.collection::<(), T>(Collection::List(T::schema(&spec.format)).into())
    }

    fn write_entries(&mut self, spec: &Spec, whole: bool, sink: &mut dyn EntrySink) {
        let extent = self.log.report(whole, sink.mark(spec.index));
        if extent == Extent::Everything {
            sink.replace(spec.index);
        }
        with_writer(sink, spec.index, |writer| {
            self.log.removed.drain(..).for_each(|id| writer.remove(number(id)));
            for place in self.log.written.drain(..) {
                if let Ok(index) = search(&self.items, place)
                    && mem::take(&mut self.items[index].is_dirty)
                {
                    put(writer, spec, &self.items[index], &self.values[index]);
                }
            }
            if extent == Extent::Listed {
                return;
            }
            for (item, value) in self.items.iter_mut().zip(&self.values) {
                if mem::take(&mut item.is_dirty) || extent == Extent::Everything {
                    put(writer, spec, item, value);
                }
            }
        });
    }

    fn apply_entries<C: 'static>(
        &mut self,
        spec: &Spec,
        edits: &[EntryEdit<'_>],
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        self.receive::<C>(spec, edits, changes)
    }

    fn references(&self, visit: &mut dyn FnMut(Reference)) {
        if T::HAS_REFERENCES {
            self.iter().for_each(|value| value.references(visit));
        }
    }
}
