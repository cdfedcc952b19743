use repnet_relevancy::*;

use crate::stage::*;

const GUEST: PlayerId = PlayerId::new(2);

#[test]
fn an_actor_is_relevant_when_it_is_to_any_viewer() -> Outcome {
    let mut stage = Stage::new()?;
    let (near, far) = (stage.at(NEAR)?, stage.at(FAR)?);
    let camera = Viewer::new().location([FAR, 0.0]);
    stage.world.set_viewers(PLAYER, &[Viewer::new().target(PAWN), camera])?;
    stage.tick();
    assert_eq!(stage.changes(), (vec![near, far], vec![]));
    stage.put(near, FAR)?;
    stage.tick();
    assert_eq!(stage.changes(), (vec![], vec![]));
    Ok(())
}

#[test]
fn a_viewers_own_location_comes_before_its_targets() -> Outcome {
    let mut stage = Stage::new()?;
    let (near, far) = (stage.at(NEAR)?, stage.at(FAR)?);
    stage.world.set_viewers(PLAYER, &[Viewer::new().target(PAWN).location([FAR, 0.0])])?;
    assert_eq!([stage.rule(near), stage.rule(far)], [Rule::OutOfRange, Rule::InRange]);
    Ok(())
}

#[test]
fn a_shared_connection_holds_what_any_of_its_players_may_see() -> Outcome {
    let mut stage = Stage::new()?;
    let between = stage.at(100.0)?;
    let (controller, pawn) = stage.join(GUEST, LINK, 200.0)?;
    stage.tick();
    assert_eq!(sorted(stage.world.held(LINK)), [CONTROLLER, PAWN, between, controller, pawn]);
    stage.world.remove_player(GUEST)?;
    stage.tick();
    assert_eq!(stage.changes(), (vec![], vec![controller, pawn]));
    Ok(())
}

#[test]
fn a_slot_is_blank_once_its_last_player_has_gone() -> Outcome {
    let mut stage = Stage::new()?;
    stage.world.set_connection(PLAYER, None)?;
    assert_eq!(stage.world.held(LINK).count(), 0);
    let (controller, pawn) = stage.join(GUEST, LINK, NEAR)?;
    stage.tick();
    assert_eq!(stage.changes(), (vec![PAWN, controller, pawn], vec![]));
    Ok(())
}

#[test]
fn a_suspended_player_keeps_its_viewers_groups_and_overrides() -> Outcome {
    let mut stage = Stage::new()?;
    let (banner, beacon) = (stage.at(NEAR)?, stage.at(FAR)?);
    stage.world.set_groups(banner, &[Group::new(1)])?;
    stage.world.join_group(PLAYER, Group::new(1))?;
    stage.world.set_override(PLAYER, beacon, Some(true))?;
    for connection in [None, Some(LINK)] {
        stage.world.set_connection(PLAYER, connection)?;
        stage.tick();
    }
    assert_eq!(stage.changes(), (vec![CONTROLLER, PAWN, banner, beacon], vec![]));
    Ok(())
}

#[test]
fn hiding_and_showing_between_two_updates_reports_nothing() -> Outcome {
    let mut stage = Stage::new()?;
    let actor = stage.at(NEAR)?;
    stage.tick();
    stage.put(actor, FAR)?;
    stage.world.set_scope(actor, Scope::OwnerOnly)?;
    stage.world.set_scope(actor, Scope::Distance)?;
    stage.put(actor, NEAR)?;
    stage.tick();
    assert_eq!(stage.changes(), (vec![], vec![]));
    Ok(())
}
