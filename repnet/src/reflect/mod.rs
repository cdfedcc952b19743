//! An actor's components and fields by name, for tools that do not know the game's types.
//!
//! ```
//! use repnet::prelude::*;
//! use repnet::reflect::Dynamic;
//!
//! #[derive(Replicate, Default)]
//! struct Door {
//!     #[net(step = 0.5)]
//!     height: f32,
//!     label: String,
//! }
//!
//! let protocol = Protocol::builder("doors").component::<Door>().build()?;
//! let mut server = Server::builder(&protocol).build()?;
//! let world = server.world_mut();
//! let door = world.spawn(Door { height: 2.1, label: "exit".into() })?.id();
//!
//! let door = world.reflect(door)?;
//! assert_eq!(door.field("Door", "height"), Some(&Dynamic::F32(2.0)));
//! assert_eq!(door.components()[0].to_string(), r#"Door { height: 2.0, label: "exit" }"#);
//! # Ok::<(), Error>(())
//! ```

mod data;
mod dynamic;
mod numbers;
mod read;
#[cfg(feature = "serde")]
mod serialize;
mod shape;
mod walk;
mod wire;

pub use data::{ActorData, ComponentData};
pub use dynamic::Dynamic;

pub(crate) use data::Assembly;
pub(crate) use numbers::{NumberKind, number_count};
pub(crate) use read::read_parts;
pub(crate) use shape::{ComponentShape, EntryPart, FieldShape, Form};
pub(crate) use walk::{Allowance, Input, Output, Scope, Unfit, copy_parts};
pub(crate) use wire::{NumberLayout, WireInput, WireOutput};
