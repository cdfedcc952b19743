//! A client's machine: its process, its link and its game.

mod calls;
mod convergence;
mod copies;
mod events;
mod levels;
mod loans;
mod map;
mod order;
mod requests;
mod restores;
mod shots;
mod state;
mod ties;

pub(crate) use events::{check_reason, describe};

use crate::budget::{Account, Meter};
use crate::model::{Model, SERVER};
use crate::references::References;
use crate::requests::answer_due;
use crate::run::Shared;
use crate::shots::Shots;
use crate::steering::steer;
use crate::tally::Outcome;
use copies::Copy;
use levels::Levels;
use map::{Load, TornOff};
use order::Order;
use repnet::__private::TestSettings;
use repnet::transport::{BadNetwork, Direction, NetworkConditions, NetworkControl, Rebinder};
use repnet::{ActorId, Client, LevelId, PlayerId, ResumeSecret, SeatId, World};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// What has befallen a machine, which outlasts a restart.
#[derive(Debug, Default)]
pub(crate) struct Record {
    /// How many links it has lost, and when it began to replace the last.
    pub(crate) link: u32,
    relinked_at: u64,
    was_cut_off: bool,
    /// It has run while the server had stopped for a restart.
    has_met_stop: bool,
    has_removed_seat: bool,
    pub(crate) has_cheated: bool,
    /// Each load of a level that it has finished.
    pub(crate) levels: BTreeSet<LevelId>,
}

/// What one process of the game knows.
#[derive(Default)]
struct Game {
    /// The players that have joined, and whether each is suspended.
    seats: BTreeMap<SeatId, (PlayerId, bool)>,
    left: Vec<SeatId>,
    /// The seats that it has added, and those that it has removed.
    added: Vec<SeatId>,
    removed: Vec<SeatId>,
    started_at: u64,
    resumed_at: u64,
    /// The newest of the server's ticks that has arrived, and what that was as it last polled all its events.
    heard_tick: u64,
    polled_tick: u64,
    /// When it last polled all its events, and when it was last [told](Self::is_told) then.
    informed_at: u64,
    told_at: u64,
    /// When it last made a call.
    called_at: u64,
    has_played: bool,
    has_finished: bool,
    order: Order,
    load: Option<Load>,
    has_placed: bool,
    levels: Levels,
    copies: BTreeMap<ActorId, Copy>,
    /// The torn-off actors that it has kept.
    torn_off: BTreeMap<ActorId, TornOff>,
    /// One of those that has been taken away, for the spawn that must follow.
    returning: Option<ActorId>,
    references: References,
    /// The actors whose hand it has been told that it borrows.
    borrowed: BTreeSet<ActorId>,
    shots: Shots,
    is_informed: bool,
}

impl Game {
    fn is_playing(&self) -> bool {
        self.seats.values().any(|&(_, is_suspended)| !is_suspended)
    }

    /// Whether no event can be waiting for a join or a resume. State is applied even then.
    fn is_told(&self, number: usize, model: &Model) -> bool {
        let is_in = |player| self.order.has_joined(player, model.map);
        self.is_playing()
            && self.polled_tick >= model.restored_at()
            && !self.has_newcomer()
            && self.seats.values().all(|&(player, is_suspended)| !is_suspended && is_in(player))
            && model.players_on(number).all(|player| is_in(player.id))
    }

    /// Whether this is the server's map, and no event can be waiting of a time when it was not.
    fn is_current(&self, map: u32, model: &Model) -> bool {
        map == model.map && self.told_at >= model.returned_at
    }

    /// Whether it has added a player that has neither joined nor left.
    fn has_newcomer(&self) -> bool {
        self.added.iter().any(|seat| !self.seats.contains_key(seat) && !self.left.contains(seat))
    }
}

pub(crate) struct Machine {
    pub(crate) number: usize,
    pub(crate) record: Record,
    /// For how many more ticks its game polls little or nothing.
    pub(crate) stall_ticks: usize,
    /// Its game polls in one tick out of this many.
    polls_every: u64,
    client: Client,
    game: Game,
    network: NetworkControl,
    rebinder: Rebinder,
    partition_ticks: usize,
    packets_sent: u64,
    meter: Meter,
    account: Account,
}

