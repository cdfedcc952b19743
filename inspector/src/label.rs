//! How the page names actors and players.

use repnet::ActorId;
use serde::Serialize;

const NAME_CHARS: usize = 64;

#[derive(Serialize)]
pub(crate) struct ActorLink {
    /// Text, since a script's numbers have only 53 bits.
    id: String,
    label: String,
    /// `None` if there is no such actor now.
    kind: Option<String>,
}

impl ActorLink {
    pub(crate) fn new(actor: ActorId, kind: Option<&str>) -> Self {
        let (id, label) = (actor.to_bits().to_string(), actor.to_string());
        Self { id, label, kind: kind.map(Into::into) }
    }
}

/// As much of a player's name as the page shows, unless it is blank.
pub(crate) fn shown_name(name: &str) -> Option<String> {
    (!name.trim().is_empty()).then(|| name.chars().take(NAME_CHARS).collect())
}
