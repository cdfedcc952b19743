use repnet_netcore::memory::Peak;

use crate::agenda::Agenda;
use crate::grid::{Lookout, Overlay};
use crate::player::Player;
use crate::scene::Scene;
use crate::standing::Standings;
use crate::viewer::Test;
use crate::{ActorIndex, PlayerId, Scope, Tick};

/// With more new actors than this, one look at the grid is quicker than judging each.
const MAX_NEW_ACTORS_WITHOUT_LOOK: usize = 64;

/// Buffers that seats take turns to use. No two threads' share a cache line.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(crate) struct Scratch {
    overlay: Overlay,
    /// Actors whose standing may have changed. Listing too many is harmless.
    suspects: Vec<ActorIndex>,
    /// For each time that a seat came to hold an actor, 1, and for each that it ceased to, -1.
    pub(crate) moves: Vec<(ActorIndex, i32)>,
    pub(crate) peak: Peak,
}

impl Scratch {
    /// Ends a period.
    pub(crate) fn trim(&mut self) {
        self.overlay.trim();
        if let Some(trim) = self.peak.end_period(0) {
            trim.vec(&mut self.suspects);
            trim.vec(&mut self.moves);
        }
    }
}

/// One player's share of a connection.
#[derive(Debug)]
pub(crate) struct Seat {
    /// `None` once the player has gone. The next update withdraws what it had.
    pub(crate) player: Option<PlayerId>,
    pub(crate) standings: Standings,
    pub(crate) lookout: Lookout,
    /// To judge in the next update.
    pending: Vec<ActorIndex>,
    /// Judged between two looks, so the lookout cannot tell whether they have changed since.
    judged_unseen: Vec<ActorIndex>,
    needs_review: bool,
    /// Whether some standing may rest on the game's test.
    tested: bool,
    peak: Peak,
}

impl Seat {
    pub(crate) fn new(player: PlayerId) -> Self {
        Self {
            player: Some(player),
            standings: Standings::default(),
            lookout: Lookout::default(),
            pending: Vec::new(),
            judged_unseen: Vec::new(),
            needs_review: true,
            tested: false,
            peak: Peak::default(),
        }
    }

    /// Has the next update judge this actor again.
    pub(crate) fn reconsider(&mut self, actor: ActorIndex) {
        self.pending.push(actor);
    }

    /// Has the next update judge again all that the player has or could have.
    pub(crate) fn review(&mut self) {
        self.needs_review = true;
    }

    pub(crate) fn update(
        &mut self,
        scene: &Scene,
        agenda: &Agenda,
        is_turn: bool,
        scratch: &mut Scratch,
        test: &mut Test<'_>,
    ) {
        let Some(player) = self.player.and_then(|player| scene.players.get(&player)) else {
            scratch.moves.extend(self.standings.held().map(|actor| (actor, -1)));
            return;
        };
        let Scratch { overlay, suspects, moves, peak } = scratch;
        suspects.append(&mut self.pending);
        suspects.extend(&agenda.changed);
        self.standings.find_expired(agenda.now, suspects);
        self.tested |= agenda.has_test;
        if is_turn || self.needs_review || agenda.new_in_grid.len() > MAX_NEW_ACTORS_WITHOUT_LOOK {
            self.look(scene, player, overlay, suspects);
            (self.needs_review, self.tested) = (false, agenda.has_test);
        } else {
            suspects.extend(&agenda.new_in_grid);
            self.judged_unseen.extend(&*suspects);
        }
        if suspects.is_empty() {
            return;
        }
        let suspects_bytes = size_of_val(&suspects[..]);
        // Judging twice would run the game's test twice.
        suspects.sort_unstable();
        suspects.dedup();
        while let Some(actor) = suspects.pop() {
            if self.settle(scene, player, actor, agenda.now, moves, test) {
                suspects.extend(scene.followers(actor));
            }
        }
        peak.note(suspects_bytes);
        self.peak.note(suspects_bytes.max(self.standings.bytes()));
    }

    /// Ends a period.
    pub(crate) fn trim(&mut self) {
        self.lookout.trim();
        let Some(trim) = self.peak.end_period(self.standings.bytes()) else { return };
        self.standings.trim(trim);
        trim.vec(&mut self.pending);
        trim.vec(&mut self.judged_unseen);
    }

    /// Finds the actors that have crossed the edge of the player's range, or all that a review or
    /// the game's test calls for.
    fn look(
        &mut self,
        scene: &Scene,
        player: &Player,
        overlay: &mut Overlay,
        suspects: &mut Vec<ActorIndex>,
    ) {
        suspects.append(&mut self.judged_unseen);
        let eyes = player.viewers.iter().filter_map(|viewer| scene.eye(viewer));
        let is_in_range = |actor: ActorIndex, eye| scene.actors[actor.row()].is_in_range_of(eye);
        self.lookout.look(&scene.grid, eyes, is_in_range, overlay, suspects);
        if self.needs_review || self.tested {
            self.lookout.list_in_range(&scene.grid, suspects);
        }
        if self.needs_review || (self.tested && !scene.config.distance_relevancy) {
            suspects.extend(&scene.everywhere);
        }
        if self.needs_review {
            suspects.extend(self.standings.listed().chain(player.overrides.keys().copied()));
            suspects.extend(self.standings.listed().flat_map(|actor| scene.followers(actor)));
            let roots = player.targets().chain(player.controller);
            suspects.extend(roots.flat_map(|root| scene.owners.subtree(root)));
            suspects.extend(player.targets().flat_map(|target| scene.instigators.children(target)));
        }
    }

    /// Judges one actor, and returns whether its followers must be judged again.
    fn settle(
        &mut self,
        scene: &Scene,
        player: &Player,
        actor: ActorIndex,
        now: Tick,
        moves: &mut Vec<(ActorIndex, i32)>,
        test: &mut Test<'_>,
    ) -> bool {
        let Ok(row) = scene.actor(actor) else { return false };
        let old = self.standings.get(actor);
        let new = self.standings.judge(scene, player, actor, now, test);
        let replicated = row.scope != Scope::Nobody;
        let (was_held, is_held) = match new {
            Some(standing) => (self.standings.set(actor, standing, replicated), replicated),
            None => (old.is_some() && self.standings.remove(actor), false),
        };
        if was_held != is_held {
            moves.push((actor, if is_held { 1 } else { -1 }));
        }
        old != new
    }

    pub(crate) fn entries(&self) -> usize {
        1 + self.standings.entries()
            + self.lookout.entries()
            + self.pending.len()
            + self.judged_unseen.len()
    }
}
