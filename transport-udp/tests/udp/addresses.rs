use crate::support::*;
use repnet_netcore::transport::Transport;
use repnet_transport_udp::UdpTransport;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::time::Duration;

fn replies_come_from(server: &mut UdpTransport, dialled: &str) {
    let dialled = SocketAddr::new(dialled.parse().unwrap(), server.local_addr().port());
    let own_ip: IpAddr = if dialled.is_ipv4() { "127.0.0.1" } else { "::1" }.parse().unwrap();
    let socket = UdpSocket::bind((own_ip, 0)).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(5))).unwrap();
    socket.send_to(b"hello", dialled).unwrap();
    let peer = receive(server, 1)[0].0;
    assert_eq!(server.ip(peer), Some(own_ip));
    // A segmented run, then a single datagram.
    send(server, peer, &["one", "two", "three"]);
    for len in [3, 3, 5] {
        assert_eq!(socket.recv_from(&mut [0; 16]).unwrap(), (len, dialled));
    }

    let mut client = UdpTransport::connect(dialled).unwrap();
    let peer = introduce(server, &mut client);
    send(server, peer, &["welcome"]);
    assert_eq!(receive(&mut client, 1), [(client.server().unwrap(), b"welcome".to_vec())]);
}

#[test]
fn replies_come_from_the_address_that_was_dialled() {
    // Wine chooses the source itself, also on a socket for both versions, which is not plain.
    let is_wine = UdpTransport::bind("127.0.0.1:0").unwrap().is_plain_socket();
    assert!(cfg!(windows) || !is_wine);
    for bind in ["0.0.0.0:0"].into_iter().chain(has_ipv6().then_some("[::]:0")) {
        let mut server = UdpTransport::bind(bind).unwrap();
        replies_come_from(&mut server, "127.0.0.1");
        // macOS has no second loopback address.
        if UdpSocket::bind("127.0.0.2:0").is_ok() && !is_wine {
            replies_come_from(&mut server, "127.0.0.2");
        }
        if server.local_addr().is_ipv6() {
            replies_come_from(&mut server, "::1");
        }
    }
}

#[test]
fn a_server_on_every_address_is_dialled_on_loopback() {
    let mut server = UdpTransport::bind("0.0.0.0:0").unwrap();
    let mut client = UdpTransport::connect(server.local_addr()).unwrap();
    assert!(client.local_addr().ip().is_loopback());
    let peer = introduce(&mut server, &mut client);
    send(&mut server, peer, &["welcome"]);
    assert_eq!(receive(&mut client, 1)[0].1, b"welcome");
}

#[test]
fn of_several_addresses_ipv4_is_tried_first() {
    let server = UdpTransport::bind("127.0.0.1:0").unwrap();
    let both =
        [SocketAddr::new("::1".parse().unwrap(), server.local_addr().port()), server.local_addr()];
    let client = UdpTransport::connect(&both[..]).unwrap();
    assert_eq!(client.ip(client.server().unwrap()), Some(server.local_addr().ip()));
}
