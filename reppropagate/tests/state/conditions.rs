//! Who receives which field.

use crate::rig::*;
use repnet_reppropagate::Facts;

/// Each of the seven facts, from the bits of a number.
#[derive(Clone, Copy, Debug)]
struct Case(u8);

impl Case {
    fn flags(self) -> [bool; 7] {
        std::array::from_fn(|bit| self.0 >> bit & 1 != 0)
    }

    fn facts(self) -> Facts {
        let [owner, simulated, physics, replay, viewed, custom, group] = self.flags();
        let facts = Facts::new().owner(owner).autonomous(!simulated).physics(physics);
        facts.replay(replay).viewed(viewed).switches(custom.into()).group(group)
    }

    /// Whether each field of [`Every`] is sent.
    fn table(self, initial: bool) -> [bool; 16] {
        let [owner, simulated, physics, replay, viewed, custom, group] = self.flags();
        [
            true,
            initial,
            owner,
            !owner,
            simulated,
            !simulated,
            simulated || physics,
            viewed,
            initial || owner,
            custom,
            group,
            replay,
            replay || owner,
            !replay,
            false,
            owner || group,
        ]
    }
}

#[test]
fn every_condition_sends_what_its_row_of_the_table_says() {
    let mut rig = Rig::new(128);
    let id = rig.spawn(Actor { every: Some(Every::all(0)), ..Actor::default() });
    let mut expected = [[Every::UNSENT; 16]; 128];
    // A first update, a change, a change of facts alone, and a change under the new facts.
    for (value, flip, initial) in [(0, 0, true), (1, 0, false), (1, 127, false), (2, 127, false)] {
        rig.write(id).every = Some(Every::all(value));
        let case = |peer: usize| Case(peer as u8 ^ flip);
        (0..128).for_each(|peer| rig.show(peer, id, case(peer).facts()));
        rig.step();
        for (peer, expected) in expected.iter_mut().enumerate() {
            for (field, is_sent) in expected.iter_mut().zip(case(peer).table(initial)) {
                *field = if is_sent { value } else { *field };
            }
            let held = rig.peers[peer].client.actors[&id].every.as_ref().unwrap();
            assert_eq!(held.values(), *expected, "{:?}", case(peer));
            assert_eq!(rig.peers[peer].receiver.facts(id), Some(case(peer).facts()));
        }
    }
}

#[test]
fn a_field_that_is_granted_late_is_written_even_if_its_words_are_zero() {
    let (mut rig, id) = Rig::holding(Actor { every: Some(Every::all(0)), ..Actor::default() });
    rig.show(0, id, Facts::new().owner(true));
    rig.step();
    assert_eq!(rig.seen(id).every.as_ref().unwrap().2, 0);
}

#[test]
fn what_a_client_is_sent_does_not_depend_on_values_withheld_from_it() {
    let run = |secret: u32| {
        let mut rig = Rig::new(2);
        let id = rig.spawn(Actor::geared());
        rig.peers[1].faults = Faults::BAD;
        for tick in 0..80 {
            let actor = rig.write(id);
            actor.body().x = tick;
            actor.gear().ammo = secret * tick;
            actor.gear().orders.insert((secret * tick) as u16, secret.to_string());
            rig.show(0, id, Facts::new().owner(tick < 40));
            if tick > 10 {
                rig.show(1, id, Facts::new().autonomous(tick > 50));
            }
            rig.step();
        }
        rig.end(id, repnet_reppropagate::Removal::Destroyed, false);
        rig.settle();
        rig.peers[1].sent.iter().map(|packet| packet.chunk.clone()).collect::<Vec<_>>()
    };
    assert_eq!(run(1), run(0x00ab_cdef));
}

#[test]
fn changes_to_withheld_fields_send_nothing_and_do_not_age_the_baseline() {
    let (mut rig, id) = Rig::holding(Actor::geared());
    for ammo in 1..100 {
        rig.write(id).gear().ammo = ammo;
        rig.write(id).gear().orders.insert(0, ammo.to_string());
        assert_eq!(rig.bytes_to_settle(), 0);
    }
    rig.write(id).body().x = 1;
    assert!(rig.bytes_to_settle() <= 4);
}

#[test]
fn a_new_owner_gets_the_value_with_the_ownership_and_the_old_one_no_later_value() {
    let mut rig = Rig::new(2);
    rig.peers.iter_mut().for_each(|peer| peer.faults = Faults::BAD);
    let id = rig.spawn(Actor::geared());
    rig.write(id).gear().ammo = 1;
    for owner in 0..2 {
        (0..2).for_each(|peer| rig.show(peer, id, Facts::new().owner(peer == owner)));
        rig.settle();
    }
    rig.write(id).gear().ammo = 2;
    rig.settle();
    let ammo = |actor: &Actor| actor.gear.as_ref().unwrap().ammo;
    let told = rig.peers[1].client.applied.iter().find(|update| update.facts.is_owner()).unwrap();
    assert_eq!((ammo(&told.before), ammo(&told.after)), (0, 1));
    assert_eq!([0, 1].map(|peer| ammo(&rig.peers[peer].client.actors[&id])), [1, 2]);
}

#[test]
fn a_change_of_facts_does_not_send_again_the_entries_that_were_granted_before() {
    let (mut rig, id) = Rig::holding(Actor::geared());
    rig.write(id).gear().name = "x".repeat(10_000);
    rig.settle();
    rig.show(0, id, Facts::new().owner(true));
    assert!(rig.bytes_to_settle() < 40);
}

#[test]
fn facts_that_no_field_uses_are_not_told() {
    let (mut rig, id) = Rig::holding(Actor::at(0));
    rig.show(0, id, Facts::new().viewed(true).replay(true).switches(9));
    assert_eq!(rig.bytes_to_settle(), 0);
    rig.show(0, id, Facts::new().viewed(true).autonomous(true));
    rig.settle();
    assert_eq!(rig.peers[0].receiver.facts(id), Some(Facts::new().autonomous(true)));
}

#[test]
fn initial_fields_come_from_the_first_update_that_is_applied() {
    let mut rig = Rig::new(1);
    let id = rig.spawn_for_all(Actor::geared());
    for (seed, faults) in [(1, Faults::DEAD), (2, Faults::delay(4)), (3, Faults::delay(4))] {
        rig.peers[0].faults = faults;
        rig.write(id).gear().seed = seed;
        rig.write(id).body().x = seed;
        rig.step();
    }
    rig.settle();
    assert_eq!((rig.seen(id).gear.as_ref().unwrap().seed, rig.seen(id).x()), (2, 3));
}
