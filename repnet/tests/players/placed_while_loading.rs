//! Placed actors whose state comes before the client has placed them, or that change hands or maps.

use crate::support::*;

fn at_the_dock() -> ServerBuilder {
    server().map("dock")
}

/// Plays `test` with a guest that is still loading the next map, whose door a call has sent to it.
/// The guest polls while it loads, and then one does not.
fn with_a_door_that_came_early(test: impl Fn(&mut Game, Guest, ActorId) -> Outcome) -> Outcome {
    [true, false].into_iter().try_for_each(|polls| {
        println!("polls while loading: {polls}");
        let mut game = Game::new(at_the_dock());
        game.maps.insert("mine", vec![("door", NEAR), ("safe", NEAR)]);
        let ann = game.join("ann")?;
        game.habits(ann).loads = false;
        game.server().travel("mine", &[])?;
        game.until_seen(ann, &Load("mine".into()));
        game.habits(ann).polls = polls;
        game.run(4);
        let door = game.server().placed_id("door");
        game.server().get_mut::<Body>(door)?.mark = 7;
        game.server().actor_mut(door)?.set_owner(ann.controller)?;
        game.server().call(door, Tell(1))?;
        game.run(5);
        test(&mut game, ann, door)
    })
}

/// Returns all that the guest has seen since the travel.
fn finish_loading(game: &mut Game, guest: Guest) -> Vec<Seen> {
    game.run(20);
    game.load(guest, "mine");
    game.habits(guest).polls = true;
    game.run(40);
    game.seen(guest, 0)
}

fn count(seen: &[Seen], event: &Seen) -> usize {
    seen.iter().filter(|seen| *seen == event).count()
}

fn check_later_actors(game: &mut Game, guest: Guest) -> Outcome {
    let notes = [1, 2, 3, 4].map(|number| {
        game.server().spawn_everywhere(Note(number)).expect("the server can spawn").id()
    });
    game.run(30);
    let held = notes.map(|note| game.world(guest).get::<Note>(note).ok().map(|note| note.0));
    assert_eq!(held, [1, 2, 3, 4].map(Some));
    Ok(())
}

/// Its role, whether it is locally controlled, and whether a `server` call on it goes.
fn standing(world: &mut World, actor: ActorId) -> Outcome<(Role, bool, bool)> {
    let may_call = world.call(actor, Ask(1)).is_ok();
    let actor = world.actor(actor)?;
    assert!(actor.is_stale());
    Ok((actor.local_role(), actor.is_locally_controlled(), may_call))
}

/// A guest that drives a placed cart, which only its owner receives.
fn driver(game: &mut Game) -> Outcome<(Guest, ActorId)> {
    game.maps.insert("dock", vec![("cart", NEAR)]);
    let ann = game.join("ann")?;
    let cart = game.server().placed_id("cart");
    game.server().actor_mut(cart)?.set_groups(&[Group::new(1)])?;
    game.server().possess(ann.player, cart)?;
    game.forget();
    assert_eq!(game.world(ann).local_pawn(), Some(cart));
    Ok((ann, cart))
}

#[test]
fn one_that_comes_and_goes_before_the_client_places_it_stays_stale() -> Outcome {
    with_a_door_that_came_early(|game, ann, door| {
        game.server().actor_mut(door)?.set_owner(None)?.set_scope(Scope::OwnerOnly)?;
        let seen = finish_loading(game, ann);
        assert_eq!(count(&seen, &Ran(1)), 1);
        let is_stale = game.world(ann).actor(door).map(|door| door.is_stale()).ok();
        assert_eq!(is_stale, Some(true), "{seen:?}");
        Ok(())
    })
}

#[test]
fn one_that_is_torn_off_before_the_client_places_it_harms_no_later_actor() -> Outcome {
    with_a_door_that_came_early(|game, ann, door| {
        game.server().tear_off(door)?;
        finish_loading(game, ann);
        assert!(!game.world(ann).actor(door).is_ok_and(|door| door.is_replicated()));
        check_later_actors(game, ann)
    })
}

