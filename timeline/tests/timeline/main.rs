//! Each type on its own. `repnet`'s tests run them together over a bad network.

mod blending;
mod clock;
mod cues;
mod held;
mod inputs;
mod overload;
mod prediction;
mod screens;
mod tracks;
mod writers;
