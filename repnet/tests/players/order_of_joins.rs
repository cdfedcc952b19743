//! On each map, and for each player, a client sees load, then one join, then state and calls.

use crate::support::*;
use repnet::transport::{Direction, NetworkConditions};

fn at_the_dock() -> ServerBuilder {
    server().map("dock")
}

fn load(map: &str) -> Seen {
    Load(map.into())
}

/// The maps, joins and calls of the next three seconds, and of the time before.
fn story(game: &mut Game, client: ClientHandle) -> Vec<Seen> {
    game.run(90);
    let mut seen = game.seen(client, 0);
    seen.retain(|event| !matches!(event, Spawned(_) | Removed(..) | Suspended(..)));
    seen
}

/// From now on the client hears nothing, and the server still hears it.
fn deafen(game: &mut Game, client: ClientHandle) -> Outcome {
    let dead = NetworkConditions::default().loss(1.0);
    Ok(game.net.link(client).set_direction(Direction::Incoming, dead)?)
}

/// Travels, and loses the link just as the server lets the guest onto the next map.
fn lose_the_join_after_travel(game: &mut Game, guest: Guest, keep: &[ActorId]) -> Outcome {
    game.server().travel("mine", keep)?;
    game.until_seen(guest, &load("mine"));
    deafen(game, guest.client)?;
    game.until_seen(SERVER, &PlayerTravelled(guest.player));
    game.suspend(guest);
    Ok(())
}

/// Adds a player to a guest's machine, and stops in the tick in which the server lets it in.
fn add_player(game: &mut Game, guest: Guest) -> Outcome<(PlayerId, ActorId)> {
    game.world(guest).add_local_player("bob")?;
    game.until(|game| game.server().players().count() == 2);
    let added = game.server().players().find(|player| player.id() != guest.player);
    Ok(added.and_then(|player| Some((player.id(), player.controller()?))).ok_or("no player")?)
}

/// Connects a client, and stops in the tick in which the server lets it in.
fn admit(game: &mut Game) -> Outcome<(ClientHandle, PlayerId, ActorId)> {
    let ann = game.connect(client("ann"));
    game.until(|game| game.server().players().count() == 1);
    let player = game.server().players().next().ok_or("no player")?;
    Ok((ann, player.id(), player.controller().ok_or("no controller")?))
}

#[test]
fn a_first_join_that_waits_for_a_large_controller_does_not_come_while_the_next_map_loads() -> Outcome
{
    let mut game = Game::new(at_the_dock());
    let (ann, player, controller) = admit(&mut game)?;
    game.server().actor_mut(controller)?.insert(Inventory::large())?;
    game.habits(ann).loads = false;
    game.run(1);
    game.server().travel("mine", &[])?;
    let before = story(&mut game, ann);
    assert_eq!(before.last(), Some(&load("mine")), "{before:?}");

    game.load(ann, "mine");
    let has_joined = before.contains(&Joined(player));
    game.expect(ann, &[if has_joined { Travelled(player) } else { Joined(player) }]);
    assert!(game.world(ann).contains(controller));
    Ok(())
}

#[test]
fn an_added_players_join_that_waits_for_its_controller_does_not_come_while_a_map_loads() -> Outcome
{
    let mut game = Game::new(at_the_dock());
    let ann = game.join("ann")?;
    let (bob, controller) = add_player(&mut game, ann)?;
    game.server().actor_mut(controller)?.insert(Inventory::large())?;
    game.habits(ann).loads = false;
    game.run(1);
    game.server().travel("mine", &[])?;
    let before = story(&mut game, ann.client);
    assert_eq!(before.last(), Some(&load("mine")), "{before:?}");

    game.load(ann, "mine");
    let join = if before.contains(&Joined(bob)) { Travelled(bob) } else { Joined(bob) };
    game.expect_groups(ann, &[&[Travelled(ann.player), join]]);
    Ok(())
}

