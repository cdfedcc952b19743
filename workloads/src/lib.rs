#![doc = include_str!("../README.md")]

mod crowd;
mod games;
mod run;
mod trace;
mod verify;

#[doc(hidden)]
pub use {
    crowd::{Crowd, Figure, Sizes, Workload},
    games::{Bot, Game, Playback, Rules},
    run::{Network, Outcome, Run, Samples, Settings, Wire},
    trace::{Trace, TraceError, Unit},
    verify::{Fault, Held, State},
};
