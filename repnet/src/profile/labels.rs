//! Telling a link's meter what the payloads and the messages in its lanes are.

use crate::wire::{Section, Sections, write_bytes_in};
use repnet_netcore::link::LaneId;
use repnet_netcore::secure::{Labeller, Metered};
use repnet_rpc::CONTROL_LANE;
use repnet_rpc::{call_number, is_answer};

pub(super) const HEADERS: usize = 0;
pub(super) const SESSION: usize = 1;
/// Chunks and writes, whose bits their sender counts.
pub(super) const STATE: usize = 2;
pub(super) const UNKNOWN: usize = 3;
pub(super) const INPUTS: usize = 4;
/// Each type of call has two labels from here on, in the order of the protocol's table. The second
/// is for its answers.
pub(super) const FIRST_CALL: usize = 5;

pub(crate) const FROM_SERVER: Labeller = Labeller::new(label_message, |payload, metered| {
    count_payload(payload, Sections::as_sent(payload), metered)
});

pub(crate) const FROM_CLIENT: Labeller = Labeller::new(label_message, |payload, metered| {
    count_payload(payload, Sections::from_client(payload), metered)
});

fn label_message(lane: LaneId, message: &[u8]) -> usize {
    if lane == CONTROL_LANE { SESSION } else { label_call(message) }
}

fn label_call(envelope: &[u8]) -> usize {
    let label = |number| FIRST_CALL + 2 * number + usize::from(is_answer(envelope));
    call_number(envelope).map_or(UNKNOWN, label)
}

fn count_payload(payload: &[u8], mut sections: Sections<'_>, metered: &mut Metered) {
    let mut header_bytes = payload.len();
    while let Ok(Some(section)) = sections.next() {
        let (label, bytes) = match section {
            Section::State(chunk) => (STATE, chunk.len()),
            Section::WritePart(part) => (STATE, write_bytes_in(part)),
            Section::Call(call) => (label_call(call), section.bytes()),
            Section::Inputs(_) => (INPUTS, section.bytes()),
        };
        metered.add(label, bytes);
        header_bytes -= bytes;
    }
    metered.add(HEADERS, header_bytes);
}