fn greet_on_the_next_map(greet: fn(&mut World, Guest) -> Result<Route, Error>) -> Outcome {
    on_every_network(at_the_dock, |game| {
        let ann = game.join("ann")?;
        game.server().travel("mine", &[])?;
        game.until_seen(SERVER, &PlayerTravelled(ann.player));
        greet(game.server(), ann)?;
        assert_eq!(story(game, ann.client), [load("mine"), Travelled(ann.player), Ran(1)]);
        Ok(())
    })
}

#[test]
fn a_message_that_greets_a_player_on_the_next_map_comes_after_its_join() -> Outcome {
    greet_on_the_next_map(|world, ann| world.message(To::Player(ann.player), Tell(1)))
}

#[test]
fn a_call_that_greets_a_player_on_the_next_map_comes_after_its_join() -> Outcome {
    greet_on_the_next_map(|world, ann| world.call(ann.controller, Tell(1)))
}

#[test]
fn a_multicast_on_an_actor_that_carried_over_comes_after_the_join_that_it_follows() -> Outcome {
    greet_on_the_next_map(|world, ann| world.call(ann.state, Shout(1)))
}

#[test]
fn a_message_that_greets_an_added_player_comes_after_its_join() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let ann = game.join("ann")?;
        let (bob, _) = add_player(game, ann)?;
        game.server().message(To::Player(bob), Tell(1))?;
        game.expect(ann, &[Joined(bob), Ran(1)]);
        Ok(())
    })
}

#[test]
fn an_added_players_pawn_and_calls_wait_for_a_join_that_waits_for_its_controller() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let ann = game.join("ann")?;
        let (bob, controller) = add_player(game, ann)?;
        game.server().actor_mut(controller)?.insert(Inventory::large())?;
        let pawn = game.spawn(FAR);
        game.server().possess(bob, pawn)?;
        game.server().call(pawn, Tell(1))?;
        game.expect(ann, &[Joined(bob), Spawned(pawn), Ran(1)]);
        Ok(())
    })
}

#[test]
fn a_greeting_for_each_seat_comes_after_that_seats_join_on_the_next_map() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let ann = game.join("ann")?;
        let bob = game.join_beside(ann, "bob")?;
        game.server().travel("mine", &[])?;
        game.until_seen(SERVER, &PlayerTravelled(bob.player));
        game.server().call(ann.controller, Tell(1))?;
        game.server().call(bob.controller, Tell(2))?;
        let story = story(game, ann.client);
        let place = |event| story.iter().position(|seen| *seen == event);
        assert_eq!(story.len(), 5, "{story:?}");
        for (guest, greeting) in [(ann, Ran(1)), (bob, Ran(2))] {
            let order = [load("mine"), Travelled(guest.player), greeting].map(place);
            assert!(order[0].is_some() && order.is_sorted(), "{story:?}");
        }
        Ok(())
    })
}

#[test]
fn a_client_that_polls_late_sees_the_same_order() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let ann = game.join("ann")?;
        game.server().travel("mine", &[ann.pawn])?;
        game.until_seen(ann, &load("mine"));
        game.habits(ann).polls = false;
        game.until_seen(SERVER, &PlayerTravelled(ann.player));
        let cart = game.spawn(NEAR);
        game.server().message(To::Player(ann.player), Tell(1))?;
        game.run(90);
        game.habits(ann).polls = true;
        let (joined, news) = ([Travelled(ann.player)], [Spawned(cart), Ran(1)]);
        game.expect_groups(ann, &[&[load("mine")], &joined, &news]);
        Ok(())
    })
}

#[test]
fn a_client_whose_join_after_travel_was_lost_with_the_link_is_told_of_it_on_resuming() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let ann = game.join("ann")?;
        lose_the_join_after_travel(game, ann, &[])?;
        game.resume(ann)?;
        game.until_seen(ann, &Resumed(ann.player));
        assert_eq!(story(game, ann.client), [Resumed(ann.player), Travelled(ann.player)]);
        Ok(())
    })
}

