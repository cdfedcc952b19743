//! The flags and JSON keys that scripts rely on. A release may add to these lists, and never take from them.

use crate::support::{json, repnet};
use serde_json::Value;
use std::collections::BTreeSet;

const WORKLOAD: &str = "workload clients actors movers seed budget threads encoding";
const COMMON: &str = "json help";
const INSPECT: &str = "inspect inspect-host";

fn words<'a>(lists: &[&'a str]) -> BTreeSet<&'a str> {
    lists.iter().flat_map(|list| list.split_whitespace()).collect()
}

#[track_caller]
fn assert_keys(object: &Value, keys: &str) {
    let found = object.as_object().unwrap().keys().map(String::as_str);
    assert_eq!(BTreeSet::from_iter(found), words(&[keys]));
}

#[test]
fn each_command_has_its_flags() {
    let sim = "trace unit fps ticks transport loss latency-ms jitter-ms profile record overwrite";
    for (command, flags) in [
        ("", &[COMMON, WORKLOAD, INSPECT, sim, "version"][..]),
        ("sim", &[COMMON, WORKLOAD, INSPECT, sim]),
        (
            "serve",
            &[
                COMMON,
                WORKLOAD,
                INSPECT,
                "listen key save save-every seconds web web-cert web-key web-origin",
            ],
        ),
        ("bots", &[COMMON, "connect carrier clients pin seconds workload encoding"]),
        ("replay", &[COMMON, INSPECT, "at"]),
    ] {
        let help = repnet(&format!("{command} -h")).output().unwrap().stdout;
        let help = String::from_utf8(help).unwrap();
        let options = help.lines().filter(|line| line.trim_start().starts_with('-'));
        let found = options.filter_map(|line| line.split_once("--")?.1.split(' ').next());
        assert_eq!(BTreeSet::from_iter(found), words(flags), "{command}");
    }
}

#[test]
fn each_report_has_its_keys() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &str, status| {
        json(&repnet(arguments).arg("--json").current_dir(&folder).output().unwrap(), status)
    };
    std::fs::write(folder.path().join("walk"), "1 1 0 0\n1 99 1 1").unwrap();

    let sim = run("sim --transport mem --clients 1 --trace walk --profile --record replay", 0);
    assert_keys(
        &sim,
        "peer workload trace transport clients actors ticks threads server_ms server_mean_ms \
         server_p99_ms first_tick_ms client_us bytes_down bytes_up peak_mib stale_p99_ticks \
         clients_current verified recorded_bytes profile",
    );
    assert_keys(&sim["profile"], "down up");
    assert_keys(&sim["profile"]["down"][0], "kind name bits");

    assert_keys(
        &run("replay replay", 0),
        "game version first_tick last_tick ticks ticks_per_second seconds bytes cut_short actors \
         most_actors calls components revision",
    );
    let world = run("replay replay --at 50", 0);
    assert_keys(&world, "tick actors");
    assert_keys(&world["actors"][0], "id kind components");

    let silent = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let bots = run(&format!("bots --seconds 0.01 --connect {}", silent.local_addr().unwrap()), 1);
    assert_keys(&bots, "clients joined resumed dropped actors_held peak_mib");

    let serve = "serve --listen 127.0.0.1:0 --clients 1 --actors 9 --seconds 0.01 --json";
    let output = String::from_utf8(repnet(serve).output().unwrap().stdout).unwrap();
    assert_keys(
        &serde_json::from_str(output.lines().nth(1).unwrap()).unwrap(),
        "address public_key workload actors ticks server_mean_ms server_max_ms peak_mib joined \
         resumed dropped",
    );
}