#[test]
fn one_that_is_destroyed_before_the_client_places_it_ends_once() -> Outcome {
    with_a_door_that_came_early(|game, ann, door| {
        game.server().destroy(door)?;
        let seen = finish_loading(game, ann);
        assert_eq!([Ran(1), Removed(door, Destroyed)].map(|event| count(&seen, &event)), [1, 1]);
        assert!(!game.world(ann).contains(door));
        check_later_actors(game, ann)
    })
}

#[test]
fn one_whose_map_ends_before_the_client_places_it_ends_once_and_is_not_on_the_next() -> Outcome {
    with_a_door_that_came_early(|game, ann, door| {
        game.server().travel("peak", &[])?;
        (game.habits(ann).polls, game.habits(ann).loads) = (false, true);
        let seen = finish_loading(game, ann);
        assert_eq!(count(&seen, &Travelled(ann.player)), 1, "{seen:?}");
        assert!(count(&seen, &Removed(door, Destroyed)) <= 1, "{seen:?}");
        assert_eq!(game.world(ann).iter::<Body>().count(), 0, "{seen:?}");
        check_later_actors(game, ann)
    })
}

#[test]
fn set_up_code_neither_fails_nor_overwrites_state_that_came_while_loading() -> Outcome {
    with_a_door_that_came_early(|game, ann, door| {
        let world = game.world(ann);
        world.place("door", NEAR)?.set_scope(Scope::Always)?.insert(FAR)?.set_priority(2.0)?;
        world.finish_loading();
        game.habits(ann).polls = true;
        game.until_seen(ann, &Travelled(ann.player));
        let seen = game.seen(ann, 0);
        assert_eq!([Spawned(door), Ran(1)].map(|event| count(&seen, &event)), [1, 1]);
        assert_eq!(game.world(ann).get::<Body>(door)?, &Body { mark: 7, ..NEAR });
        Ok(())
    })
}

#[test]
fn code_that_places_and_sets_up_an_actor_runs_on_a_client_that_already_has_its_state() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    let build = |world: &mut World| {
        world.place("door", Note(0))?.set_scope(Scope::Always)?.insert(NEAR).map(|door| door.id())
    };
    let door = build(game.server())?;
    game.server().get_mut::<Body>(door)?.mark = 7;
    game.run(1);
    build(game.world(ann))?;
    assert_eq!(game.world(ann).iter::<Note>().count(), 1);
    assert_eq!(game.world(ann).get::<Body>(door)?.mark, 7);
    Ok(())
}

#[test]
fn a_placed_pawn_that_goes_stale_as_it_is_taken_away_is_no_longer_this_clients() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let (ann, cart) = driver(game)?;
        game.server().possess(ann.player, ann.pawn)?;
        game.expect(ann, &[Removed(cart, OutOfRelevancy)]);
        assert_eq!(standing(game.world(ann), cart)?, (Role::SimulatedProxy, false, false));
        Ok(())
    })
}

#[test]
fn a_placed_pawn_that_was_taken_away_during_a_suspension_is_no_longer_this_clients() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let (ann, cart) = driver(game)?;
        game.suspend(ann);
        game.server().possess(ann.player, ann.pawn)?;
        game.resume(ann)?;
        game.expect(ann, &[Resumed(ann.player), Removed(cart, OutOfRelevancy)]);
        assert_eq!(standing(game.world(ann), cart)?, (Role::SimulatedProxy, false, false));
        Ok(())
    })
}

#[test]
fn a_placed_pawn_that_carries_over_stays_possessed_beside_its_namesake() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let (ann, cart) = driver(game)?;
        game.server().travel("dock", &[cart, ann.pawn])?;
        let new_cart = game.server().placed_id("cart");
        game.expect(ann, &[Load("dock".into()), Travelled(ann.player), Spawned(new_cart)]);
        assert_eq!(game.world(ann).local_pawn(), Some(cart));

        game.server().possess(ann.player, ann.pawn)?;
        game.expect(ann, &[Removed(cart, OutOfRelevancy)]);
        assert!(!game.world(ann).contains(cart) && game.world(ann).contains(new_cart));
        Ok(())
    })
}

