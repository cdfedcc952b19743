//! Sessions that run as tasks on a thread of their own, behind bounded queues.

mod backlog;
pub(crate) mod client;
mod pem;
mod reactor;
pub(crate) mod server;
mod trust;
mod web_socket;
mod web_transport;

use bytes::Bytes;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use tokio::sync::mpsc;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};

/// A peer that sends a larger one is ignored, or on a WebSocket cut off.
const LARGEST_DATAGRAM_BYTES: usize = 2048;
/// How many datagrams can wait for a session's task. Any more are lost.
const MOST_UNSENT: usize = 512;
/// Time for a session's last datagrams to leave.
const LINGER: Duration = Duration::from_millis(500);

#[allow(
    deprecated,
    reason = "it has no post-quantum key exchange, and neither has the link inside"
)]
fn crypto() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}

/// The game's end of the queue of datagrams to a session's task. Dropping it ends the session.
struct Outlet {
    unsent: mpsc::Sender<Bytes>,
    max_datagram_bytes: Arc<AtomicUsize>,
}

/// The task's end of an [`Outlet`].
struct Supply {
    unsent: mpsc::Receiver<Bytes>,
    max_datagram_bytes: Arc<AtomicUsize>,
}

fn outlet() -> (Outlet, Supply) {
    let (sender, receiver) = mpsc::channel(MOST_UNSENT);
    let size = Arc::new(AtomicUsize::new(crate::OPENING_DATAGRAM_BYTES));
    let outlet = Outlet { unsent: sender, max_datagram_bytes: size.clone() };
    (outlet, Supply { unsent: receiver, max_datagram_bytes: size })
}

impl Outlet {
    /// Returns whether there was room.
    fn send(&self, datagram: &[u8]) -> bool {
        datagram.len() <= LARGEST_DATAGRAM_BYTES
            && self.unsent.try_send(Bytes::copy_from_slice(datagram)).is_ok()
    }

    fn max_datagram_bytes(&self) -> usize {
        self.max_datagram_bytes.load(Relaxed)
    }
}

/// Why a session did not open, or has ended.
#[derive(Debug, thiserror::Error)]
enum Ending {
    #[error("its connection has ended")]
    Finished,
    #[error("no answer within {} s", .0.as_secs_f64())]
    NoAnswer(Duration),
    #[error("nothing has crossed it for {} s", .0.as_secs_f64())]
    Idle(Duration),
    #[error("the server says: {0}")]
    Told(String),
    #[error("{0}")]
    Broken(String),
}

impl Ending {
    fn broken(cause: impl ToString) -> Self {
        Self::Broken(cause.to_string())
    }
}

/// Gives a step of a session that is open this long.
async fn unless_idle<T>(limit: Duration, step: impl Future<Output = T>) -> Result<T, Ending> {
    tokio::time::timeout(limit, step).await.map_err(|_| Ending::Idle(limit))
}

/// Gives a session this long to open.
async fn with_patience<T>(
    patience: Duration,
    opening: impl Future<Output = Result<T, Ending>>,
) -> Result<T, Ending> {
    tokio::time::timeout(patience, opening).await.unwrap_or(Err(Ending::NoAnswer(patience)))
}
