//! What players do on purpose.

use crate::game::*;
use repnet::prelude::*;
use skirmish::*;

#[test]
fn the_setups_cover_all_four_net_modes() {
    let modes = [Setup::Standalone, Setup::Listen, Setup::Dedicated].map(|setup| {
        let mut game = Game::new(setup);
        [game.net.server().net_mode(), game.world(BOB).net_mode()]
    });
    use NetMode::{Client, DedicatedServer, ListenServer, Standalone};
    assert_eq!(modes, [[Standalone; 2], [ListenServer, Client], [DedicatedServer, Client]]);
}

#[test]
fn everyone_learns_each_name_and_team_once() {
    in_every_mode(|game| {
        for who in [ADA, BOB, CY] {
            assert_eq!(game.world(who).players().count(), 3);
            for (name, team) in NAMES.into_iter().zip([Team::Red, Team::Blue, Team::Red]) {
                let enlisted = News::Enlisted(name.into(), team);
                assert_eq!(game.count(who, &enlisted), 1, "{:?}", game.news(who));
            }
        }
    });
}

#[test]
fn a_bad_name_is_refused_with_the_reason() {
    in_every_mode(|game| {
        let refusal =
            News::Left(LeaveReason::Refused("a name is 2 to 16 letters or digits".into()));
        for name in [&b""[..], b"x", b"two words", b"\x1b[2J", b"\xff\xfe", b"seventeenletters1"] {
            let who = game.log_in(name);
            let before = game.count(who, &refusal);
            game.until(|game| game.count(who, &refusal) > before);
        }
        assert_eq!(game.net.server().players().count(), 3);
    });
}

#[test]
fn changing_team_starts_again_at_the_other_base() {
    in_every_mode(|game| {
        game.act(CY, JoinTeam(Team::Blue));
        assert_eq!(game.count(ADA, &News::Enlisted("Cy".into(), Team::Blue)), 1);
        assert_eq!(game.soldier(CY, ADA).position, [20.0, 0.0]);
        assert_eq!(game.world(BOB).iter::<Soldier>().count(), 3);
    });
}

#[test]
fn a_rifle_changes_hands_and_only_its_holder_receives_its_rounds() {
    in_every_mode(|game| {
        let rifle = game.fetch(BOB, "Blue north rifle");
        let pawn = game.pawn(BOB);
        assert_eq!(game.soldier(BOB, CY).rifle, Some(rifle));
        assert_eq!(game.world(CY).actor(rifle).unwrap().parent(), Some(pawn));

        game.act(BOB, Fire::at([20.0, 20.0]));
        assert_eq!(game.world(BOB).get::<Rifle>(rifle).unwrap().rounds, 11);
        if game.seats[CY].is_some() {
            assert_ne!(game.world(CY).get::<Rifle>(rifle).unwrap().rounds, 11);
        }

        game.teleport(BOB, [3.0, 3.0]);
        game.act(BOB, Release::Rifle);
        assert_eq!(game.world(CY).get::<Rifle>(rifle).unwrap().position, [3.0, 3.0]);
        game.fetch(CY, "Blue north rifle");
        assert_eq!(game.world(CY).get::<Rifle>(rifle).unwrap().rounds, 11);
        assert_eq!(game.soldier(BOB, BOB).rifle, None);
    });
}

#[test]
fn the_jeep_carries_one_driver_faster_than_walking() {
    in_every_mode(|game| {
        let jeep = game.fetch(BOB, "jeep");
        game.fetch(CY, "jeep");
        assert_eq!(game.count(CY, &News::Denied(Denied::Unavailable)), 1);
        game.walk(BOB, [1.0, 0.0], 30);
        let position = game.world(CY).get::<Jeep>(jeep).unwrap().position;
        assert!(position[0] > 15.0, "{position:?}");
        assert_eq!(game.soldier(BOB, CY).position, position);

        game.act(BOB, Release::Jeep);
        game.walk(BOB, [1.0, 0.0], 5);
        let seen = game.world(CY).actor(jeep).unwrap();
        assert_eq!((seen.owner(), seen.get::<Jeep>().unwrap().position), (None, position));
    });
}

#[test]
fn three_hits_kill_and_the_victim_leaves_its_gear_behind() {
    in_every_mode(|game| {
        game.fetch(ADA, "Red north rifle");
        let gear = [game.fetch(BOB, "Blue north rifle"), game.fetch(BOB, "jeep")];
        let first_life = game.pawn(BOB);
        game.shoot(ADA, BOB, 3);

        let kill = News::Kill(Kill { killer: "Ada".into(), victim: "Bob".into() });
        for who in [ADA, BOB, CY] {
            assert_eq!(game.count(who, &News::Wounded("Bob".into(), 60)), 1);
            assert_eq!(game.count(who, &kill), 1);
            assert!(game.news(who).iter().any(|news| matches!(news, News::Shot(..))));
            assert_eq!(game.soldier(BOB, who).health, 100);
            let world = game.world(who);
            assert!(!world.contains(first_life));
            assert_eq!(gear.map(|thing| world.actor(thing).unwrap().owner()), [None; 2]);
        }
    });
}

