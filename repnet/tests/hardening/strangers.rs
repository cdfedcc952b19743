//! Datagrams from addresses that have no connection.

use crate::support::*;
use allocation_counter::measure;
use oorandom::Rand32;
use repnet::__private::TestSettings;
use repnet::transport::{Address, Datagrams, Transport};
use repnet_netcore::secure::WIRE_VERSION;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

fn hello(version: u16, key: u64, cookie: &[u8]) -> [u8; 128] {
    let mut hello = [0; 128];
    hello[..5].copy_from_slice(b"\x80RPNT");
    hello[5..7].copy_from_slice(&version.to_be_bytes());
    hello[7..15].copy_from_slice(&key.to_be_bytes());
    hello[39..][..cookie.len()].copy_from_slice(cookie);
    hello
}

#[derive(Default)]
struct Counts {
    /// How many more datagrams the crowd sends.
    due: AtomicUsize,
    sent: AtomicUsize,
    answers: AtomicUsize,
    largest_answer_bytes: AtomicUsize,
}

/// Stands for any number of strangers, each at a new address. It allocates nothing.
struct Crowd(Arc<Counts>);

impl Transport for Crowd {
    fn send(&mut self, _: Duration, batch: &Datagrams) -> io::Result<usize> {
        for (_, answer) in batch.iter() {
            self.0.answers.fetch_add(1, Relaxed);
            self.0.largest_answer_bytes.fetch_max(answer.len(), Relaxed);
        }
        Ok(batch.len())
    }

    fn receive(&mut self, _: Duration, batch: &mut Datagrams) -> io::Result<()> {
        while !batch.is_full() && self.0.due.load(Relaxed) > 0 {
            self.0.due.fetch_sub(1, Relaxed);
            let serial = self.0.sent.fetch_add(1, Relaxed) as u64;
            match serial % 5 {
                0 => batch.push(serial.into(), &hello(WIRE_VERSION, serial, &[])),
                1 => batch.push(serial.into(), &hello(WIRE_VERSION, serial, &[0xa5; 20])),
                2 => batch.push(serial.into(), &hello(1 + WIRE_VERSION, serial, &[])),
                3 => batch.push(serial.into(), &hello(WIRE_VERSION, serial, &[])[..127]),
                _ => batch.push(serial.into(), &[0x33; 40]),
            }
        }
        Ok(())
    }

    fn server(&self) -> Option<Address> {
        None
    }
}

fn with_crowd() -> (Harness, Arc<Counts>) {
    let counts = Arc::new(Counts::default());
    (Harness::with_server(server().listen(Crowd(counts.clone()))), counts)
}

#[test]
fn a_stranger_gets_fewer_bytes_than_it_sent_and_costs_no_memory() {
    let (mut net, crowd) = with_crowd();
    let mut serve = |strangers| {
        crowd.due.store(strangers, Relaxed);
        net.tick();
    };
    // The first few make the buffers for one batch.
    serve(5000);
    let memory = measure(|| (0..10).for_each(|_| serve(5000)));
    let answer_bytes = crowd.largest_answer_bytes.load(Relaxed);
    println!("a hello of 128 B got at most {answer_bytes} B");
    println!("50,000 strangers made {} allocations", memory.count_total);
    assert_eq!(crowd.answers.load(Relaxed), 55_000 * 3 / 5, "only whole hellos are answered");
    assert_eq!((answer_bytes, memory.count_total), (29, 0));
}

#[test]
fn one_receive_reads_a_bounded_number_of_datagrams_and_still_serves_players() {
    let (mut net, crowd) = with_crowd();
    let client = net.admit(client());
    crowd.due.store(usize::MAX, Relaxed);
    net.ask(client, Ask(1, text(0))).unwrap();
    assert_eq!(numbers(&net.watch_server(1)), [1]);
    let read = crowd.sent.load(Relaxed);
    println!("one receive read {read} datagrams of an endless flood");
    assert!(read <= 65_536 + 256);
}

/// Sends junk and fresh hellos, and returns every cookie that it earns.
fn flood(flooder: &mut MemTransport, random: &mut Rand32, now: Duration, count: usize) -> usize {
    let (server, mut answers, mut batch) =
        (flooder.server().unwrap(), Datagrams::new(), Datagrams::new());
    flooder.receive(now, &mut answers).unwrap();
    for (_, answer) in answers.iter().filter(|(_, answer)| answer[0] == 0x81) {
        let key = u64::from_be_bytes(answer[1..9].try_into().unwrap());
        batch.push(server, &hello(WIRE_VERSION, key, &answer[9..]));
    }
    while batch.len() < count {
        batch.push(server, &hello(WIRE_VERSION, random.rand_u32().into(), &[]));
        batch.push(server, &[random.rand_u32() as u8; 64][..random.rand_range(1..64) as usize]);
    }
    flooder.send(now, &batch).unwrap()
}

#[test]
fn players_stay_and_a_newcomer_joins_under_100_000_junk_and_hello_datagrams_a_second() {
    let short = limits(|of| of.timeout = ms(1000));
    let (mut net, door) = with_side_door(server().limits(short));
    let mut flooders = [(); 4].map(|()| door.connect());
    let (mut random, mut clients) = (Rand32::new(1), Vec::new());
    let (mut offered, mut joined_at) = (0, None);
    let (flood_start, newcomer_start, end) = (10, 10 + SECOND, 10 + 3 * SECOND);
    for tick in 0..end {
        if tick < 3 || tick == newcomer_start {
            clients.push(client().insecure_seed(tick as u64 + 1).connect(door.connect()).unwrap());
        }
        for flooder in flooders.iter_mut().filter(|_| tick >= flood_start) {
            offered += flood(flooder, &mut random, net.now(), 100_000 / SECOND / 4 + 1);
        }
        for client in &mut clients {
            client.receive(net.now()).unwrap();
            let seen = drain(client.world_mut());
            assert!(seen.iter().all(|seen| matches!(seen, Seen::Joined | Seen::Spawned(_))));
            client.send(net.now()).unwrap();
        }
        assert!(net.watch_server(1).iter().all(|seen| *seen == Seen::Joined));
        if clients.get(3).is_some_and(|newcomer| newcomer.world().local_player().is_some()) {
            joined_at.get_or_insert(tick - newcomer_start);
        }
    }
    println!(
        "under {} datagrams a second a newcomer joined in {} ticks",
        offered / 3,
        joined_at.unwrap()
    );
    assert!(offered >= 300_000);
    assert_eq!((net.server_end().connection_count(), net.server().players().count()), (4, 4));
}
