//! What a server or a standalone game keeps besides the actors.

mod explanation;
mod journal;
mod lending;
mod levels;
mod loans;
mod post;
mod predicted_sets;
mod scene;
mod sight;
mod streaming;
mod tick_view;
mod ties;
mod view_facts;
mod viewer;

pub use explanation::Explanation;
pub use lending::WriteVerdict;
pub(crate) use lending::{Lending, WriteArrival};
#[cfg(feature = "replay")]
pub(crate) use levels::LevelChange;
pub(crate) use levels::{LevelAsk, LevelErrand};
pub use post::To;
pub(crate) use post::{LinkFigures, Mail, Posted, Recipients};
pub(crate) use scene::{Audience, PlayerActors, Scene};
pub use sight::Sight;
pub(crate) use tick_view::TickView;
pub(crate) use ties::TieStep;
pub(crate) use view_facts::OwnViewFactor;
pub use view_facts::ViewFacts;
#[cfg(feature = "save")]
pub(crate) use viewer::ViewTarget;
pub use viewer::Viewer;

use crate::context::{Context, Counterpart};
use crate::login::PartyId;
use crate::queue::{Origin, Queued};
use crate::session::{
    Arrival, Caller, Join, LevelStep, Map, MapNotice, ResumeNotice, Roster, RosterEffect, Seats,
    ToClient,
};
use crate::store::{
    ColumnId, Events, Home, Life, Linker, LoanKey, PlayerController, PlayerState, Settings, Store,
    Transition,
};
use crate::time::{Among, AuthorityTime, Handovers, Onlooker, Pasts, SpawnLog};
use crate::workers::Workers;
use crate::{
    ComponentEvent, Error, Event, LeaveReason, Level, Login, PlayerJoined, Resumed, SeatId,
    Spawned, Suspended, Warning,
};
use foldhash::HashSet;
use journal::Journal;
use levels::{Gone, Levels};
use loans::Loans;
use post::Post;
use repnet_netcore::memory::TRIM_TICKS;
use repnet_netcore::{
    ActorId, ActorIndex, ConnectionSlot, DecodeError, NetMode, PlayerId, Role, Tick,
};
use repnet_relevancy::{LevelId, Rule, Scope, Status, UpdatePart};
use repnet_reppropagate::{Intake, Removal, Source};
use repnet_rpc::{CallError, CallSite, CallTable, Outgoing, Rejection, Route, Target};
use repnet_timeline::{Moment, Rewind};
use std::time::Duration;
use streaming::Streaming;

pub(crate) struct Authority {
    mode: NetMode,
    /// Whether the game gets the events that clients get for its spawns, writes and removals.
    own_events: bool,
    roster: Roster,
    seats: Seats,
    scene: Scene,
    journal: Journal,
    post: Post,
    time: AuthorityTime,
    /// The placed actors of this map that were destroyed or torn off, oldest first.
    placed_gone: Gone,
    levels: Levels,
    loans: Loans,
    /// Scratch: the recipients of one message.
    parties: Vec<PartyId>,
    /// Scratch: predicted actors.
    rows: Vec<ActorIndex>,
    /// The last tick whose steps moved more than the players' own actors.
    shared_step: Option<Tick>,
    /// [`carry_out`](Self::carry_out), which reaches most of the authority. Polling can lead there, so
    /// without the pointer a program that is only a client would link all of that.
    carry_out: fn(&mut Self, &mut Context, RosterEffect),
}

impl Authority {
    pub(crate) fn new(
        mode: NetMode,
        own_events: bool,
        roster: Roster,
        scene: Scene,
        time: AuthorityTime,
    ) -> Self {
        let (seats, journal, post, placed_gone, parties) = Default::default();
        Self {
            mode,
            own_events,
            roster,
            seats,
            scene,
            journal,
            post,
            time,
            placed_gone,
            levels: Levels::default(),
            loans: Loans::default(),
            parties,
            rows: Vec::new(),
            shared_step: None,
            carry_out: Self::carry_out,
        }
    }

    #[inline]
    pub(crate) fn mode(&self) -> NetMode {
        self.mode
    }

    #[inline]
    pub(crate) fn roster(&self) -> &Roster {
        &self.roster
    }

    #[inline]
    pub(crate) fn seats(&self) -> &Seats {
        &self.seats
    }

    #[inline]
    pub(crate) fn scene(&self) -> &Scene {
        &self.scene
    }

    pub(crate) fn scene_mut(&mut self) -> &mut Scene {
        &mut self.scene
    }

    pub(crate) fn journal_mut(&mut self) -> &mut Journal {
        &mut self.journal
    }

    #[inline]
    pub(crate) fn post(&self) -> &Post {
        &self.post
    }

    #[inline]
    pub(crate) fn post_mut(&mut self) -> &mut Post {
        &mut self.post
    }

    pub(crate) fn time(&self) -> &AuthorityTime {
        &self.time
    }

    #[inline]
    pub(crate) fn time_mut(&mut self) -> &mut AuthorityTime {
        &mut self.time
    }

    #[inline]
    pub(crate) fn view<'a>(&'a self, cx: &'a Context) -> TickView<'a> {
        let Self { scene, roster, journal, post, .. } = self;
        let (actors, placed_gone) = (&cx.store.actors, self.placed_gone.as_slice());
        TickView {
            tick: cx.tick,
            limits: &cx.limits,
            actors,
            scene,
            roster,
            journal,
            post,
            levels: &self.levels,
            relay: self.time.relay(),
            placed_gone,
        }
    }

    pub(crate) fn table_entries(&self) -> usize {
        let people = self.roster.table_entries() + self.post.table_entries();
        people + self.scene.table_entries() + self.time.table_entries() + self.loans.table_entries()
    }

    // Sessions.

