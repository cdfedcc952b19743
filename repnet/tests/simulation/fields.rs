//! An actor's state as one number for each field, and who may receive each.

use crate::game::{Bag, Body, Item, Secrets};
use repnet::{ActorId, ActorRef};
use std::hash::BuildHasher;
use std::ops::Range;

/// A field's default is 0.
pub(crate) type Values = [u64; FIELDS.len()];
/// The value of each field of a component that the actor does not have.
pub(crate) const ABSENT: u64 = u64::MAX;

pub(crate) const LINKS: Range<usize> = 0..7;
pub(crate) const ITEMS: usize = 7;
pub(crate) const BODY: Range<usize> = 8..12;
pub(crate) const BAG: Range<usize> = 12..17;
pub(crate) const SECRETS: Range<usize> = 17..17 + Secrets::COUNT;
pub(crate) const GEAR: Range<usize> = SECRETS.end..SECRETS.end + 4;
pub(crate) const AURA: Range<usize> = GEAR.end..GEAR.end + 2;
pub(crate) const COMPONENTS: [Range<usize>; 5] = [BODY, BAG, SECRETS, GEAR, AURA];
/// The fields that have their defaults while they are withheld.
pub(crate) const RESET: [&str; 2] = ["shut", "seals"];
/// The fields that are references, by the names that their events give.
pub(crate) const REFERENCES: [(&str, usize); 6] = [
    ("owner", 0),
    ("instigator", 1),
    ("parent", 2),
    ("controller", 5),
    ("pawn", 6),
    ("target", BODY.start + 2),
];

/// What holds between an actor and a connection.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Facts {
    pub(crate) owner: bool,
    pub(crate) autonomous: bool,
    pub(crate) physics: bool,
    pub(crate) custom: bool,
    pub(crate) switch: bool,
    pub(crate) group: bool,
    pub(crate) viewed: bool,
    pub(crate) initial: bool,
    pub(crate) chosen: bool,
    pub(crate) revision: u32,
}

type Condition = fn(Facts) -> bool;

pub(crate) const FIELDS: [(&str, Condition); AURA.end] = [
    ("its owner", |_| true),
    ("its instigator", |_| true),
    ("its parent", |_| true),
    ("its socket", |_| true),
    ("its hidden flag", |_| true),
    ("its controller", |_| true),
    ("its pawn", |_| true),
    ("its sub-objects", |_| true),
    ("position", |_| true),
    ("health", |_| true),
    ("target", |_| true),
    ("name", |_| true),
    ("list", |_| true),
    ("private", |is| is.owner || is.custom),
    ("map", |_| true),
    ("set", |_| true),
    ("blob", |_| true),
    ("open", |_| true),
    ("initial", |is| is.initial),
    ("initial_or_owner", |is| is.initial || is.owner),
    ("owner", |is| is.owner),
    ("skip_owner", |is| !is.owner),
    ("simulated", |is| !is.autonomous),
    ("autonomous", |is| is.autonomous),
    ("physics", |is| !is.autonomous || is.physics),
    ("custom", |is| is.custom),
    ("switch", |is| is.switch),
    ("group", |is| is.group),
    ("viewed", |is| is.viewed),
    ("owner_or_group", |is| is.owner || is.group),
    ("replay", |_| false),
    ("replay_or_owner", |is| is.owner),
    ("skip_replay", |_| true),
    ("never", |_| false),
    ("chosen", |is| is.chosen),
    ("shut", |is| is.chosen || is.switch),
    ("weight", |is| is.revision >= 2),
    ("size", |_| true),
    ("marks", |is| is.revision >= 3),
    ("seals", |is| is.revision >= 2 && is.custom),
    ("hue", |is| is.revision >= 3),
    ("glow", |is| is.revision >= 2),
];

pub(crate) fn digest<T: Into<u64>>(items: impl IntoIterator<Item = T>) -> u64 {
    let mix = |sum: u64, item: T| (sum ^ (item.into() + 1)).wrapping_mul(0x1f35_7a91_c3d5) >> 1;
    items.into_iter().fold(0, mix)
}

pub(crate) fn digest_bytes(bytes: &[u8]) -> u64 {
    if bytes.is_empty() { 0 } else { foldhash::fast::FixedState::default().hash_one(bytes) >> 1 }
}

pub(crate) fn reference(actor: Option<ActorId>) -> u64 {
    actor.map_or(0, ActorId::to_bits)
}

pub(crate) fn point(at: [f32; 3]) -> u64 {
    at.iter().fold(0, |sum, half| sum << 16 | u64::from((half * 2.0) as i16 as u16))
}

/// What a copy of an actor holds.
pub(crate) fn read(actor: ActorRef<'_>) -> Values {
    let mut values = [ABSENT; FIELDS.len()];
    values[LINKS].copy_from_slice(&[
        reference(actor.owner()),
        reference(actor.instigator()),
        reference(actor.parent()),
        digest(actor.socket()),
        actor.is_hidden().into(),
        reference(actor.controller()),
        reference(actor.pawn()),
    ]);
    let items = actor.sub_objects::<Item>();
    values[ITEMS] =
        digest(items.flat_map(|(of, item)| [of.id().get(), item.charge.into(), item.wear.into()]));
    if let Some(body) = actor.get::<Body>() {
        values[BODY].copy_from_slice(&[
            point(body.position),
            body.health.into(),
            reference(body.target),
            digest_bytes(body.name.as_bytes()),
        ]);
    }
    if let Some(bag) = actor.get::<Bag>() {
        values[BAG].copy_from_slice(&[
            digest(bag.list.iter().copied()),
            digest(bag.private.iter().copied()),
            digest(bag.map.iter().flat_map(|(&key, &value)| [key, value])),
            digest(bag.set.iter().copied()),
            digest_bytes(&bag.blob),
        ]);
    }
    if let Some(secrets) = actor.get::<Secrets>() {
        values[SECRETS].copy_from_slice(&secrets.values().map(u64::from));
    }
    crate::patches::read(actor, &mut values);
    values
}
