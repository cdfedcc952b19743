//! The map and its levels, the players, and the ties.

use super::stored::{Stored, stored_struct};
use crate::authority::{PlayerActors, ViewTarget};
use crate::replay::stored::{Cursor, Flaw};
use crate::session::{Ask, Map, SavedParty, SavedPlayer, SavedRoster, Unfinished};
use crate::{Group, Level, LevelId, Viewer};
use repnet_netcore::{ActorId, Location, PlayerId};

/// A player's actors, and what the game has set for what it sees.
#[derive(Debug)]
pub(in crate::save) struct PlayerRecord {
    pub(in crate::save) actors: PlayerActors,
    pub(in crate::save) viewers: Vec<Viewer>,
    pub(in crate::save) last_pawn_location: Option<Location>,
    pub(in crate::save) groups: Vec<Group>,
    pub(in crate::save) overrides: Vec<(ActorId, bool)>,
    pub(in crate::save) predicted: Vec<ActorId>,
    pub(in crate::save) prediction_distance: Option<f64>,
}

/// A step towards the lasting ties.
#[derive(Debug)]
pub(in crate::save) struct Tie {
    /// If not, it takes these actors out of the ties before it.
    pub(in crate::save) is_kept: bool,
    pub(in crate::save) actors: Vec<ActorId>,
}

/// How far loading had come.
#[derive(Debug, Default)]
pub(in crate::save) struct Loads {
    pub(in crate::save) unfinished: Unfinished,
    /// The levels that the game had been told each player has.
    pub(in crate::save) held: Vec<(PlayerId, LevelId)>,
}

stored_struct!(Loads { unfinished, held });
stored_struct!(Unfinished { map, levels });
stored_struct!(SavedRoster { map, levels, parties });
stored_struct!(Map { serial, name });
stored_struct!(Level { id, name });
stored_struct!(SavedParty { is_local, secret, revision, asks, players });
stored_struct!(Ask { name, number, is_wanted, holds_room });
stored_struct!(SavedPlayer { id, seat, user_id, is_on_map, is_leaving });
stored_struct!(PlayerRecord {
    actors,
    viewers,
    last_pawn_location,
    groups,
    overrides,
    predicted,
    prediction_distance
});
stored_struct!(PlayerActors { controller, state });
stored_struct!(Viewer { target, location, direction, is_spectator });
stored_struct!(Tie { is_kept, actors });

impl Stored for ViewTarget {
    fn put(&self, out: &mut Vec<u8>) {
        match self {
            Self::Pawn => out.push(0),
            Self::None => out.push(1),
            Self::Actor(actor) => {
                out.push(2);
                actor.put(out);
            }
        }
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, Flaw> {
        match input.byte()? {
            0 => Ok(Self::Pawn),
            1 => Ok(Self::None),
            2 => ActorId::take(input).map(Self::Actor),
            _ => Err(Flaw::Damage("a viewer has an unknown kind of target")),
        }
    }
}
