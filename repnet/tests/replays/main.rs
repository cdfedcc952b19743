//! Reflection, recording and playback.

mod bad_files;
mod clients;
mod conditions;
mod controls;
mod evolution;
mod exactness;
mod foreign_types;
mod kill_cam;
mod late_polls;
mod maps;
mod recording;
mod reflection;
mod script;
#[cfg(feature = "serde")]
mod serde_types;
mod sessions;
mod support;
mod version_1;
mod zoo;
