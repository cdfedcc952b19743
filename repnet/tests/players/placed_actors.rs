use crate::support::*;

/// Plays on a map with a door near the origin and a tower far from it.
fn on_the_map(test: impl Fn(&mut Game, ActorId, ActorId) -> Outcome) -> Outcome {
    on_every_network(
        || server().map("dock"),
        |game| {
            game.maps.insert("dock", vec![("door", NEAR), ("tower", FAR)]);
            game.forget();
            let [door, tower] = ["door", "tower"].map(|name| game.server().placed_id(name));
            test(game, door, tower)
        },
    )
}

fn look(world: &World, actor: ActorId) -> Outcome<(bool, u32)> {
    Ok((world.actor(actor)?.is_stale(), world.get::<Body>(actor)?.mark))
}

#[test]
fn a_placed_actor_stays_marked_stale_while_it_is_not_relevant() -> Outcome {
    on_the_map(|game, door, tower| {
        game.server().get_mut::<Body>(door)?.mark = 1;
        game.server().get_mut::<Body>(tower)?.mark = 1;
        let ann = game.join("ann")?;
        assert_eq!(look(game.world(ann), door)?, (false, 1));
        assert_eq!(look(game.world(ann), tower)?, (true, 0));

        game.server().get_mut::<Body>(ann.pawn)?.position = FAR.position;
        game.server().get_mut::<Body>(door)?.mark = 2;
        game.expect_groups(ann, &[&[Removed(door, OutOfRelevancy), Spawned(tower)]]);
        assert_eq!(look(game.world(ann), door)?, (true, 1));
        assert_eq!(look(game.world(ann), tower)?, (false, 1));

        game.server().get_mut::<Body>(ann.pawn)?.position = NEAR.position;
        game.expect_groups(ann, &[&[Removed(tower, OutOfRelevancy), Spawned(door)]]);
        assert_eq!(look(game.world(ann), door)?, (false, 2));
        Ok(())
    })
}

#[test]
fn a_destroyed_one_is_removed_whether_it_is_relevant_or_stale() -> Outcome {
    on_the_map(|game, door, tower| {
        let ann = game.join("ann")?;
        game.server().destroy(door)?;
        game.server().destroy(tower)?;
        game.expect_groups(ann, &[&[Removed(door, Destroyed), Removed(tower, Destroyed)]]);
        assert!(!game.world(ann).contains(door) && !game.world(ann).contains(tower));
        Ok(())
    })
}

#[test]
fn one_that_is_destroyed_as_it_goes_stale_is_removed() -> Outcome {
    on_the_map(|game, door, _| {
        let ann = game.join("ann")?;
        game.server().get_mut::<Body>(door)?.position = FAR.position;
        game.run(1);
        game.server().destroy(door)?;
        assert_eq!(game.seen(ann, 1).last(), Some(&Removed(door, Destroyed)));
        assert!(!game.world(ann).contains(door));
        Ok(())
    })
}

#[test]
fn one_that_was_destroyed_or_torn_off_is_removed_for_late_joiners() -> Outcome {
    on_the_map(|game, door, tower| {
        game.server().destroy(door)?;
        game.server().tear_off(tower)?;
        let ann = game.connect(client("ann"));
        let first = [Load("dock".into()), Joined(game.player(ann))];
        game.expect_groups(ann, &[&first, &[Removed(door, Destroyed), Removed(tower, Destroyed)]]);
        Ok(())
    })
}

#[test]
fn a_torn_off_one_stays_as_a_local_actor() -> Outcome {
    on_the_map(|game, door, _| {
        let ann = game.join("ann")?;
        game.server().get_mut::<Body>(door)?.mark = 9;
        game.server().tear_off(door)?;
        game.expect(ann, &[Removed(door, TornOff)]);
        assert_eq!(look(game.world(ann), door)?, (false, 9));
        game.suspend(ann);
        game.resume(ann)?;
        game.expect(ann, &[Resumed(ann.player)]);
        assert!(game.world(ann).actor(door)?.has_authority());
        Ok(())
    })
}

