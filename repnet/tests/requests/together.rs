//! Requests beside levels, ties and replays.

use crate::game::*;

fn load_levels(stage: &mut Stage, guest: Guest) {
    for at in [At::Server, guest.into()].repeat(stage.patience_ticks) {
        while let Some(event) = stage.at(at).poll_event() {
            if let Event::LoadLevel(level) = event {
                stage.at(at).finish_loading_level(level.id());
            }
        }
        stage.tick();
    }
}

#[test]
fn requests_that_cross_the_unloading_of_their_actors_level_each_end_once() -> Outcome {
    on_every_network(|setup| {
        let (mut stage, a, _) = shop(setup).start()?;
        stage.server().load_level("bunker")?;
        stage.at(a).load_level("bunker")?;
        load_levels(&mut stage, a);
        let (bunker, unit) = (stage.server().level("bunker"), stage.spawn(a)?);
        stage.server().actor_mut(unit)?.set_level(bunker)?;
        stage.settle();

        let up = [1, 2].map(|number| stage.at(a).request(unit, Buy(number)).unwrap());
        let [early, late] = up.map(|_| stage.take::<Buy>(At::Server).1);
        stage.at(a).unload_level("bunker");
        let down = stage.server().request(unit, Confirm(3))?;
        stage.server().reply(early, receipt(1))?;
        stage.run(60);
        stage.server().reply(late, Receipt { about: unit, ..receipt(2) })?;
        let replies = [receipt(1), Receipt { about: unit, ..receipt(2) }].map(Ok);
        assert_eq!(stage.outcomes(a, &[]), Vec::from_iter(up.into_iter().zip(replies)));
        assert_eq!(stage.outcomes(At::Server, &[]), [(down, unknown(Silence::Unanswered))]);
        assert!(matches!(stage.server().request(unit, Confirm(4)), Err(Error::LacksLevel { .. })));
        Ok(())
    })
}

#[test]
fn a_reply_to_a_trade_comes_after_all_that_is_tied_to_its_actor() -> Outcome {
    on_every_network(|setup| {
        let (mut stage, a, _) = shop(setup).start()?;
        let (buyer, seller) = (stage.unit(a)?, stage.unit(None)?);
        let asked = stage.at(a).request(buyer, Buy(1))?;
        let (Buy(_), responder) = stage.take(At::Server);
        stage.edit(buyer)?.health = 1;
        stage.edit(seller)?.cargo = vec![1; 5000];
        stage.server().tie([buyer, seller])?;
        stage.server().reply(responder, receipt(1))?;
        let outcomes = stage.outcomes_with(a, &[], |world, event| {
            assert!(
                ended(event).is_none() || world.get::<Unit>(seller).unwrap().cargo.len() == 5000
            );
        });
        assert_eq!(outcomes, [(asked, Ok(receipt(1)))]);
        Ok(())
    })
}

#[test]
#[cfg(feature = "replay")]
fn a_replay_holds_no_request_and_one_that_is_made_in_a_playback_ends() -> Outcome {
    use repnet::replay::{Playback, Replay};

    let (mut stage, a, _) = shop(perfect()).start()?;
    stage.server_end().start_recording(Vec::new())?;
    let unit = stage.unit(a)?;
    stage.server().request(unit, Confirm(1))?;
    stage.at(a).request(unit, Buy(2))?;
    let (Buy(_), responder) = stage.take(At::Server);
    stage.server().reply(responder, receipt(2))?;
    stage.settle();
    let file: Vec<u8> = stage.server_end().stop_recording()?.into_writer().unwrap();

    let replay = Replay::open(std::io::Cursor::new(file))?;
    let mut playback = Playback::new(&shop(perfect()).protocol()?, replay)?;
    while playback.step()? {}
    for event in std::iter::from_fn(|| playback.world_mut().poll_event()) {
        assert!(!matches!(event, Event::Call(_) | Event::Outcome(_)), "{event:?}");
    }
    let asked = playback.world_mut().request(unit, Confirm(3))?;
    drain(playback.world_mut());
    playback.advance(Duration::ZERO)?;
    let outcome = playback.world_mut().poll_event().as_ref().and_then(ended);
    assert_eq!(outcome, Some((asked, unknown(Silence::Unanswered))));
    Ok(())
}
