use crate::{Error, Value};
use repnet_netcore::ActorId;

/// A client can make a server keep `Limits::levels` names of this length.
const NAME_BYTES: usize = 256;

/// What a client says of a level.
#[derive(Clone, Debug, Value)]
pub(crate) enum LevelReport {
    Want {
        name: String,
        /// The load that it was offered on a link which is lost.
        holding: Option<u64>,
    },
    /// It has placed the actors of the load that it was offered.
    Have {
        name: String,
    },
    Drop {
        name: String,
    },
}

/// What a server says of a level.
#[derive(Clone, Debug, Value)]
pub(crate) enum LevelNotice {
    Offer {
        name: String,
        level: u64,
    },
    /// The interest is over, and each removal that it led to has arrived.
    Released {
        name: String,
    },
    /// Asks are said again on each link, and their numbers tell which a client has heard.
    Ask {
        name: String,
        number: u64,
        is_wanted: bool,
    },
    /// Placed actors of a level that no longer exist.
    Destroyed {
        level: u64,
        actors: Vec<ActorId>,
    },
    /// An actor that was put in a level at run time has been torn off there. Nothing else tells a
    /// client that its copy goes with the level.
    TornOff {
        level: u64,
        actor: ActorId,
    },
}

pub(super) fn check_name(name: &str) -> Result<(), Error> {
    Error::unless_within("the length of the level's name in bytes", name.len(), NAME_BYTES)
}
