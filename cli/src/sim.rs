//! `repnet sim`.

use crate::args::{MAX_TICKS, SimArgs, check_load};
use crate::failure::Failure;
use crate::inspect::announce;
use crate::profile;
use crate::report::Report;
use crate::stop::Stop;
use indicatif::ProgressBar;
use repnet::Ticker;
use repnet_workloads::{Game, Network, Outcome, Playback, Run, Settings, Trace, TraceError};
use std::fs::File;
use std::path::Path;
use std::time::Duration;

const TICKS: usize = 300;
const WARM_UP_TICKS: usize = 20;
const TRACE_CLIENTS: usize = 8;
const TRACE_FPS: u32 = 30;
/// The verifier keeps every change while it may be under way: this many take about 1 GiB.
const MAX_MOVER_SECONDS: f64 = 2e6;

pub(crate) fn run(args: &SimArgs) -> Result<(), Failure> {
    let network = Network {
        wire: args.transport,
        loss: args.loss,
        latency: args.latency_ms,
        jitter: args.jitter_ms,
        seed: args.workload.seed,
    };
    let (game, warm_up_ticks, ticks) = match &args.trace {
        Some(path) => {
            let (game, ticks) = playback(args, path)?;
            (game, 0, ticks.min(args.ticks.unwrap_or(ticks)))
        }
        None => {
            let usual = if args.inspector.inspect.is_some() { MAX_TICKS } else { TICKS };
            (workload(args, network.delay())?, WARM_UP_TICKS, args.ticks.unwrap_or(usual))
        }
    };
    let mut report = describe(args, &*game, ticks);

    let (clients, ticks_per_second) = (game.clients(), game.ticks_per_second());
    let budget_bytes_per_second = args.workload.budget;
    let threads = Some(args.workload.threads);
    let is_profiled = args.profile;
    let settings = Settings {
        network,
        encoding: args.workload.encoding,
        budget_bytes_per_second,
        threads,
        warm_up_ticks,
        ticks,
        is_profiled,
    };
    let run = Run::new(game, settings);
    let mut run = run.map_err(|error| {
        Failure::argument(
            "--transport",
            args.transport.name(),
            format!("for {clients} clients, {error}"),
        )
    })?;
    if let Some(page) = args.inspector.start(|inspector| inspector.attach(run.server_mut()))? {
        let (stop, mut ticker) = (Stop::new(None)?, Ticker::new(ticks_per_second));
        run = run.pace(move || !stop.is_due(ticker.wait()));
        announce(&page, args.json)?;
    }
    args.recorder.start(run.server_mut())?;
    // It draws on standard error, and only if that is a terminal.
    let progress = ProgressBar::new(ticks as u64);
    progress.tick();
    let mut outcome = run.play(|| progress.inc(1));
    progress.finish_and_clear();
    if let Some(ticks) = outcome.stopped_after_ticks {
        report.set("ticks", ticks);
    }

    add_outcome(&mut report, &outcome);
    let recorded = args.recorder.finish(outcome.recording.take(), &mut report);
    if args.profile {
        report.add("profile", "", outcome.profiles.as_ref().map(profile::json));
    }
    report.print(args.json)?;
    outcome.profiles.iter().filter(|_| !args.json).try_for_each(profile::print)?;
    outcome.fault.map_or(recorded, |fault| Err(fault.into()))
}

fn workload(args: &SimArgs, delay: Duration) -> Result<Box<dyn Game>, Failure> {
    let needs_trace = "it describes a trace, and there is no --trace";
    if let Some(unit) = args.unit {
        return Err(Failure::argument("--unit", unit.name(), needs_trace));
    }
    if let Some(fps) = args.fps {
        return Err(Failure::argument("--fps", fps, needs_trace));
    }
    let sizes = args.workload.sizes()?;
    if sizes.movers as f64 * delay.as_secs_f64() > MAX_MOVER_SECONDS {
        let cause = "too many to verify with this much --latency-ms and --jitter-ms";
        return Err(Failure::argument("--movers", sizes.movers, cause));
    }
    Ok(args.workload.workload.game(sizes, args.workload.seed))
}

/// The trace as a game, and how many ticks it lasts.
fn playback(args: &SimArgs, path: &Path) -> Result<(Box<dyn Game>, usize), Failure> {
    let file = File::open(path).map_err(TraceError::from);
    let trace = file.and_then(|file| Trace::read(file, args.unit));
    let trace = trace.map_err(|error| Failure::argument("--trace", path.display(), error))?;
    let (clients, ticks) = (args.workload.clients.unwrap_or(TRACE_CLIENTS), trace.frames() + 1);
    check_load(clients, trace.most_at_once(), "--trace")?;
    Ok((Box::new(Playback::new(trace, clients, args.fps.unwrap_or(TRACE_FPS))), ticks))
}

fn describe(args: &SimArgs, game: &dyn Game, ticks: usize) -> Report {
    let mut report = Report::default();
    report.add("peer", "", "repnet");
    match &args.trace {
        Some(path) => {
            report.add("workload", "workload", "trace");
            report.add("trace", "file", path.to_string_lossy());
        }
        None => report.add("workload", "workload", args.workload.workload.name()),
    }
    report.add("transport", "transport", args.transport.name());
    report.add("clients", "clients", game.clients());
    report.add("actors", "actors", game.actors());
    report.add("ticks", "ticks", ticks);
    report.add("threads", "threads", args.workload.threads);
    report
}

fn add_outcome(report: &mut Report, outcome: &Outcome) {
    const BYTES: (&str, i32) = (" B per client and tick", 1);
    let Outcome { server, client, .. } = outcome;
    let mut time = |key, label, time: Option<Duration>, decimals| {
        report.measure(key, label, time.map(|time| time.as_secs_f64() * 1e3), (" ms", decimals));
    };
    time("server_ms", "server tick, median", server.percentile(0.5), 4);
    time("server_mean_ms", "server tick, mean", server.mean(), 4);
    time("server_p99_ms", "server tick, 99th percentile", server.percentile(0.99), 4);
    time("first_tick_ms", "first tick", outcome.first_tick, 1);
    let client_us = client.percentile(0.5).map(|time| time.as_secs_f64() * 1e6);
    report.measure("client_us", "client tick, median", client_us, (" µs", 2));
    report.measure("bytes_down", "down", outcome.bytes_down, BYTES);
    report.measure("bytes_up", "up", outcome.bytes_up, BYTES);
    report.add_peak_memory();
    report.add("stale_p99_ticks", "ticks behind, 99th percentile", outcome.stale_p99_ticks);
    report.add("clients_current", "clients current", outcome.clients_current);
    report.add("verified", "verified", outcome.fault.is_none());
}
