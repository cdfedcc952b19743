use crate::support::*;
use std::collections::{BTreeSet, HashMap};

/// Each series with its value. It checks that each is well formed, declared and given once.
fn scrape(game: &mut Game) -> HashMap<String, f64> {
    let response = game.get("/metrics");
    assert!(response.headers.contains("content-type: text/plain; version=0.0.4"));
    let (mut family, mut series) = ("none", HashMap::new());
    for line in response.text().lines().filter(|line| !line.starts_with("# HELP repnet_")) {
        match Vec::from_iter(line.split(' '))[..] {
            ["#", "TYPE", name, "counter" | "gauge" | "histogram"] => family = name,
            [name, value] if name.starts_with(family) => {
                assert_eq!(series.insert(name.into(), value.parse().unwrap()), None);
            }
            _ => panic!("{line}"),
        }
    }
    series
}

#[test]
fn the_metrics_are_the_server_s_and_counters_outlive_connections() -> Outcome {
    let mut game = Game::with(naming_by_login(), |server| server);
    let (ann, _) = (game.join("ann")?, game.join(MARKUP)?);
    game.net.run(30);
    let least_bytes = game.net.server_end().stats().bytes_sent as f64;
    let before = scrape(&mut game);
    let most_bytes = game.net.server_end().stats().bytes_sent as f64;
    assert!((least_bytes..=most_bytes).contains(&before["repnet_sent_bytes_total"]));
    let gauges = ["players", "connections", "actors", "held_actors"];
    assert_eq!(gauges.map(|name| before[&format!("repnet_{name}")]), [2.0, 2.0, 6.0, 10.0]);
    let ticks = before["repnet_tick_seconds_count"];
    assert!(ticks > 30.0 && ticks == before["repnet_tick_seconds_bucket{le=\"+Inf\"}"]);
    let steps = before.iter().filter(|(name, _)| name.starts_with("repnet_step_seconds_total"));
    let seconds: f64 = steps.map(|(_, seconds)| seconds).sum();
    assert!(seconds > 0.0 && (seconds - before["repnet_tick_seconds_sum"]).abs() < 1e-9);

    game.net.server().kick(ann.player, "")?;
    game.net.server_events();
    game.net.run(60);
    let after = scrape(&mut game);
    assert_eq!((after["repnet_connections"], after.len()), (1.0, before.len()));
    for (name, &value) in before.iter().filter(|(name, _)| name.contains("_total")) {
        assert!(after[name] >= value, "{name}");
    }
    Ok(())
}

/// Dashboards and alerts are written against these, so this list only grows.
const PROMISED: [(&str, &str); 3] = [
    ("histogram", "tick_seconds"),
    (
        "counter",
        "step_seconds_total inspector_seconds_total sent_bytes_total received_bytes_total \
         sent_packets_total received_packets_total delivered_packets_total lost_packets_total \
         late_packets_total ignored_datagrams_total dropped_calls_total client_writes_total \
         send_errors_total",
    ),
    (
        "gauge",
        "actors players suspended_players connections levels waiting_events held_actors \
         waiting_actors longest_wait_ticks longest_reliable_queue_bytes mean_round_trip_seconds \
         slow_players narrow_path_players",
    ),
];

#[test]
fn the_metrics_keep_their_names_types_and_labels() {
    let response = Game::new().get("/metrics");
    let text = response.text();
    let promised =
        PROMISED.iter().flat_map(|&(kind, names)| names.split(' ').map(move |name| (name, kind)));
    let promised = promised.map(|(name, kind)| format!("# TYPE repnet_{name} {kind}"));
    let declared = text.lines().filter(|line| line.starts_with("# TYPE")).map(String::from);
    assert_eq!(BTreeSet::from_iter(declared), BTreeSet::from_iter(promised));
    for series in [
        "client_writes_total{fate=",
        "step_seconds_total{step=",
        "dropped_calls_total{reason=",
        "slow_players{above=",
    ] {
        assert!(text.contains(&format!("\nrepnet_{series}")), "{series}");
    }
}
