//! The rule table as a plain function. It reads what the game has said and nothing that an update
//! has worked out, so that updates can be tested against it.

use crate::actor::Flags;
use crate::player::Player;
use crate::scene::Scene;
use crate::viewer::Test;
use crate::{ActorIndex, Scope, Viewer};

/// What decided whether an actor is relevant.
///
/// Rules 2 and 4 never decide: they hand the question to another actor, which
/// [`Ruling::decider`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rule {
    /// There is no such actor.
    NoSuchActor,
    /// The connection has no player.
    NoPlayer,
    /// Its scope is [`Scope::Nobody`].
    NotReplicated,
    /// An override forces it on for the player.
    ForcedOn,
    /// An override forces it off for the player.
    ForcedOff,
    /// It is limited to groups that the player is not in.
    OutsideGroups,
    /// Rule 1: it is always relevant.
    AlwaysRelevant,
    /// Rule 1: it is, or is owned by, the player's controller.
    OwnedByController,
    /// Rule 1: it is, or is owned by, a view target.
    OwnedByViewTarget,
    /// Rule 1: a view target is its instigator.
    InstigatedByViewTarget,
    /// Rule 3: it is relevant only to its owner.
    OwnerOnly,
    /// Rule 5: it is hidden, and has no location or no collision.
    Hidden,
    /// Rule 6: it has no location.
    NoLocation,
    /// Rule 7: distance relevancy is off.
    DistanceOff,
    /// Rule 7: a viewer is within its cull distance.
    InRange,
    /// Rule 7: no viewer is within its cull distance.
    OutOfRange,
    /// Rule 7 found it in range, and the game's own test turned it down.
    FailedTest,
    /// It is in a level that the player lacks. This comes before overrides.
    LacksLevel,
}

impl Rule {
    /// Whether this makes an actor relevant.
    pub fn is_relevant(self) -> bool {
        matches!(
            self,
            Rule::ForcedOn
                | Rule::AlwaysRelevant
                | Rule::OwnedByController
                | Rule::OwnedByViewTarget
                | Rule::InstigatedByViewTarget
                | Rule::DistanceOff
                | Rule::InRange
        )
    }
}

/// What the rules say of one actor for one player, at one moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ruling {
    rule: Rule,
    decider: ActorIndex,
    distance: Option<f64>,
}

impl Ruling {
    pub(crate) fn new(rule: Rule, decider: ActorIndex) -> Self {
        Self { rule, decider, distance: None }
    }

    /// Whether the actor is relevant.
    pub fn is_relevant(&self) -> bool {
        self.rule.is_relevant()
    }

    /// The rule that decided.
    pub fn rule(&self) -> Rule {
        self.rule
    }

    /// The actor that the rule applied to: the one asked about, or one that it defers to.
    pub fn decider(&self) -> ActorIndex {
        self.decider
    }

    /// From the viewer to the decider, if both have a location.
    pub fn distance(&self) -> Option<f64> {
        self.distance
    }

    /// Of the rulings of two viewers, the one that counts: the more favourable, then the nearer.
    pub(crate) fn or_better(self, other: Ruling) -> Ruling {
        let rank = |ruling: Ruling| {
            let favour = match ruling.rule {
                Rule::InRange | Rule::DistanceOff => 1,
                rule if rule.is_relevant() => 0,
                Rule::FailedTest => 2,
                Rule::OutOfRange => 3,
                _ => 4,
            };
            (favour, ruling.distance.unwrap_or(f64::INFINITY))
        };
        if rank(other) < rank(self) { other } else { self }
    }
}

pub(crate) fn judge(
    scene: &Scene,
    player: &Player,
    viewer: &Viewer,
    actor: ActorIndex,
    test: &mut Test<'_>,
) -> Ruling {
    let last = scene.decider(actor);
    let owner_only = |actor: ActorIndex| scene.actors[actor.row()].scope == Scope::OwnerOnly;
    let early = scene.chain(actor, last).find_map(|link| {
        let private = owner_only(link) || owner_only(last);
        let rule = gate(scene, player, link).or_else(|| tie(scene, player, viewer, link, private));
        Some((rule?, link))
    });
    let (rule, decider) =
        early.unwrap_or_else(|| (own_rule(scene, player, viewer, last, test), last));
    let ends = scene.eye(viewer).zip(scene.actors[decider.row()].location());
    Ruling { rule, decider, distance: ends.map(|(eye, at)| at.distance_squared(eye).sqrt()) }
}

/// Levels, overrides and groups.
#[inline]
pub(crate) fn gate(scene: &Scene, player: &Player, actor: ActorIndex) -> Option<Rule> {
    let row = &scene.actors[actor.row()];
    if row.is(Flags::IN_LEVEL) && scene.levels.of(actor).is_some_and(|level| !player.has(level)) {
        return Some(Rule::LacksLevel);
    }
    if row.is(Flags::OVERRIDDEN)
        && let Some(&relevant) = player.overrides.get(&actor)
    {
        return Some(if relevant { Rule::ForcedOn } else { Rule::ForcedOff });
    }
    let shut_out = row.is(Flags::GROUPED)
        && row.owning_player() != Some(player.id)
        && !player.is_in_any(&scene.groups[&actor]);
    shut_out.then_some(Rule::OutsideGroups)
}

/// Rule 1. A spectator's target does not reveal a `private` actor.
#[inline]
pub(crate) fn tie(
    scene: &Scene,
    player: &Player,
    viewer: &Viewer,
    actor: ActorIndex,
    private: bool,
) -> Option<Rule> {
    let is_under = |root| scene.owners.is_at_or_under(actor, root);
    let target = viewer.target.filter(|_| !(viewer.spectator && private));
    if scene.actors[actor.row()].scope == Scope::Always {
        Some(Rule::AlwaysRelevant)
    } else if player.controller.is_some_and(is_under) {
        Some(Rule::OwnedByController)
    } else if target.is_some_and(is_under) {
        Some(Rule::OwnedByViewTarget)
    } else if target.is_some() && scene.instigators.parent(actor) == target {
        Some(Rule::InstigatedByViewTarget)
    } else {
        None
    }
}

/// Rules 3, 5, 6 and 7, for an actor that defers to no other.
fn own_rule(
    scene: &Scene,
    player: &Player,
    viewer: &Viewer,
    actor: ActorIndex,
    test: &mut Test<'_>,
) -> Rule {
    let row = &scene.actors[actor.row()];
    let by_distance = scene.config.distance_relevancy;
    if row.scope == Scope::OwnerOnly {
        Rule::OwnerOnly
    } else if row.is_concealed() {
        Rule::Hidden
    } else if row.location().is_none() {
        Rule::NoLocation
    } else if by_distance && !scene.eye(viewer).is_some_and(|eye| row.is_in_range_of(eye)) {
        Rule::OutOfRange
    } else if !test(&scene.sight(player, viewer, actor)) {
        Rule::FailedTest
    } else if by_distance {
        Rule::InRange
    } else {
        Rule::DistanceOff
    }
}
