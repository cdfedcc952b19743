//! A real server, and a client that holds the keys and says anything.

use crate::faulty::FaultyClient;
use crate::game;
use crate::script::{self, Step};
use repnet::transport::MemTransport;
use std::time::Duration;

/// Keeps one input quick.
const MAX_REDIALS: usize = 3;

pub fn run(input: &[u8]) {
    let (settings, steps) = script::parse(input);
    let transport = MemTransport::listen();
    let mut client = FaultyClient::new(transport.connector().connect());
    let mut server = game::server(settings, transport);
    let (mut now, mut redials) = (Duration::ZERO, 0);
    client.connect(now, || server.receive(now).unwrap());
    let steps = Vec::from_iter(steps.chain([Step::Tick(1)]));
    let last_redial = steps.iter().rposition(|step| matches!(step, Step::Redial | Step::Restart));
    for (place, step) in steps.into_iter().enumerate() {
        match step {
            Step::Tick(ticks) => {
                client.send(now);
                game::tick_server(&mut server, now);
                client.listen(now, None);
                now += script::elapsed(ticks);
                // Most mutations end the connection, and nothing that follows is heard.
                if client.is_closed() && server.connection_count() == 0 && Some(place) > last_redial
                {
                    break;
                }
            }
            Step::Redial | Step::Restart if redials < MAX_REDIALS => {
                redials += 1;
                if step == Step::Restart {
                    client = game::restart(settings, &mut server);
                }
                client.connect(now, || server.receive(now).unwrap());
            }
            _ => client.say(now, &step),
        }
    }

    // Whatever the client said, it leaves nothing behind once it has fallen silent.
    for _ in 0..4 {
        now += Duration::from_secs(60);
        game::tick_server(&mut server, now);
    }
    let guests = server.world().players().filter(|player| !player.is_local()).count();
    assert_eq!((server.connection_count(), guests), (0, 0));
}

pub fn seeds() -> Vec<Vec<u8>> {
    let seeds = |of: crate::recording::Recording| {
        Vec::from_iter(script::prefixes(of.settings, &of.from_client))
    };
    crate::recording::recordings().flat_map(seeds).collect()
}
