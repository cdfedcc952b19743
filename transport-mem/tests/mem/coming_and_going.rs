use crate::support::*;
use repnet_netcore::transport::Transport;
use repnet_transport_mem::{BadNetwork, MemTransport};

#[test]
fn a_dropped_client_is_heard_to_the_end_and_then_is_silent() {
    let mut server = MemTransport::listen();
    let mut client = server.connector().connect();
    let address = client.address();
    send(&mut client, server.address(), 1);
    drop(client);
    assert_eq!(send(&mut server, address, 2), 1);
    assert_eq!(drain(&mut server), [(address, 1)]);
    assert_eq!(server.poll_gone(), None);
}

#[test]
fn a_client_of_a_dropped_server_is_never_full_and_hears_nothing() {
    let server = MemTransport::listen();
    let (connector, address) = (server.connector(), server.address());
    let early = connector.connect();
    drop(server);
    for mut client in [early, connector.connect()] {
        assert!((0..200).all(|number| send(&mut client, address, number) == 1));
        assert_eq!((drain(&mut client), client.poll_gone()), (vec![], None));
    }
}

#[test]
fn on_request_a_dropped_peer_is_reported_once_after_its_last_datagram() {
    let mut server = MemTransport::builder().report_gone(true).listen().unwrap();
    let (mut leaving, mut staying) = (server.connector().connect(), server.connector().connect());
    let address = leaving.address();
    send(&mut leaving, server.address(), 1);
    drop(leaving);
    send(&mut server, staying.address(), 2);
    assert_eq!(server.poll_gone(), None);
    assert_eq!(drain(&mut server), [(address, 1)]);
    assert_eq!([server.poll_gone(), server.poll_gone()], [Some(address), None]);

    drop(server);
    assert_eq!(staying.poll_gone(), None);
    assert_eq!(drain(&mut staying).len(), 1);
    assert_eq!([staying.poll_gone(), staying.poll_gone()], [staying.server(), None]);
}

#[test]
fn news_of_a_dropped_peer_does_not_overtake_its_delayed_datagrams() {
    let mut server = MemTransport::builder().report_gone(true).listen().unwrap();
    let client = server.connector().connect();
    send(&mut server, client.address(), 1);
    drop(server);
    let mut client = BadNetwork::new(client, perfect().latency(ms(50)), 1).unwrap();
    assert_eq!((drain_at(&mut client, ms(0)).len(), client.poll_gone()), (0, None));
    assert_eq!((drain_at(&mut client, ms(50)).len(), client.poll_gone()), (1, client.server()));
}

#[test]
fn a_rebound_client_sends_from_and_hears_at_its_new_address_alone() {
    let mut server = MemTransport::listen();
    let client = server.connector().connect();
    let (old, rebinder) = (client.address(), client.rebinder().unwrap());
    let mut client: Box<dyn Transport> = Box::new(client);
    send(&mut client, server.address(), 1);
    let new = rebinder.clone().rebind().unwrap();
    send(&mut client, server.address(), 2);
    assert_eq!(drain(&mut server), [(old, 1), (new, 2)]);

    send(&mut server, old, 3);
    send(&mut server, new, 4);
    assert_eq!(drain(&mut client), [(server.address(), 4)]);
    drop(client);
    assert_eq!(rebinder.rebind(), None);
}

#[test]
fn a_client_can_take_over_an_address() {
    let mut server = MemTransport::listen();
    let mut first = server.connector().connect();
    let address = first.address();
    let mut second = server.connector().connect_from(address).unwrap();
    send(&mut server, address, 1);
    assert_eq!(drain(&mut first), []);
    drop(first);
    send(&mut server, address, 2);
    assert_eq!(drain(&mut second), [(server.address(), 1), (server.address(), 2)]);
    assert!(server.connector().connect_from(server.address()).is_none());
    assert!(server.connector().connect_from(99.into()).is_none());
}

#[test]
fn datagrams_find_their_clients_through_any_churn() {
    let mut server = MemTransport::listen();
    let mut clients = Vec::new();
    for step in 0..300 {
        clients.push(server.connector().connect());
        let chosen = step * 7 % clients.len();
        match step % 3 {
            0 => drop(clients[chosen].rebinder().unwrap().rebind()),
            _ if step % 10 != 1 => drop(clients.swap_remove(chosen)),
            _ => {}
        }
        for (number, client) in (0..).zip(&mut clients) {
            send(&mut server, client.address(), number);
            assert_eq!(drain(client), [(server.address(), number)]);
        }
    }
}
