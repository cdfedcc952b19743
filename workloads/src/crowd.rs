//! The simulation behind the workloads. Published figures depend on every operation here, so a test
//! pins it by checksum.

use std::f32::consts::{PI, TAU};

const SIDE_METRES: f32 = 4000.0;
/// 6 m/s at 30 Hz.
const STRIDE_METRES: f32 = 0.2;
/// How many movers start in a hotspot beside the pawns.
const HOTSPOT_MOVERS: usize = 400;

/// A sample game.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workload {
    /// A large, sparse world.
    Royale,
    /// Royale, with the pawns and 400 more movers starting in one 200 m square.
    Hotspot,
    /// Everything moves, and everyone sees everything.
    Arena,
    /// Royale, with nothing moving.
    Idle,
    /// Royale, with the features that a real game uses.
    Mixed,
    /// Mixed, with interpolation, prediction, rewind, predicted rockets and a sight test.
    Shooter,
    /// A thousand players in one place, on the default budget.
    Crowd,
    /// Tumbling bodies that collide, for the bits of an update.
    Asteroids,
}

impl Workload {
    /// Each of them.
    pub const ALL: [Self; 8] = [
        Self::Royale,
        Self::Hotspot,
        Self::Arena,
        Self::Idle,
        Self::Mixed,
        Self::Shooter,
        Self::Crowd,
        Self::Asteroids,
    ];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Royale => "royale",
            Self::Hotspot => "hotspot",
            Self::Arena => "arena",
            Self::Idle => "idle",
            Self::Mixed => "mixed",
            Self::Shooter => "shooter",
            Self::Crowd => "crowd",
            Self::Asteroids => "asteroids",
        }
    }

    /// Its usual sizes.
    pub fn sizes(self) -> Sizes {
        let (clients, actors, movers) = match self {
            Self::Royale | Self::Hotspot | Self::Mixed | Self::Shooter => (100, 50_000, 5_000),
            Self::Idle => (100, 50_000, 0),
            Self::Arena => (64, 1_000, 1_000),
            Self::Crowd => (1_000, 1_000, 1_000),
            Self::Asteroids => (1, 250, 250),
        };
        Sizes { clients, actors, movers }
    }

    /// About how many actors one client holds.
    pub fn held_per_client(self, sizes: Sizes) -> usize {
        // A circle of 150 m covers this share of the map.
        let in_range = sizes.actors / 226;
        match self {
            Self::Arena | Self::Crowd | Self::Asteroids => sizes.actors,
            Self::Hotspot => in_range + sizes.clients + HOTSPOT_MOVERS,
            Self::Royale | Self::Idle | Self::Mixed | Self::Shooter => in_range,
        }
    }
}

/// How large a workload is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    /// The first this many actors are the clients' pawns.
    pub clients: usize,
    /// All actors.
    pub actors: usize,
    /// The first this many actors move in every tick.
    pub movers: usize,
}

/// One of a [`Crowd`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Figure {
    /// In metres.
    pub position: [f32; 3],
    /// In radians.
    pub yaw: f32,
    /// From 1 to 100.
    pub health: u16,
    /// 0 for a pawn, and otherwise from 1 to 7.
    pub kind: u8,
}

/// Figures that walk on gentle curves and get hurt. It knows nothing of the network.
#[derive(Debug)]
pub struct Crowd {
    pub(crate) sizes: Sizes,
    pub(crate) figures: Vec<Figure>,
    /// The figures whose health changed in the last step.
    pub(crate) hurt: Vec<usize>,
    turns: Vec<f32>,
    random: SplitMix64,
}

impl Crowd {
    /// The crowd that a workload starts with. Clients and movers past the actors are left out.
    pub fn new(workload: Workload, Sizes { clients, actors, movers }: Sizes, seed: u64) -> Self {
        let sizes = Sizes { clients: clients.min(actors), actors, movers: movers.min(actors) };
        let mut random = SplitMix64(seed);
        let figure = |index| {
            let (origin, side) = match workload {
                Workload::Hotspot if index < clients + HOTSPOT_MOVERS => (1900.0, 200.0),
                Workload::Crowd => (1965.0, 70.0),
                _ => (0.0, SIDE_METRES),
            };
            Figure {
                position: [origin + random.unit() * side, origin + random.unit() * side, 0.0],
                yaw: random.unit() * TAU,
                health: 100,
                kind: if index < clients { 0 } else { 1 + random.below(7) as u8 },
            }
        };
        let figures = (0..actors).map(figure).collect();
        let turn = |_| (0.005 + random.unit() * 0.015) * [1.0, -1.0][random.below(2)];
        let turns = (0..sizes.movers).map(turn).collect();
        Self { sizes, figures, hurt: Vec::new(), turns, random }
    }

    /// Every figure.
    pub fn figures(&self) -> &[Figure] {
        &self.figures
    }

    /// Moves the movers, and hurts one figure in 500 unless there are no movers.
    pub fn step(&mut self) {
        for (figure, turn) in self.figures.iter_mut().zip(&self.turns) {
            figure.walk(*turn);
        }
        self.hurt.clear();
        let injuries = if self.sizes.movers > 0 { self.sizes.actors / 500 } else { 0 };
        for _ in 0..injuries {
            let index = self.random.below(self.sizes.actors);
            let health = &mut self.figures[index].health;
            *health = if *health > 10 { *health - 1 - self.random.below(10) as u16 } else { 100 };
            self.hurt.push(index);
        }
    }

    /// The figures that the last step changed. One may come twice.
    pub(crate) fn changed(&self) -> impl Iterator<Item = usize> {
        (0..self.sizes.movers).chain(self.hurt.iter().copied())
    }
}

impl Figure {
    /// Takes a stride, or bounces off the edge of the map.
    pub(crate) fn walk(&mut self, turn: f32) {
        let (sin, cos) = self.yaw.sin_cos();
        let x = self.position[0] + cos * STRIDE_METRES;
        let y = self.position[1] + sin * STRIDE_METRES;
        if (0.0..SIDE_METRES).contains(&x) {
            self.position[0] = x;
        } else {
            self.yaw = PI - self.yaw;
        }
        if (0.0..SIDE_METRES).contains(&y) {
            self.position[1] = y;
        } else {
            self.yaw = -self.yaw;
        }
        self.yaw = (self.yaw + turn).rem_euclid(TAU);
    }
}

/// Written out, so that no release of another crate can change a workload.
#[derive(Debug)]
pub(crate) struct SplitMix64(pub(crate) u64);

impl SplitMix64 {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        z ^ (z >> 31)
    }

    fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound as u64) as usize
    }

    pub(crate) fn unit(&mut self) -> f32 {
        (self.next() >> 40) as f32 / (1u32 << 24) as f32
    }
}
