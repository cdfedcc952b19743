//! Predicting together while players come, go and travel.

use crate::game::*;
use crate::spawns::{LIVED, NEVER_WAS, Told, fire, rockets, stories};
use repnet::__private::TableEntries;

fn told(rink: &mut Rink, on: impl Into<Machine>) -> Vec<Vec<Told>> {
    stories(rink, on).into_values().collect()
}

#[test]
fn a_hosts_own_player_is_told_as_a_client_is_and_its_inputs_are_relayed() -> Outcome {
    let server = Server::builder(&protocol()).local_player([]);
    let mut rink = Rink::around(Harness::with_server(server).network(slow(), 1));
    let (ada, pawn) = (rink.join([0.0, 5.0]), rink.disc([0.0, 0.0]));
    rink.run(1);
    let host = rink.server().local_player().unwrap();
    rink.server().possess(host, pawn)?;
    rink.share(&[ada]);
    *rink.rules(Machine::Server) = Rules::default();
    (rink.rules(Machine::Server).relays, rink.rules(Machine::Server).push.force) = (true, 1);
    rink.settle();
    rink.run(30);
    assert!(x(rink.world(ada), pawn) > 10.0 && rink.rules(ada).corrections.is_empty());
    fire(&mut rink, Machine::Server, 1, 5);
    rink.run(10);
    assert_eq!(told(&mut rink, Machine::Server), [LIVED]);
    Ok(())
}

#[test]
fn two_players_on_one_screen_share_a_set_and_each_has_its_own_rockets() -> Outcome {
    let mut rink = Rink::new(slow(), 1);
    let ada = rink.join([0.0, 0.0]);
    rink.world(ada).add_local_player([])?;
    rink.run(30);
    let second = rink.world(ada).local_players().last().unwrap();
    let [pawn, ball] = [5.0, 9.0].map(|y| rink.disc([0.0, y]));
    rink.server().possess(second, pawn)?;
    rink.server().set_predicted(second, ball, true)?;
    rink.settle();
    let world = rink.world(ada);
    world.give_input(|_, _| Push { volley: 1, fuel: 20, ..Push::default() })?;
    rink.run(40);
    assert_eq!(told(&mut rink, ada), [LIVED; 2]);
    assert!(is_predicted(rink.world(ada), ball) && rink.rules(ada).corrections.is_empty());
    Ok(())
}

#[test]
fn a_shot_whose_answer_is_lost_with_the_link_gets_it_after_the_resume() -> Outcome {
    for arrives in [false, true] {
        let mut rink = Rink::new(slow(), 1);
        let (ada, ball) = (rink.join([0.0, 0.0]), rink.disc([0.0, 5.0]));
        rink.share(&[ada]);
        rink.settle();
        fire(&mut rink, ada, 1, 20);
        rink.run(usize::from(arrives) * 3);
        rink.net.link(ada.client).set(slow().loss(1.0)).unwrap();
        rink.run(330);
        assert_eq!(told(&mut rink, ada), [[Told::Spawned]]);
        rink.net.link(ada.client).set(slow()).unwrap();
        rink.net.client_end(ada.client).reconnect()?;
        rink.run(90);
        assert_eq!(told(&mut rink, ada), [if arrives { LIVED } else { NEVER_WAS }]);
        assert!(is_predicted(rink.world(ada), ball));
    }
    Ok(())
}

#[test]
fn a_client_that_leaves_has_its_last_shots_rejected() {
    let mut rink = Rink::new(slow(), 1);
    let ada = rink.join([0.0, 0.0]);
    rink.settle();
    fire(&mut rink, ada, 1, 20);
    rink.run(1);
    rink.net.client_end(ada.client).disconnect();
    rink.run(30);
    assert_eq!(told(&mut rink, ada), [NEVER_WAS]);
    assert_eq!(rink.world(ada).actor_count(), 0);
}

#[test]
fn a_shot_that_crosses_a_travel_has_one_outcome_and_leaves_nothing() -> Outcome {
    for lead in 0..10 {
        let mut rink = Rink::new(slow(), 1);
        let ada = rink.join([0.0, 0.0]);
        rink.settle();
        fire(&mut rink, ada, 1, 100);
        rink.run(1 + lead);
        rink.server().travel("next", &[])?;
        rink.run(10);
        rink.server().finish_loading();
        rink.world(ada).finish_loading();
        rink.run(30);
        let told = told(&mut rink, ada);
        assert!(told == [LIVED] || told == [NEVER_WAS], "{lead}: {told:?}");
        assert_eq!(rockets(rink.world(ada)), []);
    }
    Ok(())
}

#[test]
fn a_shot_that_the_server_fires_on_the_next_map_is_spawned_once() -> Outcome {
    let mut rink = Rink::new(slow(), 1);
    let ada = rink.join([0.0, 0.0]);
    rink.settle();
    fire(&mut rink, ada, 1, 200);
    rink.run(1);
    rink.server().travel("next", &[ada.pawn])?;
    rink.run(1);
    rink.server().finish_loading();
    rink.run(20);
    rink.world(ada).finish_loading();
    rink.run(30);
    assert_eq!(rockets(rink.server()).len(), 1);
    assert_eq!(told(&mut rink, ada), [[Told::Spawned, Told::Confirmed]]);
    Ok(())
}

#[test]
fn shots_and_players_that_are_gone_leave_nothing_behind() -> Outcome {
    let mut rink = Rink::new(rough(), 3);
    let ada = rink.join([0.0, 0.0]);
    rink.share(&[ada]);
    rink.rules(Machine::Server).relays = true;
    let mut entries = Vec::new();
    for _ in 0..3 {
        let bob = rink.join([0.0, 5.0]);
        rink.share(&[bob]);
        for _ in 0..100 {
            [ada, bob].into_iter().for_each(|guest| fire(&mut rink, guest, 2, 9));
            rink.run(1);
        }
        rink.net.client_end(bob.client).disconnect();
        rink.net.link(ada.client).set(slow()).unwrap();
        rink.run(400);
        entries
            .push((rink.server().actor_count(), rink.net.client_end(ada.client).table_entries()));
        assert_eq!(rink.server().player(ada.player)?.predicted().count(), 0);
    }
    assert_eq!(entries, [entries[0]; 3]);
    Ok(())
}
