use std::fmt;

/// What bits were spent on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Item {
    /// A field's values. For a collection, its keys and lengths too.
    #[non_exhaustive]
    Field {
        /// The wire name of its component.
        component: String,
        /// Its wire name.
        field: String,
    },
    /// The calls of one type: their arguments, actors, ticks and lengths.
    #[non_exhaustive]
    Call {
        /// Its wire name.
        name: String,
    },
    /// Anything else.
    Overhead(Overhead),
    /// The answers to the requests of one type: replies, refusals and the word that none will come.
    #[non_exhaustive]
    Reply {
        /// The request's wire name.
        name: String,
    },
}

impl Item {
    /// A field, by its component's wire name and its own.
    pub fn field(component: impl Into<String>, field: impl Into<String>) -> Self {
        Self::Field { component: component.into(), field: field.into() }
    }

    /// A type of call, by its wire name.
    pub fn call(name: impl Into<String>) -> Self {
        Self::Call { name: name.into() }
    }

    /// The answers to a type of request, by its wire name.
    pub fn reply(name: impl Into<String>) -> Self {
        Self::Reply { name: name.into() }
    }

    /// `"field"`, `"call"`, `"reply"` or `"overhead"`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Field { .. } => "field",
            Self::Call { .. } => "call",
            Self::Reply { .. } => "reply",
            Self::Overhead(_) => "overhead",
        }
    }
}

/// Such as `Soldier.position`, `Step` or `acks`.
impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field { component, field } => f.pad(&format!("{component}.{field}")),
            Self::Call { name } | Self::Reply { name } => f.pad(name),
            Self::Overhead(overhead) => overhead.fmt(f),
        }
    }
}

/// Bits that belong to no field and no call. Which of these a bit counts for follows the wire format,
/// and may change with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Overhead {
    /// Hellos, cookies, key exchanges and refusals, whether or not a connection came of them.
    Handshakes,
    /// Each packet's number, connection id and tick, and the bytes that divide it up.
    PacketHeaders,
    /// Each packet's authentication tag.
    Encryption,
    /// Reports of the packets that arrived.
    Acks,
    /// Where reliable data belongs in its lane, and receipts for it.
    LaneHeaders,
    /// Logins, joins, maps and farewells.
    Session,
    /// A client's inputs with their spare copies, and its requests for the time.
    Inputs,
    /// Proving a new address, and closing.
    Connection,
    /// Which actor an update is for, and what kind of update it is. From a client, which loan a
    /// write is for, with its number and time.
    ActorHeaders,
    /// Which numbers a delta changes, how wide they are, and against which tick.
    DeltaForms,
    /// An actor's id, roles and list of components, as it enters or when those change.
    Spawns,
    /// Taking actors off a client.
    Removals,
    /// Where each piece belongs, of a large update or of an actor's last state.
    PieceHeaders,
    /// The zeros that round state up to a byte.
    Padding,
    /// Reliable data that was queued before the profiler was switched on.
    QueuedEarlier,
    /// Bits that the profiler could not place, which is a fault in repnet.
    Unknown,
    /// The marks of tied changes.
    Ties,
}

impl fmt::Display for Overhead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Handshakes => "handshakes",
            Self::PacketHeaders => "packet headers",
            Self::Encryption => "encryption",
            Self::Acks => "acks",
            Self::LaneHeaders => "lane headers",
            Self::Session => "session",
            Self::Inputs => "inputs",
            Self::Connection => "connection",
            Self::ActorHeaders => "actor headers",
            Self::DeltaForms => "delta forms",
            Self::Spawns => "spawns",
            Self::Removals => "removals",
            Self::PieceHeaders => "piece headers",
            Self::Ties => "ties",
            Self::Padding => "padding",
            Self::QueuedEarlier => "queued earlier",
            Self::Unknown => "unknown",
        })
    }
}
