//! All that a screen needs but the drawing. Nothing here opens a window or reads a clock.

mod host;
mod intent;
mod meters;
mod scene;
mod session;
mod settings;

pub use host::Host;
pub use intent::Intent;
pub use meters::Meters;
pub use scene::{Circle, Presence, Scene, Shape, Sprite, gear};
pub use session::Session;
pub use settings::Settings;

/// Anything that ends the program.
pub type Failure = Box<dyn std::error::Error>;
