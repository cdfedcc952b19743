//! The clock, interpolation, input, prediction and rewind, in virtual time.

mod clock;
mod costs;
mod events;
mod fields;
mod fresh_values;
mod game;
mod handover;
mod inputs;
mod interpolation;
mod misuse;
mod modes;
mod pacing;
mod prediction;
mod rewind;
mod rig;
mod shots;
mod targets;
