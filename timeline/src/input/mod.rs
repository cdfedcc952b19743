//! Inputs on their way from a client to the server.

mod buffer;
mod log;
mod receiver;
mod relay;
mod sender;
mod wire;

pub use buffer::InputBuffer;
pub use log::InputLog;
pub use receiver::InputReceiver;
pub use relay::{InputRelay, RelayedInputs};
pub use sender::InputSender;
pub use wire::{CallStamp, EncodedInput, InputFormat};
