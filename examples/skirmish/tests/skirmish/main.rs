//! The same rules, played in every net mode.

mod accidents;
mod aim;
mod bunker;
mod game;
mod lag;
mod program;
mod replays;
mod rules;
mod shop;
mod trade;