#[test]
fn one_that_carries_over_during_a_suspension_is_not_spawned_again() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let (ann, cart) = driver(game)?;
        game.suspend(ann);
        game.server().travel("mine", &[cart, ann.pawn])?;
        game.resume(ann)?;
        game.expect(ann, &[Load("mine".into()), Resumed(ann.player), Travelled(ann.player)]);
        assert_eq!(game.world(ann).local_pawn(), Some(cart));
        Ok(())
    })
}

#[test]
fn one_that_ends_while_its_first_state_is_on_its_way_ends_once() -> Outcome {
    for reason in [Destroyed, TornOff] {
        on_every_network(at_the_dock, |game| {
            game.maps.insert("dock", vec![("tower", FAR)]);
            let ann = game.join("ann")?;
            let world = game.server();
            let tower = world.placed_id("tower");
            world.actor_mut(tower)?.insert(Inventory::large())?.set_owner(ann.controller)?;
            world.call(tower, Tell(1))?;
            if reason == TornOff {
                world.tear_off(tower)?
            } else {
                world.destroy(tower)?
            }
            let mut seen = game.seen(ann, 4);
            seen.retain(|event| *event != Gained(tower));
            assert_eq!(seen, [Spawned(tower), Ran(1), Removed(tower, reason)]);
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn one_that_comes_twice_before_the_client_places_it_is_one_actor_throughout() -> Outcome {
    with_a_door_that_came_early(|game, ann, door| {
        game.server().actor_mut(door)?.set_owner(None)?.set_scope(Scope::OwnerOnly)?;
        game.run(10);
        game.server().actor_mut(door)?.set_owner(ann.controller)?;
        game.server().get_mut::<Body>(door)?.mark = 8;
        game.server().call(door, Tell(2))?;
        game.run(10);
        game.load(ann, "mine");
        game.world(ann).actor_mut(door)?.insert_local("mesh")?;
        game.habits(ann).polls = true;
        let mut seen = game.seen(ann, 6);
        seen.retain(|event| matches!(event, Spawned(id) | Removed(id, _) if *id == door));
        assert_eq!(seen, [Spawned(door), Removed(door, OutOfRelevancy), Spawned(door)]);
        assert_eq!(game.world(ann).get::<Body>(door)?.mark, 8);
        assert!(game.world(ann).get::<&str>(door).is_ok());
        Ok(())
    })
}

#[test]
fn late_set_up_keeps_what_was_never_sent_and_loses_to_what_once_was() -> Outcome {
    #[derive(Debug, Default, PartialEq, Replicate)]
    struct Lock {
        #[net(when = Custom)]
        code: u8,
        #[net(when = OwnerOnly)]
        hint: u8,
        #[net(skip)]
        mesh: u8,
    }

    let protocol = Protocol::builder("locks").component::<Lock>().build()?;
    let mut net = repnet::testing::Harness::new(&protocol);
    let guest = net.join();
    let mut lock = net.server().place("lock", Lock { code: 1, hint: 1, mesh: 1 })?;
    let id = lock.set_scope(Scope::Always)?.set_custom(true)?.id();
    net.tick();
    net.server().actor_mut(id)?.set_custom(false)?;
    net.tick();
    net.client(guest).place("lock", Lock { code: 2, hint: 2, mesh: 2 })?;
    assert_eq!(net.client(guest).get::<Lock>(id)?, &Lock { code: 1, hint: 2, mesh: 2 });
    net.client(guest).get_mut::<Lock>(id)?.code = 3;
    net.tick();
    assert_eq!(net.client(guest).get::<Lock>(id)?.code, 1);
    assert!(net.client(guest).actor_mut(id)?.set_scope(Scope::Always).is_err());
    Ok(())
}
