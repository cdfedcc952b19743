use std::fmt;

macro_rules! number {
    ($(#[$doc:meta])* $name:ident($int:ty), $noun:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name($int);

        impl $name {
            /// Wraps a number.
            #[inline]
            pub const fn new(number: $int) -> Self {
                Self(number)
            }

            /// The number.
            #[inline]
            pub const fn get(self) -> $int {
                self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($noun, " {}"), self.0)
            }
        }
    };
}

number! {
    /// An actor's row in one machine's tables. Keep rows dense: tables grow to the largest.
    ActorIndex(u32), "row"
}
number! {
    /// A connection's row in a server's tables. Dense, and used again after the connection ends.
    ConnectionSlot(u32), "connection"
}
number! {
    /// A player, for as long as it is in the game. A server never gives the same id twice.
    PlayerId(u64), "player"
}
number! {
    /// A sub-object among those of its actor.
    SubObjectId(u32), "sub-object"
}
number! {
    /// A packet's place among those sent one way on a connection.
    PacketNumber(u64), "packet"
}

/// One run of one server, which has a range of ids to itself.
///
/// A world that starts empty uses [`FIRST`](Self::FIRST). One that is restored from a save takes
/// [another](Self::for_start), so that its new ids are none that an earlier run gave out. Servers
/// that share a world each need their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Issuer(u32);

impl Issuer {
    pub(crate) const BITS: u32 = 28;

    /// Number 0, whose ids are the shortest on the wire.
    pub const FIRST: Self = Self(0);
    /// The last, number 2²⁸ − 1.
    pub const MAX: Self = Self((1 << Self::BITS) - 1);

    /// The issuer with this number. `None` past [`MAX`](Self::MAX).
    #[inline]
    pub const fn new(number: u32) -> Option<Self> {
        if number <= Self::MAX.0 { Some(Self(number)) } else { None }
    }

    /// The issuer for a number that grows with each start, such as the Unix time. It is never
    /// [`FIRST`](Self::FIRST).
    ///
    /// Two numbers give the same one only if they are a multiple of 2²⁸ − 1 apart, which in seconds
    /// is eight and a half years.
    pub const fn for_start(number: u64) -> Self {
        Self((number % Self::MAX.0 as u64) as u32 + 1)
    }

    /// Its number.
    #[inline]
    pub const fn get(self) -> u32 {
        self.0
    }
}

impl fmt::Display for Issuer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "issuer {}", self.0)
    }
}

impl ActorIndex {
    /// The row, for indexing.
    #[inline]
    pub const fn row(self) -> usize {
        self.0 as usize
    }
}

impl ConnectionSlot {
    /// The row, for indexing.
    #[inline]
    pub const fn row(self) -> usize {
        self.0 as usize
    }
}

/// What became of a packet. Each gets one, and there will never be a third kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The peer applied it, had something newer, or holds it safely.
    Delivered,
    /// The peer did not confirm it in time, and may have applied it all the same.
    Lost,
}
