//! A source, its senders and their receivers, over a simulated link.

mod acks;
mod allocation;
mod budget;
mod calls;
mod conditions;
mod equal_pages;
mod hostile;
mod large;
mod lifetime;
mod memory;
mod misuse;
mod rig;
mod simulation;
mod size;
mod tied_simulation;
mod ties;
mod updates;
mod wire;
