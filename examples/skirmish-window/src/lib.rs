//! All of skirmish's window but the drawing. Nothing here opens a window or reads a clock.

mod camera;
mod controls;

pub use camera::Camera;
pub use controls::{Controls, Slider, Switch};
pub use skirmish::view::*;
