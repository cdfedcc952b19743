//! One actor, and why the chosen player does or does not have it.

use crate::fields::Components;
use crate::label::{ActorLink, shown_name};
use crate::scene::Standing;
use crate::view::{Actor, Decider, Listed, Relation, Verdict};
use repnet::__private::predicted_set;
use repnet::{ActorId, ActorRef, Error, Explanation, Group, Location, PlayerId};
use repnet::{Rule, Scope, Server, World};

/// `None` once the actor is gone.
pub(super) fn describe(
    server: &mut Server,
    id: ActorId,
    chosen: Option<PlayerId>,
) -> Option<Actor> {
    let data = server.world_mut().reflect(id).ok()?;
    let world = server.world();
    let actor = world.actor(id).ok()?;
    let owners = std::iter::successors(actor.owner(), |&of| world.actor(of).ok()?.owner());
    let parents = std::iter::successors(actor.parent(), |&of| world.actor(of).ok()?.parent());
    let related = [
        ("instigator", actor.instigator()),
        ("attached to", actor.parent()),
        ("controller", actor.controller()),
        ("pawn", actor.pawn()),
    ];
    Some(Actor {
        link: link(world, id),
        location: actor.location().map(Location::to_array),
        cull_distance: actor.cull_distance(),
        player: actor.player().or(actor.owning_player()).map(PlayerId::get),
        owners: owners.map(|owner| link(world, owner)).collect(),
        parents: parents.map(|parent| link(world, parent)).collect(),
        tied: Listed::new(server.tied_to(id), |other| link(world, other)),
        relations: relations(world, related),
        facts: facts(world, actor),
        components: Components::new(data, |target| link(world, target)),
        verdict: chosen.map(|player| judge(server, player, id)),
    })
}

/// Its roles, and each setting that is not the default.
fn facts(world: &World, actor: ActorRef<'_>) -> Vec<(&'static str, String)> {
    let level = world.levels().find(|level| Some(level.id()) == actor.level());
    let groups = |groups: &[Group]| {
        let numbers = Vec::from_iter(groups.iter().map(|group| group.get().to_string()));
        (!numbers.is_empty()).then(|| numbers.join(", "))
    };
    let scope = actor.scope().filter(|&scope| scope != Scope::Distance);
    let facts = [
        ("local role", Some(format!("{:?}", actor.local_role()))),
        ("remote role", Some(format!("{:?}", actor.remote_role()))),
        ("socket", actor.socket().map(|socket| socket.to_string())),
        ("hidden", actor.is_hidden().then(|| "yes".into())),
        ("level", level.and_then(|level| shown_name(level.name()))),
        ("scope", scope.map(|scope| format!("{scope:?}"))),
        ("groups", groups(actor.groups())),
        ("field groups", groups(actor.field_groups())),
        ("priority", actor.priority().filter(|&of| of != 1.0).map(|of| of.to_string())),
        ("update rate", actor.update_rate().map(|rate| format!("{rate} Hz"))),
    ];
    facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn judge(server: &Server, player: PlayerId, actor: ActorId) -> Verdict {
    let held = server.held_actors(player).find(|held| held.actor == actor);
    let why = server.explain(player, actor);
    let standing = match why {
        Err(Error::LocalPlayer(_)) => Standing::Held,
        _ => held.as_ref().map_or(Standing::NotRelevant, Standing::of),
    };
    Verdict {
        standing,
        sentence: why.as_ref().map_or_else(Error::to_string, Explanation::to_string),
        is_relevant: why.as_ref().is_ok_and(Explanation::is_relevant),
        is_predicted: predicted_set(server, player).any(|predicted| predicted == actor),
        decider: why.ok().and_then(|why| decider(server.world(), &why)),
    }
}

fn decider(world: &World, why: &Explanation) -> Option<Decider> {
    let actor = world.actor(*why.chain().last()?).ok()?;
    let was_measured = matches!(why.rule(), Rule::InRange | Rule::OutOfRange | Rule::FailedTest);
    let cull_distance = actor.cull_distance().filter(|_| was_measured && why.distance().is_some());
    Some(Decider { link: link(world, actor.id()), cull_distance })
}

fn link(world: &World, actor: ActorId) -> ActorLink {
    ActorLink::new(actor, world.actor(actor).ok().map(|actor| actor.kind()))
}

pub(super) fn relations(
    world: &World,
    related: impl IntoIterator<Item = (&'static str, Option<ActorId>)>,
) -> Vec<Relation> {
    related.into_iter().filter_map(|(what, actor)| Some((what, link(world, actor?)))).collect()
}
