use crate::sessions::build;
use crate::support::*;
use bevy::time::TimeUpdateStrategy;
use repnet::transport::{Address, Datagrams, MemTransport, Transport, UdpTransport};
use repnet_inspector::Inspector;
use repnet_transport_web::{WebClient, WebServer};
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

const FRAME: Duration = Duration::from_millis(5);

fn app(start: impl FnOnce(&mut Session) -> Result) -> App {
    let mut app = App::new();
    app.add_plugins(MinimalPlugins).insert_resource(TimeUpdateStrategy::ManualDuration(FRAME));
    build(base(&mut app).add_request::<Ask>());
    let mut session = bevy::ecs::system::SystemState::<Session>::new(app.world_mut());
    start(&mut session.get_mut(app.world_mut()).unwrap()).unwrap();
    app
}

/// Other threads carry some of the traffic, so each frame leaves them its time.
#[track_caller]
fn run_until(apps: &mut [App], mut is_done: impl FnMut(&mut [App]) -> bool) {
    for _ in 0..1500 {
        apps.iter_mut().for_each(App::update);
        if is_done(apps) {
            return;
        }
        std::thread::sleep(FRAME);
    }
    panic!("it did not happen");
}

fn pawns(app: &mut App) -> usize {
    all::<With<ControlledBy>>(app.world_mut()).len()
}

#[test]
fn udp_and_web_clients_share_an_inspected_host_and_one_that_exits_says_so() {
    let (udp, web) =
        (UdpTransport::bind("127.0.0.1:0").unwrap(), WebServer::bind("127.0.0.1:0").unwrap());
    let (address, url, mut page) = (udp.local_addr(), web.url(), String::new());
    let mut apps = [
        app(|session| {
            let mut server = session.server()?.listen(udp).listen(web).local_player("").build()?;
            page = Inspector::at("127.0.0.1:0").attach(&mut server)?.to_string();
            Ok(session.start_server(server)?)
        }),
        app(|session| Ok(session.connect(WebClient::connect(&url)?)?)),
        app(|session| Ok(session.connect(UdpTransport::connect(address)?)?)),
    ];
    run_until(&mut apps, |apps| apps.iter_mut().all(|app| pawns(app) == 3));

    let reader = std::thread::spawn(move || {
        let (host, mut answer) =
            (page.trim_start_matches("http://").trim_end_matches('/'), String::new());
        let mut stream = std::net::TcpStream::connect(host).unwrap();
        write!(stream, "GET /metrics HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n")
            .unwrap();
        stream.read_to_string(&mut answer).map(|_| answer).unwrap()
    });
    run_until(&mut apps, |_| reader.is_finished());
    assert!(reader.join().unwrap().contains("\nrepnet_players"));

    apps[2].world_mut().write_message(AppExit::Success);
    apps[2].update();
    run_until(&mut apps[..2], |apps| apps.iter_mut().all(|app| pawns(app) == 2));
}

#[derive(Rpc)]
#[rpc(server, reliable, reply = u8)]
struct Ask;

struct Fragile(MemTransport, Arc<AtomicBool>);

impl Transport for Fragile {
    fn send(&mut self, now: Duration, batch: &Datagrams) -> io::Result<usize> {
        self.0.send(now, batch)
    }

    fn receive(&mut self, now: Duration, batch: &mut Datagrams) -> io::Result<()> {
        if self.1.load(Relaxed) {
            Err(io::Error::other("unplugged"))
        } else {
            self.0.receive(now, batch)
        }
    }

    fn server(&self) -> Option<Address> {
        self.0.server()
    }
}

#[test]
fn a_transport_that_fails_ends_the_session_and_its_requests() {
    let (listener, is_broken) = (MemTransport::listen(), Arc::new(AtomicBool::new(false)));
    let fragile = Fragile(listener.connector().connect(), is_broken.clone());
    let mut apps = [app(|it| Ok(it.serve(listener)?)), app(|it| Ok(it.connect(fragile)?))];
    run_until(&mut apps, |apps| pawns(&mut apps[1]) == 1);

    let note = |In(outcome): In<Result<u8, NoReply>>, mut log: ResMut<Log>| {
        log.0.push(format!("{outcome:?}"))
    };
    command(apps[1].world_mut(), |commands| commands.request(To::Server, Ask, note));
    is_broken.store(true, Relaxed);
    assert!(logged(|| apps[1].update()).contains("unplugged"));
    let client = apps[1].world_mut();
    assert_eq!(take_log(client), ["Err(Unknown(LinkLost))"]);
    assert_eq!(*client.resource::<State<NetState>>(), NetState::Idle);
    assert_eq!(all::<With<Replicated>>(client), []);
}
