//! Fields that go back to their defaults when they are withheld.

use crate::support::*;
use repnet::testing::Harness;

#[derive(Replicate, Clone, Debug, PartialEq)]
struct Safe {
    /// Its default lies between two steps.
    #[net(when = Custom, reset, step = 1.0, notify = Always)]
    weight: f32,
    #[net(when = Custom, reset)]
    note: String,
    #[net(when = Custom, reset)]
    keys: NetList<ActorId>,
    #[net(when = Custom)]
    kept: u8,
}

impl Default for Safe {
    fn default() -> Self {
        Self { weight: 0.25, note: "shut".into(), keys: NetList::new(), kept: 0 }
    }
}

#[derive(Replicate, Default, Debug, PartialEq)]
struct Gem {
    colour: u8,
    #[net(when = Custom, reset)]
    worth: u16,
    #[net(when = Custom, reset)]
    flaws: NetList<u8>,
}

fn full(key: ActorId) -> Safe {
    Safe { weight: 5.0, note: "open".into(), keys: vec![key].into(), kept: 3 }
}

fn shut() -> Safe {
    Safe { kept: 3, ..Safe::default() }
}

fn open(stage: &mut Stage, safe: ActorId, is_open: bool) -> Outcome {
    stage.server().actor_mut(safe)?.set_custom(is_open).map(drop)
}

#[test]
fn a_reset_field_has_its_default_while_it_is_withheld_and_its_value_again_after() -> Outcome {
    on_every_network(|setup| {
        let (mut stage, ada, _) = setup.component::<Safe>().start()?;
        let safe = stage.server().spawn_everywhere(full(ada.controller))?.id();
        stage.settle();
        assert_eq!(stage.at(ada).get::<Safe>(safe)?, &Safe::default());
        for _ in 0..2 {
            open(&mut stage, safe, true)?;
            stage.settle();
            assert_eq!(stage.at(ada).get::<Safe>(safe)?, &full(ada.controller));
            open(&mut stage, safe, false)?;
            stage.settle();
            assert_eq!(stage.at(ada).get::<Safe>(safe)?, &shut());
        }
        Ok(())
    })
}

#[test]
fn a_reset_field_follows_a_condition_that_changes_faster_than_packets_arrive() -> Outcome {
    on_every_network(|setup| {
        let (mut stage, ada, _) = setup.component::<Safe>().start()?;
        let safe = stage.server().spawn_everywhere(full(ada.controller))?.set_custom(true)?.id();
        stage.settle();
        let mut seen = [0; 2];
        for tick in 0..300 {
            open(&mut stage, safe, tick % 7 < 4)?;
            stage.tick();
            let copy = stage.at(ada).actor(safe)?;
            let is_shut = copy.is_field_withheld(|safe: &Safe| &safe.note)?;
            assert_eq!(copy.get(), Some(&if is_shut { shut() } else { full(ada.controller) }));
            seen[usize::from(is_shut)] += 1;
        }
        assert!(seen[0] > 30 && seen[1] > 30, "{seen:?}");
        Ok(())
    })
}

#[test]
fn going_back_to_the_default_is_a_change_like_any_other() -> Outcome {
    let (mut stage, ada, _) = perfect().component::<Safe>().start()?;
    let safe = stage.server().spawn_everywhere(full(ada.controller))?.id();
    stage.expect(ada, &[Spawned(safe)]);
    open(&mut stage, safe, true)?;
    stage.settle();
    open(&mut stage, safe, false)?;
    let (weight, key) = (ChangeKind::Set, ChangeKind::Removed);
    stage.expect(ada, &[Changed(safe, "weight", weight), Changed(safe, "keys", key)]);
    Ok(())
}

#[test]
fn the_reset_fields_of_sub_objects_go_back_too() -> Outcome {
    on_every_network(|setup| {
        let (mut stage, ada, _) = setup.types(|types| types.sub_object::<Gem>()).start()?;
        let gem = || Gem { colour: 1, worth: 90, flaws: vec![4].into() };
        let bag = stage.spawn(None)?;
        let id = stage.server().actor_mut(bag)?.add_sub_object(gem())?;
        for is_open in [true, false, true] {
            open(&mut stage, bag, is_open)?;
            stage.settle();
            let expected = if is_open { gem() } else { Gem { colour: 1, ..Gem::default() } };
            assert_eq!(stage.at(ada).sub_object::<Gem>(id)?, &expected);
        }
        Ok(())
    })
}

#[test]
fn a_field_that_was_withheld_while_the_link_was_down_is_reset_on_resuming() -> Outcome {
    let protocol = Protocol::builder("game").component::<Safe>().build()?;
    let mut net = Harness::new(&protocol);
    let ada = net.connect(Client::builder(&protocol).retry());
    let safe = net.server().spawn_everywhere(full(ActorId::default()))?.set_custom(true)?.id();
    net.run(20);
    net.client_events(ada);
    let player = net.player(ada);
    net.link(ada).drop_next(Incoming, usize::MAX);
    net.run_until(|net| net.server().player(player).unwrap().is_suspended());
    net.server().actor_mut(safe)?.set_custom(false)?;
    net.link(ada).drop_next(Incoming, 0);
    net.run(600);
    assert_eq!(net.client(ada).get::<Safe>(safe)?, &shut());
    Ok(())
}

#[cfg(feature = "replay")]
#[test]
fn a_replay_resets_a_field_as_a_client_does_in_play_and_after_any_seek() -> Outcome {
    use repnet::replay::{Playback, Replay};

    let protocol = Protocol::builder("game").component::<Safe>().build()?;
    let mut net = Harness::new(&protocol);
    let (ada, mut seen) = (net.join(), Vec::new());
    net.server_end().start_recording(Vec::new())?;
    let safe = net.server().spawn_everywhere(full(ActorId::default()))?.id();
    for (step, is_open) in
        [false, true, false, true, true, false, false, true].into_iter().enumerate()
    {
        if step > 3 {
            net.server().get_mut::<Safe>(safe)?.keys.push(safe);
        }
        let tick = net.server().actor_mut(safe)?.set_custom(is_open)?.as_ref().state_tick();
        net.tick();
        net.client_events(ada);
        seen.push((tick.unwrap(), net.client(ada).get::<Safe>(safe)?.clone()));
    }
    let file: Vec<u8> = net.server_end().stop_recording()?.into_writer().unwrap();
    let mut playback = Playback::new(&protocol, Replay::open(std::io::Cursor::new(file))?)?;
    let mut check = |seek: Option<Tick>, expected: &Safe| {
        match seek {
            Some(tick) => playback.seek(tick).unwrap(),
            None => assert!(playback.step().unwrap()),
        }
        drain(playback.world_mut());
        assert_eq!(playback.world().get::<Safe>(safe).unwrap(), expected, "{seek:?}");
    };
    check(Some(seen[0].0), &seen[0].1);
    seen[1..].iter().for_each(|(_, expected)| check(None, expected));
    for (from, to) in (0..64).map(|pair| (&seen[pair / 8], &seen[pair % 8])) {
        [from, to].into_iter().for_each(|(tick, expected)| check(Some(*tick), expected));
    }
    Ok(())
}
