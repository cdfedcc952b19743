//! Saving the server, and starting it again from a save: after a crash, or as planned.

use crate::dice::Dice;
use crate::fields;
use crate::host::Host;
use crate::levels::HostLevels;
use crate::loans::Hand;
use crate::model::{SERVER, Snapshot};
use crate::patches::NEWEST;
use crate::run::{Run, Shared, server_builder};
use crate::settings::{FAREWELL_TICKS, Settings};
use crate::tally::Outcome;
use repnet::__private::TestSettings;
use repnet::__private::netcore::secure::Entropy;
use repnet::security::ServerKey;
use std::collections::BTreeSet;

const UNIX_SECONDS: u64 = 1_800_000_000;
const KEPT_FILES: usize = 5;
/// Clients that retry keep a stopped server's count of connections above 0 for as long as they like.
const MOST_STOPPING_TICKS: u64 = 3 * FAREWELL_TICKS;
/// Long enough for the game to have set up its map and its levels.
const WATCHED_TICKS: u64 = 12;
/// A grace in which every client can notice a crash and resume.
const AMPLE_GRACE_TICKS: u64 = 75;
/// A budget that brings the largest controllers within that.
const AMPLE_BYTES_PER_SECOND: u32 = 20_000;

#[cfg(feature = "save")]
mod library {
    use repnet::{Server, ServerBuilder, save::Save};

    pub(super) fn save(server: &mut Server) -> Vec<u8> {
        server.save().unwrap().into_bytes()
    }

    pub(super) fn restore(server: ServerBuilder, file: &[u8], start: u64) -> Server {
        let server = server.restore(Save::from_bytes(file.to_vec()).unwrap(), start).build();
        let server = server.unwrap_or_else(|error| panic!("restore: {error}"));
        assert_eq!(server.restore_differences().next(), None, "restore: the game is the same");
        server
    }
}

#[cfg(not(feature = "save"))]
mod library {
    use repnet::{Server, ServerBuilder};

    pub(super) fn save(_: &mut Server) -> Vec<u8> {
        unreachable!("no seed saves")
    }

    pub(super) fn restore(_: ServerBuilder, _: &[u8], _: u64) -> Server {
        unreachable!("no seed saves")
    }
}

struct File {
    bytes: Vec<u8>,
    model: Snapshot,
    levels: HostLevels,
    was_restored: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    /// Nothing is saved, and nothing restarts.
    Off,
    Running,
    /// It will crash, and go back to the last file.
    Doomed {
        ticks_left: u64,
    },
    Stopping {
        ticks_left: u64,
    },
}

pub(crate) struct Restarts {
    /// Its own, so that a seed plays as it would without them until one draws near.
    dice: Dice,
    seed: u64,
    phase: Phase,
    /// The last to be made or restored is last.
    files: Vec<File>,
    /// The number of the last restore.
    start: u64,
}

impl Restarts {
    pub(crate) fn pick(seed: u64, settings: &Settings) -> Self {
        let mut dice = Dice::new(!seed);
        // With no grace nobody resumes, which needs fewer seeds.
        let is_on = dice.one_in(if settings.grace_ticks > 0 { 2 } else { 6 });
        let phase = if is_on && cfg!(feature = "save") { Phase::Running } else { Phase::Off };
        Self { dice, seed, phase, files: Vec::new(), start: 0 }
    }
}

impl Run {
    /// Called at many points of a tick.
    pub(crate) fn save_by_chance(&mut self) {
        if self.restarts.phase != Phase::Running || !self.restarts.dice.one_in(120) {
            return;
        }
        // The model sees a player off at its event, and the library a poll or two later.
        let mut gone = self.shared.model.players.iter().filter(|player| player.is_gone);
        if gone.all(|player| self.server.world().player(player.id).is_err()) {
            self.save();
        }
    }

    fn save(&mut self) {
        trace!("  saves");
        self.take_roll();
        let (bytes, model) = (library::save(&mut self.server), self.shared.model.save());
        let (files, levels) = (&mut self.restarts.files, self.host.levels.save(&self.shared.model));
        files.push(File { bytes, model, levels, was_restored: false });
        files.drain(..files.len().saturating_sub(KEPT_FILES));
        self.shared.tally.add(Outcome::Saved);
    }

