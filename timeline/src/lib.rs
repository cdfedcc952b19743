#![doc = include_str!("../README.md")]

mod blend;
mod clock;
mod cues;
mod frame;
mod input;
mod moment;
mod pace;
mod pose;
mod prediction;
mod predictor;
mod rate;
mod smoother;
mod track;
mod trail;
mod writer;

pub use blend::{Angle, Blend, Held, Rotation};
pub use clock::{Clock, ClockConfig, Jump};
pub use cues::Cues;
pub use frame::FrameTime;
pub use input::{
    CallStamp, EncodedInput, InputBuffer, InputFormat, InputLog, InputReceiver, InputRelay,
    InputSender, RelayedInputs,
};
pub use moment::Moment;
pub use pace::FramePacer;
pub use pose::Pose;
pub use prediction::{
    Corrected, InputDelay, Lifetimes, PredictedActors, PredictedTick, Prediction, Saves, Settled,
};
pub use predictor::Predictor;
pub use rate::TickRate;
pub use repnet_netcore::value::Curve;
pub use repnet_netcore::{DecodeError, Location, PlayerId, Tick};
pub use smoother::Smoother;
pub use track::Track;
pub use trail::{
    LatestWords, Motion, RecordedActors, Recorder, Rewind, Screen, Trail, TrailUpdate, WordLog,
};
pub use writer::{Handover, WriteStamp, WriterClock};
