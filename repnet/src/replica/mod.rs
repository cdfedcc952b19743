//! What a client, or a replay, keeps besides the actors.

mod applier;
mod borrowings;
mod changes;
mod copies;
mod delayed;
mod gate;
mod levels;
mod own_links;
mod set_up;
mod tap;

#[cfg(feature = "replay")]
pub(crate) use applier::Applier;
pub(crate) use applier::Manner;
pub(crate) use tap::News;
#[cfg(feature = "replay")]
pub(crate) use tap::{ActorNews, Edit, EditKind, Note};

use crate::context::{Context, Counterpart};
use crate::queue::{Origin, Queued};
use crate::session::{
    LevelNotice, LevelStep, Manifests, MapNotice, ResumeNotice, Session, SessionEffect, ToClient,
};
use crate::store::{
    Actors, ColumnId, Events, Home, Life, Linker, Links, PlayerState, Possession, Store, Transition,
};
use crate::time::{Handovers, ReplicaTime, SpawnLog, Writing};
use crate::{ClockJumped, Error, Event, Level, LevelId, LoadMap, SeatId, Spawned};
use borrowings::Borrowings;
use changes::Changes;
use copies::{Channel, Copies, Placement, Received};
use gate::Gate;
use levels::{InLevel, Levels};
use own_links::OwnLinks;
use repnet_netcore::memory::{Peak, TRIM_TICKS};
use repnet_netcore::{ActorId, ActorIndex, ActorOrigin, DecodeError, PlayerId, Role, Tick, sorted};
use repnet_reppropagate::{Intake, Receiver, ReceiverConfig, Removal};
use repnet_rpc::{
    CallError, CallSite, CallTable, DropCounts, DropReason, Incoming, Outgoing, Route,
};
use repnet_timeline::Settled;
use set_up::SetUps;
use std::time::Duration;
use tap::Tap;

/// Reliable calls wait in their lanes while this many events wait for a join, or `Limits::events`
/// if that is more.
const HELD_EVENTS: usize = 1 << 16;
/// State cannot wait, since the join may depend on it, and may make this many times as many.
const HELD_STATE_FACTOR: usize = 64;

pub(crate) struct Replica {
    session: Session,
    /// What the last link has brought, apart from the game's copies.
    receiver: Receiver,
    borrowings: Borrowings,
    copies: Copies,
    gate: Gate,
    levels: Levels,
    changes: Changes,
    set_ups: SetUps,
    own_links: OwnLinks,
    time: ReplicaTime,
    tap: Tap,
    /// The calls that go out with the next send.
    posted: Vec<Outgoing>,
    posted_peak: Peak,
    /// Reliable calls that the server has yet to take.
    queued_bytes: usize,
    drops: DropCounts,
    receives: u64,
    last_local_id: u64,
}

impl Replica {
    pub(crate) fn new(cx: &Context, mut session: Session) -> Self {
        session.levels_mut().set_limit(cx.limits.levels);
        Self {
            gate: Gate::new(session.visibility()),
            session,
            receiver: new_receiver(cx, None),
            borrowings: Borrowings::new(cx.limits.nesting),
            copies: Copies::default(),
            levels: Levels::default(),
            changes: Changes::new(cx.store.catalog.components.len()),
            set_ups: SetUps::default(),
            own_links: OwnLinks { max_chain: cx.limits.chain },
            time: ReplicaTime::new(cx.rate()),
            tap: Tap::default(),
            posted: Vec::new(),
            posted_peak: Peak::default(),
            queued_bytes: 0,
            drops: DropCounts::default(),
            receives: 0,
            last_local_id: 0,
        }
    }

    #[inline]
    pub(crate) fn session(&self) -> &Session {
        &self.session
    }

    pub(crate) fn time(&self) -> &ReplicaTime {
        &self.time
    }

    #[inline]
    pub(crate) fn time_mut(&mut self) -> &mut ReplicaTime {
        &mut self.time
    }

    pub(crate) fn receiver(&self) -> &Receiver {
        &self.receiver
    }

    pub(crate) fn receiver_mut(&mut self) -> &mut Receiver {
        &mut self.receiver
    }

    #[inline]
    pub(crate) fn receiver_and_drops(&mut self) -> (&Receiver, &mut DropCounts) {
        (&self.receiver, &mut self.drops)
    }

    pub(crate) fn borrowings(&self) -> &Borrowings {
        &self.borrowings
    }

    #[inline]
    pub(crate) fn borrowings_mut(&mut self) -> &mut Borrowings {
        &mut self.borrowings
    }

    #[inline]
    pub(crate) fn tap_mut(&mut self) -> &mut Tap {
        &mut self.tap
    }

    /// The notes that make all that has been received so far, for a recording to start from.
    #[cfg(feature = "replay")]
    pub(crate) fn notes_of_all(&self, cx: &Context) -> impl Iterator<Item = Note> {
        let store = &cx.store;
        let held = [Channel::Open, Channel::Orphaned].map(|channel| self.copies.with(channel));
        let actors = held.into_iter().flatten().filter_map(move |row| {
            let is_borrowed = |id| Writing::has(&store.columns, row, id);
            ActorNews::of_last_received(store, row, &self.receiver, is_borrowed)
        });
        // One that is gone from a level is in both lists, and the first counts.
        let in_levels =
            self.levels.destroyed().map(|(level, actor)| News::Gone(Some(level), actor));
        let news = std::iter::once(News::Map(self.session.map().clone()))
            .chain(self.levels.all().cloned().map(News::LevelLoaded))
            .chain(in_levels)
            .chain(self.copies.destroyed().into_iter().map(|actor| News::Gone(None, actor)))
            .chain(actors.map(News::Update));
        news.map(|news| Note { tick: cx.tick, news })
    }

