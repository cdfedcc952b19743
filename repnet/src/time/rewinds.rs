//! What the authority knows of its players' screens, and its counts of what it could not give them.

use super::marks::Trail;
use crate::{Limits, PlayerStats, Warning};
use foldhash::HashMap;
use repnet_netcore::{ActorId, ConnectionSlot, PlayerId, Tick};
use repnet_timeline::{Moment, Rewind, Screen, TickRate};
use std::cell::{Cell, RefCell};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

/// One connection's. Its peer fills it, on any thread, and the world reads it between two sends.
#[derive(Debug)]
pub(crate) struct SharedScreen(Mutex<Screen<ActorId>>);

impl SharedScreen {
    pub(crate) fn lock(&self) -> MutexGuard<'_, Screen<ActorId>> {
        self.0.lock().expect("nothing panics while it has a screen")
    }
}

/// The game rewinds through a shared reference, so what that counts is in cells.
#[derive(Default)]
pub(crate) struct Rewinds {
    /// By slot.
    screens: Vec<Weak<SharedScreen>>,
    players: RefCell<HashMap<PlayerId, PlayerStats>>,
    total: Cell<PlayerStats>,
    alarm: Cell<Alarm>,
}

#[derive(Clone, Copy, Default)]
enum Alarm {
    #[default]
    Armed,
    Raised {
        player: Option<PlayerId>,
        needed_ticks: f64,
    },
    Told,
}

impl Rewinds {
    /// The screen of a new connection, which lasts for as long as the caller keeps it.
    pub(crate) fn open_screen(
        &mut self,
        slot: ConnectionSlot,
        rate: TickRate,
        limits: &Limits,
    ) -> Arc<SharedScreen> {
        let screen = Screen::new(rate, limits.rewind, limits.extrapolation);
        let screen = Arc::new(SharedScreen(Mutex::new(screen)));
        self.screens.resize_with(self.screens.len().max(slot.row() + 1), Weak::new);
        self.screens[slot.row()] = Arc::downgrade(&screen);
        screen
    }

    /// Where a connection's client drew an actor. `None` if it has no screen.
    pub(crate) fn on_screen(
        &self,
        slot: ConnectionSlot,
        (actor, trail): (ActorId, &Trail),
        render_time: Moment,
        present: Tick,
    ) -> Option<Rewind> {
        let screen = self.screens.get(slot.row())?.upgrade()?;
        Some(screen.lock().rewind(actor, trail, render_time, present))
    }

    pub(crate) fn count_rewind(&self, player: PlayerId, rewind: &Rewind, present: Tick) {
        self.count(player, |stats| {
            stats.rewinds += 1;
            stats.clamped_rewinds += u64::from(rewind.is_clamped());
        });
        if rewind.is_clamped() {
            self.raise_alarm(Some(player), rewind.wanted(), present);
        }
    }

    /// A player has missed nothing until its first input has come.
    pub(super) fn count_step(&mut self, player: PlayerId, has_input: bool) {
        if has_input {
            self.count(player, |stats| stats.inputs += 1);
        } else if self.stats_of(player).inputs > 0 {
            self.count(player, |stats| stats.missed_inputs += 1);
        }
    }

    /// Notes that the game has asked for a moment from before the limit.
    pub(crate) fn raise_alarm(&self, player: Option<PlayerId>, wanted: Moment, present: Tick) {
        if let Alarm::Armed = self.alarm.get() {
            self.alarm.set(Alarm::Raised { player, needed_ticks: -wanted.since(present) });
        }
    }

    /// Gives the warning once, for the first rewind that was cut short.
    pub(crate) fn take_warning(&self, rate: TickRate, limit: Duration) -> Option<Warning> {
        let Alarm::Raised { player, needed_ticks } = self.alarm.get() else { return None };
        self.alarm.set(Alarm::Told);
        let needed_ms = (1000.0 * needed_ticks / f64::from(rate.per_second())).ceil();
        Some(Warning::RewindClamped {
            player,
            needed: Duration::from_millis(needed_ms as u64),
            limit,
        })
    }

    pub(crate) fn stats_of(&self, player: PlayerId) -> PlayerStats {
        self.players.borrow().get(&player).copied().unwrap_or_default()
    }

    pub(crate) fn total(&self) -> PlayerStats {
        self.total.get()
    }

    /// Forgets the players that have left.
    pub(crate) fn trim(&self, mut is_here: impl FnMut(PlayerId) -> bool) {
        let mut players = self.players.borrow_mut();
        players.retain(|&player, _| is_here(player));
        let room = 4 * players.len();
        players.shrink_to(room);
    }

    fn count(&self, player: PlayerId, add: impl Fn(&mut PlayerStats)) {
        add(self.players.borrow_mut().entry(player).or_default());
        let mut total = self.total.get();
        add(&mut total);
        self.total.set(total);
    }
}
