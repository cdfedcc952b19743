use super::{Held, State};
use repnet::{ActorId, World};

/// An actor this near to its cull distance may be held or not, which allows for rounding.
const EDGE_METRES: f64 = 0.001;

/// Whether a client should hold an actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    Must,
    May,
    MustNot,
}

impl Sight {
    #[inline]
    pub(crate) fn within(radius: f64, viewer: [f64; 3], actor: [f64; 3]) -> Self {
        let [x, y, z] = [0, 1, 2].map(|axis| viewer[axis] - actor[axis]);
        match x * x + y * y + z * z {
            squared if squared >= (radius + EDGE_METRES).powi(2) => Self::MustNot,
            squared if squared >= (radius - EDGE_METRES).powi(2) => Self::May,
            _ => Self::Must,
        }
    }
}

/// What a game knows from its own data, without asking the server. It numbers its actors as rows.
pub trait Truth {
    fn rows(&self) -> usize;

    /// The row that a client's copy of this actor should match.
    fn row(&self, client: usize, actor: ActorId) -> Option<usize>;

    fn is_mover(&self, row: usize) -> bool;

    /// Reads what it keeps in the server's world, once that has been sent.
    fn observe(&mut self, _server: &World) {}

    /// Gives the state of each row that may have changed since the last report. `None` means that
    /// it is gone.
    fn report(&mut self, record: &mut dyn FnMut(usize, Option<State>));

    /// Lists the game's actors in a client's world.
    fn read(&self, world: &World, held: &mut Vec<Held>);

    /// A client's predictions are not in what is [read](Self::read). This counts those that it has wrong,
    /// with the world standing still.
    fn mispredicted(&self, _client: usize, _world: &World) -> usize {
        0
    }

    fn sight(&self, client: usize, row: usize) -> Sight;

    /// How many rows a client must hold, by brute force.
    fn count_in_sight(&self, client: usize) -> usize {
        (0..self.rows()).filter(|&row| self.sight(client, row) == Sight::Must).count()
    }

    /// Whether none of its actors ever ends.
    fn is_steady(&self) -> bool {
        true
    }

    /// Whether actors stay on a client for a while after they go out of range.
    fn lingers(&self) -> bool {
        false
    }

    /// In a game whose actors come and go, the rows that are there now. Such a game ends empty, so
    /// its clients must also keep up on the way.
    fn passers_by(&self) -> Option<&[usize]> {
        None
    }

    /// How many reliable calls came from a client. `None` if one came out of turn.
    fn shots_in_order(&self, _client: usize) -> Option<u32> {
        Some(0)
    }
}
