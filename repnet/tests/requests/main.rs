//! Calls that are answered.

mod costs;
mod game;
mod limits;
mod links;
mod local;
mod outcomes;
mod state;
#[allow(dead_code, unused_imports)]
#[path = "../delivery/support.rs"]
mod support;
mod together;
