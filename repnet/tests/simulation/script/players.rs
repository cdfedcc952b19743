//! Players, their machines and their links.

use super::{GROUPS, is_ordinary};
use crate::client::Machine;
use crate::model::{self, Model, SERVER};
use crate::run::{Run, Shared};
use repnet::{Group, PlayerId, Viewer, World};

impl Run {
    fn pick_player(&mut self) -> Option<PlayerId> {
        let id = self.shared.dice.pick(self.shared.model.staying())?.id;
        trace!("  picks {id}");
        Some(id)
    }

    pub(super) fn on_a_machine(
        &mut self,
        act: impl FnOnce(&mut Machine, &mut Shared) -> Option<()>,
    ) -> Option<()> {
        let at = self.shared.dice.pick(0..self.machines.len())?;
        trace!("  picks machine {}", self.machines[at].number);
        act(&mut self.machines[at], &mut self.shared)
    }

    pub(super) fn regroup_player(&mut self) -> Option<()> {
        let (id, bit) = (self.pick_player()?, self.shared.dice.below(GROUPS) as u32);
        let (world, player) = (self.server.world_mut(), self.shared.model.player_mut(id));
        player.groups ^= 1 << bit;
        match player.groups >> bit & 1 {
            1 => world.join_group(id, Group::new(bit)).unwrap(),
            _ => world.leave_group(id, Group::new(bit)).unwrap(),
        }
        Some(())
    }

    pub(super) fn set_override(&mut self) -> Option<()> {
        let (id, (key, actor)) = (self.pick_player()?, self.pick_actor(is_ordinary)?);
        let is_on = self.shared.dice.of([None, Some(true), Some(false)]);
        trace!("  to {is_on:?}");
        self.server.world_mut().set_override(id, actor, is_on).unwrap();
        let overrides = &mut self.shared.model.player_mut(id).overrides;
        match is_on {
            Some(is_on) => overrides.insert(key, is_on),
            None => overrides.remove(&key),
        };
        Some(())
    }

    pub(super) fn set_viewers(&mut self) -> Option<()> {
        let (id, target) = (self.pick_player()?, self.pick_actor(is_ordinary).map(|(key, _)| key));
        let Shared { dice, model, .. } = &mut self.shared;
        let viewers = (0..dice.of([1, 1, 2])).map(|_| {
            let (follows_pawn, target) = dice.of([(true, None), (false, target), (false, None)]);
            let needs_location = !follows_pawn && target.is_none();
            let location = (needs_location || dice.one_in(4)).then(|| dice.point());
            model::Viewer { follows_pawn, target, location, is_spectator: dice.one_in(3) }
        });
        model.player_mut(id).viewers = viewers.collect();
        pass_on_viewers(model, id, self.server.world_mut());
        Some(())
    }

    /// Gives a player whose view target was destroyed a view from where that was.
    pub(crate) fn mend_viewers(&mut self) {
        let Model { players, actors, .. } = &mut self.shared.model;
        let mut mended = Vec::new();
        for player in players.iter_mut().filter(|player| !player.is_gone) {
            for viewer in &mut player.viewers {
                if let Some(target) = viewer.target.take_if(|&mut key| actors[key].is_destroyed) {
                    viewer.location =
                        viewer.location.or(actors[target].position()).or(Some([0.0; 3]));
                    mended.push(player.id);
                }
            }
        }
        for id in mended {
            pass_on_viewers(&self.shared.model, id, self.server.world_mut());
        }
    }

    pub(super) fn shift_fog(&mut self) -> Option<()> {
        self.shared.model.fog.as_mut().map(|fog| *fog += 1)
    }

    pub(super) fn join(&mut self) -> Option<()> {
        (self.machines.len() < self.shared.settings.clients).then(|| self.add_machine())
    }

    pub(super) fn split_screen(&mut self) -> Option<()> {
        self.on_a_machine(|machine, _| machine.add_player())
    }

    pub(super) fn remove_player(&mut self) -> Option<()> {
        self.on_a_machine(Machine::remove_player)
    }

    pub(super) fn change_host_players(&mut self) -> Option<()> {
        let world = self.server.world_mut();
        match world.local_player().filter(|_| self.shared.dice.one_in(2)) {
            Some(player) => world.remove_local_player(world.player(player).ok()?.seat()?).unwrap(),
            None => _ = world.add_local_player(SERVER.to_string()).ok()?,
        }
        self.host.is_informed = false;
        self.take_roll();
        Some(())
    }

    pub(super) fn kick(&mut self) -> Option<()> {
        let id = self.pick_player()?;
        self.server.world_mut().kick(id, "bye").unwrap();
        let Shared { model, ledger, .. } = &mut self.shared;
        model.player_mut(id).is_leaving = true;
        let machine = model.player_mut(id).machine;
        // The link that the model knows of a suspended player is lost, with its calls.
        // So is one that its client has replaced, although a stalled server has yet to poll that.
        let record = self.machines.iter().find(|of| of.number == machine).map(|of| &of.record);
        let is_replaced = record.is_some_and(|of| of.link > model.guests[machine].link);
        if !model.player_mut(id).is_suspended && (self.host.is_informed || !is_replaced) {
            ledger.begin_parting(id, (SERVER, machine), model.guests[machine].link, model.tick);
        }
        // The others of its machine may have waited only for its login, and have now resumed without it.
        if model.player_mut(id).is_suspended {
            self.take_roll();
        }
        Some(())
    }

    pub(super) fn quit(&mut self) -> Option<()> {
        self.on_a_machine(Machine::quit)
    }

    pub(super) fn partition(&mut self) -> Option<()> {
        self.on_a_machine(Machine::partition)
    }

    pub(super) fn restart(&mut self) -> Option<()> {
        self.on_a_machine(Machine::restart)
    }

    pub(super) fn change_address(&mut self) -> Option<()> {
        self.on_a_machine(|machine, _| machine.change_address())
    }

    pub(super) fn stall_client(&mut self) -> Option<()> {
        self.on_a_machine(|machine, shared| {
            machine.stall_ticks = shared.dice.of([2, 10, 45]);
            Some(())
        })
    }

    pub(super) fn stall_server(&mut self) -> Option<()> {
        self.host.stall_ticks = self.shared.dice.of([1, 5, 30]);
        Some(())
    }
}

fn pass_on_viewers(model: &Model, id: PlayerId, world: &mut World) {
    let player = model.player(id).expect("it was just picked");
    trace!("  views {:?}", player.viewers);
    let viewers = player.viewers.iter().map(|of| {
        let viewer = match (of.target, of.location) {
            (Some(target), _) => Viewer::of(model.actors[target].id),
            (None, Some(at)) if !of.follows_pawn => Viewer::at(at).direction([1.0, 0.0, 0.0]),
            (None, _) => Viewer::pawn(),
        };
        let viewer = of.location.into_iter().fold(viewer, Viewer::location);
        if of.is_spectator { viewer.spectator() } else { viewer }
    });
    world.set_viewers(id, &Vec::from_iter(viewers)).unwrap();
}
