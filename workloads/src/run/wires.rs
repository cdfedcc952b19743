//! Opening the transports of a run.

use super::Wire;
use repnet::Error;
use repnet::transport::{Direction, MemTransport, Transport};
use std::io;
use std::time::{Duration, Instant};

const NAP: Duration = Duration::from_micros(500);
/// What has not arrived on loopback by then is lost.
const LOST_AFTER: Duration = Duration::from_millis(500);

pub(super) struct Wires {
    /// The server's.
    pub(super) transport: Box<dyn Transport>,
    pub(super) dial: Box<dyn Fn() -> io::Result<Box<dyn Transport>>>,
    pub(super) courier: Option<Courier>,
}

impl Wires {
    pub(super) fn open(wire: Wire) -> io::Result<Self> {
        match wire {
            Wire::Mem => {
                let server = MemTransport::listen();
                let connector = server.connector();
                Ok(Self::new(server, move || Ok(connector.connect())))
            }
            #[cfg(target_arch = "wasm32")]
            Wire::Udp | Wire::Web => Err(io::ErrorKind::Unsupported.into()),
            #[cfg(not(target_arch = "wasm32"))]
            Wire::Udp => {
                let server = repnet::transport::UdpTransport::bind("127.0.0.1:0")?;
                let address = server.local_addr();
                Ok(Self::new(server, move || {
                    Ok(repnet::transport::UdpTransport::connect(address)?)
                }))
            }
            #[cfg(not(target_arch = "wasm32"))]
            Wire::Web => Self::web(),
        }
    }

    fn new<T: Transport>(
        server: impl Transport,
        dial: impl Fn() -> io::Result<T> + 'static,
    ) -> Self {
        let dial = Box::new(move || Ok(Box::new(dial()?) as _));
        Self { transport: Box::new(server), dial, courier: None }
    }

    #[cfg(not(target_arch = "wasm32"))]
    fn web() -> io::Result<Self> {
        use repnet_transport_web::{Carrier, WebClient, WebServer};
        // The sessions keep real time, in which a large world takes a while to check.
        let server = WebServer::builder().idle_timeout(Duration::MAX).bind("127.0.0.1:0")?;
        let (url, handle) = (server.url(), server.handle());
        let dial = move || {
            let mut client = WebClient::builder().only(Carrier::WebTransport).connect(&url)?;
            while client.handle().status().is_opening() {
                client.wait(NAP)?;
                client.receive(Duration::ZERO, &mut Default::default())?;
            }
            let status = client.handle().status();
            status.carrier().map(|_| client).ok_or_else(|| io::Error::other(status.to_string()))
        };
        let count_at_server = Box::new(move |direction| match direction {
            Direction::Incoming => handle.stats().datagrams_sent,
            Direction::Outgoing => handle.stats().datagrams_received,
        });
        Ok(Self {
            courier: Some(Courier { count_at_server, lost: [0; 2] }),
            ..Self::new(server, dial)
        })
    }
}

/// Knows how many datagrams a transport's own threads have yet to deliver. Directions are the clients'.
pub(super) struct Courier {
    count_at_server: Box<dyn Fn(Direction) -> u64>,
    lost: [u64; 2],
}

impl Courier {
    /// Sleeps until both ends have counted as many, and returns for how long.
    pub(super) fn wait(
        &mut self,
        direction: Direction,
        mut count_at_clients: impl FnMut() -> Result<u64, Error>,
    ) -> Result<Duration, Error> {
        let (lost, mut slept) =
            (&mut self.lost[usize::from(direction == Direction::Incoming)], Duration::ZERO);
        loop {
            let missing = count_at_clients()?.abs_diff((self.count_at_server)(direction));
            if missing <= *lost || slept > LOST_AFTER {
                *lost = missing;
                return Ok(slept);
            }
            let start = Instant::now();
            std::thread::sleep(NAP);
            slept += start.elapsed();
        }
    }
}
