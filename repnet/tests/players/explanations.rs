use crate::support::*;
use repnet::Rule;

#[test]
fn the_server_names_the_rule_the_chain_and_the_distance() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    let world = game.server();
    let knight = world.spawn(FAR)?.id();
    let squire = world.spawn(NEAR)?.set_owner(knight)?.set_uses_owner_relevancy(true)?.id();
    let lance = world.spawn(NEAR)?.attach_to_socket(squire, 0)?.id();
    game.expect(ann, &[]);

    let why = game.server().explain(ann.player, lance)?;
    assert_eq!((why.is_relevant(), why.rule()), (false, Rule::OutOfRange));
    assert_eq!((why.chain(), why.distance()), (&[lance, squire, knight][..], Some(1000.0)));
    let sentence = why.to_string();
    assert!(sentence.contains(&knight.to_string()) && sentence.contains("1000.00"), "{sentence}");
    Ok(())
}

#[test]
fn a_player_without_a_connection_has_nothing_to_explain() -> Outcome {
    let mut game = Game::new(server().local_player("host"));
    let ann = game.join("ann")?;
    game.suspend(ann);
    let world = game.server();
    let host = world.local_player().ok_or("no host")?;
    assert!(matches!(world.explain(host, ann.pawn), Err(Error::LocalPlayer(_))));
    assert!(matches!(world.explain(ann.player, ann.pawn), Err(Error::Suspended(_))));
    Ok(())
}
