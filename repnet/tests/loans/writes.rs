//! What a borrower assigns, on its way to the server and to everyone else.

use crate::game::*;
use repnet::profile::Item;
use repnet::{LoanError, Surrogate};

#[test]
fn the_borrower_assigns_as_the_server_would_and_the_latest_value_always_arrives() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, b, actor) = start(setup)?;
        let mut highest = [0.0; 3];
        for step in 1..=100 {
            let mut own = cursor(&mut s, a, actor);
            (own.x, own.label) = (step as f32, format!("step {}", step / 10));
            if step % 30 == 0 {
                own.picked.push_front(actor);
            }
            s.tick();
            let now = xs(&mut s, [a, b], actor);
            assert!(now.iter().zip(highest).all(|(&now, before)| now >= before), "{now:?}");
            highest = now;
        }
        assert_eq!(await_news(&mut s, a), []);
        let own = cursor(&mut s, a, actor).clone();
        assert_eq!((own.x, own.picked.len()), (100.0, 3));
        assert_eq!(*cursor(&mut s, At::Server, actor), own);
        assert_eq!(*cursor(&mut s, b, actor), own);
        Ok(())
    })
}

#[test]
fn a_last_write_that_is_lost_is_sent_again_with_no_further_write() -> Outcome {
    let (mut s, a, b, actor) = start(perfect())?;
    s.link(a.client).drop_next(Outgoing, 4);
    cursor(&mut s, a, actor).x = 7.0;
    s.run(2);
    assert_eq!(xs(&mut s, [a, b], actor), [0.0, 7.0, 0.0]);
    s.settle();
    assert_eq!(xs(&mut s, [a, b], actor), [7.0; 3]);
    Ok(())
}

#[test]
fn a_write_goes_up_quantized_and_one_within_the_step_sends_nothing() -> Outcome {
    let (mut s, a, b, actor) = start(perfect())?;
    s.client_end(a.client).set_profiling(true);
    cursor(&mut s, a, actor).x = 0.2;
    s.settle();
    let bits = |s: &mut Stage| {
        s.client_end(a.client).profile().unwrap().bits_of(&Item::field("Cursor", "x"))
    };
    assert_eq!(bits(&mut s), 0);
    cursor(&mut s, a, actor).x = 0.4;
    s.settle();
    assert_eq!((xs(&mut s, [a, b], actor), bits(&mut s)), ([0.5, 0.4, 0.5], 8));
    Ok(())
}

#[test]
fn an_accepted_write_is_a_write_like_any_other_and_is_not_sent_back() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, b) = setup.types(with_loans).start_with(|server| server.own_events(true))?;
        let actor = lend::<Cursor>(s.server(), a.controller)?;
        // The owner goes on getting what is not lent, even of a type that could be.
        s.server().actor_mut(actor)?.insert(Ball::default())?;
        s.settle();
        s.server_end().set_profiling(true);
        *cursor(&mut s, a, actor) =
            Cursor { x: 3.0, tool: 2, label: "hi".into(), picked: [actor].into() };
        s.server().get_mut::<Ball>(actor)?.x = 1.0;

        let changes = [
            Changed(actor, "tool", ChangeKind::Set),
            Changed(actor, "picked", ChangeKind::Added),
            Reference(actor, actor, true),
        ];
        s.expect(b, &changes);
        s.expect(At::Server, &changes);
        s.expect(a, &[]);
        assert_eq!(s.at(a).get::<Ball>(actor)?.x, 1.0);
        for field in ["x", "tool", "label", "picked"] {
            let [to_a, to_b] = [a, b].map(|guest| {
                s.server_end()
                    .player_profile(guest.player)
                    .unwrap()
                    .bits_of(&Item::field("Cursor", field))
            });
            assert!(to_a == 0 && to_b > 0, "`{field}`: {to_a} and {to_b} bits");
        }
        Ok(())
    })
}

