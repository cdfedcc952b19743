//! Copying every actor's location, a part in each tick. All pages that are waiting share one copy.

use crate::question::{Answer, Reply};
use crate::scene::{Holders, Holding, Map, Scene, Viewer};
use crate::search::Words;
use crate::view::MOST_PLAYERS;
use repnet::__private::{component_names, has_component, survey};
use repnet::{PlayerId, World};
use std::sync::Arc;
use std::time::Duration;

const ROWS_PER_TICK: usize = 16_384;
/// Looking for this many components on an actor takes about as long as copying it.
const COMPONENTS_PER_ROW: usize = 4;
/// For how long the memory of the last scene is kept for the next.
const KEPT: Duration = Duration::from_secs(5);

/// A page that waits for a scene.
pub(super) struct Waiter {
    pub(super) player: Option<PlayerId>,
    pub(super) holding: Holding,
    /// The places of the components whose holders it needs.
    pub(super) components: Vec<usize>,
    pub(super) reply: Reply,
}

#[derive(Default)]
pub(super) struct Sweep {
    waiting: Vec<Waiter>,
    current: Option<Pass>,
    /// With when it was finished.
    last: Option<(Arc<Scene>, Duration)>,
}

/// A scene that is being copied.
struct Pass {
    scene: Scene,
    row: usize,
    /// The place of the component of each of the scene's holders.
    components: Vec<usize>,
}

/// The places of the components that a search is about.
pub(super) fn mentioned_components(world: &World, words: &Words) -> Vec<usize> {
    let names = component_names(world).enumerate();
    let names = names.filter(|(_, name)| !name.starts_with("repnet::") && words.mention(name));
    names.map(|(place, _)| place).collect()
}

impl Sweep {
    pub(super) fn join(&mut self, waiter: Waiter) {
        self.waiting.push(waiter);
    }

    pub(super) fn advance(&mut self, world: &World, now: Duration) {
        self.waiting.retain(|waiter| !waiter.reply.is_closed());
        if self.waiting.is_empty() {
            self.current = None;
            self.last.take_if(|(_, finished)| now > *finished + KEPT);
            return;
        }
        let mut pass = self.current.take().unwrap_or_else(|| self.begin(world));
        if pass.copy_some(world) {
            self.current = Some(pass);
        } else {
            self.last = Some((self.finish(world, pass), now));
        }
    }

    fn begin(&mut self, world: &World) -> Pass {
        let spare = self.last.take().and_then(|(scene, _)| Arc::into_inner(scene));
        let mut scene = spare.unwrap_or_default();
        scene.restart(world.actor_count());
        let mut components = Vec::new();
        for (place, name) in component_names(world).enumerate() {
            if self.waiting.iter().any(|waiter| waiter.components.contains(&place)) {
                components.push(place);
                scene.holders.push(Holders::of(name));
            }
        }
        Pass { scene, row: 0, components }
    }

    fn finish(&mut self, world: &World, Pass { mut scene, components, .. }: Pass) -> Arc<Scene> {
        (scene.tick, scene.reach) = (world.tick().get(), world.default_cull_distance());
        let is_chosen = |player| self.waiting.iter().any(|waiter| waiter.player == Some(player));
        for (place, player) in world.players().map(|player| player.id()).enumerate() {
            if place < MOST_PLAYERS || is_chosen(player) {
                let viewer =
                    |at: repnet::Location| Viewer { player: player.get(), at: at.to_array() };
                scene.viewers.extend(world.viewer_locations(player).map(viewer));
            }
        }
        let scene = Arc::new(scene);
        // A search that came in the middle of this pass may have to wait for the next.
        let is_served = |of: &mut Waiter| of.components.iter().all(|it| components.contains(it));
        for Waiter { holding, reply, .. } in self.waiting.extract_if(.., is_served) {
            Answer::Map(Map { scene: Arc::clone(&scene), holding }).send(reply);
        }
        scene
    }
}

impl Pass {
    /// Returns whether rows are left.
    fn copy_some(&mut self, world: &World) -> bool {
        let Self { scene, components, .. } = self;
        let rows = ROWS_PER_TICK.div_ceil(1 + components.len() / COMPONENTS_PER_ROW);
        let first = self.row;
        self.row += rows;
        survey(world, first, rows, |actor| {
            scene.push(actor.id(), actor.kind(), actor.location());
            scene.note_components(|at, _| has_component(actor, components[at]));
        })
    }
}
