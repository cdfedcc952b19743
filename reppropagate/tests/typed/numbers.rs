use crate::support::{assert_arrives, decode, encode, seeded, travel};
use proptest::prelude::*;
use repnet_netcore::value::{Fit, Format, SubObjectRef, Value};
use repnet_netcore::{ActorId, ActorIndex, PlayerId, SubObjectId, Tick};
use std::f32::consts::{FRAC_1_SQRT_2, TAU};
use std::time::Duration;

const CENTIMETRES: Format = Format::EXACT.with_step(0.01);

fn dot<const N: usize>(a: [f32; N], b: [f32; N]) -> f64 {
    a.iter().zip(b).map(|(&a, b)| f64::from(a) * f64::from(b)).sum()
}

fn cosine<const N: usize>(a: [f32; N], b: [f32; N]) -> f64 {
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn integers_of_every_width_arrive_exactly(bits: u128, shift in 0..128u32) {
        let (u, i) = (bits >> shift, bits as i128 >> shift);
        assert_arrives((u as u8, u as u16, u as u32, u as u64, u as usize, u));
        assert_arrives((i as i8, i as i16, i as i32, i as i64, i as isize, i));
    }

    #[test]
    fn an_integer_is_clamped_to_any_range(a: i64, b: i64, value: i64, shift in 0..64u32) {
        let (min, max, value) = (a.min(b) >> shift, a.max(b) >> shift, value >> shift);
        let format = Format::EXACT.with_integer_range(min.into(), max.into());
        let (arrived, fit) = travel(value, format);
        prop_assert_eq!((arrived, fit.is_clamped()), (value.clamp(min, max), arrived != value));
        let narrow = |number: i64| number.clamp(-128, 127) as i8;
        prop_assert_eq!(travel(value as i8, format).0, (value as i8).clamp(narrow(min), narrow(max)));
    }

    #[test]
    fn a_float_arrives_within_half_a_step(value in -1e4..1e4f64, step in 1e-4..10.0f64) {
        let stepped = Format::EXACT.with_step(step);
        for format in [stepped, stepped.with_range(-1e4, 1e4)] {
            prop_assert!((travel(value, format).0 - value).abs() <= step * 0.500_001);
        }
    }

    #[test]
    fn any_float_requantizes_to_the_word_it_came_from(bits: u32, step in 1e-3..3.0f64, min in -9.0..9.0f64) {
        let stepped = Format::EXACT.with_step(step);
        for format in [stepped, stepped.with_range(min, 1e6), Format::angle(12), Format::angle(22)] {
            travel(f32::from_bits(bits), format);
            travel(f64::from(f32::from_bits(bits)), format);
        }
    }

    #[test]
    fn an_angle_wraps_into_one_turn(radians in -100.0..100.0f32, bits in 2..=22u32) {
        let (arrived, fit) = travel(radians, Format::angle(bits));
        let apart = (f64::from(arrived) - f64::from(radians)).rem_euclid(std::f64::consts::TAU) as f32;
        prop_assert!((0.0..TAU).contains(&arrived) && fit == Fit::Exact);
        prop_assert!(apart.min(TAU - apart) <= TAU / (2 << bits) as f32 + 1e-6);
    }

    #[test]
    fn directions_arrive_normalized_and_close(v in [-1.0..1.0f32, -1.0..1.0, -1.0..1.0, -1.0..1.0]) {
        let (flat, spatial) = ([v[0], v[1]], [v[0], v[1], v[2]]);
        let half_a_step = 0.5 / 2047.0;
        let close = |axes: f64| (half_a_step * axes.sqrt() * 1.01f64).cos();
        prop_assert!(cosine(travel(flat, Format::unit_vector(12)).0, flat) >= close(1.0));
        prop_assert!(cosine(travel(spatial, Format::unit_vector(12)).0, spatial) >= close(2.0));
        let rotation = travel(v, Format::quaternion(12)).0;
        prop_assert!(cosine(rotation, v).abs() >= close(3.0));
        prop_assert!((dot(rotation, rotation) - 1.0).abs() < 1e-6);
        for bits in [2, 3, 22] {
            travel(spatial.map(f64::from), Format::unit_vector(bits));
            travel(v, Format::quaternion(bits));
        }
    }

    #[test]
    fn ids_arrive_exactly(bits: u64, shift in 0..64u32) {
        let (number, actor) = (bits >> shift, ActorId::from_bits(bits));
        let sub_object = SubObjectRef::new(actor, SubObjectId::new(number as u32));
        assert_arrives((actor, PlayerId::new(number), Tick::new(number), sub_object));
    }
}

