use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

/// Why a server or a client could not be set up, or a certificate not be loaded.
///
/// A session that does not open is no error. The client's [`Status`](crate::Status) says why.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WebError {
    /// A client's URL, or an allowed origin, is malformed.
    #[error("{url:?} will not do: {cause}")]
    #[non_exhaustive]
    Url {
        /// As it was given.
        url: String,
        /// What is wrong with it.
        cause: &'static str,
    },
    /// The address to listen on is malformed, or its name has no IP address.
    #[error("cannot resolve {address}: {cause}; give a host and a port, such as 127.0.0.1:7778")]
    #[non_exhaustive]
    Resolve {
        /// As it was given.
        address: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The port is taken or forbidden for UDP or for TCP, or the address is not one of this host's.
    #[error("cannot listen on {address} for {protocol}: {cause}")]
    #[non_exhaustive]
    Bind {
        /// The local address.
        address: SocketAddr,
        /// UDP or TCP.
        protocol: &'static str,
        /// What the system said.
        cause: io::Error,
    },
    /// A PEM file cannot be read, or does not hold what it should.
    #[error("cannot use {}: {cause}", path.display())]
    #[non_exhaustive]
    Certificate {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A setting is out of range.
    #[error("{setting} must be {range}")]
    #[non_exhaustive]
    Setting {
        /// The name of the method that set it.
        setting: &'static str,
        /// What it can be.
        range: &'static str,
    },
    /// The system gave no thread, or no random bytes.
    #[error("cannot start the web transport: {0}")]
    Start(io::Error),
}

impl From<WebError> for io::Error {
    fn from(error: WebError) -> Self {
        let kind = match &error {
            WebError::Resolve { cause, .. }
            | WebError::Bind { cause, .. }
            | WebError::Start(cause) => cause.kind(),
            _ => io::ErrorKind::InvalidInput,
        };
        Self::new(kind, error)
    }
}
