//! The command line.

mod values;
mod workload;

pub(crate) use workload::{MAX_CLIENTS, WorkloadArgs, check_load};

use crate::inspect::InspectArgs;
use crate::record::RecordArgs;
use crate::web::{CARRIERS, WebArgs, carrier_name};
use clap::{Args, Parser, Subcommand};
use repnet::Encoding;
use repnet::security::PublicKey;
use repnet_transport_web::Carrier;
use repnet_workloads::{Unit, Wire, Workload};
use std::path::PathBuf;
use std::time::Duration;
use values::{chance, milliseconds, one_of, seconds, whole};
use workload::{ENCODINGS, encoding_name};

pub(crate) const MAX_TICKS: usize = 1_000_000;

/// Measures what replicating a game with repnet costs. With no command it runs `sim`.
#[derive(Debug, Parser)]
#[command(name = "repnet", version, args_conflicts_with_subcommands = true)]
#[command(allow_negative_numbers = true)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    #[command(flatten)]
    pub(crate) sim: SimArgs,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Run a server and its clients in one process, in virtual time, and verify them
    #[command(allow_negative_numbers = true)]
    Sim(SimArgs),
    /// Serve a workload in real time, over UDP and to browsers
    #[command(allow_negative_numbers = true)]
    Serve(ServeArgs),
    /// Connect clients to `repnet serve`
    #[command(allow_negative_numbers = true)]
    Bots(BotsArgs),
    /// Check and summarise a replay, or print its world at one tick
    #[command(allow_negative_numbers = true)]
    Replay(ReplayArgs),
}

#[derive(Debug, Args)]
pub(crate) struct SimArgs {
    #[command(flatten)]
    pub(crate) workload: WorkloadArgs,
    /// Play recorded movement: rows of `id frame x y [z]`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["workload", "actors", "movers"])]
    pub(crate) trace: Option<PathBuf>,
    /// The trace's unit [default: the one that its header row gives, or m]
    #[arg(long, value_parser = one_of(Unit::ALL, Unit::name))]
    pub(crate) unit: Option<Unit>,
    /// The trace's frames per second [default: 30]
    #[arg(long, value_name = "N", value_parser = whole(1..=1000u32))]
    pub(crate) fps: Option<u32>,
    /// How many ticks to measure [default: 300, all of a trace, or with --inspect until Ctrl-C]
    #[arg(long, value_name = "N", value_parser = whole(1..=MAX_TICKS))]
    pub(crate) ticks: Option<usize>,
    /// What carries the datagrams
    #[arg(long, default_value = "udp", value_parser = one_of([Wire::Udp, Wire::Mem, Wire::Web], Wire::name))]
    pub(crate) transport: Wire,
    /// The share of datagrams that are lost, each way
    #[arg(long, value_name = "SHARE", default_value = "0", value_parser = chance)]
    pub(crate) loss: f64,
    /// The delay of every datagram, one way
    #[arg(long, value_name = "MS", default_value = "0", value_parser = milliseconds)]
    pub(crate) latency_ms: Duration,
    /// The most that a datagram is delayed beyond the latency
    #[arg(long, value_name = "MS", default_value = "0", value_parser = milliseconds)]
    pub(crate) jitter_ms: Duration,
    /// Show where the bytes go, by field, call and kind of overhead. This slows the ticks
    #[arg(long)]
    pub(crate) profile: bool,
    #[command(flatten)]
    pub(crate) recorder: RecordArgs,
    #[command(flatten)]
    pub(crate) inspector: InspectArgs,
    /// Print one line of JSON in place of the table
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Debug, Args)]
pub(crate) struct ServeArgs {
    /// The address to listen on. Port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7777")]
    pub(crate) listen: String,
    /// The server's secret key, which is made if the file is not there [default: a new key]
    #[arg(long, value_name = "FILE")]
    pub(crate) key: Option<PathBuf>,
    /// Restore from this file if it is there, and save to it. Stopping then tells clients to retry
    #[arg(long, value_name = "FILE", requires = "key")]
    pub(crate) save: Option<PathBuf>,
    /// Also save this often [default: only at the start and the stop]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "save")]
    pub(crate) save_every: Option<Duration>,
    #[command(flatten)]
    pub(crate) web: WebArgs,
    #[command(flatten)]
    pub(crate) workload: WorkloadArgs,
    #[command(flatten)]
    pub(crate) inspector: InspectArgs,
    #[command(flatten)]
    pub(crate) live: LiveArgs,
}

#[derive(Debug, Args)]
pub(crate) struct BotsArgs {
    /// The server's address, or the https:// URL that `serve --web` prints
    #[arg(long, value_name = "ADDR")]
    pub(crate) connect: String,
    /// With a URL, the only carrier to try [default: webtransport, and then websocket]
    #[arg(long, value_parser = one_of(CARRIERS, carrier_name))]
    pub(crate) carrier: Option<Carrier>,
    /// How many clients to connect
    #[arg(long, value_name = "N", default_value = "1", value_parser = whole(1..=MAX_CLIENTS))]
    pub(crate) clients: usize,
    /// The server's game. It matters only for shooter, which has a protocol of its own
    #[arg(long, default_value = "royale", value_parser = one_of(Workload::ALL, Workload::name))]
    pub(crate) workload: Workload,
    /// The server's encoding
    #[arg(long, default_value = "compact", value_parser = one_of(ENCODINGS, encoding_name))]
    pub(crate) encoding: Encoding,
    /// Accept only the server with this public key, as `serve` prints it
    #[arg(long, value_name = "KEY")]
    pub(crate) pin: Option<PublicKey>,
    #[command(flatten)]
    pub(crate) live: LiveArgs,
}

#[derive(Debug, Args)]
pub(crate) struct ReplayArgs {
    /// A replay of any game
    pub(crate) file: PathBuf,
    /// Print every actor at this tick, in place of the summary. With --inspect, start there
    #[arg(long, value_name = "TICK", value_parser = whole(0..=u64::MAX))]
    pub(crate) at: Option<u64>,
    #[command(flatten)]
    pub(crate) inspector: InspectArgs,
    /// Print one line of JSON
    #[arg(long, conflicts_with = "inspect")]
    pub(crate) json: bool,
}

#[derive(Debug, Args)]
pub(crate) struct LiveArgs {
    /// Stop after this long [default: at Ctrl-C or SIGTERM]
    #[arg(long, value_name = "N", value_parser = seconds)]
    pub(crate) seconds: Option<Duration>,
    /// End with one line of JSON in place of the table
    #[arg(long)]
    pub(crate) json: bool,
}
