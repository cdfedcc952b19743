//! Mixed as a shooter has it: movers are interpolated, pawns and rockets are predicted, shots rewind
//! their targets, and buildings hide those inside.

use super::components::{Fire, Glide, Rocket, Walk};
use super::mixed::Mixed;
use super::steps::Steps;
use super::{Game, RADIUS_METRES, Rules};
use crate::verify::{Held, Sight, State, Truth};
use crate::{Crowd, Figure};
use foldhash::HashMap;
use repnet::{ActorId, Call, Error, Location, PlayerId, Server, ServerBuilder, World};
use std::time::Duration;

/// The game lists each player's targets anew once in so many ticks.
const TARGETING_TICKS: usize = 30;
const TARGET_RADIUS_METRES: f32 = 1.0;
const BLOCK_METRES: f64 = 20.0;
/// A rocket's row is used again after its player has launched so many more.
const ROCKETS_PER_CLIENT: usize = 16;

/// The verifier's rows are those of [`Mixed`], and then some for each client's rockets.
pub(super) struct Shooter {
    mixed: Mixed,
    steps: Steps,
    rockets: Vec<Option<(ActorId, Option<Rocket>)>>,
    rocket_places: HashMap<ActorId, usize>,
    /// By client.
    launches: Vec<usize>,
    /// By client, the other movers in its range.
    targets: Vec<Vec<usize>>,
    ticks: usize,
}

/// One block in eight is a building, into which only those inside it can see.
fn can_see(viewer: Location, actor: Location) -> bool {
    let block = |at: Location| at.to_array().map(|metres| (metres * BLOCK_METRES.recip()) as i32);
    let inside @ [x, y, _] = block(actor);
    (x + 3 * y) % 8 != 0 || block(viewer) == inside
}

impl Shooter {
    pub(super) fn new(crowd: Crowd) -> Self {
        let clients = crowd.sizes.clients;
        Self {
            mixed: Mixed::new(crowd, Rules::Timed),
            steps: Steps::default(),
            rockets: vec![None; clients * ROCKETS_PER_CLIENT],
            rocket_places: HashMap::default(),
            launches: vec![0; clients],
            targets: vec![Vec::new(); clients],
            ticks: 0,
        }
    }

    /// Hurts all that were in front of a pawn as its player saw them.
    fn shoot(&mut self, world: &mut World, call: &Call, client: usize) -> Result<(), Error> {
        let &Walk { position: from, yaw } = world.get(call.actor())?;
        let (sin, cos) = yaw.sin_cos();
        for &target in &self.targets[client] {
            let at = match target < self.targets.len() {
                true => world.rewind::<Walk>(self.mixed.roster[target], call.seen())?.position,
                false => world.rewind::<Glide>(self.mixed.roster[target], call.seen())?.position,
            };
            let (east, north) = (at[0] - from[0], at[1] - from[1]);
            if east * cos + north * sin > 0.0
                && (north * cos - east * sin).abs() < TARGET_RADIUS_METRES
            {
                self.mixed.hurt(world, target)?;
            }
        }
        Ok(())
    }

    fn note_launches(&mut self) {
        for (pawn, rocket) in self.steps.launched.drain(..) {
            let Some(client) = self.mixed.figure_of(pawn) else { continue };
            self.launches[client] += 1;
            let place = client * ROCKETS_PER_CLIENT + self.launches[client] % ROCKETS_PER_CLIENT;
            if let Some((former, _)) = self.rockets[place].replace((rocket, None)) {
                self.rocket_places.remove(&former);
            }
            self.rocket_places.insert(rocket, place);
        }
    }

    fn location(&self, figure: usize) -> Location {
        self.mixed.crowd.figures[figure].position.into()
    }
}

fn state_of(&Rocket { position, yaw, flown_ticks }: &Rocket) -> State {
    State::of_figure(Figure { position, yaw, health: flown_ticks.into(), kind: 0 })
}

impl Game for Shooter {
    fn clients(&self) -> usize {
        self.mixed.clients()
    }

    fn actors(&self) -> usize {
        self.mixed.actors()
    }

    fn rules(&self) -> Rules {
        Rules::Timed
    }

    fn configure(&self, server: ServerBuilder) -> ServerBuilder {
        self.mixed.configure(server)
    }

    fn spawn(&mut self, world: &mut World) -> Result<(), Error> {
        self.mixed.spawn(world)
    }

    fn adopt(&mut self, world: &World) -> Result<(), Error> {
        self.mixed.adopt(world)
    }

    fn seat(&mut self, world: &mut World, client: usize, player: PlayerId) -> Result<(), Error> {
        self.mixed.seat(world, client, player)
    }

