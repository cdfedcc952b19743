//! Requests through lost links, leaves, travel and split screen.

use crate::game::*;
use repnet::__private::TableEntries;

const LOST: Result<Receipt, NoReply> = Err(NoReply::Unknown(Silence::LinkLost));

/// The link is given up on before the request is.
fn impatient(setup: Setup) -> Setup {
    shop(setup).limits(|of| of.timeout = Duration::from_secs(4))
}

#[test]
fn a_link_that_drops_after_the_handler_ran_gives_one_outcome_and_never_a_refusal() -> Outcome {
    type Handler = fn(&mut World, Responder<Buy>);
    let handlers: [Handler; 2] = [|world, to| _ = world.reply(to, receipt(1)), |_, to| drop(to)];
    on_every_network(|setup| {
        let (mut stage, a, b) = impatient(setup).start()?;
        for (guest, handle) in [a, b].into_iter().zip(handlers) {
            let asked = stage.at(guest).request(guest.controller, Buy(1))?;
            let (Buy(_), responder) = stage.take(At::Server);
            stage.cut(guest, true);
            handle(stage.server(), responder);
            assert_eq!(stage.outcomes(guest, &[]), [(asked, LOST)]);
            stage.resume(guest)?;
            assert_eq!(stage.outcomes(guest, &[]), []);
            assert!(next_request::<Buy>(stage.server()).is_none(), "it was asked again");
        }
        Ok(())
    })
}

#[test]
fn no_answer_to_a_request_of_a_lost_link_goes_on_the_next() -> Outcome {
    let (mut stage, a, _) = impatient(perfect()).limits(|of| of.request_wait *= 6).start()?;
    let up = stage.at(a).request(a.controller, Buy(1))?;
    let (Buy(_), on_server) = stage.take(At::Server);
    let down = stage.server().request(a.controller, Confirm(1))?;
    let (Confirm(_), on_client) = stage.take(a);
    stage.cut(a, true);
    assert_eq!(stage.outcomes(a, &[]), [(up, LOST)]);
    assert_eq!(stage.outcomes(At::Server, &[]), [(down, LOST)]);
    assert!(matches!(stage.at(a).request(a.controller, Buy(2)), Err(Error::NotJoined)));
    assert!(matches!(stage.server().request(a.controller, Confirm(2)), Err(Error::Suspended(_))));
    stage.resume(a)?;

    let again = stage.at(a).request(a.controller, Buy(3))?;
    let (Buy(_), responder) = stage.take(At::Server);
    on_server.refuse("it is of the last link");
    assert!(!stage.at(a).reply(on_client, receipt(1))?);
    stage.tick();
    stage.server().reply(responder, receipt(3))?;
    assert_eq!(stage.outcomes(a, &[]), [(again, Ok(receipt(3)))]);
    assert_eq!(stage.outcomes(At::Server, &[]), []);
    Ok(())
}

#[test]
fn a_restarted_client_never_gets_the_answer_to_its_last_runs_request() -> Outcome {
    let protocol = shop(perfect()).protocol()?;
    let (mut stage, a, _) = shop(perfect()).start()?;
    stage.at(a).request(a.controller, Buy(1))?;
    let (Buy(_), old) = stage.take(At::Server);
    let down = stage.server().request(a.controller, Confirm(1))?;
    let secret = stage.client_end(a.client).resume_secret().unwrap();
    stage.freeze(a.client, true);
    let a = Guest { client: stage.connect(Client::builder(&protocol).resume(secret)), ..a };
    stage.run(15);

    let asked = stage.at(a).request(a.controller, Buy(2))?;
    let (Buy(_), new) = stage.take(At::Server);
    stage.server().reply(old, receipt(1))?;
    stage.server().reply(new, receipt(2))?;
    assert_eq!(stage.outcomes(a, &[]), [(asked, Ok(receipt(2)))]);
    assert_eq!(stage.outcomes(At::Server, &[]), [(down, LOST)]);
    Ok(())
}

#[test]
fn answers_given_before_a_kick_or_a_shutdown_arrive_and_the_rest_is_unknown() -> Outcome {
    on_every_network(|setup| {
        let (mut stage, a, b) = shop(setup).start()?;
        for (guest, is_kicked) in [(a, true), (b, false)] {
            let asked =
                [1, 2, 3].map(|n| stage.at(guest).request(guest.controller, Buy(n)).unwrap());
            let [replied, denied, _held] = asked.map(|_| stage.take::<Buy>(At::Server).1);
            let down = stage.server().request(guest.controller, Confirm(1))?;
            let _never_answered = stage.take::<Confirm>(guest);
            stage.server().reply(replied, receipt(1))?;
            denied.refuse("closing");
            match is_kicked {
                true => stage.server().kick(guest.player, "bye")?,
                false => stage.server_end().shut_down(),
            }
            let results = [Ok(receipt(1)), refused(Refusal::ByGame("closing".into())), LOST];
            assert_eq!(stage.outcomes(guest, &[]), Vec::from_iter(asked.into_iter().zip(results)));
            assert_eq!(stage.outcomes(At::Server, &[]), [(down, LOST)]);
        }
        assert_eq!(stage.server_end().table_entries(), 0);
        Ok(())
    })
}

