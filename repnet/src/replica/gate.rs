//! Keeps the events of actors and calls in their place among those of the session.
//!
//! State is applied as it comes, and can overtake the control lane. But each packet says how many
//! [fences](crate::session::ToClient::is_fence) were sent before it, so its events can wait here
//! until the session has passed them. What belongs to a map also waits for the join on it.
//!
//! ```text
//!  server:  state A │ Map │ call B, state C │ Joined │ call D     fences: A 0, B and C 1, D 2
//!  game:    A, LoadMap, (loads), Joined, B, C, D                  however they arrive
//! ```
//!
//! Whatever comes behind an event that waits, waits too, but for the spawn of a join's controller.
//! What has passed can wait once more, [for the render time](super::delayed).

use super::borrowings::Borrowings;
use super::copies::Copies;
use super::delayed::{DelayedEvents, View};
use crate::Event;
use crate::context::Context;
use crate::queue::Queued;
use crate::session::Visibility;
use crate::store::{Actors, Life, Transition};
use foldhash::HashSet;
use repnet_netcore::{ActorId, Tick};
use repnet_reppropagate::Removal;
use repnet_reppropagate::loan::LoanChange;
use repnet_timeline::Moment;
use std::collections::VecDeque;

#[derive(Debug)]
struct Held {
    item: Queued,
    /// Of the packet that brought it.
    tick: Tick,
    fences: u32,
}

#[derive(Debug)]
pub(super) struct Gate {
    held: VecDeque<Held>,
    /// Whether all of the below lets everything through, as it nearly always does.
    is_open: bool,
    visibility: Visibility,
    /// The most fences that a packet of this link has counted, and how many the session has passed.
    announced: u32,
    passed: u32,
    packet_tick: Tick,
    /// The actors whose tear-off belongs to an earlier map, and has yet to reach the game.
    left_behind: HashSet<ActorId>,
    delayed: DelayedEvents,
}

