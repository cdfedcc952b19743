use crate::envelope::Header;
use crate::table::OVERFLOW_LANE;
use crate::{CONTROL_LANE, CallConfig, CallTable, DropCounts, DropReason, Incoming};
use repnet_netcore::link::{LaneId, Link};
use repnet_netcore::{ActorId, DecodeError, Tick};
use smallvec::SmallVec;
use std::time::Duration;

/// Lets calls in from one connection: in order, after the state that they need, and no faster than
/// a set rate.
///
/// A call that must wait stays in its lane, so it takes no memory here and is not confirmed to the
/// sender.
#[derive(Debug)]
pub struct Inbox {
    reference_wait: Duration,
    unreliable_wait: Duration,
    rate: Option<Rate>,
    max_nesting: u32,
    /// The lanes whose first call waits for a limited time, and until when.
    waiting: SmallVec<[(LaneId, Duration); 1]>,
    /// Lanes take turns, so that a busy one cannot use up the rate.
    next_lane: u32,
}

/// A token bucket that holds one second of calls.
#[derive(Debug)]
struct Rate {
    per_second: f64,
    tokens: f64,
    refilled: Duration,
}

impl Rate {
    fn has_token(&mut self, now: Duration) -> bool {
        if now > self.refilled {
            let earned = (now - self.refilled).as_secs_f64() * self.per_second;
            (self.tokens, self.refilled) = ((self.tokens + earned).min(self.per_second), now);
        }
        self.tokens >= 1.0
    }
}

impl Inbox {
    /// An inbox for one connection.
    pub fn new(config: &CallConfig) -> Self {
        let rate = config.calls_per_second.map(f64::from).map(|per_second| Rate {
            per_second,
            tokens: per_second,
            refilled: Duration::ZERO,
        });
        Self {
            reference_wait: config.reference_wait,
            unreliable_wait: config.unreliable_wait,
            rate,
            max_nesting: config.max_nesting,
            waiting: SmallVec::new(),
            next_lane: 0,
        }
    }

    /// Counts an unreliable call against the rate. If this is false, drop it.
    pub fn admit_unreliable(&mut self, now: Duration) -> bool {
        let admitted = self.has_token(now);
        if admitted {
            self.spend_token();
        }
        admitted
    }

    /// Takes the next call that can run from the lanes of `link`.
    ///
    /// `has_state` says whether an actor is here, with state at least as new as a tick. A server,
    /// which waits for nothing, always says yes.
    ///
    /// # Errors
    /// If a lane holds bytes that are not a call of this table. Close the connection.
    #[inline]
    pub fn next_reliable<W>(
        &mut self,
        now: Duration,
        link: &mut Link,
        table: &CallTable<W>,
        drops: &mut DropCounts,
        has_state: impl FnMut(ActorId, Tick) -> bool,
    ) -> Result<Option<Incoming>, DecodeError> {
        self.next_reliable_with(now, link, table, drops, has_state, |_| {})
    }

    /// Like [`next_reliable`](Self::next_reliable), and shows the call's envelope to `keep`, as for
    /// a recording.
    ///
    /// # Errors
    /// As for [`next_reliable`](Self::next_reliable).
    #[inline]
    pub fn next_reliable_with<W>(
        &mut self,
        now: Duration,
        link: &mut Link,
        table: &CallTable<W>,
        drops: &mut DropCounts,
        mut has_state: impl FnMut(ActorId, Tick) -> bool,
        keep: impl FnOnce(&[u8]),
    ) -> Result<Option<Incoming>, DecodeError> {
        if !self.waiting.is_empty() || link.ready_lane_mask() & 1 << OVERFLOW_LANE.get() != 0 {
            self.drop_expired(now, link, drops, &mut has_state)?;
        }
        let ready = link.ready_lane_mask() & !(1 << CONTROL_LANE.get());
        if ready == 0 || !self.has_token(now) {
            return Ok(None);
        }
        let first = self.next_lane;
        let mut turns = ready.rotate_right(first);
        while turns != 0 {
            let lane = LaneId::new(((turns.trailing_zeros() + first) % u64::BITS) as u8);
            turns &= turns - 1;
            let Some(bytes) = link.peek(lane) else { continue };
            let header = Header::read(bytes)?;
            if header.actor.is_some_and(|actor| !has_state(actor, header.tick)) {
                continue;
            }
            let resolved = header.awaited().all(|actor| has_state(actor, header.tick));
            if !resolved && now < self.deadline(lane, now.saturating_add(self.reference_wait)) {
                continue;
            }
            let call = table.read_arguments(&header, self.max_nesting)?;
            keep(bytes);
            link.take(lane);
            if !self.waiting.is_empty() {
                self.waiting.retain(|(waiting, _)| *waiting != lane);
            }
            self.spend_token();
            self.next_lane = (u32::from(lane.get()) + 1) % u64::BITS;
            return Ok(Some(call));
        }
        Ok(None)
    }

    /// Unreliable calls share a deadline until one runs or none is left, so that a backlog goes at once.
    #[inline(never)]
    fn drop_expired(
        &mut self,
        now: Duration,
        link: &mut Link,
        drops: &mut DropCounts,
        mut has_state: impl FnMut(ActorId, Tick) -> bool,
    ) -> Result<(), DecodeError> {
        while let Some(header) = link.peek(OVERFLOW_LANE).map(Header::read).transpose()? {
            if header.actor.is_none_or(|actor| has_state(actor, header.tick))
                || now <= self.deadline(OVERFLOW_LANE, now.saturating_add(self.unreliable_wait))
            {
                return Ok(());
            }
            link.take(OVERFLOW_LANE);
            drops.add(DropReason::Expired);
        }
        self.waiting.retain(|(lane, _)| *lane != OVERFLOW_LANE);
        Ok(())
    }

    /// When a lane's wait ends. That is `if_new`, unless it has begun already.
    fn deadline(&mut self, lane: LaneId, if_new: Duration) -> Duration {
        let known = self.waiting.iter().find(|(waiting, _)| *waiting == lane);
        known.map(|&(_, deadline)| deadline).unwrap_or_else(|| {
            self.waiting.push((lane, if_new));
            if_new
        })
    }

    #[inline]
    fn has_token(&mut self, now: Duration) -> bool {
        self.rate.as_mut().is_none_or(|rate| rate.has_token(now))
    }

    #[inline]
    fn spend_token(&mut self) {
        if let Some(rate) = &mut self.rate {
            debug_assert!(rate.tokens >= 1.0, "`has_token` comes first");
            rate.tokens -= 1.0;
        }
    }
}
