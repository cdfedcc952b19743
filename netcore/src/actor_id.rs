//! The layout of an actor's id. `docs/wire/session.md` defines it, and stored ids depend on it.
//!
//! ```text
//! 00        generation:30  row:32              spawned by the first issuer
//! 01000000  serial:56                          a client's own
//! 0101      tick:32  player:20  order:8        predicted
//! 011       issuer:28  generation:11  row:22   spawned by a later issuer
//! 1         hash:63                            placed in a map or a level
//! ```

use crate::ids::{ActorIndex, Issuer, PlayerId};
use crate::tick::Tick;
use std::fmt;

// The first id of each range.
const LOCAL: u64 = 0b0100 << 60;
const RESERVED: u64 = LOCAL + (1 << 56);
const PREDICTED: u64 = 0b0101 << 60;
const REISSUED: u64 = 0b011 << 61;
const PLACED: u64 = 1 << 63;

const LATER_ROW_BITS: u32 = 22;
const LATER_GENERATION_BITS: u32 = 11;
const ISSUER_SHIFT: u32 = LATER_ROW_BITS + LATER_GENERATION_BITS;

const ORDER_BITS: u32 = u8::BITS;
const PLAYER_BITS: u32 = 20;
const TICK_BITS: u32 = 32;

const _: () = assert!(1 << (ISSUER_SHIFT + Issuer::BITS) == PLACED - REISSUED);
const _: () = assert!(1 << (TICK_BITS + PLAYER_BITS + ORDER_BITS) == REISSUED - PREDICTED);

/// No UTF-8 text has this byte, so what follows it in a hash cannot be mistaken for a name.
const NOT_TEXT: u8 = 0xff;
const IN_MAP: u8 = 0;
const IN_LEVEL: u8 = 1;

/// An actor's name on every machine. An id is never given to a second actor.
///
/// The default id names no actor. A game that keeps its own entities makes ids with
/// [`from_bits`](Self::from_bits), or with the constructors here, whose ranges do not overlap.
#[doc(alias = "NetGUID", alias = "FNetworkGUID")]
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ActorId(u64);

/// Who made an [`ActorId`], and from what.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ActorOrigin {
    /// An authority spawned the actor at run time.
    #[non_exhaustive]
    Spawned {
        /// Which one.
        issuer: Issuer,
        /// Its row there.
        index: ActorIndex,
        /// How many actors that issuer has put in the row, this one included.
        generation: u32,
    },
    /// Both ends placed the actor in a map or a level, and derive its id from its name.
    Placed,
    /// A player's step spawned the actor, and both ends derive its id from that step.
    Predicted,
    /// A client made the actor for itself.
    Local,
    /// No constructor makes this id. A later release may give its range a meaning.
    Reserved,
}

impl ActorId {
    /// The last generation that a row of [`Issuer::FIRST`] can have. The row must then never be
    /// used again.
    pub const MAX_GENERATION: u32 = (1 << 30) - 1;

    /// How many rows each other issuer has.
    #[doc(hidden)]
    pub const LATER_ROWS: u32 = 1 << LATER_ROW_BITS;

    /// The id of the `generation`th actor in row `index` of [`Issuer::FIRST`], counted from 1.
    /// Bits past [`MAX_GENERATION`](Self::MAX_GENERATION) are dropped.
    #[inline]
    pub const fn spawned(index: ActorIndex, generation: u32) -> Self {
        Self(((generation & Self::MAX_GENERATION) as u64) << 32 | index.get() as u64)
    }

    /// The id of the `generation`th actor in row `index` of `issuer`, counted from 1.
    ///
    /// `None` if there is no such id, and the row must be left unused. An issuer other than the
    /// first has 2²² rows of 2,047 generations.
    #[inline]
    pub const fn spawned_by(issuer: Issuer, index: ActorIndex, generation: u32) -> Option<Self> {
        if generation == 0 || generation > Self::MAX_GENERATION {
            return None;
        }
        if issuer.get() == Issuer::FIRST.get() {
            return Some(Self::spawned(index, generation));
        }
        if index.get() >> LATER_ROW_BITS != 0 || generation >> LATER_GENERATION_BITS != 0 {
            return None;
        }
        let within_issuer = (generation as u64) << LATER_ROW_BITS | index.get() as u64;
        Some(Self(REISSUED | (issuer.get() as u64) << ISSUER_SHIFT | within_issuer))
    }

    /// The id of a placed actor, from a hash of its name that both ends compute. 63 bits are kept.
    pub const fn placed(name_hash: u64) -> Self {
        Self(PLACED | name_hash)
    }

