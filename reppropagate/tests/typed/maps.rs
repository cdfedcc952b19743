use crate::support::{Ends, seeded, summary};
use proptest::collection::vec;
use proptest::prelude::*;
use repnet_netcore::ActorId;
use repnet_reppropagate::ChangeKind::{Added, Changed, Removed};
use repnet_reppropagate::{NetMap, NetSet, Replicate};
use std::collections::BTreeMap;
use std::mem;

#[derive(Replicate, Default)]
struct Guild {
    ranks: NetMap<String, u32>,
    members: NetSet<ActorId>,
}

fn guild(len: u32) -> Ends<Guild> {
    let ranks = (0..len).map(|rank| (rank.to_string(), rank)).collect();
    Ends::holding(Guild { ranks, members: NetSet::new() })
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn both_ends_agree_with_a_plain_map_after_any_edits(actions in vec((0..10u8, 0..8u32, 0..99u32), 0..80)) {
        let (mut ends, mut plain) = (guild(0), BTreeMap::new());
        for (action, key, value) in actions {
            let (map, key) = (&mut ends.server.ranks, key.to_string());
            match action {
                0 | 1 => prop_assert_eq!(map.insert(key.clone(), value), plain.insert(key, value)),
                2 => prop_assert_eq!(map.remove(&key), plain.remove(&key)),
                3 => {
                    *map.entry(key.clone()).and_modify(|held| *held *= 2).or_default() += value;
                    *plain.entry(key).and_modify(|held| *held *= 2).or_default() += value;
                }
                4 => {
                    map.retain(|_, held| *held < value);
                    plain.retain(|_, held| *held < value);
                }
                5 => {
                    map.values_mut().filter(|held| **held > value).for_each(|mut held| *held = 0);
                    plain.values_mut().filter(|held| **held > value).for_each(|held| *held = 0);
                }
                6 => *map = map.clone(),
                7 => ends.collect(),
                _ => {
                    ends.sync();
                    prop_assert!(ends.client.ranks.iter().eq(&plain));
                }
            }
        }
    }
}

#[test]
fn one_edit_in_ten_thousand_items_encodes_only_that_item() {
    let mut ends = guild(10_000);
    type Edit = fn(&mut NetMap<String, u32>);
    let edits: [(Edit, _); 4] = [
        (|map| map["77"] = 1, (Changed, Some(77), Some(1))),
        (
            |map| map.values_mut().filter(|rank| **rank == 78).for_each(|mut rank| *rank = 2),
            (Changed, Some(78), Some(2)),
        ),
        (|map| map.retain(|name, _| name != "77"), (Removed, Some(1), None)),
        (|map| _ = map.insert("77".into(), 3), (Added, None, Some(3))),
    ];
    for (edit, expected) in edits {
        edit(&mut ends.server.ranks);
        let changes = ends.sync();
        assert_eq!(summary::<u32>(&changes), [expected]);
        assert!(changes[0].key::<String>().unwrap().starts_with('7'));
        assert!(matches!(ends.tables.reported[..], [..=5]), "{:?}", ends.tables.reported);
    }
}

#[test]
fn a_set_reports_its_items_as_keys_and_as_references() {
    let (mut ends, [first, second]) = (guild(0), [1, 2].map(ActorId::from_bits));
    assert!(ends.server.members.insert(first) && !ends.server.members.insert(first));
    ends.sync();
    assert!(ends.server.members.remove(&first) && ends.server.members.insert(second));
    let changes = ends.sync();
    assert!(
        changes
            .iter()
            .map(|change| (change.kind(), change.key()))
            .eq([(Removed, Some(&first)), (Added, Some(&second))])
    );
    let mut found = Vec::new();
    ends.client.references(1, &mut |to| found.push(to.actor()));
    assert_eq!(found, [second]);
    assert!(Guild::fields().iter().map(|field| field.has_references()).eq([false, true]));
}

#[test]
fn maps_swapped_between_actors_are_noticed() {
    let (mut first, mut second) = (guild(1), guild(4));
    mem::swap(&mut first.server.ranks, &mut second.server.ranks);
    assert_eq!((first.sync().len(), second.sync().len()), (3, 3));
    assert_eq!((first.client.ranks.len(), second.client.ranks.len()), (4, 1));
}

#[test]
fn a_client_that_cleared_its_copy_still_gets_later_edits() {
    let mut ends = guild(3);
    ends.client.ranks.clear();
    ends.server.ranks["1"] = 9;
    ends.server.ranks.remove("2");
    assert_eq!(summary::<u32>(&ends.sync()), [(Changed, None, Some(9)), (Removed, None, None)]);
    assert_eq!(ends.client.ranks, [("1".into(), 9)].into());
}