#[test]
fn each_seat_whose_join_after_travel_was_lost_is_told_of_it_once() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let ann = game.join("ann")?;
        let bob = game.join_beside(ann, "bob")?;
        lose_the_join_after_travel(game, ann, &[ann.pawn, bob.pawn])?;
        game.resume(ann)?;
        let seen = game.seen(ann, 4);
        for player in [ann.player, bob.player] {
            let events = [Resumed(player), Travelled(player)];
            let own = Vec::from_iter(seen.iter().filter(|event| events.contains(event)).cloned());
            assert_eq!(own, events, "{seen:?}");
        }
        Ok(())
    })
}

#[test]
fn a_call_that_greets_a_resumed_player_comes_after_the_join_that_it_had_lost() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let ann = game.join("ann")?;
        lose_the_join_after_travel(game, ann, &[ann.pawn])?;
        game.resume(ann)?;
        game.until_seen(SERVER, &PlayerResumed(ann.player));
        game.server().message(To::Player(ann.player), Tell(1))?;
        game.expect(ann, &[Resumed(ann.player), Travelled(ann.player), Ran(1)]);
        Ok(())
    })
}

#[test]
fn a_join_that_was_lost_is_not_made_up_for_once_its_map_has_ended() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let ann = game.join("ann")?;
        lose_the_join_after_travel(game, ann, &[ann.pawn])?;
        game.server().travel("peak", &[ann.pawn])?;
        game.resume(ann)?;
        game.expect(ann, &[load("peak"), Resumed(ann.player), Travelled(ann.player)]);
        Ok(())
    })
}

#[test]
fn a_second_seat_whose_first_join_was_lost_joins_once_on_the_map_that_came_since() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let ann = game.join("ann")?;
        deafen(game, ann.client)?;
        let (bob, _) = add_player(game, ann)?;
        game.suspend(ann);
        game.server().travel("mine", &[ann.pawn])?;
        game.resume(ann)?;
        let mut seen = game.seen(ann, 4);
        let joins = seen.extract_if(1.., |event| *event == Joined(bob)).count();
        assert_eq!(seen, [load("mine"), Resumed(ann.player), Travelled(ann.player)]);
        assert_eq!(joins, 1);
        Ok(())
    })
}

#[test]
fn a_first_join_that_is_lost_with_the_link_ends_in_one_join_or_one_leave() -> Outcome {
    let mut game = Game::new(at_the_dock());
    let (ann, player, controller) = admit(&mut game)?;
    game.server().actor_mut(controller)?.insert(Inventory::large())?;
    game.server().message(To::Player(player), Tell(1))?;
    game.run(1);
    game.cut(ann);
    game.until_seen(SERVER, &PlayerSuspended(player, 1));
    game.run(30);
    game.mend(ann);
    // A client that has no player yet may have nothing to resume with.
    let end = if game.net.client_end(ann).reconnect().is_ok() {
        Joined(player)
    } else {
        TurnedAway(TimedOut)
    };
    assert_eq!(story(&mut game, ann), [load("dock"), end]);
    Ok(())
}

