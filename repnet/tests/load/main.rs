//! Memory and starvation in games that run for long or are very busy.

mod game;
mod memory;
mod starvation;