    pub(crate) fn drops(&self) -> &DropCounts {
        &self.drops
    }

    #[inline]
    pub(crate) fn drops_mut(&mut self) -> &mut DropCounts {
        &mut self.drops
    }

    pub(crate) fn table_entries(&self) -> usize {
        let received =
            if self.session.is_link_closed() { 0 } else { self.receiver.table_entries() };
        let state = received + self.borrowings.len();
        let levels = self.levels.table_entries() + self.session.levels().table_entries();
        levels + self.gate.len() + self.copies.table_entries() + self.time.table_entries() + state
    }

    // Receiving.

    /// Forgets the baselines of the last link, in both directions. It is called again once the server
    /// has said which `revision` the two speak.
    pub(crate) fn begin_link(&mut self, cx: &Context, revision: Option<u32>) {
        self.receiver = new_receiver(cx, revision);
        self.borrowings.begin_link(revision);
    }

    #[inline]
    pub(crate) fn begin_receive(&mut self, cx: &mut Context) {
        self.receives += 1;
        self.changes.clear();
        self.end_set_ups(&mut cx.store);
        if cx.events_at_render_time && self.time.render_time(cx.tick).is_some() {
            self.gate.start_delaying();
        }
        if self.receives.is_multiple_of(TRIM_TICKS) {
            Handovers::trim(&mut cx.store.columns, self.time.frame(cx.tick).now);
            self.copies.trim(cx.store.trim());
            self.changes.trim();
            cx.queue.trim();
            if let Some(trim) = self.posted_peak.end_period(size_of_val(&self.posted[..])) {
                trim.vec(&mut self.posted);
            }
        }
    }

    #[inline]
    fn end_set_ups(&mut self, store: &mut Store) {
        self.set_ups.restore_all(store, |actor, component| {
            self.changes.list(component, self.copies.row_count()).push(actor)
        });
    }

