//! The server's game: how it answers its events, and what it checks of them.

use crate::game::{Body, PLACED, Target};
use crate::model::{PlainBody, SERVER};
use crate::run::{Run, Shared};
use crate::tally::Outcome;
use repnet::prelude::*;
use repnet::{LoginRequest, PlayerLeft};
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
    /// Each with the tick at which it is answered.
    pub(crate) logins: Vec<(LoginRequest, u64)>,
    /// The actors whose spawn it was told of, and not their removal.
    pub(crate) announced: BTreeSet<ActorId>,
    /// Each player's machine and link at the last send.
    links: BTreeMap<PlayerId, (usize, Link)>,
}

impl Run {
    pub(crate) fn handle_events(&mut self) {
        self.host.is_informed = self.host.stall_ticks == 0;
        self.host.stall_ticks = self.host.stall_ticks.saturating_sub(1);
        if self.host.is_informed {
            self.drain();
            self.finish_loading();
            self.answer_logins();
            self.drain();
        }
        self.take_roll();
    }

    /// Tells the model of players who have arrived on a machine, even if their events still wait.
    pub(crate) fn take_roll(&mut self) {
        for player in self.server.world().players() {
            let machine = player.login().and_then(|login| login.text()?.parse().ok());
            let actors = [player.controller(), player.state()].map(Option::unwrap);
            self.shared.model.seat(player.id(), machine.unwrap(), actors);
        }
        for at in 0..self.shared.model.players.len() {
            let id = self.shared.model.players[at].id;
            // Nothing lingers on a new link.
            if self.host.links.get(&id).is_some_and(|&(_, old)| old != self.link(id)) {
                self.shared.model.players[at].lingers_until.clear();
            }
        }
        self.find_stranded();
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
        }
    }

    fn handle(&mut self, event: Event) {
        if let Event::PlayerJoined(_) | Event::PlayerLeft(_) | Event::PlayerResumed(_) = event {
            self.take_roll();
        }
        let (Shared { model, dice, tally, .. }, host) = (&mut self.shared, &mut self.host);
        let tick = model.tick;
        match event {
            Event::LoginRequest(of) => host.logins.push((of, tick + dice.of([0, 0, 1, 6]))),
            Event::LoadMap(_) => host.loads_at = Some(tick + dice.of([0, 1, 5])),
            Event::PlayerJoined(joined) => {
                let player = model.player_mut(joined.player());
                let had_joined = std::mem::replace(&mut player.has_joined, true);
                assert_eq!(had_joined, joined.after_travel(), "events: {joined:?} out of turn");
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
                let machine = player.machine;
                let guest = &mut model.guests[machine];
                (guest.link, guest.joined_at, guest.joined_map) = (guest.link + 1, tick, model.map);
            }
            Event::PlayerLeft(left) => self.see_off(&left),
            Event::Spawned(of) => {
                assert!(host.announced.insert(of.actor()), "events: {of:?} twice on the server");
            }
            Event::Removed(of) => {
                assert!(host.announced.remove(&of.actor()), "events: {of:?} with no spawn");
                assert!(self.server.world().contains(of.actor()), "events: {of:?} is unreadable");
            }
            Event::Call(call) | Event::Message(call) => self.check_call(&call),
            Event::Warning(repnet::Warning::EventsNotPolled { .. }) => {
                tally.add(Outcome::EventsNotPolled);
            }
            _ => {}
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
        crate::client::check_reason(left.reason(), client.map(|of| &of.record), settings, tally);
        // The calls of a client that was expelled are dropped.
        if let Some(client) =
            client.filter(|of| *left.reason() == LeaveReason::Quit && !of.record.has_cheated)
        {
            let is_checked = ledger.end_parting((id, (machine, SERVER)), client.record.link, model);
            tally.add_if(is_checked, Outcome::CallsBeforeParting);
        }
        model.guests[machine].parted_at = model.tick;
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
        let (world, Shared { model, dice, .. }) = (self.server.world_mut(), &mut self.shared);
        if self.host.loads_at.take_if(|at| *at <= model.tick).is_none() {
            return;
        }
        for name in PLACED {
            let position = dice.point();
            let id = world.place(name, Body { position, ..Body::default() }).unwrap().id();
            let key = model.spawn(id, Scope::Distance);
            model.edit(key).body = Some(PlainBody { position, ..PlainBody::default() });
            model.edit(key).placed_in = Some(model.map);
        }
        world.finish_loading();
    }

    fn answer_logins(&mut self) {
        let (world, Shared { model, dice, tally, .. }) =
            (self.server.world_mut(), &mut self.shared);
        for (login, _) in self.host.logins.extract_if(.., |(_, at)| *at <= model.tick) {
            let machine = login.login().text().and_then(|text| text.parse().ok());
            let others = model.staying().filter(|of| Some(of.machine) != machine && !of.is_leaving);
            let account = dice.pick(others).filter(|_| login.resumes().is_none());
            trace!("  answers {}", login.id());
            let answered = match (dice.below(10), account) {
                (0, _) => world.refuse(login.id(), "no").map(|()| tally.add(Outcome::LoginRefused)),
                (1, Some(player)) => {
                    world.accept_as(login.id(), player.id).map(|()| tally.add(Outcome::LoginMoved))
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
