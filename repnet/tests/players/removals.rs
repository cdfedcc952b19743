use crate::support::*;

#[test]
fn a_spawned_actor_is_removed_while_it_is_not_relevant_and_returns_current() -> Outcome {
    on_every_network(server, |game| {
        let ann = game.join("ann")?;
        let cart = game.spawn(NEAR);
        game.expect(ann, &[Spawned(cart)]);
        *game.server().get_mut::<Body>(cart)? = FAR;
        game.expect(ann, &[Removed(cart, OutOfRelevancy)]);
        assert!(!game.world(ann).contains(cart));
        *game.server().get_mut::<Body>(cart)? = Body { mark: 4, ..NEAR };
        game.expect(ann, &[Spawned(cart)]);
        assert_eq!(game.world(ann).get::<Body>(cart)?.mark, 4);
        game.server().destroy(cart)?;
        game.expect(ann, &[Removed(cart, Destroyed)]);
        Ok(())
    })
}

#[test]
fn tear_off_sends_the_final_state_and_leaves_a_local_actor() -> Outcome {
    on_every_network(server, |game| {
        let (ann, bob) = (game.join("ann")?, game.join("bob")?);
        game.server().get_mut::<Body>(ann.pawn)?.mark = 1;
        game.server().tear_off(ann.pawn)?;
        game.run(1);
        game.server().get_mut::<Body>(ann.pawn)?.mark = 2;
        game.server().destroy(ann.pawn)?;
        for guest in [ann, bob] {
            game.expect(guest, &[Removed(ann.pawn, TornOff)]);
            let world = game.world(guest);
            let ragdoll = world.actor(ann.pawn)?;
            assert_eq!(
                (ragdoll.local_role(), ragdoll.remote_role()),
                (Role::Authority, Role::None)
            );
            assert_eq!(world.get::<Body>(ann.pawn)?.mark, 1);
            world.destroy(ann.pawn)?;
            game.expect(guest, &[]);
        }
        assert_eq!(game.world(ann).local_pawn(), None);
        Ok(())
    })
}

#[test]
fn a_torn_off_actor_stays_on_the_server_and_reaches_no_late_joiner() -> Outcome {
    let mut game = Game::new(server().own_events(true));
    let ragdoll = game.server().spawn_everywhere(NEAR)?.id();
    game.forget();
    game.server().tear_off(ragdoll)?;
    game.expect(SERVER, &[Removed(ragdoll, TornOff)]);
    let ann = game.join("ann")?;
    assert!(!game.world(ann).contains(ragdoll));
    assert_eq!(game.server().actor(ragdoll)?.remote_role(), Role::None);
    Ok(())
}

#[test]
fn a_client_that_polls_late_sees_each_removal_and_return_in_turn() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    let cart = game.spawn(NEAR);
    game.forget();
    game.habits(ann).polls = false;
    for body in [FAR, NEAR, FAR, Body { mark: 3, ..NEAR }] {
        *game.server().get_mut::<Body>(cart)? = body;
        game.settle();
    }
    let (gone, back) = (Removed(cart, OutOfRelevancy), Spawned(cart));
    assert_eq!(events(game.world(ann)), [gone.clone(), back.clone(), gone, back]);
    assert_eq!(game.world(ann).get::<Body>(cart)?.mark, 3);
    assert_eq!(game.world(ann).iter::<Body>().count(), 2);
    Ok(())
}
