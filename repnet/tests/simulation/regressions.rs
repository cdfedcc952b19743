//! Faults that the simulation found, each in a few steps. A seed would not keep them, since any
//! change to the script changes what every seed does.

use crate::game::{Address, Bag, Body, Kind, Note, PROTOCOL};
use repnet::__private::TableEntries;
use repnet::prelude::*;
use repnet::testing::{ClientHandle, Harness};
use repnet::transport::{Direction, NetworkConditions};

fn joined_client_that_retries() -> (Harness, ClientHandle) {
    let mut net = Harness::new(&PROTOCOL);
    let client = net.connect(Client::builder(&PROTOCOL).retry());
    net.run_until(|net| net.client(client).local_player().is_some());
    (net, client)
}

/// Lets a second player join on the server, and loses the link before its client hears of that.
fn lose_a_join(net: &mut Harness, client: ClientHandle) -> repnet::SeatId {
    net.link(client).drop_next(Direction::Incoming, usize::MAX);
    let seat = net.client(client).add_local_player("second").unwrap();
    net.run_until(|net| {
        net.client_events(client).iter().any(|event| matches!(event, Event::Suspended(_)))
    });
    assert_eq!(net.server().players().count(), 2);
    net.link(client).drop_next(Direction::Incoming, 0);
    seat
}

fn run_and_poll(net: &mut Harness, client: ClientHandle) -> Vec<Event> {
    let tick = |_| {
        net.tick();
        net.server_events();
        net.client_events(client)
    };
    (0..90).flat_map(tick).collect()
}

fn valid_note() -> Note {
    Note { is_valid: true, ..Note::default() }
}

fn next_login(net: &mut Harness) -> repnet::LoginId {
    let mut login = None;
    net.run_until(|net| {
        login = net.server_events().into_iter().find_map(|event| match event {
            Event::LoginRequest(request) => Some(request.id()),
            _ => None,
        });
        login.is_some()
    });
    login.unwrap()
}

/// A client whose first join was overtaken by travel, and that a call has sent the next map's door.
/// So it has the door's state, and has not been shown it.
fn door_that_came_while_loading() -> (Harness, ClientHandle, ActorId) {
    let mut net = Harness::with_server(Server::builder(&PROTOCOL).map("first"));
    let client = net.connect(Client::builder(&PROTOCOL));
    net.server().finish_loading();
    net.run_until(|net| !net.client_events(client).is_empty());
    net.client(client).finish_loading();
    net.run_until(|net| net.server().players().count() == 1);
    let controller = net.server().players().next().unwrap().controller().unwrap();
    // The join waits for a controller that takes many ticks to send.
    let bag = Bag { blob: vec![7; 100_000], ..Bag::default() };
    net.server().actor_mut(controller).unwrap().insert(bag).unwrap();
    net.tick();

    net.server().travel("second", &[]).unwrap();
    let mut door = net.server().place("door", Body { health: 7, ..Body::default() }).unwrap();
    let door = door.set_owner(controller).unwrap().id();
    net.server().finish_loading();
    Kind::Reply.make(net.server(), Address::Actor(door), valid_note()).unwrap();
    net.run_until(|net| net.client_events(client).iter().any(|it| matches!(it, Event::LoadMap(_))));
    net.run(10);
    let events = net.client_events(client);
    assert!(events.is_empty(), "{events:?}");
    (net, client, door)
}

#[test]
fn a_restarted_client_adds_a_player_only_once_it_knows_its_seats() {
    let (mut net, old) = joined_client_that_retries();
    let secret = net.client_end(old).resume_secret().unwrap();
    net.freeze(old, true);
    let new = net.connect(Client::builder(&PROTOCOL).resume(secret));
    assert!(matches!(net.client(new).add_local_player("second"), Err(Error::NotJoined)));

    run_and_poll(&mut net, new);
    net.client(new).add_local_player("second").unwrap();
    run_and_poll(&mut net, new);
    assert_eq!(net.client(new).local_players().count(), 2);
}

#[test]
fn a_player_whose_join_was_lost_with_the_link_joins_once() {
    let (mut net, client) = joined_client_that_retries();
    let seat = lose_a_join(&mut net, client);

    let events = run_and_poll(&mut net, client);
    assert!(events.iter().any(|event| matches!(event, Event::Joined(of) if of.seat() == seat)));
    assert_eq!(net.client(client).local_players().count(), 2);
    assert_eq!(net.server().players().count(), 2);
}

