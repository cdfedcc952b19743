//! A torn-off actor belongs to the map on which the server tore it off, whenever a client hears of it.

use crate::support::*;

fn at_the_dock() -> ServerBuilder {
    server().map("dock")
}

#[test]
fn one_that_first_arrives_after_the_next_map_has_loaded_does_not_stay_there() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let ann = game.join("ann")?;
        let wreck = game.server().spawn_everywhere(Inventory::large())?.id();
        game.server().call(wreck, Shout(1))?;
        game.server().tear_off(wreck)?;
        game.run(1);
        game.server().travel("mine", &[])?;
        game.until_seen(ann, &Ran(1));
        game.run(100);
        let seen = game.seen(ann, 0);
        assert_eq!(seen.iter().filter(|event| **event == Ran(1)).count(), 1);
        assert!(!game.world(ann).contains(wreck), "{seen:?}");
        Ok(())
    })
}

#[test]
fn one_that_is_torn_off_on_the_next_map_while_the_client_loads_it_stays() -> Outcome {
    for polls in [true, false] {
        on_every_network(at_the_dock, |game| {
            let ann = game.join("ann")?;
            game.habits(ann).loads = false;
            game.server().travel("mine", &[ann.pawn])?;
            game.expect(ann, &[Load("mine".into())]);
            game.habits(ann).polls = polls;
            game.server().tear_off(ann.pawn)?;
            game.settle();
            game.load(ann, "mine");
            game.habits(ann).polls = true;
            game.expect_groups(ann, &[&[Removed(ann.pawn, TornOff), Travelled(ann.player)]]);
            assert!(game.world(ann).actor(ann.pawn)?.has_authority());
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn one_that_is_torn_off_just_after_the_travel_stays_though_that_overtakes_the_load() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let ann = game.join("ann")?;
        game.server().travel("mine", &[ann.pawn])?;
        game.server().tear_off(ann.pawn)?;
        let events = [Load("mine".into()), Removed(ann.pawn, TornOff), Travelled(ann.player)];
        game.expect_groups(ann, &[&events]);
        assert!(game.world(ann).actor(ann.pawn)?.has_authority());
        Ok(())
    })
}

#[test]
fn one_that_is_torn_off_just_before_the_travel_goes_though_the_server_keeps_its_own() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let ann = game.join("ann")?;
        game.server().tear_off(ann.pawn)?;
        game.server().travel("mine", &[ann.pawn])?;
        let events = [Load("mine".into()), Removed(ann.pawn, TornOff), Travelled(ann.player)];
        game.expect_groups(ann, &[&events]);
        assert!(game.server().contains(ann.pawn) && !game.world(ann).contains(ann.pawn));
        Ok(())
    })
}

#[test]
fn one_of_a_map_that_the_client_never_loaded_does_not_stay() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let ann = game.join("ann")?;
        game.habits(ann).polls = false;
        game.server().travel("mine", &[ann.pawn])?;
        game.server().tear_off(ann.pawn)?;
        game.settle();
        game.server().travel("peak", &[])?;
        game.settle();
        game.habits(ann).polls = true;
        game.until_seen(ann, &Travelled(ann.player));
        game.settle();
        assert!(!game.world(ann).contains(ann.pawn));
        Ok(())
    })
}

#[test]
fn one_outlasts_a_resume_on_its_own_map_but_not_on_the_next() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let ann = game.join("ann")?;
        game.server().tear_off(ann.pawn)?;
        game.expect(ann, &[Removed(ann.pawn, TornOff)]);
        game.suspend(ann);
        game.resume(ann)?;
        game.expect(ann, &[Resumed(ann.player)]);
        assert!(game.world(ann).contains(ann.pawn));

        game.suspend(ann);
        game.server().travel("mine", &[])?;
        game.resume(ann)?;
        game.expect(ann, &[Load("mine".into()), Resumed(ann.player), Travelled(ann.player)]);
        assert!(!game.world(ann).contains(ann.pawn));
        Ok(())
    })
}

#[test]
fn one_of_the_new_map_outlasts_the_join_of_a_player_that_is_added_there() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let ann = game.join("ann")?;
        game.server().travel("mine", &[ann.pawn])?;
        game.until_seen(SERVER, &PlayerTravelled(ann.player));
        game.server().tear_off(ann.pawn)?;
        game.join_beside(ann, "bob")?;
        assert!(game.world(ann).actor(ann.pawn)?.has_authority());
        Ok(())
    })
}

#[test]
fn one_whose_map_was_lost_with_the_link_is_destroyed() -> Outcome {
    let mut game = Game::new(at_the_dock());
    let ann = game.join("ann")?;
    let wreck = game.spawn(Body::at(0.0));
    game.settle();
    game.net.link(ann.client).drop_next(repnet::transport::Direction::Incoming, 1);
    game.server().travel("mine", &[wreck])?;
    game.run(1);
    game.server().tear_off(wreck)?;
    game.run(1);
    game.suspend(ann);
    game.server().travel("keep", &[])?;
    game.resume(ann)?;
    game.until_seen(ann, &Removed(wreck, Destroyed));
    assert!(!game.world(ann).contains(wreck));
    Ok(())
}
