//! Inputs and prediction, in the seeds whose protocol has them. Every player pushes an odometer on
//! its controller and one on its pawn, whatever the script does to either.

use crate::game::Body;
use crate::run::Shared;
use crate::shots::{Shots, choose_set, is_shot};
use crate::tally::Outcome;
use repnet::prelude::*;
use repnet::{Simulation, Step, WorldStep};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Odometer(#[net(step = 0.25, predict, interpolate)] f32);

/// No two are alike.
#[derive(Value)]
pub(crate) struct Push {
    pub(crate) serial: u32,
    is_idle: bool,
    /// How many shots it fires, and one that it destroys.
    pub(crate) volley: u8,
    pub(crate) douse: Option<ActorId>,
    /// It is never relayed.
    is_secret: bool,
}

#[derive(Default)]
pub(crate) struct Steering {
    /// Whether players have let go, so that everything can come to rest.
    pub(crate) is_idle: bool,
    serial: u32,
    /// By serial, each input that the server has yet to be handed, with its player.
    given: BTreeMap<u32, PlayerId>,
    /// By serial, the tick that a client predicted an input for.
    predicted: BTreeMap<u32, Tick>,
    /// The players whose input came in the last tick.
    heard: BTreeSet<PlayerId>,
    /// By serial, the player and the tick of each input that another client has been told.
    relayed: BTreeMap<u32, (PlayerId, Tick)>,
    /// The shots that a client has been told never were.
    pub(crate) rejected: BTreeSet<ActorId>,
}

/// One machine's inputs and steps in one tick.
pub(crate) fn steer(world: &mut World, shared: &mut Shared, shots: &mut Shots) {
    if !shared.settings.has_inputs {
        return;
    }
    world.give_input(|world, player| push(world, player, shared)).unwrap();
    if world.is_authority() {
        shared.steering.heard.clear();
    }
    let has_shots = shared.settings.has_shots();
    if has_shots && !shared.steering.is_idle {
        match world.is_authority() {
            true => _ = choose_set(world, shared),
            false if shared.dice.one_in(40) => {
                world.set_input_delay_ticks(shared.dice.of([0, 0, 2]));
                world.set_rerun_limit_ticks(shared.dice.of([None, None, Some(3)]));
            }
            false => {}
        }
    }
    let mut rules = Rules { shared, shots, stepped: BTreeSet::new(), last_tick: None };
    let corrections = match has_shots {
        true => world.simulate_with(&mut rules),
        false => world.simulate(|world, step| rules.step(world, step)),
    };
    // Any of these may be in a predicted set, which is a tie.
    if has_shots && world.is_authority() {
        let keys =
            Vec::from_iter(world.iter::<Odometer>().filter_map(|(id, _)| shared.model.key(id)));
        let controllers = shared.model.players.iter().map(|player| player.controller);
        shared.model.ties.ever.extend(keys.into_iter().chain(controllers));
    }
    shared.tally.add_if(!corrections.unwrap().is_empty(), Outcome::Corrected);
    for (actor, _) in world.iter::<Odometer>() {
        assert!(world.interpolated::<Odometer>(actor).unwrap().0.is_finite());
    }
}

fn push(world: &World, player: PlayerId, shared: &mut Shared) -> Push {
    let Shared { steering, settings, dice, .. } = shared;
    steering.serial += 1;
    steering.given.insert(steering.serial, player);
    let (mut volley, mut douse) = (0, None);
    if settings.has_shots() && !steering.is_idle {
        volley = if dice.one_in(10) { dice.of([1, 1, 3]) } else { 0 };
        let shots =
            Vec::from_iter(world.iter::<Body>().map(|(id, _)| id).filter(|&id| is_shot(id)));
        douse = dice.one_in(6).then(|| dice.pick(shots.into_iter())).flatten();
    }
    Push { serial: steering.serial, is_idle: steering.is_idle, volley, douse, is_secret: true }
}

/// The steps of one frame.
struct Rules<'a> {
    shared: &'a mut Shared,
    shots: &'a mut Shots,
    stepped: BTreeSet<(Tick, PlayerId)>,
    /// The state of its own: the tick that it has last run.
    last_tick: Option<Tick>,
}

