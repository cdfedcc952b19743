//! Fields for chosen players, and what only later revisions have.

use super::is_ordinary;
use crate::patches::{Aura, Gear};
use crate::run::{Run, Shared};
use repnet::Scope;

impl Run {
    pub(super) fn choose_player(&mut self) -> Option<()> {
        let Shared { dice, model, .. } = &mut self.shared;
        let player = dice.pick(model.staying().filter(|player| !player.is_leaving))?.id;
        self.host.is_informed.then_some(())?;
        let (mut real, actor, _) = self.change_actor(|actor| actor.secrets.is_some())?;
        let is_chosen = actor.chosen.insert(player) || !actor.chosen.remove(&player);
        real.set_chosen(player, is_chosen).unwrap();
        Some(())
    }

    /// Of a kind that the first revision lacks.
    pub(super) fn spawn_aura(&mut self) -> Option<()> {
        let (world, Shared { dice, model, settings, .. }) =
            (self.server.world_mut(), &mut self.shared);
        let count = model.present.iter().filter(|&&key| is_ordinary(&model.actors[key])).count();
        model.revision.filter(|_| count < settings.actors + 10)?;
        let aura = [dice.value(), dice.value()];
        let key = model.spawn(world.spawn_everywhere(Aura::new(aura)).unwrap().id(), Scope::Always);
        model.edit(key).patched.aura = Some(aura);
        Some(())
    }

    pub(super) fn write_patched(&mut self) -> Option<()> {
        let (tick, _) = (self.shared.model.tick, self.shared.model.revision?);
        let (key, id) = self.pick_actor(|_| true)?;
        let (world, Shared { dice, model, .. }) = (self.server.world_mut(), &mut self.shared);
        let (mut real, actor) = (world.actor_mut(id).unwrap(), model.edit(key));
        match dice.below(12) {
            0 => {
                actor.patched.gear.take().map(|_| real.remove::<Gear>().unwrap())?;
                actor.removed_at[3] = tick;
            }
            1 | 2 => {
                actor.patched.aura.take().map(|_| real.remove::<Aura>().unwrap())?;
                actor.removed_at[4] = tick;
            }
            3..=5 => {
                let aura = actor.patched.aura.get_or_insert_default();
                aura[dice.below(2)] = dice.value();
                real.insert(Aura::new(*aura)).unwrap();
            }
            _ => {
                let gear = actor.patched.gear.get_or_insert_with(|| {
                    real.insert(Gear::default()).unwrap();
                    [0; 4]
                });
                gear[dice.below(4)] = dice.value();
                world.get_mut::<Gear>(id).unwrap().set(*gear);
            }
        }
        Some(())
    }
}
