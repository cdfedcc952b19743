//! Actors' lives, links and settings.

use super::{GROUPS, groups, is_ordinary};
use crate::game::{Body, PLACED, Secrets};
use crate::model::{Key, PlainBody};
use crate::run::{Run, Shared};
use crate::tally::Outcome;
use repnet::{Error, Scope};

impl Run {
    pub(super) fn spawn(&mut self) -> Option<()> {
        let owner = self.pick_actor(|_| true);
        let (world, Shared { dice, model, settings, .. }) =
            (self.server.world_mut(), &mut self.shared);
        let ordinary = model.present.iter().map(|&key| &model.actors[key]);
        let ordinary = ordinary.filter(|actor| is_ordinary(actor) && !actor.is_in_crowd);
        if ordinary.filter(|actor| !actor.is_furniture).count() >= settings.actors + PLACED.len() {
            return None;
        }
        let position = dice.point();
        let body = Body { position, ..Body::default() };
        let (spawned, scope, owner) = match (dice.below(6), owner) {
            (0, _) => (world.spawn_everywhere(body), Scope::Always, None),
            (1, Some((key, id))) => (world.spawn_for_owner(id, body), Scope::OwnerOnly, Some(key)),
            _ => (world.spawn(body), Scope::Distance, None),
        };
        let mut real = spawned.unwrap();
        let key = model.spawn(real.id(), scope);
        trace!("  spawns {} (key {key}) as {scope:?}", real.id());
        let actor = model.edit(key);
        (actor.owner, actor.body) = (owner, Some(PlainBody { position, ..PlainBody::default() }));
        if dice.one_in(2) {
            let (mut secrets, values) = (Secrets::default(), std::array::from_fn(|_| dice.value()));
            (0..Secrets::COUNT).for_each(|field| secrets.set(field, values[field]));
            real.insert(secrets).unwrap();
            actor.secrets = Some(values);
        }
        Some(())
    }

    /// Also what was torn off.
    pub(super) fn destroy(&mut self) -> Option<()> {
        let (world, Shared { dice, model, .. }) = (self.server.world_mut(), &mut self.shared);
        let all = model.present.iter().map(|&key| (key, &model.actors[key]));
        let (key, actor) = dice.pick(all.filter(|(_, of)| !of.is_destroyed && is_ordinary(of)))?;
        trace!("  picks {}", actor.id);
        world.destroy(actor.id).unwrap();
        model.destroy(&[key]);
        Some(())
    }

    pub(super) fn destroy_tree(&mut self) -> Option<()> {
        let (key, id) = self.pick_actor(is_ordinary)?;
        self.server.world_mut().destroy_tree(id).unwrap();
        self.shared.model.destroy(&self.shared.model.tree(key));
        Some(())
    }

    pub(super) fn tear_off(&mut self) -> Option<()> {
        // Few actors are in a level, and a short range of seeds must see one of those torn off.
        let prefers_level = self.shared.dice.one_in(2);
        let in_level = self.pick_actor(|of| prefers_level && is_ordinary(of) && of.level.is_some());
        let (key, id) = in_level.or_else(|| self.pick_actor(is_ordinary))?;
        self.server.world_mut().tear_off(id).unwrap();
        self.shared.model.tear_off(key);
        Some(())
    }

    pub(super) fn travel(&mut self) -> Option<()> {
        let (world, Shared { dice, model, .. }) = (self.server.world_mut(), &mut self.shared);
        if !std::mem::take(&mut self.host.is_informed) {
            return None;
        }
        let all = model.present.iter().copied();
        let all =
            all.filter(|&key| !model.actors[key].is_destroyed && is_ordinary(&model.actors[key]));
        let (kept, doomed): (Vec<Key>, Vec<Key>) = all.partition(|_| dice.one_in(3));
        let kept = Vec::from_iter(kept.into_iter().map(|key| model.actors[key].id));
        model.last_map += 1;
        trace!("  travels to map {}", model.last_map);
        world.travel(model.last_map.to_string(), &kept).unwrap();
        model.destroy(&doomed);
        model.leave_levels_behind();
        model.map = model.last_map;
        Some(())
    }

    pub(super) fn set_owner(&mut self) -> Option<()> {
        let (key, id) = self.pick_actor(is_ordinary)?;
        let owner = match self.shared.dice.below(5) {
            0 => None,
            1 | 2 => self.pick_actor(|actor| actor.player.is_some()),
            _ => self.pick_actor(|_| true),
        };
        let is_cycle =
            owner.is_some_and(|(to, _)| self.shared.model.owners(to).any(|of| of == key));
        let mut real = self.server.world_mut().actor_mut(id).unwrap();
        let result = real.set_owner(owner.map(|(_, id)| id)).map(drop);
        self.unless_cycle(is_cycle, result)?;
        self.shared.model.set_owner(key, owner.map(|(key, _)| key));
        Some(())
    }

