use crate::in_flight::Arrival;
use crate::path::Path;
use crate::{InvalidSetting, NetworkConditions, NetworkControl};
use repnet_netcore::memory::TrimTimer;
use repnet_netcore::transport::{Address, Datagrams, Transport};
use std::net::IpAddr;
use std::task::Waker;
use std::time::Duration;
use std::{fmt, io};

/// How many full batches one `receive` takes from the wrapped transport, so that a flood ends it.
const BATCHES_PER_RECEIVE: usize = 64;

/// Any transport, made worse in both directions. Wrapping one end of a link is enough.
///
/// Its only clock is the `now` that it is given, so the same seed and calls give the same run.
/// An incoming datagram's delay starts at the `receive` that first finds it. A delayed outgoing
/// one leaves in the first `send` or `receive` after it is due, and is lost if the wrapper is
/// dropped before that. Each direction keeps 64 MiB under way at most, and loses the rest.
#[doc(alias = "NetworkEmulation")]
pub struct BadNetwork<T> {
    inner: T,
    outgoing: Path,
    incoming: Path,
    /// The batch that goes to, or comes from, `inner`.
    scratch: Datagrams,
    departures: Vec<Arrival>,
    /// A peer that is gone, but still has datagrams under way.
    gone: Option<Address>,
    /// Connections that have ended, and whose last datagrams are still delayed.
    ended: Vec<Address>,
    latest_now: Duration,
    trim_timer: TrimTimer,
}

impl<T: Transport> BadNetwork<T> {
    /// Wraps `inner`, with the same conditions in both directions.
    ///
    /// # Errors
    ///
    /// A condition is out of range.
    pub fn new(inner: T, conditions: NetworkConditions, seed: u64) -> Result<Self, InvalidSetting> {
        conditions.validate()?;
        let seed = u128::from(seed) << 1;
        Ok(Self {
            inner,
            outgoing: Path::new(conditions.clone(), seed),
            incoming: Path::new(conditions, seed | 1),
            scratch: Datagrams::new(),
            departures: Vec::new(),
            gone: None,
            ended: Vec::new(),
            latest_now: Duration::ZERO,
            trim_timer: TrimTimer::default(),
        })
    }

    /// A handle that steers and watches it, wherever it is moved.
    pub fn control(&self) -> NetworkControl {
        NetworkControl {
            outgoing: self.outgoing.panel.clone(),
            incoming: self.incoming.panel.clone(),
        }
    }

    /// The wrapped transport.
    pub fn inner(&self) -> &T {
        &self.inner
    }

    fn until_next_event(&mut self) -> Option<Duration> {
        self.advance(self.latest_now);
        let next = self.outgoing.next_time().into_iter().chain(self.incoming.next_time()).min();
        Some(next?.saturating_sub(self.latest_now))
    }

    fn advance(&mut self, now: Duration) {
        self.latest_now = now;
        self.outgoing.advance(now);
        self.incoming.advance(now);
        if self.trim_timer.is_due(now) && (self.outgoing.trim() | self.incoming.trim()) {
            self.scratch = Datagrams::new();
        }
    }

    /// Hands the outgoing datagrams that are due to `inner`. Those that it has no room for wait.
    fn send_due(&mut self, now: Duration) -> io::Result<()> {
        loop {
            self.scratch.clear();
            while !self.scratch.is_full()
                && let Some(arrival) = self.outgoing.in_flight.pop_due(now)
            {
                let (peer, datagram) = self.outgoing.in_flight.get(arrival.parcel);
                self.scratch.push(peer, datagram);
                self.departures.push(arrival);
            }
            if self.scratch.is_empty() {
                let due =
                    self.ended.extract_if(.., |peer| !self.outgoing.in_flight.has_any_of(*peer));
                due.for_each(|peer| self.inner.connection_ended(peer));
                return Ok(());
            }
            let result = self.inner.send(now, &self.scratch);
            let taken = *result.as_ref().unwrap_or(&0);
            for (index, arrival) in self.departures.drain(..).enumerate() {
                if index < taken {
                    self.outgoing.count_delivered(arrival.parcel);
                } else {
                    self.outgoing.in_flight.put_back(arrival);
                }
            }
            if result? < self.scratch.len() {
                return Ok(());
            }
        }
    }

