//! A client's own actors, run ahead of the server together and put right by it.

mod actors;
mod drawn;
mod set;

pub use actors::{Corrected, PredictedActors};
pub use set::{PredictedTick, Prediction};
