use crate::support::{assert_arrives, decode, encode, travel};
use repnet_netcore::value::{Fit, Format, Value};
use repnet_netcore::{ActorId, ActorIndex};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, LinkedList, VecDeque};
use std::marker::PhantomData;
use std::sync::Arc;

#[derive(Value, Clone, Debug, PartialEq)]
enum Stance {
    Standing,
    #[net(name = "Crouched")]
    Crouching = 7,
    Prone,
}

#[derive(Value, Clone, Debug, PartialEq)]
enum Order {
    Hold,
    Move(#[net(step = 0.5)] [f32; 2]),
    Attack { target: ActorId, r#loop: bool },
}

#[derive(Value, Clone, Debug, PartialEq)]
#[net(name = "Aim")]
struct Sights {
    #[net(range = 0..=Self::MAX_ZOOM, name = "zoom")]
    magnification: u64,
    sway: f64,
    #[net(skip)]
    frames_drawn: u32,
}

impl Sights {
    const MAX_ZOOM: u64 = 7;
}

#[derive(Value, Clone, Debug, PartialEq)]
struct Tree<T> {
    label: T,
    children: Vec<Tree<T>>,
}

#[derive(Value, Clone, Debug, PartialEq)]
struct Question(Option<Box<Answer>>);

#[derive(Value, Clone, Debug, PartialEq)]
struct Answer(ActorId, Vec<Question>);

struct NotAValue;

#[derive(Value)]
struct Handle<T>(u16, PhantomData<T>);

fn actor(row: u32) -> ActorId {
    ActorId::spawned(ActorIndex::new(row), 1)
}

fn text<T: Value>(format: Format) -> String {
    T::schema(&format).to_string()
}

#[test]
fn the_standard_containers_arrive() {
    assert_arrives((Some(3u8), None::<f32>, [1i16; 20], (), Box::new(5u32), Arc::new(false)));
    assert_arrives((String::from("héllo"), Box::<str>::from(""), vec![0u8, 255], vec![(); 9]));
    assert_arrives((
        VecDeque::from([1u8, 2]),
        LinkedList::from([-1i32]),
        BTreeSet::from(['a', 'b']),
    ));
    assert_arrives((
        BTreeMap::from([(1u8, vec![2u8])]),
        HashMap::from([(3u8, 4.5f32)]),
        HashSet::from([6u64]),
    ));
}

#[test]
fn derived_types_arrive() {
    assert_arrives([Stance::Standing, Stance::Crouching, Stance::Prone]);
    assert_arrives([
        Order::Hold,
        Order::Move([1.5, -2.0]),
        Order::Attack { target: actor(3), r#loop: true },
    ]);
    assert_arrives(Tree { label: 1u8, children: vec![Tree { label: 2, children: vec![] }] });
    assert_arrives(Question(Some(Box::new(Answer(actor(1), vec![Question(None)])))));
}

#[test]
fn things_of_fixed_size_are_words_and_the_rest_are_bytes() {
    assert_eq!(
        [Stance::WORDS, <Option<[u8; 16]>>::WORDS, Sights::WORDS, <Handle<NotAValue>>::WORDS],
        [1, 17, 3, 1]
    );
    assert_eq!([Order::WORDS, <[u8; 17]>::WORDS, <(u8, String)>::WORDS, <Box<u8>>::WORDS], [0; 4]);
}

#[test]
fn a_format_reaches_every_element_that_has_none_of_its_own() {
    let coarse = Format::EXACT.with_step(1.0).with_range(0.0, 2.0);
    let sights = |sway, frames_drawn| Sights { magnification: 6, sway, frames_drawn };
    assert_eq!(travel(Some(sights(1.2, 9)), coarse).0, Some(sights(1.0, 0)));
    assert_eq!(travel(vec![1u8, 200], coarse), (vec![1, 2], Fit::Clamped));
    assert_eq!(travel(BTreeMap::from([(9u8, 1.7f32)]), coarse).0, BTreeMap::from([(9, 2.0)]));
    assert_eq!(travel(vec![[0.0, -3.0f64]], Format::unit_vector(8)).0, [[0.0, -1.0]]);
}

#[test]
fn max_len_cuts_only_the_outermost_sequence_and_never_inside_a_character() {
    let two = Format::EXACT.with_max_len(2);
    assert_eq!(travel(String::from("aé"), two), ("a".into(), Fit::Clamped));
    assert_eq!(travel(vec![String::from("long"); 3], two), (vec!["long".into(); 2], Fit::Clamped));
    assert!(decode::<String>(&encode(&String::from("abc"), &Format::EXACT).0, &two).is_err());
}

#[test]
fn equal_hash_maps_have_equal_bytes_whatever_their_order() {
    let bytes = || {
        encode(&HashMap::<_, _>::from_iter((0..200u32).map(|n| (n.to_string(), n))), &Format::EXACT)
    };
    assert_eq!(bytes(), bytes());
}

#[test]
fn references_are_found_at_any_depth_but_the_default_id_is_none() {
    let orders = vec![Order::Hold, Order::Attack { target: actor(1), r#loop: false }];
    let value = (orders, BTreeMap::from([(actor(2), [Some(actor(3)), None])]), ActorId::default());
    let mut found = Vec::new();
    value.references(&mut |to| found.push(to.actor()));
    assert_eq!(found, [actor(1), actor(2), actor(3)]);
    assert_eq!([Question::HAS_REFERENCES, Order::HAS_REFERENCES], [true; 2]);
    assert_eq!([Sights::HAS_REFERENCES, <Vec<String>>::HAS_REFERENCES], [false; 2]);
    assert!(Question::schema(&Format::EXACT).has_references());
    assert!(!<Tree<u8>>::schema(&Format::EXACT).has_references());
}

#[test]
fn a_schema_reads_like_the_type_under_its_wire_names() {
    assert_eq!(
        text::<Sights>(Format::angle(9)),
        "Aim { zoom: u64(range 0..=7), sway: angle(9 bits) }"
    );
    assert_eq!(text::<Stance>(Format::EXACT), "enum Stance { Standing, Crouched, Prone }");
    assert_eq!(text::<Tree<bool>>(Format::EXACT), "Tree { label: bool, children: list<Tree^1> }");
    assert_eq!(
        text::<Question>(Format::EXACT),
        "Question { 0: option<box<Answer { 0: actor, 1: list<Question^2> }>> }"
    );
}

#[test]
fn different_encodings_have_different_schemas() {
    let (exact, step) = (Format::EXACT, Format::EXACT.with_step(0.1));
    let formats = [
        exact,
        step,
        step.with_step(0.10001),
        step.with_range(0.0, 1.0),
        exact.with_range(0.0, 1.0),
    ];
    let mut texts = formats.map(text::<[f32; 3]>).to_vec();
    texts
        .extend([Format::angle(8), Format::angle(9), Format::unit_vector(8)].map(text::<[f32; 3]>));
    texts.extend([exact, exact.with_max_len(4)].map(text::<String>));
    texts.extend(
        [text::<u8>, text::<i8>, text::<Box<u8>>, text::<Vec<u8>>, text::<BTreeSet<u8>>]
            .map(|schema| schema(exact)),
    );
    texts.extend([text::<Tree<Tree<u8>>>(exact), text::<Tree<u8>>(exact), text::<[f64; 3]>(exact)]);
    assert_eq!(BTreeSet::from_iter(&texts).len(), texts.len(), "{texts:#?}");
}
