//! Loads and unloads that cross on the wire, and games that poll late.

use crate::site::*;
use crate::support::*;

/// Each load event is followed by one unload event, and the client is left with just this load.
#[track_caller]
fn assert_settles(game: &mut Game, ann: Guest, had_it: bool, is_wanted: bool) -> Outcome {
    game.settle();
    let seen = of_levels(game, ann);
    let turns = [loads(BUNKER), unloads(BUNKER)].into_iter().cycle().skip(had_it.into());
    assert_eq!(seen, Vec::from_iter(turns.take(seen.len())));
    let site = Site::of(game.server(), BUNKER).ok().filter(|_| is_wanted);
    assert_eq!(Site::of(game.world(ann), BUNKER).ok(), site);
    assert_eq!(has(game, ann, BUNKER), site.is_some());
    // The pawn and the map's door are always there.
    assert_eq!(game.world(ann).iter::<Body>().count(), if site.is_some() { 4 } else { 2 });
    if let Some(site) = site {
        assert_eq!(look(game.world(ann), site.door), Some((false, 0)));
    }
    Ok(())
}

#[test]
fn loads_and_unloads_that_cross_on_the_wire_settle_on_what_each_end_last_said() -> Outcome {
    outside(|game, ann, _| {
        let (mut dice, mut is_wanted) = (oorandom::Rand32::new(1), false);
        for _ in 0..12 {
            let had_it = has(game, ann, BUNKER);
            for _ in 0..8 {
                let (is_on_client, is_load) =
                    (dice.rand_range(0..2) == 0, dice.rand_range(0..5) < 3);
                let world = game.world(if is_on_client { ann.into() } else { SERVER });
                if is_load {
                    world.load_level(BUNKER)?
                } else {
                    world.unload_level(BUNKER)
                }
                is_wanted = if is_on_client { is_load } else { is_wanted };
                game.run(dice.rand_range(0..4) as usize);
            }
            assert_settles(game, ann, had_it, is_wanted)?;
        }
        Ok(())
    })
}

#[test]
fn an_ask_that_crosses_the_clients_own_word_counts_as_the_later() -> Outcome {
    inside(|game, ann, _| {
        game.world(ann).unload_level(BUNKER);
        game.server().ask_to_load_level(ann.player, BUNKER)?;
        assert_settles(game, ann, true, true)
    })
}

#[test]
fn an_unload_and_a_load_with_no_send_between_them_change_nothing() -> Outcome {
    inside(|game, ann, _| {
        game.world(ann).unload_level(BUNKER);
        game.world(ann).load_level(BUNKER)?;
        game.expect(ann, &[]);
        Ok(())
    })
}

#[test]
fn a_game_that_polls_late_is_not_asked_to_load_what_is_over() -> Outcome {
    outside(|game, ann, _| {
        game.habits(ann).polls = false;
        game.world(ann).load_level(BUNKER)?;
        for _ in 0..2 {
            game.settle();
            game.server().unload_level(BUNKER);
            game.server().load_level(BUNKER)?;
            game.server().unload_level(BUNKER);
            open(game, BUNKER)?;
        }
        game.settle();
        game.habits(ann).polls = true;
        let site = Site::of(game.server(), BUNKER)?;
        game.expect(ann, &[loads(BUNKER), Spawned(site.door)]);
        let once = [unloads(BUNKER), loads(BUNKER)];
        game.expect(SERVER, &[&once[..], &once[..], &[gains(ann, BUNKER)]].concat());
        Ok(())
    })
}

#[test]
fn nor_what_it_has_ceased_to_want() -> Outcome {
    outside(|game, ann, _| {
        game.habits(ann).polls = false;
        game.world(ann).load_level(BUNKER)?;
        game.settle();
        game.world(ann).unload_level(BUNKER);
        game.habits(ann).polls = true;
        game.expect(ann, &[]);
        Ok(())
    })
}

#[test]
fn a_game_that_polls_late_keeps_a_level_until_it_hears_of_its_end() -> Outcome {
    inside(|game, ann, old| {
        game.habits(ann).polls = false;
        game.server().unload_level(BUNKER);
        open(game, BUNKER)?;
        game.settle();
        assert_eq!(Site::of(game.world(ann), BUNKER)?, old);
        assert!(game.world(ann).contains(old.door) && game.world(ann).contains(old.vault));
        game.habits(ann).polls = true;
        assert_settles(game, ann, true, true)
    })
}

#[test]
fn a_slow_load_that_the_server_overtakes_does_not_count_for_the_next() -> Outcome {
    outside(|game, ann, old| {
        game.habits(ann).loads = false;
        game.world(ann).load_level(BUNKER)?;
        game.expect(ann, &[loads(BUNKER)]);
        game.world(ann).place_in(old.id, "door", NEAR)?;
        game.server().unload_level(BUNKER);
        let new = open(game, BUNKER)?;
        game.expect(ann, &[Removed(old.door, Destroyed), unloads(BUNKER), loads(BUNKER)]);
        assert!(game.world(ann).place_in(old.id, "vault", FAR).unwrap_err().is_race());
        game.world(ann).finish_loading_level(old.id);
        game.expect(ann, &[]);
        game.load_level(ann, BUNKER);
        game.expect(ann, &[Spawned(new.door)]);
        Ok(())
    })
}
