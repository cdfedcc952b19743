//! Steps that do what a step should not, and sets that are too large.

use crate::game::*;
use crate::spawns::{LIVED, NEVER_WAS, rockets, stories};
use repnet::{Simulation, WorldStep};

/// What a step does besides, given its player and a rocket. Either may have gone.
type Antic = fn(&mut World, PlayerId, ActorId, &mut Vec<Event>) -> Outcome;

struct Unruly<'a>(&'a mut Rules, Antic, PlayerId);

impl Unruly<'_> {
    fn act(&mut self, world: &mut World, tick: Tick) {
        if let Some(&(rocket, _)) = rockets(world).first().filter(|_| tick.get().is_multiple_of(7))
        {
            _ = self.1(world, self.2, rocket, &mut self.0.events);
        }
    }
}

impl Simulation for Unruly<'_> {
    type Input = Push;
    type Saved = ();

    fn step(&mut self, world: &mut World, step: &Step<Push>) -> Outcome {
        self.act(world, step.tick());
        _ = self.0.step(world, step);
        self.act(world, step.tick() + 2);
        Ok(())
    }

    fn step_world(&mut self, world: &mut World, step: &WorldStep<'_>) -> Outcome {
        self.act(world, step.tick() + 4);
        for &actor in step.actors() {
            if let Ok(mut rocket) = world.get_mut::<Rocket>(actor) {
                rocket.fuel = rocket.fuel.saturating_sub(1);
                if rocket.fuel == 0 {
                    world.destroy_predicted(actor)?;
                }
            }
        }
        Ok(())
    }
}

#[test]
fn whatever_a_step_does_each_shot_has_one_outcome() -> Outcome {
    let antics: [(&str, Antic); 9] = [
        ("poll", |world, _, _, events| {
            events.extend(std::iter::from_fn(|| world.poll_event()));
            Ok(())
        }),
        ("travel", |world, _, _, _| world.travel("next", &[])),
        ("kick", |world, player, _, _| world.kick(player, "out")),
        ("destroy", |world, _, rocket, _| world.destroy(rocket)),
        ("tear off", |world, _, rocket, _| world.tear_off(rocket)),
        ("release", |world, player, rocket, _| world.set_predicted(player, rocket, false)),
        ("add", |world, _, rocket, _| world.actor_mut(rocket)?.insert(Disc::default()).map(drop)),
        ("add and remove", |world, _, rocket, _| {
            let mut rocket = world.actor_mut(rocket)?;
            match rocket.remove::<Disc>() {
                Ok(_) => Ok(()),
                Err(_) => rocket.insert(Disc::default()).map(drop),
            }
        }),
        ("own", |world, _, rocket, _| {
            let spark = world.spawn_local(Coin)?.set_owner(rocket)?.id();
            world.actor_mut(rocket)?.attach(spark).map(drop)
        }),
    ];
    for (name, antic) in antics {
        let mut rink = Rink::new(rough(), 1);
        let guests = [0.0, 5.0].map(|y| rink.join([0.0, y]));
        rink.share(&guests);
        rink.run(40);
        let machines = [Machine::Server, guests[0].into(), guests[1].into()];
        let mut rules = machines.map(|_| Rules::default());
        for frame in 0..70 {
            rink.net.play_each(|machine, world| {
                let rules = &mut rules[machines.iter().position(|&it| it == machine).unwrap()];
                // Some events are left for the steps.
                if frame % 3 == 0 || frame > 40 {
                    rules.events.extend(std::iter::from_fn(|| world.poll_event()));
                    world.finish_loading();
                }
                let volley = u8::from(frame < 25);
                world.give_input(|_, _| Push { volley, fuel: 12, ..Push::default() })?;
                world.simulate_with(&mut Unruly(rules, antic, guests[0].player)).map(drop)
            })?;
        }
        rink.rules(guests[0]).events = std::mem::take(&mut rules[1].events);
        let stories = stories(&mut rink, guests[0]);
        assert!(stories.values().any(|it| it.len() == 3), "{name}");
        for (rocket, story) in stories {
            let is_others = story == [LIVED[0], LIVED[2]];
            assert!(
                story == LIVED || story == NEVER_WAS || is_others,
                "{name}: {rocket} {story:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn two_players_on_one_screen_can_each_have_a_full_set() -> Outcome {
    let mut rink = Rink::new(slow(), 1);
    let ada = rink.join([0.0, 0.0]);
    rink.world(ada).add_local_player([])?;
    rink.run(30);
    let (second, pawn) = (rink.world(ada).local_players().last().unwrap(), rink.disc([0.0, 60.0]));
    rink.server().possess(second, pawn)?;
    let discs = Vec::from_iter((1..600u16).map(|y| rink.disc([0.0, f32::from(y) / 10.0])));
    for player in [ada.player, second] {
        rink.server().set_prediction_distance(player, Some(f64::INFINITY))?;
    }
    rink.run(40);
    let predicted = discs.iter().filter(|&&disc| is_predicted(rink.world(ada), disc));
    assert_eq!(predicted.count(), 2 * 255);
    Ok(())
}

#[test]
fn spawns_that_the_server_does_not_answer_are_bounded() {
    let mut rink = Rink::new(slow(), 1);
    let ada = rink.join([0.0, 0.0]);
    rink.settle();
    let cut = repnet::transport::NetworkConditions::default().loss(1.0);
    rink.net.link(ada.client).set(cut).unwrap();
    for _ in 0..20 {
        crate::spawns::fire(&mut rink, ada, 255, 200);
        rink.run(1);
    }
    assert_eq!(rockets(rink.world(ada)).len(), (1 << 18) / 60);
}
