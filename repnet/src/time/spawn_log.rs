use crate::store::Columns;
use repnet_derive::RepnetReplicate;
use repnet_netcore::{ActorId, ActorIndex, PlayerId, Tick};
use repnet_reppropagate::NetMap;

/// The most ticks that it keeps for a client which acknowledges nothing.
const MAX_TICKS: usize = 1024;

/// On a player's controller: how many actors each of its steps has spawned on the server, until its
/// client has heard. It comes with the predicted set, and tells an actor that never was from one that
/// has already gone.
#[derive(Clone, Debug, Default, RepnetReplicate)]
#[net(name = "repnet::SpawnLog")]
pub(crate) struct SpawnLog {
    #[net(when = OwnerOnly)]
    counts: NetMap<u64, u16>,
}

impl SpawnLog {
    pub(crate) fn add(&mut self, tick: Tick) {
        *self.counts.entry(tick.get()).or_default() += 1;
        if let Some(first) = self.first().filter(|_| self.counts.len() > MAX_TICKS) {
            self.counts.remove(&first.get());
        }
    }

    pub(crate) fn has(&self, player: PlayerId, tick: Tick, actor: ActorId) -> bool {
        let count = self.counts.get(&tick.get()).copied().unwrap_or_default();
        let mut orders = (0..=u8::MAX).take(count.into());
        orders.any(|order| ActorId::predicted(player, tick, order) == actor)
    }

    /// Drops from each log the ticks up to that as of which its client has `heard` of the controller.
    pub(crate) fn forget_heard(
        columns: &mut Columns,
        mut heard: impl FnMut(ActorIndex) -> Option<Tick>,
    ) {
        for (controller, mut log) in columns.ensure::<Self>().1.iter_mut() {
            if let Some(first) = log.first()
                && let Some(heard) = heard(controller).filter(|&heard| heard >= first)
            {
                log.counts.retain(|&tick, _| tick > heard.get());
            }
        }
    }

    fn first(&self) -> Option<Tick> {
        self.counts.keys().next().copied().map(Tick::new)
    }
}
