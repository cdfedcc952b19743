//! The datagrams that come before a connection. `docs/wire/link.md` gives the layout.

use crate::link::Capabilities;

/// The version of the wire format. Peers of different versions refuse each other.
pub const WIRE_VERSION: u16 = 2;

pub(super) const KEY_BYTES: usize = 32;
pub(super) const TAG_BYTES: usize = 16;

/// How a hello of any version starts.
const HELLO_MAGIC: &[u8; 5] = b"\x80RPNT";
/// Longer than any answer, so that a forged sender gains nothing by it.
const HELLO_BYTES: usize = 128;
/// What is left of a hello after the magic, the version, the ephemeral key and the cookie.
const OFFER_BYTES: usize = HELLO_BYTES - HELLO_MAGIC.len() - 2 - KEY_BYTES - size_of::<Cookie>();
/// The application's capabilities, and then 32 bits for those of the link, which has none yet.
const CAPABILITY_BYTES: usize = 8 + 4;
const TERMS_BYTES: usize = size_of::<ConnectionId>() + CAPABILITY_BYTES;
/// The server's ephemeral key, then its static key and the [`Terms`], each with a tag.
pub(super) const REPLY_BYTES: usize = 2 * KEY_BYTES + TERMS_BYTES + 2 * TAG_BYTES;

const COOKIE: u8 = 0x81;
const WELCOME: u8 = 0x82;
const FULL: u8 = 0x83;
const WRONG_VERSION: u8 = 0x84;
const WAIT: u8 = 0x85;

pub(super) type ConnectionId = [u8; 4];
pub(super) type Ephemeral = [u8; KEY_BYTES];
/// The start of the client's ephemeral key. Only someone who saw the hello can answer with it.
pub(super) type Echo = [u8; 8];
/// Proof that a client receives at its address: a time in milliseconds, and a MAC.
pub(super) type Cookie = [u8; 20];
pub(super) const NO_COOKIE: Cookie = [0; 20];

/// Whether `datagram` belongs to a handshake and not to an established connection.
#[inline]
pub(super) fn is_handshake(datagram: &[u8]) -> bool {
    datagram.first().is_some_and(|first| first & 0x80 != 0)
}

/// The end of a hello: the client's capabilities, and room for what later releases add.
///
/// It is kept whole, so that the key exchange also authenticates what this release cannot read.
#[derive(Clone, Copy)]
pub(super) struct Offer(pub(super) [u8; OFFER_BYTES]);

impl Offer {
    pub(super) fn new(capabilities: Capabilities) -> Self {
        Self(joined(&[&capabilities.to_bits().to_be_bytes()]))
    }

    pub(super) fn capabilities(&self) -> Capabilities {
        Capabilities::from_bits(u64::from_be_bytes(std::array::from_fn(|index| self.0[index])))
    }

    /// What both ends must have seen alike for the key exchange to succeed.
    pub(super) fn prologue(&self) -> [u8; HELLO_MAGIC.len() + 2 + OFFER_BYTES] {
        joined(&[HELLO_MAGIC, &WIRE_VERSION.to_be_bytes(), &self.0])
    }
}

/// What a welcome tells the client, under encryption.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    pub(super) id: ConnectionId,
    /// Those that both ends offered.
    pub(super) capabilities: Capabilities,
}

impl Terms {
    pub(super) fn write(&self) -> [u8; TERMS_BYTES] {
        joined(&[&self.id, &self.capabilities.to_bits().to_be_bytes()])
    }

    pub(super) fn read(payload: &[u8]) -> Option<Self> {
        let (&id, rest) = payload.split_first_chunk()?;
        let bits = u64::from_be_bytes(*rest.first_chunk()?);
        Some(Self { id, capabilities: Capabilities::from_bits(bits) })
    }
}

/// A client's first datagram, in this wire version.
pub(super) struct Hello {
    pub(super) ephemeral: Ephemeral,
    pub(super) cookie: Cookie,
    pub(super) offer: Offer,
}

/// Why a datagram is not a [`Hello`].
pub(super) enum NotHello {
    Junk,
    OtherVersion { version: u16, echo: Echo },
}

impl Hello {
    pub(super) fn write(&self) -> [u8; HELLO_BYTES] {
        let version = WIRE_VERSION.to_be_bytes();
        joined(&[HELLO_MAGIC, &version, &self.ephemeral, &self.cookie, &self.offer.0])
    }

    pub(super) fn read(datagram: &[u8]) -> Result<Self, NotHello> {
        match Self::split(datagram).ok_or(NotHello::Junk)? {
            (WIRE_VERSION, hello) => Ok(hello),
            (version, hello) => Err(NotHello::OtherVersion { version, echo: hello.echo() }),
        }
    }

    fn split(datagram: &[u8]) -> Option<(u16, Self)> {
        let rest = datagram.strip_prefix(HELLO_MAGIC)?;
        let (&version, rest) = rest.split_first_chunk()?;
        let (&ephemeral, rest) = rest.split_first_chunk()?;
        let (&cookie, rest) = rest.split_first_chunk()?;
        let offer = Offer(*rest.first_chunk()?);
        Some((u16::from_be_bytes(version), Self { ephemeral, cookie, offer }))
    }

    pub(super) fn echo(&self) -> Echo {
        std::array::from_fn(|index| self.ephemeral[index])
    }
}

/// What a server says to a hello.
pub(super) enum Answer {
    Cookie(Cookie),
    Welcome([u8; REPLY_BYTES]),
    Full,
    WrongVersion(u16),
    /// Others are ahead of it for a key exchange.
    Wait,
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
            Self::Wait => (WAIT, &[]),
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
            WAIT => Some(Self::Wait),
            WRONG_VERSION => Some(Self::WrongVersion(u16::from_be_bytes(*rest.first_chunk()?))),
            _ => None,
        }
    }
}

const _: () = assert!(Answer::MAX_BYTES < HELLO_BYTES);

/// The parts one after another, and then zeros.
fn joined<const N: usize>(parts: &[&[u8]]) -> [u8; N] {
    let mut bytes = [0; N];
    join(parts, &mut bytes);
    bytes
}

fn join(parts: &[&[u8]], out: &mut [u8]) -> usize {
    parts.iter().fold(0, |start, part| {
        out[start..start + part.len()].copy_from_slice(part);
        start + part.len()
    })
}
