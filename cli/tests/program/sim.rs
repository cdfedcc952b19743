use crate::support::{json, repnet, stderr};
use serde_json::Value;
use std::process::Output;

const SMALL: &str = "--clients 3 --actors 600 --movers 60 --ticks 30";
const BAD_NETWORK: &str = "--loss 0.2 --latency-ms 100 --jitter-ms 30";

#[track_caller]
fn sim(arguments: &str) -> Value {
    let report = json(&repnet(&format!("sim --json {SMALL} {arguments}")).output().unwrap(), 0);
    assert_eq!(report["verified"], true);
    report
}

/// Plays four people who come one after another, walk for `frames`, and stand still half the time.
fn play_trace(file_name: &str, frames: i32, arguments: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let row = |id: i32, at: i32| {
        format!("p{id} {} {} {}\n", id * 20 + at, at.min(frames / 2) * 4, id * 90)
    };
    let rows = (0..4).flat_map(|id| (0..frames).map(move |at| row(id, at)));
    std::fs::write(folder.path().join(file_name), rows.collect::<String>()).unwrap();
    let mut command = repnet(&format!("sim --json --unit cm --fps 25 {arguments} --trace"));
    command.arg(file_name).current_dir(&folder).output().unwrap()
}

#[test]
fn with_no_command_it_runs_royale_over_udp_and_prints_a_table() {
    let output = repnet(SMALL).output().unwrap();
    let table = String::from_utf8_lossy(&output.stdout);
    let rows = Vec::from_iter(table.lines().map(|row| Vec::from_iter(row.split_whitespace())));
    assert_eq!(rows[..2], [["workload", "royale"], ["transport", "udp"]]);
    assert_eq!(rows.last().unwrap(), &["verified", "yes"]);
    assert_eq!((output.status.code(), stderr(&output)), (Some(0), String::new()));
}

#[test]
fn a_seed_gives_the_same_bytes_in_every_run() {
    for workload in ["idle", "mixed"] {
        let bytes = || {
            let report = sim(&format!("--workload {workload} --transport mem {BAD_NETWORK}"));
            (report["bytes_down"].clone(), report["bytes_up"].clone())
        };
        assert_eq!([bytes(), bytes()], [bytes(), bytes()], "{workload}");
    }
}

#[test]
fn the_json_says_what_ran_and_what_it_cost() {
    let report = sim("--workload hotspot --transport mem");
    assert_eq!([&report["peer"], &report["workload"]], ["repnet", "hotspot"]);
    assert_eq!([&report["clients"], &report["clients_current"], &report["actors"]], [3, 3, 600]);
    assert_eq!(report["stale_p99_ticks"], 0);
    for key in
        ["server_ms", "server_p99_ms", "first_tick_ms", "client_us", "bytes_down", "bytes_up"]
    {
        assert!(report[key].as_f64().unwrap() > 0.0, "{key}");
    }
    assert_eq!(report["peak_mib"].is_u64(), cfg!(target_os = "linux"));
}

#[test]
fn the_profile_sums_to_the_bytes_that_were_carried_each_way() {
    // Elsewhere loopback may deliver a datagram a tick after it was sent.
    let transports: &[_] = if cfg!(target_os = "linux") { &["udp", "mem"] } else { &["mem"] };
    for transport in transports {
        let report = sim(&format!("--workload mixed --profile --transport {transport} --loss 0.1"));
        for (way, key, kind) in [("down", "bytes_down", "field"), ("up", "bytes_up", "call")] {
            let rows = report["profile"][way].as_array().unwrap();
            let bits: u64 = rows.iter().map(|row| row["bits"].as_u64().unwrap()).sum();
            let mean = bits as f64 / 8.0 / (3.0 * 30.0);
            assert_eq!((10.0 * mean).round() / 10.0, report[key], "{report}");
            assert!(rows.iter().any(|row| row["kind"] == kind), "{report}");
        }
    }
    assert_eq!(sim("--transport mem").get("profile"), None);
}

#[test]
fn the_profile_is_a_table_for_each_way_after_the_report() {
    let output = repnet(&format!("sim {SMALL} --profile")).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let [report, down, up] = Vec::from_iter(text.split("\n\n"))[..] else { panic!("{text}") };
    assert!(report.ends_with("yes") && down.contains(".position") && up.contains("acks"), "{text}");
}

#[test]
fn every_workload_verifies_on_both_transports_on_a_bad_network() {
    for workload in ["royale", "hotspot", "arena", "idle", "mixed", "shooter", "crowd", "asteroids"]
    {
        for transport in ["udp", "mem"] {
            sim(&format!("--workload {workload} --transport {transport} {BAD_NETWORK}"));
        }
    }
}

#[test]
fn the_fast_encoding_verifies_and_takes_more_bytes() {
    let [compact, fast] = ["compact", "fast"].map(|encoding| {
        let report = sim(&format!("--workload asteroids --transport mem --encoding {encoding}"));
        report["bytes_down"].as_f64().unwrap()
    });
    assert!(fast > 1.3 * compact, "{fast} against {compact}");
}

#[test]
fn a_small_budget_holds_and_makes_states_old_but_never_wrong() {
    let report = sim(&format!("--workload arena --transport mem {BAD_NETWORK} --budget 2000"));
    assert!(report["bytes_down"].as_f64().unwrap() < 2.0 * 2000.0 / 30.0, "{report}");
    assert!(report["stale_p99_ticks"].as_u64().unwrap() > 10, "{report}");
}

#[test]
fn a_trace_plays_to_the_end_whatever_its_file_is_named() {
    let name = if cfg!(unix) { "a \"wälk\"\\\n.txt" } else { "a wälk.txt" };
    let report = json(&play_trace(name, 150, "--loss 0.05 --latency-ms 50"), 0);
    assert_eq!([&report["workload"], &report["trace"]], ["trace", name]);
    assert_eq!([&report["clients"], &report["actors"], &report["ticks"]], [8, 4, 211]);
    assert_eq!(report["verified"], true);
}

#[test]
fn a_run_that_is_not_verified_says_why_and_exits_with_1() {
    let output = play_trace("brief.txt", 10, "--transport mem --latency-ms 400");
    assert_eq!(json(&output, 1)["verified"], false);
    assert!(stderr(&output).contains("under 95%"), "{output:?}");

    let output =
        repnet(&format!("sim --json {SMALL} --transport mem --loss 0.999")).output().unwrap();
    assert_eq!(json(&output, 1)["server_ms"], Value::Null);
    assert!(stderr(&output).contains("timed out"), "{output:?}");
}

#[test]
fn a_closed_standard_output_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = repnet(SMALL).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), stderr(&output)), (Some(0), String::new()));
}

#[test]
fn a_run_over_web_transport_is_verified_and_never_behind() {
    let arguments = "sim --transport web --clients 5 --actors 500 --ticks 30 --json";
    let report = json(&repnet(arguments).output().unwrap(), 0);
    assert_eq!((&report["verified"], &report["clients_current"]), (&true.into(), &5.into()));
}
