//! Where every actor is, and the form in which the page gets that.

use foldhash::HashMap;
use repnet::{ActorId, HeldActor, Location};
use serde::Serialize;
use std::sync::Arc;

#[derive(Default)]
pub(crate) struct Scene {
    pub(crate) tick: u64,
    pub(crate) viewers: Vec<Viewer>,
    /// The default cull distance.
    pub(crate) reach: Option<f64>,
    pub(crate) kinds: Vec<String>,
    kind_numbers: HashMap<String, usize>,
    last_kind: usize,
    pub(crate) dots: Vec<Dot>,
    /// Only of the components that a search has asked about.
    pub(crate) holders: Vec<Holders>,
}

/// The actors that have one component.
pub(crate) struct Holders {
    pub(crate) component: String,
    /// Their places among the scene's dots.
    pub(crate) dots: Vec<usize>,
}

#[derive(Serialize)]
pub(crate) struct Viewer {
    pub(crate) player: u64,
    pub(crate) at: [f64; 3],
}

pub(crate) struct Dot {
    pub(crate) actor: ActorId,
    /// NaN for an actor that is nowhere.
    pub(crate) at: [f64; 3],
    pub(crate) kind: u16,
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
    Only {
        held: Vec<HeldActor>,
        predicted: Vec<ActorId>,
    },
}

/// The page has the same numbers.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Standing {
    NotRelevant,
    Held,
    Lingering,
    Waiting,
    WaitingForTie,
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
    predicted: Vec<String>,
}

impl Holders {
    pub(crate) fn of(component: &str) -> Self {
        Self { component: component.into(), dots: Vec::new() }
    }
}

impl Holding {
    /// Tells how each actor stands, if a player is chosen.
    pub(crate) fn standings(&self) -> impl Fn(ActorId) -> Option<Standing> {
        let (held, of_the_rest) = match self {
            Self::Unknown => (&[][..], None),
            Self::Everything => (&[][..], Some(Standing::Held)),
            Self::Only { held, .. } => (&held[..], Some(Standing::NotRelevant)),
        };
        let held: HashMap<_, _> = held.iter().map(|of| (of.actor, Standing::of(of))).collect();
        move |actor| held.get(&actor).copied().or(of_the_rest)
    }

    pub(crate) fn predicted(&self) -> &[ActorId] {
        match self {
            Self::Only { predicted, .. } => predicted,
            Self::Unknown | Self::Everything => &[],
        }
    }
}

impl Standing {
    pub(crate) fn of(held: &HeldActor) -> Self {
        match held {
            HeldActor { is_lingering: true, .. } => Self::Lingering,
            HeldActor { waits_for_tie: true, .. } => Self::WaitingForTie,
            HeldActor { waited_ticks: 0, .. } => Self::Held,
            _ => Self::Waiting,
        }
    }

    pub(crate) fn is_waiting(self) -> bool {
        matches!(self, Self::Waiting | Self::WaitingForTie)
    }
}

impl Scene {
    /// Empties it, and keeps its memory.
    pub(crate) fn restart(&mut self, actors: usize) {
        self.viewers.clear();
        self.holders.clear();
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

    /// Notes which of the components that are looked for the last actor has. `has` is given the
    /// place of each among the holders, and its name.
    #[inline]
    pub(crate) fn note_components(&mut self, has: impl Fn(usize, &str) -> bool) {
        for (place, holders) in self.holders.iter_mut().enumerate() {
            if has(place, &holders.component) {
                holders.dots.extend(self.dots.len().checked_sub(1));
            }
        }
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
        let header = Header {
            tick: *tick,
            count,
            origin,
            kinds,
            viewers,
            reach: *reach,
            has_standings: !matches!(self.holding, Holding::Unknown),
            predicted: self.holding.predicted().iter().map(|of| of.to_bits().to_string()).collect(),
        };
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
        let standing = self.holding.standings();
        bytes.extend(dots.iter().map(|dot| standing(dot.actor).unwrap_or(Standing::Held) as u8));
        Ok(bytes)
    }
}
