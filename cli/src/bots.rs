//! `repnet bots`.

use crate::args::BotsArgs;
use crate::failure::Failure;
use crate::report::Report;
use crate::stop::{GOODBYE, Stop};
use crate::web::carrier_name;
use repnet::prelude::*;
use repnet::transport::Transport;
use repnet_transport_web::{WebClient, WebClientHandle};
use repnet_workloads::Bot;
use std::time::Duration;

const TICKS_PER_SECOND: u32 = 30;

#[derive(Debug)]
enum Standing {
    Connecting,
    Playing,
    Suspended,
    Left(LeaveReason),
}

struct Member {
    client: Client,
    web: Option<WebClientHandle>,
    bot: Bot,
    standing: Standing,
    has_joined: bool,
    resumes: usize,
}

pub(crate) fn run(args: &BotsArgs) -> Result<(), Failure> {
    let protocol = args.workload.rules().protocol(args.encoding)?;
    let members = (0..args.clients).map(|index| Member::new(args, &protocol, index));
    let mut members = members.collect::<Result<Vec<_>, _>>()?;
    let stop = Stop::new(args.live.seconds)?;

    let mut ticker = Ticker::new(TICKS_PER_SECOND);
    play_until(&mut members, &mut ticker, |now| stop.is_due(now))?;
    let report = report(&members);
    let troubles = Vec::from_iter(members.iter().filter_map(Member::trouble));

    members.iter_mut().for_each(|member| member.client.disconnect());
    let deadline = ticker.now() + GOODBYE;
    play_until(&mut members, &mut ticker, |now| now >= deadline)?;

    report.print(args.live.json)?;
    let (absent, clients) = (troubles.len(), args.clients);
    let failure = |reason| Err(Failure::BotsLost { absent, clients, reason });
    troubles.into_iter().next().map_or(Ok(()), failure)
}

/// Ticks until `is_over`, or until no client is left.
fn play_until(
    members: &mut [Member],
    ticker: &mut Ticker,
    is_over: impl Fn(Duration) -> bool,
) -> Result<(), Error> {
    while !is_over(ticker.now()) && !members.iter().all(|member| member.client.is_closed()) {
        let now = ticker.wait();
        members.iter_mut().try_for_each(|member| member.tick(now))?;
    }
    Ok(())
}

fn report(members: &[Member]) -> Report {
    let joined = members.iter().filter(|member| member.has_joined);
    let held = members.iter().map(|member| member.client.world().actor_count());
    let mut report = Report::default();
    report.add("clients", "clients", members.len());
    report.add("joined", "joined", joined.clone().count());
    report.add("resumed", "resumed", members.iter().map(|member| member.resumes).sum::<usize>());
    report.add("dropped", "dropped", joined.filter_map(Member::trouble).count());
    report.add("actors_held", "actors held", held.sum::<usize>());
    report.add_peak_memory();
    report
}

fn dial(args: &BotsArgs) -> Result<(Box<dyn Transport>, Option<WebClientHandle>), Failure> {
    let failure =
        |cause: &dyn std::fmt::Display| Failure::argument("--connect", &args.connect, cause);
    if args.connect.contains("://") {
        let client = WebClient::builder().only(args.carrier).connect(&args.connect);
        let client = client.map_err(|cause| failure(&cause))?;
        let handle = client.handle();
        Ok((Box::new(client), Some(handle)))
    } else if let Some(carrier) = args.carrier {
        Err(Failure::argument("--carrier", carrier_name(carrier), "it needs a URL for --connect"))
    } else {
        Ok((Box::new(UdpTransport::connect(&args.connect).map_err(|cause| failure(&cause))?), None))
    }
}

impl Member {
    fn new(args: &BotsArgs, protocol: &Protocol, index: usize) -> Result<Self, Failure> {
        let (transport, web) = dial(args)?;
        let mut client = Client::builder(protocol).retry();
        if let Some(key) = args.pin {
            client = client.pin(key);
        }
        let (client, bot) = (client.connect(transport)?, Bot::new(index, args.workload.rules()));
        Ok(Self { client, web, bot, standing: Standing::Connecting, has_joined: false, resumes: 0 })
    }

    fn tick(&mut self, now: Duration) -> Result<(), Error> {
        self.client.receive(now)?;
        while let Some(event) = self.client.world_mut().poll_event() {
            match event {
                Event::Joined(_) => (self.standing, self.has_joined) = (Standing::Playing, true),
                Event::Suspended(_) => self.standing = Standing::Suspended,
                Event::Resumed(_) => {
                    self.standing = Standing::Playing;
                    self.resumes += 1;
                }
                Event::Left(left) => self.standing = Standing::Left(left.reason().clone()),
                _ => {}
            }
        }
        if let Standing::Playing = self.standing {
            self.bot.play(self.client.world_mut())?;
        }
        self.client.send(now)
    }

    /// Why it is not in the game now. The reason may be the server's own text.
    fn trouble(&self) -> Option<String> {
        let trouble = match &self.standing {
            Standing::Playing => return None,
            Standing::Connecting => "the server has not answered".into(),
            Standing::Suspended => "the link was lost, and is not back".into(),
            Standing::Left(reason) => reason.to_string().replace(char::is_control, " "),
        };
        Some(self.web.iter().fold(trouble, |trouble, web| format!("{trouble} ({})", web.status())))
    }
}
