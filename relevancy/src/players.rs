//! What the game says about its players.

use crate::actor::Flags;
use crate::player::Player;
use crate::{ActorIndex, ConnectionSlot, Group, Map, PlayerId, Relevancy, RelevancyError, Viewer};

const DEFAULT_VIEWERS: &[Viewer] = &[Viewer::new()];

impl Relevancy {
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
            overrides: Map::default(),
        };
        self.scene.players.insert(player, added);
        Ok(())
    }

    /// Removes a player with its viewers, groups and overrides. Its actors stay.
    ///
    /// # Errors
    /// If there is no such player.
    pub fn remove_player(&mut self, player: PlayerId) -> Result<(), RelevancyError> {
        self.set_connection(player, None)?;
        self.set_viewers(player, &[])?;
        if let Some(controller) = self.scene.players.remove(&player).and_then(|p| p.controller) {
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
    /// (a local or a suspended one) keeps its viewers, groups and overrides, and costs no time.
    ///
    /// When a connection's last player goes, all that it held is forgotten at once and no leaves
    /// are reported, so that the slot can be used again.
    ///
    /// # Errors
    /// If there is no such player, or the slot is not below
    /// [`max_connections`](crate::RelevancyConfig::max_connections).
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
            self.review(player);
        }
        Ok(())
    }

    /// The player's groups, in ascending order.
    pub fn groups_of(&self, player: PlayerId) -> &[Group] {
        self.scene.players.get(&player).map_or(&[], |player| &player.groups)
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
    pub(crate) fn remove_from_players(&mut self, actor: ActorIndex) {
        for watcher in self.scene.watchers.remove(&actor).unwrap_or_default() {
            let viewers = self.scene.players.get_mut(&watcher).into_iter();
            for viewer in viewers.flat_map(|player| &mut player.viewers) {
                viewer.target.take_if(|target| *target == actor);
            }
            self.review(watcher);
        }
        let row = &self.scene.actors[actor.row()];
        if row.is(Flags::OVERRIDDEN) {
            for player in self.scene.players.values_mut() {
                player.overrides.remove(&actor);
            }
        }
        if row.is(Flags::CONTROLLER)
            && let Some(player) = self.scene.players.get_mut(&row.player)
        {
            player.controller = None;
        }
    }
}
