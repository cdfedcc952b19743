//! A client's set of actors, run ahead of the server together and put right by it.

mod actors;
mod delay;
mod drawn;
mod lifetimes;
mod saves;
mod set;
mod states;

pub use actors::{Corrected, PredictedActors};
pub use delay::InputDelay;
pub use lifetimes::{Lifetimes, Settled};
pub use saves::Saves;
pub use set::{PredictedTick, Prediction};
