//! How the page names actors and players.

use repnet::__private::netcore::{ActorIndex, Issuer};
use repnet::{ActorId, PlayerId, Tick};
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

/// Reads an id as it is displayed, such as `actor 12v1`, where the first word can be left out; or as
/// the number that its bits make.
pub(crate) fn parse_actor(text: &str) -> Option<ActorId> {
    if let Ok(bits) = text.parse() {
        return Some(ActorId::from_bits(bits));
    }
    let short = text.strip_prefix("actor ").unwrap_or(text);
    let spawned = |slot: &str, issuer| {
        let (row, generation) = slot.split_once('v')?;
        let (row, generation) = (ActorIndex::new(row.parse().ok()?), generation.parse().ok()?);
        ActorId::spawned_by(issuer, row, generation)
    };
    let after = |first: ActorId, hex| {
        first.to_bits().checked_add(u64::from_str_radix(hex, 16).ok()?).map(ActorId::from_bits)
    };
    let actor = match *Vec::from_iter(short.split(' ')) {
        [slot] => spawned(slot, Issuer::FIRST),
        [slot, "of", "issuer", issuer] => spawned(slot, Issuer::new(issuer.parse().ok()?)?),
        ["placed", "actor", hex] => after(ActorId::placed(0), hex),
        ["predicted", "actor", hex] => {
            after(ActorId::predicted(PlayerId::new(0), Tick::new(0), 0), hex)
        }
        ["local", "actor", serial] => serial.parse().ok().map(ActorId::local),
        _ => None,
    };
    // A number that is too large for its range would name another actor.
    actor.filter(|actor| actor.to_string().ends_with(short))
}

/// A Rust type without the modules in its name, such as `BadNetwork<UdpTransport>`.
pub(crate) fn short_type_name(name: &str) -> String {
    let paths = name.split_inclusive(['<', '>', ',', ' ']);
    paths.filter_map(|path| path.rsplit("::").next()).collect()
}
