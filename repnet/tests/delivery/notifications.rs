//! Change events.

use crate::support::*;
use ChangeKind::Set;

#[derive(Replicate, Default)]
struct Lamp {
    #[net(notify)]
    on_changed: u32,
    #[net(notify = Always)]
    always: u32,
    quiet: u32,
}

fn lamp(value: u32) -> Lamp {
    Lamp { on_changed: value, always: value, quiet: value }
}

fn both(actor: ActorId) -> [Seen; 2] {
    [Changed(actor, "on_changed", Set), Changed(actor, "always", Set)]
}

fn changes_are(old: u32, new: u32, is_initial: bool) -> impl FnMut(&World, &Event) {
    move |_, event| {
        if let Event::Changed(change) = event {
            assert_eq!((change.old_value(), change.new_value()), (Some(&old), Some(&new)));
            assert!(change.is::<Lamp>() && change.is_initial() == is_initial);
        }
    }
}

fn start(setup: Setup) -> Outcome<(Stage, Guest, ActorId)> {
    let (mut s, a, _) = setup.component::<Lamp>().start()?;
    let actor = s.server().spawn_everywhere(lamp(1))?.id();
    s.settle();
    Ok((s, a, actor))
}

#[test]
fn a_change_event_carries_the_old_and_the_new_value() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, actor) = start(setup)?;
        *s.server().get_mut(actor)? = lamp(2);
        s.expect_with(a, &both(actor), changes_are(1, 2, false));
        Ok(())
    })
}

#[test]
fn on_changed_compares_with_the_clients_own_copy_and_always_does_not() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, actor) = start(setup)?;
        *s.at(a).get_mut(actor)? = lamp(2);
        *s.server().get_mut(actor)? = lamp(2);
        s.expect(a, &[Changed(actor, "always", Set)]);
        *s.at(a).get_mut(actor)? = lamp(9);
        *s.server().get_mut(actor)? = lamp(3);
        s.expect_with(a, &both(actor), changes_are(9, 3, false));
        Ok(())
    })
}

#[test]
fn a_value_that_is_merely_sent_again_writes_nothing_and_fires_nothing() -> Outcome {
    let (mut s, a, actor) = start(perfect())?;
    s.link(a.client).drop_next(repnet::transport::Direction::Outgoing, 40);
    *s.server().get_mut(actor)? = lamp(2);
    s.tick();
    assert_eq!(drain(s.at(a)), both(actor));
    *s.at(a).get_mut(actor)? = lamp(9);
    for quiet in 3..50 {
        s.server().get_mut::<Lamp>(actor)?.quiet = quiet;
        s.tick();
    }
    s.server().actor_mut(actor)?.set_owner(a.controller)?;
    s.expect(a, &[]);
    assert_eq!(
        s.at(a).get::<Lamp>(actor).map(|of| [of.on_changed, of.always, of.quiet])?,
        [9, 9, 49]
    );
    Ok(())
}

#[test]
fn events_come_after_all_the_state_received_with_them() -> Outcome {
    let (mut s, a, first) = start(perfect())?;
    let second = s.server().spawn_everywhere(lamp(2))?.id();
    *s.server().get_mut(first)? = lamp(2);
    let seen = s.gather(a, 5, |world, _| {
        assert!(
            [first, second].iter().all(|&of| world.get::<Lamp>(of).is_ok_and(|it| it.quiet == 2))
        );
    });
    assert_eq!(seen.len(), 5);
    Ok(())
}

#[test]
fn the_first_state_is_in_place_before_the_spawn_event_and_is_flagged_as_initial() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup)?;
        let actor = s.server().spawn_everywhere(lamp(5))?.id();
        s.expect_with(a, &[&[Spawned(actor)], &both(actor)[..]].concat(), |world, event| {
            assert!(world.get::<Lamp>(actor).is_ok_and(|lamp| lamp.quiet == 5));
            changes_are(0, 5, true)(world, event);
        });
        Ok(())
    })
}

#[test]
fn the_authority_gets_the_same_events_where_it_has_a_local_player_or_asks() -> Outcome {
    type Build = fn(repnet::ServerBuilder) -> repnet::ServerBuilder;
    let servers: [(Build, _); 4] = [
        (|server| server, false),
        (|server| server.own_events(true), true),
        (|server| server.local_player(""), true),
        (|server| server.local_player("").own_events(false), false),
    ];
    for (server, is_told) in servers {
        let (mut s, a, _) = perfect().component::<Lamp>().start_with(server)?;
        let compare = |s: &mut Stage, count, old, new, is_initial| {
            let seen = s.gather(a, count, |_, _| {});
            assert_eq!(seen.len(), count);
            let expected = if is_told { &seen[..] } else { &[] };
            s.expect_with(At::Server, expected, changes_are(old, new, is_initial));
        };
        let actor = s.server().spawn_everywhere(lamp(1))?.id();
        compare(&mut s, 3, 0, 1, true);
        *s.server().get_mut(actor)? = lamp(7);
        *s.server().get_mut(actor)? = lamp(2);
        compare(&mut s, 2, 1, 2, false);
        s.server().actor_mut(actor)?.insert(Noise::default())?;
        compare(&mut s, 1, 0, 0, false);
        *s.server().get_mut(actor)? = lamp(3);
        s.server().destroy(actor)?;
        compare(&mut s, 3, 2, 3, false);
    }
    Ok(())
}