    /// The one way to change the roster, so that its effects are always carried out.
    #[inline]
    pub(crate) fn edit_roster<R>(
        &mut self,
        cx: &mut Context,
        edit: impl FnOnce(&mut Roster) -> R,
    ) -> R {
        let result = edit(&mut self.roster);
        while let Some(effect) = self.roster.poll_effect() {
            (self.carry_out)(self, cx, effect);
        }
        result
    }

    fn carry_out(&mut self, cx: &mut Context, effect: RosterEffect) {
        match effect {
            RosterEffect::Ask(request) => cx.queue.push_event(Event::LoginRequest(request)),
            RosterEffect::SendManifest(party, manifest, revisions) => {
                self.post.tell(party, ToClient::Manifest(manifest, revisions));
            }
            RosterEffect::Mismatch(differences) => {
                cx.queue.warn(Warning::ProtocolMismatch { differences })
            }
            RosterEffect::AskForData(party, seats) => {
                self.post.tell(party, ToClient::Resume(ResumeNotice::Restored(seats)))
            }
            RosterEffect::NameMap(party) => {
                // The connection completes it, once it knows what the rest of this tick holds.
                let notice = MapNotice {
                    map: self.roster.map().clone(),
                    ticks_per_second: cx.ticks_per_second,
                    grace_ms: self.roster.grace().as_millis().try_into().unwrap_or(u64::MAX),
                    first_tick: cx.tick,
                    ending: Vec::new(),
                    revision: self.roster.revision(party),
                };
                self.post.tell(party, ToClient::Map(notice));
            }
            RosterEffect::Review(party) => self.post.ask_for_review(party),
            RosterEffect::Join { party, seat, player, how, login } => {
                // Nothing is rewired when a suspended player moves to the host's own machine.
                if party.is_local() {
                    self.loans.unsettle_all();
                }
                self.join(cx, (party, seat), player, how, login);
            }
            RosterEffect::Suspend { party, player } => {
                let unconfirmed_calls = self.post.figures(party).unconfirmed_calls;
                let is_restart = self.roster.is_restart_for(party);
                let suspended = Suspended { player, unconfirmed_calls, is_restart };
                cx.queue.push_event(Event::PlayerSuspended(suspended));
            }
            RosterEffect::Leave(left) => cx.queue.push_event(Event::PlayerLeft(left)),
            RosterEffect::Dismiss { party: PartyId::LOCAL, seat, reason } => {
                if let Some(left) = self.seats.leave(seat, reason) {
                    cx.queue.push_event(Event::Left(left));
                    cx.queue.push(Queued::Unseat(seat));
                }
            }
            RosterEffect::Dismiss { party, seat, reason } => {
                self.post.tell(party, ToClient::Left { seat, reason });
            }
            RosterEffect::Depart(player) => cx.queue.push(Queued::Depart(player)),
            RosterEffect::ForgetPlayer(player) => self.scene.remove_player(player),
            RosterEffect::ForgetParty(party) => self.post.forget(party),
            RosterEffect::Level(effect) => self.streaming().carry_out(&mut cx.queue, effect),
        }
    }

    /// Tells the authority's game, and then the player's own machine.
    fn join(
        &mut self,
        cx: &mut Context,
        (party, seat): (PartyId, SeatId),
        player: PlayerId,
        how: Arrival,
        login: Login,
    ) {
        let known = self.scene.player_actors(player);
        // Spawning fails only when there is no room for two more actors.
        let Some(PlayerActors { controller, state }) =
            known.or_else(|| self.spawn_player(cx, player).ok())
        else {
            return self.roster.revoke(player);
        };
        let seated = self.scene.relevancy_mut().set_connection(player, self.post.slot(party));
        seated.expect("the player was added, and relevancy has room for every connection");
        let after_travel = how == Arrival::Travelled;
        cx.queue.push_event(match how {
            Arrival::Resumed => Event::PlayerResumed(Resumed { seat, player, controller }),
            _ => {
                Event::PlayerJoined(PlayerJoined { player, controller, state, login, after_travel })
            }
        });
        let join = Join { seat, player, controller, how };
        if !party.is_local() {
            self.post.tell_of_join(&self.roster, party, join);
        } else if let Some(event) = self.seats.occupy(join, self.roster.map().serial) {
            cx.queue.push_event(event);
        }
        self.streaming().join(&mut cx.queue, player, party);
    }

    fn spawn_player(&mut self, cx: &mut Context, player: PlayerId) -> Result<PlayerActors, Error> {
        let controller = self.spawn(cx, PlayerController { player }, Scope::OwnerOnly)?;
        cx.store.actors[controller].settings |= Settings::PLAYER_DRIVEN;
        self.linker(&mut cx.store).make_controller(controller);
        let state = self.spawn(cx, PlayerState { player }, Scope::Always);
        let state = state.inspect_err(|_| self.destroy(cx, &[controller]))?;
        let actors = PlayerActors {
            controller: cx.store.actors[controller].id,
            state: cx.store.actors[state].id,
        };
        self.linker(&mut cx.store).set_owner(state, Some(actors.controller))?;
        self.scene.add_player(&cx.store, player, actors).map(|()| actors)
    }

    /// A player's actors, up to and including its leave event.
    pub(crate) fn player_actors(&self, player: PlayerId) -> Result<PlayerActors, Error> {
        self.roster.party_of(player)?;
        self.scene.player_actors(player).ok_or(Error::NoSuchPlayer(player))
    }

