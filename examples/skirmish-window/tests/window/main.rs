//! The window with no window: its sessions in virtual time, and its panel.

mod errands;
mod lan;
mod panel;
mod switches;
mod visit;
