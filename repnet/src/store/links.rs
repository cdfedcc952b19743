//! Owners, attachments and possession, and what destroying an actor does to them.

use super::actors::Settings;
use super::builtin::{Links, Possession};
use super::life::Transition;
use super::tables::Store;
use crate::Error;
use repnet_netcore::{ActorId, ActorIndex, PlayerId};

/// What a side keeps about links besides the actors' components. It hears of a link before that is
/// made, and refuses a cycle or too long a chain.
pub(crate) trait Hierarchy {
    fn set_owner(
        &mut self,
        store: &Store,
        actor: ActorIndex,
        owner: Option<ActorIndex>,
    ) -> Result<(), Error>;

    fn set_parent(
        &mut self,
        store: &Store,
        actor: ActorIndex,
        parent: Option<ActorIndex>,
        socket: Option<u16>,
    ) -> Result<(), Error>;

    /// The actors that `actor` owns or carries, and whose links this side may change.
    fn dependants(&self, store: &Store, actor: ActorIndex) -> Vec<ActorIndex>;

    /// The actor has become a controller, or has gained or lost one. `player` is that controller's.
    fn possession_changed(
        &mut self,
        _store: &Store,
        _actor: ActorIndex,
        _player: Option<PlayerId>,
    ) {
    }
}

/// Changes links in the store and in a side's [`Hierarchy`] together.
pub(crate) struct Linker<'a> {
    store: &'a mut Store,
    hierarchy: &'a mut dyn Hierarchy,
}

impl<'a> Linker<'a> {
    pub(crate) fn new(store: &'a mut Store, hierarchy: &'a mut dyn Hierarchy) -> Self {
        Self { store, hierarchy }
    }

    /// A pawn that gets another owner than its controller is unpossessed.
    pub(crate) fn set_owner(
        &mut self,
        actor: ActorIndex,
        owner: Option<ActorId>,
    ) -> Result<(), Error> {
        let owner_index = owner.map(|owner| self.store.live(owner)).transpose()?;
        self.hierarchy.set_owner(self.store, actor, owner_index)?;
        if self.store.links(actor).owner != owner {
            self.store.columns.edit::<Links>(actor).owner = owner;
        }
        if self.store.possession(actor).controller != owner {
            self.end_possession(actor);
        }
        Ok(())
    }

    pub(crate) fn disown(&mut self, actor: ActorIndex) {
        self.set_owner(actor, None).expect("taking a link away is never refused");
    }

    pub(crate) fn set_parent(
        &mut self,
        actor: ActorIndex,
        parent: Option<ActorId>,
        socket: Option<u16>,
    ) -> Result<(), Error> {
        let parent_index = parent.map(|parent| self.store.live(parent)).transpose()?;
        self.hierarchy.set_parent(self.store, actor, parent_index, socket)?;
        if parent.is_some() || self.store.links(actor).parent.is_some() {
            let links = self.store.columns.edit::<Links>(actor);
            (links.parent, links.socket) = (parent, socket);
        }
        Ok(())
    }

    pub(crate) fn make_controller(&mut self, actor: ActorIndex) {
        self.store.columns.edit::<Possession>(actor).is_controller = true;
        self.hierarchy.possession_changed(self.store, actor, None);
    }

    pub(crate) fn possess(
        &mut self,
        controller: ActorIndex,
        pawn: ActorIndex,
    ) -> Result<(), Error> {
        let [controller_id, pawn_id] = [controller, pawn].map(|index| self.store.actors[index].id);
        if self.store.is_players(pawn) {
            return Err(Error::BelongsToPlayer(pawn_id));
        }
        if self.store.possession(controller).pawn == Some(pawn_id) {
            return Ok(());
        }
        // First, because it is the step that can be refused.
        self.set_owner(pawn, Some(controller_id))?;
        self.unpossess(controller);
        self.make_controller(controller);
        self.store.columns.edit::<Possession>(controller).pawn = Some(pawn_id);
        let player = self.store.controlled_by(controller);
        let possession = self.store.columns.edit::<Possession>(pawn);
        (possession.controller, possession.player) = (Some(controller_id), player);
        self.store.actors[pawn].settings.set(Settings::PLAYER_DRIVEN, player.is_some());
        self.hierarchy.possession_changed(self.store, pawn, player);
        Ok(())
    }

    /// Returns the pawn, which stays with no owner.
    pub(crate) fn unpossess(&mut self, controller: ActorIndex) -> Option<ActorId> {
        let pawn = self.store.possession(controller).pawn?;
        self.store.actors.find_live(pawn).into_iter().for_each(|pawn| self.disown(pawn));
        Some(pawn)
    }

    /// Parts a pawn from its controller, if it has one, and leaves its owner alone.
    pub(crate) fn end_possession(&mut self, pawn: ActorIndex) {
        let Possession { controller: Some(controller), player, .. } = self.store.possession(pawn)
        else {
            return;
        };
        if let Some(controller) = self.store.actors.find(controller) {
            self.store.columns.edit::<Possession>(controller).pawn = None;
        }
        let possession = self.store.columns.edit::<Possession>(pawn);
        (possession.controller, possession.player) = (None, None);
        self.store.actors[pawn].settings -= Settings::PLAYER_DRIVEN;
        self.hierarchy.possession_changed(self.store, pawn, player);
    }

    /// `root`, and all that it owns or carries at any depth, as far as they are `wanted`.
    pub(crate) fn tree(
        &self,
        root: ActorIndex,
        wanted: impl Fn(&Store, ActorIndex) -> bool,
    ) -> Vec<ActorIndex> {
        let (mut tree, mut seen) = (vec![root], foldhash::HashSet::from_iter([root]));
        let mut next = 0;
        while let Some(&actor) = tree.get(next) {
            let below = self.hierarchy.dependants(self.store, actor).into_iter();
            tree.extend(below.filter(|&below| seen.insert(below) && wanted(self.store, below)));
            next += 1;
        }
        tree
    }

    /// Destroys live actors, and frees those that stay of their links to them. The links among
    /// `doomed` are kept, so that each is as relevant as it was for its last state and calls.
    pub(crate) fn destroy(&mut self, doomed: &[ActorIndex]) {
        doomed.iter().for_each(|&actor| self.store.actors.advance(actor, Transition::Destroy));
        for &actor in doomed {
            let id = Some(self.store.actors[actor].id);
            let controller = self.store.possession(actor).controller;
            if controller.is_some_and(|controller| self.store.live(controller).is_ok()) {
                self.end_possession(actor);
            }
            for below in self.hierarchy.dependants(self.store, actor) {
                let (is_live, links) =
                    (self.store.actors[below].life().is_live(), self.store.links(below));
                if is_live && links.owner == id {
                    self.disown(below);
                }
                if is_live && links.parent == id {
                    self.set_parent(below, None, None)
                        .expect("taking a link away is never refused");
                }
            }
        }
    }
}
