use crate::zoo::{self, Animal, Deep, Pens, Tree};
use repnet::prelude::*;
use repnet::testing::Harness;

fn lines(world: &mut World, actor: ActorId) -> Vec<String> {
    let actor = world.reflect(actor).unwrap();
    let fields = actor.components().iter().flat_map(|component| component.fields());
    fields.map(|(name, value)| format!("{name}: {value}")).collect()
}

/// Checks the text of an actor on the server, and of its copy on a client.
fn check(spawn: impl FnOnce(&mut World) -> ActorId, expected: &[&str]) {
    let mut net = Harness::new(&zoo::protocol());
    let (actor, client) = (spawn(net.server()), net.join());
    assert_eq!(lines(net.server(), actor), expected);
    net.run_until(|net| net.client(client).contains(actor));
    assert_eq!(lines(net.client(client), actor), expected);
}

#[test]
fn fields_of_fixed_size_are_shown_quantized() {
    check(
        |world| world.spawn_everywhere(zoo::flat(ActorId::from_bits(2 << 32 | 40))).unwrap().id(),
        &[
            "position: [1.23, -5.0, 0.0]",
            "health: 100",
            r#"plain: [true, "é", -8, 65535, -2147483648, 4294967295]"#,
            "wide: [-9223372036854775808, 18446744073709551615, -1267650600228229401496703205376, \
             340282366920938463463374607431768211455]",
            "ranged: [-4999999999, -300, 4999999999]",
            "exact: [-inf, -0.1]",
            "stepped: Some([-3.25, 10.0])",
            "yaw: 4.71238898038469",
            "aim: [0.0, -1.0, 0.0]",
            "turn: [0.0, 0.0, 1.0, 0.0]",
            "mood: Wild",
            "age: 1.5s",
            "friend: Some(actor 40v2)",
            "names: [player 3, 9, sub-object 0 of actor 40v2]",
        ],
    );
}

#[test]
fn nested_values_are_shown_with_hex_for_encodings_of_the_games_own() {
    check(
        |world| world.spawn_everywhere(zoo::deep()).unwrap().id(),
        &[
            r#"name: "<b>\"hi\"\n""#,
            "bytes: 0x00c8ff",
            "units: [[], [], []]",
            "tree: Fork { left: Leaf { 0: 7 }, rest: [Bare] }",
            r#"prices: {"hay": Some(1.5), "ice": None}"#,
            "tags: [-2, 300]",
            "marks: [{ is_new: true, code: 0xa505, by_hand: 0x05, after: 77 }]",
            "foreign: 0x010161ac02",
        ],
    );
}

#[test]
fn collections_keep_their_order_and_sub_objects_go_by_id() {
    let spawn = |world: &mut World| {
        let mut pens = Pens { open: [300, 2].into(), ..Pens::default() };
        pens.queue.extend([10, 20]);
        pens.queue.insert(2, 15);
        pens.queue.insert(2, 12);
        pens.feed.insert("hay".into(), 4);
        let mut actor = world.spawn_everywhere(pens).unwrap();
        let meals = [1, 2].into_iter().collect();
        actor.add_sub_object(Animal { weight: Some(90), name: "Ox".into(), meals }).unwrap();
        actor.add_sub_object(Animal::default()).unwrap();
        actor.id()
    };
    check(
        spawn,
        &[
            "queue: [-1, 10, 12, 15, 20]",
            r#"feed: {"hay": 4}"#,
            "open: [2, 300]",
            r#"1: { weight: Some(90), name: "Ox", meals: [1, 2] }"#,
            r#"2: { weight: None, name: "", meals: [] }"#,
        ],
    );
}

#[test]
fn reflecting_between_an_edit_and_the_send_loses_nothing() {
    let mut net = Harness::new(&zoo::protocol());
    let client = net.join();
    let mut actor = net.server().spawn_everywhere(Pens::default()).unwrap();
    let (animal, actor) = (actor.add_sub_object(Animal::default()).unwrap(), actor.id());
    for round in 0..4 {
        let world = net.server();
        world.get_mut::<Pens>(actor).unwrap().queue.push(round);
        world.get_mut::<Pens>(actor).unwrap().queue.remove(0);
        world.sub_object_mut::<Animal>(animal).unwrap().meals.push(round as u8);
        let expected = lines(world, actor);
        net.run(2);
        assert_eq!(lines(net.client(client), actor), expected);
    }
}

#[test]
fn a_value_that_nests_deeper_than_the_default_limit_is_shown() {
    let mut limits = repnet::Limits::default();
    limits.nesting = 64;
    let mut net = Harness::with_server(Server::builder(&zoo::protocol()).limits(limits));
    let tree = (0..40).fold(Tree::Bare, |left, _| Tree::Fork { left: left.into(), rest: vec![] });
    let actor = net.server().spawn_everywhere(Deep { tree, ..Deep::default() }).unwrap().id();
    assert_eq!(lines(net.server(), actor).concat().matches("Fork").count(), 40);
}
