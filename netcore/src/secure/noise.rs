//! All use of the Noise library.

use super::entropy::{Entropy, EntropyError};
use super::handshake::{Ephemeral, Hello, KEY_BYTES, Offer, REPLY_BYTES, TAG_BYTES, Terms};
use snow::params::{CipherChoice, DHChoice, HashChoice};
use snow::resolvers::{CryptoResolver, DefaultResolver, RingResolver};
use snow::types::{Cipher, Dh, Hash, Random};
use snow::{Builder, HandshakeState, StatelessTransportState};
use zeroize::Zeroizing;

pub(super) type Secret = Zeroizing<[u8; KEY_BYTES]>;

const PATTERN: &str = "Noise_NX_25519_ChaChaPoly_SHA256";
const SUPPORTED: &str = "the pattern and its primitives are compiled in";

/// The two keys of an established connection.
pub(super) struct Session(StatelessTransportState);

impl Session {
    /// Encrypts `body` into `out`, which has room for it and the tag.
    #[inline]
    pub(super) fn seal(&self, number: u64, header: &[u8], body: &[u8], out: &mut [u8]) {
        self.0
            .write_message_with_additional_data(number, header, body, out)
            .expect("a datagram is under 64 KiB, and no link reaches the last packet number");
    }

    /// The body in `sealed`, if it is authentic.
    #[inline]
    pub(super) fn open<'a>(
        &self,
        number: u64,
        header: &[u8],
        sealed: &[u8],
        scratch: &'a mut Vec<u8>,
    ) -> Option<&'a [u8]> {
        // With less room than the sealed bytes take, the library allocates.
        if scratch.len() < sealed.len() {
            scratch.resize(sealed.len().min(u16::MAX.into()), 0);
        }
        let len = self.0.read_message_with_additional_data(number, header, sealed, scratch).ok()?;
        Some(&scratch[..len])
    }
}

/// A client's side of a handshake, waiting for the reply.
pub(super) struct Initiator {
    state: Option<Box<HandshakeState>>,
    secret: Secret,
    pub(super) ephemeral: Ephemeral,
}

impl Initiator {
    pub(super) fn new(entropy: &Entropy, offer: &Offer) -> Result<Self, EntropyError> {
        Ok(Self::with_secret(Secret::new(entropy.array()?), offer))
    }

    /// Makes it wait for another reply to the same hello. Nothing may have been sent under the keys
    /// that the last one gave.
    pub(super) fn rewind(&mut self, offer: &Offer) {
        *self = Self::with_secret(self.secret.clone(), offer);
    }

    fn with_secret(secret: Secret, offer: &Offer) -> Self {
        let prologue = offer.prologue();
        let mut state = builder(secret.clone(), &prologue).build_initiator().expect(SUPPORTED);
        // The library wants room for a tag even where it writes none.
        let mut message = [0; KEY_BYTES + TAG_BYTES];
        state.write_message(&[], &mut message).expect("the first message is the ephemeral key");
        let ephemeral = std::array::from_fn(|index| message[index]);
        Self { state: Some(Box::new(state)), secret, ephemeral }
    }

    /// Gives the server's public key too. A reply that is not authentic changes nothing.
    pub(super) fn finish(
        &mut self,
        reply: &[u8; REPLY_BYTES],
    ) -> Option<(Session, Terms, [u8; KEY_BYTES])> {
        let mut payload = [0; REPLY_BYTES];
        self.state.as_mut()?.read_message(reply, &mut payload).ok()?;
        let state = self.state.take()?;
        let server = state.get_remote_static()?.try_into().ok()?;
        let session = Session(state.into_stateless_transport_mode().ok()?);
        Some((session, Terms::read(&payload)?, server))
    }
}

/// A server's whole side of a handshake. `None` only if there is no randomness.
pub(super) fn respond(
    static_secret: &Secret,
    entropy: &Entropy,
    hello: &Hello,
    terms: Terms,
) -> Option<(Session, [u8; REPLY_BYTES])> {
    let prologue = hello.offer.prologue();
    let builder = builder(Secret::new(entropy.array().ok()?), &prologue);
    let mut state = builder.local_private_key(&static_secret[..]).ok()?.build_responder().ok()?;
    let mut reply = [0; REPLY_BYTES];
    state.read_message(&hello.ephemeral, &mut []).ok()?;
    state.write_message(&terms.write(), &mut reply).ok()?;
    Some((Session(state.into_stateless_transport_mode().ok()?), reply))
}

pub(super) fn public_key(secret: &Secret) -> [u8; KEY_BYTES] {
    let mut curve = DefaultResolver.resolve_dh(&DHChoice::Curve25519).expect(SUPPORTED);
    curve.set(&secret[..]);
    curve.pubkey().try_into().expect("an X25519 key has 32 bytes")
}

fn builder(ephemeral_secret: Secret, prologue: &[u8]) -> Builder<'_> {
    let resolver = Box::new(Primitives { ephemeral_secret });
    Builder::with_resolver(PATTERN.parse().expect(SUPPORTED), resolver)
        .prologue(prologue)
        .expect("the prologue is set once")
}

/// The primitives for one handshake. Its only random value is drawn beforehand, from an
/// [`Entropy`], so that a failure to get it keeps its cause.
struct Primitives {
    ephemeral_secret: Secret,
}

impl CryptoResolver for Primitives {
    fn resolve_rng(&self) -> Option<Box<dyn Random>> {
        Some(Box::new(DrawnOnce(Some(self.ephemeral_secret.clone()))))
    }

    fn resolve_dh(&self, choice: &DHChoice) -> Option<Box<dyn Dh>> {
        #[cfg(fuzzing)]
        if *choice == DHChoice::Curve25519 {
            return Some(Box::<super::remembered_curve::RememberedCurve>::default());
        }
        DefaultResolver.resolve_dh(choice)
    }

    fn resolve_hash(&self, choice: &HashChoice) -> Option<Box<dyn Hash>> {
        RingResolver.resolve_hash(choice)
    }

    fn resolve_cipher(&self, choice: &CipherChoice) -> Option<Box<dyn Cipher>> {
        RingResolver.resolve_cipher(choice)
    }
}

struct DrawnOnce(Option<Secret>);

impl Random for DrawnOnce {
    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), snow::Error> {
        let secret = self.0.take().filter(|_| bytes.len() == KEY_BYTES).ok_or(snow::Error::Rng)?;
        bytes.copy_from_slice(&secret[..]);
        Ok(())
    }
}
