//! Unreliable datagrams between opaque addresses.

mod address;
mod datagrams;

pub mod conformance;

pub use address::Address;
pub use datagrams::Datagrams;

use std::io;
use std::net::IpAddr;
use std::time::Duration;

/// The largest datagram that repnet sends unless it is told otherwise, its own headers included.
pub const DEFAULT_DATAGRAM_BYTES: usize = 1200;

/// Moves datagrams, in batches and without blocking. It may lose, repeat and reorder them.
///
/// An error means that the transport as a whole has failed. Trouble with one peer is a lost
/// datagram, or is reported by [`poll_gone`](Self::poll_gone).
#[doc(alias = "NetDriver")]
pub trait Transport: MaybeSend + 'static {
    /// Sends the datagrams of `batch` in order, and returns how many it took. Fewer than all means
    /// that the transport is full for now.
    fn send(&mut self, now: Duration, batch: &Datagrams) -> io::Result<usize>;

    /// Appends what has arrived to `batch`, until nothing is left or the batch
    /// [is full](Datagrams::is_full).
    fn receive(&mut self, now: Duration, batch: &mut Datagrams) -> io::Result<()>;

    /// The server that this transport was opened towards. `None` if it only listens.
    fn server(&self) -> Option<Address>;

    /// The largest datagram that can go to `peer`.
    fn max_datagram_bytes(&self, peer: Address) -> usize {
        let _ = peer;
        DEFAULT_DATAGRAM_BYTES
    }

    /// A peer that the transport knows to be gone, such as one whose session closed.
    fn poll_gone(&mut self) -> Option<Address> {
        None
    }

    /// The IP address of `peer`, where it has one.
    fn ip(&self, peer: Address) -> Option<IpAddr> {
        let _ = peer;
        None
    }

    /// Blocks until a datagram may have arrived, for `timeout` at most. Returning early is always
    /// allowed, and the default returns at once.
    fn wait(&mut self, timeout: Duration) -> io::Result<()> {
        let _ = timeout;
        Ok(())
    }
}

/// `Send`, except on wasm32, where a browser's objects are not.
#[cfg(not(target_arch = "wasm32"))]
pub trait MaybeSend: Send {}
#[cfg(not(target_arch = "wasm32"))]
impl<T: Send + ?Sized> MaybeSend for T {}

/// `Send`, except on wasm32, where a browser's objects are not.
#[cfg(target_arch = "wasm32")]
pub trait MaybeSend {}
#[cfg(target_arch = "wasm32")]
impl<T: ?Sized> MaybeSend for T {}

impl Transport for Box<dyn Transport> {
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

    fn poll_gone(&mut self) -> Option<Address> {
        (**self).poll_gone()
    }

    fn ip(&self, peer: Address) -> Option<IpAddr> {
        (**self).ip(peer)
    }

    fn wait(&mut self, timeout: Duration) -> io::Result<()> {
        (**self).wait(timeout)
    }
}
