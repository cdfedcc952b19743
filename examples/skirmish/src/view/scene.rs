//! A world, turned into the things to draw in one frame.

use super::Settings;
use crate::{
    Aim, BUNKER, Horizon, Inventory, Item, Jeep, Point, Profile, Rifle, Shop, Soldier, Supply, Team,
};
use crate::{distance, position_if_free};
use repnet::prelude::*;

/// What there is on the field.
#[derive(Debug, Default)]
pub struct Scene {
    /// Soldiers come last, and so on top.
    pub sprites: Vec<Sprite>,
    /// On a client its own cull circle, and on a host those of its guests.
    pub circles: Vec<Circle>,
    /// The player's soldier.
    pub pawn: Option<ActorId>,
    /// Whether this machine has the bunker's level.
    pub has_bunker: bool,
}

/// One actor.
#[derive(Debug)]
pub struct Sprite {
    /// Which.
    pub actor: ActorId,
    /// What it looks like.
    pub shape: Shape,
    /// Where to draw it.
    pub position: Point,
    /// On a client, where the newest update put a soldier.
    pub reported: Option<Point>,
    /// Why it is still here.
    pub presence: Presence,
}

/// The kinds of actor that can be seen.
#[derive(Debug)]
#[expect(missing_docs)]
pub enum Shape {
    Rifle,
    Supply(Item),
    Jeep,
    Shop,
    Soldier { name: String, team: Team, health: u8, aim: Option<Aim> },
}

/// How an actor stands with a client: this one, or on a host any guest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Nothing special.
    Relevant,
    /// It is out of range, and is updated for a little longer.
    Lingering,
    /// It is part of the map, so the client keeps it, but it is not updated.
    Stale,
}

/// What is inside it is relevant to one player.
#[derive(Debug)]
pub struct Circle {
    /// That player's soldier.
    pub centre: Point,
    /// The cull distance.
    pub radius: f32,
}

impl Scene {
    pub(crate) fn of(world: &World, settings: &Settings) -> Self {
        let sprites = world.actors().filter_map(|actor| sprite(world, actor, settings));
        let mut sprites = Vec::from_iter(sprites);
        sprites.sort_by_key(|sprite| matches!(sprite.shape, Shape::Soldier { .. }));
        let has_bunker = world.level(BUNKER).is_some();
        let mut scene = Self { sprites, circles: Vec::new(), pawn: world.local_pawn(), has_bunker };

        let viewers = world.players().filter(|player| player.is_local() != world.is_authority());
        let circles = viewers.filter_map(|player| {
            Some(Circle { centre: scene.find(player.pawn()?)?.position, radius: horizon(world)? })
        });
        scene.circles = circles.collect();
        scene
    }

    /// An actor, if it is drawn.
    pub fn find(&self, actor: ActorId) -> Option<&Sprite> {
        self.sprites.iter().find(|sprite| sprite.actor == actor)
    }

    /// The player's soldier.
    pub fn own(&self) -> Option<&Sprite> {
        self.find(self.pawn?)
    }

    /// Every other soldier.
    pub fn others(&self) -> impl Iterator<Item = &Sprite> {
        let others = self.sprites.iter().filter(|sprite| Some(sprite.actor) != self.pawn);
        others.filter(|sprite| matches!(sprite.shape, Shape::Soldier { .. }))
    }
}

fn sprite(world: &World, actor: ActorRef<'_>, settings: &Settings) -> Option<Sprite> {
    let id = actor.id();
    // Between two predicted steps is no delay to speak of, so that goes with prediction.
    let is_predicted = settings.predicts && actor.local_role() == Role::AutonomousProxy;
    let blends = settings.interpolates || is_predicted || world.is_authority();
    let (shape, position) = if actor.is::<Soldier>() {
        let Soldier { position, team, health, rifle } = drawn(world, id, blends)?;
        let profile = actor.player().and_then(|player| world.player(player).ok()?.get::<Profile>());
        let name = profile.map(|profile| profile.name.clone()).unwrap_or_default();
        let aim = rifle.and_then(|_| drawn(world, id, blends));
        (Shape::Soldier { name, team, health, aim }, position)
    } else if actor.is::<Jeep>() {
        // A driver may be updated at another rate than its jeep, and must not slide out of it.
        let driver = actor.owner().and_then(|driver| drawn::<Soldier>(world, driver, blends));
        let parked = drawn::<Jeep>(world, id, blends)?.position;
        (Shape::Jeep, driver.map_or(parked, |driver| driver.position))
    } else if let Some(shop) = actor.get::<Shop>() {
        (Shape::Shop, shop.position)
    } else if actor.is::<Rifle>() {
        (Shape::Rifle, position_if_free(actor)?)
    } else {
        actor.get().map(|supply: &Supply| (Shape::Supply(supply.item), supply.position))?
    };
    let (reported, presence) = (reported(world, actor), presence(world, actor, position));
    Some(Sprite { actor: id, shape, position, reported, presence })
}

fn drawn<T: Replicate + Clone>(world: &World, actor: ActorId, blends: bool) -> Option<T> {
    if blends { world.interpolated(actor).ok() } else { world.get(actor).ok().cloned() }
}

/// `get` would give the prediction for the player's own soldier.
fn reported(world: &World, actor: ActorRef<'_>) -> Option<Point> {
    let tick = actor.state_tick().filter(|_| !world.is_authority())?;
    Some(world.interpolated_at::<Soldier>(actor.id(), tick.into()).ok()?.position)
}

fn horizon(world: &World) -> Option<f32> {
    world.iter::<Horizon>().next().map(|(_, horizon)| horizon.metres)
}

/// The server knows what lingers. A client is not told, but it holds such an actor out of range.
fn presence(world: &World, actor: ActorRef<'_>, position: Point) -> Presence {
    let lingers = if world.is_authority() {
        let mut guests = world.players().filter(|player| !player.is_local());
        guests.any(|guest| world.explain(guest.id(), actor.id()).is_ok_and(|of| of.is_lingering()))
    } else {
        let eye = world.local_pawn().and_then(|pawn| reported(world, world.actor(pawn).ok()?));
        let position = reported(world, actor).unwrap_or(position);
        eye.zip(horizon(world)).is_some_and(|(eye, radius)| distance(eye, position) >= radius)
    };
    match (actor.is_stale(), lingers) {
        (true, _) => Presence::Stale,
        (false, true) => Presence::Lingering,
        (false, false) => Presence::Relevant,
    }
}

/// What the player carries, as a line of text.
pub fn gear(world: &World) -> Option<String> {
    let rifle = match world.get::<Soldier>(world.local_pawn()?).ok()?.rifle {
        Some(rifle) => format!("Rounds {}", world.get::<Rifle>(rifle).map_or(0, |of| of.rounds)),
        None => "Walk to a rifle and press E".into(),
    };
    let bag = Inventory::of(world, world.local_player()?)?;
    let [medkits, magazines] = [Item::Medkit, Item::Magazine].map(|item| bag.count(item));
    Some(format!("{rifle}    Medkits {medkits}    Magazines {magazines}    Coins {}", bag.coins))
}
