//! What a client must come to on a sound network. Each check names what it still lacks.

use super::Machine;
use crate::model::{Presence, SERVER};
use crate::run::Shared;
use crate::settings::Settings;
use repnet::__private::TableEntries;
use repnet::World;
use std::collections::BTreeSet;

/// Its row and its id in the world and in the receiver, its mix, and five components at most.
const ROWS_PER_CONTROLLER: usize = 10;
/// Three more components, its prediction and its inputs.
const ROWS_FOR_INPUTS: usize = 5;

impl Machine {
    pub(crate) fn is_at_rest(&self, shared: &Shared, server: &World) -> Result<(), String> {
        match shared.settings.has_inputs {
            true => shared.steering.has_converged(self.client.world(), server),
            false => Ok(()),
        }
    }

    pub(crate) fn has_converged(
        &self,
        Shared { model, ledger, .. }: &Shared,
    ) -> Result<(), String> {
        let (number, guest) = (self.number, &model.guests[self.number]);
        let seated = BTreeSet::from_iter(self.game.seats.values().copied());
        let expected = BTreeSet::from_iter(model.players_on(number).map(|of| (of.id, false)));
        if seated != expected || seated.is_empty() {
            return Err(format!("the players are {seated:?}, not {expected:?}"));
        }
        let unanswered = self.game.added.iter().filter(|seat| !self.game.seats.contains_key(seat));
        if let Some(seat) =
            unanswered.chain(&self.game.removed).find(|seat| !self.game.left.contains(seat))
        {
            return Err(format!("{seat} has yet to join or to leave"));
        }
        if guest.joined_map != model.map || self.game.loads_at.is_some() {
            return Err("the map is not loaded".into());
        }
        let ways = [((SERVER, number), guest.link), ((number, SERVER), self.record.link)];
        for (way, link) in ways.into_iter().chain([((number, number), 0)]) {
            if let Some(call) = ledger.first_owed(way, link, model) {
                return Err(format!("reliable call {call} has not run"));
            }
        }

        let tick = model.tick - 1;
        for &key in &model.present {
            let (id, presence) = (model.actors[key].id, model.standing(number, key, tick).presence);
            let is_here = self.game.copies.get(&id).is_some_and(|copy| copy.is_here);
            if presence == Presence::Lingering || is_here != (presence == Presence::Relevant) {
                return Err(format!("{id} is {presence:?}, and here: {is_here}"));
            }
            if is_here {
                self.matches(key, tick, model).map_err(|lack| format!("{id} is behind: {lack}"))?;
            }
        }
        for (&id, _) in self.game.copies.iter().filter(|(_, of)| of.is_here || of.is_placed) {
            if !model.key(id).is_some_and(|key| model.actors[key].is_in_play()) {
                return Err(format!("{id} outlives the server's"));
            }
        }
        Ok(())
    }

    /// Only its players' controllers may stay, and after the session only the map's own actors.
    pub(crate) fn is_empty(&self, settings: &Settings) -> Result<(), String> {
        let (here, players) =
            (self.game.copies.values().filter(|of| of.is_here).count(), self.game.seats.len());
        if here != players {
            return Err(format!("{here} actors stay on machine {}", self.number));
        }
        let most =
            players * (ROWS_PER_CONTROLLER + usize::from(settings.has_inputs) * ROWS_FOR_INPUTS);
        match self.client.table_entries() {
            rows if rows <= most || self.game.copies.values().any(|copy| copy.is_placed) => Ok(()),
            rows => Err(format!("machine {} has {rows} rows in its tables", self.number)),
        }
    }
}
