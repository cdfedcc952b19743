//! Running the yardsticks.

use crate::cases::{CORRIDOR, Case, OWN};
use serde_json::Value;
use std::error::Error;
use std::path::Path;
use std::process::{Command, Stdio};

const ROUNDS: usize = 3;
/// A short run can fall within one spell of a shared machine, so it gets this many times the rounds.
const SHORT_RUN_FACTOR: usize = 3;

/// One case, with the figures of each of its commands.
pub struct Row {
    pub name: String,
    pub runs: Vec<Figures>,
}

impl Row {
    /// Each peer, as it was set up for its faster server.
    pub fn peers(&self) -> impl Iterator<Item = &Figures> {
        let by_time =
            |a: &&Figures, b: &&Figures| a.median("server_ms").total_cmp(&b.median("server_ms"));
        let by_peer = self.runs[OWN..].chunk_by(|a, b| a.library() == b.library());
        by_peer.filter_map(move |setups| setups.iter().min_by(by_time))
    }
}

/// What one command printed in each round.
#[derive(Default)]
pub struct Figures(Vec<Value>);

impl Figures {
    pub fn library(&self) -> &str {
        self.0[0]["peer"].as_str().unwrap_or_default()
    }

    pub fn percentile(&self, key: &str, share: f64) -> f64 {
        let values = self.0.iter().map(|round| round[key].as_f64().unwrap_or(f64::NAN));
        scenario::pct(&values.collect::<Vec<_>>(), share)
    }

    pub fn median(&self, key: &str) -> f64 {
        self.percentile(key, 0.5)
    }

    /// Whether every round ended with every client up to date and every message delivered.
    pub fn kept_up(&self) -> bool {
        self.0.iter().all(|round| match round.get("delivered") {
            Some(delivered) => *delivered == round["sent"],
            None => round["clients_current"] == round["clients"] && round["verified"] == true,
        })
    }
}

/// The commands take turns, so that a slow minute on the machine falls on all of them.
pub fn measure(case: Case) -> Result<Row, Box<dyn Error>> {
    let mut runs: Vec<Figures> = case.commands.iter().map(|_| Figures::default()).collect();
    let (has_peers, own) = (runs.len() > OWN, runs.len().min(OWN));
    for _ in 0..ROUNDS {
        for _ in 0..if has_peers { SHORT_RUN_FACTOR } else { 1 } {
            take_turns(&case.commands[..own], &mut runs[..own])?;
        }
        take_turns(&case.commands[own..], &mut runs[own..])?;
    }
    Ok(Row { name: case.name, runs })
}

fn take_turns(commands: &[String], runs: &mut [Figures]) -> Result<(), Box<dyn Error>> {
    for (command, figures) in commands.iter().zip(runs) {
        figures.0.push(run(command)?);
    }
    Ok(())
}

fn run(line: &str) -> Result<Value, Box<dyn Error>> {
    let mut command = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../run"));
    for word in line.split_whitespace() {
        match word.split_once('=') {
            Some((name, value)) => command.env(name, value),
            None if word == CORRIDOR => command.args(std::env::var_os(CORRIDOR)),
            None => command.arg(word),
        };
    }
    let output = command.stderr(Stdio::inherit()).output()?;
    let figures = serde_json::from_slice::<Value>(&output.stdout).ok();
    let figures = figures.filter(|_| output.status.success());
    let figures = figures.ok_or_else(|| format!("`run {line}` failed ({})", output.status))?;
    eprintln!("{figures}");
    Ok(figures)
}
