//! `https://host:port/path#hash,hash` names a server for both carriers.

use crate::{Carrier, WebError};
use std::fmt;

/// The SHA-256 of a certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CertificateHash(pub(crate) [u8; 32]);

/// The hashes of the self-signed certificates that a client accepts. Empty if the server's must be
/// signed by an authority.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Hashes(pub(crate) Vec<CertificateHash>);

impl Hashes {
    /// What a WebSocket's query starts with.
    pub(crate) const QUERY: &str = "certificates=";

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let hash = |hex: &str| base16ct::mixed::decode_vec(hex).ok()?.try_into().ok();
        text.split(',').map(|hex| hash(hex).map(CertificateHash)).collect::<Option<_>>().map(Self)
    }
}

impl fmt::Display for Hashes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each = self.0.iter().map(|hash| base16ct::lower::encode_string(&hash.0));
        f.write_str(&Vec::from_iter(each).join(","))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct ServerUrl {
    /// The host, the port and any path.
    place: String,
    pub(crate) hashes: Hashes,
}

impl ServerUrl {
    pub(crate) fn parse(url: &str) -> Result<Self, WebError> {
        let error = |cause| WebError::Url { url: url.into(), cause };
        let rest = url.trim().strip_prefix("https://");
        let rest =
            rest.ok_or_else(|| error("it must start with https://, also for a WebSocket"))?;
        let (place, hashes) = match rest.split_once('#') {
            Some((place, hashes)) => (place, Hashes::parse(hashes)),
            None => (rest, Some(Hashes::default())),
        };
        let bad_hashes =
            "after the # come certificate hashes of 64 hex digits, with commas between";
        let hashes = hashes.ok_or_else(|| error(bad_hashes))?;
        if place.is_empty() || place.starts_with(['/', ':']) {
            return Err(error("it names no host"));
        } else if place.contains(|it: char| !it.is_ascii_graphic() || "?@".contains(it)) {
            return Err(error("it must be ASCII, with no space, query or user"));
        }
        let slash = if place.contains('/') { "" } else { "/" };
        Ok(Self { place: format!("{place}{slash}"), hashes })
    }

    /// No browser takes a self-signed certificate for a WebSocket, so that is then plain. It names the
    /// hashes, so that a server which has none of them is not reached that way either.
    pub(crate) fn for_carrier(&self, carrier: Carrier) -> String {
        let Self { place, hashes } = self;
        match carrier {
            Carrier::WebTransport => format!("https://{place}"),
            Carrier::WebSocket if hashes.0.is_empty() => format!("wss://{place}"),
            Carrier::WebSocket => format!("ws://{place}?{}{hashes}", Hashes::QUERY),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_url_serves_both_carriers() {
        let both = |url: &str| {
            [Carrier::WebTransport, Carrier::WebSocket]
                .map(|it| ServerUrl::parse(url).unwrap().for_carrier(it))
        };
        assert_eq!(
            both("https://example.com/a\n"),
            ["https://example.com/a", "wss://example.com/a"]
        );
        let (lower, upper) = ("ab".repeat(32), "AB".repeat(32));
        assert_eq!(
            both(&format!("https://[::1]:7#{lower},{upper}")),
            ["https://[::1]:7/".into(), format!("ws://[::1]:7/?certificates={lower},{lower}")]
        );
    }

    #[test]
    fn a_malformed_url_is_told_what_it_lacks() {
        for (url, words) in [
            ("127.0.0.1:7778", "https://"),
            ("wss://example.com", "https://"),
            ("https://", "no host"),
            ("https://:7", "no host"),
            ("https://example.com#", "64 hex"),
            ("https://example.com#abcd", "64 hex"),
            ("https://example.com/?a", "query"),
            ("https://exa mple.com", "space"),
        ] {
            let error = ServerUrl::parse(url).unwrap_err().to_string();
            assert!(error.contains(words), "{error}");
        }
    }
}