    /// Notes a packet's stamp, before its sections and whatever its lanes complete.
    #[inline]
    pub(crate) fn begin_packet(
        &mut self,
        cx: &mut Context,
        tick: Tick,
        fences: u32,
    ) -> Result<(), DecodeError> {
        cx.tick = cx.tick.max(tick);
        self.time.observe(tick);
        self.gate.begin_packet(tick, fences);
        if self.gate.delayed().len() >= cx.limits.events {
            self.gate.stop_delaying(cx, &self.copies);
        }
        if self.gate.len() > held_limit(cx).saturating_mul(HELD_STATE_FACTOR) {
            return Err(DecodeError::Invalid("amount of state before the join"));
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn applier<'a>(&'a mut self, cx: &'a mut Context) -> applier::Applier<'a> {
        self.receiver_and_applier(cx).1
    }

    #[inline]
    fn receiver_and_applier<'a>(
        &'a mut self,
        cx: &'a mut Context,
    ) -> (&'a mut Receiver, applier::Applier<'a>) {
        let Self { receiver, copies, gate, changes, time, borrowings, tap, .. } = self;
        (
            receiver,
            applier::Applier {
                cx,
                copies,
                gate,
                changes,
                time,
                borrowings,
                tap,
                first_manner: Manner::Spawn,
                is_tied: false,
                was_ahead: None,
            },
        )
    }

    #[inline]
    pub(crate) fn read_state(
        &mut self,
        cx: &mut Context,
        tick: Tick,
        chunk: &[u8],
    ) -> Result<Intake, DecodeError> {
        let (receiver, mut applier) = self.receiver_and_applier(cx);
        receiver.read(tick, chunk, &mut applier)
    }

    /// Whether to take another reliable call, which tells the server that it will run.
    #[inline]
    pub(crate) fn takes_calls(&self, cx: &Context) -> bool {
        self.session.is_admitted() && !cx.queue.is_full() && self.gate.len() < held_limit(cx)
    }

    #[inline(always)]
    pub(crate) fn receive_call(&mut self, cx: &mut Context, call: Incoming) {
        let tick = call.tick();
        // It would be long out of date by the join.
        if self.gate.awaits_load(tick) && !call.declaration().reliable {
            return self.drops.add(DropReason::NotJoined);
        }
        self.gate.push(cx, &self.copies, Queued::Call(call, Origin::Server, tick));
    }

    /// Passes on the outcome that the server's answer of this tick has made, unless it was late.
    pub(crate) fn receive_answer(&mut self, cx: &mut Context, tick: Tick) {
        while let Some(outcome) = cx.requests.poll_outcome() {
            self.gate.push(cx, &self.copies, Queued::Answer(outcome, tick));
        }
    }

    /// Ends a receive. There is a round trip while the link is open.
    pub(crate) fn advance_clock(&mut self, cx: &mut Context, round_trip: Option<Duration>) {
        // The server's rate comes with its first map.
        let round_trip = round_trip.filter(|_| *self.session.map() != Default::default());
        let jump = self.time.end_receive(cx.for_time(), round_trip);
        if let Some(jump) = jump.filter(|_| self.session.is_playing()) {
            self.gate.stop_delaying(cx, &self.copies);
            cx.queue.notify(Event::ClockJumped(ClockJumped { from: jump.from, to: jump.to }));
        }
        if cx.marks.predicts_spawns {
            // A controller comes with all that the steps of its tick did. That of a player who is
            // leaving falls behind.
            let seated = self.session.seats().occupants();
            let rows = seated.filter_map(|seated| cx.store.actors.find(seated.controller));
            if let Some(tick) = rows.filter_map(|row| Some(self.received(row)?.tick)).max() {
                self.settle_steps(cx, tick);
            }
        }
        self.release_drawn(cx);
    }

    /// Queues the events that have waited for this frame, or all if there is nothing to wait for.
    #[inline]
    pub(crate) fn release_drawn(&mut self, cx: &mut Context) {
        if self.gate.delayed().is_taking() {
            match self.time.render_time(cx.tick).filter(|_| cx.events_at_render_time) {
                Some(now) => self.gate.release_drawn(cx, (&self.copies, &self.borrowings), now),
                None => self.gate.stop_delaying(cx, &self.copies),
            }
        }
    }

    /// Takes back the spawns and destroys, up to a tick, that the server has not matched.
    fn settle_steps(&mut self, cx: &mut Context, tick: Tick) {
        for (id, settled) in self.time.predicted_mut().settle(&mut cx.store.actors, tick) {
            let (Settled::Unmatched(tick), Some(actor)) = (settled, self.time.predicted().row(id))
            else {
                // It is back, and a reference that came meanwhile did not resolve.
                cx.queue.tell_holders(cx.store.review_references(id));
                continue;
            };
            let Store { actors, columns, .. } = &cx.store;
            let has_lived = self.session.seats().occupants().any(|seated| {
                let log = actors.find(seated.controller).and_then(|it| columns.get::<SpawnLog>(it));
                log.is_some_and(|log| log.has(seated.player, tick, id))
            });
            self.applier(cx).end_unmatched(actor, has_lived);
        }
    }

    // The session.

    /// The one way to change the session, so that its effects are always carried out.
    #[inline]
    pub(crate) fn edit_session<R>(
        &mut self,
        cx: &mut Context,
        edit: impl FnOnce(&mut Session) -> R,
    ) -> R {
        let fences = self.session.fences();
        let result = edit(&mut self.session);
        self.carry_out_all(cx, fences);
        result
    }

    /// The session had passed so many `fences` before it was changed.
    #[inline]
    fn carry_out_all(&mut self, cx: &mut Context, fences: u32) {
        let mut has_moved = fences != self.session.fences();
        while let Some(effect) = self.session.poll_effect() {
            self.carry_out(cx, effect);
            has_moved = true;
        }
        if has_moved {
            self.follow_session(cx);
        }
    }

    fn follow_session(&mut self, cx: &mut Context) {
        self.gate.follow(cx, &self.copies, self.session.visibility(), self.session.fences());
    }

    pub(crate) fn hear(
        &mut self,
        cx: &mut Context,
        message: ToClient,
        ours: &Manifests,
    ) -> Result<(), DecodeError> {
        match message {
            _ if self.session.has_ended() => Ok(()),
            ToClient::Destroyed(actors) => {
                let placed = actors.iter().filter(|id| id.origin() == ActorOrigin::Placed);
                placed.for_each(|&id| self.tap.note(cx.tick, || News::Gone(None, id)));
                actors.into_iter().try_for_each(|id| self.applier(cx).destroyed(id))
            }
            ToClient::Resume(ResumeNotice::CaughtUp) => {
                let orphans = self.copies.take_orphans();
                orphans.for_each(|orphan| self.applier(cx).close(orphan, Removal::OutOfRelevancy));
                Ok(())
            }
            ToClient::Level(LevelNotice::Destroyed { level, actors }) => {
                let level = self.loaded_level(level)?;
                actors.into_iter().try_for_each(|id| self.destroyed_in(cx, level, id))
            }
            ToClient::Level(LevelNotice::TornOff { level, actor }) => {
                self.queue_level_step(cx, LevelStep::Adopt(self.loaded_level(level)?, actor));
                Ok(())
            }
            message => self.edit_session(cx, |session| session.hear(message, ours)),
        }
    }

    /// Passes every fence that can be passed. A join waits until its controller is here.
    #[inline]
    pub(crate) fn pass_fences(&mut self, cx: &mut Context) {
        loop {
            let fences = self.session.fences();
            let is_here = |controller| self.receiver.state_tick(controller).is_some();
            let has_advanced = self.session.advance(is_here);
            self.carry_out_all(cx, fences);
            if !has_advanced {
                break;
            }
            for seated in self.session.seats().occupants().filter(|_| self.session.is_playing()) {
                self.gate.release_spawn(cx, &self.copies, seated.controller);
            }
        }
    }

    fn carry_out(&mut self, cx: &mut Context, effect: SessionEffect) {
        if !matches!(effect, SessionEffect::Level(_)) {
            self.gate.stop_delaying(cx, &self.copies);
        }
        match effect {
            SessionEffect::Tell(event) => cx.queue.push_event(event),
            SessionEffect::Unseat { left, follows_calls } => {
                let seat = left.seat();
                for item in [Queued::Event(Event::Left(left)), Queued::Unseat(seat)] {
                    if follows_calls {
                        self.gate.push(cx, &self.copies, item)
                    } else {
                        cx.queue.push(item)
                    }
                }
            }
            SessionEffect::Map { notice, is_new } => {
                cx.ticks_per_second = notice.ticks_per_second.max(1);
                if is_new {
                    self.begin_map(cx, notice);
                }
            }
            SessionEffect::Level(step) => self.queue_level_step(cx, step),
            // The new link names those that are still gone.
            SessionEffect::Restored => {
                self.copies.reset_destroyed(&[]);
                self.levels.reset_destroyed();
            }
            SessionEffect::Dismissed => self.gate.release_all(cx, &self.copies),
            SessionEffect::LinkLost => {
                self.gate.lose_link();
                self.posted.clear();
                cx.close_requests(Counterpart::Server);
                self.orphan_all(cx);
            }
            SessionEffect::Ended => {
                cx.close_requests(Counterpart::Server);
                self.remove_all(cx);
            }
        }
    }

    fn begin_map(&mut self, cx: &mut Context, notice: MapNotice) {
        self.tap.note(notice.first_tick, || News::Map(notice.map.clone()));
        self.copies.reset_destroyed(&[]);
        self.levels.reset_destroyed();
        notice.ending.iter().for_each(|&actor| self.copies.await_end(actor));
        self.gate.begin_map(&cx.store.actors, self.session.fences(), &notice.ending);
        // What has come of the map before goes first.
        self.follow_session(cx);
        cx.queue.begin_map(notice.map.name);
    }

    /// Keeps what the lost link brought, until the next one says what became of it.
    fn orphan_all(&mut self, cx: &mut Context) {
        self.time.lose_link(&mut cx.store, &cx.marks);
        for (actor, reason) in self.copies.take_partings() {
            self.applier(cx).close(actor, reason);
        }
        for actor in self.copies.with(Channel::Open) {
            self.copies.orphan(cx.store.actors[actor].id, actor);
        }
        for actor in self.copies.with(Channel::Awaited) {
            self.applier(cx).close(actor, Removal::Destroyed);
        }
    }

    /// Removes every actor of the server's, after the leave events that are queued.
    fn remove_all(&mut self, cx: &mut Context) {
        self.orphan_all(cx);
        self.settle_steps(cx, Tick::new(u64::MAX));
        let controllers = self.session.seats().occupants().map(|seated| Some(seated.controller));
        let controllers = Vec::from_iter(controllers);
        for actor in self.copies.take_orphans() {
            let store = &cx.store;
            let is_of_player = store.columns.get::<PlayerState>(actor).is_some()
                || store.possession(actor).controller.is_some();
            let goes_with_player = controllers.contains(&Some(store.actors[actor].id))
                || (is_of_player && controllers.contains(&store.links(actor).owner));
            let reason =
                if goes_with_player { Removal::Destroyed } else { Removal::OutOfRelevancy };
            self.applier(cx).close(actor, reason);
        }
        let calls = self.gate.abandon(cx, &self.copies);
        (0..calls).for_each(|_| self.drops.add(DropReason::NotJoined));
    }

    /// Forgets what belongs to the time that a seek leaves. `gone` are the placed actors that have
    /// been destroyed at the time that it goes to.
    #[cfg(feature = "replay")]
    pub(crate) fn begin_seek(&mut self, cx: &mut Context, gone: &[ActorId]) {
        self.gate.stop_delaying(cx, &self.copies);
        self.copies.reset_destroyed(gone);
        self.levels.reset_destroyed();
        self.drop_torn_off(cx);
        cx.queue.cancel_tear_offs();
    }

    // Steps that the game's polling takes.

    pub(crate) fn show_spawn(&mut self, store: &mut Store, actor: ActorIndex) {
        self.end_set_ups(store);
        if store.actors[actor].life() != Life::Replicated {
            store.actors.advance(actor, Transition::Reveal);
        }
    }

    /// Removes the game's own copy of an actor that was torn off, and that a restore has brought back.
    /// The spawn of its new row comes next.
    #[cold]
    pub(crate) fn show_return(&mut self, cx: &mut Context, own: ActorIndex, new: ActorIndex) {
        self.linker(&mut cx.store).destroy(&[own]);
        cx.store.actors.set_leaving(Some(own));
        cx.queue.push_front(Queued::Spawned(new));
        cx.queue.push_front(Queued::Free(own));
    }

    pub(crate) fn show_parting(&mut self, cx: &mut Context, actor: ActorIndex) {
        self.end_set_ups(&mut cx.store);
        if cx.store.actors[actor].life() == Life::Replicated {
            cx.store.actors.advance(actor, Transition::Part);
        }
        // A step that hid it first told nobody.
        cx.queue.tell_holders(cx.store.review_references(cx.store.actors[actor].id));
    }

    /// Whether the server has taken a copy away, though the game may have yet to hear of that.
    pub(crate) fn is_ending(&self, id: ActorId, row: ActorIndex) -> bool {
        self.copies.is_ending(id, row)
    }

    /// Brings back, until the next poll, what tied changes have taken away and an event needs.
    #[inline]
    pub(crate) fn recall_partings(&self, cx: &mut Context, event: &Event) {
        let only = match event {
            // A player that is leaving can read what it owned, and the removals of that wait for its leave.
            Event::Left(_) => None,
            // A restore has undone such a leave. The controller's removal and its new spawn follow.
            Event::Resumed(resumed) => Some(resumed.controller()),
            Event::Joined(joined) => Some(joined.controller()),
            _ => return,
        };
        let rows =
            cx.store.actors.rows_from(0).filter(|(_, row)| only.is_none_or(|id| id == row.id));
        let parting = rows.filter(|(_, row)| row.life() == Life::Parting);
        for actor in Vec::from_iter(parting.map(|(actor, _)| actor)) {
            cx.store.actors.advance(actor, Transition::Reveal);
            cx.queue.push_front(Queued::Parting(actor));
        }
    }

    /// Carries out a removal. Returns the reason to give the game, unless it is no news there.
    pub(crate) fn show_removal(
        &mut self,
        cx: &mut Context,
        actor: ActorIndex,
        reason: Removal,
    ) -> Option<Removal> {
        self.end_set_ups(&mut cx.store);
        let actors = &mut cx.store.actors;
        let was_out_of_sight = actors[actor].life() == Life::Parting;
        if was_out_of_sight {
            actors.advance(actor, Transition::Reveal);
        }
        let (id, life, is_placed) =
            (actors[actor].id, actors[actor].life(), actors[actor].home == Home::Placed);
        let comes_again = self.copies.count_off_removal(id, actor);
        let news = (life == Life::Replicated).then_some(reason);
        // Even one that the game has not placed has to stay for the events that are queued behind.
        let stays = comes_again
            || match self.copies.channel(actor) {
                // A restore can bring one back whose spawn the game never gets.
                Channel::Idle => is_placed && life != Life::Arriving,
                Channel::Awaited | Channel::Open | Channel::Orphaned => true,
                Channel::Ended => false,
            };
        if stays {
            if life == Life::Replicated {
                actors.advance(actor, Transition::GoStale);
                actors.set_leaving(Some(actor));
            }
            if was_out_of_sight {
                cx.queue.tell_holders(cx.store.review_references(id));
            }
            return news;
        }
        self.copies.end(actor);
        match (life, reason) {
            // Its spawn waited for a join that never came.
            (Life::Arriving, _) => {
                self.free(cx, actor);
                None
            }
            (Life::Replicated, Removal::TornOff) => {
                actors.advance(actor, Transition::TearOff);
                actors.advance(actor, Transition::Close);
                if was_out_of_sight {
                    cx.queue.tell_holders(cx.store.review_references(id));
                }
                news
            }
            _ => {
                actors.advance(actor, Transition::Destroy);
                actors.set_leaving(Some(actor));
                cx.queue.push_front(Queued::Free(actor));
                news.or(Some(Removal::Destroyed))
            }
        }
    }

    pub(crate) fn free(&mut self, cx: &mut Context, actor: ActorIndex) {
        let actors = &mut cx.store.actors;
        self.copies.forget(actors[actor].id, actor);
        if actors[actor].life().is_going() {
            actors.advance(actor, Transition::Close);
        }
        cx.queue.tell_holders(cx.store.free(actor));
    }

    /// Asks the game to load a map, once it has seen the last of the earlier ones.
    pub(crate) fn show_map(&mut self, cx: &mut Context, name: Option<String>) {
        let mut removals = self.end_earlier_maps(&mut cx.store.actors);
        // A client that is resuming hears nothing of actors until it has.
        if !self.session.is_playing() {
            removals.drain(..).for_each(|removal| self.gate.push(cx, &self.copies, removal));
        }
        // The game hears of the map only after it has heard that these are over.
        removals
            .extend(self.levels.all().map(|level| Queued::Level(LevelStep::End(level.clone()))));
        if removals.is_empty() {
            // With this queued, holders hear of the torn-off actors only once the game has had it.
            // After a restore it can place the same ones again.
            if let Some(name) = name {
                cx.queue.push_front(Queued::Event(Event::LoadMap(LoadMap { name })));
            }
            self.drop_torn_off(cx);
            return self.session.begin_loading();
        }
        cx.queue.push_front(Queued::BeginMap(name));
        removals.into_iter().rev().for_each(|removal| cx.queue.push_front(removal));
    }

    /// Returns the removals of the placed actors of earlier maps that the server is not sending.
    fn end_earlier_maps(&mut self, actors: &mut Actors) -> Vec<Queued> {
        let rows = self.copies.unplace_all_but(self.session.visit());
        self.end_unplaced(actors, rows)
    }

    /// Returns the removals of those that are at rest. The server is still sending, or ending, the others.
    fn end_unplaced(&mut self, actors: &mut Actors, rows: Vec<ActorIndex>) -> Vec<Queued> {
        let mut removals = Vec::new();
        for row in rows {
            // One that carries over is an ordinary actor from now on.
            actors[row].home = Home::Spawned;
            let id = actors[row].id;
            if actors[row].life() == Life::Stale && self.copies.is_at_rest(id, row) {
                removals.push(Queued::Removed(row, self.copies.close(id, row, Removal::Destroyed)));
            }
        }
        removals
    }

    fn drop_torn_off(&mut self, cx: &mut Context) {
        let torn_off = cx
            .store
            .actors
            .live()
            .filter(|(_, row)| row.life() == Life::Unreplicated && row.home != Home::Machine);
        self.destroy_own(cx, &Vec::from_iter(torn_off.map(|(actor, _)| actor)));
    }

    /// Destroys a copy that has just been torn off, unless the game has.
    pub(crate) fn leave_behind(&mut self, cx: &mut Context, id: ActorId) {
        let own = cx
            .store
            .actors
            .find_live(id)
            .filter(|&row| cx.store.actors[row].life() == Life::Unreplicated);
        self.destroy_own(cx, own.as_slice());
    }

    // Levels.

    pub(crate) fn levels(&self) -> &Levels {
        &self.levels
    }

    fn loaded_level(&self, number: u64) -> Result<LevelId, DecodeError> {
        let found = self.session.levels().loaded().find(|level| level.get() == number);
        found.ok_or(DecodeError::Invalid("level: it is not loaded"))
    }

    /// Takes the server's word that an actor which is placed in a level no longer exists.
    pub(crate) fn destroyed_in(
        &mut self,
        cx: &mut Context,
        level: LevelId,
        id: ActorId,
    ) -> Result<(), DecodeError> {
        let was_known = self.copies.is_destroyed(id);
        self.applier(cx).destroyed(id)?;
        if !was_known && self.copies.is_destroyed(id) {
            self.levels.note_destroyed(level, id);
            self.tap.note(cx.tick, || News::Gone(Some(level), id));
        }
        Ok(())
    }

    pub(crate) fn queue_level_step(&mut self, cx: &mut Context, step: LevelStep) {
        if let LevelStep::End(level) = &step {
            self.copies.forget_destroyed(&self.levels.take_destroyed(level.id));
            self.levels.note_ending(level.id);
        }
        self.gate.push(cx, &self.copies, Queued::Level(step));
    }

    pub(crate) fn take_level_step(&mut self, cx: &mut Context, step: LevelStep) -> Option<Event> {
        match step {
            LevelStep::Begin(level) => {
                let is_new = self.session.begin_level(&level) && self.levels.show(&level);
                if is_new {
                    self.tap.note(cx.tick, || News::LevelLoaded(level.clone()));
                }
                return is_new.then_some(Event::LoadLevel(level));
            }
            LevelStep::End(level) => self.end_level(cx, level),
            LevelStep::Adopt(level, id) => {
                self.tap.note(cx.tick, || News::TornOffIn(level, id));
                let actor =
                    cx.store.actors.find_live(id).filter(|_| self.levels.get(level).is_some());
                actor
                    .into_iter()
                    .for_each(|actor| self.set_level(&mut cx.store, actor, Some(level)));
            }
        }
        None
    }

    /// Ends what is left of a level's actors, and then tells the game.
    fn end_level(&mut self, cx: &mut Context, level: Level) {
        self.session.levels_mut().end(&level);
        let Some(placed) = self.levels.hide(level.id) else { return };
        self.tap.note(cx.tick, || News::LevelUnloaded(level.id));
        let rows = Vec::from_iter(placed.iter().filter_map(|&id| self.copies.unplace(id)));
        // By id, since one that a restore has brought back is no longer placed.
        let live = placed.iter().filter_map(|&id| cx.store.actors.find_live(id));
        let is_torn_off = |&row: &ActorIndex| cx.store.actors[row].life() == Life::Unreplicated;
        let mut own = Vec::from_iter(live.filter(is_torn_off));
        own.extend(levels::own_actors(&cx.store, level.id));
        sorted::sort_in_place(&mut own, Ord::cmp);
        own.dedup();
        let removals = self.end_unplaced(&mut cx.store.actors, rows);
        cx.queue.push_front(Queued::Event(Event::UnloadLevel(level)));
        self.destroy_own(cx, &own);
        removals.into_iter().rev().for_each(|removal| cx.queue.push_front(removal));
    }

    pub(crate) fn finish_loading_level(&mut self, level: LevelId) {
        if let Some(level) = self.levels.finish(level) {
            self.session.levels_mut().finish(level);
        }
    }

    /// Puts an actor of the game's own in a level, or takes it out.
    pub(crate) fn set_level(&self, store: &mut Store, actor: ActorIndex, level: Option<LevelId>) {
        let tags = store.columns.ensure().1;
        match level {
            Some(level) => _ = tags.insert(actor, InLevel(level)),
            None => _ = tags.remove(actor),
        }
    }

    pub(crate) fn level_of(&self, store: &Store, actor: ActorIndex) -> Option<LevelId> {
        let placed = self.copies.placement(store.actors[actor].id).and_then(|placed| placed.level);
        placed.or(store.columns.get::<InLevel>(actor).map(|tag| tag.0))
    }

    // What the game does.

    pub(crate) fn add_seat(
        &mut self,
        cx: &Context,
        login_data: &[u8],
        token: Option<Vec<u8>>,
    ) -> Result<SeatId, Error> {
        self.session.add_seat(login_data, token, &cx.limits)
    }

    pub(crate) fn spawn_local<T: Send + 'static>(
        &mut self,
        store: &mut Store,
        kind: T,
    ) -> ActorIndex {
        self.last_local_id += 1;
        let (column, values) = store.columns.ensure();
        let actor =
            store.actors.add(Some(ActorId::local(self.last_local_id)), column, Home::Machine);
        values.insert(actor, kind);
        store.actors.advance(actor, Transition::RevealLocal);
        actor
    }

