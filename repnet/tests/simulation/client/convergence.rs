//! What a client must come to on a sound network. Each check names what it still lacks.

use super::Machine;
use crate::fields::{self, ABSENT, COMPONENTS, REFERENCES};
use crate::loans::Hand;
use crate::model::{Presence, SERVER};
use crate::run::Shared;
use crate::settings::Settings;
use repnet::__private::TableEntries;
use repnet::{ActorRef, World};
use std::collections::BTreeSet;

/// Its row and its id, its links, its possession and its sub-objects.
const ROWS_PER_ACTOR: usize = 5;
/// Its row and its id in the receiver, and its mix of components.
const ROWS_WHILE_RECEIVED: usize = 3;
/// By its holder, by its target, and until its holder has been told.
const ROWS_PER_REFERENCE: usize = 3;
/// Three more components, its prediction and its inputs.
const ROWS_FOR_INPUTS: usize = 5;
/// The component, its loan, and that it is borrowed: for sending, and for drawing.
const ROWS_FOR_A_HAND: usize = 4;

impl Machine {
    pub(crate) fn is_at_rest(&self, shared: &Shared, server: &World) -> Result<(), String> {
        self.hands_have_converged(&shared.model)?;
        match shared.settings.has_inputs {
            true => shared.steering.has_converged(self.client.world(), server),
            false => Ok(()),
        }
    }

    pub(crate) fn has_sent_all(&self) -> Result<(), String> {
        match self.client.connection_stats().map_or(0, |stats| stats.reliable_queue_bytes) {
            0 => Ok(()),
            bytes => Err(format!("machine {} has yet to send {bytes} B", self.number)),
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
        if guest.joined_map != model.map || self.game.load.is_some() {
            return Err("the map is not loaded".into());
        }
        if !self.game.is_told(number, model) {
            return Err("a player has not joined this map".into());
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
        if let Some(id) = self.game.torn_off.keys().chain(self.game.shots.pending.keys()).next() {
            return Err(format!("{id} stays on machine {}", self.number));
        }
        let rows = self.client.table_entries();
        let most = self.client.world().actors().map(|actor| most_rows(actor, settings)).sum();
        match rows <= most {
            true => Ok(()),
            false => Err(format!("machine {} has {rows} rows, not {most}", self.number)),
        }
    }
}

/// How many rows of a client's tables one of its actors accounts for.
fn most_rows(actor: ActorRef<'_>, settings: &Settings) -> usize {
    let values = fields::read(actor);
    let components = COMPONENTS.iter().filter(|fields| values[fields.start] != ABSENT).count();
    let references = REFERENCES.iter().filter(|&&(_, at)| ![0, ABSENT].contains(&values[at]));
    let received = if actor.is_stale() { 0 } else { ROWS_WHILE_RECEIVED };
    let inputs = if settings.has_inputs { ROWS_FOR_INPUTS } else { 0 };
    let spawn_log = usize::from(settings.has_shots());
    let hand = if actor.get::<Hand>().is_some() { ROWS_FOR_A_HAND } else { 0 };
    let marker = usize::from(actor.is::<repnet::UnknownKind>());
    ROWS_PER_ACTOR
        + marker
        + hand
        + components
        + ROWS_PER_REFERENCE * references.count()
        + received
        + inputs
        + spawn_log
}
