use crate::limits::TEXT_BYTES;
use crate::{Error, Value};
use repnet_netcore::{ActorId, Issuer};
use repnet_relevancy::LevelId;

/// Counts the maps that a server has had from 1, so that a second visit to one is another map.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Value)]
pub(crate) struct MapSerial(pub(crate) u32);

impl MapSerial {
    pub(crate) fn next(self) -> Self {
        Self(self.0.wrapping_add(1))
    }

    /// The id of the actor that is placed under `name` in this map, or in a level of it.
    pub(crate) fn placed_id_in(self, level: Option<LevelId>, name: &str) -> ActorId {
        match level {
            Some(level) => ActorId::placed_in_level(Issuer::FIRST, level.get(), name),
            None => ActorId::placed_in_map(Issuer::FIRST, self.0, name),
        }
    }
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
