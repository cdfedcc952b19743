use crate::game::*;
use repnet::__private::TableEntries;
use repnet::prelude::*;
use repnet::testing::Harness;

#[test]
fn a_game_that_uses_none_of_it_has_no_clock_and_stays_quiet() {
    let mut net = Harness::new(&Protocol::builder("plain").build().unwrap());
    let client = net.join();
    net.run(30);
    let sent = |net: &mut Harness| net.client_end(client).link_stats().unwrap().packets_sent;
    let before = sent(&mut net);
    net.run(300);
    assert!(sent(&mut net) - before <= 40, "more than keep-alives and their acks");
    assert_eq!((net.client(client).render_time(), net.server().render_time()), (None, None));
}

#[test]
fn a_steady_server_tick_allocates_nothing() {
    let mut net = Harness::new(&protocol());
    let clients = [(); 3].map(|()| net.join());
    for _ in 0..100 {
        net.server().spawn(Target::default()).unwrap();
    }
    let mut allocations = 0;
    for tick in 0..400 {
        clients.into_iter().for_each(|client| drop(play(net.client(client))));
        let now = net.now();
        for client in clients {
            net.client_end(client).receive(now).unwrap();
            net.client_end(client).send(now).unwrap();
        }
        let counted = allocation_counter::measure(|| {
            net.server_end().receive(now).unwrap();
            play(net.server());
            for (nth, (_, mut target)) in net.server().iter_mut::<Target>().enumerate() {
                // Each rests now and then.
                target.position[0] = ((tick + nth) % 40).min(30) as f32 * 0.1;
            }
            net.server_end().send(now).unwrap();
        });
        allocations += if tick < 300 { 0 } else { counted.count_total };
        net.skip(std::time::Duration::from_secs(1) / 30);
    }
    assert_eq!(allocations, 0);
    assert_ne!(net.server().iter::<Body>().next().unwrap().1.velocity, [0.0; 2]);
}

#[test]
fn rewinding_actors_that_wait_for_the_budget_allocates_nothing() {
    let mut net = Harness::with_server(Server::builder(&protocol()).budget(4000));
    let (client, mut dice) = (net.join(), oorandom::Rand32::new(1));
    let mut spawn = || net.server().spawn_everywhere(Target::default()).unwrap().id();
    let (targets, mut allocations) = ([(); 100].map(|()| spawn()), 0);
    for tick in 0..450 {
        let now = net.now();
        net.client_end(client).receive(now).unwrap();
        play(net.client(client));
        net.client_end(client).send(now).unwrap();
        let counted = allocation_counter::measure(|| {
            net.server_end().receive(now).unwrap();
            poll(net.server());
            let shoot = |world: &mut World, turn: &Step<Steer>| {
                targets[..3]
                    .iter()
                    .try_for_each(|&it| world.rewind::<Target>(it, turn.seen()).map(drop))
            };
            net.server().simulate(shoot).unwrap();
            for (_, mut target) in net.server().iter_mut::<Target>() {
                target.position[0] += dice.rand_float();
            }
            net.server_end().send(now).unwrap();
        });
        allocations += if tick < 300 { 0 } else { counted.count_total };
        net.skip(std::time::Duration::from_secs(1) / 30);
    }
    let (player, server) = (net.player(client), net.server_end());
    assert!(server.connection_stats(player).unwrap().actors_waiting > 0);
    assert!(server.player_stats(player).unwrap().rewinds > 1000);
    assert_eq!(allocations, 0);
}

#[test]
fn nothing_is_kept_for_players_and_actors_that_have_gone() {
    let mut rig = running(1);
    let target = rig.world().spawn(Target::default()).unwrap().id();
    run(&mut rig, 10);
    rig.world().destroy(target).unwrap();
    rig.remotes[0].client.disconnect();
    run(&mut rig, 60);
    assert_eq!((rig.server.table_entries(), rig.remotes[0].client.table_entries()), (0, 0));
}
