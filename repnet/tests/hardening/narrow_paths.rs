//! A whole game over a path that silently drops large datagrams, in both directions.

use crate::support::*;
use repnet::transport::{Address, BadNetwork, Datagrams, Transport};
use std::io;

#[derive(Replicate, Clone, Debug, Default)]
struct Sketch(String);

/// Unlike a [`BadNetwork`], it does not tell the client of its limit.
struct Tunnel(BadNetwork<MemTransport>);

impl Transport for Tunnel {
    fn send(&mut self, now: Duration, batch: &Datagrams) -> io::Result<usize> {
        self.0.send(now, batch)
    }

    fn receive(&mut self, now: Duration, batch: &mut Datagrams) -> io::Result<()> {
        self.0.receive(now, batch)
    }

    fn server(&self) -> Option<Address> {
        self.0.server()
    }
}

struct Game {
    net: Harness,
    client: Client,
    at_server: Vec<Seen>,
    at_client: Vec<Seen>,
}

impl Game {
    fn join(conditions: NetworkConditions, seed: u64) -> Self {
        let protocol = Protocol::builder("narrow").component::<Blob>().lendable::<Sketch>();
        let protocol = protocol.rpc::<Ask>().rpc::<Nudge>().rpc::<Tell>().rpc::<Hint>();
        let protocol = protocol.build().unwrap();
        let (net, door) = with_side_door(Server::builder(&protocol));
        let tunnel = Tunnel(BadNetwork::new(door.connect(), conditions, seed).unwrap());
        Self::new(net, Client::builder(&protocol).connect(tunnel).unwrap())
    }

    fn new(net: Harness, client: Client) -> Self {
        let mut game = Self { net, client, at_server: Vec::new(), at_client: Vec::new() };
        game.run_until(5 * SECOND, |game| game.at_client.contains(&Seen::Joined));
        game
    }

    fn tick(&mut self) {
        self.net.tick();
        self.at_server.extend(drain(self.net.server()));
        self.client.receive(self.net.now()).unwrap();
        self.at_client.extend(drain(self.client.world_mut()));
        self.client.send(self.net.now()).unwrap();
    }

    #[track_caller]
    fn run_until(&mut self, ticks: usize, mut is_done: impl FnMut(&mut Self) -> bool) {
        for _ in 0..ticks {
            if is_done(self) {
                return;
            }
            self.tick();
        }
        panic!("not done in {ticks} ticks: {:?} {:?}", self.at_server, self.at_client);
    }

    fn player(&mut self) -> (PlayerId, ActorId) {
        let player = self.net.server().players().next().unwrap();
        (player.id(), player.controller().unwrap())
    }

    fn spawn(&mut self, bytes: usize) -> ActorId {
        self.net.server().spawn_everywhere(Blob(text(bytes))).unwrap().id()
    }

    fn blob_bytes(&self, actor: ActorId) -> Option<usize> {
        self.client.world().get::<Blob>(actor).ok().map(|blob| blob.0.len())
    }
}

fn tunnel(bytes: usize) -> NetworkConditions {
    perfect().latency(ms(30)).max_datagram_bytes(bytes)
}

fn warnings(seen: &[Seen]) -> Vec<(Option<PlayerId>, usize)> {
    let narrow = |seen: &Seen| match seen {
        Seen::Warning(Warning::NarrowPath { player, datagram_bytes, .. }) => {
            Some((*player, *datagram_bytes))
        }
        Seen::Warning(other) => panic!("{other}"),
        _ => None,
    };
    seen.iter().filter_map(narrow).collect()
}

#[test]
fn state_is_fresh_again_within_seconds_and_the_server_is_warned_once() {
    for bytes in [1172, 1000, 548, 320] {
        let mut game = Game::join(tunnel(bytes), 1);
        let (player, _) = game.player();
        let actors = Vec::from_iter((0..60).map(|_| game.spawn(20)));
        let mut last_stale = 0;
        for tick in 1..=8 * SECOND {
            let now = game.net.server().tick();
            game.net
                .server()
                .iter_mut::<Blob>()
                .for_each(|(_, mut it)| it.0 = format!("{tick:20}"));
            game.tick();
            let state_tick = |&actor| game.client.world().actor(actor).ok()?.state_tick();
            if actors.iter().map(state_tick).any(|at| at.is_none_or(|at| now.since(at) > 2)) {
                last_stale = tick;
            }
        }
        println!("at {bytes} B all state is fresh after {:.1?}", TICK * last_stale as u32);
        assert!(last_stale < 4 * SECOND);
        let link = game.net.server_end().link_stats(player).unwrap();
        assert!(link.is_path_narrow && (bytes - 7..=bytes).contains(&link.datagram_bytes));
        assert_eq!(warnings(&game.at_server), [(Some(player), link.datagram_bytes)]);
        assert_eq!(warnings(&game.at_client), []);
    }
}

