use repnet_netcore::Tick;
use std::collections::VecDeque;

/// One player's inputs on the server, waiting for their ticks.
///
/// Whatever a client claims about time, each tick gives out one input at most, and the buffer holds
/// no more than its window.
#[derive(Clone, Debug)]
pub struct InputBuffer<I> {
    /// In ascending order.
    inputs: VecDeque<(Tick, I)>,
    /// The first tick that has not been taken.
    next: Tick,
    window_ticks: u32,
}

impl<I> InputBuffer<I> {
    /// An empty buffer for the `window_ticks` ticks from `next` on. The window moves as ticks are
    /// taken.
    pub fn new(next: Tick, window_ticks: u32) -> Self {
        Self { inputs: VecDeque::new(), next, window_ticks }
    }

    /// Keeps an input in place of any other for its tick. Returns false, and drops it, if it is too
    /// late or too far ahead.
    pub fn offer(&mut self, tick: Tick, input: I) -> bool {
        if tick < self.next || tick.since(self.next) >= self.window_ticks.into() {
            return false;
        }
        match self.inputs.binary_search_by_key(&tick, |(at, _)| *at) {
            Ok(at) => self.inputs[at].1 = input,
            Err(at) => self.inputs.insert(at, (tick, input)),
        }
        true
    }

    /// The inputs that wait, earliest first.
    pub fn waiting(&self) -> impl Iterator<Item = (Tick, &I)> {
        self.inputs.iter().map(|(tick, input)| (*tick, input))
    }

    /// Takes a tick's input, or `None` if it is missing. From now on, inputs for this tick and
    /// earlier ones are too late.
    pub fn take(&mut self, tick: Tick) -> Option<I> {
        self.next = self.next.max(tick + 1);
        while self.inputs.pop_front_if(|(at, _)| *at < tick).is_some() {}
        self.inputs.pop_front_if(|(at, _)| *at == tick).map(|(_, input)| input)
    }
}