#[test]
fn answers_given_before_a_client_quits_arrive_and_its_own_requests_are_unknown() -> Outcome {
    on_every_network(|setup| {
        let (mut stage, a, _) = shop(setup).start()?;
        let asked = [1, 2].map(|n| stage.server().request(a.controller, Confirm(n)).unwrap());
        let [replied, denied] = asked.map(|_| stage.take::<Confirm>(a).1);
        stage.at(a).reply(replied, receipt(1))?;
        denied.refuse("going");
        let last = stage.at(a).request(a.controller, Buy(1))?;
        stage.client_end(a.client).disconnect();
        assert_eq!(stage.outcomes(a, &[]), [(last, LOST)]);
        let results = [Ok(receipt(1)), refused(Refusal::ByGame("going".into()))];
        assert_eq!(stage.outcomes(At::Server, &[]), Vec::from_iter(asked.into_iter().zip(results)));
        Ok(())
    })
}

#[test]
fn a_request_outlasts_travel_and_a_reply_from_the_new_map_waits_for_the_join() -> Outcome {
    on_every_network(|setup| {
        let (mut stage, a, _) = shop(setup).start()?;
        let unit = stage.unit(a)?;
        let asked = stage.at(a).request(unit, Buy(1))?;
        let (Buy(_), responder) = stage.take(At::Server);
        stage.server().travel("keep", &[])?;
        stage.server_events();
        stage.server().finish_loading();
        stage.server().reply(responder, receipt(1))?;
        // Loading for longer than a request waits loses no reply that has arrived.
        assert_eq!(stage.outcomes(a, &[]), []);
        stage.at(a).finish_loading();
        let mut has_joined = false;
        let outcomes = stage.outcomes_with(a, &[], |_, event| {
            has_joined |= matches!(event, Event::Joined(_));
            assert!(has_joined || ended(event).is_none());
        });
        assert_eq!(outcomes, [(asked, Ok(receipt(1)))]);
        Ok(())
    })
}

#[test]
fn a_reply_made_while_the_client_loads_comes_after_the_new_actor_that_it_names() -> Outcome {
    on_every_network(|setup| {
        let (mut stage, a, _) = shop(setup).start()?;
        let asked = stage.at(a).request(a.controller, Buy(1))?;
        let (Buy(_), responder) = stage.take(At::Server);
        stage.server().travel("keep", &[])?;
        stage.server_events();
        stage.server().finish_loading();
        // Large, so that it would come long after the join.
        let cargo = vec![3; 20_000];
        let about = stage.server().spawn_everywhere(Unit { cargo, ..Unit::default() })?.id();
        stage.server().reply(responder, Receipt { about, ..receipt(1) })?;
        assert_eq!(stage.outcomes(a, &[]), []);
        assert!(!stage.at(a).contains(about));
        stage.at(a).finish_loading();
        let outcomes = stage.outcomes_with(a, &[], |world, event| {
            assert!(ended(event).is_none() || world.contains(about));
        });
        assert_eq!(outcomes, [(asked, Ok(Receipt { about, ..receipt(1) }))]);
        Ok(())
    })
}

#[test]
fn a_reply_that_waits_for_a_join_that_never_comes_is_still_the_outcome() -> Outcome {
    let (mut stage, a, _) = shop(perfect()).start()?;
    let asked = stage.at(a).request(a.controller, Buy(1))?;
    let (Buy(_), responder) = stage.take(At::Server);
    stage.server().travel("keep", &[])?;
    stage.server().reply(responder, receipt(1))?;
    stage.run(5);
    stage.client_end(a.client).disconnect();
    assert_eq!(stage.outcomes(a, &[]), [(asked, Ok(receipt(1)))]);
    Ok(())
}

#[test]
fn a_split_screen_player_asks_as_itself_and_gets_its_reply_even_after_it_has_left() -> Outcome {
    on_every_network(|setup| {
        let (mut stage, a, _) = shop(setup).start()?;
        let seat = stage.at(a).add_local_player("second")?;
        stage.settle();
        let second = stage.at(a).local_players().nth(1).unwrap();
        let controller = stage.at(a).player(second)?.controller().unwrap();

        let down = stage.server().request(controller, Confirm(1))?;
        let (Confirm(_), responder) = stage.take(a);
        stage.at(a).reply(responder, receipt(1))?;
        assert_eq!(stage.outcomes(At::Server, &[]), [(down, Ok(receipt(1)))]);

        let up = stage.at(a).request(controller, Buy(2))?;
        stage.at(a).remove_local_player(seat)?;
        let mut held = None;
        stage.run_until(|net| {
            for event in net.server_events() {
                if let Event::Call(call) = event {
                    assert_eq!(call.sender(), Some(second));
                    held = call.into_request::<Buy>().ok();
                }
            }
            net.server().player(second).is_err()
        });
        stage.server().reply(held.unwrap().1, receipt(2))?;
        assert_eq!(stage.outcomes(a, &[]), [(up, Ok(receipt(2)))]);
        Ok(())
    })
}