#[test]
fn a_player_removed_before_its_lost_join_arrives_leaves_the_server_too() {
    let (mut net, client) = joined_client_that_retries();
    let seat = lose_a_join(&mut net, client);
    net.client(client).remove_local_player(seat).unwrap();

    run_and_poll(&mut net, client);
    assert_eq!(net.client(client).local_players().count(), 1);
    assert_eq!(net.server().players().count(), 1);
}

#[test]
fn a_client_whose_only_seat_is_still_logging_in_cannot_call() {
    let (mut net, client) = joined_client_that_retries();
    let player = net.player(client);
    net.link(client)
        .set_direction(Direction::Outgoing, NetworkConditions::default().loss(1.0))
        .unwrap();
    net.client(client).add_local_player("second").unwrap();
    net.server().kick(player, "bye").unwrap();
    net.run_until(|net| {
        net.client_events(client).iter().any(|event| matches!(event, Event::Left(_)))
    });

    let made =
        Kind::Request.make(net.client(client), Address::Message(To::Server), Note::default());
    assert!(matches!(made, Err(Error::NotJoined)));
}

#[test]
fn state_that_overtakes_a_join_that_never_comes_is_not_shown() {
    let mut net = Harness::new(&PROTOCOL);
    // More than one packet holds.
    for _ in 0..8 {
        let bag = Bag { blob: vec![7; 500], ..Default::default() };
        net.server().spawn_everywhere(bag).unwrap();
    }
    let client = net.connect(Client::builder(&PROTOCOL));
    net.run_until(|net| net.server().players().count() == 1);
    // The first packet holds the controller. State in those after it overtakes the join.
    net.link(client).drop_next(Direction::Incoming, 1);
    net.tick();
    assert!(
        net.client_end(client).table_entries() > 0 && net.client(client).local_player().is_none()
    );

    net.client_end(client).disconnect();
    let events = run_and_poll(&mut net, client);
    assert!(matches!(events[..], [Event::Left(_)]), "{events:?}");
    assert_eq!(net.client_end(client).table_entries(), 0);
}

#[test]
fn a_call_that_arrives_as_its_player_moves_to_another_machine_has_lost_a_race() {
    let mut net = Harness::with_server(Server::builder(&PROTOCOL).check_logins());
    let old = net.connect(Client::builder(&PROTOCOL));
    let login = next_login(&mut net);
    net.server().accept(login).unwrap();
    run_and_poll(&mut net, old);
    let player = net.player(old);
    let controller = net.server().player(player).unwrap().controller().unwrap();
    let new = net.connect(Client::builder(&PROTOCOL));
    let login = next_login(&mut net);
    net.server().accept_as(login, player).unwrap();

    // The player moves once the new machine has answered. The call waits to be polled until then.
    Kind::Request.make(net.client(old), Address::Actor(controller), valid_note()).unwrap();
    net.run_until(|net| net.client(new).local_player() == Some(player));
    assert!(!net.server_events().iter().any(|event| matches!(event, Event::Call(_))));
    assert_eq!(net.server().dropped_calls().total(), 1);
}

#[test]
fn a_placed_actor_that_arrives_before_the_client_places_it_gets_no_twin() {
    let (mut net, client, door) = door_that_came_while_loading();
    assert_eq!(net.client(client).place("door", Body::default()).unwrap().id(), door);
    net.client(client).finish_loading();

    let events = run_and_poll(&mut net, client);
    let is_its_spawn = |event: &&Event| matches!(event, Event::Spawned(it) if it.actor() == door);
    assert_eq!(events.iter().filter(is_its_spawn).count(), 1);
    let bodies = net.client(client).iter::<Body>().map(|(actor, body)| (actor, body.health));
    assert_eq!(Vec::from_iter(bodies), [(door, 7)]);
    assert_eq!(net.client(client).actor_count(), 3);
}