    /// Destroys what a player still has, now that the game has seen it leave.
    pub(crate) fn depart(&mut self, cx: &mut Context, player: PlayerId) {
        let ids = self.player_actors(player).expect("a player departs once");
        let [controller, state] = [ids.controller, ids.state]
            .map(|actor| cx.store.live(actor).expect("the game cannot destroy a player's actors"));
        let store = &mut cx.store;
        let pawn = store.possession(controller).pawn.and_then(|pawn| store.actors.find_live(pawn));
        let owned_state =
            Some(state).filter(|&state| store.links(state).owner == Some(ids.controller));
        let its_own = [pawn, owned_state, Some(controller)].into_iter().flatten();
        let is_doomed =
            |&actor: &_| !store.actors[actor].settings.contains(Settings::OUTLIVES_PLAYER);
        let doomed = Vec::from_iter(its_own.filter(is_doomed));

        // What stays is an ordinary actor from now on.
        if let Some(pawn) = pawn.filter(|pawn| !doomed.contains(pawn)) {
            self.linker(store).disown(pawn);
        }
        if !doomed.contains(&state) {
            self.strip::<PlayerState>(cx, state);
        }
        if !doomed.contains(&controller) {
            cx.store.actors[controller].settings -= Settings::PLAYER_DRIVEN;
            self.strip::<PlayerController>(cx, controller);
        }
        self.destroy(cx, &doomed);
        self.roster.depart(player);
    }