#[test]
fn a_shot_spares_a_team_mate_and_needs_a_rifle_that_is_ready() {
    in_every_mode(|game| {
        game.act(ADA, Fire::at([0.0, 0.0]));
        game.fetch(ADA, "Red north rifle");
        game.shoot(ADA, CY, 1);
        assert_eq!(game.soldier(CY, CY).health, 100);
        game.act(ADA, Fire::at([f32::MAX, f32::MAX]));
        game.call(ADA, Fire::at([0.0, 0.0]));
        game.act(ADA, Fire::at([0.0, 0.0]));
        for why in [Denied::Unarmed, Denied::TooFar, Denied::TooSoon] {
            assert_eq!(game.count(ADA, &News::Denied(why)), 1, "{why:?}");
        }
    });
}

#[test]
fn chat_reaches_everyone_and_team_chat_only_the_current_team() {
    in_every_mode(|game| {
        let mut say = |who: usize, text: &str, team_only| {
            game.act(who, Say { text: text.into(), team_only });
            let chat = News::Chat(Chat { from: NAMES[who].into(), text: text.into(), team_only });
            let heard = [ADA, BOB, CY].map(|who| game.count(who, &chat));
            if text == "flank" {
                game.act(CY, JoinTeam(Team::Blue));
            }
            (heard, game.seats[BOB].is_none())
        };
        assert_eq!(say(BOB, "hello", false).0, [1, 1, 1]);
        // Offline they all share one screen.
        let (heard, is_offline) = say(CY, "flank", true);
        assert_eq!(heard, if is_offline { [1, 1, 1] } else { [1, 0, 1] });
        assert_eq!(say(CY, "switched", true).0, if is_offline { [1, 1, 1] } else { [0, 1, 1] });
    });
}

#[test]
fn an_inventory_is_filled_and_used_and_no_other_client_has_its_coins() {
    in_every_mode(|game| {
        let medkit = game.fetch(BOB, "Blue Medkit");
        game.fetch(BOB, "Blue Magazine");
        assert_eq!(game.carried(BOB, BOB).unwrap(), [(Item::Medkit, 1), (Item::Magazine, 1)]);
        assert!(!game.world(CY).contains(medkit));
        if game.seats[CY].is_some() {
            assert_eq!([BOB, CY].map(|who| game.inventory(BOB, who).coins), [10, 0]);
        }

        game.fetch(ADA, "Red north rifle");
        game.shoot(ADA, BOB, 1);
        game.act(BOB, Use(Item::Medkit));
        assert_eq!(game.soldier(BOB, ADA).health, 100);
        game.act(BOB, Use(Item::Medkit));
        assert_eq!(game.count(BOB, &News::Denied(Denied::NoneLeft)), 1);

        let rifle = game.fetch(BOB, "Blue north rifle");
        game.act(BOB, Fire::at([20.0, 20.0]));
        game.act(BOB, Use(Item::Magazine));
        assert_eq!(game.world(BOB).get::<Rifle>(rifle).unwrap().rounds, Rifle::FULL);
        assert_eq!(game.carried(BOB, BOB).unwrap(), []);
    });
}

#[test]
fn three_kills_take_everyone_to_the_next_map_with_their_inventories() {
    in_every_mode(|game| {
        game.fetch(CY, "Red Medkit");
        game.fetch(CY, "jeep");
        let old_rifle = game.fetch(ADA, "Red north rifle");
        (0..3).for_each(|_| game.shoot(ADA, BOB, 3));
        game.settle();

        let kill = News::Kill(Kill { killer: "Ada".into(), victim: "Bob".into() });
        let (jeep, medkit) = (game.placed("jeep"), game.placed("Red Medkit"));
        assert_eq!(game.carried(CY, CY).unwrap(), [(Item::Medkit, 1)]);
        for who in [ADA, BOB, CY] {
            assert_eq!(game.count(who, &kill), 3, "{:?}", game.news(who));
            assert_eq!(game.pawn_at_home(who), Some(game.pawn(who)));
            let world = game.world(who);
            assert_eq!(world.map(), Some("canyon"));
            assert_eq!(world.get::<Jeep>(jeep).unwrap().position, [0.0, 12.0]);
            assert!(world.contains(medkit) && !world.contains(old_rifle));
            assert_eq!((world.iter::<Soldier>().count(), world.iter::<Rifle>().count()), (3, 4));
            let (_, score) = world.iter::<Score>().next().unwrap();
            assert_eq!((score.kills.len(), score.maps_won.get(&Team::Red)), (0, Some(&1)));
        }
    });
}

#[test]
fn bots_play_through_both_maps() {
    in_every_mode(|game| {
        game.has_bots = true;
        let depot = News::Map("depot".into());
        game.until(|game| [ADA, BOB, CY].iter().all(|&who| game.count(who, &depot) == 2));
        assert_eq!(game.count(BOB, &News::Map("canyon".into())), 1);
    });
}
