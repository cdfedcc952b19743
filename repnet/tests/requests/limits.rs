use crate::game::*;

fn is_too_many(result: Outcome<RequestId>) -> bool {
    result.is_err_and(|error| {
        error.is_race()
            && matches!(error, Error::Call(CallError::TooManyRequests { limit: 256, .. }))
    })
}

#[test]
fn a_connection_has_256_open_requests_at_most_in_each_direction() -> Outcome {
    on_every_network(|setup| {
        let (mut stage, a, b) = shop(setup).start()?;
        for number in 0..256 {
            stage.at(a).request(a.controller, Buy(number))?;
            stage.server().request(a.controller, Confirm(number))?;
        }
        assert!(is_too_many(stage.at(a).request_message(To::Server, Buy(0))));
        assert!(is_too_many(stage.server().request_message(To::Player(a.player), Confirm(0))));
        stage.server().request(b.controller, Confirm(0))?;

        let mut on_server = Vec::from_iter((0..256).map(|_| stage.take::<Buy>(At::Server)));
        let _on_client = Vec::from_iter((0..256).map(|_| stage.take::<Confirm>(a)));
        on_server.pop();
        stage.run_until(|net| net.client_events(a.client).iter().any(|it| ended(it).is_some()));
        let here = stage.client_end(a.client).connection_stats().unwrap();
        let there = stage.server_end().connection_stats(a.player).unwrap();
        assert_eq!((here.requests_asked, here.requests_owed), (255, 256));
        assert_eq!((there.requests_asked, there.requests_owed), (256, 255));
        stage.at(a).request(a.controller, Buy(0))?;
        Ok(())
    })
}

#[test]
fn a_client_that_allows_itself_more_has_those_refused() -> Outcome {
    let protocol = shop(perfect()).protocol()?;
    let (mut stage, a, _) = shop(perfect()).start()?;
    let mut limits = Limits::default();
    limits.requests = 300;
    let a = Guest { client: stage.connect(Client::builder(&protocol).limits(limits)), ..a };
    stage.run(15);
    let asked = Vec::from_iter((0..300).map(|n| stage.at(a).request_message(To::Server, Buy(n))));
    let held = Vec::from_iter((0..256).map(|_| stage.take::<Buy>(At::Server)));
    stage.run(5);
    assert!(next_request::<Buy>(stage.server()).is_none());
    drop(held);
    let results = (0..300).map(|n| match n {
        ..256 => unknown(Silence::Unanswered),
        _ => refused(Refusal::TooMany),
    });
    assert_eq!(stage.outcomes(a, &[]), Vec::from_iter(asked.into_iter().flatten().zip(results)));
    Ok(())
}

#[test]
fn a_reply_that_is_too_large_or_has_no_room_is_an_error_and_leaves_it_unknown() -> Outcome {
    let setup = shop(perfect()).limits(|of| (of.client_call_bytes, of.queued_bytes) = (100, 1000));
    let (mut stage, a, _) = setup.start()?;
    let large = |bytes| Receipt { padding: vec![0; bytes], ..receipt(1) };

    let up = stage.at(a).request(a.controller, Buy(1))?;
    let (Buy(_), responder) = stage.take(At::Server);
    let replied = stage.server().reply(responder, large(1000));
    assert!(matches!(replied, Err(Error::Call(CallError::QueueFull { .. }))));
    assert_eq!(stage.outcomes(a, &[]), [(up, unknown(Silence::Unanswered))]);

    let down = [1, 2].map(|n| stage.server().request(a.controller, Confirm(n)).unwrap());
    let [first, second] = down.map(|_| stage.take::<Confirm>(a).1);
    let replied = stage.at(a).reply(first, large(100));
    assert!(matches!(replied, Err(Error::Call(CallError::TooLarge { .. }))));
    // Neither limit holds for a refusal.
    second.refuse("x".repeat(1024));
    let results = [unknown(Silence::Unanswered), refused(Refusal::ByGame("x".repeat(1024)))];
    assert_eq!(stage.outcomes(At::Server, &[]), Vec::from_iter(down.into_iter().zip(results)));
    Ok(())
}
