//! What is run. Each is a command line for `../run`, after any settings of the environment.

/// A peer that can be tuned runs both ways, one after the other, and is given its better figure.
const PEERS: [&str; 5] = ["naia", "ACK_EVERY=30 naia", "replicon", "LAZY=1 replicon", "lightyear"];
/// Measured and warm-up ticks for the peers, some of which take half a second for each.
const FEWER_TICKS: &str = "30 10";
const BAD_NETWORK: &str = "--loss 0.05 --latency-ms 50 --jitter-ms 10";
const CROWD: &str = "--workload crowd --ticks 20";
const ASTEROIDS: &str = "--workload asteroids --ticks 3000";
/// Stands for the path of the corridor trace, which is not part of this repository.
pub const CORRIDOR: &str = "CORRIDOR";

/// Runs that take turns, repnet's first.
pub struct Case {
    pub name: String,
    pub commands: Vec<String>,
}

fn case(name: impl Into<String>, commands: impl IntoIterator<Item = String>) -> Case {
    Case { name: name.into(), commands: commands.into_iter().collect() }
}

/// How many commands come before the peers': repnet, the floor, and repnet with its fast encoding.
pub const OWN: usize = 3;

fn own(sizes: &str, workload: &str) -> [String; OWN] {
    ["repnet", "floor", "FAST=1 repnet"].map(|library| format!("{sizes} {library} {workload}"))
}

/// Our own, and then the peers where a tick of theirs does not take seconds.
pub fn workloads() -> Vec<Case> {
    let usual = ["royale", "hotspot", "arena", "idle"].map(|name| {
        let peers = PEERS.map(|peer| format!("{peer} {name} {FEWER_TICKS}"));
        case(name, own("", name).into_iter().chain(peers))
    });
    let large = [
        ("royale, 1,000 clients", "CLIENTS=1000"),
        ("royale, 500,000 actors", "ENTITIES=500000 MOVERS=50000"),
    ];
    let large = large.map(|(name, sizes)| case(name, own(sizes, "royale")));
    usual.into_iter().chain(large).collect()
}

/// `repnet sim` with a change, and without it.
pub fn variations() -> Vec<Case> {
    let trace = format!("--trace {CORRIDOR} --unit cm --fps 25");
    let corridor = ("the corridor on a bad network", &*format!("{trace} {BAD_NETWORK}"), &*trace);
    let variations = [
        ("royale on a bad network", BAD_NETWORK, ""),
        ("arena on a bad network", &format!("--workload arena {BAD_NETWORK}"), "--workload arena"),
        ("mixed, beside royale", "--workload mixed", ""),
        ("shooter, beside royale", "--workload shooter", ""),
        ("the crowd, beside royale", CROWD, ""),
        ("asteroids on a bad network", &format!("{ASTEROIDS} {BAD_NETWORK}"), ASTEROIDS),
        (
            "two threads at 1,000 clients, beside one",
            "--clients 1000 --ticks 100 --threads 2",
            "--clients 1000 --ticks 100",
        ),
        ("two threads on the crowd, beside one", &format!("{CROWD} --threads 2"), CROWD),
    ];
    let of = |(name, with, without)| case(name, [with, without].map(|args| format!("sim {args}")));
    variations.into_iter().chain(std::env::var_os(CORRIDOR).map(|_| corridor)).map(of).collect()
}

/// `repnet sim` with the default encoding, and with the fast one.
pub fn encodings() -> Vec<Case> {
    let of = |name| {
        case(name, ["compact", "fast"].map(|it| format!("sim --workload {name} --encoding {it}")))
    };
    ["royale", "hotspot", "arena", "asteroids"].map(of).into()
}

/// repnet and renet over UDP.
pub fn calls() -> Vec<Case> {
    let loads = [("1 × 1,100 B", "1 1100"), ("16 × 1,100 B", "16 1100"), ("200 × 20 B", "200 20")];
    let cases = loads.into_iter().flat_map(|(name, load)| {
        ["unreliable", "reliable"].map(|kind| {
            let command = |library| format!("{library} 100 {load} {kind}");
            case(format!("{name}, {kind}"), ["repnet-udp", "renet"].map(command))
        })
    });
    cases.collect()
}
