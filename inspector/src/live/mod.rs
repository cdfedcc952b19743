//! Answering for a running server, at the end of its ticks.

mod actor;
mod history;
mod players;
mod profiling;
mod sweep;

pub(crate) use players::{Namer, Roster};

use crate::metrics::Metrics;
use crate::question::{Answer, Question, Request};
use crate::view::{Overview, level_names};
use history::History;
use profiling::Profiling;
use repnet::{NetMode, Server};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};
use sweep::{Sweep, Waiter};

/// Once a tick has spent this long on questions, the rest wait for the next.
const TIME_PER_TICK: Duration = Duration::from_micros(250);

pub(crate) struct Live {
    requests: Receiver<Request>,
    roster: Roster,
    profiling: Profiling,
    history: History,
    sweep: Sweep,
    started: Instant,
    /// All the time that it has added to ticks.
    spent: Duration,
}

impl Live {
    pub(crate) fn new(server: &mut Server, requests: Receiver<Request>, roster: Roster) -> Self {
        let started = Instant::now();
        if server.tick_times().is_none() {
            server.lend_clock(move || started.elapsed());
        }
        Self {
            requests,
            roster,
            profiling: Profiling::default(),
            history: History::new(),
            sweep: Sweep::default(),
            started,
            spent: Duration::ZERO,
        }
    }

    pub(crate) fn watch(&mut self, server: &mut Server) {
        let now = self.started.elapsed();
        self.history.record(server, now);
        while let Ok(request) = self.requests.try_recv() {
            if !request.reply.is_closed() {
                self.answer(server, request, now);
            }
            if self.started.elapsed() > now + TIME_PER_TICK {
                break;
            }
        }
        self.profiling.expire(server);
        self.sweep.advance(server.world(), now);
        self.spent += self.started.elapsed().saturating_sub(now);
    }

    fn answer(&mut self, server: &mut Server, request: Request, now: Duration) {
        let Request { question, player, reply, .. } = request;
        let answer = match question {
            Question::Map(words) => {
                let holding = players::holding(server, player);
                let components = sweep::mentioned_components(server.world(), &words);
                return self.sweep.join(Waiter { player, holding, components, reply });
            }
            Question::Overview(from) => Answer::json(self.overview(server, from)),
            Question::Players => Answer::json(self.roster.list(server, player, now)),
            Question::Actor(id) => Answer::json(actor::describe(server, id, player)),
            Question::Profile => Answer::json(self.profiling.table(server, player, now)),
            Question::Metrics => Answer::Metrics(Box::new(self.metrics(server))),
        };
        answer.send(reply);
    }

    fn overview(&self, server: &Server, first_sample: u64) -> Overview {
        let world = server.world();
        let steps = server.tick_times().into_iter().flat_map(|times| times.sum.iter());
        let title = match world.net_mode() {
            NetMode::Standalone => "standalone game",
            NetMode::ListenServer => "listen server",
            _ => "dedicated server",
        };
        Overview {
            title: title.into(),
            map: world.map().map(Into::into),
            tick: world.tick().get(),
            ticks_per_second: world.ticks_per_second(),
            actors: world.actor_count(),
            players: world.players().count(),
            steps: steps.map(|(step, _)| step.name()).collect(),
            samples: self.history.samples_from(first_sample),
            revision: world.revision(),
            levels: level_names(world.levels()),
            replay: None,
        }
    }

    fn metrics(&self, server: &Server) -> Metrics {
        let world = server.world();
        Metrics {
            server: server.stats(),
            actors: world.actor_count(),
            players: world.players().count(),
            suspended_players: world.players().filter(|player| player.is_suspended()).count(),
            connections: server.connection_count(),
            ticks: self.history.ticks.clone(),
            steps: server.tick_times().map(|times| times.sum.clone()).unwrap_or_default(),
            inspector_time: self.spent,
            links: world.players().filter_map(|of| server.connection_stats(of.id())).collect(),
        }
    }
}
