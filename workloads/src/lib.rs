//! The sample games, the trace reader and the verifier behind the `repnet` program and the benches.
//!
//! Nothing here is for users, and any of it may change in any release.

mod crowd;
mod games;
mod run;
mod trace;
mod verify;

#[doc(hidden)]
pub use {
    crowd::{Crowd, Figure, Sizes, Workload},
    games::{Bot, Game, Playback, protocol},
    run::{Network, Outcome, Run, Samples, Settings, Wire},
    trace::{Trace, TraceError, Unit},
    verify::{Fault, Held, State},
};
