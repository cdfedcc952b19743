//! Tests of the public API.

mod bursts;
mod chains;
mod connections;
mod creeping;
mod explanations;
mod extremes;
mod groups_and_overrides;
mod levels;
mod linger;
mod random_scripts;
mod rule_table;
mod stage;
mod steady_ticks;
mod weights;
