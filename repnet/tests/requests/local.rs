//! Requests that are answered on the machine that made them.

use crate::game::*;
use repnet::testing::Harness;

/// A standalone game and a listen server, each with its own player and that one's controller.
fn on_each_host(test: impl Fn(&mut Harness, PlayerId, ActorId) -> Outcome) -> Outcome {
    let protocol = shop(perfect()).protocol()?;
    for start in [Harness::standalone, Harness::with_server] {
        let mut net = start(Server::builder(&protocol).local_player("host"));
        net.tick();
        net.server_events();
        let host = net.server().local_player().unwrap();
        let controller = net.server().player(host)?.controller().unwrap();
        test(&mut net, host, controller)?;
        net.run(LONG_TICKS);
        assert_eq!(outcomes(net.server()), [], "a second outcome");
    }
    Ok(())
}

fn outcomes(world: &mut World) -> Vec<Ended> {
    std::iter::from_fn(|| world.poll_event()).filter_map(|event| ended(&event)).collect()
}

fn echo<T: Request<Reply = Receipt>>(world: &mut World, asked: RequestId) -> Outcome {
    let (_, responder) = next_request::<T>(world).expect("it runs here");
    assert!(world.reply(responder, receipt(9))?);
    assert_eq!(outcomes(world), [(asked, Ok(receipt(9)))]);
    Ok(())
}

#[test]
fn a_host_asks_and_is_asked_by_the_same_code_as_a_client() -> Outcome {
    on_each_host(|net, host, controller| {
        let world = net.server();
        world.request(controller, Buy(1)).and_then(|asked| echo::<Buy>(world, asked))?;
        world.request_message(To::Server, Buy(1)).and_then(|asked| echo::<Buy>(world, asked))?;
        world.request(controller, Confirm(1)).and_then(|asked| echo::<Confirm>(world, asked))?;
        let asked = world.request_message(To::Player(host), Confirm(1))?;
        echo::<Confirm>(world, asked)
    })
}

#[test]
fn a_host_gets_every_other_outcome_too() -> Outcome {
    on_each_host(|net, _, controller| {
        let world = net.server();
        let gone = world.spawn(Unit::default())?.id();
        let made =
            [(controller, BAD), (gone, 1), (controller, 2), (controller, 3), (controller, 4)];
        let asked = made.map(|(actor, number)| world.request(actor, Buy(number)).unwrap());
        world.destroy(gone)?;
        let [denied, dropped, held] = [(); 3].map(|()| next_request::<Buy>(world).unwrap().1);
        denied.refuse("no");
        drop(dropped);
        net.run(LONG_TICKS);
        assert!(!net.server().reply(held, receipt(1))?);
        let results = [
            refused(Refusal::Invalid),
            refused(Refusal::Dropped(DropReason::NoSuchActor)),
            refused(Refusal::ByGame("no".into())),
            unknown(Silence::Unanswered),
            unknown(Silence::TimedOut),
        ];
        assert_eq!(outcomes(net.server()), Vec::from_iter(asked.into_iter().zip(results)));
        Ok(())
    })
}

#[test]
fn a_host_has_256_in_each_direction() -> Outcome {
    on_each_host(|net, _, controller| {
        let world = net.server();
        assert_eq!((0..300).filter(|&n| world.request(controller, Buy(n)).is_ok()).count(), 256);
        assert_eq!(
            (0..300).filter(|&n| world.request(controller, Confirm(n)).is_ok()).count(),
            256
        );
        drain(world);
        net.tick();
        assert_eq!(outcomes(net.server()).len(), 512);
        Ok(())
    })
}

#[test]
fn a_client_call_made_on_a_client_is_answered_there() -> Outcome {
    let (mut stage, a, _) = shop(perfect()).start()?;
    let asked = stage.at(a).request(a.controller, Confirm(1))?;
    echo::<Confirm>(stage.at(a), asked)?;
    stage.expect(At::Server, &[]);
    Ok(())
}

#[test]
fn a_local_reply_is_quantized_and_its_outcome_passes_a_full_queue_of_events() -> Outcome {
    #[derive(Value, Debug, PartialEq)]
    struct Weight(#[net(step = 0.5)] f32);
    #[derive(Rpc)]
    #[rpc(server, reliable, reply = Result<Weight, String>)]
    struct Weigh;

    let protocol = Protocol::builder("scales").rpc::<Weigh>().build()?;
    let mut limits = Limits::default();
    (limits.events, limits.nesting) = (4, 0);
    let mut net = Harness::standalone(Server::builder(&protocol).limits(limits));
    net.server_events();
    let asked = [(); 2].map(|()| net.server().request_message(To::Server, Weigh).unwrap());
    let [replied, denied] = asked.map(|_| next_request::<Weigh>(net.server()).unwrap().1);
    while net.server().message(To::Server, Weigh).is_ok() {}
    net.server().reply(replied, Ok(Weight(1.4)))?;
    denied.refuse("no");
    net.tick();
    let results = net.server_events().into_iter().filter_map(|event| match event {
        Event::Outcome(outcome) => outcome.into_result::<Weigh>(),
        _ => None,
    });
    let no = NoReply::Refused(Refusal::ByGame("no".into()));
    assert_eq!(Vec::from_iter(results), [Ok(Ok(Weight(1.5))), Err(no)]);
    Ok(())
}
