use crate::storage::BLOCK_BYTES;
use crate::table::OVERFLOW_LANE;
use crate::{CallConfig, DropCounts, DropReason, Outgoing, Receipt};
use foldhash::HashMap;
use repnet_netcore::link::{LaneId, Link, QueueError};
use repnet_netcore::memory::{Peak, TrimTimer};
use repnet_netcore::{ActorId, BitWriter};
use std::collections::VecDeque;
use std::time::Duration;

/// Smaller calls are cheaper to copy into a lane than to share.
const SHARE_FROM_BYTES: usize = 512;

/// The calls on their way out of one connection.
///
/// Reliable calls go into the link's lanes at once, and the outbox remembers which actors they
/// need. Unreliable ones wait here for room in a packet.
#[derive(Debug)]
pub struct Outbox {
    unreliable_wait: Duration,
    limit_bytes: usize,
    /// Each with the time at which it was queued.
    unreliable: VecDeque<(Outgoing, Duration)>,
    unreliable_bytes: usize,
    outstanding: HashMap<ActorId, Receipt>,
    prefixed: BitWriter,
    peak: Peak,
    trim_timer: TrimTimer,
}

impl Outbox {
    /// An outbox for one connection.
    pub fn new(config: &CallConfig) -> Self {
        Self {
            unreliable_wait: config.unreliable_wait,
            limit_bytes: config.max_queued_bytes,
            unreliable: VecDeque::new(),
            unreliable_bytes: 0,
            outstanding: HashMap::default(),
            prefixed: BitWriter::new(),
            peak: Peak::default(),
            trim_timer: TrimTimer::default(),
        }
    }

    /// Puts a reliable call in its lane. The receiver holds it back until it has the call's actor
    /// and those in `awaited`: the ones among [`Outgoing::awaits`] that it is going to get.
    ///
    /// # Errors
    /// If the link's queue is full, or the link cannot take a message of this size or in this lane.
    #[inline]
    pub fn push_reliable(
        &mut self,
        link: &mut Link,
        call: &Outgoing,
        awaited: &[ActorId],
    ) -> Result<(), QueueError> {
        let count = if !awaited.is_empty() {
            self.push_with_prefix(link, call, awaited)?
        } else if call.len() < SHARE_FROM_BYTES {
            link.push(call.lane, call.as_bytes())?
        } else {
            link.push_shared(call.lane, call.to_shared())?
        };
        for &actor in call.actor().iter().chain(awaited) {
            self.outstanding.entry(actor).or_default().extend_to(call.lane, count);
        }
        Ok(())
    }

    fn push_with_prefix(
        &mut self,
        link: &mut Link,
        call: &Outgoing,
        awaited: &[ActorId],
    ) -> Result<u64, QueueError> {
        call.write_with_prefix(awaited, &mut self.prefixed);
        let pushed = link.push(call.lane, self.prefixed.as_bytes());
        if self.prefixed.as_bytes().len() > BLOCK_BYTES {
            self.prefixed = BitWriter::new();
        }
        pushed
    }

    /// Sends an unreliable call that cannot share one packet with the state that it needs, through
    /// a lane that no reliable call uses. Returns whether it went: it is dropped unless it can
    /// start to go in time, and leaves half of the queue for reliable calls.
    pub fn push_overflow(
        &mut self,
        link: &mut Link,
        call: &Outgoing,
        drops: &mut DropCounts,
    ) -> bool {
        let rate = link.stats().rate_bytes_per_second.map(f64::from);
        let is_prompt = rate.is_none_or(|rate| {
            Self::overflow_bytes(link) as f64 <= rate * self.unreliable_wait.as_secs_f64()
        });
        let has_room = link.queued_bytes() + call.len() <= self.limit_bytes / 2;
        let went = is_prompt && has_room && self.push_reliable(link, call, &[]).is_ok();
        if !went {
            drops.add(if is_prompt { DropReason::QueueFull } else { DropReason::Expired });
        }
        went
    }

