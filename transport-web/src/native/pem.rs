//! Reading certificates and keys.

use crate::WebError;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use tokio_rustls::rustls::pki_types::pem::{self, PemObject};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// Several times all the authorities that a system trusts.
const MOST_BYTES: u64 = 4 << 20;

pub(super) fn unusable(path: &Path, cause: impl ToString) -> WebError {
    WebError::Certificate { path: path.into(), cause: cause.to_string() }
}

/// The file's text with each line trimmed, since pasted text is often indented.
fn read(path: &Path) -> Result<String, WebError> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| unusable(path, cause))? as u64 > MOST_BYTES {
        return Err(unusable(path, "it is over 4 MiB"));
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    Ok(text.split(['\r', '\n']).flat_map(|line| [line.trim(), "\n"]).collect())
}

/// The file's certificates, of which there is at least one.
pub(super) fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, WebError> {
    match CertificateDer::pem_slice_iter(read(path)?.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(all) if all.is_empty() => Err(unusable(path, "it has no line BEGIN CERTIFICATE")),
        all => all.map_err(|cause| malformed(path, &cause)),
    }
}

pub(super) fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>, WebError> {
    PrivateKeyDer::from_pem_slice(read(path)?.as_bytes()).map_err(|cause| match cause {
        pem::Error::NoItemsFound => unusable(path, "it has no private key that is not encrypted"),
        cause => malformed(path, &cause),
    })
}

/// The parser's own words would quote the file, which may be a secret.
fn malformed(path: &Path, cause: &pem::Error) -> WebError {
    match cause {
        pem::Error::MissingSectionEnd { .. } => {
            unusable(path, "it is cut short before an END line")
        }
        _ => unusable(path, "it is not well-formed PEM"),
    }
}
