use super::entropy::{Entropy, EntropyError};
use super::handshake::KEY_BYTES;
use super::noise::{self, Secret};
use ring::digest::{SHA256, digest};
use std::fmt;
use std::str::FromStr;
use zeroize::Zeroizing;

const SERVER_KEY_MAGIC: &[u8; 8] = b"RPNTSKEY";
const FORMAT_VERSION: u8 = 1;
const CHECKSUM_BYTES: usize = 4;

/// A server's long-term secret key. Keep it, and clients that pin the server stay valid.
#[derive(Clone)]
pub struct ServerKey {
    secret: Secret,
    public: PublicKey,
}

impl ServerKey {
    /// A new key.
    ///
    /// # Errors
    ///
    /// The operating system gave no random bytes.
    pub fn generate() -> Result<Self, EntropyError> {
        Self::generate_with(&Entropy::os())
    }

    /// Like [`generate`](Self::generate), with this source of randomness.
    ///
    /// # Errors
    ///
    /// The source gave no random bytes.
    pub fn generate_with(entropy: &Entropy) -> Result<Self, EntropyError> {
        Ok(Self::from_secret(Secret::new(entropy.array()?)))
    }

    /// The key in the form to save. These bytes are secret.
    pub fn to_bytes(&self) -> Vec<u8> {
        save_secret(SERVER_KEY_MAGIC, &self.secret)
    }

    /// Loads what [`to_bytes`](Self::to_bytes) gave, in this release or an earlier one.
    ///
    /// # Errors
    ///
    /// The bytes are something else, are damaged, or come from a later release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, KeyError> {
        load_secret(SERVER_KEY_MAGIC, bytes).map(Self::from_secret)
    }

    /// What clients pin.
    pub fn public(&self) -> PublicKey {
        self.public
    }

    pub(super) fn secret(&self) -> &Secret {
        &self.secret
    }

    fn from_secret(secret: Secret) -> Self {
        Self { public: PublicKey(noise::public_key(&secret)), secret }
    }
}

impl fmt::Debug for ServerKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerKey").field("public", &self.public).finish_non_exhaustive()
    }
}

/// The checksum makes a damaged file an error, where it would otherwise be another key.
pub(super) fn save_secret(magic: &[u8; 8], secret: &Secret) -> Vec<u8> {
    let mut bytes = [magic, &[FORMAT_VERSION][..], &secret[..], &[0; CHECKSUM_BYTES]].concat();
    let checked = bytes.len() - CHECKSUM_BYTES;
    let checksum = digest(&SHA256, &bytes[..checked]);
    bytes[checked..].copy_from_slice(&checksum.as_ref()[..CHECKSUM_BYTES]);
    bytes
}

pub(super) fn load_secret(magic: &[u8; 8], bytes: &[u8]) -> Result<Secret, KeyError> {
    let rest = bytes.strip_prefix(magic).ok_or(KeyError::NotAKey)?;
    let (&version, rest) = rest.split_first().ok_or(KeyError::Damaged)?;
    if version != FORMAT_VERSION {
        return Err(KeyError::UnknownVersion { version });
    }
    let secret = Secret::new(*rest.first_chunk().ok_or(KeyError::Damaged)?);
    let saved = Zeroizing::new(save_secret(magic, &secret));
    if *saved == bytes { Ok(secret) } else { Err(KeyError::Damaged) }
}

/// The public half of a [`ServerKey`]. As text it is 64 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PublicKey([u8; KEY_BYTES]);

impl PublicKey {
    /// The key with this X25519 encoding.
    pub const fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    /// Its X25519 encoding.
    pub const fn to_bytes(self) -> [u8; 32] {
        self.0
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}", base16ct::HexDisplay(&self.0))
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PublicKey({self})")
    }
}

impl FromStr for PublicKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let mut bytes = [0; KEY_BYTES];
        match base16ct::mixed::decode(text, &mut bytes).map(<[u8]>::len) {
            Ok(KEY_BYTES) => Ok(Self(bytes)),
            _ => Err(KeyError::NotHex),
        }
    }
}

/// Why a key could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// The bytes are something else, perhaps another kind of key.
    #[error(
        "this is not a saved key of the expected kind: pass the bytes that its `to_bytes` gave"
    )]
    NotAKey,
    /// The key was saved by a later release.
    #[error(
        "the key is in format {version}, and this release reads format {FORMAT_VERSION}: upgrade repnet"
    )]
    #[non_exhaustive]
    UnknownVersion {
        /// The format that it is in.
        version: u8,
    },
    /// The length or the checksum is wrong.
    #[error(
        "the saved key has a wrong length or checksum: restore it from a copy, or make a new one"
    )]
    Damaged,
    /// The text is not a public key.
    #[error("a public key is 64 hexadecimal digits")]
    NotHex,
}
