//! Trying one carrier after the other, the same in a browser and natively.

use crate::platform::{Opener, Session};
use crate::server_url::ServerUrl;
use crate::status::Phase;
use crate::{Carrier, OPENING_DATAGRAM_BYTES, Status, WebError};
use parking_lot::Mutex;
use repnet_netcore::transport::{Address, Datagrams, Transport};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

/// How long the last carrier is given: as long as a connection is by default.
const LAST_PATIENCE: Duration = Duration::from_secs(10);

/// How a platform's session stands.
#[derive(Clone, Debug, Default)]
pub(crate) enum Progress {
    #[default]
    Opening,
    Open,
    /// It never opened.
    Failed(String),
    Lost(String),
}

enum Dial {
    /// The next datagram to send starts one.
    Idle,
    Trying(Carrier, Session),
    /// It is over, and the caller has yet to be told.
    Gone,
}

/// A client of a [web server](crate), in a browser or natively. It tries WebTransport, and then WebSocket.
pub struct WebClient {
    opener: Opener,
    settings: WebClientBuilder,
    dial: Dial,
    /// Until the first datagram is sent, a session that the server ends as idle is no failure.
    has_sent: bool,
    handle: WebClientHandle,
}

impl WebClient {
    /// Starts to open a session, and returns at once. The `url` is `https://host:port`, and for a
    /// self-signed server goes on with `#` and the hashes of its certificates, as its own `url` does.
    ///
    /// # Errors
    ///
    /// The URL is malformed. That the server cannot be reached is no error: the connection ends as
    /// timed out, and the [status](WebClientHandle::status) says why.
    pub fn connect(url: impl AsRef<str>) -> Result<Self, WebError> {
        Self::builder().connect(url)
    }

    /// Starts from the default settings.
    pub fn builder() -> WebClientBuilder {
        WebClientBuilder::default()
    }

    /// A way to ask for its status after a `Client` has taken it.
    pub fn handle(&self) -> WebClientHandle {
        self.handle.clone()
    }

    fn start_dial(&mut self) {
        self.handle.0.lock().failures.clear();
        self.try_carrier(self.settings.only.unwrap_or(Carrier::WebTransport));
    }

    fn try_carrier(&mut self, carrier: Carrier) {
        let patience =
            self.fallback(carrier).map_or(LAST_PATIENCE, |_| self.settings.fallback_after);
        self.enter(Dial::Trying(carrier, self.opener.open(carrier, patience)));
    }

    fn fallback(&self, from: Carrier) -> Option<Carrier> {
        (from == Carrier::WebTransport && self.settings.only.is_none())
            .then_some(Carrier::WebSocket)
    }

    fn enter(&mut self, dial: Dial) {
        self.handle.0.lock().phase = match dial {
            Dial::Trying(carrier, _) => Phase::Opening(carrier),
            Dial::Idle | Dial::Gone => Phase::Closed,
        };
        self.dial = dial;
    }

    fn follow(&mut self, carrier: Carrier, progress: Progress) {
        let (why, fallback) = match progress {
            Progress::Opening => return,
            Progress::Open => return self.handle.0.lock().phase = Phase::Open(carrier),
            Progress::Lost(_) if !self.has_sent => return self.enter(Dial::Idle),
            Progress::Lost(why) => (why, None),
            Progress::Failed(why) => (why, self.fallback(carrier)),
        };
        self.handle.0.lock().failures.push((carrier, why.replace(char::is_control, " ")));
        match fallback {
            Some(next) => self.try_carrier(next),
            None => self.enter(Dial::Gone),
        }
    }
}

fn server_address() -> Address {
    Address::from(0)
}

impl Transport for WebClient {
    fn send(&mut self, _: Duration, batch: &Datagrams) -> io::Result<usize> {
        for (_, datagram) in batch.iter().filter(|&(peer, _)| peer == server_address()) {
            self.has_sent = true;
            match &mut self.dial {
                Dial::Idle => self.start_dial(),
                Dial::Trying(_, session) => session.send(datagram),
                Dial::Gone => {}
            }
        }
        Ok(batch.len())
    }

