//! Three players in a running game, wherever the set-up seats them.

use repnet::prelude::*;
use repnet::testing::{ClientHandle, Harness};
use repnet::transport::NetworkConditions;
use skirmish::*;
use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) const ADA: usize = 0;
pub(crate) const BOB: usize = 1;
pub(crate) const CY: usize = 2;
pub(crate) const NAMES: [&str; 3] = ["Ada", "Bob", "Cy"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Setup {
    Standalone,
    /// Ada hosts.
    Listen,
    Dedicated,
    BadListen,
    BadDedicated,
}

impl Setup {
    pub(crate) const ALL: [Self; 5] =
        [Self::Standalone, Self::Listen, Self::Dedicated, Self::BadListen, Self::BadDedicated];
}

/// Ada and Cy play for Red, and Bob for Blue.
pub(crate) struct Game {
    pub(crate) net: Harness,
    /// Each player's client, or `None` for one who sits at the authority.
    pub(crate) seats: Vec<Option<ClientHandle>>,
    players: Vec<PlayerId>,
    /// The authority, and then each client.
    machines: Vec<(Option<ClientHandle>, Vec<News>, Bot)>,
    is_bad: bool,
    settle_ticks: usize,
    pub(crate) has_bots: bool,
    /// What each player's stick is held at, unless bots play.
    sticks: BTreeMap<PlayerId, Steer>,
    /// How often any client's prediction has been corrected.
    pub(crate) corrections: usize,
}

pub(crate) fn in_every_mode(test: impl Fn(&mut Game)) {
    Setup::ALL.into_iter().for_each(|setup| test(&mut Game::new(setup)));
}

pub(crate) fn online(test: impl Fn(&mut Game)) {
    Setup::ALL[1..].iter().for_each(|&setup| test(&mut Game::new(setup)));
}

impl Game {
    pub(crate) fn new(setup: Setup) -> Self {
        println!("{setup:?}");
        let server = skirmish::server(&protocol().unwrap());
        let mut net = match setup {
            Setup::Standalone => Harness::standalone(server.local_player("Ada")),
            Setup::Listen | Setup::BadListen => Harness::with_server(server.local_player("Ada")),
            Setup::Dedicated | Setup::BadDedicated => Harness::with_server(server),
        };
        let is_bad = matches!(setup, Setup::BadListen | Setup::BadDedicated);
        let settle_ticks = if is_bad { 150 } else { 15 };
        if is_bad {
            let lossy = NetworkConditions::default().loss(0.15).duplicates(0.05).reordering(0.05);
            let slow = lossy.latency(Duration::from_millis(50)).jitter(Duration::from_millis(30));
            net = net.network(slow, setup as u64);
        }
        let machines = vec![(None, Vec::new(), Bot::default())];
        let mut game = Self {
            net,
            seats: vec![],
            players: vec![],
            machines,
            is_bad,
            settle_ticks,
            has_bots: false,
            sticks: BTreeMap::new(),
            corrections: 0,
        };
        for name in NAMES {
            let is_host = name == "Ada" && game.net.server().net_mode() != NetMode::DedicatedServer;
            let who = if is_host { game.seat(None) } else { game.log_in(name) };
            game.until(|game| game.named(name).is_some());
            let player = game.named(name).unwrap();
            game.players.push(player);
            game.until(|game| game.pawn_at_home(who).is_some());
        }
        game.settle();
        game
    }

    pub(crate) fn log_in(&mut self, name: impl AsRef<[u8]>) -> usize {
        if self.net.server().net_mode() == NetMode::Standalone {
            self.net.server().add_local_player(name).unwrap();
            return self.seat(None);
        }
        let client = self.net.connect(Client::builder(&protocol().unwrap()).login(name).retry());
        self.machines.push((Some(client), Vec::new(), Bot::default()));
        self.seat(Some(client))
    }

    fn seat(&mut self, client: Option<ClientHandle>) -> usize {
        self.seats.push(client);
        self.seats.len() - 1
    }

    fn named(&mut self, name: &str) -> Option<PlayerId> {
        let mut players = self.net.server().players();
        players.find(|of| of.get::<Profile>().is_some_and(|of| of.name == name)).map(|of| of.id())
    }

    /// Any error from the rules fails the test.
    pub(crate) fn tick(&mut self) {
        for (client, news, bot) in &mut self.machines {
            let world = match *client {
                Some(client) => self.net.client(client),
                None => self.net.server(),
            };
            for item in play(world).unwrap() {
                // One test steers with nonsense on purpose. On a bad link, a shot that is lost again
                // and again comes too late to be rewound.
                let is_due = |text: &str| {
                    text.contains("::Steer`") || self.is_bad && text.contains("Limits::rewind")
                };
                let is_warning = matches!(&item, News::Warning(text) if !is_due(text));
                assert!(!is_warning, "{item}");
                news.push(item);
            }
            if self.has_bots {
                bot.play(world).unwrap();
            } else {
                let stick = |_: &World, of| self.sticks.get(&of).copied().unwrap_or_default();
                world.give_input(stick).unwrap();
            }
            self.corrections += world.simulate(step).unwrap().len();
        }
        self.net.tick();
    }

    #[track_caller]
    pub(crate) fn until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        let deadline = self.net.now() + Duration::from_secs(120);
        while !is_done(self) {
            assert!(self.net.now() < deadline, "it never happened");
            self.tick();
        }
    }

    /// Long enough for anything under way to arrive.
    pub(crate) fn settle(&mut self) {
        (0..self.settle_ticks).for_each(|_| self.tick());
    }

    /// The world on this player's machine.
    pub(crate) fn world(&mut self, who: usize) -> &mut World {
        match self.seats[who] {
            Some(client) => self.net.client(client),
            None => self.net.server(),
        }
    }

    /// All that this player's machine has shown.
    pub(crate) fn news(&self, who: usize) -> &[News] {
        &self.machines.iter().find(|(client, ..)| *client == self.seats[who]).unwrap().1
    }

    pub(crate) fn count(&self, who: usize, wanted: &News) -> usize {
        self.news(who).iter().filter(|&news| news == wanted).count()
    }

    pub(crate) fn player(&self, who: usize) -> PlayerId {
        self.players[who]
    }

    pub(crate) fn pawn(&mut self, who: usize) -> ActorId {
        self.net.server().player(self.players[who]).unwrap().pawn().unwrap()
    }

    pub(crate) fn pawn_at_home(&mut self, who: usize) -> Option<ActorId> {
        let player = self.players[who];
        self.world(who).player(player).ok()?.pawn()
    }

    /// One player's soldier, as another's machine has it.
    pub(crate) fn soldier(&mut self, of: usize, seen_by: usize) -> &Soldier {
        let pawn = self.pawn(of);
        self.world(seen_by).get(pawn).unwrap()
    }

    pub(crate) fn placed(&mut self, name: &str) -> ActorId {
        self.net.server().placed_id(name)
    }

    /// Makes a call on the player's own soldier, from its own machine.
    pub(crate) fn call(&mut self, who: usize, call: impl Rpc) {
        let pawn = self.pawn_at_home(who).unwrap();
        self.world(who).call(pawn, call).unwrap();
    }

    /// Makes a call and lets it take effect.
    pub(crate) fn act(&mut self, who: usize, call: impl Rpc) {
        self.call(who, call);
        self.settle();
    }

    /// Holds a player's stick this way from now on.
    pub(crate) fn steer(&mut self, who: usize, direction: [f32; 2]) {
        self.sticks.insert(self.players[who], Steer(direction));
    }

    /// Steers for some ticks, lets go, and lets it take effect.
    pub(crate) fn walk(&mut self, who: usize, direction: [f32; 2], ticks: usize) {
        self.steer(who, direction);
        (0..ticks).for_each(|_| self.tick());
        self.steer(who, [0.0; 2]);
        self.settle();
    }

    /// Where one player's soldier is on another's screen.
    pub(crate) fn drawn(&mut self, of: usize, seen_by: usize) -> Option<Point> {
        let pawn = self.pawn(of);
        Some(self.world(seen_by).interpolated::<Soldier>(pawn).ok()?.position)
    }

    /// Teleports a soldier, and lets it take effect.
    pub(crate) fn go(&mut self, who: usize, position: Point) {
        self.teleport(who, position);
        self.settle();
    }

    pub(crate) fn teleport(&mut self, who: usize, position: Point) {
        let pawn = self.pawn(who);
        self.net.server().get_mut::<Soldier>(pawn).unwrap().position = position;
        self.net.server().actor_mut(pawn).unwrap().mark_teleport();
    }

    /// Puts the soldier next to a placed actor, and has it interact.
    pub(crate) fn fetch(&mut self, who: usize, name: &str) -> ActorId {
        let thing = self.placed(name);
        let [x, y, _] = self.net.server().actor(thing).unwrap().location().unwrap().to_array();
        self.teleport(who, [x as f32, y as f32]);
        self.act(who, Interact(thing));
        thing
    }

    /// Has an armed player shoot another, who is put in front of it, this many times.
    pub(crate) fn shoot(&mut self, shooter: usize, victim: usize, times: usize) {
        self.teleport(shooter, [0.0, -10.0]);
        self.teleport(victim, [5.0, -10.0]);
        self.until(|game| game.drawn(victim, shooter) == Some([5.0, -10.0]));
        (0..times).for_each(|_| self.act(shooter, Fire::at([5.0, -10.0])));
    }

    /// One player's inventory, as another's machine has it.
    pub(crate) fn inventory(&mut self, of: usize, seen_by: usize) -> &Inventory {
        let player = self.players[of];
        Inventory::of(self.world(seen_by), player).unwrap()
    }

    /// The id of an actor in the bunker, which the server must have loaded.
    pub(crate) fn placed_in_bunker(&mut self, name: &str) -> ActorId {
        let level = self.net.server().level(BUNKER).unwrap();
        self.net.server().placed_id_in(level, name)
    }

    pub(crate) fn carried(&mut self, of: usize, seen_by: usize) -> Option<Vec<(Item, u32)>> {
        let player = self.players[of];
        let inventory = self.world(seen_by).player(player).unwrap().get::<Inventory>()?;
        Some(inventory.items.iter().map(|(&item, &count)| (item, count)).collect())
    }
}
