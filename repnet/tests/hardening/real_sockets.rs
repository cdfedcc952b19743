//! What only the operating system's sockets can show. All of it stays on loopback.

use crate::support::*;
use std::net::{IpAddr, SocketAddr, UdpSocket};

/// The time is virtual. Each end waits a moment for what the other has sent.
struct Loopback {
    server: Server,
    clients: Vec<Client>,
    now: Duration,
}

impl Loopback {
    fn new(socket: UdpTransport) -> Self {
        let server = server().listen(socket).resume_grace(Duration::ZERO).build().unwrap();
        Self { server, clients: Vec::new(), now: Duration::ZERO }
    }

    fn join(&mut self, address: SocketAddr) -> PlayerId {
        self.clients.push(client().connect(UdpTransport::connect(address).unwrap()).unwrap());
        for _ in 0..9 * SECOND {
            self.tick();
            if let Some(player) = self.clients.last().unwrap().world().local_player() {
                return player;
            }
        }
        panic!("no client could join by {address}");
    }

    fn tick(&mut self) -> Vec<Seen> {
        self.server.send(self.now).unwrap();
        for client in &mut self.clients {
            client.wait(ms(1)).unwrap();
            client.receive(self.now).unwrap();
            drain(client.world_mut());
            client.send(self.now).unwrap();
        }
        self.now += TICK;
        self.server.wait(ms(1)).unwrap();
        self.server.receive(self.now).unwrap();
        drain(self.server.world_mut())
    }
}

#[test]
fn a_client_that_dies_without_a_goodbye_times_out_alone() {
    let socket = UdpTransport::bind("127.0.0.1:0").unwrap();
    let address = socket.local_addr();
    let mut net = Loopback::new(socket);
    let [_, alive] = [(); 2].map(|()| net.join(address));
    net.clients.remove(0);
    let (actor, mut seen) =
        (net.server.world_mut().spawn_everywhere(Pair::default()).unwrap().id(), vec![]);
    for number in 0..11 * SECOND {
        // Each update to the closed port earns the server's socket an error.
        net.server.world_mut().get_mut::<Pair>(actor).unwrap().p += 1;
        if let Ok(number) = u8::try_from(number) {
            net.clients[0].world_mut().message(To::Server, Ask(number, text(0))).unwrap();
        }
        seen.extend(net.tick());
    }
    assert_eq!(numbers(&seen), Vec::from_iter(0..=255));
    assert_eq!(seen[256..], [Seen::Left(LeaveReason::TimedOut)]);
    assert_eq!(Vec::from_iter(net.server.world().players().map(|player| player.id())), [alive]);
}

/// A client hears only the address that it dialled, so a join shows where the replies came from.
#[test]
fn a_server_bound_to_all_addresses_is_joined_by_each_of_them() {
    // Not every system has a second loopback address, or IPv6.
    let ips = ["127.0.0.1", "127.0.0.2", "::1"].map(|ip| ip.parse::<IpAddr>().unwrap());
    let mut ips = Vec::from_iter(ips.into_iter().filter(|&ip| UdpSocket::bind((ip, 0)).is_ok()));
    let everywhere = if ips.iter().any(IpAddr::is_ipv6) { "[::]:0" } else { "0.0.0.0:0" };
    let socket = UdpTransport::bind(everywhere).unwrap();
    // Under Wine the source of a reply cannot be chosen.
    let is_wine = UdpTransport::bind("127.0.0.1:0").unwrap().is_plain_socket();
    ips.retain(|ip| !is_wine || ip.to_string() != "127.0.0.2");
    println!("joining by {ips:?}");
    let port = socket.local_addr().port();
    let mut net = Loopback::new(socket);
    for &ip in &ips {
        let player = net.join(SocketAddr::new(ip, port));
        let seen_from = net.server.world().player(player).unwrap().login().unwrap().ip().unwrap();
        assert!(seen_from.is_loopback() && seen_from.is_ipv6() == ip.is_ipv6());
    }
    assert_eq!(net.server.connection_count(), ips.len());
}
