//! The loop that times a game and verifies it.

mod machines;
mod outcome;
mod settings;
mod wires;

pub use outcome::{Outcome, Samples};
pub use settings::{Network, Settings, Wire};

use crate::verify::{Gap, Verifier};
use crate::{Fault, Game, Held, Rules};
use machines::{Cost, Machines};
use repnet::replay::ReplayError;
use repnet::{Error, LeaveReason, Server};
use std::time::Duration;

/// How long the clients may go without getting any nearer to their goal, in virtual time.
const PATIENCE: Duration = Duration::from_secs(60);
/// More than a client is ahead of the server by, besides the network's delay.
const INPUT_LEAD: Duration = Duration::from_secs(1);

type Tamper = Box<dyn FnMut(usize, &mut Vec<Held>)>;

/// A game, its server and its clients.
pub struct Run {
    game: Box<dyn Game>,
    settings: Settings,
    machines: Machines,
    verifier: Verifier,
    tamper: Option<Tamper>,
    held: Vec<Held>,
    pace: Option<Box<dyn FnMut() -> bool>>,
    is_stopped: bool,
}

impl Run {
    /// Opens the transports. Nothing is sent yet.
    pub fn new(game: Box<dyn Game>, settings: Settings) -> Result<Self, Error> {
        let machines = Machines::new(&*game, &settings)?;
        let delay_ticks = settings.network.delay().as_nanos().div_ceil(machines.period.as_nanos());
        let verifier = Verifier::new(&*game, game.clients(), delay_ticks as u32);
        let (tamper, held, pace) = (None, Vec::new(), None);
        Ok(Self { game, settings, machines, verifier, tamper, held, pace, is_stopped: false })
    }

    /// Its server.
    pub fn server_mut(&mut self) -> &mut Server {
        &mut self.machines.server
    }

    /// Calls `wait` before each tick, up to the last measured one. Once that returns false, the run
    /// hurries to its end.
    pub fn pace(self, wait: impl FnMut() -> bool + 'static) -> Self {
        Self { pace: Some(Box::new(wait)), ..self }
    }

    /// For tests of the verifier: changes what it finds on each client in each tick.
    pub fn tamper(self, tamper: impl FnMut(usize, &mut Vec<Held>) + 'static) -> Self {
        Self { tamper: Some(Box::new(tamper)), ..self }
    }

    /// Runs to the end or to the first fault, and calls `played` after each measured tick.
    pub fn play(mut self, mut played: impl FnMut()) -> Outcome {
        let mut outcome = Outcome::default();
        outcome.fault = self.play_phases(&mut outcome, &mut played).err();
        outcome.stale_p99_ticks = self.verifier.stale_p99_ticks();
        let recording = Some(self.machines.server.stop_recording());
        outcome.recording = recording.filter(|of| !matches!(of, Err(ReplayError::NotRecording)));
        outcome
    }

    fn play_phases(
        &mut self,
        outcome: &mut Outcome,
        played: &mut dyn FnMut(),
    ) -> Result<(), Fault> {
        self.join()?;
        outcome.first_tick = Some(self.tick(false)?.server);
        self.settle()?;
        for _ in 0..self.settings.warm_up_ticks {
            self.tick(true)?;
        }
        self.measure(outcome, played)?;

        outcome.clients_current = self.count_current(&self.count_in_sight());
        self.settle()?;
        self.check_for_strangers()?;
        match self.settings.budget_bytes_per_second {
            None => self.verifier.check_kept_up(),
            Some(_) => Ok(()),
        }
    }

    /// Connects every client, and then spawns the game's actors and hands out the pawns.
    fn join(&mut self) -> Result<(), Fault> {
        let machines = &mut self.machines;
        let players = |of: &Machines| {
            Vec::from_iter(of.remotes.iter().map(|remote| remote.client.world().local_player()))
        };
        while let Some(waiting) = players(machines).iter().position(Option::is_none) {
            if machines.now > PATIENCE {
                return Err(Fault::Dropped(waiting, LeaveReason::TimedOut));
            }
            machines.tick(&mut *self.game, false)?;
        }
        self.game.spawn(machines.server.world_mut())?;
        for (client, player) in players(machines).into_iter().flatten().enumerate() {
            self.game.seat(machines.server.world_mut(), client, player)?;
        }
        Ok(())
    }

    fn tick(&mut self, is_playing: bool) -> Result<Cost, Fault> {
        self.is_stopped |= self.pace.take_if(|wait| !wait()).is_some();
        if is_playing {
            self.game.step();
        }
        let tick = self.machines.server.world().tick();
        let cost = self.machines.tick(&mut *self.game, is_playing)?;
        self.game.observe(self.machines.server.world());
        self.verifier.record(&mut *self.game, tick);
        for (client, remote) in self.machines.remotes.iter().enumerate() {
            self.held.clear();
            self.game.read(remote.client.world(), &mut self.held);
            if let Some(tamper) = &mut self.tamper {
                tamper(client, &mut self.held);
            }
            self.verifier.check(&*self.game, client, &self.held)?;
        }
        Ok(cost)
    }

