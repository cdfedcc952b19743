//! The certificate that each new session is shown, and its renewal.

use crate::WebError;
use crate::native::{crypto, pem, trust};
use crate::server_url::Hashes;
use parking_lot::RwLock;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use tokio_rustls::rustls::client::verify_server_cert_signed_by_trust_anchor;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, UnixTime};
use tokio_rustls::rustls::server::{ClientHello, ParsedCertificate, ResolvesServerCert};
use tokio_rustls::rustls::sign::CertifiedKey;
use tokio_rustls::rustls::{CertificateError, Error as TlsError, InconsistentKeys, RootCertStore};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// How long a self-signed certificate is shown.
const TERM: Duration = DAY.saturating_mul(6);
/// How far a client's clock may be off. A term and twice this are within the 14 days that browsers allow.
const CLOCK_SLACK: Duration = DAY.saturating_mul(3);

#[derive(Clone, Debug)]
pub(super) struct PemFiles {
    pub(super) chain: PathBuf,
    pub(super) key: PathBuf,
}

impl PemFiles {
    fn load(&self, now: SystemTime) -> Result<Arc<CertifiedKey>, WebError> {
        let (chain, key) = (pem::certificates(&self.chain)?, pem::private_key(&self.key)?);
        check_dates(&chain[0], now).map_err(|cause| pem::unusable(&self.chain, cause))?;
        CertifiedKey::from_der(chain, key, &crypto()).map(Arc::new).map_err(|cause| match cause {
            TlsError::InconsistentKeys(InconsistentKeys::KeyMismatch) => {
                let chain = self.chain.display();
                pem::unusable(
                    &self.key,
                    format_args!("it is not the key of the first certificate in {chain}"),
                )
            }
            cause => pem::unusable(&self.key, cause),
        })
    }
}

/// A browser would refuse a certificate that is expired or not yet valid without saying why.
fn check_dates(certificate: &CertificateDer<'_>, now: SystemTime) -> Result<(), String> {
    let parsed = ParsedCertificate::try_from(certificate).map_err(|cause| cause.to_string())?;
    let now =
        UnixTime::since_unix_epoch(now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default());
    // The dates are checked before the search for an issuer, which finds none.
    match verify_server_cert_signed_by_trust_anchor(&parsed, &RootCertStore::empty(), &[], now, &[])
    {
        Err(TlsError::InvalidCertificate(
            cause @ (CertificateError::ExpiredContext { .. }
            | CertificateError::NotValidYetContext { .. }),
        )) => Err(cause.to_string()),
        _ => Ok(()),
    }
}

/// ECDSA on P-256, which is what browsers take by its hash.
fn self_signed(term_start: SystemTime) -> Result<Arc<CertifiedKey>, WebError> {
    let make = || -> Result<_, Box<dyn std::error::Error + Send + Sync>> {
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        let mut fields = rcgen::CertificateParams::new(["localhost".into()])?;
        fields.not_before = (term_start - CLOCK_SLACK).into();
        fields.not_after = (term_start + TERM + CLOCK_SLACK).into();
        let chain = vec![fields.self_signed(&key)?.der().clone()];
        Ok(CertifiedKey::from_der(
            chain,
            PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
            &crypto(),
        )?)
    };
    make().map(Arc::new).map_err(|cause| WebError::Start(io::Error::other(cause)))
}

#[derive(Clone, Debug)]
enum Source {
    Files(PemFiles),
    /// The next is made a term ahead, so that a URL can name it before it is shown.
    SelfSigned {
        term_start: SystemTime,
        next: Arc<CertifiedKey>,
    },
}

#[derive(Clone, Debug)]
struct Shown {
    certificate: Arc<CertifiedKey>,
    source: Source,
}

impl Shown {
    fn new(files: Option<PemFiles>, now: SystemTime) -> Result<Self, WebError> {
        match files {
            Some(files) => Ok(Self { certificate: files.load(now)?, source: Source::Files(files) }),
            None => Self::for_term(self_signed(now)?, now),
        }
    }

    fn for_term(certificate: Arc<CertifiedKey>, term_start: SystemTime) -> Result<Self, WebError> {
        let next = self_signed(term_start + TERM)?;
        Ok(Self { certificate, source: Source::SelfSigned { term_start, next } })
    }

    fn at(self, now: SystemTime) -> Result<Self, WebError> {
        match self.source {
            Source::Files(files) => Self::new(Some(files), now),
            Source::SelfSigned { term_start, ref next } => {
                match (now + DAY).duration_since(term_start) {
                    Ok(age) if age < DAY + TERM => Ok(self),
                    Ok(age) if age < DAY + 2 * TERM => {
                        Self::for_term(next.clone(), term_start + TERM)
                    }
                    // The clock has been set, or the machine has slept.
                    _ => Self::new(None, now),
                }
            }
        }
    }
}

#[derive(Debug)]
pub(super) struct Certificates(RwLock<Shown>);

impl Certificates {
    pub(super) fn new(files: Option<PemFiles>, now: SystemTime) -> Result<Self, WebError> {
        Shown::new(files, now).map(RwLock::new).map(Self)
    }

    /// Handshakes go on meanwhile. After an error nothing has changed.
    pub(super) fn refresh(&self, now: SystemTime) -> Result<(), WebError> {
        let shown = self.0.upgradable_read();
        let fresh = shown.clone().at(now)?;
        *parking_lot::RwLockUpgradableReadGuard::upgrade(shown) = fresh;
        Ok(())
    }

    /// The hashes of the current certificate and of the next. Empty if they come from files.
    pub(super) fn hashes(&self) -> Hashes {
        let Shown { certificate, source: Source::SelfSigned { next, .. } } = &*self.0.read() else {
            return Hashes::default();
        };
        Hashes([certificate, next].map(|it| trust::hash_of(&it.cert[0])).into())
    }
}

impl ResolvesServerCert for Certificates {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.0.read().certificate.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It holds by a clock that is a day off, and for under 14 days in all.
    fn assert_browsers_take_it(certificates: &Certificates, now: SystemTime) {
        let shown = certificates.0.read().certificate.clone();
        let holds = |time| check_dates(&shown.cert[0], time).is_ok();
        assert!(holds(now - DAY) && holds(now + DAY));
        assert!((0..40).filter(|&day| holds(now - 20 * DAY + day * DAY)).count() < 14);
    }

    #[test]
    fn a_self_signed_one_is_renewed_in_time_and_a_url_lasts_six_days() {
        let start = SystemTime::UNIX_EPOCH + 20_000 * DAY;
        let (certificates, mut urls) = (Certificates::new(None, start).unwrap(), Vec::new());
        for day in 0..40 {
            certificates.refresh(start + day * DAY).unwrap();
            assert_browsers_take_it(&certificates, start + day * DAY);
            urls.push(certificates.hashes());
            let shown = certificates.hashes().0[0];
            assert!(urls.iter().rev().take(7).all(|url| url.0.contains(&shown)), "day {day}");
        }
        for day in [400, 100] {
            certificates.refresh(start + day * DAY).unwrap();
            assert_browsers_take_it(&certificates, start + day * DAY);
        }
    }
}
