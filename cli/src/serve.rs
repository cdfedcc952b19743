//! `repnet serve`.

use crate::args::ServeArgs;
use crate::failure::Failure;
use crate::inspect::announce;
use crate::key_file;
use crate::report::{Report, print_line};
use crate::stop::{GOODBYE, Stop};
use repnet::Limits;
use repnet::prelude::*;
use repnet_transport_web::WebServer;
use repnet_workloads::Game;
use std::time::{Duration, Instant};

struct Host {
    server: Server,
    game: Box<dyn Game>,
    /// Who has each of the game's pawns.
    seats: Vec<Option<PlayerId>>,
    tally: Tally,
}

#[derive(Default)]
struct Tally {
    ticks: u64,
    busy: Duration,
    longest_tick: Duration,
    joined: u64,
    resumed: u64,
    /// Players who left, and neither quit nor were there to the end.
    dropped: u64,
}

pub(crate) fn run(args: &ServeArgs) -> Result<(), Failure> {
    let game = args.workload.workload.game(args.workload.sizes()?, args.workload.seed);
    let transport = UdpTransport::bind(&args.listen);
    let transport =
        transport.map_err(|error| Failure::argument("--listen", &args.listen, error))?;
    let address = transport.local_addr();
    let web = args.web.bind(game.clients())?;
    let web_url = web.as_ref().map(WebServer::url);
    let mut host = Host::new(args, game, (transport, web))?;
    let page = args.inspector.start(|inspector| inspector.attach(&mut host.server))?;
    let stop = Stop::new(args.live.seconds)?;
    print_line(address)?;
    web_url.iter().try_for_each(|url| print_line(format_args!("web {url}")))?;
    if !args.live.json {
        print_line(format_args!("public key {}", host.server.public_key()))?;
    }
    page.map(|page| announce(&page, args.live.json)).transpose()?;

    let mut ticker = Ticker::new(host.game.ticks_per_second());
    while !stop.is_due(ticker.now()) {
        host.tick(ticker.wait())?;
    }
    host.server.shut_down();
    let deadline = ticker.now() + GOODBYE;
    while host.server.connection_count() > 0 && ticker.now() < deadline {
        host.tick(ticker.wait())?;
    }

    let mut report = Report::default();
    report.add("address", "", address.to_string());
    report.add("public_key", "", host.server.public_key().to_string());
    report.add("workload", "workload", args.workload.workload.name());
    report.add("actors", "actors", host.game.actors());
    host.tally.add_to(&mut report);
    report.print(args.live.json)
}

impl Host {
    fn new(
        args: &ServeArgs,
        mut game: Box<dyn Game>,
        (udp, web): (UdpTransport, Option<WebServer>),
    ) -> Result<Self, Failure> {
        let mut limits = Limits::default();
        limits.players = game.clients();
        // A client that resumes may still have its old connection.
        limits.connections = limits.connections.max(2 * game.clients());
        let protocol = game.rules().protocol(args.workload.encoding)?;
        let mut server = game.configure(Server::builder(&protocol)).listen(udp).limits(limits);
        server = web.into_iter().fold(server, ServerBuilder::listen);
        if let Some(budget) = args.workload.budget {
            server = server.budget(budget);
        }
        if let Some(path) = &args.key {
            let key = key_file::load_or_create(path);
            server = server.key(key.map_err(|of| Failure::argument("--key", path.display(), of))?);
        }
        let server = server.ticks_per_second(game.ticks_per_second());
        let mut server = server.threads(args.workload.threads).build()?;
        game.spawn(server.world_mut())?;
        Ok(Self { server, seats: vec![None; game.clients()], game, tally: Tally::default() })
    }

    fn tick(&mut self, now: Duration) -> Result<(), Error> {
        self.game.step();
        let start = Instant::now();
        self.server.receive(now)?;
        while let Some(event) = self.server.world_mut().poll_event() {
            self.handle(event)?;
        }
        self.game.write(self.server.world_mut())?;
        self.game.send(&mut self.server, now)?;
        self.tally.count_tick(start.elapsed());
        Ok(())
    }

    fn handle(&mut self, event: Event) -> Result<(), Error> {
        let world = self.server.world_mut();
        match event {
            Event::PlayerJoined(joined) => {
                self.tally.joined += 1;
                match self.seats.iter().position(Option::is_none) {
                    Some(seat) => {
                        self.seats[seat] = Some(joined.player());
                        self.game.seat(world, seat, joined.player())?;
                    }
                    None => world.kick(joined.player(), "there is no free pawn")?,
                }
            }
            Event::PlayerLeft(left) => {
                self.seats.iter_mut().for_each(|seat| _ = seat.take_if(|of| *of == left.player()));
                let is_orderly = matches!(left.reason(), LeaveReason::Quit | LeaveReason::Shutdown);
                self.tally.dropped += u64::from(!is_orderly);
            }
            Event::PlayerResumed(_) => self.tally.resumed += 1,
            Event::Call(call) => self.game.on_call(world, &call)?,
            _ => {}
        }
        Ok(())
    }
}

impl Tally {
    fn count_tick(&mut self, time: Duration) {
        self.ticks += 1;
        self.busy += time;
        self.longest_tick = self.longest_tick.max(time);
    }

    fn add_to(&self, report: &mut Report) {
        let milliseconds = |time: Duration| (self.ticks > 0).then_some(time.as_secs_f64() * 1e3);
        let mean = milliseconds(self.busy).map(|busy| busy / self.ticks as f64);
        let longest = milliseconds(self.longest_tick);
        report.add("ticks", "ticks", self.ticks);
        report.measure("server_mean_ms", "server tick, mean", mean, (" ms", 4));
        report.measure("server_max_ms", "server tick, longest", longest, (" ms", 4));
        report.add_peak_memory();
        report.add("joined", "joined", self.joined);
        report.add("resumed", "resumed", self.resumed);
        report.add("dropped", "dropped", self.dropped);
    }
}
