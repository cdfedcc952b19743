use repnet_netcore::DecodeError;
use repnet_netcore::memory::Trim;
use repnet_netcore::value::DEFAULT_MAX_NESTING;

pub(super) const OVER_MEMORY_LIMIT: DecodeError =
    DecodeError::Invalid("state: it is over the receiver's memory limit");

/// What a buffer may keep between two chunks. Only an update that came in pieces needs more, and
/// putting that together allocates anyway.
pub(super) const MAX_SCRATCH: Trim = Trim::to(64 << 10);

/// The limits of a [`Receiver`](crate::Receiver). Passing one is a [`DecodeError`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReceiverConfig {
    /// About the most memory that received state may take. 1 GiB by default.
    pub max_bytes: usize,
    /// The most actors that the server may replicate here at once. 4,194,304 by default.
    pub max_actors: u32,
    /// The largest update that may arrive in pieces. 16 MiB by default, which is ample for actors
    /// of 1 MiB. A tied change of many actors is held only to `max_bytes`.
    pub max_update_bytes: usize,
    /// How many boxes and collections a value may have inside one another. 32 by default.
    pub max_nesting: u32,
}

impl Default for ReceiverConfig {
    fn default() -> Self {
        Self {
            max_bytes: 1 << 30,
            max_actors: 1 << 22,
            max_update_bytes: 16 << 20,
            max_nesting: DEFAULT_MAX_NESTING,
        }
    }
}
