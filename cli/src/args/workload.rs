use super::values::{one_of, whole};
use crate::failure::Failure;
use clap::Args;
use repnet::Encoding;
use repnet_workloads::{Sizes, Workload};

pub(crate) const MAX_CLIENTS: usize = 2000;
const MAX_ACTORS: usize = 2_000_000;
/// The most actors that all clients together may hold, which takes a few GiB.
const MAX_HELD: usize = 10_000_000;

pub(super) const ENCODINGS: [Encoding; 2] = [Encoding::Compact, Encoding::Fast];

pub(super) fn encoding_name(encoding: Encoding) -> &'static str {
    if encoding == Encoding::Fast { "fast" } else { "compact" }
}

#[derive(Debug, Args)]
pub(crate) struct WorkloadArgs {
    /// The game to play
    #[arg(long, default_value = "royale", value_parser = one_of(Workload::ALL, Workload::name))]
    pub(crate) workload: Workload,
    /// How many clients [default: the workload's, or 8 for a trace]
    #[arg(long, value_name = "N", value_parser = whole(1..=MAX_CLIENTS))]
    pub(crate) clients: Option<usize>,
    /// How many actors, the clients' pawns among them [default: the workload's]
    #[arg(long, value_name = "N", value_parser = whole(1..=MAX_ACTORS))]
    actors: Option<usize>,
    /// How many of the actors move in every tick [default: the workload's]
    #[arg(long, value_name = "N", value_parser = whole(0..=MAX_ACTORS))]
    movers: Option<usize>,
    /// What the workload and the network's faults are drawn from
    #[arg(long, value_name = "N", default_value = "1", value_parser = whole(0..=u64::MAX))]
    pub(crate) seed: u64,
    /// The most that one client is sent [default: no limit, but 100000 in mixed, shooter and crowd]
    #[arg(long, value_name = "BYTES_PER_SECOND", value_parser = whole(1000..=u32::MAX))]
    pub(crate) budget: Option<u32>,
    /// Whether changes of state are made to save bits or time
    #[arg(long, default_value = "compact", value_parser = one_of(ENCODINGS, encoding_name))]
    pub(crate) encoding: Encoding,
    /// How many threads the server shares its connections out among
    #[arg(long, value_name = "N", default_value = "1", value_parser = whole(1..=256usize))]
    pub(crate) threads: usize,
}

impl WorkloadArgs {
    /// The workload's sizes, with those that were given in their place.
    pub(crate) fn sizes(&self) -> Result<Sizes, Failure> {
        let usual = self.workload.sizes();
        let actors = self.actors.unwrap_or(usual.actors);
        let clients = self.clients.unwrap_or(usual.clients);
        let movers = self.movers.unwrap_or(usual.movers.min(actors));
        if clients > actors {
            let cause = format!("each client needs a pawn, and --actors is only {actors}");
            return Err(Failure::argument("--clients", clients, cause));
        }
        if movers > actors {
            let cause = format!("the movers are among the actors, and --actors is only {actors}");
            return Err(Failure::argument("--movers", movers, cause));
        }
        let sizes = Sizes { clients, actors, movers };
        check_load(clients, self.workload.held_per_client(sizes), "--actors")?;
        Ok(sizes)
    }
}

/// Refuses what would exhaust the memory. `source` is the argument that the actors come from.
pub(crate) fn check_load(clients: usize, held_each: usize, source: &str) -> Result<(), Failure> {
    // Every client also holds every player's state.
    let held = clients.saturating_mul(held_each + clients);
    if held <= MAX_HELD {
        return Ok(());
    }
    let cause = format!(
        "with this {source}, the clients would hold about {held} actors between them, and the limit \
         is {MAX_HELD}"
    );
    Err(Failure::argument("--clients", clients, cause))
}
