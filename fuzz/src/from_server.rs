//! A real client, and a server that says anything.

use crate::faulty::FaultyServer;
use crate::game;
use crate::script::{self, Step};
use repnet::Client;
use repnet::transport::MemTransport;
use std::time::Duration;

pub fn run(input: &[u8]) {
    let (settings, steps) = script::parse(input);
    let transport = MemTransport::listen();
    let mut client = game::client(settings).connect(transport.connector().connect()).unwrap();
    let mut server = FaultyServer::new(transport);
    let (mut now, mut round) = (Duration::ZERO, 0u8);
    connect(&mut client, &mut server, now);
    for step in steps.chain([Step::Tick(1)]) {
        let Step::Tick(ticks) = step else {
            server.say(now, &step);
            continue;
        };
        server.send(now);
        game::tick_client(&mut client, now, round);
        server.listen(now, None);
        (now, round) = (now + script::elapsed(ticks), round.wrapping_add(1));
        // Most mutations end the session, and nothing that follows is heard.
        if client.is_closed() {
            // What it has taken in so far is still played back.
            game::watch_kill_cam(&mut client);
            break;
        }
    }

    // Whatever the server said, the game can leave it.
    client.disconnect();
    game::tick_client(&mut client, now, round);
    assert_eq!(client.world().local_player(), None);
}

/// Makes the handshake in no time.
pub(crate) fn connect(client: &mut Client, server: &mut FaultyServer, now: Duration) {
    for _ in 0..2 {
        client.send(now).unwrap();
        server.listen(now, None);
        client.receive(now).unwrap();
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    let seeds = |of: crate::recording::Recording| {
        Vec::from_iter(script::prefixes(of.settings, &of.from_server))
    };
    crate::recording::recordings().flat_map(seeds).collect()
}
