use crate::support::*;

/// Five seconds.
const LINGER_TICKS: usize = 150;

fn lingering() -> ServerBuilder {
    Server::builder(&protocol())
}

fn ticks_until_gone(game: &mut Game, guest: Guest, actor: ActorId) -> usize {
    let start = game.server().tick();
    game.until(|game| !game.world(guest).contains(actor));
    (game.server().tick().get() - start.get()) as usize
}

#[test]
fn an_actor_that_drops_out_by_distance_stays_updated_for_five_seconds() -> Outcome {
    let mut game = Game::new(lingering());
    let ann = game.join("ann")?;
    let cart = game.spawn(NEAR);
    game.forget();
    game.server().get_mut::<Body>(cart)?.position = FAR.position;
    for mark in 0..LINGER_TICKS as u32 {
        game.server().get_mut::<Body>(cart)?.mark = mark;
        game.run(1);
        assert_eq!(game.world(ann).get::<Body>(cart)?.mark, mark);
    }
    assert!(game.server().explain(ann.player, cart)?.is_lingering());
    assert_eq!(ticks_until_gone(&mut game, ann, cart), 1);
    game.expect(ann, &[Removed(cart, OutOfRelevancy)]);
    Ok(())
}

#[test]
fn one_that_comes_back_in_time_never_leaves() -> Outcome {
    on_every_network(lingering, |game| {
        let ann = game.join("ann")?;
        let cart = game.spawn(NEAR);
        for body in [NEAR, FAR, NEAR, FAR, NEAR, NEAR] {
            *game.server().get_mut::<Body>(cart)? = body;
            game.run(LINGER_TICKS - 10);
        }
        game.expect(ann, &[Spawned(cart)]);
        Ok(())
    })
}

#[test]
fn a_linger_of_zero_turns_it_off() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    let cart = game.spawn(NEAR);
    game.settle();
    game.server().get_mut::<Body>(cart)?.position = FAR.position;
    assert_eq!(ticks_until_gone(&mut game, ann, cart), 1);
    Ok(())
}

#[test]
fn one_that_drops_out_for_any_other_reason_is_withdrawn_in_that_tick() -> Outcome {
    type Withdraw = fn(&mut World, PlayerId, ActorId) -> Result<(), Error>;
    let reasons: [Withdraw; 4] = [
        |world, _, of| world.actor_mut(of)?.set_hidden(true)?.set_collision(false).map(drop),
        |world, _, of| world.actor_mut(of)?.set_scope(Scope::OwnerOnly).map(drop),
        |world, _, of| world.actor_mut(of)?.set_groups(&[Group::new(1)]).map(drop),
        |world, player, of| world.set_override(player, of, false),
    ];
    let mut game = Game::new(lingering());
    let ann = game.join("ann")?;
    for (withdraw, body) in reasons.into_iter().flat_map(|of| [(of, NEAR), (of, FAR)]) {
        let cart = game.spawn(NEAR);
        game.settle();
        *game.server().get_mut::<Body>(cart)? = body;
        game.forget();
        withdraw(game.server(), ann.player, cart)?;
        assert_eq!(ticks_until_gone(&mut game, ann, cart), 1);
        game.expect(ann, &[Removed(cart, OutOfRelevancy)]);
    }
    Ok(())
}

#[test]
fn an_actor_that_defers_enters_lingers_and_leaves_with_the_one_that_decides() -> Outcome {
    let mut game = Game::new(lingering());
    let ann = game.join("ann")?;
    let world = game.server();
    let knight = world.spawn(FAR)?.id();
    let squire = world.spawn(NEAR)?.set_owner(knight)?.set_uses_owner_relevancy(true)?.id();
    let lance = world.spawn(NEAR)?.attach_to_socket(squire, 0)?.id();
    let phases = [(FAR, 5, false), (NEAR, 5, true), (FAR, LINGER_TICKS, true), (FAR, 5, false)];
    for (body, ticks, is_held) in phases {
        *game.server().get_mut::<Body>(knight)? = body;
        for _ in 0..ticks {
            game.run(1);
            assert_eq!(
                [knight, squire, lance].map(|of| game.world(ann).contains(of)),
                [is_held; 3]
            );
        }
    }
    Ok(())
}

#[test]
fn distance_can_be_checked_every_few_ticks() -> Outcome {
    let mut game = Game::new(server().check_distance_every(8));
    let ann = game.join("ann")?;
    let cart = game.spawn(NEAR);
    let mut waits = Vec::new();
    for phase in 0..=8 {
        *game.server().get_mut::<Body>(cart)? = NEAR;
        game.run(16 + phase);
        *game.server().get_mut::<Body>(cart)? = FAR;
        waits.push(ticks_until_gone(&mut game, ann, cart));
    }
    // The first wait ends with a check, from which the others count.
    assert_eq!(waits[1..], [7, 6, 5, 4, 3, 2, 1, 8]);
    Ok(())
}
