//! Limits, and peers that misbehave.

use crate::files::Files;
use crate::support::*;
use std::io::{Read, Write};
use std::net::{TcpStream, UdpSocket};
use std::sync::Arc;
use tokio_rustls::rustls::pki_types::{CertificateDer, pem::PemObject};
use tokio_rustls::rustls::{ClientConfig, RootCertStore};
use tokio_tungstenite::tungstenite::{self, Message, WebSocket, client::IntoClientRequest};
use web_transport_quinn::quinn::{self, crypto::rustls::QuicClientConfig};
use web_transport_quinn::{Session, proto::ConnectRequest};

fn tcp(server: &WebServer) -> TcpStream {
    let stream = TcpStream::connect(server.local_addr()).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

fn page(server: &WebServer, origin: &str) -> WebSocket<TcpStream> {
    let mut request = format!("ws://{}", server.local_addr()).into_client_request().unwrap();
    request.headers_mut().insert("origin", origin.parse().unwrap());
    tungstenite::client(request, tcp(server)).unwrap().0
}

fn reason_for_closing(socket: &mut WebSocket<TcpStream>) -> String {
    loop {
        if let Message::Close(close) = socket.read().unwrap() {
            return close.unwrap().reason.to_string();
        }
    }
}

/// The connection of a client that is not ours.
async fn quic(
    files: &Files,
    server: &WebServer,
    transport: quinn::TransportConfig,
) -> quinn::Connection {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(files.path("root")).unwrap()).unwrap();
    let mut tls =
        ClientConfig::builder_with_provider(web_transport_quinn::crypto::default_provider())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
    tls.alpn_protocols = vec![b"h3".into()];
    let mut config = quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).unwrap()));
    config.transport_config(transport.into());
    let endpoint = quinn::Endpoint::client(ANY_PORT.parse().unwrap()).unwrap();
    endpoint.connect_with(config, server.local_addr(), "127.0.0.1").unwrap().await.unwrap()
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(PATIENCE, work).await }).unwrap()
}

#[test]
fn only_pages_of_the_allowed_origins_get_in_and_native_clients() {
    let server = WebServer::builder().allowed_origins(["HTTPS://Game.example:443/"]);
    let server = server.bind(ANY_PORT).unwrap();
    assert!(page(&server, "https://game.example").read().unwrap().is_binary());
    let strangers = ["https://game.example.net", "http://game.example", "null"];
    for origin in strangers {
        assert_eq!(
            reason_for_closing(&mut page(&server, origin)),
            "this page's origin is not allowed"
        );
    }
    block_on(async {
        let files = Files::new();
        let server =
            files.builder().allowed_origins(["https://game.example"]).bind(ANY_PORT).unwrap();
        let request = ConnectRequest::new(server.url().parse::<url::Url>().unwrap());
        for origin in strangers.into_iter().chain(["https://game.example"]) {
            let request =
                request.clone().with_header("origin".parse().unwrap(), origin.parse().unwrap());
            let session =
                Session::connect(quic(&files, &server, Default::default()).await, request).await;
            assert_eq!(session.is_err(), strangers.contains(&origin));
        }
    });
    for carrier in CARRIERS {
        assert_eq!(settled(&mut dial(&server.url(), carrier)).carrier(), Some(carrier));
    }
}

