//! Levels, through real servers, clients and replays.

mod actors;
mod calls;
mod crossing;
mod features;
mod loading;
#[cfg(feature = "replay")]
mod replays;
mod sessions;
mod site;
#[allow(dead_code, unused_imports)]
#[path = "../players/support/mod.rs"]
mod support;
