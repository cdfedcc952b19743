//! Running a range of seeds, and saying how to repeat those that fail.

use crate::run;
use crate::tally::Tally;
use std::ops::RangeInclusive;
use std::sync::{LazyLock, Mutex};
use std::{env, panic, thread};

/// No more seeds are started after this many have failed.
const MOST_FAILURES: usize = 20;

pub(crate) static IS_TRACING: LazyLock<bool> =
    LazyLock::new(|| env::var_os("REPNET_TRACE").is_some());

/// The seeds that `REPNET_SEEDS` names.
pub(crate) fn chosen() -> Option<RangeInclusive<u64>> {
    let text = env::var("REPNET_SEEDS").ok()?;
    let (first, last) = text.split_once("..").unwrap_or((&text, &text));
    let range = first.parse().ok().zip(last.trim_start_matches('=').parse().ok());
    let range = range.map(|(first, last)| first..=last).filter(|range| !range.is_empty());
    Some(range.expect("REPNET_SEEDS should be a seed, or a range such as 1..500"))
}

fn threads() -> usize {
    match env::var("REPNET_THREADS") {
        Ok(text) => text.parse::<std::num::NonZeroUsize>().ok(),
        Err(_) => thread::available_parallelism().ok().or(Some(std::num::NonZeroUsize::MIN)),
    }
    .expect("REPNET_THREADS should be a number from 1 up")
    .get()
}

pub(crate) fn run_all(seeds: RangeInclusive<u64>) -> Tally {
    let shared = Mutex::new((seeds, Tally::default(), Vec::new()));
    let lock = || shared.lock().expect("no seed runs under the lock");
    let next_seed = || {
        let (seeds, _, failures) = &mut *lock();
        seeds.next().filter(|_| failures.len() < MOST_FAILURES)
    };
    let work = || {
        while let Some(seed) = next_seed() {
            match panic::catch_unwind(|| run::play(seed)) {
                Ok(tally) => lock().1.absorb(&tally),
                Err(cause) => {
                    eprintln!("That was seed {seed}.");
                    lock().2.push((seed, describe(&*cause)));
                }
            }
        }
    };
    thread::scope(|scope| {
        (1..threads()).for_each(|_| _ = scope.spawn(work));
        work();
    });

    let (_, tally, failures) = &mut *lock();
    failures.sort();
    if let Some((first, _)) = failures.first() {
        let lines = failures.iter().map(|(seed, cause)| format!("seed {seed} failed: {cause}\n"));
        panic!(
            "{}To repeat the first: REPNET_SEEDS={first} REPNET_TRACE=1 \
             cargo test -p repnet {}--test simulation every_seed",
            lines.collect::<String>(),
            if cfg!(feature = "save") { "--features save " } else { "" }
        );
    }
    std::mem::take(tally)
}

fn describe(cause: &dyn std::any::Any) -> String {
    let text = cause.downcast_ref::<String>().map(String::as_str);
    text.or(cause.downcast_ref::<&str>().copied()).unwrap_or("a panic").into()
}
