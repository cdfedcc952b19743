//! A client's writes to what it was not lent.

use crate::game::*;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Chest {
    gold: u32,
    items: NetList<u8>,
    counts: NetMap<u8, u8>,
    marks: NetSet<u8>,
    #[net(when = Custom, reset)]
    note: String,
}

fn chest() -> Chest {
    Chest {
        gold: 5,
        items: [1, 2, 3].into(),
        counts: [(1, 1)].into(),
        marks: [1].into(),
        note: String::new(),
    }
}

fn fill(chest: &mut Chest) {
    chest.items.push(4);
    chest.counts.insert(4, 4);
    chest.marks.insert(4);
}

const SCRIBBLES: [fn(&mut Chest); 5] = [
    fill,
    |chest| _ = (chest.items.push(9), chest.counts.insert(9, 9), chest.marks.insert(9)),
    |chest| _ = (chest.items.remove(0), chest.counts.remove(&1), chest.marks.remove(&1)),
    |chest| _ = (chest.items.clear(), chest.counts.clear(), chest.marks.clear()),
    |chest| (chest.items[1], chest.counts[&1]) = (9, 9),
];

/// A chest for each way to scribble on one, as a component and as a sub-object.
fn scribbled(setup: Setup) -> Outcome<(Stage, Guest, Vec<SubObjectRef>)> {
    let (mut s, a, _) =
        setup.component::<Chest>().types(|protocol| protocol.sub_object::<Chest>()).start()?;
    let chests = SCRIBBLES.map(|_| s.server().spawn_everywhere(chest())?.add_sub_object(chest()));
    let chests = chests.into_iter().collect::<Outcome<Vec<_>>>()?;
    s.settle();
    for (&inner, scribble) in chests.iter().zip(SCRIBBLES) {
        scribble(&mut *s.at(a).get_mut(inner.actor())?);
        scribble(s.at(a).sub_object_mut(inner)?);
    }
    Ok((s, a, chests))
}

fn both(world: &World, inner: SubObjectRef) -> [Chest; 2] {
    [world.get::<Chest>(inner.actor()), world.sub_object(inner)].map(|chest| chest.unwrap().clone())
}

#[test]
fn a_write_to_a_collection_lasts_until_the_server_next_changes_the_field() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, chests) = scribbled(setup)?;
        s.settle();
        for &inner in &chests {
            assert!(both(s.at(a), inner).iter().all(|own| *own != chest()));
            fill(&mut *s.server().get_mut(inner.actor())?);
            fill(s.server().sub_object_mut(inner)?);
        }
        s.settle();
        for inner in chests {
            assert_eq!(both(s.at(a), inner), both(s.server(), inner));
        }
        Ok(())
    })
}

#[test]
fn revert_puts_a_component_back_to_what_was_last_received() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, chests) = scribbled(setup)?;
        for &inner in &chests {
            s.server().get_mut::<Chest>(inner.actor())?.gold = 6;
        }
        s.settle();
        for inner in chests {
            s.at(a).get_mut::<Chest>(inner.actor())?.gold = 0;
            assert!(
                s.at(a).revert::<Chest>(inner.actor())?
                    && s.at(a).revert_sub_objects::<Chest>(inner.actor())?
            );
            assert_eq!(both(s.at(a), inner), [Chest { gold: 6, ..chest() }, chest()]);
        }
        s.expect(a, &[]);
        Ok(())
    })
}

#[test]
fn revert_does_not_bring_back_a_field_that_was_reset() -> Outcome {
    let (mut s, a, _) = perfect().component::<Chest>().start()?;
    let actor = s.server().spawn_everywhere(Chest { note: "secret".into(), ..chest() })?.id();
    for (is_shown, note) in [(true, "secret"), (false, "")] {
        s.server().actor_mut(actor)?.set_custom(is_shown)?;
        s.settle();
        s.at(a).get_mut::<Chest>(actor)?.note = "guess".into();
        s.at(a).revert::<Chest>(actor)?;
        assert_eq!(s.at(a).get::<Chest>(actor)?.note, note);
    }
    Ok(())
}

#[test]
fn revert_changes_nothing_where_there_is_no_state_to_go_back_to() -> Outcome {
    let (mut s, a, b, actor) = start(perfect())?;
    let local = s.at(a).spawn_local(Cursor::default())?.id();
    for (at, actor) in [(a.into(), actor), (a.into(), local), (At::Server, actor)] {
        cursor(&mut s, at, actor).x = 4.0;
        assert_eq!((s.at(at).revert::<Cursor>(actor)?, cursor(&mut s, at, actor).x), (false, 4.0));
    }
    assert!(matches!(s.at(b).revert::<Ball>(actor), Err(Error::NoSuchComponent { .. })));
    assert!(!s.at(b).revert_sub_objects::<Cursor>(actor)?);
    s.at(b).actor_mut(actor)?.insert_local(7_u8)?;
    assert!(matches!(s.at(b).revert::<u8>(actor), Err(Error::NotRegistered { .. })));
    Ok(())
}
