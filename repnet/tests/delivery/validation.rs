//! A call's check.

use crate::support::*;

#[test]
fn a_failed_check_on_the_server_disconnects_the_sender() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = setup.start()?;
        let unit = s.unit(a)?;
        (2..=4).try_for_each(|number| s.at(a).call(unit, UpIfEven(n(number))).map(drop))?;
        let left = Left(LeaveReason::InvalidCall("UpIfEven".into()));
        s.expect(At::Server, &[Called(unit, 2), left.clone()]);
        assert_eq!(s.server().dropped_calls().get(DropReason::Invalid), 1);
        assert_eq!(drain(s.at(a)).first(), Some(&left));
        Ok(())
    })
}

#[test]
fn a_failed_check_only_rejects_the_call_where_the_game_prefers_that() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let unit = s.unit(a)?;
    (2..=4).try_for_each(|number| s.at(a).call(unit, UpOrNot(n(number))).map(drop))?;
    s.expect(At::Server, &[Called(unit, 2), Called(unit, 4)]);
    assert_eq!(s.drops(At::Server), [(DropReason::Invalid, 1)]);
    Ok(())
}

#[test]
fn a_failed_check_on_a_client_rejects_the_call() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let unit = s.unit(a)?;
    (2..=4).try_for_each(|number| s.server().call(unit, DownIfEven(n(number))).map(drop))?;
    s.expect(a, &[Called(unit, 2), Called(unit, 4)]);
    assert_eq!(s.drops(a), [(DropReason::Invalid, 1)]);
    Ok(())
}

#[test]
fn a_hosts_own_call_is_checked_and_the_host_stays() -> Outcome {
    let (mut s, ..) = perfect().start_with(|server| server.local_player(""))?;
    (1..=2).try_for_each(|number| s.server().message(To::Server, UpIfEven(n(number))).map(drop))?;
    s.expect(At::Server, &[Message(2)]);
    assert_eq!(s.drops(At::Server), [(DropReason::Invalid, 1)]);
    Ok(())
}

#[derive(Rpc)]
#[rpc(server, reliable, validate = Spend::is_affordable, on_invalid = reject)]
struct Spend {
    health: u32,
    as_player: PlayerId,
}

impl Spend {
    fn is_affordable(&self, check: &Check<'_>) -> bool {
        let unit = check.actor().and_then(|actor| check.world().get::<Unit>(actor).ok());
        check.sender() == Some(self.as_player) && unit.is_some_and(|of| of.health >= self.health)
    }
}

#[test]
fn a_check_sees_the_sender_and_the_world_as_the_calls_before_it_left_it() -> Outcome {
    let (mut s, a, b) = perfect().types(|types| types.rpc::<Spend>()).start()?;
    let unit = s.unit(a)?;
    s.edit(unit)?.health = 10;
    for (health, as_player) in [(1, b.player), (6, a.player), (6, a.player), (4, a.player)] {
        s.at(a).call(unit, Spend { health, as_player })?;
    }
    s.tick();
    let mut spent = Vec::new();
    while let Some(Event::Call(call)) = s.server().poll_event() {
        let health = call.args::<Spend>().expect("no other call was made").health;
        s.edit(unit)?.health -= health;
        spent.push(health);
    }
    assert_eq!(spent, [6, 4]);
    Ok(())
}

#[test]
fn a_check_can_borrow_the_games_own_data() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    (1..=3).try_for_each(|number| s.at(a).message(To::Server, Up(n(number))).map(drop))?;
    s.tick();
    let (allowed, mut asked) = (vec![1, 3], Vec::new());
    let mut check = |call: &Call, _: &World| {
        args_of(call)
            .inspect(|args| asked.push(args.number))
            .is_some_and(|args| allowed.contains(&args.number))
    };
    let events = std::iter::from_fn(|| s.server().poll_event_with(&mut check));
    let seen: Vec<_> = events.filter_map(|event| Seen::of(&event)).collect();
    assert_eq!(seen, [Message(1), Left(LeaveReason::InvalidCall("Up".into()))]);
    assert_eq!(asked, [1, 2]);
    Ok(())
}
