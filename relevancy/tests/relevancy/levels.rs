use repnet_relevancy::*;

use crate::stage::*;

const BUNKER: LevelId = LevelId::new(1);
const ROOF: LevelId = LevelId::new(2);

fn in_bunker(stage: &mut Stage, x: f64) -> Outcome<ActorIndex> {
    let actor = stage.at(x)?;
    stage.world.set_level(actor, Some(BUNKER)).map(|()| actor)
}

#[test]
fn nothing_of_a_level_is_relevant_to_a_player_that_lacks_it() -> Outcome {
    let mut stage = Stage::new()?;
    let [near, always, owned, forced] = [(); 4].map(|()| in_bunker(&mut stage, NEAR).unwrap());
    stage.world.set_scope(always, Scope::Always)?;
    stage.world.set_owner(owned, Some(PAWN))?;
    stage.world.set_override(PLAYER, forced, Some(true))?;
    stage.world.set_has_level(PLAYER, ROOF, true)?;
    for actor in [near, always, owned, forced] {
        assert_eq!(stage.rule(actor), Rule::LacksLevel);
    }
    assert_eq!(
        stage.world.explain(LINK, near).to_string(),
        "row 2 is not relevant to connection 0 because it is in a level that the player lacks"
    );

    stage.world.set_has_level(PLAYER, BUNKER, true)?;
    stage.tick();
    assert_eq!(stage.changes(), (vec![near, always, owned, forced], vec![]));
    assert_eq!(stage.world.levels_of(PLAYER), [BUNKER, ROOF]);
    Ok(())
}

#[test]
fn having_a_level_grants_nothing() -> Outcome {
    let mut stage = Stage::new()?;
    stage.world.set_has_level(PLAYER, BUNKER, true)?;
    let (far, private) = (in_bunker(&mut stage, FAR)?, in_bunker(&mut stage, NEAR)?);
    stage.world.set_scope(private, Scope::OwnerOnly)?;
    assert_eq!(stage.rule(far), Rule::OutOfRange);
    assert_eq!(stage.rule(private), Rule::OwnerOnly);
    Ok(())
}

#[test]
fn losing_a_level_withdraws_its_actors_and_their_followers_with_no_linger() -> Outcome {
    let mut stage = Stage::with(|config| config.linger_ticks = 100)?;
    stage.world.set_has_level(PLAYER, BUNKER, true)?;
    let (wall, lamp, tree) = (in_bunker(&mut stage, NEAR)?, stage.at(NEAR)?, stage.at(NEAR)?);
    stage.world.attach_to_socket(lamp, wall)?;
    stage.tick();
    stage.world.set_has_level(PLAYER, BUNKER, false)?;
    stage.tick();
    assert_eq!(stage.changes(), (vec![], vec![wall, lamp]));
    assert_eq!(stage.world.explain(LINK, lamp).chain(), [lamp, wall]);
    assert_eq!(stage.status(tree), Status::Relevant);
    Ok(())
}

#[test]
fn an_actor_that_changes_level_changes_hands() -> Outcome {
    let mut stage = Stage::new()?;
    let (other, other_link) = (PlayerId::new(2), ConnectionSlot::new(1));
    stage.join(other, other_link, 0.0)?;
    stage.world.set_has_level(PLAYER, BUNKER, true)?;
    stage.world.set_has_level(other, ROOF, true)?;
    let lift = in_bunker(&mut stage, NEAR)?;
    stage.tick();
    stage.world.set_level(lift, Some(ROOF))?;
    stage.tick();
    assert_eq!(stage.world.left(LINK), [lift]);
    assert_eq!(stage.world.entered(other_link), [lift]);
    assert_eq!(stage.world.level(lift), Some(ROOF));
    assert!(stage.world.actors_in(ROOF).eq([lift]) && stage.world.players_with(ROOF).eq([other]));
    assert_eq!(stage.world.actors_in(BUNKER).count(), 0);
    Ok(())
}

#[test]
fn an_actor_that_is_removed_just_after_its_level_was_lost_leaves_nothing_behind() -> Outcome {
    let mut stage = Stage::new()?;
    stage.world.set_has_level(PLAYER, BUNKER, true)?;
    let door = in_bunker(&mut stage, NEAR)?;
    stage.tick();
    stage.world.set_has_level(PLAYER, BUNKER, false)?;
    stage.world.remove(door)?;
    assert_eq!(stage.status(door), Status::NotRelevant);
    stage.world.insert(door)?;
    assert_eq!(stage.world.level(door), None);
    Ok(())
}
