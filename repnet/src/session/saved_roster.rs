//! What a save holds of the roster.

use super::levels::Ask;
use super::map::Map;
use crate::secret::SecretHash;
use crate::{Level, LevelId, SeatId};
use repnet_netcore::PlayerId;

#[derive(Debug)]
pub(crate) struct SavedRoster {
    pub(crate) map: Map,
    pub(crate) levels: Vec<Level>,
    pub(crate) parties: Vec<SavedParty>,
}

#[derive(Debug)]
pub(crate) struct SavedParty {
    /// Whether its players sat at the authority's own machine.
    pub(crate) is_local: bool,
    pub(crate) secret: Option<SecretHash>,
    pub(crate) revision: Option<u32>,
    pub(crate) asks: Vec<Ask>,
    pub(crate) players: Vec<SavedPlayer>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct SavedPlayer {
    pub(crate) id: PlayerId,
    pub(crate) seat: SeatId,
    pub(crate) user_id: Option<u64>,
    /// False while it is still to follow a travel.
    pub(crate) is_on_map: bool,
    /// Whether the game had yet to poll its leave event.
    pub(crate) is_leaving: bool,
}

/// The map and the levels that the game has yet to finish loading, in any run of the server.
#[derive(Debug, Default)]
pub(crate) struct Unfinished {
    pub(crate) map: bool,
    pub(crate) levels: Vec<LevelId>,
}