#[test]
fn every_centimetre_near_four_kilometres_keeps_its_word_in_f32() {
    for centimetres in (390_000..410_000i32).flat_map(|far| [far, -far]) {
        let (received, mut word) = (f32::unpack(&CENTIMETRES, &[centimetres as u32]).unwrap(), [0]);
        assert_eq!(
            (received.pack(&CENTIMETRES, &mut word), word),
            (Fit::Exact, [centimetres as u32])
        );
    }
}

#[test]
fn a_quarter_turn_whose_largest_axes_tie_keeps_its_words() {
    for sign in [1.0, -1.0] {
        let turn = [0.0, sign * FRAC_1_SQRT_2, 0.0, FRAC_1_SQRT_2 + 1e-6];
        assert!(cosine(travel(turn, Format::quaternion(12)).0, turn).abs() > 0.999_999);
    }
}

#[test]
fn nan_becomes_zero_or_the_nearest_bound_and_disturbs_no_neighbour() {
    assert_eq!(travel([1.0, f32::NAN, 2.0], CENTIMETRES), ([1.0, 0.0, 2.0], Fit::Clamped));
    assert_eq!(travel(f32::NAN, CENTIMETRES.with_range(5.0, 9.0)), (5.0, Fit::Clamped));
    assert_eq!(travel(f64::NAN, Format::EXACT.with_range(-2.0, -1.0)), (-1.0, Fit::Clamped));
    assert_eq!(travel(f32::NAN, Format::angle(12)), (0.0, Fit::Clamped));
    assert_eq!(
        travel([f32::NAN, 1.0, 0.0], Format::unit_vector(12)),
        ([0.0, 0.0, 1.0], Fit::Clamped)
    );
    assert_eq!(travel([0.0f32; 4], Format::quaternion(12)), ([0.0, 0.0, 0.0, 1.0], Fit::Clamped));
}

#[test]
fn an_exact_float_keeps_every_bit_even_of_nan() {
    let nan = f32::from_bits(0xffc0_1234);
    let (bytes, fit) = encode(&nan, &Format::EXACT);
    assert_eq!(
        (decode::<f32>(&bytes, &Format::EXACT).unwrap().to_bits(), fit),
        (nan.to_bits(), Fit::Exact)
    );
}

#[test]
fn a_float_beyond_its_range_is_clamped_but_one_written_as_the_bound_is_not() {
    let format = Format::EXACT.with_step(0.1).with_range(0.1, 0.7);
    assert_eq!(travel(0.7f32, format), (0.7, Fit::Exact));
    assert_eq!(travel(f32::INFINITY, format), (0.7, Fit::Clamped));
    assert_eq!(travel(f32::NEG_INFINITY, CENTIMETRES), (-2e7, Fit::Clamped));
}

#[test]
fn a_wide_number_takes_one_word_when_its_format_allows() {
    let ranged = Format::EXACT.with_range(0.0, 1000.0);
    assert_eq!((<[f64; 3]>::WORDS, <[f64; 3]>::LAYOUT.words(&CENTIMETRES)), (6, 3));
    assert_eq!((u64::WORDS, u64::LAYOUT.words(&ranged)), (2, 1));
}

#[test]
fn a_format_that_makes_no_sense_loses_nothing() {
    let too_fine = Format::EXACT.with_step(1e-9).with_range(-100.0, 100.0);
    for format in [
        Format::EXACT.with_step(0.0),
        Format::EXACT.with_range(2.0, 1.0),
        Format::angle(40),
        too_fine,
    ] {
        assert_eq!(travel(-12.345_678f32, format), (-12.345_678, Fit::Exact));
    }
}

#[test]
fn a_spawned_actors_id_takes_three_bytes() {
    let id = ActorId::spawned(ActorIndex::new(4000), 1);
    assert_eq!(encode(&id, &Format::EXACT).0.len(), 3);
}

#[test]
fn booleans_characters_and_durations_arrive() {
    assert_arrives((true, false, 'ß', char::MAX, Duration::new(u64::MAX, 999_999_999)));
}
