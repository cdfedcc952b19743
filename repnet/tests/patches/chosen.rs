//! `when = Chosen`, and asking whether a field is withheld.

use crate::support::*;
use repnet::testing::Harness;

#[derive(Replicate, Default)]
struct Chest {
    is_locked: bool,
    #[net(when = Chosen)]
    gold: [u32; 2],
    #[net(when = Chosen | OwnerOnly)]
    items: NetList<u16>,
    #[net(skip)]
    creaks: u8,
}

fn chest(world: &mut World) -> Outcome<ActorId> {
    let chest = Chest { gold: [7, 0], items: vec![1, 2].into(), ..Chest::default() };
    Ok(world.spawn_everywhere(chest)?.id())
}

fn contents(world: &World, chest: ActorId) -> (u32, Vec<u16>) {
    let chest = world.get::<Chest>(chest).unwrap();
    (chest.gold[0], chest.items.to_vec())
}

#[test]
fn a_chosen_field_goes_only_to_the_connections_of_the_chosen_players() -> Outcome {
    on_every_network(|setup| {
        let (mut stage, ada, bob) = setup.component::<Chest>().start()?;
        let chest = chest(stage.server())?;
        stage.settle();
        stage.server().actor_mut(chest)?.set_chosen(ada.player, true)?;
        stage.settle();
        assert_eq!(contents(stage.at(ada), chest), (7, vec![1, 2]));
        assert_eq!(contents(stage.at(bob), chest), (0, vec![]));

        stage
            .server()
            .actor_mut(chest)?
            .set_chosen(ada.player, false)?
            .set_chosen(bob.player, true)?;
        stage.server().get_mut::<Chest>(chest)?.gold[0] = 9;
        stage.settle();
        assert_eq!(contents(stage.at(ada), chest), (7, vec![1, 2]));
        assert_eq!(contents(stage.at(bob), chest), (9, vec![1, 2]));
        Ok(())
    })
}

#[test]
fn choosing_a_player_sends_nothing_to_the_others() -> Outcome {
    let (mut stage, ada, bob) = perfect().component::<Chest>().start()?;
    let chest = chest(stage.server())?;
    stage.settle();
    let before = stage.at(bob).actor(chest)?.state_tick();
    stage.server().actor_mut(chest)?.set_chosen(ada.player, true)?;
    stage.server().get_mut::<Chest>(chest)?.items.push(3);
    stage.tick();
    assert_eq!(contents(stage.at(ada), chest), (7, vec![1, 2, 3]));
    assert_eq!(stage.at(bob).actor(chest)?.state_tick(), before);
    Ok(())
}

#[test]
fn a_player_that_is_chosen_as_the_actor_spawns_gets_the_field_with_it() -> Outcome {
    let (mut stage, ada, _) = perfect().component::<Chest>().start()?;
    let chest = chest(stage.server())?;
    stage.server().actor_mut(chest)?.set_chosen(ada.player, true)?;
    stage.tick();
    assert_eq!(contents(stage.at(ada), chest), (7, vec![1, 2]));
    Ok(())
}

#[test]
fn the_chosen_can_be_read_and_those_who_left_are_not_among_them() -> Outcome {
    let (mut stage, ada, bob) = perfect().component::<Chest>().start()?;
    let chest = chest(stage.server())?;
    let chosen = |world: &World| Vec::from_iter(world.actor(chest).unwrap().chosen());
    for player in [bob.player, ada.player, bob.player] {
        stage.server().actor_mut(chest)?.set_chosen(player, true)?;
    }
    assert_eq!(chosen(stage.server()), [ada.player, bob.player]);

    stage.server().kick(ada.player, "bye")?;
    stage.settle();
    assert_eq!(chosen(stage.server()), [bob.player]);
    assert_eq!(chosen(stage.at(bob)), []);
    let mut on_server = stage.server().actor_mut(chest)?;
    assert!(matches!(on_server.set_chosen(ada.player, true), Err(Error::NoSuchPlayer(_))));
    on_server.set_chosen(ada.player, false)?;
    let mut on_client = stage.at(bob).actor_mut(chest)?;
    assert!(matches!(on_client.set_chosen(bob.player, false), Err(Error::NotAuthority { .. })));
    Ok(())
}

#[test]
fn a_split_screen_has_the_field_while_any_of_its_players_is_chosen() -> Outcome {
    let (mut stage, ada, _) = perfect().component::<Chest>().start()?;
    let (chest, seat) = (chest(stage.server())?, stage.at(ada).add_local_player("guest")?);
    stage.settle();
    let guest = stage.at(ada).local_players().nth(1).unwrap();
    stage.server().actor_mut(chest)?.set_chosen(guest, true)?;
    stage.settle();
    assert_eq!(contents(stage.at(ada), chest).0, 7);

    stage.at(ada).remove_local_player(seat)?;
    stage.settle();
    assert!(stage.at(ada).actor(chest)?.is_field_withheld(|chest: &Chest| &chest.gold)?);
    Ok(())
}

#[test]
fn a_player_stays_chosen_through_resume_and_travel() -> Outcome {
    let protocol = Protocol::builder("game").component::<Chest>().build()?;
    let mut net = Harness::new(&protocol);
    let (old, chest) = (net.join(), chest(net.server())?);
    let (player, secret) = (net.player(old), net.client_end(old).resume_secret().unwrap());
    net.freeze(old, true);
    net.run_until(|net| net.server().player(player).unwrap().is_suspended());
    net.server().actor_mut(chest)?.set_chosen(player, true)?;
    net.server().travel("cellar", &[chest])?;

    let new = net.connect(Client::builder(&protocol).resume(secret));
    for _ in 0..20 {
        net.play(|world| {
            while world.poll_event().is_some() {}
            world.finish_loading();
            Outcome::Ok(())
        })?;
    }
    assert_eq!(contents(net.client(new), chest), (7, vec![1, 2]));
    Ok(())
}

#[test]
fn a_withheld_field_can_be_asked_about_without_a_string() -> Outcome {
    let (mut stage, ada, _) = perfect().component::<Chest>().start()?;
    let chest = chest(stage.server())?;
    stage.server().actor_mut(chest)?.set_owner(ada.controller)?;
    stage.settle();
    assert!(!stage.server().actor(chest)?.is_field_withheld(|chest: &Chest| &chest.gold)?);

    let copy = stage.at(ada).actor(chest)?;
    assert!(copy.is_field_withheld(|chest: &Chest| &chest.gold)?);
    assert!(copy.is_field_withheld(|chest: &Chest| &chest.gold[1])?);
    assert!(!copy.is_field_withheld(|chest: &Chest| &chest.items)?);
    assert!(!copy.is_field_withheld(|chest: &Chest| &chest.is_locked)?);
    let skipped = copy.is_field_withheld(|chest: &Chest| &chest.creaks);
    assert!(matches!(skipped, Err(Error::NoSuchField { .. })));
    let absent = copy.is_field_withheld(|unit: &Unit| &unit.health);
    assert!(matches!(absent, Err(Error::NoSuchComponent { .. })));
    Ok(())
}
