//! Which entity is which actor.
//!
//! Inside repnet, an `Entity` field holds an actor's id in disguise. Bevy's own mapping can then
//! convert a value in either direction.

use bevy_ecs::entity::EntityMapper;
use bevy_ecs::prelude::*;
use foldhash::HashMap;
use repnet::codec::{BitReader, BitWriter, Codec, DecodeError, Fit, Format, Reference};
use repnet::{ActorId, PlayerId, Value};

/// The id that an entity has on every machine, as the inspector shows it. The plugin inserts it.
#[derive(Component, Debug, PartialEq, Eq)]
#[component(immutable)]
pub struct Actor(pub(crate) ActorId);

impl Actor {
    /// That id.
    pub fn id(&self) -> ActorId {
        self.0
    }
}

/// An entity and its actor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair {
    pub(crate) entity: Entity,
    pub(crate) actor: ActorId,
}

impl Pair {
    pub(crate) fn of(ecs: &World, entity: Entity) -> Option<Self> {
        Some(Self { entity, actor: ecs.get::<Actor>(entity)?.0 })
    }
}

/// An entry stays until its actor goes, even if the game has despawned the entity.
#[derive(Default)]
pub(crate) struct Ids(pub(crate) HashMap<ActorId, Entity>);

impl Ids {
    pub(crate) fn pair(&self, actor: ActorId) -> Option<Pair> {
        Some(Pair { entity: *self.0.get(&actor)?, actor })
    }

    pub(crate) fn entity(&self, actor: ActorId) -> Option<Entity> {
        self.0.get(&actor).copied()
    }

    pub(crate) fn player(&self, net: &repnet::World, player: PlayerId) -> Option<Entity> {
        self.entity(net.player(player).ok()?.state()?)
    }
}

fn disguise(actor: ActorId) -> Entity {
    // The low half of an entity is never zero, and that of an id is as good as never all ones.
    let entity = Entity::try_from_bits(!actor.to_bits()).filter(|_| actor != ActorId::default());
    entity.unwrap_or(Entity::PLACEHOLDER)
}

pub(crate) fn undisguise(entity: Entity) -> ActorId {
    if entity == Entity::PLACEHOLDER {
        ActorId::default()
    } else {
        ActorId::from_bits(!entity.to_bits())
    }
}

/// Maps the game's entities to their actors.
pub(crate) struct ToActors<'a> {
    ecs: &'a World,
    pub(crate) was_asked: bool,
    /// Whether one exists that is not replicated yet.
    pub(crate) has_missed: bool,
}

impl<'a> ToActors<'a> {
    pub(crate) fn new(ecs: &'a World) -> Self {
        Self { ecs, was_asked: false, has_missed: false }
    }
}

impl EntityMapper for ToActors<'_> {
    fn get_mapped(&mut self, entity: Entity) -> Entity {
        let actor = Pair::of(self.ecs, entity).map(|pair| pair.actor);
        self.was_asked = true;
        self.has_missed |= actor.is_none() && self.ecs.get_entity(entity).is_ok();
        disguise(actor.unwrap_or_default())
    }

    fn set_mapped(&mut self, _: Entity, _: Entity) {}
}

/// Maps actors to the game's entities.
pub(crate) struct ToEntities<'a>(pub(crate) &'a Ids);

impl EntityMapper for ToEntities<'_> {
    fn get_mapped(&mut self, disguised: Entity) -> Entity {
        self.0.entity(undisguise(disguised)).unwrap_or(Entity::PLACEHOLDER)
    }

    fn set_mapped(&mut self, _: Entity, _: Entity) {}
}

/// The codec of a field that is an `Entity`, an `Option<Entity>` or a `Vec<Entity>`. Mark it
/// `#[entities]` for Bevy, and `#[net(codec = Mapped)]` for repnet.
///
/// An entity that the receiver lacks is `Entity::PLACEHOLDER` there. A component is mended when it comes.
#[derive(Debug)]
#[non_exhaustive]
pub struct Mapped;

macro_rules! mapped {
    ($name:literal, $local:ty, $wire:ty, $to_wire:expr, $to_local:expr) => {
        impl Codec<$local> for Mapped {
            const NAME: &'static str = $name;
            const HAS_REFERENCES: bool = true;

            fn write(value: &$local, out: &mut BitWriter) -> Fit {
                <$wire>::write(&$to_wire(value), &Format::EXACT, out)
            }

            fn read(input: &mut BitReader<'_>) -> Result<$local, DecodeError> {
                <$wire>::read(&Format::EXACT, input).map($to_local)
            }

            fn references(value: &$local, visit: &mut dyn FnMut(Reference)) {
                <$wire>::references(&$to_wire(value), visit);
            }
        }
    };
}

mapped!("entity", Entity, ActorId, |&entity| undisguise(entity), disguise);
mapped!(
    "optional entity",
    Option<Entity>,
    Option<ActorId>,
    |entity: &Option<_>| entity.map(undisguise),
    |actor| actor.map(disguise)
);
mapped!(
    "entities",
    Vec<Entity>,
    Vec<ActorId>,
    |all: &[Entity]| all.iter().copied().map(undisguise).collect(),
    |all| all.into_iter().map(disguise).collect()
);
