//! A small game with an inspector, and enough of an HTTP client to ask it.

use repnet::prelude::*;
use repnet::testing::{ClientHandle, Harness};
use repnet_inspector::{Inspector, Page};
use serde_json::Value;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::time::Duration;
use std::{panic, thread};

pub(crate) type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

pub(crate) const MARKUP: &str = "<img src=x onerror=alert(1)>";

#[derive(Replicate, Default)]
pub(crate) struct Unit {
    #[net(location, step = 0.01)]
    pub(crate) position: [f64; 3],
    pub(crate) motto: String,
    pub(crate) enemy: Option<ActorId>,
}

/// Changes in every tick.
#[derive(Replicate, Default)]
pub(crate) struct Noise([u64; 30]);

#[derive(Replicate, Default)]
pub(crate) struct Card {
    pub(crate) name: String,
}

pub(crate) fn unit(x: f64, y: f64) -> Unit {
    Unit { position: [x, y, 0.0], ..Unit::default() }
}

pub(crate) fn protocol() -> Protocol {
    let protocol = Protocol::builder("inspected").component::<Unit>().component::<Noise>();
    protocol.component::<Card>().build().expect("the types are valid")
}

pub(crate) fn naming_by_login() -> Inspector {
    Inspector::at(0).name_players(|player| {
        player.login().and_then(|login| login.text()).unwrap_or_default().into()
    })
}

/// Plays one tick on every machine.
type Play = dyn FnMut(&mut Harness) -> Result<(), Error>;

pub(crate) struct Game {
    pub(crate) net: Harness,
    pub(crate) page: Page,
    play: Box<Play>,
}

#[derive(Clone, Copy)]
pub(crate) struct Guest {
    pub(crate) client: ClientHandle,
    pub(crate) player: PlayerId,
    pub(crate) pawn: ActorId,
}

#[derive(Debug)]
pub(crate) struct Response {
    pub(crate) status: u16,
    /// In lower case.
    pub(crate) headers: String,
    pub(crate) body: Vec<u8>,
}

impl Game {
    pub(crate) fn new() -> Self {
        Self::with(Inspector::at(0), |server| server)
    }

    pub(crate) fn with(inspector: Inspector, set: fn(ServerBuilder) -> ServerBuilder) -> Self {
        Self::playing(
            inspector,
            Harness::with_server(set(Server::builder(&protocol()))),
            make_noise,
        )
    }

    pub(crate) fn playing(
        inspector: Inspector,
        mut net: Harness,
        play: impl FnMut(&mut Harness) -> Result<(), Error> + 'static,
    ) -> Self {
        let page = inspector.attach(net.server_end()).expect("a port should be free");
        Self { net, page, play: Box::new(play) }
    }

    /// Lets a client join, with a pawn at the origin.
    pub(crate) fn join(&mut self, login: impl AsRef<[u8]>) -> Outcome<Guest> {
        let client = self.net.connect(Client::builder(&protocol()).login(login));
        self.net.run_until(|net| net.client(client).local_player().is_some());
        let (player, pawn) = (self.net.player(client), self.spawn(0.0, 0.0)?);
        self.net.server().possess(player, pawn)?;
        Ok(Guest { client, player, pawn })
    }

    pub(crate) fn spawn(&mut self, x: f64, y: f64) -> Outcome<ActorId> {
        Ok(self.net.server().spawn(unit(x, y))?.id())
    }

    pub(crate) fn tick(&mut self) {
        (self.play)(&mut self.net).expect("the game should keep to the rules");
    }

    #[track_caller]
    pub(crate) fn tick_until(&mut self, mut is_done: impl FnMut(&mut Harness) -> bool) {
        let is_reached = (0..3000).any(|_| {
            self.tick();
            is_done(&mut self.net)
        });
        assert!(is_reached, "it did not happen");
    }

    /// Ticks in real time until `job`, which runs on another thread, is done.
    pub(crate) fn during<T: Send>(&mut self, job: impl FnOnce() -> T + Send) -> T {
        thread::scope(|scope| {
            let (job, mut ticker) = (scope.spawn(job), Ticker::new(30));
            while !job.is_finished() {
                ticker.wait();
                self.tick();
            }
            job.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
        })
    }

    pub(crate) fn get(&mut self, path: &str) -> Response {
        let page = &self.page.clone();
        self.during(|| get(page, path))
    }

    #[track_caller]
    pub(crate) fn json(&mut self, path: &str) -> Value {
        self.get(path).json()
    }
}

pub(crate) fn make_noise(net: &mut Harness) -> Result<(), Error> {
    for (_, mut noise) in net.server().iter_mut::<Noise>() {
        let mut state = noise.0[0];
        noise.0.fill_with(|| {
            state = (state ^ state >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1);
            state
        });
    }
    net.tick();
    Ok(())
}

/// An id as the page's links and its URL have it.
pub(crate) fn short(actor: ActorId) -> String {
    actor.to_string().trim_start_matches("actor ").into()
}

pub(crate) fn get(page: &Page, path: &str) -> Response {
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, page.local_addr().port()));
    exchange(address, &format!("GET {path} HTTP/1.1\r\nHost: {address}\r\n\r\n"))
}

pub(crate) fn exchange(address: SocketAddr, request: &str) -> Response {
    let mut stream = BufReader::new(TcpStream::connect(address).unwrap());
    stream.get_mut().set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    stream.get_mut().write_all(request.as_bytes()).unwrap();
    let lines = stream.by_ref().lines().map(|line| line.unwrap().to_lowercase());
    let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = lines.iter().find_map(|line| line.strip_prefix("content-length:"));
    let mut body = vec![0; length.map_or(0, |length| length.trim().parse().unwrap())];
    stream.read_exact(&mut body).unwrap();
    Response { status: lines[0][9..12].parse().unwrap(), headers: lines.join("\n"), body }
}

impl Response {
    pub(crate) fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text());
        serde_json::from_slice(&self.body).unwrap()
    }

    /// The header of a map, and each actor's id, location and standing.
    pub(crate) fn map(&self) -> (Value, Vec<(ActorId, [f64; 3], u8)>) {
        let (length, rest) = self.body.split_first_chunk().unwrap();
        let (header, rest) = rest.split_at(u64::from_le_bytes(*length) as usize);
        let header: Value = serde_json::from_slice(header).unwrap();
        let count = header["count"].as_u64().unwrap() as usize;
        assert_eq!(rest.len(), 23 * count);
        let (ids, offsets) = (rest.as_chunks().0, rest[8 * count..].as_chunks().0);
        let dot = |row: usize| {
            let offset = |axis: usize| f64::from(f32::from_le_bytes(offsets[axis * count + row]));
            let at = [0, 1, 2].map(|axis| header["origin"][axis].as_f64().unwrap() + offset(axis));
            (ActorId::from_bits(u64::from_le_bytes(ids[row])), at, rest[22 * count + row])
        };
        let dots = (0..count).map(dot).collect();
        (header, dots)
    }
}
