//! What the game says about each actor by itself.

use repnet_netcore::prefetch;

use crate::actor::{Flags, is_finite};
use crate::{ActorIndex, Group, Location, Relevancy, RelevancyError, Scope};

impl Relevancy {
    /// Adds an actor with [`Scope::Distance`], the default cull distance, priority 1, collision
    /// and no location.
    ///
    /// # Errors
    /// If the index is in use, or is not below [`max_actors`](crate::RelevancyConfig::max_actors).
    pub fn insert(&mut self, actor: ActorIndex) -> Result<(), RelevancyError> {
        let scene = &mut self.scene;
        let limit = scene.config.max_actors;
        if actor.get() >= limit {
            return Err(RelevancyError::TooManyActors { actor, limit });
        }
        if scene.actor(actor).is_ok() {
            return Err(RelevancyError::ActorExists { actor });
        }
        scene.add_actor(actor);
        Ok(())
    }

    /// Removes an actor, so that its index can be used again and inherits nothing.
    ///
    /// It leaves every connection at once, and no update lists it in [`left`](Self::left): ask
    /// for its [`status`](Self::status) first to learn whom to tell. What it owned or carried becomes
    /// unowned and detached. Instigators, view targets and overrides that name it are cleared, and a
    /// player whose controller it was goes on without one.
    ///
    /// # Errors
    /// If there is no such actor.
    pub fn remove(&mut self, actor: ActorIndex) -> Result<(), RelevancyError> {
        let was_held = !self.scene.actor(actor)?.is(Flags::NEW);
        self.remove_from_players(actor);
        self.remove_from_chains(actor);
        if was_held {
            self.connections.forget(actor);
        }
        self.scene.remove_actor(actor);
        Ok(())
    }

    /// Whether the actor has been inserted and not removed.
    pub fn contains(&self, actor: ActorIndex) -> bool {
        self.scene.actor(actor).is_ok()
    }

    /// Sets where the actor is, in world space whether it is attached or not. A location that is
    /// not finite counts as none.
    ///
    /// # Errors
    /// If there is no such actor.
    #[inline]
    pub fn set_location(
        &mut self,
        actor: ActorIndex,
        location: impl Into<Location>,
    ) -> Result<(), RelevancyError> {
        self.locate(actor, Some(location.into()))
    }

    /// Takes the actor's location away, so that it is in nobody's range.
    ///
    /// # Errors
    /// If there is no such actor.
    pub fn clear_location(&mut self, actor: ActorIndex) -> Result<(), RelevancyError> {
        self.locate(actor, None)
    }

    #[inline]
    fn locate(
        &mut self,
        actor: ActorIndex,
        location: Option<Location>,
    ) -> Result<(), RelevancyError> {
        if let Some(row) = self.scene.actors.get_mut(actor.row())
            && let (Some(slot), Some(location)) = (row.slot, location)
            && self.scene.grid.move_within_cell(slot, location)
        {
            row.point = location;
            return Ok(());
        }
        self.relocate(actor, location)
    }

    /// [`set_location`](Self::set_location) for many actors, and faster. It skips unknown ones.
    #[inline]
    pub fn set_locations(
        &mut self,
        moves: impl Iterator<Item = (ActorIndex, Option<Location>)> + Clone,
    ) {
        let coming = |skipped| moves.clone().skip(skipped).map(|(actor, _)| actor.row());
        let (mut soon, mut later) = (coming(16), coming(32));
        for (actor, location) in moves {
            let actors = &self.scene.actors;
            later.next().into_iter().for_each(|row| prefetch::item(actors, row));
            let row = soon.next().and_then(|row| actors.get(row));
            if let Some(slot) = row.and_then(|row| row.slot) {
                self.scene.grid.prefetch_move(slot);
            }
            let _ = self.locate(actor, location);
        }
    }

    #[cold]
    fn relocate(&mut self, actor: ActorIndex, to: Option<Location>) -> Result<(), RelevancyError> {
        self.scene.actor(actor)?;
        self.scene.reindex(actor, to.filter(is_finite));
        self.scene.resolve_basis(actor);
        Ok(())
    }

    /// Where the actor is.
    #[inline]
    pub fn location(&self, actor: ActorIndex) -> Option<Location> {
        self.scene.actors.get(actor.row())?.location()
    }

