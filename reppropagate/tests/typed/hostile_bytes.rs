use crate::allocations::allocated_by;
use crate::support::{decode, encode, seeded};
use proptest::collection::vec;
use proptest::prelude::*;
use repnet_netcore::value::{Fit, Format, Value};
use repnet_netcore::{BitReader, BitWriter, DecodeError};
use repnet_reppropagate::component::EntryEdit;
use repnet_reppropagate::{NetList, NetMap, NetSet, Replicate, SubObjects};
use std::collections::HashMap;

const EXACT: &Format = &Format::EXACT;

#[derive(Value, Debug, Default, PartialEq)]
enum Chain {
    #[default]
    End,
    Link(Box<Chain>),
}

#[derive(Value, Debug, Default)]
enum Three {
    #[default]
    A,
    B,
    C,
}

#[derive(Value, Debug, Default)]
struct Flat {
    #[net(range = -3..=9)]
    count: i64,
    #[net(step = 0.1, range = 0..=1)]
    share: f32,
    #[net(unit_vector, bits = 3)]
    aim: Option<[f32; 3]>,
    #[net(quaternion)]
    turn: [f64; 4],
    rest: (Three, char, std::time::Duration),
}

#[derive(Replicate, Default)]
struct Everything {
    list: NetList<u8>,
    map: NetMap<u8, Chain>,
    set: NetSet<bool>,
    #[net(notify)]
    whole: HashMap<String, Vec<Three>>,
    #[net(notify)]
    flat: Flat,
}

fn chain(boxes: usize) -> Chain {
    (0..boxes).fold(Chain::End, |rest, _| Chain::Link(Box::new(rest)))
}

/// Short and from a small alphabet, so that many of them decode and collide.
fn bytes() -> impl Strategy<Value = Vec<u8>> {
    vec(prop_oneof![4 => 0..3u8, 1 => Just(0x80u8), 1 => any::<u8>()], 0..5)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn whatever_decodes_is_a_legal_value(bytes in vec(prop_oneof![Just(0u8), any::<u8>()], 0..40)) {
        if let Ok(value) = decode::<(Flat, Chain, HashMap<String, Vec<Three>>)>(&bytes, EXACT) {
            prop_assert_eq!(encode(&value, EXACT).1, Fit::Exact);
        }
    }

    #[test]
    fn arbitrary_words_give_an_error_or_a_legal_value(words in vec(prop_oneof![9 => 0..2u32, 1 => any::<u32>()], 0..20)) {
        let mut component = Everything::default();
        if component.apply_words(None, &words, &|_| true, &mut drop).is_ok() {
            prop_assert_eq!(encode(&component.flat, EXACT).1, Fit::Exact);
        }
    }

    #[test]
    fn arbitrary_entries_leave_collections_usable(
        updates in vec((0..7usize, vec((bytes(), any::<[bool; 2]>(), bytes(), bytes()), 0..3)), 0..30),
    ) {
        let (mut component, mut objects) = (Everything::default(), SubObjects::<Everything>::new());
        for (field, entries) in &updates {
            let edits = Vec::from_iter(entries.iter().map(|(key, [was, is], old, new)| {
                EntryEdit::new(key, was.then_some(old), is.then_some(new))
            }));
            let outcome = component.apply_entries(*field, &edits, &mut drop);
            prop_assert!(*field < 5 || outcome.is_err());
            let _ = objects.apply_entries(*field, &edits, &mut drop);
            let middle = component.list.len() / 2;
            let id = component.list.insert(middle, 7);
            prop_assert_eq!((component.list[middle], component.list.id_at(middle)), (7, Some(id)));
        }
    }
}

#[test]
fn nesting_is_limited_alike_on_both_ends() {
    assert_eq!(decode(&encode(&chain(32), EXACT).0, EXACT), Ok(chain(32)));
    assert_eq!(encode(&chain(33), EXACT).1, Fit::Failed);
    assert!(matches!(decode::<Chain>(&[0xff; 100_000], EXACT), Err(DecodeError::Invalid(_))));
}

#[test]
fn the_nesting_limit_can_be_raised() {
    let mut out = BitWriter::new().with_max_nesting(40);
    assert_eq!(chain(40).write(EXACT, &mut out), Fit::Exact);
    assert_eq!(
        Chain::read(EXACT, &mut BitReader::new(out.as_bytes()).with_max_nesting(40)),
        Ok(chain(40))
    );
}

#[test]
fn a_false_length_reserves_nothing_and_ends_at_once() {
    let claim = [0xff, 0xff, 0xff, 0xff, 0x0f, 1, 2, 3];
    let allocated = allocated_by(|| {
        assert_eq!(decode::<Vec<u64>>(&claim, EXACT), Err(DecodeError::Truncated));
        assert_eq!(decode::<Vec<()>>(&claim, EXACT), Err(DecodeError::Truncated));
        assert_eq!(decode::<String>(&claim, EXACT), Err(DecodeError::Truncated));
        assert_eq!(decode::<HashMap<(), ()>>(&claim, EXACT), Err(DecodeError::Truncated));
    });
    assert_eq!(allocated, 0);
}

#[test]
fn one_bit_for_each_huge_item_is_refused_on_both_ends() {
    type Huge = Vec<Option<[u64; 512]>>;
    let claim = encode(&vec![false; 80_000], EXACT).0;
    let allocated = allocated_by(|| assert!(decode::<Huge>(&claim, EXACT).is_err()));
    assert!(allocated < 2 << 20, "{allocated} bytes");
    for len in 55..75 {
        let (bytes, fit) = encode::<Huge>(&vec![None; len], EXACT);
        assert_eq!(
            (fit.is_failed(), decode::<Huge>(&bytes, EXACT).is_err()),
            (len > 64, len > 64),
            "{len}"
        );
    }
}

#[test]
fn codes_that_no_writer_makes_are_errors() {
    let invalid = |result: Result<(), DecodeError>| matches!(result, Err(DecodeError::Invalid(_)));
    assert!(invalid(decode::<Three>(&[3], EXACT).map(drop)));
    assert!(invalid(decode::<String>(&[1, 0xff], EXACT).map(drop)));
    assert!(invalid(decode::<char>(&[0, 0xd8, 0], EXACT).map(drop)));
    assert!(invalid(decode::<u8>(&[101], &EXACT.with_range(0.0, 100.0)).map(drop)));
    assert!(invalid(decode::<f32>(&f32::NAN.to_le_bytes(), &EXACT.with_range(0.0, 1.0)).map(drop)));
}
