//! Football: all of it but the window. Nothing here draws, and only [`measure`] reads a clock.

mod bot;
mod game;
pub mod measure;
mod physics;
pub mod pitch;
mod referee;
mod replay;
mod rocket;
mod rules;
mod scene;
mod session;
mod state;

pub use bot::Bot;
pub use game::{Game, LocalSwitches, Report};
pub use physics::{Physics, Snapshot};
pub use referee::Referee;
pub use rules::Rules;
pub use scene::{DrawnCar, DrawnRocket, Scene};
pub use session::{Link, Session};
pub use state::{
    Ball, Body, Car, Drive, Match, Rocket, SharedSwitches, TICKS_PER_SECOND, Team, protocol, server,
};

/// Anything that ends the program.
pub type Failure = Box<dyn std::error::Error>;
