//! `serve` and `bots`, as separate processes on free loopback ports.

use crate::support::{Served, assert_refused, json, repnet, stderr};
use std::io::BufRead;
use std::path::Path;

const SERVE: &str = "serve --listen 127.0.0.1:0 --clients 3 --actors 300 --json";

fn public_key(key_file: &Path) -> String {
    let served = Served::start(repnet(SERVE).args(["--seconds", "0.01", "--key"]).arg(key_file));
    served.report()["public_key"].as_str().unwrap().into()
}

#[test]
fn bots_join_stay_and_leave_their_pawns_to_the_next() {
    let served = Served::start(repnet(SERVE).args(["--workload", "mixed"]));
    for _ in 0..2 {
        let report = json(&served.bots("--clients 3 --seconds 2"), 0);
        assert_eq!([&report["joined"], &report["dropped"], &report["resumed"]], [3, 0, 0]);
        // Each holds its controller, its pawn, its weapon and three player states at the least.
        assert!(report["actors_held"].as_u64().unwrap() >= 3 * 6, "{report}");
    }
}

#[test]
fn bots_connect_through_the_web_with_either_carrier_and_are_told_of_a_wrong_hash() {
    let mut served = Served::start(repnet(SERVE).args(["--web", "127.0.0.1:0"]));
    assert_eq!(json(&served.bots("--seconds 1"), 0)["joined"], 1);
    let mut line = String::new();
    served.stdout.read_line(&mut line).unwrap();
    served.address = line.strip_prefix("web ").unwrap().into();
    for carrier in ["webtransport", "websocket"] {
        let report = json(&served.bots(&format!("--clients 3 --seconds 3 --carrier {carrier}")), 0);
        assert_eq!([&report["joined"], &report["dropped"]], [3, 0]);
    }
    served.address = format!("{}#{}", served.address.split_once('#').unwrap().0, "0".repeat(64));
    let output = served.bots("--seconds 30");
    assert_eq!(json(&output, 1)["joined"], 0);
    assert!(stderr(&output).contains("none of the URL's hashes"));
}

#[test]
fn bots_play_the_shooter_if_they_are_told_its_name() {
    let served = Served::start(repnet(SERVE).args(["--workload", "shooter"]));
    assert_eq!(json(&served.bots("--clients 1 --seconds 2"), 1)["joined"], 0);
    let report = json(&served.bots("--clients 3 --seconds 2 --workload shooter"), 0);
    assert_eq!([&report["joined"], &report["dropped"]], [3, 0]);
}

#[test]
fn bots_fail_if_one_finds_the_server_full() {
    let output = Served::start(&mut repnet(SERVE)).bots("--clients 4 --seconds 2");
    assert_eq!(json(&output, 1)["joined"], 3);
    assert!(stderr(&output).contains("1 of 4 clients did not join and stay: the server is full"));
}

#[test]
fn bots_fail_if_nothing_answers() {
    let silent = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let arguments = format!("bots --json --seconds 0.2 --connect {}", silent.local_addr().unwrap());
    assert_eq!(json(&repnet(&arguments).output().unwrap(), 1)["joined"], 0);
}

#[cfg(unix)]
#[test]
fn a_signal_makes_the_server_say_goodbye_and_exit_with_0() {
    use repnet::prelude::*;

    for signal in ["INT", "TERM"] {
        let served = Served::start(&mut repnet(SERVE));
        let transport = UdpTransport::connect(served.address.trim()).unwrap();
        let protocol = repnet_workloads::Rules::Plain.protocol(Default::default()).unwrap();
        let mut client = Client::builder(&protocol).connect(transport).unwrap();
        let (mut ticker, mut reason) = (Ticker::new(30), None);
        while !client.is_closed() {
            let now = ticker.wait();
            client.receive(now).unwrap();
            while let Some(event) = client.world_mut().poll_event() {
                if let Event::Joined(_) = event {
                    let kill = format!("kill -s {signal} {}", served.process.id());
                    assert!(
                        std::process::Command::new("sh")
                            .args(["-c", &kill])
                            .status()
                            .unwrap()
                            .success()
                    );
                } else if let Event::Left(left) = event {
                    reason = Some(left.reason().clone());
                }
            }
            client.send(now).unwrap();
        }
        assert_eq!(reason, Some(LeaveReason::Shutdown));
        let report = served.report();
        assert_eq!([&report["joined"], &report["dropped"]], [1, 0]);
    }
}

#[test]
fn a_key_is_made_once_and_bots_can_pin_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("server.key");
    let key = public_key(&path);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);

    let served = Served::start(repnet(SERVE).arg("--key").arg(&path));
    assert_eq!(json(&served.bots(&format!("--seconds 2 --pin {key}")), 0)["joined"], 1);
    let output = served.bots(&format!("--pin {}", public_key(&folder.path().join("other.key"))));
    assert_eq!(json(&output, 1)["joined"], 0);
    assert!(stderr(&output).contains("pinned key"), "{output:?}");
}

#[test]
fn a_file_that_is_no_key_is_left_as_it_is() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "notes").unwrap();
    assert_refused(repnet(SERVE).arg("--key").arg(file.path()), &["--key", "not a saved key"]);
    assert_eq!(std::fs::read(&file).unwrap(), b"notes");
}
