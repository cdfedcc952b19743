//! Receiving, many datagrams to a system call.

use crate::route::Route;
use crate::socket::Socket;
use quinn_udp::{BATCH_SIZE, RecvMeta};
use repnet_netcore::transport::Datagrams;
use std::cell::Cell;
use std::io::{self, ErrorKind, IoSliceMut};
use std::net::SocketAddr;

/// Larger ones are ignored, so that strangers cannot make a batch hold 64 KiB a datagram.
pub(crate) const LARGEST_DATAGRAM_BYTES: usize = 9000;

/// The kernel joins up to 64 KiB of datagrams (GRO). The extra cache line keeps the slots from all
/// starting in one cache set.
const SLOT_BYTES: usize = (1 << 16) + 64;

/// Ends a call under a flood of what never fills the batch: errors and ignored datagrams.
const MAX_READS: usize = 1024 / BATCH_SIZE;

thread_local! {
    /// Holds nothing between calls, so a thread's transports share it. Pages that the kernel never
    /// writes to never become resident.
    static SLOTS: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Reads into `batch`, from `only_from` alone if it is given. Returns whether nothing is left.
pub(crate) fn receive(
    socket: &Socket,
    only_from: Option<SocketAddr>,
    batch: &mut Datagrams,
) -> io::Result<bool> {
    // Both accesses fail only while the thread ends, and then the buffer serves this call alone.
    let mut buffer = SLOTS.try_with(Cell::take).unwrap_or_default();
    if buffer.is_empty() {
        buffer = vec![0; BATCH_SIZE * SLOT_BYTES];
    }
    let result = receive_through(&mut buffer, socket, only_from, batch);
    let _ = SLOTS.try_with(|slots| slots.set(buffer));
    result
}

fn receive_through(
    buffer: &mut [u8],
    socket: &Socket,
    only_from: Option<SocketAddr>,
    batch: &mut Datagrams,
) -> io::Result<bool> {
    let mut chunks = buffer.chunks_exact_mut(SLOT_BYTES);
    let mut slots: [_; BATCH_SIZE] =
        std::array::from_fn(|_| IoSliceMut::new(chunks.next().unwrap_or_default()));
    let mut metas = [RecvMeta::default(); BATCH_SIZE];
    for _ in 0..MAX_READS {
        if batch.is_full() {
            break;
        }
        let count = match socket.receive(&mut slots, &mut metas) {
            Ok(count) => count,
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(true),
            Err(error) if concerns_one_peer(&error) => continue,
            Err(error) => {
                let message = format!("cannot receive on {}: {error}", socket.local);
                return Err(io::Error::new(error.kind(), message));
            }
        };
        for (slot, meta) in slots.iter().zip(&metas[..count]) {
            if let Some(route) = route_of(meta, socket.local, only_from) {
                let peer = route.to_address();
                let datagrams = slot[..meta.len].chunks(meta.stride.max(1));
                datagrams.for_each(|datagram| batch.push(peer, datagram));
            }
        }
        if socket.short_read_drains() && count < BATCH_SIZE {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The way back to the sender. `None` if what it sent is to be ignored.
fn route_of(meta: &RecvMeta, bound: SocketAddr, only_from: Option<SocketAddr>) -> Option<Route> {
    if meta.stride > LARGEST_DATAGRAM_BYTES || meta.addr.port() == 0 {
        return None;
    }
    if let Some(server) = only_from {
        let is_server = (meta.addr.ip(), meta.addr.port()) == (server.ip(), server.port());
        return is_server.then_some(Route { peer: server, local: None });
    }
    Some(Route { peer: meta.addr, local: meta.dst_ip.filter(|_| bound.ip().is_unspecified()) })
}

/// Whether the error is about one datagram, or is the echo of an earlier send to one peer.
fn concerns_one_peer(error: &io::Error) -> bool {
    const WSAEMSGSIZE: i32 = 10040;
    const WSAENETRESET: i32 = 10052;
    // Windows' 10054 is `ConnectionReset`.
    matches!(
        error.kind(),
        ErrorKind::ConnectionReset
            | ErrorKind::ConnectionRefused
            | ErrorKind::HostUnreachable
            | ErrorKind::NetworkUnreachable
            | ErrorKind::Interrupted
    ) || cfg!(windows) && matches!(error.raw_os_error(), Some(WSAEMSGSIZE | WSAENETRESET))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_goes_on_after_a_reset_from_one_peer() {
        let socket = Socket::bind("127.0.0.1:0".parse().unwrap(), 1 << 16).unwrap();
        let peer = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        // Connected, the socket hears of refusals on every system, as any does on Windows.
        socket.io.connect(peer.local_addr().unwrap()).unwrap();
        peer.send_to(b"last words", socket.local).unwrap();
        drop(peer);
        socket.io.send(b"anyone?").unwrap();

        let mut batch = Datagrams::new();
        for _ in 0..100_000 {
            receive(&socket, None, &mut batch).unwrap();
            if !batch.is_empty() {
                break;
            }
        }
        assert_eq!(batch.get(0).unwrap().1, b"last words");
    }
}
