//! Values, components and collections, from one end of the seam to the other.

mod allocations;
mod components;
mod containers;
mod foreign_types;
mod hostile_bytes;
mod lists;
mod maps;
mod numbers;
mod serde_attributes;
mod sub_objects;
mod support;
mod wire_examples;
