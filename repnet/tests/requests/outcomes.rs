use crate::game::*;
use repnet::testing::{Harness, Machine};

const SERVER: &[At] = &[At::Server];

#[test]
fn either_end_may_ask_by_a_call_or_by_a_message_and_gets_the_reply_once() -> Outcome {
    on_every_network(|setup| {
        let (mut stage, a, b) = shop(setup).start()?;
        let unit = stage.unit(a)?;
        let up =
            [stage.at(a).request(unit, Buy(1))?, stage.at(a).request_message(To::Server, Buy(2))?];
        for _ in up {
            let (Buy(number), responder) = stage.take(At::Server);
            assert!(stage.server().reply(responder, receipt(10 * number))?);
        }
        assert_eq!(stage.outcomes(a, &[]), [(up[0], Ok(receipt(10))), (up[1], Ok(receipt(20)))]);

        let first = stage.server().request(unit, Confirm(3))?;
        let second = stage.server().request_message(To::Player(b.player), Confirm(4))?;
        for guest in [b, a] {
            let (Confirm(number), responder) = stage.take(guest);
            assert!(stage.at(guest).reply(responder, receipt(10 * number))?);
        }
        let expected = [(first, Ok(receipt(30))), (second, Ok(receipt(40)))];
        assert_eq!(stage.outcomes(At::Server, &[]), expected);
        Ok(())
    })
}

#[test]
fn a_request_and_its_outcome_say_who_asked_and_on_what() -> Outcome {
    let (mut stage, a, _) = shop(perfect()).start()?;
    let unit = stage.unit(a)?;
    let asked = stage.at(a).request(unit, Buy(1))?;
    stage.tick();
    let Some(Event::Call(call)) = stage.server().poll_event() else { panic!("no call") };
    assert_eq!((call.actor(), call.sender()), (unit, Some(a.player)));
    stage.server().reply(call.into_request::<Buy>().unwrap().1, receipt(2))?;
    stage.tick();
    let Some(Event::Outcome(of)) = stage.at(a).poll_event() else { panic!("no outcome") };
    assert_eq!((of.request(), of.name(), of.actor()), (asked, "Buy", Some(unit)));
    assert!(of.is::<Buy>() && !of.is::<Confirm>() && of.reply::<Confirm>().is_none());
    assert_eq!(of.into_result::<Buy>(), Some(Ok(receipt(2))));
    Ok(())
}

#[test]
fn a_request_that_is_tried_as_another_type_comes_back_and_can_still_be_answered() -> Outcome {
    let (mut stage, a, _) = shop(perfect()).start()?;
    let asked = stage.at(a).request_message(To::Server, Buy(1))?;
    stage.tick();
    let Some(Event::Message(call)) = stage.server().poll_event() else { panic!("no message") };
    let Err(call) = call.into_request::<Confirm>() else { panic!("it is a `Buy`") };
    assert_eq!(call.sender(), Some(a.player));
    stage.tick();
    stage.server().reply(call.into_request::<Buy>().unwrap().1, receipt(2))?;
    assert_eq!(stage.outcomes(a, &[]), [(asked, Ok(receipt(2)))]);
    Ok(())
}

#[test]
fn the_handler_gets_each_once_and_may_answer_in_later_ticks_and_in_any_order() -> Outcome {
    on_every_network(|setup| {
        let (mut stage, a, _) = shop(setup).start()?;
        let asked = (0..50).map(|number| stage.at(a).request(a.controller, Buy(number)));
        let asked = asked.collect::<Outcome<Vec<_>>>()?;
        let held = Vec::from_iter(asked.iter().map(|_| stage.take::<Buy>(At::Server)));
        assert!(held.iter().map(|(buy, _)| buy.0).eq(0..50));
        for (Buy(number), responder) in held.into_iter().rev() {
            stage.tick();
            match number % 3 {
                0 => _ = stage.server().reply(responder, receipt(number))?,
                1 => responder.refuse(format!("no {number}")),
                _ => drop(responder),
            }
        }
        let expected = (0..50).map(|number| match number % 3 {
            0 => Ok(receipt(number)),
            1 => refused(Refusal::ByGame(format!("no {number}"))),
            _ => unknown(Silence::Unanswered),
        });
        assert_eq!(stage.outcomes(a, &[]), Vec::from_iter(asked.into_iter().zip(expected)));
        assert!(next_request::<Buy>(stage.server()).is_none());
        Ok(())
    })
}

#[test]
fn one_that_fails_its_check_is_refused_and_its_handler_never_gets_it() -> Outcome {
    on_every_network(|setup| {
        let (mut stage, a, _) = shop(setup).start()?;
        let up = stage.at(a).request(a.controller, Buy(BAD))?;
        stage.expect(At::Server, &[]);
        assert_eq!(stage.outcomes(a, &[]), [(up, refused(Refusal::Invalid))]);

        let down = stage.server().request(a.controller, Confirm(BAD))?;
        stage.expect(a, &[]);
        assert_eq!(stage.outcomes(At::Server, &[]), [(down, refused(Refusal::Invalid))]);
        Ok(())
    })
}

