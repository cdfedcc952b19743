//! Net modes, roles, players and relevancy, through real servers and clients.

mod support;

mod joining;
mod leaving;
mod modes;
mod ownership;
mod placed_actors;
mod protocols;
mod resume;
mod roles;
mod split_screen;
mod travel;
