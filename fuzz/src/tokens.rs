//! Any bytes, as each thing that a game loads from a file or gets from a backend.

use crate::faulty::server_key;
use repnet::ResumeSecret;
use repnet::security::{Claims, ConnectToken, PublicKey, ServerKey, TokenKey};
use repnet_netcore::secure::Entropy;
use repnet_netcore::secure::token::TokenVerifier;

const NOW: u64 = 1000;

fn token_key() -> TokenKey {
    TokenKey::from_secret([7; 32])
}

pub fn run(input: &[u8]) {
    let mut verifier = TokenVerifier::new(token_key(), server_key().public());
    let mut verify_twice = |sealed| {
        _ = verifier.verify(sealed, NOW);
        assert!(verifier.verify(sealed, NOW).is_err(), "a token was used twice");
    };
    verify_twice(input);
    let token = ConnectToken::from_bytes(input);
    if let Ok(token) = &token {
        assert_eq!(token.to_bytes(), input);
        verify_twice(token.sealed());
    }
    if let Ok(key) = ServerKey::from_bytes(input) {
        assert_eq!(key.to_bytes(), input);
    }
    if let Ok(key) = TokenKey::from_bytes(input) {
        assert_eq!(key.to_bytes(), input);
    }

    let text = String::from_utf8_lossy(input);
    if let Ok(key) = text.parse::<PublicKey>() {
        assert_eq!(key.to_string().parse().ok(), Some(key));
    }
    if let Ok(secret) = text.parse::<ResumeSecret>() {
        assert!(text.to_lowercase().contains(&secret.to_saved()));
    }

    // No mutation forges a tag, so this is the way to what lies behind it.
    if let Some((expiry, data)) = input.split_first_chunk() {
        let claims = Claims::new(1, u64::from_le_bytes(*expiry)).with_data(data);
        let issued =
            token_key().issue_with(&claims, &text, server_key().public(), &Entropy::seeded(9));
        if let Ok(token) = issued {
            let token = ConnectToken::from_bytes(&token.to_bytes()).unwrap();
            let verified = verifier.verify(token.sealed(), NOW);
            assert!(verified.is_err() || claims.expires_unix_seconds() >= NOW);
            assert!(verified.is_err() || verified.is_ok_and(|claims| claims.data() == data));
        }
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    let (key, entropy) = (server_key(), Entropy::seeded(8));
    let mut seeds = vec![key.to_bytes(), token_key().to_bytes(), key.public().to_string().into()];
    seeds.push(format!("repnet-resume-1:{}", key.public()).into());
    for expiry in [NOW - 1, NOW + 1] {
        let claims = Claims::new(42, expiry).with_data(b"blue");
        let token = token_key().issue_with(&claims, "game.example:7777", key.public(), &entropy);
        seeds.extend(token.iter().flat_map(|token| [token.to_bytes(), token.sealed().into()]));
    }
    seeds
}
