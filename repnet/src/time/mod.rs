//! Joins `repnet_timeline` to the store. None of it runs unless the protocol asks.

mod authority_time;
mod correction;
mod drawn;
mod encoder;
mod encodings;
mod handovers;
mod logged;
mod marked_part;
mod marks;
mod pasts;
mod predicted_set;
mod replica_time;
mod rewinds;
mod spawn_log;
mod step;
mod writing;

pub(crate) use authority_time::{AuthorityTime, Onlooker};
pub use correction::Correction;
pub(crate) use drawn::{drawn_moment, is_moving};
pub(crate) use encoder::InputEncoder;
pub(crate) use handovers::Handovers;
pub(crate) use marks::{Among, Marks, MarksBuilder, Motion, Switch, decode_input};
pub(crate) use pasts::Pasts;
pub(crate) use replica_time::{ReplicaTime, TimeContext};
pub(crate) use rewinds::{Rewinds, SharedScreen};
pub(crate) use spawn_log::SpawnLog;
pub(crate) use step::Turn;
pub use step::{Step, WorldStep};
pub(crate) use writing::{Frame, Shown, Writing, forget_past};
