//! An actor's components, as text for the page.

use crate::label::{ActorLink, shown_name};

use repnet::ActorId;
use repnet::reflect::{ActorData, ComponentData, Dynamic};
use serde::{Serialize, Serializer};

/// A component of sub-objects has a field for each of them.
const MOST_FIELDS: usize = 200;
const VALUE_CHARS: usize = 2000;

/// The values become text only as this is serialized, which is on the web server's thread.
pub(crate) struct Components {
    data: ActorData,
    /// The actors that its fields refer to.
    targets: Vec<(ActorId, ActorLink)>,
}

#[derive(Serialize)]
struct Component<'a> {
    name: &'a str,
    fields: Vec<(&'a str, String, Option<&'a ActorLink>)>,
    unlisted: usize,
    is_lent: bool,
}

impl Components {
    pub(crate) fn new(data: ActorData, link: impl Fn(ActorId) -> ActorLink) -> Self {
        let fields = games_own(&data).flat_map(|of| of.fields().take(MOST_FIELDS));
        let targets = fields.filter_map(|(_, value)| target(value));
        Self { targets: targets.map(|actor| (actor, link(actor))).collect(), data }
    }

    /// An actor has the library's `Loan<T>` for as long as its `T` is lent, in a replay too.
    fn is_lent(&self, component: &ComponentData) -> bool {
        let loan = format!("repnet::Loan<{}>", component.name());
        self.data.components().iter().any(|other| other.name() == loan)
    }

    fn link(&self, value: &Dynamic) -> Option<&ActorLink> {
        let actor = target(value)?;
        self.targets.iter().find(|of| of.0 == actor).map(|of| &of.1)
    }
}

impl Serialize for Components {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(games_own(&self.data).map(|of| {
            let listed = of.fields().take(MOST_FIELDS);
            Component {
                name: of.name(),
                fields: listed.map(|(name, value)| (name, text(value), self.link(value))).collect(),
                unlisted: of.fields().len().saturating_sub(MOST_FIELDS),
                is_lent: self.is_lent(of),
            }
        }))
    }
}

/// What a player state calls its player, if it has a text field `name`.
pub(crate) fn name_field(state: &ActorData) -> Option<String> {
    games_own(state).flat_map(ComponentData::fields).find_map(|field| match field {
        ("name", Dynamic::Text(name)) => shown_name(name),
        _ => None,
    })
}

/// The page shows the library's own components as owners, roles and players.
fn games_own(actor: &ActorData) -> impl Iterator<Item = &ComponentData> {
    actor.components().iter().filter(|component| !component.is_builtin())
}

fn target(value: &Dynamic) -> Option<ActorId> {
    match value {
        Dynamic::Actor(actor) => Some(*actor).filter(|&actor| actor != ActorId::default()),
        Dynamic::Option(inner) => target(inner.as_deref()?),
        _ => None,
    }
}

fn text(value: &Dynamic) -> String {
    let whole = value.to_string();
    match whole.char_indices().nth(VALUE_CHARS) {
        Some((end, _)) => format!("{}…", &whole[..end]),
        None => whole,
    }
}
