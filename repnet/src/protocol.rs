use crate::context::Context;
use crate::queue::EventQueue;
use crate::session::{self, Manifest, Manifests, Revisions};
use crate::store::{
    Catalog, ComponentType, Foreign, Lendable, Links, Mapping, Own, PlayerController, PlayerState,
    Possession, Store, Surrogate,
};
use crate::time::{Marks, MarksBuilder, Motion, SpawnLog, Switch};
use crate::{Error, Limits, Value, World};
use repnet_netcore::Tick;
use repnet_netcore::sorted;
use repnet_reppropagate::loan::{self, Loan};
use repnet_reppropagate::{Encoding, Registry, RegistryBuilder, Replicate, SubObjects};
use repnet_rpc::{CallTable, CallTableBuilder, Requests, Rpc, Validate};
use std::any::TypeId;
use std::fmt;
use std::sync::Arc;

/// Everything that a server and its clients must agree on: the game, its components and its calls.
///
/// Cloning is cheap.
#[derive(Clone)]
pub struct Protocol(pub(crate) Arc<Types>);

#[derive(Clone)]
pub(crate) struct Types {
    #[cfg_attr(not(feature = "replay"), expect(dead_code))]
    pub(crate) game: String,
    #[cfg_attr(not(feature = "replay"), expect(dead_code))]
    pub(crate) version: String,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) calls: Arc<CallTable<World>>,
    pub(crate) marks: Arc<Marks>,
    pub(crate) manifests: Arc<Manifests>,
}

impl Protocol {
    /// Starts the protocol of the game with this name.
    pub fn builder(game: impl Into<String>) -> ProtocolBuilder {
        Self::builder_for(game.into())
    }

    /// Not generic, so that a game's crate does not compile the built-in components.
    fn builder_for(game: String) -> ProtocolBuilder {
        let builder = ProtocolBuilder {
            game,
            version: String::new(),
            revision: None,
            oldest_revision: None,
            registry: RegistryBuilder::default(),
            components: Vec::new(),
            lendables: Vec::new(),
            calls: CallTable::builder(),
            marks: MarksBuilder::default(),
            add_for_interpolation: None,
        };
        let builder = builder.internal::<Links>().internal::<Possession>();
        builder.internal::<PlayerController>().internal::<PlayerState>()
    }

    /// Its [revision](ProtocolBuilder::revision), if it has one.
    pub fn revision(&self) -> Option<u32> {
        self.0.manifests.own()
    }

    /// The [oldest revision](ProtocolBuilder::oldest_revision) that it plays with, if it has one.
    pub fn oldest_revision(&self) -> Option<u32> {
        self.0.manifests.revisions().map(|revisions| revisions.oldest)
    }

    /// Its [encoding](ProtocolBuilder::encoding).
    pub fn encoding(&self) -> Encoding {
        self.0.catalog.registry.encoding()
    }

    /// The same types, held back to an earlier revision. Other machines cannot tell it from a build
    /// of that time, so a test can play both ends of a patch with one set of types.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidProtocol`] unless it plays with that revision.
    pub fn at_revision(&self, revision: u32) -> Result<Self, Error> {
        let manifests = self.0.manifests.up_to(revision).ok_or_else(|| {
            Error::protocol(format!("it does not play with revision {revision}: name one from its `oldest_revision` to its `revision`"))
        })?;
        Ok(Self(Arc::new(Types { manifests: manifests.into(), ..Types::clone(&self.0) })))
    }

    /// All that a login compares, at each revision that it plays with. Keep it with each release,
    /// to [check](Self::check_against) later builds against.
    pub fn to_text(&self) -> String {
        session::to_text(&self.0.manifests)
    }

    /// Checks that it plays with the protocol whose [text](Self::to_text) this is, exactly as a login
    /// would. CRLF line endings, a byte order mark and blank lines do not matter.
    ///
    /// # Errors
    ///
    /// [`Error::ProtocolMismatch`] with what differs, or [`Error::BadSavedProtocol`].
    pub fn check_against(&self, saved: &str) -> Result<(), Error> {
        session::check_against(&self.0.manifests, saved)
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
            events_at_render_time: false,
        }
    }
}

