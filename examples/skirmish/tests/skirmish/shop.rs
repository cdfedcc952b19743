//! A request, and each of its outcomes.

use crate::game::*;
use repnet::transport::NetworkConditions;
use skirmish::*;

const MEDKIT: News = News::Bought(Receipt { item: Item::Medkit, paid: 10 });

fn buy(game: &mut Game, who: usize, item: Item) {
    let (shop, player) = (game.placed_in_bunker("shop"), game.player(who));
    let state = game.world(who).player(player).unwrap().state().unwrap();
    game.world(who).request(state, Buy { shop, item }).unwrap();
}

fn medkits_and_coins(game: &mut Game, who: usize) -> (u32, u32) {
    let inventory = game.inventory(who, who);
    (inventory.count(Item::Medkit), inventory.coins)
}

#[test]
fn the_inventory_shows_a_purchase_by_the_time_of_its_receipt() {
    in_every_mode(|game| {
        game.go(BOB, BUNKER_AT);
        buy(game, BOB, Item::Medkit);
        game.until(|game| game.count(BOB, &MEDKIT) == 1);
        assert_eq!(medkits_and_coins(game, BOB), (1, 0));
    });
}

#[test]
fn a_refusal_says_why_and_costs_nothing() {
    in_every_mode(|game| {
        game.go(BOB, BUNKER_AT);
        buy(game, CY, Item::Medkit);
        buy(game, BOB, Item::Magazine);
        buy(game, BOB, Item::Medkit);
        game.settle();
        for (who, why, coins) in [(CY, "no shop in reach", 10), (BOB, "not enough coins", 5)] {
            assert_eq!(game.count(who, &News::NotSold(why.into())), 1);
            assert_eq!(medkits_and_coins(game, who), (0, coins));
        }
    });
}

#[test]
fn with_no_answer_only_the_inventory_tells_whether_it_was_sold() {
    for (is_heard, after) in [(true, (1, 0)), (false, (0, 10))] {
        online(|game| {
            game.go(BOB, BUNKER_AT);
            let (bob, client) = (game.player(BOB), game.seats[BOB].unwrap());
            buy(game, BOB, Item::Medkit);
            // Stop once the server has sold it, and before it sends the reply.
            while is_heard && Inventory::of(game.net.server(), bob).unwrap().coins > 0 {
                game.net.tick();
                play(game.net.server()).unwrap();
            }
            game.net.link(client).set(NetworkConditions::default().loss(1.0)).unwrap();
            game.until(|game| game.count(BOB, &News::Suspended) == 1);
            game.net.link(client).set(NetworkConditions::default().loss(0.15)).unwrap();
            game.until(|game| game.count(BOB, &News::Resumed) == 1);
            (0..3).for_each(|_| game.settle());

            assert_eq!([News::MaybeSold, MEDKIT].map(|news| game.count(BOB, &news)), [1, 0]);
            assert_eq!(medkits_and_coins(game, BOB), after);
        });
    }
}

#[test]
fn bots_walk_to_the_bunker_to_shop_and_leave_it_again() {
    in_every_mode(|game| {
        game.has_bots = true;
        for news in [News::LevelLoaded(BUNKER.into()), MEDKIT, News::LevelUnloaded(BUNKER.into())] {
            game.until(|game| [ADA, BOB, CY].iter().all(|&who| game.count(who, &news) > 0));
        }
        assert_eq!(game.net.server().map(), Some("depot"));
    });
}
