//! The layout of ids, which files and other implementations depend on.

use proptest::prelude::*;
use repnet_netcore::value::{Format, Value};
use repnet_netcore::{ActorId, ActorIndex, ActorOrigin, BitWriter, Issuer, PlayerId, Tick};
use std::collections::HashSet;

const ROW: ActorIndex = ActorIndex::new(5);
const SEVENTH: Issuer = Issuer::new(7).unwrap();

fn predicted(player: u64, tick: u64, order: u8) -> ActorId {
    ActorId::predicted(PlayerId::new(player), Tick::new(tick), order)
}

#[test]
fn each_kind_of_id_has_its_documented_bits_and_cost() {
    let cases = [
        (ActorId::spawned(ROW, 1), 0x0000_0001_0000_0005, 14),
        (ActorId::spawned_by(Issuer::FIRST, ROW, 1).unwrap(), 0x0000_0001_0000_0005, 14),
        (ActorId::spawned_by(SEVENTH, ROW, 1).unwrap(), 0x6000_000e_0040_0005, 65),
        (ActorId::placed_in_map(Issuer::FIRST, 1, "gate"), 0xa1b4_bc02_440b_2c03, 74),
    ];
    for (id, bits, wire_bits) in cases {
        let mut out = BitWriter::new();
        let _ = id.write(&Format::EXACT, &mut out);
        assert_eq!((id.to_bits(), out.len_bits()), (bits, wire_bits), "{id}");
    }
    assert_eq!(ActorId::placed_in_map(SEVENTH, 1, "gate").to_bits(), 0x8de2_c1e5_856f_7dd3);
    assert_eq!(ActorId::placed_in_level(Issuer::FIRST, 1, "gate").to_bits(), 0xb1b6_5bae_7e67_6697);
    assert_eq!(predicted(3, 0x100, 2).to_bits(), 0x5000_0010_0000_0302);
    assert_eq!(predicted(7 << 32 | 3, 9 << 32 | 0x100, 2).to_bits(), 0x5d4e_701b_487c_8028);
    assert_eq!(ActorId::local(9).to_bits(), 0x4000_0000_0000_0009);
}

#[test]
fn an_issuer_that_has_run_out_gives_no_id() {
    let spawned =
        |issuer, row, generation| ActorId::spawned_by(issuer, ActorIndex::new(row), generation);
    assert_eq!(spawned(Issuer::MAX, (1 << 22) - 1, 2047), Some(ActorId::from_bits(u64::MAX >> 1)));
    assert_eq!([spawned(SEVENTH, 1 << 22, 1), spawned(SEVENTH, 0, 2048)], [None, None]);
    assert!(spawned(Issuer::FIRST, u32::MAX, ActorId::MAX_GENERATION).is_some());
    assert_eq!([spawned(Issuer::FIRST, 0, 1 << 30), spawned(Issuer::FIRST, 0, 0)], [None, None]);
    assert_eq!(Issuer::new(1 << 28), None);
}

#[test]
fn ranges_that_nothing_makes_are_reserved() {
    for bits in [0x41 << 56, (0x50 << 56) - 1, 0x60 << 56, (0x60 << 56) + (1 << 33) - 1] {
        assert_eq!(ActorId::from_bits(bits).origin(), ActorOrigin::Reserved, "{bits:x}");
    }
    assert_eq!(ActorId::local(u64::MAX).origin(), ActorOrigin::Local);
}

#[test]
fn one_name_has_another_id_in_each_load_of_each_issuer() {
    let mut ids = HashSet::new();
    for issuer in [Issuer::FIRST, SEVENTH, Issuer::MAX] {
        for serial in 0..1000 {
            assert!(ids.insert(ActorId::placed_in_map(issuer, serial, "gate")));
            assert!(ids.insert(ActorId::placed_in_level(issuer, serial, "gate")));
        }
    }
    assert!(ids.iter().all(|id| id.origin() == ActorOrigin::Placed));
}

#[test]
fn predicted_ids_differ_by_player_tick_and_order_also_across_restores() {
    let mut ids = HashSet::new();
    for start in [0, 1, 2, 1_800_000_000, 1_800_000_001] {
        for player in [1, 2, (1 << 20) - 1, (1 << 20) + 1, 7 << 32 | 1] {
            for tick in (0..200).chain([u32::MAX.into()]) {
                for order in [0, 1, u8::MAX] {
                    assert!(ids.insert(predicted(player, start << 32 | tick, order)));
                }
            }
        }
    }
    assert!(ids.iter().all(|id| id.origin() == ActorOrigin::Predicted));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_number_is_an_id_and_a_spawned_one_is_its_parts(bits: u64) {
        let id = ActorId::from_bits(bits);
        prop_assert_eq!(id.to_bits(), bits);
        prop_assert!(id.to_string().contains("actor"));
        if let ActorOrigin::Spawned { issuer, index, generation: generation @ 1.., .. } = id.origin() {
            prop_assert_eq!(ActorId::spawned_by(issuer, index, generation), Some(id));
        }
    }

    #[test]
    fn starts_less_than_a_period_apart_have_different_issuers(
        start in 0..u64::MAX / 2,
        later in 1..u64::from(Issuer::MAX.get()),
    ) {
        let issuer = Issuer::for_start(start);
        prop_assert!(issuer != Issuer::FIRST && issuer <= Issuer::MAX);
        prop_assert_ne!(issuer, Issuer::for_start(start + later));
    }
}
