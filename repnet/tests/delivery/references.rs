//! Ids in fields, and the events of their holders.

use crate::support::*;
use Removal::*;

#[derive(Replicate, Default)]
struct Tracker {
    target: Option<ActorId>,
    squad: NetList<ActorId>,
    threats: NetMap<u8, ActorId>,
    charm: SubObjectRef,
}

#[derive(Replicate, Default)]
struct Charm {
    caster: ActorId,
}

fn start(setup: Setup) -> Outcome<(Stage, Guest, Guest)> {
    let setup = setup.types(|types| types.component::<Tracker>().sub_object::<Charm>());
    setup.start_with(|server| server.own_events(true))
}

#[test]
fn a_holder_is_told_each_time_its_reference_resolves_or_stops() -> Outcome {
    let ways_to_hold: [fn(&mut World, ActorId, ActorId) -> Outcome; 4] = [
        |world, of, target| world.get_mut::<Tracker>(of).map(|mut it| it.target = Some(target)),
        |world, of, target| world.get_mut::<Tracker>(of).map(|mut it| _ = it.squad.push(target)),
        |world, of, target| {
            world.get_mut::<Tracker>(of).map(|mut it| _ = it.threats.insert(1, target))
        },
        |world, of, caster| world.actor_mut(of)?.add_sub_object(Charm { caster }).map(drop),
    ];
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup)?;
        for hold in ways_to_hold {
            let (holder, target) =
                (s.server().spawn_everywhere(Tracker::default())?.id(), s.spawn(None)?);
            hold(s.server(), holder, target)?;
            s.server().set_override(a.player, target, false)?;
            s.settle();
            let told = |resolves| Reference(holder, target, resolves);
            for _ in 0..2 {
                s.server().set_override(a.player, target, true)?;
                s.expect(a, &[Spawned(target), told(true)]);
                s.server().set_override(a.player, target, false)?;
                s.expect(a, &[Removed(target, OutOfRelevancy), told(false)]);
            }
            s.server().destroy(target)?;
            s.expect(At::Server, &[Removed(target, Destroyed), told(false)]);
            s.expect(a, &[]);
        }
        Ok(())
    })
}

#[test]
fn a_reference_to_a_destroyed_actor_never_resolves_to_another() -> Outcome {
    let (mut s, a, _) = start(perfect())?;
    let target = s.spawn(None)?;
    let holder =
        s.server().spawn_everywhere(Tracker { target: Some(target), ..Default::default() })?.id();
    s.settle();
    s.server().destroy(target)?;
    s.expect(a, &[Removed(target, Destroyed), Reference(holder, target, false)]);
    drain(s.server());
    let heir = s.spawn(None)?;
    s.expect(a, &[Spawned(heir)]);
    assert_eq!(s.at(a).get::<Tracker>(holder)?.target, Some(target));
    assert!(!s.at(a).contains(target) && !s.server().contains(target));
    Ok(())
}

#[test]
fn a_list_holds_a_reference_until_its_last_copy_is_gone() -> Outcome {
    let (mut s, a, _) = start(perfect())?;
    let (kept, dropped) = (s.spawn(None)?, s.spawn(None)?);
    let squad = [kept, dropped, kept, dropped].into_iter().collect();
    let holder = s.server().spawn_everywhere(Tracker { squad, ..Default::default() })?.id();
    s.settle();
    let mut tracker = s.server().get_mut::<Tracker>(holder)?;
    tracker.squad.truncate(2);
    tracker.squad[1] = ActorId::default();
    s.settle();
    for at in [kept, dropped] {
        s.server().destroy(at)?;
        s.tick();
    }
    let expected =
        [Removed(kept, Destroyed), Reference(holder, kept, false), Removed(dropped, Destroyed)];
    s.expect(a, &expected);
    s.expect(At::Server, &expected);
    Ok(())
}

