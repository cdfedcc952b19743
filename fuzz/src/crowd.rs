//! Many small actors that change alike, so that the seeds hold runs of short deltas.

use repnet::prelude::*;
use std::sync::LazyLock;

/// More than a client takes in one batch.
const COUNT: u16 = 36;

/// A game that neither interpolates nor predicts, whose client applies such a run in one go.
pub(crate) static PLAIN: LazyLock<Protocol> =
    LazyLock::new(|| Protocol::builder("plain").component::<Mote>().build().unwrap());

#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct Mote {
    #[net(step = 0.01)]
    drift: f32,
    #[net(range = 0..=50)]
    glow: u8,
}

pub(crate) fn spawn(world: &mut World) -> Result<(), Error> {
    (0..COUNT).try_for_each(|_| world.spawn_everywhere(Mote::default()).map(drop))
}

/// Some ticks are easy to forecast, and some are not.
pub(crate) fn on_server(world: &mut World) {
    let n = world.tick().get() as u8 % 16;
    for ((_, mut mote), place) in world.iter_mut::<Mote>().zip(0..COUNT) {
        match n {
            ..6 => mote.glow = (u16::from(n + 3) * (place + 7) % 50) as u8,
            _ => mote.drift += f32::from(place + 1),
        }
    }
}

pub(crate) fn is_here(world: &World) -> bool {
    world.iter::<Mote>().next().is_some()
}
