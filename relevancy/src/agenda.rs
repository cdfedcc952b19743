use crate::actor::{Actor, Basis, Flags};
use crate::connection::Connections;
use crate::scene::Scene;
use crate::{ActorIndex, PlayerId, Tick};

/// What one update asks of every seat.
#[derive(Debug, Default)]
pub(crate) struct Agenda {
    pub(crate) now: Tick,
    pub(crate) has_test: bool,
    /// Actors that every seat must judge again.
    pub(crate) changed: Vec<ActorIndex>,
    /// Changed actors that a look at the grid finds by itself, if they are new to the seat.
    pub(crate) changed_in_grid: Vec<ActorIndex>,
}

impl Agenda {
    /// Decides who must judge each changed actor. Most concern only the few players who have them, are
    /// near them or are tied to them, so no change costs actors times connections.
    pub(crate) fn draw_up(&mut self, scene: &Scene, connections: &mut Connections) {
        self.changed.clear();
        self.changed_in_grid.clear();
        for (player, level) in scene.levels.toggled() {
            if let Some(seat) = scene.players.get(&player).and_then(|it| connections.seat_of(it)) {
                scene.levels.actors(level).for_each(|actor| seat.reconsider(actor));
            }
        }
        for &actor in &scene.changed {
            let Ok(row) = scene.actor(actor) else { continue };
            if row.basis.reaches_everyone() && !row.is(Flags::IN_LEVEL) && !row.is(Flags::GROUPED) {
                self.changed.push(actor);
                continue;
            } else if row.basis == Basis::Ranged {
                self.changed_in_grid.push(actor);
            }
            for listed in [Some(actor), row.follows()].into_iter().flatten() {
                connections.reconsider_beside(listed, actor);
            }
            visit_entitled(scene, actor, row, |player| {
                let seat = connections.seat_of(&scene.players[&player]);
                seat.into_iter().for_each(|seat| seat.reconsider(actor));
            });
        }
    }
}

/// Visits each player that could have the actor by rule 1, an override, a level or a group alone.
fn visit_entitled(scene: &Scene, actor: ActorIndex, row: &Actor, mut visit: impl FnMut(PlayerId)) {
    for above in scene.owners.lineage(actor).chain(scene.instigators.parent(actor)) {
        let row = &scene.actors[above.row()];
        let controlled = row.is(Flags::CONTROLLER).then_some(&row.player);
        scene
            .watchers
            .get(&above)
            .into_iter()
            .flatten()
            .chain(controlled)
            .for_each(|&it| visit(it));
    }
    if row.is(Flags::OVERRIDDEN) {
        scene.overriders.of(actor).for_each(&mut visit);
    }
    if !row.basis.reaches_everyone() {
        return;
    }
    if let Some(groups) = scene.groups.get(&actor) {
        groups.iter().flat_map(|&group| scene.group_players.of(group)).for_each(visit);
    } else if let Some(level) = scene.level(actor) {
        scene.levels.players(level).for_each(visit);
    }
}
