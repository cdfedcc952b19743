//! Unreliable datagrams between opaque addresses.

mod address;
mod datagrams;

pub mod conformance;

pub use address::{Address, network_of};
pub use datagrams::Datagrams;

use std::io;
use std::net::IpAddr;
use std::task::Waker;
use std::time::Duration;

/// The largest datagram that repnet sends unless it is told otherwise, its own headers included.
pub const DEFAULT_DATAGRAM_BYTES: usize = 1200;

/// Room for a link's headers and its longest close frame.
pub(crate) const MIN_DATAGRAM_BYTES: usize = 320;

/// Moves datagrams, in batches and without blocking. It may lose, repeat and reorder them.
///
/// Handshake, encryption, acks, resends, timeouts and congestion control all lie above it. Three
/// methods are required, and any that a later release adds will have a default. Test an
/// implementation with [`conformance::check`].
///
/// Each `now` is the time that the game passed in, for a transport that has timers of its own.
/// It counts from any fixed moment, and may be virtual, jump or go backwards.
///
/// # Transports with sessions
///
/// Over WebTransport, Steam or a relay:
///
/// - Give each session a number that is never used again, and make that its [`Address`]. On a
///   client, keep one address for the server.
/// - Drop what is sent while a session is opening. The handshake repeats itself.
/// - Name a session that has closed in [`poll_gone`](Self::poll_gone). When a client sends to its
///   server after that, it is dialling again, so open a new session.
/// - Close a session when [its connection has ended](Self::connection_ended). Close one too that has been
///   silent for longer than a connection's timeout, since a stranger's may never have carried any.
/// - If the library underneath is asynchronous, run it elsewhere and put bounded queues between.
///
/// # A whole transport
///
/// This one is its own peer.
///
/// ```
/// use repnet_netcore::transport::{Address, Datagrams, Transport};
/// use std::{collections::VecDeque, io, time::Duration};
///
/// #[derive(Default)]
/// struct Mirror(VecDeque<(Address, Vec<u8>)>);
///
/// impl Transport for Mirror {
///     fn send(&mut self, _now: Duration, batch: &Datagrams) -> io::Result<usize> {
///         let taken = batch.len().min(1000 - self.0.len());
///         self.0.extend(batch.iter().take(taken).map(|(peer, bytes)| (peer, bytes.to_vec())));
///         Ok(taken)
///     }
///
///     fn receive(&mut self, _now: Duration, batch: &mut Datagrams) -> io::Result<()> {
///         while !batch.is_full() {
///             let Some((peer, bytes)) = self.0.pop_front() else { break };
///             batch.push(peer, &bytes);
///         }
///         Ok(())
///     }
///
///     fn server(&self) -> Option<Address> {
///         Some(Address::from(1))
///     }
/// }
///
/// let (mut mirror, mut sent, mut arrived) = (Mirror::default(), Datagrams::new(), Datagrams::new());
/// sent.push(Address::from(1), b"hello");
/// mirror.send(Duration::ZERO, &sent)?;
/// mirror.receive(Duration::ZERO, &mut arrived)?;
/// assert_eq!(arrived.get(0), sent.get(0));
/// # Ok::<(), io::Error>(())
/// ```
#[doc(alias = "NetDriver")]
pub trait Transport: MaybeSend + 'static {
    /// Sends the datagrams of `batch` in order, and returns how many it took. Fewer than all means
    /// that the transport is full for now, and the rest may be offered again.
    ///
    /// A datagram for a peer that is unknown, gone or slow counts as taken, and is lost, so that it
    /// holds up no other peer. A batch may be empty, but none of repnet's datagrams is.
    ///
    /// # Errors
    ///
    /// Only if the transport as a whole has failed.
    fn send(&mut self, now: Duration, batch: &Datagrams) -> io::Result<usize>;

    /// Appends what has arrived to `batch`, until nothing is left or the batch
    /// [is full](Datagrams::is_full). It may finish what one read gave, past that point.
    ///
    /// # Errors
    ///
    /// Only if the transport as a whole has failed. Trouble with one peer is a lost datagram, or
    /// is reported by [`poll_gone`](Self::poll_gone).
    fn receive(&mut self, now: Duration, batch: &mut Datagrams) -> io::Result<()>;

    /// The server that this transport was opened towards. `None` if it only listens.
    fn server(&self) -> Option<Address>;

    /// The largest datagram that can go to `peer`: 1,200 bytes by default, and at least 320.
    ///
    /// The answer may change at any time. It is asked for often, and before a session has opened.
    fn max_datagram_bytes(&self, peer: Address) -> usize {
        let _ = peer;
        DEFAULT_DATAGRAM_BYTES
    }

    /// How many datagrams it has taken that the system then refused to send, as for want of a route.
    fn send_errors(&self) -> u64 {
        0
    }

    /// The next peer that the transport knows to be gone, which ends its connection without the
    /// wait for a timeout. Name each once, after its last datagram has been received.
    fn poll_gone(&mut self) -> Option<Address> {
        None
    }

    /// The IP address of `peer`, where it has one. A server shares its handshakes out by it, and
    /// shows it to the game, so do not give that of a relay.
    fn ip(&self, peer: Address) -> Option<IpAddr> {
        let _ = peer;
        None
    }

    /// Blocks until a datagram may have arrived, for `timeout` at most, which may be as long as
    /// [`Duration::MAX`]. Returning early is always allowed, and the default returns at once.
    ///
    /// # Errors
    ///
    /// Only if the transport as a whole has failed.
    fn wait(&mut self, timeout: Duration) -> io::Result<()> {
        let _ = timeout;
        Ok(())
    }

    /// Has `waker` woken when a datagram may have arrived, at once if one has already. That lets a server
    /// wait on several transports together. It replaces any earlier waker, and need only be woken once.
    ///
    /// Returns false if it cannot, as the default does. The transports then take turns to [`wait`](Self::wait).
    ///
    /// # Errors
    ///
    /// Only if the transport as a whole has failed.
    fn wake_on_arrival(&mut self, waker: &Waker) -> io::Result<bool> {
        let _ = waker;
        Ok(false)
    }

    /// Says that the connection with `peer` has ended or has moved elsewhere, and that `send` was
    /// offered its last datagram. The peer may be one that is gone already.
    ///
    /// A client that sends after this is dialling again, or is answering a late datagram from its
    /// server. After such an answer, this is called again.
    fn connection_ended(&mut self, peer: Address) {
        let _ = peer;
    }

    /// What the inspector calls the way to `peer`. It is not promised.
    #[doc(hidden)]
    fn inspected_name(&self, peer: Address) -> &'static str {
        let _ = peer;
        std::any::type_name::<Self>()
    }
}

