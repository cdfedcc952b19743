//! Where every actor is, and the form in which the page gets that.

use crate::label::ActorLink;

use foldhash::HashMap;
use repnet::{ActorId, HeldActor, Location};
use serde::Serialize;
use std::fmt::Write;
use std::sync::Arc;

/// How many actors a search lists.
const MOST_FOUND: usize = 100;

#[derive(Default)]
pub(crate) struct Scene {
    pub(crate) tick: u64,
    pub(crate) viewers: Vec<Viewer>,
    /// The default cull distance.
    pub(crate) reach: Option<f64>,
    kinds: Vec<String>,
    kind_numbers: HashMap<String, usize>,
    last_kind: usize,
    dots: Vec<Dot>,
}

#[derive(Serialize)]
pub(crate) struct Viewer {
    pub(crate) player: u64,
    pub(crate) at: [f64; 3],
}

struct Dot {
    actor: ActorId,
    /// NaN for an actor that is nowhere.
    at: [f64; 3],
    kind: u16,
}

/// A scene as one player has it.
pub(crate) struct Map {
    pub(crate) scene: Arc<Scene>,
    pub(crate) holding: Holding,
}

pub(crate) enum Holding {
    /// No player is chosen.
    Unknown,
    Everything,
    Only(Vec<HeldActor>),
}

/// The page has the same numbers.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Standing {
    NotRelevant,
    Held,
    Lingering,
    Waiting,
}

#[derive(Serialize)]
struct Header<'a> {
    tick: u64,
    count: usize,
    origin: [f64; 3],
    kinds: &'a [String],
    viewers: &'a [Viewer],
    reach: Option<f64>,
    has_standings: bool,
}

#[derive(Serialize)]
pub(crate) struct Found {
    count: usize,
    first: Vec<ActorLink>,
}

impl Standing {
    pub(crate) fn of(held: &HeldActor) -> Self {
        match (held.is_lingering, held.waited_ticks) {
            (true, _) => Self::Lingering,
            (false, 0) => Self::Held,
            (false, _) => Self::Waiting,
        }
    }
}

impl Scene {
    /// Empties it, and keeps its memory.
    pub(crate) fn restart(&mut self, actors: usize) {
        self.viewers.clear();
        self.dots.clear();
        self.dots.reserve(actors);
    }

    #[inline]
    pub(crate) fn push(&mut self, actor: ActorId, kind: &str, at: Option<Location>) {
        if self.kinds.get(self.last_kind).is_none_or(|last| last != kind) {
            self.last_kind = self.kind_numbers.get(kind).copied().unwrap_or_else(|| {
                self.kind_numbers.insert(kind.into(), self.kinds.len());
                self.kinds.push(kind.into());
                self.kinds.len() - 1
            });
        }
        let at = at.map_or([f64::NAN; 3], Location::to_array);
        self.dots.push(Dot { actor, at, kind: self.last_kind as u16 });
    }

    /// The actors whose label has each word of `text`, in either case.
    pub(crate) fn find(&self, text: &str) -> Found {
        let (text, mut label) = (text.to_ascii_lowercase(), String::new());
        let mut matches = self.dots.iter().filter(|dot| {
            label.clear();
            let _ = write!(label, "{} {}", dot.actor, self.kinds[usize::from(dot.kind)]);
            label.make_ascii_lowercase();
            text.split_whitespace().all(|word| label.contains(word))
        });
        let link = |dot: &Dot| ActorLink::new(dot.actor, Some(&self.kinds[usize::from(dot.kind)]));
        let first: Vec<_> = matches.by_ref().take(MOST_FOUND).map(link).collect();
        Found { count: first.len() + matches.count(), first }
    }

    /// A point among the actors. Offsets from it fit an `f32` where a map projection's would not.
    fn origin(&self) -> [f64; 3] {
        let placed = || self.dots.iter().filter(|dot| dot.at.iter().all(|of| of.is_finite()));
        let sample: Vec<_> = placed().step_by(self.dots.len() / 100 + 1).collect();
        [0, 1, 2].map(|axis| {
            let mut values: Vec<_> = sample.iter().map(|dot| dot.at[axis]).collect();
            values.sort_unstable_by(f64::total_cmp);
            values.get(values.len() / 2).copied().unwrap_or_default()
        })
    }
}

impl Map {
    /// The length of a JSON header as a `u64`, that header padded to eight bytes, and then arrays: ids
    /// as `u64`, each axis as `f32`, kinds as `u16` and standings as `u8`. All is little-endian.
    pub(crate) fn encode(&self) -> serde_json::Result<Vec<u8>> {
        let Scene { tick, viewers, reach, kinds, dots, .. } = &*self.scene;
        let (origin, count) = (self.scene.origin(), dots.len());
        let has_standings = !matches!(self.holding, Holding::Unknown);
        let header =
            Header { tick: *tick, count, origin, kinds, viewers, reach: *reach, has_standings };
        let mut header = serde_json::to_vec(&header)?;
        header.resize(header.len().next_multiple_of(8), b' ');

        let mut bytes = Vec::with_capacity(8 + header.len() + 23 * count);
        bytes.extend((header.len() as u64).to_le_bytes());
        bytes.extend(header);
        bytes.extend(dots.iter().flat_map(|dot| dot.actor.to_bits().to_le_bytes()));
        for (axis, origin) in origin.into_iter().enumerate() {
            bytes
                .extend(dots.iter().flat_map(|dot| ((dot.at[axis] - origin) as f32).to_le_bytes()));
        }
        bytes.extend(dots.iter().flat_map(|dot| dot.kind.to_le_bytes()));
        if let Holding::Only(held) = &self.holding {
            let held: HashMap<_, _> = held.iter().map(|of| (of.actor, Standing::of(of))).collect();
            let standing = |dot: &Dot| *held.get(&dot.actor).unwrap_or(&Standing::NotRelevant);
            bytes.extend(dots.iter().map(|dot| standing(dot) as u8));
        } else {
            bytes.resize(bytes.len() + count, Standing::Held as u8);
        }
        Ok(bytes)
    }
}
