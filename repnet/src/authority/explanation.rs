use repnet_netcore::ActorId;
use repnet_relevancy::Rule;
use std::fmt;

/// Why an actor is, or is not, relevant to a player. It displays as one sentence.
#[derive(Clone)]
pub struct Explanation {
    pub(super) ruling: repnet_relevancy::Explanation,
    pub(super) chain: Vec<ActorId>,
    pub(super) priority: f32,
    pub(super) view_factor: f32,
    pub(super) sentence: String,
}

impl Explanation {
    /// Whether the rules make it relevant.
    pub fn is_relevant(&self) -> bool {
        self.ruling.is_relevant()
    }

    /// Whether it is held only because it has not been out of range for long.
    pub fn is_lingering(&self) -> bool {
        self.ruling.is_lingering()
    }

    /// The rule that decided.
    pub fn rule(&self) -> Rule {
        self.ruling.rule()
    }

    /// The actor, and then each owner or parent that the decision passed to.
    pub fn chain(&self) -> &[ActorId] {
        &self.chain
    }

    /// How far the actor that decided is from the viewer, if both have a location.
    pub fn distance(&self) -> Option<f64> {
        self.ruling.distance()
    }

    /// The actor's priority, or its owner's if it uses its owner's relevancy.
    pub fn priority(&self) -> f32 {
        self.priority
    }

    /// What the priority is multiplied by, for the viewer that gives the most.
    pub fn view_factor(&self) -> f32 {
        self.view_factor
    }

    /// Goes on with the sentence, for a component that the connection writes.
    pub(super) fn add_loan(&mut self, component: &str) {
        self.sentence +=
            &format!("; its `{component}` is lent to that client, and is not sent back");
    }

    /// Goes on with the sentence, for an actor that the connection holds.
    pub(crate) fn add_priority(&mut self, waited_ticks: u64) {
        let Self { priority, view_factor, .. } = *self;
        let wait = match waited_ticks {
            0 => "no update of it is waiting".into(),
            1 => "its update has waited 1 tick".into(),
            ticks => format!("its update has waited {ticks} ticks"),
        };
        self.sentence += &format!(
            "; its priority is {priority} times a view factor of {view_factor}, and {wait} for budget"
        );
    }

    /// Goes on with the sentence, for a held actor that is tied or waits for a tied change.
    pub(crate) fn add_tie(&mut self, others: usize, is_waiting: bool) {
        match others {
            0 => {}
            1 => self.sentence += "; it is kept tied to 1 other actor",
            _ => self.sentence += &format!("; it is kept tied to {others} other actors"),
        }
        if is_waiting {
            self.sentence +=
                "; it waits for a tied change, which goes at the highest priority among its actors";
        }
    }

    /// Goes on with the sentence, for an actor in a level that the player lacks.
    pub(super) fn add_level(&mut self, name: &str, lack: &str) {
        self.sentence += &format!(": {name:?}, which {lack}");
    }

    /// Goes on with the sentence, for an actor with parts that the connection's revision `lacks`.
    pub(crate) fn add_revision(&mut self, revision: u32, lacks: &[String]) {
        if !lacks.is_empty() {
            let lacks = lacks.join("`, `");
            self.sentence +=
                &format!("; the client speaks revision {revision}, which lacks `{lacks}`");
        }
    }

    /// Goes on with the sentence, for a relevant actor that the connection does not hold.
    pub(crate) fn add_delay(&mut self, is_loading: bool) {
        self.sentence += match is_loading {
            true => "; it will be sent once the client has loaded the map",
            false => "; it will be sent once a send has checked it",
        };
    }
}

impl fmt::Debug for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Explanation").field(&self.sentence).finish()
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.sentence)
    }
}
