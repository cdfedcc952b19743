/// Each actor's state in one tick, in the order of the actors.
///
/// A rerun copies one for each tick. A map would allocate for every actor then, and this does not.
#[derive(Debug, PartialEq)]
pub(super) struct States<A, S> {
    actors: Vec<A>,
    states: Vec<S>,
}

impl<A, S> Default for States<A, S> {
    fn default() -> Self {
        Self { actors: Vec::new(), states: Vec::new() }
    }
}

impl<A: Clone, S: Clone> Clone for States<A, S> {
    fn clone(&self) -> Self {
        Self { actors: self.actors.clone(), states: self.states.clone() }
    }

    fn clone_from(&mut self, source: &Self) {
        self.actors.clone_from(&source.actors);
        self.states.clone_from(&source.states);
    }
}

impl<A: Copy + Ord, S: Default> States<A, S> {
    pub(super) fn actors(&self) -> &[A] {
        &self.actors
    }

    pub(super) fn get(&self, actor: &A) -> Option<&S> {
        Some(&self.states[self.actors.binary_search(actor).ok()?])
    }

    pub(super) fn get_or_default(&mut self, actor: A) -> &mut S {
        let at = self.actors.binary_search(&actor).unwrap_or_else(|at| {
            self.actors.insert(at, actor);
            self.states.insert(at, S::default());
            at
        });
        &mut self.states[at]
    }

    pub(super) fn retain(&mut self, mut keep: impl FnMut(A, &mut S) -> bool) {
        let mut kept = 0;
        for at in 0..self.actors.len() {
            if keep(self.actors[at], &mut self.states[at]) {
                self.actors.swap(kept, at);
                self.states.swap(kept, at);
                kept += 1;
            }
        }
        self.actors.truncate(kept);
        self.states.truncate(kept);
    }

    pub(super) fn into_pairs(self) -> impl Iterator<Item = (A, S)> {
        self.actors.into_iter().zip(self.states)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Predictor;
    use repnet_netcore::Tick;
    use std::collections::BTreeSet;

    #[test]
    fn actors_stay_in_order_and_with_their_states() {
        let mut states = States::<u8, u8>::default();
        [5, 1, 3, 4, 1].into_iter().for_each(|actor| *states.get_or_default(actor) += actor);
        states.retain(|actor, _| actor != 3);
        assert_eq!((states.get(&3), states.get(&4)), (None, Some(&4)));
        assert_eq!(Vec::from_iter(states.into_pairs()), [(1, 2), (4, 4), (5, 5)]);
    }

    #[test]
    fn a_rerun_uses_the_memory_of_the_ticks_that_it_replaces() {
        // A clone would have no room to spare.
        let mut start = States::<u8, Vec<u8>>::default();
        start.get_or_default(7).push(0);
        let mut predictor = Predictor::new(Tick::new(0), start.clone(), 100);
        predictor.advance(Tick::new(25), |states, _| states.get_or_default(7).reserve_exact(99));

        start.get_or_default(7)[0] = 1;
        let mut seen = BTreeSet::new();
        predictor.reconcile(Tick::new(1), start, |states, _| {
            let state = states.get_or_default(7);
            seen.insert((state[0], state.capacity() >= 100));
        });
        assert_eq!(seen, BTreeSet::from([(1, true)]));
    }
}
