use crate::actor::{Basis, Flags};
use crate::player::Player;
use crate::scene::Scene;
use crate::{ActorIndex, Tick};

/// What one update asks of every seat.
#[derive(Debug, Default)]
pub(crate) struct Agenda {
    pub(crate) now: Tick,
    pub(crate) has_test: bool,
    /// Actors that every seat must judge again.
    pub(crate) changed: Vec<ActorIndex>,
    /// New actors that a look at the grid finds by itself.
    pub(crate) new_in_grid: Vec<ActorIndex>,
}

impl Agenda {
    /// Decides who must judge each changed actor. Most new actors concern only the few players who
    /// are near or tied to them, so that filling a world does not cost actors times connections.
    /// `tell` is given each player that rule 1 could tie to such an actor, and each that
    /// has a new actor's level, or has gained or lost an actor's level.
    pub(crate) fn draw_up(&mut self, scene: &Scene, mut tell: impl FnMut(&Player, ActorIndex)) {
        self.changed.clear();
        self.new_in_grid.clear();
        for (player, level) in scene.levels.toggled() {
            if let Some(player) = scene.players.get(&player) {
                scene.levels.actors(level).for_each(|actor| tell(player, actor));
            }
        }
        for &actor in &scene.changed {
            let Ok(row) = scene.actor(actor) else { continue };
            let is_new = |actor: ActorIndex| scene.actors[actor.row()].is(Flags::NEW);
            if !is_new(actor) || row.basis.reaches_everyone() || !row.follows().is_none_or(is_new) {
                match scene.level(actor).filter(|_| is_new(actor)) {
                    Some(level) => {
                        scene.levels.players(level).for_each(|id| tell(&scene.players[&id], actor))
                    }
                    None => self.changed.push(actor),
                }
                continue;
            }
            if row.basis == Basis::Ranged {
                self.new_in_grid.push(actor);
            }
            for above in scene.owners.lineage(actor).chain(scene.instigators.parent(actor)) {
                let row = &scene.actors[above.row()];
                let controlled = row.is(Flags::CONTROLLER).then_some(&row.player);
                for player in scene.watchers.get(&above).into_iter().flatten().chain(controlled) {
                    tell(&scene.players[player], actor);
                }
            }
        }
    }
}
