//! Other players' inputs.

use crate::game::*;

/// The inputs of a player's steps on one machine, with the age of each guess.
fn inputs(rink: &mut Rink, on: Guest, of: Guest) -> Vec<(Option<Push>, Option<u32>)> {
    Vec::from_iter(rink.rules(on).ran.iter().filter_map(|ran| match *ran {
        Ran::Player { player, input, guess_age_ticks, .. } if player == of.player => {
            Some((input, guess_age_ticks))
        }
        _ => None,
    }))
}

/// What the server sends a guest in a second.
fn bytes(rink: &mut Rink, to: Guest) -> u64 {
    let [before, after] = [0, 30].map(|ticks| {
        rink.run(ticks);
        rink.net.client_end(to.client).link_stats().unwrap().bytes_received
    });
    after - before
}

#[test]
fn inputs_go_to_those_who_predict_the_pawn_and_to_nobody_else() -> Outcome {
    let mut rink = Rink::new(slow(), 1);
    let [ada, bob, cyd] = [0.0, 5.0, 9.0].map(|y| rink.join([0.0, y]));
    let ball = rink.disc([0.0, 20.0]);
    rink.server().set_predicted(ada.player, bob.pawn, true)?;
    rink.server().set_predicted(cyd.player, ball, true)?;
    rink.settle();
    let without = [ada, cyd].map(|guest| bytes(&mut rink, guest));
    rink.rules(Machine::Server).relays = true;
    let with = [ada, cyd].map(|guest| bytes(&mut rink, guest));
    assert!(
        with[0] > without[0] + 30 * 8 && with[1].abs_diff(without[1]) < 30,
        "{without:?}, {with:?}"
    );
    assert!(inputs(&mut rink, ada, bob).iter().any(|(input, _)| input.is_some()));
    assert_eq!(inputs(&mut rink, cyd, bob), []);
    Ok(())
}

#[test]
fn a_field_can_be_kept_from_the_relay() {
    let mut rink = Rink::new(slow(), 1);
    let [ada, bob] = [0.0, 5.0].map(|y| rink.join([0.0, y]));
    rink.share(&[ada]);
    rink.rules(Machine::Server).relays = true;
    rink.rules(bob).push = Push { force: 1, secret: 42, ..Push::default() };
    rink.settle();
    rink.run(5);
    let told = Some(Push { force: 1, ..Push::default() });
    assert!(inputs(&mut rink, ada, bob).iter().map(|(input, _)| *input).eq([told; 5]));
    let is_whole =
        |ran: &Ran| matches!(ran, Ran::Player { input: Some(Push { secret: 42, .. }), .. });
    assert!(rink.rules(Machine::Server).ran.iter().any(is_whole));
}

#[test]
fn past_the_last_known_input_a_step_is_told_of_the_guess_and_its_age() {
    let mut rink = Rink::new(slow(), 1);
    let [ada, bob] = [0.0, 5.0].map(|y| rink.join([0.0, y]));
    rink.share(&[ada]);
    rink.rules(Machine::Server).relays = true;
    rink.settle();
    rink.rules(bob).push.force = 1;
    while rink.rules(ada).reruns.last().is_none_or(|&ticks| ticks == 0) {
        rink.forget();
        rink.run(1);
    }
    let (inputs, ages): (Vec<_>, Vec<_>) = inputs(&mut rink, ada, bob).into_iter().unzip();
    assert!(inputs.len() > 3 && inputs.iter().all(|input| input.unwrap().force == 1), "{inputs:?}");
    assert!(
        ages[0].is_none() && ages[1..].iter().copied().eq((1..ages.len() as u32).map(Some)),
        "{ages:?}"
    );
    assert!(self::inputs(&mut rink, ada, ada).iter().all(|(_, age)| age.is_none()));

    // The rerun came with the input, before any state that it had changed.
    rink.run(30);
    assert_eq!(rink.rules(ada).corrections.len(), 1);
}

#[test]
fn without_a_relay_another_players_step_has_no_input() {
    let mut rink = Rink::new(slow(), 1);
    let [ada, bob] = [0.0, 5.0].map(|y| rink.join([0.0, y]));
    rink.share(&[ada]);
    rink.settle();
    rink.run(3);
    let inputs = inputs(&mut rink, ada, bob);
    assert!(
        inputs.len() == 3 && inputs.iter().all(|(input, age)| input.is_none() && *age > Some(2))
    );
}

#[test]
fn a_player_that_falls_silent_is_no_longer_guessed_to_go_on() {
    let mut rink = Rink::new(slow(), 1);
    let [ada, bob] = [0.0, 5.0].map(|y| rink.join([0.0, y]));
    rink.share(&[ada]);
    (rink.rules(Machine::Server).relays, rink.rules(bob).push.force) = (true, 1);
    rink.settle();
    rink.net.freeze(bob.client, true);
    rink.run(25);
    rink.forget();
    rink.run(30);
    assert_eq!(rink.rules(ada).reruns, [0; 30]);
}

#[test]
fn relayed_inputs_make_corrections_smaller_on_a_bad_network() {
    let [without, with] = [false, true].map(|relays| {
        let mut rink = Rink::new(rough(), 5);
        let [ada, bob] = [0.0, 5.0].map(|y| rink.join([0.0, y]));
        rink.share(&[ada]);
        rink.rules(Machine::Server).relays = relays;
        rink.settle();
        for tick in 0..600 {
            rink.rules(bob).push.force = [2, -2][tick / 30 % 2];
            rink.run(1);
        }
        rink.rules(ada).corrections.iter().filter_map(|it| it.distance()).sum::<f64>()
    });
    assert!(with > 0.0 && with < without / 2.0, "{with} against {without}");
}
