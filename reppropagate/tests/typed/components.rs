use crate::support::{Ends, summary};
use repnet_netcore::value::Word;
use repnet_reppropagate::ChangeKind::Set;
use repnet_reppropagate::{Change, Condition, Replicate, Value};

/// Neither `Clone` nor `PartialEq`.
#[derive(Value, Default, Debug)]
struct Badge(String);

#[derive(Replicate, Debug)]
struct Soldier {
    #[net(location, step = 0.01)]
    position: [f32; 3],
    #[net(range = 0..=100, notify)]
    health: u8,
    #[net(when = OwnerOnly | Custom(3), notify = Always, name = "rounds")]
    ammo: u16,
    #[net(skip)]
    frames_drawn: u32,
    #[net(notify, max_len = 8)]
    badge: Badge,
}

impl Default for Soldier {
    fn default() -> Self {
        Self { position: [0.0; 3], health: 100, ammo: 0, frames_drawn: 0, badge: Badge::default() }
    }
}

#[derive(Replicate, Default)]
#[net(name = "Flag")]
struct Marker;

#[derive(Replicate, Default)]
struct Stack<T, const LIMIT: usize>(#[net(step = 0.5)] Option<T>);

fn fields_of(changes: &[Change]) -> Vec<&str> {
    changes.iter().map(Change::field).collect()
}

#[test]
fn a_component_describes_its_fields() {
    let fields = Soldier::fields();
    assert!(fields.iter().map(|field| field.name()).eq(["position", "health", "rounds", "badge"]));
    assert!(fields.iter().map(|field| field.notifies()).eq([false, true, true, true]));
    let words = [vec![Word::sparse(32); 3], vec![Word::fixed(7)], vec![Word::fixed(16)], vec![]];
    assert!(fields.iter().map(|field| field.words()).eq(&words));
    assert_eq!(fields[0].condition(), Condition::Always);
    assert_eq!(fields[2].condition(), Condition::OwnerOnly | Condition::custom(3));
    assert_eq!((Soldier::WORDS, Soldier::HAS_ENTRIES, Soldier::HAS_LOCATION), (5, true, true));
    assert_eq!((Marker::WORDS, Marker::HAS_ENTRIES, Marker::HAS_LOCATION), (0, false, false));
}

#[test]
fn wire_names_follow_renames_and_tell_generic_instances_apart() {
    assert_eq!(Marker::wire_name(), "Flag");
    assert_eq!(<Stack<Vec<Badge>, 4>>::wire_name(), "Stack<Vec<Badge>, 4>");
    assert_eq!(Ends::holding(Stack::<f64, 1>(Some(1.4))).client.0, Some(1.5));
}

#[test]
fn state_arrives_quantized_and_the_location_stays_exact_on_the_server() {
    let position = [1.004, -2.0, 3.0];
    let ends = Ends::holding(Soldier { position, frames_drawn: 9, ..Soldier::default() });
    assert_eq!((ends.client.position, ends.client.frames_drawn), ([1.0, -2.0, 3.0], 0));
    assert_eq!(ends.server.location(), Some(position.into()));
}

#[test]
fn a_clamped_field_is_named_and_disturbs_no_other() {
    let badge = Badge("far too long".into());
    let ends = Ends::holding(Soldier { health: 200, ammo: 7, badge, ..Soldier::default() });
    assert_eq!(
        (ends.client.health, ends.client.ammo, ends.client.badge.0.as_str()),
        (100, 7, "far too ")
    );
    assert_eq!(ends.tables.clamped, [3, 1]);
}

#[test]
fn a_first_state_notifies_always_fields_and_those_that_differ_from_the_default() {
    assert_eq!(fields_of(&Ends::<Soldier>::default().sync()), ["rounds"]);
    let mut ends = Ends::<Soldier>::default();
    (ends.server.health, ends.server.badge) = (0, Badge("new".into()));
    assert_eq!(fields_of(&ends.sync()), ["health", "rounds", "badge"]);
    assert!(ends.sync().is_empty());
}

#[test]
fn a_change_carries_the_clients_old_copy_and_the_new_value() {
    let mut ends = Ends::holding(Soldier::default());
    (ends.server.health, ends.client.health, ends.server.badge) = (40, 90, Badge("new".into()));
    let changes = ends.sync();
    assert_eq!(summary::<u8>(&changes[..1]), [(Set, Some(90), Some(40))]);
    assert!(changes[0].is::<Soldier>() && !changes[0].is::<Marker>());
    assert_eq!(
        (changes[0].new_value::<u16>(), changes[0].sub_object(), changes[0].index()),
        (None, None, None)
    );
    assert_eq!(
        [changes[1].old_value::<Badge>(), changes[1].new_value()].map(|badge| &badge.unwrap().0),
        ["", "new"]
    );
}

#[test]
fn a_value_that_the_client_predicted_fires_only_always() {
    let mut ends = Ends::holding(Soldier::default());
    for end in [&mut ends.server, &mut ends.client] {
        (end.health, end.ammo, end.badge) = (5, 6, Badge("guess".into()));
    }
    assert_eq!(fields_of(&ends.sync()), ["rounds"]);
}

#[test]
fn a_field_that_did_not_change_leaves_the_clients_own_write_alone() {
    let mut ends = Ends::holding(Soldier::default());
    (ends.client.health, ends.server.position) = (1, [5.0; 3]);
    assert!(ends.sync().is_empty());
    assert_eq!((ends.client.health, ends.client.position), (1, [5.0; 3]));
}

#[test]
fn a_withheld_field_is_neither_written_nor_reported() {
    let mut ends = Ends::<Soldier>::default();
    (ends.withheld, ends.server.ammo, ends.client.ammo) = (vec![2], 30, 4);
    assert!(ends.sync().is_empty());
    assert_eq!(ends.client.ammo, 4);
}
