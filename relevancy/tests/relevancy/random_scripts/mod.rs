//! Random scripts of the whole API, in which every update must agree with the plain rules.

mod model;
mod script;

use proptest::test_runner::{Config as RunnerConfig, RngSeed, TestRunner};

use self::model::Model;

fn run_scripts(seed: u64, cases: u32, actors: u32, periods: std::ops::Range<u32>) {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |n| n.parse().expect("a number"));
    let mut runner = TestRunner::new(RunnerConfig {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_time: 5_000,
        ..RunnerConfig::default()
    });
    let scripts = (script::config(periods), script::steps(actors));
    let outcome = runner.run(&scripts, |(config, steps)| {
        let mut model = Model::new(config, actors);
        script::opening(actors).iter().chain(&steps).for_each(|step| model.take(step));
        model.empty();
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn updates_agree_with_the_rules_among_a_few_tangled_actors() {
    run_scripts(1, 150, 8, 1..2);
}

#[test]
fn updates_agree_with_the_rules_in_a_crowd() {
    run_scripts(2, 15, 90, 1..2);
}

#[test]
fn checking_less_often_is_never_later_than_promised() {
    run_scripts(3, 100, 8, 2..5);
    run_scripts(4, 10, 90, 2..5);
}
