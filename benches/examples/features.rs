//! What ties, requests, levels, loans, revisions and prediction add to a server's tick, at two sizes.
//!
//! `cargo run --release -p repnet-benches --example features`
//!
//! Each room has five players and fifty things that change in every tick, and no room sees another.
//! So a cost that follows what it concerns is the same multiple of the plain tick at both sizes.

use repnet::prelude::*;
use repnet::testing::{ClientHandle, Harness};
use repnet::{Simulation, TickStep, WorldStep};
use std::time::{Duration, Instant};

const ROOMS: [usize; 2] = [10, 100];
const PLAYERS_PER_ROOM: usize = 5;
const THINGS_PER_ROOM: usize = 50;
const WARM_UP_TICKS: usize = 60;
const ROUNDS: usize = 10;
const TICKS_PER_ROUND: usize = 30;

#[derive(Replicate, Default)]
struct Thing {
    #[net(location, step = 0.01)]
    position: [f32; 3],
    charge: u16,
    #[net(since = 2)]
    wear: u16,
}

#[derive(Replicate, Clone, Default)]
struct Aim(#[net(step = 0.001)] f32);

#[derive(Replicate, Clone, Default)]
struct Stride(#[net(step = 0.01, predict, interpolate)] f32);

#[derive(Value)]
struct Steer {
    fires: bool,
}

struct Rules;

impl Simulation for Rules {
    type Input = Steer;
    type Saved = ();

    fn step(&mut self, world: &mut World, step: &Step<Steer>) -> Result<(), Error> {
        if let (Some(pawn), Some(Steer { fires: true })) = (step.pawn(), step.input())
            && let Some(mut shot) = world.spawn_predicted(Stride(0.0))?
        {
            shot.set_owner(pawn)?.set_uses_owner_relevancy(true)?;
        }
        Ok(())
    }

    /// A shot, which is no thing, lasts for ten ticks.
    fn step_world(&mut self, world: &mut World, step: &WorldStep<'_>) -> Result<(), Error> {
        for &actor in step.actors() {
            world.get_mut::<Stride>(actor)?.0 += 1.0;
            if world.get::<Thing>(actor).is_err() && world.get::<Stride>(actor)?.0 >= 10.0 {
                world.destroy_predicted(actor)?;
            }
        }
        Ok(())
    }

    fn relay(&self, _: PlayerId, steer: Steer) -> Option<Steer> {
        Some(steer)
    }
}

#[derive(Rpc)]
#[rpc(server, reliable, reply = u32)]
struct Buy(u32);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Feature {
    Plain,
    /// Two pairs in each room are tied in each tick.
    Trades,
    /// All things are in lasting ties of five.
    Ships,
    /// Each player asks in each tick.
    Requests,
    /// Each room is a level, which one of its players drops or loads once a second.
    Levels,
    /// Each player writes in each tick.
    Loans,
    /// Every other player has the older one.
    Revisions,
    /// Each player predicts its pawn.
    Pawns,
    /// Each predicts all pawns in its room, and is relayed their inputs.
    Sets,
    /// Each predicts its pawn, and spawns a shot in every tenth step.
    Shots,
}

impl Feature {
    fn predicts(self) -> bool {
        matches!(self, Self::Pawns | Self::Sets | Self::Shots)
    }
}

struct Game {
    feature: Feature,
    net: Harness,
    /// With their pawns, room by room.
    players: Vec<(ClientHandle, ActorId)>,
    things: Vec<ActorId>,
    tick: usize,
    times: Vec<Duration>,
}

impl Game {
    fn new(feature: Feature, rooms: usize) -> Result<Self, Error> {
        let protocol = Protocol::builder("features").revision(2).oldest_revision(1);
        let protocol = protocol.component::<Thing>().lendable::<Aim>().rpc::<Buy>();
        let protocol = match feature {
            Feature::Shots => protocol.component::<Stride>().input::<Steer>().predicted_spawns(),
            Feature::Pawns | Feature::Sets => protocol.component::<Stride>().input::<Steer>(),
            _ => protocol,
        };
        let protocol = protocol.build()?;
        let older = protocol.at_revision(1)?;
        let mut net = Harness::new(&protocol);
        let (mut players, mut things) = (Vec::new(), Vec::new());
        for room in 0..rooms {
            let thing = || Thing { position: [1000.0 * room as f32, 0.0, 0.0], ..Thing::default() };
            let (world, name) = (net.server(), room.to_string());
            if feature == Feature::Levels {
                world.load_level(&name)?;
                poll(world)?;
            }
            for _ in 0..THINGS_PER_ROOM {
                let level = world.level(&name);
                things.push(world.spawn(thing())?.set_level(level)?.id());
            }
            for _ in 0..PLAYERS_PER_ROOM {
                let is_old = feature == Feature::Revisions && players.len() % 2 == 1;
                let client = net.connect(Client::builder(if is_old { &older } else { &protocol }));
                players.push((client, net.server().spawn(thing())?.insert(Aim(0.0))?.id()));
            }
        }
        net.run_until(|net| players.iter().all(|&(it, _)| net.client(it).local_player().is_some()));
        for (at, &(client, pawn)) in players.iter().enumerate() {
            let player = net.player(client);
            net.server().possess(player, pawn)?;
            if feature.predicts() {
                net.server().actor_mut(pawn)?.insert(Stride(0.0))?;
            }
            match feature {
                Feature::Sets => net.server().set_prediction_distance(player, Some(10.0))?,
                Feature::Loans => _ = net.server().actor_mut(pawn)?.lend::<Aim>()?,
                Feature::Levels => net.client(client).load_level(&room_of(at))?,
                _ => {}
            }
        }
        for ship in things.chunks(5).filter(|_| feature == Feature::Ships) {
            net.server().keep_tied(ship.iter().copied())?;
        }
        let start = Instant::now();
        net.server_end().lend_clock(move || start.elapsed());
        Ok(Self { feature, net, players, things, tick: 0, times: Vec::new() })
    }

    /// Notes the time of the server's game and of its `receive` and `send`.
    fn play_tick(&mut self) -> Result<(), Error> {
        self.tick += 1;
        self.play_clients()?;
        let start = Instant::now();
        self.play_server()?;
        let playing = start.elapsed();
        self.net.tick();
        let steps = &self.net.server_end().tick_times().expect("it has a clock").last;
        let time = playing + steps.total() - steps.get(TickStep::Game);
        self.times.extend((self.tick > WARM_UP_TICKS).then_some(time));
        Ok(())
    }

    fn play_clients(&mut self) -> Result<(), Error> {
        for (at, &(client, pawn)) in self.players.iter().enumerate() {
            let (world, turn) = (self.net.client(client), self.tick + at / PLAYERS_PER_ROOM);
            poll(world)?;
            match self.feature {
                _ if self.tick < WARM_UP_TICKS / 2 => {}
                feature if feature.predicts() => {
                    let fires = feature == Feature::Shots && (self.tick + at).is_multiple_of(10);
                    world.give_input(|_, _| Steer { fires })?;
                    world.simulate_with(&mut Rules)?;
                }
                Feature::Requests => _ = world.request(pawn, Buy(1))?,
                Feature::Loans => world.get_mut::<Aim>(pawn)?.0 += 0.01,
                Feature::Levels if at % PLAYERS_PER_ROOM == 0 => match turn % 60 {
                    0 => world.unload_level(&room_of(at)),
                    30 => world.load_level(&room_of(at))?,
                    _ => {}
                },
                _ => {}
            }
        }
        Ok(())
    }

    fn play_server(&mut self) -> Result<(), Error> {
        let world = self.net.server();
        poll(world)?;
        if self.feature.predicts() {
            world.simulate_with(&mut Rules)?;
        }
        for (_, mut thing) in world.iter_mut::<Thing>() {
            (thing.charge, thing.wear) = (self.tick as u16, 2 * self.tick as u16);
        }
        for room in self.things.chunks(THINGS_PER_ROOM).filter(|_| self.feature == Feature::Trades)
        {
            let thing = |offset| room[(7 * self.tick + offset) % THINGS_PER_ROOM];
            world.tie([thing(0), thing(11)])?;
            world.tie([thing(23), thing(37)])?;
        }
        Ok(())
    }

    fn median_time(&mut self) -> Duration {
        self.times.sort_unstable();
        self.times[self.times.len() / 2]
    }
}

fn room_of(player: usize) -> String {
    (player / PLAYERS_PER_ROOM).to_string()
}

fn poll(world: &mut World) -> Result<(), Error> {
    while let Some(event) = world.poll_event() {
        match event {
            Event::LoadLevel(level) => world.finish_loading_level(level.id()),
            Event::Call(call) => {
                let (buy, responder) = call.into_request::<Buy>().expect("there is one type");
                world.reply(responder, buy.0)?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn main() -> Result<(), Error> {
    use Feature::*;
    for rooms in ROOMS {
        let features =
            [Plain, Trades, Ships, Requests, Levels, Loans, Revisions, Pawns, Sets, Shots];
        let games = features.into_iter().map(|feature| Game::new(feature, rooms));
        let mut games = games.collect::<Result<Vec<_>, _>>()?;
        // They take turns, so that a slow spell of the machine falls on all alike.
        for ticks in [WARM_UP_TICKS].into_iter().chain([TICKS_PER_ROUND; ROUNDS]) {
            games.iter_mut().try_for_each(|game| (0..ticks).try_for_each(|_| game.play_tick()))?;
        }
        let plain = games[0].median_time();
        println!("{} players: a plain tick takes {plain:.0?}", rooms * PLAYERS_PER_ROOM);
        for game in &mut games[1..] {
            let ratio = game.median_time().div_duration_f64(plain);
            println!("  {:10} {ratio:.2} times that", format!("{:?}", game.feature));
        }
    }
    Ok(())
}