/// `Send`, except on wasm32, where a browser's objects are not. Every such type has it already.
#[cfg(not(target_arch = "wasm32"))]
pub trait MaybeSend: Send {}
#[cfg(not(target_arch = "wasm32"))]
impl<T: Send + ?Sized> MaybeSend for T {}

/// `Send`, except on wasm32, where a browser's objects are not. Every such type has it already.
#[cfg(target_arch = "wasm32")]
pub trait MaybeSend {}
#[cfg(target_arch = "wasm32")]
impl<T: ?Sized> MaybeSend for T {}

/// For a transport that is chosen at run time.
impl<T: Transport + ?Sized> Transport for Box<T> {
    fn send(&mut self, now: Duration, batch: &Datagrams) -> io::Result<usize> {
        (**self).send(now, batch)
    }

    fn receive(&mut self, now: Duration, batch: &mut Datagrams) -> io::Result<()> {
        (**self).receive(now, batch)
    }

    fn server(&self) -> Option<Address> {
        (**self).server()
    }

    fn max_datagram_bytes(&self, peer: Address) -> usize {
        (**self).max_datagram_bytes(peer)
    }

    fn send_errors(&self) -> u64 {
        (**self).send_errors()
    }

    fn poll_gone(&mut self) -> Option<Address> {
        (**self).poll_gone()
    }

    fn ip(&self, peer: Address) -> Option<IpAddr> {
        (**self).ip(peer)
    }

    fn wait(&mut self, timeout: Duration) -> io::Result<()> {
        (**self).wait(timeout)
    }

    fn wake_on_arrival(&mut self, waker: &Waker) -> io::Result<bool> {
        (**self).wake_on_arrival(waker)
    }

    fn connection_ended(&mut self, peer: Address) {
        (**self).connection_ended(peer);
    }

    fn inspected_name(&self, peer: Address) -> &'static str {
        (**self).inspected_name(peer)
    }
}
