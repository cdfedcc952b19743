//! Predicting together: shared sets, the world step, relayed inputs and predicted spawns.

mod delay;
mod game;
mod references;
mod relay;
mod sessions;
mod sets;
mod spawns;
mod steps;
mod together;
mod tolerance;
mod unruly;
