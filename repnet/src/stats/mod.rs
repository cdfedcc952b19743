//! What a server and a client can say about themselves. All of it is computed when it is asked for.

mod connection;
mod player;
mod server;
mod steps;
mod writes;

pub use connection::{ConnectionStats, HeldActor};
pub use player::PlayerStats;
pub use server::ServerStats;
pub(crate) use steps::Stopwatch;
pub use steps::{StepTimes, TickStep, TickTimes};
pub use writes::WriteCounts;
