//! Any bytes as a save, and as the body of one, which a server restores and a client resumes into.
//!
//! No mutation forges a checksum, so an input that does not start as a file does is a byte of settings and
//! then a body, which is framed here.

use crate::game::{self, settings::*};
use crate::replay::checksummed;
use crate::script;
use repnet::save::Save;
use repnet::transport::MemTransport;
use repnet::{ResumeSecret, Server};
use std::sync::OnceLock;
use std::time::Duration;

const HEADER_BYTES: usize = 24;
/// Enough for a client to resume, load and be sent the world.
const TICKS: u8 = 10;

pub fn run(input: &[u8]) {
    _ = resumed_players(input);
}

/// How many remote players play on the restored server in the end.
fn resumed_players(input: &[u8]) -> Option<usize> {
    let (settings, file) = match input {
        [0x89, ..] | [] => (0, input.to_vec()),
        [settings, body @ ..] => (*settings, frame(body)),
    };
    let transport = MemTransport::listen();
    let to_server = transport.connector().connect();
    let save = Save::from_bytes(file).ok()?;
    let has_starts_left = save.start() < 1 << 32 && save.tick().get() < 1 << 59;
    let mut server = game::restore(settings, transport, save).ok()?;
    // Every seeded server gives its first client the same secret.
    static SECRET: OnceLock<ResumeSecret> = OnceLock::new();
    let secret = SECRET.get_or_init(|| play(0, 8).1).clone();
    let mut client = game::client(settings).resume(secret).connect(to_server).unwrap();
    for round in 0..TICKS {
        game::tick_client(&mut client, script::elapsed(round), round);
        game::tick_server(&mut server, script::elapsed(round));
    }
    let players = server.world().players();
    let resumed = players.filter(|player| !player.is_local() && !player.is_suspended()).count();

    // Whatever was restored, it saves and is restored again.
    if has_starts_left {
        let again = Save::from_bytes(server.save().unwrap().into_bytes()).unwrap();
        game::restore(settings, MemTransport::listen(), again).unwrap();
    }
    Some(resumed)
}

fn frame(body: &[u8]) -> Vec<u8> {
    let header = [&b"\x89RPS\r\n\x1a\n\x01\0\0\0"[..], &(body.len() as u64).to_le_bytes()].concat();
    [checksummed(header), checksummed(body.into())].concat()
}

/// A server after a match of so many ticks, and its client's secret.
fn play(settings: u8, ticks: u8) -> (Server, ResumeSecret) {
    let transport = MemTransport::listen();
    let mut client = game::client(settings).connect(transport.connector().connect()).unwrap();
    let (mut server, mut now) = (game::server(settings, transport), Duration::ZERO);
    for round in 0..ticks {
        game::tick_client(&mut client, now, round);
        game::tick_server(&mut server, now);
        now += script::elapsed(1);
    }
    (server, client.resume_secret().expect("the client has joined"))
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for settings in [0, HAS_MAP, HAS_MAP | CHECKS_LOGINS, IS_PATCHED, IS_PATCHED | IS_SERVER_OLD] {
        for ticks in [8, 11, 20, 32] {
            let file = play(settings, ticks).0.save().unwrap().into_bytes();
            let body = &file[HEADER_BYTES..file.len() - size_of::<u32>()];
            let seed = [&[settings], body].concat();
            assert!(resumed_players(&seed) > Some(0), "{settings}, {ticks}: nobody resumed");
            // The same into another revision, or another game.
            seeds.extend([[&[settings ^ IS_SERVER_OLD], body].concat(), seed, file]);
        }
    }
    seeds
}
