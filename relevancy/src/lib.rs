#![doc = include_str!("../README.md")]

mod actor;
mod agenda;
mod config;
mod connection;
mod error;
mod explain;
mod forest;
mod grid;
mod holders;
mod levels;
mod members;
mod player;
mod relevancy;
mod rules;
mod scene;
mod seat;
mod standing;
mod update;
mod view;
mod viewer;
mod warning;
mod weigher;

pub use actor::{Group, Scope};
pub use config::RelevancyConfig;
pub use error::RelevancyError;
pub use explain::Explanation;
pub use levels::LevelId;
pub use relevancy::Relevancy;
pub use repnet_netcore::{ActorIndex, ConnectionSlot, Location, PlayerId, Tick};
pub use rules::{Rule, Ruling};
pub use standing::Status;
pub use update::UpdatePart;
pub use view::{ViewFactors, ViewFacts};
pub use viewer::{Sight, Viewer};
pub use warning::Warning;
pub use weigher::Weigher;

// A fixed hasher, so that the same calls give the same order of results in every run.
type Map<K, V> = std::collections::HashMap<K, V, foldhash::fast::FixedState>;
type Set<K> = std::collections::HashSet<K, foldhash::fast::FixedState>;
