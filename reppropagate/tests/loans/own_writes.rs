//! A client's write to what it was not lent lasts until the server next changes the field.

use crate::support::*;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Chest {
    gold: u32,
    name: String,
    items: NetList<u8>,
    spares: NetList<u8>,
    counts: NetMap<u8, u8>,
    marks: NetSet<u8>,
    #[net(when = SkipOwner)]
    hint: u8,
}

fn chest() -> Chest {
    let (items, counts, marks) = ([1, 2, 3].into(), [(1, 1), (2, 2)].into(), [1, 2].into());
    Chest { gold: 5, name: "oak".into(), items, spares: [7, 8, 9].into(), counts, marks, hint: 0 }
}

fn change_every_collection(chest: &mut Chest, item: u8) {
    chest.items.push(item);
    chest.spares.push(item);
    chest.counts.insert(item, item);
    chest.marks.insert(item);
}

const SCRIBBLES: [fn(&mut Chest); 13] = [
    |chest| _ = chest.items.push(4),
    |chest| _ = chest.items.push_front(4),
    |chest| _ = chest.items.remove(0),
    |chest| chest.items.clear(),
    |chest| chest.items[1] = 9,
    |chest| chest.items.iter_mut().for_each(|mut item| *item = 0),
    |chest| chest.items = [6].into(),
    |chest| std::mem::swap(&mut chest.items, &mut chest.spares),
    |chest| _ = chest.counts.insert(9, 9),
    |chest| chest.counts[&1] = 9,
    |chest| chest.counts.retain(|_, _| false),
    |chest| _ = chest.marks.insert(9),
    |chest| _ = chest.marks.remove(&1),
];

#[test]
fn a_write_to_a_collection_ends_when_the_server_next_changes_it() {
    for scribble in SCRIBBLES {
        let mut pair = Pair::new(chest());
        for item in [40, 41] {
            scribble(&mut pair.copy.value);
            let written = pair.copy.value.clone();
            pair.tick();
            assert_eq!(pair.copy.value, written, "it lasts until then");

            change_every_collection(&mut pair.value, item);
            pair.tick();
            assert_eq!(pair.copy.value, pair.value);
            let kinds = Vec::from_iter(pair.copy.changes.drain(..).map(|change| change.kind()));
            assert_eq!(kinds, [ChangeKind::Added; 4], "only the server's changes are reported");
        }
    }
}

#[test]
fn a_write_to_a_collection_outlasts_a_change_to_another_field() {
    let mut pair = Pair::new(chest());
    pair.copy.value.items.push(4);
    pair.value.spares.pop();
    pair.tick();
    assert_eq!((&pair.copy.value.items[..], pair.copy.value.spares.len()), (&[1, 2, 3, 4][..], 2));
}

#[test]
fn what_was_last_received_undoes_every_write_but_to_a_field_that_never_came() {
    for scribble in SCRIBBLES {
        let mut pair = Pair::new(chest());
        scribble(&mut pair.copy.value);
        (pair.copy.value.gold, pair.copy.value.name, pair.copy.value.hint) = (0, "ash".into(), 3);
        pair.revert();
        assert_eq!(pair.copy.value, Chest { hint: 3, ..chest() });

        change_every_collection(&mut pair.value, 40);
        pair.tick();
        assert_eq!(pair.copy.value, Chest { hint: 3, ..pair.value.clone() });
    }
}

#[test]
fn writes_to_sub_objects_end_likewise() {
    let [first, second, third, phantom] = [1, 2, 3, 9].map(SubObjectId::new);
    let mut chests = SubObjects::new();
    [first, second].into_iter().for_each(|id| _ = chests.insert(id, chest()));
    let mut pair = Pair::new(chests);

    pair.copy.value.get_mut(first).unwrap().items.push(4);
    pair.value.get_mut(second).unwrap().items.push(5);
    pair.tick();
    assert_eq!(pair.copy.value.get(first).unwrap().items[..], [1, 2, 3, 4]);
    pair.value.get_mut(first).unwrap().items.push(5);
    pair.tick();
    assert_eq!(pair.copy.value, pair.value);

    for ends_by_revert in [true, false] {
        pair.copy.value.remove(second);
        pair.copy.value.insert(phantom, chest());
        if ends_by_revert {
            pair.revert();
        } else {
            pair.value.insert(third, chest());
            pair.tick();
        }
        assert_eq!(pair.copy.value, pair.value);
    }
}

#[test]
fn a_collection_that_was_set_aside_and_is_put_back_late_counts_as_a_write() {
    let mut pair = Pair::new(chest());
    let aside = std::mem::take(&mut pair.copy.value);
    change_every_collection(&mut pair.value, 40);
    pair.tick();
    pair.copy.value = aside;
    change_every_collection(&mut pair.value, 41);
    pair.tick();
    assert_eq!(pair.copy.value, pair.value);
}

#[test]
fn what_came_for_a_missing_sub_object_is_held_to_the_limit_on_nesting_when_it_is_read() {
    #[derive(Replicate, Default)]
    struct Shelf(Vec<Vec<Vec<u8>>>);

    let [first, second] = [1, 2].map(SubObjectId::new);
    let (mut shelves, mut config) = (SubObjects::new(), ReceiverConfig::default());
    shelves.insert(first, Shelf::default());
    config.max_nesting = 2;
    let mut pair = Pair::with_receiver(shelves, config);
    pair.copy.value.remove(first);
    pair.value.get_mut(first).unwrap().0 = vec![vec![vec![1]]];
    pair.tick();
    pair.value.insert(second, Shelf::default());
    assert!(pair.try_tick().is_err());
}