#[test]
fn a_join_that_a_second_travel_overtakes_does_not_come_while_that_map_loads() -> Outcome {
    for ticks_between in 0..4 {
        on_every_network(at_the_dock, |game| {
            let ann = game.join("ann")?;
            game.server().travel("mine", &[ann.pawn])?;
            game.until_seen(SERVER, &PlayerTravelled(ann.player));
            game.server().actor_mut(ann.controller)?.insert(Inventory::large())?;
            game.habits(ann).loads = false;
            game.run(ticks_between);
            game.server().travel("peak", &[ann.pawn])?;
            game.until_seen(ann, &load("peak"));
            let mut before = story(game, ann.client);
            before.retain(|event| *event != Gained(ann.controller));
            let with_join = [load("mine"), Travelled(ann.player), load("peak")];
            assert!(before == with_join || before == [load("mine"), load("peak")], "{before:?}");
            game.load(ann, "peak");
            game.expect(ann, &[Travelled(ann.player)]);
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn two_travels_during_a_suspension_give_one_load_and_one_join() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let ann = game.join("ann")?;
        game.suspend(ann);
        for map in ["mine", "peak"] {
            game.server().travel(map, &[ann.pawn])?;
            game.settle();
        }
        let cart = game.spawn(NEAR);
        game.resume(ann)?;
        let (resumed, joined) = (Resumed(ann.player), Travelled(ann.player));
        game.expect(ann, &[load("peak"), resumed, joined, Spawned(cart)]);
        Ok(())
    })
}

#[test]
fn a_client_that_restarts_on_the_map_whose_join_it_lost_only_resumes() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let ann = game.join("ann")?;
        let secret = game.net.client_end(ann.client).resume_secret().ok_or("no secret")?;
        lose_the_join_after_travel(game, ann, &[ann.pawn])?;
        let restarted = game.connect(client("ann").resume(secret));
        game.expect(restarted, &[load("mine"), Resumed(ann.player), Spawned(ann.pawn)]);
        Ok(())
    })
}

#[test]
fn a_player_that_is_added_while_a_map_loads_joins_once_it_has_loaded() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let ann = game.join("ann")?;
        game.habits(ann).loads = false;
        game.server().travel("mine", &[ann.pawn])?;
        game.expect(ann, &[load("mine")]);
        game.world(ann).add_local_player("bob")?;
        game.expect(ann, &[]);
        game.load(ann, "mine");
        game.until(|game| game.world(ann).local_players().count() == 2);
        let bob = game.world(ann).local_players().last().ok_or("no player")?;
        game.expect_groups(ann, &[&[Travelled(ann.player), Joined(bob)]]);
        Ok(())
    })
}

#[test]
fn a_call_on_a_map_that_is_left_before_its_join_waits_for_the_join_on_the_next() -> Outcome {
    on_every_network(at_the_dock, |game| {
        let ann = game.join("ann")?;
        game.habits(ann).loads = false;
        game.server().travel("mine", &[ann.pawn])?;
        game.server().call(ann.controller, Tell(1))?;
        game.expect(ann, &[load("mine")]);
        game.server().travel("peak", &[ann.pawn])?;
        game.expect(ann, &[load("peak")]);
        game.load(ann, "peak");
        game.expect(ann, &[Travelled(ann.player), Ran(1)]);
        Ok(())
    })
}

#[test]
fn a_call_just_before_a_travel_comes_before_the_load() -> Outcome {
    let mut game = Game::new(at_the_dock());
    let ann = game.join("ann")?;
    game.server().call(ann.controller, Tell(1))?;
    game.server().travel("mine", &[ann.pawn])?;
    game.expect(ann, &[Ran(1), load("mine"), Travelled(ann.player)]);
    Ok(())
}

#[test]
fn a_seat_joins_though_a_tear_off_waits_for_the_calls_of_a_player_who_never_did() -> Outcome {
    let mut game = Game::new(at_the_dock().check_logins());
    game.habits(SERVER).accepts = false;
    let machine = game.connect(client("ann"));
    game.world(machine).add_local_player("bob")?;
    let (ann, bob) = (game.login(), game.login());
    game.server().accept(ann.id())?;
    game.until(|game| game.server().players().count() == 1);

    // Her controller takes longer to send than a kick waits, so her join never completes.
    let first = game.server().players().next().ok_or("no player")?;
    let (player, controller) = (first.id(), first.controller().ok_or("no controller")?);
    game.server().actor_mut(controller)?.insert(Inventory::of(60_000))?;
    let wreck = game.server().spawn_everywhere(Note(1))?.id();
    game.server().call(wreck, Shout(1))?;
    game.server().tear_off(wreck)?;
    game.server().kick(player, "bye")?;
    game.until_seen(machine, &TurnedAway(Kicked("bye".into())));

    game.server().travel("mine", &[])?;
    game.server().accept(bob.id())?;
    let bob = game.player(machine);
    assert!(game.server().player(bob).is_ok());
    Ok(())
}
