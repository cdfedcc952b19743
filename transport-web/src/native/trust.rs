//! Which certificates a native client accepts.

use super::{crypto, pem};
use crate::WebError;
use crate::server_url::{CertificateHash, Hashes};
use ring::digest::{SHA256, digest};
use std::path::Path;
use std::sync::Arc;
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::crypto::{self, WebPkiSupportedAlgorithms};
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use tokio_rustls::rustls::{
    ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

pub(super) fn hash_of(certificate: &CertificateDer<'_>) -> CertificateHash {
    CertificateHash(digest(&SHA256, certificate).as_ref().try_into().expect("SHA-256 has 32 bytes"))
}

/// Accepts the certificates with these `hashes`. With none, it accepts those signed by `roots`, or
/// else by the system's authorities.
pub(super) fn client_config(
    hashes: &Hashes,
    roots: Option<&Path>,
) -> Result<ClientConfig, WebError> {
    let config =
        ClientConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions();
    let config = config.expect("ring has TLS 1.3");
    if !hashes.0.is_empty() {
        let verifier = ByHash(hashes.clone(), crypto().signature_verification_algorithms);
        return Ok(config
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth());
    }
    let mut store = RootCertStore::empty();
    match roots {
        Some(path) => pem::certificates(path)?
            .into_iter()
            .try_for_each(|root| store.add(root).map_err(|cause| pem::unusable(path, cause)))?,
        None => _ = store.add_parsable_certificates(rustls_native_certs::load_native_certs().certs),
    }
    Ok(config.with_root_certificates(store).with_no_client_auth())
}

#[derive(Debug)]
struct ByHash(Hashes, WebPkiSupportedAlgorithms);

impl ServerCertVerifier for ByHash {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.0.0.contains(&hash_of(certificate)) {
            true => Ok(ServerCertVerified::assertion()),
            false => Err(Error::General("the certificate has none of the URL's hashes".into())),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.1)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.1)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.1.supported_schemes()
    }
}
