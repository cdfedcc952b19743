use super::handshake::{ConnectionId, Cookie, Hello, NO_COOKIE};
use super::noise::Secret;
use super::outbox::Peer;
use super::{Entropy, EntropyError};
use crate::link::{Micros, PathToken};
use ring::hmac;
use subtle::ConstantTimeEq;

const LIFETIME_MS: u32 = 10_000;

/// The id of the connection that a cookie leads to, so that a repeated hello finds the first.
pub(super) fn connection_id(cookie: &Cookie) -> ConnectionId {
    std::array::from_fn(|index| cookie[4 + index])
}

/// Makes the values that a peer can learn only by receiving at an address, and keeps none of them.
pub(super) struct AddressProofs(hmac::Key);

impl AddressProofs {
    pub(super) fn new(entropy: &Entropy) -> Result<Self, EntropyError> {
        Ok(Self(hmac::Key::new(hmac::HMAC_SHA256, &Secret::new(entropy.array()?)[..])))
    }

    pub(super) fn cookie(&self, now: Micros, peer: Peer, hello: &Hello) -> Cookie {
        self.cookie_at(milliseconds(now).to_be_bytes(), peer, hello)
    }

    pub(super) fn is_valid(&self, now: Micros, peer: Peer, hello: &Hello) -> bool {
        let cookie = &hello.cookie;
        let issued = std::array::from_fn(|index| cookie[index]);
        *cookie != NO_COOKIE
            && milliseconds(now).wrapping_sub(u32::from_be_bytes(issued)) <= LIFETIME_MS
            && self.cookie_at(issued, peer, hello).ct_eq(cookie).into()
    }

    /// `moves` counts the connection's changes of address, so that a token serves for one only.
    pub(super) fn path_token(&self, peer: Peer, id: ConnectionId, moves: u32) -> PathToken {
        let mac = self.sign(&[b"path", &id, &moves.to_be_bytes()], peer);
        std::array::from_fn(|index| mac.as_ref()[index])
    }

    /// It covers the offer, since one cookie has one welcome and that depends on the offer.
    fn cookie_at(&self, issued: [u8; 4], peer: Peer, hello: &Hello) -> Cookie {
        let mac = self.sign(&[b"helo", &issued, &hello.ephemeral, &hello.offer.0], peer);
        std::array::from_fn(|index| if index < 4 { issued[index] } else { mac.as_ref()[index - 4] })
    }

    fn sign(&self, parts: &[&[u8]], peer: Peer) -> hmac::Tag {
        let mut context = hmac::Context::with_key(&self.0);
        parts.iter().for_each(|part| context.update(part));
        context.update(&(peer.transport as u32).to_be_bytes());
        context.update(peer.address.as_bytes());
        context.sign()
    }
}

fn milliseconds(now: Micros) -> u32 {
    (now / 1000) as u32
}
