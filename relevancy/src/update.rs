//! Bringing connections up to date, on one thread or on several.

use std::fmt;

use repnet_netcore::prefetch;

use crate::ConnectionSlot;
use crate::agenda::Agenda;
use crate::connection::Connection;
use crate::scene::Scene;
use crate::seat::Scratch;
use crate::viewer::Test;

/// Some of the connections of an [update in parts](crate::Relevancy::update_in_parts). It can go to
/// another thread, and updates them as it is [run](Self::run) or dropped.
pub struct UpdatePart<'a> {
    pub(crate) scene: &'a Scene,
    pub(crate) agenda: &'a Agenda,
    /// The slot of the first connection.
    pub(crate) first: usize,
    pub(crate) connections: &'a mut [Connection],
    pub(crate) scratch: &'a mut Scratch,
}

impl UpdatePart<'_> {
    /// Updates its connections.
    pub fn run(self) {
        drop(self);
    }

    pub(crate) fn run_with(&mut self, test: &mut Test<'_>) {
        let config = &self.scene.config;
        let period = if config.distance_relevancy { config.check_distance_every_ticks } else { 1 };
        let mut slots = (self.first as u32..).map(ConnectionSlot::new);
        for batch in std::mem::take(&mut self.connections).chunks_mut(prefetch::BATCH) {
            if self.scene.grid.has_changed() {
                prefetch::all(batch);
                batch.iter().for_each(|connection| connection.prefetch(self.scene));
            }
            for (connection, slot) in batch.iter_mut().zip(&mut slots) {
                let turn = self.scene.grid.epoch() + u64::from(slot.get());
                let is_turn = period <= 1 || turn.is_multiple_of(period.into());
                connection.update(self.scene, self.agenda, (slot, is_turn), self.scratch, test);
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
