use crate::support::{assert_refused, repnet};

#[test]
fn a_bad_argument_is_named_with_the_cause() {
    let cases = [
        ("sim --speed 3", ["--speed", "unexpected"]),
        ("sim --workload chess", ["--workload", "royale"]),
        ("sim --transport tcp", ["--transport", "udp, mem"]),
        ("sim --clients 0", ["--clients", "from 1 to"]),
        ("sim --clients -3", ["--clients", "from 1 to"]),
        ("sim --actors 99999999999999999999", ["--actors", "from 1 to"]),
        ("sim --ticks 0", ["--ticks", "from 1 to"]),
        ("sim --budget 0", ["--budget", "from 1000 to"]),
        ("sim --loss NaN", ["--loss", "under 1"]),
        ("sim --loss 5", ["--loss", "0.05 for 5%"]),
        ("sim --latency-ms -1", ["--latency-ms", "from 0 to"]),
        ("sim --jitter-ms inf", ["--jitter-ms", "from 0 to"]),
        ("sim --trace a.txt --workload idle", ["--trace", "--workload"]),
        ("sim --trace a.txt --movers 3", ["--trace", "--movers"]),
        ("sim --trace a.txt --fps 0", ["--fps", "from 1 to"]),
        ("sim --unit cm", ["--unit", "no --trace"]),
        ("sim --fps 25", ["--fps", "no --trace"]),
        ("sim --clients 11 --actors 10", ["--clients 11", "--actors is only 10"]),
        ("sim --movers 50001", ["--movers 50001", "--actors is only 50000"]),
        ("sim --workload arena --actors 1000000", ["--actors", "limit"]),
        ("serve --listen 127.0.0.1", ["--listen", "127.0.0.1"]),
        ("serve --seconds 1e300", ["--seconds", "above 0"]),
        ("bots --connect 127.0.0.1", ["--connect", "127.0.0.1"]),
        ("bots --pin abc", ["--pin", "64 hexadecimal digits"]),
    ];
    for (arguments, words) in cases {
        assert_refused(&mut repnet(arguments), &words);
    }
}

#[test]
fn a_bad_trace_is_named_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("walk.txt");
    assert_refused(repnet("sim --trace").arg(&path), &["--trace", "walk.txt", "os error 2"]);
    assert_refused(repnet("sim --trace").arg(folder.path()), &["--trace", "os error"]);
    std::fs::write(&path, "1 1 2 3\n1 2 two 3\n").unwrap();
    assert_refused(repnet("sim --trace").arg(&path), &["walk.txt: line 2: `x` is \"two\""]);
}
