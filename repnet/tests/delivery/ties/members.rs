//! Which members of a tie concern a client.

use super::*;
use repnet::ServerBuilder;

fn withdraw(s: &mut Stage, part: ActorId) -> Outcome {
    s.server().actor_mut(part)?.set_scope(Scope::OwnerOnly).map(drop)
}

#[test]
fn a_lingering_member_is_bound_like_any_other() -> Outcome {
    on_every_network(|setup| {
        let lingers = |server: ServerBuilder| server.budget(3000).linger(Duration::from_secs(600));
        let (mut s, a, _) = setup.component::<Part>().start_with(lingers)?;
        let all = parts::<2>(&mut s)?;
        s.server().get_mut::<Part>(all[1])?.position = FAR;
        s.settle();
        assert!(s.server().explain(a.player, all[1])?.is_lingering());
        write(&mut s, &all, 1, 900)?;
        s.server().tie(all)?;
        flips(&mut s, a, &all, &[Some(0); 2], &[Some(1); 2]);
        Ok(())
    })
}

#[test]
fn a_member_that_is_still_being_sent_comes_with_the_rest() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup, 3000)?;
        let [held] = parts(&mut s)?;
        let coming = s.server().spawn(Part::default())?.id();
        write(&mut s, &[coming], 0, 3000)?;
        s.tick();
        write(&mut s, &[held, coming], 1, 2000)?;
        s.server().tie([held, coming])?;
        for _ in 0..3000 {
            match frame(&mut s, a, &[held, coming])[..] {
                [Some(1), Some(1)] => return Ok(()),
                [Some(0), None | Some(0)] => {}
                ref torn => panic!("{torn:?}"),
            }
        }
        panic!("the tied change never came");
    })
}

#[test]
fn a_member_that_becomes_relevant_meanwhile_does_not_come_before_the_rest() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup, 3000)?;
        let [held] = parts(&mut s)?;
        let far = s.server().spawn(Part { position: FAR, mark: 1, load: vec![] })?.id();
        write(&mut s, &[held], 1, 3000)?;
        s.server().tie([held, far])?;
        s.tick();
        s.server().get_mut::<Part>(far)?.position = NEAR;
        while frame(&mut s, a, &[far]) == [None] {}
        assert_eq!(mark(s.at(a), held), Some(1));
        Ok(())
    })
}

#[test]
fn any_other_member_is_left_out_and_holds_up_nothing() -> Outcome {
    let (mut s, a, _) = start(perfect(), 3000)?;
    let [held, unseen] = parts(&mut s)?;
    withdraw(&mut s, unseen)?;
    let local = s.server().spawn_local(Part::default())?.id();
    s.settle();
    write(&mut s, &[held], 1, 0)?;
    write(&mut s, &[unseen, local], 1, 100_000)?;
    s.server().tie([held, unseen, local])?;
    assert_eq!(frame(&mut s, a, &[held, unseen, local]), [Some(1), None, None]);
    Ok(())
}

#[test]
fn tying_reveals_nothing() -> Outcome {
    let bytes_with = |secret_bytes| {
        let (mut s, a, _) = start(perfect(), 100_000)?;
        let [held, secret] = parts(&mut s)?;
        withdraw(&mut s, secret)?;
        s.server().keep_tied([held, secret])?;
        s.settle();
        let before = s.sent(a).bytes_sent;
        for tick in 1..=60 {
            write(&mut s, &[held], tick / 10, 0)?;
            write(&mut s, &[secret], tick * u32::from(secret_bytes > 0), secret_bytes)?;
            assert_eq!(frame(&mut s, a, &[secret]), [None]);
        }
        Ok::<_, Error>(s.sent(a).bytes_sent - before)
    };
    assert_eq!(bytes_with(5000)?, bytes_with(0)?);
    Ok(())
}

