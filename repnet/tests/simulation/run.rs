//! One seed, from the first tick to the last.

use crate::client::Machine;
use crate::dice::Dice;
use crate::host::Host;
use crate::ledger::Ledger;
use crate::model::{Guest, Model, SERVER, is_in_sight};
use crate::port::Port;
use crate::requests::{Requests, answer_due};
use crate::restarts::Restarts;
use crate::script::Script;
use crate::settings::{CULL_DISTANCE, SCRIPT_TICKS, Settings, TICKS_PER_SECOND, ticks};
use crate::shots::Shots;
use crate::steering::{Steering, steer};
use crate::tally::{Outcome, Tally};
use repnet::__private::TestSettings;
use repnet::transport::{
    BadNetwork, MemConnector, MemTransport, NetworkConditions, NetworkControl,
};
use repnet::{Server, ServerBuilder};
use std::time::Duration;

/// What the server's game and the clients' games all use.
pub(crate) struct Shared {
    pub(crate) dice: Dice,
    pub(crate) settings: Settings,
    pub(crate) model: Model,
    pub(crate) ledger: Ledger,
    pub(crate) requests: Requests,
    pub(crate) steering: Steering,
    pub(crate) tally: Tally,
    pub(crate) connector: MemConnector,
    pub(crate) now: Duration,
    /// Whether every game is to destroy all that it can.
    pub(crate) is_clearing_up: bool,
    /// Whether the server has stopped for a restart.
    pub(crate) is_stopping: bool,
    /// Whether every game is to let logins in, and to ask to resume, at once.
    pub(crate) is_punctual: bool,
}

pub(crate) struct Run {
    pub(crate) shared: Shared,
    pub(crate) server: Server,
    pub(crate) network: NetworkControl,
    pub(crate) port: Port,
    pub(crate) restarts: Restarts,
    pub(crate) host: Host,
    /// The clients that are running.
    pub(crate) machines: Vec<Machine>,
}

/// Panics where the library and the model disagree.
pub(crate) fn play(seed: u64) -> Tally {
    let mut run = Run::new(seed);
    let script = Script::pick(&mut run.shared.dice, &run.shared.settings);
    run.gather_crowd();
    if !run.shared.settings.names_map {
        run.place_actors();
    }
    (0..run.shared.settings.clients).for_each(|_| run.add_machine());
    for tick in 0..SCRIPT_TICKS {
        run.tick(|run| script.act(run, tick));
        run.restart_by_chance();
    }
    run.end();
    run.shared.tally
}

impl Run {
    fn new(seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let settings = Settings::pick(seed, &mut dice);
        trace!("{settings:?}");
        let transport = MemTransport::listen();
        let connector = transport.connector();
        let conditions = NetworkConditions::default().full(settings.server_full);
        let transport = BadNetwork::new(transport, conditions, dice.seed()).unwrap();
        let network = transport.control();
        let (port, restarts) = (Port::new(transport), Restarts::pick(seed, &settings));
        let server = server_builder(&settings, settings.revision, port.clone());
        let server = server.insecure_seed(seed).build().unwrap();

        let mut model = Model::default();
        model.tick = server.world().tick().get();
        model.linger_ticks = settings.linger_ticks;
        model.revision = settings.revision;
        model.fog = settings.tests_sight.then_some(0);
        model.guests.push(Guest::default());
        let mut tally = Tally::default();
        tally.add(Outcome::Seed);
        tally.add_if(settings.is_listen_server, Outcome::ListenServer);
        tally.add_if(settings.near_wrap, Outcome::NearWrap);
        tally.add_if(
            cfg!(all(feature = "threads", not(target_arch = "wasm32"))) && settings.threads > 1,
            Outcome::Threads,
        );
        let (ledger, now) = (Ledger::default(), Duration::ZERO);
        let shared = Shared {
            dice,
            settings,
            model,
            ledger,
            requests: Requests::default(),
            steering: Steering::default(),
            tally,
            connector,
            now,
            is_clearing_up: false,
            is_stopping: false,
            is_punctual: false,
        };
        Self {
            shared,
            server,
            network,
            port,
            restarts,
            host: Host::default(),
            machines: Vec::new(),
        }
    }

    pub(crate) fn add_machine(&mut self) {
        self.shared.model.guests.push(Guest::default());
        self.machines.push(Machine::new(self.shared.model.guests.len() - 1, &mut self.shared));
    }

    /// One tick on every machine, in which the server's game does `act`.
    pub(crate) fn tick(&mut self, act: impl FnOnce(&mut Self)) {
        trace!("tick {}", self.shared.model.tick);
        self.shared.tally.add(Outcome::Tick);
        self.save_by_chance();
        self.server.receive(self.shared.now).unwrap();
        self.take_writes();
        self.save_by_chance();
        self.handle_events();
        act(self);
        answer_due(SERVER, self.server.world_mut(), &mut self.shared);
        steer(self.server.world_mut(), &mut self.shared, &mut Shots::default());
        self.save_by_chance();
        self.mend_viewers();
        self.take_roll_of_levels();
        self.send();
        self.machines.iter_mut().for_each(|machine| machine.tick(&mut self.shared));
        self.machines.retain(|machine| !machine.has_finished());
        self.shared.now += ticks(1);
    }

    fn send(&mut self) {
        let Shared { model, ledger, now, .. } = &mut self.shared;
        assert_eq!(self.server.world().tick().get(), model.tick, "ticks: each send ends one");
        match model.fog {
            Some(fog) => {
                self.server.send_with(*now, |at| is_in_sight(fog, at.player(), at.actor()))
            }
            None => self.server.send(*now),
        }
        .unwrap();
        model.end_tick();
        ledger.dispatch(model);
        self.check_lasting_ties();
        self.check_loans();
        self.check_set_up();
        self.note_links();
        self.check_budgets();
    }
}

pub(crate) fn server_builder(
    settings: &Settings,
    revision: Option<u32>,
    port: Port,
) -> ServerBuilder {
    let mut server = Server::builder(&settings.protocol(revision))
        .listen(port)
        .ticks_per_second(TICKS_PER_SECOND)
        .limits(settings.limits.clone())
        .own_events(settings.own_events)
        .cull_distance(CULL_DISTANCE)
        .linger(ticks(settings.linger_ticks))
        .resume_grace(ticks(settings.grace_ticks))
        .budget(settings.budget_bytes_per_second);
    if settings.is_listen_server {
        server = server.local_player(SERVER.to_string());
    }
    if settings.checks_logins {
        server = server.check_logins();
    }
    if settings.names_map {
        server = server.map("0");
    }
    if settings.near_wrap {
        server = server.start_near_wrap();
    }
    #[cfg(all(feature = "threads", not(target_arch = "wasm32")))]
    let server = server.threads(settings.threads);
    server
}
