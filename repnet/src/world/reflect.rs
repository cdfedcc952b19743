use crate::limits::MAX_NESTING;
use crate::reflect::{ActorData, Allowance, Assembly, ComponentData, ComponentShape, WireInput};
use crate::store::Store;
use repnet_netcore::{ActorIndex, BitWriter};
use repnet_reppropagate::component::{EntrySink, Field};

pub(super) fn actor_data(store: &mut Store, actor: ActorIndex) -> ActorData {
    let (id, kind) = (store.actors[actor].id, store.kind(actor).into());
    let Store { catalog, columns, .. } = store;
    let (mut components, mut allowance) = (Vec::new(), Allowance::for_actor());
    for component in &catalog.components {
        if columns[component.id.into()].contains(actor) {
            let shape = ComponentShape::of(component, &catalog.registry);
            let mut reflector =
                Reflector::new(&shape, catalog.registry.fields(component.id), &mut allowance);
            let words = component.quantize(columns, actor, &mut reflector);
            components.push(reflector.finish(&words));
        }
    }
    ActorData { id, kind, components }
}

struct Reflector<'a> {
    fields: &'a [Field],
    assembly: Assembly<'a>,
}

impl<'a> Reflector<'a> {
    fn new(shape: &'a ComponentShape, fields: &'a [Field], allowance: &'a mut Allowance) -> Self {
        let mut assembly = Assembly::new(shape, allowance);
        (0..fields.len()).for_each(|field| assembly.include(field));
        Self { fields, assembly }
    }

    fn finish(mut self, words: &[u32]) -> ComponentData {
        let mut words = words.iter();
        let fields = self.fields.iter().map(Field::words).enumerate();
        for (field, kinds) in fields.filter(|(_, kinds)| !kinds.is_empty()) {
            let mut bits = BitWriter::new();
            kinds.iter().zip(&mut words).for_each(|(word, &code)| word.write(code, &mut bits));
            self.put(field, &[], bits.as_bytes());
        }
        self.assembly.finish()
    }
}

impl EntrySink for Reflector<'_> {
    fn put(&mut self, field: usize, key: &[u8], value: &[u8]) {
        let value = WireInput::new(value, self.fields[field].is_flat());
        self.assembly.add(field, WireInput::new(key, false), value);
    }

    fn replace(&mut self, _: usize) {}

    fn remove(&mut self, _: usize, _: &[u8]) {}

    fn clamped(&mut self, _: usize) {}

    fn max_nesting(&self) -> u32 {
        MAX_NESTING
    }
}
