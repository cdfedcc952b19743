//! What is for one client only reaches no other.

use crate::faulty::{Relay, Said};
use crate::support::*;

/// Payloads are not aligned, so this looks at every offset in bits.
fn holds(traffic: &[Said], marker: &str) -> bool {
    let shifted = |bytes: &[u8], bits| -> Vec<u8> {
        bytes.array_windows().map(|&pair| (u16::from_le_bytes(pair) >> bits) as u8).collect()
    };
    traffic.iter().any(|said| {
        let bytes = [&said.bytes[..], &[0]].concat();
        (0..8).any(|bits| {
            shifted(&bytes, bits).windows(marker.len()).any(|of| of == marker.as_bytes())
        })
    })
}

/// The plaintext that went to two owners in turn, to a bystander, and to one that joined late.
fn overhear(marker: &str, code: u32) -> Vec<Vec<Said>> {
    let (mut net, door) = with_side_door(server());
    let mut relays = Vec::from_iter((0..3).map(|_| Relay::new(client(), &door)));
    let run = |net: &mut Harness, relays: &mut [Relay], ticks| {
        for _ in 0..ticks {
            relays.iter_mut().for_each(|relay| relay.exchange(net.now()));
            net.tick();
        }
    };
    let controller_of = |net: &mut Harness, relay: &mut Relay| {
        drain(relay.client.world_mut());
        net.server().player(relay.client.world().local_player().unwrap()).unwrap().controller()
    };
    let private = |round: u32| {
        let (text, mut notes) = (format!("{marker}{round}"), NetList::default());
        notes.push(text.clone());
        Private { code: code + round, text, notes, public: round }
    };
    run(&mut net, &mut relays, 10);

    let (actor, owner) = (net.spawn(private(0)), controller_of(&mut net, &mut relays[0]));
    let mut spawned = net.server().actor_mut(actor).unwrap();
    let item = spawned.set_owner(owner).unwrap().add_sub_object(private(0)).unwrap();
    for round in 1..=8 {
        run(&mut net, &mut relays, 10);
        match round {
            2 => relays.push(Relay::new(client(), &door)),
            4 | 6 => relays.iter_mut().for_each(|relay| relay.refuses = round == 4),
            5 => {
                let heir = controller_of(&mut net, &mut relays[1]);
                net.server().actor_mut(actor).unwrap().set_owner(heir).unwrap();
            }
            _ => {}
        }
        *net.server().get_mut(actor).unwrap() = private(round);
        *net.server().sub_object_mut(item).unwrap() = private(round);
    }
    run(&mut net, &mut relays, SECOND);
    for relay in &mut relays {
        drain(relay.client.world_mut());
        assert_eq!(relay.client.world().get::<Private>(actor).unwrap().public, 8);
    }
    relays.into_iter().map(|relay| relay.down).collect()
}

#[test]
fn an_owners_fields_leave_no_trace_in_another_clients_plaintext() {
    let heard = overhear("MARKER", 0x1234_5678);
    assert!(holds(&heard[0], "MARKER0") && holds(&heard[0], "MARKER4"));
    assert!((5..=8).all(|round| !holds(&heard[0], &format!("MARKER{round}"))));
    assert!(holds(&heard[1], "MARKER5") && holds(&heard[1], "MARKER8"));
    assert!((0..=4).all(|round| !holds(&heard[1], &format!("MARKER{round}"))));
    assert!(!holds(&heard[2], "MARKER") && !holds(&heard[3], "MARKER"));

    // Numbers go as deltas, which no search would find. So other secrets must change no bit.
    let other = overhear("a longer secret", 3);
    assert_ne!(other[0], heard[0]);
    assert_eq!(other[2..], heard[2..]);
}

#[test]
fn a_new_owner_has_its_fields_as_it_learns_that_it_owns_and_the_old_one_gets_no_later_value() {
    for seed in 0..5 {
        let mut net = Harness::new(&protocol()).network(rough(), seed);
        let [old, new] = [(); 2].map(|()| net.admit(client()));
        let actor = net.spawn(Private { code: 1, ..Private::default() });
        net.give(actor, old);
        net.watch(new, 2 * SECOND);
        assert_eq!(net.client(new).get::<Private>(actor).unwrap().code, 0);

        net.give(actor, new);
        net.run_until(|net| {
            drain(net.client(new));
            net.client(new).actor(actor).unwrap().owning_player() == Some(net.player(new))
        });
        assert_eq!(net.client(new).get::<Private>(actor).unwrap().code, 1);
        net.server().get_mut::<Private>(actor).unwrap().code = 2;
        net.watch(old, 3 * SECOND);
        let codes = [old, new].map(|of| net.client(of).get::<Private>(actor).unwrap().code);
        assert_eq!(codes, [1, 2]);
    }
}

#[test]
fn debug_output_shows_no_login_data_and_no_resume_secret() {
    let mut net = Harness::new(&protocol());
    let builder = client().login("hunter2");
    let mut shown = format!("{builder:?}");
    let client = net.connect(builder);
    net.run(10);
    let secret = net.client_end(client).resume_secret().unwrap();
    let events = net.server_events();
    assert!(matches!(events[..], [Event::PlayerJoined(_)]));
    shown += &format!("{events:?} {secret:?} {net:?}");
    let word = &secret.to_saved()["repnet-resume-1:".len()..][..16];
    let decimal = u64::from_str_radix(word, 16).unwrap().to_string();
    for private in ["hunter2", "104, 117, 110", word, &decimal] {
        assert!(!shown.contains(private), "{shown}");
    }
}
