//! Any datagrams, to a real server and to a real client that is dialling.
//!
//! A message step is a datagram to the server, from the address that its lane gives. Any other
//! bytes are a datagram to the client.

use crate::game;
use crate::script::{self, Step};
use repnet::transport::{Address, Datagrams, Transport};
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

const ADDRESS: u8 = 1;

type Queue = Arc<Mutex<Vec<(Address, Vec<u8>)>>>;

#[derive(Clone, Default)]
struct Socket {
    arriving: Queue,
    sent: Queue,
}

impl Socket {
    fn deliver(&self, from: u8, datagram: &[u8]) {
        self.arriving.lock().unwrap().push((u64::from(from).into(), datagram.into()));
    }

    fn take_sent(&self) -> Vec<Vec<u8>> {
        self.sent.lock().unwrap().drain(..).map(|(_, datagram)| datagram).collect()
    }
}

impl Transport for Socket {
    fn send(&mut self, _: Duration, batch: &Datagrams) -> io::Result<usize> {
        self.sent.lock().unwrap().extend(batch.iter().map(|(to, bytes)| (to, bytes.into())));
        Ok(batch.len())
    }

    fn receive(&mut self, _: Duration, batch: &mut Datagrams) -> io::Result<()> {
        for (from, datagram) in self.arriving.lock().unwrap().drain(..) {
            batch.push(from, &datagram);
        }
        Ok(())
    }

    fn server(&self) -> Option<Address> {
        Some(u64::from(ADDRESS).into())
    }
}

pub fn run(input: &[u8]) {
    let (settings, steps) = script::parse(input);
    let (at_server, at_client) = (Socket::default(), Socket::default());
    let mut server = game::server(settings, at_server.clone());
    let mut client = game::client(settings).connect(at_client.clone()).unwrap();
    let (mut now, mut credit_bytes, mut is_stranger) = (Duration::ZERO, 0, true);
    for step in steps.chain([Step::Tick(1)]) {
        match step {
            Step::Message(from, datagram) => {
                credit_bytes += datagram.len();
                at_server.deliver(from, &datagram);
            }
            Step::Payload(datagram) | Step::Raw(datagram) => at_client.deliver(ADDRESS, &datagram),
            Step::Redial | Step::Restart => _ = client.reconnect(),
            Step::Tick(ticks) => {
                game::tick_client(&mut client, now, 0);
                game::tick_server(&mut server, now);
                is_stranger &= server.connection_count() == 0;
                for answer in at_server.take_sent().iter().filter(|_| is_stranger) {
                    assert!(answer.len() < credit_bytes, "a stranger got more than it sent");
                    credit_bytes -= answer.len();
                }
                now += script::elapsed(ticks);
            }
        }
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    [0, game::settings::NEEDS_TOKENS].into_iter().flat_map(record).collect()
}

fn record(settings: u8) -> Vec<Vec<u8>> {
    let (at_server, at_client) = (Socket::default(), Socket::default());
    let mut server = game::server(settings, at_server.clone());
    let mut client = game::client(settings).connect(at_client.clone()).unwrap();
    let mut steps = Vec::new();
    for round in 0..14 {
        game::tick_client(&mut client, script::elapsed(round), 0);
        game::tick_server(&mut server, script::elapsed(round));
        steps.push(Step::Tick(1));
        for datagram in at_client.take_sent() {
            // Late in the recording the client changes its address.
            let from = ADDRESS + round / 10;
            at_server.deliver(from, &datagram);
            steps.push(Step::Message(from, datagram));
        }
        for datagram in at_server.take_sent() {
            at_client.deliver(ADDRESS, &datagram);
            steps.push(Step::Raw(datagram));
        }
    }
    script::prefixes(settings, &steps).collect()
}
