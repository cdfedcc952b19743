//! Owners, attachments and instigators.

use crate::actor::Flags;
use crate::forest::Forest;
use crate::{ActorIndex, PlayerId, Relevancy, RelevancyError};

impl Relevancy {
    /// Sets or clears the actor's owner.
    ///
    /// This takes time in proportion to what the actor owns and carries.
    ///
    /// # Errors
    /// If either actor is unknown, or it would make a cycle of owners or too long a chain.
    #[doc(alias = "SetOwner")]
    pub fn set_owner(
        &mut self,
        actor: ActorIndex,
        owner: Option<ActorIndex>,
    ) -> Result<(), RelevancyError> {
        self.scene.actor(actor)?;
        if let Some(owner) = owner {
            self.check_link(&self.scene.owners, actor, owner, RelevancyError::OwnerCycle)?;
        }
        self.link_owner(actor, owner);
        Ok(())
    }

    /// Attaches the actor to `parent`. If that is also its owner, the actor defers to it.
    ///
    /// # Errors
    /// If either actor is unknown, or it would make a cycle of attachments or too long a chain.
    #[doc(alias = "AttachToActor")]
    pub fn attach(&mut self, actor: ActorIndex, parent: ActorIndex) -> Result<(), RelevancyError> {
        self.attach_checked(actor, parent, false)
    }

    /// Attaches the actor to a socket of `parent`, such as a bone, so that it defers to `parent`.
    ///
    /// # Errors
    /// As [`attach`](Self::attach).
    pub fn attach_to_socket(
        &mut self,
        actor: ActorIndex,
        parent: ActorIndex,
    ) -> Result<(), RelevancyError> {
        self.attach_checked(actor, parent, true)
    }

    fn attach_checked(
        &mut self,
        actor: ActorIndex,
        parent: ActorIndex,
        socket: bool,
    ) -> Result<(), RelevancyError> {
        self.scene.actor(actor)?;
        self.check_link(&self.scene.attachments, actor, parent, RelevancyError::AttachmentCycle)?;
        self.link_parent(actor, Some(parent), socket);
        Ok(())
    }

    /// Detaches the actor from its parent, if it has one.
    ///
    /// # Errors
    /// If there is no such actor.
    #[doc(alias = "DetachFromActor")]
    pub fn detach(&mut self, actor: ActorIndex) -> Result<(), RelevancyError> {
        self.scene.actor(actor)?;
        self.link_parent(actor, None, false);
        Ok(())
    }

    /// Sets or clears the actor that caused this one, such as the pawn that fired a rocket.
    ///
    /// # Errors
    /// If either actor is unknown.
    #[doc(alias = "SetInstigator")]
    pub fn set_instigator(
        &mut self,
        actor: ActorIndex,
        instigator: Option<ActorIndex>,
    ) -> Result<(), RelevancyError> {
        self.scene.actor(actor)?;
        if let Some(instigator) = instigator {
            self.scene.actor(instigator)?;
        }
        self.link_instigator(actor, instigator);
        Ok(())
    }

    /// The actor's owner.
    #[inline]
    pub fn owner(&self, actor: ActorIndex) -> Option<ActorIndex> {
        self.scene.owners.parent(actor)
    }

    /// What the actor is attached to.
    #[inline]
    pub fn parent(&self, actor: ActorIndex) -> Option<ActorIndex> {
        self.scene.attachments.parent(actor)
    }

    /// The actor's instigator.
    #[inline]
    pub fn instigator(&self, actor: ActorIndex) -> Option<ActorIndex> {
        self.scene.instigators.parent(actor)
    }

    /// The actors that this one owns directly.
    pub fn owned(&self, actor: ActorIndex) -> impl Iterator<Item = ActorIndex> {
        self.scene.owners.children(actor)
    }

    /// The actors that are attached directly to this one.
    pub fn attached(&self, actor: ActorIndex) -> impl Iterator<Item = ActorIndex> {
        self.scene.attachments.children(actor)
    }

    /// The actors whose instigator this one is.
    pub fn instigated(&self, actor: ActorIndex) -> impl Iterator<Item = ActorIndex> {
        self.scene.instigators.children(actor)
    }

    /// The player of the nearest controller at or above the actor. It takes constant time.
    #[doc(alias = "GetNetOwningPlayer")]
    #[inline]
    pub fn owning_player(&self, actor: ActorIndex) -> Option<PlayerId> {
        self.scene.actors.get(actor.row())?.owning_player()
    }

    /// Takes the actors whose owning player or connection, or whose answer to
    /// [`is_viewed`](Self::is_viewed) for some connection, may have changed since the last call.
    /// Each is listed once.
    ///
    /// These are the actors whose conditions a replicator must look at again. A caller that has no
    /// use for them need not call it: the list holds each row once at most.
    pub fn drain_rewired(&mut self) -> impl Iterator<Item = ActorIndex> {
        let scene = &mut self.scene;
        scene.rewired.retain(|actor| {
            let row = &mut scene.actors[actor.row()];
            row.flags.remove(Flags::IN_REWIRED);
            row.is(Flags::ALIVE)
        });
        scene.rewired.drain(..)
    }

    pub(crate) fn remove_from_chains(&mut self, actor: ActorIndex) {
        while let Some(owned) = self.scene.owners.first_child(actor) {
            self.link_owner(owned, None);
        }
        while let Some(carried) = self.scene.attachments.first_child(actor) {
            self.link_parent(carried, None, false);
        }
        while let Some(instigated) = self.scene.instigators.first_child(actor) {
            self.link_instigator(instigated, None);
        }
        self.scene.owners.set_parent(actor, None);
        self.scene.attachments.set_parent(actor, None);
        self.scene.instigators.set_parent(actor, None);
    }

    fn check_link(
        &self,
        forest: &Forest,
        actor: ActorIndex,
        above: ActorIndex,
        cycle: RelevancyError,
    ) -> Result<(), RelevancyError> {
        self.scene.actor(above)?;
        let limit = self.scene.config.max_chain;
        if forest.is_at_or_under(above, actor) {
            Err(cycle)
        } else if forest.chain_through(actor, above) > limit as usize {
            Err(RelevancyError::ChainTooLong { limit })
        } else {
            Ok(())
        }
    }

    fn link_owner(&mut self, actor: ActorIndex, owner: Option<ActorIndex>) {
        if self.owner(actor) != owner {
            self.scene.owners.set_parent(actor, owner);
            self.scene.resolve_owners(actor);
            self.scene.resolve_deferrals(actor);
        }
    }

    fn link_parent(&mut self, actor: ActorIndex, parent: Option<ActorIndex>, socket: bool) {
        self.scene.actors[actor.row()].flags.set(Flags::ON_SOCKET, socket);
        self.scene.attachments.set_parent(actor, parent);
        self.scene.resolve_deferrals(actor);
    }

    fn link_instigator(&mut self, actor: ActorIndex, instigator: Option<ActorIndex>) {
        if self.instigator(actor) != instigator {
            self.scene.instigators.set_parent(actor, instigator);
            self.scene.mark_changed(actor);
        }
    }
}
