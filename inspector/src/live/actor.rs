use crate::fields::Components;
use crate::label::ActorLink;
use crate::scene::Standing;
use crate::view::{Actor, Relation, Verdict};
use repnet::{ActorId, Error, Location, PlayerId, Server, World};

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
    let related = [
        ("instigator", actor.instigator()),
        ("attached to", actor.parent()),
        ("controller", actor.controller()),
        ("pawn", actor.pawn()),
    ];
    let mut facts = vec![
        ("local role", format!("{:?}", actor.local_role())),
        ("remote role", format!("{:?}", actor.remote_role())),
    ];
    facts.extend(actor.socket().map(|socket| ("socket", socket.to_string())));
    facts.extend(actor.is_hidden().then(|| ("hidden", "yes".into())));
    Some(Actor {
        link: link(world, id),
        location: actor.location().map(Location::to_array),
        cull_distance: actor.cull_distance(),
        player: actor.player().or(actor.owning_player()).map(PlayerId::get),
        owners: owners.map(|owner| link(world, owner)).collect(),
        relations: relations(world, related),
        facts,
        components: Components::new(data, |target| link(world, target)),
        verdict: chosen.map(|player| judge(server, player, id)),
    })
}

fn judge(server: &Server, player: PlayerId, actor: ActorId) -> Verdict {
    let held = server.held_actors(player).find(|held| held.actor == actor);
    let standing = held.as_ref().map_or(Standing::NotRelevant, Standing::of);
    match server.explain(player, actor) {
        Ok(why) => Verdict { standing, sentence: why.to_string() },
        Err(why @ Error::LocalPlayer(_)) => {
            Verdict { standing: Standing::Held, sentence: why.to_string() }
        }
        Err(why) => Verdict { standing, sentence: why.to_string() },
    }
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