#[test]
fn only_the_owner_borrows_and_everyone_can_tell_that_it_is_lent() -> Outcome {
    let (mut s, a, b, actor) = start(perfect())?;
    let standing = [At::Server, a.into(), b.into()].map(|at| {
        let actor = s.at(at).actor(actor).unwrap();
        (actor.is_lent::<Cursor>(), actor.is_borrowed::<Cursor>(), actor.is_lent::<Ball>())
    });
    assert_eq!(standing, [(true, false, false), (true, true, false), (true, false, false)]);
    cursor(&mut s, b, actor).x = 5.0;
    s.settle();
    assert_eq!(xs(&mut s, [a, b], actor), [0.0, 0.0, 5.0]);

    let explanations =
        [a, b].map(|guest| s.server_end().explain(guest.player, actor).unwrap().to_string());
    assert_eq!(explanations.map(|sentence| sentence.contains("`Cursor` is lent")), [true, false]);
    Ok(())
}

#[test]
fn a_lent_location_decides_relevancy() -> Outcome {
    let (mut s, a, b) = perfect()
        .types(|protocol| protocol.lendable::<Unit>())
        .start_with(|server| server.linger(Duration::ZERO))?;
    let unit = s.spawn(a)?;
    s.server().actor_mut(unit)?.lend::<Unit>()?;
    s.settle();
    s.at(a).get_mut::<Unit>(unit)?.position = FAR;
    s.expect(b, &[Removed(unit, Removal::OutOfRelevancy)]);
    Ok(())
}

#[test]
fn conditions_choose_which_others_get_a_lent_field_and_never_keeps_it_the_servers() -> Outcome {
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Aim {
        #[net(when = SkipOwner)]
        pitch: u8,
        #[net(when = OwnerOnly)]
        zoom: u8,
        #[net(when = Never)]
        strikes: u8,
    }

    let (mut s, a, b) = perfect().types(|protocol| protocol.lendable::<Aim>()).start()?;
    let actor = lend::<Aim>(s.server(), a.controller)?;
    *s.server().get_mut(actor)? = Aim { pitch: 1, zoom: 1, strikes: 1 };
    s.settle();
    assert_eq!(s.at(a).get::<Aim>(actor)?, &Aim { pitch: 1, zoom: 1, strikes: 0 });
    *s.at(a).get_mut(actor)? = Aim { pitch: 2, zoom: 2, strikes: 9 };
    s.server().get_mut::<Aim>(actor)?.strikes = 3;
    assert_eq!(await_news(&mut s, a), []);
    assert_eq!(s.server().get::<Aim>(actor)?, &Aim { pitch: 2, zoom: 2, strikes: 3 });
    assert_eq!(s.at(b).get::<Aim>(actor)?, &Aim { pitch: 2, zoom: 0, strikes: 0 });
    Ok(())
}

#[test]
fn a_foreign_type_is_lent_by_its_surrogate() -> Outcome {
    #[derive(Default)]
    struct Transform {
        x: f32,
        mesh: u8,
    }

    #[derive(Replicate, Clone, Default)]
    struct NetTransform(f32);

    impl Surrogate for NetTransform {
        type Foreign = Transform;

        fn from_foreign(transform: &Transform) -> Self {
            Self(transform.x)
        }

        fn write_to(&self, transform: &mut Transform) {
            transform.x = self.0;
        }
    }

    let (mut s, a, b) =
        perfect().types(|protocol| protocol.lendable_foreign::<NetTransform>()).start()?;
    let unit = s.spawn(a)?;
    s.server()
        .actor_mut(unit)?
        .insert_foreign(Transform { x: 1.0, mesh: 4 })?
        .lend::<Transform>()?;
    s.settle();
    s.at(a).get_mut::<Transform>(unit)?.x += 8.0;
    for _ in 0..5 {
        s.server().check_writes::<NetTransform>(|write| {
            WriteVerdict::Amend(NetTransform(write.new_value().0.min(5.0)))
        })?;
        s.tick();
    }
    let seen = [At::Server, a.into(), b.into()].map(|at| {
        let transform = s.at(at).get::<Transform>(unit).unwrap();
        (transform.x, transform.mesh)
    });
    assert_eq!(seen, [(5.0, 4), (5.0, 0), (5.0, 0)]);
    Ok(())
}

#[test]
fn a_borrowers_value_that_is_out_of_range_is_clamped_with_a_warning() -> Outcome {
    let (mut s, a, b, actor) = start(perfect())?;
    cursor(&mut s, a, actor).x = 1e9;
    let seen = s.gather(a, 1, |_, _| {});
    assert!(matches!(&seen[..], [Warned(Warning::Clamped { field: "x", .. })]), "{seen:?}");
    assert_eq!(xs(&mut s, [a, b], actor), [10_000.0, 1e9, 10_000.0]);
    Ok(())
}

