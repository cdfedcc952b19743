//! What a client is told of its levels only once what went before has arrived.

use super::level_asks::LevelAsks;
use super::presence::name_in_batches;
use crate::authority::{LevelErrand, TickView};
use crate::login::PartyId;
use crate::session::{LevelNotice, ToClient};
use crate::wire::push_control;
use crate::{LeaveReason, LevelId};
use repnet_netcore::ActorId;
use repnet_netcore::link::Link;
use repnet_reppropagate::Sender;
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Debug, Default)]
pub(super) struct LevelErrands {
    asks: LevelAsks,
    /// Which of each level's gone actors have yet to be named.
    destroyed: BTreeMap<LevelId, Range<usize>>,
    /// Those of this tick, which the client may never have had, and those that it is being sent.
    newly_torn_off: Vec<(LevelId, ActorId)>,
    torn_off: Vec<(LevelId, ActorId)>,
    /// Releases go in rounds, so that there is one list of removals however many levels wait for it.
    next_round: Vec<String>,
    round: Vec<String>,
    awaited: Vec<ActorId>,
}

impl LevelErrands {
    pub(super) fn add(&mut self, errand: LevelErrand) {
        match errand {
            LevelErrand::Ask(ask) => self.asks.add(ask),
            LevelErrand::Destroyed(level, more) => {
                let due = self.destroyed.entry(level).or_insert(more.clone());
                *due = due.start.min(more.start)..due.end.max(more.end);
            }
            LevelErrand::TornOff(level, actor) => self.newly_torn_off.push((level, actor)),
            LevelErrand::Released(name) => self.next_round.push(name),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.asks.is_empty()
            && self.destroyed.is_empty()
            && self.torn_off.is_empty()
            && self.releases() == 0
    }

    fn releases(&self) -> usize {
        self.next_round.len() + self.round.len()
    }

    /// Says what is due, once this tick's actors have been closed. Releases also wait until the client
    /// `is_caught_up`: it has joined, and knows what became of all that a lost link brought.
    pub(super) fn run(
        &mut self,
        view: &TickView<'_>,
        (party, sender): (PartyId, &Sender),
        is_caught_up: bool,
        link: &mut Link,
    ) -> Result<(), LeaveReason> {
        // A correct client counts a level against its limit until it is released.
        if self.releases() > view.limits.levels {
            return Err(LeaveReason::violation("more levels dropped than a client can have"));
        }
        self.asks.send(link)?;
        self.destroyed.retain(|&level, due| {
            if !view.roster.levels().has(party, level) {
                return false;
            }
            let gone = view.levels.gone(level)[due.clone()].iter().copied();
            let settled = gone.take_while(|&actor| !sender.is_leaving(actor));
            due.start += name_in_batches(link, settled, |actors| {
                ToClient::Level(LevelNotice::Destroyed { level: level.get(), actors })
            });
            due.start < due.end
        });
        self.name_torn_off(sender, link)?;
        if is_caught_up { self.release(sender, link) } else { Ok(()) }
    }

    fn name_torn_off(&mut self, sender: &Sender, link: &mut Link) -> Result<(), LeaveReason> {
        let is_leaving = |&(_, actor): &(LevelId, ActorId)| sender.is_leaving(actor);
        self.torn_off.extend(self.newly_torn_off.drain(..).filter(is_leaving));
        self.torn_off.extract_if(.., |torn_off| !is_leaving(torn_off)).try_for_each(
            |(level, actor)| say(link, LevelNotice::TornOff { level: level.get(), actor }),
        )
    }

    fn release(&mut self, sender: &Sender, link: &mut Link) -> Result<(), LeaveReason> {
        if self.round.is_empty() && !self.next_round.is_empty() {
            self.round = std::mem::take(&mut self.next_round);
            self.awaited = sender.departures().map(|(actor, _)| actor).collect();
        }
        self.awaited.retain(|&actor| sender.is_leaving(actor));
        if !self.awaited.is_empty() {
            return Ok(());
        }
        self.round.drain(..).try_for_each(|name| say(link, LevelNotice::Released { name }))
    }
}

fn say(link: &mut Link, notice: LevelNotice) -> Result<(), LeaveReason> {
    let is_full = link.is_open() && push_control(link, &ToClient::Level(notice)).is_err();
    if is_full { Err(LeaveReason::TooSlow) } else { Ok(()) }
}
