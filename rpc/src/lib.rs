#![doc = include_str!("../README.md")]

mod admission;
mod config;
mod declaration;
mod drops;
mod envelope;
mod error;
mod inbox;
mod incoming;
mod outbox;
mod outgoing;
mod receipt;
mod requests;
mod routing;
mod storage;
mod table;

pub use admission::{Admission, ArrivalError, Owner, Rejection};
pub use config::CallConfig;
pub use declaration::{Check, Declaration, Rpc, Target, Validate};
pub use drops::{DropCounts, DropReason};
pub use envelope::{call_arguments, call_number, is_answer};
pub use error::{CallError, TableError};
pub use inbox::Inbox;
pub use incoming::Incoming;
pub use outbox::Outbox;
pub use outgoing::{CallEncoder, Outgoing};
pub use receipt::Receipt;
pub use repnet_derive::{Rpc, RpcValue as Value};
pub use repnet_netcore::value::__private::Value;
pub use repnet_netcore::{ActorId, DecodeError, PlayerId, Tick, link};
pub use requests::{NoReply, Outcome, Refusal, Request, RequestId, Requests, Responder, Silence};
pub use routing::{CallSite, Route, route};
pub use table::{CONTROL_LANE, CallTable, CallTableBuilder};

/// What it takes to give a type an encoding of the game's own, for `#[net(codec = MyCodec)]`.
pub mod codec {
    pub use repnet_netcore::value::{Codec, Fit, Format, Reference, Schema};
    pub use repnet_netcore::{BitReader, BitWriter, DecodeError};
}

/// What the derive macros expand to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    /// `Rpc` is the trait without the macro, for a crate that has a macro of its own.
    pub use crate::declaration::{Rpc, Validator};
    pub use crate::requests::ReplyType;
    pub use repnet_netcore as netcore;
}
