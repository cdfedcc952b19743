use crate::store::Columns;
use repnet_derive::{RepnetReplicate, RepnetValue};
use repnet_netcore::{ActorId, ActorIndex, PlayerId, Tick};

/// The most steps that it keeps for a client which acknowledges nothing.
const MAX_STEPS: usize = 256;
/// A step that seems further ahead of its client than this is from before a restore.
const MAX_LEAD_TICKS: u32 = 1 << 20;

/// On a player's controller: its steps that have spawned on the server, until its client has heard. It
/// comes with the predicted set, and tells an actor that never was from one that has already gone.
#[derive(Clone, Debug, Default, RepnetReplicate)]
#[net(name = "repnet::SpawnLog")]
pub(crate) struct SpawnLog {
    /// Oldest first. A collection would raise events.
    #[net(when = OwnerOnly)]
    steps: Vec<Spawns>,
}

#[derive(Clone, Copy, Debug, PartialEq, RepnetValue)]
#[net(name = "repnet::Spawns")]
struct Spawns {
    low_tick: u32,
    last_order: u8,
}

impl SpawnLog {
    pub(crate) fn add(&mut self, tick: Tick) {
        let low_tick = tick.get() as u32;
        match self.steps.last_mut().filter(|last| last.low_tick == low_tick) {
            Some(last) => last.last_order += 1,
            None => self.steps.push(Spawns { low_tick, last_order: 0 }),
        }
        self.steps.drain(..self.steps.len().saturating_sub(MAX_STEPS));
    }

    pub(crate) fn has(&self, player: PlayerId, tick: Tick, actor: ActorId) -> bool {
        let step = self.steps.iter().find(|step| step.low_tick == tick.get() as u32);
        let mut orders = step.into_iter().flat_map(|step| 0..=step.last_order);
        orders.any(|order| ActorId::predicted(player, tick, order) == actor)
    }

    /// Drops from each log the steps up to the tick as of which its client has `heard` of the controller.
    pub(crate) fn forget_heard(
        columns: &mut Columns,
        mut heard: impl FnMut(ActorIndex) -> Option<Tick>,
    ) {
        let logs = columns.ensure::<Self>().1.iter_mut();
        for (controller, mut log) in logs.filter(|(_, log)| !log.steps.is_empty()) {
            let Some(heard) = heard(controller) else { continue };
            let is_ahead = |step: &Spawns| {
                (1..=MAX_LEAD_TICKS).contains(&step.low_tick.wrapping_sub(heard.get() as u32))
            };
            let count = log.steps.iter().position(is_ahead).unwrap_or(log.steps.len());
            if count > 0 {
                log.steps.drain(..count);
            }
        }
    }
}
