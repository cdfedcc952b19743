use crate::limits::TEXT_BYTES;
use crate::{Error, Value};
use repnet_netcore::{ActorId, Issuer};
use repnet_relevancy::LevelId;

/// Counts the maps that a server has had from 1, so that a second visit to one is another map. Its
/// high half is the issuer, as is that of a level's id and a player's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Value)]
pub(crate) struct MapSerial(pub(crate) u64);

impl MapSerial {
    pub(crate) fn next(self, issuer: Issuer) -> Self {
        let last = if issuer_of(self.0) == issuer { self.0 as u32 } else { 0 };
        Self(serial_zero(issuer) | u64::from(last.wrapping_add(1)))
    }

    /// The id of the actor that is placed under `name` in this map, or in a level of it.
    pub(crate) fn placed_id_in(self, level: Option<LevelId>, name: &str) -> ActorId {
        match level.map(LevelId::get) {
            Some(level) => ActorId::placed_in_level(issuer_of(level), level as u32, name),
            None => ActorId::placed_in_map(issuer_of(self.0), self.0 as u32, name),
        }
    }
}

/// Who gave out the serial of a map, or the id of a level or a player.
pub(crate) fn issuer_of(serial: u64) -> Issuer {
    Issuer::new((serial >> u32::BITS) as u32).unwrap_or(Issuer::MAX)
}

/// What comes before an issuer's first such number.
pub(super) fn serial_zero(issuer: Issuer) -> u64 {
    u64::from(issuer.get()) << u32::BITS
}

/// One visit to a map. The default is that of a client which has not been told of any.
#[derive(Clone, Debug, Default, PartialEq, Value)]
pub(crate) struct Map {
    pub(crate) serial: MapSerial,
    /// With none, there is nothing to load.
    pub(crate) name: Option<String>,
}

impl Map {
    pub(crate) fn check_name(name: &str) -> Result<(), Error> {
        Error::unless_within("the length of the map's name in bytes", name.len(), TEXT_BYTES)
    }
}