    fn strip<T: 'static>(&mut self, cx: &mut Context, actor: ActorIndex) {
        let column = cx.store.registered::<T>().expect("it is built into every protocol");
        cx.store.columns[column].discard(actor);
        self.component_removed(cx, actor, column);
    }

    pub(crate) fn connect(&mut self, slot: ConnectionSlot) -> PartyId {
        let party = self.roster.connect();
        self.post.open(party, slot);
        party
    }

    pub(crate) fn disconnect(
        &mut self,
        cx: &mut Context,
        party: PartyId,
        now: Duration,
        reason: &LeaveReason,
        known_actors: Vec<ActorId>,
    ) {
        self.post.lose(party, known_actors);
        self.loans.lose_link(party);
        cx.close_requests(Counterpart::Client(party));
        for &player in self.roster.members(party) {
            let parted = self.scene.relevancy_mut().set_connection(player, None);
            parted.expect("a party's players are in relevancy");
        }
        self.edit_roster(cx, |roster| roster.disconnect(party, now, reason));
    }

    pub(crate) fn add_seat(
        &mut self,
        cx: &mut Context,
        login_data: &[u8],
    ) -> Result<SeatId, Error> {
        if self.mode == NetMode::DedicatedServer {
            return Err(Error::DedicatedServer);
        }
        let (seat, login) = self.seats.add(login_data, None, &cx.limits)?;
        self.edit_roster(cx, |roster| roster.log_in(PartyId::LOCAL, seat, login));
        Ok(seat)
    }

    pub(crate) fn remove_seat(&mut self, cx: &mut Context, seat: SeatId) -> Result<(), Error> {
        if !self.seats.contains(seat) {
            return Err(Error::NoSuchSeat(seat));
        }
        self.edit_roster(cx, |roster| roster.quit(PartyId::LOCAL, seat));
        Ok(())
    }

    /// The game has seen the seat leave.
    pub(crate) fn forget_seat(&mut self, seat: SeatId) {
        self.seats.remove(seat);
    }

    // Maps.

    pub(crate) fn travel(
        &mut self,
        cx: &mut Context,
        map: Option<String>,
        keep: &[ActorId],
    ) -> Result<(), Error> {
        map.as_deref().map_or(Ok(()), Map::check_name)?;
        let store = &mut cx.store;
        let kept =
            keep.iter().map(|&actor| store.live(actor)).collect::<Result<HashSet<_>, _>>()?;
        let relevancy = self.scene.relevancy_mut();
        let left = store.actors.live().filter(|&(actor, row)| {
            let is_of_map = row.home != Home::Machine || relevancy.level(actor).is_some();
            is_of_map && !store.is_players(actor) && !kept.contains(&actor)
        });
        let left = Vec::from_iter(left.map(|(actor, _)| actor));
        // A placed actor that carries over is an ordinary one from now on.
        for actor in kept {
            let home = &mut store.actors[actor].home;
            *home = if *home == Home::Placed { Home::Spawned } else { *home };
            relevancy.set_level(actor, None).expect("every actor is in relevancy");
        }
        self.destroy(cx, &left);
        for level in Vec::from_iter(self.roster.levels().all().cloned()) {
            self.end_level(cx, level);
        }
        self.placed_gone = Default::default();
        self.journal.travel();
        self.post.travel();
        if map.is_some() {
            cx.queue.begin_map(map.clone());
        }
        self.edit_roster(cx, |roster| roster.travel(map));
        Ok(())
    }

    pub(crate) fn place<T: Send + 'static>(
        &mut self,
        cx: &mut Context,
        (level, name): (Option<LevelId>, &str),
        kind: T,
    ) -> Result<ActorIndex, Error> {
        let id = self.roster.map().serial.placed_id_in(level, name);
        let is_gone =
            level.map_or(self.placed_gone.contains(&id), |level| self.levels.is_gone(level, id));
        if cx.store.actors.find(id).is_some() || is_gone {
            return Err(Error::AlreadyPlaced { name: name.into() });
        }
        let home = (Some(id), Home::Placed);
        let actor = self.add_actor(cx, home, kind, Scope::Distance, Transition::Reveal)?;
        self.scene.relevancy_mut().set_level(actor, level).expect("it was just inserted");
        Ok(actor)
    }

    // Levels.

    pub(crate) fn load_level(&mut self, cx: &mut Context, name: &str) -> Result<(), Error> {
        if let Some(level) = self.edit_roster(cx, |roster| roster.levels_mut().load(name))? {
            self.levels.load(&level);
            cx.queue.push(Queued::Level(LevelStep::Begin(level)));
        }
        Ok(())
    }

    /// `None` if the level has been unloaded meanwhile, since the game could not place its actors.
    pub(crate) fn show_level(&mut self, level: Level) -> Option<Event> {
        self.levels.show(level.id).then_some(Event::LoadLevel(level))
    }

    pub(crate) fn unload_level(&mut self, cx: &mut Context, name: &str) {
        if let Some(level) = self.edit_roster(cx, |roster| roster.levels_mut().unload(name)) {
            self.end_level(cx, level);
        }
    }

    fn end_level(&mut self, cx: &mut Context, level: Level) {
        let is_live = |&actor: &ActorIndex| cx.store.actors[actor].life().is_live();
        let mut doomed = Vec::from_iter(self.scene.relevancy().actors_in(level.id).filter(is_live));
        doomed.sort_unstable();
        self.streaming().announce_end(&mut cx.queue, &level);
        self.destroy(cx, &doomed);
        if self.levels.unload(level.id) {
            cx.queue.push_event(Event::UnloadLevel(level));
        }
    }

    #[inline]
    fn streaming(&mut self) -> Streaming<'_> {
        let Self { levels, roster, scene, post, .. } = self;
        Streaming { levels, roster, relevancy: scene.relevancy_mut(), post }
    }

    // Actors' lives.

    pub(crate) fn spawn<T: Send + 'static>(
        &mut self,
        cx: &mut Context,
        kind: T,
        scope: Scope,
    ) -> Result<ActorIndex, Error> {
        self.add_actor(cx, (None, Home::Spawned), kind, scope, Transition::Reveal)
    }

    pub(crate) fn spawn_unreplicated<T: Send + 'static>(
        &mut self,
        cx: &mut Context,
        kind: T,
        home: Home,
    ) -> Result<ActorIndex, Error> {
        self.add_actor(cx, (None, home), kind, Scope::Nobody, Transition::RevealLocal)
    }

    fn add_actor<T: Send + 'static>(
        &mut self,
        cx: &mut Context,
        (id, home): (Option<ActorId>, Home),
        kind: T,
        scope: Scope,
        reveal: Transition,
    ) -> Result<ActorIndex, Error> {
        let (column, _) = cx.store.columns.ensure::<T>();
        let actor = cx.store.actors.add(id, column, home);
        self.reveal(cx, actor, scope, reveal)?;
        cx.store.columns[column].typed_mut().expect("it is that type's").insert(actor, kind);
        Ok(actor)
    }

    /// Brings an actor that is arriving into the world, or frees its row if there is no room.
    #[inline]
    pub(crate) fn reveal(
        &mut self,
        cx: &mut Context,
        actor: ActorIndex,
        scope: Scope,
        reveal: Transition,
    ) -> Result<(), Error> {
        let (actors, relevancy) = (&mut cx.store.actors, self.scene.relevancy_mut());
        if let Err(error) = relevancy.insert(actor) {
            actors.advance(actor, Transition::Free);
            return Err(Error::relevancy(error));
        }
        relevancy.set_scope(actor, scope).expect("it was just inserted");
        actors.advance(actor, reveal);
        if actors[actor].life().is_replicated() {
            self.journal.spawn(actor);
            if self.own_events && !cx.queue.is_full() {
                actors[actor].events = Events::All;
                cx.queue.push(Queued::Spawned(actor));
            }
        }
        Ok(())
    }

    pub(crate) fn linker<'a>(&'a mut self, store: &'a mut Store) -> Linker<'a> {
        Linker::new(store, &mut self.scene)
    }

    pub(crate) fn destroy(&mut self, cx: &mut Context, doomed: &[ActorIndex]) {
        for &actor in doomed {
            match cx.store.actors[actor].life() {
                Life::Replicated => self.close(&cx.store, actor, Removal::Destroyed),
                Life::Unreplicated => self.journal.discard(actor),
                // The first reason in a tick is the one that clients get.
                life => debug_assert_eq!(life, Life::TearingOff),
            }
        }
        self.linker(&mut cx.store).destroy(doomed);
    }

    pub(crate) fn tear_off(&mut self, store: &mut Store, actor: ActorIndex) {
        if store.actors[actor].life().is_replicated() {
            self.linker(store).end_possession(actor);
        }
        if store.actors[actor].life() == Life::Replicated {
            store.actors.advance(actor, Transition::TearOff);
            self.close(store, actor, Removal::TornOff);
        }
    }

    fn close(&mut self, store: &Store, actor: ActorIndex, reason: Removal) {
        self.journal.close(actor, reason);
        if let Some(level) = self.scene.relevancy().level(actor) {
            self.streaming().close(level, &store.actors[actor], reason);
        } else if store.actors[actor].home == Home::Placed {
            self.placed_gone.insert(store.actors[actor].id);
        }
    }

    // Components.

    pub(crate) fn component_added(&self, cx: &mut Context, actor: ActorIndex, column: ColumnId) {
        self.announce(cx, actor, column, Event::ComponentAdded);
    }

    pub(crate) fn component_removed(
        &mut self,
        cx: &mut Context,
        actor: ActorIndex,
        column: ColumnId,
    ) {
        let mut lendables = cx.store.catalog.lendables.iter();
        if let Some(lendable) = lendables.position(|lendable| column == lendable.component().into())
        {
            self.lending(cx).take_back(LoanKey { actor, lendable });
        }
        let component = &cx.store.catalog.components[column.row()];
        if component.has_location {
            let located = match cx.store.location(actor) {
                Some(location) => self.scene.relevancy_mut().set_location(actor, location),
                None => self.scene.relevancy_mut().clear_location(actor),
            };
            located.expect("every actor is in relevancy");
        }
        Pasts::forget(&mut cx.store.columns, &cx.marks, actor, component.id);
        if self.journal.is_captured(&cx.store.actors, actor) {
            self.journal.remove_component(actor, component.id);
        }
        if component.has_references && cx.store.actors[actor].events == Events::All {
            journal::recount(cx, actor, component.id, true);
        }
        self.announce(cx, actor, column, Event::ComponentRemoved);
    }

    /// Gives the authority the event that its clients will get.
    fn announce(
        &self,
        cx: &mut Context,
        actor: ActorIndex,
        column: ColumnId,
        event: fn(ComponentEvent) -> Event,
    ) {
        let (row, component) =
            (&cx.store.actors[actor], &cx.store.catalog.components[column.row()]);
        if row.events == Events::All
            && self.journal.is_captured(&cx.store.actors, actor)
            && !component.is_internal
        {
            cx.queue
                .notify(event(ComponentEvent { actor: row.id, component: component.rust_type }));
        }
    }

    // Loans.

    #[inline]
    pub(crate) fn loans(&self) -> &Loans {
        &self.loans
    }

    pub(crate) fn lending<'a>(&'a mut self, cx: &'a mut Context) -> Lending<'a> {
        let Self { loans, scene, roster, post, journal, time, .. } = self;
        Lending { cx, loans, scene, roster, post, journal, time }
    }

    /// Takes a section of writes from a client. An error is a violation.
    pub(crate) fn receive_writes(
        &mut self,
        cx: &Context,
        from: PartyId,
        section: &[u8],
    ) -> Result<Intake, DecodeError> {
        self.loans.receive(from, cx.tick, section)
    }

    // Relevancy.

    #[inline]
    fn owning_party(&self, actor: ActorIndex) -> Option<PartyId> {
        self.roster.recipient(self.scene.relevancy().owning_player(actor)?)
    }

    /// The role of the owning client's copy.
    pub(crate) fn remote_role(&self, store: &Store, actor: ActorIndex) -> Role {
        let is_autonomous = store.actors[actor].settings.is_autonomous()
            && self.owning_party(actor).is_some_and(|party| !party.is_local());
        if is_autonomous { Role::AutonomousProxy } else { Role::SimulatedProxy }
    }

    pub(crate) fn set_viewers(
        &mut self,
        store: &Store,
        player: PlayerId,
        viewers: &[Viewer],
    ) -> Result<(), Error> {
        self.roster.party_of(player)?;
        self.scene.set_viewers(store, player, viewers)
    }

    pub(crate) fn set_in_group(
        &mut self,
        player: PlayerId,
        group: crate::Group,
        is_in: bool,
    ) -> Result<(), Error> {
        self.post.ask_for_review(self.roster.party_of(player)?);
        let relevancy = self.scene.relevancy_mut();
        let set = if is_in {
            relevancy.join_group(player, group)
        } else {
            relevancy.leave_group(player, group)
        };
        set.map_err(Error::relevancy)
    }

    pub(crate) fn set_chosen(
        &mut self,
        store: &mut Store,
        actor: ActorIndex,
        player: PlayerId,
        is_chosen: bool,
    ) -> Result<(), Error> {
        if is_chosen {
            self.roster.party_of(player)?;
        }
        if self.scene.set_chosen(&mut store.actors, actor, player, is_chosen)
            && let Some(party) = self.roster.recipient(player)
        {
            self.post.note_changed_facts(party, actor);
        }
        Ok(())
    }

    pub(crate) fn explain(
        &self,
        store: &Store,
        player: PlayerId,
        actor: ActorId,
        test: &mut dyn FnMut(&Sight<'_>) -> bool,
    ) -> Result<Explanation, Error> {
        let (actor, party) = (store.live(actor)?, self.roster.party_of(player)?);
        let absence = if party.is_local() { Error::LocalPlayer } else { Error::Suspended };
        let slot = self.post.slot(party).ok_or(absence(player))?;
        let mut explanation = self.scene.explain(store, (player, slot), actor, test);
        let (levels, decider) = (self.roster.levels(), explanation.ruling.chain().last());
        let level = decider.and_then(|&decider| levels.get(self.scene.relevancy().level(decider)?));
        if let Some(level) = level.filter(|_| explanation.rule() == Rule::LacksLevel) {
            explanation.add_level(level.name(), levels.describe_lack(party, level.name()));
        }
        for key in
            store.catalog.loan_keys(actor).filter(|&key| self.loans.writer(key) == Some(party))
        {
            explanation.add_loan(
                store.catalog.registry.name(store.catalog.lendables[key.lendable].component()),
            );
        }
        Ok(explanation)
    }

    // Calls.

    #[inline]
    pub(crate) fn call_site(&self, store: &Store, actor: ActorIndex) -> CallSite {
        if self.mode == NetMode::Standalone || !store.actors[actor].life().is_replicated() {
            return CallSite::Offline;
        }
        match self.owning_party(actor) {
            Some(party) if !party.is_local() => CallSite::ServerOnClientsActor,
            _ => CallSite::ServerOnOtherActor,
        }
    }

    #[inline]
    pub(crate) fn call<W>(
        &mut self,
        cx: &mut Context,
        table: &CallTable<W>,
        (actor, route): (ActorIndex, Route),
        call: Outgoing,
    ) -> Result<(), Error> {
        let (owner, target) =
            (self.scene.relevancy().owning_player(actor), call.declaration().target);
        if route == Route::Client {
            let owner = owner.ok_or(CallError::NotOwner)?;
            self.require_relevant(owner, actor)?;
            return self.post.send_to_player(cx, &self.roster, owner, call);
        }
        let sender = owner
            .filter(|&owner| target == Target::Server && self.seats.of_player(owner).is_some());
        cx.run_here(table, &call, sender)?;
        // A standalone game's multicast has nowhere to go but a replay.
        if target == Target::Multicast && cx.store.actors[actor].life().is_replicated() {
            self.post.record(&call);
        }
        if route == Route::Multicast {
            self.post.send_to_relevant(call);
        }
        Ok(())
    }

    /// An override or its scope can keep an actor off its owner's connection. A call needs the
    /// actor's state there, and must not give away what the game withholds.
    fn require_relevant(&self, owner: PlayerId, actor: ActorIndex) -> Result<(), Error> {
        let relevancy = self.scene.relevancy();
        let receives =
            |&player| relevancy.judge(player, actor).is_ok_and(|ruling| ruling.is_relevant());
        let is_relevant = self.roster.members(self.roster.playing(owner)?).iter().any(receives);
        let is_lacking = |level: &_| relevancy.levels_of(owner).binary_search(level).is_err();
        match relevancy.level(actor).filter(is_lacking) {
            _ if is_relevant => Ok(()),
            Some(level) => Err(Error::LacksLevel { player: owner, level }),
            None => Err(CallError::NotRelevant.into()),
        }
    }

    #[inline(always)]
    pub(crate) fn message<W>(
        &mut self,
        cx: &mut Context,
        table: &CallTable<W>,
        to: To<'_>,
        call: Outgoing,
    ) -> Result<Route, Error> {
        match to {
            To::Server => {
                let sender = self.seats.occupants().next().map(|first| first.player);
                cx.run_here(table, &call, sender).map(|()| Route::Local)
            }
            To::Player(player) if self.seats.of_player(player).is_some() => {
                cx.run_here(table, &call, None).map(|()| Route::Local)
            }
            To::Player(player) => {
                self.post.send_to_player(cx, &self.roster, player, call).map(|()| Route::Client)
            }
            To::Players(_) | To::Group(_) | To::All => self.message_several(cx, table, to, call),
        }
    }

    fn message_several<W>(
        &mut self,
        cx: &mut Context,
        table: &CallTable<W>,
        to: To<'_>,
        call: Outgoing,
    ) -> Result<Route, Error> {
        let (parties, relevancy) = (&mut self.parties, self.scene.relevancy());
        parties.clear();
        match to {
            To::Players(players) => {
                for &player in players {
                    parties.push(self.roster.playing(player)?);
                }
            }
            To::Group(group) => {
                parties.extend(relevancy.players_in(group).flat_map(|it| self.roster.playing(it)))
            }
            _ => parties.extend(self.roster.all_playing().map(|(_, party)| party)),
        }
        parties.sort_unstable();
        parties.dedup();
        let remote = parties.strip_prefix(&[PartyId::LOCAL]);
        if remote.is_some() {
            cx.run_here(table, &call, None)?;
        }
        if to == To::All {
            self.post.record(&call);
        }
        self.post.send_to_parties(remote.unwrap_or(parties), call);
        let is_only_local = remote == Some(&[]) || self.mode == NetMode::Standalone;
        Ok(if is_only_local { Route::Local } else { Route::Multicast })
    }

    /// The connection of a player who is not local, for a request.
    pub(crate) fn counterpart(&self, player: PlayerId) -> Result<Counterpart, Error> {
        let party = self.roster.playing(player)?;
        self.post.slot(party).map(|_| Counterpart::Client(party)).ok_or(Error::Suspended(player))
    }

    /// Those of a client's players that a call from it can still be put down to.
    pub(crate) fn senders(&self, callers: &[Caller]) -> impl Iterator<Item = PlayerId> {
        callers.iter().filter_map(|&caller| self.roster.still_calling(caller))
    }

    pub(crate) fn reject(&mut self, cx: &mut Context, origin: &Origin, rejection: &Rejection) {
        let caller = if let Origin::Client(callers) = origin { callers.first() } else { None };
        self.post.count_drop(
            caller.and_then(|caller| self.roster.recipient(caller.player())),
            rejection.reason(),
        );
        // The sender may have resumed on another link since, which must not save it.
        let sender = rejection.sender().filter(|_| rejection.disconnects());
        if let Some(Ok(party)) = sender.map(|sender| self.roster.party_of(sender)) {
            let reason = LeaveReason::InvalidCall(rejection.name().into());
            self.edit_roster(cx, |roster| roster.expel(party, &reason));
        }
    }

    // Inputs and prediction.

    pub(crate) fn receive_inputs(
        &mut self,
        cx: &Context,
        from: PartyId,
        section: &[u8],
    ) -> Result<(), DecodeError> {
        self.time.receive_inputs(&cx.marks, section, cx.tick, |seat| {
            self.roster.seated(from, SeatId(seat))
        })
    }

    /// Returns false if this tick's steps have run already.
    pub(crate) fn begin_steps(&mut self, cx: &mut Context, has_world_step: bool) -> bool {
        if !self.time.begin_step(cx.tick) {
            return false;
        }
        if has_world_step || cx.marks.predicts_spawns || !self.scene.predicted().is_empty() {
            self.shared_step = Some(cx.tick);
        }
        self.quantize_predicted(cx);
        true
    }

    /// Rounds the predicted fields that steps move, as clients do.
    pub(crate) fn quantize_predicted(&mut self, cx: &mut Context) {
        let (Store { catalog, actors, columns, .. }, rows) = (&mut cx.store, &mut self.rows);
        rows.clear();
        if self.shared_step == Some(cx.tick) {
            cx.marks.find_predicted(columns, Among::Written, rows);
            rows.retain(|&actor| actors[actor].life() == Life::Replicated);
        } else {
            for (player, _) in self.roster.all_playing().filter(|_| cx.marks.predicts()) {
                self.scene.visit_autonomous(actors, player, &mut |actor| rows.push(actor));
            }
        }
        for &actor in &*rows {
            // The capture will find these values in range, so it cannot warn of them.
            for &(component, field) in self.time.quantize(columns, &cx.marks, actor) {
                let field = catalog.registry.fields(component)[field].name();
                cx.queue.warn_of_clamp(&catalog.registry, actors[actor].id, component, field);
            }
        }
    }

    /// Lists the actors that a world step moves, in the order of their ids.
    pub(crate) fn list_stepped(&mut self, cx: &Context, ids: &mut Vec<ActorId>) {
        self.rows.clear();
        cx.marks.find_predicted(&cx.store.columns, Among::All, &mut self.rows);
        ids.extend(self.rows.iter().filter_map(|&actor| cx.store.actors.live_id(actor)));
        ids.sort_unstable();
        ids.dedup();
    }

    /// Spawns an actor in a player's step, as that player's client has. It goes on predicting it.
    pub(crate) fn spawn_predicted<T: Send + 'static>(
        &mut self,
        cx: &mut Context,
        (player, id): (PlayerId, ActorId),
        kind: T,
    ) -> Result<ActorIndex, Error> {
        let controller = cx.store.live(self.player_actors(player)?.controller)?;
        let home = (Some(id), Home::Spawned);
        let actor = self.add_actor(cx, home, kind, Scope::Distance, Transition::Reveal)?;
        if self.seats.of_player(player).is_some() {
            cx.queue.notify(Event::SpawnConfirmed(Spawned { actor: id }));
            return Ok(actor);
        }
        cx.store.columns.edit::<SpawnLog>(controller).add(cx.tick);
        // With no room in the set it is confirmed all the same, and then drawn as any other is.
        _ = self.scene.predicted_mut().set_named(player, id, true);
        self.tie_to_step(cx, player, id).map(|()| actor)
    }

    /// Has an actor's spawn or end reach a player's client with the answer to this tick's step.
    pub(crate) fn tie_to_step(
        &mut self,
        cx: &Context,
        player: PlayerId,
        actor: ActorId,
    ) -> Result<(), Error> {
        let both = [self.player_actors(player)?.controller, actor];
        self.journal.ties_mut().push(&cx.store.actors, TieStep::ForThisTick, both.into_iter())
    }

    /// Visits each connection with the actors that its client can predict, and says whether they
    /// must reach it from one tick.
    pub(crate) fn visit_predicted(
        &mut self,
        cx: &Context,
        mut visit: impl FnMut(ConnectionSlot, &[ActorIndex], bool),
    ) {
        let (Self { roster, scene, rows, .. }, Context { store, marks, .. }) = (self, cx);
        // A player that is leaving is sent its set until the game has heard of that.
        for players in roster.all_members().filter(|_| marks.predicts() || marks.predicts_spawns) {
            let slot_of = |player: &PlayerId| scene.relevancy().connection(*player);
            let Some(slot) = players.iter().find_map(slot_of) else { continue };
            rows.clear();
            for &player in players.iter().filter(|player| slot_of(player).is_some()) {
                scene.visit_autonomous(&store.actors, player, &mut |actor| {
                    let has_log = marks.predicts_spawns && store.controlled_by(actor).is_some();
                    rows.extend(
                        (has_log || marks.has_predicted(&store.columns, actor)).then_some(actor),
                    );
                });
            }
            let set = scene.predicted().of(slot);
            if let Some(set) = set {
                rows.extend(set.actors());
                rows.sort_unstable();
                rows.dedup();
            }
            visit(slot, rows, set.is_some() || marks.predicts_spawns);
        }
    }

    /// Whether a player's machine writes an actor's `T`, and so draws it as it is.
    pub(crate) fn is_written_by<T: 'static>(
        &self,
        store: &Store,
        actor: ActorIndex,
        player: PlayerId,
    ) -> bool {
        let lendable =
            (!self.loans.is_empty()).then(|| store.catalog.lendable::<T>().ok()).flatten();
        let writer = lendable.and_then(|lendable| self.loans.writer(LoanKey { actor, lendable }));
        writer.is_some() && writer == self.roster.party_of(player).ok()
    }

    /// The moment at which a player saw an actor that it drew at `render_time`. `None` if the actor
    /// is autonomous or predicted on that player's machine.
    pub(crate) fn rewind(
        &self,
        cx: &Context,
        actor: ActorIndex,
        player: PlayerId,
        render_time: Moment,
    ) -> Option<Rewind> {
        let is_own = cx.store.actors[actor].settings.is_autonomous()
            && self.owning_party(actor) == self.roster.party_of(player).ok();
        let slot = self.scene.relevancy().connection(player);
        let is_own = is_own || slot.is_some_and(|on| self.scene.predicted().contains(on, actor));
        if is_own {
            return None;
        }
        let has_it = |&on: &_| self.scene.relevancy().status(on, actor) != Status::NotRelevant;
        let onlooker = match self.seats.of_player(player) {
            Some(_) => Onlooker::Local,
            None => Onlooker::Remote(slot.filter(has_it)),
        };
        let place = (&cx.store.columns, actor, cx.store.actors[actor].id);
        let rewind = self.time.rewind(place, (render_time, onlooker), cx.tick, cx.limits.rewind);
        self.time.rewinds().count_rewind(player, &rewind, cx.tick);
        Some(rewind)
    }

    // The end of a tick, in order.

    /// Notes where the interpolated actors are, once the game has finished with them.
    pub(crate) fn record_trails(&mut self, cx: &mut Context, now: Duration) {
        // The next tick's steps round only what is written in that tick.
        if self.shared_step == Some(cx.tick) {
            self.quantize_predicted(cx);
        }
        if cx.marks.interpolates() {
            let (pasts, reach) = (self.time.pasts_mut(), (cx.rate(), cx.limits.rewind));
            pasts.set_update_rates(&mut cx.store, self.journal.rates());
            pasts.record(&mut cx.store, &cx.marks, cx.tick, reach);
        }
        self.time.end_tick(now, cx.tick, |player| self.roster.playing(player).is_ok());
        if let Some(warning) = self.time.rewinds().take_warning(cx.rate(), cx.limits.rewind) {
            cx.queue.warn(warning);
        }
    }

    /// Takes in the new locations, and works out who enters and leaves each connection.
    pub(crate) fn decide_relevancy(
        &mut self,
        cx: &mut Context,
        test: Option<&mut dyn FnMut(&Sight<'_>) -> bool>,
        workers: &Workers,
    ) {
        let (Store { catalog, actors, columns, .. }, relevancy) =
            (&mut cx.store, self.scene.relevancy_mut());
        catalog.components.iter().for_each(|component| component.collect(columns, relevancy));
        match test {
            None => relevancy.update_in_parts(cx.tick, workers.count(), |parts| {
                workers.share(parts, UpdatePart::run)
            }),
            Some(test) => {
                relevancy.update_with(cx.tick, |sight| test(&Sight { sight, actors, columns }))
            }
        }
        while let Some(warning) = relevancy.poll_warning() {
            if let repnet_relevancy::Warning::NoLocation { actor, .. } = warning {
                cx.queue.warn(Warning::NoLocation { actor: actors[actor].id });
            }
        }
        // An actor that is new in this tick gets its facts as it enters.
        self.scene.gather_changed_facts(|actor| self.journal.is_captured(actors, actor));
        if !self.scene.predicted().is_empty() {
            let changed = |party, actor| self.post.note_changed_facts(party, actor);
            self.scene.update_predicted(cx, &self.roster, changed);
        }
    }

    /// Quantizes what was written in this tick.
    pub(crate) fn capture(&mut self, cx: &mut Context, source: &mut Source) {
        self.journal.capture(cx, source, &mut self.loans, self.own_events);
    }

    /// Forgets the players and actors that every connection has now been told about.
    pub(crate) fn end_tick(&mut self, cx: &mut Context, source: &mut Source) {
        self.scene.end_tick();
        self.post.end_tick();
        // Before this tick's rows are freed, since relevancy names those once more.
        if cx.tick.get().is_multiple_of(TRIM_TICKS) {
            Handovers::trim(&mut cx.store.columns, self.time.frame().now);
            let rows = cx.store.trim();
            cx.queue.trim();
            self.journal.trim(rows);
            self.scene.trim(rows);
            self.post.trim();
            self.loans.trim();
            self.time.rewinds().trim(|player| self.roster.party_of(player).is_ok());
            self.rows.shrink_to(rows);
        }
        self.edit_roster(cx, Roster::sweep);
        self.journal.drain_ended(|actor, removal| {
            let actors = &mut cx.store.actors;
            if let Some(reason) = removal {
                source.despawn(actor);
                actors.advance(actor, Transition::Close);
                if actors[actor].events == Events::All {
                    cx.queue.push(Queued::Removed(actor, reason));
                }
            }
            if actors[actor].life().is_live() {
                let hidden = self.scene.relevancy_mut().set_scope(actor, Scope::Nobody);
                hidden.expect("every actor is in relevancy");
            } else {
                self.scene.remove_actor(actors, actor);
                cx.queue.free_after_events(&mut cx.store, actor);
            }
        });
        self.streaming().end_tick();
        cx.tick = cx.tick + 1;
    }
}

