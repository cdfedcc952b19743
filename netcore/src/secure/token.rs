//! Connect tokens: a game's backend vouches for a user, to one server, once.
//!
//! The backend and its servers share a [`TokenKey`]. The backend issues a [`ConnectToken`] and
//! hands it to the client over a secure channel. The client dials the token's address, pins its key
//! and sends its sealed part, which the server checks with a [`TokenVerifier`].
//!
//! ```
//! use repnet_netcore::secure::token::{Claims, ConnectToken, TokenError, TokenKey, TokenVerifier};
//! use repnet_netcore::secure::ServerKey;
//!
//! let (key, server) = (TokenKey::generate()?, ServerKey::generate()?.public());
//! let unix_seconds = 1_800_000_000;
//!
//! let claims = Claims::new(42, unix_seconds + 30).with_data(b"blue team");
//! let issued = key.issue(&claims, "game.example:7777", server)?.to_bytes();
//!
//! let token = ConnectToken::from_bytes(&issued)?;
//! assert_eq!(token.server_address(), "game.example:7777");
//!
//! let mut verifier = TokenVerifier::new(key, server);
//! assert_eq!(verifier.verify(token.sealed(), unix_seconds)?.user_id(), 42);
//! assert_eq!(verifier.verify(token.sealed(), unix_seconds), Err(TokenError::AlreadyUsed));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use super::handshake::TAG_BYTES;
use super::key::{load_secret, save_secret};
use super::noise::Secret;
use super::{Entropy, EntropyError, KeyError, PublicKey};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use std::collections::BTreeSet;
use std::fmt;

/// The most data of the game's own that a token holds.
pub const MAX_DATA_BYTES: usize = 1024;

const KEY_MAGIC: &[u8; 8] = b"RPNTTKEY";
const TOKEN_MAGIC: &[u8; 8] = b"RPNTTOKN";
const VERSION: u8 = 1;
/// The version, the nonce, the expiry, the user id and the tag.
const MIN_SEALED_BYTES: usize = 1 + NONCE_LEN + 8 + 8 + TAG_BYTES;
const DEFAULT_CAPACITY: usize = 65_536;

/// The secret that a backend shares with its servers. Whoever holds it can issue tokens.
#[derive(Clone)]
pub struct TokenKey(Secret);

impl TokenKey {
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
        entropy.array().map(Self::from_secret)
    }

    /// The key that is these 32 random bytes, as a backend in another language would hold it.
    pub fn from_secret(secret: [u8; 32]) -> Self {
        Self(Secret::new(secret))
    }

    /// The key in the form to save. These bytes are secret.
    pub fn to_bytes(&self) -> Vec<u8> {
        save_secret(KEY_MAGIC, &self.0)
    }

    /// Loads what [`to_bytes`](Self::to_bytes) gave, in this release or an earlier one.
    ///
    /// # Errors
    ///
    /// The bytes are something else, are damaged, or come from a later release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, KeyError> {
        load_secret(KEY_MAGIC, bytes).map(Self)
    }

    /// A token that only the server holding `server_key` accepts. `server_address` is any text of
    /// up to 255 bytes that tells the client where to dial.
    ///
    /// # Errors
    ///
    /// The address or the claims' data is too long, or the operating system gave no random bytes.
    pub fn issue(
        &self,
        claims: &Claims,
        server_address: &str,
        server_key: PublicKey,
    ) -> Result<ConnectToken, TokenError> {
        self.issue_with(claims, server_address, server_key, &Entropy::os())
    }

    /// Like [`issue`](Self::issue), with this source of randomness.
    ///
    /// # Errors
    ///
    /// Those of `issue`.
    pub fn issue_with(
        &self,
        claims: &Claims,
        server_address: &str,
        server_key: PublicKey,
        entropy: &Entropy,
    ) -> Result<ConnectToken, TokenError> {
        if claims.data.len() > MAX_DATA_BYTES {
            return Err(TokenError::DataTooLarge { bytes: claims.data.len() });
        }
        if server_address.len() > u8::MAX.into() {
            return Err(TokenError::AddressTooLong { bytes: server_address.len() });
        }
        let nonce: [u8; NONCE_LEN] = entropy.array()?;
        let numbers = [claims.expires_unix_seconds, claims.user_id].map(u64::to_be_bytes);
        let mut text = [numbers.as_flattened(), &claims.data].concat();
        self.cipher()
            .seal_in_place_append_tag(
                Nonce::assume_unique_for_key(nonce),
                bind(server_key),
                &mut text,
            )
            .expect("a token is far below the cipher's size limit");
        let sealed = [&[VERSION][..], &nonce, &text].concat();
        Ok(ConnectToken { server_address: server_address.to_owned(), server_key, sealed })
    }

    fn open(
        &self,
        sealed: &[u8],
        server: PublicKey,
    ) -> Result<(Claims, [u8; NONCE_LEN]), TokenError> {
        let (&nonce, text) =
            check_sealed(sealed)?.split_first_chunk().ok_or(TokenError::Malformed)?;
        let mut text = text.to_vec();
        let text = self
            .cipher()
            .open_in_place(Nonce::assume_unique_for_key(nonce), bind(server), &mut text)
            .map_err(|_| TokenError::NotAuthentic)?;
        let (&expires, text) = text.split_first_chunk().ok_or(TokenError::Malformed)?;
        let (&user_id, data) = text.split_first_chunk().ok_or(TokenError::Malformed)?;
        let claims = Claims::new(u64::from_be_bytes(user_id), u64::from_be_bytes(expires));
        Ok((claims.with_data(data), nonce))
    }

    fn cipher(&self) -> LessSafeKey {
        LessSafeKey::new(
            UnboundKey::new(&CHACHA20_POLY1305, &self.0[..]).expect("the key has 32 bytes"),
        )
    }
}

