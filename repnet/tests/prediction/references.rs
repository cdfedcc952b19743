//! References to what a step has put out of sight.

use crate::game::*;
use crate::spawns::{fire, rockets};

#[derive(Replicate, Default)]
struct Radar(Option<ActorId>);

fn with_radar() -> Outcome<(Rink, Guest)> {
    let protocol = Protocol::builder("radar").component::<Disc>().component::<Rocket>();
    let protocol = protocol.component::<Coin>().component::<Radar>();
    let protocol = protocol.input::<Push>().predicted_spawns().build()?;
    let mut rink = Rink::around(Harness::new(&protocol).network(slow(), 1));
    let ada = rink.join([0.0, 0.0]);
    rink.server().actor_mut(ada.pawn)?.insert(Radar(None))?;
    rink.settle();
    Ok((rink, ada))
}

/// Each time that the radar was told whether its target resolves.
fn told(rink: &mut Rink, guest: Guest) -> Vec<bool> {
    let news = rink.rules(guest).events.iter().filter_map(|event| match event {
        Event::Reference(it) if it.holder() == guest.pawn => Some(it.resolves()),
        _ => None,
    });
    news.collect()
}

#[test]
fn one_does_not_resolve_to_a_spawn_that_is_confirmed_out_of_sight() -> Outcome {
    let (mut rink, ada) = with_radar()?;
    fire(&mut rink, ada, 1, 4);
    for _ in 0..30 {
        rink.run(1);
        if let [(rocket, _)] = rockets(rink.server())[..] {
            rink.server().get_mut::<Radar>(ada.pawn)?.0 = Some(rocket);
        }
    }
    assert!(rink.world(ada).get::<Radar>(ada.pawn)?.0.is_some());
    assert!(rink.rules(ada).events.iter().any(|it| matches!(it, Event::SpawnConfirmed(_))));
    assert!(told(&mut rink, ada).is_empty());
    Ok(())
}

#[test]
fn one_that_came_meanwhile_resolves_when_a_rerun_or_a_tear_off_brings_its_target_back() -> Outcome {
    for is_torn_off in [false, true] {
        let (mut rink, ada) = with_radar()?;
        let coin = rink.server().spawn_everywhere(Coin)?.id();
        rink.run(10);
        rink.rules(ada).push.grab = Some(coin);
        rink.server().get_mut::<Radar>(ada.pawn)?.0 = Some(coin);
        rink.server().get_mut::<Disc>(ada.pawn)?.is_jammed = !is_torn_off;
        assert_eq!(rink.watch(ada, 1, |world| world.contains(coin)), [false]);
        if is_torn_off {
            rink.server().tear_off(coin)?;
        }
        rink.run(30);
        assert!(rink.world(ada).contains(coin), "torn off: {is_torn_off}");
        assert_eq!(told(&mut rink, ada), [true], "torn off: {is_torn_off}");
    }
    Ok(())
}
