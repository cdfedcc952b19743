pub(super) mod binding;
mod convert;
mod levels;
pub(super) mod patch;
mod presenter;

use super::edits::Edits;
use super::state::{Map, State};
use super::{Replay, ReplayError};
use crate::{Protocol, World};
use presenter::{Presenter, TickToShow};
use repnet_netcore::Tick;
use std::fmt;
use std::io::{Read, Seek};
use std::time::Duration;

const MAX_SPEED: f64 = 1000.0;
/// A machine that cannot keep up with the speed must not fall further behind with every frame.
const MAX_GAP: Duration = Duration::from_secs(1);
/// A file chooses its own tick rate, and must not make one frame last for ever.
const MAX_TICKS_AT_ONCE: f64 = 65_536.0;
/// A clock that counts whole nanoseconds is a hair short of each tick.
const ROUNDING_TICKS: f64 = 1e-3;

/// Plays a [`Replay`] into a [`World`], which is that of a client with no player of its own.
///
/// In each frame, [`advance`](Self::advance) and then poll the world's events as usual. Like a
/// client, it waits after [`Event::LoadMap`](crate::Event::LoadMap) until the game has
/// [loaded](World::finish_loading) the map. It has each level that the server had, and waits
/// after [`Event::LoadLevel`](crate::Event::LoadLevel) likewise.
#[doc(alias = "DemoNetDriver", alias = "PlayReplay")]
pub struct Playback<R> {
    replay: Replay<R>,
    presenter: Presenter,
    /// The map that the game was last asked to load.
    map: Option<Map>,
    /// What the world shows, while the replay is somewhere else.
    shown: Option<State>,
    /// Whether the replay is just one tick past that.
    is_step: bool,
    speed: f64,
    is_paused: bool,
    last_advance: Option<Duration>,
    owed_ticks: f64,
}

impl<R: Read + Seek> Playback<R> {
    /// Starts at the replay's first tick. The protocol must have the name that was recorded, but
    /// its types may [differ](Self::differences).
    ///
    /// # Errors
    ///
    /// [`ReplayError::OtherGame`], or an error of [`seek`](Self::seek).
    pub fn new(protocol: &Protocol, mut replay: Replay<R>) -> Result<Self, ReplayError> {
        if replay.game() != protocol.0.game {
            let (recorded, playing) = (replay.game().into(), protocol.0.game.clone());
            return Err(ReplayError::OtherGame { recorded, playing });
        }
        replay.seek(replay.first_tick())?;
        let mut playback = Self {
            presenter: Presenter::new(protocol, &replay.description),
            replay,
            map: None,
            shown: Some(State::default()),
            is_step: true,
            speed: 1.0,
            is_paused: false,
            last_advance: None,
            owed_ticks: 0.0,
        };
        playback.catch_up().map(|_| playback)
    }

    /// Plays the ticks that are due. `now` is the time since any fixed moment. A gap of more than
    /// a second between two calls counts as one second, and one call plays at most 65,536 ticks.
    ///
    /// # Errors
    ///
    /// Those of [`Replay::step`], or [`ReplayError::Mismatch`].
    pub fn advance(&mut self, now: Duration) -> Result<(), ReplayError> {
        self.in_frame(|playback| playback.play_until(now))
    }

    fn in_frame<T>(&mut self, play: impl FnOnce(&mut Self) -> T) -> T {
        self.presenter.begin_frame();
        let played = play(self);
        self.presenter.end_frame();
        played
    }

    fn play_until(&mut self, now: Duration) -> Result<(), ReplayError> {
        self.presenter.world.tend_requests(now);
        let gap = now.saturating_sub(self.last_advance.replace(now).unwrap_or(now)).min(MAX_GAP);
        let was_waiting = self.is_waiting();
        if !self.catch_up()? || was_waiting || self.is_paused {
            return Ok(());
        }
        let due = gap.as_secs_f64() * self.speed * f64::from(self.replay.ticks_per_second());
        self.owed_ticks += due.min(MAX_TICKS_AT_ONCE);
        while self.owed_ticks >= 1.0 - ROUNDING_TICKS {
            let owed = std::mem::take(&mut self.owed_ticks);
            if self.play_tick()? {
                self.owed_ticks = owed - 1.0;
            }
        }
        if !self.is_finished() && !self.is_waiting() {
            self.presenter.set_share(self.owed_ticks.max(0.0));
        }
        Ok(())
    }

    /// Plays one tick, even while paused. Returns false if the world has not moved: the replay
    /// [is finished](Self::is_finished), or the game has a map or a level to load, or events to
    /// poll.
    ///
    /// # Errors
    ///
    /// Those of [`Replay::step`], or [`ReplayError::Mismatch`].
    pub fn step(&mut self) -> Result<bool, ReplayError> {
        self.presenter.world.send_notices();
        self.in_frame(Self::play_tick)
    }

