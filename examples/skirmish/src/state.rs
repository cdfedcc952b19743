//! What the server holds and clients receive.

use repnet::prelude::*;

/// A place on the map, in metres.
pub type Point = [f32; 2];

/// In metres.
pub fn distance([ax, ay]: Point, [bx, by]: Point) -> f32 {
    (ax - bx).hypot(ay - by)
}

/// One of the two sides.
#[derive(Value, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Team {
    /// Starts in the west.
    #[default]
    Red,
    /// Starts in the east.
    Blue,
}

/// The state of the match. Every client has it, and it carries over to the next map.
#[derive(Replicate, Debug, Default)]
pub struct Score {
    /// On this map.
    pub kills: NetMap<Team, u32>,
    /// Since the server started.
    pub maps_won: NetMap<Team, u32>,
}

/// How far a player sees, for its screen to show. It is on the same actor as the [`Score`].
#[derive(Replicate, Debug, Default)]
pub struct Horizon {
    /// The server's cull distance.
    pub metres: f32,
}

/// What everyone knows about a player. It is on the player state.
#[derive(Replicate, Clone, Debug, Default)]
pub struct Profile {
    /// What it logged in with.
    pub name: String,
    /// Its side.
    #[net(notify = Always)]
    pub team: Team,
}

/// Something to carry.
#[derive(Value, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    /// Restores all health.
    #[default]
    Medkit,
    /// Refills the rifle.
    Magazine,
}

impl Item {
    /// What the shop asks for one, in coins.
    pub fn price(self) -> u32 {
        match self {
            Self::Medkit => 10,
            Self::Magazine => 5,
        }
    }
}

/// What a player carries. It is on the player state, so it outlasts both death and travel, and a
/// trade that is under way does not hold up the soldier.
#[derive(Replicate, Debug, Default)]
pub struct Inventory {
    /// How many of each, never 0.
    pub items: NetMap<Item, u32>,
    /// Only its player knows.
    #[net(when = OwnerOnly)]
    pub coins: u32,
}

impl Inventory {
    /// A player's inventory, if it is on this machine.
    pub fn of(world: &World, player: PlayerId) -> Option<&Self> {
        world.player(player).ok()?.get()
    }

    /// The actor that a player's inventory is on.
    pub fn actor(world: &World, player: PlayerId) -> Result<ActorId, Error> {
        world.player(player)?.state().ok_or(Error::NoSuchPlayer(player))
    }

    /// How many it has.
    pub fn count(&self, item: Item) -> u32 {
        self.items.get(&item).copied().unwrap_or(0)
    }

    pub(crate) fn add(&mut self, item: Item) {
        *self.items.entry(item).or_default() += 1;
    }

    /// Returns whether there was one to take.
    pub(crate) fn take(&mut self, item: Item) -> bool {
        match self.count(item) {
            0 | 1 => self.items.remove(&item),
            count => self.items.insert(item, count - 1),
        }
        .is_some()
    }
}

/// A player's pawn. While it drives, it is attached to its jeep.
#[derive(Replicate, Clone, Debug, Default)]
pub struct Soldier {
    /// Where it is. Its own player predicts this, and the others interpolate it.
    #[net(location, step = 0.01, predict, interpolate)]
    pub position: Point,
    /// Its side.
    pub team: Team,
    /// It dies at 0.
    #[net(range = 0..=100, notify)]
    pub health: u8,
    /// The [`Rifle`] in its hands.
    pub rifle: Option<ActorId>,
}

impl Soldier {
    /// The health that it starts with.
    pub const FULL_HEALTH: u8 = 100;
    /// How near its centre a shot must land, in metres.
    pub const RADIUS: f32 = 1.0;
    /// How far away it can pick something up or board it, in metres.
    pub const REACH: f32 = 2.0;

    /// A player's soldier, if it is on this machine.
    pub fn of(world: &World, player: PlayerId) -> Option<(ActorId, &Self)> {
        let pawn = world.player(player).ok()?.pawn()?;
        Some((pawn, world.get(pawn).ok()?))
    }
}

/// A weapon. The soldier who holds it owns it.
#[derive(Replicate, Debug, Default)]
pub struct Rifle {
    /// Where it lies while nobody holds it.
    #[net(location, step = 0.01)]
    pub position: Point,
    /// Only its holder knows.
    #[net(when = OwnerOnly)]
    pub rounds: u8,
    #[net(skip)]
    pub(crate) ready_at: Tick,
}

impl Rifle {
    /// The rounds in a magazine.
    pub const FULL: u8 = 12;
    /// How far it shoots, in metres.
    pub const RANGE: f32 = 25.0;
}

/// A vehicle with one seat. Its driver owns it, and predicts it.
#[derive(Replicate, Clone, Debug, Default)]
pub struct Jeep {
    /// Where it is.
    #[net(location, step = 0.01, predict, interpolate)]
    pub position: Point,
}

/// It sells every [`Item`], and never runs out.
#[derive(Replicate, Debug, Default)]
pub struct Shop {
    /// Where it stands.
    #[net(location, step = 0.01)]
    pub position: Point,
}

/// An item on the ground.
#[derive(Replicate, Debug, Default)]
pub struct Supply {
    /// Where it lies.
    #[net(location, step = 0.01)]
    pub position: Point,
    /// What it is.
    pub item: Item,
}
