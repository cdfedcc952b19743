use super::Server;
use super::connections::Connections;
use crate::authority::{Authority, OwnViewFactor, Scene};
use crate::context::Context;
use crate::hooks::TestSettings;
use crate::limits::{check_budget, check_limit};
#[cfg(feature = "save")]
use crate::save::{Save, Saver};
use crate::session::{Credentials, MAX_SLOTS, Map, Roster, RosterRules, slots_for};
use crate::time::AuthorityTime;
use crate::wire::{PerClass, Shares};
use crate::workers::Workers;
use crate::world::Side;
use crate::{Error, Limits, Protocol, ViewFacts, World};
use repnet_netcore::link::DEFAULT_BUDGET_BYTES_PER_SECOND;
use repnet_netcore::secure::token::{TokenKey, TokenVerifier};
use repnet_netcore::secure::{Entropy, Listener, ListenerConfig, ServerKey};
use repnet_netcore::transport::Transport;
use repnet_netcore::{NetMode, Tick};
use repnet_relevancy::{Relevancy, RelevancyConfig, ViewFactors};
use repnet_reppropagate::{Source, SourceConfig};
use std::time::Duration;
use std::{fmt, io};

const MAX_TICKS_PER_SECOND: u32 = 1000;

/// Sets up a [`Server`].
///
/// | [`listen`](Self::listen) | [`local_player`](Self::local_player) | Net mode |
/// |---|---|---|
/// | yes | no | dedicated server |
/// | yes | yes | listen server |
/// | no | either | standalone, with one local player unless more are given |
#[must_use]
pub struct ServerBuilder {
    protocol: Protocol,
    transports: Vec<Box<dyn Transport>>,
    local_logins: Vec<Vec<u8>>,
    map: Option<String>,
    ticks_per_second: u32,
    limits: Limits,
    relevancy: RelevancyConfig,
    own_view_factor: Option<OwnViewFactor>,
    linger: Duration,
    budget_bytes_per_second: Option<u32>,
    shares: PerClass<u32>,
    threads: usize,
    checks_logins: bool,
    own_events: Option<bool>,
    grace: Duration,
    key: Option<ServerKey>,
    token_key: Option<TokenKey>,
    entropy: Entropy,
    near_wrap: bool,
    #[cfg(feature = "save")]
    saver: Saver,
    #[cfg(feature = "save")]
    restore: Option<(Save, u64)>,
}

impl ServerBuilder {
    pub(super) fn new(protocol: &Protocol) -> Self {
        Self {
            protocol: protocol.clone(),
            transports: Vec::new(),
            local_logins: Vec::new(),
            map: None,
            ticks_per_second: Context::DEFAULT_TICKS_PER_SECOND,
            limits: Limits::default(),
            relevancy: RelevancyConfig::default(),
            own_view_factor: None,
            linger: Duration::from_secs(5),
            budget_bytes_per_second: Some(DEFAULT_BUDGET_BYTES_PER_SECOND),
            shares: Shares::DEFAULT_WEIGHTS,
            threads: 1,
            checks_logins: false,
            own_events: None,
            grace: Duration::from_secs(60),
            key: None,
            token_key: None,
            entropy: Entropy::os(),
            near_wrap: false,
            #[cfg(feature = "save")]
            saver: Saver::default(),
            #[cfg(feature = "save")]
            restore: None,
        }
    }

    /// Accepts clients on this transport. Call it again to listen on several at once.
    pub fn listen(mut self, transport: impl Transport) -> Self {
        self.transports.push(Box::new(transport));
        self
    }

    /// Adds a player on this machine, who logs in with this data.
    pub fn local_player(mut self, login_data: impl AsRef<[u8]>) -> Self {
        self.local_logins.push(login_data.as_ref().into());
        self
    }

    /// Names the first map. Every machine then gets [`Event::LoadMap`](crate::Event::LoadMap), and
    /// nobody joins before it calls [`World::finish_loading`].
    pub fn map(self, name: impl Into<String>) -> Self {
        Self { map: Some(name.into()), ..self }
    }

    /// How often the game calls [`Server::send`]: 1 to 1,000, and 30 by default.
    #[doc(alias = "NetServerMaxTickRate")]
    pub fn ticks_per_second(self, ticks_per_second: u32) -> Self {
        Self { ticks_per_second, ..self }
    }

    /// Replaces the default limits.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Asks the game about each login, with [`Event::LoginRequest`](crate::Event::LoginRequest).
    /// Otherwise everyone is accepted until the server is full.
    pub fn check_logins(self) -> Self {
        Self { checks_logins: true, ..self }
    }

    /// Whether the authority gets the events that clients get for its own spawns, writes and
    /// removals. By default it does unless it is a dedicated server.
    pub fn own_events(self, on: bool) -> Self {
        Self { own_events: Some(on), ..self }
    }

