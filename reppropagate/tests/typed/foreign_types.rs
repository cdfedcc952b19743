use crate::support::{Ends, assert_arrives, decode, encode, travel};
use repnet_netcore::value::{Codec, Fit, Format, Value};
use repnet_netcore::{ActorId, BitReader, BitWriter, DecodeError, Location};
use repnet_reppropagate::Replicate;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
enum Script {
    #[default]
    End,
    Say(String, Option<(i8, f32)>),
    Choose {
        options: BTreeMap<char, Script>,
    },
    Then(Box<Script>),
    Pause(Vec<()>),
}

#[derive(Value, Clone, Debug, Default, PartialEq)]
struct Dialogue(bool, #[net(serde)] Script);

/// Refuses the largest id.
struct Raw;

impl Codec<u64> for Raw {
    const NAME: &'static str = "raw id";
    const HAS_REFERENCES: bool = true;

    fn write(bits: &u64, out: &mut BitWriter) -> Fit {
        out.write_varint(*bits);
        if *bits == u64::MAX { Fit::Failed } else { Fit::Exact }
    }

    fn read(input: &mut BitReader<'_>) -> Result<u64, DecodeError> {
        input.read_varint()
    }

    fn references(bits: &u64, visit: &mut dyn FnMut(repnet_netcore::value::Reference)) {
        visit(ActorId::from_bits(*bits).into());
    }
}

#[derive(Replicate, Default, Debug, PartialEq)]
struct Npc {
    #[net(serde, notify)]
    script: self::Script,
    #[net(codec = Raw)]
    friend: u64,
    #[net(location, step = 0.25)]
    position: glam::Vec3,
}

fn chain(levels: usize) -> Script {
    (1..levels).fold(Script::End, |rest, _| Script::Then(Box::new(rest)))
}

/// A `Dialogue` that holds these bytes of postcard.
fn holding(postcard: Vec<u8>) -> Vec<u8> {
    encode(&(false, postcard), &Format::EXACT).0
}

#[test]
fn any_serde_type_arrives() {
    let options = BTreeMap::from([
        ('a', Script::Say("hi".into(), Some((-1, 0.5)))),
        ('b', Script::Pause(vec![()])),
    ]);
    assert_arrives(Dialogue(true, Script::Choose { options }));
}

#[test]
fn a_serde_value_that_is_too_deep_fails_where_it_is_written() {
    assert_arrives(Dialogue(true, chain(32)));
    assert_eq!(encode(&Dialogue(true, chain(33)), &Format::EXACT).1, Fit::Failed);
}

#[test]
fn hostile_serde_bytes_neither_overflow_the_stack_nor_spin() {
    let read = |postcard| {
        decode::<Dialogue>(&holding(postcard), &Format::EXACT).map(|dialogue| dialogue.1)
    };
    assert_eq!(read(vec![3, 4, 2]), Ok(Script::Then(Box::new(Script::Pause(vec![(); 2])))));
    assert!(read(vec![3; 1 << 20]).is_err());
    assert!(read(vec![4, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f]).is_err());
    assert!(read(vec![0, 0]).is_err(), "bytes are left over");
}

#[test]
fn a_component_can_mix_serde_codecs_and_glam() {
    let npc = || Npc { script: chain(3), friend: 9, position: glam::vec3(1.0, 2.25, 3.0) };
    let ends = Ends::holding(npc());
    assert_eq!(ends.client, npc());
    assert_eq!(ends.client.location(), Some([1.0, 2.25, 3.0].into()));
    let schemas =
        Npc::fields().into_iter().map(|field| (field.schema().to_string(), field.has_references()));
    let expected =
        [("custom(serde Script)", false), ("custom(raw id)", true), ("[f32(step 0.25); 3]", false)];
    assert!(schemas.eq(expected.map(|(text, refers)| (text.to_owned(), refers))));
    let mut found = Vec::new();
    ends.client.references(1, &mut |to| found.push(to.actor().to_bits()));
    assert_eq!(found, [9]);
}

#[test]
fn a_field_that_its_codec_refuses_keeps_its_last_value_and_the_others_go_on() {
    let mut ends = Ends::holding(Npc { friend: 9, ..Npc::default() });
    (ends.server.friend, ends.server.script) = (u64::MAX, chain(2));
    ends.sync();
    assert_eq!(
        (ends.client.friend, ends.client.script, ends.tables.failed),
        (9, chain(2), vec![1])
    );
}

#[test]
fn glam_and_mint_travel_as_arrays_do() {
    let (turn, format) = (glam::Quat::from_rotation_y(1.0), Format::quaternion(12));
    assert!(travel(turn, format).0.angle_between(turn) < 2e-3);
    assert_eq!(encode(&mint::Quaternion::from(turn.to_array()), &format), encode(&turn, &format));
    assert_eq!(travel(glam::DVec3::NEG_X * 2.0, Format::unit_vector(8)).0, glam::DVec3::NEG_X);
    assert_arrives((glam::IVec2::new(-1, 2), glam::Vec3A::ONE, mint::Point2::from([1.0f64, 2.0])));
    assert_eq!(Location::from(mint::Vector2::from([1.0f32, 2.0])), [1.0, 2.0].into());
}

#[test]
fn vectors_and_quaternions_of_maths_crates_can_be_interpolated() {
    use repnet_netcore::value::Curve::{Rotation, Straight};

    #[derive(Replicate, Default)]
    struct Ship {
        name: String,
        #[net(step = 0.5, interpolate)]
        position: glam::Vec3,
        #[net(interpolate)]
        rotation: glam::Quat,
    }
    assert_eq!(Ship::INTERPOLATED, [(1, Straight), (2, Rotation)]);
    let mut ship = Ship::default();
    ship.set_axes(1, [1.4, 2.0, -3.0, 0.0]);
    assert_eq!(ship.position, glam::vec3(1.4, 2.0, -3.0));
    assert_eq!([ship.axes(1), ship.axes(2)], [[1.5, 2.0, -3.0, 0.0], [0.0, 0.0, 0.0, 1.0]]);
}
