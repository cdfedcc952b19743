//! What one operation costs the server, and how that grows with players and actors that it does not concern.
//!
//! `cargo run --release -p repnet-benches --example operations`
//!
//! Each room is a level with five players who move and fifty things at rest, and no room sees another. The
//! players of ten rooms each do the operation in one tick and undo it in the next. Its cost is what
//! that adds to the ticks, which take turns with idle ones.

use repnet::TickStep;
use repnet::prelude::*;
use repnet::testing::{ClientHandle, Harness};
use std::time::{Duration, Instant};

/// Rooms, and actors that are far from all of them.
const SIZES: [(usize, usize); 3] = [(10, 5000), (100, 5000), (10, 50_000)];
const PLAYERS_PER_ROOM: usize = 5;
const THINGS_PER_PLAYER: usize = 10;
const ACTIVE_PLAYERS: usize = 50;
const ROUNDS: usize = 41;
/// One to do it, one to undo it, and the rest for the acknowledgements.
const TICKS_PER_ROUND: usize = 5;

#[derive(Replicate, Clone, Default)]
struct Thing {
    #[net(location, step = 0.01)]
    position: [f32; 3],
    #[net(when = OwnerOnly)]
    secret: u16,
    #[net(since = 2)]
    wear: u16,
}

#[derive(Replicate, Clone, Default)]
struct Aim(#[net(step = 0.001)] f32);

#[derive(Replicate, Clone, Default)]
struct Stride(#[net(step = 0.01, predict)] f32);

#[derive(Value)]
struct Steer;

#[derive(Rpc)]
#[rpc(client, reliable)]
struct Notice;

struct Seat {
    player: PlayerId,
    group: Group,
    position: [f32; 3],
    level: String,
    pawn: ActorId,
    things: Vec<ActorId>,
    spawned: Option<ActorId>,
}

/// It is told whether to do it or to undo it.
type Operation = fn(&mut World, &mut Seat, bool) -> Result<(), Error>;

const OPERATIONS: [(&str, Operation); 19] = [
    ("spawn, destroy", |world, seat, is_on| match is_on {
        true => spawn(world, seat),
        false => seat.spawned.take().map_or(Ok(()), |it| world.destroy(it)),
    }),
    ("set_owner", |world, seat, is_on| {
        world.actor_mut(seat.things[0])?.set_owner(is_on.then_some(seat.pawn)).map(drop)
    }),
    ("possess", |world, seat, is_on| {
        world.possess(seat.player, if is_on { seat.things[1] } else { seat.pawn })
    }),
    ("attach", |world, seat, is_on| match is_on {
        true => world.actor_mut(seat.things[2])?.attach(seat.pawn).map(drop),
        false => world.actor_mut(seat.things[2])?.detach().map(drop),
    }),
    ("set_groups", |world, seat, is_on| {
        let groups = &[seat.group][..usize::from(is_on)];
        world.actor_mut(seat.things[3])?.set_groups(groups).map(drop)
    }),
    ("join_group", |world, seat, is_on| match is_on {
        true => world.join_group(seat.player, seat.group),
        false => world.leave_group(seat.player, seat.group),
    }),
    ("set_override", |world, seat, is_on| {
        world.set_override(seat.player, seat.things[3], is_on.then_some(false))
    }),
    ("set_scope", |world, seat, is_on| {
        let scope = if is_on { Scope::OwnerOnly } else { Scope::default() };
        world.actor_mut(seat.things[3])?.set_scope(scope).map(drop)
    }),
    ("set_cull_distance", |world, seat, is_on| {
        let distance_m = if is_on { 100.0 } else { 150.0 };
        world.actor_mut(seat.things[3])?.set_cull_distance(distance_m).map(drop)
    }),
    ("set_viewers", |world, seat, is_on| {
        world.set_viewers(seat.player, &[Viewer::pawn(), Viewer::pawn()][..1 + usize::from(is_on)])
    }),
    ("message to a player", |world, seat, _| {
        world.message(To::Player(seat.player), Notice).map(drop)
    }),
    ("tie", |world, seat, _| {
        for &thing in &seat.things[4..6] {
            world.get_mut::<Thing>(thing)?.wear += 1;
        }
        world.tie(seat.things[4..6].iter().copied())
    }),
    ("keep_tied", |world, seat, is_on| match is_on {
        true => world.keep_tied(seat.things[4..6].iter().copied()),
        false => world.untie(seat.things[4..6].iter().copied()),
    }),
    ("set_level", |world, seat, is_on| {
        let level = world.level(&seat.level).filter(|_| !is_on);
        world.actor_mut(seat.things[6])?.set_level(level).map(drop)
    }),
    ("load_level", |world, seat, is_on| {
        let name = format!("cellar of {}", seat.player);
        if is_on {
            return world.load_level(&name);
        }
        world.unload_level(&name);
        Ok(())
    }),
    ("lend", |world, seat, is_on| match is_on {
        true => world.actor_mut(seat.things[7])?.lend::<Aim>().map(drop),
        false => world.actor_mut(seat.things[7])?.take_back::<Aim>().map(drop),
    }),
    ("write a newer field", |world, seat, _| {
        world.get_mut::<Thing>(seat.things[8])?.wear += 1;
        Ok(())
    }),
    ("set_predicted", |world, seat, is_on| world.set_predicted(seat.player, seat.things[9], is_on)),
    ("set_prediction_distance", |world, seat, is_on| {
        world.set_prediction_distance(seat.player, is_on.then_some(10.0))
    }),
];

fn spawn(world: &mut World, seat: &mut Seat) -> Result<(), Error> {
    seat.spawned = Some(world.spawn(Thing { position: seat.position, ..Thing::default() })?.id());
    Ok(())
}

struct Game {
    net: Harness,
    clients: Vec<ClientHandle>,
    seats: Vec<Seat>,
}

impl Game {
    fn new((rooms, far_actors): (usize, usize)) -> Result<Self, Error> {
        let protocol = Protocol::builder("operations").revision(2).oldest_revision(1);
        let protocol = protocol.component::<Thing>().lendable::<Aim>().rpc::<Notice>();
        let protocol = protocol.component::<Stride>().input::<Steer>().build()?;
        let revisions = [&protocol, &protocol.at_revision(1)?];
        let mut net = Harness::new(&protocol);
        let clients = (0..rooms * PLAYERS_PER_ROOM).map(|at| Client::builder(revisions[at % 2]));
        let clients = Vec::from_iter(clients.map(|client| net.connect(client)));
        net.run_until(|net| clients.iter().all(|&it| net.client(it).local_player().is_some()));
        for at in 0..far_actors {
            net.server()
                .spawn(Thing { position: [at as f32, -5000.0, 0.0], ..Thing::default() })?;
        }
        let seats = (0..).zip(&clients).map(|(number, &client)| seat(&mut net, client, number));
        let seats = seats.collect::<Result<_, _>>()?;
        let start = Instant::now();
        net.server_end().lend_clock(move || start.elapsed());
        Ok(Self { net, clients, seats })
    }

    /// The time of the server's game and of its `receive` and `send`, in all ticks of a round.
    fn play_round(&mut self, operation: Option<Operation>) -> Result<Duration, Error> {
        let mut time = Duration::ZERO;
        for tick in 0..TICKS_PER_ROUND {
            self.clients.iter().try_for_each(|&client| poll(self.net.client(client)))?;
            let (start, world) = (Instant::now(), self.net.server());
            poll(world)?;
            for seat in &self.seats {
                world.get_mut::<Thing>(seat.pawn)?.position[1] = tick as f32;
            }
            if let Some(operation) = operation.filter(|_| tick < 2) {
                let mut active = self.seats[..ACTIVE_PLAYERS].iter_mut();
                active.try_for_each(|seat| operation(world, seat, tick == 0))?;
            }
            time += start.elapsed();
            self.net.tick();
            let steps = &self.net.server_end().tick_times().expect("it has a clock").last;
            time += steps.total() - steps.get(TickStep::Game);
        }
        Ok(time)
    }

    fn cost_us(&mut self, operation: Operation) -> Result<f64, Error> {
        let mut added_s = || {
            let with = self.play_round(Some(operation))?;
            Ok(with.as_secs_f64() - self.play_round(None)?.as_secs_f64())
        };
        let mut all = (0..ROUNDS).map(|_| added_s()).collect::<Result<Vec<_>, Error>>()?;
        all.sort_by(f64::total_cmp);
        Ok(all[ROUNDS / 2] * 1e6 / (2 * ACTIVE_PLAYERS) as f64)
    }
}

fn seat(net: &mut Harness, client: ClientHandle, number: usize) -> Result<Seat, Error> {
    let (room, player) = (number / PLAYERS_PER_ROOM, net.player(client));
    let (level, position) = (room.to_string(), [1000.0 * room as f32, 0.0, 0.0]);
    net.client(client).load_level(&level)?;
    let world = net.server();
    world.load_level(&level)?;
    poll(world)?;
    let (id, thing) = (world.level(&level), Thing { position, ..Thing::default() });
    let pawn = world.spawn(thing.clone())?.id();
    world.possess(player, pawn)?;
    let things =
        (0..THINGS_PER_PLAYER).map(|_| Ok(world.spawn(thing.clone())?.set_level(id)?.id()));
    let things = things.collect::<Result<Vec<_>, Error>>()?;
    world.actor_mut(things[7])?.insert(Aim(0.0))?.set_owner(pawn)?;
    world.actor_mut(things[9])?.insert(Stride(0.0))?;
    let group = Group::new(number as u32);
    Ok(Seat { player, group, position, level, pawn, things, spawned: None })
}

fn poll(world: &mut World) -> Result<(), Error> {
    while let Some(event) = world.poll_event() {
        match event {
            Event::LoadLevel(level) => world.finish_loading_level(level.id()),
            // Otherwise each player would hold ten times as much among ten times as many.
            Event::PlayerJoined(joined) if world.is_authority() => {
                world.actor_mut(joined.state())?.set_scope(Scope::OwnerOnly)?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn main() -> Result<(), Error> {
    let mut games = SIZES.into_iter().map(Game::new).collect::<Result<Vec<_>, _>>()?;
    for game in &mut games {
        (0..ROUNDS).try_for_each(|_| game.play_round(None).map(drop))?;
    }
    println!("{:24} {:>8} {:>12} {:>12}", "In µs", "At first", "10 × players", "10 × actors");
    for (name, operation) in OPERATIONS {
        let costs = games.iter_mut().map(|game| game.cost_us(operation));
        let costs = costs.collect::<Result<Vec<_>, _>>()?;
        println!("{name:24} {:8.1} {:12.1} {:12.1}", costs[0], costs[1], costs[2]);
    }
    Ok(())
}
