use crate::login::PartyId;
use crate::queue::{EventQueue, Origin, Queued};
use crate::store::{Events, Store};
use crate::time::{Marks, TimeContext};
use crate::{Error, Event, Limits};
use repnet_netcore::{PlayerId, Tick};
use repnet_rpc::{CallError, CallTable, Declaration, Outgoing, Requests, Target};
use repnet_timeline::TickRate;
use std::sync::Arc;

/// The other end of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Counterpart {
    /// This machine. Each direction has a limit of its own, as it has on a link.
    Here {
        is_for_server: bool,
    },
    Server,
    Client(PartyId),
}

impl Counterpart {
    pub(crate) fn here(request: &Declaration) -> Self {
        Self::Here { is_for_server: request.target == Target::Server }
    }
}

/// What every world has, and hands to its side.
pub(crate) struct Context {
    pub(crate) store: Store,
    pub(crate) queue: EventQueue,
    pub(crate) requests: Requests<Counterpart>,
    pub(crate) marks: Arc<Marks>,
    pub(crate) limits: Limits,
    pub(crate) tick: Tick,
    pub(crate) ticks_per_second: u32,
    pub(crate) events_at_render_time: bool,
}

impl Context {
    pub(crate) const DEFAULT_TICKS_PER_SECOND: u32 = 30;

    pub(crate) fn rate(&self) -> TickRate {
        TickRate::new(self.ticks_per_second)
    }

    /// Queues a call that runs on this machine. It goes through the encoding, so that every net
    /// mode sees the same quantized arguments.
    pub(crate) fn run_here<W>(
        &mut self,
        table: &CallTable<W>,
        call: &Outgoing,
        sender: Option<PlayerId>,
    ) -> Result<(), Error> {
        let limit = self.limits.events;
        Error::unless_within(
            "the count of events not polled (`Limits::events`)",
            self.queue.len(),
            limit,
        )?;
        self.receive_own(table, call, sender)
    }

    /// Like [`run_here`](Self::run_here), however many events wait: each request has an outcome.
    pub(crate) fn receive_own<W>(
        &mut self,
        table: &CallTable<W>,
        call: &Outgoing,
        sender: Option<PlayerId>,
    ) -> Result<(), Error> {
        let incoming = table
            .decode_with_max_nesting(call.as_bytes(), self.limits.nesting)
            .and_then(|incoming| {
                self.requests.receive(Counterpart::here(call.declaration()), incoming)
            })
            .map_err(|_| CallError::unencodable(call.declaration().name))?;
        let Some(incoming) = incoming else {
            self.tell_outcomes();
            return Ok(());
        };
        if let Some(index) = call.actor().and_then(|actor| self.store.actors.find(actor)) {
            let events = &mut self.store.actors[index].events;
            *events = Events::Calls.max(*events);
        }
        self.queue.push(Queued::Call(incoming, Origin::Here { sender }, self.tick));
        Ok(())
    }

    /// Queues an event for each request that has ended.
    #[inline]
    pub(crate) fn tell_outcomes(&mut self) {
        while let Some(outcome) = self.requests.poll_outcome() {
            self.queue.push_event(Event::Outcome(outcome));
        }
    }

    #[inline]
    pub(crate) fn for_time(&mut self) -> TimeContext<'_> {
        let (rate, Self { store, marks, limits, tick, .. }) = (self.rate(), self);
        TimeContext { store, marks, limits, tick: *tick, rate }
    }

    /// Ends the requests to and from a machine whose link has ended.
    pub(crate) fn close_requests(&mut self, with: Counterpart) {
        self.requests.close(with);
        self.tell_outcomes();
    }

    /// Counts a reliable call against its connection's queue.
    #[inline]
    pub(crate) fn reserve(
        &self,
        queued_bytes: &mut usize,
        call: &Outgoing,
    ) -> Result<(), CallError> {
        if call.declaration().reliable {
            let total = *queued_bytes + call.as_bytes().len();
            if total > self.limits.queued_bytes {
                return Err(CallError::queue_full(self.limits.queued_bytes));
            }
            *queued_bytes = total;
        }
        Ok(())
    }
}
