use super::World;
use crate::Error;
use crate::reflect::{ActorData, Allowance, Assembly, ComponentData, ComponentShape, WireInput};
use repnet_netcore::{ActorId, BitWriter};
use repnet_reppropagate::component::{EntrySink, Field};

impl World {
    /// A copy of an actor's replicated components, quantized, that needs none of the game's types.
    ///
    /// It changes nothing that the game or a client can see. It takes the world mutably because a
    /// collection restarts its log of edits when it is listed, and is compared whole the next time
    /// that it is written.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchActor`].
    pub fn reflect(&mut self, actor: ActorId) -> Result<ActorData, Error> {
        let index = self.readable(actor)?;
        let (kind, types) = (self.at(index).kind().into(), &self.protocol.0);
        let (mut components, mut allowance) = (Vec::new(), Allowance::for_actor());
        for of in &types.components {
            if self.columns[of.id.into()].contains(index) {
                let shape = ComponentShape::of(of, &types.registry);
                let mut reflector =
                    Reflector::new(&shape, types.registry.fields(of.id), &mut allowance);
                let words = of.quantize(&mut self.columns, index, &mut reflector);
                components.push(reflector.finish(&words));
            }
        }
        Ok(ActorData { id: actor, kind, components })
    }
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
        for (field, of) in self.fields.iter().enumerate().filter(|(_, of)| !of.words().is_empty()) {
            let mut bits = BitWriter::new();
            of.words().iter().zip(&mut words).for_each(|(word, &code)| word.write(code, &mut bits));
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
}
