//! Calls from a server to its clients over encrypted UDP on loopback, on one thread.

use repnet::prelude::*;
use scenario::{DT, pct};
use std::time::{Duration, Instant};

const JOIN_TICKS: usize = 40;
const WARM_UP_TICKS: usize = 20;

#[derive(Rpc)]
#[rpc(client)]
struct Unreliable(Vec<u8>);

#[derive(Rpc)]
#[rpc(client, reliable)]
struct Reliable(Vec<u8>);

fn main() {
    let args: Vec<String> = std::env::args().collect();
    assert!(args.len() > 4, "usage: CLIENTS MESSAGES_PER_TICK BYTES unreliable|reliable [TICKS]");
    let number = |i: usize| args[i].parse::<usize>().unwrap();
    let (count, per_tick, bytes) = (number(1), number(2), number(3));
    let (is_reliable, ticks) =
        (args[4] == "reliable", if args.len() > 5 { number(5) } else { 300 });

    let protocol =
        Protocol::builder("calls").rpc::<Unreliable>().rpc::<Reliable>().build().unwrap();
    let socket = UdpTransport::bind("127.0.0.1:0").unwrap();
    let dial = || UdpTransport::connect(socket.local_addr()).unwrap();
    let connect = |_| Client::builder(&protocol).connect(dial()).unwrap();
    let mut clients: Vec<_> = (0..count).map(connect).collect();
    let mut server = Server::builder(&protocol).listen(socket).budget(None).build().unwrap();

    let mut rng = scenario::Rng(1);
    let payload: Vec<u8> = (0..bytes).map(|_| rng.next() as u8).collect();
    let (mut players, mut now) = (vec![], Duration::ZERO);
    let (mut server_ms, mut client_us, mut delivered) = (vec![], vec![], 0);
    for tick in 0..JOIN_TICKS + WARM_UP_TICKS + ticks {
        let is_measured = tick >= JOIN_TICKS + WARM_UP_TICKS;
        now += DT;
        let start = Instant::now();
        server.receive(now).unwrap();
        let world = server.world_mut();
        while let Some(event) = world.poll_event() {
            if let Event::PlayerJoined(joined) = event {
                players.push(joined.player());
            }
        }
        if tick >= JOIN_TICKS {
            assert_eq!(players.len(), count);
            for to in players.iter().flat_map(|&player| vec![To::Player(player); per_tick]) {
                match is_reliable {
                    true => world.message(to, Reliable(payload.clone())).unwrap(),
                    false => world.message(to, Unreliable(payload.clone())).unwrap(),
                };
            }
        }
        server.send(now).unwrap();
        let (server_time, start) = (start.elapsed(), Instant::now());
        for client in &mut clients {
            client.receive(now).unwrap();
            while let Some(event) = client.world_mut().poll_event() {
                if let Event::Message(call) = event {
                    let reliable = call.args::<Reliable>().map(|args| &args.0);
                    assert_eq!(
                        reliable.or(call.args::<Unreliable>().map(|args| &args.0)),
                        Some(&payload)
                    );
                    delivered += usize::from(is_measured);
                }
            }
            client.send(now).unwrap();
        }
        if is_measured {
            server_ms.push(server_time.as_secs_f64() * 1e3);
            client_us.push(start.elapsed().as_secs_f64() * 1e6 / count as f64);
        }
    }
    println!(
        "{{\"peer\":\"repnet\",\"clients\":{count},\"messages\":{per_tick},\"bytes\":{bytes},\
         \"server_ms\":{:.4},\"client_us\":{:.2},\"sent\":{},\"delivered\":{delivered}}}",
        pct(&server_ms, 0.5),
        pct(&client_us, 0.5),
        count * per_tick * ticks,
    );
}
