//! A WebSocket whose path stops for a while.

use crate::relay::Relay;
use crate::support::*;

#[test]
fn what_is_sent_into_a_stall_is_dropped_and_not_delivered_late() {
    let mut server = WebServer::bind(ANY_PORT).unwrap();
    let relay = Relay::to(server.local_addr());
    let mut client = dial(&server.handle().url_at(relay.address), Carrier::WebSocket);
    let peer = greet(&mut server, &mut client);

    let stall = relay.valve.write().unwrap();
    for number in 0..250u8 {
        send(&mut server, Some(peer), &[number]);
        std::thread::sleep(Duration::from_millis(20));
    }
    drop(stall);
    let mut old = Vec::new();
    until(|| {
        send(&mut server, Some(peer), b"fresh");
        old.extend(receive(&mut client).iter().map(|it| it.1.to_vec()));
        old.iter().any(|it| it == b"fresh")
    });
    // Until the first pong it allows for a round trip of half a second.
    assert!(old.iter().all(|it| it == b"fresh" || it[0] < 50), "{old:?}");
}

#[test]
fn after_five_seconds_the_game_is_shown_fresh_state_on_the_same_link() {
    let web = WebServer::bind(ANY_PORT).unwrap();
    let (relay, handle) = (Relay::to(web.local_addr()), web.handle());
    let mut game = Match::new(Server::builder(&protocol()).listen(web));
    game.join(dial(&handle.url_at(relay.address), Carrier::WebSocket));
    game.catch_up();

    let (stall, start) = (relay.valve.write().unwrap(), game.count());
    (0..250).for_each(|_| game.tick());
    drop(stall);
    let end = game.count();
    while game.seen_by(0) < Some(end) {
        game.tick();
        let seen = game.seen_by(0).unwrap();
        assert!(seen < start + 50 || seen >= end, "it was shown {seen} of {start} to {end}");
        assert!(game.count() < end + 50, "fresh state took over a second");
    }
    println!("fresh state after {} ticks of 20 ms", game.count() - end);
    assert_eq!((game.resumes, handle.stats().web_sockets_opened), (0, 1));
}
