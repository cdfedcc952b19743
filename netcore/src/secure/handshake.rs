//! The datagrams that come before a connection. `docs/wire/link.md` gives the layout.

use super::cookie::Cookie;
use super::key::KEY_BYTES;
use super::noise::TAG_BYTES;

/// The version of the wire format. Peers of different versions refuse each other.
pub const WIRE_VERSION: u16 = 1;

/// How a hello of any version starts.
const HELLO_MAGIC: &[u8; 5] = b"\x80RPNT";
/// The magic and the version, which the key exchange thereby authenticates.
pub(super) const PROLOGUE: &[u8] = b"\x80RPNT\x00\x01";
/// Longer than any answer, so that a forged sender gains nothing by it.
const HELLO_BYTES: usize = 128;
/// The server's ephemeral key, then its static key and the connection id, each with a tag.
pub(super) const REPLY_BYTES: usize = 2 * KEY_BYTES + size_of::<ConnectionId>() + 2 * TAG_BYTES;

const COOKIE: u8 = 0x81;
const WELCOME: u8 = 0x82;
const FULL: u8 = 0x83;
const WRONG_VERSION: u8 = 0x84;

pub(super) type ConnectionId = [u8; 4];
pub(super) type Ephemeral = [u8; KEY_BYTES];
/// The start of the client's ephemeral key. Only someone who saw the hello can answer with it.
pub(super) type Echo = [u8; 8];

pub(super) fn echo_of(ephemeral: &Ephemeral) -> Echo {
    std::array::from_fn(|index| ephemeral[index])
}

/// Whether `datagram` belongs to a handshake and not to an established connection.
#[inline]
pub(super) fn is_handshake(datagram: &[u8]) -> bool {
    datagram.first().is_some_and(|first| first & 0x80 != 0)
}

pub(super) enum Hello {
    Current { ephemeral: Ephemeral, cookie: Cookie },
    OtherVersion(Echo),
}

impl Hello {
    pub(super) fn write(ephemeral: &Ephemeral, cookie: &Cookie) -> [u8; HELLO_BYTES] {
        let mut hello = [0; HELLO_BYTES];
        join(&[PROLOGUE, ephemeral, cookie], &mut hello);
        hello
    }

    pub(super) fn read(datagram: &[u8]) -> Option<Self> {
        let rest = datagram.get(..HELLO_BYTES)?.strip_prefix(HELLO_MAGIC)?;
        let (&version, rest) = rest.split_first_chunk()?;
        let (&ephemeral, rest) = rest.split_first_chunk()?;
        Some(match u16::from_be_bytes(version) {
            WIRE_VERSION => Self::Current { ephemeral, cookie: *rest.first_chunk()? },
            _ => Self::OtherVersion(echo_of(&ephemeral)),
        })
    }
}

/// What a server says to a hello.
pub(super) enum Answer {
    Cookie(Cookie),
    Welcome([u8; REPLY_BYTES]),
    Full,
    WrongVersion(u16),
}

impl Answer {
    pub(super) const MAX_BYTES: usize = 1 + size_of::<Echo>() + REPLY_BYTES;

    /// Returns the length.
    pub(super) fn write(&self, echo: &Echo, out: &mut [u8]) -> usize {
        let (kind, rest): (u8, &[u8]) = match self {
            Self::Cookie(cookie) => (COOKIE, cookie),
            Self::Welcome(reply) => (WELCOME, reply),
            Self::Full => (FULL, &[]),
            Self::WrongVersion(version) => (WRONG_VERSION, &version.to_be_bytes()),
        };
        join(&[&[kind], echo, rest], out)
    }

    /// `None` unless `datagram` answers the hello that `echo` is from.
    pub(super) fn read(datagram: &[u8], echo: &Echo) -> Option<Self> {
        let (&kind, rest) = datagram.split_first()?;
        let rest = rest.strip_prefix(echo)?;
        match kind {
            COOKIE => rest.try_into().ok().map(Self::Cookie),
            WELCOME => rest.try_into().ok().map(Self::Welcome),
            FULL => Some(Self::Full),
            WRONG_VERSION => Some(Self::WrongVersion(u16::from_be_bytes(*rest.first_chunk()?))),
            _ => None,
        }
    }
}

const _: () = assert!(Answer::MAX_BYTES < HELLO_BYTES);
const _: () = assert!(u16::from_be_bytes([PROLOGUE[5], PROLOGUE[6]]) == WIRE_VERSION);

fn join(parts: &[&[u8]], out: &mut [u8]) -> usize {
    parts.iter().fold(0, |start, part| {
        out[start..start + part.len()].copy_from_slice(part);
        start + part.len()
    })
}
