use crate::game::*;
use repnet::profile::Item;

#[test]
fn a_steady_stream_of_requests_makes_a_server_allocate_nothing() -> Outcome {
    #[derive(Rpc)]
    #[rpc(server, reliable, reply = u32)]
    struct Double(u32);

    let (mut stage, a, _) = perfect().types(|game| game.rpc::<Double>()).start()?;
    let mut run = |ticks| {
        let (mut allocations, mut outcomes) = (0, 0);
        for _ in 0..ticks {
            let now = stage.now();
            (0..8).for_each(|n| _ = stage.at(a).request(a.controller, Double(n)).unwrap());
            stage.client_end(a.client).send(now).unwrap();
            let server_tick = || {
                stage.server_end().receive(now).unwrap();
                while let Some((Double(number), responder)) = next_request(stage.server()) {
                    if number % 2 == 0 {
                        stage.server().reply(responder, 2 * number).unwrap();
                    }
                }
                stage.server_end().send(now).unwrap();
            };
            allocations += allocation_counter::measure(server_tick).count_total;
            stage.client_end(a.client).receive(now).unwrap();
            outcomes += stage.client_events(a.client).len();
            stage.skip(Duration::from_secs(1) / 30);
        }
        (allocations, outcomes)
    };
    run(400);
    assert_eq!(run(400), (0, 8 * 400));
    Ok(())
}

#[test]
fn the_profiler_counts_answers_apart_from_their_requests() -> Outcome {
    let (mut stage, a, _) = shop(perfect()).start()?;
    stage.server_end().set_profiling(true);
    stage.client_end(a.client).set_profiling(true);
    stage.at(a).request(a.controller, Buy(1))?;
    let (Buy(_), responder) = stage.take(At::Server);
    stage.server().reply(responder, Receipt { padding: vec![0; 500], ..receipt(1) })?;
    stage.run(5);
    let items = [Item::call("Buy"), Item::reply("Buy")];
    let bytes = |of: repnet::profile::Profile| items.each_ref().map(|item| of.bits_of(item) / 8);
    assert!(matches!(bytes(stage.client_end(a.client).profile().unwrap()), [8..=16, 0]));
    assert!(matches!(bytes(stage.server_end().profile().unwrap()), [0, 510..=525]));
    Ok(())
}
