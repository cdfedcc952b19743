//! The components that the tests replicate, and a client that keeps them.

use repnet_netcore::{ActorId, ActorIndex, DecodeError, Tick};
use repnet_reppropagate::{
    Change, ComponentId, ComponentUpdate, Facts, NetMap, Registry, Removal, Replica, Replicate,
    Source, Update,
};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Body {
    #[net(range = 0..=400_000)]
    pub x: u32,
    #[net(range = 0..=400_000)]
    pub y: u32,
    #[net(range = 0..=4095)]
    pub yaw: u16,
    #[net(range = 0..=100, notify)]
    pub health: u8,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Gear {
    pub name: String,
    pub items: NetMap<u16, String>,
    pub weight: u64,
    #[net(when = OwnerOnly)]
    pub ammo: u32,
    #[net(when = OwnerOnly | Group)]
    pub orders: NetMap<u16, String>,
    #[net(when = Custom(3))]
    pub glow: u8,
    #[net(when = InitialOnly)]
    pub seed: u32,
}

/// A field for every condition. None has 0 as its default, which is what an unsent word holds.
#[derive(Replicate, Clone, Debug, PartialEq)]
pub(crate) struct Every(
    pub u8,
    #[net(when = InitialOnly)] pub u8,
    #[net(when = OwnerOnly)] pub u8,
    #[net(when = SkipOwner)] pub u8,
    #[net(when = SimulatedOnly)] pub u8,
    #[net(when = AutonomousOnly)] pub u8,
    #[net(when = SimulatedOrPhysics)] pub u8,
    #[net(when = Viewed)] pub u8,
    #[net(when = InitialOrOwner)] pub u8,
    #[net(when = Custom)] pub u8,
    #[net(when = Group)] pub u8,
    #[net(when = ReplayOnly)] pub u8,
    #[net(when = ReplayOrOwner)] pub u8,
    #[net(when = SkipReplay)] pub u8,
    #[net(when = Never)] pub u8,
    #[net(when = OwnerOnly | Group)] pub u8,
);

impl Every {
    pub(crate) const UNSENT: u8 = 200;

    pub(crate) fn all(n: u8) -> Self {
        Self(n, n, n, n, n, n, n, n, n, n, n, n, n, n, n, n)
    }

    pub(crate) fn values(&self) -> [u8; 16] {
        let Self(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p) = *self;
        [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p]
    }
}

impl Default for Every {
    fn default() -> Self {
        Self::all(Self::UNSENT)
    }
}

pub(crate) const BODY: usize = 0;
pub(crate) const EVERY: usize = 1;
pub(crate) const GEAR: usize = 2;

pub(crate) fn registry() -> Registry {
    Registry::builder()
        .component::<Gear>()
        .component::<Body>()
        .component::<Every>()
        .build()
        .unwrap()
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Actor {
    pub body: Option<Body>,
    pub every: Option<Every>,
    pub gear: Option<Gear>,
}

impl Actor {
    pub(crate) fn at(x: u32) -> Self {
        Self { body: Some(Body { x, ..Body::default() }), ..Self::default() }
    }

    pub(crate) fn geared() -> Self {
        Self { gear: Some(Gear::default()), ..Self::at(0) }
    }

    pub(crate) fn body(&mut self) -> &mut Body {
        self.body.as_mut().unwrap()
    }

    pub(crate) fn gear(&mut self) -> &mut Gear {
        self.gear.as_mut().unwrap()
    }

    pub(crate) fn x(&self) -> u32 {
        self.body.as_ref().unwrap().x
    }

    pub(crate) fn capture(&mut self, source: &mut Source, index: ActorIndex, ids: &[ComponentId]) {
        fn one<T: Replicate>(
            source: &mut Source,
            at: ActorIndex,
            id: ComponentId,
            value: Option<&mut T>,
        ) {
            match value {
                Some(value) => source.capture(at, id, value),
                None => source.remove_component(at, id),
            }
        }
        one(source, index, ids[BODY], self.body.as_mut());
        one(source, index, ids[GEAR], self.gear.as_mut());
        one(source, index, ids[EVERY], self.every.as_mut());
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Event {
    Spawned(ActorId),
    Removed(ActorId, Removal),
}

/// One update, as the client saw it.
#[derive(Clone, Debug)]
pub(crate) struct Applied {
    pub id: ActorId,
    pub tick: Tick,
    pub facts: Facts,
    pub is_initial: bool,
    pub removed: Vec<usize>,
    pub components: Vec<usize>,
    pub before: Actor,
    pub after: Actor,
}

#[derive(Default)]
pub(crate) struct Client {
    pub actors: BTreeMap<ActorId, Actor>,
    rows: Vec<ActorId>,
    pub events: Vec<Event>,
    pub applied: Vec<Applied>,
    pub changes: Vec<Change>,
    /// The actors that a tie has taken away, and that stay for their calls.
    pub parted: BTreeSet<ActorId>,
}

impl Client {
    /// An actor that its game can find.
    pub(crate) fn get(&self, id: ActorId) -> Option<&Actor> {
        self.actors.get(&id).filter(|_| !self.parted.contains(&id))
    }
}

fn apply<T: Replicate>(
    update: ComponentUpdate<'_>,
    component: &mut Option<T>,
    changes: &mut Vec<Change>,
) -> Result<(), DecodeError> {
    assert!(update.is_added() || component.is_some());
    update.apply(component.get_or_insert_default(), |change| changes.push(change))
}

impl Replica for Client {
    fn spawn(&mut self, actor: ActorId, _: ComponentId) -> ActorIndex {
        self.events.push(Event::Spawned(actor));
        self.actors.entry(actor).or_default();
        self.rows.push(actor);
        ActorIndex::new(self.rows.len() as u32 - 1)
    }

    fn update(&mut self, index: ActorIndex, update: &Update<'_>) -> Result<(), DecodeError> {
        let id = self.rows[index.row()];
        let actor = self.actors.get_mut(&id).expect("only held actors are updated");
        let before = actor.clone();
        for component in update.removed() {
            match component.row() {
                BODY => actor.body = None,
                EVERY => actor.every = None,
                _ => actor.gear = None,
            }
        }
        for component in update.components() {
            match component.id().row() {
                BODY => apply(component, &mut actor.body, &mut self.changes)?,
                EVERY => apply(component, &mut actor.every, &mut self.changes)?,
                _ => apply(component, &mut actor.gear, &mut self.changes)?,
            }
        }
        self.applied.push(Applied {
            id,
            tick: update.tick(),
            facts: update.facts(),
            is_initial: update.is_initial(),
            removed: update.removed().iter().map(|id| id.row()).collect(),
            components: update.components().map(|component| component.id().row()).collect(),
            before,
            after: actor.clone(),
        });
        Ok(())
    }

    fn part(&mut self, index: ActorIndex, _: Removal) {
        self.parted.insert(self.rows[index.row()]);
    }

    fn remove_inherited(&mut self, actor: ActorId, why: Removal) {
        self.events.push(Event::Removed(actor, why));
    }

    fn remove(&mut self, index: ActorIndex, actor: ActorId, why: Removal) {
        self.parted.remove(&actor);
        assert_eq!(self.rows[index.row()], actor);
        self.actors.remove(&actor).expect("only held actors are removed");
        self.events.push(Event::Removed(actor, why));
    }
}
