//! A level that comes and goes.

use crate::game::*;
use skirmish::*;

fn north(metres_from_the_bunker: f32) -> Point {
    [BUNKER_AT[0], BUNKER_AT[1] + metres_from_the_bunker]
}

fn loads_and_unloads(game: &Game, who: usize) -> [usize; 2] {
    [News::LevelLoaded, News::LevelUnloaded].map(|news| game.count(who, &news(BUNKER.into())))
}

#[test]
fn only_a_client_that_is_near_has_the_bunker() {
    online(|game| {
        game.go(BOB, north(21.0));
        assert_eq!(game.net.server().level(BUNKER), None);

        game.walk(BOB, [0.0, -1.0], 30);
        let shop = game.placed_in_bunker("shop");
        assert!(!game.world(BOB).actor(shop).unwrap().is_stale());
        assert!(!game.world(CY).contains(shop));

        // Back where it was not yet loaded, it is not yet unloaded.
        game.walk(BOB, [0.0, 1.0], 30);
        assert_eq!(loads_and_unloads(game, BOB), [1, 0]);

        game.walk(BOB, [0.0, 1.0], 30);
        assert_eq!([BOB, CY].map(|who| loads_and_unloads(game, who)), [[1, 1], [0, 0]]);
        assert!(!game.world(BOB).contains(shop) && !game.net.server().contains(shop));
    });
}

#[test]
fn a_supply_stays_taken_until_everyone_has_left() {
    in_every_mode(|game| {
        let supplies = |game: &mut Game| game.world(CY).iter::<Supply>().count();
        let outside = supplies(game);
        game.go(BOB, [BUNKER_AT[0] - 4.0, BUNKER_AT[1]]);
        let west = game.placed_in_bunker("west");
        game.act(BOB, Interact(west));
        game.go(CY, BUNKER_AT);
        assert_eq!(supplies(game), outside + 1);

        game.go(BOB, north(30.0));
        game.go(CY, north(30.0));
        assert_eq!(supplies(game), outside);
        game.go(CY, BUNKER_AT);
        assert_eq!(supplies(game), outside + 2);
        assert_eq!(game.carried(BOB, CY).unwrap(), [(Item::Magazine, 1)]);
    });
}

#[test]
fn travel_unloads_the_bunker_and_the_next_map_has_one_too() {
    in_every_mode(|game| {
        game.go(BOB, BUNKER_AT);
        game.net.server().travel("canyon", &[]).unwrap();
        game.settle();
        assert_eq!(loads_and_unloads(game, BOB), [1, 1]);
        game.go(BOB, BUNKER_AT);
        let shop = game.placed_in_bunker("shop");
        assert!(!game.world(BOB).actor(shop).unwrap().is_stale());
    });
}
