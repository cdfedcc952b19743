use super::journal::Journal;
use super::levels::Levels;
use super::post::Post;
use super::scene::Scene;
use crate::Limits;
use crate::login::PartyId;
use crate::session::Roster;
use crate::store::Actors;
use repnet_netcore::{ActorId, ActorIndex, ConnectionSlot, Tick};
use repnet_relevancy::Status;
use repnet_reppropagate::{Facts, Removal};
use repnet_timeline::InputRelay;

/// All that a connection or a recorder reads of the world as a tick is sent. It leaves out the
/// game's components, which need not be `Sync`.
#[derive(Clone, Copy)]
pub(crate) struct TickView<'a> {
    pub(crate) tick: Tick,
    pub(crate) limits: &'a Limits,
    pub(crate) actors: &'a Actors,
    pub(crate) scene: &'a Scene,
    pub(crate) roster: &'a Roster,
    pub(crate) journal: &'a Journal,
    pub(crate) post: &'a Post,
    pub(crate) levels: &'a Levels,
    pub(crate) relay: &'a InputRelay,
    /// The placed actors of this map that were destroyed or torn off, oldest first.
    pub(crate) placed_gone: &'a indexmap::set::Slice<ActorId>,
}

impl TickView<'_> {
    /// Visits the actors that stop replicating with this tick, and that a party may hold. It passes
    /// over those that went with a level which the party lacks.
    #[inline]
    pub(crate) fn visit_closing(
        &self,
        party: PartyId,
        mut visit: impl FnMut((ActorIndex, Removal)),
    ) {
        let (closing, relevancy, mut next) = (self.journal.closing(), self.scene.relevancy(), 0);
        for (level, run) in self.levels.unloaded().iter().filter(|(_, run)| !run.is_empty()) {
            let has_it = |&player| relevancy.levels_of(player).binary_search(level).is_ok();
            if !self.roster.members(party).iter().any(has_it) {
                closing[next..run.start].iter().copied().for_each(&mut visit);
                next = run.end;
            }
        }
        closing[next..].iter().copied().for_each(visit);
    }

    #[inline]
    pub(crate) fn status(&self, on: ConnectionSlot, actor: ActorIndex) -> Status {
        self.scene.relevancy().status(on, actor)
    }

    #[inline]
    pub(crate) fn facts(&self, party: PartyId, on: ConnectionSlot, actor: ActorIndex) -> Facts {
        self.scene.facts(self.actors, actor, on, || self.roster.members(party))
    }
}