#[test]
fn two_actors_that_name_each_other_both_resolve_for_a_late_joiner() -> Outcome {
    on_every_network(|setup| {
        let (mut s, ..) = start(setup)?;
        let one = s.server().spawn_everywhere(Tracker::default())?.id();
        let other =
            s.server().spawn_everywhere(Tracker { target: Some(one), ..Default::default() })?.id();
        s.server().get_mut::<Tracker>(one)?.target = Some(other);
        let late = s.admit()?;
        let mut seen = s.gather(late, 0, |_, _| {});
        seen.retain(|seen| matches!(seen, Reference(..)));
        assert!(seen.len() == 2 && seen.contains(&Reference(one, other, true)), "{seen:?}");
        assert!(seen.contains(&Reference(other, one, true)));
        Ok(())
    })
}

#[test]
fn a_reference_to_a_sub_object_stops_resolving_when_that_alone_is_removed() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup)?;
        let unit = s.spawn(None)?;
        let charm = s.server().actor_mut(unit)?.add_sub_object(Charm::default())?;
        let holder = s.server().spawn_everywhere(Tracker { charm, ..Default::default() })?.id();
        s.settle();
        s.server().remove_sub_object::<Charm>(charm)?;
        let expected = [Changed(unit, "", ChangeKind::Removed), Reference(holder, unit, false)];
        s.expect(a, &expected);
        s.expect(At::Server, &expected);
        s.server().destroy(unit)?;
        s.expect(a, &[Removed(unit, Destroyed)]);
        Ok(())
    })
}

#[test]
fn a_reference_to_a_sub_object_resolves_when_that_arrives() -> Outcome {
    let (mut s, a, _) = start(perfect())?;
    let holder = s.server().spawn_everywhere(Tracker::default())?.id();
    let unit = s.unit(None)?;
    s.server().actor_mut(unit)?.set_update_rate(0.5)?;
    for health in 1..=2 {
        s.edit(unit)?.health = health;
        s.tick();
    }
    let charm = s.server().actor_mut(unit)?.add_sub_object(Charm::default())?;
    s.server().get_mut::<Tracker>(holder)?.charm = charm;
    s.expect(a, &[Changed(unit, "", ChangeKind::Added), Reference(holder, unit, true)]);
    Ok(())
}

#[test]
fn an_event_names_the_holding_sub_object_and_field_and_the_sub_object_held() -> Outcome {
    let (mut s, a, _) = start(perfect())?;
    let holder = s.server().spawn_everywhere(Tracker::default())?.id();
    let unit = s.unit(None)?;
    let charm = s.server().actor_mut(unit)?.add_sub_object(Charm { caster: holder })?;
    s.server().get_mut::<Tracker>(holder)?.charm = charm;
    let mut told = Vec::new();
    s.gather(a, 3, |_, event| {
        if let Event::Reference(of) = event {
            told.push((of.field(), of.is::<Charm>(), of.sub_object()));
        }
    });
    told.sort_unstable();
    assert_eq!(told, [("caster", true, None), ("charm", false, Some(charm.id()))]);
    Ok(())
}

#[test]
fn moving_an_item_is_no_news_and_a_removed_component_holds_nothing() -> Outcome {
    let (mut s, a, _) = start(perfect())?;
    let (holder, target) = (s.spawn(None)?, s.spawn(None)?);
    let tracker = Tracker { squad: [target].into_iter().collect(), ..Default::default() };
    s.server().actor_mut(holder)?.insert(tracker)?;
    s.settle();
    let mut tracker = s.server().get_mut::<Tracker>(holder)?;
    tracker.squad.clear();
    tracker.squad.push(target);
    let moved = [ChangeKind::Removed, ChangeKind::Added].map(|kind| Changed(holder, "squad", kind));
    s.expect(a, &moved);
    s.expect(At::Server, &moved);

    s.server().actor_mut(holder)?.remove::<Tracker>()?;
    s.tick();
    s.server().destroy(target)?;
    for at in [a.into(), At::Server] {
        s.expect(at, &[ComponentRemoved(holder), Removed(target, Destroyed)]);
    }
    Ok(())
}
