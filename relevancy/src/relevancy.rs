use std::collections::VecDeque;
use std::fmt;

use repnet_netcore::memory::TRIM_TICKS;
use repnet_netcore::prefetch;

use crate::actor::{Flags, is_finite};
use crate::agenda::Agenda;
use crate::connection::{Connection, Connections};
use crate::player::Player;
use crate::scene::Scene;
use crate::seat::Scratch;
use crate::{
    ActorIndex, ConnectionSlot, Explanation, Group, LevelId, Location, Map, PlayerId,
    RelevancyConfig, RelevancyError, Rule, Ruling, Scope, Sight, Status, Tick, UpdatePart,
    ViewFacts, Viewer, Warning, Weigher, rules,
};

const DEFAULT_VIEWERS: &[Viewer] = &[Viewer::new()];

/// Actors, players and connections, and which connection holds which actor.
///
/// Tell it what changes, call [`update`](Self::update) once a tick, then read what
/// [`entered`](Self::entered) and [`left`](Self::left) each connection. A setter refuses an unknown
/// actor or player with a [`RelevancyError`]; a getter gives nothing for it.
#[doc(alias = "ReplicationGraph")]
pub struct Relevancy {
    scene: Scene,
    connections: Connections,
    agenda: Agenda,
    /// One for each part of an update.
    scratches: Vec<Scratch>,
    warnings: VecDeque<ActorIndex>,
}

impl Relevancy {
    /// An empty world.
    pub fn new(config: RelevancyConfig) -> Self {
        Self {
            scene: Scene::new(config),
            connections: Connections::default(),
            agenda: Agenda::default(),
            scratches: Vec::new(),
            warnings: VecDeque::new(),
        }
    }

    /// The settings that it was made with.
    pub fn config(&self) -> &RelevancyConfig {
        &self.scene.config
    }

    /// How many rows its tables have in use, for a test that looks for leaks. It is 0 after an update
    /// of a world that has been emptied. Other values may differ between releases.
    #[doc(hidden)]
    pub fn table_entries(&self) -> usize {
        self.scene.entries() + self.connections.entries()
    }

    // Actors.

    /// Adds an actor with [`Scope::Distance`], the default cull distance, priority 1, collision
    /// and no location.
    ///
    /// # Errors
    /// If the index is in use, or is not below [`max_actors`](RelevancyConfig::max_actors).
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
    /// for its [`holders`](Self::holders) first to learn whom to tell. What it owned or carried becomes
    /// unowned and detached. Instigators, view targets and overrides that name it are cleared, and a
    /// player whose controller it was goes on without one.
    ///
    /// # Errors
    /// If there is no such actor.
    pub fn remove(&mut self, actor: ActorIndex) -> Result<(), RelevancyError> {
        self.scene.actor(actor)?;
        self.remove_from_players(actor);
        self.scene.remove_from_chains(actor);
        self.connections.forget(actor);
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

    /// [`set_location`](Self::set_location) for many actors, and faster. `None` clears a location, and
    /// unknown actors are skipped.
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

    /// Whether the actor is set to use its owner's relevancy.
    pub fn uses_owner_relevancy(&self, actor: ActorIndex) -> Option<bool> {
        self.scene.actor(actor).ok().map(|row| row.flags.contains(Flags::USES_OWNER))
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
        self.cull_distance_squared(actor).map(f64::sqrt)
    }

    /// The square of the actor's cull distance.
    pub fn cull_distance_squared(&self, actor: ActorIndex) -> Option<f64> {
        self.scene.actor(actor).ok().map(|row| row.cull_distance_squared)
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

    /// Whether the actor is hidden.
    pub fn is_hidden(&self, actor: ActorIndex) -> Option<bool> {
        self.scene.actor(actor).ok().map(|row| row.flags.contains(Flags::HIDDEN))
    }

    /// Whether the actor has collision.
    pub fn has_collision(&self, actor: ActorIndex) -> Option<bool> {
        self.scene.actor(actor).ok().map(|row| row.flags.contains(Flags::COLLIDES))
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
        self.scene.regate(actor);
        Ok(())
    }

    /// The groups that the actor is limited to.
    pub fn groups(&self, actor: ActorIndex) -> &[Group] {
        self.scene.groups.get(&actor).map_or(&[], |groups| groups)
    }

    /// Puts the actor in a level, or takes it out. It is then relevant only to players that
    /// [have](Self::set_has_level) that level, whatever else holds.
    ///
    /// # Errors
    /// If there is no such actor.
    pub fn set_level(
        &mut self,
        actor: ActorIndex,
        level: Option<LevelId>,
    ) -> Result<(), RelevancyError> {
        if self.scene.actor(actor).map(|_| self.level(actor))? != level {
            self.scene.actors[actor.row()].flags.set(Flags::IN_LEVEL, level.is_some());
            self.scene.levels.put(actor, level);
            self.scene.regate(actor);
        }
        Ok(())
    }

    /// The level that the actor is in.
    #[inline]
    pub fn level(&self, actor: ActorIndex) -> Option<LevelId> {
        self.scene.level(actor)
    }

    /// The actors in a level, in no particular order.
    pub fn actors_in(&self, level: LevelId) -> impl Iterator<Item = ActorIndex> {
        self.scene.levels.actors(level)
    }

    // Owners, attachments and instigators.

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
            self.scene.check_link(&self.scene.owners, actor, owner, RelevancyError::OwnerCycle)?;
        }
        self.scene.link_owner(actor, owner);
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
        self.scene.check_link(
            &self.scene.attachments,
            actor,
            parent,
            RelevancyError::AttachmentCycle,
        )?;
        self.scene.link_parent(actor, Some(parent), socket);
        Ok(())
    }