impl Gate {
    pub(super) fn new(visibility: Visibility) -> Self {
        let (held, packet_tick, left_behind, delayed) = Default::default();
        let is_open = visibility == Visibility::Everything;
        Self {
            held,
            is_open,
            visibility,
            announced: 0,
            passed: 0,
            packet_tick,
            left_behind,
            delayed,
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.held.len() + self.delayed.len()
    }

    #[inline]
    pub(super) fn begin_packet(&mut self, tick: Tick, fences: u32) {
        (self.packet_tick, self.announced) = (tick, self.announced.max(fences));
        self.is_open &= self.announced <= self.passed;
    }

    pub(super) fn packet_tick(&self) -> Tick {
        self.packet_tick
    }

    /// Whether a call of this tick would have to wait for the game to load a map.
    #[inline]
    pub(super) fn awaits_load(&self, tick: Tick) -> bool {
        matches!(self.visibility, Visibility::EarlierMaps { first_tick } if tick >= first_tick)
            && self.announced <= self.passed
    }

    #[inline(always)]
    pub(super) fn push(&mut self, cx: &mut Context, copies: &Copies, item: Queued) {
        self.push_at(cx, copies, item, self.packet_tick);
    }

    /// For what happened before the packet's tick.
    #[inline(always)]
    pub(super) fn push_at(&mut self, cx: &mut Context, copies: &Copies, item: Queued, tick: Tick) {
        if self.is_open {
            return self.pass(cx, copies, item, tick);
        }
        self.held.push_back(Held { item, tick, fences: self.announced });
        if self.held.len() == 1 {
            self.release(cx, copies);
        }
    }

    /// For an event that concerns no actor's coming or going.
    #[inline]
    pub(super) fn push_event(&mut self, queue: &mut crate::queue::EventQueue, event: Event) {
        let is_clear = self.held.is_empty() && self.announced <= self.passed;
        if self.is_open || (is_clear && self.visibility != Visibility::Nothing) {
            match self.delayed.is_taking() {
                true => self.delayed.push_event(event),
                false => queue.push_event(event),
            }
        } else {
            self.held.push_back(Held {
                item: Queued::Event(event),
                tick: self.packet_tick,
                fences: self.announced,
            });
        }
    }

    #[inline(always)]
    fn pass(&mut self, cx: &mut Context, copies: &Copies, item: Queued, tick: Tick) {
        if !self.delayed.is_taking() {
            return deliver(cx, copies, item);
        }
        // A call may have waited in its lane for a packet that overtook the last one.
        let tick = if matches!(item, Queued::Call(..)) { cx.tick } else { tick };
        if let Some(last) = self.delayed.push(&cx.store.actors, item, tick) {
            self.stop_delaying(cx, copies);
            deliver(cx, copies, last);
        }
    }

    /// Has what passes from now on wait for the render time, unless the game is between maps.
    pub(super) fn start_delaying(&mut self) {
        if self.visibility == Visibility::Everything {
            self.delayed.start();
        }
    }

    #[inline]
    pub(super) fn delayed(&self) -> &DelayedEvents {
        &self.delayed
    }

    pub(super) fn stop_delaying(&mut self, cx: &mut Context, copies: &Copies) {
        self.delayed.stop().for_each(|item| deliver(cx, copies, item));
    }

    /// Lets through what a render time has reached.
    pub(super) fn release_drawn(
        &mut self,
        cx: &mut Context,
        (copies, borrowings): (&Copies, &Borrowings),
        render_time: Moment,
    ) {
        let due = self.delayed.take_due(View { store: &cx.store, copies, borrowings, render_time });
        due.for_each(|item| deliver(cx, copies, item));
    }

    /// Lets through what the session's progress allows.
    pub(super) fn follow(
        &mut self,
        cx: &mut Context,
        copies: &Copies,
        visibility: Visibility,
        passed: u32,
    ) {
        (self.visibility, self.passed) = (visibility, passed);
        self.release(cx, copies);
        if self.held.is_empty() {
            self.held = VecDeque::new();
        }
        self.is_open = self.held.is_empty()
            && visibility == Visibility::Everything
            && self.announced <= passed;
        // The server lets a client join only once those have arrived.
        if self.is_open {
            self.left_behind = HashSet::default();
        }
    }

    fn release(&mut self, cx: &mut Context, copies: &Copies) {
        while self.held.front().is_some_and(|first| self.admits(&cx.store.actors, first)) {
            self.release_first(cx, copies);
        }
    }

    /// Lets a controller's spawn pass all that waits. It may have come behind a later fence than
    /// its join's, and the game must find it as it hears of the join.
    pub(super) fn release_spawn(&mut self, cx: &mut Context, copies: &Copies, actor: ActorId) {
        let actors = &cx.store.actors;
        let is_its = |held: &Held| match held.item {
            Queued::Spawned(row) | Queued::Removed(row, _) => actors[row].id == actor,
            _ => false,
        };
        // If a removal comes first, the game still has the controller from before.
        let first = self.held.iter().position(is_its);
        let spawn = first.filter(|&at| matches!(self.held[at].item, Queued::Spawned(_)));
        if let Some(held) = spawn.and_then(|at| self.held.remove(at)) {
            deliver(cx, copies, held.item);
        }
    }

    fn release_first(&mut self, cx: &mut Context, copies: &Copies) {
        let Some(Held { item, tick, .. }) = self.held.pop_front() else { return };
        let torn_off =
            torn_off(&cx.store.actors, &item).filter(|actor| self.left_behind.remove(actor));
        self.pass(cx, copies, item, tick);
        if let Some(actor) = torn_off {
            self.pass(cx, copies, Queued::LeaveBehind(actor), tick);
        }
    }

    fn admits(&self, actors: &Actors, held: &Held) -> bool {
        held.fences <= self.passed
            && match (self.visibility, &held.item) {
                (Visibility::Nothing, _) => false,
                (Visibility::Everything, _) => true,
                (
                    Visibility::EarlierMaps { first_tick },
                    Queued::Call(_, _, tick) | Queued::Answer(_, tick),
                ) => *tick < first_tick,
                (
                    Visibility::EarlierMaps { first_tick },
                    Queued::Spawned(_) | Queued::Event(Event::SpawnConfirmed(_)),
                ) => held.tick < first_tick,
                (_, item) => {
                    torn_off(actors, item).is_none_or(|actor| self.left_behind.contains(&actor))
                }
            }
    }

    /// Notes which tear-offs are of the maps before the one whose fence is number `fence`: those
    /// that were on their way as it was named, and those that had arrived.
    pub(super) fn begin_map(&mut self, actors: &Actors, fence: u32, on_their_way: &[ActorId]) {
        let earlier = self.held.iter().take_while(|held| held.fences < fence);
        let arrived = earlier.filter_map(|held| torn_off(actors, &held.item));
        self.left_behind = arrived.chain(on_their_way.iter().copied()).collect();
        self.is_open = false;
    }

    /// What waits goes on waiting, for the join on the next link, which counts its fences anew.
    pub(super) fn lose_link(&mut self) {
        for held in &mut self.held {
            // Only the fence that was lost could say which map this tear-off is of. So it ends as
            // one does that is itself lost with a link.
            if let Queued::Removed(_, reason @ Removal::TornOff) = &mut held.item
                && held.fences > self.passed
            {
                *reason = Removal::Destroyed;
            }
            held.fences = 0;
        }
        (self.announced, self.passed) = (0, 0);
        (self.visibility, self.is_open) = (Visibility::Nothing, false);
    }

    pub(super) fn release_all(&mut self, cx: &mut Context, copies: &Copies) {
        while !self.held.is_empty() {
            self.release_first(cx, copies);
        }
    }

    /// Drops what waits for a join that will never come, but for the ends of actors, requests,
    /// loans and predicted spawns. Returns how many calls that was.
    pub(super) fn abandon(&mut self, cx: &mut Context, copies: &Copies) -> usize {
        // A leave waits here only behind the calls that the server made before it, which are owed.
        let is_leave = |held: &Held| matches!(held.item, Queued::Event(Event::Left(_)));
        let owed = self.held.iter().rposition(is_leave).map_or(0, |last| last + 1);
        (0..owed).for_each(|_| self.release_first(cx, copies));
        let calls = self.held.iter().filter(|held| matches!(held.item, Queued::Call(..))).count();
        let mut unheard_of = HashSet::default();
        self.held.retain(|held| match &held.item {
            Queued::Event(Event::Loan(loan)) => {
                let key = (loan.actor, loan.component.id);
                unheard_of.extend(loan.is_first.then_some(key));
                loan.change == LoanChange::Ended && !unheard_of.remove(&key)
            }
            Queued::Event(Event::SpawnConfirmed(_) | Event::SpawnRejected(_)) => true,
            Queued::Event(_) => false,
            item => !matches!(item, Queued::Spawned(_) | Queued::Call(..)),
        });
        self.release_all(cx, copies);
        *self = Self::new(Visibility::Everything);
        calls
    }
}

fn torn_off(actors: &Actors, item: &Queued) -> Option<ActorId> {
    if let &Queued::Removed(actor, Removal::TornOff) = item { Some(actors[actor].id) } else { None }
}

/// A new actor is in sight as soon as its event is queued, unless the game has yet to poll a
/// removal of it, or has a copy that was torn off before a restore brought it back. It is then
/// revealed as its own event is polled.
#[inline(always)]
fn deliver(cx: &mut Context, copies: &Copies, item: Queued) {
    if let Queued::Spawned(actor) = item {
        let row = &cx.store.actors[actor];
        let is_alone =
            || !copies.has_removal(row.id) && cx.store.actors.find_live(row.id).is_none();
        if row.life() == Life::Arriving && is_alone() {
            cx.store.actors.advance(actor, Transition::Reveal);
        }
    }
    cx.queue.push(item);
}
