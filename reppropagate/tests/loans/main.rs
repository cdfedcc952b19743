//! What a client writes: to a component that it was lent, and to its own copy of any other.

mod downstream;
mod own_writes;
mod support;
mod upstream;
mod wire;
