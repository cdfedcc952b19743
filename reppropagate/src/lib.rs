#![doc = include_str!("../README.md")]

// The derive macros name this crate, here as anywhere else.
extern crate self as repnet_reppropagate;

mod acks;
mod change;
mod chunk;
mod code;
mod collections;
pub mod component;
mod condition;
mod encoder;
mod entry;
mod facts;
mod field;
mod gaps;
pub mod loan;
mod pairs;
mod property;
mod receiver;
mod reconcile;
mod registry;
mod replicate;
mod saved_form;
mod sender;
mod shape;
mod source;
mod tracked;
#[cfg(test)]
mod twins;
mod wire;

pub use change::{Change, ChangeKind, ItemId};
pub use collections::{ItemMut, MapEntry, MapIter, NetList, NetMap, NetSet, SetIter, SubObjects};
pub use condition::Condition;
pub use encoder::Encoder;
pub use facts::Facts;
pub use receiver::{
    Batch, ComponentUpdate, Intake, LastReceived, ReceivedField, Receiver, ReceiverConfig, Replica,
    Update,
};
pub use registry::{ComponentId, Encoding, Registry, RegistryBuilder, RegistryError};
pub use replicate::Replicate;
pub use repnet_derive::{Replicate, ReppropagateValue as Value};
pub use repnet_netcore::value::__private::Value;
pub use repnet_netcore::value::SubObjectRef;
pub use repnet_netcore::{
    ActorId, ActorIndex, DecodeError, PacketNumber, SubObjectId, Tick, Verdict,
};
pub use sender::{ChunkPart, Hold, Receipt, Receipts, Room, Sender, Staged, Vouch};
pub use source::{Committed, MAX_TIED_ACTORS, Source, SourceConfig, Warning};
pub use tracked::Tracked;
pub use wire::Removal;

use entry::{EntryEdit, EntrySink, Mark};
use field::Field;

/// What it takes to give a type an encoding of the game's own, for `#[net(codec = MyCodec)]`.
pub mod codec {
    pub use repnet_netcore::value::{Codec, Fit, Format, Reference, Schema};
    pub use repnet_netcore::{BitReader, BitWriter, DecodeError};
}

/// What the derive macros expand to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::property::{Notify, Property, Received, Spec, locate};
    pub use crate::reconcile::reset_field;
    pub use crate::saved_form::{FormVisitor, SavedForm};
    pub use repnet_netcore as netcore;
}
