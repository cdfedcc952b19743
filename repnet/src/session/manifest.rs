use crate::Value;
use crate::hash::stable_hash;
use repnet_reppropagate::Registry;
use repnet_rpc::{CallTable, Declaration, Target};
use std::collections::BTreeMap;

const GAME: &str = "the game";
const VERSION: &str = "the game's version";
/// A mismatch names this many differences, and counts the rest.
const NAMED_DIFFERENCES: usize = 8;

/// A protocol in words: the name of each part, and a description that differs whenever its
/// encoding does.
#[derive(Clone, Debug, PartialEq, Value)]
pub(crate) struct Manifest(BTreeMap<String, String>);

impl Manifest {
    pub(crate) fn new<W>(
        game: &str,
        version: &str,
        registry: &Registry,
        calls: &CallTable<W>,
        other_parts: &[(String, String)],
    ) -> Self {
        let mut parts = BTreeMap::from_iter(other_parts.iter().cloned());
        parts.insert(GAME.into(), format!("\"{game}\""));
        parts.insert(VERSION.into(), format!("\"{version}\""));
        for id in registry.ids() {
            let (component, fields) = (registry.name(id), registry.fields(id));
            let names: Vec<_> = fields.iter().map(|field| field.name()).collect();
            parts.insert(format!("component `{component}`"), format!("{{{}}}", names.join(", ")));
            for field in fields {
                let described = format!("{} sent {}", field.schema(), field.condition());
                parts.insert(format!("field `{component}.{}`", field.name()), described);
            }
        }
        for (declaration, schema) in calls.declarations() {
            let mut described = describe(declaration, schema);
            if let Some(reply) = calls.reply_schema(declaration.name) {
                described += &format!(" with the reply {reply}");
            }
            parts.insert(format!("call `{}`", declaration.name), described);
        }
        Self(parts)
    }

    pub(crate) fn digest(&self) -> u64 {
        let texts = self.0.iter().flat_map(|(name, described)| [name, described]);
        stable_hash(texts.flat_map(|text| text.bytes().chain([0xff])))
    }

    /// What differs between this, a client's manifest, and the server's.
    pub(crate) fn differences(&self, server: &Manifest) -> String {
        let only_on_server = server.0.keys().filter(|name| !self.0.contains_key(*name));
        let mut differences: Vec<_> = (self.0.keys().chain(only_on_server))
            .filter_map(|name| match (self.0.get(name), server.0.get(name)) {
                (Some(ours), Some(theirs)) if ours == theirs => None,
                (Some(ours), Some(theirs)) => {
                    Some(format!("{name} is {ours} on the client and {theirs} on the server"))
                }
                (Some(_), None) => Some(format!("{name} is only on the client")),
                (None, _) => Some(format!("{name} is only on the server")),
            })
            .collect();
        differences.sort_by_key(|difference| !difference.starts_with(GAME));
        if let Some(more @ 1..) = differences.len().checked_sub(NAMED_DIFFERENCES) {
            differences.truncate(NAMED_DIFFERENCES);
            differences.push(format!("and {more} more"));
        }
        differences.join("; ")
    }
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
