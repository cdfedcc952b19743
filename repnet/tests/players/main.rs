//! Net modes, roles, players and relevancy, through real servers and clients.

mod support;

mod explanations;
mod groups_and_overrides;
mod joining;
mod keys;
mod leaving;
mod linger;
mod lost_links;
mod modes;
mod moving_machines;
mod order_of_joins;
mod ownership;
mod placed_actors;
mod placed_while_loading;
mod promises;
mod protocols;
mod relevancy_rules;
mod removals;
mod resume;
mod roles;
mod settings;
mod split_screen;
mod tokens;
mod torn_off_actors;
mod travel;
mod viewers;
