//! Who gets a place on a server that is full, and who keeps one.

use crate::faulty::{CONTROL, Control, Faulty, PHRASES};
use crate::support::*;
use LeaveReason::ServerFull;
use repnet::__private::TestSettings;
use repnet::ClientBuilder;
use repnet::security::{Claims, ConnectToken, TokenKey};
use repnet::transport::{Address, Datagrams, Transport};
use repnet_netcore::secure::Entropy;
use std::io;
use std::net::IpAddr;

/// How many connections that have not logged in a full server keeps.
const SPARE: usize = 64;
const NOW: u64 = 1_800_000_000;

/// Gives each of its clients another address in one IPv6 prefix.
struct Prefix(MemTransport, u16);

impl Transport for Prefix {
    fn send(&mut self, now: Duration, batch: &Datagrams) -> io::Result<usize> {
        self.0.send(now, batch)
    }

    fn receive(&mut self, now: Duration, batch: &mut Datagrams) -> io::Result<()> {
        self.0.receive(now, batch)
    }

    fn server(&self) -> Option<Address> {
        None
    }

    fn ip(&self, peer: Address) -> Option<IpAddr> {
        Some([0x2001, 0xdb8, 0, self.1, 0, 0, 0, peer.to_number()? as u16].into())
    }
}

/// A server that two networks can reach, with its real clients and its faulty ones.
struct Port {
    net: Harness,
    doors: [MemConnector; 2],
    clients: Vec<Option<Client>>,
    faulty: Vec<Faulty>,
}

impl Port {
    fn new(server: ServerBuilder) -> Self {
        let [first, second] = [1, 2].map(|prefix| Prefix(MemTransport::listen(), prefix));
        let doors = [first.0.connector(), second.0.connector()];
        let net = Harness::with_server(server.listen(first).listen(second));
        Self { net, doors, clients: Vec::new(), faulty: Vec::new() }
    }

    fn run(&mut self, ticks: usize) {
        for _ in 0..ticks {
            let now = self.net.now();
            self.faulty.iter_mut().for_each(|faulty| _ = faulty.exchange(now));
            self.clients.iter_mut().flatten().for_each(|client| client.send(now).unwrap());
            self.net.tick();
            self.clients.iter_mut().flatten().for_each(|client| client.receive(now).unwrap());
        }
    }

    /// Adds a client, and returns what it has seen of its session a moment later.
    fn dial(&mut self, network: usize, client: ClientBuilder) -> Vec<Seen> {
        let client = client.insecure_seed(500 + self.clients.len() as u64);
        self.clients.push(Some(client.connect(self.doors[network].connect()).unwrap()));
        self.run(10);
        self.seen(self.clients.len() - 1)
    }

    fn seen(&mut self, client: usize) -> Vec<Seen> {
        let mut seen = drain(self.clients[client].as_mut().unwrap().world_mut());
        seen.retain(|seen| !matches!(seen, Seen::Spawned(_) | Seen::Removed(_)));
        seen
    }

    /// Ends a client without a word, and returns one that would resume it.
    fn crash(&mut self, which: usize) -> ClientBuilder {
        client().resume(self.clients[which].take().unwrap().resume_secret().unwrap())
    }

    fn add_silent(&mut self, network: usize, count: usize) {
        self.faulty.extend((0..count).map(|_| Faulty::dial(&self.doors[network])));
        self.run(6 + count / 32);
    }

    fn open_faulty(&mut self) -> Vec<bool> {
        self.faulty.iter_mut().map(|faulty| faulty.link().is_open()).collect()
    }

    /// Answers each login so far, and returns how many there were.
    fn accept_all(&mut self, as_player: Option<PlayerId>) -> usize {
        let (world, mut count) = (self.net.server(), 0);
        while let Some(event) = world.poll_event() {
            if let Event::LoginRequest(request) = event {
                count += 1;
                match as_player {
                    Some(player) => world.accept_as(request.id(), player).unwrap(),
                    None => world.accept(request.id()).unwrap(),
                }
            }
        }
        self.run(5);
        count
    }

    fn token(&mut self, user: u64) -> ConnectToken {
        let (claims, key) = (Claims::new(user, NOW + 30), self.net.server_end().public_key());
        self.net.server_end().set_unix_time(NOW);
        backend().issue_with(&claims, "", key, &Entropy::seeded(user)).unwrap()
    }
}

