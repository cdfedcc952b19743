//! Which machine has which level.
//!
//! A client's *interest* in a level begins with its `Want` and ends with the server's `Released`. It
//! covers one load at most. A client says nothing new about that level in between, but for one `Have`
//! and one `Drop`. So whatever crosses `Released` on the wire finds no interest, and is ignored.
//!
//! ```text
//!  client:  Want           Have            Drop              Want …   if it wants it again
//!  server:        Offer         (actors)        Released              also when it unloads
//! ```

mod message;
mod roster;
#[cfg(test)]
mod tests;
mod wishes;

pub(crate) use message::{LevelNotice, LevelReport};
#[cfg(feature = "save")]
pub(crate) use roster::Ask;
pub(crate) use roster::{LevelEffect, LevelRoster};
pub(crate) use wishes::{LevelStep, LevelWishes};

const LEVEL_COUNT: &str = "the count of a client's levels (`Limits::levels`)";