/// # Saves
#[cfg(feature = "save")]
impl Authority {
    /// The placed actors of the map, or of a level, that were destroyed or torn off.
    pub(crate) fn gone(&self, level: Option<LevelId>) -> impl ExactSizeIterator<Item = ActorId> {
        level.map_or(self.placed_gone.as_slice(), |level| self.levels.gone(level)).iter().copied()
    }

    /// The ties that the game has made and undone since the last send.
    pub(crate) fn new_ties(&self) -> impl Iterator<Item = (TieStep, &[ActorId])> {
        self.journal.ties().steps()
    }

    /// Asks the game to load a save's map and levels, each of which comes with what is [gone](Self::gone) from it.
    pub(crate) fn restore_places(
        &mut self,
        cx: &mut Context,
        saved: &crate::session::SavedRoster,
        gone: &[Vec<ActorId>],
    ) {
        if saved.map.name.is_some() {
            cx.queue.begin_map(saved.map.name.clone());
        }
        self.placed_gone = gone.iter().take(1).flatten().copied().collect();
        for (level, gone) in saved.levels.iter().zip(gone.iter().skip(1)) {
            self.levels.load(level);
            gone.iter().for_each(|&actor| _ = self.levels.note_gone(level.id, actor));
            cx.queue.push(Queued::Level(LevelStep::Begin(level.clone())));
        }
    }

