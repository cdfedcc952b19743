use repnet_netcore::PlayerId;
use repnet_relevancy::LevelId;
use std::sync::Arc;

/// One load of a level. Cloning is cheap.
#[doc(alias = "ULevelStreaming")]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Level {
    pub(crate) id: LevelId,
    pub(crate) name: Arc<str>,
}

impl Level {
    /// What the server calls this load. It is the same on every machine, and is not used again.
    pub fn id(&self) -> LevelId {
        self.id
    }

    /// The level. On a client this may be the server's word: check it before using it as a path.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// See [`Event::PlayerLoadedLevel`](crate::Event::PlayerLoadedLevel) and
/// [`Event::PlayerUnloadedLevel`](crate::Event::PlayerUnloadedLevel).
#[derive(Clone, Debug)]
pub struct PlayerLevel {
    pub(crate) player: PlayerId,
    pub(crate) level: Level,
}

impl PlayerLevel {
    /// The player.
    pub fn player(&self) -> PlayerId {
        self.player
    }

    /// The level.
    pub fn level(&self) -> &Level {
        &self.level
    }
}
