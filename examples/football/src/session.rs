//! The ends that run in this process, and one frame of each.

use crate::pitch::CARS;
use crate::replay::GoalReplay;
use crate::{Bot, Drive, Failure, Game, LocalSwitches, Referee, Report, Scene, TICKS_PER_SECOND};
use repnet::Limits;
use repnet::prelude::*;
use repnet::transport::{BadNetwork, MemTransport, NetworkConditions, NetworkControl, Transport};
use std::time::Duration;

/// What is added to the real network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Link {
    /// Half in each direction.
    pub round_trip_ms: u16,
    /// The most that a packet takes beyond that.
    pub jitter_ms: u16,
    /// In each direction.
    pub loss_percent: u16,
}

impl Link {
    /// That of the measurements.
    pub const FAR: Self = Self { round_trip_ms: 100, jitter_ms: 20, loss_percent: 5 };

    /// The same, for a transport or a harness.
    pub fn conditions(self) -> NetworkConditions {
        let [round_trip, jitter] =
            [self.round_trip_ms, self.jitter_ms].map(|ms| Duration::from_millis(ms.into()));
        let loss = f64::from(self.loss_percent) / 100.0;
        NetworkConditions::default().latency(round_trip / 2).jitter(jitter).loss(loss)
    }
}

/// One person's game.
pub struct Session {
    ends: Ends,
    network: NetworkControl,
    replay: GoalReplay,
}

enum Ends {
    Host(Box<Host>),
    /// With its server, if that runs here too.
    Guest(Box<Guest>, Option<Box<Host>>),
}

impl Session {
    /// A client, and a server with bots at the other end of a simulated network.
    pub fn demo() -> Result<Self, Failure> {
        let socket = MemTransport::listen();
        let (guest, network) = Guest::new(socket.connector().connect())?;
        let host = Host::new(crate::server(&crate::protocol()?).listen(socket))?;
        Self::new(Ends::Guest(guest.into(), Some(host.into())), network)
    }

    /// A listen server. Bots drive the cars that no person does.
    pub fn host(socket: impl Transport) -> Result<Self, Failure> {
        let (socket, network) = slowed(socket)?;
        let server = crate::server(&crate::protocol()?).listen(socket).local_player("host");
        let mut host = Host::new(server)?;
        host.server.keep_recent(GoalReplay::LENGTH)?;
        Self::new(Ends::Host(host.into()), network)
    }

    /// A client.
    pub fn join(socket: impl Transport) -> Result<Self, Failure> {
        let (guest, network) = Guest::new(socket)?;
        Self::new(Ends::Guest(guest.into(), None), network)
    }

    fn new(ends: Ends, network: NetworkControl) -> Result<Self, Failure> {
        Ok(Self { ends, network, replay: GoalReplay::new(crate::protocol()?) })
    }

    /// Sets what is added to a client's link, or to all of a host's.
    pub fn set_link(&self, link: Link) -> Result<(), Failure> {
        Ok(self.network.set(link.conditions())?)
    }

    /// This machine's own switches. `None` on a host, which predicts nothing.
    pub fn switches(&mut self) -> Option<&mut LocalSwitches> {
        match &mut self.ends {
            Ends::Host(_) => None,
            Ends::Guest(guest, _) => Some(&mut guest.game.switches),
        }
    }

    /// The world that the person sits at.
    pub fn world(&mut self) -> &mut World {
        match &mut self.ends {
            Ends::Host(host) => host.server.world_mut(),
            Ends::Guest(guest, _) => guest.client.world_mut(),
        }
    }

    /// The replay of the last goal, while it plays.
    pub fn replay(&self) -> Option<Scene> {
        self.replay.scene()
    }