#[test]
fn a_member_that_is_withdrawn_meanwhile_is_removed_no_later_than_the_rest_are_applied() -> Outcome {
    for ticks_later in 0..4 {
        on_every_network(|setup| {
            let (mut s, a, _) = start(setup, 3000)?;
            let all @ [staying, leaving] = parts(&mut s)?;
            write(&mut s, &all, 1, 1500)?;
            s.server().tie(all)?;
            s.run(ticks_later);
            withdraw(&mut s, leaving)?;
            while frame(&mut s, a, &[staying]) == [Some(0)] {
                assert_ne!(mark(s.at(a), leaving), Some(1));
            }
            assert!(!s.at(a).contains(leaving));
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn the_others_go_on_when_a_member_of_a_lasting_tie_leaves_or_ends_while_a_change_is_in_flight()
-> Outcome {
    for bytes in [0, 700] {
        on_every_network(|setup| {
            let (mut s, a, _) = start(setup, 30_000)?;
            let all @ [hull, mast, leaving, ending] = parts(&mut s)?;
            s.server().keep_tied(all)?;
            for tick in 1..=200 {
                write(&mut s, &all[..if tick <= 40 { 4 } else { 3 }], tick, bytes)?;
                match tick {
                    20 => withdraw(&mut s, leaving)?,
                    40 => s.server().destroy(ending)?,
                    _ => {}
                }
                let marks = frame(&mut s, a, &all);
                assert!(marks.iter().flatten().all(|&mark| Some(mark) == marks[0]), "{marks:?}");
            }
            assert!(mark(s.at(a), hull) > Some(120));
            assert_eq!([leaving, ending].map(|part| mark(s.at(a), part)), [None; 2]);
            assert_eq!(s.server_end().tied_to(mast).count(), 2);
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_tie_that_names_an_actor_which_is_long_gone_does_nothing() -> Outcome {
    let (mut s, ..) = start(perfect(), 100_000)?;
    let all @ [first, _, gone] = parts(&mut s)?;
    s.server().destroy(gone)?;
    s.settle();
    assert!(matches!(s.server().keep_tied(all), Err(Error::NoSuchActor(actor)) if actor == gone));
    s.server().untie([gone])?;
    s.tick();
    assert_eq!(s.server_end().tied_to(first).count(), 0);
    Ok(())
}

#[test]
fn a_placed_member_that_is_destroyed_before_it_was_ever_sent_goes_with_the_rest() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup, 6000)?;
        let pickup = s.server().place("pickup", Part { position: FAR, ..Part::default() })?.id();
        s.at(a).place("pickup", Part::default())?;
        let [bag] = parts(&mut s)?;
        // It becomes relevant behind a change that is under way, and so has to wait.
        write(&mut s, &[bag], 0, 6000)?;
        s.server().tie([bag, pickup])?;
        s.tick();
        s.server().get_mut::<Part>(pickup)?.position = NEAR;
        s.run(3);
        write(&mut s, &[bag], 1, 0)?;
        s.server().tie([bag, pickup])?;
        s.server().destroy(pickup)?;
        flips(&mut s, a, &[bag, pickup], &[Some(0); 2], &[Some(1), None]);
        Ok(())
    })
}

#[test]
fn a_member_that_comes_back_and_ends_behind_its_first_removal_is_not_seen_again() -> Outcome {
    let (mut s, a, _) = start(perfect(), 20_000)?;
    let [bag, pickup] = parts(&mut s)?;
    // Each call holds a removal back for over a second.
    s.server().call(pickup, Out(n(1).padded(30_000)))?;
    let mut frames = vec![frame(&mut s, a, &[bag, pickup])];
    s.server().tie([bag, pickup])?;
    for is_relevant in [false, true] {
        s.server().set_override(a.player, pickup, is_relevant)?;
        frames.extend((0..8).map(|_| frame(&mut s, a, &[bag, pickup])));
    }
    s.server().call(pickup, Out(n(2).padded(30_000)))?;
    write(&mut s, &[bag], 1, 0)?;
    s.server().tie([bag, pickup])?;
    s.server().destroy(pickup)?;
    frames.extend((0..300).map(|_| frame(&mut s, a, &[bag, pickup])));
    frames.dedup();
    assert_eq!(frames, [[Some(0), Some(0)], [Some(0), None], [Some(1), None]]);
    Ok(())
}
