//! The server's game: how it answers its events, and what it checks of them.

use crate::budget::Account;
use crate::fields::{ABSENT, BODY};
use crate::game::{CRATE, LIFT, PLACED, Secrets, Target, place};
use crate::levels::HostLevels;
use crate::model::{PlainBag, PlainBody, SERVER};
use crate::references::References;
use crate::requests::{concerns_a_request, hear};
use crate::run::{Run, Shared};
use crate::tally::Outcome;
use repnet::prelude::*;
use repnet::{LoginRequest, PlayerLeft, ReferenceEvent, Warning};
use std::collections::{BTreeMap, BTreeSet};

/// A link is known by how much of its budget it has spent, which only a send changes.
type Link = Option<u64>;

#[derive(Default)]
pub(crate) struct Host {
    /// For how many more ticks it does not poll.
    pub(crate) stall_ticks: usize,
    /// Whether it has seen every event, and so knows who can be called.
    pub(crate) is_informed: bool,
    pub(crate) loads_at: Option<u64>,
    pub(crate) travels_at: Option<u64>,
    pub(crate) levels: HostLevels,
    /// The players whose join it has polled in this tick.
    pub(crate) newcomers: Vec<PlayerId>,
    /// Each with the tick at which it is answered.
    pub(crate) logins: Vec<(LoginRequest, u64)>,
    /// The actors whose spawn it was told of, and not their removal.
    pub(crate) announced: BTreeSet<ActorId>,
    /// Each player's machine and link at the last send.
    links: BTreeMap<PlayerId, (usize, Link)>,
    accounts: BTreeMap<PlayerId, Account>,
    references: References,
    /// The actors that it has been warned of.
    unlocated: BTreeSet<ActorId>,
}

impl Run {
    pub(crate) fn handle_events(&mut self) {
        self.host.is_informed = self.host.stall_ticks == 0;
        self.host.stall_ticks = self.host.stall_ticks.saturating_sub(1);
        if self.host.is_informed {
            self.drain();
            self.check_references();
            self.settle_calls();
            self.finish_loading();
            self.finish_loading_levels();
            self.answer_logins();
            self.drain();
            self.shared.model.informed_at = self.shared.model.tick;
        }
        self.take_roll();
    }

    /// Checks the calls that clients know to have arrived, and notes those that have reached them.
    fn settle_calls(&mut self) {
        self.take_roll();
        let Shared { model, ledger, tally, .. } = &mut self.shared;
        ledger.judge_skipped(model, tally);
        for machine in &self.machines {
            let (number, link) = (machine.number, model.guests[machine.number].link);
            ledger.settle((number, SERVER), 0, model, tally);
            let player = model.players_on(number).find(|player| player.is_playing());
            if let Some(player) = player
                && ledger.awaits_confirmation((SERVER, number), link)
                && self
                    .server
                    .connection_stats(player.id)
                    .is_some_and(|it| it.unconfirmed_calls == 0)
            {
                ledger.confirm((SERVER, number), link);
                tally.add(Outcome::CallsConfirmed);
            }
        }
    }

    /// The authority notices its own writes as it sends, so holders know how the last tick ended.
    fn check_references(&self) {
        let Shared { model, settings, .. } = &self.shared;
        let has_sent = model.tick > model.restored_at();
        if !settings.has_all_own_events() || !model.tick.is_multiple_of(4) || !has_sent {
            return;
        }
        let is_here = |target| {
            let key = model.key(target)?;
            let is_going = || model.present.binary_search(&key).is_ok();
            let is_destroyed = model.actors[key].is_destroyed;
            (!is_destroyed || !is_going()).then_some(!is_destroyed)
        };
        for holder in model.present.iter().map(|&key| &model.actors[key]) {
            if let Some(values) = holder.history.at(model.tick).filter(|_| holder.is_in_play()) {
                self.host.references.check(holder.id, values, model, is_here);
            }
        }
    }

