use crate::PacketNumber;
use std::fmt;

/// What to put in one packet. The link adds whatever of its own is due.
#[derive(Clone, Copy)]
pub struct Packet<'a> {
    pub(super) payload: &'a [u8],
    pub(super) lane_bytes: usize,
    pub(super) wants_verdict: bool,
}

impl<'a> Packet<'a> {
    /// A packet with `payload`, which may be empty, and no lane data. A payload is sent once.
    #[inline]
    pub fn new(payload: &'a [u8]) -> Self {
        Self { payload, lane_bytes: 0, wants_verdict: !payload.is_empty() }
    }

    /// Fills the room beside the payload with at most this much lane data.
    #[inline]
    #[must_use]
    pub fn lane_bytes(self, lane_bytes: usize) -> Self {
        Self { lane_bytes, ..self }
    }

    /// Whether the payload gets a verdict, as it does by default unless it is empty. Without one,
    /// the payload alone neither asks for an ack nor is charged to the budget.
    #[inline]
    #[must_use]
    pub fn wants_verdict(self, wants_verdict: bool) -> Self {
        Self { wants_verdict: wants_verdict && !self.payload.is_empty(), ..self }
    }
}

/// Leaves out the payload, which may hold secrets.
impl fmt::Debug for Packet<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Packet")
            .field("payload_bytes", &self.payload.len())
            .field("lane_bytes", &self.lane_bytes)
            .field("wants_verdict", &self.wants_verdict)
            .finish()
    }
}

/// What went into a packet.
#[derive(Clone, Copy, Debug)]
pub struct Sent {
    pub(super) number: PacketNumber,
    pub(super) wire_bytes: usize,
    pub(super) lane_bytes: usize,
}

impl Sent {
    /// The number that its verdict will name.
    #[inline]
    pub fn number(&self) -> PacketNumber {
        self.number
    }

    /// The size of the datagram.
    #[inline]
    pub fn wire_bytes(&self) -> usize {
        self.wire_bytes
    }

    /// How much lane data it carries.
    #[inline]
    pub fn lane_bytes(&self) -> usize {
        self.lane_bytes
    }
}

/// Why a packet was not sent. It gets no verdict, and the link is as it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// The payload is over [`Link::max_payload_bytes`](super::Link::max_payload_bytes), and not only
    /// because the path is narrow.
    #[error(
        "a payload of {bytes} B does not fit the {limit_bytes} B of a packet: split it, or push it on a lane"
    )]
    #[non_exhaustive]
    TooLarge {
        /// The size of the payload.
        bytes: usize,
        /// The most that fits.
        limit_bytes: usize,
    },
    /// The link is closing or closed, or there is no such connection.
    #[error("the link is closed, and takes no more payloads")]
    Closed,
}

/// What the application made of a payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Disposition {
    /// It was applied, superseded or safely held. The packet is acked.
    Accept,
    /// It cannot be used. The packet is never acked, so the sender learns that it was lost.
    Refuse,
    /// No correct peer sends it. The link closes.
    Violation,
}
