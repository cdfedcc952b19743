use crate::support::{Ends, seeded, summary};
use proptest::collection::vec;
use proptest::prelude::*;
use repnet_reppropagate::ChangeKind::{Added, Changed, Removed};
use repnet_reppropagate::{Change, NetList, Replicate};
use std::collections::BTreeMap;
use std::mem;

#[derive(Replicate, Default)]
struct Bags {
    left: NetList<u32>,
    right: NetList<u32>,
}

fn bags(len: u32) -> Ends<Bags> {
    Ends::holding(Bags { left: (0..len).collect(), right: NetList::new() })
}

/// One of the things that a game does to a list, picked by number.
fn edit(list: &mut NetList<u32>, (action, value): (u8, u32)) {
    let index = value as usize % list.len().max(1);
    match action {
        0 => drop(list.push(value)),
        1 => drop(list.push_front(value)),
        2 | 3 => drop(list.insert(index, value)),
        4 => (0..70).for_each(|_| _ = list.insert(list.len() / 2, value)),
        5 => list.retain(|item| item % 5 != value % 5),
        6 => list.iter_mut().filter(|item| **item % 3 == 0).for_each(|mut item| *item = value),
        7 => list.as_mut_slice().sort_unstable(),
        8 => list.truncate(index),
        9 if value % 4 == 0 => *list = (0..value % 9).collect(),
        10 => *list = list.clone(),
        _ if list.is_empty() => {}
        11 => list.swap(0, index),
        12 => drop(list.remove(index)),
        _ => list[index] = value,
    }
}

fn follow(mirror: &mut Vec<u32>, change: &Change) {
    let (index, old, new) =
        (change.index().unwrap(), change.old_value::<u32>(), change.new_value());
    match change.kind() {
        Added => mirror.insert(index, *new.unwrap()),
        Changed => assert_eq!(Some(&mem::replace(&mut mirror[index], *new.unwrap())), old),
        _ => assert_eq!(Some(&mirror.remove(index)), old),
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn the_client_has_the_servers_order_after_any_edits_and_losses(
        ticks in vec((vec((0..15u8, any::<u32>()), 0..5), any::<bool>()), 1..15),
    ) {
        let mut ends = bags(5);
        for (edits, is_lost) in ticks {
            edits.into_iter().for_each(|action| edit(&mut ends.server.left, action));
            ends.collect();
            if !is_lost {
                ends.sync();
                prop_assert_eq!(&ends.client.left, &ends.server.left);
                prop_assert_eq!(ends.client.left.id_at(1), ends.server.left.id_at(1));
            }
        }
    }

    #[test]
    fn a_mirror_can_follow_the_changes_one_by_one(ticks in vec(vec((0..15u8, any::<u32>()), 0..6), 1..12)) {
        let (mut ends, mut mirror) = (bags(0), Vec::new());
        for edits in ticks {
            edits.into_iter().for_each(|action| edit(&mut ends.server.left, action));
            ends.sync().iter().for_each(|change| follow(&mut mirror, change));
            prop_assert_eq!(&mirror[..], &ends.server.left[..]);
        }
    }

    #[test]
    fn a_client_that_wrote_its_copy_still_gets_every_later_edit(
        ticks in vec([(0..15u8, any::<u32>()), (0..15u8, any::<u32>())], 1..10),
    ) {
        let mut ends = bags(5);
        for [on_server, on_client] in ticks {
            edit(&mut ends.server.left, on_server);
            edit(&mut ends.client.left, on_client);
            // An item that moved is removed and then added, so only its last change counts.
            let changes = ends.sync().into_iter().map(|change| (change.item_id(), change));
            for change in BTreeMap::from_iter(changes).into_values() {
                let held = ends.client.left.index_of(change.item_id().unwrap());
                prop_assert_eq!(held.map(|index| &ends.client.left[index]), change.new_value());
            }
        }
    }
}

#[test]
fn one_edit_in_ten_thousand_items_encodes_only_that_item() {
    let mut ends = bags(10_000);
    type Edit = fn(&mut NetList<u32>);
    let edits: [(Edit, _); 5] = [
        (|list| list[9000] = 1, (Changed, Some(9000), Some(1))),
        (|list| _ = list.remove(5000), (Removed, Some(5000), None)),
        (|list| _ = list.insert(4000, 2), (Added, None, Some(2))),
        (|list| list.retain(|&item| item != 70), (Removed, Some(70), None)),
        (
            |list| list.iter_mut().filter(|item| **item == 9).for_each(|mut item| *item = 3),
            (Changed, Some(9), Some(3)),
        ),
    ];
    for (edit, expected) in edits {
        edit(&mut ends.server.left);
        assert_eq!(summary::<u32>(&ends.sync()), [expected]);
        assert!(matches!(ends.tables.reported[..], [..=10]), "{:?}", ends.tables.reported);
    }
    assert_eq!(ends.client.left, ends.server.left);
}

#[test]
fn entries_stay_short_and_alone_under_repeated_inserts_at_one_spot() {
    let spots: [fn(usize) -> usize; 4] = [|len| len, |_| 0, |_| 1, |len| len - 1];
    for spot in spots {
        let mut ends = bags(2);
        for len in 2..5000 {
            ends.server.left.insert(spot(len), 0);
            ends.collect();
            assert!(
                matches!(ends.tables.reported[..], [..=8]),
                "{len}: {:?}",
                ends.tables.reported
            );
        }
        ends.sync();
        assert_eq!(ends.client.left.index_of(ends.server.left.id_at(77).unwrap()), Some(77));
    }
}

#[test]
fn always_splitting_the_newest_gap_moves_few_items_and_reports_none_of_the_moves() {
    let (mut ends, mut entries) = (bags(2), 0);
    for len in 2..3000 {
        ends.server.left.insert(len / 2, len as u32);
        ends.collect();
        entries += ends.tables.reported.len();
        assert!(ends.tables.reported.iter().all(|&bytes| bytes < 20));
        if len % 500 == 1 {
            assert!(ends.sync().iter().map(Change::kind).eq([Added; 500]));
            assert_eq!(ends.client.left, ends.server.left);
        }
    }
    // The worst case for any scheme with short positions is logarithmic in the length.
    assert!(entries < 3000 * 3000usize.ilog2() as usize / 2, "{entries} entries");
}

#[test]
fn lists_swapped_between_fields_or_actors_are_noticed() {
    let (mut first, mut second) = (bags(3), bags(5));
    mem::swap(&mut first.server.left, &mut second.server.left);
    mem::swap(&mut second.server.left, &mut second.server.right);
    first.sync();
    second.sync();
    assert_eq!(
        [first.client.left.len(), second.client.left.len(), second.client.right.len()],
        [5, 0, 3]
    );
}

#[test]
fn a_list_that_is_taken_away_and_put_back_later_is_sent_again() {
    let mut ends = bags(3);
    let aside = mem::take(&mut ends.server.left);
    assert!(ends.sync().iter().map(Change::index).eq([2, 1, 0].map(Some)));
    ends.server.left = aside;
    ends.sync();
    assert_eq!(ends.client.left[..], [0, 1, 2]);
}

#[test]
fn a_fields_format_applies_to_each_item() {
    #[derive(Replicate, Default)]
    struct Digits(#[net(range = 0..=9)] NetList<u8>);

    let ends = Ends::holding(Digits([3, 50].into()));
    assert_eq!((&ends.client.0[..], ends.tables.clamped), (&[3, 9][..], vec![0]));
}
