use crate::support::*;
use repnet_netcore::transport::{Datagrams, Transport};
use repnet_transport_udp::UdpTransport;
use std::time::Duration;

#[test]
fn a_run_longer_than_one_segmented_send_arrives_whole_and_in_order() {
    let (mut server, mut client) = pair();
    let sizes = [1200; 60].into_iter().chain([7, 7, 1200, 1]).chain([20; 70]);
    let sent: Vec<_> = sizes.enumerate().map(|(index, len)| vec![index as u8; len]).collect();
    send_up(&mut client, &sent);
    let arrived: Vec<_> = receive(&mut server, sent.len()).into_iter().map(|it| it.1).collect();
    assert_eq!(arrived, sent);
}

#[test]
fn a_wait_returns_while_datagrams_are_unread() {
    let (mut server, mut client) = pair();
    send_up(&mut client, &["unread"]);
    let mut full = Datagrams::new();
    while !full.is_full() {
        full.push(0.into(), b"");
    }
    // Any of these would never return if only new arrivals ended a wait.
    server.wait(Duration::MAX).unwrap();
    server.wait(Duration::MAX).unwrap();
    server.receive(NOW, &mut full).unwrap();
    server.wait(Duration::MAX).unwrap();
    assert_eq!(receive(&mut server, 1)[0].1, b"unread");
}

#[test]
fn a_hundred_clients_each_get_their_own_datagrams() {
    let mut server = UdpTransport::bind("127.0.0.1:0").unwrap();
    let mut clients: Vec<_> =
        (0..100).map(|_| UdpTransport::connect(server.local_addr()).unwrap()).collect();
    for (number, client) in (0..).zip(&mut clients) {
        send_up(client, &[[number]]);
    }
    for (peer, hello) in receive(&mut server, 100) {
        send(&mut server, peer, &[[hello[0]; 1100]; 16]);
    }
    // Each is dropped in turn: a wait takes a second descriptor, and macOS allows 256 by default.
    for (number, mut client) in (0..).zip(clients) {
        assert!(receive(&mut client, 16).iter().all(|(_, bytes)| *bytes == [number; 1100]));
    }
}

#[test]
fn a_datagram_that_the_system_refuses_is_counted_and_holds_up_no_other() {
    let (mut server, mut client) = pair();
    let too_large = vec![0; 70_000];
    send_up(&mut client, &[&b"before"[..], &too_large, &too_large, b"after"]);
    assert_eq!(receive(&mut server, 2)[1].1, b"after");
    assert_eq!((client.send_errors(), server.send_errors()), (2, 0));
}
