//! Football in a window, or its measurements.

mod window;

use clap::{Parser, Subcommand};
use football::{Failure, Link, Session};
use repnet::prelude::UdpTransport;
use std::io::Write;

const ADDRESS: &str = "127.0.0.1:7777";

/// Plays football with cars. With no command, as a client of a server in this process.
#[derive(Parser)]
struct Options {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Play on a listen server
    Host {
        #[arg(default_value = ADDRESS)]
        address: String,
    },
    /// Connect to a server
    Join {
        #[arg(default_value = ADDRESS)]
        address: String,
    },
    /// Play bots in virtual time, with no window, and print one line of JSON
    Measure {
        /// Decides the network's faults and the bots' choices
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
}

fn main() {
    run(Options::parse()).unwrap_or_else(|error| fail(error));
}

fn run(options: Options) -> Result<(), Failure> {
    match options.command {
        None => window::open(Session::demo()?, Link::FAR, "Client of a server in this process"),
        Some(Command::Host { address }) => {
            let socket = UdpTransport::bind(&address)?;
            let place = format!("Listen server on {}", socket.local_addr());
            window::open(Session::host(socket)?, Link::default(), &place)
        }
        Some(Command::Join { address }) => {
            let session = Session::join(UdpTransport::connect(&address)?)?;
            window::open(session, Link::FAR, &format!("Client of {address}"))
        }
        Some(Command::Measure { seed }) => {
            Ok(writeln!(std::io::stdout(), "{}", football::measure::all(seed)?)?)
        }
    }
}

fn fail(error: Failure) -> ! {
    // A server's reason for a kick could hold a terminal's control codes.
    eprintln!("error: {}", error.to_string().replace(char::is_control, " "));
    std::process::exit(1)
}