impl Simulation for Rules<'_> {
    type Input = Push;
    type Saved = Option<Tick>;

    fn step(&mut self, world: &mut World, step: &Step<Push>) -> Result<(), Error> {
        let (Shared { steering, tally, .. }, turn) =
            (&mut *self.shared, (step.tick(), step.player()));
        assert!(
            self.stepped.last() < Some(&turn),
            "inputs: a step out of order, or twice in a frame"
        );
        self.stepped.insert(turn);
        let is_own = world.local_players().any(|player| player == step.player());
        match step.input() {
            input if world.is_authority() => {
                steering.hand_over(step);
                tally.add(input.map_or(Outcome::InputMissed, |_| Outcome::InputHanded));
            }
            Some(push) if is_own && push.is_secret => {
                let tick = *steering.predicted.entry(push.serial).or_insert(step.tick());
                assert_eq!(tick, step.tick(), "inputs: one was replayed for another tick");
            }
            Some(push) => {
                assert!(!push.is_secret, "inputs: a field was relayed that is kept from that");
                let was_for = step.tick() - step.guess_age_ticks().unwrap_or(0).into();
                steering.check_relayed(push.serial, (step.player(), was_for));
                tally.add(if step.is_guess() {
                    Outcome::InputGuessed
                } else {
                    Outcome::InputRelayed
                });
            }
            None => {}
        }
        drive(world, step)?;
        self.shots.take_step(world, step, self.shared)
    }

    /// Each shot rolls a little way.
    fn step_world(&mut self, world: &mut World, step: &WorldStep<'_>) -> Result<(), Error> {
        let last = self.last_tick.replace(step.tick());
        assert!(last < Some(step.tick()), "steps: a rerun with the state of a later tick");
        assert!(step.actors().is_sorted(), "steps: actors out of order");
        for &actor in step.actors().iter().filter(|&&actor| is_shot(actor)) {
            let mut odometer = world.get_mut::<Odometer>(actor)?;
            odometer.0 += if odometer.0 < 5.0 { 0.5 } else { 0.0 };
        }
        Ok(())
    }

    fn save(&self, into: &mut Option<Tick>) {
        *into = self.last_tick;
    }

    fn restore(&mut self, from: &Option<Tick>) {
        self.last_tick = *from;
        self.shared.tally.add(Outcome::Restored);
    }

    fn relay(&self, _: PlayerId, push: Push) -> Option<Push> {
        Some(Push { is_secret: false, ..push })
    }
}

fn drive(world: &mut World, step: &Step<Push>) -> Result<(), Error> {
    let push = step.input().filter(|push| !push.is_idle).map_or(0, |push| push.serial % 7);
    let controller = world.player(step.player()).ok().and_then(|player| player.controller());
    for actor in [controller, step.pawn()].into_iter().flatten() {
        if world.is_authority() && world.get::<Odometer>(actor).is_err() {
            world.actor_mut(actor)?.insert(Odometer::default())?;
        }
        if let Ok(mut odometer) = world.get_mut::<Odometer>(actor) {
            odometer.0 += push as f32 * 0.3;
        }
    }
    Ok(())
}

impl Steering {
    fn hand_over(&mut self, step: &Step<Push>) {
        let Some(push) = step.input() else { return };
        let giver = self.given.remove(&push.serial);
        assert_eq!(giver, Some(step.player()), "inputs: one came twice, or for another player");
        let tick = self.predicted.get(&push.serial);
        assert!(tick.is_none_or(|&of| of == step.tick()), "inputs: one came in another tick");
        self.heard.insert(step.player());
        self.check_relayed(push.serial, (step.player(), step.tick()));
    }

    /// The server and each client that it tells agree on whose an input is, and for which tick.
    fn check_relayed(&mut self, serial: u32, turn: (PlayerId, Tick)) {
        assert_eq!(
            *self.relayed.entry(serial).or_insert(turn),
            turn,
            "inputs: one was relayed wrongly"
        );
    }

    /// Whether a client's inputs arrive, and it both holds and draws what the server has.
    pub(crate) fn has_converged(&self, client: &World, server: &World) -> Result<(), String> {
        if let Some(player) = client.local_players().find(|of| !self.heard.contains(of)) {
            return Err(format!("the inputs of {player} do not arrive"));
        }
        for actor in client.actors().filter(|of| of.is_replicated() && !of.is_stale()) {
            let (id, truth) = (actor.id(), server.get::<Odometer>(actor.id()).ok());
            let (held, drawn) = (actor.get::<Odometer>(), client.interpolated(id).ok());
            if held != truth || drawn.as_ref() != truth {
                return Err(format!("{id} has {held:?} and is drawn {drawn:?}, not {truth:?}"));
            }
        }
        Ok(())
    }
}