    pub(crate) fn check_budgets(&mut self) {
        let Shared { model, settings, tally, .. } = &mut self.shared;
        for player in model.players.iter().filter(|_| settings.budget_bytes_per_second.is_some()) {
            let account = self.host.accounts.entry(player.id).or_default();
            account.check(self.server.link_stats(player.id), settings);
            if model.tick.is_multiple_of(16) {
                let stats = self.server.connection_stats(player.id);
                tally.add_if(stats.is_some_and(|it| it.actors_waiting > 0), Outcome::BudgetBound);
            }
        }
    }

    /// For after ticks in which nothing was checked.
    pub(crate) fn forget_accounts(&mut self) {
        self.host.accounts.clear();
        self.machines.iter_mut().for_each(|machine| machine.forget_account());
        self.note_links();
    }

    /// Tells the model of players who have arrived on a machine, even if their events still wait.
    pub(crate) fn take_roll(&mut self) {
        for player in self.server.world().players() {
            let machine = player.login().and_then(|login| login.text()?.parse().ok());
            let actors = [player.controller(), player.state()].map(Option::unwrap);
            match machine {
                Some(machine) => self.shared.model.seat(player.id(), machine, actors),
                // A save has no login data, and nor has a client of a seat that it has removed since.
                None => {
                    let known = self.shared.model.player(player.id()).map(|it| it.machine);
                    let client = self.machines.iter().find(|it| Some(it.number) == known);
                    let may_lack = player.is_suspended()
                        || client.is_none_or(|client| client.may_lack_login(player.id()));
                    assert!(known.is_some() && may_lack, "logins: {} has none", player.id());
                }
            }
        }
        for at in 0..self.shared.model.players.len() {
            let id = self.shared.model.players[at].id;
            // Nothing lingers on a new link.
            if self.host.links.get(&id).is_some_and(|&(_, old)| old != self.link(id)) {
                self.shared.model.players[at].lingers_until.clear();
                self.host.accounts.remove(&id);
            }
        }
        self.find_stranded();
        self.take_roll_of_levels();
    }

    fn find_stranded(&mut self) {
        let players = &self.shared.model.players;
        let resumed = players.iter().filter(|player| {
            let (link, before) = (self.link(player.id), self.host.links.get(&player.id));
            link.is_some()
                && before.is_some_and(|&(machine, old)| machine == player.machine && old != link)
        });
        let stranded = resumed.flat_map(|resumed| {
            let others = players.iter().filter(|other| other.machine == resumed.machine);
            others.map(|other| other.id).filter(|&other| self.link(other) != self.link(resumed.id))
        });
        BTreeSet::from_iter(stranded).into_iter().for_each(|id| self.shared.model.strand(id));
    }

    fn link(&self, player: PlayerId) -> Link {
        self.server.link_stats(player).map(|stats| stats.bytes_charged)
    }

    pub(crate) fn note_links(&mut self) {
        for player in &self.shared.model.players {
            let link = self.link(player.id);
            self.host.links.insert(player.id, (player.machine, link));
        }
    }

    fn drain(&mut self) {
        // A player can have moved in the same receive as calls that are polled before that event.
        self.take_roll();
        while let Some(event) = self.server.world_mut().poll_event() {
            trace!("  server: {}", crate::client::describe(&event));
            self.handle(event);
            self.save_by_chance();
        }
    }

