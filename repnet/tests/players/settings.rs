//! What can be set can be read.

use repnet::prelude::*;
use repnet::testing::{Harness, Machine};

#[derive(Replicate, Default)]
struct Crate;

const GROUPS: [Group; 2] = [Group::new(1), Group::new(4)];

/// The settings that are switches, in the order that [`flip`] has them.
fn switches(of: ActorRef<'_>) -> [Option<bool>; 7] {
    [
        of.uses_owner_relevancy(),
        of.has_collision().map(|collides| !collides),
        of.is_marked_autonomous(),
        of.outlives_player(),
        of.replicates_physics(),
        of.custom(),
        of.custom_switch(15),
    ]
}

fn flip(world: &mut World, actor: ActorId, switch: usize, on: bool) -> Result<(), Error> {
    let mut actor = world.actor_mut(actor)?;
    match switch {
        0 => actor.set_uses_owner_relevancy(on),
        1 => actor.set_collision(!on),
        2 => actor.set_autonomous(on),
        3 => actor.set_outlives_player(on),
        4 => actor.set_replicates_physics(on),
        5 => actor.set_custom(on),
        _ => actor.set_custom_switch(15, on),
    }
    .map(drop)
}

fn start() -> Result<Harness, Error> {
    Ok(Harness::new(&Protocol::builder("settings").component::<Crate>().build()?))
}

#[test]
fn each_switch_of_an_actor_reads_as_it_was_set_and_moves_no_other() -> Result<(), Error> {
    let mut net = start()?;
    let actor = net.server().spawn(Crate)?.id();
    for (switch, on) in (0..7).flat_map(|switch| [(switch, true), (switch, false)]) {
        flip(net.server(), actor, switch, on)?;
        let expected = std::array::from_fn(|other| Some(on && other == switch));
        assert_eq!(switches(net.server().actor(actor)?), expected);
        assert_eq!(net.server().actor(actor)?.custom_switch(200), Some(false));
    }
    Ok(())
}

#[test]
fn the_other_settings_read_as_they_were_set_on_the_authority_alone() -> Result<(), Error> {
    let numbers = |of: ActorRef<'_>| {
        (of.scope(), of.cull_distance_squared(), of.priority(), of.update_rate())
    };
    let mut net = start()?;
    let ada = net.join();
    let owner = net.server().spawn_everywhere(Crate)?.set_priority(9.0)?.id();
    let mut actor = net.server().spawn(Crate)?;
    assert_eq!(numbers(actor.as_ref()), (Some(Scope::Distance), Some(22_500.0), Some(1.0), None));
    assert!(!actor.as_ref().is_controller() && actor.as_ref().field_groups().is_empty());

    actor.set_scope(Scope::Always)?.set_cull_distance_squared(2.0)?.make_controller()?;
    actor.set_owner(owner)?.set_uses_owner_relevancy(true)?.set_priority(2.5)?;
    let actor = actor.set_update_rate(7.0)?.set_field_groups(&GROUPS[..1])?.id();
    net.tick();
    let there = net.client(ada).actor(actor)?;
    assert_eq!((numbers(there), switches(there)), ((None, None, None, None), [None; 7]));
    assert!(there.is_controller() && there.field_groups().is_empty());

    let mut here = net.server().actor_mut(actor)?;
    assert_eq!(numbers(here.as_ref()), (Some(Scope::Always), Some(2.0), Some(2.5), Some(7.0)));
    let here = here.set_groups(&GROUPS)?.set_update_rate(None)?.as_ref();
    assert_eq!((here.groups(), here.field_groups()), (&GROUPS[..], &GROUPS[..1]));
    assert_eq!(here.update_rate(), None);
    Ok(())
}

#[test]
fn an_actor_in_a_reused_row_has_no_update_rate_of_the_last() -> Result<(), Error> {
    let mut net = start()?;
    let old = net.server().spawn(Crate)?.set_update_rate(7.0)?.id();
    net.server().destroy(old)?;
    net.run(2);
    assert_eq!(net.server().spawn(Crate)?.as_ref().update_rate(), None);
    Ok(())
}

#[test]
fn game_code_in_the_harness_is_told_which_machine_it_is_on() -> Result<(), Error> {
    let mut net = start()?;
    let [ada, bob, cy] = [(); 3].map(|()| net.join());
    net.freeze(bob, true);
    let mut played = Vec::new();
    net.play_each(|machine, world| {
        played.push((machine, world.local_player()));
        Ok::<_, Error>(())
    })?;
    let expected =
        [Machine::Server, ada.into(), cy.into()].map(|at| (at, net.world(at).local_player()));
    assert_eq!(played, expected);
    assert_eq!(expected[2].1, Some(net.player(cy)));
    Ok(())
}
