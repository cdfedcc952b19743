use crate::support::*;
use repnet_netcore::transport::Transport;
use repnet_transport_udp::UdpTransport;
use std::net::UdpSocket;

#[test]
fn a_dead_client_stops_neither_sending_nor_reading() {
    let (mut server, mut dead) = pair();
    let mut alive = UdpTransport::connect(server.local_addr()).unwrap();
    let dead_peer = introduce(&mut server, &mut dead);
    drop(dead);
    send(&mut server, dead_peer, &["anyone?"; 3]);
    let peer = introduce(&mut server, &mut alive);
    send(&mut server, peer, &["still here"]);
    assert_eq!(receive(&mut alive, 1)[0].1, b"still here");
}

#[test]
fn a_client_outlives_its_server() {
    let (server, mut client) = pair();
    drop(server);
    for _ in 0..3 {
        send_up(&mut client, &["anyone?"]);
        assert_eq!(receive(&mut client, 0), []);
    }
}

#[test]
fn a_client_hears_only_its_server() {
    let (mut server, mut client) = pair();
    let peer = introduce(&mut server, &mut client);
    UdpSocket::bind("127.0.0.1:0").unwrap().send_to(b"stranger", client.local_addr()).unwrap();
    send(&mut server, peer, &["server"]);
    assert_eq!(receive(&mut client, 1), [(client.server().unwrap(), b"server".to_vec())]);
}

#[test]
fn empty_and_oversized_datagrams_are_lost_alone() {
    let (mut server, mut client) = pair();
    send_up(&mut client, &[vec![], vec![1; 9001], vec![1; 9001], vec![2; 70_000], vec![3]]);
    assert_eq!(receive(&mut server, 1)[0].1, [3]);
}

#[test]
fn an_address_of_another_transport_has_no_ip() {
    let (server, _) = pair();
    assert_eq!(server.ip(7.into()), None);
}