impl fmt::Debug for TokenKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TokenKey").finish_non_exhaustive()
    }
}

/// Ties a token to its format and to one server.
fn bind(server: PublicKey) -> Aad<Vec<u8>> {
    Aad::from([&TOKEN_MAGIC[..], &[VERSION], &server.to_bytes()].concat())
}

/// What follows the version byte.
fn check_version(bytes: &[u8]) -> Result<&[u8], TokenError> {
    match bytes.split_first().ok_or(TokenError::Malformed)? {
        (&VERSION, rest) => Ok(rest),
        (&version, _) => Err(TokenError::UnknownVersion { version }),
    }
}

fn check_sealed(sealed: &[u8]) -> Result<&[u8], TokenError> {
    let rest = check_version(sealed)?;
    let sizes = MIN_SEALED_BYTES..=MIN_SEALED_BYTES + MAX_DATA_BYTES;
    if sizes.contains(&sealed.len()) { Ok(rest) } else { Err(TokenError::Malformed) }
}

/// What a backend says of a user. The client can neither read nor change it.
#[derive(Clone, PartialEq, Eq)]
pub struct Claims {
    user_id: u64,
    expires_unix_seconds: u64,
    data: Vec<u8>,
}

impl Claims {
    /// Claims that are valid before `expires_unix_seconds`. Keep that near: a server that restarts
    /// forgets which tokens were used, and so must [refuse](TokenVerifier::with_longest_life) the old ones.
    pub fn new(user_id: u64, expires_unix_seconds: u64) -> Self {
        Self { user_id, expires_unix_seconds, data: Vec::new() }
    }

    /// Adds up to [`MAX_DATA_BYTES`] of the game's own.
    #[must_use]
    pub fn with_data(self, data: &[u8]) -> Self {
        Self { data: data.to_vec(), ..self }
    }

    /// Who the user is.
    pub fn user_id(&self) -> u64 {
        self.user_id
    }

    /// The first second in which the token is no longer valid.
    pub fn expires_unix_seconds(&self) -> u64 {
        self.expires_unix_seconds
    }

    /// The game's own data.
    pub fn data(&self) -> &[u8] {
        &self.data
    }
}

impl fmt::Debug for Claims {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Claims")
            .field("user_id", &self.user_id)
            .field("expires_unix_seconds", &self.expires_unix_seconds)
            .finish_non_exhaustive()
    }
}

/// What a client needs to join one server. Whoever holds it can use it, so it is a secret.
#[derive(Clone, PartialEq, Eq)]
pub struct ConnectToken {
    server_address: String,
    server_key: PublicKey,
    sealed: Vec<u8>,
}

impl ConnectToken {
    /// The token in the form that a backend hands to a client.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (key, address) = (self.server_key.to_bytes(), self.server_address.as_bytes());
        [&TOKEN_MAGIC[..], &[VERSION], &key, &[address.len() as u8], address, &self.sealed].concat()
    }

    /// Reads a token. Only its server can tell whether it is authentic.
    ///
    /// # Errors
    ///
    /// The bytes are not a whole token, or come from a later release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, TokenError> {
        use TokenError::Malformed;
        let rest = check_version(bytes.strip_prefix(TOKEN_MAGIC).ok_or(Malformed)?)?;
        let (&key, rest) = rest.split_first_chunk().ok_or(Malformed)?;
        let (&len, rest) = rest.split_first().ok_or(Malformed)?;
        let (address, sealed) = rest.split_at_checked(len.into()).ok_or(Malformed)?;
        check_sealed(sealed)?;
        Ok(Self {
            server_address: str::from_utf8(address).map_err(|_| Malformed)?.to_owned(),
            server_key: PublicKey::from_bytes(key),
            sealed: sealed.to_vec(),
        })
    }

    /// Where to dial.
    pub fn server_address(&self) -> &str {
        &self.server_address
    }

    /// The key to pin. Without the pin, an impostor could take the sealed part and use it.
    pub fn server_key(&self) -> PublicKey {
        self.server_key
    }

    /// What to send to the server once connected.
    pub fn sealed(&self) -> &[u8] {
        &self.sealed
    }
}

impl fmt::Debug for ConnectToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectToken")
            .field("server_address", &self.server_address)
            .field("server_key", &self.server_key)
            .finish_non_exhaustive()
    }
}

