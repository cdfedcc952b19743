//! Holds the examples in the wire format's page to the code.

use crate::support::Ends;
use repnet_netcore::value::{Format, Value};
use repnet_netcore::{ActorId, ActorIndex, BitWriter, SubObjectId};
use repnet_reppropagate::{NetList, NetMap, Replicate, SubObjects};
use std::collections::BTreeMap;

const PAGE: &str = include_str!("../../../docs/wire/values.md");

fn hex(bytes: &[u8]) -> String {
    let bytes = Vec::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
    if bytes.is_empty() { "empty".into() } else { format!("`{}`", bytes.join(" ")) }
}

/// The rows of the table whose head starts with `head`.
fn table(head: &str) -> Vec<&'static str> {
    let rows = PAGE.lines().skip_while(|line| !line.starts_with(head)).skip(2);
    rows.take_while(|line| line.starts_with('|')).collect()
}

fn row<T: Value>(shown: &str, value: T, format: Format) -> String {
    let mut out = BitWriter::new();
    value.write(&format, &mut out);
    format!(
        "| `{}` | `{shown}` | {} | {} |",
        T::schema(&format),
        out.len_bits(),
        hex(out.as_bytes())
    )
}

#[derive(Value)]
enum Order {
    Hold,
    Say(String),
    Wait { ticks: u8 },
}

#[derive(Replicate, Default)]
struct Bag {
    weight: u8,
    label: String,
    items: NetList<u8>,
    counts: NetMap<u8, bool>,
}

#[test]
fn the_values_on_the_page_encode_as_it_says() {
    let (exact, centimetres) = (Format::EXACT, Format::EXACT.with_step(0.01));
    let rows = [
        row("-2", -2i16, exact),
        row("100", 100u32, exact),
        row("-1", -1i64, exact),
        row("3", 3i8, exact.with_range(-5.0, 5.0)),
        row("1.0", 1.0f32, exact),
        row("-1.234", -1.234f32, centimetres),
        row("0.5", 0.5f32, centimetres.with_range(-1.0, 1.0)),
        row("-π/2", -std::f32::consts::FRAC_PI_2, Format::angle(12)),
        row("[0.6, -0.8, 0.0]", [0.6f32, -0.8, 0.0], Format::unit_vector(8)),
        row("[0.0, 0.0, 0.0, -1.0]", [0.0f32, 0.0, 0.0, -1.0], Format::quaternion(8)),
        row("row 5, generation 1", ActorId::spawned(ActorIndex::new(5), 1), exact),
        row("Some(7)", Some(7u8), exact),
        row("\"hi\"", String::from("hi"), exact),
        row("[(), (), ()]", vec![(); 3], exact),
        row("{1: true, 2: false}", BTreeMap::from([(1u8, true), (2, false)]), exact),
        row("Wait { ticks: 3 }", Order::Wait { ticks: 3 }, exact),
    ];
    assert_eq!(table("| Schema | Value |"), rows);
}

#[test]
fn the_entries_on_the_page_are_those_of_its_sub_object() {
    let mut bag =
        Bag { weight: 9, label: "a".into(), items: [10, 20].into(), counts: [(4, true)].into() };
    bag.items.insert(1, 15);
    let mut bags = SubObjects::new();
    bags.insert(SubObjectId::new(7), bag);
    let (fields, entries) = (SubObjects::<Bag>::fields(), Ends::holding(bags).tables.entries);
    let rows = entries.iter().map(|((field, key), value)| {
        format!("| `{}` | {} | {} |", fields[*field].name(), hex(key), hex(value))
    });
    assert_eq!(table("| Field | Key | Value |"), Vec::from_iter(rows));
}
