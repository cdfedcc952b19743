//! Bringing every connection up to date, on one thread or on several.

use std::fmt;

use repnet_netcore::memory::TRIM_TICKS;
use repnet_netcore::prefetch;

use crate::actor::{Basis, Flags};
use crate::connection::Connection;
use crate::scene::Scene;
use crate::seat::{Agenda, Scratch};
use crate::viewer::Test;
use crate::{ActorIndex, Relevancy, Scope, Sight, Tick};

/// Some of the connections of an [update in parts](Relevancy::update_in_parts). It can go to
/// another thread, and updates them as it is [run](Self::run) or dropped.
pub struct UpdatePart<'a> {
    scene: &'a Scene,
    agenda: &'a Agenda,
    /// The slot of the first connection.
    first: usize,
    connections: &'a mut [Connection],
    scratch: &'a mut Scratch,
}

impl UpdatePart<'_> {
    /// Updates its connections.
    pub fn run(self) {
        drop(self);
    }

    fn run_with(&mut self, test: &mut Test<'_>) {
        let config = &self.scene.config;
        let period = if config.distance_relevancy { config.check_distance_every_ticks } else { 1 };
        let mut turns = self.scene.grid.epoch() + self.first as u64..;
        for batch in std::mem::take(&mut self.connections).chunks_mut(prefetch::BATCH) {
            if self.scene.grid.has_changed() {
                prefetch::all(batch);
                batch.iter().for_each(|connection| connection.prefetch(self.scene));
            }
            for (connection, turn) in batch.iter_mut().zip(&mut turns) {
                let is_turn = period <= 1 || turn.is_multiple_of(period.into());
                connection.update(self.scene, self.agenda, is_turn, self.scratch, test);
            }
        }
    }
}

impl Drop for UpdatePart<'_> {
    fn drop(&mut self) {
        self.run_with(&mut |_| true);
    }
}

impl fmt::Debug for UpdatePart<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slots = self.first..self.first + self.connections.len();
        f.debug_struct("UpdatePart").field("slots", &slots).finish_non_exhaustive()
    }
}

impl Relevancy {
    /// Brings every connection up to date. A tick before an earlier update's counts as that one.
    pub fn update(&mut self, tick: Tick) {
        self.run_update(tick, false, 1, |_| {});
    }

    /// [`update`](Self::update), with a test of the game's own, such as line of sight.
    ///
    /// The test is asked about each actor that rule 7 finds in range of a viewer, until one of the
    /// player's viewers passes. An actor that fails for all of them is withdrawn without lingering.
    /// The test is not remembered: a later [`update`](Self::update) passes every actor.
    pub fn update_with(&mut self, tick: Tick, mut test: impl FnMut(&Sight) -> bool) {
        self.run_update(tick, true, 1, |parts| parts.for_each(|mut part| part.run_with(&mut test)));
    }

    /// [`update`](Self::update), in at most this many parts for the caller to share out among its
    /// threads. The outcome is the same. Parts that it does not take are run afterwards.
    ///
    /// ```
    /// # let (mut relevancy, tick) = (repnet_relevancy::Relevancy::default(), Default::default());
    /// relevancy.update_in_parts(tick, 4, |parts| {
    ///     std::thread::scope(|scope| parts.for_each(|part| drop(scope.spawn(|| part.run()))));
    /// });
    /// ```
    pub fn update_in_parts(
        &mut self,
        tick: Tick,
        parts: usize,
        share_out: impl for<'a> FnOnce(&mut dyn Iterator<Item = UpdatePart<'a>>),
    ) {
        self.run_update(tick, false, parts, share_out);
    }

    /// Whether the last update was an [`update_with`](Self::update_with). If so, an explanation
    /// must be given the same test to agree with it.
    pub fn had_test(&self) -> bool {
        self.agenda.has_test
    }

    fn run_update(
        &mut self,
        tick: Tick,
        has_test: bool,
        parts: usize,
        share_out: impl for<'a> FnOnce(&mut dyn Iterator<Item = UpdatePart<'a>>),
    ) {
        self.agenda.now = self.agenda.now.max(tick);
        self.agenda.has_test = has_test;
        self.draw_up_agenda();

        let (scene, agenda, slots) = (&self.scene, &self.agenda, &mut self.connections.slots);
        let per_part = slots.len().div_ceil(parts.max(1)).max(1);
        let shares = slots.chunks_mut(per_part);
        if self.scratches.len() < shares.len() {
            self.scratches.resize_with(shares.len(), Scratch::default);
        }
        let shares = (0..).step_by(per_part).zip(shares).zip(&mut self.scratches);
        let mut parts = shares.map(|((first, connections), scratch)| UpdatePart {
            scene,
            agenda,
            first,
            connections,
            scratch,
        });
        share_out(&mut parts);
        parts.for_each(UpdatePart::run);
        self.scene.grid.end_epoch(self.connections.seen_by_all());
        if self.scene.grid.epoch().is_multiple_of(TRIM_TICKS) {
            self.trim();
        }
    }

    /// Gives back the memory of a burst that is over.
    #[cold]
    fn trim(&mut self) {
        if let Some(trim) = self.scene.trim(&mut self.warnings) {
            trim.vec(&mut self.agenda.changed);
            trim.vec(&mut self.agenda.new_in_grid);
        }
        let slots = self.scene.actors.iter_mut().filter_map(|row| row.slot.as_mut());
        let renumbering = self.scene.grid.trim(slots);
        self.connections.trim(renumbering.as_ref());
        self.scratches.iter_mut().for_each(Scratch::trim);
    }

    /// Decides who must judge each changed actor. Most new actors concern only the few players who
    /// are near or tied to them, so that filling a world does not cost actors times connections.
    fn draw_up_agenda(&mut self) {
        self.agenda.changed.clear();
        self.agenda.new_in_grid.clear();
        let mut changed = std::mem::take(&mut self.scene.changed);
        for &actor in &changed {
            let Ok(row) = self.scene.actor(actor) else { continue };
            let is_new = |actor: ActorIndex| self.scene.actors[actor.row()].is(Flags::NEW);
            if !is_new(actor) || row.basis.reaches_everyone() || !row.follows().is_none_or(is_new) {
                self.agenda.changed.push(actor);
                continue;
            }
            if row.basis == Basis::Ranged {
                self.agenda.new_in_grid.push(actor);
            }
            self.tell_tied_players(actor);
        }
        for actor in changed.drain(..) {
            let row = &mut self.scene.actors[actor.row()];
            row.flags.remove(Flags::NEW | Flags::IN_CHANGED);
            let is_lost = row.basis == Basis::Nowhere && row.scope != Scope::Nobody;
            if is_lost && row.raise(Flags::WARNED) && row.raise(Flags::IN_WARNINGS) {
                self.warnings.push_back(actor);
            }
        }
        self.scene.changed = changed;
    }

    /// Has each player that rule 1 could tie to the actor judge it.
    fn tell_tied_players(&mut self, actor: ActorIndex) {
        let scene = &self.scene;
        for above in scene.owners.lineage(actor).chain(scene.instigators.parent(actor)) {
            let row = &scene.actors[above.row()];
            let controlled = row.is(Flags::CONTROLLER).then_some(&row.player);
            for player in scene.watchers.get(&above).into_iter().flatten().chain(controlled) {
                if let Some(seat) = self.connections.seat_of(&scene.players[player]) {
                    seat.reconsider(actor);
                }
            }
        }
    }
}
