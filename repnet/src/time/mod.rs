//! Joins `repnet_timeline` to the store. None of it runs unless the protocol asks.

mod authority_time;
mod correction;
mod encoder;
mod marks;
mod replica_time;
mod step;
mod writing;

pub(crate) use authority_time::AuthorityTime;
pub use correction::Correction;
pub(crate) use encoder::InputEncoder;
pub(crate) use marks::{Marks, MarksBuilder, Motion};
pub(crate) use replica_time::ReplicaTime;
pub use step::Step;
pub(crate) use writing::{Frame, Shown, Writing, forget_trail};
