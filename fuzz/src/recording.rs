//! Real traffic in the clear, taken by a relay between a real client and a real server.

use crate::faulty::{FaultyClient, FaultyServer};
use crate::game::{self, settings::*};
use crate::script::{self, Step};
use repnet::transport::MemTransport;
use std::time::Duration;

/// What each end said, with the other's ticks.
#[derive(Default)]
pub(crate) struct Recording {
    pub(crate) settings: u8,
    pub(crate) from_client: Vec<Step>,
    pub(crate) from_server: Vec<Step>,
}

pub(crate) fn recordings() -> impl Iterator<Item = Recording> {
    let strict = CHECKS_LOGINS | NEEDS_TOKENS;
    let whole = [0, HAS_MAP, strict, HAS_MAP | IS_CRAMPED].map(|settings| (settings, 50, None));
    let others = [
        (IS_OTHER_BUILD, 6, None),
        (0, 30, Some((8, Step::Redial))),
        (HAS_MAP | strict, 30, Some((12, Step::Redial))),
        (0, 30, Some((8, Step::Restart))),
        (HAS_MAP | strict, 30, Some((12, Step::Restart))),
    ];
    let patched =
        [0, IS_SERVER_OLD, IS_CLIENT_OLD, IS_OTHER_BUILD].map(|it| (IS_PATCHED | it, 30, None));
    let crowds = [0, IS_PLAIN].map(|it| (HAS_CROWD | it, 18, None));
    whole
        .into_iter()
        .chain(others)
        .chain(patched)
        .chain(crowds)
        .map(|(settings, ticks, cut)| record(settings, ticks, cut))
}

/// At the tick of `cut` the link is lost, and the client then resumes by its step.
fn record(settings: u8, ticks: u8, cut: Option<(u8, Step)>) -> Recording {
    let (cut, comeback) = cut.unzip();
    let (far, near) = (MemTransport::listen(), MemTransport::listen());
    let mut to_server = FaultyClient::new(far.connector().connect());
    let mut client = game::client(settings).connect(near.connector().connect()).unwrap();
    let (mut server, mut to_client) = (game::server(settings, far), FaultyServer::new(near));
    let mut now = Duration::ZERO;
    to_server.connect(now, || server.receive(now).unwrap());
    crate::from_server::connect(&mut client, &mut to_client, now);

    let mut recording = Recording { settings, ..Recording::default() };
    for round in 0..ticks {
        if cut == Some(round) {
            to_client.say(now, &Step::Redial);
            recording.from_server.push(Step::Redial);
        }
        // Long enough for the client to time out and dial again.
        let pause = if cut.is_some_and(|cut| (cut..cut + 5).contains(&round)) { 20 } else { 1 };
        game::tick_client(&mut client, now, round);
        recording.from_server.push(Step::Tick(pause));
        let was_cut = round > 0 && !to_client.is_connected();
        let mut heard = Vec::new();
        to_client.listen(now, Some(&mut heard));
        if was_cut && to_client.is_connected() {
            if comeback == Some(Step::Restart) {
                to_server = game::restart(settings, &mut server);
            }
            to_server.connect(now, || server.receive(now).unwrap());
            recording.from_client.push(comeback.clone().unwrap_or(Step::Redial));
        }
        for step in heard.drain(..) {
            to_server.say(now, &step);
            recording.from_client.push(step);
        }
        to_server.send(now);
        game::tick_server(&mut server, now);
        recording.from_client.push(Step::Tick(pause));
        to_server.listen(now, Some(&mut heard));
        for step in heard {
            to_client.say(now, &step);
            recording.from_server.push(step);
        }
        to_client.send(now);
        now += script::elapsed(pause);
    }
    recording
}
