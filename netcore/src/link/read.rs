use super::clock::Micros;
use super::frame::{Ack, Frame, PathToken, Reader, number_from_wire};
use super::state::Phase;
use super::{CloseReason, Disposition, Link, Violation};
use crate::PacketNumber;
use std::time::Duration;

/// No sender gets this far, and sums below it cannot overflow.
const MAX_NUMBER: u64 = 1 << 62;

/// What a packet means for the choice of the peer's address.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Arrival {
    /// No packet with a higher number has been seen.
    pub(crate) is_newest: bool,
    pub(crate) path_response: Option<PathToken>,
}

impl Link {
    /// Takes in a body that the peer [wrote](Self::write_body), and gives its payload, if it has
    /// one, to `on_payload`. A duplicate does nothing.
    ///
    /// The caller vouches that body and number come from the peer unchanged. A body that no correct
    /// peer would write closes the link.
    pub fn read_body(
        &mut self,
        now: Duration,
        number: PacketNumber,
        body: &[u8],
        on_payload: impl FnOnce(&[u8]) -> Disposition,
    ) {
        if number.get() < MAX_NUMBER && self.replay.is_fresh(number.get()) {
            self.read_fresh(now, number.get(), body, on_payload);
        }
    }

    /// The number that a header stands for. `None` if that packet has been seen, or is too old.
    #[inline]
    pub(crate) fn fresh_number(&self, wire: [u8; 3]) -> Option<u64> {
        number_from_wire(wire, self.replay.expected())
            .filter(|&number| self.replay.is_fresh(number))
    }

    #[inline]
    pub(crate) fn read_fresh(
        &mut self,
        now: Duration,
        number: u64,
        body: &[u8],
        on_payload: impl FnOnce(&[u8]) -> Disposition,
    ) -> Arrival {
        let now = self.advance(now);
        let mut arrival =
            Arrival { is_newest: number >= self.replay.expected(), path_response: None };
        self.replay.mark(number);
        self.heard_at = now;
        self.stats.packets_received += 1;
        self.stats.bytes_received += (body.len() + self.peer_envelope_bytes) as u64;
        if let Err(violation) = self.read_frames(now, number, body, &mut arrival, on_payload) {
            self.end(CloseReason::Violation(violation));
        }
        arrival
    }

    #[inline]
    fn read_frames(
        &mut self,
        now: Micros,
        number: u64,
        body: &[u8],
        arrival: &mut Arrival,
        on_payload: impl FnOnce(&[u8]) -> Disposition,
    ) -> Result<(), Violation> {
        let mut reader = Reader(body);
        let (mut is_usable, mut has_ack, mut close) = (self.is_open(), false, None);
        let (wants_ack, payload) = loop {
            match reader.frame().ok_or(Violation::Malformed)? {
                // Each ack costs a pass over the packets in flight, so a packet gets only one.
                Frame::Ack(_) if has_ack => return Err(Violation::Malformed),
                Frame::Ack(ack) => {
                    has_ack = true;
                    self.read_ack(now, &ack)?;
                }
                Frame::LaneData { lane, offset, data } => {
                    is_usable = is_usable && self.lanes.on_data(lane, offset, data)?;
                }
                Frame::Receipt { lane, taken, limit } => {
                    self.lanes.on_receipt(lane, taken, limit)?
                }
                Frame::PathChallenge(token) => self.path_response_due = Some(token),
                Frame::PathResponse(token) => arrival.path_response = Some(token),
                Frame::Close { code, reason } => close = Some((code, reason)),
                Frame::Optional => {}
                Frame::End { wants_ack, payload } => break (wants_ack, payload),
            }
        };

        if let Some((code, reason)) = close {
            self.acks.accept(now, number, true);
            self.read_close(code, reason);
            return Ok(());
        }
        if is_usable && !payload.is_empty() {
            match on_payload(payload) {
                Disposition::Accept => {}
                Disposition::Refuse => is_usable = false,
                Disposition::Violation => return Err(Violation::Payload),
            }
        }
        if is_usable {
            self.acks.accept(now, number, wants_ack);
        } else {
            self.stats.packets_refused += 1;
        }
        Ok(())
    }

    #[inline]
    fn read_ack(&mut self, now: Micros, ack: &Ack<'_>) -> Result<(), Violation> {
        let ranges = number_from_wire(ack.newest, self.next_number)
            .filter(|&newest| newest < self.next_number)
            .and_then(|newest| ack.ranges(newest))
            .ok_or(Violation::AckOfUnsentPacket)?;
        let (recovery, mut audience) = self.recovery_and_audience();
        recovery.on_ack(now, ranges, ack.delay, &mut audience);
        if let Phase::Closing { first_packet, .. } = self.phase
            && self.recovery.reported_end() > first_packet
        {
            self.end(CloseReason::ByUs);
        }
        self.schedule_asking();
        Ok(())
    }

    #[cold]
    fn read_close(&mut self, code: u8, reason: &[u8]) {
        match &mut self.phase {
            // The peer repeats its close because the ack of it was lost.
            Phase::Closed { owes_farewell, .. } => *owes_farewell |= code == 0,
            _ if code == 0 => self.end(CloseReason::ByPeer { reason: reason.to_vec() }),
            _ => self.end(CloseReason::Rejected(Violation::from_code(code))),
        }
    }
}
