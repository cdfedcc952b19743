//! The examples in docs/wire/state.md.

use crate::rig::*;
use repnet_reppropagate::{Facts, Removal};

#[test]
fn the_documented_chunks_are_those_that_are_sent() {
    let mut rig = Rig::new(1);
    let first = rig.spawn_for_all(Actor::at(0));
    rig.step();
    let second = rig.spawn_for_all(Actor::at(0));
    rig.step();
    rig.write(first).body().x = 3;
    rig.write(second).body().x = 1;
    rig.step();
    rig.require(0, second);
    rig.step();
    rig.show(0, first, Facts::new().owner(true));
    rig.step();
    rig.hide(0, first, false);
    rig.step();
    rig.write(second).body().health = 1;
    rig.end(second, Removal::Destroyed, false);
    rig.step();

    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/wire/state.md");
    let page = std::fs::read_to_string(page).unwrap();
    assert_eq!(rig.peers[0].sent.len(), 7);
    for packet in &rig.peers[0].sent {
        let hex: Vec<_> = packet.chunk.iter().map(|byte| format!("{byte:02x}")).collect();
        let (start, end) =
            (format!("| {} |", packet.tick.get()), format!("| `{}` |", hex.join(" ")));
        assert!(
            page.lines().any(|line| line.starts_with(&start) && line.ends_with(&end)),
            "{start} … {end}"
        );
    }
}
