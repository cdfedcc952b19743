//! Who is answered, and what bad requests get.

use crate::support::*;
use repnet_inspector::{Inspector, InspectorError};
use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};

fn status_for_host(address: SocketAddr, host: &str) -> u16 {
    exchange(address, &format!("GET / HTTP/1.1\r\nHost: {host}\r\n\r\n")).status
}

#[test]
fn a_port_alone_means_loopback() {
    for address in ["0", ":0", "127.0.0.1:0"] {
        let page = Game::with(Inspector::at(address), |server| server).page;
        assert_eq!(page.to_string(), format!("http://127.0.0.1:{}/", page.local_addr().port()));
    }
}

#[test]
fn only_its_own_host_is_answered() {
    let game = Game::new();
    let (address, port) = (game.page.local_addr(), game.page.local_addr().port());
    for host in ["127.0.0.1", "localhost", "LocalHost"] {
        assert_eq!(status_for_host(address, &format!("{host}:{port}")), 200, "{host}");
    }
    for host in ["game.example", "localhost.game.example", "127.0.0.2", "me@localhost", ""] {
        assert_eq!(status_for_host(address, &format!("{host}:{port}")), 403, "{host}");
    }
    for host in ["localhost", "localhost:1", "localhost:x", ""] {
        assert_eq!(status_for_host(address, host), 403, "{host}");
    }
    for request in [
        "GET /metrics HTTP/1.0\r\n\r\n".into(),
        format!("GET / HTTP/1.1\r\nHost: {address}\r\nHost: game.example\r\n\r\n"),
        format!("GET http://game.example/ HTTP/1.1\r\nHost: {address}\r\n\r\n"),
        format!("GET /api/map HTTP/1.1\r\nHost: {address}\r\nSec-Fetch-Site: cross-site\r\n\r\n"),
    ] {
        assert_eq!(exchange(address, &request).status, 403, "{request}");
    }
}

#[test]
fn other_hosts_can_be_allowed_on_one_port_or_on_any() {
    let inspector = Inspector::at(0).allow_host("game.example").allow_host("localhost:1");
    let game = Game::with(inspector, |server| server);
    let hosts = ["game.example", "game.example:8", "localhost:1", "localhost:2"];
    let statuses = hosts.map(|host| status_for_host(game.page.local_addr(), host));
    assert_eq!(statuses, [200, 200, 200, 403]);
}

#[test]
fn bad_requests_are_told_why_and_harm_nothing() {
    let mut game = Game::new();
    let address = game.page.local_addr();
    let post = format!("POST /api/map HTTP/1.1\r\nHost: {address}\r\nContent-Length: 0\r\n\r\n");
    assert_eq!(exchange(address, &post).status, 405);
    assert_eq!(exchange(address, "hello\r\n\r\n").status, 400);
    for (path, status, why) in [
        ("/../Cargo.toml", 404, "no such page"),
        ("/api/actor", 400, "`id` must be a whole number"),
        ("/api/find?only=all", 400, "held, waiting or predicted"),
        (&format!("/api/find?text={}", "a+".repeat(40)), 400, "16 words at most"),
        ("/api/map?player=-1", 400, "`player` must be a whole number"),
        ("/api/actor?id=18446744073709551615&player=99", 200, "null"),
        ("/api/find?text=%ff%00", 200, "\"count\":0"),
    ] {
        let response = game.get(path);
        assert!(response.status == status && response.text().contains(why), "{path}: {response:?}");
    }
}

#[test]
fn the_page_may_load_only_its_own_files_and_all_are_served() -> Outcome {
    let game = Game::new();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/page"))? {
        let file = file?;
        let response = get(&game.page, &format!("/{}", file.file_name().display()));
        assert_eq!(response.body, std::fs::read(file.path())?, "{file:?}");
        assert!(response.headers.contains("content-security-policy: default-src 'none';"));
        assert!(!response.text().replace("http://www.w3.org/2000/svg", "").contains("://"));
    }
    Ok(())
}

#[test]
fn an_address_that_will_not_do_is_named_and_a_dropped_server_frees_its_port() -> Outcome {
    let (first, mut second) = (Game::new(), Game::new());
    let address = first.page.local_addr();
    let mut attach = |inspector: Inspector| inspector.attach(second.net.server_end()).unwrap_err();
    assert!(attach(Inspector::at(address)).to_string().contains(&address.to_string()));
    assert!(matches!(attach(Inspector::at("127.0.0.1")), InspectorError::Listen { .. }));
    assert!(matches!(attach(Inspector::at(0).allow_host("a/b")), InspectorError::BadHost { .. }));
    drop(first);
    TcpListener::bind(address)?;
    Ok(())
}

/// Asks for a file, and then for `path` again and again. It reads one byte of the answers.
fn stalled_reader(address: SocketAddr, path: &str) -> Outcome<TcpStream> {
    let mut stream = TcpStream::connect(address)?;
    let request = |path| format!("GET {path} HTTP/1.1\r\nHost: {address}\r\n\r\n");
    stream.write_all((request("/icon.svg") + &request(path).repeat(1500)).as_bytes())?;
    stream.read_exact(&mut [0])?;
    Ok(stream)
}

/// Whether the inspector has closed a connection that has a request or an answer under way.
fn is_closed(stream: &mut TcpStream) -> bool {
    stream.write(b" ").is_err_and(|error| error.kind() != ErrorKind::WouldBlock)
}

#[test]
fn a_newcomer_takes_the_place_of_one_of_64_stalled_readers() -> Outcome {
    let mut game = Game::new();
    let address = game.page.local_addr();
    // The first soon fills its buffers, and the others have a question for the game in every tick.
    let paths = std::iter::once("/map.js").chain(["/api/players"; 63]);
    let mut stalled =
        paths.map(|path| stalled_reader(address, path)).collect::<Outcome<Vec<_>>>()?;
    assert_eq!(game.get("/metrics").status, 200);
    // Had it waited for their time to run out, nearly all would be closed.
    let closed = stalled.iter_mut().map(is_closed).filter(|&is_closed| is_closed).count();
    assert!(closed <= 1, "{closed} were closed first");
    Ok(())
}

#[test]
fn a_request_that_waits_for_the_game_is_not_dropped_for_idle_newcomers() -> Outcome {
    let mut game = Game::new();
    let address = game.page.local_addr();
    let mut waiting = TcpStream::connect(address)?;
    write!(waiting, "GET /metrics HTTP/1.1\r\nHost: {address}\r\n\r\n")?;
    let mut idle = Vec::new();
    for _ in 0..100 {
        idle.push(TcpStream::connect(address)?);
        assert_eq!(get(&game.page, "/icon.svg").status, 200);
    }
    let mut status = [0; 12];
    game.during(|| waiting.read_exact(&mut status))?;
    assert_eq!(&status, b"HTTP/1.1 200");
    Ok(())
}