impl Machine {
    pub(crate) fn new(number: usize, shared: &mut Shared) -> Self {
        Self::start(number, Record::default(), None, shared)
    }

    fn start(
        number: usize,
        mut record: Record,
        secret: Option<ResumeSecret>,
        of: &mut Shared,
    ) -> Self {
        if of.is_stopping {
            record.meet_stop();
        }
        let Shared { dice, settings, connector, model, .. } = of;
        let transport = connector.connect();
        let rebinder = transport.rebinder().expect("it is a client's");
        let transport = BadNetwork::new(transport, settings.weather(dice), dice.seed()).unwrap();
        let mut client = Client::builder(&settings.protocol(model.build_of(number)))
            .login(number.to_string())
            .limits(settings.limits.clone())
            .budget(settings.budget_bytes_per_second)
            .insecure_seed(dice.seed());
        if let Some(secret) = secret {
            client = client.resume(secret.to_saved().parse().unwrap());
        }
        if settings.near_wrap {
            client = client.start_near_wrap();
        }
        if !dice.one_in(3) {
            client = client.retry();
        }
        Self {
            number,
            record,
            stall_ticks: 0,
            polls_every: dice.of([1, 1, 1, 1, 1, 2, 7]),
            network: transport.control(),
            client: client.connect(transport).unwrap(),
            game: Game {
                started_at: model.tick,
                told_at: model.tick,
                has_placed: settings.names_map,
                ..Game::default()
            },
            rebinder,
            partition_ticks: 0,
            packets_sent: 0,
            meter: Meter::default(),
            account: Account::default(),
        }
    }

    /// Kills the process, and starts another with the secret that it saved.
    pub(crate) fn restart(&mut self, shared: &mut Shared) -> Option<()> {
        let secret = self.client.resume_secret()?;
        let mut record = std::mem::take(&mut self.record);
        (record.link, record.was_cut_off) = (record.link + 1, true);
        shared.ledger.forget_process(self.number);
        shared.requests.forget_process(self.number);
        *self = Self::start(self.number, record, Some(secret), shared);
        Some(())
    }

    pub(crate) fn partition(&mut self, shared: &mut Shared) -> Option<()> {
        let cut = NetworkConditions::default().loss(1.0);
        match shared.dice.below(4) {
            0 => self.network.set_direction(Direction::Incoming, cut),
            1 => self.network.set_direction(Direction::Outgoing, cut),
            _ => self.network.set(cut),
        }
        .unwrap();
        (self.partition_ticks, self.record.was_cut_off) =
            (shared.dice.of([5, 15, 28, 28, 35, 70]), true);
        Some(())
    }

    pub(crate) fn change_address(&mut self) -> Option<()> {
        self.record.was_cut_off = true;
        self.rebinder.rebind().map(drop)
    }

    pub(crate) fn heal(&mut self) {
        (self.partition_ticks, self.stall_ticks, self.polls_every) = (0, 0, 1);
        self.network.set(NetworkConditions::default()).unwrap();
    }

    pub(crate) fn add_player(&mut self) -> Option<()> {
        let seat = self.client.world_mut().add_local_player(self.number.to_string()).ok()?;
        self.game.added.push(seat);
        Some(())
    }

    pub(crate) fn remove_player(&mut self, shared: &mut Shared) -> Option<()> {
        let seats = self.game.seats.keys().chain(&self.game.added);
        let seat = *shared.dice.pick(seats.filter(|seat| !self.game.left.contains(seat)))?;
        self.client.world_mut().remove_local_player(seat).unwrap();
        self.game.removed.push(seat);
        self.record.has_removed_seat = true;
        self.game.is_informed = false;
        if let Some(&(player, _)) = self.game.seats.get(&seat) {
            self.begin_parting(player, shared);
        }
        Some(())
    }

    pub(crate) fn quit(&mut self, shared: &mut Shared) -> Option<()> {
        // A seat that was removed earlier has no claim on the calls made since.
        let seats = self.game.seats.iter().filter(|(seat, _)| !self.game.removed.contains(seat));
        seats.for_each(|(_, &(player, _))| self.begin_parting(player, shared));
        // A goodbye is not sent again, so the server may have to time the link out.
        self.record.was_cut_off = true;
        self.client.disconnect();
        self.game.is_informed = false;
        Some(())
    }