#[test]
fn one_that_fails_the_check_of_the_poll_is_refused() -> Outcome {
    let (mut stage, a, _) = shop(perfect()).start()?;
    let asked = stage.at(a).request(a.controller, Buy(1))?;
    stage.tick();
    assert!(stage.server().poll_event_with(|call, _| !call.is::<Buy>()).is_none());
    assert_eq!(stage.outcomes(a, &[]), [(asked, refused(Refusal::Invalid))]);
    Ok(())
}

#[test]
fn one_that_gets_its_sender_kicked_is_refused_before_that() -> Outcome {
    let (mut stage, a, _) = shop(perfect()).start()?;
    let bad = stage.at(a).request(a.controller, BuyOrElse(BAD))?;
    let next = stage.at(a).request(a.controller, Buy(1))?;
    let not_joined = Refusal::Dropped(DropReason::NotJoined);
    let expected = [(bad, refused(Refusal::Invalid)), (next, refused(not_joined))];
    assert_eq!(stage.outcomes(a, SERVER), expected);
    assert!(stage.client_end(a.client).is_closed());
    Ok(())
}

#[test]
fn one_that_loses_a_race_is_refused_and_can_be_asked_again() -> Outcome {
    on_every_network(|setup| {
        let (mut stage, a, b) = shop(setup).start()?;
        let (destroyed, sold) = (stage.unit(a)?, stage.unit(a)?);
        let asked = [stage.at(a).request(destroyed, Buy(1))?, stage.at(a).request(sold, Buy(2))?];
        stage.server().destroy(destroyed)?;
        stage.server().actor_mut(sold)?.set_owner(b.controller)?;
        let why = [DropReason::NoSuchActor, DropReason::NotOwner].map(Refusal::Dropped);
        assert_eq!(
            stage.outcomes(a, SERVER),
            Vec::from_iter(asked.into_iter().zip(why.map(refused)))
        );

        let again = stage.at(a).request(a.controller, Buy(3))?;
        let (Buy(3), responder) = stage.take(At::Server) else { panic!("an old one ran") };
        stage.server().reply(responder, receipt(3))?;
        assert_eq!(stage.outcomes(a, &[]), [(again, Ok(receipt(3)))]);
        Ok(())
    })
}

#[test]
fn one_that_the_server_drops_as_it_sends_is_refused() -> Outcome {
    let (mut stage, a, _) = shop(perfect()).start()?;
    let unit = stage.spawn(a)?;
    let asked = stage.server().request(unit, Confirm(1))?;
    stage.server().set_override(a.player, unit, false)?;
    let dropped = refused(Refusal::Dropped(DropReason::NoSuchActor));
    assert_eq!(stage.outcomes(At::Server, &[]), [(asked, dropped)]);
    stage.expect(a, &[]);
    Ok(())
}

#[test]
fn a_game_that_ignores_a_request_leaves_it_unknown() -> Outcome {
    on_every_network(|setup| {
        let (mut stage, a, _) = shop(setup).start()?;
        let up = stage.at(a).request(a.controller, Buy(1))?;
        assert_eq!(stage.outcomes(a, SERVER), [(up, unknown(Silence::Unanswered))]);
        let down = stage.server().request(a.controller, Confirm(1))?;
        assert_eq!(stage.outcomes(At::Server, &[a.into()]), [(down, unknown(Silence::Unanswered))]);
        Ok(())
    })
}

#[test]
fn the_time_runs_out_after_ten_seconds_and_a_late_reply_is_ignored() -> Outcome {
    on_every_network(|setup| {
        let (mut stage, a, _) = shop(setup).start()?;
        let (asked, start) = (stage.at(a).request(a.controller, Buy(1))?, stage.now());
        let (Buy(_), responder) = stage.take(At::Server);
        stage.run_until(|net| net.now() >= start + Duration::from_millis(9_950));
        assert!(stage.at(a).poll_event().is_none());
        // It is sent in time, and is too late on arriving.
        stage.deafen(a, true);
        assert!(stage.server().reply(responder, receipt(1))?);
        stage.run(4);
        let outcome = stage.at(a).poll_event().as_ref().and_then(ended);
        assert_eq!(outcome, Some((asked, unknown(Silence::TimedOut))));
        stage.deafen(a, false);
        stage.expect(a, &[]);
        Ok(())
    })
}

#[test]
fn a_handler_is_told_when_nobody_waits_for_its_reply() -> Outcome {
    let (mut stage, a, _) = shop(perfect()).start()?;
    let asked = stage.at(a).request(a.controller, Buy(1))?;
    let (Buy(_), responder) = stage.take(At::Server);
    assert_eq!(stage.outcomes(a, &[]), [(asked, unknown(Silence::TimedOut))]);
    assert!(!stage.server().reply(responder, receipt(1))?);
    Ok(())
}