    fn play_tick(&mut self) -> Result<bool, ReplayError> {
        if self.is_waiting() {
            return self.catch_up();
        } else if self.presenter.is_backed_up() || self.presenter.is_loading_level() {
            return Ok(false);
        }
        // A seek may come while the map loads, and has to know what the world holds.
        let shown = self.replay.next_changes_map()?.then(|| self.replay.loaded.state.clone());
        let has_stepped = self.replay.step();
        if self.replay.is_lost {
            (self.shown, self.is_step) = (Some(State::default()), false);
        }
        if !has_stepped? {
            return Ok(false);
        }
        (self.shown, self.is_step) = (shown, true);
        if self.is_waiting() { self.catch_up() } else { self.show(None).map(|()| true) }
    }

    /// Makes the world that of another tick, earlier or later. If that is on another map, the
    /// world follows once the game has loaded it.
    ///
    /// Actors come and go, and changes are flagged as initial. No call is played, and torn-off
    /// actors are dropped.
    ///
    /// # Errors
    ///
    /// Those of [`Replay::seek`], or [`ReplayError::Mismatch`].
    #[doc(alias = "GotoTimeInSeconds")]
    pub fn seek(&mut self, tick: Tick) -> Result<(), ReplayError> {
        let shown = Some(&mut self.shown).filter(|shown| shown.is_none());
        let sought = self.replay.seek_from(tick, shown);
        if !matches!(sought, Err(ReplayError::NoSuchTick { .. })) {
            (self.is_step, self.owed_ticks) = (false, 0.0);
        }
        self.in_frame(|playback| sought.and_then(|()| playback.catch_up().map(drop)))
    }

    /// Brings the world to where the replay stands, unless the game is not ready for that.
    fn catch_up(&mut self) -> Result<bool, ReplayError> {
        let map = &self.replay.loaded.state.map;
        if self.replay.is_lost {
            return Err(ReplayError::Lost);
        } else if self.map.as_ref() != Some(map) {
            self.map = Some(map.clone());
            self.presenter.begin_map(map);
        }
        if !self.presenter.is_loaded() || self.presenter.is_backed_up() {
            return Ok(false);
        }
        match self.shown.take() {
            Some(shown) => self.show(Some(&shown).filter(|_| !self.is_step)).map(|()| true),
            None => Ok(true),
        }
    }

    /// Shows the replay's last tick, or else how its state differs from the one `sought_from`.
    fn show(&mut self, sought_from: Option<&State>) -> Result<(), ReplayError> {
        self.presenter.set_tick(self.replay.tick());
        self.presenter.draw_newest();
        let (description, state) = (&self.replay.description, &self.replay.loaded.state);
        let differences = sought_from.map(|old| {
            self.presenter.clear_for_seek(old, state);
            Edits::between(old, state)
        });
        let edits = differences.as_ref().unwrap_or(&self.replay.loaded.edits);
        let shown = self.presenter.show(TickToShow {
            description,
            state,
            edits,
            is_seek: sought_from.is_some(),
        });
        // What the world holds is then unknown, so the next attempt replaces all of it.
        shown.inspect_err(|_| (self.shown, self.is_step) = (Some(State::default()), false))
    }
}

impl<R> Playback<R> {
    /// The world that it plays into.
    pub fn world(&self) -> &World {
        &self.presenter.world
    }

    /// That world, to poll.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.presenter.world
    }

    /// The file, for its length and whether it was cut short.
    pub fn replay(&self) -> &Replay<R> {
        &self.replay
    }

    /// Stops or starts the clock of [`advance`](Self::advance).
    pub fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
    }

    /// Whether that clock is stopped.
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// Sets how many seconds of the match pass in one second: from 0 to 1000, and 1 at first.
    ///
    /// # Errors
    ///
    /// [`ReplayError::InvalidSpeed`].
    pub fn set_speed(&mut self, speed: f64) -> Result<(), ReplayError> {
        if !(0.0..=MAX_SPEED).contains(&speed) {
            return Err(ReplayError::InvalidSpeed { speed });
        }
        self.speed = speed;
        Ok(())
    }

    /// That speed.
    pub fn speed(&self) -> f64 {
        self.speed
    }

    /// Whether the world is at the replay's last tick.
    pub fn is_finished(&self) -> bool {
        !self.is_waiting() && self.replay.tick() == self.replay.last_tick()
    }

    /// A sentence for each way in which the game's types differ from those that were recorded, and
    /// for what that has cost so far.
    pub fn differences(&self) -> impl Iterator<Item = &str> {
        self.presenter.notes.iter().map(String::as_str)
    }

    fn is_waiting(&self) -> bool {
        self.shown.is_some()
    }
}

impl<R> fmt::Debug for Playback<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut playback = f.debug_struct("Playback");
        playback.field("replay", &self.replay).field("world", self.world()).finish_non_exhaustive()
    }
}