    fn begin_parting(&self, player: PlayerId, shared: &mut Shared) {
        let (way, tick) = ((self.number, SERVER), shared.model.tick);
        shared.ledger.begin_parting(player, way, self.record.link, tick);
    }

    pub(crate) fn tick(&mut self, shared: &mut Shared) {
        if self.partition_ticks == 1 {
            self.network.set(shared.settings.weather(&mut shared.dice)).unwrap();
        }
        self.partition_ticks = self.partition_ticks.saturating_sub(1);
        self.client.receive(shared.now).unwrap();
        self.check_tick();
        self.watch_link(shared);
        self.handle_events(shared);
        self.game.has_finished = self.client.is_closed() && self.game.is_informed;
        if self.game.is_informed {
            (self.game.informed_at, self.game.polled_tick) =
                (shared.model.tick, self.game.heard_tick);
            if self.game.is_told(self.number, &shared.model) {
                self.game.told_at = shared.model.tick;
            }
            assert_eq!(self.game.returning, None, "ends: a torn-off copy went, and nothing came");
            self.game.order.check_nothing_came_unjoined();
            self.check_torn_off(shared);
            self.check_predicted_set(shared);
            self.check_copies(shared);
            self.check_ties(shared);
            self.check_hands(shared);
            self.settle_calls(shared);
            self.keep_house(shared);
        }
        // What it has just done may have left events.
        self.game.has_finished &= self.game.is_informed;
        self.game.has_finished &= !shared.requests.is_any_open_on(self.number);
        if !self.game.has_finished {
            answer_due(self.number, self.client.world_mut(), shared);
            self.continue_loading(shared);
            self.continue_loading_levels(shared);
        }
        self.write_hands(shared);
        steer(self.client.world_mut(), shared, &mut self.game.shots);
        self.client.send(shared.now).unwrap();
        self.check_budget(shared);
        if self.game.has_finished {
            assert_eq!(self.game.seats, BTreeMap::new(), "events: players with no leave event");
            shared.requests.forget_process(self.number);
            self.is_empty(&shared.settings).unwrap_or_else(|lack| panic!("clean-up: {lack}"));
        }
    }

    /// A tick in which nothing is checked or written down.
    pub(crate) fn tick_blindly(&mut self, now: Duration) {
        self.client.receive(now).unwrap();
        while self.client.world_mut().poll_event().is_some() {}
        self.client.send(now).unwrap();
    }

    pub(crate) fn forget_account(&mut self) {
        self.account = Account::default();
        self.meter = Meter::starting_at(self.network.traffic(Direction::Incoming).offered_bytes());
    }

    pub(crate) fn world(&self) -> &World {
        self.client.world()
    }

    pub(crate) fn has_finished(&self) -> bool {
        self.game.has_finished
    }

    /// Notices a new link, even while the game has yet to poll the loss of the last.
    fn watch_link(&mut self, shared: &Shared) {
        let sent = self.client.link_stats().map_or(0, |stats| stats.packets_sent);
        if sent < std::mem::replace(&mut self.packets_sent, sent) {
            self.record.link += 1;
            self.record.relinked_at = shared.model.tick;
            self.account = Account::default();
        }
    }

    /// Places what has no load, tidies up, and asks to resume.
    fn keep_house(&mut self, shared: &mut Shared) {
        self.place_late(shared);
        if shared.is_clearing_up {
            self.unload_all_levels();
        }
        self.destroy_some_torn_off(shared);
        let is_suspended = self.game.seats.values().any(|&(_, is_suspended)| is_suspended);
        if is_suspended && (shared.is_punctual || shared.dice.one_in(8)) {
            self.client.reconnect().unwrap();
            self.watch_link(shared);
        }
    }

    fn check_budget(&mut self, Shared { settings, tally, .. }: &mut Shared) {
        let traffic = self.network.traffic(Direction::Incoming);
        let bytes = traffic.offered_bytes();
        tally.stir(bytes);
        tally.add_if(traffic.dropped_datagrams() > 0, Outcome::DatagramLost);
        tally.add_if(self.meter.check(bytes, settings), Outcome::BudgetSpent);
        // Inputs are charged, and do not wait for the budget.
        if !settings.has_inputs {
            self.account.check(self.client.link_stats(), settings);
        }
    }
}