    /// Runs the game up to `now`. `drive` gives the person's input, once for each tick. It fails when
    /// the person is out of the game, with the reason.
    pub fn frame(
        &mut self,
        now: Duration,
        mut drive: impl FnMut(&World, PlayerId) -> Drive,
    ) -> Result<Report, Failure> {
        let report = match &mut self.ends {
            Ends::Host(host) => host.frame(now, &mut drive)?,
            Ends::Guest(guest, host) => {
                host.as_mut().map(|host| host.frame(now, &mut drive)).transpose()?;
                guest.client.receive(now)?;
                let report = guest.game.play(guest.client.world_mut(), drive)?;
                guest.client.send(now)?;
                report
            }
        };
        for event in &report.events {
            if let Event::Left(left) = event {
                return Err(format!("left the game: {}", left.reason()).into());
            }
        }
        self.replay.frame(now, report.goal.is_some(), || match &mut self.ends {
            Ends::Host(host) => host.server.clip(),
            Ends::Guest(guest, _) => guest.client.clip(),
        })?;
        Ok(report)
    }

    /// Tells the other ends that this one is going, so that they need not wait for it.
    pub fn close(mut self, now: Duration) -> Result<(), Failure> {
        self.set_link(Link::default())?;
        match &mut self.ends {
            Ends::Host(host) => {
                host.server.shut_down();
                host.server.receive(now)?;
                host.server.send(now)?;
            }
            Ends::Guest(guest, _) => {
                guest.client.disconnect();
                guest.client.send(now)?;
            }
        }
        Ok(())
    }
}

struct Guest {
    client: Client,
    game: Game,
}

impl Guest {
    fn new(socket: impl Transport) -> Result<(Self, NetworkControl), Failure> {
        let (socket, network) = slowed(socket)?;
        let mut client = Client::builder(&crate::protocol()?).connect(socket)?;
        client.keep_recent(GoalReplay::LENGTH)?;
        Ok((Self { client, game: Game::default() }, network))
    }
}

struct Host {
    server: Server,
    game: Game,
    referee: Referee,
    next_tick: Duration,
}

impl Host {
    /// After a longer stall the missed ticks are skipped.
    const CATCH_UP: Duration = Duration::from_millis(250);

    fn new(server: ServerBuilder) -> Result<Self, Error> {
        let mut limits = Limits::default();
        limits.players_per_connection += CARS;
        let bots = [Bot::LOGIN; CARS].into_iter();
        let mut server = bots.fold(server.limits(limits), ServerBuilder::local_player).build()?;
        let referee = Referee::new(server.world_mut(), CARS)?;
        Ok(Self { server, game: Game::default(), referee, next_tick: Duration::ZERO })
    }

    /// Runs the ticks that are due.
    fn frame(
        &mut self,
        now: Duration,
        drive: &mut impl FnMut(&World, PlayerId) -> Drive,
    ) -> Result<Report, Error> {
        let mut all = Report::default();
        self.next_tick = self.next_tick.max(now.saturating_sub(Self::CATCH_UP));
        while self.next_tick <= now {
            self.server.receive(self.next_tick)?;
            let world = self.server.world_mut();
            self.referee.seat_players(world)?;
            let report =
                self.game.play(world, |world, player| match Bot::plays(world, player) {
                    true => bot_drive(world, player),
                    false => drive(world, player),
                })?;
            self.referee.keep_score(world)?;
            self.server.send(self.next_tick)?;
            self.next_tick += Duration::from_secs(1) / TICKS_PER_SECOND;
            all.goal = all.goal.or(report.goal);
        }
        self.server.world_mut().set_frame_time(now);
        Ok(all)
    }
}

/// The bots take turns to be allowed a shot, which gives a person a chance.
fn bot_drive(world: &World, player: PlayerId) -> Drive {
    let second = world.tick().get() / u64::from(TICKS_PER_SECOND);
    let may_fire = (second + player.get()).is_multiple_of(3);
    Bot::of(world, player).map(|bot| bot.attack(may_fire)).unwrap_or_default()
}

fn slowed<T: Transport>(socket: T) -> Result<(impl Transport, NetworkControl), Failure> {
    let socket = BadNetwork::new(socket, NetworkConditions::default(), 1)?;
    let network = socket.control();
    Ok((socket, network))
}
