//! Discs that shove each other along a line, in a way that depends on their order.

pub(crate) use repnet::prelude::*;
pub(crate) use repnet::testing::{ClientHandle, Harness, Machine};
pub(crate) use repnet::transport::NetworkConditions;
use repnet::{Correction, Simulation, WorldStep};
use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) type Outcome<T = ()> = Result<T, Error>;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Disc {
    #[net(location, step = 0.001, predict, interpolate)]
    pub(crate) at: [f32; 2],
    #[net(step = 0.001, predict, when = Predicted)]
    pub(crate) speed: f32,
    #[net(predict, when = OwnerOnly)]
    pub(crate) shots: u32,
    #[net(predict)]
    pub(crate) is_jammed: bool,
    #[net(predict)]
    pub(crate) coins: u8,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Rocket {
    #[net(location, step = 0.001, predict, interpolate)]
    pub(crate) at: [f32; 2],
    #[net(predict)]
    pub(crate) fuel: u8,
}

#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct Coin;

#[derive(Value, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Push {
    pub(crate) force: i8,
    /// How many rockets, and the ticks that each flies for.
    pub(crate) volley: u8,
    pub(crate) fuel: u8,
    pub(crate) grab: Option<ActorId>,
    pub(crate) secret: u8,
}

pub(crate) const ROCKET_STRIDE: f32 = 0.5;

pub(crate) fn protocol() -> Protocol {
    let components = Protocol::builder("discs").component::<Disc>().component::<Rocket>();
    components.component::<Coin>().input::<Push>().predicted_spawns().build().unwrap()
}

/// A step that has run.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ran {
    Player { tick: Tick, player: PlayerId, input: Option<Push>, guess_age_ticks: Option<u32> },
    World { tick: Tick, actors: Vec<ActorId> },
}

impl Ran {
    pub(crate) fn tick(&self) -> Tick {
        let (Self::Player { tick, .. } | Self::World { tick, .. }) = self;
        *tick
    }
}

/// One machine's rules, and what it has seen.
#[derive(Default)]
pub(crate) struct Rules {
    pub(crate) push: Push,
    pub(crate) relays: bool,
    /// The game's own state: the last tick that its physics has run.
    physics_tick: Option<Tick>,
    /// How often that was not the tick before a world step's.
    pub(crate) gaps: usize,
    pub(crate) restores: usize,
    pub(crate) ran: Vec<Ran>,
    /// How many ticks each frame has run again.
    pub(crate) reruns: Vec<usize>,
    pub(crate) corrections: Vec<Correction>,
    pub(crate) events: Vec<Event>,
}

impl Simulation for Rules {
    type Input = Push;
    type Saved = Option<Tick>;

    fn step(&mut self, world: &mut World, step: &Step<Push>) -> Outcome {
        let (tick, player, input) = (step.tick(), step.player(), step.input().copied());
        self.ran.push(Ran::Player { tick, player, input, guess_age_ticks: step.guess_age_ticks() });
        let Some((pawn, push)) = step.pawn().zip(input) else { return Ok(()) };
        if let Some(coin) = push.grab.filter(|&coin| world.contains(coin))
            && !world.get::<Disc>(pawn)?.is_jammed
        {
            world.destroy_predicted(coin)?;
            world.get_mut::<Disc>(pawn)?.coins += 1;
        }
        let mut disc = world.get_mut::<Disc>(pawn)?;
        disc.speed += f32::from(push.force) * 0.371;
        let volley = if disc.is_jammed { 0 } else { push.volley };
        disc.shots += u32::from(volley);
        let [x, _] = disc.at;
        for lane in 1..=volley {
            if let Some(mut rocket) =
                world.spawn_predicted(Rocket { at: [x, lane.into()], fuel: push.fuel })?
            {
                rocket.set_instigator(pawn)?;
            }
        }
        Ok(())
    }

    fn step_world(&mut self, world: &mut World, step: &WorldStep<'_>) -> Outcome {
        self.ran.push(Ran::World { tick: step.tick(), actors: step.actors().to_vec() });
        self.reruns.last_mut().into_iter().for_each(|count| *count += usize::from(step.is_rerun()));
        let last = self.physics_tick.replace(step.tick());
        self.gaps += usize::from(last.is_some_and(|last| last + 1 != step.tick()));
        for (nth, &actor) in step.actors().iter().enumerate() {
            if let Ok(mut rocket) = world.get_mut::<Rocket>(actor) {
                (rocket.at[0], rocket.fuel) = (rocket.at[0] + ROCKET_STRIDE, rocket.fuel - 1);
                if rocket.fuel == 0 {
                    world.destroy_predicted(actor)?;
                }
                continue;
            }
            let mut disc = world.get_mut::<Disc>(actor)?;
            disc.speed *= 0.93;
            disc.at[0] += disc.speed * step.seconds();
            for &earlier in &step.actors()[nth.saturating_sub(4)..nth] {
                if let Ok((one, other)) = world.get_pair_mut::<Disc, Disc>(earlier, actor) {
                    shove(one.into_mut(), other.into_mut());
                }
            }
        }
        Ok(())
    }

    fn save(&self, into: &mut Option<Tick>) {
        *into = self.physics_tick;
    }