/// Checks tokens for one server, and remembers each until it expires.
pub struct TokenVerifier {
    key: TokenKey,
    server_key: PublicKey,
    capacity: usize,
    /// Expiry and nonce, soonest first.
    used: BTreeSet<(u64, [u8; NONCE_LEN])>,
    /// The latest expiry that was forgotten. It stays in the past even if the clock goes back.
    forgotten_until: u64,
    /// The longest life in seconds, and when the server started.
    life: Option<(u64, u64)>,
}

impl TokenVerifier {
    /// A verifier for the server that holds `server_key`.
    pub fn new(key: TokenKey, server_key: PublicKey) -> Self {
        Self {
            key,
            server_key,
            capacity: DEFAULT_CAPACITY,
            used: BTreeSet::new(),
            forgotten_until: 0,
            life: None,
        }
    }

    /// Sets how many unexpired tokens it remembers, 65,536 by default. Past that it refuses more.
    #[must_use]
    pub fn with_capacity(self, capacity: usize) -> Self {
        Self { capacity, ..self }
    }

    /// Refuses tokens that expire more than `seconds` ahead, and so can also refuse all that a server
    /// may have taken up to `started_unix_seconds`. None then works again after a restart.
    ///
    /// Allow a little more than the backend gives, for the difference between the two clocks. Fresh
    /// tokens are refused for that much longer after the start.
    #[must_use]
    pub fn with_longest_life(self, seconds: u64, started_unix_seconds: u64) -> Self {
        Self { life: Some((seconds, started_unix_seconds)), ..self }
    }

    /// Checks a token's [sealed part](ConnectToken::sealed), and uses it up.
    ///
    /// # Errors
    ///
    /// The token is malformed, not authentic, expired, already used or outside the
    /// [longest life](Self::with_longest_life), or the verifier is full.
    pub fn verify(&mut self, sealed: &[u8], unix_seconds: u64) -> Result<Claims, TokenError> {
        let (claims, nonce) = self.key.open(sealed, self.server_key)?;
        while let Some(&(expires, _)) = self.used.first().filter(|used| used.0 <= unix_seconds) {
            self.forgotten_until = expires;
            self.used.pop_first();
        }
        let entry = (claims.expires_unix_seconds, nonce);
        if claims.expires_unix_seconds <= unix_seconds.max(self.forgotten_until) {
            Err(TokenError::Expired)
        } else if let Some((seconds, started)) = self.life
            && claims.expires_unix_seconds <= started.saturating_add(seconds)
        {
            Err(TokenError::BeforeStart)
        } else if let Some((limit_seconds, _)) = self.life
            && claims.expires_unix_seconds - unix_seconds > limit_seconds
        {
            Err(TokenError::LivesTooLong { limit_seconds })
        } else if self.used.contains(&entry) {
            Err(TokenError::AlreadyUsed)
        } else if self.used.len() >= self.capacity {
            Err(TokenError::TooMany { limit: self.capacity })
        } else {
            self.used.insert(entry);
            Ok(claims)
        }
    }
}

impl fmt::Debug for TokenVerifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TokenVerifier").field("used", &self.used.len()).finish_non_exhaustive()
    }
}

/// Why a token could not be issued, read or accepted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TokenError {
    /// The bytes are not a token.
    #[error("this is not a connect token, or it is cut short")]
    Malformed,
    /// The token comes from a later release.
    #[error("the token is in format {version}, and this release reads format {VERSION}")]
    #[non_exhaustive]
    UnknownVersion {
        /// The format that it is in.
        version: u8,
    },
    /// It was changed, sealed with another key or issued for another server.
    #[error("the token was not issued for this server with this key")]
    NotAuthentic,
    /// Its time has passed. Get a new one, and if that fails too, compare the two clocks.
    #[error("the token has expired")]
    Expired,
    /// This verifier has accepted it before. Each login needs a new one.
    #[error("the token has already been used")]
    AlreadyUsed,
    /// The verifier remembers as many tokens as it can. A retry can work once some have expired.
    #[error("the server already remembers its limit of {limit} unexpired tokens: try again later")]
    #[non_exhaustive]
    TooMany {
        /// Its capacity.
        limit: usize,
    },
    /// The game's data is over [`MAX_DATA_BYTES`].
    #[error("the token's data is {bytes} B, over the limit of {MAX_DATA_BYTES} B")]
    #[non_exhaustive]
    DataTooLarge {
        /// Its size.
        bytes: usize,
    },
    /// The server's address is over 255 bytes.
    #[error("the server's address is {bytes} B, over the limit of 255 B")]
    #[non_exhaustive]
    AddressTooLong {
        /// Its size.
        bytes: usize,
    },
    /// There is no randomness for the nonce.
    #[error(transparent)]
    Entropy(#[from] EntropyError),
    /// It may have been used before a restart. Get a new one.
    #[error("the token could have been issued before the server started")]
    BeforeStart,
    /// It expires later than the [longest life](TokenVerifier::with_longest_life) allows.
    #[error("the token expires more than {limit_seconds} s from now: compare the two clocks")]
    #[non_exhaustive]
    LivesTooLong {
        /// The longest life.
        limit_seconds: u64,
    },
}