fn backend() -> TokenKey {
    TokenKey::from_secret([7; 32])
}

fn with_places(count: usize) -> ServerBuilder {
    server().limits(limits(|of| (of.connections, of.timeout) = (count, ms(2000))))
}

const TIMEOUT: usize = 2 * SECOND + 2;

#[test]
fn a_suspended_player_keeps_its_place_until_its_grace_is_over() {
    let mut port = Port::new(with_places(2).resume_grace(ms(3000)));
    (0..2).for_each(|_| assert_eq!(port.dial(0, client()), [Seen::Joined]));
    let (ann, _) = (port.crash(0), port.crash(1));
    port.run(TIMEOUT);
    assert_eq!(port.net.server_end().connection_count(), 0);
    assert_eq!(port.dial(1, client()), [Seen::Left(ServerFull)]);
    assert_eq!(port.dial(0, ann), [Seen::Resumed]);
    port.run(3 * SECOND);
    assert_eq!(port.dial(1, client()), [Seen::Joined]);
    assert_eq!(port.dial(1, client()), [Seen::Left(ServerFull)]);
}

#[test]
fn a_player_resumes_on_a_full_server_that_still_believes_in_its_old_link() {
    let mut port = Port::new(with_places(1));
    port.dial(0, client());
    let ann = port.crash(0);
    assert_eq!(port.dial(0, ann), [Seen::Resumed]);
    assert_eq!(port.dial(0, client()), [Seen::Left(ServerFull)]);
}

#[test]
fn a_fresh_login_can_take_a_suspended_player_over_but_not_its_place() {
    let mut port = Port::new(with_places(1).check_logins());
    port.dial(0, client());
    port.accept_all(None);
    assert_eq!(port.dial(0, client()), [Seen::Left(ServerFull)]);
    assert_eq!(port.accept_all(None), 0, "with nobody to take over, the game is not asked");

    let ann = port.net.server().players().next().unwrap().id();
    _ = port.crash(0);
    port.run(TIMEOUT);
    port.dial(1, client());
    assert_eq!((port.accept_all(None), port.seen(2)), (1, vec![Seen::Left(ServerFull)]));
    port.dial(1, client());
    assert_eq!((port.accept_all(Some(ann)), port.seen(3)), (1, vec![Seen::Resumed]));
}

#[test]
fn logins_that_are_accepted_in_one_tick_get_only_the_places_that_there_are() {
    let mut port = Port::new(with_places(2).check_logins());
    (0..3).for_each(|_| assert_eq!(port.dial(0, client()), []));
    assert_eq!(port.accept_all(None), 3);
    let seen = [0, 1, 2].map(|client| port.seen(client));
    assert_eq!(seen, [[Seen::Joined], [Seen::Joined], [Seen::Left(ServerFull)]]);
}

#[test]
fn a_token_is_not_spent_on_a_full_server() {
    let mut port = Port::new(with_places(1).require_tokens(backend()));
    let [anns, bobs] = [1, 2].map(|user| port.token(user));
    port.dial(0, client().token(&anns));
    assert_eq!(port.dial(0, client().token(&bobs)), [Seen::Left(ServerFull)]);
    port.clients[0].as_mut().unwrap().disconnect();
    port.run(5);
    assert_eq!(port.dial(0, client().token(&bobs)), [Seen::Joined]);
}

#[test]
fn a_host_without_tokens_keeps_nobody_out_even_of_its_own_network() {
    for tries_logins in [false, true] {
        let mut port = Port::new(with_places(2).require_tokens(backend()));
        let [anns, bobs] = [1, 2].map(|user| port.token(user));
        port.dial(0, client().token(&anns));
        let ann = port.crash(0);
        port.run(TIMEOUT);
        port.add_silent(0, 2 * SPARE + 10);
        for faulty in port.faulty.iter_mut().filter(|_| tries_logins) {
            faulty.push(CONTROL, &PHRASES.hello);
            (0..40).for_each(|seat| _ = faulty.say(Control::login(seat)));
        }
        assert_eq!(port.net.server_end().connection_count(), 1 + SPARE);
        assert_eq!(port.dial(0, client().token(&bobs)), [Seen::Joined]);
        assert_eq!(port.dial(0, ann), [Seen::Resumed]);
    }
}

