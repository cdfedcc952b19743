//! Keeps relevancy, the connections and the game in step with which machine has which level.

use super::levels::{LevelAsk, LevelErrand, Levels};
use super::post::Post;
use crate::login::PartyId;
use crate::queue::EventQueue;
use crate::session::{LevelEffect, LevelNotice, Roster, ToClient};
use crate::store::{Home, Row};
use crate::{Event, Level, PlayerLevel};
use repnet_netcore::PlayerId;
use repnet_relevancy::{LevelId, Relevancy};
use repnet_reppropagate::Removal;

pub(super) struct Streaming<'a> {
    pub(super) levels: &'a mut Levels,
    pub(super) roster: &'a Roster,
    pub(super) relevancy: &'a mut Relevancy,
    pub(super) post: &'a mut Post,
}

impl Streaming<'_> {
    pub(super) fn carry_out(&mut self, queue: &mut EventQueue, effect: LevelEffect) {
        let (party, level, has) = match effect {
            LevelEffect::Tell(party, LevelNotice::Released { name }) => {
                return self.post.give_errand(party, LevelErrand::Released(name));
            }
            LevelEffect::Tell(party, LevelNotice::Ask { name, number, is_wanted }) => {
                let ask = LevelAsk { name, number, is_wanted };
                return self.post.give_errand(party, LevelErrand::Ask(ask));
            }
            LevelEffect::Tell(party, notice) => {
                return self.post.tell(party, ToClient::Level(notice));
            }
            LevelEffect::Gained(party, level) => {
                let gone = 0..self.levels.gone(level.id).len();
                self.post.give_errand(party, LevelErrand::Destroyed(level.id, gone));
                (party, level, true)
            }
            LevelEffect::Lost(party, level) => (party, level, false),
        };
        for &player in self.roster.members(party) {
            self.set_has_level(queue, player, level.id, has);
        }
    }

    /// Gives a player just the levels of the machine that it has joined on.
    pub(super) fn join(&mut self, queue: &mut EventQueue, player: PlayerId, party: PartyId) {
        let before = self.relevancy.levels_of(player).iter().copied();
        let now = self.roster.levels().held_by(party).map(Level::id);
        for level in Vec::from_iter(before.chain(now)) {
            self.set_has_level(queue, player, level, self.roster.levels().has(party, level));
        }
    }

    fn set_has_level(&mut self, queue: &mut EventQueue, player: PlayerId, id: LevelId, has: bool) {
        if self.relevancy.levels_of(player).binary_search(&id).is_ok() == has {
            return;
        }
        self.relevancy.set_has_level(player, id, has).expect("a party's players are in relevancy");
        // The game has heard already of one that the authority has unloaded.
        if let Some(level) = self.roster.levels().get(id) {
            self.announce(queue, player, level, has);
        }
    }

    /// Tells the game that nobody has a level any more. See [`end_tick`](Self::end_tick).
    pub(super) fn announce_end(&self, queue: &mut EventQueue, level: &Level) {
        let mut players = Vec::from_iter(self.relevancy.players_with(level.id));
        players.sort_unstable();
        players.into_iter().for_each(|player| self.announce(queue, player, level, false));
    }

    fn announce(&self, queue: &mut EventQueue, player: PlayerId, level: &Level, has: bool) {
        let event = if has { Event::PlayerLoadedLevel } else { Event::PlayerUnloadedLevel };
        if self.roster.playing(player).is_ok() {
            queue.push_event(event(PlayerLevel { player, level: level.clone() }));
        }
    }

    /// Has the clients with a level told what they cannot see from the removal of one of its actors.
    pub(super) fn close(&mut self, level: LevelId, actor: &Row, reason: Removal) {
        let errand = match (actor.home, reason) {
            _ if self.roster.levels().get(level).is_none() => return,
            (Home::Placed, _) => self.levels.note_gone(level, actor.id),
            (_, Removal::TornOff) => self.levels.note_torn_off(level, actor.id),
            _ => return,
        };
        let holders = self.roster.levels().holders(level);
        holders.for_each(|party| self.post.give_errand(party, errand.clone()));
    }

    /// Takes the levels that were unloaded in this tick from the players that had them.
    #[inline]
    pub(super) fn end_tick(&mut self) {
        for level in self.levels.end_tick() {
            for player in Vec::from_iter(self.relevancy.players_with(level)) {
                self.relevancy.set_has_level(player, level, false).expect("it was just named");
            }
        }
    }
}
