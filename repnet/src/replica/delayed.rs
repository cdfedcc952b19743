//! Keeps spawns, removals and multicasts until their actor is drawn at their tick.
//!
//! It stands between the [gate](super::gate) and the queue. Events of different actors overtake each
//! other here, so that nothing predicted waits for what is drawn in the past. [`Key`]s keep the orders
//! that the game is promised, and whatever the session has to say first empties all of it.

use super::borrowings::Borrowings;
use super::copies::Copies;
use crate::Event;
use crate::queue::Queued;
use crate::session::LevelStep;
use crate::store::{Actors, Life, Store};
use crate::time::drawn_moment;
use repnet_netcore::{ActorId, ActorIndex, Tick};
use repnet_rpc::Target;
use repnet_timeline::{Cues, Moment};
use std::vec::Drain;

/// What an event that waits can hold up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Key {
    /// All that is said of an actor follows its spawn, and its return follows its removal.
    Presence(ActorId),
    /// A removal follows the actor's calls.
    Calls(ActorId),
    /// A reply, and a call that waits for its references, may name any new actor.
    AnySpawn,
    Lane(&'static str),
    /// A reply does not say which lane it came on, so it keeps its place in all.
    AnyLane,
    Reply,
}

#[derive(Debug, Default)]
pub(super) struct DelayedEvents {
    cues: Cues<Key, Queued>,
    /// While this is false it is empty, and events go straight to the queue.
    is_taking: bool,
}

impl DelayedEvents {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.cues.len()
    }

    #[inline]
    pub(super) fn is_taking(&self) -> bool {
        self.is_taking
    }

    pub(super) fn start(&mut self) {
        self.is_taking = true;
    }

    /// Gives all that waits, and takes no more until the next start.
    pub(super) fn stop(&mut self) -> impl Iterator<Item = Queued> {
        self.is_taking = false;
        self.cues.take_all()
    }

    pub(super) fn push_event(&mut self, event: Event) {
        let presence = event.subject().map(Key::Presence);
        self.cues.push(Queued::Event(event), None, presence, []);
    }

    /// Takes an item of `tick`, or gives back one that has to follow all.
    #[inline(never)]
    pub(super) fn push(&mut self, actors: &Actors, item: Queued, tick: Tick) -> Option<Queued> {
        use Key::*;
        let id = |row: ActorIndex| actors[row].id;
        match item {
            Queued::Spawned(row) => {
                self.cues.push(item, Some(tick), [Presence(id(row))], [Presence(id(row)), AnySpawn])
            }
            Queued::Removed(row, _) | Queued::Parting(row) => {
                let id = id(row);
                let calls = matches!(item, Queued::Removed(..)).then_some(Calls(id));
                self.cues.push(
                    item,
                    Some(tick),
                    calls.into_iter().chain([Presence(id)]),
                    [Presence(id)],
                )
            }
            Queued::Settle(row) => self.cues.push(item, None, [Presence(id(row))], []),
            Queued::Level(LevelStep::Adopt(_, id)) => {
                self.cues.push(item, None, [Presence(id)], [])
            }
            Queued::Level(LevelStep::Begin(_)) => self.cues.push(item, None, [], []),
            Queued::Call(ref call, _, made) => {
                let (declared, actor) = (call.declaration(), call.actor());
                let lane = declared.reliable.then_some(Lane(declared.lane));
                let spawns = declared.waits_for_references.then_some(AnySpawn);
                let follows = [actor.map(Presence), lane, lane.and(Some(Reply)), spawns];
                let holds = [actor.map(Calls), lane, lane.and(Some(AnyLane))];
                let tick = (declared.target == Target::Multicast).then_some(made.min(tick));
                self.cues.push(
                    item,
                    tick,
                    follows.into_iter().flatten(),
                    holds.into_iter().flatten(),
                )
            }
            Queued::Answer(ref outcome, _) => {
                let actor = outcome.actor();
                let follows = actor.map(Presence).into_iter().chain([AnySpawn, AnyLane, Reply]);
                self.cues.push(item, None, follows, actor.map(Calls).into_iter().chain([Reply]))
            }
            Queued::Event(event) if event.subject().is_some() => self.push_event(event),
            _ => return Some(item),
        }
        None
    }

    pub(super) fn take_due(&mut self, view: View<'_>) -> Drain<'_, Queued> {
        self.cues.take_due(move |item| view.moment_of(item))
    }
}

/// What is on screen in a frame.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub(super) store: &'a Store,
    pub(super) copies: &'a Copies,
    pub(super) borrowings: &'a Borrowings,
    pub(super) render_time: Moment,
}

impl View<'_> {
    /// `None` if the item's actor is not drawn in the past.
    fn moment_of(self, item: &Queued) -> Option<Moment> {
        let actor = match *item {
            Queued::Spawned(row) | Queued::Removed(row, _) | Queued::Parting(row) => Some(row),
            Queued::Call(ref call, ..) => call.actor().and_then(|id| self.store.actors.find(id)),
            _ => None,
        };
        let Some(actor) = actor else { return Some(self.render_time) };
        // One that has had no update is a step's own spawn, or placed and stale.
        let facts = self.copies.received(actor)?.facts;
        let is_borrowed = self.store.catalog.loan_keys(actor).any(|key| self.borrowings.holds(key));
        if facts.is_predicted() || is_borrowed || self.store.actors[actor].life() == Life::Parting {
            return None;
        }
        let drawn = drawn_moment(&self.store.columns, actor, self.render_time);
        // What a player owns and does not see move, such as its inventory, goes with its pawn.
        drawn.or((!facts.is_owner()).then_some(self.render_time))
    }
}
