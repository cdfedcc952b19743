use super::clock::Micros;
use super::frame::{self, CLOSE_HEADER_BYTES, PATH_BYTES, PathToken};
use super::recovery::{InFlight, trace_packet};
use super::state::Phase;
use super::{CloseReason, Link, Packet, SendError, Sent};
use crate::{PacketNumber, Verdict};
use std::time::Duration;

/// A payload of up to this size leaves the ack all the room that a second packet would.
const TINY_PAYLOAD_BYTES: usize = 16;

impl Link {
    /// Replaces the content of `body` with the next packet: `packet`, and whatever of the link's
    /// own is due and fits. The peer needs the body and its [number](Sent::number).
    ///
    /// The budget is charged, but not consulted: see [`allowance_bytes`](Self::allowance_bytes).
    /// A link that is not open sends its close, and no lane data.
    ///
    /// # Errors
    ///
    /// The payload is over [`max_payload_bytes`](Self::max_payload_bytes). Or the link is not open,
    /// and there is a payload or it has nothing left to say. `body` is then empty.
    pub fn write_body(
        &mut self,
        now: Duration,
        packet: Packet<'_>,
        body: &mut Vec<u8>,
    ) -> Result<Sent, SendError> {
        body.clear();
        self.check_packet(packet).map(|()| self.write_or_lose(now, packet, body))
    }

    pub(crate) fn check_packet(&self, packet: Packet<'_>) -> Result<(), SendError> {
        let (bytes, limit_bytes) = (packet.payload.len(), self.max_payload_bytes());
        match self.phase {
            Phase::Open if bytes > limit_bytes => Err(SendError::TooLarge { bytes, limit_bytes }),
            Phase::Open => Ok(()),
            Phase::Closing { .. } | Phase::Closed { owes_farewell: true, .. } if bytes == 0 => {
                Ok(())
            }
            _ => Err(SendError::Closed),
        }
    }

    /// For a caller that has committed to the packet's number: a payload that cannot go gets the
    /// verdict `Lost`. `body` is left empty if there is nothing to send.
    pub(crate) fn write_or_lose(
        &mut self,
        now: Duration,
        packet: Packet<'_>,
        body: &mut Vec<u8>,
    ) -> Sent {
        let now = self.advance(now);
        body.clear();
        if self.is_open() && packet.payload.len() <= self.max_payload_bytes() {
            return self.write_open(now, packet, body);
        }
        if packet.wants_verdict {
            self.recovery.verdicts.push_back((self.next_packet_number(), Verdict::Lost));
        }
        match self.phase {
            Phase::Open | Phase::Closed { owes_farewell: false, .. } => self.skip_packet(),
            _ => self.write_farewell(now, body),
        }
    }

    #[inline]
    fn write_open(&mut self, now: Micros, packet: Packet<'_>, body: &mut Vec<u8>) -> Sent {
        let end = self.datagram_bytes - self.packet_overhead_bytes() - packet.payload.len();
        if self.acks.is_due {
            self.acks.write(now, body, end, packet.payload.len() > TINY_PAYLOAD_BYTES);
        }
        if let Some(token) = self.path_response_due.take_if(|_| body.len() + PATH_BYTES <= end) {
            body.push(frame::PATH_RESPONSE);
            body.extend_from_slice(&token);
        }
        let receipts = self.lanes.write_receipts(body, end);
        let first_chunk = self.recovery.next_chunk();
        let lane_bytes =
            self.lanes.write_data(body, end, packet.lane_bytes, &mut self.recovery.chunks);

        let is_charged = packet.wants_verdict || lane_bytes > 0;
        let is_asking_due = now >= self.ask_at;
        let wants_ack = is_charged || receipts != 0 || is_asking_due;
        body.push(if wants_ack { frame::END_AND_ACK_ME } else { frame::END });
        body.extend_from_slice(packet.payload);
        let sent = Sent { lane_bytes, ..self.count_packet(body) };
        debug_assert!(
            sent.wire_bytes <= self.datagram_bytes,
            "each frame was given only what is left"
        );

        if is_charged {
            self.stats.bytes_charged += sent.wire_bytes as u64;
            if let Some(budget) = &mut self.budget {
                budget.charge(sent.wire_bytes);
            }
        }
        if wants_ack {
            let (recovery, mut audience) = self.recovery_and_audience();
            if is_asking_due && recovery.waiting_since().is_some() {
                recovery.probes = recovery.probes.saturating_add(1);
                trace_packet(
                    audience.trace_id,
                    sent.number.get(),
                    "sent a probe: an ack is overdue",
                );
            }
            let in_flight = InFlight {
                number: sent.number.get(),
                sent_at: now,
                receipts,
                first_chunk,
                chunks: (recovery.next_chunk() - first_chunk) as u16,
                wire_bytes: sent.wire_bytes as u16,
                wants_verdict: packet.wants_verdict,
                is_content_settled: false,
                is_settled: false,
            };
            recovery.record(in_flight, &mut audience);
            self.asked_at = now;
            self.schedule_asking();
        }
        sent
    }

    #[cold]
    fn write_farewell(&mut self, now: Micros, body: &mut Vec<u8>) -> Sent {
        let mut end = self.datagram_bytes - self.packet_overhead_bytes();
        let close = match &self.phase {
            Phase::Closing { reason, .. } => Some((0, &reason[..])),
            Phase::Closed { reason: CloseReason::Violation(violation), .. } => {
                Some((*violation as u8, &[][..]))
            }
            _ => None,
        };
        // The last ack and receipts tell the peer exactly how much of what it sent got through.
        end -= close.map_or(0, |(_, reason)| CLOSE_HEADER_BYTES + reason.len());
        self.acks.write(now, body, end, false);
        self.lanes.receipts_due |= self.lanes.write_receipts(body, end);
        if let Some((code, reason)) = close {
            body.extend_from_slice(&[frame::CLOSE, code]);
            body.extend_from_slice(&(reason.len() as u16).to_be_bytes());
            body.extend_from_slice(reason);
        }
        body.push(if close.is_some() { frame::END_AND_ACK_ME } else { frame::END });
        if let Phase::Closed { owes_farewell, .. } = &mut self.phase {
            *owes_farewell = false;
        }
        let sent = self.count_packet(body);
        self.asked_at = now;
        self.schedule_asking();
        sent
    }

    /// Writes a packet for an unproven address, which holds the challenge and nothing else.
    pub(crate) fn write_path_challenge(&mut self, token: PathToken, body: &mut Vec<u8>) -> Sent {
        body.clear();
        body.push(frame::PATH_CHALLENGE);
        body.extend_from_slice(&token);
        body.push(frame::END);
        self.count_packet(body)
    }

    /// Gives `body` the next number.
    #[inline]
    pub(crate) fn count_packet(&mut self, body: &[u8]) -> Sent {
        let wire_bytes = body.len() + self.envelope_bytes;
        self.stats.packets_sent += 1;
        self.stats.bytes_sent += wire_bytes as u64;
        if let Some(meter) = &mut self.meter {
            meter.count(body, self.envelope_bytes, &self.lanes);
        }
        Sent { number: self.take_number(), wire_bytes, lane_bytes: 0 }
    }

    /// Uses up a number, so that the verdict on a packet that was not sent names no other.
    #[cold]
    fn skip_packet(&mut self) -> Sent {
        Sent { number: self.take_number(), wire_bytes: 0, lane_bytes: 0 }
    }

    #[inline]
    fn take_number(&mut self) -> PacketNumber {
        self.next_number += 1;
        PacketNumber::new(self.next_number - 1)
    }
}
