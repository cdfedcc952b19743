//! A type's encoding as data, for code that lacks the type.
//!
//! Every [`Value`](trait@super::Value) has a [`Schema`](super::Schema), which is a tree of [`Node`]s. The protocol
//! check compares its text, and reflection and replays follow it through a value's bits. One can
//! also be built by hand, as from a file or for a type of another language.
//!
//! ```
//! use repnet_netcore::value::schema::{Member, Node, Scalar};
//! use repnet_netcore::value::{Format, Schema, Value};
//!
//! let health = Scalar::Integer { signed: false, bits: 8, range: Some((0, 100)) };
//! let health = Schema::new(Node::Scalar(health))?;
//! assert_eq!(health, u8::schema(&Format::EXACT.with_range(0.0, 100.0)));
//!
//! let members = vec![Member::new("health", health)];
//! let soldier = Schema::new(Node::Struct { name: "Soldier".into(), members })?;
//! assert_eq!(soldier.to_string(), "Soldier { health: u8(range 0..=100) }");
//!
//! let Node::Struct { members, .. } = soldier.node() else { unreachable!() };
//! assert_eq!(&**members[0].name(), "health");
//! # Ok::<(), repnet_netcore::value::schema::SchemaError>(())
//! ```

pub use super::description::{
    Collection, Custom, Member, Node, Pair, Scalar, SchemaError, Variant,
};
