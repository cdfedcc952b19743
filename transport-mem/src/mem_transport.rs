use crate::address_book::{AddressBook, SERVER_NUMBER};
use crate::client::ClientEnd;
use crate::server::ServerEnd;
use crate::settings::Settings;
use crate::{InvalidSetting, Rebinder};
use repnet_netcore::transport::{Address, Datagrams, Transport};
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;
use std::{fmt, io};

/// One end of a network inside this process: its server, or one of its clients.
///
/// A datagram can be received as soon as it is sent, and each peer's arrive in order. When a
/// client's queue to the server is full, its `send` says so. When the queue to a client is full,
/// the server's datagrams to that client are lost, and those to the others go on.
pub struct MemTransport {
    book: Arc<AddressBook>,
    end: End,
}

enum End {
    Server(ServerEnd),
    Client(ClientEnd),
}

impl MemTransport {
    /// The server's end of a new network, with the default settings.
    pub fn listen() -> Self {
        Self::listen_with(Settings::default())
    }

    /// Starts from the default settings.
    pub fn builder() -> MemBuilder {
        MemBuilder::default()
    }

    fn listen_with(settings: Settings) -> Self {
        let book = Arc::new(AddressBook::new(settings));
        Self { end: End::Server(ServerEnd::new(book.clone())), book }
    }

    /// A handle that makes clients of this network's server.
    pub fn connector(&self) -> MemConnector {
        MemConnector { book: self.book.clone() }
    }

    /// The address that peers see this end at.
    pub fn address(&self) -> Address {
        match &self.end {
            End::Server(_) => SERVER_NUMBER.into(),
            End::Client(client) => client.number().into(),
        }
    }

    /// A handle that can move this client to a new address. `None` for the server.
    pub fn rebinder(&self) -> Option<Rebinder> {
        match &self.end {
            End::Server(_) => None,
            End::Client(client) => Some(client.rebinder()),
        }
    }
}

impl Transport for MemTransport {
    fn send(&mut self, _: Duration, batch: &Datagrams) -> io::Result<usize> {
        Ok(match &mut self.end {
            End::Server(server) => server.send(batch),
            End::Client(client) => client.send(batch),
        })
    }

    fn receive(&mut self, now: Duration, batch: &mut Datagrams) -> io::Result<()> {
        match &mut self.end {
            End::Server(server) => server.receive(now, batch),
            End::Client(client) => client.receive(batch),
        }
        Ok(())
    }

    fn server(&self) -> Option<Address> {
        matches!(self.end, End::Client(_)).then(|| SERVER_NUMBER.into())
    }

    fn max_datagram_bytes(&self, _: Address) -> usize {
        self.book.settings.max_datagram_bytes
    }

    fn poll_gone(&mut self) -> Option<Address> {
        match &mut self.end {
            End::Server(server) => server.poll_gone(),
            End::Client(client) => client.poll_gone(),
        }
    }

    fn wait(&mut self, timeout: Duration) -> io::Result<()> {
        match &mut self.end {
            // A browser has neither a clock for the deadline nor a way to block.
            _ if cfg!(target_arch = "wasm32") => {}
            End::Server(server) => server.wait(timeout),
            End::Client(client) => client.wait(timeout),
        }
        Ok(())
    }

    fn wake_on_arrival(&mut self, waker: &Waker) -> io::Result<bool> {
        let End::Server(server) = &mut self.end else { return Ok(false) };
        server.wake_on_arrival(waker);
        Ok(true)
    }
}

impl fmt::Debug for MemTransport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemTransport").field("address", &self.address()).finish_non_exhaustive()
    }
}

/// The settings of a listening [`MemTransport`], which its clients share.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct MemBuilder {
    settings: Settings,
}

impl MemBuilder {
    /// The largest datagram, from 1 to 65,535 bytes. A larger one is lost. The default is 1,200,
    /// and a connection needs 320.
    pub fn max_datagram_bytes(mut self, bytes: usize) -> Self {
        self.settings.max_datagram_bytes = bytes;
        self
    }

    /// How many runs each client's queues hold, from 1 to 65,536. The default is 64.
    ///
    /// A run is up to 64 datagrams that follow each other to one peer in one batch. Each step of
    /// depth costs every client 32 bytes, used or not.
    pub fn queue_depth(mut self, runs: usize) -> Self {
        self.settings.queue_depth = runs;
        self
    }

    /// Whether `poll_gone` names a peer that was dropped, once its last datagram has been read. By
    /// default a dropped peer just falls silent, as it does over UDP.
    pub fn report_gone(mut self, report: bool) -> Self {
        self.settings.report_gone = report;
        self
    }

    /// Opens the server's end.
    ///
    /// # Errors
    ///
    /// A setting is out of range.
    pub fn listen(self) -> Result<MemTransport, InvalidSetting> {
        self.settings.validate().map(|()| MemTransport::listen_with(self.settings))
    }
}

/// Makes clients of one [`MemTransport`] server, from any thread.
#[derive(Clone)]
pub struct MemConnector {
    book: Arc<AddressBook>,
}

impl MemConnector {
    /// A client at an address that was never used. If the server is gone, nothing answers it.
    pub fn connect(&self) -> MemTransport {
        self.connect_at(self.book.fresh_number())
    }

    /// A client at the address of an earlier one, like a process restarted on the same port. What
    /// the server sends there now goes to the new client. `None` if no client ever had `address`.
    pub fn connect_from(&self, address: Address) -> Option<MemTransport> {
        let number = address.to_number().filter(|&number| self.book.was_given_out(number))?;
        Some(self.connect_at(number))
    }

    fn connect_at(&self, number: u64) -> MemTransport {
        let end = End::Client(ClientEnd::new(self.book.clone(), number));
        MemTransport { book: self.book.clone(), end }
    }
}

impl fmt::Debug for MemConnector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemConnector").finish_non_exhaustive()
    }
}
