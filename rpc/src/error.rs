/// Why a call was not made.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// The call's type is not in the table.
    #[error(
        "the call `{name}` is not registered: add it to the protocol, or the table, with `rpc`"
    )]
    #[non_exhaustive]
    NotRegistered {
        /// The call.
        name: &'static str,
    },
    /// A client made a server call on an actor that is not its own.
    #[error("a client can make server calls only on replicated actors that it owns")]
    NotOwner,
    /// The server made a client call on an actor that it keeps from that client.
    #[error("the actor is kept from its owner's client: make it relevant there, or send a message")]
    NotRelevant,
    /// The receiver is of an older revision, which lacks the call.
    #[error(
        "the call `{name}` came with revision {since}, and its receiver speaks revision {revision}"
    )]
    #[non_exhaustive]
    NotInRevision {
        /// The call.
        name: &'static str,
        /// The revision that added it.
        since: u32,
        /// The revision that the two ends speak.
        revision: u32,
    },
    /// The arguments are too large.
    #[error("the call `{name}` takes {bytes} B, over the limit of {limit_bytes} B: send less")]
    #[non_exhaustive]
    TooLarge {
        /// The call.
        name: &'static str,
        /// Its encoded size.
        bytes: usize,
        /// The most that one call may take.
        limit_bytes: usize,
    },
    /// An argument's codec failed, or the arguments nest too deeply.
    #[error("the arguments of `{name}` cannot be encoded: {cause}")]
    #[non_exhaustive]
    Unencodable {
        /// The call.
        name: &'static str,
        /// Why, in words that may change.
        cause: &'static str,
    },
    /// The peer has yet to take what was sent before. A later call can succeed.
    #[error("the connection's reliable queue of {limit_bytes} B is full: try again later")]
    #[non_exhaustive]
    QueueFull {
        /// The most that may be queued on one connection.
        limit_bytes: usize,
    },
    /// As many requests to this receiver are open as may be. A later one can succeed.
    #[error("{limit} requests to this receiver are open, which is the limit: wait for an outcome")]
    #[non_exhaustive]
    TooManyRequests {
        /// The most that may be open.
        limit: usize,
    },
    /// A request was answered somewhere else than where it had arrived.
    #[error("this `{name}` arrived in another world: reply to it there")]
    #[non_exhaustive]
    WrongResponder {
        /// The request.
        name: &'static str,
    },
}

impl CallError {
    /// [`Unencodable`](Self::Unencodable), for a layer that finds this out itself.
    #[doc(hidden)]
    pub fn unencodable(name: &'static str) -> Self {
        Self::Unencodable { name, cause: "a codec does not read what it wrote" }
    }

    /// [`QueueFull`](Self::QueueFull), for a layer that keeps count of the queue itself.
    #[doc(hidden)]
    pub fn queue_full(limit_bytes: usize) -> Self {
        Self::QueueFull { limit_bytes }
    }
}

/// Why a set of calls cannot make a table.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum TableError {
    /// Two types have one wire name.
    #[error("two calls are named `{name}`: give one another name with #[rpc(name = \"…\")]")]
    #[non_exhaustive]
    DuplicateName {
        /// The wire name.
        name: &'static str,
    },
    /// The calls name more lanes than a link has.
    #[error("the calls name {count} lanes, over the limit of {limit}: let some share a lane")]
    #[non_exhaustive]
    TooManyLanes {
        /// How many they name.
        count: usize,
        /// How many they may.
        limit: usize,
    },
}
