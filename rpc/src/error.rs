/// Why a call was not made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// The call's type is not in the table.
    #[error("the call `{0}` is not registered: add it to the protocol")]
    NotRegistered(&'static str),
    /// A client made a server call on an actor that is not its own.
    #[error("a client can make server calls only on replicated actors that it owns")]
    NotOwner,
    /// The server made a client call on an actor that it keeps from that client.
    #[error("the actor is kept from its owner's client: make it relevant there, or send a message")]
    NotRelevant,
    /// The arguments are too large.
    #[error("the call `{name}` takes {bytes} B, over the limit of {limit_bytes} B")]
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
    #[error("the arguments of `{0}` cannot be encoded: a codec failed, or they nest too deeply")]
    Unencodable(&'static str),
    /// The peer has yet to take what was sent before. A later call can succeed.
    #[error("the connection's reliable queue of {limit_bytes} B is full: try again later")]
    QueueFull {
        /// The most that may be queued on one connection.
        limit_bytes: usize,
    },
}

/// Why a set of calls cannot make a table.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TableError {
    /// Two types have one wire name.
    #[error("two calls are named `{0}`: give one another name with #[rpc(name = \"…\")]")]
    DuplicateName(&'static str),
    /// The calls name more lanes than a link has.
    #[error("the calls name {count} lanes, over the limit of {limit}")]
    TooManyLanes {
        /// How many they name.
        count: usize,
        /// How many they may.
        limit: usize,
    },
}
