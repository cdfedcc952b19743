use crate::support::*;

#[test]
fn a_call_arrives_with_its_actor_tick_and_arguments() {
    for actor in [Some(DOOR), None] {
        let sent = unlock(Tool::Kit(vec![Tool::Hands, Tool::Key(KEY)]));
        let call = table().decode(encode(actor, &sent).as_bytes()).unwrap();
        assert_eq!((call.actor(), call.tick(), call.args()), (actor, TICK, Some(&sent)));
        assert_eq!(call.args::<Say>(), None);
    }
}

#[test]
fn debug_names_a_call_and_its_actor_and_leaves_out_the_senders_stamp() {
    let sent = encode(None, &Say(1));
    assert_eq!(
        format!("{sent:?}"),
        format!("Say {{ actor: None, bytes: {}, .. }}", sent.as_bytes().len())
    );
    let call = table().decode(sent.as_bytes()).unwrap();
    assert_eq!(format!("{call:?}"), "Say { actor: None, argument_bytes: 1, .. }");
}

#[test]
fn the_header_is_never_larger_than_stated() {
    let (actor, tick) = (Some(ActorId::from_bits(u64::MAX)), Tick::new(u64::MAX));
    let sent = encoder(100).encode(&table(), actor, tick, &Say(1)).unwrap();
    let call = table().decode(sent.as_bytes()).unwrap();
    assert_eq!((call.actor(), call.tick()), (actor, tick));
    assert!(sent.as_bytes().len() - call.argument_bytes() <= CallEncoder::MAX_HEADER_BYTES);
}

#[test]
fn a_waiting_call_names_each_actor_once() {
    let kit = [KEY, DOOR, KEY, ActorId::default()].map(Tool::Key);
    assert!(encode(None, &unlock(Tool::Kit(kit.into()))).awaits().eq([DOOR, KEY]));
}

#[test]
fn an_argument_out_of_range_is_clamped_and_reported() {
    let sent = encode(None, &Unlock { turns: 200, ..unlock(Tool::Hands) });
    assert!(sent.was_clamped() && !encode(None, &unlock(Tool::Hands)).was_clamped());
    assert_eq!(table().decode(sent.as_bytes()).unwrap().args::<Unlock>().unwrap().turns, 9);
}

#[test]
fn a_call_that_cannot_be_encoded_says_why_and_disturbs_no_other() {
    #[derive(Rpc)]
    struct Unlisted;

    let (mut encoder, table) = (encoder(100), table());
    let before = encoder.encode(&table, None, TICK, &Say(1)).unwrap();
    let unlisted = encoder.encode(&table, None, TICK, &Unlisted);
    assert!(matches!(unlisted, Err(CallError::NotRegistered { name: "Unlisted", .. })));
    let large = encoder.encode(&table, None, TICK, &Upload(vec![0; 101]));
    assert!(matches!(large, Err(CallError::TooLarge { name: "Upload", limit_bytes: 100, .. })));
    let deep = (0..40).fold(Tool::Hands, |tool, _| Tool::Kit(vec![tool]));
    let deep = encoder.encode(&table, None, TICK, &unlock(deep));
    assert!(matches!(deep, Err(CallError::Unencodable { name: "Unlock", .. })));
    let after = encoder.encode(&table, None, TICK, &Say(1)).unwrap();
    assert_eq!(before.as_bytes(), after.as_bytes());
}

#[test]
fn an_envelope_that_is_cut_short_or_has_bytes_to_spare_is_refused() {
    let sent = encode(DOOR, &unlock(Tool::Key(KEY)));
    let (bytes, table) = (sent.as_bytes(), table());
    assert!((0..bytes.len()).all(|len| table.decode(&bytes[..len]).is_err()));
    assert!(table.decode(&[bytes, &[0]].concat()).is_err());
}

#[test]
fn a_call_that_the_table_lacks_is_refused() {
    let small = CallTable::<()>::builder().rpc::<Flash>().build().unwrap();
    let refused = small.decode(encode(None, &Upload(vec![1])).as_bytes());
    assert_eq!(refused.unwrap_err(), DecodeError::Invalid("call id"));
}

#[test]
fn mangled_bytes_give_a_call_or_an_error_and_never_a_large_allocation() {
    let kit = Tool::Kit(vec![Tool::Key(KEY), Tool::Kit(vec![Tool::Hands])]);
    let seeds = [encode(DOOR, &unlock(kit)), encode(None, &Upload(vec![0xff; 20]))];
    let (table, mut random, mut decoded) = (table(), oorandom::Rand32::new(1), 0);
    for seed in seeds.iter().cycle().take(20_000) {
        let mut bytes = seed.as_bytes().to_vec();
        for _ in 0..random.rand_range(1..5) {
            let at = random.rand_range(0..bytes.len() as u32) as usize;
            bytes[at] = [0xff, random.rand_u32() as u8][random.rand_range(0..2) as usize];
        }
        let memory =
            allocation_counter::measure(|| decoded += u32::from(table.decode(&bytes).is_ok()));
        assert!(memory.bytes_max < 64 << 10, "{bytes:?} took {} B", memory.bytes_max);
    }
    assert!((1000..19_000).contains(&decoded), "{decoded}");
}

#[test]
fn another_kind_of_envelope_is_refused_by_name_and_never_taken_for_a_call() {
    let plain = encode(DOOR, &Say(1));
    for kind in [&[1, 3, 7][..], &[1, 200, 1, 7]] {
        let bytes = [kind, plain.as_bytes()].concat();
        assert!(table().decode(&bytes).unwrap_err().to_string().contains("kind of call"));
        assert_eq!(call_number(&bytes), None);
    }
    for part_of_a_request in 0..=2 {
        let bytes = [&[1, part_of_a_request, 7], plain.as_bytes()].concat();
        assert!(table().decode(&bytes).unwrap_err().to_string().contains("has no reply"));
    }
    assert!(table().decode(&[&[1], plain.as_bytes()].concat()).is_err());
}

#[test]
fn a_call_can_be_taken_apart_and_put_together() {
    let sent = encode(DOOR, &unlock(Tool::Key(KEY)));
    let number = call_number(sent.as_bytes()).unwrap();
    assert_eq!(table().declarations().nth(number).unwrap().0.name, "Unlock");
    let assemble = |number| table().assemble(number, sent.actor(), TICK, sent.arguments(), 32);
    assert_eq!(assemble(number).unwrap().into_args(), Some(unlock(Tool::Key(KEY))));
    assert!(assemble(usize::MAX).is_err());
}
