use crate::Value;
use crate::hash::stable_hash;
use repnet_netcore::sorted;
use repnet_reppropagate::{Encoding, Registry};
use repnet_rpc::{CallTable, Declaration, Target};
use std::collections::BTreeMap;

const GAME: &str = "the game";
const VERSION: &str = "the game's version";
/// A mismatch names this many differences, and counts the rest.
const NAMED_DIFFERENCES: usize = 8;

/// A protocol in words: the name of each part, and a description that differs whenever its
/// encoding does.
#[derive(Clone, Debug, Default, PartialEq, Value)]
pub(crate) struct Manifest(BTreeMap<String, String>);

impl Manifest {
    /// Leaves out what came after `revision`.
    pub(crate) fn new<W>(
        (game, version): (&str, &str),
        revision: u32,
        registry: &Registry,
        calls: &CallTable<W>,
        other_parts: impl IntoIterator<Item = (String, String)>,
    ) -> Self {
        let mut parts = BTreeMap::new();
        parts.extend(other_parts);
        parts.insert(GAME.into(), format!("\"{game}\""));
        parts.insert(VERSION.into(), format!("\"{version}\""));
        if registry.encoding() == Encoding::Fast {
            parts.insert("the encoding".into(), "fast".into());
        }
        for id in registry.ids().filter(|&id| registry.since(id) <= revision) {
            let component = registry.name(id);
            let fields = registry.fields(id).iter().filter(|field| field.since() <= revision);
            let names = Vec::from_iter(fields.clone().map(|field| field.name())).join(", ");
            let described = dated(format!("{{{names}}}"), registry.since(id));
            parts.insert(format!("component `{component}`"), described);
            for field in fields {
                let described = format!("{} sent {}", field.schema(), field.condition());
                parts.insert(format!("field `{component}.{}`", field.name()), described);
            }
        }
        for (declaration, schema) in calls.declarations().filter(|(call, _)| call.since <= revision)
        {
            let mut described = describe(declaration, schema);
            if let Some(reply) = calls.reply_schema(declaration.name) {
                described += &format!(" with the reply {reply}");
            }
            parts.insert(
                format!("call `{}`", declaration.name),
                dated(described, declaration.since),
            );
        }
        Self(parts)
    }

    /// Each name and its description.
    pub(super) fn parts(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }

    /// Returns whether the name is new.
    pub(super) fn add(&mut self, name: &str, described: &str) -> bool {
        self.0.insert(name.into(), described.into()).is_none()
    }

    /// The parts that an earlier revision lacks or describes otherwise. None is ever taken away.
    pub(super) fn changes_since(&self, before: &Self) -> Self {
        let mut changes = Self::default();
        for (name, described) in self.parts().filter(|&(name, it)| before.0.get(name) != Some(it)) {
            changes.add(name, described);
        }
        changes
    }

    pub(super) fn apply(&mut self, changes: &Self) {
        self.0.extend(changes.0.clone());
    }

    pub(crate) fn digest(&self) -> u64 {
        let texts = self.0.iter().flat_map(|(name, described)| [name, described]);
        stable_hash(texts.flat_map(|text| text.bytes().chain([0xff])))
    }

    /// What differs between this manifest, which is `here`, and one that is `there`.
    pub(super) fn differences(&self, other: &Self, [here, there]: [&str; 2]) -> String {
        let only_there = other.0.keys().filter(|name| !self.0.contains_key(*name));
        let mut differences: Vec<_> = (self.0.keys().chain(only_there))
            .filter_map(|name| match (self.0.get(name), other.0.get(name)) {
                (Some(ours), Some(theirs)) if ours == theirs => None,
                (Some(ours), Some(theirs)) => {
                    Some(format!("{name} is {ours} {here} and {theirs} {there}"))
                }
                (Some(_), None) => Some(format!("{name} is only {here}")),
                (None, _) => Some(format!("{name} is only {there}")),
            })
            .collect();
        sorted::sort_by_key(&mut differences, |difference| !difference.starts_with(GAME));
        if let Some(more @ 1..) = differences.len().checked_sub(NAMED_DIFFERENCES) {
            differences.truncate(NAMED_DIFFERENCES);
            differences.push(format!("and {more} more"));
        }
        differences.join("; ")
    }
}

/// Components and calls are numbered by revision first, so the ends must agree on that too.
fn dated(described: String, since: u32) -> String {
    if since == 0 { described } else { format!("{described}, since {since}") }
}

fn describe(declaration: &Declaration, arguments: impl std::fmt::Display) -> String {
    let Declaration { target, reliable, lane, .. } = declaration;
    let delivery = match (reliable, lane.is_empty()) {
        (false, _) => "unreliable".into(),
        (true, true) => "reliable".into(),
        (true, false) => format!("reliable in lane \"{lane}\""),
    };
    let target = match target {
        Target::Server => "server",
        Target::Client => "client",
        Target::Multicast => "multicast",
        _ => "local",
    };
    format!("{arguments} ({target}, {delivery})")
}
