use crate::queue::{EventQueue, Origin, Queued};
use crate::store::{Events, Store};
use crate::time::Marks;
use crate::{Error, Limits};
use repnet_netcore::{PlayerId, Tick};
use repnet_rpc::{CallError, CallTable, Outgoing};
use repnet_timeline::TickRate;
use std::sync::Arc;

/// What every world has, and hands to its side.
pub(crate) struct Context {
    pub(crate) store: Store,
    pub(crate) queue: EventQueue,
    pub(crate) marks: Arc<Marks>,
    pub(crate) limits: Limits,
    pub(crate) tick: Tick,
    pub(crate) ticks_per_second: u32,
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
        Error::unless_within("the count of events not polled", self.queue.len(), limit)?;
        let incoming = table.decode_with_max_nesting(call.as_bytes(), self.limits.nesting);
        let incoming = incoming.map_err(|_| CallError::unencodable(call.declaration().name))?;
        if let Some(index) = call.actor().and_then(|actor| self.store.actors.find(actor)) {
            let events = &mut self.store.actors[index].events;
            *events = Events::Calls.max(*events);
        }
        self.queue.push(Queued::Call(incoming, Origin::Here { sender }, self.tick));
        Ok(())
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