#[test]
fn transfers_ties_and_calls_that_are_under_way_arrive_at_the_smaller_size() {
    for (seed, conditions) in (0..).zip([tunnel(320), tunnel(900), rough().max_datagram_bytes(548)])
    {
        let mut game = Game::join(conditions, seed);
        let (player, _) = game.player();
        let [left, right] = [1, 1].map(|bytes| game.spawn(bytes));
        game.run_until(SECOND, |game| game.blob_bytes(left).and(game.blob_bytes(right)).is_some());

        let (large, server) = (game.spawn(30_000), game.net.server());
        for actor in [left, right] {
            server.get_mut::<Blob>(actor).unwrap().0 = text(500);
        }
        server.tie([left, right]).unwrap();
        server.message(To::Player(player), Tell(1, text(20_000))).unwrap();
        game.client.world_mut().message(To::Server, Ask(2, text(20_000))).unwrap();
        game.run_until(20 * SECOND, |game| {
            assert_eq!(game.blob_bytes(left), game.blob_bytes(right));
            (game.blob_bytes(large), game.blob_bytes(left)) == (Some(30_000), Some(500))
                && (numbers(&game.at_client), numbers(&game.at_server)) == (vec![1], vec![2])
                && warnings(&game.at_client).len() + warnings(&game.at_server).len() == 2
        });
        assert!(matches!(warnings(&game.at_client)[..], [(None, ..=900)]));

        game.net.server().message(To::Player(player), Hint(3, text(1000))).unwrap();
        game.client.world_mut().message(To::Server, Nudge(4, text(1000))).unwrap();
        game.run_until(3 * SECOND, |game| {
            (numbers(&game.at_client), numbers(&game.at_server)) == (vec![1, 3], vec![2, 4])
        });
    }
}

#[test]
fn writes_that_are_larger_than_a_packet_arrive_in_parts() {
    for (seed, conditions) in (0..).zip([tunnel(320), tunnel(900), rough().max_datagram_bytes(548)])
    {
        let mut game = Game::join(conditions, seed);
        let (_, owner) = game.player();
        let sizes = [1010, 10, 600, 1000].map(|bytes| {
            let mut actor = game.net.server().spawn_everywhere(Sketch::default()).unwrap();
            (actor.set_owner(owner).unwrap().lend::<Sketch>().unwrap().id(), bytes)
        });
        game.run_until(3 * SECOND, |game| {
            let borrows =
                |actor| game.client.world().actor(actor).map(|it| it.is_borrowed::<Sketch>());
            sizes.iter().all(|&(actor, _)| borrows(actor).unwrap_or(false))
        });
        for less in 0..3 {
            for (actor, bytes) in sizes {
                game.client.world_mut().get_mut::<Sketch>(actor).unwrap().0 = text(bytes - less);
            }
            game.run_until(15 * SECOND, |game| {
                let world = game.net.server();
                let has =
                    |&(actor, bytes)| world.get::<Sketch>(actor).unwrap().0 == text(bytes - less);
                sizes.iter().all(has)
            });
        }
        assert!(warnings(&game.at_client).len() <= 1);
    }
}

/// Says that the system has refused so many datagrams.
struct Refused(MemTransport, u64);

impl Transport for Refused {
    fn send(&mut self, now: Duration, batch: &Datagrams) -> io::Result<usize> {
        self.0.send(now, batch)
    }

    fn receive(&mut self, now: Duration, batch: &mut Datagrams) -> io::Result<()> {
        self.0.receive(now, batch)
    }

    fn server(&self) -> Option<Address> {
        self.0.server()
    }

    fn send_errors(&self) -> u64 {
        self.1
    }
}

#[test]
fn send_errors_are_in_the_statistics_of_both_ends() {
    let [first, second] = [3, 4].map(|errors| Refused(MemTransport::listen(), errors));
    let refused = BadNetwork::new(Refused(first.0.connector().connect(), 5), perfect(), 1).unwrap();
    let net = Harness::with_server(server().listen(first).listen(second));
    let mut game = Game::new(net, client().connect(refused).unwrap());
    assert_eq!(game.net.server_end().stats().send_errors, 7);
    assert_eq!(game.client.connection_stats().unwrap().send_errors, 5);
}
