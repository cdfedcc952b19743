//! A server, a native client beside the guest, and what the two have reported.

use crate::Outcome;
use platforms::{Gauge, Guest, Order, Report, Sample, TICKS_PER_SECOND, Walker, protocol, step};
use repnet::prelude::*;
use repnet_transport_web::{WebServer, WebServerHandle};
use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

/// Only ends a run that would otherwise hang.
const PATIENCE: Duration = Duration::from_secs(90);
const FAR_ENOUGH_METRES: f32 = 2.0;
const ENOUGH_SAMPLES: usize = 20;

/// What one player has said since it was last forgotten.
#[derive(Default)]
pub(crate) struct Heard {
    /// By serial, the gauge and the player's own sample.
    samples: BTreeMap<u32, String>,
    /// Where it first drew each walker, and where last.
    walkers: BTreeMap<ActorId, [f32; 2]>,
    pub(crate) situation: String,
}

impl Heard {
    fn add(&mut self, report: &Report) {
        let Report { gauge, own_sample, walkers, situation } = report;
        self.samples.insert(own_sample.serial, format!("{gauge} {own_sample:?}"));
        for &(actor, metres) in walkers {
            self.walkers.entry(actor).or_insert([metres; 2])[1] = metres;
        }
        self.situation.clone_from(situation);
    }

    fn has_seen_both_walk(&self) -> bool {
        self.walkers.values().filter(|[first, last]| last - first > FAR_ENOUGH_METRES).count() == 2
    }
}

pub(crate) struct Table {
    pub(crate) server: Server,
    pub(crate) web: WebServerHandle,
    pub(crate) udp: SocketAddr,
    native: Guest,
    gauge: ActorId,
    ticker: Ticker,
    pub(crate) guests: Vec<PlayerId>,
    pub(crate) suspensions: usize,
    pub(crate) resumes: Vec<PlayerId>,
    pub(crate) from_guest: Heard,
    from_native: Heard,
}

impl Table {
    pub(crate) fn new(origin: Option<&str>) -> Outcome<Self> {
        let web = WebServer::builder().allowed_origins(origin).bind("127.0.0.1:0")?;
        let (socket, protocol) = (UdpTransport::bind("127.0.0.1:0")?, protocol()?);
        let (handle, udp) = (web.handle(), socket.local_addr());
        let mut server = Server::builder(&protocol).listen(socket).listen(web).build()?;
        let gauge = server.world_mut().spawn_everywhere(Gauge::default())?.id();
        let native = Guest::new(Client::builder(&protocol).connect(UdpTransport::connect(udp)?)?);
        let (ticker, (guests, suspensions, resumes, from_guest, from_native)) =
            (Ticker::new(TICKS_PER_SECOND), Default::default());
        Ok(Self {
            server,
            web: handle,
            udp,
            native,
            gauge,
            ticker,
            guests,
            suspensions,
            resumes,
            from_guest,
            from_native,
        })
    }

    pub(crate) fn now(&self) -> Duration {
        self.ticker.now()
    }

    pub(crate) fn tick(&mut self) -> Outcome {
        let now = self.ticker.wait();
        self.server.receive(now)?;
        let world = self.server.world_mut();
        while let Some(event) = world.poll_event() {
            match event {
                Event::PlayerJoined(joined) => {
                    let pawn = world.spawn_everywhere(Walker(0.0))?.id();
                    world.possess(joined.player(), pawn)?;
                    self.guests
                        .extend((joined.login().text() == Some("guest")).then(|| joined.player()));
                }
                Event::PlayerSuspended(_) => self.suspensions += 1,
                Event::PlayerResumed(resumed) => self.resumes.push(resumed.player()),
                Event::Call(ref call) if let Some(report) = call.args() => {
                    let is_guest = world
                        .actor(call.actor())?
                        .player()
                        .is_some_and(|it| self.guests.contains(&it));
                    if is_guest { &mut self.from_guest } else { &mut self.from_native }.add(report);
                }
                _ => {}
            }
        }
        world.simulate(step)?;
        let serial = world.tick().get() as u32;
        world.get_mut::<Gauge>(self.gauge)?.0 = Sample::new(serial);
        self.server.send(now)?;
        Ok(self.native.frame(now, String::new()).map(drop)?)
    }

    pub(crate) fn play_until(
        &mut self,
        what: &str,
        mut is_done: impl FnMut(&Self) -> bool,
    ) -> Outcome {
        let deadline = self.now() + PATIENCE;
        while !is_done(self) {
            self.tick()?;
            if self.now() > deadline {
                let (situation, stats) = (&self.from_guest.situation, self.web.stats());
                let guests = &self.guests;
                let seen = format!("{situation:?} of guests {guests:?}, {stats:?}");
                return Err(format!("it never happened that {what}: {seen}").into());
            }
        }
        Ok(())
    }

    /// From now on each sees both walk, and they hold and send the same values to the last bit.
    pub(crate) fn play_together(&mut self) -> Outcome {
        (self.from_guest, self.from_native) = Default::default();
        self.play_until("both walked, saw the other walk, and said so", |table| {
            let has_seen = [&table.from_guest, &table.from_native].map(Heard::has_seen_both_walk);
            has_seen == [true; 2] && table.common_samples().count() >= ENOUGH_SAMPLES
        })?;
        match self.common_samples().find(|[guest, native]| guest != native) {
            Some([guest, native]) => {
                Err(format!("the guest has\n{guest}\nand the native\n{native}").into())
            }
            None => Ok(()),
        }
    }

    fn common_samples(&self) -> impl Iterator<Item = [&String; 2]> {
        let samples = self.from_guest.samples.iter();
        samples.filter_map(|(serial, text)| Some([text, self.from_native.samples.get(serial)?]))
    }

    pub(crate) fn order(&mut self, order: &str) -> Outcome {
        let world = self.server.world_mut();
        let pawn = world.player(self.guests[0])?.pawn().ok_or("the guest has no pawn")?;
        Ok(world.call(pawn, Order(order.into())).map(drop)?)
    }
}
