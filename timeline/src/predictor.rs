use repnet_netcore::Tick;
use std::collections::VecDeque;

/// A client's own states, one for each tick that it has run ahead of the server.
///
/// A state is whatever one step changes: one actor, or a driver and a car. The step is passed to
/// each call, so it can borrow the inputs and the game's physics. States are compared exactly: if
/// the server's arrive quantized, end the step by quantizing, on both ends.
#[derive(Clone, Debug)]
#[doc(alias = "FSavedMove", alias = "rollback")]
pub struct Predictor<S> {
    /// Never empty. The last is that of `tick`.
    states: VecDeque<S>,
    /// Those that the last correction undid, whose memory its rerun uses.
    spare: Vec<S>,
    tick: Tick,
    /// The last tick that the server disagreed about.
    corrected: Tick,
    reach_ticks: u64,
}

impl<S: Clone + PartialEq> Predictor<S> {
    /// Starts from the server's state at a tick. It remembers `reach_ticks` states before the
    /// newest, and no call runs more steps than that.
    pub fn new(tick: Tick, state: S, reach_ticks: u32) -> Self {
        let reach_ticks = reach_ticks.max(1).into();
        Self {
            states: VecDeque::from([state]),
            spare: Vec::new(),
            tick,
            corrected: tick,
            reach_ticks,
        }
    }

    /// The tick of the newest state.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The newest state.
    pub fn state(&self) -> &S {
        self.states.back().expect("a predictor always has a state")
    }

    /// The state after a tick's step, if that is remembered.
    pub fn at(&self, tick: Tick) -> Option<&S> {
        let age = self.tick.get().checked_sub(tick.get())?;
        self.states.iter().nth_back(age.try_into().ok()?)
    }

    /// Runs the step for each tick after the newest, up to and including `to`.
    pub fn advance(&mut self, to: Tick, mut step: impl FnMut(&mut S, Tick)) {
        while let Some(tick) = self.open_next(to) {
            step(self.state_mut(), tick);
        }
    }

    /// Takes the server's state at a tick. If that is not what was predicted, it runs the later
    /// steps again from there, and returns what the newest state was before.
    ///
    /// A state that is older than the last disagreement is ignored.
    pub fn reconcile(
        &mut self,
        tick: Tick,
        actual: S,
        step: impl FnMut(&mut S, Tick),
    ) -> Option<S> {
        if self.at(tick) == Some(&actual) {
            return None;
        }
        let present = self.tick;
        let before = self.put_back(tick, actual)?;
        self.advance(present, step);
        Some(before)
    }

    pub(crate) fn state_mut(&mut self) -> &mut S {
        self.states.back_mut().expect("a predictor always has a state")
    }

    /// Moves one tick towards `to`, with a copy of the newest state for the caller to step.
    pub(crate) fn open_next(&mut self, to: Tick) -> Option<Tick> {
        if self.tick >= to {
            return None;
        }
        if to.since(self.tick) > self.reach_ticks {
            self.states.drain(..self.states.len() - 1);
            self.tick = to - self.reach_ticks;
        }
        let is_full = self.states.len() as u64 > self.reach_ticks;
        let next = match self.states.pop_front_if(|_| is_full).or_else(|| self.spare.pop()) {
            Some(mut old) => {
                old.clone_from(self.state());
                old
            }
            None => self.state().clone(),
        };
        self.states.push_back(next);
        self.tick = self.tick + 1;
        Some(self.tick)
    }

    /// The earliest tick that it can be put back to.
    pub(crate) fn earliest(&self) -> Tick {
        self.corrected.max(self.tick - (self.states.len() as u64 - 1))
    }

    /// Makes a state the newest, unless it is older than the last disagreement, and returns the one
    /// before.
    pub(crate) fn put_back(&mut self, tick: Tick, actual: S) -> Option<S> {
        if tick < self.corrected {
            return None;
        }
        let before = self.state().clone();
        let kept =
            self.at(tick).map_or(0, |_| self.states.len() - 1 - self.tick.since(tick) as usize);
        self.spare.clear();
        self.spare.extend(self.states.drain(kept..));
        self.states.push_back(actual);
        (self.tick, self.corrected) = (tick, tick);
        Some(before)
    }
}
