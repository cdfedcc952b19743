use repnet_netcore::memory::Peak;

use crate::agenda::Agenda;
use crate::grid::{Lookout, LookoutScratch, VisibleSpaces};
use crate::holders::Listing;
use crate::player::Player;
use crate::scene::Scene;
use crate::standing::Standings;
use crate::viewer::Test;
use crate::{ActorIndex, ConnectionSlot, PlayerId, Scope};

/// With more changed actors in the grid than this, one look at the grid is quicker than judging each.
const MAX_CHANGES_WITHOUT_LOOK: usize = 64;

/// Buffers that seats take turns to use. No two threads' share a cache line.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(crate) struct Scratch {
    lookout_scratch: LookoutScratch,
    /// Actors whose standing may have changed. Listing too many is harmless.
    suspects: Vec<ActorIndex>,
    tested: Vec<(ActorIndex, bool)>,
    /// For each time that a seat came to hold an actor, 1, and for each that it ceased to, -1. It has 0
    /// for any other change of a [`Listing`].
    pub(crate) moves: Vec<(ActorIndex, i32)>,
    /// What has changed, until the holders have been told.
    pub(crate) listings: Vec<(ActorIndex, ConnectionSlot, Listing)>,
    pub(crate) peak: Peak,
}

impl Scratch {
    /// Ends a period.
    pub(crate) fn trim(&mut self) {
        self.lookout_scratch.trim();
        if let Some(trim) = self.peak.end_period(0) {
            trim.vec(&mut self.suspects);
            trim.vec(&mut self.tested);
            trim.vec(&mut self.moves);
            trim.vec(&mut self.listings);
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
            let step = |actor| -i32::from(self.standings.status(actor).is_held());
            scratch.moves.extend(self.standings.listed().map(|actor| (actor, step(actor))));
            return;
        };
        let Scratch { lookout_scratch, suspects, .. } = scratch;
        suspects.append(&mut self.pending);
        suspects.extend(&agenda.changed);
        self.standings.find_expired(agenda.now, suspects);
        self.tested |= agenda.has_test;
        let is_busy = agenda.changed_in_grid.len() > MAX_CHANGES_WITHOUT_LOOK;
        let looks = is_turn || self.needs_review || is_busy;
        if looks {
            self.look(scene, player, lookout_scratch, suspects);
        } else {
            suspects.extend(&agenda.changed_in_grid);
            self.judged_unseen.extend(&*suspects);
        }
        self.settle_suspects(scene, player, agenda, scratch, test);
        if looks && std::mem::replace(&mut self.tested, agenda.has_test) {
            scratch.peak.note(self.standings.bytes());
            self.standings.retest(scene, player, test, &mut scratch.tested, |actor, is_seen| {
                if scene.actors[actor.row()].scope != Scope::Nobody {
                    scratch.moves.push((actor, if is_seen { 1 } else { -1 }));
                }
                scratch.suspects.extend(scene.followers(actor));
            });
            self.settle_suspects(scene, player, agenda, scratch, test);
        }
    }

    #[inline]
    fn settle_suspects(
        &mut self,
        scene: &Scene,
        player: &Player,
        agenda: &Agenda,
        Scratch { suspects, moves, peak, .. }: &mut Scratch,
        test: &mut Test<'_>,
    ) {
        if suspects.is_empty() {
            return;
        }
        let suspects_bytes = size_of_val(&suspects[..]);
        // Judging twice would run the game's test twice.
        suspects.sort_unstable();
        suspects.dedup();
        while let Some(actor) = suspects.pop() {
            if self.settle(scene, player, actor, agenda, moves, test) {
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

    /// Finds the actors that have crossed the edge of the player's range, or all that a review calls for.
    fn look(
        &mut self,
        scene: &Scene,
        player: &Player,
        lookout_scratch: &mut LookoutScratch,
        suspects: &mut Vec<ActorIndex>,
    ) {
        suspects.append(&mut self.judged_unseen);
        let eyes = player.viewers.iter().filter_map(|viewer| scene.eye(viewer));
        let is_in_range = |actor: ActorIndex, eye| scene.actors[actor.row()].is_in_range_of(eye);
        let spaces = VisibleSpaces { groups: &player.groups, is_new: self.needs_review };
        self.lookout.look(&scene.grid, (eyes, spaces), is_in_range, lookout_scratch, suspects);
        if std::mem::take(&mut self.needs_review) {
            self.lookout.list_in_range(&scene.grid, suspects);
            suspects.extend(&scene.everywhere);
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
        agenda: &Agenda,
        moves: &mut Vec<(ActorIndex, i32)>,
        test: &mut Test<'_>,
    ) -> bool {
        let Ok(row) = scene.actor(actor) else { return false };
        let old = self.standings.get(actor);
        let new = self.standings.judge(scene, player, actor, agenda.now, test);
        let (was_held, is_held) = match new {
            Some(standing) => self.standings.set((actor, row), standing, agenda.has_test),
            None => (old.is_some() && self.standings.remove(actor), false),
        };
        if was_held != is_held || old != new {
            moves.push((actor, i32::from(is_held) - i32::from(was_held)));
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
