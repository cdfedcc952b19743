//! A client that holds its keys and abuses requests harms only itself.

use crate::faulty::{Faulty, SHARED};
use crate::support::*;
use repnet::{NoReply, Silence};

/// The first varint of the header of a message with each id.
const VOTE: u8 = 4 * 8;
const VOUCH: u8 = 4 * 9;

fn start() -> (Harness, Faulty, PlayerId) {
    let (mut net, door) = with_side_door(server());
    let faulty = Faulty::join(&mut net, &door);
    net.server_events();
    let player = net.server().players().next().unwrap().id();
    (net, faulty, player)
}

#[test]
fn a_client_that_floods_requests_has_256_open_and_the_others_refused() {
    let (mut net, mut faulty, player) = start();
    let (mut held, mut answers) = (Vec::new(), Vec::new());
    for _ in 0..2 * SECOND {
        // They all have one number, too.
        (0..20).for_each(|_| assert!(faulty.push(SHARED, &[1, 0, 5, VOTE, 0])));
        answers.extend(faulty.run(&mut net, 1));
        held.extend(net.server_events());
    }
    answers.extend(faulty.run(&mut net, 5));
    answers.retain(|said| said.lane == Some(SHARED));
    assert_eq!((held.len(), answers.len()), (256, 2 * SECOND * 20 - 256));
    assert!(answers.iter().all(|said| matches!(said.bytes[..], [1, 2, 5, VOTE, .., 2])));
    assert_eq!(net.server_end().connection_stats(player).unwrap().requests_owed, 256);
}

#[test]
fn a_client_that_answers_what_it_was_not_asked_is_disconnected_and_ends_no_request_of_another() {
    let answers: [(&[u8], &str); 6] = [
        (&[1, 1, 0, VOUCH, 0, 7], "nothing like it was asked"),
        (&[1, 1, 2, VOUCH, 0, 7], "nothing like it was asked"),
        (&[1, 1, 1, VOTE, 0, 7], "wrong direction"),
        (&[1, 1, 1, 4 * 7, 0, 7], "has no reply"),
        (&[1, 2, 1, VOUCH, 0, 0xfb, 0x07], "reason for a refusal"),
        (&[1, 2, 1, VOUCH, 0, 7], "invalid"),
    ];
    for (answer, why) in answers {
        let (mut net, mut faulty, player) = start();
        let honest = net.admit(client());
        let honest = net.player(honest);
        let ask = |to| net.server().request_message(To::Player(to), Vouch).unwrap();
        let [_, its_own] = [honest, player].map(ask);
        faulty.push(SHARED, answer);
        faulty.run(&mut net, 5);

        let (mut outcomes, mut leaves) = (Vec::new(), Vec::new());
        for event in net.server_events() {
            match event {
                Event::Outcome(of) => outcomes.push((of.request(), of.no_reply().cloned())),
                Event::PlayerLeft(left) => leaves.push(left.reason().clone()),
                _ => {}
            }
        }
        assert!(
            matches!(&leaves[..], [LeaveReason::Violation(of)] if of.contains(why)),
            "{leaves:?}"
        );
        assert_eq!(outcomes, [(its_own, Some(NoReply::Unknown(Silence::LinkLost)))]);
    }
}

#[test]
fn a_client_that_answers_twice_gives_one_outcome() {
    let (mut net, mut faulty, player) = start();
    net.server().request_message(To::Player(player), Vouch).unwrap();
    faulty.push(SHARED, &[1, 1, 0, VOUCH, 0, 7]);
    faulty.push(SHARED, &[1, 2, 0, VOUCH, 0, 2]);
    faulty.run(&mut net, 5);
    let [Event::Outcome(outcome)] = &net.server_events()[..] else { panic!("not one outcome") };
    assert_eq!(outcome.reply::<Vouch>(), Some(&7));
}
