//! Who is in the game: logins, seats, maps, levels and resuming.
//!
//! There are two state machines, the authority's [`Roster`] and a client's [`Session`]. Each takes
//! messages and the time, and leaves effects for its side to carry out. Neither knows of actors,
//! links or sockets.

mod backoff;
mod client;
mod credentials;
mod levels;
mod manifest;
mod map;
mod message;
mod party;
mod places;
mod protocol_text;
mod revisions;
mod roster;
#[cfg(feature = "save")]
mod saved_roster;
mod seats;
#[cfg(test)]
mod tests;

pub(crate) use backoff::Backoff;
pub(crate) use client::{Session, SessionEffect, Visibility, Visit};
pub(crate) use credentials::Credentials;
pub(crate) use levels::{LevelEffect, LevelNotice, LevelStep};
pub(crate) use manifest::Manifest;
pub(crate) use map::{Map, MapSerial};
pub(crate) use message::{Arrival, Join, MapNotice, ResumeNotice, ToClient, ToServer};
pub(crate) use party::Caller;
pub(crate) use places::{MAX_SLOTS, slots_for};
pub(crate) use protocol_text::{check_against, to_text};
pub(crate) use revisions::{Manifests, Revisions};
pub(crate) use roster::{Roster, RosterEffect, RosterRules};
pub(crate) use seats::Seats;
#[cfg(feature = "save")]
pub(crate) use {
    levels::Ask,
    map::issuer_of,
    saved_roster::{SavedParty, SavedPlayer, SavedRoster, Unfinished},
};
