//! What a burst of actors needed is given back, and those that stay are judged as before.

use allocation_counter::measure;
use oorandom::Rand32;
use repnet_relevancy::*;

use crate::stage::*;

const BURST: u32 = 10_000;

fn somewhere(dice: &mut Rand32) -> f64 {
    f64::from(dice.rand_range(0..1200)) - 600.0
}

/// Adds actors that grow every table, half of them in range and half in a cell each, and runs a
/// tick. Neither their warnings nor the list of rewired actors is read.
fn burst(stage: &mut Stage) -> Outcome<Vec<ActorIndex>> {
    let mut actors = Vec::new();
    for n in 0..BURST {
        let actor = stage.at(f64::from(n % 100 + n % 2 * n * 300))?;
        let world = &mut stage.world;
        match n % 10 {
            0 => world.set_owner(actor, Some(PAWN))?,
            2 => world.set_scope(actor, Scope::Always)?,
            4 => world.set_groups(actor, &[Group::new(1)])?,
            6 => world.set_override(PLAYER, actor, Some(true))?,
            8 => world.clear_location(actor)?,
            _ => world.set_instigator(actor, Some(actor))?,
        }
        actors.push(actor);
    }
    stage.tick();
    Ok(actors)
}

#[test]
fn a_burst_leaves_little_behind() -> Outcome {
    let (mut stage, mut actors) = (Stage::new()?, Vec::new());
    let grown = measure(|| actors = burst(&mut stage).expect("new actors")).bytes_current;
    let ebb = measure(|| {
        actors.into_iter().for_each(|actor| stage.world.remove(actor).expect("a live actor"));
        (0..300).for_each(|_| stage.tick());
    });
    let left = grown + ebb.bytes_current;
    assert!(left < grown / 20, "{left} B are left of {grown}");
    Ok(())
}

#[test]
fn actors_that_move_while_memory_is_given_back_are_judged_by_the_rules() -> Outcome {
    for every_ticks in [1, 3] {
        let mut stage = Stage::with(|config| config.check_distance_every_ticks = every_ticks)?;
        let (other, other_link) = (PlayerId::new(2), ConnectionSlot::new(1));
        let (_, other_pawn) = stage.join(other, other_link, 400.0)?;
        let mut dice = Rand32::new(1);
        let mut stayers = vec![PAWN, other_pawn];
        for cull_distance in [20.0, 150.0].repeat(30) {
            let actor = stage.at(somewhere(&mut dice))?;
            stage.world.set_cull_distance(actor, cull_distance)?;
            stayers.push(actor);
        }
        for actor in burst(&mut stage)? {
            stage.world.remove(actor)?;
        }
        // Moves in four ticks of seven, so that every connection has looked before each check.
        for _ in 0..60 {
            for tick in 0..7 {
                for _ in 0..if tick < 4 { 5 } else { 0 } {
                    let actor = stayers[dice.rand_range(0..stayers.len() as u32) as usize];
                    stage.put(actor, somewhere(&mut dice))?;
                }
                stage.tick();
            }
            for (player, link) in [(PLAYER, LINK), (other, other_link)] {
                for &actor in &stayers {
                    let is_relevant = stage.world.judge(player, actor)?.is_relevant();
                    assert_eq!(stage.world.status(link, actor).is_held(), is_relevant);
                }
            }
            assert_eq!(sorted(stage.world.within([0.0, 0.0], 601.0)), stayers);
        }
    }
    Ok(())
}