    fn receive(&mut self, _: Duration, batch: &mut Datagrams) -> io::Result<()> {
        let Dial::Trying(carrier, session) = &mut self.dial else { return Ok(()) };
        // Asked first, so that no datagram can come between the last that is read and the end.
        let (carrier, progress) = (*carrier, session.progress());
        session.receive(server_address(), batch);
        if !batch.is_full() {
            self.follow(carrier, progress);
        }
        Ok(())
    }

    fn server(&self) -> Option<Address> {
        Some(server_address())
    }

    fn max_datagram_bytes(&self, _: Address) -> usize {
        match &self.dial {
            Dial::Trying(_, session) => session.max_datagram_bytes(),
            Dial::Idle | Dial::Gone => None,
        }
        .unwrap_or(OPENING_DATAGRAM_BYTES)
    }

    fn poll_gone(&mut self) -> Option<Address> {
        matches!(self.dial, Dial::Gone).then(|| {
            self.enter(Dial::Idle);
            server_address()
        })
    }

    #[cfg(not(target_arch = "wasm32"))]
    fn wait(&mut self, timeout: Duration) -> io::Result<()> {
        match &self.dial {
            Dial::Trying(_, session) => session.wait(timeout),
            Dial::Idle => std::thread::sleep(timeout.min(LAST_PATIENCE)),
            Dial::Gone => {}
        }
        Ok(())
    }

    fn connection_ended(&mut self, _: Address) {
        if let Phase::Opening(carrier) = self.handle.status().phase {
            let why = "it had not opened when the connection timed out";
            self.handle.0.lock().failures.push((carrier, why.into()));
        }
        self.enter(Dial::Idle);
    }
}

impl fmt::Debug for WebClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebClient").field("status", &self.handle.status()).finish_non_exhaustive()
    }
}

/// Says how a [`WebClient`] is connected.
#[derive(Clone, Debug)]
pub struct WebClientHandle(Arc<Mutex<Status>>);

impl WebClientHandle {
    /// As of the client's last `receive`.
    pub fn status(&self) -> Status {
        self.0.lock().clone()
    }
}

/// The settings of a [`WebClient`].
#[derive(Clone, Debug)]
#[must_use]
pub struct WebClientBuilder {
    only: Option<Carrier>,
    fallback_after: Duration,
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) roots: Option<std::path::PathBuf>,
}

impl Default for WebClientBuilder {
    fn default() -> Self {
        Self {
            only: None,
            fallback_after: Duration::from_secs(3),
            #[cfg(not(target_arch = "wasm32"))]
            roots: None,
        }
    }
}

impl WebClientBuilder {
    /// Tries no other carrier.
    pub fn only(mut self, carrier: impl Into<Option<Carrier>>) -> Self {
        self.only = carrier.into();
        self
    }

    /// How long WebTransport may stay without an answer, as where UDP is blocked, before WebSocket
    /// is tried: 3 s by default. Keep it well under the connection's timeout.
    pub fn fallback_after(mut self, patience: Duration) -> Self {
        self.fallback_after = patience;
        self
    }

    /// Trusts the authorities in this PEM file, in place of the system's.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn trusted_roots(mut self, pem_file: impl Into<std::path::PathBuf>) -> Self {
        self.roots = Some(pem_file.into());
        self
    }

    /// Like [`WebClient::connect`], with these settings.
    ///
    /// # Errors
    ///
    /// The URL is malformed, or the file of trusted roots cannot be used.
    pub fn connect(self, url: impl AsRef<str>) -> Result<WebClient, WebError> {
        let opener = Opener::new(ServerUrl::parse(url.as_ref())?, &self)?;
        let handle = WebClientHandle(Arc::default());
        let mut client =
            WebClient { opener, settings: self, dial: Dial::Idle, has_sent: false, handle };
        client.start_dial();
        Ok(client)
    }
}
