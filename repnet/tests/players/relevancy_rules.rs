use crate::support::*;
use repnet::{ActorMut, Rule};

/// The actors that a row can link its own to. The viewer is at the origin.
#[derive(Clone, Copy)]
struct Cast {
    controller: ActorId,
    /// Owned by the controller, through another actor.
    owned: ActorId,
    /// The view target, which the controller does not own.
    target: ActorId,
    targets_own: ActorId,
    near: ActorId,
    far: ActorId,
}

type Setup = for<'a, 'w> fn(&'a mut ActorMut<'w>, Cast) -> Result<&'a mut ActorMut<'w>, Error>;

const AT_10: Option<[f32; 3]> = Some([10.0, 0.0, 0.0]);
const AT_900: Option<[f32; 3]> = Some([900.0, 0.0, 0.0]);
const NOWHERE: Option<[f32; 3]> = None;

/// Each row has the marks of a later rule that would decide otherwise.
#[rustfmt::skip]
const TABLE: &[(Option<[f32; 3]>, Setup, Rule, bool)] = &[
    // 1
    (NOWHERE, |a, _| a.set_scope(Scope::Always)?.set_hidden(true), Rule::AlwaysRelevant, true),
    (AT_900, |a, c| a.set_owner(c.controller), Rule::OwnedByController, true),
    (AT_900, |a, c| a.set_owner(c.owned)?.set_scope(Scope::OwnerOnly), Rule::OwnedByController, true),
    (AT_900, |a, c| a.set_owner(c.target), Rule::OwnedByViewTarget, true),
    (AT_900, |a, c| a.set_owner(c.targets_own)?.set_scope(Scope::OwnerOnly), Rule::OwnedByViewTarget, true),
    (AT_900, |a, c| a.set_instigator(c.target)?.set_owner(c.far)?.set_uses_owner_relevancy(true), Rule::InstigatedByViewTarget, true),
    (AT_900, |a, c| a.set_instigator(c.controller), Rule::OutOfRange, false),
    // 2
    (AT_900, |a, c| a.set_owner(c.near)?.set_uses_owner_relevancy(true)?.set_scope(Scope::OwnerOnly), Rule::InRange, true),
    (AT_10, |a, c| a.set_owner(c.far)?.set_uses_owner_relevancy(true), Rule::OutOfRange, false),
    (AT_10, |a, _| a.set_uses_owner_relevancy(true), Rule::InRange, true),
    // 3
    (AT_10, |a, _| a.set_scope(Scope::OwnerOnly), Rule::OwnerOnly, false),
    (AT_10, |a, c| a.set_scope(Scope::OwnerOnly)?.set_owner(c.near)?.attach(c.near), Rule::OwnerOnly, false),
    // 4
    (NOWHERE, |a, c| a.attach_to_socket(c.near, 0)?.set_hidden(true), Rule::InRange, true),
    (AT_10, |a, c| a.attach_to_socket(c.far, 0), Rule::OutOfRange, false),
    (AT_900, |a, c| a.set_owner(c.near)?.attach(c.near), Rule::InRange, true),
    (AT_10, |a, c| a.set_owner(c.far)?.attach(c.far), Rule::OutOfRange, false),
    (AT_10, |a, c| a.attach(c.far), Rule::InRange, true),
    (AT_900, |a, c| a.attach(c.near), Rule::OutOfRange, false),
    // 5
    (NOWHERE, |a, _| a.set_hidden(true), Rule::Hidden, false),
    (AT_10, |a, _| a.set_hidden(true)?.set_collision(false), Rule::Hidden, false),
    (AT_10, |a, _| a.set_hidden(true), Rule::InRange, true),
    (AT_10, |a, _| a.set_collision(false), Rule::InRange, true),
    // 6
    (NOWHERE, |a, _| Ok(a), Rule::NoLocation, false),
    // 7
    (Some([149.9, 0.0, 0.0]), |a, _| Ok(a), Rule::InRange, true),
    (Some([150.0, 0.0, 0.0]), |a, _| Ok(a), Rule::OutOfRange, false),
    (Some([90.0, 90.0, 90.0]), |a, _| Ok(a), Rule::OutOfRange, false),
    (AT_900, |a, _| a.set_cull_distance(901.0), Rule::InRange, true),
    (AT_10, |a, _| a.set_cull_distance(10.0), Rule::OutOfRange, false),
    (AT_10, |a, _| a.set_cull_distance_squared(101.0), Rule::InRange, true),
    (AT_10, |a, _| a.set_cull_distance_squared(100.0), Rule::OutOfRange, false),
];

