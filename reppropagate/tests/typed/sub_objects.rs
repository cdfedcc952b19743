use crate::support::{Ends, seeded, summary};
use proptest::collection::vec;
use proptest::prelude::*;
use repnet_netcore::{ActorId, SubObjectId};
use repnet_reppropagate::ChangeKind::{Added, Removed, Set};
use repnet_reppropagate::{Condition, NetList, Replicate, SubObjects};
use std::mem;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Sword {
    #[net(notify, range = 0..=100)]
    wear: u8,
    #[net(when = OwnerOnly)]
    maker: Option<ActorId>,
    name: String,
    runes: NetList<u8>,
}

const FIRST: SubObjectId = SubObjectId::new(1);
const SECOND: SubObjectId = SubObjectId::new(300);

fn sword(wear: u8) -> Sword {
    Sword {
        wear,
        maker: Some(ActorId::from_bits(5)),
        name: "edge".into(),
        runes: (0..wear % 4).collect(),
    }
}

fn armoury() -> Ends<SubObjects<Sword>> {
    let mut swords = SubObjects::new();
    swords.insert(FIRST, sword(3));
    swords.insert(SECOND, sword(7));
    Ends::holding(swords)
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn both_ends_agree_after_any_edits_and_no_entry_is_left_behind(actions in vec((0..10u8, 0..4u32, 0..100u8), 0..60)) {
        let mut ends = armoury();
        for (action, id, value) in actions {
            let id = SubObjectId::new(id * 100);
            match (action, ends.server.get_mut(id)) {
                (0, Some(held)) => held.wear = value,
                (1, Some(held)) => drop(held.runes.push_front(value)),
                (2, Some(held)) => drop(held.runes.pop()),
                (3, Some(held)) => {
                    let runes = mem::take(&mut held.runes);
                    ends.server.iter_mut().next().unwrap().1.runes = runes;
                }
                (0..=4, _) => drop(ends.server.insert(id, sword(value))),
                (5, _) => drop(ends.server.remove(id)),
                (6, _) => ends.server = ends.server.clone(),
                (7, _) => ends.collect(),
                _ => {
                    ends.sync();
                    prop_assert_eq!(&ends.client, &ends.server);
                }
            }
        }
        ends.server.retain(|_, _| false);
        ends.sync();
        prop_assert!(ends.client.is_empty() && ends.tables.entries.is_empty());
    }
}

#[test]
fn each_field_is_a_table_under_its_own_condition() {
    let fields = SubObjects::<Sword>::fields();
    assert!(
        fields.iter().map(|field| field.name()).eq(["(exists)", "wear", "maker", "name", "runes"])
    );
    assert!(fields.iter().all(|field| field.words().is_empty()));
    assert_eq!((fields[2].condition(), fields[2].has_references()), (Condition::OwnerOnly, true));
    assert_eq!(SubObjects::<Sword>::wire_name(), "SubObjects<Sword>");
}

#[test]
fn a_new_sub_object_is_reported_before_its_own_notifications() {
    let mut ends = Ends::<SubObjects<Sword>>::default();
    ends.withheld = vec![2];
    ends.server.insert(FIRST, sword(5));
    let changes = ends.sync();
    assert!(changes.iter().map(|change| (change.kind(), change.field())).eq([
        (Added, ""),
        (Set, "wear"),
        (Added, "runes")
    ]));
    assert!(
        changes.iter().all(|change| change.is::<Sword>() && change.sub_object() == Some(FIRST))
    );
    assert_eq!(ends.client.get(FIRST), Some(&Sword { maker: None, ..sword(5) }));
}

#[test]
fn an_edit_changes_one_entry_and_leaves_the_other_fields_alone() {
    let mut ends = armoury();
    let before = ends.tables.entries.clone();
    ends.client.get_mut(SECOND).unwrap().maker = None;
    ends.server.get_mut(SECOND).unwrap().wear = 200;
    assert_eq!(summary::<u8>(&ends.sync()), [(Set, Some(7), Some(100))]);
    assert_eq!(
        ends.tables.entries.iter().filter(|(key, value)| before[*key] != **value).count(),
        1
    );
    assert_eq!((ends.client.get(SECOND).unwrap().maker, ends.tables.clamped), (None, vec![1]));
}

#[test]
fn a_removal_is_one_change_that_carries_the_last_state() {
    let mut ends = armoury();
    ends.server.remove(SECOND);
    assert_eq!(summary::<Sword>(&ends.sync()), [(Removed, Some(sword(7)), None)]);
    let mut found = Vec::new();
    ends.client.references(2, &mut |to| found.push(to.actor().to_bits()));
    assert_eq!(found, [5]);
}

#[test]
fn one_that_the_client_removed_comes_back_with_the_next_edit() {
    let mut ends = armoury();
    ends.client.remove(FIRST);
    ends.server.get_mut(FIRST).unwrap().wear = 9;
    ends.sync();
    assert_eq!(ends.client.get(FIRST).map(|sword| sword.wear), Some(9));
}

#[test]
fn the_items_of_a_default_do_not_outlive_a_sub_objects_first_state() {
    #[derive(Replicate)]
    struct Kit(NetList<u8>);

    impl Default for Kit {
        fn default() -> Self {
            Self([1, 2, 3].into())
        }
    }

    let mut kits = SubObjects::new();
    kits.insert(FIRST, Kit([9].into()));
    assert_eq!(Ends::holding(kits).client.get(FIRST).unwrap().0[..], [9]);
}
