//! Keeps a connection's screen up with what its client acknowledges, for rewinds.

use crate::time::SharedScreen;
use repnet_netcore::memory::TRIM_TICKS;
use repnet_netcore::{ActorId, Tick};
use repnet_reppropagate::{Receipts, Sender};
use repnet_timeline::{Moment, Screen};
use std::sync::Arc;

/// Follows the receipts of spawns, and those of updates only while actors wait for the budget.
#[derive(Debug)]
pub(super) struct Watch {
    screen: Arc<SharedScreen>,
    /// The last tick in which an update was put off, while that still bears on what is drawn.
    backlogged_at: Option<Tick>,
    /// This receive has brought an input or a call, for which the game may rewind.
    has_acted: bool,
}

impl Watch {
    pub(super) fn new(screen: Arc<SharedScreen>, sender: &mut Sender) -> Self {
        sender.set_receipts(Receipts::Spawns);
        Self { screen, backlogged_at: None, has_acted: false }
    }

    pub(super) fn note_action(&mut self) {
        self.has_acted = true;
    }

    /// Whether a rewind in this tick could depend on verdicts that would otherwise wait for the send.
    #[inline]
    pub(super) fn needs_verdicts(&mut self, sender: &mut Sender) -> bool {
        std::mem::take(&mut self.has_acted)
            && (self.backlogged_at.is_some() || sender.has_unconfirmed())
    }

    #[inline]
    pub(super) fn take_receipts(&self, sender: &mut Sender) {
        let receipts = sender.drain_receipts();
        if receipts.len() == 0 {
            return;
        }
        let mut screen = self.screen.lock();
        for receipt in receipts {
            for (channel, actor) in receipt.spawns().filter_map(|it| Some((it, receipt.actor(it)?)))
            {
                screen.entered(actor, channel, receipt.tick());
            }
            screen.updated(receipt.updates(), receipt.tick(), |channel| receipt.actor(channel));
        }
    }

    pub(super) fn look(&self, render_time: impl FnOnce() -> Option<Moment>) {
        if let Some(render_time) = self.backlogged_at.and_then(|_| render_time()) {
            self.screen.lock().looked(render_time);
        }
    }

    #[inline]
    pub(super) fn end_tick(&mut self, tick: Tick, is_backlogged: bool, sender: &mut Sender) {
        let is_over = |at: &mut Tick| tick.since(*at) > Screen::<ActorId>::MEMORY_TICKS;
        if is_backlogged {
            self.backlogged_at = Some(tick);
            sender.set_receipts(Receipts::All);
        } else if self.backlogged_at.take_if(is_over).is_some() {
            sender.set_receipts(Receipts::Spawns);
            self.screen.lock().catch_up();
        }
        if tick.get().is_multiple_of(TRIM_TICKS) {
            self.screen.lock().trim(tick);
        }
    }
}
