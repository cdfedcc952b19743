//! Items that move, and are never seen twice or not at all.

use crate::game::*;
use repnet::prelude::*;
use skirmish::*;

/// On the ground and in all inventories.
fn medkits(world: &World) -> u32 {
    let lying = world.iter::<Supply>().filter(|(_, supply)| supply.item == Item::Medkit).count();
    lying as u32 + world.iter::<Inventory>().map(|(_, bag)| bag.count(Item::Medkit)).sum::<u32>()
}

/// Bob's inventory is sent seldom, so only a tie brings it in step with another actor.
fn slow_down_bob(game: &mut Game) {
    let bob = game.player(BOB);
    let state = game.net.server().player(bob).unwrap().state().unwrap();
    game.net.server().actor_mut(state).unwrap().set_update_rate(0.5).unwrap();
    game.net.server().get_mut::<Inventory>(state).unwrap().items.insert(Item::Magazine, 1);
    game.until(|game| game.inventory(BOB, CY).count(Item::Magazine) == 1);
}

/// Checks every machine in every tick, until all show this many with Bob.
fn watch(game: &mut Game, with_bob: u32) {
    game.until(|game| {
        let seen = [ADA, BOB, CY].map(|who| {
            // A removal takes effect as it is polled.
            play(game.world(who)).unwrap();
            assert_eq!(medkits(game.world(who)), 2);
            game.inventory(BOB, who).count(Item::Medkit)
        });
        seen == [with_bob; 3]
    });
}

#[test]
fn a_supply_leaves_the_ground_as_it_enters_the_inventory() {
    in_every_mode(|game| {
        let medkit = game.placed("Blue Medkit");
        game.go(BOB, [15.0, 4.0]);
        slow_down_bob(game);
        game.call(BOB, Interact(medkit));
        watch(game, 1);
    });
}

#[test]
fn an_item_that_goes_back_and_forth_is_always_in_one_inventory() {
    in_every_mode(|game| {
        game.fetch(ADA, "Red Medkit");
        game.go(BOB, [-15.0, 8.0]);
        slow_down_bob(game);
        for (from, to) in [(ADA, BOB), (BOB, ADA)].repeat(10) {
            game.call(from, Give { item: Item::Medkit, to: game.player(to) });
            watch(game, u32::from(to == BOB));
        }
    });
}

#[test]
fn a_gift_needs_the_item_and_another_player_in_range() {
    in_every_mode(|game| {
        game.fetch(ADA, "Red Medkit");
        game.teleport(CY, [-15.0, 8.0]);
        for (item, to, why) in [
            (Item::Medkit, ADA, Denied::Unavailable),
            (Item::Medkit, BOB, Denied::TooFar),
            (Item::Magazine, CY, Denied::NoneLeft),
        ] {
            game.act(ADA, Give { item, to: game.player(to) });
            assert_eq!(game.count(ADA, &News::Denied(why)), 1, "{why:?}");
        }
        assert_eq!(game.carried(ADA, CY).unwrap(), [(Item::Medkit, 1)]);
    });
}

#[test]
fn bots_pick_up_supplies_and_give_to_a_team_mate() {
    in_every_mode(|game| {
        game.has_bots = true;
        let held = |game: &mut Game, item| [ADA, CY].map(|of| game.inventory(of, BOB).count(item));
        game.until(|game| held(game, Item::Medkit)[1] == 1);
        game.until(|game| matches!(held(game, Item::Medkit), [(2..), 0]));
        game.until(|game| held(game, Item::Magazine) != [0, 0]);
    });
}
