//! Forged answers to a hello, and crowds that dial at once.

use crate::support::*;
use repnet::security::ServerKey;
use repnet::transport::{Datagrams, Transport};
use repnet_netcore::secure::{Entropy, Listener, ListenerConfig};

/// Someone who sees a client's hellos, and has a server of its own to answer them with.
struct Forger {
    listener: Listener,
    socket: MemTransport,
}

impl Forger {
    fn new() -> Self {
        let (door, entropy) = (MemTransport::listen(), Entropy::seeded(66));
        let (socket, key) =
            (door.connector().connect(), ServerKey::generate_with(&entropy).unwrap());
        let mut listener = Listener::with_entropy(ListenerConfig::default(), key, entropy).unwrap();
        listener.add_transport(door);
        Self { listener, socket }
    }

    fn ask(&mut self, hello: &[u8]) -> Vec<u8> {
        let (mut batch, now) = (Datagrams::new(), Duration::ZERO);
        batch.push(self.socket.server().unwrap(), hello);
        self.socket.send(now, &batch).unwrap();
        self.listener.receive(now, |_, _| unreachable!()).unwrap();
        batch.clear();
        self.socket.receive(now, &mut batch).unwrap();
        batch.get(0).unwrap().1.into()
    }

    /// Takes the hellos that have been held up, and answers each with this type of answer.
    fn answer(&mut self, net: &Harness, client: ClientHandle, kind: u8) -> usize {
        let held = net.link(client).take_held(Up);
        let hellos = held.iter().filter(|(_, datagram)| datagram[0] == 0x80);
        let answer = |(server, hello): (_, &[u8])| {
            let answer = match kind {
                COOKIE => [&[kind], &hello[7..15], &[0xaa; 20]].concat(),
                WELCOME => {
                    let with = |cookie: &[u8]| [&hello[..39], cookie, &hello[59..]].concat();
                    let cookie = self.ask(&with(&[0; 20]));
                    self.ask(&with(&cookie[9..]))
                }
                _ => [&[kind], &hello[7..15], b"\0\x09"].concat(),
            };
            assert_eq!(answer[0], kind);
            net.link(client).inject(Down, server, &answer);
        };
        hellos.map(answer).count()
    }
}

const COOKIE: u8 = 0x81;
const WELCOME: u8 = 0x82;
const FULL: u8 = 0x83;
const WRONG_VERSION: u8 = 0x84;
const WAIT: u8 = 0x85;

/// A client that retries for 8 s, and none of whose datagrams reach the server.
fn suspended() -> (Harness, ClientHandle) {
    let short = limits(|of| of.timeout = ms(2000));
    let mut net = Harness::with_server(server().limits(short.clone()).resume_grace(ms(8000)));
    let client = net.admit(client().limits(short).retry());
    net.link(client).hold_next(Up, usize::MAX);
    net.run_until(|net| drain(net.client(client)).contains(&Seen::Suspended));
    (net, client)
}

#[test]
fn forged_answers_do_not_end_a_resume_however_late_the_true_one_comes() {
    for kind in [COOKIE, WELCOME, FULL, WRONG_VERSION, WAIT] {
        for most in [1, usize::MAX] {
            let ((mut net, client), mut forger, mut forged) = (suspended(), Forger::new(), 0);
            for _ in 0..4 * SECOND {
                if forged < most {
                    forged += forger.answer(&net, client, kind);
                }
                assert_eq!(net.watch(client, 1), [], "{kind:x}");
            }
            assert!(forged > 0);
            net.link(client).hold_next(Up, 0);
            assert_eq!(net.watch(client, 3 * SECOND), [Seen::Resumed], "{kind:x}");
        }
    }
}

#[test]
fn a_resume_that_meets_only_another_key_says_so_at_the_end_of_its_grace() {
    let ((mut net, client), mut forger) = (suspended(), Forger::new());
    for _ in 0..8 * SECOND - 2 {
        forger.answer(&net, client, WELCOME);
        assert_eq!(net.watch(client, 1), []);
    }
    assert_eq!(net.watch(client, 4)[0], Seen::Left(LeaveReason::WrongServerKey));
}

#[test]
fn one_forged_answer_does_not_end_a_first_dial() {
    for kind in [COOKIE, WELCOME, FULL, WRONG_VERSION, WAIT] {
        let mut net = Harness::new(&protocol());
        let key = net.server_end().public_key();
        let client = net.connect(client().pin(key));
        net.link(client).hold_next(Up, usize::MAX);
        net.run(2);
        assert_eq!(Forger::new().answer(&net, client, kind), 1);
        assert_eq!(net.watch(client, 3 * SECOND), [], "{kind:x}");
        net.link(client).hold_next(Up, 0);
        assert_eq!(net.watch(client, SECOND)[0], Seen::Joined, "{kind:x}");
    }
}

/// Has `count` clients dial in one tick, and returns how many joined and how many found it full.
fn stampede(count: usize, ticks_per_second: u32, limits: Limits) -> (usize, usize) {
    let server = server().ticks_per_second(ticks_per_second).limits(limits.clone());
    let mut net = Harness::with_server(server);
    let mut waiting =
        Vec::from_iter((0..count).map(|_| net.connect(client().limits(limits.clone()).retry())));
    let (mut joined, mut refused) = (0, 0);
    while !waiting.is_empty() {
        net.tick();
        // Every client would otherwise hold every player's state.
        while let Some(event) = net.server().poll_event() {
            if let Event::PlayerJoined(joined) = event {
                net.server()
                    .actor_mut(joined.state())
                    .unwrap()
                    .set_scope(Scope::OwnerOnly)
                    .unwrap();
            }
        }
        waiting.retain(|&client| {
            let seen = drain(net.client(client));
            joined += usize::from(seen.contains(&Seen::Joined));
            refused += usize::from(seen.contains(&Seen::Left(LeaveReason::ServerFull)));
            seen.is_empty()
        });
    }
    println!("of {count}, {joined} joined and {refused} found it full, in {:.1?}", net.now());
    (joined, refused)
}

#[test]
fn a_crowd_that_takes_longer_than_the_timeout_to_welcome_all_gets_in() {
    assert_eq!(stampede(250, 5, limits(|of| of.timeout = ms(1200))), (250, 0));
}

#[test]
#[ignore = "slow without --release"]
fn ten_thousand_clients_that_dial_at_once_all_get_in() {
    assert_eq!(stampede(10_000, 30, limits(|of| of.connections = 10_000)), (10_000, 0));
}

#[test]
#[ignore = "slow without --release"]
fn ten_thousand_clients_that_dial_a_smaller_server_all_get_an_answer() {
    assert_eq!(stampede(10_000, 30, Limits::default()), (1024, 8976));
}
