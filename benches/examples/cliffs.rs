//! What the ordinary features of a large game do to the server's tick: each with it, and without.
//!
//! `cargo run --release -p repnet-benches --example cliffs [NAME...]`

use oorandom::Rand32;
use repnet::prelude::*;
use repnet::testing::{ClientHandle, Harness};
use repnet::{Sight, TickStep};
use std::hint::black_box;
use std::time::{Duration, Instant};

const WORLD_M: f32 = 4000.0;
const PROPS: usize = 50_000;
const MOVERS: usize = 5000;
const STRIDE_M: f32 = 0.2;
const WARM_UP_TICKS: u32 = 60;
const ROUNDS: u32 = 6;
const TICKS_PER_ROUND: u32 = 15;

#[derive(Replicate, Default)]
struct Pose {
    #[net(location, step = 0.01)]
    position: [f32; 3],
    #[net(angle)]
    yaw: f32,
}

#[derive(Replicate, Clone, Default)]
struct TimedPose {
    #[net(location, step = 0.01, predict, interpolate)]
    position: [f32; 3],
    #[net(angle, interpolate)]
    yaw: f32,
}

/// Drawn anew in each tick, so that no forecast helps.
#[derive(Replicate, Default)]
struct Noise(#[net(step = 0.01)] [f32; 2], #[net(angle)] f32);

#[derive(Value)]
struct Forward;

#[derive(Rpc)]
#[rpc(multicast, reliable)]
struct Bang(u32);

type Play = fn(&mut Game) -> Result<(), Error>;

struct Game {
    protocol: Protocol,
    net: Harness,
    random: Rand32,
    clients: Vec<ClientHandle>,
    pawns: Vec<ActorId>,
    props: Vec<ActorId>,
    is_timed: bool,
    tests_sight: bool,
    play: Play,
}

impl Game {
    fn on(
        server: impl FnOnce(ServerBuilder) -> ServerBuilder,
        is_timed: bool,
    ) -> Result<Self, Error> {
        let protocol = Protocol::builder("cliffs").component::<Noise>().rpc::<Bang>();
        let protocol = match is_timed {
            true => protocol.component::<TimedPose>().input::<Forward>().build()?,
            false => protocol.component::<Pose>().build()?,
        };
        let mut net = Harness::with_server(server(Server::builder(&protocol)));
        let start = Instant::now();
        net.server_end().lend_clock(move || start.elapsed());
        let (random, [pawns, props]) = (Rand32::new(1), <[_; 2]>::default());
        let play: Play = |_| Ok(());
        Ok(Self {
            protocol,
            net,
            random,
            clients: vec![],
            pawns,
            props,
            is_timed,
            tests_sight: false,
            play,
        })
    }

    fn new() -> Result<Self, Error> {
        Self::on(|server| server, false)
    }

    /// Anywhere in a square with a corner at the origin.
    fn spawn(&mut self, count: usize, side_m: f32) -> Result<Vec<ActorId>, Error> {
        let spawn_one = |_| {
            let [x, y, turn] = [(); 3].map(|()| self.random.rand_float());
            let (position, yaw) = ([x * side_m, y * side_m, 0.0], turn * std::f32::consts::TAU);
            Ok(match self.is_timed {
                true => self.net.server().spawn(TimedPose { position, yaw })?.id(),
                false => self.net.server().spawn(Pose { position, yaw })?.id(),
            })
        };
        (0..count).map(spawn_one).collect()
    }

    fn with_props(mut self, count: usize, side_m: f32) -> Result<Self, Error> {
        self.props = self.spawn(count, side_m)?;
        Ok(self)
    }

    fn with_players(mut self, count: usize, side_m: f32) -> Result<Self, Error> {
        self.clients =
            (0..count).map(|_| self.net.connect(Client::builder(&self.protocol))).collect();
        while self.clients.iter().any(|&it| self.net.client(it).local_player().is_none()) {
            self.tick()?;
        }
        self.pawns = self.spawn(count, side_m)?;
        for (&client, &pawn) in self.clients.iter().zip(&self.pawns) {
            let player = self.net.player(client);
            self.net.server().possess(player, pawn)?;
        }
        Ok(self)
    }

    /// Moves the pawns, unless their inputs do, and this many props.
    fn walk(&mut self, props: usize) -> Result<(), Error> {
        let pawns = if self.is_timed { &[][..] } else { &self.pawns };
        let world = self.net.server();
        for &actor in pawns.iter().chain(&self.props[..props]) {
            if self.is_timed {
                let pose = &mut *world.get_mut::<TimedPose>(actor)?;
                stride(&mut pose.position, &mut pose.yaw);
            } else {
                let pose = &mut *world.get_mut::<Pose>(actor)?;
                stride(&mut pose.position, &mut pose.yaw);
            }
        }
        Ok(())
    }

    /// Returns the time of the server's game and of its `receive` and `send`.
    fn tick(&mut self) -> Result<Duration, Error> {
        for &client in &self.clients {
            attend(self.net.client(client), self.is_timed)?;
        }
        let start = Instant::now();
        attend(self.net.server(), self.is_timed)?;
        (self.play)(self)?;
        let playing = start.elapsed();
        self.net.tick_with(|server, now| match self.tests_sight {
            true => server.send_with(now, black_box(|_: &Sight<'_>| black_box(true))),
            false => server.send(now),
        });
        let steps = &self.net.server_end().tick_times().expect("it has a clock").last;
        Ok(playing + steps.total() - steps.get(TickStep::Game))
    }

    fn run(&mut self, ticks: u32) -> Result<Duration, Error> {
        (0..ticks).map(|_| self.tick()).sum()
    }

    /// The time of an operation and of the ticks that it takes to settle.
    fn once(mut self, operation: Play, ticks: u32) -> Result<Duration, Error> {
        self.run(WARM_UP_TICKS)?;
        let usual = std::mem::replace(&mut self.play, operation);
        let first = self.tick()?;
        self.play = usual;
        Ok(first + self.run(ticks)?)
    }

    /// For each client, over the next second.
    fn bytes_per_second(&mut self) -> Result<u32, Error> {
        let before = self.net.server_end().stats().bytes_sent;
        let ticks = self.net.server().ticks_per_second();
        self.run(ticks)?;
        Ok(((self.net.server_end().stats().bytes_sent - before) / self.clients.len() as u64) as u32)
    }
}

fn stride(position: &mut [f32; 3], yaw: &mut f32) {
    *yaw += 0.02;
    position[0] += STRIDE_M * yaw.cos();
    position[1] += STRIDE_M * yaw.sin();
}

/// What every machine does in each tick.
fn attend(world: &mut World, is_timed: bool) -> Result<(), Error> {
    while let Some(event) = world.poll_event() {
        match event {
            // Otherwise every client would hold every player's.
            Event::PlayerJoined(it) => {
                _ = world.actor_mut(it.state())?.set_scope(Scope::OwnerOnly)?
            }
            Event::LoadMap(_) => world.finish_loading(),
            _ => {}
        }
    }
    if is_timed {
        world.give_input(|_, _| Forward)?;
        world.simulate(|world, step: &Step<Forward>| {
            if let Some(pawn) = step.pawn() {
                world.get_mut::<TimedPose>(pawn)?.position[0] += STRIDE_M;
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn royale(players: usize, is_timed: bool) -> Result<Game, Error> {
    let game = Game::on(|server| server, is_timed)?.with_players(players, WORLD_M)?;
    Ok(Game { play: |game| game.walk(MOVERS), ..game.with_props(PROPS, WORLD_M)? })
}

fn multicasts(game: &mut Game) -> Result<(), Error> {
    for number in 0..1000 {
        let prop = game.props[game.random.rand_range(0..PROPS as u32) as usize];
        game.net.server().call(prop, Bang(number))?;
    }
    game.walk(MOVERS)
}

/// The props are on the other side of the origin from the players.
fn unseen(players: usize, props: usize) -> Result<Game, Error> {
    Game::new()?.with_players(players, WORLD_M)?.with_props(props, -WORLD_M)
}

fn far_tree(players: usize) -> Result<Game, Error> {
    let mut game = unseen(players, 10_003)?;
    for &leaf in &game.props[3..] {
        game.net.server().actor_mut(leaf)?.set_owner(game.props[2])?;
    }
    game.play = |game| {
        let world = game.net.server();
        let owner = game.props[world.tick().get() as usize % 2];
        world.actor_mut(game.props[2])?.set_owner(owner).map(|_| ())
    };
    Ok(game)
}

fn rooms(apart_m: f32) -> Result<Game, Error> {
    let mut game = Game::new()?.with_players(1000, 300.0)?.with_props(PROPS, 300.0)?;
    let rooms = || (0..250_u16).cycle();
    for (room, &actor) in rooms().zip(game.pawns.iter().chain(&game.props)) {
        let world = game.net.server();
        world.actor_mut(actor)?.set_groups(&[Group::new(room.into())])?;
        world.get_mut::<Pose>(actor)?.position[1] += f32::from(room) * apart_m;
    }
    for (room, &client) in rooms().zip(&game.clients) {
        let player = game.net.player(client);
        game.net.server().join_group(player, Group::new(room.into()))?;
    }
    Ok(Game { play: |game| game.walk(PROPS / 2), ..game })
}

fn crowd(players: usize, budget: Option<u32>) -> Result<Game, Error> {
    let mut game = Game::on(|server| server.budget(budget), false)?.with_players(players, 70.0)?;
    for (&client, &pawn) in game.clients.iter().zip(&game.pawns) {
        let (player, world) = (game.net.player(client), game.net.server());
        let (north, east) = world.get::<Pose>(pawn)?.yaw.sin_cos();
        world.set_viewers(player, &[Viewer::pawn().direction([east, north, 0.0])])?;
        world.actor_mut(pawn)?.insert(Noise::default())?;
    }
    game.play = |game| {
        for (_, mut noise) in game.net.server().iter_mut::<Noise>() {
            let [x, y, angle] = [(); 3].map(|()| game.random.rand_float());
            *noise = Noise([6.0 * x, 6.0 * y], angle);
        }
        game.walk(0)
    };
    Ok(game)
}

/// The mean tick of each. They take turns, so that a slow spell of the machine falls on both.
fn side_by_side(mut games: [Game; 2]) -> Result<[Duration; 2], Error> {
    games.iter_mut().try_for_each(|game| game.run(WARM_UP_TICKS).map(|_| ()))?;
    let mut times = [Duration::ZERO; 2];
    for _ in 0..ROUNDS {
        for (game, time) in games.iter_mut().zip(&mut times) {
            *time += game.run(TICKS_PER_ROUND)? / (ROUNDS * TICKS_PER_ROUND);
        }
    }
    Ok(times)
}

type Measure = fn() -> Result<[Duration; 2], Error>;

const CLIFFS: [(&str, Measure); 9] = [
    ("timed", || side_by_side([royale(100, true)?, royale(100, false)?])),
    ("sight", || {
        side_by_side([Game { tests_sight: true, ..royale(100, false)? }, royale(100, false)?])
    }),
    ("budget", || {
        let mut free = crowd(500, None)?;
        free.run(WARM_UP_TICKS)?;
        side_by_side([crowd(500, Some(free.bytes_per_second()? / 4 * 3))?, free])
    }),
    ("multicasts", || {
        side_by_side([Game { play: multicasts, ..royale(1000, false)? }, royale(1000, false)?])
    }),
    ("destroy", || {
        let destroy: Play =
            |game| game.props.iter().try_for_each(|&it| game.net.server().destroy(it));
        Ok([unseen(500, PROPS)?.once(destroy, 5)?, unseen(5, PROPS)?.once(destroy, 5)?])
    }),
    ("owners", || side_by_side([far_tree(100)?, far_tree(2)?])),
    ("rooms", || side_by_side([rooms(0.0)?, rooms(1000.0)?])),
    ("travel", || {
        let travel: Play = |game| game.net.server().travel("next", &[]);
        let still =
            |players| Game::new()?.with_players(players, WORLD_M)?.with_props(PROPS, WORLD_M);
        Ok([still(500)?.once(travel, 10)?, still(50)?.once(travel, 10)?])
    }),
    ("crowd", || side_by_side([crowd(1000, Some(100_000))?, crowd(100, Some(100_000))?])),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (asked, names) = (Vec::from_iter(std::env::args().skip(1)), CLIFFS.map(|(name, _)| name));
    if let Some(unknown) = asked.iter().find(|it| !names.contains(&it.as_str())) {
        return Err(format!("`{unknown}` is none of {}", names.join(", ")).into());
    }
    for (name, measure) in CLIFFS {
        if asked.is_empty() || asked.iter().any(|it| it == name) {
            let [with, without] = measure()?;
            let ratio = with.div_duration_f64(without);
            println!("{name:12}{with:>10.2?} against {without:>9.2?}: {ratio:.2} times");
        }
    }
    Ok(())
}
