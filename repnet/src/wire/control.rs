//! Control messages in their lane, and reasons in the frame that closes a link.

use crate::{LeaveReason, Value};
use repnet_netcore::link::{CloseReason, Link, QueueError};
use repnet_netcore::value::Format;
use repnet_netcore::{BitReader, BitWriter, DecodeError};
use repnet_rpc::CONTROL_LANE;
use std::time::Duration;

/// How much of a reason's text fits the frame that closes a link.
const CLOSE_TEXT_BYTES: usize = 200;

fn encode(message: &impl Value) -> BitWriter {
    let mut out = BitWriter::new();
    // These types have no ranges and hardly nest, so they always fit.
    let _ = message.write(&Format::EXACT, &mut out);
    out
}

fn decode<T: Value>(bytes: &[u8]) -> Result<T, DecodeError> {
    T::read(&Format::EXACT, &mut BitReader::new(bytes))
}

/// Returns how many messages the peer has taken once it has taken this one.
pub(crate) fn push_control(link: &mut Link, message: &impl Value) -> Result<u64, QueueError> {
    link.push(CONTROL_LANE, encode(message).as_bytes())
}

#[inline]
pub(crate) fn take_control<T: Value>(link: &mut Link) -> Result<Option<T>, DecodeError> {
    let Some(bytes) = link.peek(CONTROL_LANE) else { return Ok(None) };
    let message = decode(bytes)?;
    link.take(CONTROL_LANE);
    Ok(Some(message))
}

pub(crate) fn close(link: &mut Link, now: Duration, reason: &LeaveReason) {
    link.close(now, encode(&reason.clone().shortened(CLOSE_TEXT_BYTES)).as_bytes());
}

/// What the end of a link means to a player. [`LeaveReason::TimedOut`] stands for any loss of it.
pub(crate) fn reason_of(closed: &CloseReason) -> LeaveReason {
    match closed {
        CloseReason::TimedOut | CloseReason::PeerGone | CloseReason::Replaced => {
            LeaveReason::TimedOut
        }
        CloseReason::ByPeer { reason, .. } => decode(reason).unwrap_or_else(LeaveReason::violation),
        CloseReason::ByUs => LeaveReason::Quit,
        CloseReason::ServerFull => LeaveReason::ServerFull,
        CloseReason::WrongServerKey => LeaveReason::WrongServerKey,
        CloseReason::WireVersion { .. } => LeaveReason::ProtocolMismatch(closed.to_string()),
        _ => LeaveReason::violation(closed),
    }
}
