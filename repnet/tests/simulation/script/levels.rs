//! Levels, at both ends.

use super::is_ordinary;
use crate::client::Machine;
use crate::levels::LEVELS;
use crate::model::SERVER;
use crate::run::{Run, Shared};

impl Run {
    /// A level reaches a client only after both ends have acted, which the script's mix makes rare.
    pub(super) fn stream_levels(&mut self) {
        match self.shared.dice.below(24) {
            0..4 => self.load_level(),
            4..9 => self.wish_for_level(),
            9..12 => self.ask_about_level(),
            12 => self.raze_level(),
            _ => None,
        };
    }

    pub(super) fn load_level(&mut self) -> Option<()> {
        let (world, name) = (self.server.world_mut(), self.shared.dice.of(LEVELS));
        world.load_level(name).unwrap();
        self.shared.model.load_level(name, world.level(name).expect("it was just loaded"));
        Some(())
    }

    pub(super) fn unload_level(&mut self) -> Option<()> {
        let name = self.shared.dice.of(LEVELS);
        self.shared.model.levels.loaded.get(name)?;
        self.unload_levels(&[name]);
        Some(())
    }

    /// Tears off an actor that a client has in a level, and often unloads that level with it.
    pub(super) fn raze_level(&mut self) -> Option<()> {
        let Shared { dice, model, .. } = &mut self.shared;
        let name = dice.of(LEVELS);
        let level = model.levels.finished(name)?;
        model
            .staying()
            .find(|player| player.machine != SERVER && player.levels.contains(&level))?;
        let (key, id) = self.pick_actor(|actor| actor.level == Some(level))?;
        self.server.world_mut().tear_off(id).unwrap();
        self.shared.model.tear_off(key);
        if self.shared.dice.one_in(2) {
            self.unload_levels(&[name]);
        }
        Some(())
    }

    pub(super) fn wish_for_level(&mut self) -> Option<()> {
        self.on_a_machine(Machine::wish_for_level)
    }

    pub(super) fn ask_about_level(&mut self) -> Option<()> {
        let (world, Shared { dice, model, .. }) = (self.server.world_mut(), &mut self.shared);
        let (player, name) = (dice.pick(model.staying())?.id, dice.of(LEVELS));
        let asked = match dice.one_in(4) {
            true => world.ask_to_unload_level(player, name),
            false => world.ask_to_load_level(player, name),
        };
        // A game that is behind on its events may ask a player who is leaving.
        asked.map_err(|error| error.unless_race().unwrap()).ok()
    }

    pub(super) fn set_level(&mut self) -> Option<()> {
        let Shared { dice, model, .. } = &mut self.shared;
        let level = model.levels.loaded.get(dice.of(LEVELS)).map(|load| load.id);
        let map = model.map;
        let (mut real, actor, dice) =
            self.change_actor(|actor| is_ordinary(actor) && actor.placed_in != Some(map))?;
        actor.level = level.filter(|_| !dice.one_in(4));
        trace!("  to {:?}", actor.level);
        real.set_level(actor.level).unwrap();
        Some(())
    }
}
