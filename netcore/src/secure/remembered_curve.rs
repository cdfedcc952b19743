//! For fuzzing only: X25519 that remembers its results.
//!
//! A fuzz target has seeded keys, so each input makes the same key exchange. This gives the same
//! results as the real curve, which works out each of them once.

use super::handshake::KEY_BYTES;
use snow::params::DHChoice;
use snow::resolvers::{CryptoResolver, DefaultResolver};
use snow::types::{Dh, Random};
use std::cell::RefCell;
use std::collections::BTreeMap;

type Key = [u8; KEY_BYTES];

const MAX_RESULTS: usize = 256;

thread_local! {
    /// By the secret and the other's public key. With none, the result is the secret's own.
    static RESULTS: RefCell<BTreeMap<(Key, Option<Key>), Key>> = const { RefCell::new(BTreeMap::new()) };
}

fn result(secret: Key, other: Option<Key>) -> Result<Key, snow::Error> {
    RESULTS.with_borrow_mut(|results| {
        if let Some(&known) = results.get(&(secret, other)) {
            return Ok(known);
        }
        let mut curve = DefaultResolver.resolve_dh(&DHChoice::Curve25519).ok_or(snow::Error::Dh)?;
        curve.set(&secret);
        let mut result = key(curve.pubkey());
        other.map_or(Ok(()), |other| curve.dh(&other, &mut result))?;
        if results.len() >= MAX_RESULTS {
            results.clear();
        }
        results.insert((secret, other), result);
        Ok(result)
    })
}

fn key(bytes: &[u8]) -> Key {
    std::array::from_fn(|index| bytes[index])
}

#[derive(Default)]
pub(super) struct RememberedCurve {
    secret: Key,
    public: Key,
}

impl Dh for RememberedCurve {
    fn name(&self) -> &'static str {
        "25519"
    }

    fn pub_len(&self) -> usize {
        KEY_BYTES
    }

    fn priv_len(&self) -> usize {
        KEY_BYTES
    }

    fn set(&mut self, secret: &[u8]) {
        self.secret = key(secret);
        self.public = result(self.secret, None).expect("X25519 is compiled in");
    }

    fn generate(&mut self, random: &mut dyn Random) -> Result<(), snow::Error> {
        let mut secret = Key::default();
        random.try_fill_bytes(&mut secret).map(|()| self.set(&secret))
    }

    fn pubkey(&self) -> &[u8] {
        &self.public
    }

    fn privkey(&self) -> &[u8] {
        &self.secret
    }

    fn dh(&self, other: &[u8], out: &mut [u8]) -> Result<(), snow::Error> {
        result(self.secret, Some(key(other)))
            .map(|shared| out[..KEY_BYTES].copy_from_slice(&shared))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_what_the_real_curve_does_and_remembers_only_so_much() {
        let outcome = |curve: &mut dyn Dh, seed: u8| {
            let mut shared = Key::default();
            curve.set(&[seed; KEY_BYTES]);
            curve.dh(&[9; KEY_BYTES], &mut shared).unwrap();
            (curve.name(), key(curve.pubkey()), shared)
        };
        let mut real = DefaultResolver.resolve_dh(&DHChoice::Curve25519).unwrap();
        for seed in (0..130).flat_map(|seed| [seed, seed]) {
            assert_eq!(outcome(&mut RememberedCurve::default(), seed), outcome(&mut *real, seed));
        }
        assert_eq!(RESULTS.with_borrow(BTreeMap::len), 2 * 130 - MAX_RESULTS);
    }
}
