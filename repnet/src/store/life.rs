//! An actor's life, as this machine's game sees it.
//!
//! ```text
//!             Spawn            Reveal                  TearOff               Close
//!  Vacant ──────────► Arriving ─────► Replicated ───────────► TearingOff ─────────► Unreplicated
//!    ▲                 │  │  │          ▲    │  │                 │                    ▲    │
//!    │                 │  │  │   Reveal │    │  └───Destroy───┐   │ Destroy            │    │
//!    │                 │  │  │          │    ▼ GoStale        ▼   ▼                    │    │
//!    │                 │  │  └─GoStale► Stale ───Destroy───► Going, or StaleGoing      │    │
//!    │                 │  └─────────────────────────────────────┼───RevealLocal────────┘    │
//!    │                 │                                        │ Close                     │
//!    └──────Free───────┴─────────────────────────────────────  Ended ◄───────Destroy────────┘
//! ```
//!
//! The authority closes at the end of the tick, once every connection has been told. A client has
//! nobody to tell, and closes as the game polls the removal. There `Part` takes a replicated actor
//! to `Parting` for a while, and `Reveal` brings it back for its removal.

/// From `Replicated` to `Unreplicated` an actor is *live*: the game can find and change it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Life {
    /// The row holds no actor.
    Vacant,
    /// The game has yet to be shown it.
    Arriving,
    Replicated,
    /// A client's copy of a placed actor that the server is not updating.
    Stale,
    /// It replicates for the last time in this tick.
    TearingOff,
    /// Server-only, local or torn off.
    Unreplicated,
    /// A client's copy that is out of sight ahead of its removal: a tied change or the render time has
    /// taken it away and its calls are still on their way, or a step has and the server has yet to agree.
    Parting,
    /// Destroyed, and its last state and calls may still be on their way.
    Going,
    /// The same, of a copy that was stale, which it still reads as.
    StaleGoing,
    /// Destroyed. The row is kept for the events that name it.
    Ended,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transition {
    Spawn,
    Reveal,
    RevealLocal,
    GoStale,
    Part,
    TearOff,
    Destroy,
    Close,
    Free,
}

impl Life {
    /// `None` if the diagram has no such arrow.
    pub(crate) fn after(self, transition: Transition) -> Option<Self> {
        use {Life::*, Transition::*};
        Some(match (self, transition) {
            (Vacant, Spawn) => Arriving,
            (Arriving | Stale | Parting, Reveal) => Replicated,
            (Replicated, Part) => Parting,
            (Arriving, RevealLocal) | (TearingOff, Close) => Unreplicated,
            (Arriving | Replicated, GoStale) => Stale,
            (Replicated, TearOff) => TearingOff,
            (Replicated | TearingOff, Destroy) => Going,
            (Stale, Destroy) => StaleGoing,
            (Unreplicated, Destroy) | (Going | StaleGoing, Close) => Ended,
            (Arriving | Ended, Free) => Vacant,
            _ => return None,
        })
    }

    #[inline]
    pub(crate) fn is_live(self) -> bool {
        matches!(self, Self::Replicated | Self::Stale | Self::TearingOff | Self::Unreplicated)
    }

    /// Whether other machines have it too, or are about to.
    #[inline]
    pub(crate) fn is_replicated(self) -> bool {
        !matches!(self, Self::Vacant | Self::Unreplicated | Self::Ended)
    }

    #[inline]
    pub(crate) fn is_going(self) -> bool {
        matches!(self, Self::Going | Self::StaleGoing)
    }

    /// Whether it stops replicating with this tick.
    #[inline]
    pub(crate) fn is_closing(self) -> bool {
        matches!(self, Self::TearingOff | Self::Going)
    }
}

#[cfg(test)]
mod tests {
    use super::{Life::*, Transition::*, *};

    const LIVES: [Life; 10] = [
        Vacant,
        Arriving,
        Replicated,
        Stale,
        TearingOff,
        Unreplicated,
        Parting,
        Going,
        StaleGoing,
        Ended,
    ];
    const TRANSITIONS: [Transition; 9] =
        [Spawn, Reveal, RevealLocal, GoStale, Part, TearOff, Destroy, Close, Free];

    fn reachable(from: Life, allowed: impl Fn(Transition) -> bool) -> Vec<Life> {
        let mut found = vec![from];
        for _ in LIVES {
            let steps = TRANSITIONS.into_iter().filter(|&step| allowed(step));
            let next = Vec::from_iter(
                steps.flat_map(|step| found.iter().filter_map(move |life| life.after(step))),
            );
            found =
                LIVES.into_iter().filter(|it| found.contains(it) || next.contains(it)).collect();
        }
        found
    }

    #[test]
    fn every_life_can_be_reached_and_can_end() {
        assert_eq!(reachable(Vacant, |_| true), LIVES);
        assert!(LIVES.iter().all(|&life| reachable(life, |_| true).contains(&Vacant)));
    }

    #[test]
    fn a_row_is_freed_once_and_never_under_the_games_eyes() {
        let freeable = LIVES.into_iter().filter(|life| life.after(Free).is_some());
        assert_eq!(Vec::from_iter(freeable), [Arriving, Ended]);
    }

    #[test]
    fn an_actor_that_was_destroyed_or_torn_off_never_replicates_again() {
        assert!(reachable(Going, |step| step != Spawn).iter().all(|life| !life.is_live()));
        assert!(!reachable(TearingOff, |step| step != Spawn).contains(&Replicated));
    }
}
