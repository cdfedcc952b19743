//! Levels in the server's game: loading them, what the script does to them, and who has which.

use crate::game::{Body, Secrets};
use crate::model::{Model, PlainBody, SERVER};
use crate::run::{Run, Shared};
use crate::tally::Outcome;
use repnet::{ActorId, Error, Event, Level, LevelId, PlayerId, Scope, World};
use std::collections::BTreeSet;

pub(crate) const LEVELS: [&str; 2] = ["cellar", "attic"];
/// The actors that every level has. A map has a door too.
pub(crate) const FURNITURE: [&str; 2] = ["door", "beacon"];
const BEACON: usize = 1;

/// Places one of them and sets it up, in the same way on every machine.
pub(crate) fn furnish(
    world: &mut World,
    level: LevelId,
    which: usize,
    position: [f32; 3],
) -> ActorId {
    let place = |world: &mut World| -> Result<_, Error> {
        let mut actor =
            world.place_in(level, FURNITURE[which], Body { position, ..Body::default() })?;
        if which == BEACON {
            actor.set_scope(Scope::Always)?.insert(Secrets::default())?;
        }
        Ok(actor.id())
    };
    place(world).unwrap_or_else(|error| panic!("levels: set-up code failed: {error}"))
}

/// What the server's game has been told of levels.
#[derive(Clone, Default)]
pub(crate) struct HostLevels {
    shown: BTreeSet<LevelId>,
    /// Each with the tick at which it is finished.
    loading: Vec<(Level, u64)>,
    held: BTreeSet<(PlayerId, LevelId)>,
}

impl HostLevels {
    /// What a game that is restored from this moment knows: it is not told again who has which.
    /// It never hears of a load that is over.
    pub(crate) fn save(&self, model: &Model) -> Self {
        let mut held = self.held.clone();
        held.retain(|&(_, level)| model.levels.loaded.values().any(|load| load.id == level));
        Self { held, ..Self::default() }
    }
}

impl Run {
    pub(crate) fn handle_level_event(&mut self, event: &Event) {
        let (Shared { model, dice, tally, .. }, told) = (&mut self.shared, &mut self.host.levels);
        let is_in_turn = match event {
            Event::LoadLevel(level) => {
                told.loading.push((level.clone(), model.tick + dice.of([0, 0, 1, 5])));
                let current = model.levels.loaded.get(level.name()).map(|load| load.id);
                current == Some(level.id()) && told.shown.insert(level.id())
            }
            Event::UnloadLevel(level) => told.shown.remove(&level.id()),
            Event::PlayerLoadedLevel(of) => {
                // One that has moved since had this from the machine that it left.
                let player = model.player(of.player()).filter(|player| !player.has_moved);
                let number = player.map(|player| player.machine);
                let machine = self.machines.iter().find(|machine| Some(machine.number) == number);
                let is_true = machine.is_none_or(|it| it.record.levels.contains(&of.level().id()));
                assert!(is_true, "levels: {of:?}, which its client never loaded");
                tally.add(Outcome::PlayerLoadedLevel);
                told.held.insert((of.player(), of.level().id()))
            }
            Event::PlayerUnloadedLevel(of) => told.held.remove(&(of.player(), of.level().id())),
            _ => false,
        };
        assert!(is_in_turn, "events: {event:?} out of turn");
    }

    pub(crate) fn finish_loading_levels(&mut self) {
        let (world, Shared { model, dice, .. }) = (self.server.world_mut(), &mut self.shared);
        let (tick, map) = (model.tick, model.map);
        for (level, _) in self.host.levels.loading.extract_if(.., |(_, at)| *at <= tick) {
            let load = model.levels.loaded.get_mut(level.name());
            let Some(load) = load.filter(|load| load.id == level.id()) else { continue };
            load.is_finished = true;
            for which in 0..FURNITURE.len() {
                let position = dice.point();
                let scope = if which == BEACON { Scope::Always } else { Scope::Distance };
                let id = furnish(world, level.id(), which, position);
                let Some(key) = model.place(id, scope) else { continue };
                let actor = model.edit(key);
                trace!("  places {} (key {key}) in {}", actor.id, level.id());
                (actor.placed_in, actor.level) = (Some(map), Some(level.id()));
                actor.is_furniture = true;
                actor.body = Some(PlainBody { position, ..PlainBody::default() });
                actor.secrets = (which == BEACON).then_some([0; Secrets::COUNT]);
            }
            world.finish_loading_level(level.id());
        }
    }

    /// When a client's word arrives is up to the network, so the library tells the model.
    pub(crate) fn take_roll_of_levels(&mut self) {
        let (world, model) = (self.server.world(), &mut self.shared.model);
        for player in model.players.iter_mut().filter(|player| !player.is_gone) {
            let Ok(real) = world.player(player.id) else { continue };
            player.levels.retain(|level| model.levels.unloaded.contains(level));
            player.levels.extend(real.levels().map(Level::id));
        }
    }

    pub(crate) fn levels_have_converged(&self) -> Result<(), String> {
        let (model, told) = (&self.shared.model, &self.host.levels);
        let loaded = BTreeSet::from_iter(model.levels.loaded.values().map(|load| load.id));
        if !told.loading.is_empty() || told.shown != loaded {
            return Err(format!("the server's game has {:?}, not {loaded:?}", told.shown));
        }
        for player in &model.players {
            let machine = self.machines.iter().find(|machine| machine.number == player.machine);
            let expected = match machine.filter(|_| player.machine != SERVER) {
                Some(machine) => machine.settled_levels(model)?,
                None => loaded.clone(),
            };
            let heard = told.held.iter().filter(|(of, _)| *of == player.id).map(|(_, level)| level);
            if player.levels != expected || !heard.eq(&expected) {
                return Err(format!("{} has {:?}, not {expected:?}", player.id, player.levels));
            }
        }
        Ok(())
    }

    pub(crate) fn unload_levels(&mut self, names: &[&str]) {
        self.take_roll_of_levels();
        for name in names {
            trace!("  unloads {name}");
            self.server.world_mut().unload_level(name);
            self.shared.model.unload_level(name);
        }
    }
}
