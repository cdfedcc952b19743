//! The examples of the session's wire manual are what the code sends.

use crate::faulty::{Relay, Said};
use crate::support::*;
use repnet::Value;

const MANUAL: &str = include_str!("../../../docs/wire/session.md");

#[derive(Replicate, Default)]
struct Door {
    is_open: bool,
    #[net(when = InitialOrOwner)]
    code: u8,
}

#[derive(Rpc)]
#[rpc(server)]
struct Knock {
    times: u8,
}

#[derive(Rpc)]
#[rpc(client, reliable, wait)]
struct Point {
    at: ActorId,
}

fn demo(version: u32) -> Protocol {
    let builder = Protocol::builder("demo").version(version).component::<Door>();
    builder.rpc::<Knock>().rpc::<Point>().build().unwrap()
}

fn block(name: &str) -> impl Iterator<Item = &'static str> {
    let lines = MANUAL.lines().skip_while(move |line| line.strip_prefix("# ") != Some(name));
    lines.skip(1).take_while(|&line| line != "```")
}

/// The first three columns of a transcript: who sent it, in which lane, and the bytes.
fn transcript(name: &str, sender: &str) -> Vec<String> {
    let mut rows: Vec<Vec<String>> = Vec::new();
    for line in block(name) {
        let mut words = line.split_whitespace().map(String::from);
        match rows.last_mut().filter(|_| line.starts_with(' ')) {
            Some(row) => row[2].extend(words.next()),
            None => rows.push(words.take(3).collect()),
        }
    }
    rows.iter().filter(|row| row[0] == sender).map(|row| row[1..].join(" ")).collect()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Leaves out the payloads that are only a tick.
fn rows(traffic: &[Said]) -> Vec<String> {
    let is_bare = |of: &Said| {
        matches!((of.lane, &of.bytes[..]), (None, [_, _] | [_, _, 0x22, 0, _, _, _, _, _, _, _, _]))
    };
    let row = |said: &Said| match said.lane {
        Some(lane) => format!("lane{lane} {}", hex(&said.bytes)),
        None => format!("payload {}", hex(&said.bytes)),
    };
    traffic.iter().filter(|said| !is_bare(said)).map(row).collect()
}

#[test]
fn the_example_session_is_exact() {
    let (mut net, door) = with_side_door(Server::builder(&demo(1)).map("hall"));
    net.server().finish_loading();
    let placed = net.server().place("gate", Door::default()).unwrap().id();
    let cellar = net.server().place("cellar", Door::default()).unwrap().id();
    net.server().actor_mut(placed).unwrap().set_scope(Scope::Always).unwrap();
    net.server().destroy(cellar).unwrap();
    let mut relay = Relay::new(Client::builder(&demo(1)).login("ann"), &door);
    relay.run(&mut net, 5);
    drain(relay.client.world_mut());
    relay.client.world_mut().finish_loading();
    relay.run(&mut net, 5);
    drain(relay.client.world_mut());

    let player = relay.client.world().local_player().unwrap();
    relay.client.world_mut().message(To::Server, Knock { times: 3 }).unwrap();
    relay.run(&mut net, 1);
    net.server().get_mut::<Door>(placed).unwrap().is_open = true;
    let controller = net.server().player(player).unwrap().controller().unwrap();
    net.server().call(controller, Point { at: placed }).unwrap();
    relay.run(&mut net, 3);
    net.server().kick(player, "bye").unwrap();
    relay.run(&mut net, 3);
    assert_eq!(rows(&relay.up), transcript("session", "client"));
    assert_eq!(rows(&relay.down), transcript("session", "server"));
    assert!(MANUAL.contains(&format!("`{:016x}`", placed.to_bits())));
}

#[test]
fn the_example_manifest_and_its_digest_are_exact() {
    let (mut net, door) = with_side_door(Server::builder(&demo(1)));
    let mut relay = Relay::new(Client::builder(&demo(2)), &door);
    relay.run(&mut net, 6);

    let parts = Vec::from_iter(block("manifest").flat_map(|line| line.splitn(2, " = ")));
    let mut message = repnet::codec::BitWriter::new();
    (0..3).for_each(|_| message.write_bool(false));
    message.write_varint(parts.len() as u64 / 2);
    for part in &parts {
        _ = part.to_string().write(&repnet::codec::Format::EXACT, &mut message);
    }
    assert_eq!(rows(&relay.down), [format!("lane0 {}", hex(message.as_bytes()))]);

    let bytes = parts.iter().flat_map(|part| part.bytes().chain([0xff]));
    let digest = bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    assert!(MANUAL.contains(&format!("`{digest:016x}`")), "{digest:016x}");
    let mut hello = repnet::codec::BitWriter::new();
    (0..3).for_each(|_| hello.write_bool(false));
    _ = (digest, false).write(&repnet::codec::Format::EXACT, &mut hello);
    assert_eq!(transcript("session", "client")[0], format!("lane0 {}", hex(hello.as_bytes())));
}
