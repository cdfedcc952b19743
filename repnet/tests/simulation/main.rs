//! A server and up to 16 clients play a random script on a bad network, beside a simple model.
//!
//! The seed picks the settings, the faults and the script. The model shares no code with the library,
//! and is checked in every tick. Then the network heals, all must converge, and when everything has
//! been destroyed every table must be empty.
//!
//! With the `save` feature, some seeds also save the server, and restart it from those files.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `REPNET_SEEDS=1..500` | The seeds to run, both ends included. One number is one seed. |
//! | `REPNET_THREADS=1` | How many run at once. The default is one for each core. |
//! | `REPNET_TRACE=1` | Prints every action and event. |

/// Prints a line of the trace.
macro_rules! trace {
    ($($line:tt)*) => {
        if *crate::seeds::IS_TRACING {
            println!($($line)*);
        }
    };
}

mod budget;
mod client;
mod dice;
mod ending;
mod fields;
mod game;
mod host;
mod ledger;
mod levels;
mod loans;
mod model;
mod patches;
mod port;
mod references;
mod regressions;
mod requests;
mod restarts;
mod run;
mod script;
mod seeds;
mod settings;
mod shots;
mod steering;
mod strain;
mod tally;

const USUAL_SEEDS: u64 = 30;
/// Every outcome occurs within this many seeds. Which seed has a rare one changes with the script.
const SEEDS_THAT_COVER_ALL: u64 = 200;

#[test]
fn every_seed_agrees_with_the_model() {
    let chosen = seeds::chosen();
    let mut tally = seeds::run_all(chosen.clone().unwrap_or(1..=USUAL_SEEDS));
    for first in (USUAL_SEEDS + 1..SEEDS_THAT_COVER_ALL).step_by(10) {
        if chosen.is_none() && !tally.never_seen().is_empty() {
            tally.absorb(&seeds::run_all(first..=first + 9));
        }
    }
    println!("{tally}");
    if chosen.is_none_or(|seeds| seeds.count() as u64 >= SEEDS_THAT_COVER_ALL) {
        assert_eq!(tally.never_seen(), [""; 0], "these never occurred");
    }
}

#[test]
fn the_same_seed_gives_the_same_run() {
    for seed in 1..=3 {
        assert_eq!(run::play(seed), run::play(seed), "seed {seed}");
    }
}

/// A restore seats only a player that the client has given up, while it has a new one that has yet to join.
#[cfg(feature = "save")]
#[test]
fn spawns_from_before_a_restore_wait_for_the_join_of_a_new_player() {
    seeds::run_all(23532..=23532);
}

/// A player moves away and back while its first machine loads two maps.
#[cfg(feature = "save")]
#[test]
fn a_controller_that_returns_is_spawned_only_after_its_removal() {
    seeds::run_all(10_625..=10_625);
}

/// A client loads a map again after a restore, and places an actor that had been torn off.
#[cfg(feature = "save")]
#[test]
fn the_holder_of_an_actor_that_is_placed_again_is_told_nothing_out_of_order() {
    seeds::run_all(11_499..=11_499);
}
