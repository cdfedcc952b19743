use crate::relay::Relay;
use crate::support::*;

#[test]
fn it_takes_web_transport_where_it_can() {
    let server = WebServer::bind(ANY_PORT).unwrap();
    let mut client = WebClient::builder().fallback_after(PATIENCE).connect(server.url()).unwrap();
    assert_eq!(client.handle().status().to_string(), "trying WebTransport");
    assert_eq!(settled(&mut client).to_string(), "on WebTransport");
}

#[test]
fn where_udp_is_blocked_it_falls_back_and_says_why() {
    let server = WebServer::bind(ANY_PORT).unwrap();
    let (relay, handle) = (Relay::to(server.local_addr()), server.handle());
    let client = WebClient::builder().fallback_after(Duration::from_millis(250));
    let client = client.connect(handle.url_at(relay.address)).unwrap();
    let (link, mut game) =
        (client.handle(), Match::new(Server::builder(&protocol()).listen(server)));
    game.join(client);
    let expected = "on WebSocket; WebTransport failed: no answer within 0.25 s";
    assert_eq!(link.status().to_string(), expected);
    assert_eq!((handle.stats().web_sockets_opened, handle.stats().web_transports_opened), (1, 0));
}

#[test]
fn a_wrong_hash_is_refused_on_both_carriers_and_the_game_hears_that_it_is_over() {
    let server = WebServer::bind(ANY_PORT).unwrap();
    let url = WebServer::bind(ANY_PORT).unwrap().handle().url_at(server.local_addr());
    let mut client = WebClient::builder().fallback_after(PATIENCE).connect(url).unwrap();
    for carrier in CARRIERS {
        assert_fails(&mut client, carrier, "none of the URL's hashes");
    }
    let mut client = Client::builder(&protocol()).connect(client).unwrap();
    client.receive(Duration::ZERO).unwrap();
    assert!(matches!(client.world_mut().poll_event(), Some(Event::Left(_))));
    until(|| server.handle().stats().handshakes_failed == 2);
}

#[test]
fn a_self_signed_server_is_not_trusted_without_its_hash() {
    let server = WebServer::bind(ANY_PORT).unwrap();
    let url = format!("https://{}", server.local_addr());
    assert_fails(&mut dial(&url, Carrier::WebTransport), Carrier::WebTransport, "UnknownIssuer");
    assert_fails(&mut dial(&url, Carrier::WebSocket), Carrier::WebSocket, "in TLS");
}

#[test]
fn a_malformed_host_or_port_is_an_error_at_once() {
    for url in ["https://127.0.0.1:0", "https://127.0.0.1:99999", "https://[::1", "https://a:b"] {
        let error = WebClient::connect(url).unwrap_err().to_string();
        assert!(error.contains("host or port"), "{error}");
    }
}
