//! After the script: the network heals and all converges, then everything goes and no table keeps
//! a row.

use crate::levels::LEVELS;
use crate::model::SERVER;
use crate::run::Run;
use repnet::__private::TableEntries;
use repnet::transport::NetworkConditions;

/// Enough for a grace period, and for a backlog to pass at the smallest budget.
const PATIENCE_TICKS: usize = 3000;
const TICKS_BETWEEN_LOOKS: usize = 3;

impl Run {
    pub(crate) fn end(&mut self) {
        trace!("the network heals");
        let has_restarts = self.end_restarts();
        self.host.stall_ticks = 0;
        self.shared.steering.is_idle = true;
        self.shared.model.loans.is_idle = true;
        self.network.set(NetworkConditions::default()).unwrap();
        self.machines.iter_mut().for_each(|machine| machine.heal());
        self.tick_until("convergence", Self::has_converged);
        if has_restarts {
            self.restore_in_a_calm();
        }
        self.ask_in_a_calm();

        self.clear_up();
        if self.shared.settings.ends_in_barrage {
            trace!("the barrage begins");
            self.barrage();
            self.clear_up();
        }
        if self.shared.settings.ends_in_churn {
            trace!("the churn begins");
            self.churn();
            self.forget_accounts();
            self.clear_up();
        }

        trace!("everyone goes");
        self.tick(|run| run.server.shut_down());
        self.tick_until("clean-up", Self::is_empty);
    }

    fn clear_up(&mut self) {
        trace!("everything goes");
        self.shared.is_clearing_up = true;
        self.tick(Self::take_everything_away);
        self.tick_until("clean-up", |run| {
            run.has_converged()?;
            run.machines.iter().try_for_each(|machine| machine.is_empty(&run.shared.settings))
        });
    }

    pub(crate) fn tick_until(
        &mut self,
        check: &str,
        is_done: impl Fn(&Self) -> Result<(), String>,
    ) {
        let mut lack = String::new();
        for _ in 0..PATIENCE_TICKS / TICKS_BETWEEN_LOOKS {
            (0..TICKS_BETWEEN_LOOKS).for_each(|_| self.tick(|_| {}));
            match is_done(self) {
                Ok(()) => return,
                Err(text) => lack = text,
            }
        }
        panic!("{check}: {lack}");
    }

    pub(crate) fn has_converged(&self) -> Result<(), String> {
        let model = &self.shared.model;
        if self.host.loads_at.is_some() || !self.host.logins.is_empty() {
            return Err("the server has yet to load, or to answer a login".into());
        }
        if !self.shared.requests.are_all_over() {
            return Err("a request has no outcome".into());
        }
        if let Some(call) = self.shared.ledger.first_owed((SERVER, SERVER), 0, model) {
            return Err(format!("call {call} has not run on the server"));
        }
        for player in model.players.iter().filter(|player| player.machine != SERVER) {
            let is_running = self.machines.iter().any(|of| of.number == player.machine);
            if !is_running || !player.is_playing() {
                return Err(format!("{} neither plays nor has left", player.id));
            }
        }
        if let Some(player) = model.players.iter().find(|it| it.joined_map != Some(model.map)) {
            return Err(format!("the server's game has had no join of {} on this map", player.id));
        }
        self.levels_have_converged()?;
        self.machines.iter().try_for_each(|machine| {
            let converged = machine
                .has_converged(&self.shared)
                .and_then(|()| machine.is_at_rest(&self.shared, self.server.world()));
            converged.map_err(|lack| format!("on machine {}, {lack}", machine.number))
        })
    }

    /// Destroys what can be destroyed, and hides from each player all but its own controller.
    fn take_everything_away(&mut self) {
        self.unload_levels(&LEVELS);
        let (world, model) = (self.server.world_mut(), &mut self.shared.model);
        for key in model.present.clone() {
            let actor = &model.actors[key];
            if actor.is_destroyed {
                // It went with a player who left in this tick.
            } else if actor.is_players {
                let staying = model.players.iter_mut().filter(|of| !of.is_gone);
                for player in staying.filter(|of| of.controller != key) {
                    world.set_override(player.id, actor.id, false).unwrap();
                    player.overrides.insert(key, false);
                }
            } else {
                world.destroy(actor.id).unwrap();
                model.destroy(&[key]);
            }
        }
    }

    fn is_empty(&self) -> Result<(), String> {
        let counts = [
            ("clients running", self.machines.len()),
            ("connections", self.server.connection_count()),
            ("players with no leave event", self.shared.model.players.len()),
            ("actors with no removal event", self.host.announced.len()),
            ("actors", self.server.world().actor_count()),
            ("rows in the server's tables", self.server.table_entries()),
        ];
        let left = counts.into_iter().find(|&(_, count)| count > 0);
        left.map_or(Ok(()), |(what, count)| Err(format!("there are {count} {what}")))
    }
}
