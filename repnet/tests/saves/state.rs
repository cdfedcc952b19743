//! What comes back of actors.

use crate::game::*;
use repnet::Warning;

#[test]
fn every_actor_comes_back_with_its_id_its_components_and_its_settings() -> Outcome {
    let (mut game, _) = castle()?;
    let save = game.save();
    game.run(1);
    let before = describe(game.net.server_end());
    game.crash_to(server(), &save);
    game.run(1);
    assert_eq!(describe(game.net.server_end()), before);
    assert_eq!(game.net.server_end().restore_differences().count(), 0);
    Ok(())
}

#[test]
fn a_save_of_a_world_that_has_just_been_restored_has_all_of_it() -> Outcome {
    let (mut game, clients) = castle()?;
    game.run(20);
    let (before, seen) =
        (describe(game.net.server_end()), clients.map(|it| held(game.net.client(it))));
    for _ in 0..3 {
        let save = game.save();
        game.crash_to(server(), &save);
    }
    game.await_resumes();
    assert_eq!(describe(game.net.server_end()), before);
    assert_eq!(clients.map(|client| held(game.net.client(client))), seen);
    Ok(())
}

#[test]
fn a_field_comes_back_as_the_wire_carries_it_unless_it_is_marked() -> Outcome {
    let (mut game, _) = castle()?;
    let save = game.save();
    game.crash_to(server(), &save);
    let world = game.world();
    let arc = Arc { length: 2.25, bend: Some(0.1) };
    let path = [0.1, 0.2].into();
    assert_eq!(
        only::<Motion>(world).1,
        &Motion { rounded: 1.5, speed: 1.3, arc, path, seed: 9, cache: 0 }
    );
    assert_eq!(only::<EngineLight>(world).1, &EngineLight(0.25));
    let (chest, bag) = only::<Bag>(world);
    assert_eq!((bag.secret, bag.hint, &bag.items[..]), (77, 6, &[3, 1, 2][..]));
    let gems = Vec::from_iter(world.actor(chest)?.sub_objects::<Gem>().map(|(_, gem)| gem));
    assert_eq!(gems, [&Gem { carats: 3, purity: 0.123 }]);
    Ok(())
}

#[test]
fn a_mark_changes_nothing_on_the_wire_and_saving_changes_nothing_in_the_game() -> Outcome {
    let (mut game, [ann, _]) = castle()?;
    game.run(10);
    let (horse, chest) = (only::<Motion>(game.world()).0, only::<Bag>(game.world()).0);
    game.world().get_mut::<Motion>(horse)?.path.remove(0);
    game.world().get_mut::<Bag>(chest)?.items.remove(0);
    let gem = game.world().actor(chest)?.sub_objects::<Gem>().next().ok_or("it has one")?.0;
    game.world().remove_sub_object::<Gem>(gem)?;
    let before = game.world().get::<Motion>(horse)?.clone();
    game.save();
    assert_eq!(game.world().get::<Motion>(horse)?, &before);
    game.run(10);
    let client = game.net.client(ann);
    let (arc, path) = (Arc { length: 2.0, bend: Some(0.1) }, [0.0].into());
    assert_eq!(
        client.get::<Motion>(horse)?,
        &Motion { rounded: 1.5, speed: 1.5, arc, path, seed: 0, cache: 0 }
    );
    assert_eq!(client.get::<Bag>(chest)?.items[..], [1, 2]);
    assert_eq!(client.actor(chest)?.sub_objects::<Gem>().count(), 0);
    Ok(())
}

#[test]
fn what_no_save_holds_is_left_out_and_nothing_stays_linked_to_it() -> Outcome {
    let mut game = Game::new(server());
    let world = game.world();
    let (unsaved, display) =
        (world.spawn_server_only(Collider(1))?.id(), world.spawn_local(Brain::default())?.id());
    let pawn =
        world.spawn(Body::at(0.0))?.insert_local(Collider(2))?.attach_to_socket(display, 1)?.id();
    world.possess(unsaved, pawn)?;
    let save = game.save();
    game.crash_to(server(), &save);
    assert_eq!(game.world().actor_count(), 1);
    let pawn = game.world().actor(pawn)?;
    assert_eq!(
        (pawn.owner(), pawn.controller(), pawn.parent(), pawn.socket()),
        (None, None, None, None)
    );
    assert_eq!(pawn.get::<Collider>(), None);
    Ok(())
}

#[test]
fn ties_that_have_merged_past_the_size_of_one_and_those_just_undone_come_back_so() -> Outcome {
    let mut game = Game::new(server());
    let actors =
        Vec::from_iter((0..600).map(|_| game.world().spawn_everywhere(Lock(0)).unwrap().id()));
    actors.windows(2).try_for_each(|pair| game.world().keep_tied(pair.iter().copied()))?;
    game.run(1);
    game.world().untie([actors[7]])?;
    let save = game.save();
    game.crash_to(server(), &save);
    game.run(1);
    let counts = [0, 7, 599].map(|nth| game.net.server_end().tied_to(actors[nth]).count());
    assert_eq!(counts, [598, 0, 598]);
    Ok(())
}

#[test]
fn a_value_with_no_encoding_is_a_warning_and_the_rest_is_saved() -> Outcome {
    #[derive(Value, Default)]
    struct Chain(Option<Box<Chain>>);
    #[derive(Replicate, Default)]
    struct Deep(Chain, u8);

    let mut game = Game::new(server().save_local::<Deep>());
    let chain = (0..200).fold(Chain(None), |inner, _| Chain(Some(inner.into())));
    let actor = game.world().spawn_server_only(Deep(chain, 5))?.id();
    let save = game.save();
    let events = game.net.server_events();
    assert!(
        matches!(events[..], [Event::Warning(Warning::Unencodable { field: "0", .. })]),
        "{events:?}"
    );
    game.crash_to(server().save_local::<Deep>(), &save);
    assert!(matches!(game.world().get(actor)?, Deep(Chain(None), 5)));
    Ok(())
}

#[test]
fn a_generic_component_can_be_marked() -> Outcome {
    #[derive(Replicate, Default)]
    struct Cell<T>(#[net(skip, save_exact, name = "value")] T, #[net(step = 1.0, save_exact)] f32);

    let server = || server().save_local::<Cell<String>>();
    let mut game = Game::new(server());
    let actor = game.world().spawn_server_only(Cell(String::from("kept"), 0.3))?.id();
    let save = game.save();
    game.crash_to(server(), &save);
    let Cell(text, number) = game.world().get::<Cell<String>>(actor)?;
    assert_eq!((&**text, *number), ("kept", 0.3));
    Ok(())
}

#[test]
fn a_local_type_with_the_name_of_another_is_refused_as_the_server_is_built() {
    #[derive(Replicate, Default)]
    struct Lock;

    let error = server().save_local::<Lock>().build().unwrap_err();
    assert!(error.to_string().contains("two are named `Lock`"), "{error}");
}
