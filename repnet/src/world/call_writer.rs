use crate::context::Context;
use crate::{Error, Warning};
use foldhash::HashSet;
use repnet_netcore::memory::TRIM_TICKS;
use repnet_netcore::{ActorId, Tick};
use repnet_rpc::{CallConfig, CallEncoder, CallTable, Outgoing, Rpc};

/// Encodes the calls that the game makes.
#[derive(Debug)]
pub(super) struct CallWriter {
    encoder: CallEncoder,
    warned_of_clamping: HashSet<&'static str>,
    ticks: u64,
}

impl CallWriter {
    pub(super) fn new(config: &CallConfig) -> Self {
        Self { encoder: CallEncoder::new(config), warned_of_clamping: HashSet::default(), ticks: 0 }
    }

    #[inline(always)]
    pub(super) fn write<T: Rpc, W>(
        &mut self,
        cx: &mut Context,
        table: &CallTable<W>,
        (actor, stamp): (Option<ActorId>, Tick),
        arguments: &T,
    ) -> Result<Outgoing, Error> {
        let call = self.encoder.encode(table, actor, stamp, arguments)?;
        self.warn_if_clamped(cx, &call);
        Ok(call)
    }

    #[inline]
    pub(super) fn warn_if_clamped(&mut self, cx: &mut Context, call: &Outgoing) {
        if call.was_clamped() && self.warned_of_clamping.insert(call.declaration().name) {
            cx.queue.warn(Warning::ArgumentClamped { call: call.declaration().name });
        }
    }

    pub(super) fn end_tick(&mut self) {
        self.ticks += 1;
        if self.ticks.is_multiple_of(TRIM_TICKS) {
            self.encoder.trim();
        }
    }
}
