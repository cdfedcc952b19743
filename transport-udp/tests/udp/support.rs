use repnet_netcore::transport::{Address, Datagrams, Transport};
use repnet_transport_udp::UdpTransport;
use std::time::Duration;

pub(crate) const NOW: Duration = Duration::ZERO;

pub(crate) fn has_ipv6() -> bool {
    std::net::UdpSocket::bind("[::1]:0").is_ok()
}

pub(crate) fn pair() -> (UdpTransport, UdpTransport) {
    let server = UdpTransport::bind("127.0.0.1:0").unwrap();
    let client = UdpTransport::connect(server.local_addr()).unwrap();
    (server, client)
}

pub(crate) fn send(from: &mut UdpTransport, to: Address, datagrams: &[impl AsRef<[u8]>]) {
    let mut batch = Datagrams::new();
    datagrams.iter().for_each(|datagram| batch.push(to, datagram.as_ref()));
    assert_eq!(from.send(NOW, &batch).unwrap(), batch.len());
}

pub(crate) fn send_up(client: &mut UdpTransport, datagrams: &[impl AsRef<[u8]>]) {
    send(client, client.server().unwrap(), datagrams);
}

/// Receives exactly `count` datagrams.
pub(crate) fn receive(end: &mut UdpTransport, count: usize) -> Vec<(Address, Vec<u8>)> {
    let mut arrived = Vec::new();
    for _ in 0..500 {
        let mut batch = Datagrams::new();
        end.receive(NOW, &mut batch).unwrap();
        arrived.extend(batch.iter().map(|(peer, bytes)| (peer, bytes.to_vec())));
        if arrived.len() >= count {
            break;
        }
        end.wait(Duration::from_millis(10)).unwrap();
    }
    assert_eq!(arrived.len(), count);
    arrived
}

/// The address that `server` sees `client` at.
pub(crate) fn introduce(server: &mut UdpTransport, client: &mut UdpTransport) -> Address {
    send_up(client, &[b"hello"]);
    receive(server, 1)[0].0
}