    /// Spawns an actor in a local player's step, or finds the one that an earlier run of it spawned.
    /// `None` if the server has answered that step already, or has too many to answer.
    pub(crate) fn spawn_predicted<T: Send + 'static>(
        &mut self,
        cx: &mut Context,
        (id, tick): (ActorId, Tick),
        kind: T,
    ) -> Option<ActorIndex> {
        // A server can send any id early, and one that the game has not been shown cannot be found.
        let is_sent = self.receiver.state_tick(id).is_some()
            || self.copies.is_orphan(id)
            || self.copies.has_removal(id);
        let (rate, store, set) = (cx.rate(), &mut cx.store, self.time.predicted_mut());
        let column = store.columns.ensure::<T>().0;
        let actor = match set.unconfirmed(id) {
            Some(actor) => actor,
            None if is_sent || store.actors.find(id).is_some() || set.is_settled(tick) => {
                return None;
            }
            None if !set.has_room_to_spawn(rate) => return None,
            None => {
                let actor = store.actors.add(Some(id), column, Home::Spawned);
                store.actors[actor].events = Events::All;
                store.actors.advance(actor, Transition::Reveal);
                self.copies.add(id, actor);
                cx.queue.push_event(Event::Spawned(Spawned { actor: id }));
                actor
            }
        };
        let earlier_kind = std::mem::replace(&mut store.actors[actor].kind, column);
        store.columns[earlier_kind].discard(actor);
        store.columns.ensure().1.insert(actor, kind);
        set.spawn(store, &cx.marks, actor, tick);
        Some(actor)
    }

    pub(crate) fn place<T: Send + 'static>(
        &mut self,
        cx: &mut Context,
        (level, name): (Option<LevelId>, &str),
        kind: T,
    ) -> Result<ActorIndex, Error> {
        let visit = self.session.placing_on();
        let id = visit.map.placed_id_in(level, name);
        if self.copies.placement(id).is_some() {
            return Err(Error::AlreadyPlaced { name: name.into() });
        }
        let (column, actors) = (cx.store.columns.ensure::<T>().0, &mut cx.store.actors);
        // The server's own copy may have come first, and the game must get that and not a twin.
        let is_usable = |&row: &ActorIndex| {
            actors[row].life().is_live()
                || matches!(actors[row].life(), Life::Arriving | Life::Parting)
        };
        let actor = self.copies.placed_row(id).filter(is_usable).unwrap_or_else(|| {
            let row = actors.add(Some(id), column, Home::Placed);
            actors[row].events = Events::All;
            self.copies.add(id, row);
            row
        });
        self.copies.place(id, Placement { visit, level, receives: self.receives });
        level.into_iter().for_each(|level| self.levels.note_placed(level, id));
        actors[actor].home = Home::Placed;
        if actors[actor].life() == Life::Arriving {
            actors.advance(actor, Transition::GoStale);
            cx.queue.tell_holders(cx.store.review_references(id));
        }
        if let Some(granted) = self.copies.granted(id) {
            self.set_ups.save(&mut cx.store, actor, granted, self.session.revision());
        }
        cx.store.columns.ensure().1.insert(actor, kind);
        self.component_given(&mut cx.store, actor, column);
        // The end of its level removes it. A removal of its own would be queued behind that.
        let is_ending = level.is_some_and(|level| self.levels.is_ending(level));
        if self.copies.is_destroyed(id) && !is_ending {
            self.applier(cx).close_destroyed(id);
            self.release_drawn(cx);
        }
        Ok(actor)
    }

    /// Lets the game change its own actors, and set up placed ones. `action` completes "a client cannot".
    pub(crate) fn begin_change(
        &mut self,
        store: &mut Store,
        actor: ActorIndex,
        action: &'static str,
    ) -> Result<(), Error> {
        let (id, life) = (store.actors[actor].id, store.actors[actor].life());
        let is_own = !life.is_replicated() || self.time.predicted().unconfirmed(id).is_some();
        if is_own || (life == Life::Stale && self.copies.is_at_rest(id, actor)) {
            return Ok(());
        }
        let is_just_placed =
            self.copies.placement(id).is_some_and(|placed| placed.receives == self.receives);
        if life != Life::Stale && !is_just_placed {
            return Err(Error::NotAuthority { action });
        }
        if let Some(granted) = self.copies.granted(id) {
            self.set_ups.save(store, actor, granted, self.session.revision());
        }
        Ok(())
    }

    /// Returns whether it has received state to put a component back to.
    pub(crate) fn revert(
        &mut self,
        store: &mut Store,
        actor: ActorIndex,
        column: ColumnId,
    ) -> bool {
        let component = &store.catalog.components[column.row()];
        let received = self.receiver.last_received(store.actors[actor].id, component.id);
        // An actor that is going can share its id with the one that the receiver holds.
        let is_followed = matches!(self.copies.channel(actor), Channel::Open | Channel::Orphaned)
            && !Writing::has(&store.columns, actor, component.id);
        received.is_some_and(|received| {
            is_followed && component.revert(&mut store.columns, actor, &received)
        })
    }

    /// The game has inserted a replicated component.
    pub(crate) fn component_given(&self, store: &mut Store, actor: ActorIndex, column: ColumnId) {
        self.set_ups.restore_component(store, actor, column);
    }

    pub(crate) fn linker<'a>(&'a mut self, store: &'a mut Store) -> Linker<'a> {
        Linker::new(store, &mut self.own_links)
    }

    pub(crate) fn destroy_own(&mut self, cx: &mut Context, doomed: &[ActorIndex]) {
        self.linker(&mut cx.store).destroy(doomed);
        for &actor in doomed {
            self.copies.forget(cx.store.actors[actor].id, actor);
            cx.queue.free_after_events(&mut cx.store, actor);
        }
    }

    // Questions about a copy.

    pub(crate) fn received(&self, actor: ActorIndex) -> Option<Received> {
        self.copies.received(actor)
    }

    pub(crate) fn owns(&self, store: &Store, actor: ActorIndex) -> bool {
        self.received(actor).is_some_and(|got| got.facts.is_owner())
            && !store.actors.has_lapsed(actor)
    }

    pub(crate) fn local_role(&self, store: &Store, actor: ActorIndex) -> Role {
        if !store.actors[actor].life().is_replicated() {
            return Role::Authority;
        }
        let was_autonomous = self.received(actor).is_some_and(|got| got.facts.is_autonomous());
        if was_autonomous && !store.actors.has_lapsed(actor) {
            Role::AutonomousProxy
        } else {
            Role::SimulatedProxy
        }
    }

    /// A client can tell only for its own players, whose controllers it has.
    pub(crate) fn owning_player(&self, cx: &Context, actor: ActorIndex) -> Option<PlayerId> {
        let store = &cx.store;
        let owners = std::iter::successors(Some(actor), |&below| {
            store.actors.find_readable(store.links(below).owner?)
        });
        let owners = owners.take(cx.limits.chain as usize + 1);
        owners
            .take_while(|&owner| !store.actors.has_lapsed(owner))
            .find_map(|owner| store.controlled_by(owner))
    }

    /// The actors whose component in `column`, or with `None` any, the last receive wrote or removed.
    pub(crate) fn changed(&self, store: &Store, column: Option<ColumnId>) -> Vec<ActorIndex> {
        let mut actors = self.changes.actors(column.map(ColumnId::row));
        // A row may have been freed since, and even been given to an actor of the game's own.
        actors.retain(|&actor| {
            store.actors[actor].life().is_live() && self.received(actor).is_some()
        });
        actors
    }

    /// The actors whose links, possession or facts the last receive changed.
    pub(crate) fn relinked(&self, store: &Store) -> Vec<ActorIndex> {
        let columns = [store.columns.id_of::<Links>(), store.columns.id_of::<Possession>()];
        let [mut actors, possessed] = columns.map(|column| self.changed(store, column));
        actors.extend(possessed);
        changes::drop_repeats(&mut actors);
        actors
    }

    // Calls.

    pub(crate) fn call_site(&self, store: &Store, actor: ActorIndex) -> CallSite {
        let is_own = store.actors[actor].life().is_replicated() && self.owns(store, actor);
        if is_own { CallSite::ClientOnOwnActor } else { CallSite::ClientOnOtherActor }
    }

    pub(crate) fn call<W>(
        &mut self,
        cx: &mut Context,
        table: &CallTable<W>,
        (actor, route): (ActorIndex, Route),
        call: Outgoing,
    ) -> Result<(), Error> {
        if route == Route::Server {
            return self.post(cx, call);
        }
        let seats = self.session.seats();
        let owner = self.owning_player(cx, actor).filter(|&owner| seats.of_player(owner).is_some());
        cx.run_here(table, &call, owner.or(seats.occupants().next().map(|first| first.player)))
    }

    #[inline]
    pub(crate) fn post(&mut self, cx: &Context, call: Outgoing) -> Result<(), Error> {
        if !self.session.is_playing() || self.session.seats().playing().next().is_none() {
            return Err(Error::NotJoined);
        }
        call.declaration().check_revision(self.session.revision().unwrap_or_default())?;
        self.reserve(cx, &call)?;
        self.post_unchecked(call);
        Ok(())
    }

    #[inline]
    pub(crate) fn reserve(&mut self, cx: &Context, call: &Outgoing) -> Result<(), CallError> {
        cx.reserve(&mut self.queued_bytes, call)
    }

    /// An answer needs no player here, and only the link that its request came on.
    #[inline]
    pub(crate) fn post_unchecked(&mut self, call: Outgoing) {
        self.posted.push(call);
        self.posted_peak.note(size_of_val(&self.posted[..]));
    }

    pub(crate) fn posted(&self) -> &[Outgoing] {
        &self.posted
    }

    #[inline]
    pub(crate) fn drain_posted(&mut self, mut send: impl FnMut(Outgoing, &mut DropCounts)) {
        self.posted.drain(..).for_each(|call| send(call, &mut self.drops));
    }

    /// Takes the link's count of queued bytes, unless calls are posted that it has yet to count.
    #[inline]
    pub(crate) fn report_queued_bytes(&mut self, bytes: usize) {
        if self.posted.is_empty() {
            self.queued_bytes = bytes;
        }
    }
}

fn new_receiver(cx: &Context, revision: Option<u32>) -> Receiver {
    let mut config = ReceiverConfig::default();
    config.max_nesting = cx.limits.nesting;
    config.max_update_bytes = config.max_update_bytes.max(cx.limits.actor_bytes.saturating_mul(16));
    let registry = &cx.store.catalog.registry;
    Receiver::new(
        &revision.map_or_else(|| registry.clone(), |spoken| registry.at_revision(spoken)),
        config,
    )
}

#[inline]
fn held_limit(cx: &Context) -> usize {
    cx.limits.events.max(HELD_EVENTS)
}