    fn step(&mut self) {
        self.mixed.step();
        self.ticks += 1;
        for client in (self.ticks % TARGETING_TICKS..self.clients()).step_by(TARGETING_TICKS) {
            let (eye, mut targets) =
                (self.location(client), std::mem::take(&mut self.targets[client]));
            let is_near =
                |&row: &usize| self.location(row).distance_squared(eye) < RADIUS_METRES.powi(2);
            targets.clear();
            targets.extend(
                (0..self.mixed.crowd.sizes.movers).filter(is_near).filter(|&row| row != client),
            );
            self.targets[client] = targets;
        }
    }

    fn write(&mut self, world: &mut World) -> Result<(), Error> {
        self.mixed.write(world)
    }

    fn on_call(&mut self, world: &mut World, call: &Call) -> Result<(), Error> {
        let client = self.mixed.figure_of(call.actor()).filter(|&row| row < self.clients());
        if let Some(client) = client.filter(|_| call.args::<Fire>().is_some()) {
            self.shoot(world, call, client)?;
        }
        self.mixed.on_call(world, call)
    }

    fn send(&mut self, server: &mut Server, now: Duration) -> Result<(), Error> {
        server.world_mut().simulate_with(&mut self.steps)?;
        self.note_launches();
        server.send_with(now, |sight| {
            sight.viewer_location().is_some_and(|eye| can_see(eye, sight.actor_location()))
        })
    }
}

impl Truth for Shooter {
    fn rows(&self) -> usize {
        self.mixed.rows() + self.rockets.len()
    }

    fn row(&self, client: usize, actor: ActorId) -> Option<usize> {
        let rocket = || Some(self.mixed.rows() + self.rocket_places.get(&actor)?);
        self.mixed.row(client, actor).or_else(rocket)
    }

    fn is_mover(&self, row: usize) -> bool {
        row < self.mixed.rows() && self.mixed.is_mover(row)
    }

    /// What the steps move has no home but the world.
    fn observe(&mut self, server: &World) {
        for (pawn, &Walk { position, yaw }) in server.iter() {
            if let Some(client) = self.mixed.figure_of(pawn) {
                let figure = &mut self.mixed.crowd.figures[client];
                (figure.position, figure.yaw) = (position, yaw);
            }
        }
        for (id, rocket) in self.rockets.iter_mut().flatten() {
            *rocket = server.get(*id).ok().cloned();
        }
    }

    fn report(&mut self, record: &mut dyn FnMut(usize, Option<State>)) {
        self.mixed.report(record);
        for (row, rocket) in (self.mixed.rows()..).zip(&self.rockets) {
            record(row, rocket.as_ref().and_then(|(_, rocket)| rocket.as_ref()).map(state_of));
        }
    }

    fn read(&self, world: &World, held: &mut Vec<Held>) {
        self.mixed.read(world, held);
        let is_own = |rocket| {
            world
                .actor(rocket)
                .is_ok_and(|it| it.is_predicted() || it.instigator() == world.local_pawn())
        };
        for (actor, rocket) in world.iter().filter(|&(actor, _)| !is_own(actor)) {
            held.push(Held::new(world, actor, state_of(rocket)));
        }
    }

    fn mispredicted(&self, client: usize, world: &World) -> usize {
        let truth = self.mixed.crowd.figures[client];
        let own = world.local_pawn().and_then(|pawn| world.get::<Walk>(pawn).ok());
        let is_right =
            own.is_some_and(|own| (own.position, own.yaw) == (truth.position, truth.yaw));
        let flying = self.rockets.iter().flatten().filter(|(_, rocket)| rocket.is_some());
        usize::from(!is_right) + world.iter::<Rocket>().count() + flying.count()
    }

    fn sight(&self, client: usize, row: usize) -> Sight {
        let eye = self.location(client);
        let Some(place) = row.checked_sub(self.mixed.rows()) else {
            let figure = self.mixed.figure_in(row);
            let is_seen = figure == client || can_see(eye, self.location(figure));
            return if is_seen { self.mixed.sight(client, row) } else { Sight::MustNot };
        };
        // The world is compared only once no rocket flies.
        if self.rockets[place].as_ref().is_some_and(|it| it.1.is_some()) {
            Sight::May
        } else {
            Sight::MustNot
        }
    }

    fn is_steady(&self) -> bool {
        false
    }

    fn lingers(&self) -> bool {
        true
    }

    fn shots_in_order(&self, client: usize) -> Option<u32> {
        self.mixed.shots_in_order(client)
    }
}