type Describe = fn(&Registry) -> Option<ComponentType>;

/// Lists a [`Protocol`]'s types. The order does not matter, and neither does listing one twice.
#[must_use]
pub struct ProtocolBuilder {
    game: String,
    version: String,
    revision: Option<u32>,
    oldest_revision: Option<u32>,
    registry: RegistryBuilder,
    components: Vec<(TypeId, Describe)>,
    lendables: Vec<fn(&Registry) -> Option<Lendable>>,
    calls: CallTableBuilder<World>,
    marks: MarksBuilder,
    /// A pointer, so that a game which interpolates nothing links none of it.
    add_for_interpolation: Option<fn(Self) -> Self>,
}

impl ProtocolBuilder {
    /// Sets the game's own version. Peers whose versions differ refuse each other.
    pub fn version(mut self, version: impl ToString) -> Self {
        self.version = version.to_string();
        self
    }

    /// Sets its revision, from 1, so that it plays with builds of other revisions. Raise it with each
    /// patch, and mark what the patch adds with `#[net(since = …)]` or `#[rpc(since = …)]`.
    ///
    /// A protocol with a revision does not play with one that has none.
    pub fn revision(self, revision: u32) -> Self {
        Self { revision: Some(revision), ..self }
    }

    /// Sets the oldest [revision](Self::revision) that it still plays with: 1 by default.
    pub fn oldest_revision(self, revision: u32) -> Self {
        Self { oldest_revision: Some(revision), ..self }
    }

