use repnet_netcore::Tick;
use std::collections::VecDeque;

/// State of the game's own, such as a physics world, as it was after each predicted tick.
///
/// Around each step: restore what [`before`](Self::before) gives, if anything, and then save into
/// what [`after`](Self::after) gives. Old saves are given again to be overwritten, so their memory is reused.
#[derive(Clone, Debug, Default)]
pub struct Saves<S> {
    /// In ascending order. The game's state is that of the last.
    saves: VecDeque<(Tick, S)>,
    spare: Vec<S>,
}

impl<S: Default> Saves<S> {
    /// The state to put back before a tick's step. `None` if the game's is of the tick before
    /// already, or if that was never saved.
    pub fn before(&mut self, tick: Tick) -> Option<&S> {
        let kept = self.saves.partition_point(|(at, _)| *at < tick);
        let goes_back = kept < self.saves.len();
        self.spare.extend(self.saves.drain(kept..).map(|(_, state)| state));
        self.saves.back().filter(|(at, _)| goes_back && *at + 1 == tick).map(|(_, state)| state)
    }

    /// Where to save the state after a tick's step. Those before `earliest` will not be needed again.
    pub fn after(&mut self, tick: Tick, earliest: Tick) -> &mut S {
        while let Some((_, state)) = self.saves.pop_front_if(|(at, _)| *at < earliest) {
            self.spare.push(state);
        }
        let state = self.spare.pop().unwrap_or_default();
        &mut self.saves.push_back_mut((tick, state)).1
    }

    /// Frees what a longer lead has left, once a frame's steps are done.
    pub fn trim(&mut self) {
        self.spare.truncate(self.saves.len());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rerun_restores_and_only_what_was_saved() {
        let mut saves = Saves::<u64>::default();
        let restored = [5, 6, 7, 8, 7, 8, 9, 6, 7].map(|tick| {
            let restored = saves.before(Tick::new(tick)).copied();
            *saves.after(Tick::new(tick), Tick::new(tick - 2)) = tick * 10;
            restored
        });
        assert_eq!(restored, [None, None, None, None, Some(60), None, None, None, None]);
    }
}