    fn measure(&mut self, outcome: &mut Outcome, played: &mut dyn FnMut()) -> Result<(), Fault> {
        let (clients, ticks, before) =
            (self.game.clients(), self.settings.ticks, self.machines.bytes());
        if self.settings.is_profiled {
            // It may be on already, and must count from here.
            [false, true].into_iter().for_each(|is_on| self.machines.set_profiling(is_on));
        }
        for _ in 0..ticks {
            let cost = self.tick(true)?;
            outcome.server.0.push(cost.server);
            outcome.client.0.extend(cost.all_clients.checked_div(clients as u32));
            (0..clients).for_each(|client| self.verifier.sample(&*self.game, client));
            played();
            if self.is_stopped {
                break;
            }
        }
        let ticks = outcome.server.0.len();
        (self.pace, outcome.stopped_after_ticks) = (None, self.is_stopped.then_some(ticks));
        outcome.profiles = self.machines.profiles().filter(|_| self.settings.is_profiled);
        let after = self.machines.bytes();
        let mean = |way: usize| (after[way] - before[way]) as f64 / (clients * ticks) as f64;
        [outcome.bytes_down, outcome.bytes_up] = [0, 1].map(|way| Some(mean(way)));
        Ok(())
    }

    fn count_in_sight(&self) -> Vec<usize> {
        (0..self.game.clients()).map(|client| self.game.count_in_sight(client)).collect()
    }

    fn count_current(&self, in_sight: &[usize]) -> usize {
        let gap = |client: usize| self.verifier.gap(&*self.game, client, in_sight[client]);
        let is_current =
            |gap: &Gap| gap.missing + gap.outdated == 0 && (gap.extra == 0 || self.game.lingers());
        (0..in_sight.len()).map(gap).filter(is_current).count()
    }

    /// Lets the world stand still until every client is exact, for as long as they get nearer.
    fn settle(&mut self) -> Result<(), Fault> {
        // Inputs that are on their way still move pawns.
        if self.game.rules() == Rules::Timed {
            let still = self.machines.now + INPUT_LEAD + 2 * self.settings.network.delay();
            while self.machines.now < still {
                self.tick(false)?;
            }
        }
        let in_sight = self.count_in_sight();
        let (mut nearest, mut deadline) = (usize::MAX, Duration::ZERO);
        loop {
            self.tick(false)?;
            let gaps = (0..in_sight.len()).map(|client| self.gap(client, in_sight[client]));
            let gaps = gaps.collect::<Result<Vec<_>, _>>()?;
            let Some(client) = gaps.iter().position(|gap| gap.total() > 0) else { return Ok(()) };
            let distance = gaps.iter().map(|gap| gap.total()).sum();
            if distance < nearest {
                (nearest, deadline) = (distance, self.machines.now + PATIENCE);
            } else if self.machines.now > deadline {
                return Err(Fault::Unsettled { client, gap: gaps[client] });
            }
        }
    }

    fn gap(&self, client: usize, in_sight: usize) -> Result<Gap, Fault> {
        let (made, heard) =
            (self.machines.remotes[client].bot.shots, self.game.shots_in_order(client));
        let calls = heard.and_then(|heard| made.checked_sub(heard));
        let calls = calls.ok_or(Fault::CallsOutOfOrder(client))? as usize;
        let gap = self.verifier.gap(&*self.game, client, in_sight);
        let mispredicted =
            self.game.mispredicted(client, self.machines.remotes[client].client.world());
        Ok(Gap { calls, outdated: gap.outdated + mispredicted, ..gap })
    }

    /// The checks of each tick go by the game's components, and would miss an actor that has none.
    fn check_for_strangers(&mut self) -> Result<(), Fault> {
        for (client, remote) in self.machines.remotes.iter().enumerate() {
            let world = remote.client.world();
            self.held.clear();
            self.game.read(world, &mut self.held);
            self.held.sort_unstable_by_key(|held| held.actor);
            let stranger = world.actors().find(|actor| {
                let is_own = actor.is_player_controller() && actor.player() == world.local_player();
                let is_games = self.held.binary_search_by_key(&actor.id(), |of| of.actor).is_ok();
                !(is_own || is_games || actor.is_player_state())
            });
            if let Some(stranger) = stranger {
                return Err(Fault::UnknownActor(client, stranger.id()));
            }
        }
        Ok(())
    }
}