    /// Detaches the actor from its parent, if it has one.
    ///
    /// # Errors
    /// If there is no such actor.
    #[doc(alias = "DetachFromActor")]
    pub fn detach(&mut self, actor: ActorIndex) -> Result<(), RelevancyError> {
        self.scene.actor(actor)?;
        self.scene.link_parent(actor, None, false);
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
        self.scene.link_instigator(actor, instigator);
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

    // Players.

    /// Adds a player with no connection and one viewer, which is just its controller.
    ///
    /// # Errors
    /// If the id is in use, or the controller is unknown or another player's.
    pub fn add_player(
        &mut self,
        player: PlayerId,
        controller: ActorIndex,
    ) -> Result<(), RelevancyError> {
        if self.scene.players.contains_key(&player) {
            return Err(RelevancyError::PlayerExists { player });
        }
        let row = self.scene.actor_mut(controller)?;
        if row.is(Flags::CONTROLLER) {
            return Err(RelevancyError::ControllerTaken { player: row.player });
        }
        row.flags |= Flags::CONTROLLER | Flags::HAS_PLAYER;
        row.player = player;
        self.scene.resolve_owners(controller);
        let added = Player {
            id: player,
            controller: Some(controller),
            connection: None,
            viewers: DEFAULT_VIEWERS.into(),
            groups: Vec::new(),
            levels: Vec::new(),
            overrides: Map::default(),
        };
        self.scene.players.insert(player, added);
        Ok(())
    }

    /// Removes a player with its viewers, groups, levels and overrides. Its actors stay.
    ///
    /// # Errors
    /// If there is no such player.
    pub fn remove_player(&mut self, player: PlayerId) -> Result<(), RelevancyError> {
        self.set_connection(player, None)?;
        self.set_viewers(player, &[])?;
        while let Some(&level) = self.levels_of(player).last() {
            self.set_has_level(player, level, false)?;
        }
        let Some(gone) = self.scene.players.remove(&player) else { return Ok(()) };
        gone.groups.iter().for_each(|&group| self.scene.group_players.set(group, player, false));
        gone.overrides.keys().for_each(|&actor| self.scene.overriders.set(actor, player, false));
        if let Some(controller) = gone.controller {
            self.scene.actors[controller.row()].flags.remove(Flags::CONTROLLER);
            self.scene.resolve_owners(controller);
        }
        Ok(())
    }

    /// The player's controller.
    pub fn controller(&self, player: PlayerId) -> Option<ActorIndex> {
        self.scene.players.get(&player)?.controller
    }

    /// Puts the player on a connection, which several can share, or takes it off. A player on none
    /// (a local or a suspended one) keeps all that was set for it, and costs no time.
    ///
    /// When a connection's last player goes, all that it held is forgotten at once and no leaves
    /// are reported, so that the slot can be used again.
    ///
    /// # Errors
    /// If there is no such player, or the slot is not below
    /// [`max_connections`](RelevancyConfig::max_connections).
    pub fn set_connection(
        &mut self,
        player: PlayerId,
        connection: Option<ConnectionSlot>,
    ) -> Result<(), RelevancyError> {
        let limit = self.scene.config.max_connections;
        if let Some(connection) = connection.filter(|slot| slot.get() >= limit) {
            return Err(RelevancyError::TooManyConnections { connection, limit });
        }
        let moved = self.scene.player_mut(player)?;
        let old = std::mem::replace(&mut moved.connection, connection);
        if old == connection {
            return Ok(());
        }
        for root in moved.targets().chain(moved.controller).collect::<Vec<_>>() {
            self.scene.mark_rewired(root);
        }
        if let Some(old) = old {
            self.connections.unseat(old, player);
        }
        if let Some(new) = connection {
            self.connections.seat(new, player);
        }
        Ok(())
    }

    /// The player's connection.
    #[inline]
    pub fn connection(&self, player: PlayerId) -> Option<ConnectionSlot> {
        self.scene.players.get(&player)?.connection
    }

    /// Replaces the player's viewers. An empty list restores the one that is just its controller.
    ///
    /// Changing only locations and directions is cheap enough for every tick.
    ///
    /// # Errors
    /// If the player or a view target is unknown.
    pub fn set_viewers(
        &mut self,
        player: PlayerId,
        viewers: &[Viewer],
    ) -> Result<(), RelevancyError> {
        let viewers = if viewers.is_empty() { DEFAULT_VIEWERS } else { viewers };
        let ties = |viewer: &Viewer| (viewer.target, viewer.spectator);
        if !self.scene.player(player)?.viewers.iter().map(ties).eq(viewers.iter().map(ties)) {
            self.retarget(player, viewers)?;
        }
        let own = &mut self.scene.player_mut(player)?.viewers;
        own.clear();
        own.extend_from_slice(viewers);
        Ok(())
    }

    fn retarget(&mut self, player: PlayerId, viewers: &[Viewer]) -> Result<(), RelevancyError> {
        let new_targets = || viewers.iter().filter_map(|viewer| viewer.target);
        new_targets().try_for_each(|target| self.scene.actor(target).map(drop))?;
        while let Some(old) = self.scene.player_mut(player)?.viewers.pop() {
            let Some(target) = old.target else { continue };
            if let Some(watchers) = self.scene.watchers.get_mut(&target) {
                watchers.retain(|&watcher| watcher != player);
                if watchers.is_empty() {
                    self.scene.watchers.remove(&target);
                }
            }
            self.scene.mark_rewired(target);
        }
        for target in new_targets() {
            self.scene.watchers.entry(target).or_default().push(player);
            self.scene.mark_rewired(target);
        }
        self.review(player);
        Ok(())
    }

    /// The player's viewers: at least one, unless there is no such player.
    pub fn viewers(&self, player: PlayerId) -> &[Viewer] {
        self.scene.players.get(&player).map_or(&[], |player| &player.viewers)
    }

    /// Puts the player in a group, if it is not in it.
    ///
    /// # Errors
    /// If there is no such player.
    pub fn join_group(&mut self, player: PlayerId, group: Group) -> Result<(), RelevancyError> {
        let groups = &mut self.scene.player_mut(player)?.groups;
        if let Err(place) = groups.binary_search(&group) {
            groups.insert(place, group);
            self.scene.group_players.set(group, player, true);
            self.review(player);
        }
        Ok(())
    }

    /// Takes the player out of a group, if it is in it.
    ///
    /// # Errors
    /// If there is no such player.
    pub fn leave_group(&mut self, player: PlayerId, group: Group) -> Result<(), RelevancyError> {
        let groups = &mut self.scene.player_mut(player)?.groups;
        if let Ok(place) = groups.binary_search(&group) {
            groups.remove(place);
            self.scene.group_players.set(group, player, false);
            self.review(player);
        }
        Ok(())
    }

    /// The player's groups, in ascending order.
    pub fn groups_of(&self, player: PlayerId) -> &[Group] {
        self.scene.players.get(&player).map_or(&[], |player| &player.groups)
    }

    /// The players in a group, in no particular order.
    pub fn players_in(&self, group: Group) -> impl Iterator<Item = PlayerId> {
        self.scene.group_players.of(group)
    }

    /// Says whether the player's machine has a level. That only lets the rules decide for the level's
    /// actors. Give all players on one connection the same answer.
    ///
    /// The next update takes time in proportion to those actors.
    ///
    /// # Errors
    /// If there is no such player.
    pub fn set_has_level(
        &mut self,
        player: PlayerId,
        level: LevelId,
        has: bool,
    ) -> Result<(), RelevancyError> {
        let levels = &mut self.scene.player_mut(player)?.levels;
        match (levels.binary_search(&level), has) {
            (Err(place), true) => levels.insert(place, level),
            (Ok(place), false) => _ = levels.remove(place),
            _ => return Ok(()),
        }
        self.scene.levels.toggle(player, level, has);
        Ok(())
    }

    /// The levels that the player has, in ascending order.
    pub fn levels_of(&self, player: PlayerId) -> &[LevelId] {
        self.scene.players.get(&player).map_or(&[], |player| &player.levels)
    }

    /// The players that have a level, in no particular order.
    pub fn players_with(&self, level: LevelId) -> impl Iterator<Item = PlayerId> {
        self.scene.levels.players(level)
    }

    /// The actors that are [forced](Self::set_override) on or off for a player, in no particular order.
    pub fn overrides_of(&self, player: PlayerId) -> impl Iterator<Item = (ActorIndex, bool)> {
        let overrides = self.scene.players.get(&player).into_iter().flat_map(|it| &it.overrides);
        overrides.map(|(&actor, &is_relevant)| (actor, is_relevant))
    }

    /// Forces the actor on or off for one player, ahead of groups and every rule. `None` hands it
    /// back to them.
    ///
    /// # Errors
    /// If the player or the actor is unknown.
    pub fn set_override(
        &mut self,
        player: PlayerId,
        actor: ActorIndex,
        relevant: Option<bool>,
    ) -> Result<(), RelevancyError> {
        self.scene.actor_mut(actor)?.flags.insert(Flags::OVERRIDDEN);
        let player = self.scene.player_mut(player)?;
        let old = match relevant {
            Some(relevant) => player.overrides.insert(actor, relevant),
            None => player.overrides.remove(&actor),
        };
        if old != relevant
            && let Some(seat) = self.connections.seat_of(player)
        {
            seat.reconsider(actor);
        }
        if old.is_some() != relevant.is_some() {
            let id = player.id;
            self.scene.overriders.set(actor, id, relevant.is_some());
        }
        Ok(())
    }

    /// Has the next update judge everything again for this player.
    fn review(&mut self, player: PlayerId) {
        if let Some(player) = self.scene.players.get(&player)
            && let Some(seat) = self.connections.seat_of(player)
        {
            seat.review();
        }
    }

    /// Clears the view targets, overrides and controller that name the actor.
    fn remove_from_players(&mut self, actor: ActorIndex) {
        for watcher in self.scene.watchers.remove(&actor).unwrap_or_default() {
            let viewers = self.scene.players.get_mut(&watcher).into_iter();
            for viewer in viewers.flat_map(|player| &mut player.viewers) {
                viewer.target.take_if(|target| *target == actor);
            }
            self.review(watcher);
        }
        let row = &self.scene.actors[actor.row()];
        if row.is(Flags::OVERRIDDEN) {
            for player in self.scene.overriders.take(actor) {
                self.scene.players.entry(player).and_modify(|it| _ = it.overrides.remove(&actor));
            }
        }
        if row.is(Flags::CONTROLLER)
            && let Some(player) = self.scene.players.get_mut(&row.player)
        {
            player.controller = None;
        }
    }

    // Updates.

    /// Brings every connection up to date. A tick before an earlier update's counts as that one.
    pub fn update(&mut self, tick: Tick) {
        self.run_update(tick, false, 1, |_| {});
    }

    /// [`update`](Self::update), with a test of the game's own, such as line of sight.
    ///
    /// The test is asked about each actor that rule 7 finds in range of a viewer, until one of the
    /// player's viewers passes. An actor that fails for all of them is withdrawn without lingering.
    /// The test is not remembered: a later [`update`](Self::update) passes every actor.
    pub fn update_with(&mut self, tick: Tick, mut test: impl FnMut(&Sight) -> bool) {
        self.run_update(tick, true, 1, |parts| parts.for_each(|mut part| part.run_with(&mut test)));
    }

    /// [`update`](Self::update), in at most this many parts for the caller to share out among its
    /// threads. The outcome is the same. Parts that it does not take are run afterwards.
    ///
    /// ```
    /// # let (mut relevancy, tick) = (repnet_relevancy::Relevancy::default(), Default::default());
    /// relevancy.update_in_parts(tick, 4, |parts| {
    ///     std::thread::scope(|scope| parts.for_each(|part| drop(scope.spawn(|| part.run()))));
    /// });
    /// ```
    pub fn update_in_parts(
        &mut self,
        tick: Tick,
        parts: usize,
        share_out: impl for<'a> FnOnce(&mut dyn Iterator<Item = UpdatePart<'a>>),
    ) {
        self.run_update(tick, false, parts, share_out);
    }

