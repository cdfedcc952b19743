//! A schema as data: taken apart, and built without the type.

use repnet_netcore::value::schema::{Collection, Custom, Member, Node, Pair, Scalar, Variant};
use repnet_netcore::value::{Codec, Fit, Format, Schema, Value};
use repnet_netcore::{ActorId, BitReader, BitWriter, DecodeError};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

fn schema_of<T: Value>() -> Schema {
    T::schema(&Format::EXACT)
}

fn built(node: Node) -> Schema {
    Schema::new(node).unwrap()
}

#[derive(Value)]
enum Order {
    Wait(Duration),
    Say {
        #[net(max_len = 9)]
        text: String,
    },
    Then(Box<Order>),
    Attack(Option<ActorId>),
}

#[test]
fn a_schema_that_is_built_by_hand_is_the_derived_one() {
    let variant = |name, member, node| Variant::new(name, vec![Member::new(member, built(node))]);
    let itself = built(Node::Recursive { name: "Order".into(), levels: 1 });
    let variants = vec![
        variant("Wait", "0", Node::Pair(Pair::Duration)),
        variant("Say", "text", Node::Text { max_len: Some(9) }),
        variant("Then", "0", Node::Boxed(itself)),
        variant("Attack", "0", Node::Option(built(Node::Scalar(Scalar::Actor)))),
    ];
    let order = built(Node::Enum { name: "Order".into(), variants });
    assert_eq!(order, schema_of::<Order>());
    assert!(order.has_references());
    assert_eq!(
        order.to_string(),
        "enum Order { Wait { 0: duration<(u64, u32)> }, Say { text: string(max_len 9) }, \
         Then { 0: box<Order^1> }, Attack { 0: option<actor> } }"
    );
}

#[test]
fn only_a_list_of_plain_bytes_is_bytes() {
    let (byte, max_len) = (schema_of::<u8>(), None);
    assert_eq!(*schema_of::<Vec<u8>>().node(), Node::Bytes { max_len });
    assert_eq!(*schema_of::<BTreeSet<u8>>().node(), Node::Set { item: byte.clone(), max_len });
    let map = Node::Map { key: byte, value: schema_of::<bool>(), max_len };
    assert_eq!(*schema_of::<BTreeMap<u8, bool>>().node(), map);
    let ranged = Vec::<u8>::schema(&Format::EXACT.with_range(0.0, 9.0));
    assert!(matches!(ranged.node(), Node::List { .. }));
}

#[test]
fn a_collection_names_what_it_holds() {
    let map = Schema::from(Collection::Map(schema_of::<u8>(), schema_of::<ActorId>()));
    let field = Schema::from(Collection::SubObjectField(map));
    assert_eq!(
        (&*field.to_string(), field.has_references()),
        ("sub_objects<net_map<u8, actor>>", true)
    );
    assert!(!Schema::from(Collection::SubObjects).has_references());
}

#[test]
fn a_width_that_no_encoding_has_is_refused_by_name() {
    let refusal = |node| Schema::new(node).unwrap_err().to_string();
    assert_eq!(
        refusal(Node::Scalar(Scalar::Integer { signed: true, bits: 12, range: None })),
        "an integer's `bits` must be 8, 16, 32 or 64, and not 12"
    );
    assert!(
        refusal(Node::Scalar(Scalar::Float { bits: 16, step: None, range: None }))
            .contains("float")
    );
    assert!(refusal(Node::Scalar(Scalar::Angle { bits: 31 })).contains("from 2 to 30"));
    assert!(refusal(Node::Direction { axes: 3, bits: 1 }).contains("`bits`"));
    assert!(refusal(Node::Direction { axes: 5, bits: 8 }).contains("`axes`"));
}

#[test]
fn a_custom_encoding_is_measured_by_the_games_own_code() {
    struct FiveBits;

    impl Codec<u8> for FiveBits {
        const NAME: &'static str = "five bits";

        fn write(value: &u8, out: &mut BitWriter) -> Fit {
            out.write_bits((*value).into(), 5);
            Fit::Exact
        }

        fn read(input: &mut BitReader<'_>) -> Result<u8, DecodeError> {
            input.read_bits(5).map(|bits| bits as u8)
        }
    }

    #[derive(Value)]
    struct Shade(#[net(codec = FiveBits)] u8);

    let shade = schema_of::<Shade>();
    let Node::Struct { members, .. } = shade.node() else { panic!("{shade}") };
    let Node::Custom(custom) = members[0].schema().node() else { panic!("{shade}") };
    assert_eq!(custom.value_bits(&BitReader::new(&[0; 4])), Ok(5));
    assert_eq!(custom.value_bits(&BitReader::new(&[])), Err(DecodeError::Truncated));

    let by_name = Custom::new("five bits");
    assert_eq!((&by_name, by_name.value_bits(&BitReader::new(&[0; 4]))), (custom, Ok(32)));
}
