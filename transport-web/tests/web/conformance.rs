use crate::support::*;
use repnet::transport::conformance;

#[test]
fn each_carrier_conforms() {
    for carrier in CARRIERS {
        let outcome = conformance::check(|clients| {
            let server = WebServer::bind(ANY_PORT)?;
            let mut clients = Vec::from_iter((0..clients).map(|_| dial(&server.url(), carrier)));
            // The suite's rounds could run out on a busy machine.
            clients.iter_mut().for_each(|client| _ = settled(client));
            Ok((server, clients))
        });
        assert_eq!(outcome, Ok(()), "{carrier}");
    }
}

#[test]
fn the_last_datagram_arrives_before_the_end_in_either_direction() {
    for (carrier, server_ends) in CARRIERS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let mut server = WebServer::bind(ANY_PORT).unwrap();
        let mut client = dial(&server.url(), carrier);
        let peer = greet(&mut server, &mut client);
        assert_eq!(server.ip(peer), Some([127, 0, 0, 1].into()));
        assert_eq!(server.inspected_name(peer), carrier.to_string());
        let (handle, home) = (server.handle(), client.server().unwrap());
        let mut ends: [(Box<dyn Transport>, _); 2] =
            [(Box::new(client), home), (Box::new(server), peer)];
        ends.rotate_left(server_ends.into());
        let [(ender, to), (other, from)] = &mut ends;

        send(ender, Some(*to), b"farewell");
        ender.connection_ended(*to);
        let mut has_heard = false;
        until(|| {
            has_heard |= receive(other).iter().any(|it| it.1 == b"farewell");
            other.poll_gone().inspect(|gone| assert_eq!(gone, from)).is_some()
        });
        assert!(has_heard, "{carrier}");
        until(|| handle.stats().sessions == 0);
        receive(ender);
        assert_eq!((ender.poll_gone(), other.poll_gone()), (None, None));
    }
}

#[test]
fn a_server_that_is_dropped_frees_its_ports_and_its_clients_hear_of_it() {
    let mut server = WebServer::bind(ANY_PORT).unwrap();
    let (address, mut clients) = (server.local_addr(), CARRIERS.map(|it| dial(&server.url(), it)));
    clients.iter_mut().for_each(|client| _ = greet(&mut server, client));
    let error = WebServer::bind(address).unwrap_err().to_string();
    assert!(error.starts_with(&format!("cannot listen on {address} for TCP")), "{error}");

    drop(server);
    for client in &mut clients {
        until(|| receive(client).is_empty() && client.poll_gone().is_some());
    }
    WebServer::bind(address).unwrap();
}
