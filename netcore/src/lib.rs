#![cfg_attr(feature = "secure", doc = include_str!("../README.md"))]
#![cfg_attr(
    not(feature = "secure"),
    doc = "What repnet's crates share: ids, ticks, bit streams, [`value`]s, the [`transport`] trait",
    doc = "and the [`link`]. The `secure` feature adds encrypted connections."
)]

mod actor_id;
mod bits;
mod ids;
mod location;
mod role;
mod tick;
mod value_limits;

pub mod link;
#[doc(hidden)]
pub mod memory;
#[doc(hidden)]
pub mod prefetch;
#[cfg(feature = "secure")]
pub mod secure;
#[doc(hidden)]
pub mod sorted;
pub mod transport;
pub mod value;

pub use actor_id::{ActorId, ActorOrigin};
pub use bits::{BitReader, BitWriter, DecodeError};
pub use ids::{ActorIndex, ConnectionSlot, Issuer, PacketNumber, PlayerId, SubObjectId, Verdict};
pub use location::Location;
pub use role::{NetMode, Role};
pub use tick::Tick;
