//! The ties that the game has made and undone in this tick, until the source is told.

use crate::Error;
use crate::store::Actors;
use repnet_netcore::memory::Trim;
use repnet_netcore::{ActorId, ActorIndex};
use repnet_reppropagate::{MAX_TIED_ACTORS, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TieStep {
    ForThisTick,
    Keep,
    Untie,
}

#[derive(Debug, Default)]
pub(crate) struct TieSteps {
    /// Each with how many of `members` are its own.
    steps: Vec<(TieStep, usize)>,
    /// By id, since a row can be given to another actor within a tick.
    members: Vec<ActorId>,
    rows: Vec<ActorIndex>,
}

impl TieSteps {
    /// Adds nothing if it fails.
    pub(crate) fn push(
        &mut self,
        actors: &Actors,
        step: TieStep,
        members: impl Iterator<Item = ActorId>,
    ) -> Result<(), Error> {
        let (start, named) = (self.members.len(), members.size_hint().0);
        self.members.extend(members.take(MAX_TIED_ACTORS + 1));
        let members = &self.members[start..];
        let missing = members.iter().find(|&&id| actors.find(id).is_none());
        let refusal = match missing.filter(|_| step != TieStep::Untie) {
            _ if members.len() > MAX_TIED_ACTORS => {
                let (actual, limit) = (named.max(members.len()), MAX_TIED_ACTORS);
                Error::OverLimit { what: "the count of actors in one tie", actual, limit }
            }
            Some(&missing) => Error::NoSuchActor(missing),
            None => {
                self.steps.push((step, members.len()));
                return Ok(());
            }
        };
        self.members.truncate(start);
        Err(refusal)
    }

    #[cfg(feature = "save")]
    pub(crate) fn steps(&self) -> impl Iterator<Item = (TieStep, &[ActorId])> {
        let mut members = &self.members[..];
        self.steps
            .iter()
            .filter_map(move |&(step, count)| Some((step, members.split_off(..count)?)))
    }

    /// Takes back the steps, from the one at `first` on, whose members are `unwanted`.
    #[cfg(feature = "save")]
    pub(crate) fn cancel_from(&mut self, first: usize, unwanted: impl Fn(&[ActorId]) -> bool) {
        let old = std::mem::take(self);
        for (place, (step, members)) in old.steps().enumerate() {
            if place < first || !unwanted(members) {
                self.steps.push((step, members.len()));
                self.members.extend(members);
            }
        }
    }

    pub(super) fn len(&self) -> usize {
        self.members.len()
    }

    /// Those that do not replicate are left out.
    #[inline]
    pub(super) fn drain_into(&mut self, source: &mut Source, actors: &Actors) {
        let mut members = self.members.drain(..);
        for (step, count) in self.steps.drain(..) {
            let rows = members.by_ref().take(count).filter_map(|id| actors.find(id));
            self.rows.clear();
            self.rows.extend(rows.filter(|&row| actors[row].life().is_replicated()));
            match step {
                TieStep::ForThisTick => source.tie(&self.rows),
                TieStep::Keep => source.keep_tied(&self.rows),
                TieStep::Untie => source.untie(&self.rows),
            }
        }
    }

    pub(super) fn trim(&mut self, trim: Trim) {
        trim.vec(&mut self.steps);
        trim.vec(&mut self.members);
    }
}