    fn handle(&mut self, event: Event) {
        if concerns_a_request(&event) {
            hear(SERVER, event, &mut self.shared);
            return;
        }
        if let Event::PlayerJoined(_) | Event::PlayerLeft(_) | Event::PlayerResumed(_) = event {
            self.take_roll();
        }
        let (Shared { model, dice, tally, settings, .. }, host) =
            (&mut self.shared, &mut self.host);
        let tick = model.tick;
        match event {
            Event::LoginRequest(of) => host.logins.push((of, tick + dice.of([0, 0, 1, 6]))),
            Event::LoadMap(_) => host.loads_at = Some(tick + dice.of([0, 1, 5])),
            Event::PlayerJoined(joined) => {
                let map = model.map;
                let player = model.player_mut(joined.player());
                let is_first = player.joined_map.replace(map) != Some(map);
                assert!(is_first || !joined.after_travel(), "events: {joined:?} twice on a map");
                let had_joined = std::mem::replace(&mut player.has_joined, true);
                assert_eq!(had_joined, joined.after_travel(), "events: {joined:?} out of turn");
                host.newcomers.push(player.id);
                let machine = player.machine;
                let guest = &mut model.guests[machine];
                (guest.joined_at, guest.joined_map) = (tick, model.map);
            }
            Event::PlayerSuspended(of) => {
                let player = model.player_mut(of.player());
                let was_suspended = std::mem::replace(&mut player.is_suspended, true);
                assert!(player.has_joined && !was_suspended, "events: {of:?} out of turn");
            }
            Event::PlayerResumed(of) => {
                let player = model.player_mut(of.player());
                assert!(std::mem::take(&mut player.is_suspended), "events: {of:?} out of turn");
                tally.add_if(std::mem::take(&mut player.has_moved), Outcome::LoginMoved);
                let machine = player.machine;
                let guest = &mut model.guests[machine];
                (guest.link, guest.joined_at, guest.joined_map) = (guest.link + 1, tick, model.map);
            }
            Event::LoadLevel(_)
            | Event::UnloadLevel(_)
            | Event::PlayerLoadedLevel(_)
            | Event::PlayerUnloadedLevel(_) => self.handle_level_event(&event),
            Event::PlayerLeft(left) => self.see_off(&left),
            Event::Spawned(of) if settings.own_events => {
                assert!(host.announced.insert(of.actor()), "events: {of:?} twice on the server");
            }
            Event::Removed(of) => {
                assert!(host.announced.remove(&of.actor()), "events: {of:?} with no spawn");
                assert!(self.server.world().contains(of.actor()), "events: {of:?} is unreadable");
            }
            Event::Call(call) | Event::Message(call) => self.check_call(&call),
            Event::Reference(reference) if settings.own_events => self.check_reference(&reference),
            Event::Changed(_) | Event::ComponentAdded(_) | Event::ComponentRemoved(_)
                if settings.own_events => {}
            Event::Joined(_) | Event::Resumed(_) | Event::Left(_) | Event::Loan(_)
                if settings.is_listen_server => {}
            Event::SpawnConfirmed(_) if settings.is_listen_server => {}
            Event::Warning(Warning::EventsNotPolled { .. }) if settings.limits.events < 100 => {
                tally.add(Outcome::EventsNotPolled);
            }
            Event::Warning(Warning::NoLocation { actor, .. }) => {
                let history = &model.actors[model.key(actor).expect("it was spawned")].history;
                let is_true = history.during(0, tick).any(|held| held[BODY.start] == ABSENT);
                assert!(is_true, "warnings: {actor} has always had a location");
                assert!(host.unlocated.insert(actor), "warnings: {actor} was warned of twice");
                tally.add(Outcome::NoLocation);
            }
            _ => panic!("events: the server got {event:?}"),
        }
    }

    fn check_reference(&mut self, event: &ReferenceEvent) {
        let Shared { model, settings, tally, .. } = &mut self.shared;
        // A game that polls late hears of a target's spawn even if it has been destroyed since.
        let is_true = event.resolves() == self.server.world().contains(event.target())
            || (event.resolves() && self.host.announced.contains(&event.target()));
        assert!(is_true, "references: {event:?} is untrue on the server");
        if settings.has_all_own_events() {
            self.host.references.hear(event, model.tick - 1, model);
            tally.add(Outcome::ReferenceOnServer);
        }
    }