#[test]
fn a_placed_actor_of_an_ended_map_is_destroyed_though_its_state_was_never_shown() {
    let (mut net, client, door) = door_that_came_while_loading();
    net.client(client).place("door", Body::default()).unwrap();
    net.server().travel("third", &[door]).unwrap();
    net.run(5);
    net.client_end(client).disconnect();

    let removals = run_and_poll(&mut net, client).into_iter().filter_map(|event| match event {
        Event::Removed(removed) if removed.actor() == door => Some(removed.reason()),
        _ => None,
    });
    assert_eq!(Vec::from_iter(removals), [Removal::Destroyed]);
    assert!(!net.client(client).contains(door));
}

#[test]
fn a_resume_does_not_save_the_sender_of_an_invalid_call() {
    let (mut net, old) = joined_client_that_retries();
    let (player, secret) = (net.player(old), net.client_end(old).resume_secret().unwrap());
    run_and_poll(&mut net, old);
    let invalid = Note { is_valid: false, ..valid_note() };
    Kind::Purchase.make(net.client(old), Address::Message(To::Server), invalid).unwrap();
    net.run(2);
    net.freeze(old, true);
    let new = net.connect(Client::builder(&PROTOCOL).resume(secret));
    net.run_until(|net| net.client(new).local_player() == Some(player));

    // The server's game polls the call only now.
    let is_expulsion = |event: &Event| match event {
        Event::Left(left) => matches!(left.reason(), LeaveReason::InvalidCall(_)),
        _ => false,
    };
    assert!(run_and_poll(&mut net, new).iter().any(is_expulsion));
    assert_eq!(net.server().players().count(), 0);
}

#[test]
fn a_call_is_not_put_down_to_a_player_who_joined_its_machine_after_it_arrived() {
    let (mut net, client) = joined_client_that_retries();
    let first = net.client(client).local_player().unwrap();
    let pawn = net.server().spawn(Body::default()).unwrap().id();
    net.server().possess(first, pawn).unwrap();
    run_and_poll(&mut net, client);

    Kind::Request.make(net.client(client), Address::Actor(pawn), valid_note()).unwrap();
    net.run(2);
    net.client(client).add_local_player("second").unwrap();
    net.run_until(|net| net.server().players().count() == 2);
    let second = net.server().players().map(|player| player.id()).find(|&id| id != first);
    net.server().possess(second.unwrap(), pawn).unwrap();

    assert!(!net.server_events().iter().any(|event| matches!(event, Event::Call(_))));
    assert_eq!(net.server().dropped_calls().get(repnet::DropReason::NotOwner), 1);
}

#[test]
fn a_holder_that_returns_before_its_removal_is_polled_is_told_of_its_references() {
    let (mut net, client) = joined_client_that_retries();
    let player = net.player(client);
    let target = net.server().spawn(Body::default()).unwrap().id();
    let body = Body { target: Some(target), ..Body::default() };
    let holder = net.server().spawn_everywhere(body).unwrap().id();
    run_and_poll(&mut net, client);
    for (actor, is_on) in [(holder, false), (target, true), (holder, true)] {
        net.server().set_override(player, actor, is_on).unwrap();
        net.run(3);
    }

    let told = net.client_events(client).into_iter().filter_map(|event| match event {
        Event::Reference(it) => Some((it.holder(), it.target(), it.resolves())),
        _ => None,
    });
    assert_eq!(Vec::from_iter(told), [(holder, target, true)]);
}

#[test]
fn a_player_removed_while_its_lost_join_waits_for_its_controller_never_joins() {
    let (mut net, client) = joined_client_that_retries();
    let first = net.player(client);
    let seat = lose_a_join(&mut net, client);
    let second = net.server().players().find(|player| player.id() != first).unwrap();
    let controller = second.controller().unwrap();
    let bag = Bag { blob: vec![7; 100_000], ..Bag::default() };
    net.server().actor_mut(controller).unwrap().insert(bag).unwrap();
    net.run_until(|net| {
        net.server_events().iter().any(|event| matches!(event, Event::PlayerResumed(_)))
    });
    net.run(3);
    net.client(client).remove_local_player(seat).unwrap();

    let events = run_and_poll(&mut net, client).into_iter().filter(|event| match event {
        Event::Joined(joined) => joined.seat() == seat,
        Event::Left(left) => left.seat() == seat,
        _ => false,
    });
    let events = Vec::from_iter(events);
    assert!(
        matches!(events[..], [Event::Left(_)] | [Event::Joined(_), Event::Left(_)]),
        "{events:?}"
    );
    assert_eq!(net.server().players().count(), 1);
}
