//! `repnet serve`.

use crate::args::ServeArgs;
use crate::failure::Failure;
use crate::inspect::announce;
use crate::key_file;
use crate::report::{Report, print_line};
use crate::save_file::SaveFile;
use crate::stop::{GOODBYE, Stop};
use repnet::Limits;
use repnet::prelude::*;
use repnet_transport_web::WebServer;
use repnet_workloads::{Game, Sizes};
use std::time::{Duration, Instant};

struct Host {
    server: Server,
    game: Box<dyn Game>,
    /// Who has each of the game's pawns.
    seats: Vec<Option<PlayerId>>,
    /// The actor that has the [`Table`], if the server saves.
    table: Option<ActorId>,
    tally: Tally,
}

/// What a save holds besides the game.
#[derive(Replicate, Default)]
struct Table {
    /// The flags that the game's actors follow from.
    flags: String,
    seats: Vec<Option<PlayerId>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Pace {
    Playing,
    /// So that the world which is saved is the one that clients saw last.
    Paused,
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
    let mut file = args.save.clone().map(|path| SaveFile::new(path, args.save_every));
    let mut host = Host::new(args, game, (transport, web), file.as_mut())?;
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
        let now = ticker.wait();
        host.tick(now, Pace::Playing)?;
        file.iter_mut().for_each(|file| file.save_if_due(&mut host.server, now));
    }
    let pace = if file.is_some() {
        host.server.stop_for_restart();
        Pace::Paused
    } else {
        host.server.shut_down();
        Pace::Playing
    };
    let deadline = ticker.now() + GOODBYE;
    while host.server.connection_count() > 0 && ticker.now() < deadline {
        host.tick(ticker.wait(), pace)?;
    }
    file.map(|file| file.close(&mut host.server)).transpose()?;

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
        game: Box<dyn Game>,
        (udp, web): (UdpTransport, Option<WebServer>),
        file: Option<&mut SaveFile>,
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
        let server = server.threads(args.workload.threads).save_local::<Table>();
        let Sizes { clients, actors, movers } = args.workload.sizes()?;
        let workload = args.workload.workload.name();
        let flags = format!(
            "--workload {workload} --clients {clients} --actors {actors} --movers {movers}"
        );
        let Some(file) = file else { return Self::begin(server.build()?, game, None) };

        let server = file.restore(server)?.build().map_err(|error| match error {
            Error::Save(cause) => file.refuse(cause),
            other => other.into(),
        })?;
        let mut host = match server.world().is_map_restored() {
            true => Self::go_on(server, game, &flags).map_err(|cause| file.refuse(cause))?,
            false => Self::begin(server, game, Some(flags))?,
        };
        // A file that cannot be written is found out now, and not after hours of play.
        file.save(&mut host.server).map_err(|error| file.blame(error))?;
        Ok(host)
    }

    fn begin(
        mut server: Server,
        mut game: Box<dyn Game>,
        saved_flags: Option<String>,
    ) -> Result<Self, Failure> {
        game.spawn(server.world_mut())?;
        let seats = vec![None; game.clients()];
        let table = match saved_flags.map(|flags| Table { flags, seats: seats.clone() }) {
            Some(table) => Some(server.world_mut().spawn_server_only(table)?.id()),
            None => None,
        };
        Ok(Self { server, game, seats, table, tally: Tally::default() })
    }

    fn go_on(
        mut server: Server,
        mut game: Box<dyn Game>,
        flags: &str,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let world = server.world_mut();
        let (table, saved) =
            world.iter::<Table>().next().ok_or("`repnet serve` did not make it")?;
        if saved.flags != flags || saved.seats.len() != game.clients() {
            return Err(format!("it was made with {}", saved.flags.escape_debug()).into());
        }
        let seats = saved.seats.clone();
        game.adopt(world)?;
        for (seat, player) in seats.iter().enumerate() {
            player.map(|player| game.seat(world, seat, player)).transpose()?;
        }
        Ok(Self { server, game, seats, table: Some(table), tally: Tally::default() })
    }

    fn tick(&mut self, now: Duration, pace: Pace) -> Result<(), Error> {
        if pace == Pace::Playing {
            self.game.step();
        }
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
                        self.game.seat(world, seat, joined.player())?;
                        self.fill_seat(seat, Some(joined.player()))?;
                    }
                    None => world.kick(joined.player(), "there is no free pawn")?,
                }
            }
            Event::PlayerLeft(left) => {
                let seat = self.seats.iter().position(|&seated| seated == Some(left.player()));
                seat.map(|seat| self.fill_seat(seat, None)).transpose()?;
                let is_orderly = matches!(left.reason(), LeaveReason::Quit | LeaveReason::Shutdown);
                self.tally.dropped += u64::from(!is_orderly);
            }
            Event::PlayerResumed(_) => self.tally.resumed += 1,
            Event::Call(call) => self.game.on_call(world, &call)?,
            _ => {}
        }
        Ok(())
    }

    fn fill_seat(&mut self, seat: usize, player: Option<PlayerId>) -> Result<(), Error> {
        self.seats[seat] = player;
        if let Some(table) = self.table {
            self.server.world_mut().get_mut::<Table>(table)?.seats[seat] = player;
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
