use super::Client;
use super::exchange::Exchange;
use crate::hooks::TestSettings;
use crate::limits::check_budget;
use crate::replica::Replica;
use crate::session::{Backoff, Session};
use crate::world::Side;
use crate::{ClockConfig, Error, Limits, Protocol, ResumeSecret, World};
use repnet_netcore::link::DEFAULT_BUDGET_BYTES_PER_SECOND;
use repnet_netcore::secure::token::ConnectToken;
use repnet_netcore::secure::{Dialer, Entropy, PublicKey};
use repnet_netcore::transport::Transport;
use std::{fmt, io};

/// Sets up a [`Client`].
#[must_use]
pub struct ClientBuilder {
    protocol: Protocol,
    login_data: Vec<u8>,
    token: Option<Vec<u8>>,
    pin: Option<PublicKey>,
    secret: Option<ResumeSecret>,
    retries: bool,
    limits: Limits,
    budget_bytes_per_second: Option<u32>,
    entropy: Entropy,
    near_wrap: bool,
    clock: ClockConfig,
}

impl ClientBuilder {
    pub(super) fn new(protocol: &Protocol) -> Self {
        Self {
            protocol: protocol.clone(),
            login_data: Vec::new(),
            token: None,
            pin: None,
            secret: None,
            retries: false,
            limits: Limits::default(),
            budget_bytes_per_second: Some(DEFAULT_BUDGET_BYTES_PER_SECOND),
            entropy: Entropy::os(),
            near_wrap: false,
            clock: ClockConfig::default(),
        }
    }

    /// What the first player tells the server about itself, such as a name. It is sent encrypted,
    /// after the [pin](Self::pin) has been checked.
    pub fn login(self, data: impl AsRef<[u8]>) -> Self {
        Self { login_data: data.as_ref().into(), ..self }
    }

    /// Accepts only the server that holds this key. A client that pins none is safe from
    /// eavesdroppers, but not from an impostor on the path.
    pub fn pin(self, key: PublicKey) -> Self {
        Self { pin: Some(key), ..self }
    }

    /// Logs in with a connect token, and pins the server key that it names.
    pub fn token(self, token: &ConnectToken) -> Self {
        Self { token: Some(token.sealed().into()), ..self }.pin(token.server_key())
    }

    /// Sets the margins of its clock, for a network that loses much more than 5% of its packets.
    pub fn clock(self, clock: ClockConfig) -> Self {
        Self { clock, ..self }
    }

    /// Resumes as the players of an earlier client, in place of logging in. Each gets an
    /// [`Event::Resumed`](crate::Event::Resumed). Only a server that was restored from a save meanwhile
    /// is sent the [login data](Self::login), for each of them.
    pub fn resume(self, secret: ResumeSecret) -> Self {
        Self { secret: Some(secret), ..self }
    }

    /// Tries to resume by itself when its link is lost, with growing pauses, for as long as the
    /// server keeps its players.
    pub fn retry(self) -> Self {
        Self { retries: true, ..self }
    }

    /// Replaces the default limits. Use the server's.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// The most that it sends: 100,000 B/s by default, and less under congestion. `None` turns both
    /// the budget and congestion control off.
    pub fn budget(self, bytes_per_second: impl Into<Option<u32>>) -> Self {
        Self { budget_bytes_per_second: bytes_per_second.into(), ..self }
    }

    /// Makes the client. It dials the transport's server with its first [`send`](Client::send), and
    /// the game hears how that went from [`Event::Joined`](crate::Event::Joined) or
    /// [`Event::Left`](crate::Event::Left).
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSetting`], [`Error::OverLimit`] for too much login data, or [`Error::Io`] if
    /// the system has no randomness to give.
    pub fn connect(self, transport: impl Transport) -> Result<Client, Error> {
        self.limits.check()?;
        check_budget(self.budget_bytes_per_second)?;
        let link = self.limits.client_link(self.protocol.0.calls.lanes());
        let link = link
            .budget_bytes_per_second(self.budget_bytes_per_second)
            .start_near_wrap(self.near_wrap);
        let mut stagger = [0];
        self.entropy.fill(&mut stagger).map_err(io::Error::other)?;
        let dialer = Dialer::with_entropy(Box::new(transport), link, self.pin, self.entropy);

        let cx = self.protocol.context(self.limits, false);
        let backoff = self.retries.then(|| Backoff::new(f64::from(stagger[0]) / 255.0));
        let secret = self.secret.map(|secret| secret.0);
        let mut session = Session::new(secret, backoff);
        if secret.is_some() {
            session.inherit_login(&self.login_data, &cx.limits)?;
        }
        let mut replica = Replica::new(&cx, session);
        replica.time_mut().set_clock_config(self.clock);
        if secret.is_none() {
            replica.add_seat(&cx, &self.login_data, self.token)?;
        }
        Ok(Client {
            dialer: dialer.map_err(Error::setting)?,
            exchange: Exchange::new(&self.protocol, &cx.limits),
            profiler: None,
            #[cfg(feature = "replay")]
            tape: Default::default(),
            world: World::new(cx, Side::Client(replica.into()), self.protocol.0.calls.clone()),
            protocol: self.protocol,
        })
    }
}

impl TestSettings for ClientBuilder {
    fn insecure_seed(self, seed: u64) -> Self {
        Self { entropy: Entropy::seeded(seed), ..self }
    }

    fn start_near_wrap(self) -> Self {
        Self { near_wrap: true, ..self }
    }
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder").field("limits", &self.limits).finish_non_exhaustive()
    }
}
