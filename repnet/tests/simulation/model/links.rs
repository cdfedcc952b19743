//! Owners, attachments and possession, and what destroying an actor does to them.

use super::{Key, Model, Player};
use repnet::PlayerId;
use std::iter::successors;

impl Model {
    /// The actor, its owner, and so on upward.
    pub(crate) fn owners(&self, actor: Key) -> impl Iterator<Item = Key> {
        successors(Some(actor), |&below| self.actors[below].owner)
    }

    pub(crate) fn parents(&self, actor: Key) -> impl Iterator<Item = Key> {
        successors(Some(actor), |&below| self.actors[below].parent)
    }

    pub(crate) fn owning_player(&self, actor: Key) -> Option<&Player> {
        self.player(self.owners(actor).find_map(|above| self.actors[above].player)?)
    }

    pub(crate) fn set_owner(&mut self, actor: Key, owner: Option<Key>) {
        self.edit(actor).owner = owner;
        if self.actors[actor].controller != owner {
            self.end_possession(actor);
        }
    }

    pub(crate) fn possess(&mut self, controller: Key, pawn: Key) {
        if self.actors[controller].pawn != Some(pawn) {
            self.set_owner(pawn, Some(controller));
            self.unpossess(controller);
            self.edit(controller).pawn = Some(pawn);
            self.edit(pawn).controller = Some(controller);
        }
    }

    pub(crate) fn unpossess(&mut self, controller: Key) {
        if let Some(pawn) = self.actors[controller].pawn {
            self.set_owner(pawn, None);
        }
    }

    fn end_possession(&mut self, pawn: Key) {
        let Some(controller) = self.edit(pawn).controller.take() else { return };
        self.edit(controller).pawn = None;
        if let Some(player) = self.actors[controller].player {
            self.player_mut(player).last_pawn_position = self.actors[pawn].position();
        }
    }

    /// The actor, and all that it owns or carries.
    pub(crate) fn tree(&self, root: Key) -> Vec<Key> {
        let (mut tree, mut next) = (vec![root], 0);
        while let Some(&above) = tree.get(next) {
            for &key in &self.present {
                let actor = &self.actors[key];
                let is_below = actor.owner == Some(above) || actor.parent == Some(above);
                if is_below && !actor.is_destroyed && !actor.is_players && !tree.contains(&key) {
                    tree.push(key);
                }
            }
            next += 1;
        }
        tree
    }

    /// The links among the doomed stay, so that each is as relevant as it was for its last tick.
    pub(crate) fn destroy(&mut self, doomed: &[Key]) {
        for &key in doomed {
            self.actors[key].is_destroyed = true;
            self.actors[key].last_tick.get_or_insert(self.tick);
        }
        for &key in doomed {
            if self.actors[key].controller.is_some_and(|of| !self.actors[of].is_destroyed) {
                self.end_possession(key);
            }
        }
        for key in self.present.clone() {
            let is_doomed = |link: Option<Key>| link.is_some_and(|link| doomed.contains(&link));
            if !self.actors[key].is_destroyed && is_doomed(self.actors[key].owner) {
                self.set_owner(key, None);
            }
            if !self.actors[key].is_destroyed && is_doomed(self.actors[key].parent) {
                let actor = self.edit(key);
                (actor.parent, actor.socket) = (None, None);
            }
        }
    }

    pub(crate) fn tear_off(&mut self, actor: Key) {
        self.end_possession(actor);
        let actor = &mut self.actors[actor];
        (actor.torn_on, actor.last_tick) = (Some(self.map), Some(self.tick));
        actor.torn_in = actor.level;
    }

    /// The player's connection still gets the tick in which it departs.
    pub(crate) fn depart(&mut self, id: PlayerId) {
        let player = self.player_mut(id);
        (player.is_leaving, player.is_gone) = (true, true);
        let (controller, state) = (player.controller, player.state);
        let pawn = self.actors[controller].pawn.filter(|&pawn| !self.actors[pawn].is_kept);
        self.destroy(&Vec::from_iter(pawn.into_iter().chain([state, controller])));
    }
}
