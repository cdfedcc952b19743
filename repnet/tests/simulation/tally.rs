//! How often each kind of action and outcome occurred.

use crate::script::ACTIONS;
use std::fmt;

macro_rules! outcomes {
    ($($name:ident)*) => {
        #[derive(Clone, Copy, Debug)]
        pub(crate) enum Outcome { $($name),* }

        const OUTCOMES: &[&str] = &[$(stringify!($name)),*];
    };
}

outcomes! {
    Seed Tick ListenServer NearWrap Threads DatagramLost BudgetSpent BudgetBound CrowdMarched
    Joined JoinedAfterTravel Suspended Resumed ResumedAfterRestart LoginRefused LoginMoved
    LoadOvertaken DeafLoad LargeController JoinedOnResuming PlacedAfterItsState
    LeftByQuit LeftByKick LeftByTimeout LeftByInvalidCall LeftByShutdown LeftByMove CannotResume
    Spawned Returned Destroyed OutOfRelevancy TornOff WentStale RemovedUnseen
    PlayerLoadedLevel LevelUnloaded LevelLoadedAgain LevelOvertaken TornOffWentWithLevel
    TornOffKept TornOffWentWithMap StateCheckedUntold
    ComponentAdded ComponentRemoved FieldChanged ItemChanged SubObjectChanged
    ReferenceResolved ReferenceLost ReferenceOnServer NoLocation
    StateChecked FieldWithheld Autonomous LingeringUpdated CycleRefused EventsNotPolled
    ReliableCall UnreliableCall LocalCall Message CallWaited CallOnFrozenState CallLostRace
    CallLostWithLink CallRefused QueueFull CallsBeforeParting CallsConfirmed
    Chosen UnknownKind CallLacked
    Replied RepliedLocally ReplyAfterState RefusedByGame RefusedAsInvalid RefusedUnseen Unanswered
    RequestTimedOut RequestLostWithLink TooManyRequests
    Lent LoanEnded LoanResumed HostBorrowed Reverted
    WriteChecked WriteUnchecked WriteAmended WriteRefused WriteOverwritten WriteStale
    InputHanded InputMissed Corrected PawnUnderFire Churned TieAwaited Parting
    InputRelayed InputGuessed Restored SetChecked
    ShotConfirmed ShotRejected ShotDiedUnsent HiddenByStep
    Saved Crashed RestoredFileAgain RestoredOlderFile RestartedAsPlanned RestartedOnOtherRevision
    ResumedIntoRestore LeftOutOfSave WentBackToMap TornOffReturned RestoredInACalm
}

#[derive(Debug, PartialEq)]
pub(crate) struct Tally {
    /// The outcomes, and then the actions.
    counts: Vec<u64>,
    /// Differs between two runs that did not send the same amounts at the same times.
    fingerprint: u64,
}

impl Default for Tally {
    fn default() -> Self {
        Self { counts: vec![0; OUTCOMES.len() + ACTIONS.len()], fingerprint: 0 }
    }
}

impl Tally {
    pub(crate) fn add(&mut self, outcome: Outcome) {
        self.add_if(true, outcome);
    }

    pub(crate) fn add_if(&mut self, occurred: bool, outcome: Outcome) {
        self.counts[outcome as usize] += u64::from(occurred);
    }

    pub(crate) fn add_action(&mut self, action: usize) {
        self.counts[OUTCOMES.len() + action] += 1;
    }

    pub(crate) fn stir(&mut self, figure: u64) {
        self.fingerprint = self.fingerprint.wrapping_mul(1_000_003) ^ figure;
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        self.counts.iter_mut().zip(&other.counts).for_each(|(count, more)| *count += more);
    }

    pub(crate) fn never_seen(&self) -> Vec<&'static str> {
        let unseen = self.rows().filter(|&(_, count)| count == 0).map(|(name, _)| name);
        let of_saves = &OUTCOMES[Outcome::Saved as usize..];
        unseen
            .filter(|&name| {
                name != "Threads" || cfg!(all(feature = "threads", not(target_arch = "wasm32")))
            })
            .filter(|name| cfg!(feature = "save") || !of_saves.contains(name))
            .collect()
    }

    fn rows(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let names = OUTCOMES.iter().copied().chain(ACTIONS.iter().map(|action| action.name));
        names.zip(self.counts.iter().copied())
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.rows().try_for_each(|(name, count)| writeln!(f, "{count:>12} {name}"))
    }
}
