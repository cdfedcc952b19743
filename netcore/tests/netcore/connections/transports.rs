//! What a listener and a dialer tell their transports, and how they wait on them.

use super::support::*;
#[cfg(not(target_arch = "wasm32"))]
use repnet_transport_udp::UdpTransport;
use std::io;
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Call {
    Sent(Address),
    Ended(Address),
}

type Calls = Arc<Mutex<Vec<Call>>>;

/// It cannot wake anyone.
struct Noting(MemTransport, Calls);

impl Transport for Noting {
    fn send(&mut self, now: Duration, batch: &Datagrams) -> io::Result<usize> {
        self.1.lock().unwrap().extend(batch.iter().map(|(peer, _)| Call::Sent(peer)));
        self.0.send(now, batch)
    }

    fn receive(&mut self, now: Duration, batch: &mut Datagrams) -> io::Result<()> {
        self.0.receive(now, batch)
    }

    fn server(&self) -> Option<Address> {
        self.0.server()
    }

    fn connection_ended(&mut self, peer: Address) {
        self.1.lock().unwrap().push(Call::Ended(peer));
    }
}

fn listener() -> Listener {
    Listener::new(ListenerConfig::default(), ServerKey::generate().unwrap()).unwrap()
}

struct Pair {
    server: Listener,
    client: Dialer,
    rebinder: Rebinder,
    /// The server's and the client's.
    calls: [Calls; 2],
    now: Duration,
}

impl Pair {
    fn connected(conditions: NetworkConditions) -> Self {
        let (listening, calls) = (MemTransport::listen(), <[Calls; 2]>::default());
        let (dialling, mut server) = (listening.connector().connect(), listener());
        let rebinder = dialling.rebinder().unwrap();
        let wrap = |end, side: usize| {
            BadNetwork::new(Noting(end, calls[side].clone()), conditions.clone(), 1)
        };
        server.add_transport(wrap(listening, 0).unwrap());
        let client = Dialer::new(wrap(dialling, 1).unwrap(), LinkConfig::default(), None).unwrap();
        let mut pair = Self { server, client, rebinder, calls, now: Duration::ZERO };
        pair.run();
        assert_eq!(pair.server.connection_count(), 1);
        pair
    }

    fn run(&mut self) {
        for _ in 0..150 {
            self.now += TICK;
            self.server.receive(self.now, |_, _| Disposition::Accept).unwrap();
            while let Some(event) = poll_server(&mut self.server) {
                if let AtServer::Closed(slot, _) = event {
                    self.server.release(slot);
                }
            }
            self.server.send_due(self.now).unwrap();
            self.client.receive(self.now, |_| Disposition::Accept).unwrap();
            self.client.send_due(self.now).unwrap();
        }
    }

    fn ends(&self) -> [usize; 2] {
        let is_end = |call: &&Call| matches!(call, Call::Ended(_));
        self.calls.each_ref().map(|calls| calls.lock().unwrap().iter().filter(is_end).count())
    }
}

#[test]
fn each_transport_is_told_of_an_end_after_its_last_datagram() {
    for (conditions, server_closes) in [perfect(), perfect().latency(ms(100))]
        .into_iter()
        .flat_map(|it| [(it.clone(), false), (it, true)])
    {
        let mut pair = Pair::connected(conditions);
        assert_eq!(pair.ends(), [0, 0]);
        let closer = if server_closes {
            pair.server.connection_mut(SLOT)
        } else {
            pair.client.connection_mut()
        };
        closer.unwrap().link_mut().close(pair.now, b"");
        pair.run();
        assert!(matches!(pair.ends(), [1, client] if client > 0));
        for calls in &pair.calls {
            assert!(
                matches!(calls.lock().unwrap()[..], [.., Call::Sent(to), Call::Ended(ended)] if to == ended)
            );
        }
    }
}

#[test]
fn a_server_keeps_an_address_that_a_new_connection_has_and_gives_up_one_that_was_left() {
    let mut pair = Pair::connected(perfect());
    pair.client.redial().unwrap();
    (0..3).for_each(|_| pair.run());
    assert_eq!((pair.ends(), pair.server.connection_count()), ([0, 1], 1));

    let new = pair.rebinder.rebind().unwrap();
    pair.run();
    assert_eq!((pair.ends(), pair.server.connection_count()), ([1, 1], 1));
    assert!(!pair.calls[0].lock().unwrap().contains(&Call::Ended(new)));
}

/// A wait without end that returned in turns would come back with nothing to read.
#[cfg(not(target_arch = "wasm32"))]
#[test]
fn a_wait_on_several_transports_lasts_until_any_has_a_datagram() {
    let (mem, sockets) =
        (MemTransport::listen(), [(); 2].map(|()| UdpTransport::bind("127.0.0.1:0").unwrap()));
    let addresses = sockets.each_ref().map(UdpTransport::local_addr);
    let mut senders: Vec<Box<dyn Transport>> = vec![Box::new(mem.connector().connect())];
    senders.extend(addresses.map(|it| Box::new(UdpTransport::connect(it).unwrap()) as _));
    let mut server = listener();
    server.add_transport(mem);
    sockets.into_iter().for_each(|socket| server.add_transport(socket));

    for (count, delay) in (1..=12).zip([0, 30].into_iter().cycle()) {
        let sender = &mut senders[count as usize % 3];
        let mut batch = Datagrams::new();
        batch.push(sender.server().unwrap(), b"junk");
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(ms(delay));
                sender.send(Duration::ZERO, &batch).unwrap();
            });
            let has_woken = (0..4).any(|_| {
                server.wait(Duration::MAX).unwrap();
                server.receive(Duration::ZERO, |_, _| Disposition::Accept).unwrap();
                server.stats().datagrams_received == count
            });
            assert!(has_woken, "datagram {count}");
        });
    }
    server.wait(ms(1)).unwrap();
    drop(server);
    addresses.into_iter().for_each(|address| _ = UdpTransport::bind(address).unwrap());
}

#[test]
fn a_transport_that_cannot_wake_it_makes_it_return_in_time_to_look() {
    let mut server = listener();
    server.add_transport(MemTransport::listen());
    server.add_transport(Noting(MemTransport::listen(), Calls::default()));
    assert!(server.wait(Duration::MAX).is_ok());
}
