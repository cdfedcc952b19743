use repnet_netcore::Tick;
use repnet_netcore::sorted::SortedMap;

/// The actors `A` that a client's steps have spawned or destroyed, until the server has run those ticks.
///
/// Nothing is freed meanwhile. An actor is only [hidden](Self::is_hidden) while it does not exist in
/// the tick being run, so a rerun finds the same one.
#[derive(Clone, Debug)]
pub struct Lifetimes<A>(SortedMap<A, Lifetime>);

#[derive(Clone, Copy, Debug, Default)]
struct Lifetime {
    spawn: Option<Spawn>,
    destroyed_at: Option<Tick>,
}

#[derive(Clone, Copy, Debug)]
enum Spawn {
    Made(Tick),
    /// A rerun has gone back before it, and has yet to make it again.
    Undone(Tick),
}

/// A prediction whose tick the server has run, with no word of the actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Settled {
    /// It was spawned here in this tick. The server did not spawn it, or has destroyed it since.
    Unmatched(Tick),
    /// It was destroyed here, and the server still has it.
    Survived,
}

impl Lifetime {
    fn is_pending(&self) -> bool {
        self.spawn.is_some() || self.destroyed_at.is_some()
    }

    fn is_hidden(&self) -> bool {
        matches!(self.spawn, Some(Spawn::Undone(_))) || self.destroyed_at.is_some()
    }
}

impl<A> Default for Lifetimes<A> {
    fn default() -> Self {
        Self(SortedMap::default())
    }
}

impl<A: Copy + Ord> Lifetimes<A> {
    /// How many actors wait for the server's word.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether none does.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Notes that a tick's step has spawned an actor.
    pub fn spawn(&mut self, actor: A, tick: Tick) {
        self.0.get_or_default(actor).spawn = Some(Spawn::Made(tick));
    }

    /// Notes that a tick's step has destroyed an actor.
    pub fn destroy(&mut self, actor: A, tick: Tick) {
        self.0.get_or_default(actor).destroyed_at = Some(tick);
    }

    /// Whether an actor was spawned here, and the server has yet to say so too.
    pub fn is_unconfirmed(&self, actor: A) -> bool {
        self.0.get(&actor).is_some_and(|lifetime| lifetime.spawn.is_some())
    }

    /// Whether an actor does not exist, as far as the steps have run.
    pub fn is_hidden(&self, actor: A) -> bool {
        self.0.get(&actor).is_some_and(Lifetime::is_hidden)
    }

    /// Undoes what the steps of this tick and later ones did. Call it before each step. It says of
    /// each actor that comes or goes whether it is hidden now.
    pub fn begin_tick(&mut self, tick: Tick, mut set_hidden: impl FnMut(A, bool)) {
        self.0.retain(|&actor, lifetime| {
            let was_hidden = lifetime.is_hidden();
            lifetime.destroyed_at.take_if(|at| *at >= tick);
            if let Some(Spawn::Made(at)) = lifetime.spawn
                && at >= tick
            {
                lifetime.spawn = Some(Spawn::Undone(at));
            }
            if lifetime.is_hidden() != was_hidden {
                set_hidden(actor, !was_hidden);
            }
            lifetime.is_pending()
        });
    }

    /// Notes that the server's spawn of an actor has come. It stays hidden if a later step destroyed it.
    pub fn confirm(&mut self, actor: A) {
        if let Some(Lifetime { destroyed_at: Some(at), .. }) = self.0.remove(&actor) {
            self.destroy(actor, at);
        }
    }

    /// Notes that an actor has gone, on the server's word.
    pub fn forget(&mut self, actor: A) {
        self.0.remove(&actor);
    }

    /// Takes the predictions that the server has answered by silence, now that all which it did up
    /// to `tick` is here.
    pub fn settle(&mut self, tick: Tick) -> Vec<(A, Settled)> {
        let mut settled = Vec::new();
        self.0.retain(|&actor, lifetime| {
            let outcome = match (lifetime.spawn, lifetime.destroyed_at) {
                (Some(Spawn::Made(at) | Spawn::Undone(at)), _) => {
                    (at <= tick).then_some(Settled::Unmatched(at))
                }
                (None, at) => (at <= Some(tick)).then_some(Settled::Survived),
            };
            settled.extend(outcome.map(|outcome| (actor, outcome)));
            outcome.is_none()
        });
        settled
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn begin(lifetimes: &mut Lifetimes<char>, tick: u64) -> Vec<(char, bool)> {
        let mut changes = Vec::new();
        lifetimes.begin_tick(Tick::new(tick), |actor, is_hidden| changes.push((actor, is_hidden)));
        changes
    }

    #[test]
    fn a_rerun_undoes_later_spawns_and_destroys() {
        let mut lifetimes = Lifetimes::default();
        lifetimes.spawn('r', Tick::new(5));
        lifetimes.destroy('c', Tick::new(7));
        assert_eq!(begin(&mut lifetimes, 8), []);
        assert_eq!(begin(&mut lifetimes, 6), [('c', false)]);
        assert_eq!(begin(&mut lifetimes, 5), [('r', true)]);
        lifetimes.spawn('r', Tick::new(5));
        assert_eq!((lifetimes.is_hidden('r'), lifetimes.len()), (false, 1));
    }

    #[test]
    fn each_prediction_is_settled_once_by_its_own_tick() {
        let mut lifetimes = Lifetimes::default();
        for rocket in ['a', 'b'] {
            lifetimes.spawn(rocket, Tick::new(5));
            lifetimes.destroy(rocket, Tick::new(7));
        }
        lifetimes.confirm('b');
        assert!(lifetimes.is_hidden('b') && !lifetimes.is_unconfirmed('b'));
        let settled = [4, 5, 7, 9].map(|tick| lifetimes.settle(Tick::new(tick)));
        let (a, b) = (('a', Settled::Unmatched(Tick::new(5))), ('b', Settled::Survived));
        assert_eq!(settled, [vec![], vec![a], vec![b], vec![]]);
    }
}