    /// The id of the actor that is placed under `name` in the `serial`th map that `issuer` loaded.
    pub fn placed_in_map(issuer: Issuer, serial: u32, name: &str) -> Self {
        match issuer {
            // Replays hold these ids, so this hash can never change.
            Issuer::FIRST => Self::placed(fnv_1a(&[&serial.to_le_bytes(), name.as_bytes()])),
            _ => Self::placed_in(IN_MAP, issuer, serial, name),
        }
    }

    /// The id of the actor that is placed under `name` in a level. `serial` counts the loads of all
    /// levels by `issuer`, so a level that is loaded again has new ids.
    pub fn placed_in_level(issuer: Issuer, serial: u32, name: &str) -> Self {
        Self::placed_in(IN_LEVEL, issuer, serial, name)
    }

    fn placed_in(kind: u8, issuer: Issuer, serial: u32, name: &str) -> Self {
        let (serial, issuer) = (serial.to_le_bytes(), issuer.get().to_le_bytes());
        Self::placed(fnv_1a(&[&serial, &[NOT_TEXT, kind], &issuer, name.as_bytes()]))
    }

    /// The id of the `order`th actor, from 0, that `player`'s step spawns for the input of `tick`.
    ///
    /// Two such ids always differ if their ticks agree above the low 32 bits and their players above
    /// the low 20. Otherwise, as across a restore, they are the same by a chance of 1 in 2⁶⁰.
    pub const fn predicted(player: PlayerId, tick: Tick, order: u8) -> Self {
        let (player, tick) = (player.get(), tick.get());
        let step = low_bits(tick, TICK_BITS) << PLAYER_BITS | low_bits(player, PLAYER_BITS);
        // The bits that do not fit choose a permutation of the range, which keeps the rest distinct.
        let mask = scramble(scramble(player >> PLAYER_BITS) ^ tick >> TICK_BITS);
        Self(PREDICTED | ((step << ORDER_BITS | order as u64) ^ mask) & (REISSUED - PREDICTED - 1))
    }

    /// The id of a client's `serial`th actor of its own. 56 bits are kept.
    pub const fn local(serial: u64) -> Self {
        Self(LOCAL | serial & (RESERVED - LOCAL - 1))
    }

    /// Who made this id.
    #[inline]
    pub const fn origin(self) -> ActorOrigin {
        match self.0 {
            ..LOCAL => ActorOrigin::Spawned {
                issuer: Issuer::FIRST,
                index: ActorIndex::new(self.0 as u32),
                generation: (self.0 >> 32) as u32,
            },
            LOCAL..RESERVED => ActorOrigin::Local,
            RESERVED..PREDICTED => ActorOrigin::Reserved,
            PREDICTED..REISSUED => ActorOrigin::Predicted,
            REISSUED..PLACED => match Issuer::new(((self.0 - REISSUED) >> ISSUER_SHIFT) as u32) {
                // The first issuer has a range of its own, and no actor has two ids.
                Some(Issuer::FIRST) | None => ActorOrigin::Reserved,
                Some(issuer) => ActorOrigin::Spawned {
                    issuer,
                    index: ActorIndex::new(low_bits(self.0, LATER_ROW_BITS) as u32),
                    generation: low_bits(self.0 >> LATER_ROW_BITS, LATER_GENERATION_BITS) as u32,
                },
            },
            PLACED.. => ActorOrigin::Placed,
        }
    }

    /// The id as a number, to store or to hand to another language.
    #[inline]
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// The inverse of [`to_bits`](Self::to_bits). Every number is a valid id, and 0 is the default.
    /// An id is shortest on the wire when both halves of its number are small.
    #[inline]
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }
}

impl fmt::Display for ActorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.origin() {
            ActorOrigin::Spawned { issuer: Issuer::FIRST, index, generation } => {
                write!(f, "actor {}v{generation}", index.get())
            }
            ActorOrigin::Spawned { issuer, index, generation } => {
                write!(f, "actor {}v{generation} of {issuer}", index.get())
            }
            ActorOrigin::Placed => write!(f, "placed actor {:x}", self.0 - PLACED),
            ActorOrigin::Predicted => write!(f, "predicted actor {:x}", self.0 - PREDICTED),
            ActorOrigin::Local => write!(f, "local actor {}", self.0 - LOCAL),
            ActorOrigin::Reserved => write!(f, "actor {:#x}", self.0),
        }
    }
}

impl fmt::Debug for ActorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[inline]
const fn low_bits(number: u64, bits: u32) -> u64 {
    number & ((1 << bits) - 1)
}

fn fnv_1a(parts: &[&[u8]]) -> u64 {
    let step = |hash: u64, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    parts.iter().copied().flatten().fold(0xcbf2_9ce4_8422_2325, step)
}

/// SplitMix64's finalizer: a bijection that keeps 0, and spreads any other difference over all bits.
const fn scramble(number: u64) -> u64 {
    let number = (number ^ number >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let number = (number ^ number >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    number ^ number >> 31
}