    /// Called between two ticks.
    pub(crate) fn restart_by_chance(&mut self) {
        let Restarts { dice, phase, .. } = &mut self.restarts;
        let players = &self.shared.model.players;
        let has_players = players.iter().any(|it| it.machine != SERVER && it.is_playing());
        match phase {
            Phase::Off => {}
            // Less is learned while nobody plays.
            Phase::Running => match dice.below(if has_players { 250 } else { 1000 }) {
                0 => self.crash(),
                1 => self.stop(),
                2 | 3 => {
                    *phase = Phase::Doomed { ticks_left: dice.of([4, 10, 20, 40]) };
                    if self.restarts.files.is_empty() || self.restarts.dice.one_in(2) {
                        self.save();
                    }
                }
                _ => {}
            },
            Phase::Doomed { ticks_left: 0 } => self.crash(),
            Phase::Stopping { ticks_left }
                if *ticks_left == 0 || self.server.connection_count() == 0 =>
            {
                self.finish_stopping();
            }
            Phase::Doomed { ticks_left } | Phase::Stopping { ticks_left } => *ticks_left -= 1,
        }
    }

    /// Whether all that happens now will be undone.
    pub(crate) fn is_doomed(&self) -> bool {
        matches!(self.restarts.phase, Phase::Doomed { .. })
    }

    /// Returns whether the seed has had them.
    pub(crate) fn end_restarts(&mut self) -> bool {
        if let Phase::Stopping { .. } = self.restarts.phase {
            self.finish_stopping();
        }
        std::mem::replace(&mut self.restarts.phase, Phase::Off) != Phase::Off
    }

    fn stop(&mut self) {
        trace!("the server stops for a restart");
        self.server.stop_for_restart();
        self.restarts.phase = Phase::Stopping { ticks_left: MOST_STOPPING_TICKS };
        self.machines.iter_mut().for_each(|machine| machine.record.meet_stop());
        self.shared.is_stopping = true;
    }

    fn finish_stopping(&mut self) {
        self.save();
        let old = self.shared.model.revision;
        let revision = old.map(|_| self.restarts.dice.of([NEWEST - 1, NEWEST]));
        self.shared.tally.add(Outcome::RestartedAsPlanned);
        self.shared.tally.add_if(revision != old, Outcome::RestartedOnOtherRevision);
        self.restarts.phase = Phase::Running;
        self.restore(revision);
    }

    fn crash(&mut self) {
        let (Restarts { dice, phase, files, .. }, Shared { model, settings, tally, .. }) =
            (&mut self.restarts, &mut self.shared);
        let is_free = std::mem::replace(phase, Phase::Running) == Phase::Running;
        // No event tells a client's game that it is back on a map with no name.
        files.retain(|file| settings.names_map || file.model.map > 0 || model.last_map == 0);
        if files.is_empty() {
            return;
        }
        if is_free && files.len() > 1 && dice.one_in(3) {
            let older = files.remove(dice.below(files.len() - 1));
            files.push(older);
            tally.add(Outcome::RestoredOlderFile);
        }
        if dice.one_in(3) {
            *phase = Phase::Doomed { ticks_left: dice.of([1, 10, 30, 40, 60]) };
        }
        tally.add(Outcome::Crashed);
        self.restore(self.shared.model.revision);
    }