#[test]
fn a_lent_component_is_1_kib_at_most() -> Outcome {
    let (mut s, a, b, actor) = start(perfect())?;
    cursor(&mut s, a, actor).label = "x".repeat(1000);
    s.settle();
    for _ in 0..3 {
        cursor(&mut s, a, actor).label += &"x".repeat(30);
        s.tick();
    }
    let seen = s.gather(a, 1, |_, _| {});
    assert!(
        matches!(
            &seen[..],
            [Warned(Warning::WriteNotSent { cause: LoanError::TooLarge { .. }, .. })]
        ),
        "{seen:?}"
    );
    assert_eq!(cursor(&mut s, b, actor).label.len(), 1000);

    cursor(&mut s, At::Server, actor).label = "y".repeat(2000);
    let seen = s.gather(At::Server, 1, |_, _| {});
    assert!(matches!(&seen[..], [Warned(Warning::LoanEnded { .. })]), "{seen:?}");
    assert_eq!((news(s.at(a)), cursor(&mut s, a, actor).label.len()), (vec![Ended], 2000));
    let error = s.server().actor_mut(actor)?.lend::<Cursor>().unwrap_err();
    assert!(error.to_string().contains("over the limit of 1024 B"), "{error}");
    assert!(!s.server().actor(actor)?.is_lent::<Cursor>());
    Ok(())
}

#[test]
fn a_type_that_is_predicted_or_always_too_large_is_not_lendable() {
    #[derive(Replicate, Default)]
    struct Runner(#[net(predict)] u8);

    #[derive(Replicate, Default)]
    struct Row<T: Default + repnet::Value + Send + 'static>(T, T, T, T, T, T, T, T, T);

    let predicted = Protocol::builder("loans").lendable::<Runner>().build().unwrap_err();
    assert!(predicted.to_string().contains("cannot be marked `predict`"), "{predicted}");
    let large = Protocol::builder("loans").lendable::<Row<[f64; 16]>>().build().unwrap_err();
    assert!(large.to_string().contains("takes 1152 B, over the limit of 1024 B"), "{large}");
}

#[test]
fn a_reference_to_an_actor_of_the_borrowers_own_is_not_sent() -> Outcome {
    let (mut s, a, _, actor) = start(perfect())?;
    let hud = s.at(a).spawn_local(())?.id();
    cursor(&mut s, a, actor).picked.push(hud);
    let seen = s.gather(a, 1, |_, _| {});
    assert!(
        matches!(
            &seen[..],
            [Warned(Warning::WriteNotSent { cause: LoanError::LocalReference, .. })]
        ),
        "{seen:?}"
    );
    assert!(cursor(&mut s, At::Server, actor).picked.is_empty());
    Ok(())
}

#[test]
fn what_cannot_be_lent_is_an_error_that_says_why() -> Outcome {
    let (mut s, a, _, actor) = start(perfect())?;
    let mut on_server = s.server().actor_mut(actor)?;
    assert!(matches!(on_server.lend::<Unit>(), Err(Error::NotLendable { .. })));
    assert!(matches!(on_server.lend::<Ball>(), Err(Error::NoSuchComponent { .. })));
    on_server.take_back::<Ball>()?.lend::<Cursor>()?;
    assert_eq!(await_news(&mut s, a), [], "neither changes anything");
    assert!(matches!(s.at(a).actor_mut(actor)?.lend::<Cursor>(), Err(Error::NotAuthority { .. })));
    assert!(matches!(
        s.at(a).actor_mut(actor)?.take_back::<Cursor>(),
        Err(Error::NotAuthority { .. })
    ));
    Ok(())
}

#[test]
fn ends_that_differ_in_what_is_lendable_refuse_each_other() -> Outcome {
    let mut net = Harness::new(&protocol());
    let other = Protocol::builder("loans").component::<Cursor>().lendable::<Ball>().build()?;
    let client = net.connect(Client::builder(&other));
    net.run(30);
    let seen = drain(net.client(client));
    assert!(
        matches!(&seen[..], [Left(LeaveReason::ProtocolMismatch(what))] if what.contains("Loan<Cursor>")),
        "{seen:?}"
    );
    Ok(())
}