    /// Sets whom the actor can be relevant to.
    ///
    /// # Errors
    /// If there is no such actor.
    pub fn set_scope(&mut self, actor: ActorIndex, scope: Scope) -> Result<(), RelevancyError> {
        if std::mem::replace(&mut self.scene.actor_mut(actor)?.scope, scope) != scope {
            self.scene.mark_changed(actor);
            self.scene.resolve_deferrals(actor);
        }
        Ok(())
    }

    /// Whom the actor can be relevant to.
    pub fn scope(&self, actor: ActorIndex) -> Option<Scope> {
        self.scene.actor(actor).ok().map(|row| row.scope)
    }

    /// Makes the actor take its relevancy and its priority from its owner, while it has one.
    ///
    /// # Errors
    /// If there is no such actor.
    #[doc(alias = "bNetUseOwnerRelevancy")]
    pub fn set_uses_owner_relevancy(
        &mut self,
        actor: ActorIndex,
        uses: bool,
    ) -> Result<(), RelevancyError> {
        self.scene.actor_mut(actor)?.flags.set(Flags::USES_OWNER, uses);
        self.scene.resolve_deferrals(actor);
        Ok(())
    }

    /// Sets the distance that a viewer must be strictly within. It can be 0 or infinite.
    ///
    /// # Errors
    /// If there is no such actor, or the number is negative or NaN.
    pub fn set_cull_distance(
        &mut self,
        actor: ActorIndex,
        distance: f64,
    ) -> Result<(), RelevancyError> {
        if distance < 0.0 {
            return Err(RelevancyError::InvalidCullDistance);
        }
        self.set_cull_distance_squared(actor, distance * distance)
    }

    /// Sets the cull distance by its square.
    ///
    /// # Errors
    /// If there is no such actor, or the number is negative or NaN.
    #[doc(alias = "NetCullDistanceSquared")]
    pub fn set_cull_distance_squared(
        &mut self,
        actor: ActorIndex,
        squared: f64,
    ) -> Result<(), RelevancyError> {
        if squared.is_nan() || squared < 0.0 {
            return Err(RelevancyError::InvalidCullDistance);
        }
        let row = self.scene.actor_mut(actor)?;
        if std::mem::replace(&mut row.cull_distance_squared, squared) != squared {
            self.scene.reindex(actor, self.location(actor));
        }
        Ok(())
    }

    /// The actor's cull distance.
    pub fn cull_distance(&self, actor: ActorIndex) -> Option<f64> {
        self.scene.actor(actor).ok().map(|row| row.cull_distance_squared.sqrt())
    }

    /// Hides or shows the actor. A hidden one stays relevant if it has a location and collision.
    ///
    /// # Errors
    /// If there is no such actor.
    #[doc(alias = "bHidden")]
    pub fn set_hidden(&mut self, actor: ActorIndex, hidden: bool) -> Result<(), RelevancyError> {
        self.scene.actor_mut(actor)?.flags.set(Flags::HIDDEN, hidden);
        self.scene.resolve_basis(actor);
        Ok(())
    }

    /// Says whether the actor has collision, which matters only while it is hidden.
    ///
    /// # Errors
    /// If there is no such actor.
    pub fn set_collision(
        &mut self,
        actor: ActorIndex,
        collides: bool,
    ) -> Result<(), RelevancyError> {
        self.scene.actor_mut(actor)?.flags.set(Flags::COLLIDES, collides);
        self.scene.resolve_basis(actor);
        Ok(())
    }

    /// Hides the actor from players who are in none of these groups, apart from its owning player.
    /// An empty list lifts the limit.
    ///
    /// # Errors
    /// If there is no such actor.
    pub fn set_groups(
        &mut self,
        actor: ActorIndex,
        groups: &[Group],
    ) -> Result<(), RelevancyError> {
        self.scene.actor_mut(actor)?.flags.set(Flags::GROUPED, !groups.is_empty());
        if self.groups(actor) == groups {
            return Ok(());
        }
        match groups {
            [] => self.scene.groups.remove(&actor),
            _ => self.scene.groups.insert(actor, groups.into()),
        };
        self.scene.mark_changed(actor);
        Ok(())
    }

    /// The groups that the actor is limited to.
    pub fn groups(&self, actor: ActorIndex) -> &[Group] {
        self.scene.groups.get(&actor).map_or(&[], |groups| groups)
    }
}
