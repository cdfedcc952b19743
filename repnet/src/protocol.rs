use crate::context::Context;
use crate::queue::EventQueue;
use crate::session::Manifest;
use crate::store::{
    Catalog, ComponentType, Foreign, Links, Mapping, Own, PlayerController, PlayerState,
    Possession, Store, Surrogate,
};
use crate::time::{Marks, MarksBuilder, Motion};
use crate::{Error, Limits, Value, World};
use repnet_netcore::Tick;
use repnet_reppropagate::{Registry, RegistryBuilder, Replicate, SubObjects};
use repnet_rpc::{CallTable, CallTableBuilder, Requests, Rpc, Validate};
use std::any::TypeId;
use std::fmt;
use std::sync::Arc;

/// Everything that a server and its clients must agree on: the game, its components and its calls.
///
/// Cloning is cheap.
#[derive(Clone)]
pub struct Protocol(pub(crate) Arc<Types>);

pub(crate) struct Types {
    #[cfg_attr(not(feature = "replay"), expect(dead_code))]
    pub(crate) game: String,
    #[cfg_attr(not(feature = "replay"), expect(dead_code))]
    pub(crate) version: String,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) calls: Arc<CallTable<World>>,
    pub(crate) marks: Arc<Marks>,
    pub(crate) manifest: Arc<Manifest>,
    pub(crate) digest: u64,
}

impl Protocol {
    /// Starts the protocol of the game with this name.
    pub fn builder(game: impl Into<String>) -> ProtocolBuilder {
        let builder = ProtocolBuilder {
            game: game.into(),
            version: String::new(),
            registry: RegistryBuilder::default(),
            components: Vec::new(),
            calls: CallTable::builder(),
            marks: MarksBuilder::default(),
        };
        let builder = builder.internal::<Links>().internal::<Possession>();
        builder.internal::<PlayerController>().internal::<PlayerState>()
    }

    /// The empty tables of a world. Only the authority `makes_ids`.
    pub(crate) fn context(&self, limits: Limits, makes_ids: bool) -> Context {
        Context {
            store: Store::new(self.0.catalog.clone(), makes_ids),
            queue: EventQueue::new(limits.events),
            requests: Requests::new(&limits.for_own_calls(makes_ids)),
            marks: self.0.marks.clone(),
            limits,
            tick: Tick::default(),
            ticks_per_second: Context::DEFAULT_TICKS_PER_SECOND,
        }
    }
}

type Describe = fn(&Registry) -> Option<ComponentType>;

/// Lists a [`Protocol`]'s types. The order does not matter, and neither does listing one twice.
#[must_use]
pub struct ProtocolBuilder {
    game: String,
    version: String,
    registry: RegistryBuilder,
    components: Vec<(TypeId, Describe)>,
    calls: CallTableBuilder<World>,
    marks: MarksBuilder,
}

impl ProtocolBuilder {
    /// Sets the game's own version. Peers whose versions differ refuse each other.
    pub fn version(mut self, version: impl ToString) -> Self {
        self.version = version.to_string();
        self
    }

    /// Adds a type of component.
    pub fn component<T: Replicate>(self) -> Self {
        self.add::<Own<T>, false>()
    }

    /// Adds a type of component that the game does not own, by the [`Surrogate`] that stands in for it.
    pub fn foreign<S: Surrogate>(self) -> Self {
        self.add::<Foreign<S>, false>()
    }

    /// Adds a type of sub-object.
    pub fn sub_object<T: Replicate>(self) -> Self {
        self.internal::<SubObjects<T>>()
    }

    /// Adds a type of call, which can also be sent as a message.
    pub fn rpc<T: Rpc + Validate<World>>(mut self) -> Self {
        self.calls = self.calls.rpc::<T>();
        self
    }

    /// Names the type of what a player does in one tick, for [`World::give_input`] and
    /// [`World::simulate`]. A protocol has one at most.
    pub fn input<I: Value + 'static>(mut self) -> Self {
        self.marks.add_input::<I>();
        self
    }

    /// Makes clients estimate the [server's time](World::server_time). An input, or a field marked
    /// `interpolate` or `predict`, does so too.
    pub fn clock(mut self) -> Self {
        self.marks.keeps_time = true;
        self
    }

    /// Makes the protocol.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidProtocol`] if two types share a wire name, if it has two inputs or too many
    /// lanes, if a field marked `predict` cannot be predicted, or if a [`Surrogate`] holds a
    /// collection or leaves a type with two ways to replicate.
    pub fn build(mut self) -> Result<Protocol, Error> {
        if self.marks.interpolates {
            self = self.internal::<Motion>();
        }
        let registry = self.registry.build().map_err(Error::protocol)?;
        let calls = self.calls.build().map_err(Error::protocol)?;
        let mut components: Vec<_> =
            self.components.iter().filter_map(|(_, describe)| describe(&registry)).collect();
        components.sort_by_key(|component| component.id.row());
        check_surrogates(&components, &registry).map_err(Error::protocol)?;
        let marks = self.marks.build(&registry).map_err(Error::protocol)?;
        let manifest =
            Manifest::new(&self.game, &self.version, &registry, &calls, &marks.described);
        Ok(Protocol(Arc::new(Types {
            game: self.game,
            version: self.version,
            catalog: Arc::new(Catalog { registry, components }),
            calls: calls.into(),
            marks: marks.into(),
            digest: manifest.digest(),
            manifest: manifest.into(),
        })))
    }

    /// Adds a component whose coming and going is no event of the game's.
    fn internal<T: Replicate>(self) -> Self {
        self.add::<Own<T>, true>()
    }

    fn add<M: Mapping, const IS_INTERNAL: bool>(mut self) -> Self {
        if self.components.iter().all(|&(known, _)| known != TypeId::of::<M>()) {
            self.registry = self.registry.component::<M::Wire>();
            self.marks.add_component::<M::Wire, M>();
            let describe: Describe = |registry| ComponentType::of::<M>(registry, IS_INTERNAL);
            self.components.push((TypeId::of::<M>(), describe));
        }
        self
    }
}

fn check_surrogates(components: &[ComponentType], registry: &Registry) -> Result<(), String> {
    for foreign in components.iter().filter(|component| component.is_foreign) {
        let (name, stored) = (registry.name(foreign.id), foreign.rust_type);
        let clashes = |other: &&ComponentType| other.rust_type.id == stored.id;
        if components.iter().filter(clashes).count() > 1 {
            return Err(format!(
                "`{name}` stands in for `{stored:?}`, which is registered in another way too: keep one"
            ));
        }
        if let Some(field) = registry.fields(foreign.id).iter().find(|field| field.is_collection())
        {
            let field = field.name();
            return Err(format!(
                "`{name}.{field}` is in a surrogate, so it must be sent whole: use a standard collection"
            ));
        }
    }
    Ok(())
}

impl fmt::Debug for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Protocol").field(&self.0.manifest).finish()
    }
}

impl fmt::Debug for ProtocolBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProtocolBuilder").field("game", &self.game).finish_non_exhaustive()
    }
}
