use crate::error::InspectorError;
use crate::http::{self, Patience, Site};
use crate::live::{Live, Namer, Roster};
use crate::question::Request;
use crate::recorded;
use repnet::replay::Replay;
use repnet::{PlayerRef, Server};
use std::io::{Read, Seek};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::mpsc::Receiver;
use std::time::Duration;
use std::{fmt, thread};

const DEFAULT_PORT: u16 = 7780;
const FOR_A_TICK: Patience =
    Patience { time: Duration::from_secs(5), complaint: "the server is not ticking" };
const FOR_A_SEEK: Patience =
    Patience { time: Duration::from_secs(25), complaint: "the replay is still seeking" };

/// Sets up the web page of a server. The page runs on a thread of its own.
#[must_use = "it does nothing until it is attached to a server"]
pub struct Inspector {
    address: String,
    hosts: Vec<String>,
    namer: Option<Namer>,
}

/// Where an inspector listens. It displays as the URL to open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page(SocketAddr);

/// A replay that is being shown. Dropping it closes the page.
#[derive(Debug)]
#[must_use = "the page closes when this is dropped"]
pub struct ShownReplay {
    page: Page,
    _site: Site,
}

impl Inspector {
    /// One that will listen on 127.0.0.1:7780.
    pub fn new() -> Self {
        Self::at(DEFAULT_PORT)
    }

    /// One that will listen on `host:port`, or on loopback if it is given only a port. Port 0 takes
    /// a free one. Whoever can reach the address can read the whole world.
    pub fn at(address: impl fmt::Display) -> Self {
        Self { address: address.to_string(), hosts: Vec::new(), namer: None }
    }

    /// Also answers requests for `name` or `name:port`, as from a tunnel, a proxy or a DNS name.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Replaces how players are named. By default that is a text field called `name` on the player
    /// state, or else the player's id. Login data may be a password, so it is shown only if `name`
    /// returns it.
    pub fn name_players(
        mut self,
        name: impl FnMut(PlayerRef<'_>) -> String + Send + 'static,
    ) -> Self {
        self.namer = Some(Box::new(name));
        self
    }

    /// Shows `server` until that is dropped. If the server has no clock, it is lent the system's.
    ///
    /// # Errors
    ///
    /// [`InspectorError::Listen`], [`InspectorError::BadHost`] or [`InspectorError::Thread`].
    pub fn attach(self, server: &mut Server) -> Result<Page, InspectorError> {
        let (page, site, requests) = self.open(FOR_A_TICK)?;
        let mut live = Live::new(server, requests, Roster::new(self.namer));
        server.after_each_send(move |server| {
            let _closes_with_the_server = &site;
            live.watch(server);
        });
        Ok(page)
    }

    /// Shows a replay, with a time slider. It has no connections, so no relevancy and no charts, and
    /// its players are named by their `name` field alone.
    ///
    /// # Errors
    ///
    /// [`InspectorError::Listen`], [`InspectorError::BadHost`] or [`InspectorError::Thread`].
    pub fn show_replay(
        self,
        replay: Replay<impl Read + Seek + Send + 'static>,
    ) -> Result<ShownReplay, InspectorError> {
        let (page, _site, requests) = self.open(FOR_A_SEEK)?;
        let reader = thread::Builder::new().name("repnet-replay".into());
        reader.spawn(move || recorded::serve(replay, &requests)).map_err(InspectorError::Thread)?;
        Ok(ShownReplay { page, _site })
    }

    fn open(&self, patience: Patience) -> Result<(Page, Site, Receiver<Request>), InspectorError> {
        let failed = |cause| InspectorError::Listen { address: self.address.clone(), cause };
        let port = self.address.strip_prefix(':').unwrap_or(&self.address).parse::<u16>();
        let listener = match port {
            Ok(port) => TcpListener::bind((Ipv4Addr::LOCALHOST, port)),
            Err(_) => TcpListener::bind(&self.address),
        };
        let listener = listener.map_err(failed)?;
        let page = Page(listener.local_addr().map_err(failed)?);
        let hosts = http::Hosts::new(&self.address, &self.hosts)?;
        let (site, requests) =
            http::start(listener, hosts, patience).map_err(InspectorError::Thread)?;
        Ok((page, site, requests))
    }
}

impl Default for Inspector {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Inspector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut inspector = f.debug_struct("Inspector");
        inspector.field("address", &self.address).field("hosts", &self.hosts);
        inspector.finish_non_exhaustive()
    }
}

impl ShownReplay {
    /// Where it is shown.
    pub fn page(&self) -> &Page {
        &self.page
    }
}

impl Page {
    /// The address that it is bound to.
    pub fn local_addr(&self) -> SocketAddr {
        self.0
    }

    /// Whether only this machine can reach it.
    pub fn is_private(&self) -> bool {
        self.0.ip().to_canonical().is_loopback()
    }
}

impl fmt::Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.ip().is_unspecified() {
            true => write!(f, "http://localhost:{}/", self.0.port()),
            false => write!(f, "http://{}/", self.0),
        }
    }
}
