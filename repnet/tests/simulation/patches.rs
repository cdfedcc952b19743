//! The seeds whose machines are of different revisions, and the components that only they have.

use crate::fields::{ABSENT, AURA, GEAR, Values, digest};
use crate::model::{Model, SERVER};
use repnet::prelude::*;
use repnet::{ActorRef, ProtocolBuilder};

pub(crate) const NEWEST: u32 = 3;

#[derive(Replicate, Default)]
pub(crate) struct Gear {
    #[net(since = 2)]
    weight: u16,
    size: u16,
    #[net(since = 3)]
    marks: NetList<u16>,
    #[net(since = 2, when = Custom, reset)]
    seals: NetList<u16>,
}

#[derive(Replicate, Default)]
#[net(since = 2)]
pub(crate) struct Aura {
    #[net(since = 3)]
    hue: u16,
    glow: u16,
}

pub(crate) fn with_patches(types: ProtocolBuilder) -> ProtocolBuilder {
    types.revision(NEWEST).component::<Gear>().component::<Aura>()
}

/// The two components in the model, with a number for each field.
#[derive(Clone, Debug, Default)]
pub(crate) struct Patched {
    pub(crate) gear: Option<[u16; 4]>,
    pub(crate) aura: Option<[u16; 2]>,
}

/// The list that a number stands for.
fn items(number: u16) -> Vec<u16> {
    Vec::from_iter((0..number % 4).map(|at| number / (at * 100 + 1)))
}

impl Gear {
    pub(crate) fn set(&mut self, [weight, size, marks, seals]: [u16; 4]) {
        (self.weight, self.size) = (weight, size);
        for (list, items) in [(&mut self.marks, items(marks)), (&mut self.seals, items(seals))] {
            if list[..] != items[..] {
                *list = items.into();
            }
        }
    }
}

impl Aura {
    pub(crate) fn new([hue, glow]: [u16; 2]) -> Self {
        Self { hue, glow }
    }
}

impl Patched {
    pub(crate) fn write(&self, values: &mut Values) {
        if let Some([weight, size, marks, seals]) = self.gear {
            let [marks, seals] = [marks, seals].map(|number| digest(items(number)));
            values[GEAR].copy_from_slice(&[weight.into(), size.into(), marks, seals]);
        }
        if let Some(aura) = self.aura {
            values[AURA].copy_from_slice(&aura.map(u64::from));
        }
    }
}

pub(crate) fn read(actor: ActorRef<'_>, values: &mut Values) {
    if let Some(gear) = actor.get::<Gear>() {
        let [marks, seals] = [&gear.marks, &gear.seals].map(|list| digest(list.iter().copied()));
        values[GEAR].copy_from_slice(&[gear.weight.into(), gear.size.into(), marks, seals]);
    }
    if let Some(aura) = actor.get::<Aura>() {
        values[AURA].copy_from_slice(&[aura.hue.into(), aura.glow.into()]);
    }
}

/// A state without the components that a revision lacks.
pub(crate) fn at_revision(mut values: Values, revision: u32) -> Values {
    if revision < 2 {
        values[AURA].fill(ABSENT);
    }
    values
}

impl Model {
    /// That of a machine's own build, in the seeds that have any.
    pub(crate) fn build_of(&self, machine: usize) -> Option<u32> {
        self.revision.map(|own| if machine == SERVER { own } else { machine as u32 % NEWEST + 1 })
    }

    /// What a machine speaks with the server, or 0.
    pub(crate) fn spoken_by(&self, machine: usize) -> u32 {
        self.spoken_at(machine, self.tick)
    }

    /// The same, with the server that a tick is of.
    pub(crate) fn spoken_at(&self, machine: usize, tick: u64) -> u32 {
        self.build_of(machine).min(self.revision_at(tick)).unwrap_or(0)
    }
}
