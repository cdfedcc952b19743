//! Components that a client writes, between revisions.

use crate::game::*;
use crate::support::*;

/// The parts that are in a `Soldier`.
fn own(sheet: Sheet) -> (u16, Vec<u8>, u8, String, Vec<u8>) {
    (sheet.health, sheet.items, sheet.stamina, sheet.title, sheet.badges)
}

#[test]
fn a_borrower_writes_the_fields_that_it_speaks_and_the_server_keeps_the_others() -> Outcome {
    with_each_server(|mut game| {
        for owner in game.players.clone() {
            let (soldier, world) = (game.soldier(10)?, game.net.server());
            let controller = world.player(owner.id)?.controller();
            (game.build.lend)(world.actor_mut(soldier)?.set_owner(controller)?)?;
            game.settle();
            for number in 60..=70 {
                (owner.build.write_own)(
                    game.net.client(owner.client),
                    soldier,
                    &Sheet::number(number),
                )?;
                game.tick();
            }
            game.settle();

            let (kept, mut merged) = (Sheet::number(10), Sheet::number(70));
            if owner.spoken < 3 {
                (merged.title, merged.badges) = (kept.title, kept.badges);
            }
            if owner.spoken < 2 {
                merged.stamina = kept.stamina;
            }
            let held = (game.build.read)(game.net.server(), soldier)?;
            assert_eq!(own(held), own(merged.clone().at(game.build.revision)));
            for other in game.players.clone().into_iter().filter(|other| other.id != owner.id) {
                assert_eq!(own(game.read(other, soldier)?), own(merged.clone().at(other.spoken)));
            }
        }
        Ok(())
    })
}

#[test]
fn the_servers_write_to_a_field_that_the_borrower_lacks_does_not_overrule_it() -> Outcome {
    let mut game = Match::new(third::BUILD);
    let (old, soldier) = (game.players[0], game.soldier(0)?);
    let controller = game.net.server().player(old.id)?.controller();
    game.net.server().actor_mut(soldier)?.set_owner(controller)?.lend::<third::Soldier>()?;
    game.settle();
    for step in 1..=50 {
        game.net.server().get_mut::<third::Soldier>(soldier)?.stamina = step;
        game.net.client(old.client).get_mut::<first::Soldier>(soldier)?.health += 1;
        game.net.tick();
        assert_eq!(drain(game.net.client(old.client)), []);
    }
    game.settle();
    let seen = game.read(game.players[2], soldier)?;
    assert_eq!((seen.health, seen.stamina), (51, 50));
    Ok(())
}

#[test]
fn a_loan_of_a_component_that_the_owner_lacks_waits_for_an_owner_that_has_it() -> Outcome {
    let mut game = Match::new(third::BUILD);
    let drone = game.net.server().spawn_everywhere(Drone(1))?.lend::<Drone>()?.id();
    for Player { id, client, spoken, .. } in game.players.clone() {
        let controller = game.net.server().player(id)?.controller();
        game.net.server().actor_mut(drone)?.set_owner(controller)?;
        game.settle();
        let written = game.net.client(client).get_mut::<Drone>(drone).map(|mut it| it.0 += 1);
        game.settle();
        assert_eq!(written.is_ok(), spoken > 1);
        assert_eq!(u32::from(game.net.server().get::<Drone>(drone)?.0), spoken);
    }
    Ok(())
}

#[test]
fn making_an_old_component_lendable_is_refused_by_its_name() -> Outcome {
    let patched = (second::BUILD.types)().lendable::<Unit>().build()?;
    let error = patched.check_against(&first::BUILD.protocol().to_text()).unwrap_err();
    assert!(error.to_string().contains("`repnet::Loan<Unit>` is only in this protocol"), "{error}");
    Ok(())
}
