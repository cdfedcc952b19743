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
use repnet_reppropagate::Facts;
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
    #[inline]
    pub(crate) fn status(&self, on: ConnectionSlot, actor: ActorIndex) -> Status {
        self.scene.relevancy().status(on, actor)
    }

    #[inline]
    pub(crate) fn facts(&self, party: PartyId, on: ConnectionSlot, actor: ActorIndex) -> Facts {
        self.scene.facts(self.actors, actor, on, || self.roster.members(party))
    }
}