    /// How long a player that has lost its link can resume: 60 s by default. Zero turns that off.
    pub fn resume_grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// How long an actor stays on a client after it went out of range: 5 s by default. Zero turns
    /// that off.
    #[doc(alias = "RelevantTimeout")]
    pub fn linger(self, linger: Duration) -> Self {
        Self { linger, ..self }
    }

    /// The cull distance of an actor that has none of its own: 150 by default.
    pub fn cull_distance(mut self, distance: f64) -> Self {
        self.relevancy.default_cull_distance = distance;
        self
    }

    /// Whether distance matters to relevancy, as it does by default.
    #[doc(alias = "bUseDistanceBasedRelevancy")]
    pub fn distance_relevancy(mut self, on: bool) -> Self {
        self.relevancy.distance_relevancy = on;
        self
    }

    /// Checks distances only once in this many ticks for each connection. The default is 1.
    pub fn check_distance_every(mut self, ticks: u32) -> Self {
        self.relevancy.check_distance_every_ticks = ticks;
        self
    }

    /// Changes the figures of the built-in view factor.
    pub fn view_factors(mut self, factors: ViewFactors) -> Self {
        self.relevancy.view_factors = factors;
        self
    }

    /// Replaces the view factor, by which an actor's priority is multiplied for each viewer. It
    /// is asked only while the budget is short. A result that is NaN or negative counts as 0.
    #[doc(alias = "GetNetPriority")]
    pub fn view_factor(
        mut self,
        factor: impl Fn(&ViewFacts<'_>) -> f32 + Send + Sync + 'static,
    ) -> Self {
        self.own_view_factor = Some(Box::new(factor));
        self
    }

    /// The most that one connection is sent: 100,000 B/s by default, and less under congestion.
    /// `None` turns both the budget and congestion control off.
    #[doc(alias = "MaxClientRate")]
    pub fn budget(self, bytes_per_second: impl Into<Option<u32>>) -> Self {
        Self { budget_bytes_per_second: bytes_per_second.into(), ..self }
    }

    /// The parts of the budget that state, reliable calls and unreliable calls are sure of while
    /// they compete: 50, 35 and 15 by default. Only their ratios matter.
    pub fn budget_shares(self, state: u32, reliable: u32, unreliable: u32) -> Self {
        Self { shares: PerClass { state, reliable, unreliable }, ..self }
    }

    /// Shares connections out among this many threads, the caller's included: 1 to 256, and 1 by
    /// default. Clients get the same state from any number. It pays with hundreds of connections.
    ///
    /// The game's own code stays on the caller's thread, and so does relevancy in a tick that ends
    /// with [`Server::send_with`]. Only a [view factor](Self::view_factor) runs on the others.
    #[cfg(all(feature = "threads", not(target_arch = "wasm32")))]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// The key that the server proves itself with. Without one it makes a new key, which no client
    /// can have pinned.
    pub fn key(self, key: ServerKey) -> Self {
        Self { key: Some(key), ..self }
    }

    /// Lets in only players with a connect token that was issued under this key. The server must
    /// also be [told the time](Server::set_unix_time).
    pub fn require_tokens(self, key: TokenKey) -> Self {
        Self { token_key: Some(key), ..self }
    }

    /// Has saves hold the components of this type, which is not in the protocol, and the server-only
    /// actors whose kind it is. Give it to the server that saves and to the one that restores.
    #[cfg(feature = "save")]
    pub fn save_local<T: crate::Replicate>(mut self) -> Self {
        self.saver.add_local::<T>();
        self
    }

    /// Starts from a [save](crate::save), whose map takes the place of [`map`](Self::map). Its players are
    /// suspended, and their clients resume only if the server has the same [`key`](Self::key).
    ///
    /// `start` must grow with each start, even one that saves nothing. Give the Unix time in seconds,
    /// or a count from 1. By it the tick jumps forward, and new ids come from a fresh range.
    #[cfg(feature = "save")]
    pub fn restore(self, save: Save, start: u64) -> Self {
        Self { restore: Some((save, start)), ..self }
    }

    /// Takes over from a server in the same harness, whose key was made from `seed` unless it was given.
    #[cfg(feature = "save")]
    pub(crate) fn succeed(mut self, last: Server, seed: u64) -> Self {
        self.key = self.key.or(ServerKey::generate_with(&Entropy::seeded(seed)).ok());
        self.transports.extend(last.into_transports());
        self
    }

    /// Makes the server.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSetting`], [`Error::OverLimit`] for the map's name or the local players, or
    /// [`Error::Io`] if the system has no randomness or thread to give. `Error::Save` if a save cannot
    /// be restored.
    pub fn build(mut self) -> Result<Server, Error> {
        self.check()?;
        let mode = match (self.transports.is_empty(), self.local_logins.is_empty()) {
            (true, _) => NetMode::Standalone,
            (false, true) => NetMode::DedicatedServer,
            (false, false) => NetMode::ListenServer,
        };
        if mode == NetMode::Standalone && self.local_logins.is_empty() {
            self.local_logins.push(Vec::new());
        }
        let workers = Workers::new(self.threads)?;
        let listener = self.listener()?;
        let tokens =
            self.token_key.take().map(|key| TokenVerifier::new(key, listener.public_key()));
        let mut source = SourceConfig::default();
        source.max_actor_bytes = self.limits.actor_bytes;
        source.max_nesting = self.limits.nesting;
        // A baseline must outlast a round trip, which takes more ticks at a higher rate.
        source.history_ticks = self.ticks_per_second.clamp(32, 255);
        Ok(Server {
            protocol: self.protocol.clone(),
            connections: Connections::new(listener, Shares::new(self.shares)?, workers.count()),
            source: Source::new(&self.protocol.0.catalog.registry, source),
            workers,
            stopwatch: Default::default(),
            #[cfg(feature = "replay")]
            tape: Default::default(),
            restart: None,
            watchers: Vec::new(),
            world: self.world(mode, tokens)?,
            #[cfg(feature = "save")]
            saver: self.saver,
        })
    }

    fn check(&self) -> Result<(), Error> {
        if !(1..=MAX_TICKS_PER_SECOND).contains(&self.ticks_per_second) {
            return Err(Error::setting("`ticks_per_second` must be from 1 to 1,000"));
        }
        if self.relevancy.default_cull_distance.is_nan()
            || self.relevancy.default_cull_distance < 0.0
        {
            return Err(Error::setting("`cull_distance` must be 0 or more"));
        }
        check_budget(self.budget_bytes_per_second)?;
        self.map.as_deref().map_or(Ok(()), Map::check_name)?;
        check_limit("connections", self.limits.connections, 0..=MAX_SLOTS)?;
        self.limits.check()
    }

    fn listener(&mut self) -> Result<Listener, Error> {
        let link = (self.limits.server_link(self.protocol.0.calls.lanes()))
            .budget_bytes_per_second(self.budget_bytes_per_second)
            .max_burst(Duration::from_secs(3) / (2 * self.ticks_per_second))
            .start_near_wrap(self.near_wrap);
        let config = ListenerConfig::default().max_connections(slots_for(&self.limits)).link(link);
        let key = self.key.take().map_or_else(|| ServerKey::generate_with(&self.entropy), Ok);
        let listener =
            Listener::with_entropy(config, key.map_err(io::Error::other)?, self.entropy.clone());
        let mut listener = listener.map_err(Error::setting)?;
        self.transports.drain(..).for_each(|transport| listener.add_transport(transport));
        Ok(listener)
    }

    fn world(&mut self, mode: NetMode, tokens: Option<TokenVerifier>) -> Result<World, Error> {
        let linger_ticks = self.linger.as_secs_f64() * f64::from(self.ticks_per_second);
        self.relevancy.linger_ticks = linger_ticks.round() as u32;
        #[cfg(feature = "save")]
        if self.restore.is_some() {
            self.relevancy.max_actors = repnet_netcore::ActorId::LATER_ROWS;
        }
        self.relevancy.max_chain = self.limits.chain;
        self.relevancy.max_connections = slots_for(&self.limits).try_into().unwrap_or(u32::MAX);
        let own_events = self.own_events.unwrap_or(mode != NetMode::DedicatedServer);
        let (types, limits) = (&self.protocol.0, self.limits.clone());
        let rules = RosterRules {
            manifests: types.manifests.clone(),
            checks_logins: self.checks_logins,
            grace: self.grace,
            limits,
        };
        let roster = Roster::new(rules, Credentials::new(self.entropy.clone(), tokens));
        let scene = Scene::new(Relevancy::new(self.relevancy.clone()), self.own_view_factor.take());

        let mut cx = self.protocol.context(self.limits.clone(), true);
        cx.tick = Tick::new(if self.near_wrap { u64::from(u32::MAX) - 50 } else { 1 });
        cx.ticks_per_second = self.ticks_per_second;
        let time = AuthorityTime::new(cx.rate());
        let authority = Authority::new(mode, own_events, roster, scene, time);
        let mut world = World::new(cx, Side::Authority(authority.into()), types.calls.clone());
        self.fill(&mut world)?;
        for login_data in &self.local_logins {
            world.add_local_player(login_data)?;
        }
        Ok(world)
    }

    fn fill(&mut self, world: &mut World) -> Result<(), Error> {
        #[cfg(feature = "save")]
        {
            self.saver.check(&self.protocol)?;
            if let Some((save, start)) = self.restore.take() {
                return Ok(self.saver.restore(&self.protocol, world, &save, start)?);
            }
        }
        let (authority, cx) = world.as_authority_mut();
        authority.travel(cx, self.map.take(), &[])
    }
}

impl TestSettings for ServerBuilder {
    fn insecure_seed(self, seed: u64) -> Self {
        Self { entropy: Entropy::seeded(seed), ..self }
    }

    fn start_near_wrap(self) -> Self {
        Self { near_wrap: true, ..self }
    }
}

impl fmt::Debug for ServerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerBuilder").field("limits", &self.limits).finish_non_exhaustive()
    }
}