    /// Chooses between fewer bits, as by default, and less time for the changes of state. Peers whose
    /// encodings differ refuse each other.
    pub fn encoding(mut self, encoding: Encoding) -> Self {
        self.registry = self.registry.encoding(encoding);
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

    /// Adds a type of component that the authority can [lend](crate::ActorMut::lend) to an actor's
    /// owner.
    pub fn lendable<T: Replicate>(self) -> Self {
        self.add_lendable::<Own<T>>()
    }

    /// Like [`lendable`](Self::lendable), for a [`foreign`](Self::foreign) type.
    pub fn lendable_foreign<S: Surrogate>(self) -> Self {
        self.add_lendable::<Foreign<S>>()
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

    /// Lets steps [spawn](World::spawn_predicted) and [destroy](World::destroy_predicted) ahead of the
    /// server. Each client is then sent its controllers in every tick, tied to all that it predicts.
    pub fn predicted_spawns(mut self) -> Self {
        self.marks.predicts_spawns = true;
        self.internal::<SpawnLog>()
    }

    /// Makes clients estimate the [server's time](World::server_time). An input, or a field marked
    /// `interpolate` or `predict`, does so too.
    pub fn clock(mut self) -> Self {
        self.marks.keep_time();
        self
    }

    /// Makes the protocol.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidProtocol`] if two types share a wire name, if it has two inputs or too many
    /// lanes, if a field marked `predict` cannot be predicted, if a [`Surrogate`] holds a
    /// collection or leaves a type with two ways to replicate, if a lendable type is predicted or
    /// always over 1 KiB, or if a `since` does not fit its
    /// [revisions](Self::revision).
    pub fn build(mut self) -> Result<Protocol, Error> {
        if let Some(add) = self.add_for_interpolation {
            self = add(self);
        }
        let registry = self.registry.build().map_err(Error::protocol)?;
        let calls = self.calls.build().map_err(Error::protocol)?;
        let mut components: Vec<_> =
            self.components.iter().filter_map(|(_, describe)| describe(&registry)).collect();
        sorted::sort_by_key(&mut components, |component| component.id.row());
        check_surrogates(&components, &registry).map_err(Error::protocol)?;
        let mut lendables =
            Vec::from_iter(self.lendables.iter().filter_map(|describe| describe(&registry)));
        sorted::sort_by_key(&mut lendables, Lendable::component);
        check_lendables(&lendables, &registry).map_err(Error::protocol)?;
        let marks = self.marks.build(&registry).map_err(Error::protocol)?;
        let revisions =
            Revisions::new(self.revision, self.oldest_revision).map_err(Error::protocol)?;
        let added = dated_parts(&registry, &calls, revisions).map_err(Error::protocol)?;
        let oldest = revisions.map_or(0, |revisions| revisions.oldest);
        marks.check_oldest(&registry, oldest).map_err(Error::protocol)?;
        let manifests = Manifests::new(revisions, added, |revision| {
            let marked = marks.describe(&registry, revision);
            Manifest::new((&self.game, &self.version), revision, &registry, &calls, marked)
        });
        Ok(Protocol(Arc::new(Types {
            game: self.game,
            version: self.version,
            catalog: Arc::new(Catalog { registry, components, lendables }),
            calls: calls.into(),
            marks: marks.into(),
            manifests: manifests.map_err(Error::protocol)?.into(),
        })))
    }

    /// Adds a component whose coming and going is no event of the game's.
    fn internal<T: Replicate>(self) -> Self {
        self.add::<Own<T>, true>()
    }

    fn add_motion(self) -> Self {
        match self.marks.holds_since {
            Some(since) => self.internal::<Motion>().add_since::<Own<Switch>, true>(since),
            None => self.internal::<Motion>(),
        }
    }

    fn add_lendable<M: Mapping>(mut self) -> Self {
        if self.components.iter().all(|&(known, _)| known != TypeId::of::<Own<Loan<M::Wire>>>()) {
            self.lendables.push(Lendable::of::<M>);
            self.marks.add_lendable::<M::Wire>();
        }
        self.add::<M, false>().internal::<Loan<M::Wire>>()
    }

    fn add<M: Mapping, const IS_INTERNAL: bool>(self) -> Self {
        self.add_since::<M, IS_INTERNAL>(0)
    }

    fn add_since<M: Mapping, const IS_INTERNAL: bool>(mut self, revision: u32) -> Self {
        if self.components.iter().all(|&(known, _)| known != TypeId::of::<M>()) {
            self.registry = self.registry.component_since::<M::Wire>(revision);
            self.marks.add_component::<M::Wire, M>();
            if const { !M::Wire::INTERPOLATED.is_empty() } {
                self.add_for_interpolation = Some(Self::add_motion);
            }
            let describe: Describe = |registry| ComponentType::of::<M>(registry, IS_INTERNAL);
            self.components.push((TypeId::of::<M>(), describe));
        }
        self
    }
}

/// The `since` of each component, field and call, none of which may be in the future.
fn dated_parts(
    registry: &Registry,
    calls: &CallTable<World>,
    revisions: Option<Revisions>,
) -> Result<Vec<u32>, String> {
    let components = registry.ids().flat_map(|id| {
        let name = registry.name(id);
        let fields = registry.fields(id).iter();
        let fields = fields.map(move |field| (format!("{name}.{}", field.name()), field.since()));
        [(name.into(), registry.since(id))].into_iter().chain(fields)
    });
    let calls = calls.declarations().map(|(call, _)| (call.name.into(), call.since));
    let own = revisions.map_or(0, |revisions| revisions.own);
    let check = |(name, since): (String, u32)| match since <= own {
        true => Ok(since),
        false => Err(format!(
            "`{name}` exists since revision {since}: give the protocol a `revision` of that or more"
        )),
    };
    components.chain(calls).map(check).collect()
}

fn check_lendables(lendables: &[Lendable], registry: &Registry) -> Result<(), String> {
    match lendables.iter().find(|lendable| lendable.fields.fixed_bytes() > loan::MAX_BYTES) {
        None => Ok(()),
        Some(Lendable { fields, .. }) => Err(format!(
            "`{}` is lendable and takes {} B, over the limit of {} B: split it, or quantize it",
            registry.name(fields.component()),
            fields.fixed_bytes(),
            loan::MAX_BYTES
        )),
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
        f.debug_tuple("Protocol").field(&self.0.manifests.newest()).finish()
    }
}

impl fmt::Debug for ProtocolBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProtocolBuilder").field("game", &self.game).finish_non_exhaustive()
    }
}
