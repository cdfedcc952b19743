//! A game with its own entities and its own sockets asks only who sees what.
//!
//! A guard with a lantern walks past a player who stands still.

use repnet_relevancy::{
    ActorIndex, Config, ConnectionSlot, PlayerId, Relevancy, RelevancyError, Scope, Tick, Viewer,
};

const NAMES: [&str; 5] =
    ["the scoreboard", "the controller", "the pawn", "the guard", "the lantern"];

fn main() -> Result<(), RelevancyError> {
    let mut config = Config::default();
    config.linger_ticks = 3;
    let mut relevancy = Relevancy::new(config);

    // An actor is named by its row in the game's own table.
    let actors = [0, 1, 2, 3, 4].map(ActorIndex::new);
    let [scoreboard, controller, pawn, guard, lantern] = actors;
    let name = |actor: ActorIndex| NAMES[actor.row()];
    for actor in actors {
        relevancy.insert(actor)?;
    }
    relevancy.set_scope(scoreboard, Scope::Always)?;
    relevancy.set_scope(controller, Scope::OwnerOnly)?;
    relevancy.set_owner(pawn, Some(controller))?;
    relevancy.set_location(pawn, Some([0.0, 0.0].into()))?;
    relevancy.attach(lantern, guard, true)?;

    let (player, connection) = (PlayerId::new(1), ConnectionSlot::new(0));
    relevancy.add_player(player, controller)?;
    relevancy.set_connection(player, Some(connection))?;
    relevancy.set_viewers(player, &[Viewer::new().target(pawn).direction([1.0, 0.0])])?;

    for step in 0..14u32 {
        let tick = Tick::new(step.into());
        relevancy.set_location(guard, Some([250.0 - 50.0 * f64::from(step), 0.0].into()))?;
        relevancy.update(tick);

        for &actor in relevancy.entered(connection) {
            let weight = relevancy.weight(connection, actor);
            println!("{tick}: spawn {}, with weight {weight}", name(actor));
        }
        for &actor in relevancy.left(connection) {
            println!("{tick}: remove {}", name(actor));
            println!("    {}", relevancy.explain(connection, actor).describe(name));
        }
    }
    Ok(())
}
