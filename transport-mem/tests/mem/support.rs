use repnet_netcore::transport::{Address, Datagrams, Transport};
use repnet_transport_mem::{
    BadNetwork, Direction, MemTransport, NetworkConditions, NetworkControl,
};
use std::time::Duration;

pub(crate) const NOW: Duration = Duration::ZERO;
pub(crate) const DIRECTIONS: [Direction; 2] = [Direction::Outgoing, Direction::Incoming];

pub(crate) fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) fn perfect() -> NetworkConditions {
    NetworkConditions::default()
}

/// Datagrams of `len` bytes, each starting with its number.
pub(crate) fn numbered(
    to: Address,
    numbers: impl IntoIterator<Item = u32>,
    len: usize,
) -> Datagrams {
    let mut batch = Datagrams::new();
    for number in numbers {
        let mut bytes = number.to_le_bytes().to_vec();
        bytes.resize(len, 0);
        batch.push(to, &bytes);
    }
    batch
}

pub(crate) fn send(from: &mut impl Transport, to: Address, number: u32) -> usize {
    from.send(NOW, &numbered(to, [number], 4)).unwrap()
}

/// The sender and number of everything that has arrived by `now`.
pub(crate) fn drain_at(end: &mut impl Transport, now: Duration) -> Vec<(Address, u32)> {
    let mut arrived = Vec::new();
    loop {
        let mut batch = Datagrams::new();
        end.receive(now, &mut batch).unwrap();
        let number = |bytes: &[u8]| u32::from_le_bytes(*bytes.first_chunk().unwrap());
        arrived.extend(batch.iter().map(|(peer, bytes)| (peer, number(bytes))));
        if !batch.is_full() {
            return arrived;
        }
    }
}

pub(crate) fn drain(end: &mut impl Transport) -> Vec<(Address, u32)> {
    drain_at(end, NOW)
}

/// A server and a wrapped client, used in one direction.
pub(crate) struct Link {
    pub(crate) server: MemTransport,
    pub(crate) client: BadNetwork<MemTransport>,
    pub(crate) control: NetworkControl,
    direction: Direction,
}

impl Link {
    pub(crate) fn new(direction: Direction, conditions: NetworkConditions, seed: u64) -> Self {
        let server = MemTransport::builder().queue_depth(1024).listen().unwrap();
        let client = BadNetwork::new(server.connector().connect(), conditions, seed).unwrap();
        Self { control: client.control(), server, client, direction }
    }

    /// Sends numbered datagrams of 100 bytes, and returns those that have arrived by then.
    pub(crate) fn step(&mut self, at_ms: u64, numbers: impl IntoIterator<Item = u32>) -> Vec<u32> {
        let now = ms(at_ms);
        let arrived = if self.direction == Direction::Outgoing {
            self.client.send(now, &numbered(self.server.address(), numbers, 100)).unwrap();
            drain_at(&mut self.server, now)
        } else {
            self.server.send(now, &numbered(self.client.inner().address(), numbers, 100)).unwrap();
            drain_at(&mut self.client, now)
        };
        arrived.into_iter().map(|(_, number)| number).collect()
    }

    pub(crate) fn arrivals(&mut self, at_ms: u64) -> Vec<u32> {
        self.step(at_ms, [])
    }
}