    /// Makes two restored actors a player's.
    pub(crate) fn restore_player(
        &mut self,
        cx: &mut Context,
        player: PlayerId,
        actors: PlayerActors,
    ) -> Result<(), Error> {
        let (controller, state) = (cx.store.live(actors.controller)?, cx.store.live(actors.state)?);
        cx.store.columns.edit::<PlayerController>(controller).player = player;
        cx.store.columns.edit::<PlayerState>(state).player = player;
        cx.store.actors[controller].settings |= Settings::PLAYER_DRIVEN;
        self.linker(&mut cx.store).make_controller(controller);
        self.scene.add_player(&cx.store, player, actors)
    }

    /// Suspends a save's players, each of which has its [actors](Self::restore_player).
    pub(crate) fn restore_roster(
        &mut self,
        cx: &mut Context,
        saved: (crate::session::SavedRoster, &crate::session::Unfinished),
    ) {
        let parties = self.roster.restore(saved, cx.store.actors.issuer(), cx.tick.get());
        parties.into_iter().for_each(|party| self.post.open_lost(party));
        self.edit_roster(cx, |_| ());
    }

    /// Stands in, while the game sets its map up, for a placed actor that was destroyed before the save.
    pub(crate) fn place_stand_in<T: Send + 'static>(
        &mut self,
        cx: &mut Context,
        id: ActorId,
        kind: T,
    ) -> Result<ActorIndex, Error> {
        self.add_actor(cx, (Some(id), Home::Placed), kind, Scope::Nobody, Transition::RevealLocal)
    }
}
