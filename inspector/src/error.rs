use std::io;

/// Why an inspector did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InspectorError {
    /// The address is malformed, in use, or not one of this machine's.
    #[error("the inspector cannot listen on {address:?}: {cause}")]
    #[non_exhaustive]
    Listen {
        /// As it was given.
        address: String,
        /// What the system said.
        cause: io::Error,
    },
    /// A name that was to be allowed could never be in a request.
    #[error("{host:?} is not a host: give `name` or `name:port`")]
    #[non_exhaustive]
    BadHost {
        /// As it was given.
        host: String,
    },
    /// The system has no thread or file descriptor to spare.
    #[error("the inspector cannot start its thread: {0}")]
    Thread(io::Error),
}