    fn see_off(&mut self, left: &PlayerLeft) {
        let Shared { model, ledger, tally, settings, .. } = &mut self.shared;
        let player = model.player_mut(left.player());
        assert!(player.has_joined, "events: {left:?} with no join");
        let (id, machine, controller) = (player.id, player.machine, player.controller);
        let is_readable = self.server.world().contains(model.actors[controller].id);
        assert!(is_readable, "events: the controller of {id} went before its leave event");
        let client = self.machines.iter().find(|of| of.number == machine);
        let (record, is_taken_over) = (client.map(|of| &of.record), model.taken_over.contains(&id));
        crate::client::check_reason(left.reason(), record, is_taken_over, settings, tally);
        // The calls of a client that was expelled are dropped.
        if let Some(client) =
            client.filter(|of| *left.reason() == LeaveReason::Quit && !of.record.has_cheated)
        {
            let is_checked = ledger.end_parting((id, (machine, SERVER)), client.record.link, model);
            tally.add_if(is_checked, Outcome::CallsBeforeParting);
        }
        model.depart(id);
    }

    fn check_call(&mut self, call: &Call) {
        let Shared { model, ledger, tally, .. } = &mut self.shared;
        let made = ledger.receive(SERVER, call, model, tally);
        let is_there = made.actor.is_none() || self.server.world().contains(call.actor());
        assert!(is_there, "state first: {} is not on the server", call.actor());
        if made.from != SERVER && made.kind.target() == Target::Server {
            let sender = call.sender().expect("a player made it");
            let owner = made.actor.map(|actor| model.owning_player(actor).map(|of| of.id));
            assert!(owner.is_none_or(|of| of == Some(sender)), "calls: {sender} is not the owner");
            let machine = model.player(sender).map(|player| player.machine);
            assert_eq!(machine, Some(made.from), "calls: {sender} is on another machine");
        }
    }

    fn finish_loading(&mut self) {
        if self.host.loads_at.take_if(|at| *at <= self.shared.model.tick).is_some() {
            self.place_actors();
            self.server.world_mut().finish_loading();
        }
    }

    pub(crate) fn place_actors(&mut self) {
        let (world, Shared { model, dice, .. }) = (self.server.world_mut(), &mut self.shared);
        for which in 0..PLACED.len() {
            let (position, map) = (dice.point(), model.map);
            let scope = if which == LIFT { Scope::Always } else { Scope::Distance };
            let id = place(world, which, position);
            let id = id.unwrap_or_else(|error| panic!("placed: set-up code failed: {error}"));
            let Some(key) = model.place(id, scope) else { continue };
            let actor = model.edit(key);
            trace!("  places {} (key {key})", actor.id);
            actor.placed_in = Some(map);
            actor.body = Some(PlainBody { position, ..PlainBody::default() });
            actor.bag = (which == LIFT).then(PlainBag::default);
            actor.secrets = (which == CRATE).then_some([0; Secrets::COUNT]);
        }
    }

    fn answer_logins(&mut self) {
        let (world, Shared { model, dice, is_punctual, .. }) =
            (self.server.world_mut(), &mut self.shared);
        for (login, _) in self.host.logins.extract_if(.., |(_, at)| *at <= model.tick) {
            let machine = login.login().text().and_then(|text| text.parse().ok());
            let others = model.staying().filter(|of| Some(of.machine) != machine && !of.is_leaving);
            let account = dice.pick(others).filter(|_| login.resumes().is_none());
            let account = account.map(|player| player.id);
            trace!("  answers {}", login.id());
            let answered = match (dice.below(10), account) {
                _ if *is_punctual => world.accept(login.id()),
                (0, _) => world.refuse(login.id(), "no"),
                (1, Some(player)) => {
                    model.taken_over.insert(player);
                    world.accept_as(login.id(), player)
                }
                _ => world.accept(login.id()),
            };
            // The client, or the account's player, may have gone meanwhile.
            match answered {
                Err(Error::NoSuchPlayer(_)) => world.accept(login.id()).unwrap_or_default(),
                Ok(()) | Err(Error::NoSuchLogin(_)) => {}
                Err(error) => panic!("logins: {error}"),
            }
        }
    }
}
