//! Every kind of value, as a field and as an argument.

use crate::support::*;
use repnet::Warning;
use repnet::codec::{BitReader, BitWriter, Codec, DecodeError, Fit};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

#[derive(Value, Clone, Debug, Default, PartialEq)]
enum Order {
    #[default]
    Hold,
    Follow(ActorId),
    Say {
        text: String,
    },
}

struct CodePoint;

impl Codec<char> for CodePoint {
    const NAME: &'static str = "code point";

    fn write(value: &char, out: &mut BitWriter) -> Fit {
        out.write_bits((*value).into(), 21);
        Fit::Exact
    }

    fn read(input: &mut BitReader<'_>) -> Result<char, DecodeError> {
        char::from_u32(input.read_bits(21)? as u32).ok_or(DecodeError::Invalid("code point"))
    }
}

#[derive(Value, Clone, Debug, Default, PartialEq)]
struct Exact {
    scalars: (bool, i64, u8, f32, f64),
    #[net(range = -5..=5)]
    ranged: i8,
    text: String,
    bytes: Vec<u8>,
    orders: [Option<Order>; 3],
    ordered: (VecDeque<u16>, BTreeMap<u8, String>, BTreeSet<i32>),
    hashed: (HashMap<String, u8>, HashSet<u64>),
    #[net(codec = CodePoint)]
    coded: char,
    #[cfg(feature = "serde")]
    #[net(serde)]
    foreign: Duration,
}

#[derive(Replicate, Default)]
struct Holder(Exact);

#[derive(Rpc)]
#[rpc(multicast, reliable)]
struct Show(Exact);

#[test]
fn exact_values_arrive_as_they_were() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = setup.types(|of| of.component::<Holder>().rpc::<Show>()).start()?;
        let actor = s.server().spawn_everywhere(Holder::default())?.id();
        s.settle();
        let value = Exact {
            scalars: (true, i64::MIN, 255, f32::MIN_POSITIVE, -1e300),
            ranged: -5,
            text: "größer".into(),
            bytes: (0..=255).collect(),
            orders: [
                Some(Order::Follow(ActorId::default())),
                None,
                Some(Order::Say { text: "go".into() }),
            ],
            ordered: ([3, 1].into(), [(1, "one".into())].into(), [-1, 1].into()),
            hashed: ([("two".into(), 2)].into(), [u64::MAX, 0].into()),
            coded: '∑',
            #[cfg(feature = "serde")]
            foreign: Duration::new(7, 11),
        };
        s.server().get_mut::<Holder>(actor)?.0 = value.clone();
        s.server().call(actor, Show(value.clone()))?;
        s.expect_with(a, &[Called(actor, 0)], |_, event| {
            assert!(matches!(event, Event::Call(call) if call.args::<Show>().is_some_and(|of| of.0 == value)));
        });
        assert_eq!(s.at(a).get::<Holder>(actor)?.0, value);
        Ok(())
    })
}

#[derive(Replicate, Default)]
struct Pose {
    #[net(step = 0.01)]
    position: [f32; 3],
    #[net(step = 0.25, range = -10.0..=10.0)]
    lean: f32,
    #[net(angle, bits = 12)]
    yaw: f32,
    #[net(unit_vector)]
    aim: [f32; 3],
    #[net(quaternion)]
    rotation: [f32; 4],
    #[net(range = 0..=100)]
    stamina: u8,
}

fn pose(t: f32) -> Pose {
    let (sin, cos) = t.sin_cos();
    let (aim, rotation) =
        ([0.6 * sin, 0.6 * cos, 0.8], [0.3 * sin, 0.3 * cos, 0.4, 0.75f32.sqrt()]);
    Pose { position: [t, -t, 9.0 * sin], lean: 10.0 * cos, yaw: t, aim, rotation, stamina: 50 }
}

#[test]
fn a_quantized_value_is_within_half_a_step() -> Outcome {
    let (mut s, a, _) = perfect().component::<Pose>().start()?;
    let actor = s.server().spawn_everywhere(pose(0.0))?.id();
    let is_within = |a: &[f32], b: &[f32], most: f32| {
        a.iter().zip(b).all(|(a, b)| (a - b).abs() <= most * 1.001)
    };
    for t in (0..100u8).map(|step| f32::from(step) * 0.0613) {
        *s.server().get_mut(actor)? = pose(t);
        s.tick();
        let (sent, held) = (pose(t), s.at(a).get::<Pose>(actor)?);
        assert!(is_within(&sent.position, &held.position, 0.005));
        assert!(is_within(&[sent.lean], &[held.lean], 0.125));
        assert!(is_within(&[sent.yaw], &[held.yaw], std::f32::consts::PI / 4096.0));
        assert!(
            is_within(&sent.aim, &held.aim, 0.001)
                && is_within(&sent.rotation, &held.rotation, 0.001)
        );
    }
    Ok(())
}

#[test]
fn a_direction_that_was_left_at_its_default_is_told_as_that() -> Outcome {
    let (mut s, a, _) = perfect().component::<Pose>().start()?;
    let zeros = Pose { aim: Default::default(), rotation: Default::default(), ..pose(0.0) };
    let actor = s.server().spawn_everywhere(zeros)?.id();
    s.tick();
    assert_eq!(s.at(a).get::<Pose>(actor)?.rotation, [0.0, 0.0, 0.0, 1.0]);
    let [Warned(aim), Warned(rotation)] = &drain(s.server())[..] else { panic!("no two warnings") };
    assert!(aim.to_string().contains("all zeros or not finite, which is no direction"), "{aim}");
    assert!(rotation.to_string().contains("no rotation, so the identity was sent"), "{rotation}");
    Ok(())
}

#[test]
fn a_value_out_of_range_or_nan_is_mended_with_one_warning_and_disturbs_no_other() -> Outcome {
    let (mut s, a, _) = perfect().component::<Pose>().start()?;
    let actor = s.server().spawn_everywhere(pose(0.0))?.id();
    for stamina in [200, 201, 202] {
        *s.server().get_mut(actor)? = Pose { stamina, position: [1.0, f32::NAN, 3.0], ..pose(0.0) };
        s.tick();
    }
    let held = s.at(a).get::<Pose>(actor)?;
    assert_eq!((held.stamina, held.position, held.lean), (100, [1.0, 0.0, 3.0], 10.0));
    let named = drain(s.server()).into_iter().map(|seen| match seen {
        Warned(Warning::Clamped { field, .. }) => field,
        other => panic!("{other:?}"),
    });
    assert_eq!(named.collect::<Vec<_>>(), ["position", "stamina"]);
    Ok(())
}