    /// Whether the last update was an [`update_with`](Self::update_with). If so, an explanation
    /// must be given the same test to agree with it.
    pub fn had_test(&self) -> bool {
        self.agenda.has_test
    }

    fn run_update(
        &mut self,
        tick: Tick,
        has_test: bool,
        parts: usize,
        share_out: impl for<'a> FnOnce(&mut dyn Iterator<Item = UpdatePart<'a>>),
    ) {
        self.agenda.now = self.agenda.now.max(tick);
        self.agenda.has_test = has_test;
        self.agenda.draw_up(&self.scene, &mut self.connections);
        self.scene.end_changes(&mut self.warnings);

        let (scene, agenda, slots) = (&self.scene, &self.agenda, &mut self.connections.slots);
        let per_part = slots.len().div_ceil(parts.max(1)).max(1);
        let shares = slots.chunks_mut(per_part);
        if self.scratches.len() < shares.len() {
            self.scratches.resize_with(shares.len(), Scratch::default);
        }
        let shares = (0..).step_by(per_part).zip(shares).zip(&mut self.scratches);
        let mut parts = shares.map(|((first, connections), scratch)| UpdatePart {
            scene,
            agenda,
            first,
            connections,
            scratch,
        });
        share_out(&mut parts);
        parts.for_each(UpdatePart::run);
        for (actor, slot, listing) in self.scratches.iter_mut().flat_map(|it| it.listings.drain(..))
        {
            self.connections.holders.set(actor, slot, listing);
        }
        self.scene.grid.end_epoch(self.connections.seen_by_all());
        if self.scene.grid.epoch().is_multiple_of(TRIM_TICKS) {
            self.trim();
        }
    }

    /// Gives back the memory of a burst that is over.
    #[cold]
    fn trim(&mut self) {
        if let Some(trim) = self.scene.trim(&mut self.warnings) {
            trim.vec(&mut self.agenda.changed);
            trim.vec(&mut self.agenda.changed_in_grid);
        }
        let slots = self.scene.actors.iter_mut().filter_map(|row| row.slot.as_mut());
        let renumbering = self.scene.grid.trim(slots);
        self.connections.trim(self.scene.actors.len(), renumbering.as_ref());
        self.scratches.iter_mut().for_each(Scratch::trim);
    }

    // What connections hold, and what is near.

    /// The actors that the last update added to the connection, in ascending order.
    #[inline]
    pub fn entered(&self, connection: ConnectionSlot) -> &[ActorIndex] {
        self.connections.get(connection).map_or(&[], |connection| &connection.entered)
    }

    /// The actors that the last update withdrew from the connection, in ascending order. None of
    /// them is also in [`entered`](Self::entered).
    #[inline]
    pub fn left(&self, connection: ConnectionSlot) -> &[ActorIndex] {
        self.connections.get(connection).map_or(&[], |connection| &connection.left)
    }

    /// How the last update left the actor on the connection.
    #[inline]
    pub fn status(&self, connection: ConnectionSlot, actor: ActorIndex) -> Status {
        self.connections.get(connection).map_or(Status::NotRelevant, |held| held.status(actor))
    }

    /// The actors that are relevant to the connection or linger on it, in no particular order.
    pub fn held(&self, connection: ConnectionSlot) -> impl Iterator<Item = ActorIndex> {
        self.connections.get(connection).into_iter().flat_map(Connection::held)
    }

    /// The connections that hold the actor, each with its status there, in no particular order. It takes
    /// no time for any other.
    #[inline]
    pub fn holders(&self, actor: ActorIndex) -> impl Iterator<Item = (ConnectionSlot, Status)> {
        self.connections.holders.of(actor).filter(|(_, status)| status.is_held())
    }

    /// Whether the actor is, or is owned by, a view target of the connection, a spectator's included.
    pub fn is_viewed(&self, connection: ConnectionSlot, actor: ActorIndex) -> bool {
        let viewers = self.connections.players(connection).flat_map(|player| self.viewers(player));
        let mut targets = viewers.filter_map(|viewer| viewer.target);
        targets.any(|target| self.scene.owners.is_at_or_under(actor, target))
    }

    /// Takes the next warning that an update has raised.
    pub fn poll_warning(&mut self) -> Option<Warning> {
        loop {
            let actor = self.warnings.pop_front()?;
            let row = &mut self.scene.actors[actor.row()];
            row.flags.remove(Flags::IN_WARNINGS);
            if row.is(Flags::WARNED) {
                return Some(Warning::NoLocation { actor });
            }
        }
    }

    /// The actors strictly within `radius` of `center`, whatever their scope, in no particular
    /// order. It needs no update.
    #[doc(alias = "radius", alias = "nearby")]
    pub fn within<C: Into<Location>>(
        &self,
        center: C,
        radius: f64,
    ) -> impl Iterator<Item = ActorIndex> + use<C> {
        let mut found = Vec::new();
        self.for_each_within(center, radius, |actor| found.push(actor));
        found.into_iter()
    }

    /// [`within`](Self::within), without allocating.
    pub fn for_each_within(
        &self,
        center: impl Into<Location>,
        radius: f64,
        visit: impl FnMut(ActorIndex),
    ) {
        let center = center.into();
        let is_within = |actor: ActorIndex| {
            self.scene.actors[actor.row()].point.distance_squared(center) < radius * radius
        };
        if radius > 0.0 {
            self.scene.grid.for_each_within(center, radius, is_within, visit);
        }
    }

    // Priority.

    /// Sets the actor's priority. Only ratios between priorities matter.
    ///
    /// # Errors
    /// If there is no such actor, or the priority is not finite and more than 0.
    #[doc(alias = "NetPriority")]
    pub fn set_priority(&mut self, actor: ActorIndex, priority: f32) -> Result<(), RelevancyError> {
        if !(priority.is_finite() && priority > 0.0) {
            return Err(RelevancyError::InvalidPriority);
        }
        self.scene.actor_mut(actor)?.priority = priority;
        Ok(())
    }

    /// The priority that was set for the actor, even if its owner's counts.
    pub fn own_priority(&self, actor: ActorIndex) -> Option<f32> {
        self.scene.actor(actor).ok().map(|row| row.priority)
    }

    /// The priority that counts for the actor: its owner's if it uses its owner's relevancy.
    #[inline]
    pub fn priority(&self, actor: ActorIndex) -> Option<f32> {
        self.scene.actor(actor).ok().map(|_| self.scene.priority(actor))
    }

    /// The actor's priority times its view factor, for the connection's viewer that gives the most.
    /// It is 0 if there is no such actor or the connection has no player.
    ///
    /// When not all changes fit, send in order of this times the ticks that each has waited.
    #[doc(alias = "GetNetPriority")]
    pub fn weight(&self, connection: ConnectionSlot, actor: ActorIndex) -> f32 {
        self.weigher(connection).weight(actor)
    }

    /// Gives the weights of many actors for one connection, faster than [`weight`](Self::weight).
    #[inline]
    pub fn weigher(&self, connection: ConnectionSlot) -> Weigher<'_> {
        Weigher::new(&self.scene, self.connections.players(connection))
    }

    /// [`weight`](Self::weight), with a view factor of the game's own. A factor that is NaN or
    /// negative counts as 0.
    #[inline]
    pub fn weight_with(
        &self,
        connection: ConnectionSlot,
        actor: ActorIndex,
        factor: impl FnMut(&ViewFacts) -> f32,
    ) -> f32 {
        self.weigher(connection).weight_with(actor, factor)
    }

    /// The part of the [`weight`](Self::weight) that is not the actor's priority.
    pub fn view_factor(&self, connection: ConnectionSlot, actor: ActorIndex) -> f32 {
        self.view_factor_with(connection, actor, |facts| facts.factor(&self.config().view_factors))
    }

    /// [`view_factor`](Self::view_factor), with one of the game's own.
    pub fn view_factor_with(
        &self,
        connection: ConnectionSlot,
        actor: ActorIndex,
        factor: impl FnMut(&ViewFacts) -> f32,
    ) -> f32 {
        if self.contains(actor) { self.weigher(connection).best_factor(actor, factor) } else { 0.0 }
    }

    // Rulings and explanations.

    /// Goes through the rules one by one, for each of the player's viewers.
    ///
    /// This uses no index, needs no update and knows nothing of linger.
    ///
    /// # Errors
    /// If the player or the actor is unknown.
    #[doc(alias = "IsNetRelevantFor")]
    pub fn judge(&self, player: PlayerId, actor: ActorIndex) -> Result<Ruling, RelevancyError> {
        self.judge_with(player, actor, |_| true)
    }

    /// [`judge`](Self::judge), with the game's own test.
    ///
    /// # Errors
    /// If the player or the actor is unknown.
    pub fn judge_with(
        &self,
        player: PlayerId,
        actor: ActorIndex,
        mut test: impl FnMut(&Sight) -> bool,
    ) -> Result<Ruling, RelevancyError> {
        let scene = &self.scene;
        let player = scene.player(player)?;
        if scene.actor(actor)?.scope == Scope::Nobody {
            return Ok(Ruling::new(Rule::NotReplicated, actor));
        }
        let rulings = player
            .viewers
            .iter()
            .map(|viewer| rules::judge(scene, player, viewer, actor, &mut test));
        Ok(rulings.reduce(Ruling::or_better).expect("a player always has a viewer"))
    }

    /// Says which rule decides for the actor on this connection, through which chain and at what
    /// distance. It judges the world as it is now, which the last update may not have seen.
    pub fn explain(&self, connection: ConnectionSlot, actor: ActorIndex) -> Explanation {
        self.explain_with(connection, actor, |_| true)
    }

    /// [`explain`](Self::explain), with the game's own test.
    pub fn explain_with(
        &self,
        connection: ConnectionSlot,
        actor: ActorIndex,
        mut test: impl FnMut(&Sight) -> bool,
    ) -> Explanation {
        let best = self
            .connections
            .players(connection)
            .filter_map(|player| {
                Some((Some(player), self.judge_with(player, actor, &mut test).ok()?))
            })
            .reduce(|best, next| if best.1.or_better(next.1) == best.1 { best } else { next });
        let missing = if self.contains(actor) { Rule::NoPlayer } else { Rule::NoSuchActor };
        let (player, ruling) = best.unwrap_or((None, Ruling::new(missing, actor)));
        let status = self.status(connection, actor);
        Explanation::new(&self.scene, (connection, player), actor, ruling, status)
    }
}

impl Default for Relevancy {
    fn default() -> Self {
        Self::new(RelevancyConfig::default())
    }
}

impl fmt::Debug for Relevancy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Relevancy")
            .field("config", self.config())
            .field("players", &self.scene.players.len())
            .finish_non_exhaustive()
    }
}
