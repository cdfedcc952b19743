//! Sending, with one system call for each run of datagrams that the kernel can split itself (GSO).

use crate::route::Route;
use crate::socket::Socket;
use quinn_udp::Transmit;
use repnet_netcore::transport::Datagrams;
use std::io::{self, ErrorKind};

/// What one IPv4 packet can carry, which is how the kernel holds a run before it splits it.
const RUN_BYTES: usize = 65_507;

#[derive(Debug)]
pub(crate) struct Sender {
    /// Kept apart from quinn-udp's figure, which falls to 1 for good after any `EINVAL`. A stranger
    /// could cause one, by making us answer from a broadcast address.
    max_segments: usize,
    /// Datagrams that the system has refused.
    pub(crate) errors: u64,
}

impl Sender {
    pub(crate) fn new(socket: &Socket, offloads: bool) -> Self {
        Self { max_segments: if offloads { socket.max_segments() } else { 1 }, errors: 0 }
    }

    /// Returns how many datagrams were sent or lost before the socket was full.
    pub(crate) fn send(&mut self, socket: &Socket, batch: &Datagrams) -> usize {
        let mut next = 0;
        while let Some((peer, first)) = batch.get(next) {
            let count = run_length(batch, next, self.max_segments);
            let run = batch.joined(next..next + count).expect("a run lies inside its batch");
            let done = match Route::from_address(peer) {
                Some(route) => self.send_run(socket, route, run, first.len(), count),
                None => count,
            };
            next += done;
            if done < count {
                break;
            }
        }
        next
    }

    /// Any error but a full socket concerns this peer alone, and so is just a loss, which is counted.
    fn send_run(
        &mut self,
        socket: &Socket,
        route: Route,
        run: &[u8],
        segment_bytes: usize,
        count: usize,
    ) -> usize {
        match transmit(socket, route, run, (count > 1).then_some(segment_bytes)) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return 0,
            Err(_) if count > 1 => {}
            result => {
                self.errors += u64::from(result.is_err());
                return count;
            }
        }
        let errors_before = self.errors;
        for (done, datagram) in run.chunks(segment_bytes).enumerate() {
            match transmit(socket, route, datagram, None) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => return done,
                result => self.errors += u64::from(result.is_err()),
            }
        }
        if self.errors == errors_before {
            // The peer is fine, so it may be that the device cannot segment. On Windows quinn-udp never finds that out.
            self.max_segments = if cfg!(windows) { 1 } else { socket.max_segments() };
        }
        count
    }
}

fn transmit(
    socket: &Socket,
    route: Route,
    contents: &[u8],
    segment_size: Option<usize>,
) -> io::Result<()> {
    let (destination, src_ip) = (route.peer, route.local);
    socket.send(&Transmit { destination, ecn: None, contents, segment_size, src_ip })
}

/// How many datagrams from `start` on go to one peer and have one size, but for a shorter last.
fn run_length(batch: &Datagrams, start: usize, max_segments: usize) -> usize {
    let Some((peer, first)) = batch.get(start) else { return 0 };
    let most = max_segments.min(RUN_BYTES / first.len().max(1));
    let mut count = 1;
    while count < most
        && let Some((to, datagram)) = batch.get(start + count)
        && to == peer
        && (1..=first.len()).contains(&datagram.len())
    {
        count += 1;
        if datagram.len() < first.len() {
            break;
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_run(datagrams: &[(u64, usize)], max_segments: usize) -> usize {
        let mut batch = Datagrams::new();
        datagrams.iter().for_each(|&(peer, len)| batch.push(peer.into(), &vec![0; len]));
        run_length(&batch, 0, max_segments)
    }

    #[test]
    fn a_run_ends_where_the_kernel_could_not_split_it() {
        assert_eq!(first_run(&[(1, 9), (1, 9), (1, 4), (1, 4)], 64), 3);
        assert_eq!(first_run(&[(1, 9), (1, 10)], 64), 1);
        assert_eq!(first_run(&[(1, 9), (2, 9)], 64), 1);
        assert_eq!(first_run(&[(1, 9), (1, 0)], 64), 1);
        assert_eq!(first_run(&[(1, 0), (1, 0)], 64), 1);
        assert_eq!(first_run(&[(1, 9); 100], 64), 64);
        assert_eq!(first_run(&[(1, 9); 100], 1), 1);
        assert_eq!(first_run(&[(1, 1200); 100], 64), 54);
        assert_eq!(first_run(&[(1, 70_000); 2], 64), 1);
    }
}