#[test]
fn a_reply_that_has_arrived_counts_however_late_the_game_polls() -> Outcome {
    let (mut stage, a, _) = shop(perfect()).start()?;
    let asked = stage.at(a).request(a.controller, Buy(1))?;
    let (Buy(_), responder) = stage.take(At::Server);
    stage.server().reply(responder, receipt(1))?;
    stage.run(LONG_TICKS);
    assert_eq!(stage.outcomes(a, &[]), [(asked, Ok(receipt(1)))]);
    Ok(())
}

#[test]
fn made_as_a_plain_call_it_runs_and_has_no_outcome() -> Outcome {
    let (mut stage, a, _) = shop(perfect()).start()?;
    stage.server().message(To::All, Confirm(1))?;
    let (Confirm(_), responder) = stage.take(a);
    assert!(!stage.at(a).reply(responder, receipt(1))?);
    stage.expect(At::Server, &[]);
    Ok(())
}

#[test]
fn a_request_that_cannot_be_made_is_an_error_with_no_outcome() -> Outcome {
    #[derive(Rpc)]
    #[rpc(server, reliable, reply = ())]
    struct Unlisted;

    let (mut stage, a, b) = shop(perfect().limits(|of| of.queued_bytes = 4)).start()?;
    let theirs = stage.unit(b)?;
    let world = stage.at(a);
    assert!(matches!(world.request(theirs, Buy(1)), Err(Error::Call(CallError::NotOwner))));
    let unlisted = world.request(a.controller, Unlisted);
    assert!(matches!(unlisted, Err(Error::Call(CallError::NotRegistered { .. }))));
    let full = world.request(a.controller, Buy(1));
    assert!(matches!(full, Err(Error::Call(CallError::QueueFull { .. }))));
    let to_all = stage.server().request_message(To::All, Confirm(1));
    assert!(matches!(to_all, Err(Error::SeveralReceivers { call: "Confirm", .. })));
    let backwards = stage.server().request_message(To::Player(a.player), Buy(1));
    assert!(matches!(backwards, Err(Error::WrongDirection { .. })));
    assert_eq!((stage.outcomes(a, &[]), stage.outcomes(At::Server, &[])), (vec![], vec![]));
    Ok(())
}

#[test]
fn ends_whose_replies_differ_refuse_each_other_and_name_the_difference() -> Outcome {
    #[derive(Rpc)]
    #[rpc(server, reliable, reply = u8, name = "Price")]
    struct Narrow;
    #[derive(Rpc)]
    #[rpc(server, reliable, reply = u16, name = "Price")]
    struct Wide;
    #[derive(Rpc)]
    #[rpc(server, reliable, name = "Price")]
    struct Plain;

    let game = || Protocol::builder("shop");
    for other in [game().rpc::<Wide>(), game().rpc::<Plain>()] {
        let mut net = Harness::new(&game().rpc::<Narrow>().build()?);
        let client = net.connect(Client::builder(&other.build()?));
        net.run(30);
        let [Left(LeaveReason::ProtocolMismatch(text))] = &drain(net.client(client))[..] else {
            panic!("it was not refused")
        };
        assert!(text.contains("`Price`") && text.contains("the reply u8 on the server"), "{text}");
    }
    Ok(())
}

#[test]
fn a_request_that_the_receivers_revision_lacks_is_an_error_at_the_call_with_no_outcome() -> Outcome
{
    #[derive(Rpc)]
    #[rpc(server, reliable, reply = u8, since = 2)]
    struct Haggle;
    #[derive(Rpc)]
    #[rpc(client, reliable, reply = u8, since = 2)]
    struct Survey;

    let old = Protocol::builder("shop").revision(1).rpc::<Buy>().build()?;
    let new = Protocol::builder("shop").revision(2).oldest_revision(1).rpc::<Buy>();
    let new = new.rpc::<Haggle>().rpc::<Survey>().build()?;
    for (server, client, is_server_newer) in [(&new, &old, true), (&old, &new, false)] {
        let mut net = Harness::new(server);
        let ada = net.connect(Client::builder(client));
        net.run(15);
        let player = net.player(ada);
        let controller = net.server().player(player)?.controller().unwrap();
        let (machine, attempts) = match (is_server_newer, net.server()) {
            (true, world) => (
                Machine::Server,
                [
                    world.request(controller, Survey),
                    world.request_message(To::Player(player), Survey),
                ],
            ),
            (false, _) => {
                let world = net.client(ada);
                (
                    ada.into(),
                    [world.request(controller, Haggle), world.request_message(To::Server, Haggle)],
                )
            }
        };
        for attempt in attempts {
            assert!(matches!(attempt, Err(Error::Call(CallError::NotInRevision { since: 2, .. }))));
        }
        net.run(LONG_TICKS);
        assert!(
            std::iter::from_fn(|| net.world(machine).poll_event())
                .all(|it| !matches!(it, Event::Outcome(_)))
        );

        let asked = net.client(ada).request(controller, Buy(1))?;
        net.tick();
        let (Buy(_), responder) = next_request(net.server()).unwrap();
        net.server().reply(responder, receipt(1))?;
        net.tick();
        assert_eq!(net.client_events(ada).iter().find_map(ended), Some((asked, Ok(receipt(1)))));
    }
    Ok(())
}
