//! The repnet program.

mod args;
mod bots;
mod failure;
mod inspect;
mod key_file;
mod profile;
mod record;
mod replay;
mod report;
mod save_file;
mod serve;
mod sim;
mod stop;
mod web;

use args::{Cli, Command};
use clap::Parser;
use std::io::{self, Write};
use std::process::ExitCode;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let result = match cli.command.unwrap_or(Command::Sim(cli.sim)) {
        Command::Sim(args) => sim::run(&args),
        Command::Serve(args) => serve::run(&args),
        Command::Bots(args) => bots::run(&args),
        Command::Replay(args) => replay::run(&args),
    };
    let Err(failure) = result else { return ExitCode::SUCCESS };
    // With standard error closed too, the status is all that can tell of it.
    let _ = writeln!(io::stderr(), "error: {failure}");
    failure.exit_code()
}