#[test]
fn the_network_with_most_that_have_not_logged_in_loses_its_oldest() {
    let mut port = Port::new(with_places(1));
    port.dial(0, client());
    port.add_silent(1, 3);
    port.add_silent(0, SPARE - 3);
    assert!(!port.open_faulty().contains(&false));
    port.add_silent(1, 2);
    let open = port.open_faulty();
    assert_eq!(Vec::from_iter((0..open.len()).filter(|&which| !open[which])), [3, 4]);
    assert_eq!(port.seen(0), []);
}

#[test]
fn one_secret_keeps_only_its_newest_attempt_from_being_dropped() {
    let mut port = Port::new(with_places(1).check_logins());
    port.dial(0, client());
    port.accept_all(None);
    let secret = port.clients[0].as_ref().unwrap().resume_secret().unwrap();
    for seed in 0..SPARE as u64 + 10 {
        let again = client().resume(secret.clone()).insecure_seed(seed);
        port.clients.push(Some(again.connect(port.doors[0].connect()).unwrap()));
    }
    port.run(10);
    assert_eq!(port.dial(0, client().resume(secret)), []);
    assert_eq!(port.net.server_end().connection_count(), 2 + SPARE);
}

fn with_cap(count: usize) -> ServerBuilder {
    server().limits(limits(|of| (of.connections_per_network, of.timeout) = (count, ms(2000))))
}

#[test]
fn a_network_gets_no_more_places_than_its_cap_wherever_its_players_go() {
    let mut port = Port::new(with_cap(2));
    (0..2).for_each(|_| assert_eq!(port.dial(0, client()), [Seen::Joined]));
    assert_eq!(port.dial(0, client()), [Seen::Left(ServerFull)]);
    (0..2).for_each(|_| assert_eq!(port.dial(1, client()), [Seen::Joined]));

    let ann = port.crash(0);
    port.run(TIMEOUT);
    assert_eq!(port.dial(0, client()), [Seen::Left(ServerFull)]);
    assert_eq!(port.dial(1, ann), [Seen::Resumed]);
    assert_eq!(port.dial(0, client()), [Seen::Left(ServerFull)]);

    port.clients[1].as_mut().unwrap().disconnect();
    port.run(5);
    assert_eq!(port.dial(0, client()), [Seen::Joined]);
}

#[test]
fn the_cap_also_bounds_those_that_have_not_logged_in_and_spares_peers_with_no_address() {
    let mut port = Port::new(with_cap(2));
    port.add_silent(0, 4);
    assert_eq!(port.open_faulty(), [false, false, true, true]);
    (0..3).for_each(|_| _ = port.net.admit(client()));
}

fn load(world: &mut World) {
    drain(world);
    world.finish_loading();
}

fn is_late(seen: &[Seen]) -> bool {
    matches!(seen, [Seen::Left(LeaveReason::Kicked(why))] if why.contains("within 1s"))
}

#[test]
fn a_client_that_does_not_load_a_map_in_time_loses_its_place() {
    let strict = limits(|of| (of.connections, of.loading) = (1, Some(ms(1000))));
    let mut port = Port::new(server().limits(strict).map("dock"));
    assert_eq!(port.dial(0, client()), []);
    port.run(SECOND);
    assert!(is_late(&port.seen(0)));

    // The time that the server takes to load is not held against a client.
    port.dial(0, client());
    load(port.clients[1].as_mut().unwrap().world_mut());
    port.run(2 * SECOND);
    load(port.net.server());
    port.run(5);
    assert_eq!(port.seen(1), [Seen::Joined]);

    for map in ["mine", "keep"] {
        port.net.server().travel(map, &[]).unwrap();
        load(port.net.server());
        port.run(SECOND - 2);
        assert_eq!(port.seen(1), []);
    }
    port.run(5);
    assert!(is_late(&port.seen(1)) && is_late(&drain(port.net.server())));
}

#[test]
fn a_cap_or_a_time_of_zero_is_refused_by_name() {
    for (name, limits) in [
        ("connections_per_network", limits(|of| of.connections_per_network = 0)),
        ("loading", limits(|of| of.loading = Some(Duration::ZERO))),
        ("token_life", limits(|of| of.token_life = Some(Duration::ZERO))),
    ] {
        assert!(server().limits(limits).build().unwrap_err().to_string().contains(name));
    }
}
