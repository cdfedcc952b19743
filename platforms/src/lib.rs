//! A small game that shows whether a client on another platform plays as one on this one does.

#[cfg(all(target_arch = "wasm32", feature = "host"))]
pub mod page;

use repnet::prelude::*;
use std::time::Duration;

/// The server's rate.
pub const TICKS_PER_SECOND: u32 = 30;
const METRES_PER_SECOND: f32 = 3.0;

/// A pawn, which walks east for as long as its player gives input.
#[derive(Replicate, Clone, Default)]
pub struct Walker(#[net(step = 0.01, predict, interpolate)] pub f32);

/// A player's input.
#[derive(Value)]
pub struct Walk;

/// A value with each kind of quantization.
#[derive(Value, Clone, Debug, Default)]
pub struct Sample {
    /// Which one it is.
    pub serial: u32,
    #[net(step = 0.01)]
    position: [f32; 3],
    #[net(step = 0.001, range = -50..=50)]
    bounded: f64,
    #[net(angle)]
    yaw: f32,
    #[net(unit_vector)]
    direction: [f32; 3],
    #[net(quaternion, bits = 11)]
    rotation: [f32; 4],
    large: u64,
}

impl Sample {
    /// It uses only arithmetic that IEEE 754 makes the same everywhere.
    pub fn new(serial: u32) -> Self {
        let t = serial as f32 * 0.137;
        Self {
            serial,
            position: [t * t - 900.005, 1e5 / (t + 1.0), -t],
            bounded: f64::from(t) % 97.0 - 48.5,
            yaw: t * 3.0 - 20.0,
            direction: [t % 2.0 - 1.0, 0.3, t % 3.0 - 1.5],
            rotation: [t % 1.0, -0.4, t % 1.7 - 0.8, 0.5],
            large: u64::from(serial).wrapping_mul(0x9e37_79b9_7f4a_7c15),
        }
    }
}

/// The server sets it to a new sample in each tick.
#[derive(Replicate, Default)]
pub struct Gauge(pub Sample);

/// What a client sees.
#[derive(Rpc)]
#[rpc(server, reliable)]
pub struct Report {
    /// The gauge, with every digit.
    pub gauge: String,
    /// The sample with the gauge's serial, as this client quantizes it.
    pub own_sample: Sample,
    /// Where it draws each walker.
    pub walkers: Vec<(ActorId, f32)>,
    /// How it is connected, and whether it is hidden.
    pub situation: String,
}

/// What a page is to do next.
#[derive(Rpc)]
#[rpc(client, reliable)]
pub struct Order(pub String);

/// What both ends agree on.
pub fn protocol() -> Result<Protocol, Error> {
    let state = Protocol::builder("platforms").component::<Walker>().component::<Gauge>();
    state.input::<Walk>().rpc::<Report>().rpc::<Order>().build()
}

/// Runs on the server, and ahead of it on a client.
pub fn step(world: &mut World, step: &Step<Walk>) -> Result<(), Error> {
    if let Some((pawn, _)) = step.pawn().zip(step.input()) {
        world.get_mut::<Walker>(pawn)?.0 += METRES_PER_SECOND * step.seconds();
    }
    Ok(())
}

/// A client that walks, and reports each sample that it sees.
pub struct Guest {
    /// Its connection.
    pub client: Client,
    reported: Option<u32>,
}

impl Guest {
    /// It has yet to report.
    pub fn new(client: Client) -> Self {
        Self { client, reported: None }
    }

    /// Returns the events that it has no use for.
    pub fn frame(&mut self, now: Duration, situation: String) -> Result<Vec<Event>, Error> {
        self.client.receive(now)?;
        let world = self.client.world_mut();
        let events = Vec::from_iter(std::iter::from_fn(|| world.poll_event()));
        world.give_input(|_, _| Walk)?;
        world.simulate(step)?;
        let gauge = world.iter::<Gauge>().next().map(|(_, gauge)| gauge.0.clone());
        if let Some((pawn, gauge)) = world.local_pawn().zip(gauge)
            && self.reported.replace(gauge.serial) != Some(gauge.serial)
        {
            let drawn = |(actor, _)| Some((actor, world.interpolated::<Walker>(actor).ok()?.0));
            let walkers = world.iter::<Walker>().filter_map(drawn).collect();
            let (own_sample, gauge) = (Sample::new(gauge.serial), format!("{gauge:?}"));
            let report = Report { gauge, own_sample, walkers, situation };
            world.call(pawn, report).map(drop).or_else(Error::unless_race)?;
        }
        self.client.send(now).map(|()| events)
    }
}
