//! What the server does with ties, so that the seeds hold groups, bundles and a tied removal.

use crate::values::{Body, Note};
use repnet::prelude::*;

/// Marks an actor that is tied to its owner.
struct Mate;

pub(crate) fn on_server(world: &mut World, pawn: ActorId) -> Result<(), Error> {
    let n = world.tick().get() % 12;
    let is_its = |&mate: &ActorId| world.actor(mate).is_ok_and(|it| it.owner() == Some(pawn));
    let Some(mate) = world.iter::<Mate>().map(|(mate, _)| mate).find(is_its) else {
        let mate = world.spawn(Body::default())?.insert_local(Mate)?.set_owner(pawn)?.id();
        return world.keep_tied([pawn, mate]);
    };
    world.get_mut::<Body>(mate)?.health = n as u8;
    match n {
        // Larger than a packet.
        6 => _ = world.actor_mut(mate)?.insert(Note("tied ".repeat(260)))?,
        8 => world.untie([pawn, mate])?,
        10 => {
            world.destroy(mate)?;
            world.tie([pawn, mate])?;
        }
        _ => {}
    }
    Ok(())
}