fn cast(world: &mut World, guest: Guest) -> Outcome<Cast> {
    let target = world.spawn(FAR)?.id();
    world.set_viewers(guest.player, &[Viewer::of(target).location([0.0, 0.0, 0.0])])?;
    Ok(Cast {
        controller: guest.controller,
        owned: world.spawn(FAR)?.set_owner(guest.pawn)?.id(),
        target,
        targets_own: world.spawn(FAR)?.set_owner(target)?.id(),
        near: world.spawn(NEAR)?.id(),
        far: world.spawn(FAR)?.id(),
    })
}

#[test]
fn the_first_rule_that_applies_decides() -> Outcome {
    on_every_network(server, |game| {
        let ann = game.join("ann")?;
        let cast = cast(game.server(), ann)?;
        let mut actors = Vec::new();
        for &(location, set_up, ..) in TABLE {
            let mut actor = game.server().spawn(Note(0))?;
            location.map(|location| actor.set_location(location)).transpose()?;
            actors.push(set_up(&mut actor, cast)?.id());
        }
        game.settle();
        assert!(game.world(ann).contains(cast.target) && game.world(ann).contains(ann.controller));
        for (row, (actor, &(.., rule, is_relevant))) in actors.into_iter().zip(TABLE).enumerate() {
            assert_eq!(game.world(ann).contains(actor), is_relevant, "row {row}");
            assert_eq!(game.server().explain(ann.player, actor)?.rule(), rule, "row {row}");
        }
        Ok(())
    })
}

#[test]
fn an_actor_with_no_location_gets_one_warning_that_suggests_always_relevant() -> Outcome {
    let mut game = Game::new(server());
    let (ann, _) = (game.join("ann")?, game.join("bob")?);
    let lost = game.spawn(Note(0));
    let seen = game.seen(SERVER, 1);
    assert!(matches!(&seen[..], [Warned(text)] if text.contains("always-relevant")), "{seen:?}");
    game.server().actor_mut(lost)?.set_cull_distance(5.0)?;
    game.expect(SERVER, &[]);
    game.expect(ann, &[]);
    Ok(())
}

#[test]
fn with_distance_relevancy_off_only_rule_seven_changes() -> Outcome {
    let mut game = Game::new(server().distance_relevancy(false));
    let ann = game.join("ann")?;
    let far = game.spawn(FAR);
    game.spawn(Note(0));
    game.server().spawn(NEAR)?.set_hidden(true)?.set_collision(false)?;
    game.expect(ann, &[Spawned(far)]);
    Ok(())
}

#[test]
fn no_instigator_never_matches_no_view_target() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    game.server().set_viewers(ann.player, &[Viewer::at([0.0, 0.0, 0.0])])?;
    game.spawn(FAR);
    game.expect(ann, &[]);
    Ok(())
}

#[test]
fn where_rules_two_and_four_would_loop_rule_four_is_skipped() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    let driver = game.spawn(NEAR);
    let car = game.server().spawn(FAR)?.set_owner(driver)?.set_uses_owner_relevancy(true)?.id();
    game.server().actor_mut(driver)?.attach_to_socket(car, 0)?;
    game.expect_groups(ann, &[&[Spawned(driver), Spawned(car)]]);
    assert_eq!(game.server().explain(ann.player, car)?.chain(), [car, driver]);
    Ok(())
}

#[test]
fn locations_are_in_world_space_attached_or_not() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    let crane = game.spawn(Body::at(100.0));
    let load = game.server().spawn(Body::at(100.0))?.attach(crane)?.id();
    game.expect_groups(ann, &[&[Spawned(crane), Spawned(load)]]);
    assert_eq!(game.server().explain(ann.player, load)?.distance(), Some(100.0));
    Ok(())
}

#[test]
fn cull_distance_belongs_to_the_actor_so_relevancy_is_not_mutual() -> Outcome {
    let mut game = Game::new(server().cull_distance(50.0));
    let (ann, bob) = (game.join("ann")?, game.join("bob")?);
    game.server().get_mut::<Body>(bob.pawn)?.position[0] = 100.0;
    game.server().actor_mut(bob.pawn)?.set_cull_distance(200.0)?;
    game.expect(bob, &[Removed(ann.pawn, OutOfRelevancy)]);
    game.expect(ann, &[]);
    assert!(game.world(ann).contains(bob.pawn));
    Ok(())
}

#[test]
fn a_listen_servers_host_holds_every_actor() -> Outcome {
    let mut game = Game::new(server().local_player("host"));
    let ann = game.join("ann")?;
    let far = game.spawn(FAR);
    let secret = game.server().spawn_for_owner(ann.controller, Note(0))?.id();
    game.expect(SERVER, &[Spawned(far), Spawned(secret)]);
    assert!([far, secret, ann.controller].iter().all(|&actor| game.server().contains(actor)));
    Ok(())
}