#[test]
fn a_setting_that_will_not_do_is_named() {
    let builder = WebServer::builder;
    for (settings, words) in [
        (builder().allowed_origins(["game.example"]), "a scheme"),
        (builder().allowed_origins(["https://*.example"]), "wildcard"),
        (builder().allowed_origins(["https://game.example/play"]), "no path"),
        (builder().max_sessions(0), "max_sessions"),
        (builder().max_handshakes(0), "max_handshakes"),
        (builder().handshake_timeout(Duration::ZERO), "handshake_timeout"),
        (builder().idle_timeout(Duration::ZERO), "idle_timeout"),
    ] {
        let error = settings.bind(ANY_PORT).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    assert!(WebServer::bind("7778").unwrap_err().to_string().contains("a host and a port"));
}

#[test]
fn a_full_server_says_so_until_a_session_has_ended() {
    let mut server = WebServer::builder().max_sessions(1).bind(ANY_PORT).unwrap();
    let mut first = dial(&server.url(), Carrier::WebSocket);
    greet(&mut server, &mut first);
    for carrier in CARRIERS {
        assert_fails(&mut dial(&server.url(), carrier), carrier, "no room for another session");
    }
    drop(first);
    until(|| {
        receive(&mut server);
        server.poll_gone();
        server.handle().stats().sessions == 0
    });
    assert!(settled(&mut dial(&server.url(), Carrier::WebTransport)).carrier().is_some());
}

#[test]
fn handshakes_are_capped_and_hold_up_no_player() {
    let server = WebServer::builder().max_handshakes(4).handshake_timeout(Duration::MAX);
    let mut server = server.bind(ANY_PORT).unwrap();
    let (mut player, handle) = (dial(&server.url(), Carrier::WebTransport), server.handle());
    greet(&mut server, &mut player);
    let stalled = [(); 10].map(|()| tcp(&server));
    until(|| (handle.stats().handshakes, handle.stats().handshakes_failed) == (4, 6));
    assert_fails(&mut dial(&server.url(), Carrier::WebTransport), Carrier::WebTransport, "refused");
    greet(&mut server, &mut player);
    drop(stalled);
    until(|| handle.stats().handshakes == 0);
}

#[test]
fn a_peer_that_stalls_in_its_handshake_is_cut_off() {
    let files = Files::new();
    let server = files.builder().handshake_timeout(Duration::from_secs(2)).bind(ANY_PORT).unwrap();
    let mut slow = tcp(&server);
    slow.write_all(&[0x16, 3, 1]).unwrap();
    block_on(async {
        // It gives the server no stream for HTTP/3's settings, and keeps the connection alive.
        let mut transport = quinn::TransportConfig::default();
        transport
            .max_concurrent_uni_streams(0u8.into())
            .keep_alive_interval(Some(Duration::from_millis(100)));
        let closed = quic(&files, &server, transport).await.closed().await;
        assert!(matches!(closed, quinn::ConnectionError::ApplicationClosed(_)), "{closed}");
    });
    assert_eq!(slow.read(&mut [0]).unwrap_or(0), 0);
    until(|| {
        server.handle().stats().handshakes_failed == 2 && server.handle().stats().handshakes == 0
    });
}

#[test]
fn a_session_that_is_never_answered_is_closed_however_much_it_sends() {
    let mut server =
        WebServer::builder().idle_timeout(Duration::from_millis(500)).bind(ANY_PORT).unwrap();
    for carrier in CARRIERS {
        let mut client = dial(&server.url(), carrier);
        let peer = greet(&mut server, &mut client);
        until(|| {
            send(&mut client, None, b"junk");
            receive(&mut client);
            client.poll_gone().is_some()
        });
        assert_fails(&mut client, carrier, "nothing has crossed it for 0.5 s");
        until(|| receive(&mut server).is_empty() && server.poll_gone() == Some(peer));
    }
}

#[test]
fn junk_gets_an_error_and_a_flood_only_its_own_share_of_the_queue() {
    let mut server = WebServer::bind(ANY_PORT).unwrap();
    let (mut player, handle) = (dial(&server.url(), Carrier::WebSocket), server.handle());
    let peer = greet(&mut server, &mut player);

    UdpSocket::bind(ANY_PORT).unwrap().send_to(&[0xc0; 1200], server.local_addr()).unwrap();
    tcp(&server).write_all(&[0xff; 100]).unwrap();
    for (message, words) in
        [(Message::text("hi"), "text"), (Message::binary(vec![0; 2049]), "too long")]
    {
        let mut socket = page(&server, "null");
        socket.send(message).unwrap();
        let reason = reason_for_closing(&mut socket);
        assert!(reason.contains(words), "{reason}");
    }
    let (mut flooder, before) = (page(&server, "null"), handle.stats().datagrams_received);
    (0..2000).for_each(|_| flooder.send(Message::binary(vec![0; 1000])).unwrap());
    until(|| handle.stats().datagrams_received - before + handle.stats().datagrams_dropped >= 2000);
    assert!(handle.stats().datagrams_received - before < 200);

    send(&mut player, None, b"still here");
    until(|| receive(&mut server).iter().any(|it| it == (peer, &b"still here"[..])));
}
