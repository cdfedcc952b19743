//! The figures as Markdown.

use crate::cases::OWN;
use crate::runs::{Figures, Row};

pub fn peers(workloads: &[Row], calls: &[Row]) -> String {
    let royale_floor_ms = workloads[0].runs[1].median("server_ms");
    let tables = [
        table(
            "The server's tick, in milliseconds",
            "Workload | repnet | its range | mean ÷ median | fast | floor | repnet ÷ floor | \
             fast ÷ floor | naia | bevy_replicon | lightyear | fastest peer ÷ repnet",
            workloads.iter().map(|row| server_cells(row, royale_floor_ms)),
        ),
        table(
            "For each client and tick, and the memory of the whole process",
            "Workload | Bytes down | fast | floor's | Bytes up | Client, µs | fast | fastest peer's | \
             that ÷ fast | Peak, MiB",
            workloads.iter().map(cost_cells),
        ),
        table(
            "The server's tick with 100 clients on encrypted UDP, in milliseconds",
            "Calls to each client in a tick | repnet | renet | renet ÷ repnet",
            calls.iter().map(call_cells),
        ),
    ];
    tables.concat() + "\n"
}

pub fn sim(variations: &[Row], encodings: &[Row]) -> String {
    let tables = [
        table(
            "The server's tick in `repnet sim`, in milliseconds, with the default encoding",
            "Variation | With it | mean ÷ median | Without | Ratio | Bytes down | \
             Ticks behind, 99th percentile",
            variations.iter().map(variation_cells),
        ),
        table(
            "The default encoding, and its ratio to the fast one",
            "Workload | Bytes down | Ratio | Server, ms | Ratio | Client, µs | Ratio",
            encodings.iter().map(encoding_cells),
        ),
    ];
    tables.concat() + "\n"
}

fn table(title: &str, header: &str, rows: impl Iterator<Item = Vec<String>>) -> String {
    let rule = "--:|".repeat(header.matches('|').count());
    let rows: String = rows.map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    format!("\n{title}:\n\n| {header} |\n|---|{rule}\n{rows}")
}

/// To three significant digits, or as a whole number.
pub fn rounded(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 4.0) as usize;
    if value.is_finite() { format!("{value:.decimals$}") } else { "–".into() }
}

fn time(figures: &Figures) -> String {
    let mark = if figures.kept_up() { "" } else { " (behind)" };
    rounded(figures.median("server_ms")) + mark
}

fn mean_over_median(figures: &Figures) -> String {
    rounded(figures.median("server_mean_ms") / figures.median("server_ms"))
}

fn fastest_peer(row: &Row, key: &str) -> f64 {
    row.runs[OWN..].iter().map(|peer| peer.median(key)).fold(f64::INFINITY, f64::min)
}

fn server_cells(row: &Row, royale_floor_ms: f64) -> Vec<String> {
    let (repnet, floor, fast) = (&row.runs[0], &row.runs[1], &row.runs[2]);
    let ours = repnet.median("server_ms");
    let range = [0.0, 1.0].map(|share| rounded(repnet.percentile("server_ms", share))).join("–");
    let floor_ratio = |ours: f64| match &*row.name {
        // With nothing to do the floor does nothing at all, which leaves no ratio.
        "idle" => format!("{} of royale's", rounded(ours / royale_floor_ms)),
        _ => rounded(ours / floor.median("server_ms")),
    };
    let mut cells = vec![row.name.clone(), time(repnet), range];
    cells.extend([mean_over_median(repnet), time(fast), time(floor)]);
    cells.extend([ours, fast.median("server_ms")].map(floor_ratio));
    cells.extend(row.peers().map(time).chain(std::iter::repeat("–".into())).take(3));
    cells.push(rounded(fastest_peer(row, "server_ms") / ours));
    cells
}

fn cost_cells(row: &Row) -> Vec<String> {
    let ours = |key| row.runs[0].median(key);
    let [down, floor_down, fast_down] = [0, 1, 2].map(|run| row.runs[run].median("bytes_down"));
    let bytes = [down, fast_down, floor_down, ours("bytes_up")].map(|of| format!("{of:.0}"));
    let (fast_us, peer_us) = (row.runs[2].median("client_us"), fastest_peer(row, "client_us"));
    let times = [ours("client_us"), fast_us, peer_us, peer_us / fast_us].map(rounded);
    [&[row.name.clone()][..], &bytes, &times, &[format!("{:.0}", ours("peak_mib"))]].concat()
}

fn variation_cells(row: &Row) -> Vec<String> {
    let [with, without] = [0, 1].map(|run| row.runs[run].median("server_ms"));
    let counts =
        ["bytes_down", "stale_p99_ticks"].map(|key| format!("{:.0}", row.runs[0].median(key)));
    let own = [row.name.clone(), rounded(with), mean_over_median(&row.runs[0])];
    [&own[..], &[without, with / without].map(rounded), &counts].concat()
}

fn encoding_cells(row: &Row) -> Vec<String> {
    let cells = ["bytes_down", "server_ms", "client_us"].into_iter().flat_map(|key| {
        let [compact, fast] = [0, 1].map(|run| row.runs[run].median(key));
        [compact, compact / fast].map(rounded)
    });
    [row.name.clone()].into_iter().chain(cells).collect()
}

fn call_cells(row: &Row) -> Vec<String> {
    let (ours, renet) = (&row.runs[0], &row.runs[1]);
    let ratio = renet.median("server_ms") / ours.median("server_ms");
    vec![row.name.clone(), time(ours), time(renet), rounded(ratio)]
}
