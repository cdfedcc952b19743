//! Under a whole server and its clients.

use crate::relay::Relay;
use crate::support::*;

#[test]
fn three_kinds_of_player_share_a_match_and_leave_no_session_behind() {
    let (web, udp) = (WebServer::bind(ANY_PORT).unwrap(), UdpTransport::bind(ANY_PORT).unwrap());
    let (handle, native) = (web.handle(), UdpTransport::connect(udp.local_addr()).unwrap());
    let mut game = Match::new(Server::builder(&protocol()).listen(udp).listen(web));
    let [first, _] = CARRIERS.map(|carrier| game.join(dial(&handle.url(), carrier)));
    game.join(native);
    game.play_until(|game| game.clients.iter().all(|it| it.world().players().count() == 3));
    game.catch_up();

    game.server.world_mut().kick(first, "enough").unwrap();
    game.clients[1].disconnect();
    game.play_until(|game| game.clients[..2].iter().all(Client::is_closed));
    game.play_until(|_| handle.stats().sessions == 0);
    let stats = handle.stats();
    assert_eq!((stats.web_transports_opened, stats.web_sockets_opened), (1, 1));
}

#[test]
fn a_player_whose_socket_is_cut_resumes_on_a_new_one() {
    let web = WebServer::bind(ANY_PORT).unwrap();
    let (relay, handle) = (Relay::to(web.local_addr()), web.handle());
    let mut game = Match::new(Server::builder(&protocol()).listen(web));
    let player = game.join(dial(&handle.url_at(relay.address), Carrier::WebSocket));
    relay.cut();
    game.play_until(|game| game.resumes == 1);
    game.catch_up();
    assert_eq!(game.clients[0].world().local_player(), Some(player));
    assert_eq!(handle.stats().web_sockets_opened, 2);
}

/// As a page does that the browser has frozen.
#[test]
fn a_client_that_sleeps_through_its_timeout_resumes_by_itself() {
    for carrier in CARRIERS {
        let web = WebServer::bind(ANY_PORT).unwrap();
        let (url, mut game) = (web.url(), Match::new(Server::builder(&protocol()).listen(web)));
        let player = game.join(dial(&url, carrier));
        let asleep = game.clients.pop().unwrap();
        game.now += Duration::from_secs(30);
        game.play_until(|game| game.server.world().player(player).unwrap().is_suspended());
        game.clients.push(asleep);
        game.play_until(|game| game.resumes == 1);
        game.catch_up();
        assert_eq!(game.clients[0].world().local_player(), Some(player));
    }
}

#[test]
fn a_server_that_waits_on_both_transports_is_woken_by_either() {
    let (web, udp) = (WebServer::bind(ANY_PORT).unwrap(), UdpTransport::bind(ANY_PORT).unwrap());
    let mut clients = CARRIERS.map(|it| dial(&web.url(), it));
    clients.iter_mut().for_each(|client| _ = settled(client));
    let native: Box<dyn Transport> = Box::new(UdpTransport::connect(udp.local_addr()).unwrap());
    let mut server = Server::builder(&protocol()).listen(udp).listen(web).build().unwrap();
    let mut clients =
        Vec::from_iter(clients.map(|it| Box::new(it) as _).into_iter().chain([native]));
    for client in &mut clients {
        let ignored = server.stats().datagrams_ignored;
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(Duration::from_millis(50));
                send(client, None, b"junk");
            });
            // In turns of a millisecond it would take many.
            let waits = (0..3).take_while(|_| {
                server.wait(Duration::MAX).unwrap();
                server.receive(Duration::ZERO).unwrap();
                server.stats().datagrams_ignored == ignored
            });
            assert!(waits.count() < 3);
        });
    }
}
