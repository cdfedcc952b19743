use crate::support::*;
use Role::{Authority, AutonomousProxy as Autonomous, SimulatedProxy as Simulated};

fn roles(world: &World, actor: ActorId) -> Outcome<(Role, Role)> {
    Ok(world.actor(actor).map(|actor| (actor.local_role(), actor.remote_role()))?)
}

fn is_local(world: &World, actor: ActorId) -> bool {
    world.actor(actor).expect("the actor is here").is_locally_controlled()
}

/// A controller with no player, and its pawn.
fn bot(world: &mut World) -> Outcome<[ActorId; 2]> {
    let (controller, pawn) = (world.spawn(NEAR)?.id(), world.spawn(NEAR)?.id());
    world.possess(controller, pawn)?;
    Ok([controller, pawn])
}

/// The first local player's controller, and a new pawn for it.
fn host(world: &mut World) -> Outcome<[ActorId; 2]> {
    let (player, pawn) = (world.local_player().ok_or("no host")?, world.spawn(NEAR)?.id());
    world.possess(player, pawn)?;
    Ok([world.player(player)?.controller().ok_or("no controller")?, pawn])
}

#[test]
fn a_pawn_has_the_roles_of_the_table() -> Outcome {
    on_every_network(
        || server().local_player("host"),
        |game| {
            let (a, b) = (game.join("a")?, game.join("b")?);
            let of_the_server = [bot(game.server())?[1], host(game.server())?[1]];
            game.settle();
            #[rustfmt::skip]
        let table = [
            (a.into(), [(Autonomous, Authority), (Simulated, Authority), (Simulated, Authority)]),
            (b.into(), [(Simulated, Authority), (Simulated, Authority), (Autonomous, Authority)]),
            (SERVER, [(Authority, Autonomous), (Authority, Simulated), (Authority, Autonomous)]),
        ];
            for (seen_from, row) in table {
                for servers in of_the_server {
                    for (pawn, cell) in [a.pawn, servers, b.pawn].into_iter().zip(row) {
                        assert_eq!(
                            roles(game.world(seen_from), pawn)?,
                            cell,
                            "{pawn} {seen_from:?}"
                        );
                    }
                }
            }
            Ok(())
        },
    )
}

#[test]
fn a_players_controller_is_autonomous_on_its_client_and_its_state_is_not() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    assert_eq!(roles(game.world(ann), ann.controller)?, (Autonomous, Authority));
    assert_eq!(roles(game.server(), ann.controller)?, (Authority, Autonomous));
    assert_eq!(roles(game.world(ann), ann.state)?, (Simulated, Authority));
    Ok(())
}

#[test]
fn an_owned_weapon_is_simulated_unless_it_is_marked_autonomous() -> Outcome {
    on_every_network(server, |game| {
        let (ann, bob) = (game.join("ann")?, game.join("bob")?);
        let weapon = game.server().spawn(NEAR)?.set_owner(ann.pawn)?.id();
        for (is_marked, role) in [(false, Simulated), (true, Autonomous), (false, Simulated)] {
            game.server().actor_mut(weapon)?.set_autonomous(is_marked)?;
            game.settle();
            assert_eq!(roles(game.world(ann), weapon)?, (role, Authority));
            assert_eq!(roles(game.world(bob), weapon)?, (Simulated, Authority));
            assert_eq!(roles(game.server(), weapon)?, (Authority, role));
        }
        Ok(())
    })
}

#[test]
fn roles_follow_a_pawn_to_its_next_player() -> Outcome {
    on_every_network(server, |game| {
        let (ann, bob) = (game.join("ann")?, game.join("bob")?);
        game.server().possess(bob.player, ann.pawn)?;
        game.expect(ann, &[]);
        assert_eq!(roles(game.world(ann), ann.pawn)?, (Simulated, Authority));
        assert_eq!(roles(game.world(bob), ann.pawn)?, (Autonomous, Authority));
        assert_eq!(roles(game.world(bob), bob.pawn)?, (Simulated, Authority));
        assert_eq!([ann, bob].map(|of| game.world(of).local_pawn()), [None, Some(ann.pawn)]);
        Ok(())
    })
}

#[test]
fn an_actor_that_is_not_replicated_has_authority_wherever_it_was_spawned() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    let rules = game.server().spawn_server_only(())?.id();
    let hud = game.world(ann).spawn_local(())?.id();
    assert_eq!(roles(game.server(), rules)?, (Authority, Role::None));
    assert_eq!(roles(game.world(ann), hud)?, (Authority, Role::None));
    assert!(game.world(ann).actor(hud)?.has_authority() && !game.world(ann).is_authority());
    Ok(())
}

#[test]
fn a_players_controller_and_pawn_are_locally_controlled_only_where_it_sits() -> Outcome {
    let both = |world: &World, actors: [ActorId; 2]| actors.map(|actor| is_local(world, actor));
    let mut dedicated = Game::new(server());
    let (ann, bob) = (dedicated.join("ann")?, dedicated.join("bob")?);
    assert_eq!(both(dedicated.server(), [ann.controller, ann.pawn]), [false; 2]);
    assert_eq!(both(dedicated.world(ann), [ann.controller, ann.pawn]), [true; 2]);
    assert!(!is_local(dedicated.world(bob), ann.pawn));

    let mut listen = Game::new(server().local_player("host"));
    let (hosts, ann) = (host(listen.server())?, listen.join("ann")?);
    assert_eq!(both(listen.server(), hosts), [true; 2]);
    assert_eq!(both(listen.server(), [ann.controller, ann.pawn]), [false; 2]);
    assert!(!is_local(listen.world(ann), hosts[1]));

    let mut standalone = server().build()?;
    let own = host(standalone.world_mut())?;
    assert_eq!(both(standalone.world(), own), [true; 2]);
    Ok(())
}

#[test]
fn any_other_controller_and_its_pawn_are_locally_controlled_by_their_roles() -> Outcome {
    let mut standalone = server().build()?;
    let offline = bot(standalone.world_mut())?;
    standalone.world_mut().actor_mut(offline[0])?.set_autonomous(true)?;
    assert_eq!(offline.map(|actor| is_local(standalone.world(), actor)), [true; 2]);

    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    let actors = bot(game.server())?;
    for (is_autonomous, on_server, on_client) in [(false, true, false), (true, false, true)] {
        let mut controller = game.server().actor_mut(actors[0])?;
        controller.set_owner(ann.controller)?.set_autonomous(is_autonomous)?;
        game.settle();
        assert_eq!(actors.map(|actor| is_local(game.server(), actor)), [on_server; 2]);
        assert_eq!(actors.map(|actor| is_local(game.world(ann), actor)), [on_client; 2]);
    }

    let world = game.world(ann);
    let own = [world.spawn_local(())?.id(), world.spawn_local(())?.id()];
    assert_eq!(own.map(|actor| is_local(world, actor)), [false; 2]);
    world.possess(own[0], own[1])?;
    assert_eq!(own.map(|actor| is_local(world, actor)), [true; 2]);
    Ok(())
}
