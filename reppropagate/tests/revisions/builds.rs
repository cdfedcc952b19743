//! One game as three builds. Each reads as a list of numbers, in which a field has the same place.

use repnet_reppropagate::*;
use std::collections::BTreeMap;

/// The revision that added each field.
pub(crate) const SINCE: [u32; 9] = [0, 0, 0, 0, 2, 2, 2, 3, 3];
/// The fields of `Aura`, which is the kind of every second actor. It and `Gear` come and go.
pub(crate) const AURA: [usize; 2] = [6, 8];
pub(crate) const GEAR: [usize; 1] = [3];
/// What a field has that is not sent. It is not 0, which is what an unsent word holds.
pub(crate) const DEFAULT: u16 = 77;

/// `None` for a field of a component that the actor, or the build, lacks.
pub(crate) type Values = [Option<u16>; SINCE.len()];

#[derive(Value, Clone, Copy)]
struct Word(u16);

/// Is sent as an entry.
#[derive(Value)]
struct Text(String);

trait Number: Sized {
    fn of(number: u16) -> Self;
    fn get(&self) -> u16;
}

impl Number for Word {
    fn of(number: u16) -> Self {
        Self(number)
    }

    fn get(&self) -> u16 {
        self.0
    }
}

impl Number for Text {
    fn of(number: u16) -> Self {
        Self(number.to_string())
    }

    fn get(&self) -> u16 {
        self.0.parse().unwrap()
    }
}

#[derive(Default)]
pub(crate) struct Copies {
    pub(crate) actors: BTreeMap<usize, (ComponentId, Tick, Values)>,
    ids: Vec<usize>,
}

pub(crate) struct Build {
    pub(crate) revision: u32,
    pub(crate) registry: fn() -> Registry,
    pub(crate) capture: fn(&mut Source, &Registry, ActorIndex, &Values),
    apply: fn(&Registry, &Update<'_>, &mut Values) -> Result<(), DecodeError>,
}

macro_rules! build {
    ($revision:literal $($(#[$dated:meta])? $name:ident {
        $($(#[$attribute:meta])? $field:ident: $type:ty = $at:literal,)*
    })*) => {{
        $(
            #[derive(Replicate)]
            $(#[$dated])?
            struct $name { $($(#[$attribute])? $field: $type,)* }

            impl $name {
                fn of(values: &Values) -> Option<Self> {
                    Some(Self { $($field: Number::of(values[$at]?),)* })
                }
            }

            impl Default for $name {
                fn default() -> Self {
                    Self { $($field: Number::of(DEFAULT),)* }
                }
            }
        )*
        Build {
            revision: $revision,
            registry: || Registry::builder()$(.component::<$name>())*.build().unwrap(),
            capture: |source, registry, row, values| {$(
                let id = registry.id_of::<$name>().unwrap();
                match $name::of(values) {
                    Some(mut component) => source.capture(row, id, &mut component),
                    None => source.remove_component(row, id),
                }
            )*},
            apply: |registry, update, values| {
                $(
                    let id = registry.id_of::<$name>().unwrap();
                    if update.removed().contains(&id) {
                        $(values[$at] = None;)*
                    }
                    for part in update.components().filter(|part| part.id() == id) {
                        let mut component = $name::of(values).unwrap_or_default();
                        part.apply(&mut component, drop)?;
                        $(values[$at] = Some(component.$field.get());)*
                    }
                )*
                Ok(())
            },
        }
    }};
}

/// New fields stand before and between old ones, and the new type's name sorts first.
pub(crate) static BUILDS: [Build; 3] = [
    build!(1
        Body { x: Word = 0, name: Text = 1, y: Word = 2, }
        Gear { weight: Word = 3, }
    ),
    build!(2
        Body {
            #[net(since = 2)] title: Text = 4,
            x: Word = 0,
            #[net(since = 2)] stamina: Word = 5,
            name: Text = 1,
            y: Word = 2,
        }
        Gear { weight: Word = 3, }
        #[net(since = 2)] Aura { glow: Word = 6, }
    ),
    build!(3
        Body {
            #[net(since = 3)] mood: Word = 7,
            #[net(since = 2)] title: Text = 4,
            x: Word = 0,
            #[net(since = 2)] stamina: Word = 5,
            name: Text = 1,
            y: Word = 2,
        }
        Gear { weight: Word = 3, }
        #[net(since = 2)] Aura { #[net(since = 3)] hum: Text = 8, glow: Word = 6, }
    ),
];

/// A client's store.
pub(crate) struct Client {
    pub(crate) build: &'static Build,
    pub(crate) registry: Registry,
    pub(crate) copies: Copies,
}

impl Replica for Client {
    fn spawn(&mut self, actor: ActorId, kind: ComponentId) -> ActorIndex {
        let Copies { actors, ids } = &mut self.copies;
        ids.push(actor.to_bits() as usize - 1);
        actors.insert(ids[ids.len() - 1], (kind, Tick::new(0), [None; SINCE.len()]));
        ActorIndex::new(ids.len() as u32 - 1)
    }

    fn update(&mut self, index: ActorIndex, update: &Update<'_>) -> Result<(), DecodeError> {
        let (_, tick, values) = self.copies.actors.get_mut(&self.copies.ids[index.row()]).unwrap();
        *tick = update.tick();
        (self.build.apply)(&self.registry, update, values)
    }

    fn remove(&mut self, index: ActorIndex, _: ActorId, _: Removal) {
        self.copies.actors.remove(&self.copies.ids[index.row()]);
    }
}