#[test]
fn a_name_is_placed_once_on_a_map() -> Outcome {
    on_the_map(|game, door, _| {
        let ann = game.join("ann")?;
        game.server().destroy(door)?;
        for (at, name) in [(SERVER, "door"), (SERVER, "tower"), (ann.into(), "tower")] {
            assert!(matches!(game.world(at).place(name, NEAR), Err(Error::AlreadyPlaced { .. })));
        }
        game.expect(ann, &[Removed(door, Destroyed)]);
        Ok(())
    })
}

#[test]
fn a_second_visit_to_a_map_starts_it_afresh() -> Outcome {
    on_the_map(|game, door, tower| {
        let ann = game.join("ann")?;
        game.server().destroy(door)?;
        game.forget();
        game.server().travel("dock", &[ann.pawn])?;
        let new_door = game.server().placed_id("door");
        let (load, joined) = (Load("dock".into()), Travelled(ann.player));
        game.expect(ann, &[Removed(tower, Destroyed), load, joined, Spawned(new_door)]);
        assert_eq!(game.world(ann).iter::<Body>().count(), 3);
        Ok(())
    })
}

#[test]
fn those_that_are_kept_through_travel_become_ordinary_actors() -> Outcome {
    on_the_map(|game, door, tower| {
        let ann = game.join("ann")?;
        game.server().travel("mine", &[ann.pawn, door, tower])?;
        game.expect(ann, &[Removed(tower, Destroyed), Load("mine".into()), Travelled(ann.player)]);
        game.server().get_mut::<Body>(ann.pawn)?.position = FAR.position;
        game.expect_groups(ann, &[&[Removed(door, OutOfRelevancy), Spawned(tower)]]);
        assert!(!game.world(ann).contains(door));
        Ok(())
    })
}

#[test]
fn a_resumed_client_learns_what_became_of_them() -> Outcome {
    on_the_map(|game, door, tower| {
        let ann = game.join("ann")?;
        game.suspend(ann);
        game.server().get_mut::<Body>(door)?.position = FAR.position;
        game.server().destroy(tower)?;
        game.resume(ann)?;
        let changes = [Removed(door, OutOfRelevancy), Removed(tower, Destroyed)];
        game.expect_groups(ann, &[&[Resumed(ann.player)], &changes]);
        assert_eq!(look(game.world(ann), door)?, (true, 0));
        Ok(())
    })
}

#[test]
fn a_client_that_resumes_on_another_map_keeps_nothing_of_the_old_one() -> Outcome {
    on_the_map(|game, door, tower| {
        game.maps.insert("mine", vec![("door", NEAR)]);
        let ann = game.join("ann")?;
        game.suspend(ann);
        game.server().travel("mine", &[ann.pawn])?;
        let new_door = game.server().placed_id("door");
        game.resume(ann)?;
        let changes = [Removed(door, Destroyed), Removed(tower, Destroyed), Spawned(new_door)];
        let [load, resumed] = [Load("mine".into()), Resumed(ann.player)];
        game.expect_groups(ann, &[&[load], &[resumed], &[Travelled(ann.player)], &changes]);
        let back = [PlayerResumed(ann.player), PlayerTravelled(ann.player)];
        game.expect_groups(SERVER, &[&[Load("mine".into())], &back[..1], &back[1..]]);
        Ok(())
    })
}

#[test]
fn a_stale_one_is_still_stale_and_simulated_as_it_is_destroyed() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    let door = game.server().place("door", Body::at(0.0))?.id();
    game.world(ann).place("door", Body::at(0.0))?;
    game.server().possess(ann.player, door)?;
    game.settle();
    game.server().set_override(ann.player, door, false)?;
    game.until(|game| game.world(ann).actor(door).is_ok_and(|door| door.is_stale()));

    game.habits(ann).polls = false;
    game.server().destroy(door)?;
    game.settle();
    let world = game.world(ann);
    let is_its_end = |event| matches!(event, Event::Removed(gone) if gone.actor() == door);
    assert!(std::iter::from_fn(|| world.poll_event()).any(is_its_end));
    let door = world.actor(door)?;
    assert!(door.is_stale() && door.owning_player().is_none());
    assert_eq!(door.local_role(), repnet::Role::SimulatedProxy);
    Ok(())
}
