//! Clients that lie about their revisions.

use crate::faulty::{CONTROL, Control, Faulty, Relay, SHARED};
use crate::support::*;
use repnet::Value;
use repnet::codec::{BitWriter, Format};

#[derive(Rpc)]
#[rpc(server, reliable, since = 2)]
struct Dash;

fn patched() -> Protocol {
    Protocol::builder("patched").revision(2).rpc::<Dash>().build().unwrap()
}

/// The first message that a real client of this revision puts in a lane, if it tries to dash.
fn first_said(revision: u32, lane: u8) -> Vec<u8> {
    let (mut net, door) = with_side_door(Server::builder(&patched()));
    let mut relay = Relay::new(Client::builder(&patched().at_revision(revision).unwrap()), &door);
    relay.run(&mut net, 10);
    _ = relay.client.world_mut().message(To::Server, Dash);
    relay.run(&mut net, 1);
    relay.up.into_iter().find(|said| said.lane == Some(lane)).unwrap().bytes
}

/// What the server's game hears of a client that says this hello, logs in and dashes.
fn dash_after(hello: &[u8]) -> Vec<Event> {
    let (mut net, door) = with_side_door(Server::builder(&patched()));
    let mut faulty = Faulty::connect(&mut net, &door);
    faulty.push(CONTROL, hello);
    faulty.say(Control::login(0));
    faulty.run(&mut net, 4);
    faulty.say(Control::Loaded { map: 1 });
    faulty.run(&mut net, 4);
    faulty.push(SHARED, &first_said(2, SHARED));
    faulty.run(&mut net, 4);
    net.server_events()
}

#[test]
fn a_call_that_the_clients_revision_lacks_is_a_violation() {
    let [old, new] = [1, 2].map(|revision| dash_after(&first_said(revision, CONTROL)));
    assert!(matches!(new[..], [Event::PlayerJoined(_), Event::Message(_)]), "{new:?}");
    let [Event::PlayerJoined(_), Event::PlayerLeft(left)] = &old[..] else { panic!("{old:?}") };
    assert!(matches!(left.reason(), LeaveReason::Violation(_)), "{left:?}");
}

/// The oldest revision, its own, and its earlier digests.
type Offer = (u32, u32, Vec<(u32, u64)>);

#[derive(Value)]
enum Says {
    Hello { digest: u64, secret: Option<u8>, offer: Option<Offer> },
    // These give its number three bits.
    _Mismatch,
    _Login,
    _Loaded,
    _Logout,
}

#[test]
fn an_offer_that_makes_no_sense_lets_nobody_in() {
    let earlier = || Vec::from_iter((0..300).rev().map(|last| (last, 0)));
    for (oldest, own) in [(0, 0), (2, 1), (u32::MAX, 0), (0, u32::MAX), (1, 2)] {
        let (mut hello, offer) = (BitWriter::new(), Some((oldest, own, earlier())));
        _ = Says::Hello { digest: 0, secret: None, offer }.write(&Format::EXACT, &mut hello);
        let events = dash_after(hello.as_bytes());
        assert!(events.is_empty(), "{events:?}");
    }
}
