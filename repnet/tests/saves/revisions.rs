//! A save in a later build of the game.

use crate::game::*;

mod first {
    use repnet::prelude::*;

    #[derive(Replicate, Default)]
    pub(super) struct Hero {
        pub(super) health: u8,
        #[net(skip, save_exact)]
        pub(super) luck: u16,
    }

    #[derive(Replicate, Default)]
    pub(super) struct Relic(pub(super) u8);

    #[derive(Replicate, Default)]
    pub(super) struct Ledger {
        pub(super) gold: u8,
        pub(super) debt: u8,
        pub(super) motto: String,
    }
}

mod second {
    use repnet::prelude::*;

    #[derive(Replicate)]
    #[net(name = "Hero")]
    pub(super) struct Champion {
        pub(super) health: u8,
        #[net(since = 2)]
        pub(super) luck: u16,
        #[net(since = 2)]
        pub(super) stamina: u8,
    }

    impl Default for Champion {
        fn default() -> Self {
            Self { health: 0, luck: 0, stamina: 50 }
        }
    }

    #[derive(Replicate, Default)]
    #[net(since = 2)]
    pub(super) struct Banner(pub(super) u8);

    #[derive(Replicate, Default)]
    pub(super) struct Ledger {
        pub(super) motto: u32,
        pub(super) gold: f64,
    }
}

fn first_protocol() -> Protocol {
    Protocol::builder("saga").revision(1).component::<first::Hero>().build().unwrap()
}

fn second_protocol() -> Protocol {
    let builder = Protocol::builder("saga").revision(2).component::<second::Banner>();
    builder.component::<second::Champion>().build().unwrap()
}

#[test]
fn a_planned_restart_goes_on_to_a_newer_revision_and_old_clients_resume() -> Outcome {
    let mut game = Game::new(Server::builder(&first_protocol()));
    let old = game.join(Client::builder(&first_protocol()).retry());
    let player = game.net.player(old);
    let hero = game.world().spawn_everywhere(first::Hero { health: 80, luck: 7 })?.id();
    game.world().possess(player, hero)?;
    game.net.server_end().stop_for_restart();
    game.run_until(|net| net.server_end().connection_count() == 0);
    let save = game.save();
    assert_eq!((save.game(), save.revision()), ("saga", Some(1)));

    game.crash_to(Server::builder(&second_protocol()), &save);
    game.world().get_mut::<second::Champion>(hero)?.health -= 1;
    let new = game.join(Client::builder(&second_protocol()));
    game.await_resumes();
    let old = game.net.client(old);
    assert_eq!(
        (old.local_player(), old.local_pawn(), old.revision()),
        (Some(player), Some(hero), Some(1))
    );
    assert_eq!(old.get::<first::Hero>(hero)?.health, 79);
    let champion = game.net.client(new).get::<second::Champion>(hero)?;
    assert_eq!((champion.health, champion.luck, champion.stamina), (79, 7, 50));
    Ok(())
}

#[test]
fn types_and_fields_are_matched_by_name_and_each_difference_is_told() -> Outcome {
    let first = Server::builder(&first_protocol()).save_local::<first::Relic>();
    let mut first = first.save_local::<first::Ledger>().build()?;
    let world = first.world_mut();
    let relic = world.spawn_server_only(first::Relic(1))?.id();
    let ledger = first::Ledger { gold: 200, debt: 3, motto: "onward".into() };
    let ledger = world.spawn_server_only(ledger)?.set_owner(relic)?.id();

    let second = Server::builder(&second_protocol()).save_local::<second::Ledger>();
    let second = second.restore(first.save()?, NOW).build()?;
    let found = second.world().get::<second::Ledger>(ledger)?;
    assert_eq!((found.gold, found.motto, second.world().contains(relic)), (200.0, 0, false));
    assert_eq!(
        Vec::from_iter(second.restore_differences()),
        [
            r#"field "Hero.stamina" is not in the save, and keeps its default"#,
            r#"field "Ledger.gold" has another type, and is converted"#,
            r#"field "Ledger.debt" is no longer in the game"#,
            r#"field "Ledger.motto" has another type, and is converted"#,
            r#"the actors of kind "Relic" are left out, since that is no longer in the game"#,
            r#"component "Relic" is no longer in the game"#,
            r#"field "Ledger.motto" has a value that its type cannot hold, which is left out"#,
        ]
    );
    Ok(())
}

#[test]
fn a_placed_actor_gets_from_its_set_up_what_the_revision_has_added() -> Outcome {
    let mut first = Server::builder(&first_protocol()).build()?;
    let king = first.world_mut().place("king", first::Hero { health: 3, luck: 4 })?.id();

    let mut second = Server::builder(&second_protocol()).restore(first.save()?, NOW).build()?;
    let (world, champion) =
        (second.world_mut(), || second::Champion { health: 100, luck: 1, stamina: 9 });
    world.place("king", champion())?.insert(second::Banner(2))?;
    let queen = world.place("queen", champion())?.id();
    world.finish_loading();
    let found = world.get::<second::Champion>(king)?;
    assert_eq!((found.health, found.luck, found.stamina), (3, 4, 9));
    assert_eq!(
        (world.get::<second::Banner>(king)?.0, world.get::<second::Champion>(queen)?.health),
        (2, 100)
    );
    Ok(())
}
