use crate::support::*;
use repnet::{Rule, Sight};
use std::collections::BTreeSet;

const RED: Group = Group::new(1);
const BLUE: Group = Group::new(2);

#[test]
fn groups_hide_an_actor_from_all_outside_them_but_its_owner() -> Outcome {
    on_every_network(server, |game| {
        let (ann, bob) = (game.join("ann")?, game.join("bob")?);
        let mut plan = game.server().spawn_everywhere(Note(0))?;
        let plan =
            plan.set_groups(&[RED, BLUE])?.set_owner(ann.pawn)?.set_instigator(bob.pawn)?.id();
        game.expect(ann, &[Spawned(plan)]);
        game.expect(bob, &[]);
        game.server().join_group(bob.player, BLUE)?;
        game.expect(bob, &[Spawned(plan)]);
        game.server().leave_group(bob.player, BLUE)?;
        game.expect(bob, &[Removed(plan, OutOfRelevancy)]);
        Ok(())
    })
}

#[test]
fn inside_a_group_the_rules_still_apply() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    game.server().join_group(ann.player, RED)?;
    game.server().spawn(FAR)?.set_groups(&[RED])?;
    game.expect(ann, &[]);
    Ok(())
}

#[test]
fn an_override_forces_an_actor_on_or_off_for_one_player() -> Outcome {
    on_every_network(server, |game| {
        let (ann, bob) = (game.join("ann")?, game.join("bob")?);
        let (flag, far) = (game.server().spawn_everywhere(Note(0))?.id(), game.spawn(FAR));
        game.forget();
        game.server().set_override(ann.player, flag, false)?;
        game.server().set_override(ann.player, far, true)?;
        game.expect_groups(ann, &[&[Removed(flag, OutOfRelevancy), Spawned(far)]]);
        game.server().set_override(ann.player, flag, None)?;
        game.server().set_override(ann.player, far, None)?;
        game.expect_groups(ann, &[&[Removed(far, OutOfRelevancy), Spawned(flag)]]);
        game.expect(bob, &[]);
        Ok(())
    })
}

#[test]
fn the_games_own_test_runs_only_on_actors_that_are_in_range() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    let [in_sight, behind_a_wall, _] =
        [NEAR, Body { mark: 1, ..NEAR }, FAR].map(|of| game.spawn(of));
    let flag = game.server().spawn_everywhere(NEAR)?.id();
    let mut asked = BTreeSet::new();
    let mut test = |sight: &Sight<'_>| {
        asked.insert((sight.player(), sight.actor()));
        sight.get::<Body>(sight.actor()).is_some_and(|body| body.mark == 0)
    };
    game.net.tick_with(|server, now| server.send_with(now, &mut test));
    let explained = game.server().explain_with(ann.player, behind_a_wall, test)?;
    assert_eq!(explained.rule(), Rule::FailedTest);
    assert_eq!(asked, [in_sight, behind_a_wall].map(|actor| (ann.player, actor)).into());
    assert_eq!(events(game.world(ann)), [Spawned(in_sight), Spawned(flag)]);
    Ok(())
}

#[test]
fn actors_that_defer_follow_groups_overrides_and_the_games_test() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    let world = game.server();
    let knight = world.spawn(NEAR)?.id();
    let squire = world.spawn(NEAR)?.set_owner(knight)?.set_uses_owner_relevancy(true)?.id();
    let lance = world.spawn(NEAR)?.attach_to_socket(knight, 0)?.id();
    let held = |game: &mut Game, is_in_sight: bool| {
        let test = |sight: &Sight<'_>| is_in_sight || sight.actor() != knight;
        // A return waits until the removal before it has been acknowledged.
        (0..5).for_each(|_| game.net.tick_with(|server, now| server.send_with(now, test)));
        game.net.client_events(ann.client);
        [knight, squire, lance].map(|actor| game.world(ann).contains(actor))
    };
    assert_eq!(held(&mut game, true), [true; 3]);
    assert_eq!(held(&mut game, false), [false; 3]);
    game.server().set_override(ann.player, knight, true)?;
    assert_eq!(held(&mut game, false), [true; 3]);
    game.server().set_override(ann.player, knight, false)?;
    assert_eq!(held(&mut game, true), [false; 3]);
    game.server().set_override(ann.player, knight, None)?;
    game.server().actor_mut(knight)?.set_groups(&[RED])?;
    assert_eq!(held(&mut game, true), [false; 3]);
    game.server().join_group(ann.player, RED)?;
    assert_eq!(held(&mut game, true), [true; 3]);
    Ok(())
}

#[test]
fn a_player_cannot_be_denied_its_own_controller() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.connect(client("ann"));
    game.net.run_until(|net| net.server().players().count() == 1);
    let Some(Event::PlayerJoined(joined)) = game.server().poll_event() else { panic!("no join") };
    let refused = game.server().set_override(joined.player(), joined.controller(), false);
    assert!(matches!(refused, Err(Error::NeededByPlayer(_))));
    let refused = game.server().actor_mut(joined.controller())?.set_scope(Scope::Nobody).map(drop);
    assert!(matches!(refused, Err(Error::NeededByPlayer(_))));
    game.expect(ann, &[Joined(joined.player())]);
    Ok(())
}
