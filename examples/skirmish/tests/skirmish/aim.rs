//! State that a client writes, and the server's check on it.

use crate::game::*;
use skirmish::*;

/// Bob's aim, as each machine draws it.
#[track_caller]
fn assert_all_draw(game: &mut Game, expected: Point) {
    (0..2).for_each(|_| game.settle());
    let pawn = game.pawn(BOB);
    for who in [ADA, BOB, CY] {
        let offset = game.world(who).interpolated::<Aim>(pawn).unwrap().offset;
        assert!(distance(offset, expected) < 0.05, "{} draws {offset:?}", NAMES[who]);
    }
}

/// As a client would that skips the limits of `aim_at`.
fn cheat(game: &mut Game, offset: Point) {
    let pawn = game.pawn(BOB);
    game.world(BOB).get_mut::<Aim>(pawn).unwrap().offset = offset;
}

#[test]
fn an_aim_shows_at_once_to_its_player_and_then_to_everyone() {
    in_every_mode(|game| {
        game.fetch(BOB, "Blue north rifle");
        let pawn = game.pawn(BOB);
        for (target, offset) in [([10.0, 9.0], [-10.0, 5.0]), ([20.0, 900.0], [0.0, 25.0])] {
            aim_at(game.world(BOB), pawn, target).unwrap();
            assert!(distance(game.world(BOB).get::<Aim>(pawn).unwrap().offset, offset) < 0.05);
            assert_all_draw(game, offset);
        }
    });
}

#[test]
fn the_server_refuses_an_aim_with_no_rifle_and_shortens_one_beyond_its_range() {
    online(|game| {
        cheat(game, [3.0, 4.0]);
        assert_all_draw(game, [0.0, 0.0]);
        game.fetch(BOB, "Blue north rifle");
        cheat(game, [30.0, 40.0]);
        assert_all_draw(game, [15.0, 20.0]);
    });
}

#[test]
fn a_bot_is_seen_to_aim_at_its_enemy() {
    in_every_mode(|game| {
        game.has_bots = true;
        game.until(|game| {
            let [bob, cy] = [BOB, CY].map(|who| game.pawn(who));
            let world = game.world(CY);
            let (Ok(aim), Ok(from), Ok(to)) =
                (world.get::<Aim>(bob), world.get::<Soldier>(bob), world.get::<Soldier>(cy))
            else {
                return false;
            };
            let dot = [0, 1].map(|axis| from.position[axis] + aim.offset[axis]);
            distance(aim.offset, [0.0; 2]) > 10.0 && distance(dot, to.position) < 3.0
        });
    });
}
