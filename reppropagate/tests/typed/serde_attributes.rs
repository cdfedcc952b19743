//! Serde types that only a self-describing format can carry.

use crate::allocations::allocated_by;
use crate::support::{assert_arrives, decode, encode};
use repnet_netcore::value::{Format, Value};
use repnet_netcore::{BitReader, BitWriter};
use serde::{Deserialize, Serialize};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::net::Ipv4Addr;

#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(tag = "type")]
enum Tagged {
    Relay { at: Ipv4Addr },
    Group { of: Vec<Tagged> },
}

#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(tag = "type", content = "is")]
enum Adjacent {
    Point { x: f32 },
}

#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(untagged)]
enum Untagged {
    Number(i64),
    List(Vec<Untagged>),
}

#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
struct Flattened {
    name: String,
    #[serde(flatten)]
    rest: BTreeMap<String, u8>,
}

/// With `a` skipped, postcard would take the length of `b` for it, and read on without an error.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
struct Sparse {
    #[serde(default, skip_serializing_if = "is_zero")]
    a: u8,
    b: Vec<u8>,
}

fn is_zero(number: &u8) -> bool {
    *number == 0
}

#[derive(Value, Clone, Debug, PartialEq)]
struct Compact<T>(#[net(serde)] T);

#[derive(Value, Clone, Debug, PartialEq)]
struct Described<T>(#[net(serde = msgpack)] T);

fn failure(value: impl Value) -> &'static str {
    let mut out = BitWriter::new();
    assert!(value.write(&Format::EXACT, &mut out).is_failed());
    out.failure()
}

fn nested(levels: usize) -> Untagged {
    (0..levels).fold(Untagged::Number(1), |inner, _| Untagged::List(vec![inner]))
}

#[test]
fn message_pack_carries_what_postcard_cannot_and_postcard_names_the_attribute() {
    macro_rules! check {
        ($($attribute:literal: $value:expr;)*) => {$(
            assert_arrives(Described($value));
            let cause = failure(Compact(vec![Some($value)]));
            assert!(cause.contains($attribute) && cause.contains("serde = msgpack"), "{cause}");
        )*};
    }
    check! {
        "`#[serde(tag)]`": Tagged::Group { of: vec![Tagged::Relay { at: [192, 0, 2, 1].into() }] };
        "`#[serde(tag, content)]`": Adjacent::Point { x: 0.1 };
        "`#[serde(untagged)]`": nested(2);
        "`#[serde(flatten)]`": Flattened { name: "a".into(), rest: [("b".into(), 2)].into() };
        "`#[serde(skip_serializing_if)]`": Sparse { a: 0, b: vec![1, 7] };
    }
    assert_arrives(Compact(Sparse { a: 1, b: vec![1, 7] }));
}

#[test]
fn the_format_is_part_of_the_schema() {
    assert_eq!(
        Described::<u8>::schema(&Format::EXACT).to_string(),
        "Described { 0: custom(msgpack T) }"
    );
}

#[test]
fn message_pack_that_is_too_deep_fails_where_it_is_written() {
    assert_arrives(Described(nested(32)));
    assert!(failure(Described(nested(33))).contains("nests too deeply"));
}

#[test]
fn hostile_message_pack_neither_overflows_the_stack_nor_takes_memory_on_its_word() {
    fn refuses<T: Serialize + for<'a> Deserialize<'a>>(packed: &[u8]) {
        let bytes = encode(&packed.to_vec(), &Format::EXACT).0;
        let read = || assert!(decode::<Described<T>>(&bytes, &Format::EXACT).is_err());
        let taken = allocated_by(read);
        assert!(
            taken < 16_384 + 4 * packed.len(),
            "{taken} B for {:?}",
            &packed[..packed.len().min(8)]
        );
    }

    #[derive(Serialize, Deserialize)]
    enum Chain {
        Next(Box<Chain>),
    }

    let (one_item, one_entry) = ([0x91], [0x81, 0xa1, b'x']);
    let mut hostile = vec![one_item.repeat(1 << 20), one_entry.repeat(1 << 18), vec![1, 1]];
    // An array, a map, a string, bytes and an extension, each of four billion.
    hostile
        .extend([0xdd, 0xdf, 0xdb, 0xc6, 0xc9].map(|kind| vec![kind, 0xff, 0xff, 0xff, 0xff, 1]));
    hostile.push(b"\x81\xa4Next".repeat(1 << 18));
    for packed in &hostile {
        refuses::<Untagged>(packed);
        refuses::<Tagged>(packed);
        refuses::<Flattened>(packed);
        refuses::<Sparse>(packed);
        refuses::<Chain>(packed);
    }
}

/// Serde tries each variant of an `untagged` enum on what it has buffered, where no limit reaches.
#[test]
fn a_tag_or_the_limit_on_nesting_bounds_the_variants_that_serde_tries() {
    thread_local!(static TRIES: Cell<u32> = const { Cell::new(0) });

    #[derive(Serialize)]
    struct Leaf;

    impl<'a> Deserialize<'a> for Leaf {
        fn deserialize<D: serde::Deserializer<'a>>(_: D) -> Result<Self, D::Error> {
            TRIES.set(TRIES.get() + 1);
            Err(serde::de::Error::custom("not a leaf"))
        }
    }

    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Guessed {
        All { of: Box<Guessed> },
        Any { of: Box<Guessed> },
        Leaf(Leaf),
    }

    #[derive(Serialize, Deserialize)]
    #[serde(tag = "t")]
    enum Told {
        All { of: Box<Told> },
        Any { of: Box<Told> },
        Leaf(Leaf),
    }

    fn tries<T: Serialize + for<'a> Deserialize<'a>>(levels: usize, max_nesting: u32) -> u32 {
        let packed = [b"\x82\xa1t\xa3All\xa2of".repeat(levels - 1), b"\x81\xa1t\xa4Leaf".into()];
        let bytes = encode(&packed.concat(), &Format::EXACT).0;
        let mut input = BitReader::new(&bytes).with_max_nesting(max_nesting);
        assert!(Described::<T>::read(&Format::EXACT, &mut input).is_err());
        TRIES.take()
    }

    assert_eq!([8, 16].map(|levels| tries::<Guessed>(levels, 32)), [255, 65_535]);
    assert_eq!([8, 32].map(|levels| tries::<Guessed>(levels, 8)), [255, 0]);
    assert_eq!(tries::<Told>(32, 32), 1);
}