    pub(super) fn set_instigator(&mut self) -> Option<()> {
        let by = self.pick_actor(|actor| actor.controller.is_some());
        let (mut real, actor, _) = self.change_actor(is_ordinary)?;
        real.set_instigator(by.map(|(_, id)| id)).unwrap();
        actor.instigator = by.map(|(key, _)| key);
        Some(())
    }

    pub(super) fn attach(&mut self) -> Option<()> {
        let (key, id) = self.pick_actor(is_ordinary)?;
        let parent = self.pick_actor(is_ordinary).filter(|_| !self.shared.dice.one_in(4));
        let socket = parent.and(self.shared.dice.of([None, Some(0), Some(7)]));
        let is_cycle =
            parent.is_some_and(|(to, _)| self.shared.model.parents(to).any(|of| of == key));
        let mut real = self.server.world_mut().actor_mut(id).unwrap();
        let result = match (parent, socket) {
            (Some((_, parent)), Some(socket)) => real.attach_to_socket(parent, socket),
            (Some((_, parent)), None) => real.attach(parent),
            (None, _) => real.detach(),
        };
        let result = result.map(drop);
        self.unless_cycle(is_cycle, result)?;
        let actor = self.shared.model.edit(key);
        (actor.parent, actor.socket) = (parent.map(|(key, _)| key), socket);
        Some(())
    }

    pub(super) fn possess(&mut self) -> Option<()> {
        let is_ai = self.shared.dice.one_in(5);
        let (controller, by) =
            self.pick_actor(|of| if is_ai { is_ordinary(of) } else { of.player.is_some() })?;
        let (pawn, id) = self.pick_actor(is_ordinary)?;
        let is_cycle = self.shared.model.owners(controller).any(|above| above == pawn);
        let result = self.server.world_mut().possess(by, id);
        self.unless_cycle(is_cycle, result)?;
        self.shared.model.possess(controller, pawn);
        Some(())
    }

    pub(super) fn unpossess(&mut self) -> Option<()> {
        let (controller, id) = self.pick_actor(|actor| actor.pawn.is_some())?;
        self.server.world_mut().unpossess(id).unwrap();
        self.shared.model.unpossess(controller);
        Some(())
    }

    fn unless_cycle(&mut self, is_cycle: bool, result: Result<(), Error>) -> Option<()> {
        assert_eq!(result.is_err(), is_cycle, "links: {result:?} where a cycle is {is_cycle}");
        self.shared.tally.add_if(is_cycle, Outcome::CycleRefused);
        result.ok()
    }

    pub(super) fn set_relevancy(&mut self) -> Option<()> {
        let (mut real, actor, dice) = self.change_actor(is_ordinary)?;
        let on = dice.one_in(2);
        match dice.below(6) {
            0 => {
                actor.scope = dice.of([Scope::Distance, Scope::Always, Scope::OwnerOnly]);
                real.set_scope(actor.scope)
            }
            1 | 2 => {
                actor.uses_owner = on;
                real.set_uses_owner_relevancy(on)
            }
            3 => {
                (actor.is_hidden, actor.is_intangible) = (on, dice.one_in(2));
                real.set_hidden(on).unwrap().set_collision(!actor.is_intangible)
            }
            4 => {
                real.set_cull_distance(*actor.cull_distance.insert(dice.of([0.0, 10.0, 40.0, 1e4])))
            }
            _ => {
                actor.is_kept = true;
                real.set_outlives_player(true)
            }
        }
        .unwrap();
        trace!("  to {:?}", (actor.scope, actor.uses_owner, actor.is_hidden, actor.cull_distance));
        Some(())
    }

    pub(super) fn set_groups(&mut self) -> Option<()> {
        let (mut real, actor, dice) = self.change_actor(is_ordinary)?;
        actor.groups = dice.of([0, 0, 1, 2, 5]);
        real.set_groups(&groups(actor.groups)).unwrap();
        Some(())
    }

    pub(super) fn set_condition(&mut self) -> Option<()> {
        let (mut real, actor, dice) = self.change_actor(|_| true)?;
        let mut flip = |flag: &mut bool| {
            *flag ^= dice.one_in(3);
            *flag
        };
        real.set_autonomous(flip(&mut actor.is_autonomous)).unwrap();
        real.set_replicates_physics(flip(&mut actor.has_physics)).unwrap();
        real.set_custom(flip(&mut actor.custom)).unwrap();
        real.set_custom_switch(3, flip(&mut actor.switch)).unwrap();
        actor.field_groups = dice.below(1 << GROUPS) as u8;
        real.set_field_groups(&groups(actor.field_groups)).unwrap();
        Some(())
    }

    /// These change when state goes, and never what it is.
    pub(super) fn set_urgency(&mut self) -> Option<()> {
        let (mut real, _, dice) = self.change_actor(|_| true)?;
        match dice.below(3) {
            0 => real.set_priority(dice.of([0.1, 1.0, 20.0])),
            1 => real.set_update_rate(dice.of([None, Some(2.0), Some(10.0)])),
            _ => real.force_update(),
        }
        .unwrap();
        Some(())
    }
}