    fn restore(&mut self, from: &Option<Tick>) {
        (self.physics_tick, self.restores) = (*from, self.restores + 1);
    }

    fn relay(&self, _: PlayerId, push: Push) -> Option<Push> {
        self.relays.then_some(Push { secret: 0, ..push })
    }
}

/// Discs are 1 across. The second of two that overlap gives way.
fn shove(one: &mut Disc, other: &mut Disc) {
    let gap = other.at[0] - one.at[0];
    if gap.abs() < 1.0 && one.at[1] == other.at[1] {
        other.at[0] = one.at[0] + gap.signum();
        let shared = one.speed.midpoint(other.speed);
        (one.speed, other.speed) = (shared, shared);
    }
}

pub(crate) fn slow() -> NetworkConditions {
    NetworkConditions::default().latency(Duration::from_millis(70))
}

pub(crate) fn rough() -> NetworkConditions {
    slow().jitter(Duration::from_millis(40)).loss(0.15).reordering(0.1).duplicates(0.05)
}

#[derive(Clone, Copy)]
pub(crate) struct Guest {
    pub(crate) client: ClientHandle,
    pub(crate) player: PlayerId,
    pub(crate) pawn: ActorId,
}

impl From<Guest> for Machine {
    fn from(guest: Guest) -> Self {
        guest.client.into()
    }
}

pub(crate) struct Rink {
    pub(crate) net: Harness,
    rules: BTreeMap<Machine, Rules>,
}

impl Rink {
    pub(crate) fn new(network: NetworkConditions, seed: u64) -> Self {
        Self::around(Harness::new(&protocol()).network(network, seed))
    }

    pub(crate) fn around(net: Harness) -> Self {
        Self { net, rules: BTreeMap::new() }
    }

    pub(crate) fn join(&mut self, at: [f32; 2]) -> Guest {
        let client = self.net.join();
        let (player, pawn) = (self.net.player(client), self.disc(at));
        self.server().possess(player, pawn).unwrap();
        Guest { client, player, pawn }
    }

    pub(crate) fn disc(&mut self, at: [f32; 2]) -> ActorId {
        self.server().spawn(Disc { at, ..Disc::default() }).unwrap().id()
    }

    pub(crate) fn server(&mut self) -> &mut World {
        self.net.server()
    }

    pub(crate) fn world(&mut self, on: impl Into<Machine>) -> &mut World {
        self.net.world(on)
    }

    pub(crate) fn rules(&mut self, on: impl Into<Machine>) -> &mut Rules {
        self.rules.entry(on.into()).or_default()
    }

    /// Has each of them predict whatever is near.
    pub(crate) fn share(&mut self, guests: &[Guest]) {
        for guest in guests {
            self.server().set_prediction_distance(guest.player, Some(100.0)).unwrap();
        }
    }

    /// One frame on each machine, which is looked at as it would be drawn, and then a tick.
    pub(crate) fn frame(&mut self, mut look: impl FnMut(Machine, &World)) {
        let played = self.net.play_each(|machine, world| {
            let rules = self.rules.entry(machine).or_default();
            rules.events.extend(std::iter::from_fn(|| world.poll_event()));
            // A frame that owes two inputs must not shoot twice.
            world.give_input(|_, _| {
                let push = rules.push;
                (rules.push.volley, rules.push.grab) = (0, None);
                push
            })?;
            rules.reruns.push(0);
            let corrections = world.simulate_with(rules)?;
            rules.corrections.extend(corrections);
            look(machine, world);
            Outcome::Ok(())
        });
        played.unwrap();
    }

    pub(crate) fn run(&mut self, ticks: usize) {
        (0..ticks).for_each(|_| self.frame(|_, _| {}));
    }

    /// What one machine makes of each of so many frames.
    pub(crate) fn watch<T>(
        &mut self,
        on: impl Into<Machine>,
        ticks: usize,
        mut look: impl FnMut(&World) -> T,
    ) -> Vec<T> {
        let (on, mut seen) = (on.into(), Vec::new());
        for _ in 0..ticks {
            self.frame(|machine, world| seen.extend((machine == on).then(|| look(world))));
        }
        seen
    }

    /// Plays until the clocks are steady, and forgets what was seen.
    pub(crate) fn settle(&mut self) {
        self.run(120);
        self.forget();
    }

    pub(crate) fn forget(&mut self) {
        for rules in self.rules.values_mut() {
            let Rules { push, relays, physics_tick, .. } = *rules;
            *rules = Rules { push, relays, physics_tick, ..Rules::default() };
        }
    }
}

pub(crate) fn x(world: &World, disc: ActorId) -> f32 {
    world.get::<Disc>(disc).unwrap().at[0]
}

pub(crate) fn drawn_x(world: &World, disc: ActorId) -> f32 {
    world.interpolated::<Disc>(disc).unwrap().at[0]
}

pub(crate) fn is_predicted(world: &World, actor: ActorId) -> bool {
    world.actor(actor).is_ok_and(|actor| actor.is_predicted())
}

/// The least and the most that a path moves from one frame to the next.
pub(crate) fn strides(path: &[f32]) -> (f32, f32) {
    let strides = path.windows(2).map(|pair| pair[1] - pair[0]);
    strides.fold((f32::MAX, f32::MIN), |(least, most), it| (least.min(it), most.max(it)))
}