    /// Replaces the server with one from the last file.
    fn restore(&mut self, revision: Option<u32>) {
        let Restarts { dice, seed, files, start, .. } = &mut self.restarts;
        let Shared { model, ledger, requests, settings, tally, now, is_stopping, .. } =
            &mut self.shared;
        // A server that starts near the wrap has outrun a count.
        let is_count = *start < UNIX_SECONDS && !settings.near_wrap && !dice.one_in(3);
        *start = (*start + 1).max(if is_count { 0 } else { UNIX_SECONDS + now.as_secs() });
        let file = files.last_mut().expect("one was picked");
        tally.add_if(std::mem::replace(&mut file.was_restored, true), Outcome::RestoredFileAgain);

        let key = ServerKey::generate_with(&Entropy::seeded(*seed)).unwrap();
        let server = server_builder(settings, revision, self.port.clone());
        let server = server.key(key).insecure_seed(*seed ^ *start << 32);
        self.server = library::restore(server, &file.bytes, *start);
        let (old_tick, tick) = (model.tick, self.server.world().tick().get());
        trace!("the server is restored at tick {tick}, on map {}", file.model.map);
        model.restore(file.model.clone(), tick, revision);
        ledger.forget_server();
        requests.forget_process(SERVER);
        *is_stopping = false;
        self.machines.iter_mut().for_each(|machine| machine.lose_server(tick - old_tick));
        self.host = Host::default();
        self.host.levels = file.levels.clone();
        self.host.stall_ticks = dice.of([0, 0, 0, 3]);
        self.take_roll();
        self.check_world();
        if !self.shared.settings.names_map && self.shared.model.map == 0 {
            self.place_actors();
        }
    }

    /// Follows a `send`. Nothing that start-up code does to a restored world may last.
    pub(crate) fn check_set_up(&self) {
        let model = &self.shared.model;
        if !model.restores.is_empty() && model.tick - model.restored_at() <= WATCHED_TICKS {
            self.check_world();
        }
    }

    /// What clients are sent checks the rest, such as scopes, groups and viewers.
    fn check_world(&self) {
        let (world, model) = (self.server.world(), &self.shared.model);
        let real = BTreeSet::from_iter(world.actors().map(|actor| actor.id()));
        let plain = BTreeSet::from_iter(model.present.iter().map(|&key| model.actors[key].id));
        assert_eq!(real.symmetric_difference(&plain).next(), None, "restore: one end lacks this");
        assert_eq!(world.actor_count(), plain.len(), "restore: an actor has a twin");
        for &key in &model.present {
            let plain = &model.actors[key];
            let (id, real) = (plain.id, world.actor(plain.id).expect("it was just listed"));
            assert_eq!(fields::read(real), plain.values(&model.actors), "restore: {id} differs");
            assert_eq!(
                (real.is_replicated(), real.level(), real.get().map(Hand::mark)),
                (plain.is_in_play(), plain.level, model.loans.grip(key).map(|grip| grip.mark)),
                "restore: {id} differs"
            );
        }
        let real = BTreeSet::from_iter(world.players().map(|player| player.id()));
        assert_eq!(real, model.staying().map(|it| it.id).collect(), "restore: the players differ");
        let real = BTreeSet::from_iter(world.levels().map(repnet::Level::id));
        let plain = model.levels.loaded.values().map(|load| load.id);
        assert_eq!(real, plain.collect(), "restore: the levels differ");
        assert_eq!(world.map().unwrap_or("0"), model.map.to_string(), "restore: the map differs");
    }

    /// A timeout is nearly always a legal end. So once the network has healed the server crashes again:
    /// all who are in its save must resume, and one who joined since must hear that it cannot.
    pub(crate) fn restore_in_a_calm(&mut self) {
        let Settings { grace_ticks, budget_bytes_per_second: budget, .. } = self.shared.settings;
        let has_time = grace_ticks >= AMPLE_GRACE_TICKS
            && budget.is_none_or(|rate| rate >= AMPLE_BYTES_PER_SECOND);
        if !has_time || self.restarts.dice.one_in(3) {
            return;
        }
        let remote = |run: &Self| {
            let players = run.shared.model.staying().filter(|player| player.machine != SERVER);
            BTreeSet::from_iter(players.map(|player| (player.id, player.machine)))
        };
        self.shared.is_punctual = true;
        self.save();
        let saved = remote(self);
        self.add_machine();
        self.machines.iter_mut().for_each(|machine| machine.heal());
        self.tick_until("convergence", Self::has_converged);
        let late = remote(self).difference(&saved).next().expect("it was let in").0;

        self.restore(self.shared.model.revision);
        self.tick_until("resuming", Self::has_converged);
        assert_eq!(remote(self), saved, "resuming: not all who were saved are back");
        assert!(self.shared.model.turned_away.contains(&late), "resuming: {late} was not told");
        self.shared.tally.add(Outcome::RestoredInACalm);
    }
}
