//! Two trials of a game that has been played in and then emptied, on a sound network. Each needs
//! that quiet for its bound to be fair.

use crate::game::{Body, EFFECTS};
use crate::model::SERVER;
use crate::run::Run;
use crate::settings::ticks;
use crate::tally::Outcome;

const BARRAGE_TICKS: usize = 40;
const ROCKETS_PER_TICK: usize = 8;
/// At this rate live actors are owed 40 B in each tick, which is more than a pawn's update.
const LEAST_BYTES_PER_SECOND: u32 = 4000;
/// Enough to pay back an overshoot by a few datagrams.
const OLDEST_PAWN_TICKS: u64 = 20;

const ACTORS_PER_ROUND: usize = 60;
/// Enough for whatever is kept for a while, such as baselines, to be let go.
const QUIET_TICKS: usize = 40;
const WARM_ROUNDS: usize = 3;
/// Each connection has buffers that fill up slowly, so many take longer to level off.
const MOST_ROUNDS: usize = 12;
/// A table can double at any time, but not by this much for each actor in round after round.
const MOST_BYTES_PER_ACTOR: i64 = 100;

impl Run {
    /// Rockets take more than the whole budget, and a player's own pawn must go on moving.
    pub(crate) fn barrage(&mut self) -> Option<()> {
        let player = self.shared.model.staying().find(|player| player.machine != SERVER)?;
        let (id, controller, number) = (player.id, player.controller, player.machine);
        let (key, pawn) = self.spawn_everywhere();
        self.server.world_mut().possess(id, pawn).unwrap();
        self.shared.model.possess(controller, key);
        self.tick_until("convergence", Self::has_converged);

        let mut fair_since = self.shared.model.tick;
        for health in 1..=BARRAGE_TICKS as u16 {
            self.shared.model.player(id)?;
            self.tick(|run| {
                run.shared.model.edit(key).body.as_mut().expect("it was spawned so").health =
                    health;
                _ = run
                    .server
                    .world_mut()
                    .get_mut::<Body>(pawn)
                    .map(|mut body| body.health = health);
                (0..ROCKETS_PER_TICK).for_each(|_| run.fire_rocket());
            });
            let now = self.shared.model.tick;
            // Congestion control may not have recovered from the script's faults.
            if self.server.link_stats(id)?.rate_bytes_per_second? < LEAST_BYTES_PER_SECOND {
                fair_since = now;
            }
            let machine = self.machines.iter().find(|machine| machine.number == number)?;
            let held = machine.world().actor(pawn).ok()?.state_tick()?.get();
            let age = now - held.max(fair_since);
            assert!(age <= OLDEST_PAWN_TICKS, "starvation: the pawn of {id} is {age} ticks old");
            self.shared.tally.add_if(now - fair_since > OLDEST_PAWN_TICKS, Outcome::PawnUnderFire);
        }
        Some(())
    }

    /// Round after round of actors come and go, each with a mix of components of its own, and the
    /// heap of the server and its clients must level off. The model sits this out, as it only grows.
    pub(crate) fn churn(&mut self) {
        (0..WARM_ROUNDS).for_each(|_| _ = self.churn_round());
        let mut growth = Vec::new();
        let levels_off = (0..MOST_ROUNDS).any(|_| {
            let bytes = self.churn_round();
            growth.push(bytes);
            bytes < MOST_BYTES_PER_ACTOR * ACTORS_PER_ROUND as i64
        });
        assert!(levels_off, "memory: rounds of actors that came and went left {growth:?} B behind");
        self.shared.tally.add(Outcome::Churned);
    }

    /// Returns by how many bytes the heap grew.
    fn churn_round(&mut self) -> i64 {
        let (mut growth, mut last) = (0, None);
        for tick in 0..ACTORS_PER_ROUND + QUIET_TICKS {
            let heap = allocation_counter::measure(|| {
                let (now, dice) = (self.shared.now, &mut self.shared.dice);
                self.server.receive(now).unwrap();
                let world = self.server.world_mut();
                last.take().into_iter().for_each(|actor| world.destroy(actor).unwrap());
                if tick < ACTORS_PER_ROUND {
                    let mut actor = world.spawn_everywhere(Body::default()).unwrap();
                    (0..6).for_each(|_| EFFECTS[dice.below(EFFECTS.len())](&mut actor));
                    last = Some(actor.id());
                }
                while world.poll_event().is_some() {}
                self.server.send(now).unwrap();
                self.machines.iter_mut().for_each(|machine| machine.tick_blindly(now));
            });
            growth += heap.bytes_current;
            self.shared.model.tick += 1;
            self.shared.now += ticks(1);
        }
        growth
    }
}
