//! An actor in the model, in plain data.

use super::{History, Key};
use crate::fields::{self, ABSENT, BAG, BODY, FIELDS, ITEMS, LINKS, SECRETS, Values, digest};
use crate::game::Secrets;
use crate::patches::Patched;
use crate::settings::CULL_DISTANCE;
use repnet::{ActorId, LevelId, PlayerId, Scope, SubObjectRef};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default)]
pub(crate) struct PlainBody {
    pub(crate) position: [f32; 3],
    pub(crate) health: u16,
    pub(crate) target: Option<ActorId>,
    pub(crate) name: String,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct PlainBag {
    pub(crate) lists: [Vec<u16>; 2],
    pub(crate) map: BTreeMap<u16, u16>,
    pub(crate) set: BTreeSet<u16>,
    pub(crate) blob: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Actor {
    pub(crate) id: ActorId,
    pub(crate) born: u64,
    /// The map that it was spawned on.
    pub(crate) born_on: u32,
    pub(crate) is_destroyed: bool,
    /// It counts as destroyed, since a restore has gone back to before it was made.
    pub(crate) is_undone: bool,
    /// The map that it was torn off on.
    pub(crate) torn_on: Option<u32>,
    /// The last tick in which it replicates, once it is destroyed or torn off.
    pub(crate) last_tick: Option<u64>,
    /// The map that it was placed in.
    pub(crate) placed_in: Option<u32>,
    /// Whether it was placed in a level of that map.
    pub(crate) is_furniture: bool,
    /// The level that it is in, and the one that it was torn off in.
    pub(crate) level: Option<LevelId>,
    pub(crate) torn_in: Option<LevelId>,
    /// The script leaves these alone, but for travel.
    pub(crate) is_in_crowd: bool,
    /// Whether it is a player's controller or state.
    pub(crate) is_players: bool,
    pub(crate) is_kept: bool,

    pub(crate) owner: Option<Key>,
    pub(crate) instigator: Option<Key>,
    pub(crate) parent: Option<Key>,
    pub(crate) socket: Option<u16>,
    pub(crate) controller: Option<Key>,
    pub(crate) pawn: Option<Key>,
    /// Of a player's controller.
    pub(crate) player: Option<PlayerId>,

    pub(crate) scope: Scope,
    pub(crate) uses_owner: bool,
    pub(crate) is_hidden: bool,
    pub(crate) is_intangible: bool,
    pub(crate) cull_distance: Option<f64>,
    /// One bit for each group.
    pub(crate) groups: u8,
    pub(crate) field_groups: u8,
    pub(crate) is_autonomous: bool,
    pub(crate) has_physics: bool,
    pub(crate) custom: bool,
    pub(crate) switch: bool,
    pub(crate) chosen: BTreeSet<PlayerId>,

    pub(crate) body: Option<PlainBody>,
    pub(crate) bag: Option<PlainBag>,
    pub(crate) secrets: Option<[u16; Secrets::COUNT]>,
    pub(crate) items: Vec<(SubObjectRef, [u16; 2])>,
    pub(crate) patched: Patched,
    /// When each component was last removed.
    pub(crate) removed_at: [u64; fields::COMPONENTS.len()],

    pub(crate) is_edited: bool,
    pub(crate) history: History<Values>,
}

impl Actor {
    /// Whether it is alive and replicates.
    pub(crate) fn is_in_play(&self) -> bool {
        self.last_tick.is_none()
    }

    pub(crate) fn position(&self) -> Option<[f32; 3]> {
        self.body.as_ref().map(|body| body.position)
    }

    pub(super) fn is_in_range_of(&self, eye: [f32; 3]) -> bool {
        let apart = |at: [f32; 3]| (0..3).map(|axis| (at[axis] - eye[axis]).powi(2)).sum::<f32>();
        let reach = self.cull_distance.unwrap_or(CULL_DISTANCE);
        self.position().is_some_and(|at| f64::from(apart(at)) < reach * reach)
    }

    pub(crate) fn values(&self, all: &[Actor]) -> Values {
        let reference = |key: Option<Key>| fields::reference(key.map(|key| all[key].id));
        let mut values = [ABSENT; FIELDS.len()];
        values[LINKS].copy_from_slice(&[
            reference(self.owner),
            reference(self.instigator),
            reference(self.parent),
            digest(self.socket),
            self.is_hidden.into(),
            reference(self.controller),
            reference(self.pawn),
        ]);
        let items = self.items.iter();
        values[ITEMS] = digest(items.flat_map(|&(of, [a, b])| [of.id().get(), a.into(), b.into()]));
        if let Some(body) = &self.body {
            values[BODY].copy_from_slice(&[
                fields::point(body.position),
                body.health.into(),
                fields::reference(body.target),
                fields::digest_bytes(body.name.as_bytes()),
            ]);
        }
        if let Some(bag) = &self.bag {
            values[BAG].copy_from_slice(&[
                digest(bag.lists[0].iter().copied()),
                digest(bag.lists[1].iter().copied()),
                digest(bag.map.iter().flat_map(|(&key, &value)| [key, value])),
                digest(bag.set.iter().copied()),
                fields::digest_bytes(&bag.blob),
            ]);
        }
        if let Some(secrets) = self.secrets {
            values[SECRETS].copy_from_slice(&secrets.map(u64::from));
        }
        self.patched.write(&mut values);
        values
    }
}
