//! Calls and requests between revisions.

use crate::game::*;
use crate::support::*;
use repnet::Request;
use repnet::testing::Harness;

#[track_caller]
fn assert_made<T>(made: Outcome<T>, since: u32, spoken: u32) {
    match made {
        Err(Error::Call(CallError::NotInRevision { since: its, revision, .. })) => {
            assert!(since > spoken && (its, revision) == (since, spoken));
        }
        made => assert!(made.is_ok() && since <= spoken, "{:?}", made.err()),
    }
}

fn calls_run(world: &mut World) -> Vec<&'static str> {
    let name = |event| match event {
        Event::Call(call) | Event::Message(call) => Some(call.name()),
        _ => None,
    };
    let mut names = Vec::from_iter(std::iter::from_fn(|| world.poll_event()).filter_map(name));
    // Each is in a lane of its own.
    names.sort_unstable_by(|a, b| b.cmp(a));
    names
}

type Make = fn(&mut World, ActorId) -> Outcome<Route>;

#[test]
fn a_call_that_the_receiver_lacks_says_so_to_the_caller_and_the_others_run() -> Outcome {
    let up: [Make; 3] =
        [|it, on| it.call(on, Walk), |it, on| it.call(on, Jump), |it, on| it.call(on, Aim)];
    let down: [Make; 3] =
        [|it, on| it.call(on, Tell), |it, on| it.call(on, Hint), |it, on| it.call(on, Brief)];
    with_each_server(|mut game| {
        for Player { client, id, build, spoken } in game.players.clone() {
            let own = game.net.server().player(id)?.controller().unwrap();
            for (since, call) in (1..=build.revision).zip(up) {
                assert_made(call(game.net.client(client), own), since, spoken);
            }
            for (since, call) in (1..=game.build.revision).zip(down) {
                assert_made(call(game.net.server(), own), since, spoken);
            }
            game.net.run(150);
            let count = spoken as usize;
            assert_eq!(calls_run(game.net.server()), ["Walk", "Jump", "Aim"][..count]);
            assert_eq!(calls_run(game.net.client(client)), ["Tell", "Hint", "Brief"][..count]);
        }
        Ok(())
    })
}

#[test]
fn a_multicast_skips_the_receivers_that_lack_it() -> Outcome {
    let build = third::BUILD;
    on_every_network(|setup| {
        let mut game = Match::on(setup.network_for(build.server()), build);
        let (soldier, world) = (game.soldier(0)?, game.net.server());
        world.call(soldier, Boom)?;
        world.message(To::All, Glow)?;
        world.call(soldier, Shout)?;
        game.net.run(150);
        for Player { client, id, spoken, .. } in game.players.clone() {
            let run = calls_run(game.net.client(client));
            assert_eq!(run, ["Shout", "Glow", "Boom"][..spoken as usize]);
            let skipped = game.net.server_end().connection_stats(id).unwrap().dropped_calls;
            assert_eq!(skipped.get(DropReason::NotInRevision), u64::from(3 - spoken));
        }
        Ok(())
    })
}

#[test]
fn so_do_an_unreliable_multicast_and_a_message_to_several() -> Outcome {
    let mut game = Match::new(third::BUILD);
    let (soldier, all) = (game.soldier(0)?, Vec::from_iter(game.players.iter().map(|it| it.id)));
    game.settle();
    game.net.server().call(soldier, Flicker)?;
    game.net.server().message(To::Players(&all), Brief)?;
    assert_made(game.net.server().message(To::Player(all[1]), Brief), 3, 2);
    game.net.run(5);
    for Player { client, spoken, .. } in game.players.clone() {
        assert_eq!(calls_run(game.net.client(client)), ["Flicker", "Brief"][..spoken as usize - 1]);
    }
    Ok(())
}

/// Has one end ask, and the other reply with the request's `since`.
fn ask<T: Request<Reply = u8>>(
    game: &mut Match,
    player: Player,
    (to, request): (To<'_>, T),
    since: u32,
) -> Outcome {
    fn end(net: &mut Harness, player: Player, is_server: bool) -> &mut World {
        if is_server { net.server() } else { net.client(player.client) }
    }
    let is_down = to != To::Server;
    if since > if is_down { game.build } else { player.build }.revision {
        return Ok(());
    }
    assert_made(
        end(&mut game.net, player, is_down).request_message(to, request),
        since,
        player.spoken,
    );
    let mut replies = Vec::new();
    for _ in 0..120 {
        game.net.tick();
        let receiver = end(&mut game.net, player, !is_down);
        while let Some(event) = receiver.poll_event() {
            let Event::Message(call) = event else { continue };
            receiver.reply(call.into_request::<T>().unwrap().1, since as u8)?;
        }
        while let Some(event) = end(&mut game.net, player, is_down).poll_event() {
            let Event::Outcome(outcome) = event else { continue };
            replies.push(outcome.reply::<T>().copied());
        }
    }
    assert_eq!(replies, Vec::from_iter((since <= player.spoken).then_some(Some(since as u8))));
    Ok(())
}

#[test]
fn a_request_has_its_reply_or_is_an_error_at_once_with_no_outcome() -> Outcome {
    with_each_server(|mut game| {
        for player in game.players.clone() {
            let (game, up, down) = (&mut game, To::Server, To::Player(player.id));
            ask(game, player, (up, Trade(0)), 1)?;
            ask(game, player, (up, Mend(0)), 2)?;
            ask(game, player, (up, Craft(0)), 3)?;
            ask(game, player, (down, Vote(0)), 1)?;
            ask(game, player, (down, Poll(0)), 2)?;
            ask(game, player, (down, Dare(0)), 3)?;
            let stats = game.net.server_end().connection_stats(player.id).unwrap();
            assert_eq!((stats.requests_asked, stats.requests_owed), (0, 0));
        }
        Ok(())
    })
}