    /// How much of what [`push_overflow`](Self::push_overflow) queued could go now.
    #[inline]
    pub fn overflow_bytes(link: &Link) -> usize {
        link.lane_bytes_ready_in(OVERFLOW_LANE)
    }

    /// The calls in lanes that need `actor` and that the peer has yet to take, if there are any.
    /// The outbox then forgets them: call this when the actor leaves the connection.
    pub fn take_outstanding(&mut self, link: &Link, actor: ActorId) -> Option<Receipt> {
        if self.outstanding.is_empty() {
            return None;
        }
        self.outstanding.remove(&actor).filter(|receipt| !receipt.is_complete(link))
    }

    /// Queues an unreliable call for the next packets.
    pub fn push_unreliable(&mut self, now: Duration, call: Outgoing, drops: &mut DropCounts) {
        let total_bytes = self.unreliable_bytes + call.len();
        if total_bytes > self.limit_bytes {
            return drops.add(DropReason::QueueFull);
        }
        self.unreliable_bytes = total_bytes;
        self.unreliable.push_back((call, now));
        self.peak.note(self.needed_bytes());
    }

    /// Takes the oldest unreliable call.
    #[inline]
    pub fn pop_unreliable(&mut self) -> Option<Outgoing> {
        let (call, _) = self.unreliable.pop_front()?;
        self.unreliable_bytes -= call.len();
        debug_assert_eq!(self.unreliable.is_empty(), self.unreliable_bytes == 0);
        Some(call)
    }

    /// The size of all the unreliable calls that wait.
    #[inline]
    pub fn unreliable_bytes(&self) -> usize {
        self.unreliable_bytes
    }

    /// Drops the unreliable calls that waited too long, and forgets the calls that were taken.
    /// Call it in each tick, before [`pop_unreliable`](Self::pop_unreliable).
    #[inline]
    pub fn tidy(&mut self, now: Duration, link: &Link, drops: &mut DropCounts) {
        if !link.is_open() {
            self.abandon(drops);
        }
        while self
            .unreliable
            .front()
            .is_some_and(|&(_, at)| now.saturating_sub(at) > self.unreliable_wait)
        {
            self.pop_unreliable();
            drops.add(DropReason::Expired);
        }
        if !self.outstanding.is_empty() {
            self.peak.note(self.needed_bytes());
            self.outstanding.retain(|_, receipt| !receipt.is_complete(link));
        }
        if self.trim_timer.is_due(now) {
            self.trim();
        }
    }

    #[inline]
    fn needed_bytes(&self) -> usize {
        self.unreliable.len() * size_of::<(Outgoing, Duration)>()
            + self.outstanding.len() * size_of::<(ActorId, Receipt)>()
    }

    #[cold]
    fn trim(&mut self) {
        if let Some(trim) = self.peak.end_period(self.needed_bytes()) {
            trim.deque(&mut self.unreliable);
            trim.map(&mut self.outstanding);
        }
    }

    /// Whether [`take_outstanding`](Self::take_outstanding) may have anything for any actor.
    #[inline]
    #[doc(hidden)]
    pub fn has_outstanding(&self) -> bool {
        !self.outstanding.is_empty()
    }

    /// Drops the unreliable calls that wait, because the connection has ended.
    pub fn abandon(&mut self, drops: &mut DropCounts) {
        while self.pop_unreliable().is_some() {
            drops.add(DropReason::NotJoined);
        }
    }

    /// How many reliable calls in the first `lanes` lanes of `link` the peer has not confirmed.
    /// Pass [`CallTable::lanes`](crate::CallTable::lanes) to count them all.
    pub fn unconfirmed(link: &Link, lanes: u8) -> u64 {
        let reliable = (OVERFLOW_LANE.get() + 1..lanes).map(LaneId::new);
        reliable.map(|lane| link.pushed(lane).saturating_sub(link.taken_by_peer(lane))).sum()
    }
}
