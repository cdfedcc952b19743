//! Ties that a client missed while its link was lost.

use super::*;

/// Has `change` made while a client is away, and returns as the server resumes it.
fn miss(s: &mut Stage, a: Guest, change: impl FnOnce(&mut Stage) -> Outcome) -> Outcome {
    let is_away = |world: &World| world.player(a.player).is_ok_and(|of| of.is_suspended());
    s.freeze(a.client, true);
    s.run_until(|net| is_away(net.server()));
    change(s)?;
    s.run(30);
    s.freeze(a.client, false);
    s.run(2);
    s.client_end(a.client).reconnect()?;
    s.run_until(|net| !is_away(net.server()));
    Ok(())
}

#[test]
fn a_client_that_resumes_gets_at_once_what_was_tied_while_it_was_away() -> Outcome {
    let (mut s, a, _) = start(perfect(), 6000)?;
    let all = parts::<4>(&mut s)?;
    miss(&mut s, a, |s| {
        write(s, &all, 1, 600)?;
        s.server().tie(all)
    })?;
    flips(&mut s, a, &all, &[Some(0); 4], &[Some(1); 4]);
    Ok(())
}

#[test]
fn a_member_that_becomes_relevant_just_after_the_resume_does_not_come_before_the_rest() -> Outcome {
    let (mut s, a, _) = start(perfect(), 6000)?;
    let [held] = parts(&mut s)?;
    let far = s.server().spawn(Part { position: FAR, ..Part::default() })?.id();
    miss(&mut s, a, |s| {
        write(s, &[held], 1, 6000)?;
        write(s, &[far], 1, 0)?;
        s.server().tie([held, far])
    })?;
    s.run(3);
    assert_eq!(frame(&mut s, a, &[held, far]), [Some(0), None]);
    s.server().get_mut::<Part>(far)?.position = NEAR;
    while frame(&mut s, a, &[far]) == [None] {}
    assert_eq!(mark(s.at(a), held), Some(1));
    Ok(())
}

/// Like [`flips`], from the frame in which the client's game has heard of its resume.
#[track_caller]
fn flips_once_resumed(s: &mut Stage, a: Guest, parts: [ActorId; 2], after: [Option<u32>; 2]) {
    let is_resume = |event: &Event| matches!(event, Event::Resumed(_));
    while !Vec::from_iter(std::iter::from_fn(|| s.at(a).poll_event())).iter().any(is_resume) {
        s.tick();
    }
    let drawn = parts.map(|part| mark(s.at(a), part));
    assert!(drawn == [Some(0); 2] || drawn == after, "{drawn:?}");
    flips(s, a, &parts, &drawn, &after);
}

/// A bag whose change fits a packet, and one that goes in pieces.
const BAG_BYTES: [usize; 2] = [0, 6000];

#[test]
fn a_member_that_ended_or_went_out_of_sight_meanwhile_is_removed_with_the_rest() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup, 6000)?;
        for (bytes, ends) in BAG_BYTES.into_iter().flat_map(|it| [(it, true), (it, false)]) {
            let [bag, pickup] = parts(&mut s)?;
            drain(s.at(a));
            miss(&mut s, a, |s| {
                write(s, &[bag], 1, bytes)?;
                s.server().tie([bag, pickup])?;
                match ends {
                    true => s.server().destroy(pickup)?,
                    false => _ = s.server().actor_mut(pickup)?.set_scope(Scope::OwnerOnly)?,
                }
                Ok(())
            })?;
            flips_once_resumed(&mut s, a, [bag, pickup], [Some(1), None]);
        }
        Ok(())
    })
}

#[test]
fn a_kept_member_that_leaves_before_the_new_link_has_brought_it_goes_no_later_than_the_rest()
-> Outcome {
    for ends in [true, false] {
        let (mut s, a, _) = start(perfect(), 6000)?;
        let [bag, pickup] = parts(&mut s)?;
        miss(&mut s, a, |s| {
            write(s, &[bag], 1, 6000)?;
            s.server().tie([bag, pickup])
        })?;
        s.run(3);
        assert_eq!(frame(&mut s, a, &[bag, pickup]), [Some(0); 2]);
        write(&mut s, &[bag], 2, 6000)?;
        s.server().tie([bag, pickup])?;
        match ends {
            true => s.server().destroy(pickup)?,
            false => _ = s.server().actor_mut(pickup)?.set_scope(Scope::OwnerOnly)?,
        }
        let drawn = Vec::from_iter((0..300).map(|_| frame(&mut s, a, &[bag, pickup])));
        // One that ends is in the frozen change, and one that is withdrawn goes ahead of that.
        let is_whole = |it: &[Option<u32>]| match *it {
            [Some(0), Some(0)] | [Some(2), None] => true,
            [Some(1), Some(0)] => ends,
            [_, None] => !ends,
            _ => false,
        };
        assert_eq!(drawn.iter().find(|it| !is_whole(it)), None);
        assert_eq!(drawn[299], [Some(2), None]);
    }
    Ok(())
}

#[test]
fn a_copy_that_outlasts_a_second_link_is_still_removed_with_its_tie() -> Outcome {
    let (mut s, a, _) = start(perfect(), 6000)?;
    let [bag, pickup] = parts(&mut s)?;
    // The second link is lost before it has said that the pickup is out of sight.
    miss(&mut s, a, |s| {
        write(s, &[bag], 0, 60_000)?;
        s.server().actor_mut(pickup)?.set_scope(Scope::OwnerOnly).map(drop)
    })?;
    s.run(3);
    assert_eq!(frame(&mut s, a, &[bag, pickup]), [Some(0); 2]);
    miss(&mut s, a, |s| {
        write(s, &[bag], 1, 0)?;
        s.server().tie([bag, pickup])?;
        s.server().destroy(pickup)
    })?;
    flips_once_resumed(&mut s, a, [bag, pickup], [Some(1), None]);
    Ok(())
}

#[test]
fn travel_just_after_a_resume_binds_no_actor_that_was_never_tied() -> Outcome {
    let (mut s, a, _) = start(perfect(), 30_000)?;
    let [bag, pickup, other] = parts(&mut s)?;
    miss(&mut s, a, |s| {
        write(s, &[bag], 1, 60_000)?;
        s.server().tie([bag, pickup])?;
        s.server().destroy(pickup)
    })?;
    s.run(3);
    write(&mut s, &[other], 1, 60_000)?;
    s.server().call(other, Out(n(1)))?;
    s.server().travel("sea", &[bag])?;
    for _ in 0..1000 {
        drain(s.server());
        s.server().finish_loading();
        s.at(a).finish_loading();
        s.tick();
        if drain(s.at(a)).contains(&Removed(other, Removal::Destroyed)) {
            return Ok(());
        }
        assert!(s.at(a).contains(other), "it went out of sight before its removal");
    }
    panic!("it was never removed");
}
