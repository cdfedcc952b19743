//! Calls that make no sense, or come in an unexpected order.

use crate::rig::*;
use repnet_netcore::{ActorId, ActorIndex, PacketNumber, Verdict};
use repnet_reppropagate::component::Field;
use repnet_reppropagate::{
    Change, DecodeError, Facts, Registry, RegistryError, Removal, Replicate, Warning,
};

fn warnings(rig: &mut Rig) -> Vec<Warning> {
    std::iter::from_fn(|| rig.source.poll_warning()).collect()
}

#[test]
fn ids_follow_the_wire_names_and_a_name_may_be_used_once() {
    let registry = registry();
    assert!(registry.ids().map(|id| registry.name(id)).eq(["Body", "Every", "Gear"]));
    assert_eq!(registry.id_of::<Gear>().map(|id| id.row()), Some(GEAR));
    assert_eq!(registry.id_of::<u8>(), None);
    let error = Registry::builder().component::<Body>().component::<Body>().build().unwrap_err();
    assert!(matches!(error, RegistryError::DuplicateName { name, .. } if name == "Body"));
}

#[test]
fn a_component_written_by_hand_that_contradicts_itself_is_refused() {
    #[derive(Default)]
    struct Short;

    impl Replicate for Short {
        const WORDS: usize = Body::WORDS + 1;
        const HAS_ENTRIES: bool = false;

        fn wire_name() -> std::borrow::Cow<'static, str> {
            "Short".into()
        }

        fn fields() -> Vec<Field> {
            Body::fields()
        }

        fn pack(&self, _: &mut [u32], _: &mut impl FnMut(usize)) {}

        fn apply_words(
            &mut self,
            _: Option<&[u32]>,
            _: &[u32],
            _: &impl Fn(usize) -> bool,
            _: &mut dyn FnMut(Change),
        ) -> Result<(), DecodeError> {
            Ok(())
        }
    }
    let error = Registry::builder().component::<Short>().build().unwrap_err();
    assert!(
        matches!(error, RegistryError::Inconsistent { reason, .. } if reason.contains("WORDS"))
    );
}

#[test]
fn the_description_differs_with_whatever_the_ends_must_agree_on() {
    macro_rules! described {
        ($name:ident { $($fields:tt)* }) => {{
            #[derive(Replicate, Default)]
            struct $name { $($fields)* }
            Registry::builder().component::<$name>().build().unwrap().describe()
        }};
    }
    let descriptions = [
        described!(Door { angle: f32 }),
        described!(Gate { angle: f32 }),
        described!(Door { swing: f32 }),
        described!(Door { angle: f64 }),
        described!(Door {
            #[net(step = 0.1)]
            angle: f32
        }),
        described!(Door {
            #[net(when = OwnerOnly)]
            angle: f32
        }),
    ];
    assert_eq!(
        descriptions[0],
        described!(Door {
            #[net(notify)]
            angle: f32
        })
    );
    assert_eq!(std::collections::BTreeSet::from(descriptions).len(), 6);
}

#[test]
fn a_field_that_is_out_of_range_is_reported_once() {
    let (mut rig, id) = Rig::holding(Actor::at(0));
    for health in [101, 102] {
        rig.write(id).body().health = health;
        rig.step();
    }
    let warnings = warnings(&mut rig);
    let [Warning::Clamped { actor, component, field, .. }] = warnings[..] else {
        panic!("{warnings:?}")
    };
    assert_eq!((actor, component, field), (id, rig.ids[BODY], "health"));
    assert!(warnings[0].to_string().starts_with("`health` of actor 0v1 was out of range"));
}

#[test]
fn senseless_calls_to_the_source_warn_and_change_nothing() {
    let (mut rig, id) = Rig::holding(Actor::at(1));
    let nobody = ActorIndex::new(u32::MAX);
    rig.source.capture(nobody, rig.ids[BODY], &mut Body::default());
    rig.source.capture(row(id), rig.ids[BODY], &mut Gear::default());
    rig.source.spawn(row(id), ActorId::placed(1), rig.ids[BODY]);
    rig.source.remove_component(nobody, rig.ids[BODY]);
    rig.source.set_update_rate(nobody, None);
    rig.source.force_update(nobody);
    rig.source.spawn(nobody, ActorId::placed(2), rig.ids[BODY]);
    rig.source.commit();
    rig.source.capture(row(id), rig.ids[BODY], &mut Body::default());
    let warnings = warnings(&mut rig);
    assert!(warnings.len() == 8 && warnings.iter().all(|w| matches!(w, Warning::Ignored { .. })));
    assert_eq!(rig.bytes_to_settle(), 0);
}

#[test]
fn a_sender_ignores_actors_and_packets_that_it_does_not_know() {
    let (mut rig, _) = Rig::holding(Actor::at(1));
    let (nobody, sender) = (ActorIndex::new(99), &mut rig.peers[0].sender);
    sender.enter(&rig.source, nobody, Facts::new());
    sender.set_facts(&rig.source, nobody, Facts::new().owner(true));
    sender.require(&rig.source, nobody);
    sender.verdict(PacketNumber::new(0), Verdict::Lost);
    sender.leave(&rig.source, nobody, Removal::Destroyed);
    assert_eq!(sender.leave_with_hold(&rig.source, nobody, Removal::Destroyed), None);
    assert_eq!(sender.held().len(), 1);
    assert_eq!(rig.bytes_to_settle(), 0);
}

#[test]
fn a_sender_that_missed_ticks_catches_up() {
    let (mut rig, id) = Rig::holding(Actor::at(1));
    let absent = rig.peers.pop().unwrap();
    rig.write(id).body().x = 2;
    rig.steps(5);
    rig.peers.push(absent);
    rig.step();
    assert_eq!(rig.seen(id).x(), 2);
}

#[test]
fn a_row_that_is_reused_while_still_held_does_not_leak_its_new_actor() {
    let (mut rig, id) = Rig::holding(Actor::at(1));
    rig.source.despawn(row(id));
    rig.source.spawn(row(id), ActorId::placed(1), rig.ids[BODY]);
    for x in 2..5 {
        rig.write(id).body().x = x;
        assert_eq!(rig.bytes_to_settle(), 0);
    }
}

#[test]
fn one_encoder_can_serve_two_sources_in_turn() {
    let mut rigs = [Rig::holding(Actor::at(0)), Rig::holding(Actor::at(0))];
    for (x, turn) in [(1, 0), (2, 1)] {
        let [(first, _), (second, _)] = &mut rigs;
        std::mem::swap(&mut first.encoder, &mut second.encoder);
        let (rig, id) = &mut rigs[turn];
        rig.write(*id).body().x = x;
        rig.step();
        assert_eq!(rig.seen(*id).x(), x);
    }
}