    fn take_in(&mut self, now: Duration) -> io::Result<()> {
        for _ in 0..BATCHES_PER_RECEIVE {
            self.scratch.clear();
            self.inner.receive(now, &mut self.scratch)?;
            for (peer, datagram) in self.scratch.iter() {
                self.incoming.offer(now, peer, datagram);
            }
            if !self.scratch.is_full() {
                break;
            }
        }
        Ok(())
    }
}

impl<T: Transport> Transport for BadNetwork<T> {
    fn send(&mut self, now: Duration, batch: &Datagrams) -> io::Result<usize> {
        self.advance(now);
        // A new connection at such an address has a use for the session.
        self.ended.retain(|&ended| batch.iter().all(|(peer, _)| peer != ended));
        if self.outgoing.is_clear() {
            let taken = self.inner.send(now, batch)?;
            self.outgoing.count_passed(batch, 0..taken);
            return Ok(taken);
        }
        let taken = self.outgoing.room_for(batch.len());
        for (peer, datagram) in batch.iter().take(taken) {
            self.outgoing.offer(now, peer, datagram);
        }
        self.send_due(now).map(|()| taken)
    }

    fn receive(&mut self, now: Duration, batch: &mut Datagrams) -> io::Result<()> {
        self.advance(now);
        self.send_due(now)?;
        if self.incoming.is_clear() {
            let start = batch.len();
            self.inner.receive(now, batch)?;
            self.incoming.count_passed(batch, start..batch.len());
            return Ok(());
        }
        self.take_in(now)?;
        while !batch.is_full()
            && let Some(arrival) = self.incoming.in_flight.pop_due(now)
        {
            let (peer, datagram) = self.incoming.in_flight.get(arrival.parcel);
            batch.push(peer, datagram);
            self.incoming.count_delivered(arrival.parcel);
        }
        Ok(())
    }

    fn server(&self) -> Option<Address> {
        self.inner.server()
    }

    fn max_datagram_bytes(&self, peer: Address) -> usize {
        self.inner.max_datagram_bytes(peer).min(self.outgoing.max_datagram_bytes())
    }

    fn send_errors(&self) -> u64 {
        self.inner.send_errors()
    }

    fn poll_gone(&mut self) -> Option<Address> {
        self.gone = self.gone.or_else(|| self.inner.poll_gone());
        self.gone.take_if(|peer| !self.incoming.in_flight.has_any_of(*peer))
    }

    fn ip(&self, peer: Address) -> Option<IpAddr> {
        self.inner.ip(peer)
    }

    fn wait(&mut self, timeout: Duration) -> io::Result<()> {
        let until_next = self.until_next_event().unwrap_or(timeout);
        self.inner.wait(timeout.min(until_next))
    }

    /// It has no clock by which to wake anyone for what it delays.
    fn wake_on_arrival(&mut self, waker: &Waker) -> io::Result<bool> {
        Ok(self.until_next_event().is_none() && self.inner.wake_on_arrival(waker)?)
    }

    fn connection_ended(&mut self, peer: Address) {
        if self.outgoing.in_flight.has_any_of(peer) {
            self.ended.push(peer);
        } else {
            self.inner.connection_ended(peer);
        }
    }
}

impl<T: fmt::Debug> fmt::Debug for BadNetwork<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BadNetwork")
            .field("inner", &self.inner)
            .field("outgoing", &self.outgoing.conditions)
            .field("incoming", &self.incoming.conditions)
            .finish_non_exhaustive()
    }
}
