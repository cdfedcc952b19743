//! The first inputs of the target `web`, which is in its own file.

/// A client's frame, masked with zeros so that it can be mutated in place.
fn frame(first_byte: u8, payload: &[u8]) -> Vec<u8> {
    let length = match payload.len() {
        short @ ..126 => vec![0x80 | short as u8],
        long => [&[0xfe], &(long as u16).to_be_bytes()[..]].concat(),
    };
    [&[first_byte], &length[..], &[0; 4], payload].concat()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let hash = "ab".repeat(32);
    let urls = ["https://game.example/play".into(), format!("https://[::1]:7#{hash},{hash}")];
    let requests = [
        ("/".into(), "game"),
        ("/".into(), "other"),
        (format!("/?certificates={hash},$HASH"), "game"),
        (format!("/?certificates={hash}"), "game"),
    ];
    let requests = requests.map(|(path, site): (String, _)| {
        format!(
            "GET {path} HTTP/1.1\r\nHost: here\r\nOrigin: https://{site}.example\r\n\
            Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
            Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
        )
    });
    let talk = [
        frame(0x82, b"whole"),
        frame(0x02, b"in two "),
        frame(0x89, b"ping"),
        frame(0x80, b"parts"),
        frame(0x8a, b""),
        frame(0x82, b""),
        frame(0x82, &[7; 200]),
    ];
    let endings = [frame(0x88, b"\x03\xe8done"), frame(0x81, b"text"), frame(0x82, &[7; 2049])];
    let mut seeds = Vec::from(urls.map(String::into_bytes));
    for request in requests {
        let sessions =
            endings.iter().map(|ending| [request.as_bytes(), &talk.concat(), ending].concat());
        seeds.extend(sessions);
    }
    seeds
}
