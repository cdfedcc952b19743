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
        Ok(s.server().tie(all)?)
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
        Ok(s.server().tie([held, far])?)
    })?;
    s.run(3);
    assert_eq!(frame(&mut s, a, &[held, far]), [Some(0), None]);
    s.server().get_mut::<Part>(far)?.position = NEAR;
    while frame(&mut s, a, &[far]) == [None] {}
    assert_eq!(mark(s.at(a), held), Some(1));
    Ok(())
}
