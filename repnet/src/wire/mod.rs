//! What `repnet` itself puts in a link's packets and in its control lane.

mod control;
mod packer;
mod payload;
mod shares;
mod write_parts;

pub(crate) use control::{close, push_control, reason_of, take_control};
pub(crate) use packer::Packer;
pub(crate) use payload::{Payload, Section, Sections, Stamp};
pub(crate) use shares::{PerClass, Shares};
pub(crate) use write_parts::{
    Assembled, MAX_SPLIT_BYTES, WriteAssembler, WriteSplitter, write_bytes_in,
};
