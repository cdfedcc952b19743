use repnet_timeline::{Cues, Moment, Motion, Tick, TickRate, Trail, TrailUpdate};

fn due(cues: &mut Cues<char, &'static str>, ticks: f64) -> Vec<&'static str> {
    let drawn_at = |event: &&str| (!event.starts_with("own")).then(|| Moment::from_ticks(ticks));
    cues.take_due(drawn_at).collect()
}

#[test]
fn a_predicted_actors_event_overtakes_all_but_what_it_follows() {
    let (mut cues, tick) = (Cues::default(), Some(Tick::new(5)));
    cues.push("blast", tick, ['l'], ['l']);
    cues.push("own call", tick, ['l'], ['l', 'p']);
    cues.push("own spawn", tick, ['q'], ['q']);
    cues.push("own removal", tick, ['p'], ['p']);
    assert_eq!(due(&mut cues, 4.9), ["own spawn"]);
    assert_eq!(cues.len(), 3);
    assert_eq!(due(&mut cues, 5.0), ["blast", "own call", "own removal"]);
    assert!(cues.is_empty());
}

#[test]
fn taking_all_keeps_the_order_and_frees_the_keys() {
    let mut cues = Cues::default();
    cues.push("late", Some(Tick::new(9)), [], ['a']);
    cues.push("early", Some(Tick::new(3)), [], ['b']);
    assert_eq!(Vec::from_iter(cues.take_all()), ["late", "early"]);
    cues.push("next", None, ['a', 'b'], []);
    assert_eq!(due(&mut cues, 0.0), ["next"]);
}

#[test]
fn an_actor_with_rare_updates_ends_when_it_is_drawn_at_its_end() {
    let (mut trail, mut cues) = (Trail::default(), Cues::<(), _>::default());
    for tick in [4, 8, 12] {
        let update = TrailUpdate::new(Tick::new(tick), Motion::new(true, 0, 3));
        trail.receive(update, &[('x', tick as f64)], TickRate::new(30));
    }
    cues.push("removal", Some(Tick::new(12)), [], []);
    let mut frames = (100..200).map(|tenths| Moment::from_ticks(f64::from(tenths) / 10.0));
    let last = frames.find(|&now| cues.take_due(|_| trail.drawn_moment(now)).count() == 1).unwrap();
    assert_eq!((last.ticks(), trail.drawn('x', last)), (15.0, Some(12.0)));
}
