//! Connect tokens: what a matchmaker does with the key that it shares with every server.

use anyhow::{Context, Result};
use repnet::security::{Claims, PublicKey, TokenKey};
use std::fs;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

const LIFE: Duration = Duration::from_secs(30);
/// How far the matchmaker's clock may be ahead of a server's.
const SKEW: Duration = Duration::from_secs(1);
/// Servers are told this, so that no token works again on one that has taken a match over.
pub(crate) const LONGEST_LIFE: Duration = LIFE.saturating_add(SKEW);
/// For so long after its start a server takes a new token for an old one, since they count whole seconds.
pub(crate) const DOUBT: Duration = SKEW.saturating_add(Duration::from_secs(1));

pub(crate) fn unix_seconds() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

pub(crate) fn read_key(path: &Path) -> Result<TokenKey> {
    let read = || anyhow::Ok(TokenKey::from_bytes(&fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}, which `new-token-key` makes", path.display()))
}

/// What lets one user join one server once.
pub(crate) fn issue(
    key: &TokenKey,
    user: u64,
    address: &str,
    server: PublicKey,
) -> Result<Vec<u8>> {
    Ok(key.issue(&Claims::new(user, unix_seconds() + LIFE.as_secs()), address, server)?.to_bytes())
}
