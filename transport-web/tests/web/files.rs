use crate::support::*;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair, date_time_ymd};
use std::fs;
use std::path::PathBuf;

/// An authority, and the files of a server that it has signed for.
pub(crate) struct Files {
    folder: tempfile::TempDir,
}

impl Files {
    pub(crate) fn new() -> Self {
        Self::until(2999)
    }

    pub(crate) fn until(year: i32) -> Self {
        let mut fields = CertificateParams::default();
        fields.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = CertifiedIssuer::self_signed(fields, KeyPair::generate().unwrap()).unwrap();
        let (mut fields, key) =
            (CertificateParams::new(["127.0.0.1".into()]).unwrap(), KeyPair::generate().unwrap());
        fields.distinguished_name.push(rcgen::DnType::CommonName, "game");
        fields.not_after = date_time_ymd(year, 1, 1);
        let chain = fields.signed_by(&key, &authority).unwrap().pem() + &authority.pem();
        let files = Self { folder: tempfile::tempdir().unwrap() };
        for (name, text) in
            [("root", authority.pem()), ("chain", chain), ("key", key.serialize_pem())]
        {
            fs::write(files.path(name), text).unwrap();
        }
        files
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn take(&self, name: &str, from: &Self) {
        fs::copy(from.path(name), self.path(name)).unwrap();
    }

    pub(crate) fn builder(&self) -> WebServerBuilder {
        WebServer::builder().pem_files(self.path("chain"), self.path("key"))
    }

    pub(crate) fn serve(&self) -> Result<WebServer, WebError> {
        self.builder().bind(ANY_PORT)
    }

    pub(crate) fn dial(&self, server: &WebServer, carrier: Carrier) -> WebClient {
        WebClient::builder()
            .only(carrier)
            .trusted_roots(self.path("root"))
            .connect(server.url())
            .unwrap()
    }
}
