//! Checks clients against a game's own data. It uses neither the library's index nor its encoder.

mod fault;
mod gap;
mod history;
mod state;
mod truth;

pub use fault::Fault;
pub(crate) use gap::Gap;
pub(crate) use state::digest;
pub use state::{Held, State};
pub(crate) use truth::{Sight, Truth};

use foldhash::HashMap;
use history::{History, Past};
use repnet::{ActorId, Tick};
use std::collections::hash_map::Entry;

/// How much older than the network's delay a state may be, for its client to be keeping up.
const SLACK_TICKS: u32 = 10;
/// How much older than the network's delay a state may be when it arrives. Whatever is sent again
/// is sent as of a newer tick, so this is ample.
const ARRIVAL_TICKS: usize = 16;

/// A state that was found right when it arrived. That spares the history from reaching back as far
/// as a client on a small budget can lag.
#[derive(Clone, Copy, Debug)]
struct Checked {
    digest: u64,
    row: u32,
    tick: u32,
    /// The last tick at which the server is known to have held this state too.
    current_until: u32,
    /// The last tick at which the client held the actor.
    seen: u32,
}

#[derive(Debug, Default)]
struct Watched {
    actors: HashMap<ActorId, Checked>,
    /// Passers-by in range, summed over the ticks, and how many of those it held at a fresh state.
    chances: u64,
    kept: u64,
}

#[derive(Debug)]
pub(crate) struct Verifier {
    history: History,
    clients: Vec<Watched>,
    allowed_ticks: u32,
    /// How many movers were held at each age.
    ages: Vec<u64>,
}

impl Verifier {
    /// `delay_ticks` is the network's latency and jitter.
    pub(crate) fn new(truth: &dyn Truth, clients: usize, delay_ticks: u32) -> Self {
        // The last state of a destroyed actor keeps its tick however often it is sent again.
        let kept_ticks = match truth.passers_by() {
            Some(_) => usize::MAX,
            None if truth.is_steady() => delay_ticks as usize + ARRIVAL_TICKS,
            None => 8 * (delay_ticks as usize + ARRIVAL_TICKS),
        };
        Self {
            history: History::new(truth.rows(), kept_ticks),
            clients: (0..clients).map(|_| Watched::default()).collect(),
            allowed_ticks: delay_ticks + SLACK_TICKS,
            ages: Vec::new(),
        }
    }

    /// Notes what the server held at the tick that it has just sent.
    pub(crate) fn record(&mut self, truth: &mut dyn Truth, tick: Tick) {
        self.history.begin(tick.get() as u32);
        truth.report(&mut |row, state| self.history.record(row, state.map(|of| of.digest())));
    }

    /// Checks that each state which a client holds is the server's at the tick that it names.
    pub(crate) fn check(
        &mut self,
        truth: &dyn Truth,
        client: usize,
        held: &[Held],
    ) -> Result<(), Fault> {
        let (history, actors) = (&self.history, &mut self.clients[client].actors);
        for &Held { actor, tick, state } in held {
            let unknown = || Fault::UnknownActor(client, actor);
            let named =
                tick.filter(|tick| tick.get() <= history.now().into()).ok_or_else(unknown)?;
            let (tick, digest, seen) = (named.get() as u32, state.digest(), history.now());
            let entry = actors.entry(actor);
            let (row, earlier) = match &entry {
                Entry::Occupied(entry) => (entry.get().row as usize, Some(*entry.get())),
                Entry::Vacant(_) => (truth.row(client, actor).ok_or_else(unknown)?, None),
            };
            let (past, mut current_until) = match earlier {
                Some(earlier) if earlier.seen == seen => return Err(unknown()),
                Some(earlier) if tick < earlier.tick => {
                    return Err(Fault::WentBack(client, actor, named));
                }
                Some(earlier) if tick == earlier.tick => {
                    (Past::Held(earlier.digest), earlier.current_until)
                }
                _ => (history.at(row, tick), tick),
            };
            // An actor's last state may be named for the tick in which it was destroyed.
            let past = if past == Past::Absent { history.at(row, tick.max(1) - 1) } else { past };
            match past {
                Past::Held(right) if right == digest => {}
                Past::Held(_) => return Err(Fault::WrongState(client, actor, named)),
                Past::Absent => return Err(unknown()),
                Past::Forgotten => return Err(Fault::TooLate(client, actor, named)),
            }
            if current_until == tick || current_until + 1 == seen {
                current_until = history.held_until(row, current_until).unwrap_or(current_until);
            }
            entry.insert_entry(Checked { digest, row: row as u32, tick, current_until, seen });
        }
        if actors.len() > held.len() {
            actors.retain(|_, checked| checked.seen == history.now());
        }
        Ok(())
    }

    /// Counts how old a client's movers are, and whether it holds the passers-by in its range.
    pub(crate) fn sample(&mut self, truth: &dyn Truth, client: usize) {
        let Watched { actors, chances, kept } = &mut self.clients[client];
        let is_in_range = |row: usize| truth.sight(client, row) == Sight::Must;
        let passers_by = truth.passers_by();
        for checked in actors.values().filter(|checked| truth.is_mover(checked.row as usize)) {
            let age = self.history.now() - checked.current_until;
            if self.ages.len() <= age as usize {
                self.ages.resize(age as usize + 1, 0);
            }
            self.ages[age as usize] += 1;
            let is_fresh = passers_by.is_some() && age <= self.allowed_ticks;
            *kept += u64::from(is_fresh && is_in_range(checked.row as usize));
        }
        *chances +=
            passers_by.into_iter().flatten().filter(|&&row| is_in_range(row)).count() as u64;
    }

    /// How far a client, as it was last checked, is from holding the `in_sight` actors that it must.
    pub(crate) fn gap(&self, truth: &dyn Truth, client: usize, in_sight: usize) -> Gap {
        let mut gap = Gap { missing: in_sight, ..Gap::default() };
        for &Checked { row, digest, .. } in self.clients[client].actors.values() {
            match truth.sight(client, row as usize) {
                Sight::Must => gap.missing -= 1,
                Sight::May => {}
                Sight::MustNot => gap.extra += 1,
            }
            let current = self.history.at(row as usize, self.history.now());
            gap.outdated += usize::from(current != Past::Held(digest) && current != Past::Absent);
        }
        gap
    }

    pub(crate) fn check_kept_up(&self) -> Result<(), Fault> {
        for (client, &Watched { chances, kept, .. }) in self.clients.iter().enumerate() {
            if kept * 100 < chances * 95 {
                let allowed_ticks = self.allowed_ticks;
                return Err(Fault::FellBehind { client, allowed_ticks, kept, chances });
            }
        }
        Ok(())
    }

    /// The 99th percentile of the sampled ages, unless no client held a mover.
    pub(crate) fn stale_p99_ticks(&self) -> Option<usize> {
        let (rank, mut count) = ((self.ages.iter().sum::<u64>() * 99).div_ceil(100), 0);
        self.ages.iter().position(|at_age| {
            count += at_age;
            count >= rank
        })
    }
}
