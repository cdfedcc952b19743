//! The plugin, as games use it.

mod calls;
mod components;
mod entities;
mod misuse;
mod sessions;
mod settings;
mod support;
mod time;
mod transports;
