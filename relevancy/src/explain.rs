use std::fmt;

use crate::scene::Scene;
use crate::{ActorIndex, ConnectionSlot, PlayerId, Rule, Ruling, Status};

/// Why an actor is or is not relevant to a connection. `Display` says it in one sentence.
#[derive(Clone, Debug)]
pub struct Explanation {
    connection: ConnectionSlot,
    player: Option<PlayerId>,
    ruling: Ruling,
    chain: Vec<ActorIndex>,
    /// For each step along the chain, whether it is by rule 2.
    to_owner: Vec<bool>,
    cull_distance: f64,
    lingering: bool,
}

impl Explanation {
    pub(crate) fn new(
        scene: &Scene,
        (connection, player): (ConnectionSlot, Option<PlayerId>),
        actor: ActorIndex,
        ruling: Ruling,
        status: Status,
    ) -> Self {
        let chain: Vec<_> = scene.chain(actor, ruling.decider()).collect();
        let steps = chain.windows(2);
        let decider = scene.actor(ruling.decider());
        Self {
            connection,
            player,
            ruling,
            to_owner: steps.map(|step| scene.relevancy_owner(step[0]).is_some()).collect(),
            chain,
            cull_distance: decider.map_or(0.0, |row| row.cull_distance_squared.sqrt()),
            lingering: !ruling.is_relevant() && status == Status::Lingering,
        }
    }

    /// Whether the rules find the actor relevant now. One that lingers is not.
    pub fn is_relevant(&self) -> bool {
        self.ruling.is_relevant()
    }

    /// The rule that decided, for the last actor of the [`chain`](Self::chain).
    pub fn rule(&self) -> Rule {
        self.ruling.rule()
    }

    /// The actor asked about, then each owner or parent that the question was handed to.
    pub fn chain(&self) -> &[ActorIndex] {
        &self.chain
    }

    /// From the viewer to the last actor of the chain, if both have a location.
    pub fn distance(&self) -> Option<f64> {
        self.ruling.distance()
    }

    /// Whether the actor is out of range and the last update left it on the connection all the same.
    pub fn is_lingering(&self) -> bool {
        self.lingering
    }

    /// The player whose viewer gave the most favourable answer.
    pub fn player(&self) -> Option<PlayerId> {
        self.player
    }

    /// The sentence that `Display` gives, with actors called what the game calls them.
    pub fn describe<N: fmt::Display>(&self, name: impl Fn(ActorIndex) -> N) -> String {
        self.describe_to(self.connection, name)
    }

    /// Like [`describe`](Self::describe), with the connection called `whom`.
    pub fn describe_to<N: fmt::Display>(
        &self,
        whom: impl fmt::Display,
        name: impl Fn(ActorIndex) -> N,
    ) -> String {
        let verdict = match (self.is_relevant(), self.lingering) {
            (true, _) => "is relevant to",
            (false, true) => "only lingers on",
            (false, false) => "is not relevant to",
        };
        let mut sentence = format!("{} {verdict} {whom} because ", name(self.chain[0]));
        if self.rule() == Rule::NoPlayer {
            return sentence + "that connection has no player";
        }
        sentence += "it ";
        for (&link, &to_owner) in self.chain[1..].iter().zip(&self.to_owner) {
            let step = if to_owner { "uses the relevancy of its owner," } else { "is attached to" };
            sentence += &format!("{step} {}, which ", name(link));
        }
        sentence + &self.reason()
    }

    fn reason(&self) -> String {
        let measured = |distance: f64, side: &str| {
            let cull = self.cull_distance;
            format!("is {distance:.2} from the viewer, {side} its cull distance of {cull}")
        };
        let reason = match (self.rule(), self.distance()) {
            (Rule::InRange, Some(distance)) => return measured(distance, "within"),
            (Rule::OutOfRange, Some(distance)) => return measured(distance, "not within"),
            (Rule::InRange | Rule::OutOfRange, None) => {
                "goes by distance and no viewer has a location"
            }
            (Rule::NoSuchActor, _) => "does not exist",
            (Rule::NoPlayer, _) => "has no viewer",
            (Rule::NotReplicated, _) => "is not replicated",
            (Rule::LacksLevel, _) => "is in a level that the player lacks",
            (Rule::ForcedOn, _) => "is forced on for the player",
            (Rule::ForcedOff, _) => "is forced off for the player",
            (Rule::OutsideGroups, _) => "is limited to groups that the player is not in",
            (Rule::AlwaysRelevant, _) => "is always relevant",
            (Rule::OwnedByController, _) => "is, or is owned by, the player's controller",
            (Rule::OwnedByViewTarget, _) => "is, or is owned by, the view target",
            (Rule::InstigatedByViewTarget, _) => "has the view target as its instigator",
            (Rule::OwnerOnly, _) => "is relevant only to its owner",
            (Rule::Hidden, _) => "is hidden, and has no location or no collision",
            (Rule::NoLocation, _) => "has no location and is not always relevant",
            (Rule::DistanceOff, _) => "has a location and distance relevancy is off",
            (Rule::FailedTest, _) => "is in range but fails the game's own test",
        };
        reason.to_owned()
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe(|actor| actor))
    }
}
