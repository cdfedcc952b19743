//! What the web transport reads itself: a server's URL, and a WebSocket's request and messages.
//!
//! An input is tried as a URL, which is never dialled. It is then written to a real server of this
//! process, on loopback. It is apart from the library so that the others link no QUIC.

#![no_main]

#[path = "../../transport-web/src/server_url.rs"]
mod server_url;

use repnet::transport::{Datagrams, Transport};
// For its limit on the heap.
use repnet_fuzz as _;
use repnet_transport_web::WebServer;
use server_url::{Hashes, ServerUrl};
use std::fmt;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

/// In an input it stands for the hash of the server's certificate, which is new in each run.
const OWN_HASH: &[u8] = b"$HASH";
const LARGEST_DATAGRAM_BYTES: usize = 2048;

// The module above names these two, and could not use the real ones from outside their crate.
enum Carrier {
    WebTransport,
    WebSocket,
}

#[derive(Debug)]
enum WebError {
    Url { url: String, cause: &'static str },
}

impl fmt::Display for WebError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Url { url, cause } = self;
        write!(f, "{url:?}: {cause}")
    }
}

static SERVER: LazyLock<Mutex<WebServer>> = LazyLock::new(|| {
    let builder = WebServer::builder().allowed_origins(["https://game.example"]);
    // A request that only looks complete is waited for until then.
    builder.handshake_timeout(Duration::from_millis(100)).bind("127.0.0.1:0").unwrap().into()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    read_url(&String::from_utf8_lossy(input));
    visit(&mut SERVER.lock().unwrap(), input);
});

fn read_url(text: &str) {
    let Ok(url) = ServerUrl::parse(text) else { return };
    let plain = url.for_carrier(Carrier::WebTransport);
    assert_eq!(ServerUrl::parse(&plain).unwrap().for_carrier(Carrier::WebTransport), plain);
    let socket = url.for_carrier(Carrier::WebSocket);
    let named = socket.split_once('?').and_then(|(_, query)| query.strip_prefix(Hashes::QUERY));
    assert_eq!(named.and_then(Hashes::parse).unwrap_or_default(), url.hashes);
}

fn visit(server: &mut WebServer, input: &[u8]) {
    let url = server.url();
    let hash = url.split(['#', ',']).nth(1).unwrap().as_bytes();
    let said = match input.windows(OWN_HASH.len()).position(|bytes| bytes == OWN_HASH) {
        Some(at) => [&input[..at], hash, &input[at + OWN_HASH.len()..]].concat(),
        None => input.into(),
    };
    let mut stream = TcpStream::connect(server.local_addr()).unwrap();
    let head_bytes = said.windows(4).position(|bytes| bytes == b"\r\n\r\n").map_or(0, |at| at + 4);
    let (head, rest) = said.split_at(head_bytes);
    // The server takes no message before its answer, and may hang up at any point.
    if !head.is_empty() {
        _ = stream.write_all(head).and_then(|()| stream.read_exact(&mut [0]));
    }
    _ = stream.write_all(rest);
    _ = stream.shutdown(Shutdown::Write);
    _ = io::copy(&mut stream, &mut io::sink());

    // Whatever was said, nothing of the session is left. The fuzzer's timeout ends a wait that is in vain.
    let (mut batch, mut received_bytes) = (Datagrams::new(), 0);
    loop {
        batch.clear();
        server.receive(Duration::ZERO, &mut batch).unwrap();
        for (_, datagram) in batch.iter() {
            assert!((1..=LARGEST_DATAGRAM_BYTES).contains(&datagram.len()));
            received_bytes += datagram.len();
        }
        while server.poll_gone().is_some() {}
        let stats = server.handle().stats();
        if batch.is_empty() && stats.sessions + stats.handshakes == 0 {
            return assert!(received_bytes <= said.len());
        }
        std::thread::yield_now();
    }
}
